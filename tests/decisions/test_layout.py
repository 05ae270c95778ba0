"""Tests of changes to the layout of a plan, and of their merging into a new plan."""

import random

import pytest
from msgspec.structs import replace

from helpers.common import make_transcript
from tightcut.decisions.layout import (
    EarlierLayout,
    apply_layout_changes,
    get_user_layout_changes,
    merge_earlier_layouts,
    move_words,
)
from tightcut.decisions.undo import revert_change
from tightcut.errors import InvalidChangeError
from tightcut.export.captions.words import compute_output_words
from tightcut.media.footage_tracks import create_time_map
from tightcut.schema.footage import Footage, Source, SpeakerCamera
from tightcut.schema.plan import Plan, SpeedChange
from tightcut.schema.plan_file import read_plan, write_plan
from tightcut.schema.start_offset import apply_start_offsets

SPEAKER_1 = "Speaker 1"
SPEAKER_2 = "Speaker 2"
SPEAKER_3 = "Speaker 3"
WORD_COUNT = 12
TYPING = SpeedChange(10, 20, 4)
LONGER_TYPING = SpeedChange(9.8, 20.2, 4)
FASTER_TYPING = SpeedChange(10, 20, 8)
SCROLLING = SpeedChange(30, 40, 4)
WAITING = SpeedChange(50, 60, 16)


def create_plan_with_speakers(speakers):
    """Return a plan with one word for each name in `speakers`."""
    words = make_transcript(" ".join("w" * len(speakers))).words
    return Plan(
        words=tuple(replace(word, speaker=name) for word, name in zip(words, speakers, strict=True))
    )


def create_numbered_plan():
    """Return a plan of WORD_COUNT words, each of which has its own index as its text."""
    return Plan(words=make_transcript(" ".join(map(str, range(WORD_COUNT)))).words)


def move_list_items(order, moved_range, before_index):
    """Return the list of indices `order` with those in `moved_range` before `before_index`."""
    moved = [index for index in order if index in moved_range]
    others = [index for index in order if index not in moved_range]
    position = others.index(before_index) if before_index < len(order) else len(others)
    return [*others[:position], *moved, *others[position:]]


@pytest.mark.parametrize("seed", range(20))
def test_move_words_at_random_matches_same_moves_in_list(seed):
    rng = random.Random(seed)
    plan = create_numbered_plan()
    expected_order = list(range(WORD_COUNT))
    for _ in range(8):
        start_index = rng.randrange(WORD_COUNT)
        stop_index = rng.randint(start_index + 1, min(WORD_COUNT, start_index + 4))
        word_range = range(start_index, stop_index)
        before_index = rng.choice([i for i in range(WORD_COUNT + 1) if i not in word_range])
        expected_order = move_list_items(expected_order, word_range, before_index)
        plan = move_words(plan, word_range, before_index, cut_context=None)
        output_words = compute_output_words(plan, create_time_map(plan))
        assert [int(word.text) for word in output_words] == expected_order

    # Moving each word to the end in turn restores the spoken order.
    for index in range(WORD_COUNT):
        plan = move_words(plan, range(index, index + 1), WORD_COUNT, cut_context=None)
    assert plan.play_order == ()


@pytest.mark.parametrize("before_index", [-1, 3, WORD_COUNT + 1])
def test_move_words_to_invalid_index_raises_invalid_change(before_index):
    with pytest.raises(InvalidChangeError, match=f"word {before_index}"):
        move_words(create_numbered_plan(), range(2, 5), before_index, cut_context=None)


@pytest.mark.parametrize(
    ("automatic_order", "expected_order", "expected_note"),
    [
        ((2.04, 0), (1.0, 0), "Also kept as you left them: order."),
        ((3.3, 0), (3.3, 0), "This run's options replace your order."),
    ],
)
def test_merge_earlier_layouts_replaces_user_order_only_with_newly_requested_order(
    automatic_order, expected_order, expected_note
):
    plan = create_plan_with_speakers("A" * WORD_COUNT)
    earlier_plan = apply_layout_changes(replace(plan, play_order=(2.0, 0)), play_order=(1.0, 0))
    merged_plan = merge_earlier_layouts(
        replace(plan, play_order=automatic_order), [EarlierLayout(earlier_plan)]
    )
    assert merged_plan.play_order == expected_order
    assert merged_plan.notes == (expected_note,)


