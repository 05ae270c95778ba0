/** @file The part of the source that the waveform shows, and its mapping from times to pixels. */

import { clamp } from "spans";

const DEFAULT_PIXELS_PER_SECOND = 110;
const MIN_PIXELS_PER_SECOND = 4;
const MAX_PIXELS_PER_SECOND = 1200;

/** A scrollable and zoomable window on the source. Each `x` is in CSS pixels from its left edge. */
export class Viewport {
  /** The source time at the left edge. */
  startS = 0;
  pixelsPerSecond = DEFAULT_PIXELS_PER_SECOND;
  #element;
  #sourceDurationS;

  /**
   * Create a viewport that is as wide as `element`, for a source of `sourceDurationS` seconds.
   * @param {{ clientWidth: number }} element
   * @param {number} sourceDurationS
   */
  constructor(element, sourceDurationS) {
    this.#element = element;
    this.#sourceDurationS = sourceDurationS;
  }

  /** The number of seconds that fit into the viewport. */
  get durationS() {
    return this.#element.clientWidth / this.pixelsPerSecond;
  }

  /**
   * Return the time at `x`, limited to the source.
   * @param {number} x
   */
  getTimeAt(x) {
    return clamp(this.startS + x / this.pixelsPerSecond, 0, this.#sourceDurationS);
  }

  /**
   * Return the position of `timeS`, which may be outside the viewport.
   * @param {number} timeS
   */
  getX(timeS) {
    return (timeS - this.startS) * this.pixelsPerSecond;
  }

  /**
   * Move the left edge as close to `startS` as the ends of the source allow.
   * @param {number} startS
   */
  scrollTo(startS) {
    this.startS = clamp(startS, 0, this.#sourceDurationS - this.durationS);
  }

  /**
   * Multiply the scale by `factor`, and keep the time at `fixedX` in its position.
   * @param {number} factor
   * @param {number} fixedX
   */
  zoomBy(factor, fixedX) {
    const fixedTimeS = this.getTimeAt(fixedX);
    const requestedScale = this.pixelsPerSecond * factor;
    this.pixelsPerSecond = clamp(requestedScale, MIN_PIXELS_PER_SECOND, MAX_PIXELS_PER_SECOND);
    this.scrollTo(fixedTimeS - fixedX / this.pixelsPerSecond);
  }
}
