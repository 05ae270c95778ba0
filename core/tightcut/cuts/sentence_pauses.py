"""Keeps a pause between two sentences where the removed words were all that separated them.

Some frames at one edge of the cut stay, muted and filled with room tone. They extend the shot
beside them, so they add no edit point and no flash frame.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from tightcut.audio.spectra import LEVEL_HOP_S
from tightcut.cuts.context import CutContext
from tightcut.cuts.gaps import NOISE_FLUCTUATION_DB
from tightcut.cuts.planner import DEFAULT_PAUSE_S
from tightcut.cuts.room_tone import RoomToneFinder, assign_room_tones, list_clip_edges
from tightcut.schema.muting import apply_removed_spans, list_exact_spans
from tightcut.schema.plan import Cut, MutedSpan, Plan
from tightcut.schema.spans import (
    Span,
    find_overlapping_spans,
    find_span_at,
    intersect_spans,
    merge_spans,
    normalize_spans,
    subtract_spans,
)
from tightcut.schema.transcript import Flag, Word, WordFinder
from tightcut.support.ranges import find_true_runs
from tightcut.text.words import is_sentence_end, quote_words

_MAX_PAUSE_S = 0.5  # For any longer, the speaker would be seen to talk without a voice.
_MIN_PAUSE_RATIO = 0.6  # A join that has this much of the target pause is left as it is.
_FLAGGED_PAUSE_RATIO = 0.3  # Below this, the sentences collide.
_PAUSE_BELOW_SPEECH_DB = 26  # A breath or a reverberation at this level is heard as a pause.
_MIN_CUT_REMAINDER_S = 0.12  # Saving less is not worth a jump in the video.
_EDGE_TOLERANCE_S = 1e-4  # Covers the rounding error of stored times.


class _KeptSpan(NamedTuple):
    """A `span` that plays with its own audio, in the `block` of the play order."""

    span: Span
    block: Span


class _Join(NamedTuple):
    """The output between two consecutive kept words that has an edit point.

    Attributes:
        previous_index: The index of the word before it.
        next_index: The index of the word after it.
        kept_spans: What plays, from the span of the first word to that of the second.
    """

    previous_index: int
    next_index: int
    kept_spans: Sequence[_KeptSpan]


class _CutEdge(NamedTuple):
    """The part of a removed span that one block has, beside kept audio at its start or its end."""

    cut: Cut
    is_at_start: bool


def add_sentence_pauses(plan: Plan, context: CutContext) -> Plan:
    """Return the automatic `plan` with muted spans at the joins of sentences that need a pause.

    A join for which the recording of `context` has no room tone gets a flag instead.
    """
    planner = _PausePlanner(plan, context)
    muted_spans = []
    flags = list(plan.flags)
    for join in planner.iter_joins():
        if muted_span := planner.create_muted_span(join):
            muted_spans.append(muted_span)
        elif flag := planner.create_collision_flag(join):
            flags.append(flag)
    flags.sort(key=lambda flag: flag.start)
    plan = replace(plan, automatic_muted_spans=normalize_spans(muted_spans), flags=tuple(flags))
    return apply_removed_spans(plan, plan.removed_spans)


def update_sentence_pauses(plan: Plan, old_plan: Plan, context: CutContext | None) -> Plan:
    """Return `plan` with new muted spans at the joins that differ from those of `old_plan`.

    Room tone that the changes removed is replaced too. Without a `context`, nothing is done.
    """
    if context is None or plan.has_same_output(old_plan):
        return plan
    old_edit_points = set(_iter_edit_points(_list_kept_spans(old_plan, context.grid.end_s)))
    planner = _PausePlanner(plan, context)
    changed_joins = [
        join
        for join in planner.iter_joins()
        if not old_edit_points.issuperset(_iter_edit_points(join.kept_spans))
    ]
    changed_spans = merge_spans(
        edge.cut for join in changed_joins for edge in planner.list_cut_edges(join)
    )
    muted_spans = [
        span
        for span in plan.automatic_muted_spans
        if not find_overlapping_spans(changed_spans, span.start, span.end)
    ]
    muted_spans += filter(None, map(planner.create_muted_span, changed_joins))
    plan = replace(plan, automatic_muted_spans=normalize_spans(muted_spans))
    plan = apply_removed_spans(plan, plan.removed_spans)
    return replace(plan, muted_spans=assign_room_tones(plan, context))


class _PausePlanner:
    """Plans the muted spans for the removed spans of `plan`, in the recording of `context`."""

    def __init__(self, plan: Plan, context: CutContext) -> None:
        self._plan = plan
        self._context = context
        self._removed_spans = plan.removed_spans
        self._exact_cut_spans = list_exact_spans(plan, "cut")
        self._exact_kept_spans = list_exact_spans(plan, "keep")
        self._room_tone_finder = RoomToneFinder(plan, context)
        pause_s = DEFAULT_PAUSE_S if context.pause_s is None else context.pause_s
        self._target_pause_s = min(pause_s, _MAX_PAUSE_S)

    def iter_joins(self) -> Iterator[_Join]:
        """Yield the joins in play order."""
        kept_spans = _list_kept_spans(self._plan, self._context.grid.end_s)
        word_finder = WordFinder(self._plan.words)
        word_ranges = [word_finder.find_word_range(span.start, span.end) for span, _ in kept_spans]
        spoken_indices = [index for index, word_range in enumerate(word_ranges) if word_range]
        for first, last in pairwise(spoken_indices):
            yield _Join(word_ranges[first][-1], word_ranges[last][0], kept_spans[first : last + 1])

    def list_cut_edges(self, join: _Join) -> list[_CutEdge]:
        """Return the removed span on each side of each edit point of `join`, if there is one."""
        edges = []
        for before, after in pairwise(join.kept_spans):
            for kept, time_s, is_at_start in (
                (before, before.span.end, True),
                (after, after.span.start - _EDGE_TOLERANCE_S, False),
            ):
                if cut := find_span_at(self._removed_spans, time_s):
                    parts = intersect_spans([cut], kept.block.start, kept.block.end)
                    edges += [_CutEdge(part, is_at_start) for part in parts]
        return edges

    def create_muted_span(self, join: _Join) -> MutedSpan | None:
        """Return the muted span that gives `join` its pause, if it needs one and one fits."""
        pause_s = self._measure_sentence_pause(join)
        if pause_s >= _MIN_PAUSE_RATIO * self._target_pause_s:
            return None
        missing_s = self._target_pause_s - pause_s
        spans = [self._select_frames(edge, missing_s) for edge in self.list_cut_edges(join)]
        span = min(filter(None, spans), key=self._rank_frames, default=None)
        room_tone = self._room_tone_finder.find_room_tone(span) if span else None
        if span is None or room_tone is None:
            return None
        return MutedSpan(span.start, span.end, span.reason, room_tone=room_tone)

    def create_collision_flag(self, join: _Join) -> Flag | None:
        """Return a flag for `join` if its two sentences have almost no pause between them."""
        if self._measure_sentence_pause(join) >= _FLAGGED_PAUSE_RATIO * self._target_pause_s:
            return None
        cut = self.list_cut_edges(join)[0].cut
        quoted_text = quote_words([self._plan.words[join.previous_index].text])
        note = f"No pause follows {quoted_text}, and none could be made of room tone."
        return Flag(cut.start, cut.end, "no pause", note)

    def _measure_sentence_pause(self, join: _Join) -> float:
        """Return the seconds of the longest pause in `join`, without any muted span.

        The result is infinite unless `join` removes words from between two sentences.
        """
        has_word_cut = any(edge.cut.reason != "pause" for edge in self.list_cut_edges(join))
        if not has_word_cut or not self._is_between_sentences(join):
            return np.inf
        words = self._plan.words
        spans = [kept.span for kept in join.kept_spans]
        spans[0] = _clamp_span(spans[0], words[join.previous_index].middle, spans[0].end)
        spans[-1] = _clamp_span(spans[-1], spans[-1].start, words[join.next_index].middle)
        silence = self._context.silence
        max_level_db = silence.speech_level_db - _PAUSE_BELOW_SPEECH_DB
        masks = []
        for span in spans:
            hops = silence.get_hop_slice(span.start, span.end)
            is_silent = silence.level_above_threshold_db[hops] < NOISE_FLUCTUATION_DB
            masks.append(is_silent | (silence.levels_db[hops] < max_level_db))
        run_lengths = np.diff(find_true_runs(np.concatenate(masks)))
        return float(run_lengths.max(initial=0) * LEVEL_HOP_S)

    def _is_between_sentences(self, join: _Join) -> bool:
        """Return whether a sentence or a turn ends at `join`, or with its last removed word."""
        words = self._plan.words
        previous_word = words[join.previous_index]
        next_word = words[join.next_index]
        if previous_word.speaker != next_word.speaker or is_sentence_end(_get_text(previous_word)):
            return True
        last_removed_word = words[join.next_index - 1]
        return is_sentence_end(last_removed_word.text) and not _get_text(next_word)[:1].islower()

    def _select_frames(self, edge: _CutEdge, duration_s: float) -> Cut | None:
        """Return about `duration_s` seconds of frames at `edge`, or None if none may be muted."""
        cut = edge.cut
        if find_overlapping_spans(
            self._exact_kept_spans, cut.start - _EDGE_TOLERANCE_S, cut.end + _EDGE_TOLERANCE_S
        ):
            return None  # The user chose where this cut starts or ends.
        span = cut
        if cut.length - duration_s >= _MIN_CUT_REMAINDER_S:
            times_s = self._context.grid.get_times(cut.start, cut.end)
            ideal_s = cut.start + duration_s if edge.is_at_start else cut.end - duration_s
            time_s = float(min(times_s, key=lambda time_s: abs(time_s - ideal_s), default=ideal_s))
            time_s = min(max(time_s, cut.start), cut.end)
            span = replace(cut, end=time_s) if edge.is_at_start else replace(cut, start=time_s)
        if span.length == 0 or find_overlapping_spans(self._exact_cut_spans, span.start, span.end):
            return None
        # The frames must continue the kept shot, so no clip may start or end between the two.
        shift_s = -_EDGE_TOLERANCE_S if edge.is_at_start else _EDGE_TOLERANCE_S
        shot_changes = find_overlapping_spans(
            self._shot_changes, span.start + shift_s, span.end + shift_s
        )
        return None if shot_changes else span

    def _rank_frames(self, span: Span) -> tuple[float, float]:
        """Return a key that is least for the longest `span`, and then for the one least spoken."""
        silence = self._context.silence
        levels_db = silence.levels_db[silence.get_hop_slice(span.start, span.end)]
        return -round(span.length, 2), float(levels_db.mean())

    @cached_property
    def _shot_changes(self) -> list[Span]:
        """An empty span at each time at which a clip starts or ends, in order."""
        return [Span(time_s, time_s) for time_s in list_clip_edges(self._context.footage)]


def _list_kept_spans(plan: Plan, duration_s: float) -> list[_KeptSpan]:
    """Return what `plan` keeps of the audio of footage of `duration_s` seconds, in play order."""
    removed_spans = plan.removed_spans
    blocks = [
        Span(min(start_s, duration_s), min(end_s, duration_s))
        for start_s, end_s in plan.play_blocks
    ]
    return [
        _KeptSpan(span, block)
        for block in blocks
        for span in subtract_spans(removed_spans, block.start, block.end)
    ]


def _iter_edit_points(kept_spans: Sequence[_KeptSpan]) -> Iterator[tuple[float, float]]:
    """Yield the source seconds before and after each edit point between `kept_spans`."""
    return ((before.span.end, after.span.start) for before, after in pairwise(kept_spans))


def _clamp_span(span: Span, start_s: float, end_s: float) -> Span:
    """Return the part of `span` from `start_s` to `end_s` seconds, or all if there is none."""
    return next(iter(intersect_spans([span], start_s, end_s)), span)


def _get_text(word: Word) -> str:
    """Return `word` as captions show it, because a correction may change its punctuation."""
    return word.spelling or word.text
