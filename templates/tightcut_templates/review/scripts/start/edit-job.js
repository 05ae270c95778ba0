/** @file Shows the progress of an edit in place of the form. */

import { fetchJson, pollJob, postJson, ServerError } from "api";
import { createElement, getElement } from "dom";
import { showFormError } from "form-error";
import { formatPercentage } from "format";
import { openPlan } from "plans";

/** @import { EditJobStatus } from "server-types" */

const IDLE_PAGE_TITLE = document.title;

const progressBar = getElement("job-progress", HTMLProgressElement);

/** Enable the Cancel button, and track any edit that was running when the page loaded. */
export async function initEditJob() {
  getElement("job-cancel").addEventListener("click", () => postJson("job/cancel", {}));
  const status = await fetchJson("job");
  if (status?.job.state === "running") await trackEditJob();
}

/** Show the progress of the running edit, and then open its plan or show its error. */
export async function trackEditJob() {
  try {
    const { job } = await pollJob("job", showProgress).finally(hideProgress);
    if (job.result) await openPlan(job.result);
  } catch (error) {
    const isCancelled = error instanceof ServerError && error.code === "cancelled";
    if (!isCancelled) showFormError(error);
  }
}

/** @param {EditJobStatus} status */
function showProgress(status) {
  const { stage_titles, completed_fraction, messages } = status.job.progress;
  const currentTitle = stage_titles.at(-1) ?? "Starting";
  // A stage that has just started or ended says nothing about the remaining time.
  const isDeterminate = completed_fraction > 0 && completed_fraction < 1;
  const percentage = isDeterminate ? formatPercentage(completed_fraction) : "";
  if (isDeterminate) progressBar.value = completed_fraction;
  else progressBar.removeAttribute("value");

  const finishedRows = stage_titles.slice(0, -1).map((title) => createElement("li", {}, title));
  const currentRow = createElement("li", {}, currentTitle, createElement("span", {}, percentage));
  const messageRows = messages.map((message) => createElement("li", {}, message));
  document.title = `${currentTitle} ${percentage} · tightcut`;
  getElement("job-title").textContent = `Tightening ${status.recording_name}`;
  getElement("job-stages").replaceChildren(...finishedRows, currentRow);
  getElement("job-messages").replaceChildren(...messageRows);
  getElement("edit-form").hidden = true;
  getElement("job").hidden = false;
}

function hideProgress() {
  document.title = IDLE_PAGE_TITLE;
  getElement("edit-form").hidden = false;
  getElement("job").hidden = true;
}
