"""Tests that cuts fall on the true word boundaries, even if the transcript's times are wrong."""

import pytest

from helpers.common import EXAMPLE_VIDEO_PATH
from helpers.synthetic_audio import (
    get_removed_duration,
    get_removed_indices,
    plan_filler_cuts,
    write_synthetic_speech,
)
from tightcut.speech.timing import word_boundaries
from tightcut.speech.timing.transcript_offset import subtract_time_offset


def measure_cut_error(plan, words, filler_index):
    """Return the most seconds that `plan` keeps of the filler, or removes from one neighbor."""
    previous_word, filler, next_word = words[filler_index - 1 : filler_index + 2]
    residual_s = filler.end - filler.start - get_removed_duration(plan, filler.start, filler.end)
    return max(
        residual_s,
        get_removed_duration(plan, previous_word.start, previous_word.end),
        get_removed_duration(plan, next_word.start, next_word.end),
    )


@pytest.mark.parametrize("delay_s", [-0.2, 0.14])
def test_filler_cuts_with_shifted_times_remove_filler_and_keep_neighbors(monologues, delay_s):
    errors_s = []
    for path, words in monologues:
        plan = plan_filler_cuts(path, subtract_time_offset(words, -delay_s), "en")
        for index in range(1, len(words) - 1):
            if words[index].text == "um":
                errors_s.append(measure_cut_error(plan, words, index))
    assert len(errors_s) >= 4
    assert sum(error_s < 0.05 for error_s in errors_s) >= 0.8 * len(errors_s)


def test_filler_cuts_with_late_times_find_same_boundaries_as_with_exact_times(example_words):
    expected_plan = plan_filler_cuts(EXAMPLE_VIDEO_PATH, example_words, "en")
    plan = plan_filler_cuts(EXAMPLE_VIDEO_PATH, subtract_time_offset(example_words, -0.14), "en")
    removed_indices = get_removed_indices(expected_plan)
    assert removed_indices
    assert get_removed_indices(plan) == removed_indices
    for index in removed_indices:
        neighborhood = slice(index - 1, index + 2)
        for word, expected_word in zip(
            plan.words[neighborhood], expected_plan.words[neighborhood], strict=True
        ):
            assert word.start == pytest.approx(expected_word.start, abs=0.1)
            assert word.end == pytest.approx(expected_word.end, abs=0.1)


def test_filler_cuts_in_unknown_language_move_boundaries_to_silences(tmp_path):
    path = tmp_path / "talk.wav"
    words = write_synthetic_speech(path, "0.5 eins 0.1 um 0.1 zwei 0.5")
    plan = plan_filler_cuts(path, subtract_time_offset(words, -0.14), language="und")
    removed_s = [round(get_removed_duration(plan, word.start, word.end), 2) for word in words]
    assert removed_s == [0, 0.4, 0]


def test_filler_cuts_on_second_run_use_cached_alignments(example_words, monkeypatch):
    first_plan = plan_filler_cuts(EXAMPLE_VIDEO_PATH, example_words, "en")
    monkeypatch.delattr(word_boundaries, "align_words_to_audio")
    assert plan_filler_cuts(EXAMPLE_VIDEO_PATH, example_words, "en") == first_plan
