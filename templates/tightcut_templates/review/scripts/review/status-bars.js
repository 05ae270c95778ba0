/** @file The durations, the history buttons, the position and the join in the header and footer. */

import { getReasonColorName, getReasonLabel, sortReasons } from "cut-reasons";
import { getElement } from "dom";
import { formatCount, formatDuration, formatQuantity, formatTimestamp } from "format";
import { findOverlappingSpans, getDuration } from "spans";
import { plan, state, subscribe } from "store";
import { computeOutputTime, sumMutedDuration } from "timeline";

const positionLabel = getElement("position");

/** Keep the header and the footer up to date. */
export function initStatusBars() {
  subscribe(["edit"], renderDurations);
  subscribe(["edit"], renderHistory);
  subscribe(["edit", "activeJoin"], renderActiveJoin);
  subscribe(["edit", "playheadS"], renderPosition);
}

function renderDurations() {
  const outputDurationS = state.edit.output_duration_s;
  const removedRatio = plan.duration_s > 0 ? 1 - outputDurationS / plan.duration_s : 0;
  const removedPercent = Math.round(100 * removedRatio);
  getElement("length-before").textContent = formatTimestamp(plan.duration_s);
  getElement("length-after").textContent = formatTimestamp(outputDurationS);
  const savingBadge = getElement("length-saved");
  savingBadge.textContent = `${removedPercent}% shorter`;
  savingBadge.hidden = removedPercent === 0;
}

function renderHistory() {
  getElement("undo", HTMLButtonElement).disabled = !state.edit.can_undo;
  getElement("redo", HTMLButtonElement).disabled = !state.edit.can_redo;
  getElement("overwritten").hidden = !state.edit.has_overwritten_changes;
}

function renderActiveJoin() {
  const { cuts, joins } = state.edit;
  const join = state.activeJoin?.isRestored ? null : state.activeJoin;
  const numberLabel = getElement("join-number");
  const reasonBadge = getElement("join-reason");
  reasonBadge.hidden = !join;
  for (const button of getElement("join-tools").querySelectorAll("button")) button.disabled = !join;
  if (!join) {
    numberLabel.textContent = formatQuantity(joins.length, "join");
    return;
  }

  const joinCuts = findOverlappingSpans(cuts, join.start, join.end);
  const [mainReason] = sortReasons(joinCuts.map((cut) => cut.reason));
  const duration = formatDuration(getDuration(join), 2);
  numberLabel.textContent = `Join ${formatCount(join.index + 1)} of ${formatCount(joins.length)}`;
  reasonBadge.dataset.reason = getReasonColorName(mainReason);
  const mutedS = sumMutedDuration(join);
  const pause = mutedS > 0 ? ` · ${formatDuration(mutedS, 2)} muted` : "";
  reasonBadge.textContent = `${getReasonLabel(mainReason)} · ${duration}${pause}`;
}

function renderPosition() {
  const outputDurationS = state.edit.output_duration_s;
  const outputTimeS = Math.min(computeOutputTime(state.playheadS), outputDurationS);
  const text = `${formatTimestamp(outputTimeS)} / ${formatTimestamp(outputDurationS)}`;
  // This runs for every frame of playback, and an assignment would cause a layout.
  if (positionLabel.textContent !== text) positionLabel.textContent = text;
}
