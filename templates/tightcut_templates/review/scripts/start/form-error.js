/** @file The error message at the end of the start page's form. */

import { getErrorMessage } from "api";
import { getElement } from "dom";

const errorElement = getElement("form-error");

/**
 * Show the message of a caught `error`, and scroll to it.
 * @param {unknown} error
 */
export function showFormError(error) {
  errorElement.textContent = getErrorMessage(error);
  errorElement.hidden = false;
  errorElement.scrollIntoView({ block: "nearest" });
}

/** Remove any error message. */
export function clearFormError() {
  errorElement.textContent = "";
  errorElement.hidden = true;
}
