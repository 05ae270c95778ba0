/**
 * @file Splices spans of the server's audio at exact samples.
 *
 * A media element reaches a cut with an error of 10 to 20 ms, which is too much to judge a join.
 */

/** @import { MutedSpan, Span } from "server-types" */

// The server's audio.wav has one channel of 16-bit samples.
const SAMPLE_RATE_HZ = 16_000;
const WAV_HEADER_BYTES = 44;
const BYTES_PER_SAMPLE = 2;
const FULL_SCALE = 2 ** 15;
const FADE_SAMPLE_COUNT = 80;
const HTTP_PARTIAL_CONTENT = 206;

/** @type {AudioContext | undefined} */
let audioContext;

/**
 * Return an audio node that plays `spans` of the source one after another, once it is started.
 * @param {(Span | MutedSpan)[]} spans
 */
export async function createSplicedAudio(spans) {
  // This must precede any await, because a browser allows audio only during a user gesture.
  audioContext ??= new AudioContext();
  const clips = await Promise.all(spans.map(fetchOutputSamples));
  const sampleCount = clips.reduce((sum, clip) => sum + clip.length, 0);
  const buffer = audioContext.createBuffer(1, sampleCount, SAMPLE_RATE_HZ);
  let sampleOffset = 0;
  for (const clip of clips) {
    buffer.copyToChannel(applyEdgeFades(clip), 0, sampleOffset);
    sampleOffset += clip.length;
  }
  const sourceNode = new AudioBufferSourceNode(audioContext, { buffer });
  sourceNode.connect(audioContext.destination);
  return sourceNode;
}

/**
 * Return the samples that play for `span`. Those of a muted span are its room tone, or silence.
 * @param {Span | MutedSpan} span
 */
async function fetchOutputSamples(span) {
  if (!("fill" in span)) return fetchSamples(span);
  const roomTone = span.room_tone ? await fetchSamples(span.room_tone) : new Int16Array(0);
  const length = (getByteOffset(span.end) - getByteOffset(span.start)) / BYTES_PER_SAMPLE;
  return Int16Array.from({ length }, (_, index) => roomTone[index % roomTone.length] ?? 0);
}

/**
 * Return the samples of `span`, or no samples if the server does not have that range.
 * @param {Span} span
 */
async function fetchSamples(span) {
  const byteRange = `bytes=${getByteOffset(span.start)}-${getByteOffset(span.end) - 1}`;
  const response = await fetch("audio.wav", { headers: { Range: byteRange } });
  if (response.status !== HTTP_PARTIAL_CONTENT) return new Int16Array(0);
  return new Int16Array(await response.arrayBuffer());
}

/** @param {number} timeS */
function getByteOffset(timeS) {
  return WAV_HEADER_BYTES + BYTES_PER_SAMPLE * Math.round(timeS * SAMPLE_RATE_HZ);
}

/**
 * Return `samples` as floating-point values, with a linear fade at each end.
 * @param {Int16Array} samples
 */
function applyEdgeFades(samples) {
  return Float32Array.from(samples, (sample, index) => {
    const edgeDistance = Math.min(index, samples.length - 1 - index);
    return (sample / FULL_SCALE) * Math.min(1, edgeDistance / FADE_SAMPLE_COUNT);
  });
}
