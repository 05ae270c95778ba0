"""Splits a recording into short utterances of one speaker, each with an embedding of the voice.

The embedding is the mean log-mel spectrum, standardized over the whole recording.
"""

import math
from collections.abc import Iterator
from itertools import chain

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tightcut.audio.decode import Samples
from tightcut.audio.signal import VAD_HOP_S, AudioSignal, FeatureArray
from tightcut.audio.vad import SPEECH_PROBABILITY_THRESHOLD
from tightcut.models.convert_parakeet import SUBSAMPLING_FACTOR
from tightcut.models.registry import SEGMENTER_SPEC
from tightcut.speech.diarization import segmenter
from tightcut.speech.diarization.segmenter import (
    MAX_SPEAKERS_PER_WINDOW,
    SEGMENTER_HOP_S,
    SEGMENTER_START_OFFSET_S,
    SEGMENTER_WINDOW_S,
)
from tightcut.speech.recognition.parakeet import (
    ENCODER_FRAME_DURATION_S,
    compute_log_mel_spectrogram,
)
from tightcut.support import progress
from tightcut.support.cache import CacheNamespace
from tightcut.support.parallel import get_cpu_count, map_in_threads
from tightcut.support.ranges import group_sorted_indices

_UTTERANCE_CACHE = CacheNamespace("utterances", version=1)
# The clips of speech from which the recording's mean and standard deviation are estimated.
_MAX_STATISTICS_CLIP_COUNT = 200
_STATISTICS_CLIP_DURATION_S = 0.5
_WINDOW_HOP_S = SEGMENTER_WINDOW_S // 2  # Each moment is in two windows.
_WINDOWS_PER_BATCH = 24
_TARGET_UTTERANCE_DURATION_S = 1.6
_MIN_UTTERANCE_DURATION_S = 0.15
_MAX_GAP_IN_UTTERANCE_S = 0.3
_ACTIVITY_THRESHOLD = 0.5
_EMBEDDING_DTYPE = "<f4"


class Utterance(Struct, frozen=True, array_like=True):
    """A second or two of one speaker's speech.

    Attributes:
        window_index: The segmenter window in which it was found.
        local_speaker_index: The speaker's index within that window.
        start: The start time in seconds.
        end: The end time in seconds.
        confidence: The mean probability that the speaker is active.
        embedding_duration_s: The amount of audio that the embedding was computed from.
        embedding_bytes: The serialized `embedding`.
    """

    window_index: int
    local_speaker_index: int
    start: float
    end: float
    confidence: float
    embedding_duration_s: float
    embedding_bytes: bytes

    @property
    def embedding(self) -> FeatureArray:
        """The vector that describes the voice."""
        return np.frombuffer(self.embedding_bytes, _EMBEDDING_DTYPE)


def extract_utterances(speech: AudioSignal) -> list[Utterance]:
    """Return the utterances of all windows of `speech`, in the order of the windows.

    Each batch of windows is cached, so that an interrupted run can resume.
    """
    window_count = max(1, math.ceil((speech.duration_s - SEGMENTER_WINDOW_S) / _WINDOW_HOP_S) + 1)
    batches = [
        range(start_index, min(start_index + _WINDOWS_PER_BATCH, window_count))
        for start_index in range(0, window_count, _WINDOWS_PER_BATCH)
    ]
    cache_entries = {
        batch: speech.get_cache_entry(_UTTERANCE_CACHE, SEGMENTER_SPEC.cache_identity, batch.start)
        for batch in batches
    }
    utterances_by_batch = {}
    for batch, cache_entry in cache_entries.items():
        cached_utterances = cache_entry.load(list[Utterance])
        if cached_utterances is not None:
            utterances_by_batch[batch] = cached_utterances

    missing_batches = [batch for batch in batches if batch not in utterances_by_batch]
    if missing_batches:
        extractor = _UtteranceExtractor(speech)
        missing_window_count = sum(map(len, missing_batches))
        with progress.track_stage("Identifying speakers", missing_window_count) as advance:

            def process_window(window_index: int) -> list[Utterance]:
                advance(1)
                return extractor.extract_window(window_index)

            for batch in missing_batches:
                results = map_in_threads(process_window, batch, get_cpu_count())
                utterances_by_batch[batch] = list(chain.from_iterable(results))
                cache_entries[batch].store(utterances_by_batch[batch])
    return [utterance for batch in batches for utterance in utterances_by_batch[batch]]


