import assert from "node:assert/strict";
import { test } from "node:test";
import { getPluralReasonLabel, getReasonColorName, getReasonLabel, sortReasons } from "cut-reasons";

test("a known reason has its own labels and color", () => {
  assert.equal(getReasonLabel("restart"), "False start");
  assert.equal(getPluralReasonLabel("restart"), "False starts");
  assert.equal(getReasonColorName("restart"), "restart");
});

test("an unknown reason is its own label, with the color of manual cuts", () => {
  assert.equal(getReasonLabel("constructor"), "constructor");
  assert.equal(getPluralReasonLabel("constructor"), "constructor");
  assert.equal(getReasonColorName("constructor"), "manual");
});

test("sortReasons puts unknown reasons last, in their given order", () => {
  const sortedReasons = sortReasons(["sponsor", "pause", "cough", "filler"]);
  assert.deepEqual(sortedReasons, ["filler", "pause", "sponsor", "cough"]);
});
