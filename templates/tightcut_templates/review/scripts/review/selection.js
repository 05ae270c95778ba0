/** @file Maps between the browser's text selection and words, and shows the selection toolbar. */

import { getElement } from "dom";
import { formatDuration, formatQuantity } from "format";
import { bisect, getDuration } from "spans";
import { plan, setState, state, subscribe } from "store";
import { countCutWords, countWords, findKeptSpans } from "timeline";
import { wordElements } from "transcript";
import { expandToSpelling } from "word-text";

/** @import { Span } from "server-types" */
/** @import { SourceSelection, WordSelection } from "store" */

const DURATION_TOLERANCE_S = 1e-6;

const toolbar = getElement("selection-toolbar");

/** Follow the browser's selection, and keep the toolbar up to date. */
export function initSelection() {
  document.addEventListener("selectionchange", readBrowserSelection);
  // By default, pressing a button would clear the selection to which it applies.
  toolbar.addEventListener("mousedown", (event) => event.preventDefault());
  subscribe(["selection", "edit", "passageToMove"], renderToolbar);
}

/**
 * Return a selection of the words from `startIndex` to `stopIndex`, extended to whole spellings.
 * @param {number} startIndex
 * @param {number} stopIndex Exclusive.
 * @returns {WordSelection}
 */
export function createWordSelection(startIndex, stopIndex) {
  const [expandedStartIndex] = expandToSpelling(startIndex);
  const [, expandedStopIndex] = expandToSpelling(stopIndex - 1);
  return {
    wordRange: [expandedStartIndex, expandedStopIndex],
    start: plan.words[expandedStartIndex].start,
    end: plan.words[expandedStopIndex - 1].end,
  };
}

/** Return the selection if it was made in the transcript, and null otherwise. */
export function getWordSelection() {
  return state.selection?.wordRange ? /** @type {WordSelection} */ (state.selection) : null;
}

/**
 * Select the words from `startIndex` to `stopIndex`, in the browser and in the state.
 * @param {number} startIndex
 * @param {number} stopIndex Exclusive.
 */
export function selectWords(startIndex, stopIndex) {
  const lastTextNode = getTextNode(stopIndex - 1);
  getSelection()?.setBaseAndExtent(getTextNode(startIndex), 0, lastTextNode, lastTextNode.length);
  setState({ selection: createWordSelection(startIndex, stopIndex) });
}

/**
 * Select `span` in place of any words, or select nothing if it is null.
 * @param {Span | null} span
 */
export function selectSpan(span) {
  getSelection()?.removeAllRanges();
  setState({ selection: span });
}

/** Select nothing. */
export function clearSelection() {
  selectSpan(null);
}

/**
 * Return whether `selection` contains anything that is kept, and anything that is cut.
 * @param {SourceSelection} selection
 */
export function classifySelection({ wordRange, start, end }) {
  if (wordRange) {
    const cutCount = countCutWords(wordRange);
    return { hasKeptPart: cutCount < countWords(wordRange), hasCutPart: cutCount > 0 };
  }
  const keptDurationS = findKeptSpans(start, end).reduce((sum, span) => sum + getDuration(span), 0);
  return {
    hasKeptPart: keptDurationS > 0,
    hasCutPart: keptDurationS < end - start - DURATION_TOLERANCE_S,
  };
}

/** Update the state from the browser's selection. A span stays selected until words are. */
export function readBrowserSelection() {
  if (getElement("correction-dialog", HTMLDialogElement).open) return;
  const spanSelection = state.selection?.wordRange ? null : state.selection;
  setState({ selection: findSelectedWords() ?? spanSelection });
}

/** Return the words of which the browser has selected at least one character, or null. */
function findSelectedWords() {
  const browserSelection = getSelection();
  if (!browserSelection || browserSelection.isCollapsed) return null;
  if (!getElement("transcript").contains(browserSelection.anchorNode)) return null;

  const range = browserSelection.getRangeAt(0);
  // Moved passages divide the transcript into blocks. A selection is limited to its first block.
  for (const [blockStart, blockStop] of state.edit.play_word_ranges) {
    const wordCount = blockStop - blockStart;
    const startOffset = bisect(wordCount, (offset) => !isWordBefore(blockStart + offset, range));
    const stopOffset = bisect(wordCount, (offset) => isWordAfter(blockStart + offset, range));
    if (startOffset < stopOffset) {
      return createWordSelection(blockStart + startOffset, blockStart + stopOffset);
    }
  }
  return null;
}

/**
 * Return whether the last character of the word at `wordIndex` is before `range`.
 * @param {number} wordIndex
 * @param {Range} range
 */
function isWordBefore(wordIndex, range) {
  const textNode = getTextNode(wordIndex);
  return range.comparePoint(textNode, Math.max(0, textNode.length - 1)) < 0;
}

/**
 * Return whether the first character of the word at `wordIndex` is after `range`.
 * @param {number} wordIndex
 * @param {Range} range
 */
function isWordAfter(wordIndex, range) {
  const textNode = getTextNode(wordIndex);
  return range.comparePoint(textNode, Math.min(1, textNode.length)) > 0;
}

/** @param {number} wordIndex */
function getTextNode(wordIndex) {
  return /** @type {Text} */ (wordElements[wordIndex].firstChild);
}

function renderToolbar() {
  const { selection } = state;
  toolbar.hidden = !selection || state.passageToMove !== null;
  if (!selection) return;
  const { wordRange } = selection;
  const { hasKeptPart, hasCutPart } = classifySelection(selection);
  getElement("selection-size").textContent = wordRange
    ? formatQuantity(countWords(wordRange), "word")
    : formatDuration(getDuration(selection), 2);
  getElement("selection-cut").hidden = !hasKeptPart;
  getElement("selection-restore").hidden = !hasCutPart;
  getElement("selection-correct").hidden = !wordRange || hasCutPart;
  getElement("selection-move").hidden = !wordRange;
}
