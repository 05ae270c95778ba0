"""The editing operations that a user can apply to the cuts and spellings of a plan."""

import math
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from tightcut.cuts.context import CutContext
from tightcut.cuts.placement import create_manual_cut
from tightcut.decisions.recorder import DecisionRecorder
from tightcut.schema.plan import Cut, Decision, MutedSpan, Plan
from tightcut.schema.spans import (
    TIME_DECIMALS,
    Span,
    find_overlapping_spans,
    find_span_at,
    group_adjacent_spans,
    intersect_spans,
)
from tightcut.support.ranges import group_sorted_indices

_MAX_ABSORBED_GAP_S = 0.6  # A shorter gap without words between two cuts is removed with them.
_MIN_CUT_REMAINDER_S = 0.2  # A shorter remainder of a cut is not worth a join.
_MIDPOINT_MARGIN_S = 1e-6  # A cut removes a word only if it ends after the word's midpoint.
_MIN_SPELLING_DURATION_S = 0.001  # A decision without duration would be ignored.
_MAX_KEPT_TAKE_CUT_FRACTION = 0.5  # A take counts as removed if more of its words are cut.


class PlanEditor(DecisionRecorder):
    """Applies a user's operations to a plan as decisions. `build_plan` returns the result."""

    def __init__(self, plan: Plan, cut_context: CutContext | None = None) -> None:
        """Start to edit `plan`, whose decisions must explain its cuts; see `record_manual_edits`.

        With `cut_context`, new cuts are fitted to the audio. Without it, they follow word times.
        """
        super().__init__(plan)
        self._cut_context = cut_context

    def cut_words(self, word_range: range) -> None:
        """Cut the words at the indices `word_range`."""
        cut = self._create_word_cut(word_range)
        # Words can overlap, so the first and last midpoints need not be the outermost ones.
        midpoints_s = [self.words[index].middle for index in word_range]
        start_s = min(cut.start, *midpoints_s)
        end_s = max(cut.end, max(midpoints_s) + _MIDPOINT_MARGIN_S)
        span = self._absorb_adjacent_gaps(Span(start_s, end_s), preserve_decisions=False)
        self._record_on_words(Decision(span.start, span.end, "cut"))
        self._cut_enclosed_muted_spans(span)

    def keep_words(self, word_range: range) -> None:
        """Restore the words at the indices `word_range`. Shortened pauses among them stay short."""
        start_s = self._find_restore_start(word_range.start)
        end_s = max(start_s, self._find_restore_end(word_range[-1]))
        pause_cuts = self._find_active_pause_cuts(start_s, end_s)
        self._record_on_words(Decision(start_s, end_s, "keep"))
        for pause_cut in pause_cuts:
            self.reset_span(pause_cut)

    def cut_span(self, start_s: float, end_s: float) -> None:
        """Cut exactly the time from `start_s` to `end_s` seconds."""
        self.record_decision(
            Decision(start_s, max(start_s, end_s), "cut", is_exact=True, is_user_created=True)
        )

    def keep_span(self, start_s: float, end_s: float) -> None:
        """Restore everything that is cut from `start_s` to `end_s` seconds."""
        if start_s >= end_s:
            return
        for cut in find_overlapping_spans(self.cuts, start_s, end_s):
            decision = Decision(max(start_s, cut.start), min(end_s, cut.end), "keep", is_exact=True)
            restores_entire_cut = start_s <= cut.start and cut.end <= end_s
            if restores_entire_cut:
                self._record_on_words(decision)
            else:
                self.record_decision(decision)

    def disable_cut_reason(self, reason: str) -> None:
        """Restore the cuts with `reason`, except automatic ones that the user has decided on."""
        matching_cuts = [cut for cut in self.cuts if cut.reason == reason]
        for cut in matching_cuts:
            decisions = find_overlapping_spans(self._cut_decisions, cut.start, cut.end)
            has_individual_decision = any(not decision.disabled_reason for decision in decisions)
            if reason == "manual" or not has_individual_decision:
                self._record_on_words(Decision(cut.start, cut.end, "keep", disabled_reason=reason))

    def enable_cut_reason(self, reason: str) -> None:
        """Revert `disable_cut_reason` for `reason`.

        If there is nothing to revert, the user restored the cuts one by one, and all are redone.
        """
        disabling_decisions = [
            decision for decision in self._cut_decisions if decision.disabled_reason == reason
        ]
        if not disabling_decisions:
            self.redo_automatic_cuts(reason)
        for decision in disabling_decisions:
            if reason == "manual":  # There is no automatic cut to return to.
                self._record_on_words(
                    Decision(decision.start, decision.end, "cut", is_user_created=True)
                )
            else:
                self.reset_span(decision)

    def redo_automatic_cuts(self, reason: str, start_s: float = 0, end_s: float = math.inf) -> bool:
        """Redo the restored automatic cuts with `reason` that overlap `start_s` to `end_s` seconds.

        Returns:
            Whether there was any such cut.
        """
        restored_cuts = [
            cut
            for cut in find_overlapping_spans(self._automatic_cuts, start_s, end_s)
            if cut.reason == reason and not find_span_at(self.cuts, cut.middle)
        ]
        for cut in restored_cuts:
            self.reset_span(cut)
        return bool(restored_cuts)

    def select_take(
        self, take: range, disfluency_indices: Iterable[int], other_takes: Sequence[range]
    ) -> None:
        """Keep one take of a line, and cut the others.

        Selecting the take that tightcut chose needs no decision, so that is tried first.

        Args:
            take: The word indices of the take to keep.
            disfluency_indices: The words that stay cut if `take` has to be restored.
            other_takes: The word indices of each other take of the line.
        """
        if self._is_take_removed(take):
            self._reset_takes([take, *other_takes])
        if self._is_take_removed(take):
            self.keep_words(take)
            indices_in_take = (index for index in disfluency_indices if index in take)
            for word_range in group_sorted_indices(indices_in_take):
                self.cut_words(word_range)
        for other_take in other_takes:
            if self._compute_cut_fraction(other_take) < 1:
                self.cut_words(other_take)

    def find_join_at(self, time_s: float) -> Span | None:
        """Return the span of the cut at `time_s` seconds and of the cuts that touch it, or None."""
        joins = [Span(group[0].start, group[-1].end) for group in group_adjacent_spans(self.cuts)]
        return find_span_at(joins, time_s)

    def resize_join(self, join: Span, start_s: float, end_s: float) -> None:
        """Move the edges of the removed span `join` to `start_s` and `end_s` seconds.

        A muted span at one of the edges moves with it.
        """
        muted_spans = intersect_spans(self.build_plan().muted_spans, join.start, join.end)
        self.record_decision(Decision(min(join.start, start_s), start_s, "keep", is_exact=True))
        self.record_decision(Decision(end_s, max(join.end, end_s), "keep", is_exact=True))
        remaining_cuts = find_overlapping_spans(self.cuts, start_s, end_s)
        is_manual = all(cut.reason == "manual" for cut in remaining_cuts)
        self.record_decision(
            Decision(start_s, end_s, "cut", is_exact=True, is_user_created=is_manual)
        )
        moved_spans = [_move_with_edges(span, join, start_s, end_s) for span in muted_spans]
        for span in moved_spans:
            for part in intersect_spans([span], start_s, end_s):
                self.record_decision(
                    Decision(part.start, part.end, "cut", is_exact=True, fill=part.fill)
                )

    def set_spelling(self, word_range: range, text: str) -> None:
        """Make captions show `text` for the words at the indices `word_range`.

        Empty `text` restores the transcribed text. An older spelling that covers any of the words
        is removed entirely.
        """
        words = list(self.words)
        for index in self._extend_to_spelling_edges(word_range):
            words[index] = replace(words[index], spelling=None)
        if text:
            for index in word_range:
                spelling = text if index == word_range.start else ""
                words[index] = replace(words[index], spelling=spelling)
        self.words = tuple(words)

        start_s = words[word_range[0]].start
        end_s = max(words[word_range[-1]].end, start_s + _MIN_SPELLING_DURATION_S)
        spoken_text = self._get_spoken_text(word_range)
        self.record_decision(Decision(start_s, end_s, "spell", text=text, spoken_text=spoken_text))

    def merge_decision(self, decision: Decision) -> None:
        """Record a "cut" or "keep" `decision` that was made in a plan with other automatic cuts.

        Its span is widened where it would leave a very short clip or cut beside it.
        """
        span: Span = decision
        if decision.action != "cut":
            span = self._absorb_cut_remainders(decision)
        elif not decision.is_exact:
            span = self._absorb_adjacent_gaps(decision, preserve_decisions=True)
        self.record_decision(replace(decision, start=span.start, end=span.end))

    def _record_on_words(self, decision: Decision) -> None:
        self.record_decision(self._anchor_to_words(decision))

    def _create_word_cut(self, word_range: range) -> Cut:
        return create_manual_cut(self._plan, word_range, self._cut_context)

    def _cut_enclosed_muted_spans(self, span: Span) -> None:
        """Cut each short muted span that the new cut `span` leaves between two cuts."""
        neighbors = find_overlapping_spans(
            self._cut_decisions, span.start - _MIDPOINT_MARGIN_S, span.end + _MIDPOINT_MARGIN_S
        )
        for decision in neighbors:
            if decision.fill and decision.length < _MAX_ABSORBED_GAP_S:
                join = self.find_join_at(decision.start)
                if join and join.start < decision.start and decision.end < join.end:
                    self.record_decision(replace(decision, fill=None, created_at=0))

    def _absorb_adjacent_gaps(self, span: Span, *, preserve_decisions: bool) -> Span:
        """Return `span`, which is to be cut, extended across short wordless gaps to other cuts.

        With `preserve_decisions`, a gap that the user has decided on is not absorbed.
        """

        def can_absorb_gap(start_s: float, end_s: float) -> bool:
            if start_s >= end_s or self.find_word_range(start_s, end_s):
                return False
            return not (preserve_decisions and self._has_decision(start_s, end_s))

        nearby_cuts = find_overlapping_spans(
            self.cuts, span.start - _MAX_ABSORBED_GAP_S, span.end + _MAX_ABSORBED_GAP_S
        )
        previous_end_s = max(
            (cut.end for cut in nearby_cuts if cut.start < span.start), default=span.start
        )
        next_start_s = min(
            (cut.start for cut in nearby_cuts if cut.end > span.end), default=span.end
        )
        start_s = previous_end_s if can_absorb_gap(previous_end_s, span.start) else span.start
        end_s = next_start_s if can_absorb_gap(span.end, next_start_s) else span.end
        return Span(start_s, end_s)

    def _absorb_cut_remainders(self, span: Span) -> Span:
        """Return `span`, which is to be kept, extended over what little it would leave of a cut."""
        start_s = span.start
        end_s = span.end
        for cut in find_overlapping_spans(self.cuts, span.start, span.end):
            if cut.start < start_s and self._is_negligible_remainder(cut.start, start_s):
                start_s = cut.start
            if cut.end > end_s and self._is_negligible_remainder(end_s, cut.end):
                end_s = cut.end
        return Span(start_s, end_s)

    def _is_negligible_remainder(self, start_s: float, end_s: float) -> bool:
        return (
            end_s - start_s < _MIN_CUT_REMAINDER_S
            and not self.find_word_range(start_s, end_s)
            and not self._has_decision(start_s, end_s)
        )

    def _has_decision(self, start_s: float, end_s: float) -> bool:
        return bool(find_overlapping_spans(self._cut_decisions, start_s, end_s))

    def _find_restore_start(self, word_index: int) -> float:
        """Return the time in seconds from which to restore, so that `word_index` plays first."""
        word = self.words[word_index]
        cut = find_span_at(self.cuts, word.middle)
        if cut is None:
            trimming_cuts = find_overlapping_spans(self.cuts, word.start, word.middle)
            return max([word.start, *(trimming_cut.end for trimming_cut in trimming_cuts)])
        earlier_cut_words = range(self.find_word_range(cut.start, cut.end).start, word_index)
        if not earlier_cut_words:
            return cut.start
        return min(self._create_word_cut(earlier_cut_words).end, word.middle)

    def _find_restore_end(self, word_index: int) -> float:
        """Return the time in seconds up to which to restore, so that `word_index` plays last."""
        word = self.words[word_index]
        cut = find_span_at(self.cuts, word.middle)
        if cut is None:
            trimming_cuts = find_overlapping_spans(self.cuts, word.middle, word.end)
            return min([word.end, *(trimming_cut.start for trimming_cut in trimming_cuts)])
        later_cut_words = range(word_index + 1, self.find_word_range(cut.start, cut.end).stop)
        if not later_cut_words:
            return cut.end
        return max(self._create_word_cut(later_cut_words).start, word.middle + _MIDPOINT_MARGIN_S)

    def _find_active_pause_cuts(self, start_s: float, end_s: float) -> list[Cut]:
        """Return the parts from `start_s` to `end_s` of automatic pause cuts that are still cut."""
        pause_cuts = [
            cut
            for cut in find_overlapping_spans(self._automatic_cuts, start_s, end_s)
            if cut.reason == "pause" and not self.find_word_range(cut.start, cut.end)
        ]
        return [
            part
            for part in intersect_spans(pause_cuts, start_s, end_s)
            if find_overlapping_spans(self.cuts, part.start, part.end)
        ]

    def _reset_takes(self, takes: Sequence[range]) -> None:
        """Reset the decisions that affect no word before the first of `takes` or after the last."""
        start_index = min(take.start for take in takes)
        stop_index = max(take.stop for take in takes)
        start_s = self.words[start_index].start
        end_s = self.words[stop_index - 1].end
        for decision in find_overlapping_spans(self._cut_decisions, start_s, end_s):
            decided_words = self.find_word_range(decision.start, decision.end)
            if start_index <= decided_words.start and decided_words.stop <= stop_index:
                self.reset_span(decision)

    def _is_take_removed(self, take: range) -> bool:
        return self._compute_cut_fraction(take) > _MAX_KEPT_TAKE_CUT_FRACTION

    def _compute_cut_fraction(self, word_range: range) -> float:
        """Return the fraction of the words at the indices `word_range` that are cut."""
        cut_count = sum(
            1 for index in word_range if find_span_at(self.cuts, self.words[index].middle)
        )
        return cut_count / len(word_range)

    def _extend_to_spelling_edges(self, word_range: range) -> range:
        """Return `word_range` extended so that it splits no spelling that covers several words."""
        start_index = word_range.start
        while start_index > 0 and self.words[start_index].spelling == "":
            start_index -= 1
        stop_index = word_range.stop
        while stop_index < len(self.words) and self.words[stop_index].spelling == "":
            stop_index += 1
        return range(start_index, stop_index)


def _move_with_edges(span: MutedSpan, join: Span, start_s: float, end_s: float) -> MutedSpan:
    """Return `span`, which lies in `join`, for the same join from `start_s` to `end_s` seconds."""
    if (span.start, span.end) == (join.start, join.end):
        return replace(span, start=start_s, end=end_s)
    if span.start == join.start:
        return replace(span, start=start_s, end=round(start_s + span.length, TIME_DECIMALS))
    if span.end == join.end:
        return replace(span, start=max(0, round(end_s - span.length, TIME_DECIMALS)), end=end_s)
    return span
