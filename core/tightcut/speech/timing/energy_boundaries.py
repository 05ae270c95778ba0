"""Estimates word boundaries from the audio level alone, which works in any language."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from tightcut.audio.signal import AudioSignal
from tightcut.audio.silence import SilenceProfile, get_hop_time
from tightcut.audio.spectra import LEVEL_HOP_S, SAMPLE_RATE_HZ
from tightcut.audio.vad import SPEECH_PROBABILITY_THRESHOLD, compute_speech_probability
from tightcut.schema.transcript import Word
from tightcut.speech.formats.repair import count_alphanumerics
from tightcut.support.cache import CacheNamespace
from tightcut.support.ranges import find_true_runs

_SPEECH_RATIO_CACHE = CacheNamespace("speech_ratios", version=1)

_MAX_EDGE_SILENCE_HOPS = 15  # A longer silence at either end of a word is a pause.
_MAX_INNER_SILENCE_HOPS = 50  # No word contains a longer silence.
_TRIM_MARGIN_HOPS = 4

_MAX_TIMING_ERROR_S = 0.25  # The error that a recognizer's word times may have.
_MAX_SILENCE_DISTANCE_S = 0.4  # A silence that is further from a word is not at its boundary.
_MAX_CONSONANT_RELEASE_S = 0.16
_MIN_CONFIDENT_SILENCE_S = 0.05  # A longer silence certainly separates two words.
_MAX_SILENCE_BONUS_S = 0.2  # A longer silence is no more likely to be the boundary.
_MIN_CONFIDENT_DIP_DB = 15
_MAX_CONFIDENT_DIP_DISTANCE_S = 0.08
_DIP_DISTANCE_PENALTY_DB_PER_S = 60

_MIN_HOPS_PER_WORD = 3
# The words of one caption touch and have the same duration per character, within these tolerances.
_CHARACTER_DURATION_TOLERANCE_S = 1e-3
_WORD_GAP_TOLERANCE_S = 2e-3

# The ratio of full scale at which the voice activity detector works well.
_NORMALIZED_PEAK = 0.3
_MIN_PEAK = 1e-6


class WordBoundary(NamedTuple):
    """The boundary between two consecutive words.

    Attributes:
        previous_end_s: The end of the first word, in seconds.
        next_start_s: The start of the second word, in seconds.
        is_confident: Whether the audio clearly separates the words there.
    """

    previous_end_s: float
    next_start_s: float
    is_confident: bool


class _SilentSpan(NamedTuple):
    start_s: float
    end_s: float


def trim_word_silence(word: Word, silence: SilenceProfile) -> Word:
    """Return `word` without any pause that its times include, according to `silence`.

    If a long silence divides the word's audio, only the part with the most energy is kept.
    """
    hops = silence.get_hop_slice(word.start, word.end)
    levels_db = silence.level_above_threshold_db[hops]
    if len(levels_db) <= _MAX_EDGE_SILENCE_HOPS:
        return word
    audible_indices = np.flatnonzero(levels_db > 0)
    if len(audible_indices) == 0:
        return word
    if audible_indices[-1] - audible_indices[0] > _MAX_INNER_SILENCE_HOPS:
        split_indices = np.flatnonzero(np.diff(audible_indices) > _MAX_INNER_SILENCE_HOPS) + 1
        parts = np.split(audible_indices, split_indices)
        audible_indices = max(parts, key=lambda part: levels_db[part].sum())

    start_index = int(audible_indices[0])
    stop_index = int(audible_indices[-1]) + 1
    if start_index > _MAX_EDGE_SILENCE_HOPS:
        word = replace(word, start=get_hop_time(hops.start + start_index - _TRIM_MARGIN_HOPS))
    if len(levels_db) - stop_index > _MAX_EDGE_SILENCE_HOPS:
        word = replace(word, end=get_hop_time(hops.start + stop_index + _TRIM_MARGIN_HOPS))
    return word


def find_word_boundary(
    previous_word: Word, next_word: Word, silence: SilenceProfile, *, is_next_word_deleted: bool
) -> WordBoundary:
    """Locate the boundary of `previous_word` and `next_word` at a silence or a dip in the level.

    If `is_next_word_deleted`, a brief sound between two silences is assigned to `previous_word`.
    """
    search_start_s = max(previous_word.middle, previous_word.end - _MAX_TIMING_ERROR_S)
    search_end_s = min(next_word.middle, next_word.start + _MAX_TIMING_ERROR_S)
    hops = silence.get_hop_slice(search_start_s, search_end_s)
    silent_runs = find_true_runs(silence.level_above_threshold_db[hops] < 0).tolist()
    silent_spans = [
        _SilentSpan(get_hop_time(hops.start + start_index), get_hop_time(hops.start + stop_index))
        for start_index, stop_index in silent_runs
    ]
    if silent_spans:
        boundary = _find_boundary_at_silence(
            previous_word, next_word, silent_spans, is_next_word_deleted=is_next_word_deleted
        )
    elif next_word.start - previous_word.end > _MAX_TIMING_ERROR_S:
        # Untranscribed audio lies between the words.
        boundary = WordBoundary(previous_word.end, next_word.start, is_confident=False)
    else:
        boundary = _find_boundary_at_dip(previous_word, next_word, silence, hops)

    if previous_word.estimated or next_word.estimated:
        return boundary._replace(is_confident=False)
    return boundary


def interpolate_caption_word_times(words: Sequence[Word], silence: SilenceProfile) -> list[Word]:
    """Return `words` with those of each caption distributed over its audible hops in `silence`."""
    interpolated_words: list[Word] = []
    for caption_words in _split_into_captions(words):
        interpolated_words += _distribute_over_audible_hops(caption_words, silence)
    return interpolated_words


def measure_speech_ratio(audio: AudioSignal, start_s: float, end_s: float) -> float:
    """Return the ratio of `audio` from `start_s` to `end_s` seconds that is speech.

    The audio is normalized first, so that faint speech counts too. The result is cached.
    """

    def compute_ratio() -> float:
        samples = audio.read_samples(start_s, end_s)
        gain = _NORMALIZED_PEAK / max(_MIN_PEAK, float(np.abs(samples).max()))
        probabilities = compute_speech_probability(samples * gain)
        return float((probabilities > SPEECH_PROBABILITY_THRESHOLD).mean())

    start_sample = round(start_s * SAMPLE_RATE_HZ)
    end_sample = round(end_s * SAMPLE_RATE_HZ)
    cache_entry = audio.get_cache_entry(_SPEECH_RATIO_CACHE, start_sample, end_sample)
    return cache_entry.get_or_compute(float, compute_ratio)


def _find_boundary_at_silence(
    previous_word: Word,
    next_word: Word,
    silent_spans: Sequence[_SilentSpan],
    *,
    is_next_word_deleted: bool,
) -> WordBoundary:
    """End `previous_word` at one of `silent_spans`, and start `next_word` after one."""
    left_span = _select_silent_span(silent_spans, previous_word.end)
    right_span = _select_silent_span(silent_spans, next_word.start)
    if (
        left_span.start_s > previous_word.end + _MAX_SILENCE_DISTANCE_S
        or right_span.end_s < next_word.start - _MAX_SILENCE_DISTANCE_S
    ):
        return WordBoundary(previous_word.end, next_word.start, is_confident=False)

    min_duration_s = min(left_span.end_s - left_span.start_s, right_span.end_s - right_span.start_s)
    # Half a hop keeps rounding errors from deciding the comparison.
    is_confident = min_duration_s + LEVEL_HOP_S / 2 > _MIN_CONFIDENT_SILENCE_S

    if is_next_word_deleted:
        # A brief sound after the silence is the final consonant of the kept word.
        later_spans = [
            span
            for span in silent_spans
            if 0 < span.start_s - right_span.end_s <= _MAX_CONSONANT_RELEASE_S
        ]
        if later_spans:
            if left_span == right_span:
                left_span = later_spans[-1]
            right_span = later_spans[-1]
    return WordBoundary(left_span.start_s, max(left_span.start_s, right_span.end_s), is_confident)


def _select_silent_span(silent_spans: Sequence[_SilentSpan], time_s: float) -> _SilentSpan:
    """Return the one of `silent_spans` that is most likely a word boundary near `time_s` seconds.

    A long silence is preferred, because a short one may be the closure of a stop consonant.
    """

    def compute_cost(span: _SilentSpan) -> float:
        distance_s = max(0, span.start_s - time_s, time_s - span.end_s)
        return distance_s - min(_MAX_SILENCE_BONUS_S, span.end_s - span.start_s)

    return min(silent_spans, key=compute_cost)


def _find_boundary_at_dip(
    previous_word: Word, next_word: Word, silence: SilenceProfile, hops: slice
) -> WordBoundary:
    """Separate the words at the lowest level in `hops`, preferring a hop near their given times."""
    levels_db = silence.levels_db[hops]
    times_s = (hops.start + np.arange(len(levels_db)) + 0.5) * LEVEL_HOP_S
    distances_s = np.maximum(0, np.maximum(previous_word.end - times_s, times_s - next_word.start))
    dip_index = int(np.argmin(levels_db + _DIP_DISTANCE_PENALTY_DB_PER_S * distances_s))

    lower_peak_db = min(
        silence.levels_db[silence.get_hop_slice(word.start, word.end)].max()
        for word in (previous_word, next_word)
    )
    is_deep = lower_peak_db - levels_db[dip_index] >= _MIN_CONFIDENT_DIP_DB
    is_near = distances_s[dip_index] <= _MAX_CONFIDENT_DIP_DISTANCE_S
    dip_time_s = round(float(times_s[dip_index]), 3)
    return WordBoundary(dip_time_s, dip_time_s, is_confident=bool(is_deep and is_near))


def _split_into_captions(words: Sequence[Word]) -> list[Sequence[Word]]:
    """Group `words` by the caption from which their times were estimated.

    A word with exact times forms a group of its own.
    """
    starts_s = np.array([word.start for word in words], dtype=float)
    ends_s = np.array([word.end for word in words], dtype=float)
    estimated_mask = np.array([word.estimated for word in words])
    character_counts = np.array([count_alphanumerics(word.text) + 1 for word in words])
    character_durations_s = (ends_s - starts_s) / character_counts

    same_rate_mask = np.isclose(
        character_durations_s[1:], character_durations_s[:-1], atol=_CHARACTER_DURATION_TOLERANCE_S
    )
    touching_mask = np.isclose(starts_s[1:], ends_s[:-1], rtol=0, atol=_WORD_GAP_TOLERANCE_S)
    same_caption_mask = same_rate_mask & touching_mask & estimated_mask[1:] & estimated_mask[:-1]
    split_indices = (np.flatnonzero(~same_caption_mask) + 1).tolist()
    return [words[start:stop] for start, stop in pairwise([0, *split_indices, len(words)])]


def _distribute_over_audible_hops(words: Sequence[Word], silence: SilenceProfile) -> Sequence[Word]:
    """Return the `words` of one caption, with their times mapped to skip the pauses in it."""
    start_s = words[0].start
    end_s = words[-1].end
    hops = silence.get_hop_slice(start_s, end_s)
    audible_hops = hops.start + np.flatnonzero(silence.level_above_threshold_db[hops] > 0)
    hop_count = len(audible_hops)
    if not words[0].estimated or hop_count < _MIN_HOPS_PER_WORD * len(words):
        return words

    distributed_words = []
    for word in words:
        start_index = round(hop_count * (word.start - start_s) / (end_s - start_s))
        stop_index = round(hop_count * (word.end - start_s) / (end_s - start_s))
        word_hops = audible_hops[min(start_index, hop_count - 1) : max(stop_index, start_index + 1)]
        distributed_words.append(
            replace(word, start=get_hop_time(word_hops[0]), end=get_hop_time(word_hops[-1] + 1))
        )
    return distributed_words
