/** @file The names, colors and order of cut reasons. A hand-edited plan may have any reason. */

/** In display order. */
const LABELS_BY_REASON = new Map([
  ["filler", { singular: "Filler", plural: "Fillers" }],
  ["stutter", { singular: "Stutter", plural: "Stutters" }],
  ["restart", { singular: "False start", plural: "False starts" }],
  ["retake", { singular: "Retake", plural: "Retakes" }],
  ["tightened", { singular: "Tightened", plural: "Tightened" }],
  ["pause", { singular: "Pause", plural: "Pauses" }],
  ["manual", { singular: "Your cut", plural: "Your cuts" }],
]);
const KNOWN_REASONS = [...LABELS_BY_REASON.keys()];

/**
 * Return the name of the style sheet's color for `reason`. An unknown reason counts as manual.
 * @param {string | undefined} reason
 */
export function getReasonColorName(reason) {
  return reason && LABELS_BY_REASON.has(reason) ? reason : "manual";
}

/**
 * Return the label of one cut that has `reason`.
 * @param {string} reason
 */
export function getReasonLabel(reason) {
  return LABELS_BY_REASON.get(reason)?.singular ?? reason;
}

/**
 * Return the label of all cuts that have `reason`.
 * @param {string} reason
 */
export function getPluralReasonLabel(reason) {
  return LABELS_BY_REASON.get(reason)?.plural ?? reason;
}

/**
 * Return `reasons` in display order.
 * @param {Iterable<string>} reasons
 */
export function sortReasons(reasons) {
  /** @param {string} reason */
  const getRank = (reason) => KNOWN_REASONS.indexOf(getReasonColorName(reason));
  return [...reasons].sort((left, right) => getRank(left) - getRank(right));
}
