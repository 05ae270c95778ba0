import assert from "node:assert/strict";
import { test } from "node:test";
import { Viewport } from "waveform-viewport";

/** Return a viewport that initially shows 10 seconds of a source of `sourceDurationS` seconds. */
function createViewport(sourceDurationS) {
  return new Viewport({ clientWidth: 1100 }, sourceDurationS);
}

test("scrollTo stops at both ends of the source", () => {
  const viewport = createViewport(60);
  viewport.scrollTo(100);
  assert.equal(viewport.startS, 50);
  viewport.scrollTo(-1);
  assert.equal(viewport.startS, 0);
});

test("a source that is shorter than the viewport does not scroll, and limits getTimeAt", () => {
  const viewport = createViewport(4);
  viewport.scrollTo(2);
  assert.equal(viewport.startS, 0);
  assert.equal(viewport.getTimeAt(1000), 4);
});

test("zoomBy keeps the time at the fixed position", () => {
  const viewport = createViewport(60);
  viewport.scrollTo(20);
  viewport.zoomBy(2, 550);
  assert.equal(viewport.durationS, 5);
  assert.equal(viewport.getTimeAt(550), 25);
  assert.equal(viewport.getX(25), 550);
});

test("zoomBy with an extreme factor stops at the limits of the scale", () => {
  const viewport = createViewport(60);
  viewport.zoomBy(1e6, 0);
  assert.equal(viewport.pixelsPerSecond, 1200);
  viewport.zoomBy(1e-6, 0);
  assert.equal(viewport.pixelsPerSecond, 4);
});
