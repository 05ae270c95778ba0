/** @file The list of speakers, in which the user can rename them. */

import { createElement, getElement } from "dom";
import { createListRenderer, createNameInput, setSavedName } from "editable-list";
import { submitChange } from "saving";
import { pageData, state, subscribe } from "store";

/** @import { ListRow } from "editable-list" */

const speakerList = getElement("speakers");

/** Show the speakers, now and after each change. */
export function initSpeakers() {
  const renderSpeakers = createListRenderer(speakerList, createSpeakerRow);
  subscribe(["edit"], () => renderSpeakers(state.edit.speakers));
}

/**
 * Select the name of the speaker at `speakerIndex`, so that typing replaces it.
 * @param {number} speakerIndex
 */
export function focusSpeakerName(speakerIndex) {
  if (pageData.is_editable) speakerList.querySelectorAll("input")[speakerIndex].select();
}

/**
 * @param {string} initialName
 * @param {number} speakerIndex
 * @returns {ListRow<string>}
 */
function createSpeakerRow(initialName, speakerIndex) {
  let currentName = initialName;
  const input = createNameInput(`Name of speaker ${speakerIndex + 1}`, (newName) =>
    renameSpeaker(currentName, newName),
  );
  return {
    element: createElement("li", { dataset: { speaker: String(speakerIndex) } }, input),
    update(name) {
      currentName = name;
      setSavedName(input, name);
    },
  };
}

/**
 * @param {string} oldName
 * @param {string} newName
 */
function renameSpeaker(oldName, newName) {
  return submitChange(
    () => ({ action: "rename_speaker", old_name: oldName, new_name: newName }),
    () => `${oldName} is now ${newName}`,
  );
}
