/**
 * @file A file picker that browses the server's file system.
 *
 * The browser's own picker provides the content of a file but not its path, which tightcut needs.
 */

import { getErrorMessage, postJson } from "api";
import { createElement, getElement } from "dom";
import { formatDateTime, formatFileSize } from "format";

/** @import { DirectoryEntry, DirectoryListing, FileEntry } from "server-types" */

const HOME_DIRECTORY = "~";
const CONFIRMED_RETURN_VALUE = "confirmed";

const dialog = getElement("picker", HTMLDialogElement);
const pathInput = getElement("picker-path", HTMLInputElement);
const entryList = getElement("entries");
const confirmButton = getElement("picker-confirm", HTMLButtonElement);
/** @type {Map<string, FileEntry>} In the order in which they were selected. */
const selectedFilesByPath = new Map();
let currentDirectory = HOME_DIRECTORY;

/**
 * Set up the picker, which first opens at `initialDirectory`.
 * @param {string} initialDirectory
 */
export function initFilePicker(initialDirectory) {
  currentDirectory = initialDirectory;
  confirmButton.addEventListener("click", confirmSelection);
  getElement("picker-path-form").addEventListener("submit", (event) => {
    event.preventDefault();
    browseTo(pathInput.value);
  });
}

/**
 * Open the picker with `title`, and return the chosen files, or none if it is cancelled.
 * @param {string} title
 * @returns {Promise<FileEntry[]>}
 */
export function pickFiles(title) {
  selectedFilesByPath.clear();
  getElement("picker-title").textContent = title;
  dialog.returnValue = "";
  dialog.showModal();
  renderFooter();
  browseToInitialDirectory();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      const isConfirmed = dialog.returnValue === CONFIRMED_RETURN_VALUE;
      resolve(isConfirmed ? [...selectedFilesByPath.values()] : []);
    };
  });
}

function confirmSelection() {
  dialog.close(CONFIRMED_RETURN_VALUE);
}

/** Show the most recent directory or, if that can no longer be read, the home directory. */
async function browseToInitialDirectory() {
  if (!(await browseTo(currentDirectory))) await browseTo(HOME_DIRECTORY);
}

/**
 * Show the directory at `path`, and return whether it could be listed.
 * If `path` is a file, its directory is shown and the file is selected.
 * @param {string} path
 */
async function browseTo(path) {
  try {
    renderListing(await postJson("directory", { path }));
    return true;
  } catch (error) {
    renderFooter(getErrorMessage(error));
    return false;
  }
}

/** @param {DirectoryListing} listing */
function renderListing({ directory, parent_directory, requested_path, entries, shortcuts }) {
  currentDirectory = directory;
  pathInput.value = directory;
  const requestedFile = entries
    .filter((entry) => entry.kind !== "directory")
    .find((file) => file.path === requested_path);
  if (requestedFile) selectedFilesByPath.set(requestedFile.path, requestedFile);

  const rows = entries.map(createEntryRow);
  if (parent_directory) rows.unshift(createDirectoryRow("Up one folder", parent_directory, "up"));
  getElement("shortcuts").replaceChildren(...shortcuts.map(createEntryRow));
  entryList.replaceChildren(...rows);
  entryList.scrollTop = 0;
  /** @type {HTMLElement | null} */
  const focusTarget = entryList.querySelector(requestedFile ? ":checked" : "button, input");
  focusTarget?.focus();
  renderFooter(entries.length > 0 ? "" : "There are no recordings or folders here.");
}

/** @param {DirectoryEntry} entry */
function createEntryRow(entry) {
  if (entry.kind === "directory") return createDirectoryRow(entry.name, entry.path, "directory");
  return createFileRow(entry);
}

/**
 * Return a row with `label` that opens the directory at `path`. `className` selects its icon.
 * @param {string} label
 * @param {string} path
 * @param {"directory" | "up"} className
 */
function createDirectoryRow(label, path, className) {
  const button = createElement("button", {
    dir: "auto",
    ariaCurrent: path === currentDirectory ? "true" : null,
    textContent: label,
    onclick: () => browseTo(path),
  });
  return createElement("li", { className }, button);
}

/** @param {FileEntry} file */
function createFileRow(file) {
  const checkbox = createElement("input", {
    type: "checkbox",
    checked: selectedFilesByPath.has(file.path),
  });
  checkbox.addEventListener("change", () => {
    if (checkbox.checked) selectedFilesByPath.set(file.path, file);
    else selectedFilesByPath.delete(file.path);
    renderFooter();
  });
  const description = file.kind === "recording" ? formatFileSize(file.size_bytes) : file.kind;
  const label = createElement(
    "label",
    {},
    checkbox,
    createElement("span", { dir: "auto" }, file.name),
    createElement("small", {}, description),
    createElement("small", {}, formatDateTime(file.modified_at)),
  );
  label.addEventListener("dblclick", () => {
    selectedFilesByPath.set(file.path, file);
    confirmSelection();
  });
  return createElement("li", {}, label);
}

/**
 * Show `note`, and update the confirm button for the number of selected files.
 * @param {string} [note]
 */
function renderFooter(note = "") {
  const fileCount = selectedFilesByPath.size;
  getElement("picker-note").textContent = note;
  confirmButton.disabled = fileCount === 0;
  confirmButton.textContent = fileCount > 1 ? `Choose these ${fileCount}` : "Choose";
}
