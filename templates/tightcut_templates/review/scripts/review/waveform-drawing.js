/** @file Draws the waveform with its cuts, flags, words, selection and playhead. */

import { getThemeColor, prepareCanvas } from "canvas";
import { getReasonColorName } from "cut-reasons";
import { getElement } from "dom";
import { findOverlappingSpans, getDuration, getMiddle } from "spans";
import { pageData, plan, state } from "store";
import { findCutAt, findWordCut, findWordRange } from "timeline";
import { getDisplayText } from "word-text";

/** @import { Edge, Span } from "server-types" */
/** @import { Join } from "store" */
/** @import { Viewport } from "waveform-viewport" */

/**
 * The target of one drawing pass. `endS` is the source time at the right edge.
 * @typedef {object} Surface
 * @property {CanvasRenderingContext2D} context
 * @property {Viewport} viewport
 * @property {number} endS
 * @property {number} heightPx
 */

const CUT_OPACITY = 0.14;
const SELECTION_OPACITY = 0.18;
const FLAG_HEIGHT_PX = 3;
const LINE_WIDTH_PX = 1.5;

const BAR_PITCH_PX = 3;
const BAR_WIDTH_PX = 2;
const MIN_BAR_HEIGHT_PX = 1.5;
const BAR_TOP_OFFSET_PX = 4;
const BAR_TOTAL_PADDING_PX = 12;
const MAX_PEAK_VALUE = 255;

const HANDLE_WIDTH_PX = 7;
const HANDLE_HEIGHT_PX = 26;
// The cut that ends a join is looked up this long before the end, which the cut excludes.
const END_EDGE_INSET_S = 1e-4;

const LABEL_FONT = `11px ${getComputedStyle(getElement("waveform")).fontFamily}`;
const LABEL_AREA_HEIGHT_PX = 22;
const LABEL_BASELINE_OFFSET_PX = 7;
const LABEL_GAP_PX = 3;
// A label is omitted if the previous one would push it further than this from its word.
const MAX_LABEL_SHIFT_PX = 14;
const MIN_LABEL_PIXELS_PER_SECOND = 50;

/**
 * Draw the part of the source in `viewport` on `canvas`.
 * @param {HTMLCanvasElement} canvas
 * @param {Viewport} viewport
 * @param {Partial<Span>} draggedEdgeTimes The unsaved time of an edge that is being dragged.
 */
export function drawWaveform(canvas, viewport, draggedEdgeTimes) {
  const { context, widthPx, heightPx } = prepareCanvas(canvas);
  const { startS } = viewport;
  const endS = startS + widthPx / viewport.pixelsPerSecond;
  const surface = { context, viewport, endS, heightPx };
  const { edit, selection, activeJoin } = state;

  for (const cut of findOverlappingSpans(edit.cuts, startS, endS)) {
    fillSpan(surface, cut, getReasonColorName(cut.reason), { opacity: CUT_OPACITY });
  }
  for (const flag of edit.unresolvedFlags) {
    const isVisible = flag.end > startS && flag.start < endS;
    if (isVisible) fillSpan(surface, flag, "flag", { heightPx: FLAG_HEIGHT_PX });
  }
  if (selection) fillSpan(surface, selection, "accent", { opacity: SELECTION_OPACITY });
  drawBars(surface);
  if (viewport.pixelsPerSecond >= MIN_LABEL_PIXELS_PER_SECOND) drawWordLabels(surface);
  if (activeJoin && !activeJoin.isRestored) {
    drawJoinEdge(surface, activeJoin, "start", draggedEdgeTimes.start ?? activeJoin.start);
    drawJoinEdge(surface, activeJoin, "end", draggedEdgeTimes.end ?? activeJoin.end);
  }
  drawVerticalLine(surface, state.playheadS, "text");
}

/**
 * Draw the peaks as bars, in the color of the cut that contains each.
 * @param {Surface} surface
 */
