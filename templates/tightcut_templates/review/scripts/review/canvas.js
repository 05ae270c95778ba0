/** @file Helpers for drawing on a canvas in the colors of the style sheet. */

import { getElement } from "dom";

const colorProbe = getElement("color-probe");
const darkModeQuery = matchMedia("(prefers-color-scheme: dark)");
/** @type {Map<string, string>} */
const colorCache = new Map();
darkModeQuery.addEventListener("change", () => colorCache.clear());

/**
 * Resize and clear `canvas`, and return its size and a context, both of which use CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
export function prepareCanvas(canvas) {
  const widthPx = canvas.clientWidth;
  const heightPx = canvas.clientHeight;
  const bitmapWidth = Math.round(widthPx * devicePixelRatio);
  const bitmapHeight = Math.round(heightPx * devicePixelRatio);
  if (canvas.width !== bitmapWidth || canvas.height !== bitmapHeight) {
    canvas.width = bitmapWidth;
    canvas.height = bitmapHeight;
  }
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  return { context, widthPx, heightPx };
}

/**
 * Return the current value of the style sheet's custom property `--colorName`.
 * @param {string} colorName
 */
export function getThemeColor(colorName) {
  let color = colorCache.get(colorName);
  if (color === undefined) {
    // The property contains light-dark(), which is resolved only when an element uses it.
    colorProbe.style.color = `var(--${colorName})`;
    color = getComputedStyle(colorProbe).color;
    colorCache.set(colorName, color);
  }
  return color;
}

/**
 * Call `redraw` whenever the size of `canvas` or the color scheme changes.
 * @param {HTMLCanvasElement} canvas
 * @param {() => void} redraw
 */
export function observeAppearance(canvas, redraw) {
  new ResizeObserver(redraw).observe(canvas);
  darkModeQuery.addEventListener("change", redraw);
}
