/** @file The temporary message below the transcript that reports what just happened. */

import { getErrorMessage } from "api";
import { getElement } from "dom";

const MESSAGE_DURATION_MS = 5000;
const ERROR_DURATION_MS = 15_000;

const toast = getElement("toast");
/** @type {number | undefined} */
let hideTimeoutId;
/** @type {number | null} */
let toastRevision = null;

/**
 * Show `message`, with an Undo button if it reports the change that created `revision`.
 * @param {string} message
 * @param {{ revision?: number | null, isError?: boolean }} [options]
 */
export function showToast(message, { revision = null, isError = false } = {}) {
  toastRevision = revision;
  getElement("toast-text").textContent = message;
  getElement("toast-undo").hidden = revision === null;
  toast.classList.toggle("error", isError);
  toast.hidden = false;
  clearTimeout(hideTimeoutId);
  hideTimeoutId = setTimeout(hideToast, isError ? ERROR_DURATION_MS : MESSAGE_DURATION_MS);
}

/**
 * Show the message of a caught `error`.
 * @param {unknown} error
 */
export function showErrorToast(error) {
  showToast(getErrorMessage(error), { isError: true });
}

/** Hide the current message. */
export function hideToast() {
  toast.hidden = true;
}

/** Return the revision whose change the latest message reports, or null. */
export function getToastRevision() {
  return toastRevision;
}
