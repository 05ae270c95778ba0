import assert from "node:assert/strict";
import { test } from "node:test";
import { createEditState } from "./sample-page.mjs";

// The store reads the page's data when it loads, so these modules are imported after the stub.
const { setEdit } = await import("store");
const { expandToSpelling, joinDisplayText, joinTranscribedText } = await import("word-text");

const SPELLINGS = { 3: "Supabase", 4: "" };

test("a spelling of several words replaces all of them, and makes them act as one", () => {
  setEdit(createEditState({ spellings: SPELLINGS }));
  assert.equal(joinDisplayText([2, 5]), "use Supabase");
  assert.equal(joinTranscribedText([2, 5]), "use super base");
  assert.deepEqual(expandToSpelling(2), [2, 3]);
  assert.deepEqual(expandToSpelling(3), [3, 5]);
  assert.deepEqual(expandToSpelling(4), [3, 5]);
});

test("a spelling with a cut word does not apply", () => {
  const cuts = [{ start: 4, end: 5, reason: "manual" }];
  setEdit(createEditState({ spellings: SPELLINGS, cuts }));
  assert.equal(joinDisplayText([2, 5]), "use super base");
  assert.deepEqual(expandToSpelling(3), [3, 4]);
});

test("joinTranscribedText puts no space before an unspaced word", () => {
  assert.equal(joinTranscribedText([4, 7]), "base 你好");
});
