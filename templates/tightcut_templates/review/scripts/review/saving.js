/** @file Saves the user's changes one at a time, and loads changes that were made elsewhere. */

import { fetchJson, postJson } from "api";
import { getElement } from "dom";
import { getEditablePageData, setEdit, state } from "store";
import { showErrorToast, showToast } from "toast";

/** @import { Change } from "server-types" */

const REVISION_POLL_INTERVAL_MS = 1000;

const saveStatus = getElement("saved");
/** @type {Promise<number | null>} */
let saveQueue = Promise.resolve(null);
let pendingChangeCount = 0;
let hasSavedSinceError = false;
let hasPollFailed = false;

/**
 * Save a change after all earlier ones. An error is shown to the user, and is not thrown.
 * @param {() => Change | null} createChange Returns the change, or null to cancel it. It is called
 *   after the earlier changes have been saved, so it sees their result in the state.
 * @param {(change: Change) => string} [describeChange] Returns the message for a saved change.
 * @returns {Promise<number | null>} The new revision, or null if the plan did not change.
 */
export function submitChange(createChange, describeChange) {
  pendingChangeCount += 1;
  showSaveStatus("busy", state.peaks ? "Saving…" : "Reading the audio…");
  saveQueue = saveQueue.then(async () => {
    try {
      const change = createChange();
      const revision = change ? await postChange(change, describeChange) : null;
      hasSavedSinceError ||= revision !== null;
      if (pendingChangeCount === 1) showSaveStatus("success", hasSavedSinceError ? "Saved" : "");
      return revision;
    } catch (error) {
      hasSavedSinceError = false;
      showSaveStatus("error", "Not saved");
      showErrorToast(error);
      return null;
    } finally {
      pendingChangeCount -= 1;
    }
  });
  return saveQueue;
}

/** Return a promise that resolves when all submitted changes have been processed. */
export function waitForPendingChanges() {
  return saveQueue;
}

/** Return whether the page currently reports that it could not save. */
export function hasSaveError() {
  return saveStatus.classList.contains("error");
}

/** Start to poll for changes from another tab or a text editor, and guard unsaved changes. */
export function initSaving() {
  addEventListener("beforeunload", (event) => {
    if (pendingChangeCount > 0) event.preventDefault();
  });
  setTimeout(pollRevision, REVISION_POLL_INTERVAL_MS);
}

/**
 * Post `change`, show its result, and return the new revision, or null if it had no effect.
 * @param {Change} change
 * @param {(change: Change) => string} [describeChange]
 */
async function postChange(change, describeChange) {
  const { edition_token } = getEditablePageData();
  const result = await postJson("edit", { change, edition_token });
  setEdit(result);
  const revision = result.is_changed ? result.history.revision : null;
  if (describeChange) {
    showToast(result.is_changed ? describeChange(change) : "That changes nothing", { revision });
  }
  return revision;
}

/** Load the plan if it has changed on the server, and schedule the next poll. */
async function pollRevision() {
  try {
    const { edition_token, revision } = await fetchJson("revision");
    if (edition_token !== getEditablePageData().edition_token) {
      location.reload();
      return;
    }
    if (revision !== state.edit.revision && pendingChangeCount === 0) {
      const editState = await fetchJson("edit");
      // A change that this page saved during the request may be newer.
      if (editState.history.revision > state.edit.revision) setEdit(editState);
    }
    if (hasPollFailed) showSaveStatus("success", "");
    hasPollFailed = false;
  } catch (error) {
    if (!hasPollFailed) showErrorToast(error);
    showSaveStatus("error", "Cannot save");
    hasPollFailed = true;
  }
  setTimeout(pollRevision, REVISION_POLL_INTERVAL_MS);
}

/**
 * @param {"busy" | "success" | "error"} className
 * @param {string} text
 */
function showSaveStatus(className, text) {
  saveStatus.className = className;
  saveStatus.textContent = text;
}
