/** @file Lists the recent plans, and opens the review page of a plan. */

import { postJson } from "api";
import { createElement, getElement } from "dom";
import { showFormError } from "form-error";
import { formatDateTime } from "format";

/** @import { RecentPlan } from "server-types" */

/**
 * Navigate to the review page of the plan at `planPath`, or show why it cannot be opened.
 * @param {string} planPath
 */
export async function openPlan(planPath) {
  try {
    location.assign(await postJson("open", { path: planPath }));
  } catch (error) {
    showFormError(error);
  }
}

/**
 * Show a button for each of `recentPlans`.
 * @param {RecentPlan[]} recentPlans
 */
export function renderRecentPlans(recentPlans) {
  getElement("recent").append(...recentPlans.map(createRecentPlanRow));
}

/** @param {RecentPlan} recentPlan */
function createRecentPlanRow(recentPlan) {
  const button = createElement(
    "button",
    { onclick: () => openPlan(recentPlan.path) },
    createElement("b", { dir: "auto" }, recentPlan.recording_name),
    createElement("small", {}, recentPlan.directory),
    createElement("time", {}, formatDateTime(recentPlan.modified_at)),
  );
  return createElement("li", {}, button);
}
