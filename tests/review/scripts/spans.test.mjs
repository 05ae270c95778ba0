import assert from "node:assert/strict";
import { test } from "node:test";
import {
  bisect,
  clamp,
  createSpanBetween,
  findAdjacentSpan,
  findGaps,
  findOverlappingSpans,
  findSpanAt,
} from "spans";

const SPANS = [
  { start: 1, end: 2 },
  { start: 2, end: 3 },
  { start: 5, end: 6 },
];

test("bisect returns the first matching index, or the length", () => {
  for (let length = 0; length <= 6; length += 1) {
    for (let expectedIndex = 0; expectedIndex <= length; expectedIndex += 1) {
      const actualIndex = bisect(length, (index) => index >= expectedIndex);
      assert.equal(actualIndex, expectedIndex);
    }
  }
});

test("clamp with conflicting limits returns the minimum", () => {
  assert.equal(clamp(5, 0, -3), 0);
});

test("createSpanBetween with reversed times orders them", () => {
  assert.deepEqual(createSpanBetween(4, 3), { start: 3, end: 4 });
});

test("findSpanAt includes the start of a span and excludes its end", () => {
  assert.equal(findSpanAt(SPANS, 0.99), null);
  assert.equal(findSpanAt(SPANS, 1), SPANS[0]);
  assert.equal(findSpanAt(SPANS, 2), SPANS[1]);
  assert.equal(findSpanAt(SPANS, 3), null);
  assert.equal(findSpanAt(SPANS, 6), null);
});

test("findOverlappingSpans omits spans that only touch the range", () => {
  assert.deepEqual(findOverlappingSpans(SPANS, 2, 5), [SPANS[1]]);
  assert.deepEqual(findOverlappingSpans(SPANS, 1.9, 5.1), SPANS);
  assert.deepEqual(findOverlappingSpans(SPANS, 3, 5), []);
});

test("findGaps returns the uncovered parts of the range, none of them empty", () => {
  assert.deepEqual(findGaps(SPANS, 0, 7), [
    { start: 0, end: 1 },
    { start: 3, end: 5 },
    { start: 6, end: 7 },
  ]);
  assert.deepEqual(findGaps(SPANS, 1.5, 5.5), [{ start: 3, end: 5 }]);
  assert.deepEqual(findGaps(SPANS, 1, 3), []);
});

test("findAdjacentSpan with a current span skips it and ignores the time", () => {
  assert.equal(findAdjacentSpan(SPANS, 1, SPANS[1], 0), SPANS[2]);
  assert.equal(findAdjacentSpan(SPANS, -1, SPANS[1], 9), SPANS[0]);
});

test("findAdjacentSpan without a current span counts a span at the time as the next", () => {
  assert.equal(findAdjacentSpan(SPANS, 1, null, 2), SPANS[1]);
  assert.equal(findAdjacentSpan(SPANS, -1, null, 2), SPANS[0]);
});

test("findAdjacentSpan at either end returns undefined", () => {
  assert.equal(findAdjacentSpan(SPANS, 1, SPANS[2], 0), undefined);
  assert.equal(findAdjacentSpan(SPANS, -1, SPANS[0], 0), undefined);
});
