/**
 * @file Plays the source without its cuts.
 *
 * While the active video element plays, the standby one waits at the end of the next cut. The two
 * are swapped at each join, so that playback never waits for a seek.
 */

import { getElement } from "dom";
import { setRoomToneSource, stopRoomTone, unlockRoomTone, updateRoomTone } from "room-tone";
import { clamp, findIndexEndingAfter } from "spans";
import { plan, setState, state, subscribe } from "store";
import { computeOutputTime, findCutAt, findJoinAt, findMutedSpanAt, getSpeedAt } from "timeline";

/**
 * @typedef {object} Playback
 * @property {number} endS The source time at which to stop, or Infinity to play the whole output.
 * @property {boolean} shouldSkipCuts
 * @property {boolean} isMuted
 * @property {() => void} [onEnd] Called when playback stops for any reason.
 */

/**
 * At `fromS`, playback continues at `toS`, or ends if that is undefined.
 * @typedef {{ fromS: number, toS: number | undefined }} Jump
 */

const TICK_INTERVAL_MS = 4;
// The highest rate that browsers support.
const MAX_PLAYBACK_RATE = 16;
// A seek to the exact start of a frame may show the previous frame.
const SEEK_MARGIN_S = 0.001;
// Audio continues this long after a video is paused, so each jump is made this much earlier.
const AUDIO_LATENCY_S = 0.01;

let activeVideo = getElement("video-a", HTMLVideoElement);
let standbyVideo = getElement("video-b", HTMLVideoElement);
/** @type {Playback | null} Null while paused. */
let playback = null;
/** @type {Jump | null} Null until it has been computed. */
let nextJump = null;
let tickIntervalId = 0;
let animationFrameId = 0;
let userSpeed = 1;
/** The time of the video elements at the plan's time zero. */
let mediaOffsetS = 0;

/** Subscribe the player to the state. */
export function initPlayer() {
  subscribe(["edit"], () => {
    nextJump = null;
  });
  subscribe(["isPlaying"], () => document.body.classList.toggle("playing", state.isPlaying));
}

/**
 * Load the media at `url`, keeping the playhead and resuming any audible playback.
 * @param {string} url
 * @param {{ requiresVideo: boolean, offsetS?: number }} options `offsetS` is the time of the media
 *   at the plan's time zero.
 * @returns {Promise<boolean>} Whether the browser can play it, with video if `requiresVideo`.
 */
export function loadSource(url, { requiresVideo, offsetS = 0 }) {
  const interruptedPlayback = playback;
  pause();
  mediaOffsetS = offsetS;
  setRoomToneSource(url, offsetS);
  return new Promise((resolve) => {
    activeVideo.onerror = () => resolve(false);
    activeVideo.onloadeddata = () => {
      activeVideo.onerror = null;
      activeVideo.onloadeddata = null;
      standbyVideo.src = url;
      seekVideo(activeVideo, state.playheadS);
      if (interruptedPlayback && !interruptedPlayback.isMuted) play(interruptedPlayback);
      resolve(!requiresVideo || activeVideo.videoWidth > 0);
    };
    activeVideo.src = url;
  });
}

/**
 * Move the playhead to `timeS`. This ends the playback of an excerpt, but not of the whole output.
 * @param {number} timeS
 */
export function seek(timeS) {
  if (playback && isExcerpt(playback)) pause();
  const playheadS = clamp(timeS, 0, plan.duration_s);
  nextJump = null;
  if (isMediaReady()) seekVideo(activeVideo, playheadS);
  setState({ playheadS });
}

/**
 * Start to play at the playhead. By default the whole output plays, from its start if it has ended.
 * @param {Partial<Playback>} [options]
 */
export function play({ endS = Infinity, shouldSkipCuts = true, isMuted = false, onEnd } = {}) {
  pause();
  if (!isMediaReady()) {
    onEnd?.();
    return;
  }
  if (endS === Infinity && (isAtOutputEnd() || state.playheadS === 0)) {
    seek(state.edit.segmentsInPlayOrder[0]?.start ?? 0);
  }
  nextJump = null;
  playback = { endS, shouldSkipCuts, isMuted, onEnd };
  unlockRoomTone();
  updateRateAndAudio(playback);
  setState({ isPlaying: true });
  // Safari lets a script start an element only if a user gesture has started it before.
  startVideo(standbyVideo);
  standbyVideo.pause();
  startVideo(activeVideo);
  tickIntervalId = setInterval(handleTick, TICK_INTERVAL_MS);
  animationFrameId = requestAnimationFrame(updatePlayhead);
  handleTick();
}

/** Stop any playback, and call its `onEnd`. */
export function pause() {
  if (!playback) return;
  const { onEnd } = playback;
  playback = null;
  clearInterval(tickIntervalId);
  cancelAnimationFrame(animationFrameId);
  activeVideo.pause();
  stopRoomTone();
  setState({ isPlaying: false, playheadS: getSourceTime(activeVideo) });
  onEnd?.();
}

/** Pause if the media is playing, and play the whole output otherwise. */
export function togglePlayback() {
  if (playback) pause();
  else play();
}

/**
 * Set the `speed` factor for playing the whole output. It does not apply to excerpts.
 * @param {number} speed
 */
export function setUserSpeed(speed) {
  userSpeed = speed;
  if (playback) updateRateAndAudio(playback);
}

