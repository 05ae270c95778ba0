/** @file The commands that shortcuts and `data-command` buttons invoke, and their dispatch. */

import { auditionActiveItem, auditionActiveJoin } from "audition";
import { addChapter } from "chapters";
import { correctCurrentWords } from "correction-dialog";
import { findClosestTarget, getElement } from "dom";
import {
  cutSelection,
  dismissActiveFlag,
  nudgeJoinEdge,
  redoChange,
  resolveOverwrittenChanges,
  restoreActiveJoin,
  restoreSelectionOrJoin,
  toggleNextPause,
  undoChange,
  undoToastChange,
} from "edits";
import { openExportDialog } from "export-dialog";
import { goToTime, markSelectionEdge, stepToFlag, stepToJoin, stepToWord } from "navigation";
import { togglePlayback } from "player";
import { movePassageToEnd, movePassageToStart, resetOrder, startOrFinishMove } from "reorder";
import {
  closeSearch,
  openSearch,
  replaceAllMatches,
  replaceCurrentMatch,
  stepToMatch,
} from "search";
import { clearSelection } from "selection";
import { COMMANDS_BY_SHORTCUT, getShortcut } from "shortcuts";
import { pageData, plan, setState, state } from "store";
import { stepToNextTakeGroup } from "takes";
import { zoomWaveform } from "waveform";

/** @typedef {keyof typeof VIEWING_COMMANDS | keyof typeof EDITING_COMMANDS} CommandName */

const ZOOM_FACTOR = 1.5;

const VIEWING_COMMANDS = {
  play: togglePlaybackFromSelection,
  nextJoin: () => stepToJoin(1),
  previousJoin: () => stepToJoin(-1),
  nextFlag: () => stepToFlag(1),
  previousFlag: () => stepToFlag(-1),
  nextWord: () => stepToWord(1, { shouldExtend: false }),
  previousWord: () => stepToWord(-1, { shouldExtend: false }),
  extendSelectionForward: () => stepToWord(1, { shouldExtend: true }),
  extendSelectionBackward: () => stepToWord(-1, { shouldExtend: true }),
  nextFrame: () => goToTime(state.playheadS + plan.frame_duration_s),
  previousFrame: () => goToTime(state.playheadS - plan.frame_duration_s),
  auditionEdited: () => auditionActiveItem({ shouldSkipCuts: true }),
  auditionOriginal: () => auditionActiveItem({ shouldSkipCuts: false }),
  auditionEditedJoin: () => auditionActiveJoin({ shouldSkipCuts: true }),
  auditionOriginalJoin: () => auditionActiveJoin({ shouldSkipCuts: false }),
  zoomIn: () => zoomWaveform(ZOOM_FACTOR),
  zoomOut: () => zoomWaveform(1 / ZOOM_FACTOR),
  cancel: cancelInteraction,
  openHelp: () => getElement("help", HTMLDialogElement).showModal(),
  closeDialog: () => findOpenDialog()?.close(),
};

const EDITING_COMMANDS = {
  cut: cutSelection,
  restore: restoreSelectionOrJoin,
  restoreJoin: restoreActiveJoin,
  correct: correctCurrentWords,
  toggleNextPause,
  markSelectionEdge,
  dismissFlag: dismissActiveFlag,
  recoverOverwritten: () => resolveOverwrittenChanges({ shouldRestore: true }),
  discardOverwritten: () => resolveOverwrittenChanges({ shouldRestore: false }),
  undo: undoChange,
  undoToastChange,
  redo: redoChange,
  nudgeStartEarlier: () => nudgeJoinEdge("start", -1),
  nudgeStartLater: () => nudgeJoinEdge("start", 1),
  nudgeEndEarlier: () => nudgeJoinEdge("end", -1),
  nudgeEndLater: () => nudgeJoinEdge("end", 1),
  move: startOrFinishMove,
  moveToStart: movePassageToStart,
  moveToEnd: movePassageToEnd,
  resetOrder,
  nextTakeGroup: stepToNextTakeGroup,
  closeTakes: () => setState({ activeTakeGroup: null }),
  addChapter,
  openSearch,
  nextMatch: () => stepToMatch(1),
  previousMatch: () => stepToMatch(-1),
  replaceMatch: replaceCurrentMatch,
  replaceAll: replaceAllMatches,
  closeSearch,
  openExport: openExportDialog,
};

/** @type {Record<string, (() => void) | undefined>} */
const availableCommands = pageData.is_editable
  ? { ...VIEWING_COMMANDS, ...EDITING_COMMANDS }
  : VIEWING_COMMANDS;

/** Listen for shortcuts, and for clicks on elements that name a command. */
export function initCommands() {
  addEventListener("keydown", handleKeyDown);
  addEventListener("click", handleClick);
}

/** @param {KeyboardEvent} event */
function handleKeyDown(event) {
  if (event.altKey || findOpenDialog()) return;
  const shortcut = getShortcut(event);
  const commandName = COMMANDS_BY_SHORTCUT[shortcut];
  const command = commandName && availableCommands[commandName];
  if (!command || isHandledByFocusedControl(event, shortcut)) return;
  event.preventDefault();
  command();
}

/** @param {MouseEvent} event */
function handleClick(event) {
  // After a click with the mouse, Space should play, and not press the same control again.
  const isFromPointer = event.detail > 0;
  if (isFromPointer && !findClosestTarget(event, "dialog")) {
    findClosestTarget(event, "button, [type=checkbox]")?.blur();
  }
  const commandName = findClosestTarget(event, "[data-command]")?.dataset.command;
  if (commandName) availableCommands[commandName]?.();
}

/**
 * Return whether the control that has the focus needs the key of `event`, which is `shortcut`.
 * @param {KeyboardEvent} event
 * @param {string} shortcut
 */
function isHandledByFocusedControl(event, shortcut) {
  if (findClosestTarget(event, "[type=text]")) return shortcut !== "ctrl+f";
  if (event.key === " ") return findClosestTarget(event, "button, input, select") !== null;
  if (event.key.startsWith("Arrow")) return findClosestTarget(event, "select") !== null;
  return false;
}

/** Pause, or play from the start of the selection if there is one. */
function togglePlaybackFromSelection() {
  if (state.selection && !state.isPlaying) goToTime(state.selection.start);
  clearSelection();
  togglePlayback();
}

/** Cancel any move, close the takes panel, and clear the selection. */
function cancelInteraction() {
  setState({ passageToMove: null, activeTakeGroup: null });
  clearSelection();
}

/** @returns {HTMLDialogElement | null} */
function findOpenDialog() {
  return document.querySelector("dialog[open]");
}
