"""A property test of review sessions, with random plans and random sequences of changes."""

import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from tightcut.decisions.merge import apply_decisions, record_manual_edits
from tightcut.errors import InvalidChangeError
from tightcut.schema.plan import Cut, Plan
from tightcut.schema.plan_file import read_plan, write_plan
from tightcut.schema.spans import normalize_spans
from tightcut.schema.transcript import Word
from tightcut.service.changes import (
    CutRange,
    MoveCutEdge,
    Redo,
    RespellWords,
    RestoreRange,
    ShortenPause,
    ToggleCutsByReason,
    Undo,
)
from tightcut.service.session import ReviewSession

# Redo has an effect only directly after an effective undo, which is too rare to require.
REQUIRED_CHANGE_TYPES = {
    CutRange,
    RestoreRange,
    ShortenPause,
    ToggleCutsByReason,
    MoveCutEdge,
    RespellWords,
    Undo,
}


def make_interval(start, length):
    """Return the start and end of an interval of times or indices."""
    return start, start + length


def make_plan(word_spans, cut_spans_and_reasons):
    """Return a plan whose words may overlap or have no duration, and whose cuts lie anywhere."""
    words = tuple(Word(f"w{index}", *span) for index, span in enumerate(sorted(word_spans)))
    cuts = normalize_spans(Cut(*span, reason) for span, reason in cut_spans_and_reasons)
    return record_manual_edits(Plan(words=words, cuts=cuts))


TIMES_S = st.integers(0, 100).map(lambda tenths: tenths / 10)
SPANS = st.builds(make_interval, TIMES_S, st.sampled_from([0, 0.1, 0.3, 0.35, 2]))
WORD_RANGES = st.builds(make_interval, st.integers(0, 9), st.integers(1, 3))
REASONS = st.sampled_from(["pause", "filler", "manual"])
PLANS = st.builds(make_plan, st.lists(SPANS, max_size=12), st.lists(st.tuples(SPANS, REASONS)))
CHANGES = st.one_of(
    st.builds(CutRange, word_range=WORD_RANGES),
    st.builds(RestoreRange, word_range=WORD_RANGES),
    st.builds(CutRange, start_s=TIMES_S, end_s=TIMES_S),
    st.builds(RestoreRange, start_s=TIMES_S, end_s=TIMES_S),
    st.builds(ShortenPause, TIMES_S, TIMES_S),
    st.builds(ToggleCutsByReason, REASONS, st.booleans()),
    st.builds(MoveCutEdge, TIMES_S, st.sampled_from(["start", "end"]), TIMES_S),
    st.builds(RespellWords, WORD_RANGES, st.sampled_from(["", "new"])),
    st.sampled_from([Undo(), Redo()]),
)


def submit_change(session, change):
    """Submit `change` to the current edition of `session`, and return the result."""
    return session.submit_change(change, session.get_revision().edition_token)


def check_changes(plan, changes, plan_path):
    """Apply `changes` to `plan` at `plan_path`, check the invariants, and undo all of them.

    Return the changes that had an effect.
    """
    write_plan(plan, plan_path)
    effective_changes = []
    with closing(ReviewSession(plan_path)) as session:
        for change in changes:
            try:
                result = submit_change(session, change)
            except InvalidChangeError:
                continue
            assert result.edit.cuts == read_plan(plan_path).cuts
            if result.is_changed:
                effective_changes.append(change)

        # The decisions account for every cut, so there is no manual edit left to record.
        changed_plan = read_plan(plan_path)
        assert record_manual_edits(changed_plan).decisions == changed_plan.decisions
        replayed_cuts = apply_decisions(plan, changed_plan.decisions).cuts
        assert replayed_cuts == normalize_spans(replayed_cuts)

        for _ in effective_changes:
            submit_change(session, Undo())
        assert not session.get_edit_state().history.can_undo
    assert read_plan(plan_path) == plan
    return effective_changes


def test_random_changes_keep_plan_consistent_and_can_be_undone():
    effective_counts = Counter()

    @settings(max_examples=120)
    @given(PLANS, st.lists(CHANGES, min_size=5))
    def check_example(plan, changes):
        with tempfile.TemporaryDirectory() as directory:
            effective_changes = check_changes(plan, changes, Path(directory, "plan.json"))
        effective_counts.update(type(change) for change in effective_changes)

    check_example()
    assert effective_counts.keys() >= REQUIRED_CHANGE_TYPES
