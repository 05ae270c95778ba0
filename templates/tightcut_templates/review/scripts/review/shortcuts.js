/** @file The keyboard shortcuts. dialogs.html lists them for the user. */

/** @import { CommandName } from "commands" */

/** @type {Record<string, CommandName | undefined>} */
export const COMMANDS_BY_SHORTCUT = {
  " ": "play",
  arrowdown: "nextJoin",
  arrowup: "previousJoin",
  f: "nextFlag",
  "shift+f": "previousFlag",
  arrowright: "nextWord",
  arrowleft: "previousWord",
  "shift+arrowright": "extendSelectionForward",
  "shift+arrowleft": "extendSelectionBackward",
  ".": "nextFrame",
  ",": "previousFrame",
  h: "auditionEdited",
  o: "auditionOriginal",
  "+": "zoomIn",
  "=": "zoomIn",
  "-": "zoomOut",
  escape: "cancel",
  "?": "openHelp",
  x: "cut",
  delete: "cut",
  backspace: "cut",
  r: "restore",
  c: "correct",
  p: "toggleNextPause",
  i: "markSelectionEdge",
  d: "dismissFlag",
  "ctrl+z": "undo",
  "ctrl+shift+z": "redo",
  "ctrl+y": "redo",
  q: "nudgeStartEarlier",
  w: "nudgeStartLater",
  "shift+q": "nudgeEndEarlier",
  "shift+w": "nudgeEndLater",
  m: "move",
  t: "nextTakeGroup",
  n: "addChapter",
  "/": "openSearch",
  "ctrl+f": "openSearch",
  e: "openExport",
};

/**
 * Return the shortcut of a keyboard `event`, such as "ctrl+shift+z". Command counts as Ctrl.
 * @param {Pick<KeyboardEvent, "key" | "code" | "ctrlKey" | "metaKey" | "shiftKey">} event
 */
export function getShortcut({ key, code, ctrlKey, metaKey, shiftKey }) {
  // With a non-Latin keyboard layout, a letter key is identified by its physical position.
  const isNonLatinLetter = code.startsWith("Key") && /\P{ASCII}/u.test(key);
  const keyName = (isNonLatinLetter ? code.slice("Key".length) : key).toLowerCase();
  const modifiers = [];
  if (ctrlKey || metaKey) modifiers.push("ctrl");
  // Shift is ignored for punctuation, because the layout determines whether that needs it.
  if (shiftKey && /^[a-z]/.test(keyName)) modifiers.push("shift");
  return [...modifiers, keyName].join("+");
}
