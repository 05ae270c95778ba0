"""Transfer of the user's decisions to a plan with other cuts or another transcript."""

import time
from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec.structs import replace
from rapidfuzz.distance import Indel

from tightcut.cuts.context import CutContext
from tightcut.decisions.plan_editor import PlanEditor
from tightcut.decisions.recorder import DecisionRecorder, get_next_change_time
from tightcut.schema.muting import apply_removed_spans
from tightcut.schema.plan import Decision, DecisionReset, MutedSpan, Plan
from tightcut.schema.transcript import Word, iter_spelling_ranges
from tightcut.text.words import concatenate_normalized_words, join_words

# How far two transcripts may disagree on the position of a word.
_MAX_DRIFT_S = 0.4
_MAX_DRIFT_WORDS = 3
_MIN_TEXT_SIMILARITY = 0.6  # From 0 to 1, for two transcriptions of the same words.


def apply_decisions(
    plan: Plan,
    changes: Sequence[Decision | DecisionReset],
    cut_context: CutContext | None = None,
) -> Plan:
    """Return `plan` with `changes` applied to its automatic cuts, in place of its own decisions.

    Args:
        plan: The plan to change. Its transcript may differ from the one that `changes` refer to.
        changes: The decisions and resets. They are applied in the order of their creation, and
            those without a time count as new.
        cut_context: If given, a cut that has to move is fitted to the audio.
    """
    if not changes and not plan.decisions:
        return plan
    editor = PlanEditor(_strip_decisions(plan), cut_context)
    current_time = editor.created_at
    resets = [change for change in changes if isinstance(change, DecisionReset)]

    def get_sort_key(change: Decision | DecisionReset) -> tuple[float, bool]:
        # One operation can make a decision and then reset a part of it, both with the same time.
        return change.created_at or current_time, isinstance(change, DecisionReset)

    for change in sorted(changes, key=get_sort_key):
        editor.created_at = change.created_at or current_time
        if isinstance(change, DecisionReset):
            editor.reset_span(change)
        elif change.action != "spell":
            _transfer_cut_decision(change, editor)
        elif not is_reset_later(change, resets):  # `reset_span` does not affect spellings.
            _transfer_spell_decision(change, editor)
    return editor.build_plan()


def record_manual_edits(plan: Plan, modified_at: float | None = None) -> Plan:
    """Return `plan` with a decision for each cut, muted span or spelling edited in its file.

    The new decisions have the file's Unix time `modified_at`, or by default the current time.
    """
    edited_spellings = _find_edited_spellings(plan)
    automatic_plan = _strip_decisions(plan)
    if not edited_spellings and not plan.decisions and plan.has_same_output(automatic_plan):
        return plan
    recorder = DecisionRecorder(automatic_plan)
    recorder.created_at = get_next_change_time(plan, modified_at or time.time())
    for decision in plan.decisions:
        recorder.record_decision(decision)
    edited_cuts = _find_cut_differences(expected=recorder.build_plan(), actual=plan)
    for decision in (*edited_cuts, *edited_spellings):
        recorder.record_decision(decision)
    return replace(plan, decisions=recorder.build_plan().decisions)


def iter_spelling_decisions(plan: Plan) -> Iterator[Decision]:
    """Yield, for each spelling in the words of `plan`, a decision that would produce it."""
    for word_range in iter_spelling_ranges(plan.words):
        first_word = plan.words[word_range[0]]
        last_word = plan.words[word_range[-1]]
        # The times of words are not validated, but those of a decision are.
        if first_word.spelling and 0 <= first_word.start < last_word.end:
            yield Decision(
                start=first_word.start,
                end=last_word.end,
                action="spell",
                text=first_word.spelling,
                spoken_text=join_words(plan.words[index].text for index in word_range),
            )


def is_reset_later(decision: Decision, resets: Sequence[DecisionReset]) -> bool:
    """Return whether one of `resets` is newer than `decision` and contains its midpoint."""
    return any(
        0 < decision.created_at < reset.created_at and reset.start <= decision.middle < reset.end
        for reset in resets
    )


def _strip_decisions(plan: Plan) -> Plan:
    """Return `plan` with only its automatic cuts, and without decisions or resets."""
    automatic_cuts = plan.baseline_cuts
    plan = replace(plan, automatic_cuts=automatic_cuts, decisions=(), resets=())
    return apply_removed_spans(plan, automatic_cuts)


def _find_edited_spellings(plan: Plan) -> list[Decision]:
    """Return a decision for each spelling in `plan` that is neither automatic nor recorded."""
    if plan.automatic_spellings is None:
        return []
    known_spellings = {
        (decision.start, decision.text) for decision in (*plan.automatic_spellings, *plan.decisions)
    }
    return [
        decision
        for decision in iter_spelling_decisions(plan)
        if (decision.start, decision.text) not in known_spellings
    ]


