/** @file The data of the review page: the constant `pageData` and the observable `state`. */

import { readPageData } from "dom";

/** @import { EditState, EditView, Flag, HistoryState, SegmentView } from "server-types" */
/** @import { ReportPageData, ReviewPageData, Span, TakeGroup, WordRange } from "server-types" */

/**
 * A run of adjacent cuts, which makes one edit point in the output.
 * @typedef {object} Join
 * @property {number} start
 * @property {number} end
 * @property {number} index Its index among all joins.
 * @property {boolean} [isRestored] Whether its cuts were restored after it became the active join.
 */

/**
 * The server's view of the edit and its history, with some values derived from those.
 * @typedef {Omit<EditView, "joins"> & HistoryState & {
 *   joins: Join[],
 *   segmentsInPlayOrder: SegmentView[],
 *   unresolvedFlags: Flag[],
 * }} Edit
 */

/**
 * A selection has a `wordRange` if it was made in the transcript, and not in the waveform.
 * @typedef {Span & { wordRange?: WordRange }} SourceSelection
 * @typedef {Span & { wordRange: WordRange }} WordSelection
 */

/**
 * @typedef {object} State
 * @property {Edit} edit
 * @property {number} playheadS The playhead, in seconds of the source.
 * @property {boolean} isPlaying
 * @property {Join | null} activeJoin The join to which the join commands apply.
 * @property {Flag | null} activeFlag The flag to which the flag commands apply.
 * @property {SourceSelection | null} selection
 * @property {WordSelection | null} passageToMove The words for which a destination is being chosen.
 * @property {TakeGroup[]} takeGroups The takes of each line that was spoken more than once.
 * @property {TakeGroup | null} activeTakeGroup The group that the takes panel shows.
 * @property {Uint8Array | null} peaks The waveform, or null until it has loaded.
 */

/** @type {HistoryState} The history of a report, which cannot be changed. */
const EMPTY_HISTORY = {
  revision: 0,
  can_undo: false,
  can_redo: false,
  has_overwritten_changes: false,
};

export const pageData = /** @type {ReviewPageData | ReportPageData} */ (readPageData());
export const { plan } = pageData;

/** @type {Readonly<State>} Change it only with `setState`, so that subscribers are notified. */
export const state = {
  edit: createEdit(pageData.edit, pageData.is_editable ? pageData.history : EMPTY_HISTORY),
  playheadS: 0,
  isPlaying: false,
  activeJoin: null,
  activeFlag: null,
  selection: null,
  passageToMove: null,
  takeGroups: [],
  activeTakeGroup: null,
  peaks: null,
};

/** @type {{ keys: (keyof State)[], listener: () => void }[]} */
const subscriptions = [];

/** Return `pageData` for a feature that needs the server, and so is not part of a report. */
export function getEditablePageData() {
  if (!pageData.is_editable) throw new Error("A report cannot be edited.");
  return pageData;
}

/**
 * Call `listener` now, and whenever one of the state's `keys` changes.
 * Listeners are called in the order in which they subscribed.
 * @param {(keyof State)[]} keys
 * @param {() => void} listener
 */
export function subscribe(keys, listener) {
  subscriptions.push({ keys, listener });
  listener();
}

/**
 * Merge `update` into the state, and notify the subscribers of the keys whose values changed.
 * @param {Partial<State>} update
 */
export function setState(update) {
  const updatedKeys = /** @type {(keyof State)[]} */ (Object.keys(update));
  const changedKeys = updatedKeys.filter((key) => state[key] !== update[key]);
  Object.assign(state, update);
  for (const { keys, listener } of subscriptions) {
    if (keys.some((key) => changedKeys.includes(key))) listener();
  }
}

/**
 * Replace the edit with the server's `editState`, and keep the active join at the same position.
 * @param {EditState} editState
 */
export function setEdit(editState) {
  const edit = createEdit(editState.edit, editState.history);
  const activeJoin = state.activeJoin ? findUpdatedJoin(state.activeJoin, edit.joins) : null;
  setState({ edit, activeJoin });
}

/**
 * @param {EditView} editView
 * @param {HistoryState} history
 * @returns {Edit}
 */
function createEdit(editView, history) {
  const resolvedFlagIndices = new Set(editView.resolved_flag_indices);
  return {
    ...editView,
    ...history,
    joins: editView.joins.map((join, index) => ({ ...join, index })),
    segmentsInPlayOrder: editView.segments.toSorted(
      (left, right) => left.output_start_s - right.output_start_s,
    ),
    unresolvedFlags: plan.flags.filter((_, index) => !resolvedFlagIndices.has(index)),
  };
}

/**
 * Return the first of `newJoins` that overlaps `oldJoin`, or else `oldJoin` marked as restored.
 * @param {Join} oldJoin
 * @param {Join[]} newJoins
 * @returns {Join}
 */
function findUpdatedJoin(oldJoin, newJoins) {
  const newJoin = newJoins.find((join) => join.start < oldJoin.end && join.end > oldJoin.start);
  return newJoin ?? { ...oldJoin, isRestored: true };
}
