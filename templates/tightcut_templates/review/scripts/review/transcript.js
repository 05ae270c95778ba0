/**
 * @file Renders the words of each paragraph, with cuts struck out and chips between the words.
 *
 * After a change, only the paragraphs whose render key differs are rendered again.
 */

import { getReasonColorName, getReasonLabel } from "cut-reasons";
import { createElement, getElement } from "dom";
import { formatDuration, formatTimestamp } from "format";
import { findOverlappingSpans, getDuration, getMiddle } from "spans";
import { plan, state, subscribe } from "store";
import { findKeptSpans, findWordCut, findWordRange, getGapBeforeWord } from "timeline";
import { getParagraphs } from "transcript-layout";
import { expandToSpelling, getDisplayText, joinTranscribedText } from "word-text";

/** @import { Cut, Flag, Span, TakeGroup, WordRange } from "server-types" */

/**
 * An element of the transcript. A word or a chip has the property that identifies its subject.
 * @typedef {HTMLElement & {
 *   wordIndex?: number,
 *   gap?: Span | Cut,
 *   takeGroup?: TakeGroup,
 * }} TranscriptElement
 */

/**
 * The items of a paragraph. Items with equal render keys look the same.
 * @typedef {{
 *   type: "word",
 *   renderKey: string,
 *   wordIndex: number,
 *   text: string,
 *   cut: Cut | null,
 *   flag: Flag | undefined,
 * }} WordItem
 * @typedef {(
 *   | { type: "cutGap", renderKey: string, cut: Cut }
 *   | { type: "keptGap", renderKey: string, gap: Span }
 *   | { type: "takes", renderKey: string, takeGroup: TakeGroup }
 * )} ChipItem
 * @typedef {WordItem | ChipItem} Item
 */

/**
 * What is shown with the words, by word index.
 * @typedef {object} Annotations
 * @property {Map<number, Flag>} flags The unresolved flag that covers a word.
 * @property {Map<number, Cut[]>} gapCuts The cuts without words that precede a word.
 * @property {Map<number, TakeGroup>} takeGroups The group whose first take starts at a word.
 */

// A gap that is kept has a chip if it is at least this long.
const MIN_GAP_CHIP_DURATION_S = 1;
// A pause that was restored keeps its chip, so that the user can shorten it again.
const MIN_RESTORED_PAUSE_CHIP_DURATION_S = 0.1;
// A shorter duration is shown with two decimals instead of one.
const SHORT_DURATION_S = 0.1;
const { words } = plan;

/** @type {HTMLElement[]} The element of each word. Its only child is a text node. */
export const wordElements = new Array(words.length);

/** Render the words, now and after each change. */
export function initTranscript() {
  subscribe(["edit", "takeGroups"], renderParagraphs);
}

/**
 * Return the elements that show `cut`, which may extend over several paragraphs.
 * @param {Cut} cut
 */
export function findCutElements(cut) {
  return getElement("words").querySelectorAll(`del[data-middle="${getMiddle(cut)}"]`);
}

function renderParagraphs() {
  const annotations = {
    flags: indexFlags(),
    gapCuts: indexGapCuts(),
    takeGroups: new Map(state.takeGroups.map((takes) => [takes[0].word_range[0], takes])),
  };
  for (const paragraph of getParagraphs()) {
    const items = listItems(paragraph.wordRange, annotations);
    const renderKey = items.map((item) => item.renderKey).join();
    if (renderKey === paragraph.renderKey) continue;
    paragraph.element.replaceChildren(renderItems(items));
    paragraph.renderKey = renderKey;
  }
}

/** Return the unresolved flag of each flagged word, by word index. */
function indexFlags() {
  /** @type {Map<number, Flag>} */
  const flagsByWordIndex = new Map();
  for (const flag of state.edit.unresolvedFlags) {
    const [startIndex, stopIndex] = findWordRange(flag);
    for (let wordIndex = startIndex; wordIndex < stopIndex; wordIndex += 1) {
      flagsByWordIndex.set(wordIndex, flag);
    }
  }
  return flagsByWordIndex;
}

/** Return the cuts that remove no word, grouped by the index of the word that follows them. */
function indexGapCuts() {
  const wordCuts = new Set(words.map((_, wordIndex) => findWordCut(wordIndex)));
  /** @type {Map<number, Cut[]>} */
  const cutsByWordIndex = new Map();
  for (const cut of state.edit.cuts) {
    if (wordCuts.has(cut)) continue;
    const [nextWordIndex] = findWordRange(cut);
    const cuts = cutsByWordIndex.get(nextWordIndex) ?? [];
    cuts.push(cut);
    cutsByWordIndex.set(nextWordIndex, cuts);
  }
  return cutsByWordIndex;
}

/**
 * Return the words of `wordRange`, and the chips that `annotations` and long gaps add to them.
 * @param {WordRange} wordRange
 * @param {Annotations} annotations
 */
function listItems([startIndex, stopIndex], { flags, gapCuts, takeGroups }) {
  /** @type {Item[]} */
  const items = [];
  if (startIndex === 0) appendGapItems(items, 0, gapCuts);
  for (let wordIndex = startIndex; wordIndex < stopIndex; wordIndex += 1) {
    const takeGroup = takeGroups.get(wordIndex);
    if (takeGroup) items.push({ type: "takes", renderKey: "takes", takeGroup });

    const cut = findWordCut(wordIndex);
    const text = getDisplayText(wordIndex);
    const flag = flags.get(wordIndex);
    const renderKey = `${cut ? getCutRenderKey(cut) : text}${flag !== undefined}`;
    items.push({ type: "word", renderKey, wordIndex, text, cut, flag });
    appendGapItems(items, wordIndex + 1, gapCuts);
  }
  return items;
}

