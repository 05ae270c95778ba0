"""Tests of the editing operations on a plan."""

from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.decision_plans import (
    AUTOMATIC_TEXT,
    REVIEWED_TEXT,
    apply_operation,
    create_automatic_plan,
    create_reviewed_plan,
    format_words,
    get_cut_word_indices,
)
from tightcut.decisions.merge import apply_decisions, record_manual_edits
from tightcut.decisions.plan_editor import PlanEditor
from tightcut.schema.plan import Cut, Plan
from tightcut.schema.plan_file import read_plan, write_plan
from tightcut.schema.spans import merge_spans, normalize_spans
from tightcut.schema.transcript import Word

WORD_COUNT = len(AUTOMATIC_TEXT.split())
WORD_RANGES = st.builds(
    lambda start_index, length: range(start_index, min(start_index + length, WORD_COUNT)),
    st.integers(0, WORD_COUNT - 1),
    st.integers(1, 5),
)


def test_saved_plan_stores_decisions_apart_from_automatic_cuts(tmp_path):
    write_plan(create_reviewed_plan(), tmp_path / "plan.json")
    plan = read_plan(tmp_path / "plan.json")
    assert format_words(plan) == REVIEWED_TEXT
    assert plan.automatic_cuts == create_automatic_plan().cuts
    decisions = record_manual_edits(plan).decisions
    assert [(decision.action, decision.spoken_text) for decision in decisions] == [
        ("keep", "um"),
        ("cut", "a"),
        ("keep", "the"),
        ("spell", "cubernetes"),
    ]


def test_keep_words_leaves_pause_among_them_shortened():
    words = (Word("one", 0, 1), Word("two", 5, 6), Word("three", 6, 7))
    plan = Plan(words=words, cuts=(Cut(1.2, 4.8, "pause"),))
    cut_plan = apply_operation(plan, PlanEditor.cut_words, range(2))
    assert cut_plan.cuts == (Cut(0, 6, "manual"),)
    assert apply_operation(cut_plan, PlanEditor.keep_words, range(2)).cuts == plan.cuts


def test_redo_automatic_cuts_after_disable_cut_reason_leaves_no_decision():
    plan = create_automatic_plan()
    restored_plan = apply_operation(plan, PlanEditor.disable_cut_reason, "filler")
    assert get_cut_word_indices(restored_plan) == set()
    redone_plan = apply_operation(restored_plan, PlanEditor.redo_automatic_cuts, "filler")
    assert merge_spans(redone_plan.cuts) == merge_spans(plan.cuts)
    assert redone_plan.decisions == ()


@settings(max_examples=150)
@given(st.lists(st.tuples(st.sampled_from(["cut", "keep"]), WORD_RANGES), min_size=1, max_size=8))
def test_random_operations_affect_only_their_words_and_survive_new_run(operations):
    plan = create_automatic_plan()
    expected_indices = get_cut_word_indices(plan)
    for action, word_range in operations:
        if action == "cut":
            plan = apply_operation(plan, PlanEditor.cut_words, word_range)
            expected_indices |= set(word_range)
        else:
            plan = apply_operation(plan, PlanEditor.keep_words, word_range)
            expected_indices -= set(word_range)
        assert get_cut_word_indices(plan) == expected_indices
        assert plan.cuts == normalize_spans(plan.cuts)
        assert record_manual_edits(plan).decisions == plan.decisions
    merged_plan = apply_decisions(create_automatic_plan(), plan.decisions)
    assert format_words(merged_plan) == format_words(plan)
