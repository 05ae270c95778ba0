/** @file The strip that shows the cuts, the flags and the playhead for the whole recording. */

import { getThemeColor, observeAppearance, prepareCanvas } from "canvas";
import { getReasonColorName } from "cut-reasons";
import { getElement } from "dom";
import { goToTime } from "navigation";
import { getDuration } from "spans";
import { plan, state, subscribe } from "store";

const FLAG_WIDTH_PX = 3;
const FLAG_OFFSET_PX = 1;

const canvas = getElement("overview", HTMLCanvasElement);
const playhead = getElement("playhead");

/** Draw the strip, and let the user scrub through the recording with it. */
export function initOverview() {
  observeAppearance(canvas, drawOverview);
  subscribe(["edit"], drawOverview);
  subscribe(["playheadS"], () => {
    playhead.style.left = `${(100 * state.playheadS) / plan.duration_s}%`;
  });
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    goToPointer(event);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (canvas.hasPointerCapture(event.pointerId)) goToPointer(event);
  });
}

function drawOverview() {
  const { context, widthPx, heightPx } = prepareCanvas(canvas);
  const pixelsPerSecond = widthPx / plan.duration_s;
  for (const cut of state.edit.cuts) {
    context.fillStyle = getThemeColor(getReasonColorName(cut.reason));
    context.fillRect(cut.start * pixelsPerSecond, 0, getDuration(cut) * pixelsPerSecond, heightPx);
  }
  context.fillStyle = getThemeColor("flag");
  for (const flag of state.edit.unresolvedFlags) {
    context.fillRect(flag.start * pixelsPerSecond - FLAG_OFFSET_PX, 0, FLAG_WIDTH_PX, heightPx / 2);
  }
}

/** @param {PointerEvent} event */
function goToPointer(event) {
  goToTime((event.offsetX / canvas.clientWidth) * plan.duration_s);
}
