/** @file Moves a passage in two steps: the user selects it, and then chooses its destination. */

import { getElement } from "dom";
import { describeSelection } from "edits";
import { goToTime } from "navigation";
import { submitChange } from "saving";
import { clearSelection, getWordSelection } from "selection";
import { plan, setState, state, subscribe } from "store";
import { countWords, findWordIndexAt } from "timeline";
import { showToast } from "toast";
import { highlightWords } from "transcript-highlights";

/** Show the move toolbar and dim the passage while a destination is being chosen. */
export function initReorder() {
  subscribe(["passageToMove", "edit", "takeGroups"], () => {
    const passage = state.passageToMove;
    getElement("move-toolbar").hidden = passage === null;
    getElement("words").classList.toggle("choosing-destination", passage !== null);
    highlightWords("being-moved", passage ? [passage.wordRange] : []);
  });
}

/** Start to move the selected words or, if a move has started, finish it at the playhead. */
export function startOrFinishMove() {
  if (state.passageToMove) {
    movePassageBefore(findWordIndexAt(state.playheadS));
    return;
  }
  const selection = getWordSelection();
  if (!selection) {
    showToast("Select the words to move first");
    return;
  }
  setState({ passageToMove: selection, activeTakeGroup: null });
  clearSelection();
}

/**
 * Finish the current move, so that the passage plays before the word at `wordIndex`.
 * @param {number} wordIndex
 */
export async function movePassageBefore(wordIndex) {
  const passage = state.passageToMove;
  if (!passage) return;
  const [startIndex, stopIndex] = passage.wordRange;
  if (startIndex <= wordIndex && wordIndex < stopIndex) {
    showToast("Choose a place outside the passage");
    return;
  }
  setState({ passageToMove: null });
  clearSelection();
  const revision = await submitChange(
    () => ({ action: "reorder", word_range: passage.wordRange, before_word_index: wordIndex }),
    () => `Moved ${describeSelection(passage)}`,
  );
  if (revision !== null) goToTime(passage.start);
}

/** Finish the current move at the start of the output. */
export function movePassageToStart() {
  const firstBlock = state.edit.play_word_ranges.find((block) => countWords(block) > 0);
  if (firstBlock) movePassageBefore(firstBlock[0]);
}

/** Finish the current move at the end of the output. */
export function movePassageToEnd() {
  movePassageBefore(plan.words.length);
}

/** Undo all moves. */
export function resetOrder() {
  submitChange(
    () => ({ action: "reorder" }),
    () => "Everything plays in the recorded order",
  );
}
