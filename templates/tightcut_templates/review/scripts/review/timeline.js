/** @file Looks up the words, cuts and joins of the current edit by source time. */

import {
  bisect,
  findGaps,
  findIndexEndingAfter,
  findOverlappingSpans,
  findSpanAt,
  getDuration,
  getMiddle,
} from "spans";
import { plan, state } from "store";

/** @import { MutedSpan, Span, WordRange } from "server-types" */

// After a seek to the start of a word, the browser may report a slightly earlier time.
const SEEK_TOLERANCE_S = 0.002;
const { words } = plan;

/**
 * Return the cut that contains `timeS`, or null.
 * @param {number} timeS
 */
export function findCutAt(timeS) {
  return findSpanAt(state.edit.cuts, timeS);
}

/**
 * Return the muted span that contains `timeS`, or null.
 * @param {number} timeS
 */
export function findMutedSpanAt(timeS) {
  return findSpanAt(state.edit.muted_spans, timeS);
}

/**
 * Return the seconds of `span` that are muted, and whose frames therefore play.
 * @param {Span} span
 */
export function sumMutedDuration(span) {
  const mutedSpans = findMutedSpans(span.start, span.end);
  return mutedSpans.reduce((sum, mutedSpan) => sum + getDuration(mutedSpan), 0);
}

/**
 * Return the join that contains `timeS`, or null.
 * @param {number} timeS
 */
export function findJoinAt(timeS) {
  return findSpanAt(state.edit.joins, timeS);
}

/**
 * Return the cut that removes the word at `wordIndex`, or null if the word is kept.
 * @param {number} wordIndex
 */
export function findWordCut(wordIndex) {
  return findCutAt(getMiddle(words[wordIndex]));
}

/**
 * Return the number of words in `wordRange` that are cut.
 * @param {WordRange} wordRange
 */
export function countCutWords([startIndex, stopIndex]) {
  let cutCount = 0;
  for (let wordIndex = startIndex; wordIndex < stopIndex; wordIndex += 1) {
    if (findWordCut(wordIndex)) cutCount += 1;
  }
  return cutCount;
}

/**
 * Return the number of words in `wordRange`.
 * @param {WordRange} wordRange
 */
export function countWords([startIndex, stopIndex]) {
  return stopIndex - startIndex;
}

/**
 * Return the index of the last word that has started by `timeS`, or -1 if none has.
 * @param {number} timeS
 */
export function findLastStartedWordIndex(timeS) {
  const tolerantTimeS = timeS + SEEK_TOLERANCE_S;
  return bisect(words.length, (index) => words[index].start > tolerantTimeS) - 1;
}

/**
 * Return the index of the last word that has started by `timeS`, or 0 if none has.
 * @param {number} timeS
 */
export function findWordIndexAt(timeS) {
  return Math.max(0, findLastStartedWordIndex(timeS));
}

/**
 * Return the range of the words whose midpoints are in `span`.
 * @param {Span} span
 * @returns {WordRange}
 */
export function findWordRange(span) {
  return [countWordsBefore(span.start), countWordsBefore(span.end)];
}

/**
 * Return the span between the word at `wordIndex` and the previous one.
 * The start and the end of the source replace a word that does not exist.
 * @param {number} wordIndex
 * @returns {Span}
 */
export function getGapBeforeWord(wordIndex) {
  return { start: words[wordIndex - 1]?.end ?? 0, end: words[wordIndex]?.start ?? plan.duration_s };
}

/**
 * Return the parts of the source from `startS` to `endS` whose frames play, in order.
 * @param {number} startS
 * @param {number} endS
 * @returns {(Span | MutedSpan)[]}
 */
export function findKeptSpans(startS, endS) {
  const spans = [...findGaps(state.edit.joins, startS, endS), ...findMutedSpans(startS, endS)];
  return spans.toSorted((left, right) => left.start - right.start);
}

/**
 * Return the factor by which the output speeds up the source at `timeS`.
 * @param {number} timeS
 */
export function getSpeedAt(timeS) {
  return findSpanAt(state.edit.segments, timeS)?.speed ?? 1;
}

/**
 * Return the output time of `sourceTimeS`. A time in a cut maps to the start of the next segment.
 * @param {number} sourceTimeS
 */
export function computeOutputTime(sourceTimeS) {
  const { segments } = state.edit;
  const segment = segments[findIndexEndingAfter(segments, sourceTimeS)];
  if (!segment) return state.edit.output_duration_s;
  return segment.output_start_s + Math.max(0, sourceTimeS - segment.start) / segment.speed;
}

/**
 * Return the parts of the muted spans from `startS` to `endS`.
 * @param {number} startS
 * @param {number} endS
 */
function findMutedSpans(startS, endS) {
  return findOverlappingSpans(state.edit.muted_spans, startS, endS).map((span) => ({
    ...span,
    start: Math.max(span.start, startS),
    end: Math.min(span.end, endS),
  }));
}

/**
 * Return the number of words whose midpoints are before `timeS`.
 * @param {number} timeS
 */
function countWordsBefore(timeS) {
  return bisect(words.length, (index) => getMiddle(words[index]) >= timeS);
}
