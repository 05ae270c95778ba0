/** @file Highlights words and cuts in the transcript, and scrolls it to follow the playhead. */

import { getElement } from "dom";
import { findOverlappingSpans } from "spans";
import { state, subscribe } from "store";
import { findLastStartedWordIndex, findWordIndexAt } from "timeline";
import { findCutElements, wordElements } from "transcript";
import { expandToSpelling } from "word-text";

/** @import { WordRange } from "server-types" */

// After the user has scrolled, the transcript does not follow the playhead for this long.
const AUTO_SCROLL_DELAY_MS = 4000;
// A word counts as visible between this margin and this fraction of the transcript's height.
const VISIBLE_TOP_MARGIN_PX = 8;
const VISIBLE_HEIGHT_RATIO = 0.8;

const scrollContainer = getElement("transcript");
const wordsContainer = getElement("words");
/** @type {HTMLElement | null} */
let currentWordElement = null;
let lastUserScrollMs = -Infinity;

/** Keep the current word and the active join highlighted. Call this after `initTranscript`. */
export function initTranscriptHighlights() {
  const recordUserScroll = () => {
    lastUserScrollMs = performance.now();
  };
  for (const eventType of ["wheel", "touchmove", "pointerdown"]) {
    scrollContainer.addEventListener(eventType, recordUserScroll, { passive: true });
  }
  subscribe(["playheadS", "edit", "takeGroups"], highlightCurrentWord);
  subscribe(["activeJoin", "edit", "takeGroups"], highlightActiveJoin);
}

/**
 * Add `className` to the words in `wordRanges`, and remove it from all others.
 * @param {string} className
 * @param {WordRange[]} wordRanges
 */
export function highlightWords(className, wordRanges) {
  for (const element of wordsContainer.querySelectorAll(`.${className}`)) {
    element.classList.remove(className);
  }
  for (const wordRange of wordRanges) {
    for (const element of wordElements.slice(...wordRange)) element.classList.add(className);
  }
}

/**
 * Scroll the word at `timeS` to the center, unless it is already visible.
 * @param {number} timeS
 */
export function scrollToWordAt(timeS) {
  const element = wordElements[findWordIndexAt(timeS)];
  if (!element) return;
  const wordBox = element.getBoundingClientRect();
  const viewBox = scrollContainer.getBoundingClientRect();
  const isAbove = wordBox.top < viewBox.top + VISIBLE_TOP_MARGIN_PX;
  const isBelow = wordBox.bottom > viewBox.top + viewBox.height * VISIBLE_HEIGHT_RATIO;
  if (isAbove || isBelow) element.scrollIntoView({ block: "center" });
}

function highlightCurrentWord() {
  const wordIndex = findLastStartedWordIndex(state.playheadS);
  const element = wordIndex < 0 ? null : wordElements[expandToSpelling(wordIndex)[0]];
  if (element === currentWordElement) return;
  currentWordElement?.classList.remove("current-word");
  element?.classList.add("current-word");
  currentWordElement = element;

  const isUserIdle = performance.now() - lastUserScrollMs > AUTO_SCROLL_DELAY_MS;
  if (state.isPlaying && isUserIdle && !state.selection) scrollToWordAt(state.playheadS);
}

function highlightActiveJoin() {
  for (const element of wordsContainer.querySelectorAll("del.active")) {
    element.classList.remove("active");
  }
  const join = state.activeJoin;
  if (!join) return;
  for (const cut of findOverlappingSpans(state.edit.cuts, join.start, join.end)) {
    for (const element of findCutElements(cut)) element.classList.add("active");
  }
}
