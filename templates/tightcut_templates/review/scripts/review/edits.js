/** @file The operations that cut and restore, resolve flags, and undo and redo. */

import { auditionActiveJoin } from "audition";
import { getPluralReasonLabel } from "cut-reasons";
import { formatDuration } from "format";
import { submitChange } from "saving";
import { clearSelection, createWordSelection } from "selection";
import { findOverlappingSpans, getDuration, getMiddle } from "spans";
import { plan, setState, state } from "store";
import {
  countWords,
  findJoinAt,
  findLastStartedWordIndex,
  findWordCut,
  findWordRange,
  getGapBeforeWord,
} from "timeline";
import { getToastRevision, hideToast } from "toast";
import { wordElements } from "transcript";
import { joinDisplayText } from "word-text";

/** @import { Edge, Flag, RangeAction, Span } from "server-types" */
/** @import { SourceSelection } from "store" */

// A message gives the number of words in place of a longer quotation.
const MAX_QUOTE_LENGTH = 40;

/**
 * Return a short description of `selection` for a message: its text, word count or duration.
 * @param {SourceSelection} selection
 */
export function describeSelection(selection) {
  const { wordRange } = selection;
  if (!wordRange) return formatDuration(getDuration(selection), 2);
  const text = joinDisplayText(wordRange);
  return text.length > MAX_QUOTE_LENGTH ? `${countWords(wordRange)} words` : `“${text}”`;
}

/** Cut the selection, if there is one. */
export function cutSelection() {
  if (state.selection) submitRangeChange(state.selection, () => "cut");
}

/** Restore the selection or, if there is none, the active join. */
export function restoreSelectionOrJoin() {
  if (state.selection) submitRangeChange(state.selection, () => "restore");
  else restoreActiveJoin();
}

/** Restore the cuts of the active join, if there is one. */
export function restoreActiveJoin() {
  const join = state.activeJoin;
  if (join && !join.isRestored) submitRangeChange(join, () => "restore");
}

/**
 * Cut or restore the word at `wordIndex`, and return the new revision, or null if there is none.
 * @param {number} wordIndex
 */
export function toggleWord(wordIndex) {
  const selection = createWordSelection(wordIndex, wordIndex + 1);
  return submitRangeChange(selection, () => (findWordCut(wordIndex) ? "restore" : "cut"));
}

/**
 * Restore `gap` if it is a cut, and shorten it otherwise.
 * @param {Span & { reason?: string }} gap
 */
export function toggleGap(gap) {
  submitRangeChange(gap, () => (gap.reason ? "restore" : "shorten_pause"));
}

/** Shorten or restore the pause after the word at the playhead. */
export function toggleNextPause() {
  const gap = getGapBeforeWord(findLastStartedWordIndex(state.playheadS) + 1);
  const cuts = findOverlappingSpans(state.edit.cuts, gap.start, gap.end);
  const cutWithoutWords = cuts.find((cut) => countWords(findWordRange(cut)) === 0);
  toggleGap(cutWithoutWords ?? gap);
}

/**
 * Restore all cuts that have `reason` or, if `shouldCut`, make them again.
 * @param {string} reason
 * @param {{ shouldCut: boolean }} options
 */
export function toggleCutsByReason(reason, { shouldCut }) {
  const label = getPluralReasonLabel(reason).toLowerCase();
  return submitChange(
    () => ({ action: "toggle_cuts", reason, should_cut: shouldCut }),
    () => (shouldCut ? `Cut again: ${label}` : `Restored: ${label}`),
  );
}

/**
 * Move `edge` of the active join, and play the result.
 * @param {Edge} edge
 * @param {(edgeTimeS: number) => number} getTargetTime Returns the new time for the current one.
 */
export async function moveJoinEdge(edge, getTargetTime) {
  const revision = await submitChange(() => {
    const join = state.activeJoin;
    if (!join || join.isRestored) return null;
    return {
      action: "move_cut_edge",
      cut_time_s: getMiddle(join),
      edge,
      target_time_s: getTargetTime(join[edge]),
    };
  });
  if (revision !== null) auditionActiveJoin({ shouldSkipCuts: true });
}

/**
 * Move `edge` of the active join by `frameCount` frames, and play the result.
 * @param {Edge} edge
 * @param {number} frameCount Negative to move it earlier.
 */
export function nudgeJoinEdge(edge, frameCount) {
  moveJoinEdge(edge, (edgeTimeS) => edgeTimeS + frameCount * plan.frame_duration_s);
}

/**
 * Dismiss `flags` or, if `shouldCut`, cut their words.
 * @param {Flag[]} flags
 * @param {{ shouldCut: boolean }} options
 */
export function resolveFlags(flags, { shouldCut }) {
  const flagIndices = flags.map((flag) => plan.flags.indexOf(flag));
  const description = flags.length > 1 ? `${flags.length} flags` : "the flag";
  submitChange(
    () => ({ action: "resolve_flags", flag_indices: flagIndices, should_cut: shouldCut }),
    () => (shouldCut ? `Cut the words of ${description}` : `Dismissed ${description}`),
  );
}

/** Dismiss the active flag, if there is one. */
export function dismissActiveFlag() {
  if (state.activeFlag) resolveFlags([state.activeFlag], { shouldCut: false });
}

/** Undo the latest change. */
export function undoChange() {
  hideToast();
  submitChange(() => (state.edit.can_undo ? { action: "undo" } : null));
}

/** Undo the change that the toast reports, even if another tab has made later changes. */
export function undoToastChange() {
  const revision = getToastRevision();
  hideToast();
  submitChange(() => ({ action: "undo", revision }));
}

/**
 * Undo the change that created `revision`, and leave it out of the redo history.
 * @param {number | null} revision Null if the change had no effect.
 */
export async function discardChange(revision) {
  hideToast();
  if (revision === null) return;
  await submitChange(() => ({ action: "undo", revision, should_skip_redo: true }));
}

/** Apply the most recently undone change again. */
export function redoChange() {
  submitChange(() => (state.edit.can_redo ? { action: "redo" } : null));
}

/**
 * Restore the changes that another program overwrote if `shouldRestore`, or discard them.
 * @param {{ shouldRestore: boolean }} options
 */
export function resolveOverwrittenChanges({ shouldRestore }) {
  submitChange(() => ({ action: "recover_changes", should_restore: shouldRestore }));
}

/**
 * Cut or restore `target`, and activate the join that results.
 * @param {SourceSelection} target
 * @param {() => RangeAction} getAction Called after all earlier changes have been saved.
 * @returns {Promise<number | null>} The new revision, or null if the plan did not change.
 */
async function submitRangeChange(target, getAction) {
  const { wordRange } = target;
  const description = describeSelection(target);
  const range = wordRange
    ? { word_range: wordRange }
    : { start_s: target.start, end_s: target.end };
  const pendingElements = wordRange ? wordElements.slice(...wordRange) : [];

  for (const element of pendingElements) element.classList.add("pending");
  clearSelection();
  const revision = await submitChange(
    () => ({ action: getAction(), ...range }),
    ({ action }) => `${action === "restore" ? "Restored" : "Cut"} ${description}`,
  );
  for (const element of pendingElements) element.classList.remove("pending");

  const join = findJoinAt(getMiddle(wordRange ? plan.words[wordRange[0]] : target));
  if (revision !== null && join) setState({ activeJoin: join });
  return revision;
}
