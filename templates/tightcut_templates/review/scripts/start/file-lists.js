/** @file The lists of the files to edit: the recording's own, and those to synchronize with it. */

import { createElement, getElement } from "dom";
import { pickFiles } from "file-picker";
import { clearFormError } from "form-error";
import { openPlan } from "plans";

/** @import { FileEntry } from "server-types" */

/** @type {FileEntry[]} The consecutive files of the recording, in playback order. */
const recordingFiles = [];
/** @type {FileEntry[]} The microphones and cameras that recorded at the same time. */
const syncFiles = [];

/** Show the empty lists, and let the user add files to them. */
export function initFileLists() {
  getElement("add-recordings").addEventListener("click", () =>
    addFiles(recordingFiles, "Choose a recording"),
  );
  getElement("add-microphones").addEventListener("click", () =>
    addFiles(syncFiles, "Choose microphones or cameras"),
  );
  renderFileLists();
}

/** Return the paths of the files in each list. */
export function getSelectedPaths() {
  return {
    mediaPaths: recordingFiles.map((file) => file.path),
    syncPaths: syncFiles.map((file) => file.path),
  };
}

/**
 * Show the picker with `pickerTitle`, and append the chosen files to `files`.
 * If the user chooses a plan, it is opened instead.
 * @param {FileEntry[]} files
 * @param {string} pickerTitle
 */
async function addFiles(files, pickerTitle) {
  const pickedFiles = await pickFiles(pickerTitle);
  const planFile = pickedFiles.find((file) => file.kind === "plan");
  if (planFile) {
    await openPlan(planFile.path);
    return;
  }
  const listedPaths = new Set([...recordingFiles, ...syncFiles].map((file) => file.path));
  files.push(...pickedFiles.filter((file) => !listedPaths.has(file.path)));
  renderFileLists();
}

function renderFileLists() {
  renderFileList("recordings", recordingFiles, { isOrdered: true });
  renderFileList("microphones", syncFiles, { isOrdered: false });
  const hasRecording = recordingFiles.length > 0;
  getElement("add-recordings").classList.toggle("prominent", !hasRecording);
  getElement("add-recordings-label").textContent = hasRecording
    ? "Add its next file"
    : "Choose a video, an audio file or a timeline";
  getElement("join-note").hidden = recordingFiles.length < 2;
  getElement("sync-files").hidden = !hasRecording && syncFiles.length === 0;
  getElement("tighten", HTMLButtonElement).disabled = !hasRecording;
  clearFormError();
}

/**
 * Show `files` in the element `listId`, with buttons to reorder them if the list `isOrdered`.
 * @param {string} listId
 * @param {FileEntry[]} files
 * @param {{ isOrdered: boolean }} options
 */
function renderFileList(listId, files, { isOrdered }) {
  const rows = files.map(({ name, path }, index) => {
    const row = createElement("li", { title: path }, createElement("span", { dir: "auto" }, name));
    if (isOrdered && index > 0) {
      const swapWithPrevious = () => {
        [files[index - 1], files[index]] = [files[index], files[index - 1]];
      };
      row.append(createRowButton(`Play ${name} earlier`, "↑", swapWithPrevious));
    }
    row.append(createRowButton(`Remove ${name}`, "×", () => files.splice(index, 1)));
    return row;
  });
  getElement(listId).replaceChildren(...rows);
}

/**
 * Return a button with `label` and `symbol` that calls `modifyList` and renders the lists again.
 * @param {string} label
 * @param {string} symbol
 * @param {() => void} modifyList
 */
function createRowButton(label, symbol, modifyList) {
  return createElement("button", {
    type: "button",
    className: "icon",
    ariaLabel: label,
    title: label,
    textContent: symbol,
    onclick: () => {
      modifyList();
      renderFileLists();
    },
  });
}