class _UtteranceExtractor:
    """Finds the utterances in the windows of one recording."""

    def __init__(self, speech: AudioSignal) -> None:
        self._speech = speech
        self._segmenter = segmenter.load_segmenter()
        # Standardizing each clip by itself, as recognition does, would erase what marks a voice.
        spectrogram = _sample_speech_spectrogram(speech)
        self._band_means = spectrogram.mean(axis=0)
        self._band_deviations = spectrogram.std(axis=0) + 1e-5

    def extract_window(self, window_index: int) -> list[Utterance]:
        """Return the utterances in the window `window_index`, ordered by speaker and time."""
        window_start_s = window_index * _WINDOW_HOP_S
        samples = self._speech.read_samples(window_start_s, window_start_s + SEGMENTER_WINDOW_S)
        activity = self._segmenter.predict_speaker_activity(samples)
        frame_embeddings = self._compute_frame_embeddings(samples)

        is_active = activity > _ACTIVITY_THRESHOLD
        has_one_speaker = is_active.sum(axis=1) == 1
        hop_times_s = SEGMENTER_START_OFFSET_S + np.arange(len(activity) + 1) * SEGMENTER_HOP_S
        frame_indices = np.rint(hop_times_s / ENCODER_FRAME_DURATION_S).astype(int)
        frame_indices = np.minimum(frame_indices, len(frame_embeddings) - 1)

        utterances = []
        for speaker_index in range(MAX_SPEAKERS_PER_WINDOW):
            for hop_indices in _split_into_utterances(is_active[:, speaker_index]):
                # Overlapping speech is used only if there is too little of the speaker alone.
                embedding_hops = hop_indices[has_one_speaker[hop_indices]]
                if len(embedding_hops) * SEGMENTER_HOP_S < _MIN_UTTERANCE_DURATION_S:
                    embedding_hops = hop_indices
                embedding = frame_embeddings[frame_indices[embedding_hops]].mean(axis=0)
                utterance = Utterance(
                    window_index=window_index,
                    local_speaker_index=speaker_index,
                    start=float(window_start_s + hop_times_s[hop_indices[0]]),
                    end=float(window_start_s + hop_times_s[hop_indices[-1] + 1]),
                    confidence=float(activity[hop_indices, speaker_index].mean()),
                    embedding_duration_s=len(embedding_hops) * SEGMENTER_HOP_S,
                    embedding_bytes=embedding.astype(_EMBEDDING_DTYPE).tobytes(),
                )
                utterances.append(utterance)
        return utterances

    def _compute_frame_embeddings(self, samples: Samples) -> FeatureArray:
        """Return the standardized spectrum of each ENCODER_FRAME_DURATION_S of `samples`."""
        spectrogram = compute_log_mel_spectrogram(samples)
        spectrogram = ((spectrogram - self._band_means) / self._band_deviations).astype(np.float32)
        row_count = len(spectrogram) // SUBSAMPLING_FACTOR * SUBSAMPLING_FACTOR
        groups = spectrogram[:row_count].reshape(-1, SUBSAMPLING_FACTOR, spectrogram.shape[1])
        return np.asarray(groups.mean(axis=1))


def _sample_speech_spectrogram(speech: AudioSignal) -> FeatureArray:
    """Return the log-mel spectrogram of short clips that are spread evenly over `speech`."""
    speech_hops = np.flatnonzero(speech.speech_probability > SPEECH_PROBABILITY_THRESHOLD)
    stride = len(speech_hops) // _MAX_STATISTICS_CLIP_COUNT + 1
    start_times_s = speech_hops[::stride] * VAD_HOP_S if len(speech_hops) > 0 else [0]
    clips = (
        speech.read_samples(start_s, start_s + _STATISTICS_CLIP_DURATION_S)
        for start_s in start_times_s
    )
    return np.concatenate([compute_log_mel_spectrogram(clip) for clip in clips])


def _split_into_utterances(is_active: NDArray[np.bool_]) -> Iterator[NDArray[np.intp]]:
    """Yield the active hop indices of each utterance in one speaker's mask `is_active`."""
    max_gap_hops = round(_MAX_GAP_IN_UTTERANCE_S / SEGMENTER_HOP_S)
    for run in group_sorted_indices(np.flatnonzero(is_active).tolist(), max_gap_hops):
        if len(run) * SEGMENTER_HOP_S < _MIN_UTTERANCE_DURATION_S:
            continue
        hop_indices = run.start + np.flatnonzero(is_active[run])
        utterance_count = round(len(hop_indices) * SEGMENTER_HOP_S / _TARGET_UTTERANCE_DURATION_S)
        yield from np.array_split(hop_indices, max(1, utterance_count))
