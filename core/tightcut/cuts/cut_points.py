"""Selects the frames at which a cut starts and ends, so that it sounds like a natural pause."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from tightcut.audio.silence import SilenceProfile
from tightcut.cuts.frame_grid import WORD_MIDPOINT_MARGIN_S, FrameGrid, TimeArray
from tightcut.cuts.gaps import WordGap
from tightcut.schema.spans import Span
from tightcut.schema.transcript import Word

# The part of a kept pause that follows the word before the cut. A decay outlasts an onset.
_TRAILING_PAUSE_RATIO = 0.55
# The silence that video editors keep after and before a word.
_MIN_TRAILING_SILENCE_S = 0.08
_MIN_LEADING_SILENCE_S = 0.05
_MIN_PAUSE_CUT_S = 0.2  # A shorter cut is not worth a jump in the video.
MIN_SNAPPED_PAUSE_CUT_S = _MIN_PAUSE_CUT_S * 0.75  # Applies once the cut points are on frames.

# These margins are removed with a deleted word, because noise masks its faint onset and decay.
_ONSET_MARGIN_S = 0.06
_DECAY_MARGIN_S = 0.15
_MAX_MARGIN_RATIO = 0.6  # Of the time that is available beside the word.
_MAX_RESIDUAL_S = 0.06  # The most of a deleted word that snapping to frames may leave.
# The most of a kept word that snapping to frames may clip.
_MAX_CLIPPED_END_S = 0.028
_MAX_CLIPPED_START_S = _MAX_CLIPPED_END_S / 2
_MAX_CLIPPED_WORD_RATIO = 0.25

# The costs of a cut point, in decibels above the silence threshold.
_DISTANCE_COST_DB_PER_S = 40  # It moves 0.1 s from its ideal time to be 4 dB quieter.
_INTRUSION_COST_DB_PER_S = 1000  # For lying inside a word.
_NON_SILENT_COST_DB = 10  # For lying in any audio above the threshold, however faint.

_AUDIBLE_LEVEL_DB = 4  # Above the silence threshold.


class WordCutSide(NamedTuple):
    """One end of a run of deleted words.

    Attributes:
        deleted_word: The outermost deleted word.
        gap: The gap between that word and the nearest kept word.
        kept_word_duration_s: The duration of that kept word, or 0 if there is none.
    """

    deleted_word: Word
    gap: WordGap
    kept_word_duration_s: float


@dataclass(frozen=True)
class CutPointSelector:
    """Selects cut points among the frame boundaries of `grid`, by their level in `silence`."""

    grid: FrameGrid
    silence: SilenceProfile

    def select_pause_cut(self, silent_span: Span, pause_s: float) -> Span | None:
        """Return the cut that shortens `silent_span` to about `pause_s` seconds, if one is needed.

        No silence is kept at the very start or end of the recording.
        """
        trailing_s, leading_s = _split_pause(pause_s, silent_span.length, silent_span.length)
        is_at_start = silent_span.start <= 0
        is_at_end = silent_span.end >= self.grid.end_s
        ideal_start_s = 0 if is_at_start else silent_span.start + trailing_s
        ideal_end_s = self.grid.end_s if is_at_end else silent_span.end - leading_s
        if ideal_end_s - ideal_start_s < _MIN_PAUSE_CUT_S:
            return None

        min_start_s = min(ideal_start_s, silent_span.start + _MIN_TRAILING_SILENCE_S)
        max_start_s = 0 if is_at_start else ideal_end_s
        min_end_s = ideal_end_s if is_at_end else ideal_start_s
        max_end_s = max(ideal_end_s, silent_span.end - _MIN_LEADING_SILENCE_S)
        start_times = self.grid.get_times(min_start_s, max_start_s)
        end_times = self.grid.get_times(min_end_s, max_end_s)
        if len(start_times) == 0 or len(end_times) == 0:
            return None

        start_s = self.select_cut_point(start_times, ideal_start_s)
        end_s = self.select_cut_point(end_times, ideal_end_s)
        if end_s - start_s < MIN_SNAPPED_PAUSE_CUT_S:
            return None
        return Span(start_s, end_s)

    def select_word_cut(
        self, left: WordCutSide, right: WordCutSide, pause_s: float | None
    ) -> Span | None:
        """Return the cut that removes the words from `left` to `right`, or None if no frame fits.

        About `pause_s` seconds of the adjacent silence are kept, or all of it if that is None.
        """
        silence_before = _get_silence_before(left)
        silence_after = _get_silence_after(right)
        # At either end of the recording, there is no word to keep silence for.
        trailing_s = 0.0
        if silence_before is not None and silence_before.start > 0:
            trailing_s = _get_keepable_duration(silence_before, _ONSET_MARGIN_S)
        leading_s = 0.0
        if silence_after is not None and silence_after.end < self.grid.end_s:
            leading_s = _get_keepable_duration(silence_after, _DECAY_MARGIN_S)
        if pause_s is not None:
            trailing_s, leading_s = _split_pause(pause_s, trailing_s, leading_s)

        start_s = self._select_word_cut_start(left, silence_before, trailing_s)
        end_s = self._select_word_cut_end(right, silence_after, leading_s)
        if start_s is None or end_s is None:
            return None
        return Span(start_s, end_s)

    def select_cut_point(
        self, candidate_times: TimeArray, ideal_s: float, intrusions_s: TimeArray | float = 0
    ) -> float:
        """Return the quietest of `candidate_times`, preferring those near `ideal_s`.

        `intrusions_s` is how far each candidate lies inside a word; negative values cost nothing.
        """
        levels_db = self.silence.get_level_above_threshold(candidate_times)
        level_costs = np.where(levels_db > 0, levels_db + _NON_SILENT_COST_DB, 0)
        distance_costs = _DISTANCE_COST_DB_PER_S * np.abs(candidate_times - ideal_s)
        intrusion_costs = _INTRUSION_COST_DB_PER_S * np.maximum(0, intrusions_s)
        return float(candidate_times[np.argmin(level_costs + distance_costs + intrusion_costs)])

    def _select_word_cut_start(
        self, side: WordCutSide, silent_span: Span | None, kept_silence_s: float
    ) -> float | None:
        """Return the start of the cut at `side`, keeping `kept_silence_s` of any `silent_span`."""
        word = side.deleted_word
        min_start_s = max(side.gap.start, word.start - _ONSET_MARGIN_S)
        ideal_s = word.start
        if silent_span is not None:
            ideal_s = silent_span.start + kept_silence_s
            min_kept_s = min(kept_silence_s, _MIN_TRAILING_SILENCE_S)
            min_start_s = min(min_start_s, silent_span.start + min_kept_s)
        if min_start_s <= side.gap.start:
            # Where two words touch, the nearest frame may lie just inside the kept word.
            min_start_s -= min(
                _MAX_CLIPPED_END_S, side.kept_word_duration_s * _MAX_CLIPPED_WORD_RATIO
            )
        max_start_s = min(word.start + _MAX_RESIDUAL_S, word.middle - WORD_MIDPOINT_MARGIN_S)
        times = self.grid.get_times(min_start_s, max_start_s)
        if len(times) == 0:
            return None
        # Clipping the end of the kept word costs half as much as leaving part of the deleted word.
        intrusions_s = np.maximum(times - word.start, (side.gap.start - times) / 2)
        return self.select_cut_point(times, ideal_s, intrusions_s)

    def _select_word_cut_end(
        self, side: WordCutSide, silent_span: Span | None, kept_silence_s: float
    ) -> float | None:
        """Return the end of the cut at `side`, keeping `kept_silence_s` of any `silent_span`."""
        word = side.deleted_word
        max_end_s = min(side.gap.end, word.end + _DECAY_MARGIN_S)
        ideal_s = word.end + (max_end_s - word.end) * _MAX_MARGIN_RATIO
        if silent_span is not None:
            ideal_s = silent_span.end - kept_silence_s
            min_kept_s = min(kept_silence_s, _MIN_LEADING_SILENCE_S)
            max_end_s = min(silent_span.end, max(max_end_s, silent_span.end - min_kept_s))
        if max_end_s >= side.gap.end:
            # Where two words touch, the nearest frame may lie just inside the kept word.
            max_end_s += min(
                _MAX_CLIPPED_START_S, side.kept_word_duration_s * _MAX_CLIPPED_WORD_RATIO
            )
        min_end_s = max(word.end - _MAX_RESIDUAL_S, word.middle + WORD_MIDPOINT_MARGIN_S)
        times = self.grid.get_times(min_end_s, max_end_s)
        if len(times) == 0:
            return None
        intrusions_s = np.maximum(word.end - times, times - side.gap.end)
        return self.select_cut_point(times, ideal_s, intrusions_s)


def detect_audible_edges(silence: SilenceProfile, span: Span) -> tuple[bool, bool]:
    """Return whether `silence` measures audible audio at the start of `span`, and at its end."""
    levels_db = silence.get_level_above_threshold(np.array([span.start, span.end]))
    is_start_audible, is_end_audible = levels_db > _AUDIBLE_LEVEL_DB
    return bool(is_start_audible), bool(is_end_audible)


def extend_over_gap_audio(side: WordCutSide) -> WordCutSide:
    """Return the right `side` of a cut, with the audio in its gap assigned to the deleted word.

    Only the silence that leads into the kept word remains in the gap.
    """
    gap = side.gap
    silent_spans = [span for span in gap.silent_spans[-1:] if span.end >= gap.end - _DECAY_MARGIN_S]
    end_s = silent_spans[0].start if silent_spans else gap.end
    return side._replace(
        deleted_word=replace(side.deleted_word, end=end_s),
        gap=WordGap(end_s, gap.end, silent_spans),
    )


def _get_silence_before(side: WordCutSide) -> Span | None:
    """Return the silent span that leads up to the deleted word of `side`, if there is one."""
    spans = side.gap.silent_spans
    if spans and spans[-1].end >= side.deleted_word.start - _ONSET_MARGIN_S:
        return spans[-1]
    return None


def _get_silence_after(side: WordCutSide) -> Span | None:
    """Return the silent span that directly follows the deleted word of `side`, if there is one."""
    spans = side.gap.silent_spans
    if spans and spans[0].start <= side.deleted_word.end + _DECAY_MARGIN_S:
        return spans[0]
    return None


def _get_keepable_duration(silent_span: Span, margin_s: float) -> float:
    """Return the seconds of `silent_span` that remain beside a deleted word and its `margin_s`."""
    return silent_span.length - min(margin_s, silent_span.length * _MAX_MARGIN_RATIO)


def _split_pause(
    pause_s: float, max_trailing_s: float, max_leading_s: float
) -> tuple[float, float]:
    """Split `pause_s` into the silence to keep before a cut and the silence to keep after it.

    The first trails a kept word and is limited to `max_trailing_s`. The second leads into the next
    and is limited to `max_leading_s`. Each makes up for what the other lacks.
    """
    trailing_s = max(
        _MIN_TRAILING_SILENCE_S, pause_s * _TRAILING_PAUSE_RATIO, pause_s - max_leading_s
    )
    trailing_s = min(trailing_s, max_trailing_s)
    leading_s = min(max_leading_s, max(_MIN_LEADING_SILENCE_S, pause_s - trailing_s))
    return trailing_s, leading_s
