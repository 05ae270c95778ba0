"""Tests of the plan's derived values."""

import pytest
from msgspec.structs import replace

from tightcut.schema.plan import ChapterMark, Cut, Decision, Plan, SpeedChange
from tightcut.schema.transcript import Flag, Word

PLAN = Plan(words=(Word("Hi", 0, 1),), cuts=(Cut(1, 2),), speed_changes=(SpeedChange(3, 9, 4),))


@pytest.mark.parametrize(
    "changes",
    [
        {"cuts": ()},
        {"words": (Word("Hi", 0, 1, spelling="Hey"),)},
        {"play_order": (5, 0)},
        {"chapters": (ChapterMark(0, "Opening"),)},
        {"speed_changes": ()},
        {"speed_changes": (SpeedChange(3, 9, 8),)},
    ],
)
def test_has_same_output_with_change_to_what_plays_returns_false(changes):
    assert not PLAN.has_same_output(replace(PLAN, **changes))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"notes": ("A note.",)},
        {"flags": (Flag(0, 1, "suggestion", ""),)},
        {"decisions": (Decision(1, 2, "cut"),), "automatic_cuts": ()},
    ],
)
def test_has_same_output_with_change_only_to_metadata_returns_true(changes):
    assert PLAN.has_same_output(replace(PLAN, **changes))
