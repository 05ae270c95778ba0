"""Finds the silent spans between two words, which may be shortened."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tightcut.audio.non_speech import find_non_speech_event
from tightcut.audio.signal import AudioSignal, FeatureArray
from tightcut.audio.silence import SilenceProfile, to_hop_index
from tightcut.audio.spectra import LEVEL_HOP_S, is_tonal
from tightcut.cuts.speed_changes import expand_activity_spans
from tightcut.schema.footage import Footage
from tightcut.schema.spans import Span, intersect_spans, subtract_spans
from tightcut.speech.timing.energy_boundaries import measure_speech_ratio
from tightcut.support.ranges import find_true_runs
from tightcut.video.activity import detect_visual_activity

_MIN_SILENCE_HOPS = 4
# Noises with a shorter silence between them are evaluated as one, like the bursts of a laugh.
_MIN_SEPARATING_SILENCE_HOPS = 15

# A gap in which more than this many hops lie just above the threshold may be fluctuating noise.
_MAX_BORDERLINE_HOPS = 30
NOISE_FLUCTUATION_DB = 2.5
_WORD_DECAY_S = 0.1  # Skipped at each end of a gap when checking it for speech.

# A transient is a noise that may be cut with the silence. The longer, the quieter it must be.
_MAX_CLICK_HOPS = 6
_CLICK_BELOW_SPEECH_DB = 12
_MAX_BREATH_HOPS = 70
_BREATH_BELOW_SPEECH_DB = 18
_FILLER_BREATH_BELOW_SPEECH_DB = 6
_LONG_NOISE_BELOW_SPEECH_DB = 32
_MIN_SYLLABLE_HOPS = 12
_VAD_CONTEXT_S = 0.05  # The voice activity detector receives this much on each side of a noise.
_NOISE_TONALITY_WINDOW_S = 10  # Enough to find notes in a faint noise.

_MUSIC_BELOW_SPEECH_DB = 38  # Fainter notes are hum, not a music bed.
_MUSIC_TONALITY_WINDOW_S = 1  # Enough to find notes in a silent span.

MIN_VISUAL_ACTIVITY_GAP_S = 3.0  # In a longer silence, the video may be what matters.
_SPEAKER_MOTION_MARGIN_S = 0.3  # The speaker is still moving at each end of a silence.


@dataclass(frozen=True)
class WordGap:
    """The time between two words.

    Attributes:
        start: The end of the word before, in seconds.
        end: The start of the word after, in seconds.
        silent_spans: The spans that may be shortened. Each starts and ends in silence, so any
            breath lies entirely inside or outside it.
        visual_activity_spans: Further spans that are silent, but in which the video changes.
    """

    start: float
    end: float
    silent_spans: Sequence[Span]
    visual_activity_spans: Sequence[Span] = ()

    @property
    def non_silent_duration_s(self) -> float:
        """The duration outside `silent_spans`."""
        return self.end - self.start - sum(span.length for span in self.silent_spans)


@dataclass(frozen=True)
class GapAnalyzer:
    """Separates the silence in gaps from laughter, music, speech and visual activity.

    Attributes:
        audio: The speech signal.
        silence: The levels of `audio`.
        non_speech_powers: The power of each other track, as in `AudioAnalysis`.
        footage: The footage to check for visual activity, or None to ignore the video.
    """

    audio: AudioSignal
    silence: SilenceProfile
    non_speech_powers: Sequence[FeatureArray]
    footage: Footage | None

    def analyze_gap(self, start_s: float, end_s: float, *, is_beside_filler: bool) -> WordGap:
        """Analyze the gap from `start_s` to `end_s` seconds.

        If `is_beside_filler`, even a loud breath is part of the hesitation, and counts as silence.
        """
        breath_below_speech_db = (
            _FILLER_BREATH_BELOW_SPEECH_DB if is_beside_filler else _BREATH_BELOW_SPEECH_DB
        )
        candidate_spans = self._iter_silent_spans(start_s, end_s, breath_below_speech_db)
        silent_spans = [
            span for span in candidate_spans if not is_music(self.audio, self.silence, span)
        ]
        if silent_spans:
            silent_spans = self._exclude_non_speech_event(silent_spans, Span(start_s, end_s))
        activity_spans = []
        idle_spans = []
        for span in silent_spans:
            span_activities = self._find_visual_activity(span)
            activity_spans += span_activities
            idle_spans += subtract_spans(span_activities, span.start, span.end)
        return WordGap(start_s, max(start_s, end_s), idle_spans, activity_spans)

    def _iter_silent_spans(
        self, start_s: float, end_s: float, breath_below_speech_db: float
    ) -> Iterator[Span]:
        """Yield the silences from `start_s` to `end_s`, merged across the transients among them."""
        gap_start_index = to_hop_index(start_s)
        hop_count = to_hop_index(end_s) - gap_start_index
        if hop_count < _MIN_SILENCE_HOPS:
            return
        silence_mask = self._compute_silence_mask(start_s, end_s, hop_count)
        # The hop indices of the runs are relative to the start of the gap.
        merged_runs: list[range] = []
        for run in _find_separating_runs(silence_mask):
            if merged_runs and self._is_transient(
                gap_start_index + merged_runs[-1].stop,
                gap_start_index + run.start,
                breath_below_speech_db,
            ):
                merged_runs[-1] = range(merged_runs[-1].start, run.stop)
            else:
                merged_runs.append(run)
        for run in merged_runs:
            # A run at either end of the gap extends to the word's exact time.
            yield Span(
                start_s if run.start == 0 else (gap_start_index + run.start) * LEVEL_HOP_S,
                end_s if run.stop == hop_count else (gap_start_index + run.stop) * LEVEL_HOP_S,
            )

    def _compute_silence_mask(
        self, start_s: float, end_s: float, hop_count: int
    ) -> NDArray[np.bool_]:
        """Return whether each of the `hop_count` hops from `start_s` to `end_s` is silent."""
        levels_db = self.silence.level_above_threshold_db[
            self.silence.get_hop_slice(start_s, end_s)
        ]
        # Noise that fluctuates around the threshold would break the silence into fragments.
        borderline_count = np.count_nonzero((levels_db >= 0) & (levels_db < NOISE_FLUCTUATION_DB))
        is_fluctuating_noise = borderline_count > _MAX_BORDERLINE_HOPS and not self._has_speech(
            start_s + _WORD_DECAY_S, end_s - _WORD_DECAY_S
        )
        threshold_db = NOISE_FLUCTUATION_DB if is_fluctuating_noise else 0
        # A video is silent beyond the end of its audio.
        return np.append(levels_db < threshold_db, np.ones(hop_count - len(levels_db), bool))

    def _has_speech(self, start_s: float, end_s: float) -> bool:
        return measure_speech_ratio(self.audio, start_s, end_s) != 0

    def _is_transient(
        self, start_index: int, stop_index: int, breath_below_speech_db: float
    ) -> bool:
        """Return whether hops `start_index` to `stop_index` are a click, a breath or a rustle.

        Faint music and a distant voice are not transients.
        """
        hop_count = stop_index - start_index
        peak_level_db = self.silence.levels_db[start_index:stop_index].max()
        below_speech_db = self.silence.speech_level_db - peak_level_db
        if hop_count <= _MAX_CLICK_HOPS:
            return bool(below_speech_db > _CLICK_BELOW_SPEECH_DB)
        is_long = hop_count > _MAX_BREATH_HOPS
        if below_speech_db < (_LONG_NOISE_BELOW_SPEECH_DB if is_long else breath_below_speech_db):
            return False
        if hop_count < _MIN_SYLLABLE_HOPS:
            return True
        start_s = start_index * LEVEL_HOP_S
        end_s = stop_index * LEVEL_HOP_S
        window_end_s = min(end_s, start_s + _NOISE_TONALITY_WINDOW_S)
        if is_long and is_tonal(self.audio.read_samples(start_s, window_end_s)):
            return False
        return not self._has_speech(start_s - _VAD_CONTEXT_S, end_s + _VAD_CONTEXT_S)

    def _exclude_non_speech_event(self, silent_spans: list[Span], gap: Span) -> list[Span]:
        """Return `silent_spans` without the time of any event that another track has in `gap`."""
        speech_level = 10 ** (self.silence.speech_level_db / 10)
        event = find_non_speech_event(gap, self.audio, self.non_speech_powers, speech_level)
        if event is None:
            return silent_spans
        return [
            *intersect_spans(silent_spans, gap.start, event.start),
            *intersect_spans(silent_spans, event.end, gap.end),
        ]

    def _find_visual_activity(self, span: Span) -> list[Span]:
        """Return the parts of the silent `span` that must be kept because the video changes."""
        if self.footage is None or span.length <= MIN_VISUAL_ACTIVITY_GAP_S:
            return []
        start_s = span.start + _SPEAKER_MOTION_MARGIN_S
        end_s = span.end - _SPEAKER_MOTION_MARGIN_S
        activities = detect_visual_activity(self.footage, start_s, end_s)
        return expand_activity_spans(span, activities)


def is_music(audio: AudioSignal, silence: SilenceProfile, span: Span) -> bool:
    """Return whether `span` of `audio`, which is silent by `silence`, holds a music bed.

    A steady bed under all the speech measures like room tone, but a cut in it is audible.
    """
    levels_db = silence.levels_db[silence.get_hop_slice(span.start, span.end)]
    if np.median(levels_db) < silence.speech_level_db - _MUSIC_BELOW_SPEECH_DB:
        return False
    start_s = max(span.start, span.middle - _MUSIC_TONALITY_WINDOW_S / 2)
    end_s = min(span.end, span.middle + _MUSIC_TONALITY_WINDOW_S / 2)
    return is_tonal(audio.read_samples(start_s, end_s))


def _find_separating_runs(silence_mask: NDArray[np.bool_]) -> list[range]:
    """Return the first and last silent run of `silence_mask`, and the long ones between them."""
    runs = [
        range(start_index, stop_index)
        for start_index, stop_index in find_true_runs(silence_mask).tolist()
        if stop_index - start_index >= _MIN_SILENCE_HOPS
    ]
    if len(runs) <= 2:
        return runs
    inner_runs = [run for run in runs[1:-1] if len(run) >= _MIN_SEPARATING_SILENCE_HOPS]
    return [runs[0], *inner_runs, runs[-1]]
