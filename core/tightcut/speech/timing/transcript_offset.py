"""Estimates the time offset of an imported transcript, and detects one of another recording.

A positive offset means that the transcript's times are later than the speech.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from tightcut.audio.signal import AudioSignal
from tightcut.audio.silence import SilenceProfile, to_hop_index
from tightcut.audio.spectra import LEVEL_HOP_S
from tightcut.schema.transcript import Word
from tightcut.speech.timing.energy_boundaries import measure_speech_ratio
from tightcut.speech.timing.forced_alignment import (
    APPROXIMATE_TIMING_PRIOR,
    AlignmentContext,
    align_words_to_audio,
)
from tightcut.support.ranges import group_adjacent_items

_HOUR_S = 3600
_MIN_OFFSET_S = 0.03  # A smaller offset is not corrected.

# A few words may start after the end of the recording: a fixed number, plus one in so many.
_OVERRUN_TOLERANCE_S = 1
_BASE_OVERRUN_WORD_COUNT = 2
_WORDS_PER_OVERRUN_WORD = 20

_AUDIBLE_MARGIN_S = 0.1  # A word is audible if there is audio within this distance of it.
_MAX_ROOM_TONE_DB = -35  # Louder audio is not silence, however steady it is.

_MAX_OFFSET_HOPS = 300
_AUDIBILITY_RANGE_DB = 3  # A hop this far from the silence threshold is fully audible or silent.
# Of two similar offsets, the smaller is better, because speech also roughly fits itself one
# sentence later. The penalty for each hop of offset grows with the number of words.
_OFFSET_PENALTY_PER_HOP = 0.25
_OFFSET_PENALTY_WORD_COUNT = 500

_MAX_PASSAGE_COUNT = 12
_QUICK_PASSAGE_COUNT = 5
_MAX_PASSAGE_DURATION_S = 4.0
_MIN_PASSAGE_WORDS = 4
_MAX_PASSAGE_WORDS = 30
_PASSAGE_PADDING_S = 0.7
_MIN_SPEECH_RATIO = 0.4
# The difference within which the offsets of passages agree, for exact and estimated word times.
_OFFSET_TOLERANCE_S = 0.4
_ESTIMATED_OFFSET_TOLERANCE_S = 2.0
# The correct words cost 1.2 to 2.3 nats per hop less than the same words in reverse order. Other
# words cost up to 0.7 less.
_MIN_COST_MARGIN = 0.85
_COST_MARGIN_TOLERANCE = 0.4  # For one passage. It shrinks as more passages are available.

_ENDING_DURATION_S = 12
_ENDING_PASSAGE_COUNT = 2
_MAX_REMAINDER_S = 30  # The audio after the last word that is searched for speech.
_MIN_REMAINING_SPEECH_S = 0.7

_MIN_PAUSE_S = 0.5
_MAX_PAUSE_S = 3.0
_MIN_PAUSE_COUNT = 10
_MAX_PAUSE_COUNT = 100
_MAX_PAUSE_TO_WORD_SPEECH_RATIO = 0.8


class TranscriptMismatchError(Exception):
    """A transcript belongs to another recording. The message is a clause with the evidence."""


class _OffsetCandidate(NamedTuple):
    """An offset in seconds with its score. The maximum of several candidates is the best one."""

    score: float
    offset_s: float


class _PassageFit(NamedTuple):
    """How well a passage of the transcript fits the audio.

    Attributes:
        cost_margin: The nats per hop by which its words cost less than in reverse order.
        offset_s: The median offset of its words, in seconds.
    """

    cost_margin: float
    offset_s: float


def subtract_time_offset(words: Sequence[Word], offset_s: float) -> list[Word]:
    """Return `words` moved `offset_s` seconds earlier, rounded to milliseconds and clamped at 0."""
    return [
        replace(
            word,
            start=max(0, round(word.start - offset_s, 3)),
            end=max(0, round(word.end - offset_s, 3)),
        )
        for word in words
    ]


def compute_hour_offset(words: Sequence[Word], audio: AudioSignal) -> float:
    """Return the whole hours before the first of `words`, in seconds, if it is beyond `audio`.

    Editing programs start a timeline, and therefore its captions, at a whole hour.
    """
    start_s = words[0].start
    return start_s // _HOUR_S * _HOUR_S if start_s > audio.duration_s else 0


def estimate_transcript_offset(
    words: Sequence[Word], context: AlignmentContext, *, is_english: bool, start_offset_s: float = 0
) -> float:
    """Return the number of seconds by which the times of `words` are late.

    Args:
        words: The words of the transcript.
        context: The recording.
        is_english: Whether the transcript or the speech is in English. Only then does the acoustic
            model fit well enough to reject a transcript.
        start_offset_s: The time of the first video frame in the audio, in seconds. The times of
            `words` may count from there.

    Raises:
        TranscriptMismatchError: If `words` are not those of the recording.
    """
    audio, silence, _ = context
    _validate_duration(words, audio)
    candidates = [
        _estimate_offset_from_levels(words, silence, center_offset_s)
        for center_offset_s in {0, -start_offset_s}
    ]
    offset_s = max(candidates).offset_s
    shifted_words = subtract_time_offset(words, offset_s)
    _validate_audibility(shifted_words, silence)
    if is_english:
        offset_s = _estimate_offset_from_alignment(words, offset_s, context)
        _validate_ending(subtract_time_offset(words, offset_s), context)
    else:
        _validate_pauses(shifted_words, audio)
        with suppress(TranscriptMismatchError):
            offset_s = _estimate_offset_from_alignment(words, offset_s, context) or offset_s
    return round(offset_s, 2) if abs(offset_s) >= _MIN_OFFSET_S else 0


def _estimate_offset_from_levels(
    words: Sequence[Word], silence: SilenceProfile, center_offset_s: float
) -> _OffsetCandidate:
    """Return the offset near `center_offset_s` seconds that best moves `words` off `silence`."""
    audibility = np.clip(silence.level_above_threshold_db / _AUDIBILITY_RANGE_DB, -1, 1)
    padded_audibility = np.pad(audibility, _MAX_OFFSET_HOPS, constant_values=-1)
    prefix_sums = np.concatenate([[0], np.cumsum(padded_audibility, dtype=float)])
    centered_words = subtract_time_offset(words, center_offset_s)
    start_hops = np.array([to_hop_index(word.start) for word in centered_words])
    end_hops = np.array([to_hop_index(word.end) for word in centered_words])

    offsets_hops = np.arange(-_MAX_OFFSET_HOPS, _MAX_OFFSET_HOPS + 1)
    audibility_sums = []
    for shift_hops in _MAX_OFFSET_HOPS - offsets_hops:
        sums_at_ends = prefix_sums.take(end_hops + shift_hops, mode="clip")
        sums_at_starts = prefix_sums.take(start_hops + shift_hops, mode="clip")
        audibility_sums.append((sums_at_ends - sums_at_starts).sum())

    penalty_scale = 1 + len(words) / _OFFSET_PENALTY_WORD_COUNT
    penalties = np.abs(offsets_hops) * penalty_scale * _OFFSET_PENALTY_PER_HOP
    scores = np.array(audibility_sums) - penalties
    best_offset_s = center_offset_s + float(offsets_hops[scores.argmax()] * LEVEL_HOP_S)
    return _OffsetCandidate(float(scores.max()), best_offset_s)


def _estimate_offset_from_alignment(
    words: Sequence[Word], initial_offset_s: float, context: AlignmentContext
) -> float:
    """Return the offset of `words` in seconds, by aligning sample passages to the audio.

    The search starts from `initial_offset_s`, and from 0 if that fails. The result is 0 if no
    passage has speech, as in a song, because nothing then shows that the words are wrong.

    Raises:
        TranscriptMismatchError: If the passages fit at neither offset.
    """
    has_estimated_times = any(word.estimated for word in words)
    tolerance_s = _ESTIMATED_OFFSET_TOLERANCE_S if has_estimated_times else _OFFSET_TOLERANCE_S
    for offset_s in dict.fromkeys([initial_offset_s, 0.0]):
        passages = _select_sample_passages(subtract_time_offset(words, offset_s))
        spoken_passages = [passage for passage in passages if _has_speech(passage, context.audio)]
        if not spoken_passages:
            return 0
        min_cost_margin = _MIN_COST_MARGIN - _COST_MARGIN_TOLERANCE / len(spoken_passages)
        # It is enough if each of a few passages fits. Otherwise half of all passages must fit.
        quick_passages = _subsample_evenly(spoken_passages, _QUICK_PASSAGE_COUNT)
        for tested_passages, percentile in ((quick_passages, 0), (spoken_passages, 50)):
            fits = [_measure_passage_fit(passage, context) for passage in tested_passages]
            cost_margins, residuals_s = np.array(fits).T
            residual_s = float(np.median(residuals_s[cost_margins >= np.median(cost_margins)]))
            # Another take of the same script also fits, but with a different offset each time.
            cost_margins = np.where(np.abs(residuals_s - residual_s) < tolerance_s, cost_margins, 0)
            if np.percentile(cost_margins, percentile) >= min_cost_margin:
                return offset_s + residual_s
    raise TranscriptMismatchError("its words are not the ones spoken at those times")


def _validate_duration(words: Sequence[Word], audio: AudioSignal) -> None:
    """Raise TranscriptMismatchError if too many of `words` start after the end of `audio`."""
    overrun_count = sum(word.start > audio.duration_s + _OVERRUN_TOLERANCE_S for word in words)
    max_overrun_count = _BASE_OVERRUN_WORD_COUNT + len(words) / _WORDS_PER_OVERRUN_WORD
    if overrun_count > min(max_overrun_count, len(words) / 2):
        raise TranscriptMismatchError("its words go on after the recording ends")


def _validate_audibility(words: Sequence[Word], silence: SilenceProfile) -> None:
    """Raise TranscriptMismatchError if fewer than a third of `words` are audible."""
    if sum(_is_audible(word, silence) for word in words) < len(words) / 3:
        raise TranscriptMismatchError("most of its words lie on silence")


def _validate_ending(words: Sequence[Word], context: AlignmentContext) -> None:
    """Raise TranscriptMismatchError if the last of `words` do not fit, and speech follows them.

    That detects the captions of an edited version, which start in sync with the recording and then
    run further ahead of it with each cut.
    """
    end_s = words[-1].end
    remainder_s = min(context.audio.duration_s - end_s, _MAX_REMAINDER_S)
    if remainder_s < _MIN_REMAINING_SPEECH_S:
        return
    speech_ratio = measure_speech_ratio(context.audio, end_s, end_s + remainder_s)
    if speech_ratio * remainder_s < _MIN_REMAINING_SPEECH_S:
        return
    ending_words = [word for word in words if word.end > end_s - _ENDING_DURATION_S]
    passages = _select_sample_passages(ending_words)[-_ENDING_PASSAGE_COUNT:]
    cost_margins = [_measure_passage_fit(passage, context).cost_margin for passage in passages]
    if cost_margins and np.mean(cost_margins) < _MIN_COST_MARGIN - _COST_MARGIN_TOLERANCE:
        raise TranscriptMismatchError(
            "it runs ever further ahead of the speech, as the captions of a cut do"
        )


def _validate_pauses(words: Sequence[Word], audio: AudioSignal) -> None:
    """Raise TranscriptMismatchError if `audio` has speech in the pauses between `words`.

    In another recording, a pause has as much speech as the equally long span that follows it.
    """
    pauses = [
        (word.end, next_word.start)
        for word, next_word in pairwise(words)
        if _MIN_PAUSE_S <= next_word.start - word.end <= _MAX_PAUSE_S
    ]
    pauses = _subsample_evenly(pauses, _MAX_PAUSE_COUNT)
    if len(pauses) < _MIN_PAUSE_COUNT:
        return
    pause_speech = sum(measure_speech_ratio(audio, start_s, end_s) for start_s, end_s in pauses)
    word_speech = sum(
        measure_speech_ratio(audio, end_s, 2 * end_s - start_s) for start_s, end_s in pauses
    )
    max_pause_speech = max(
        _MAX_PAUSE_TO_WORD_SPEECH_RATIO * word_speech, _MIN_SPEECH_RATIO * len(pauses)
    )
    if pause_speech > max_pause_speech:
        raise TranscriptMismatchError("someone talks through its pauses")


def _is_audible(word: Word, silence: SilenceProfile) -> bool:
    hops = silence.get_hop_slice(word.start - _AUDIBLE_MARGIN_S, word.end + _AUDIBLE_MARGIN_S)
    return bool(
        silence.level_above_threshold_db[hops].max() > 0
        or silence.levels_db[hops].max() > _MAX_ROOM_TONE_DB
    )


def _has_speech(passage: Sequence[Word], audio: AudioSignal) -> bool:
    return measure_speech_ratio(audio, passage[0].start, passage[-1].end) > _MIN_SPEECH_RATIO


def _select_sample_passages(words: Sequence[Word]) -> list[list[Word]]:
    """Return short passages that are distributed evenly over `words`."""
    passages = group_adjacent_items(
        words, lambda passage, word: word.end - passage[0].start > _MAX_PASSAGE_DURATION_S
    )
    usable_passages = [
        passage for passage in passages if _MIN_PASSAGE_WORDS <= len(passage) <= _MAX_PASSAGE_WORDS
    ]
    return _subsample_evenly(usable_passages, _MAX_PASSAGE_COUNT)


def _subsample_evenly[T](items: list[T], max_count: int) -> list[T]:
    """Return at most `max_count` evenly spaced `items`, starting with the first."""
    return items[:: 1 + len(items) // max_count]


def _measure_passage_fit(words: Sequence[Word], context: AlignmentContext) -> _PassageFit:
    """Align `words` in their own order and in reverse, and compare the costs.

    The reversed words are a baseline whose cost rises equally with noise.
    """
    start_s = words[0].start
    end_s = words[-1].end
    reversed_words = [
        replace(word, start=start_s + end_s - word.end, end=start_s + end_s - word.start)
        for word in reversed(words)
    ]
    padded_span_s = (start_s - _PASSAGE_PADDING_S, end_s + _PASSAGE_PADDING_S)
    prior = APPROXIMATE_TIMING_PRIOR
    alignment = align_words_to_audio(words, *padded_span_s, context, prior)
    baseline = align_words_to_audio(reversed_words, *padded_span_s, context, prior)
    if alignment is None or baseline is None:
        return _PassageFit(cost_margin=0, offset_s=0)
    offset_s = median(
        word.middle - sum(times_s) / 2
        for word, times_s in zip(words, alignment.word_times_s, strict=True)
    )
    return _PassageFit(baseline.mean_cost - alignment.mean_cost, offset_s)
