import assert from "node:assert/strict";
import { test } from "node:test";
import {
  formatDuration,
  formatFileSize,
  formatPercentage,
  formatQuantity,
  formatTimestamp,
} from "format";

test("formatTimestamp rounds down, and shows hours only from one hour", () => {
  assert.equal(formatTimestamp(0), "0:00");
  assert.equal(formatTimestamp(59.9), "0:59");
  assert.equal(formatTimestamp(3599), "59:59");
  assert.equal(formatTimestamp(3665), "1:01:05");
});

test("formatTimestamp with a rounding error shows the intended second", () => {
  assert.equal(formatTimestamp(60 - 1e-9), "1:00");
});

test("formatDuration shows seconds below one minute and a timestamp from there", () => {
  assert.equal(formatDuration(1.234), "1.2s");
  assert.equal(formatDuration(1.234, 2), "1.23s");
  assert.equal(formatDuration(60), "1:00");
});

test("formatPercentage of unfinished work is below 100%", () => {
  assert.equal(formatPercentage(0.999), "99%");
});

test("formatQuantity uses the singular only for one", () => {
  assert.equal(formatQuantity(0, "join"), "0 joins");
  assert.equal(formatQuantity(1, "join"), "1 join");
  assert.equal(formatQuantity(2075, "join"), "2,075 joins");
});

test("formatFileSize selects the unit and precision by size", () => {
  assert.equal(formatFileSize(1_240_000), "1.2 MB");
  assert.equal(formatFileSize(12_400_000), "12 MB");
  assert.equal(formatFileSize(1_240_000_000), "1.2 GB");
});
