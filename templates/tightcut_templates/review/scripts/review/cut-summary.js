/** @file The totals of the cuts for each reason, with switches that restore all of those cuts. */

import { getPluralReasonLabel, getReasonColorName, sortReasons } from "cut-reasons";
import { createElement, getElement } from "dom";
import { toggleCutsByReason } from "edits";
import { formatCount, formatDuration } from "format";
import { plan, state, subscribe } from "store";
import { sumMutedDuration } from "timeline";

/** @typedef {{ count: number, durationS: number }} CutTotal */

/** @type {CutTotal} */
const ZERO_TOTAL = { count: 0, durationS: 0 };

/** @type {Map<string, ReturnType<typeof createReasonRow>>} */
const rowsByReason = new Map();

/** Show the totals, now and after each change. */
export function initCutSummary() {
  subscribe(["edit"], renderCutSummary);
}

function renderCutSummary() {
  const totalsByReason = computeCutTotals();
  for (const reason of sortReasons(totalsByReason.keys())) {
    if (rowsByReason.has(reason)) continue;
    const row = createReasonRow(reason);
    rowsByReason.set(reason, row);
    getElement("cut-reasons").append(row.element);
  }
  for (const [reason, row] of rowsByReason) {
    const { count, durationS } = totalsByReason.get(reason) ?? ZERO_TOTAL;
    row.element.hidden = !totalsByReason.has(reason);
    row.countCell.textContent = count > 0 ? formatCount(count) : "";
    row.durationCell.textContent = count > 0 ? formatDuration(durationS) : "kept";
    row.toggle.checked = count > 0 && !state.edit.disabled_cut_reasons.includes(reason);
  }
  getElement("no-cuts").hidden = totalsByReason.size > 0;
}

/** Return the total for each reason, including the reasons whose cuts have all been restored. */
function computeCutTotals() {
  const listedReasons = [...plan.automatic_cut_reasons, ...state.edit.disabled_cut_reasons];
  const totalsByReason = new Map(listedReasons.map((reason) => [reason, ZERO_TOTAL]));
  for (const cut of state.edit.cuts) {
    const { count, durationS } = totalsByReason.get(cut.reason) ?? ZERO_TOTAL;
    // A cut in a hand-edited plan may extend beyond the source.
    const removedS = Math.min(cut.end, plan.duration_s) - cut.start;
    const cutDurationS = Math.max(0, removedS - sumMutedDuration(cut));
    totalsByReason.set(cut.reason, { count: count + 1, durationS: durationS + cutDurationS });
  }
  return totalsByReason;
}

/** @param {string} reason */
function createReasonRow(reason) {
  const label = getPluralReasonLabel(reason);
  const nameCell = createElement("span", { className: "name" }, label);
  const countCell = createElement("span", { className: "count" });
  const durationCell = createElement("span", { className: "seconds" });
  const toggle = createElement("input", {
    type: "checkbox",
    role: "switch",
    className: "editing",
    ariaLabel: `Cut ${label.toLowerCase()}`,
    title: "Restore all of these, or cut them again",
  });
  toggle.addEventListener("change", async () => {
    await toggleCutsByReason(reason, { shouldCut: toggle.checked });
    // If the change was not saved, this resets the switch.
    renderCutSummary();
  });
  const element = createElement("li", { dataset: { reason: getReasonColorName(reason) } });
  element.append(nameCell, countCell, durationCell, toggle);
  return { element, countCell, durationCell, toggle };
}
