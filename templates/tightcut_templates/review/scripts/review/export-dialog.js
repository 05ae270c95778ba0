/** @file The dialog that exports the plan, and shows the progress of the export. */

import { fetchJson, getErrorMessage, pollJob, postJson, ServerError } from "api";
import { createElement, getElement } from "dom";
import { formatPercentage } from "format";
import { waitForPendingChanges } from "saving";
import { getEditablePageData } from "store";

/** @import { ExportFormat, ExportStatus } from "server-types" */
/** @typedef {"ready" | "busy" | "done" | "exists" | "error"} Stage Selects the visible controls. */

const DOUBLE_CLICK_INTERVAL_MS = 600;

const dialog = getElement("export-dialog", HTMLDialogElement);
const form = getElement("export-form");
const fileNameInput = getElement("export-file-name", HTMLInputElement);
const progressBar = getElement("export-progress", HTMLProgressElement);
/** @type {ExportFormat} */
let selectedFormat;
let isExporting = false;
/** When the user was last asked whether to replace a file. */
let overwritePromptTimeMs = 0;

/** Fill in the dialog, and reopen it if an export was running when the page loaded. */
export function initExportDialog() {
  const { formats, output_directory } = getEditablePageData().export_options;
  selectFormat(formats[0]);
  getElement("export-formats").append(...formats.map(createFormatChoice));
  getElement("export-directory").textContent = output_directory;

  fileNameInput.addEventListener("input", () => showStage("ready"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (!isExporting) startExport({ shouldOverwrite: false });
  });
  getElement("export-replace").addEventListener("click", handleReplaceClick);
  getElement("export-stop").addEventListener("click", () => postJson("export/cancel", {}));
  resumeRunningExport();
}

/** Open the dialog. */
export function openExportDialog() {
  if (!isExporting) showStage("ready");
  dialog.showModal();
}

/** @param {ExportFormat} format */
function createFormatChoice(format) {
  const radioButton = createElement("input", {
    type: "radio",
    name: "format",
    checked: format === selectedFormat,
    onchange: () => selectFormat(format),
  });
  const label = createElement("b", {}, format.label);
  return createElement("label", {}, radioButton, label, createElement("small", {}, format.suffix));
}

/**
 * Select `format`, and give the file name its extension.
 * @param {ExportFormat} format
 */
function selectFormat(format) {
  selectedFormat = format;
  const { default_stem } = getEditablePageData().export_options;
  const stem = removeSupportedSuffix(fileNameInput.value) || default_stem;
  fileNameInput.value = stem + format.suffix;
  showStage("ready");
}

/**
 * Return `fileName` without its extension, if that is one of a format that can be written.
 * @param {string} fileName
 */
function removeSupportedSuffix(fileName) {
  const { supported_suffixes } = getEditablePageData().export_options;
  const suffix = supported_suffixes.find((candidate) => fileName.toLowerCase().endsWith(candidate));
  return suffix ? fileName.slice(0, -suffix.length) : fileName;
}

/**
 * Overwrite the file, unless `event` may be the second half of a double click on Export.
 * The Replace button appears at the position of that button.
 * @param {MouseEvent} event
 */
function handleReplaceClick({ detail: clickCount }) {
  const isFromKeyboard = clickCount === 0;
  const isSeparateClick =
    clickCount === 1 && performance.now() - overwritePromptTimeMs > DOUBLE_CLICK_INTERVAL_MS;
  if (isFromKeyboard || isSeparateClick) startExport({ shouldOverwrite: true });
}

/**
 * Export to the typed file name, with the selected format's extension if the name has none.
 * @param {{ shouldOverwrite: boolean }} options
 */
function startExport({ shouldOverwrite }) {
  const typedName = fileNameInput.value.trim();
  const hasSuffix = removeSupportedSuffix(typedName) !== typedName;
  const fileName = hasSuffix ? typedName : typedName + selectedFormat.suffix;
  fileNameInput.value = fileName;
  trackExport(async () => {
    await waitForPendingChanges();
    await postJson("export", {
      file_name: fileName,
      editor: selectedFormat.editor,
      should_overwrite: shouldOverwrite,
    });
  });
}

async function resumeRunningExport() {
  // If the server has stopped, the revision poll in saving.js reports that.
  const status = await fetchJson("export").catch(() => null);
  if (status?.job.state !== "running") return;
  dialog.showModal();
  trackExport();
}

/**
 * Show the progress and the result of an export, and reopen the dialog when it has ended.
 * @param {() => Promise<void>} [startJob] Starts the export, if it is not running yet.
 */
async function trackExport(startJob) {
  isExporting = true;
  showStage("busy", "Starting…");
  progressBar.removeAttribute("value");
  try {
    await startJob?.();
    const finalStatus = await pollJob("export", showProgress);
    showStage("done", describeResult(finalStatus));
  } catch (error) {
    const needsConfirmation = error instanceof ServerError && error.existingPath !== undefined;
    overwritePromptTimeMs = performance.now();
    showStage(needsConfirmation ? "exists" : "error", getErrorMessage(error));
  }
  isExporting = false;
  if (!dialog.open) dialog.showModal();
}

/** @param {ExportStatus} status */
function showProgress(status) {
  const { stage_titles, completed_fraction } = status.job.progress;
  const stageTitle = stage_titles.at(-1) ?? "Starting";
  showStage("busy", `${stageTitle}: ${formatPercentage(completed_fraction)}`);
  progressBar.value = completed_fraction;
}

/** @param {ExportStatus} status */
function describeResult(status) {
  const sentences = [`Wrote ${status.file_name}.`];
  if (status.is_stale) {
    sentences.push("It lacks the changes that you made meanwhile, so export again.");
  }
  sentences.push(...status.job.progress.messages);
  return sentences.join(" ");
}

/**
 * @param {Stage} stage
 * @param {string} [message]
 */
function showStage(stage, message = "") {
  form.dataset.stage = stage;
  getElement("export-choices", HTMLFieldSetElement).disabled = stage === "busy";
  getElement("export-status").textContent = message;
}
