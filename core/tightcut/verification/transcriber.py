"""Transcribes short clips of an edit. Batching them into windows is much faster than one by one."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from msgspec.structs import replace

from tightcut.audio.decode import Samples
from tightcut.audio.signal import AudioSignal
from tightcut.audio.spectra import SAMPLE_RATE_HZ
from tightcut.schema.settings import TranscriptionSettings
from tightcut.schema.transcript import Word
from tightcut.speech.recognition.recognizers import get_recognizer_registry
from tightcut.speech.recognition.transcribe import transcribe_clips
from tightcut.support.cache import CacheNamespace
from tightcut.support.ranges import group_adjacent_items

# The ranges of source time, in seconds, that are concatenated to form one clip.
ClipRanges = Sequence[tuple[float, float]]

_CLIP_TRANSCRIPT_CACHE = CacheNamespace("joins", version=4)
_MAX_WINDOW_DURATION_S = 10  # In a longer one, Parakeet drifts from other languages into English.
_MIN_WINDOW_DURATION_S = 3  # In a shorter one, reading the weights takes most of the time.
_CLIP_GAP_S = 0.2
_FADE_DURATION_S = 0.005
_DITHER_AMPLITUDE = 5e-4  # Recognizers make errors on the digital silence between clips.


@dataclass(frozen=True)
class ClipTranscriber:
    """Transcribes clips of `audio`, which is in `language`, with the model of `settings`."""

    audio: AudioSignal
    language: str | None
    settings: TranscriptionSettings

    def transcribe_clips(self, clips: Sequence[ClipRanges]) -> Iterator[list[Word]]:
        """Yield the words of each of `clips`, timed from its start. Each window is cached."""
        windows = _group_into_windows(clips)
        model_key = get_recognizer_registry(self.settings).cache_key
        cache_entries = [
            self.audio.get_cache_entry(_CLIP_TRANSCRIPT_CACHE, model_key, self.language, window)
            for window in windows
        ]
        cached_results = [entry.load(list[Word]) for entry in cache_entries]
        uncached_samples = (
            self._assemble_window(window)
            for window, words in zip(windows, cached_results, strict=True)
            if words is None
        )
        new_results = transcribe_clips(uncached_samples, self.language, self.settings)
        for window, cache_entry, words in zip(windows, cache_entries, cached_results, strict=True):
            if words is None:
                words = list(next(new_results))
                cache_entry.store(words)
            yield from _split_words_by_clip(words, window)

    def _assemble_window(self, window: Sequence[ClipRanges]) -> Samples:
        """Return the samples of the clips in `window`, with a gap before and after each."""
        gap = np.zeros(round(_CLIP_GAP_S * SAMPLE_RATE_HZ), np.float32)
        parts = [gap]
        for clip in window:
            for start_s, end_s in clip:
                parts.append(_apply_edge_fades(self.audio.read_samples(start_s, end_s)))
            parts.append(gap)
        samples = np.concatenate(parts)
        noise = np.random.default_rng(0).standard_normal(len(samples), np.float32)
        return samples + _DITHER_AMPLITUDE * noise


def _split_words_by_clip(words: Sequence[Word], window: Sequence[ClipRanges]) -> list[list[Word]]:
    """Return the `words` of each clip in `window`, with times relative to that clip."""
    gap_starts_s = list(accumulate(map(_get_padded_duration, window), initial=0.0))
    words_by_clip: list[list[Word]] = [[] for _ in window]
    for word in words:
        # A recognizer's times tend to be early, so a word in a gap belongs to the next clip.
        clip_index = bisect_right(gap_starts_s, word.middle, lo=1, hi=len(window)) - 1
        clip_start_s = gap_starts_s[clip_index] + _CLIP_GAP_S
        shifted_word = replace(word, start=word.start - clip_start_s, end=word.end - clip_start_s)
        words_by_clip[clip_index].append(shifted_word)
    return words_by_clip


def _group_into_windows(clips: Sequence[ClipRanges]) -> list[list[ClipRanges]]:
    """Group `clips` into windows of similar duration, of which there is usually an even number.

    Two cores then finish together. The grouping affects the words, so it is the same on any CPU.
    """
    total_duration_s = sum(map(_get_padded_duration, clips))
    window_count = 2 * max(1, math.ceil(total_duration_s / (2 * _MAX_WINDOW_DURATION_S)))
    target_duration_s = max(_MIN_WINDOW_DURATION_S, total_duration_s / window_count)

    def is_window_full(window: Sequence[ClipRanges], clip: ClipRanges) -> bool:
        duration_s = sum(map(_get_padded_duration, window))
        would_overflow = duration_s + _get_padded_duration(clip) > _MAX_WINDOW_DURATION_S
        return would_overflow or duration_s >= target_duration_s

    return group_adjacent_items(clips, is_window_full)


def _get_padded_duration(clip: ClipRanges) -> float:
    """Return the duration in seconds of `clip` and the gap before it."""
    return _CLIP_GAP_S + sum(end_s - start_s for start_s, end_s in clip)


def _apply_edge_fades(samples: Samples) -> Samples:
    """Return a copy of the mono `samples` with a linear fade at each end."""
    indices = np.arange(len(samples))
    edge_distances = np.minimum(indices, indices[::-1])
    gains = np.minimum(1, edge_distances / (_FADE_DURATION_S * SAMPLE_RATE_HZ))
    return (samples * gains).astype(np.float32)
