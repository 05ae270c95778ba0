/** @file Stubs the embedded data of a review page, so that the store can load without a browser. */

const WORD_TEXTS = ["We", "um", "use", "super", "base", "你", "好"];
const UNSPACED_WORD_INDEX = 6;

/** Word `i` lasts from `i + 0.25` to `i + 0.75` seconds. */
const words = WORD_TEXTS.map((text, index) => ({
  text,
  start: index + 0.25,
  end: index + 0.75,
  is_unspaced: index === UNSPACED_WORD_INDEX,
}));

/**
 * Return a server's edit state with `editFields` replaced.
 * By default "um" is cut, and the four seconds after the last word play at four times the speed.
 */
export function createEditState(editFields = {}) {
  const edit = {
    cuts: [{ start: 1, end: 2, reason: "filler" }],
    muted_spans: [],
    joins: [{ start: 1, end: 2 }],
    segments: [
      { start: 0, end: 1, output_start_s: 0, speed: 1 },
      { start: 2, end: 7, output_start_s: 1, speed: 1 },
      { start: 7, end: 11, output_start_s: 6, speed: 4 },
    ],
    output_duration_s: 7,
    spellings: {},
    resolved_flag_indices: [],
    ...editFields,
  };
  return { edit, history: { revision: 0 } };
}

const flags = [
  { start: 0, end: 1, kind: "doubt", note: "" },
  { start: 3, end: 5, kind: "doubt", note: "" },
];
const pageData = {
  is_editable: true,
  plan: { words, flags, duration_s: 11 },
  ...createEditState(),
};
globalThis.document = { getElementById: () => ({ textContent: JSON.stringify(pageData) }) };
