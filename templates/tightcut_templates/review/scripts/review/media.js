/** @file Loads the waveform, and the best version of the media that this browser can play. */

import { getErrorMessage, pollJob, postJson, sendRequest } from "api";
import { getElement } from "dom";
import { formatPercentage } from "format";
import { loadSource } from "player";
import { pageData, setState } from "store";
import { showErrorToast } from "toast";

const AUDIO_ONLY_NOTE = "Audio only";
const { media } = pageData;

/** Start to load the media and the waveform. */
export function initMedia() {
  loadPlayableMedia().catch((error) => showScreenNote(getErrorMessage(error)));
  loadPeaks().catch((error) => {
    setState({ peaks: new Uint8Array() });
    showErrorToast(error);
  });
}

/** Load the source file or, if the browser cannot play that, a substitute. */
async function loadPlayableMedia() {
  if (media.error_message) {
    showScreenNote(media.error_message);
  } else if (await loadSourceFile()) {
    showScreenNote(media.has_video ? "" : AUDIO_ONLY_NOTE);
  } else if (pageData.is_editable) {
    await loadServerMedia();
  } else {
    await loadEmbeddedAudio(pageData.encoded_audio);
  }
}

/** Try to load the source file, and return whether the browser can play it. */
async function loadSourceFile() {
  if (!pageData.source_url) return false;
  return loadSource(pageData.source_url, {
    requiresVideo: media.has_video,
    offsetS: media.offset_s ?? 0,
  });
}

/** Load the server's audio, and replace it with the proxy video once that has been rendered. */
async function loadServerMedia() {
  showScreenNote("Reading the audio…");
  // Only a POST request restarts a proxy job that has failed.
  if (media.has_video) await postJson("proxy", {});
  await loadSource("audio.wav", { requiresVideo: false });
  if (!media.has_video) {
    showScreenNote(AUDIO_ONLY_NOTE);
    return;
  }

  await pollJob("proxy", ({ job }) => {
    const percentage = formatPercentage(job.progress.completed_fraction);
    showScreenNote(`Making a video that this browser can play: ${percentage}`);
  });
  if (await loadSource("proxy.mp4", { requiresVideo: true })) {
    showScreenNote("");
    return;
  }
  await loadSource("audio.wav", { requiresVideo: false });
  showScreenNote("This browser cannot play H.264, so there is only audio.");
}

/**
 * Load a report's own WebM audio from `base64Audio`, which is empty if the report has none.
 * @param {string} base64Audio
 */
async function loadEmbeddedAudio(base64Audio) {
  let isPlayable = false;
  if (base64Audio) {
    const audioUrl = URL.createObjectURL(await decodeBase64(base64Audio, "audio/webm"));
    isPlayable = await loadSource(audioUrl, { requiresVideo: false });
  }
  if (!isPlayable) {
    showScreenNote("This report cannot be played here.");
  } else if (media.has_video) {
    showScreenNote(`${AUDIO_ONLY_NOTE}, as the video is missing or this browser cannot play it`);
  } else {
    showScreenNote(AUDIO_ONLY_NOTE);
  }
}

async function loadPeaks() {
  const content = pageData.is_editable
    ? await sendRequest("peaks")
    : await decodeBase64(pageData.waveform_peaks);
  setState({ peaks: new Uint8Array(await content.arrayBuffer()) });
}

/**
 * Return the bytes of `base64Text` as a blob with `mediaType`.
 * @param {string} base64Text
 * @param {string} [mediaType]
 */
async function decodeBase64(base64Text, mediaType = "") {
  const response = await fetch(`data:${mediaType};base64,${base64Text}`);
  return response.blob();
}

/**
 * Show `note` in place of the video, or show the video if `note` is empty.
 * @param {string} note
 */
function showScreenNote(note) {
  getElement("screen-note").textContent = note;
  getElement("screen").classList.toggle("blank", note !== "");
}