@pytest.mark.parametrize(
    ("new_speakers", "expected_speakers"),
    [
        ([SPEAKER_1] * 3 + [SPEAKER_2] * 3, ["Ann"] * 3 + [SPEAKER_2] * 3),
        (
            [SPEAKER_1, SPEAKER_2, SPEAKER_2] + [SPEAKER_1] * 3,
            [SPEAKER_2, "Ann", "Ann"] + [SPEAKER_2] * 3,
        ),
        (
            [SPEAKER_1, SPEAKER_1, SPEAKER_2] + [SPEAKER_3] * 3,
            ["Ann", "Ann", "Speaker 4"] + [SPEAKER_2] * 3,
        ),
        ([None] * 6, ["Ann"] * 3 + [SPEAKER_2] * 3),
        (["Cy"] * 3 + ["Di"] * 3, ["Cy"] * 3 + ["Di"] * 3),
    ],
)
def test_merge_earlier_layouts_copies_speaker_names_unless_new_names_are_given(
    new_speakers, expected_speakers
):
    earlier_plan = create_plan_with_speakers([SPEAKER_1] * 3 + [SPEAKER_2] * 3)
    earlier_plan = apply_layout_changes(earlier_plan, speakers=("Ann", SPEAKER_2))
    plan = merge_earlier_layouts(
        create_plan_with_speakers(new_speakers), [EarlierLayout(earlier_plan)]
    )
    assert [word.speaker for word in plan.words] == expected_speakers


def test_apply_layout_changes_with_renamed_speakers_keeps_their_cameras():
    footage = Footage(
        sources=(Source("a.mp4"), Source("b.mp4")),
        speaker_cameras=(SpeakerCamera(0, "A"), SpeakerCamera(1, "B")),
    )
    plan = replace(create_plan_with_speakers("AB"), footage=footage)
    plan = apply_layout_changes(plan, speakers=("B", "A"))
    assert plan.footage.speaker_cameras == (SpeakerCamera(0, "B"), SpeakerCamera(1, "A"))


def test_revert_change_of_speaker_name_keeps_later_play_order():
    original_plan = create_plan_with_speakers("AABB")
    renamed_plan = apply_layout_changes(original_plan, speakers=("Ann", "B"))
    reordered_plan = apply_layout_changes(renamed_plan, play_order=(0.6, 0))

    plan = revert_change(reordered_plan, before=original_plan, after=renamed_plan)

    assert plan.layout.speakers == ("A", "B")
    assert plan.play_order == (0.6, 0)
    assert plan.decisions == ()


@pytest.mark.parametrize(
    ("edited", "new_automatic", "expected"),
    [
        pytest.param([TYPING, SCROLLING], [], [], id="unedited"),
        pytest.param([SCROLLING], [LONGER_TYPING, SCROLLING], [SCROLLING], id="deleted"),
        pytest.param(
            [FASTER_TYPING, SCROLLING],
            [LONGER_TYPING, SCROLLING],
            [FASTER_TYPING, SCROLLING],
            id="modified",
        ),
        pytest.param([FASTER_TYPING, SCROLLING], [], [FASTER_TYPING], id="modified_then_disabled"),
        pytest.param(
            [TYPING, SCROLLING, WAITING], [LONGER_TYPING], [LONGER_TYPING, WAITING], id="added"
        ),
    ],
)
def test_merge_earlier_layouts_keeps_only_edited_speed_changes(
    edited, new_automatic, expected, tmp_path
):
    earlier_plan = merge_earlier_layouts(Plan(speed_changes=(TYPING, SCROLLING)), [])
    write_plan(replace(earlier_plan, speed_changes=tuple(edited)), tmp_path / "plan.json")
    new_plan = Plan(speed_changes=tuple(new_automatic))
    plan = merge_earlier_layouts(new_plan, [EarlierLayout(read_plan(tmp_path / "plan.json"))])
    assert list(plan.speed_changes) == expected


def test_merge_earlier_layouts_keeps_speed_change_of_plan_without_automatic_layout():
    earlier_plan = Plan(speed_changes=(TYPING,))
    reordered_plan = apply_layout_changes(earlier_plan, play_order=(5, 0))
    assert merge_earlier_layouts(Plan(), [EarlierLayout(earlier_plan)]).speed_changes == (TYPING,)
    assert merge_earlier_layouts(Plan(), [EarlierLayout(reordered_plan)]).speed_changes == (TYPING,)


def test_new_start_offset_does_not_make_automatic_speed_change_count_as_edited():
    plan = Plan(footage=Footage((Source("a.mp4"),)), speed_changes=(TYPING,))
    shifted_plan = apply_start_offsets(merge_earlier_layouts(plan, []), [0.5])
    assert shifted_plan.speed_changes == (SpeedChange(10.5, 20.5, 4),)
    assert get_user_layout_changes(shifted_plan) == {}