def _find_cut_differences(*, expected: Plan, actual: Plan) -> list[Decision]:
    """Return the exact decisions that make `expected` cut and mute what `actual` does."""
    spans = (*expected.cuts, *expected.muted_spans, *actual.cuts, *actual.muted_spans)
    edges_s = {edge for span in spans for edge in (span.start, span.end)}
    decisions = []
    for start_s, end_s in pairwise(sorted(edges_s)):
        decision = _describe_as_decision(actual, start_s, end_s)
        if decision != _describe_as_decision(expected, start_s, end_s):
            decisions.append(decision)
    return decisions


def _describe_as_decision(plan: Plan, start_s: float, end_s: float) -> Decision:
    """Return the exact decision that treats `start_s` to `end_s` as `plan` treats `start_s`."""
    cut = plan.cut_at(start_s)
    fill = cut.fill if isinstance(cut, MutedSpan) else None
    return Decision(start_s, end_s, "cut" if cut else "keep", is_exact=True, fill=fill)


def _transfer_spell_decision(decision: Decision, editor: PlanEditor) -> None:
    """Apply the "spell" `decision` to its words in `editor`, or else to the words in its span."""
    words_in_span = editor.find_word_range(decision.start, decision.end)
    word_range = _find_decision_words(decision, words_in_span, editor.words) or words_in_span
    if word_range:
        editor.set_spelling(word_range, decision.text)
    else:
        editor.record_decision(decision)  # A later transcript may have the words again.


def _transfer_cut_decision(decision: Decision, editor: PlanEditor) -> None:
    """Apply the "cut" or "keep" `decision` to its words in `editor`, or else to its span.

    The recording is the same, so a span that still contains its words keeps its edges.
    """
    words_in_span = editor.find_word_range(decision.start, decision.end)
    word_range = _find_decision_words(decision, words_in_span, editor.words)
    if not word_range:
        editor.merge_decision(decision)
        return
    if word_range == words_in_span and _is_fitted_to_audio(decision, word_range, editor.words):
        editor.merge_decision(decision)
    elif decision.action == "cut":
        editor.cut_words(word_range)
    else:
        editor.keep_words(word_range)


def _is_fitted_to_audio(decision: Decision, word_range: range, words: Sequence[Word]) -> bool:
    """Return whether the edges of `decision` on `word_range` were chosen from the audio.

    They were not if it was written by hand, or made at the word times of a plan without media.
    """
    word_edges_s = (words[word_range[0]].start, words[word_range[-1]].end)
    return bool(decision.spoken_text) and (decision.start, decision.end) != word_edges_s


def _find_decision_words(
    decision: Decision, words_in_span: range, words: Sequence[Word]
) -> range | None:
    """Return the indices in `words` of the words that `decision` was made on.

    The search starts from `words_in_span`, the indices within the span of `decision`. The result
    is None if the decision is exact, or if no similar words are at about that time.
    """
    if decision.is_exact:
        return None
    expected_text = concatenate_normalized_words([decision.spoken_text])
    if not expected_text or _get_normalized_text(words, words_in_span) == expected_text:
        return words_in_span

    def score_candidate(candidate: range) -> tuple[float, int]:
        """Return the text's similarity and, to break ties, the negated shift in words."""
        text = _get_normalized_text(words, candidate)
        start_shift = abs(candidate.start - words_in_span.start)
        stop_shift = abs(candidate.stop - words_in_span.stop)
        return Indel.normalized_similarity(expected_text, text), -(start_shift + stop_shift)

    start_indices = _find_nearby_boundaries(words, words_in_span.start, decision.start)
    stop_indices = _find_nearby_boundaries(words, words_in_span.stop, decision.end)
    candidates = (range(start, stop) for start in start_indices for stop in stop_indices)
    best_candidate = max(candidates, key=score_candidate)
    similarity, _ = score_candidate(best_candidate)
    return best_candidate if similarity >= _MIN_TEXT_SIMILARITY else None


def _get_normalized_text(words: Sequence[Word], word_range: range) -> str:
    return concatenate_normalized_words(words[index].text for index in word_range)


def _find_nearby_boundaries(words: Sequence[Word], boundary_index: int, time_s: float) -> list[int]:
    """Return the indices to which the boundary before `words[boundary_index]` may have drifted.

    It may cross up to _MAX_DRIFT_WORDS words, all within _MAX_DRIFT_S of `time_s` seconds.
    """
    min_index = max(0, boundary_index - _MAX_DRIFT_WORDS)
    max_index = min(len(words), boundary_index + _MAX_DRIFT_WORDS)
    nearby_indices = []
    for index in range(min_index, max_index + 1):
        crossed_words = words[min(index, boundary_index) : max(index, boundary_index)]
        if all(abs(word.middle - time_s) < _MAX_DRIFT_S for word in crossed_words):
            nearby_indices.append(index)
    return nearby_indices
