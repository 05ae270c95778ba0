/** @file Plays the room tone of a muted span from a hidden audio element, beside the muted video. */

import { getElement } from "dom";
import { findIndexEndingAfter } from "spans";
import { state } from "store";

/** @import { MutedSpan } from "server-types" */

const POSITION_TOLERANCE_S = 0.002;

const audio = getElement("room-tone", HTMLAudioElement);
let sourceUrl = "";
/** The time of the audio element at the plan's time zero. */
let mediaOffsetS = 0;

/**
 * Take room tone from the media at `url`, whose time is `offsetS` at the plan's time zero.
 * @param {string} url
 * @param {number} offsetS
 */
export function setRoomToneSource(url, offsetS) {
  sourceUrl = url;
  mediaOffsetS = offsetS;
}

/** Start the element during a user gesture, without which Safari would not start it later. */
export function unlockRoomTone() {
  if (state.edit.muted_spans.length === 0) return;
  loadSource();
  startAudio();
  audio.pause();
}

/**
 * Play the room tone of `mutedSpan` at `playbackRate`. If that is null, stop, and seek to the room
 * tone of the first muted span after `timeS`, so that it starts without a delay.
 * @param {MutedSpan | null} mutedSpan
 * @param {number} timeS
 * @param {number} playbackRate
 */
export function updateRoomTone(mutedSpan, timeS, playbackRate) {
  const spans = state.edit.muted_spans;
  const roomTone = (mutedSpan ?? spans[findIndexEndingAfter(spans, timeS)])?.room_tone;
  if (!(mutedSpan && roomTone)) stopRoomTone();
  if (!roomTone) return;

  loadSource();
  if (audio.seeking) return;
  const positionS = audio.currentTime - mediaOffsetS;
  const maxPositionS = audio.paused ? roomTone.start + POSITION_TOLERANCE_S : roomTone.end;
  if (positionS < roomTone.start - POSITION_TOLERANCE_S || positionS > maxPositionS) {
    audio.currentTime = roomTone.start + mediaOffsetS;
  }
  if (mutedSpan && audio.paused) {
    audio.playbackRate = playbackRate;
    startAudio();
  }
}

/** Stop any room tone. */
export function stopRoomTone() {
  if (!audio.paused) audio.pause();
}

/** Load the media on first use, so that an edit without muted spans needs no third decoder. */
function loadSource() {
  if (audio.getAttribute("src") !== sourceUrl) audio.src = sourceUrl;
}

function startAudio() {
  // A pause interrupts the start, and the browser may refuse it. The span is then silent.
  audio.play().catch(() => undefined);
}
