import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";
import { createEditState } from "./sample-page.mjs";

// The store reads the page's data when it loads, so it is imported after the stub.
const { plan, setEdit, setState, state, subscribe } = await import("store");

beforeEach(() => setEdit(createEditState()));

test("subscribe calls the listener at once, and once for each change of its keys", () => {
  const observedTimes = [];
  subscribe(["playheadS", "isPlaying"], () => observedTimes.push(state.playheadS));
  setState({ playheadS: 1, isPlaying: true });
  setState({ playheadS: 1 });
  setState({ takeGroups: [] });
  assert.deepEqual(observedTimes, [0, 1]);
});

test("setEdit replaces the active join with the one that overlaps it", () => {
  setState({ activeJoin: state.edit.joins[0] });
  const joins = [
    { start: 0, end: 0.5 },
    { start: 1.5, end: 3 },
  ];
  setEdit(createEditState({ joins }));
  assert.deepEqual(state.activeJoin, { start: 1.5, end: 3, index: 1 });
});

test("setEdit without an overlapping join marks the active join as restored", () => {
  setState({ activeJoin: state.edit.joins[0] });
  setEdit(createEditState({ joins: [] }));
  assert.deepEqual(state.activeJoin, { start: 1, end: 2, index: 0, isRestored: true });
});

test("setEdit derives the unresolved flags and the playback order", () => {
  const segments = [
    { start: 0, end: 1, output_start_s: 9, speed: 1 },
    { start: 2, end: 11, output_start_s: 0, speed: 1 },
  ];
  setEdit(createEditState({ segments, resolved_flag_indices: [0] }));
  assert.deepEqual(state.edit.unresolvedFlags, [plan.flags[1]]);
  assert.deepEqual(state.edit.segmentsInPlayOrder, segments.toReversed());
});
