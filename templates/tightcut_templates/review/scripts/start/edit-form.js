/** @file The form that starts an edit. */

import { postJson, ServerError } from "api";
import { isOfflineSelected } from "chat-settings";
import { getElement } from "dom";
import { initEditJob, trackEditJob } from "edit-job";
import { getSelectedPaths, initFileLists } from "file-lists";
import { clearFormError, showFormError } from "form-error";
import { openPlan } from "plans";

const form = getElement("edit-form", HTMLFormElement);

/** Set up the form, or show the progress in its place if an edit is already running. */
export function initEditForm() {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    startEdit({ shouldOverwrite: false });
  });
  getElement("overwrite-confirm").addEventListener("click", () =>
    startEdit({ shouldOverwrite: true }),
  );
  initFileLists();
  initEditJob();
}

/**
 * Submit the form. If a plan exists and may not be overwritten, ask the user what to do.
 * @param {{ shouldOverwrite: boolean }} options
 */
async function startEdit({ shouldOverwrite }) {
  const { mediaPaths, syncPaths } = getSelectedPaths();
  const styleRadios = /** @type {RadioNodeList} */ (form.elements.namedItem("style"));
  clearFormError();
  try {
    await postJson("job", {
      media_paths: mediaPaths,
      sync_paths: syncPaths,
      style: styleRadios.value,
      is_offline: isOfflineSelected(),
      speakers: getElement("speaker-names", HTMLInputElement).value,
      should_find_chapters: getElement("find-chapters", HTMLInputElement).checked,
      should_overwrite: shouldOverwrite,
    });
  } catch (error) {
    if (error instanceof ServerError && error.existingPath) {
      showOverwriteDialog(error.message, error.existingPath);
    } else {
      showFormError(error);
    }
    return;
  }
  await trackEditJob();
}

/**
 * Show `message`, and offer to open or to overwrite the plan at `existingPath`.
 * @param {string} message
 * @param {string} existingPath
 */
function showOverwriteDialog(message, existingPath) {
  getElement("overwrite-title").textContent = message;
  getElement("overwrite-open").onclick = () => openPlan(existingPath);
  getElement("overwrite-dialog", HTMLDialogElement).showModal();
}
