import assert from "node:assert/strict";
import { test } from "node:test";
import "./sample-page.mjs";

// The store reads the page's data when it loads, so this module is imported after the stub.
const timeline = await import("timeline");

test("findLastStartedWordIndex tolerates a seek that ends just before a word", () => {
  assert.equal(timeline.findLastStartedWordIndex(2.249), 2);
  assert.equal(timeline.findLastStartedWordIndex(2.24), 1);
});

test("before the first word, only findWordIndexAt returns a valid index", () => {
  assert.equal(timeline.findLastStartedWordIndex(0), -1);
  assert.equal(timeline.findWordIndexAt(0), 0);
});

test("findWordRange contains the words whose midpoints are in the span", () => {
  assert.deepEqual(timeline.findWordRange({ start: 1.5, end: 3.5 }), [1, 3]);
  assert.deepEqual(timeline.findWordRange({ start: 1.6, end: 2.4 }), [2, 2]);
});

test("countCutWords counts only the removed words of the range", () => {
  assert.equal(timeline.countCutWords([0, 3]), 1);
  assert.equal(timeline.countCutWords([2, 5]), 0);
});

test("getGapBeforeWord at either end of the transcript extends to the end of the source", () => {
  assert.deepEqual(timeline.getGapBeforeWord(0), { start: 0, end: 0.25 });
  assert.deepEqual(timeline.getGapBeforeWord(7), { start: 6.75, end: 11 });
});

test("computeOutputTime accounts for cuts and speed changes", () => {
  assert.equal(timeline.computeOutputTime(0.5), 0.5);
  assert.equal(timeline.computeOutputTime(1.5), 1);
  assert.equal(timeline.computeOutputTime(3), 2);
  assert.equal(timeline.computeOutputTime(9), 6.5);
  assert.equal(timeline.computeOutputTime(11), 7);
});

test("getSpeedAt is 1 outside a speed change, even in a cut", () => {
  assert.equal(timeline.getSpeedAt(1.5), 1);
  assert.equal(timeline.getSpeedAt(8), 4);
});