/** Stop if playback has reached its end, and jump if it has reached a cut. */
function handleTick() {
  if (!playback) return;
  const { endS, shouldSkipCuts } = playback;
  const timeS = getSourceTime(activeVideo);
  if (timeS >= endS || (activeVideo.ended && !shouldSkipCuts)) {
    pause();
    return;
  }
  if (!shouldSkipCuts) return;

  updateRateAndAudio(playback);
  nextJump ??= findNextJump(playback, timeS);
  const { fromS, toS } = nextJump;
  if (toS !== undefined) prepareStandbyVideo(toS);
  if (!activeVideo.ended && timeS < fromS - AUDIO_LATENCY_S * activeVideo.playbackRate) return;
  if (toS === undefined || toS >= endS) {
    pause();
    return;
  }

  nextJump = null;
  if (hasMetadata(standbyVideo)) swapVideos();
  else seekVideo(activeVideo, toS);
  updateRateAndAudio(playback);
  if (!isExcerpt(playback)) {
    setState({ activeJoin: findJoinAt(fromS + SEEK_MARGIN_S), activeFlag: null });
  }
}

/**
 * Return the first jump at or after `timeS`.
 * An excerpt plays in source order, and the whole output in its own order.
 * @param {Playback} currentPlayback
 * @param {number} timeS
 * @returns {Jump}
 */
function findNextJump(currentPlayback, timeS) {
  const { segments, segmentsInPlayOrder } = state.edit;
  const segment = segments[findIndexEndingAfter(segments, timeS)];
  const isInCut = !segment || timeS < segment.start - SEEK_MARGIN_S;
  if (isInCut) return { fromS: timeS, toS: segment?.start };

  const orderedSegments = isExcerpt(currentPlayback) ? segments : segmentsInPlayOrder;
  const nextSegment = orderedSegments[orderedSegments.indexOf(segment) + 1];
  if (nextSegment) return { fromS: segment.end, toS: nextSegment.start };
  const reachesSourceEnd = segment.end > plan.duration_s - plan.frame_duration_s / 2;
  return { fromS: reachesSourceEnd ? Infinity : segment.end, toS: undefined };
}

/**
 * Seek the standby video to `timeS`, unless it is already there.
 * @param {number} timeS
 */
function prepareStandbyVideo(timeS) {
  const isInPosition = Math.abs(getSourceTime(standbyVideo) - timeS) < 2 * SEEK_MARGIN_S;
  if (hasMetadata(standbyVideo) && !isInPosition) seekVideo(standbyVideo, timeS);
}

function swapVideos() {
  startVideo(standbyVideo);
  activeVideo.pause();
  [activeVideo, standbyVideo] = [standbyVideo, activeVideo];
  activeVideo.classList.add("active");
  standbyVideo.classList.remove("active");
}

/**
 * Set the rate and the audio of both videos. As in the output, a part that is sped up has no audio,
 * and a muted span has room tone.
 * @param {Playback} currentPlayback
 */
function updateRateAndAudio(currentPlayback) {
  const { shouldSkipCuts } = currentPlayback;
  const timeS = getSourceTime(activeVideo);
  const segmentSpeed = shouldSkipCuts ? getSpeedAt(timeS) : 1;
  const baseSpeed = isExcerpt(currentPlayback) ? 1 : userSpeed;
  const playbackRate = Math.min(MAX_PLAYBACK_RATE, segmentSpeed * baseSpeed);
  const isSilent = currentPlayback.isMuted || segmentSpeed > 1;
  const latencyS = AUDIO_LATENCY_S * playbackRate;
  const mutedSpan = findMutedSpanAt(timeS + latencyS) ?? findMutedSpanAt(timeS);
  updateRoomTone(shouldSkipCuts && !isSilent ? mutedSpan : null, timeS, playbackRate);
  // The video stays muted if a late tick finds it in the cut after a muted span.
  const isActiveRemoved = Boolean(mutedSpan ?? (activeVideo.muted && findCutAt(timeS)));
  const isStandbyRemoved = Boolean(findMutedSpanAt(getSourceTime(standbyVideo)));
  for (const video of [activeVideo, standbyVideo]) {
    const isRemoved = video === activeVideo ? isActiveRemoved : isStandbyRemoved;
    const isMuted = isSilent || (shouldSkipCuts && isRemoved);
    if (video.playbackRate !== playbackRate || video.muted !== isMuted) {
      video.muted = isMuted;
      video.playbackRate = playbackRate;
    }
  }
}

function updatePlayhead() {
  animationFrameId = requestAnimationFrame(updatePlayhead);
  setState({ playheadS: getSourceTime(activeVideo) });
}

/** @param {Playback} currentPlayback */
function isExcerpt(currentPlayback) {
  return currentPlayback.endS < Infinity;
}

function isAtOutputEnd() {
  const remainingS = state.edit.output_duration_s - computeOutputTime(state.playheadS);
  return remainingS < Math.max(plan.frame_duration_s, 2 * AUDIO_LATENCY_S * userSpeed);
}

function isMediaReady() {
  return hasMetadata(activeVideo) && !activeVideo.error;
}

/** @param {HTMLVideoElement} video */
function hasMetadata(video) {
  return video.readyState >= HTMLMediaElement.HAVE_METADATA;
}

/**
 * Play `video`, and stop the playback if the browser's autoplay policy forbids that.
 * @param {HTMLVideoElement} video
 */
function startVideo(video) {
  video.play().catch((error) => {
    if (error.name === "NotAllowedError") pause();
  });
}

/** @param {HTMLVideoElement} video */
function getSourceTime(video) {
  return Math.max(0, video.currentTime - mediaOffsetS);
}

/**
 * @param {HTMLVideoElement} video
 * @param {number} sourceTimeS
 */
function seekVideo(video, sourceTimeS) {
  video.currentTime = sourceTimeS + mediaOffsetS + SEEK_MARGIN_S;
}
