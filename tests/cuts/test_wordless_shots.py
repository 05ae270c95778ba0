"""A noise between two pauses never becomes a flash of video."""

from itertools import pairwise

import pytest

from helpers.synthetic_audio import (
    WORD_AMPLITUDE,
    generate_white_noise,
    get_remaining_gap,
    get_removed_duration,
    mux_with_video,
    plan_filler_cuts,
    write_synthetic_speech,
)
from tightcut.cuts.wordless_shots import MIN_SHOT_DURATION_S

NOISE_START_S = 2.0
NOISE_DURATION_S = 0.1
FAINT_NOISE_RATIO = 0.12  # Too loud for a breath, which is shortened with the silence.


def plan_pause_with_noise(tmp_path, script, amplitude_ratio):
    """Return the plan of a video of `script`, with a noise at NOISE_START_S."""
    audio_path = tmp_path / "talk.wav"
    noise = generate_white_noise(NOISE_DURATION_S) * WORD_AMPLITUDE * amplitude_ratio
    words = write_synthetic_speech(audio_path, script, extras=[(NOISE_START_S, noise)])
    return plan_filler_cuts(mux_with_video(audio_path), words)


def get_removed_noise_duration(plan):
    """Return the seconds of the noise that `plan` cuts."""
    return get_removed_duration(plan, NOISE_START_S, NOISE_START_S + NOISE_DURATION_S)


def test_faint_noise_between_pause_cuts_is_cut_and_keeps_pause(tmp_path):
    plan = plan_pause_with_noise(tmp_path, "0.1 one. 3 two. 0.1", FAINT_NOISE_RATIO)

    first_cut, second_cut = plan.cuts
    assert first_cut.end == second_cut.start
    assert get_removed_noise_duration(plan) == pytest.approx(NOISE_DURATION_S)
    assert get_remaining_gap(plan, *plan.words) == pytest.approx(0.35, abs=0.05)


@pytest.mark.parametrize(
    "script",
    ["0.1 one. 3 two. 0.1", "0.1 one. 2.05 two. 0.1", "0.1 one. 1.75 um 0.3 two. 0.1"],
    ids=["long pause", "short pause", "filler"],
)
def test_loud_noise_between_cuts_stays_in_longer_shot(tmp_path, script):
    plan = plan_pause_with_noise(tmp_path, script, amplitude_ratio=1)

    shot_durations_s = [next_cut.start - cut.end for cut, next_cut in pairwise(plan.cuts)]
    assert plan.cuts
    assert get_removed_noise_duration(plan) == 0
    assert not any(0 < duration_s < MIN_SHOT_DURATION_S for duration_s in shot_durations_s)
