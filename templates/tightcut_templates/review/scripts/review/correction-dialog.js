/** @file The dialog in which the user corrects the spelling of words for the captions. */

import { getElement } from "dom";
import { submitChange } from "saving";
import {
  classifySelection,
  clearSelection,
  createWordSelection,
  getWordSelection,
} from "selection";
import { plan, state } from "store";
import { findWordIndexAt } from "timeline";
import { showToast } from "toast";
import { joinDisplayText, joinTranscribedText } from "word-text";

/** @import { WordRange } from "server-types" */
/** @import { WordSelection } from "store" */

const dialog = getElement("correction-dialog", HTMLDialogElement);
const textInput = getElement("correction-text", HTMLInputElement);

/** Open the dialog for the selected words or, if there are none, for the word at the playhead. */
export function correctCurrentWords() {
  if (plan.words.length === 0) return;
  const selection = getWordSelection();
  if (selection) openDialog(selection);
  else correctWord(findWordIndexAt(state.playheadS));
}

/**
 * Open the dialog for the word at `wordIndex`.
 * @param {number} wordIndex
 */
export function correctWord(wordIndex) {
  openDialog(createWordSelection(wordIndex, wordIndex + 1));
}

/** @param {WordSelection} selection */
function openDialog(selection) {
  if (dialog.open) return;
  if (classifySelection(selection).hasCutPart) {
    showToast("Cut words are not in the captions. Select only words that are kept.", {
      isError: true,
    });
    return;
  }
  const { wordRange } = selection;
  getElement("correction-original").textContent = joinTranscribedText(wordRange);
  textInput.value = joinDisplayText(wordRange);
  getElement("correction-form").onsubmit = () => saveSpelling(wordRange, textInput.value.trim());
  clearSelection();
  dialog.showModal();
  textInput.select();
}

/**
 * Show `text` for `wordRange` in the captions. Empty text restores the transcribed words.
 * @param {WordRange} wordRange
 * @param {string} text
 */
function saveSpelling(wordRange, text) {
  submitChange(
    () => ({ action: "respell", word_range: wordRange, text }),
    () => (text ? `Captions will say “${text}”` : "Captions will say what was transcribed"),
  );
}
