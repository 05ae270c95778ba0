"""An edit point, whether its edges are uncertain, and the other cuts that could replace it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tightcut.audio.silence import SilenceProfile
from tightcut.cuts.context import CutContext
from tightcut.cuts.cut_points import detect_audible_edges
from tightcut.cuts.frame_grid import WORD_MIDPOINT_MARGIN_S
from tightcut.schema.plan import Cut
from tightcut.schema.spans import Span
from tightcut.schema.transcript import Word

_WORD_CLEARANCE_S = 0.04  # A word that is nearer than this to a cut touches it.
_SHRINK_DISTANCES_S = (0.06, 0.14, 0.3)  # How far an edge retreats from a damaged word, in turn.
# How far an edge advances into a word that touches the cut, in turn. The first is inaudible. The
# first copy of a repeat is short, so the aligner can assign most of it to the word before.
_FILLER_EXTEND_DISTANCES_S = (0.045, 0.125)
_STUTTER_EXTEND_DISTANCES_S = (0.1, 0.22)
_MAX_BREATH_S = 0.6
# A recognizer identifies a word from less of it than a listener accepts, so this much must remain.
_MIN_REMAINING_WORD_S = 0.14
_MIN_REMAINING_WORD_RATIO = 0.6
_MAX_CLICK_HOPS = 4

# A closure or a glottal stop separates two words. It is a minimum of the level near an edge that
# lies this far below the audio on each side.
_MIN_DIP_DEPTH_DB = 8
_MAX_DIP_DISTANCE_S = 0.03
_DIP_CONTEXT_HOPS = 12


@dataclass(frozen=True)
class EditPoint:
    """One join in the output.

    Attributes:
        cuts: The adjacent cuts that form it.
        words_before: The nearby kept words before it, in order.
        removed_words: The words that the cuts remove.
        words_after: The nearby kept words after it, in order.
        has_filler: Whether the first or the last removed word is a filler.
        is_forced: Whether the user removed any of the words.
    """

    cuts: Sequence[Cut]
    words_before: Sequence[Word]
    removed_words: Sequence[Word]
    words_after: Sequence[Word]
    has_filler: bool
    is_forced: bool

    @property
    def span(self) -> Span:
        """The source time that the cuts remove."""
        return Span(self.cuts[0].start, self.cuts[-1].end)

    @property
    def has_stutter(self) -> bool:
        """Whether any of the cuts removes a stutter."""
        return any(cut.reason == "stutter" for cut in self.cuts)

    @property
    def has_disfluency(self) -> bool:
        """Whether a filler or a stutter is removed."""
        return self.has_filler or self.has_stutter


def is_uncertain_cut(edit_point: EditPoint, context: CutContext) -> bool:
    """Return whether `edit_point` removes a disfluency that may continue beyond its edges.

    That is the case if an edge lies in continuous speech, or if there is audio between an edge
    and the kept word.
    """
    if not edit_point.has_disfluency:
        return False
    span = edit_point.span
    gaps = [(word.end + _WORD_CLEARANCE_S, span.start) for word in edit_point.words_before[-1:]]
    gaps += [(span.end, word.start - _WORD_CLEARANCE_S) for word in edit_point.words_after[:1]]
    if any(_detect_continuous_edges(edit_point, context.silence)):
        return True
    return any(_has_audible_signal(context.silence, start_s, end_s) for start_s, end_s in gaps)


def iter_longer_spans(edit_point: EditPoint, context: CutContext) -> Iterator[Span]:
    """Yield ever longer cuts for `edit_point`, on the frame grid of `context`.

    They include an adjacent breath. An edge enters a kept word only if it lies in continuous
    speech, where the boundary of the two words is uncertain.
    """
    span = edit_point.span
    is_start_continuous, is_end_continuous = _detect_continuous_edges(edit_point, context.silence)
    distances_s = _FILLER_EXTEND_DISTANCES_S
    if edit_point.has_stutter:
        distances_s = _STUTTER_EXTEND_DISTANCES_S
    tried_spans = {span}
    for distance_s in distances_s:
        start_s = _extend_start(edit_point, context, distance_s if is_start_continuous else 0)
        end_s = _extend_end(edit_point, context, distance_s if is_end_continuous else 0)
        start_times_s = context.grid.get_times(start_s, span.start).tolist()
        end_times_s = context.grid.get_times(span.end, end_s).tolist()
        longer_span = Span(
            min(start_times_s, default=span.start), max(end_times_s, default=span.end)
        )
        if longer_span not in tried_spans:
            tried_spans.add(longer_span)
            yield longer_span


def iter_shorter_spans(
    edit_point: EditPoint, context: CutContext, *, move_start: bool, move_end: bool
) -> Iterator[Span]:
    """Yield ever shorter cuts that still contain the middle of each removed word."""
    span = edit_point.span
    middles_s = [word.middle for word in edit_point.removed_words] or [span.middle]
    latest_start_s = middles_s[0] - WORD_MIDPOINT_MARGIN_S
    earliest_end_s = middles_s[-1] + WORD_MIDPOINT_MARGIN_S
    for distance_s in _SHRINK_DISTANCES_S:
        start_s = span.start + distance_s if move_start else span.start
        end_s = span.end - distance_s if move_end else span.end
        start_times_s = context.grid.get_times(start_s, latest_start_s)
        end_times_s = context.grid.get_times(earliest_end_s, end_s)
        if len(start_times_s) > 0 and len(end_times_s) > 0:
            yield Span(float(start_times_s[0]), float(end_times_s[-1]))


def _detect_continuous_edges(edit_point: EditPoint, silence: SilenceProfile) -> tuple[bool, bool]:
    """Return whether the start of `edit_point`, and its end, lies neither in silence nor a dip."""
    span = edit_point.span
    is_start_audible, is_end_audible = detect_audible_edges(silence, span)
    return (
        is_start_audible and not _is_at_dip(silence, span.start),
        is_end_audible and not _is_at_dip(silence, span.end),
    )


def _is_at_dip(silence: SilenceProfile, time_s: float) -> bool:
    """Return whether the level in `silence` rises from a deep minimum near `time_s` seconds."""
    hops = silence.get_hop_slice(time_s - _MAX_DIP_DISTANCE_S, time_s + _MAX_DIP_DISTANCE_S)
    dip_index = hops.start + int(silence.levels_db[hops].argmin())
    min_peak_db = silence.levels_db[dip_index] + _MIN_DIP_DEPTH_DB
    levels_before_db = silence.levels_db[max(0, dip_index - _DIP_CONTEXT_HOPS) : dip_index + 1]
    levels_after_db = silence.levels_db[dip_index : dip_index + _DIP_CONTEXT_HOPS]
    is_silent = silence.level_above_threshold_db[dip_index] < 0
    has_fall = is_silent or levels_before_db.max() >= min_peak_db
    return bool(has_fall and levels_after_db.max() >= min_peak_db)


def _has_audible_signal(silence: SilenceProfile, start_s: float, end_s: float) -> bool:
    """Return whether `silence` measures more than a click from `start_s` to `end_s` seconds."""
    is_audible = silence.level_above_threshold_db[silence.get_hop_slice(start_s, end_s)] > 0
    return start_s < end_s and int(is_audible.sum()) > _MAX_CLICK_HOPS


def _extend_start(edit_point: EditPoint, context: CutContext, distance_s: float) -> float:
    """Return an earlier start: up to `distance_s` into a touching word, or before a breath."""
    start_s = edit_point.span.start
    if not edit_point.words_before:
        return start_s
    word = edit_point.words_before[-1]
    if start_s - word.end < _WORD_CLEARANCE_S:
        return word.end - min(distance_s, _get_max_clipped_duration(word))
    if _has_audible_signal(context.silence, word.end + _WORD_CLEARANCE_S, start_s):
        return max(word.end + max(0, _WORD_CLEARANCE_S - distance_s), start_s - _MAX_BREATH_S)
    return start_s


def _extend_end(edit_point: EditPoint, context: CutContext, distance_s: float) -> float:
    """Return a later end: up to `distance_s` into a touching word, or after a breath."""
    end_s = edit_point.span.end
    if not edit_point.words_after:
        return end_s
    word = edit_point.words_after[0]
    if word.start - end_s < _WORD_CLEARANCE_S:
        return word.start + min(distance_s, _get_max_clipped_duration(word))
    if _has_audible_signal(context.silence, end_s, word.start - _WORD_CLEARANCE_S):
        return min(word.start - max(0, _WORD_CLEARANCE_S - distance_s), end_s + _MAX_BREATH_S)
    return end_s


def _get_max_clipped_duration(word: Word) -> float:
    """Return the seconds that a cut may remove from the kept `word`."""
    duration_s = word.end - word.start
    return max(0, duration_s - max(_MIN_REMAINING_WORD_S, _MIN_REMAINING_WORD_RATIO * duration_s))
