/** @file Plays short excerpts, so that the user can judge a join, a flag or a take. */

import { createSplicedAudio } from "audio-splice";
import { pause, play, seek } from "player";
import { getMiddle } from "spans";
import { pageData, plan, state } from "store";
import { findJoinAt, findKeptSpans } from "timeline";

/** @import { Span } from "server-types" */
/** @typedef {{ shouldSkipCuts: boolean }} AuditionOptions */

// This much is played before and after the span of interest.
const CONTEXT_DURATION_S = 1.25;
const MAX_SPAN_DURATION_S = 12;
// If the video stops this close to the end of an excerpt, it was not interrupted.
const END_TOLERANCE_S = 0.05;
// The spliced audio may lag behind the video, so it is given this much time to finish.
const MAX_AUDIO_LAG_S = 0.5;

let latestAuditionId = 0;

/**
 * Play the source from `startS` to `endS`, and then move the playhead to `returnTimeS`.
 * @param {number} startS
 * @param {number} endS
 * @param {AuditionOptions & { returnTimeS?: number }} options
 */
export async function auditionRange(startS, endS, { shouldSkipCuts, returnTimeS = startS }) {
  latestAuditionId += 1;
  const auditionId = latestAuditionId;
  const excerpt = { start: Math.max(0, startS), end: Math.min(endS, plan.duration_s) };
  pause();
  seek(excerpt.start);

  const spans = shouldSkipCuts ? findKeptSpans(excerpt.start, excerpt.end) : [excerpt];
  // The waveform is computed from the server's audio, so that is ready once there are peaks.
  const canSplice = pageData.is_editable && Boolean(state.peaks?.length) && spans.length > 0;
  const splicedAudio = canSplice ? await createSplicedAudio(spans).catch(() => null) : null;
  if (auditionId !== latestAuditionId) return;

  const onEnd = () => {
    if (splicedAudio) stopSplicedAudio(splicedAudio, spans[spans.length - 1].end);
    if (auditionId === latestAuditionId) seek(returnTimeS);
  };
  splicedAudio?.start();
  play({ endS: excerpt.end, shouldSkipCuts, isMuted: splicedAudio !== null, onEnd });
}

/**
 * Play `span` with some context. If cuts are skipped, it is extended to any join at its midpoint.
 * @param {Span} span
 * @param {AuditionOptions} options
 */
export function auditionSpan(span, { shouldSkipCuts }) {
  const join = shouldSkipCuts ? findJoinAt(getMiddle(span)) : null;
  const startS = join ? Math.min(span.start, join.start) : span.start;
  const endS = join
    ? Math.max(span.end, join.end)
    : Math.min(span.end, span.start + MAX_SPAN_DURATION_S);
  auditionRange(startS - CONTEXT_DURATION_S, endS + CONTEXT_DURATION_S, {
    shouldSkipCuts,
    returnTimeS: startS,
  });
}

/**
 * Play the active join, if there is one.
 * @param {AuditionOptions} options
 */
export function auditionActiveJoin(options) {
  if (state.activeJoin) auditionSpan(state.activeJoin, options);
}

/**
 * Play the first that exists of the selection, the active flag, the active join and the playhead.
 * @param {AuditionOptions} options
 */
export function auditionActiveItem(options) {
  const { selection, activeFlag, activeJoin, playheadS } = state;
  const playheadSpan = { start: playheadS, end: playheadS };
  auditionSpan(selection ?? activeFlag ?? activeJoin ?? playheadSpan, options);
}

/**
 * Stop `splicedAudio` at once, unless the video has reached the audio's source time `endS`.
 * @param {AudioBufferSourceNode} splicedAudio
 * @param {number} endS
 */
function stopSplicedAudio(splicedAudio, endS) {
  const hasReachedEnd = state.playheadS >= endS - END_TOLERANCE_S;
  splicedAudio.stop(hasReachedEnd ? splicedAudio.context.currentTime + MAX_AUDIO_LAG_S : 0);
}
