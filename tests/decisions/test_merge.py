"""Tests of the transfer of decisions to a plan with other cuts or another transcript."""

import pytest
from msgspec.structs import replace

from helpers.decision_plans import (
    REVIEWED_TEXT,
    apply_operation,
    create_automatic_plan,
    create_reviewed_plan,
    format_words,
)
from tightcut.decisions.merge import apply_decisions, record_manual_edits
from tightcut.decisions.plan_editor import PlanEditor
from tightcut.schema.plan import Cut, Decision
from tightcut.schema.spans import Span, merge_spans, normalize_spans
from tightcut.schema.transcript import Word


def test_apply_decisions_without_decisions_returns_equal_plan():
    assert apply_decisions(create_automatic_plan(), ()) == create_automatic_plan()


@pytest.mark.parametrize("shift_s", [0, 0.03, -0.14, 0.14, 0.25])
def test_apply_decisions_with_shifted_word_times_finds_same_words(shift_s):
    new_plan = create_automatic_plan(shift_s=shift_s)
    text = format_words(apply_decisions(new_plan, create_reviewed_plan().decisions))
    # Either of the two identical words may be the one that is restored.
    assert text.replace("the [the]", "[the] the") == REVIEWED_TEXT


def test_apply_decisions_with_differently_spelled_words_finds_same_words():
    new_plan = create_automatic_plan(
        "So, [Um,] we take A cup of [the] [the] flower and mix it with Cooper now."
    )
    split_word = (Word("Cooper", 5.2, 5.3), Word("netties", 5.3, 5.47))
    new_plan = replace(new_plan, words=(*new_plan.words[:14], *split_word, new_plan.words[15]))

    plan = apply_decisions(new_plan, create_reviewed_plan().decisions)

    assert format_words(plan).startswith("So, Um, we take [A] cup of [the] the flower")
    assert [word.spelling for word in plan.words[13:]] == [None, "Kubernetes", "", None]


def test_apply_decisions_with_cut_word_missing_from_transcript_cuts_its_time():
    new_plan = create_automatic_plan()
    missing_word = new_plan.words[4]
    new_plan = replace(new_plan, words=new_plan.words[:4] + new_plan.words[5:])

    plan = apply_decisions(new_plan, create_reviewed_plan().decisions)

    assert plan.cut_at(missing_word.middle)
    assert "take cup" in format_words(plan)


def test_apply_decisions_with_hand_written_decisions_changes_entire_words_in_order():
    decisions = [
        Decision(1.65, 2.4, "cut"),
        Decision(1.95, 2.1, "keep"),
        Decision(1.4, 1.5, "keep"),
    ]
    plan = apply_decisions(create_automatic_plan(), decisions)
    assert format_words(plan).startswith("So um [we] take [a] cup")
    assert plan.cut_at(1.61)


def test_record_manual_edits_after_review_gives_decisions_that_reproduce_cuts():
    reviewed_plan = create_reviewed_plan()
    edited_cuts = normalize_spans((*reviewed_plan.cuts[1:], Cut(4.0, 4.6)))
    decisions = record_manual_edits(replace(reviewed_plan, cuts=edited_cuts)).decisions

    plan = apply_decisions(create_automatic_plan(), decisions)

    assert merge_spans(plan.cuts) == merge_spans(edited_cuts)
    assert "[and] [mix]" in format_words(plan)


def test_apply_decisions_with_slightly_longer_pause_cut_restores_all_of_it():
    restored_plan = apply_operation(create_automatic_plan(), PlanEditor.disable_cut_reason, "pause")
    new_plan = replace(create_automatic_plan(), cuts=(Cut(0, 0.84, "pause"),))
    assert apply_decisions(new_plan, restored_plan.decisions).cuts == ()


def test_apply_decisions_with_resized_join_keeps_edge_and_reason():
    resized_plan = apply_operation(
        create_automatic_plan(), PlanEditor.resize_join, Span(0, 0.8), 0, 0.9
    )
    assert resized_plan.cuts[0] == Cut(0, 0.9, "pause")
    new_plan = replace(create_automatic_plan(), cuts=(Cut(0, 0.7, "pause"),))
    assert apply_decisions(new_plan, resized_plan.decisions).cuts == (Cut(0, 0.9, "pause"),)


def test_apply_decisions_with_empty_spelling_removes_automatic_spelling():
    plan = create_automatic_plan()
    plan = replace(plan, words=(replace(plan.words[0], spelling="Sew"), *plan.words[1:]))
    decisions = apply_operation(plan, PlanEditor.set_spelling, range(1), "").decisions
    assert apply_decisions(plan, decisions).words[0].spelling is None
