/** @file Searches in spans of time. Every list of spans must be sorted and disjoint. */

/** @import { Span } from "server-types" */

/**
 * Return the first index below `length` for which `predicate` is true, or `length` if none is.
 * `predicate` must also be true for all later indices.
 * @param {number} length
 * @param {(index: number) => boolean} predicate
 */
export function bisect(length, predicate) {
  let low = 0;
  let high = length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (predicate(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * Return `value`, limited to the range from `min` to `max`. If the two conflict, `min` applies.
 * @param {number} value
 * @param {number} min
 * @param {number} max
 */
export function clamp(value, min, max) {
  return Math.max(min, Math.min(value, max));
}

/**
 * Return the span between `timeS` and `otherTimeS`, which may be in either order.
 * @param {number} timeS
 * @param {number} otherTimeS
 * @returns {Span}
 */
export function createSpanBetween(timeS, otherTimeS) {
  return { start: Math.min(timeS, otherTimeS), end: Math.max(timeS, otherTimeS) };
}

/**
 * Return the midpoint of `span` in seconds.
 * @param {Span} span
 */
export function getMiddle(span) {
  return (span.start + span.end) / 2;
}

/**
 * Return the duration of `span` in seconds.
 * @param {Span} span
 */
export function getDuration(span) {
  return span.end - span.start;
}

/**
 * Return the index of the first of `spans` that ends after `timeS`, or the length of `spans`.
 * @param {Span[]} spans
 * @param {number} timeS
 */
export function findIndexEndingAfter(spans, timeS) {
  return bisect(spans.length, (index) => spans[index].end > timeS);
}

/**
 * Return the item of `spans` that contains `timeS`, or null. A span excludes its end.
 * @template {Span} T
 * @param {T[]} spans
 * @param {number} timeS
 * @returns {T | null}
 */
export function findSpanAt(spans, timeS) {
  const span = spans[findIndexEndingAfter(spans, timeS)];
  return span && span.start <= timeS ? span : null;
}

/**
 * Return the items of `spans` that overlap the range from `startS` to `endS`.
 * @template {Span} T
 * @param {T[]} spans
 * @param {number} startS
 * @param {number} endS
 * @returns {T[]}
 */
export function findOverlappingSpans(spans, startS, endS) {
  const stopIndex = bisect(spans.length, (index) => spans[index].start >= endS);
  return spans.slice(findIndexEndingAfter(spans, startS), stopIndex);
}

/**
 * Return the parts of the range from `startS` to `endS` that none of `spans` covers.
 * @param {Span[]} spans
 * @param {number} startS
 * @param {number} endS
 * @returns {Span[]}
 */
export function findGaps(spans, startS, endS) {
  const gaps = [];
  let gapStartS = startS;
  for (const span of findOverlappingSpans(spans, startS, endS)) {
    if (span.start > gapStartS) gaps.push({ start: gapStartS, end: span.start });
    gapStartS = span.end;
  }
  if (endS > gapStartS) gaps.push({ start: gapStartS, end: endS });
  return gaps;
}

/**
 * Return the next or previous of `spans`, which only have to be sorted by their starts.
 *
 * The search begins at `currentSpan`, which is skipped. Without one it begins at `timeS`, and a
 * span that starts exactly there counts as the next.
 * @template {Span} T
 * @param {T[]} spans
 * @param {1 | -1} direction
 * @param {Span | null} currentSpan
 * @param {number} timeS
 * @returns {T | undefined}
 */
export function findAdjacentSpan(spans, direction, currentSpan, timeS) {
  if (currentSpan && direction > 0) {
    return spans[bisect(spans.length, (index) => spans[index].start > currentSpan.start)];
  }
  const originS = currentSpan?.start ?? timeS;
  const nextIndex = bisect(spans.length, (index) => spans[index].start >= originS);
  return spans[direction > 0 ? nextIndex : nextIndex - 1];
}
