"""The recording of decisions in a plan, and their effect on its cuts.

A decision to cut or keep replaces whatever was decided for its span before. Such decisions
therefore never overlap, and applying them to the automatic cuts reproduces the plan's cuts without
any analysis of the audio.
"""

import math
import time
from itertools import pairwise

from msgspec.structs import replace

from tightcut.schema.muting import apply_removed_spans
from tightcut.schema.plan import Cut, Decision, DecisionReset, Plan, merge_adjacent_cuts
from tightcut.schema.spans import Span, find_overlap_slice, find_overlapping_spans, intersect_spans
from tightcut.schema.transcript import WordFinder
from tightcut.text.words import join_words

CHANGE_TIME_DECIMALS = 3
CHANGE_TIME_STEP_S = 0.001  # The smallest interval between two changes.
_ADJACENCY_TOLERANCE_S = 1e-9  # Widens a search to include the cuts that touch its span.


class DecisionRecorder:
    """A mutable copy of a plan, to which decisions are applied at exactly their spans.

    Attributes:
        words: The plan's words, with their current spellings.
        cuts: The current `Plan.removed_spans`, which include what is only muted.
        created_at: The Unix time that new decisions and resets get.
    """

    def __init__(self, plan: Plan) -> None:
        """Copy `plan`, whose decisions must explain its cuts; see `record_manual_edits`."""
        self.words = plan.words
        self.cuts = list(plan.removed_spans)
        self.created_at = get_next_change_time(plan, time.time())
        self._plan = plan
        self._automatic_cuts = plan.baseline_cuts
        self._resets = list(plan.resets)
        self._word_finder = WordFinder(plan.words)
        decisions = sorted(plan.decisions, key=lambda decision: decision.start)
        self._cut_decisions = [decision for decision in decisions if decision.action != "spell"]
        self._spell_decisions = [decision for decision in decisions if decision.action == "spell"]

    def build_plan(self) -> Plan:
        """Return the plan with all changes so far."""
        plan = replace(
            self._plan,
            words=self.words,
            decisions=(*self._cut_decisions, *self._spell_decisions),
            automatic_cuts=self._automatic_cuts,
            resets=tuple(self._resets),
        )
        return apply_removed_spans(plan, self.cuts)

    def find_word_range(self, start_s: float, end_s: float) -> range:
        """Return the indices of the words whose midpoints lie from `start_s` to `end_s` seconds."""
        return self._word_finder.find_word_range(start_s, end_s)

    def record_decision(self, decision: Decision) -> None:
        """Store `decision` and update the cuts in its span. An empty span is ignored.

        A "spell" decision is only stored, and does not change `words`.
        """
        if decision.start >= decision.end:
            return
        decision = replace(decision, created_at=decision.created_at or self.created_at)
        if decision.action == "spell":
            self._store_spell_decision(decision)
        else:
            self._replace_decisions(decision, [decision])
            self._replace_cuts(decision, self._create_cuts(decision))

    def reset_span(self, span: Span) -> None:
        """Discard the decisions to cut or keep within `span`, and restore its automatic cuts."""
        self._replace_decisions(span, [])
        self._resets = [reset for reset in self._resets if not _contains_span(span, reset)]
        self._resets.append(DecisionReset(span.start, span.end, self.created_at))
        self._replace_cuts(span, intersect_spans(self._automatic_cuts, span.start, span.end))

    def _store_spell_decision(self, decision: Decision) -> None:
        """Add `decision` in place of the older spellings that it supersedes."""
        self._spell_decisions = [
            older
            for older in self._spell_decisions
            if not _is_spelling_superseded(older, newer=decision)
        ]
        self._spell_decisions.append(decision)

    def _create_cuts(self, decision: Decision) -> list[Cut]:
        """Return the cuts that the span of the "cut" or "keep" `decision` must have."""
        if decision.action == "keep":
            return []
        start_s = decision.start
        end_s = decision.end
        if decision.is_user_created or not decision.is_exact:
            return [Cut(start_s, end_s, "manual")]

        # The user moved the edges of existing cuts, which keep their reasons.
        resized_cuts = find_overlapping_spans(self.cuts, start_s, end_s)
        if not resized_cuts:
            resized_cuts = find_overlapping_spans(self._automatic_cuts, start_s, end_s)
        if not resized_cuts:
            return [Cut(start_s, end_s, "manual")]
        edges_s = [start_s, *(cut.start for cut in resized_cuts[1:]), end_s]
        return [
            Cut(cut_start_s, cut_end_s, cut.reason)
            for cut, (cut_start_s, cut_end_s) in zip(resized_cuts, pairwise(edges_s), strict=True)
        ]

    def _replace_decisions(self, span: Span, new_decisions: list[Decision]) -> None:
        """Make `new_decisions` the only ones within `span`, and trim those that cross its edges."""
        overlap = find_overlap_slice(self._cut_decisions, span.start, span.end)
        overlapping = self._cut_decisions[overlap]
        parts_before = self._update_spoken_texts(intersect_spans(overlapping, 0, span.start))
        parts_after = self._update_spoken_texts(intersect_spans(overlapping, span.end, math.inf))
        self._cut_decisions[overlap] = [*parts_before, *new_decisions, *parts_after]

    def _replace_cuts(self, span: Span, new_cuts: list[Cut]) -> None:
        """Make `new_cuts` the only cuts within `span`. Touching cuts with one reason are merged."""
        overlap = find_overlap_slice(
            self.cuts, span.start - _ADJACENCY_TOLERANCE_S, span.end + _ADJACENCY_TOLERANCE_S
        )
        overlapping = self.cuts[overlap]
        parts_before = intersect_spans(overlapping, 0, span.start)
        parts_after = intersect_spans(overlapping, span.end, math.inf)
        self.cuts[overlap] = merge_adjacent_cuts([*parts_before, *new_cuts, *parts_after])

    def _update_spoken_texts(self, trimmed_decisions: list[Decision]) -> list[Decision]:
        """Return `trimmed_decisions`, with those that apply to words anchored again."""
        return [
            decision if decision.is_exact else self._anchor_to_words(decision)
            for decision in trimmed_decisions
        ]

    def _anchor_to_words(self, decision: Decision) -> Decision:
        """Return `decision` with the text of the words in its span, or as exact if it has none."""
        spoken_text = self._get_spoken_text(self.find_word_range(decision.start, decision.end))
        return replace(decision, is_exact=not spoken_text, spoken_text=spoken_text)

    def _get_spoken_text(self, word_range: range) -> str:
        return join_words(self.words[index].text for index in word_range)


def list_user_changes(plan: Plan) -> list[Decision | DecisionReset]:
    """Return the decisions of `plan`, followed by its resets."""
    return [*plan.decisions, *plan.resets]


def get_next_change_time(plan: Plan, current_time: float) -> float:
    """Return the Unix time for a change to `plan` that is made at `current_time`.

    It is later than every change in `plan`, even if those were timed by a clock that was ahead.
    """
    last_change_time = max((change.created_at for change in list_user_changes(plan)), default=0)
    return round(max(current_time, last_change_time + CHANGE_TIME_STEP_S), CHANGE_TIME_DECIMALS)


def _contains_span(outer: Span, inner: Span) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end


def _is_spelling_superseded(older: Decision, *, newer: Decision) -> bool:
    """Return whether `older` contains the midpoint of `newer`, or lies within `newer`."""
    contains_midpoint = older.start <= newer.middle < older.end
    return contains_midpoint or newer.start <= older.start < older.end <= newer.end
