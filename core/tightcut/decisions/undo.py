"""Undoing of changes in a way that other plans of the same recording respect."""

import time

from msgspec.structs import replace

from tightcut.decisions.layout import apply_layout_changes, compute_layout_changes
from tightcut.decisions.plan_editor import PlanEditor
from tightcut.decisions.recorder import (
    CHANGE_TIME_DECIMALS,
    CHANGE_TIME_STEP_S,
    get_next_change_time,
    list_user_changes,
)
from tightcut.schema.plan import Decision, DecisionReset, Plan
from tightcut.schema.spans import (
    Span,
    find_overlapping_spans,
    intersect_spans,
    merge_spans,
    normalize_spans,
)
from tightcut.schema.transcript import iter_spelling_ranges


def revert_to_plan(plan: Plan, target: Plan) -> Plan:
    """Return `target`, with the step from `plan` to it recorded as the latest change.

    Each span in which they differ gets a reset, and the decisions of `target` there are dated
    after it. They then win over any copies of the decisions of `plan`.
    """
    reset_time = get_next_change_time(plan, time.time())
    decision_time = round(reset_time + CHANGE_TIME_STEP_S, CHANGE_TIME_DECIMALS)
    differences = set(list_user_changes(plan)) ^ set(list_user_changes(target))
    changed_spans = normalize_spans(Span(change.start, change.end) for change in differences)
    decisions = []
    for decision in target.decisions:
        if find_overlapping_spans(changed_spans, decision.start, decision.end):
            decisions.append(replace(decision, created_at=decision_time))
        else:
            decisions.append(decision)
    new_resets = [DecisionReset(span.start, span.end, reset_time) for span in changed_spans]
    return replace(target, decisions=tuple(decisions), resets=(*plan.resets, *new_resets))


def revert_change(plan: Plan, before: Plan, after: Plan) -> Plan:
    """Return `plan` without the change from `before` to `after`, but with all later changes."""
    added_spans = set(after.automatic_muted_spans) - set(before.automatic_muted_spans)
    dropped_spans = set(before.automatic_muted_spans) - set(after.automatic_muted_spans)
    muted_spans = normalize_spans(set(plan.automatic_muted_spans) - added_spans | dropped_spans)
    editor = PlanEditor(replace(plan, automatic_muted_spans=muted_spans))
    _revert_cuts(editor, before, after)
    _revert_spellings(editor, before, after)
    newly_dismissed = set(after.dismissed_flags) - set(before.dismissed_flags)
    dismissed_flags = tuple(flag for flag in plan.dismissed_flags if flag not in newly_dismissed)
    reverted_plan = replace(editor.build_plan(), dismissed_flags=dismissed_flags)
    layout_changes = compute_layout_changes(after.layout, before.layout)
    return apply_layout_changes(reverted_plan, **layout_changes)


def _revert_cuts(editor: PlanEditor, before: Plan, after: Plan) -> None:
    """Restore in `editor` the decisions of `before`, wherever `after` changed the cuts."""
    old_decisions = sorted(
        (decision for decision in before.decisions if decision.action != "spell"),
        key=lambda decision: decision.start,
    )
    for span in _find_changed_spans(before, after):
        editor.reset_span(span)
        for decision in intersect_spans(old_decisions, span.start, span.end):
            editor.record_decision(replace(decision, created_at=editor.created_at))


def _find_changed_spans(before: Plan, after: Plan) -> list[Span]:
    """Return the spans that the change from `before` to `after` cut, kept or reset."""
    old_changes = set(list_user_changes(before))
    added_changes = [change for change in list_user_changes(after) if change not in old_changes]
    # Those with an earlier time are only the trimmed remainders of older decisions.
    change_time = max((change.created_at for change in added_changes), default=0)
    spans = []
    for change in added_changes:
        is_spelling = isinstance(change, Decision) and change.action == "spell"
        if change.created_at == change_time and not is_spelling:
            spans.append(change)
    return merge_spans(spans)


def _revert_spellings(editor: PlanEditor, before: Plan, after: Plan) -> None:
    """Restore in `editor` the spellings of `before`, wherever `after` has others."""
    respelled_indices = {
        index
        for index, word in enumerate(before.words)
        if word.spelling != after.words[index].spelling
    }
    if not respelled_indices:
        return
    for word_range in iter_spelling_ranges(before.words):
        if not respelled_indices.isdisjoint(word_range):
            editor.set_spelling(word_range, before.words[word_range.start].spelling or "")
