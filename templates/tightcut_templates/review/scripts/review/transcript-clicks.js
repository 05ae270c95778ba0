/**
 * @file Handles clicks in the transcript.
 *
 * A click cuts or restores a word at once. If it turns out to be the start of a double click or of
 * a Shift-click selection, that change is discarded.
 */

import { correctWord } from "correction-dialog";
import { getElement } from "dom";
import { discardChange, toggleGap, toggleWord } from "edits";
import { goToTime, goToWord } from "navigation";
import { movePassageBefore } from "reorder";
import { readBrowserSelection, selectWords } from "selection";
import { focusSpeakerName } from "speakers";
import { pageData, setState, state } from "store";

/** @import { TranscriptElement } from "transcript" */

/** @type {{ wordIndex: number, revision: Promise<number | null> } | null} */
let lastWordToggle = null;
/** Whether the next click only clears a selection or completes a gesture. */
let shouldIgnoreClick = false;

/** Listen for clicks in the transcript. */
export function initTranscriptClicks() {
  const wordsContainer = getElement("words");
  wordsContainer.addEventListener("mousedown", handleMouseDown);
  wordsContainer.addEventListener("click", handleClick);
  wordsContainer.addEventListener("contextmenu", handleContextMenu);
}

/**
 * Complete a double click or a Shift-click selection whose first click toggled a word.
 * @param {MouseEvent} event
 */
async function handleMouseDown(event) {
  const { wordIndex } = getTarget(event);
  const clickCount = event.detail;
  const firstClick = lastWordToggle;
  lastWordToggle = null;
  if (clickCount < 2) shouldIgnoreClick = state.selection !== null;
  const isExtending = event.shiftKey && wordIndex !== undefined;
  if (!firstClick || !(isExtending || clickCount === 2)) return;

  event.preventDefault();
  shouldIgnoreClick = true;
  const revision = await firstClick.revision;
  const isLatestChange = revision === null || revision === state.edit.revision;
  if (isLatestChange) await discardChange(revision);
  if (isExtending) {
    const startIndex = Math.min(firstClick.wordIndex, wordIndex);
    const lastIndex = Math.max(firstClick.wordIndex, wordIndex);
    selectWords(startIndex, lastIndex + 1);
  } else {
    correctWord(firstClick.wordIndex);
  }
}

/** @param {MouseEvent} event */
function handleClick(event) {
  const { dataset, takeGroup, wordIndex } = getTarget(event);
  if (dataset.seekTime) {
    goToTime(Number(dataset.seekTime));
  } else if (takeGroup) {
    setState({ activeTakeGroup: takeGroup });
  } else if (dataset.speaker) {
    focusSpeakerName(Number(dataset.speaker));
  } else if (state.passageToMove) {
    if (wordIndex !== undefined) movePassageBefore(wordIndex);
  } else {
    handleTextClick(event);
  }
}

/**
 * Toggle the word or gap that was clicked. With Alt, or in a report, go to it instead.
 * @param {MouseEvent} event
 */
function handleTextClick(event) {
  // The click may end a drag whose selectionchange event has not been dispatched yet.
  readBrowserSelection();
  if (state.selection || shouldIgnoreClick || event.shiftKey || event.detail > 1) return;

  const { wordIndex, gap } = getTarget(event);
  const shouldSeek = event.altKey || !pageData.is_editable;
  if (wordIndex !== undefined) {
    if (shouldSeek) goToWord(wordIndex);
    else lastWordToggle = { wordIndex, revision: toggleWord(wordIndex) };
  } else if (gap) {
    if (shouldSeek) goToTime(gap.start);
    else toggleGap(gap);
  }
}

/**
 * Go to a word and select it. A long press on a touch screen keeps the browser's own behavior.
 * @param {PointerEvent} event
 */
function handleContextMenu(event) {
  const { wordIndex } = getTarget(event);
  if (wordIndex === undefined || event.pointerType === "touch") return;
  event.preventDefault();
  goToWord(wordIndex);
  selectWords(wordIndex, wordIndex + 1);
}

/** @param {Event} event */
function getTarget(event) {
  return /** @type {TranscriptElement} */ (event.target);
}
