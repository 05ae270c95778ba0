"""Tests of grouping the takes of repeated lines."""

import pytest

from helpers.common import require_shared_path
from helpers.edit_cases import parse_labeled_transcript, parse_marked_transcript, run_tightening
from tightcut.cuts.placement import create_cut_plan
from tightcut.schema.settings import TighteningSettings
from tightcut.service.takes import find_take_groups
from tightcut.text.words import join_words

MIN_TAKE_RECALL = 0.8
START_TOLERANCE_WORDS = 2


def create_offline_plan(transcript):
    """Return the plan that the offline editor makes for `transcript`."""
    return create_cut_plan(transcript, run_tightening(transcript, TighteningSettings()))


def create_plan_from_lines(lines):
    """Return the offline plan for `lines` that are spoken with a pause between each two."""
    return create_offline_plan(parse_marked_transcript(" ~ ".join(lines)))


def get_take_text(plan, take):
    """Return the text of `take`, which belongs to `plan`."""
    start_index, stop_index = take.word_range
    return join_words(word.text for word in plan.words[start_index:stop_index])


@pytest.mark.parametrize(
    "take_texts",
    [
        ["Today we build a small shelf from pine.", "Today we build a small shelf from oak."],
        [
            "The best part of it is our",
            "The best part of it is...",
            "The best part of it is the price.",
        ],
        ["The best part of it is the low price.", "The best part of it is the..."],
    ],
)
def test_find_take_groups_returns_one_take_for_each_attempt(take_texts):
    plan = create_plan_from_lines(["Hello there.", *take_texts, "Goodbye now."])
    (group,) = find_take_groups(plan)
    assert [get_take_text(plan, take) for take in group] == take_texts


def test_find_take_groups_without_retakes_returns_empty_list():
    plan = create_plan_from_lines(["We we went, um, home.", "Then we ate."])
    assert find_take_groups(plan) == []


def test_find_take_groups_on_real_speech_finds_most_cut_takes_without_overlap():
    cut_take_count = 0
    matched_take_count = 0
    for path in require_shared_path("cases/takes/real").glob("*.txt"):
        transcript, labels = parse_labeled_transcript(path.read_text(encoding="utf-8"))
        plan = create_offline_plan(transcript)
        word_ranges = [take.word_range for group in find_take_groups(plan) for take in group]
        boundaries = [index for word_range in word_ranges for index in word_range]
        assert boundaries == sorted(boundaries)

        for label in set(labels) - {0, None}:
            labeled_start_index = labels.index(label)
            if not plan.cut_at(plan.words[labeled_start_index + 1].middle):
                continue
            cut_take_count += 1
            distances = [abs(start_index - labeled_start_index) for start_index, _ in word_ranges]
            if any(distance <= START_TOLERANCE_WORDS for distance in distances):
                matched_take_count += 1

    print(f"{matched_take_count} of {cut_take_count} takes that were cut are found")
    assert cut_take_count > 0
    assert matched_take_count >= MIN_TAKE_RECALL * cut_take_count


def test_kept_take_includes_no_word_of_earlier_take():
    plan = create_plan_from_lines(
        [
            "The best part of it is the",
            "The best part of it is...",
            "The best part of it is the price.",
        ]
    )
    kept_mask = [not plan.cut_at(word.middle) for word in plan.words]
    assert kept_mask == [False] * 13 + [True] * 8
