/**
 * @file The waveform's scrolling and input.
 *
 * A click seeks. A drag moves the edge of a join if it starts on one, and selects a span otherwise.
 */

import { observeAppearance } from "canvas";
import { getElement } from "dom";
import { moveJoinEdge } from "edits";
import { goToTime } from "navigation";
import { pause } from "player";
import { clearSelection, selectSpan } from "selection";
import { createSpanBetween, findOverlappingSpans, getMiddle } from "spans";
import { pageData, plan, setState, state, subscribe } from "store";
import { drawWaveform } from "waveform-drawing";
import { Viewport } from "waveform-viewport";

/** @import { Edge } from "server-types" */
/** @import { Join } from "store" */
/** @typedef {{ join: Join, edge: Edge }} JoinEdge */

/**
 * @typedef {object} Drag
 * @property {number} startX
 * @property {JoinEdge | null} joinEdge The edge on which the drag started.
 * @property {number} [timeS] The time under the pointer. It is undefined until the pointer moves.
 */

/** @type {Edge[]} */
const EDGES = ["start", "end"];
const EDGE_GRAB_RADIUS_PX = 7;
// A shorter movement counts as a click.
const MIN_DRAG_DISTANCE_PX = 3;
const PRIMARY_BUTTON = 0;
const WHEEL_ZOOM_FACTOR = 1.15;
// When the playhead passes the first fraction of the width, it is scrolled back to the second.
const MAX_PLAYHEAD_RATIO = 0.9;
const PLAYHEAD_RESET_RATIO = 0.25;
// The space that the active join needs on each side, so that its audition causes no scroll.
const MIN_JOIN_MARGIN_S = 1.3;
// After a scroll to the active join, at least this much is visible before it.
const JOIN_LEAD_IN_S = 1.5;

const canvas = getElement("waveform", HTMLCanvasElement);
const viewport = new Viewport(canvas, plan.duration_s);
/** @type {Drag | null} */
let drag = null;

/** Draw the waveform, keep it up to date, and listen for input on it. */
export function initWaveform() {
  observeAppearance(canvas, redraw);
  subscribe(["playheadS"], scrollToPlayhead);
  subscribe(["activeJoin"], scrollToActiveJoin);
  subscribe(["playheadS", "edit", "activeJoin", "selection", "peaks"], redraw);
  canvas.addEventListener("pointerdown", handlePointerDown);
  canvas.addEventListener("pointermove", handlePointerMove);
  canvas.addEventListener("pointerup", handlePointerUp);
  canvas.addEventListener("pointercancel", () => {
    drag = null;
  });
  canvas.addEventListener("wheel", handleWheel);
  addEventListener("keydown", ({ key }) => {
    if (key !== "Escape" || !drag) return;
    drag = null;
    redraw();
  });
}

/**
 * Multiply the waveform's scale by `factor`, around `fixedX` or, by default, the playhead.
 * @param {number} factor
 * @param {number} [fixedX]
 */
export function zoomWaveform(factor, fixedX = viewport.getX(state.playheadS)) {
  viewport.zoomBy(factor, fixedX);
  redraw();
}

function redraw() {
  const draggedEdgeTimes = drag?.joinEdge ? { [drag.joinEdge.edge]: drag.timeS } : {};
  drawWaveform(canvas, viewport, draggedEdgeTimes);
}

function scrollToPlayhead() {
  if (drag) return;
  const { startS, durationS } = viewport;
  const playheadRatio = (state.playheadS - startS) / durationS;
  if (playheadRatio < 0 || playheadRatio > MAX_PLAYHEAD_RATIO) {
    viewport.scrollTo(state.playheadS - durationS * PLAYHEAD_RESET_RATIO);
  }
}

function scrollToActiveJoin() {
  const join = state.activeJoin;
  if (!join || drag || state.isPlaying) return;
  const { startS, durationS } = viewport;
  const minStartS = startS + MIN_JOIN_MARGIN_S;
  const maxEndS = startS + durationS * MAX_PLAYHEAD_RATIO - MIN_JOIN_MARGIN_S;
  if (join.start < minStartS || join.end > maxEndS) {
    viewport.scrollTo(Math.min(join.start - JOIN_LEAD_IN_S, getMiddle(join) - durationS / 2));
  }
}

/** @param {PointerEvent} event */
function handlePointerDown({ button, offsetX, pointerId }) {
  if (button !== PRIMARY_BUTTON) return;
  canvas.setPointerCapture(pointerId);
  drag = { startX: offsetX, joinEdge: findDraggableEdge(offsetX) };
}

/** @param {PointerEvent} event */
function handlePointerMove({ offsetX }) {
  const joinEdge = drag ? drag.joinEdge : findDraggableEdge(offsetX);
  canvas.style.cursor = joinEdge ? "ew-resize" : "";
  if (!drag) return;
  if (drag.timeS === undefined && Math.abs(offsetX - drag.startX) < MIN_DRAG_DISTANCE_PX) return;

  pause();
  drag.timeS = viewport.getTimeAt(offsetX);
  if (joinEdge) {
    setState({ activeJoin: joinEdge.join });
    redraw();
  } else {
    selectSpan(createSpanBetween(viewport.getTimeAt(drag.startX), drag.timeS));
  }
}

function handlePointerUp() {
  if (!drag) return;
  const { startX, joinEdge, timeS } = drag;
  if (timeS === undefined) {
    clearSelection();
    goToTime(viewport.getTimeAt(startX));
  } else if (joinEdge) {
    moveJoinEdge(joinEdge.edge, () => timeS);
  }
  // This comes last, so that a click does not scroll the waveform away from the pointer.
  drag = null;
}

/**
 * Scroll the waveform or, with Ctrl or Command, zoom it.
 * @param {WheelEvent} event
 */
function handleWheel(event) {
  event.preventDefault();
  if (event.ctrlKey || event.metaKey) {
    zoomWaveform(event.deltaY < 0 ? WHEEL_ZOOM_FACTOR : 1 / WHEEL_ZOOM_FACTOR, event.offsetX);
    return;
  }
  viewport.scrollTo(viewport.startS + (event.deltaX + event.deltaY) / viewport.pixelsPerSecond);
  redraw();
}

/**
 * Return the join edge that is nearest to `x`, or null if none is near enough to be dragged.
 * @param {number} x
 * @returns {JoinEdge | null}
 */
function findDraggableEdge(x) {
  if (!pageData.is_editable) return null;
  const nearbyJoins = findOverlappingSpans(
    state.edit.joins,
    viewport.getTimeAt(x - EDGE_GRAB_RADIUS_PX),
    viewport.getTimeAt(x + EDGE_GRAB_RADIUS_PX),
  );
  let nearestEdge = null;
  let minDistancePx = Infinity;
  for (const join of nearbyJoins) {
    for (const edge of EDGES) {
      const distancePx = Math.abs(viewport.getX(join[edge]) - x);
      if (distancePx < minDistancePx) {
        nearestEdge = { join, edge };
        minDistancePx = distancePx;
      }
    }
  }
  return minDistancePx <= EDGE_GRAB_RADIUS_PX ? nearestEdge : null;
}
