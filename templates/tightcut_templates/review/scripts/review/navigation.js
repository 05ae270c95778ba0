/** @file Moves the playhead and the selection through joins, flags and words. */

import { auditionActiveJoin, auditionSpan } from "audition";
import { pause, seek } from "player";
import { clearSelection, selectSpan, selectWords } from "selection";
import { clamp, createSpanBetween, findAdjacentSpan, getMiddle } from "spans";
import { plan, setState, state } from "store";
import { findJoinAt, findWordIndexAt, findWordRange } from "timeline";
import { showToast } from "toast";
import { scrollToWordAt } from "transcript-highlights";
import { expandToSpelling } from "word-text";

/** @import { Flag, WordRange } from "server-types" */
/** @import { Join } from "store" */
/** @typedef {1 | -1} Direction */

// The distance by which the arrow keys move the playhead in a plan without words.
const WORDLESS_STEP_S = 1;

/** The word at the fixed end of a selection that is made with the arrow keys. */
let anchorWordIndex = 0;
/**
 * Where stepping through the joins resumes after the user has visited flags, so none is skipped.
 * @type {{ activeJoin: Join | null, playheadS: number } | null}
 */
let joinResumePoint = null;
/** @type {number | null} The first end of a span that is being selected with the keyboard. */
let markedTimeS = null;

/**
 * Move the playhead to `timeS`, activate any join there, and scroll the transcript to it.
 * @param {number} timeS
 */
export function goToTime(timeS) {
  joinResumePoint = null;
  seek(timeS);
  setState({ activeJoin: findJoinAt(timeS), activeFlag: null });
  scrollToWordAt(timeS);
}

/**
 * Go to the start of the word at `wordIndex`.
 * @param {number} wordIndex
 */
export function goToWord(wordIndex) {
  goToTime(plan.words[wordIndex].start);
}

/**
 * Activate and play the next join in `direction`.
 * @param {Direction} direction
 */
export function stepToJoin(direction) {
  const { activeJoin, playheadS } = joinResumePoint ?? state;
  joinResumePoint = null;
  const join = findAdjacentSpan(state.edit.joins, direction, activeJoin, playheadS);
  if (!join) {
    showToast(direction > 0 ? "No more joins" : "No earlier joins");
    return;
  }
  clearSelection();
  setState({ activeJoin: join, activeFlag: null });
  scrollToWordAt(getMiddle(join));
  auditionActiveJoin({ shouldSkipCuts: true });
}

/**
 * Activate and play the next unresolved flag in `direction`.
 * @param {Direction} direction
 */
export function stepToFlag(direction) {
  const flag = findAdjacentFlag(direction);
  if (flag) {
    activateFlag(flag);
    return;
  }
  // Without an active flag, the next step starts over.
  setState({ activeFlag: null });
  showToast(state.edit.unresolvedFlags.length > 0 ? "No more flags" : "Nothing is flagged");
}

/**
 * Select the words of `flag`, scroll to them, and play them.
 * @param {Flag} flag
 */
export function activateFlag(flag) {
  joinResumePoint ??= { activeJoin: state.activeJoin, playheadS: state.playheadS };
  const [startIndex, stopIndex] = findWordRange(flag);
  if (startIndex < stopIndex) selectWords(startIndex, stopIndex);
  else clearSelection();
  setState({ activeFlag: flag, activeJoin: findJoinAt(getMiddle(flag)) });
  scrollToWordAt(flag.start);
  auditionSpan(flag, { shouldSkipCuts: true });
}

/**
 * Select the next word in `direction`, or the word at the playhead if no word is selected.
 * @param {Direction} direction
 * @param {{ shouldExtend: boolean }} options Whether to extend the selection to that word.
 */
export function stepToWord(direction, { shouldExtend }) {
  if (plan.words.length === 0) {
    goToTime(state.playheadS + direction * WORDLESS_STEP_S);
    return;
  }
  pause();
  const selectedRange = state.selection?.wordRange;
  const wordIndex = selectedRange
    ? moveSelectionFocus(selectedRange, direction)
    : findWordIndexAt(state.playheadS);
  if (!shouldExtend || !selectedRange) anchorWordIndex = wordIndex;
  goToWord(wordIndex);
  selectWords(Math.min(anchorWordIndex, wordIndex), Math.max(anchorWordIndex, wordIndex) + 1);
}

/** Mark the playhead or, if a time is already marked, select the span between the two. */
export function markSelectionEdge() {
  if (markedTimeS === null) {
    markedTimeS = state.playheadS;
    showToast("Go to the other end, and press I again");
    return;
  }
  const span = createSpanBetween(markedTimeS, state.playheadS);
  markedTimeS = null;
  if (span.start < span.end) selectSpan(span);
}

/**
 * Return the next unresolved flag in `direction` from the active flag. Without an active flag,
 * the search starts at the playhead and wraps around.
 * @param {Direction} direction
 */
function findAdjacentFlag(direction) {
  const { unresolvedFlags } = state.edit;
  if (!state.activeFlag) {
    const flag = findAdjacentSpan(unresolvedFlags, direction, null, state.playheadS);
    return flag ?? unresolvedFlags.at(direction > 0 ? 0 : -1);
  }
  // The active flag may have been resolved, so its position is taken from the list of all flags.
  const activeIndex = plan.flags.indexOf(state.activeFlag);
  const candidates =
    direction > 0 ? plan.flags.slice(activeIndex + 1) : plan.flags.slice(0, activeIndex).reverse();
  return candidates.find((flag) => unresolvedFlags.includes(flag));
}

/**
 * Return the index of the word that is one step in `direction` from the movable end of
 * `selectedRange`. If the anchor is outside that range, it is reset to the range's start.
 * @param {WordRange} selectedRange
 * @param {Direction} direction
 */
function moveSelectionFocus([startIndex, stopIndex], direction) {
  if (anchorWordIndex < startIndex || anchorWordIndex >= stopIndex) anchorWordIndex = startIndex;
  const focusIndex = startIndex < anchorWordIndex ? startIndex : stopIndex - 1;
  const [spellingStart, spellingStop] = expandToSpelling(focusIndex);
  return clamp(direction > 0 ? spellingStop : spellingStart - 1, 0, plan.words.length - 1);
}