function drawBars({ context, viewport, endS, heightPx }) {
  const areaHeightPx = heightPx - LABEL_AREA_HEIGHT_PX;
  const maxBarHeightPx = areaHeightPx - BAR_TOTAL_PADDING_PX;
  const barDurationS = BAR_PITCH_PX / viewport.pixelsPerSecond;
  // The bars are aligned in time and not to the canvas, so they do not flicker during a scroll.
  const firstBarS = Math.floor(viewport.startS / barDurationS) * barDurationS;
  const stopS = Math.min(endS, plan.duration_s);
  context.globalAlpha = 1;
  for (let timeS = firstBarS; timeS < stopS; timeS += barDurationS) {
    const peak = findMaxPeak(timeS, timeS + barDurationS);
    const barHeightPx = Math.max(MIN_BAR_HEIGHT_PX, (peak / MAX_PEAK_VALUE) * maxBarHeightPx);
    const y = (areaHeightPx + BAR_TOP_OFFSET_PX - barHeightPx) / 2;
    const cut = findCutAt(timeS + barDurationS / 2);
    context.fillStyle = getThemeColor(cut ? getReasonColorName(cut.reason) : "wave");
    context.fillRect(Math.round(viewport.getX(timeS)), y, BAR_WIDTH_PX, barHeightPx);
  }
}

/**
 * Return the highest peak from `startS` to `endS`, or 0 if the peaks have not loaded.
 * @param {number} startS
 * @param {number} endS
 */
function findMaxPeak(startS, endS) {
  if (!state.peaks) return 0;
  const startIndex = Math.floor(startS * plan.peak_rate_hz);
  const stopIndex = Math.max(startIndex + 1, Math.floor(endS * plan.peak_rate_hz));
  return Math.max(0, ...state.peaks.subarray(startIndex, stopIndex));
}

/**
 * Draw each visible word below its bars, as far as there is space.
 * @param {Surface} surface
 */
function drawWordLabels({ context, viewport, endS, heightPx }) {
  const [startIndex, stopIndex] = findWordRange({ start: viewport.startS, end: endS });
  context.font = LABEL_FONT;
  let minX = -Infinity;
  for (let wordIndex = startIndex; wordIndex < stopIndex; wordIndex += 1) {
    const text = getDisplayText(wordIndex);
    const textWidthPx = context.measureText(text).width;
    const centeredX = viewport.getX(getMiddle(plan.words[wordIndex])) - textWidthPx / 2;
    const x = Math.max(centeredX, minX);
    if (x - centeredX > MAX_LABEL_SHIFT_PX) continue;
    const cut = findWordCut(wordIndex);
    context.fillStyle = getThemeColor(cut ? getReasonColorName(cut.reason) : "muted");
    context.fillText(text, x, heightPx - LABEL_BASELINE_OFFSET_PX);
    minX = x + textWidthPx + LABEL_GAP_PX;
  }
}

/**
 * Draw `edge` of `join` at `timeS`, with a handle if it can be dragged.
 * @param {Surface} surface
 * @param {Join} join
 * @param {Edge} edge
 * @param {number} timeS
 */
function drawJoinEdge(surface, join, edge, timeS) {
  const cut = findCutAt(edge === "start" ? join.start : join.end - END_EDGE_INSET_S);
  drawVerticalLine(surface, timeS, getReasonColorName(cut?.reason));
  if (!pageData.is_editable) return;

  // The handle has the color of the line, and is centered on the bars.
  const { context, viewport, heightPx } = surface;
  const x = viewport.getX(timeS) - HANDLE_WIDTH_PX / 2;
  const y = (heightPx - LABEL_AREA_HEIGHT_PX + BAR_TOP_OFFSET_PX - HANDLE_HEIGHT_PX) / 2;
  context.beginPath();
  context.roundRect(x, y, HANDLE_WIDTH_PX, HANDLE_HEIGHT_PX, HANDLE_WIDTH_PX / 2);
  context.fill();
}

/**
 * @param {Surface} surface
 * @param {number} timeS
 * @param {string} colorName
 */
function drawVerticalLine(surface, timeS, colorName) {
  const halfWidthS = LINE_WIDTH_PX / 2 / surface.viewport.pixelsPerSecond;
  fillSpan(surface, { start: timeS - halfWidthS, end: timeS + halfWidthS }, colorName);
}

/**
 * Fill `span` with the color `colorName`, from the top down and at least one pixel wide.
 * @param {Surface} surface
 * @param {Span} span
 * @param {string} colorName
 * @param {{ opacity?: number, heightPx?: number }} [options]
 */
function fillSpan(surface, span, colorName, { opacity = 1, heightPx = surface.heightPx } = {}) {
  const { context, viewport } = surface;
  const widthPx = Math.max(1, getDuration(span) * viewport.pixelsPerSecond);
  context.fillStyle = getThemeColor(colorName);
  context.globalAlpha = opacity;
  context.fillRect(viewport.getX(span.start), 0, widthPx, heightPx);
}