/**
 * Append to `items` the chips for the gap before the word at `nextWordIndex`.
 * @param {Item[]} items
 * @param {number} nextWordIndex
 * @param {Annotations["gapCuts"]} gapCuts
 */
function appendGapItems(items, nextWordIndex, gapCuts) {
  const cuts = gapCuts.get(nextWordIndex);
  if (cuts) {
    for (const cut of cuts) items.push({ type: "cutGap", renderKey: getCutRenderKey(cut), cut });
    return;
  }
  if (words.length === 0) return;

  const { start, end } = getGapBeforeWord(nextWordIndex);
  const wasShortened = findOverlappingSpans(plan.automatic_pause_cuts, start, end).length > 0;
  const minDurationS = wasShortened ? MIN_RESTORED_PAUSE_CHIP_DURATION_S : MIN_GAP_CHIP_DURATION_S;
  if (end - start < minDurationS) return;
  for (const gap of findKeptSpans(start, end)) {
    if (getDuration(gap) < minDurationS) continue;
    items.push({ type: "keptGap", renderKey: `${gap.start}-${gap.end}`, gap });
  }
}

/** @param {Cut} cut */
function getCutRenderKey(cut) {
  return `${cut.start}-${cut.end}${cut.reason}`;
}

/**
 * Return the elements of `items`. Consecutive words of the same cut share one `del` element.
 * @param {Item[]} items
 */
function renderItems(items) {
  const fragment = document.createDocumentFragment();
  /** @type {ParentNode} */
  let parent = fragment;
  /** @type {Cut | null} The cut that `parent` shows. */
  let parentCut = null;
  for (const item of items) {
    if (item.type !== "word" || item.cut !== parentCut) {
      parent = fragment;
      parentCut = null;
    }
    if (fragment.hasChildNodes() && needsLeadingSpace(item)) parent.append(" ");
    if (item.type !== "word") {
      fragment.append(createChip(item));
      continue;
    }
    if (item.cut && !parentCut) {
      parent = fragment.appendChild(createCutElement(item.cut));
      parentCut = item.cut;
    }
    const wordElement = createWordElement(item);
    wordElements[item.wordIndex] = wordElement;
    parent.append(wordElement);
  }
  return fragment;
}

/** @param {Item} item */
function needsLeadingSpace(item) {
  if (item.type !== "word") return true;
  return item.text !== "" && !words[item.wordIndex].is_unspaced;
}

/** @param {WordItem} item */
function createWordElement({ wordIndex, text, flag }) {
  // This runs for every word, so it avoids the overhead of `createElement` from dom.js.
  /** @type {TranscriptElement} */
  const element = document.createElement("span");
  element.append(text);
  element.wordIndex = wordIndex;
  if (text !== words[wordIndex].text) {
    element.classList.add("respelled");
    element.title = `Transcribed as “${joinTranscribedText(expandToSpelling(wordIndex))}”`;
  }
  if (flag) {
    element.classList.add("flagged");
    element.title = flag.note;
  }
  return element;
}

/** @param {Cut} cut */
function createCutElement(cut) {
  return createElement("del", {
    title: `${getReasonLabel(cut.reason)}, ${formatDuration(getDuration(cut))}`,
    dataset: { reason: getReasonColorName(cut.reason), middle: String(getMiddle(cut)) },
  });
}

/** @param {ChipItem} item */
function createChip(item) {
  switch (item.type) {
    case "cutGap":
      return configureGapChip(createCutElement(item.cut), item.cut, `−${formatGap(item.cut)}`);
    case "keptGap":
      return createKeptGapChip(item.gap);
    case "takes":
      return createTakesChip(item.takeGroup);
  }
}

/** @param {Span} gap */
function createKeptGapChip(gap) {
  const segments = findOverlappingSpans(state.edit.segments, gap.start, gap.end);
  const speed = Math.max(1, ...segments.map((segment) => segment.speed));
  const title = speed > 1 ? "Plays fast, without audio" : "No words here";
  const label = speed > 1 ? `${formatGap(gap)} at ${speed}×` : formatGap(gap);
  return configureGapChip(createElement("span", { title }), gap, label);
}

/**
 * Make `element` the chip of `gap` with `label`, and return it.
 * @param {TranscriptElement} element
 * @param {Span} gap
 * @param {string} label
 */
function configureGapChip(element, gap, label) {
  element.className = "chip";
  element.gap = gap;
  // Without words around it, only its start time tells where the gap is.
  element.dataset.label = words.length > 0 ? label : `${formatTimestamp(gap.start)} · ${label}`;
  return element;
}

/** @param {Span} gap */
function formatGap(gap) {
  const durationS = getDuration(gap);
  return formatDuration(durationS, durationS < SHORT_DURATION_S ? 2 : 1);
}

/** @param {TakeGroup} takeGroup */
function createTakesChip(takeGroup) {
  const label = `${takeGroup.length} takes`;
  /** @type {TranscriptElement} */
  const button = createElement("button", {
    className: "takes",
    ariaLabel: label,
    tabIndex: -1,
    dataset: { label, reason: "retake" },
  });
  button.takeGroup = takeGroup;
  return button;
}
