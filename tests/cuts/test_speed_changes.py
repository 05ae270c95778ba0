"""The modes of --silent, for a long silence in which the video shows typing."""

import pytest

import tightcut
from helpers.synthetic_audio import (
    get_removed_duration,
    mux_with_video,
    plan_filler_cuts,
    write_synthetic_speech,
)
from helpers.timelines import export_to_path, make_plan_with_cuts
from tightcut.cuts.speed_changes import expand_activity_spans
from tightcut.errors import InvalidOptionError
from tightcut.media.footage_tracks import create_time_map
from tightcut.run.summary import summarize_plan
from tightcut.schema.spans import Span

SCRIPT = "0.2 one 0.1 two. 8 three 0.1 four. 0.2"
SILENCE_START_S = 1.1
SILENCE_END_S = 9.1
FRAME_RATE = 25
TYPING_GRAPH = (
    f"color=white:s=640x360:r={FRAME_RATE}[page];color=black:s=200x8:r={FRAME_RATE}[line];"
    "[page][line]overlay=x='clip(8*floor(4*(t-8.25)),-200,0)':y=100"
)


@pytest.fixture(scope="module")
def screencast(tmp_path_factory):
    """The path and the words of a video in which a line is typed during the silence."""
    audio_path = tmp_path_factory.mktemp("screencast") / "talk.wav"
    words = write_synthetic_speech(audio_path, SCRIPT)
    return mux_with_video(audio_path, TYPING_GRAPH), words


@pytest.mark.parametrize("pause_s", [0.35, None])
def test_silent_speed_speeds_up_action_but_not_words(screencast, pause_s):
    path, words = screencast

    plan = plan_filler_cuts(path, words, pause=pause_s, silent="speed")

    (speed_change,) = plan.speed_changes
    assert 1.3 < speed_change.start < 1.6
    assert 8.6 < speed_change.end < 8.9
    assert speed_change.speed == 4
    start_frame = round(speed_change.start * FRAME_RATE, 3)
    assert start_frame % speed_change.speed == 0
    assert not plan.flags
    assert [segment.speed for segment in create_time_map(plan).segments] == [1, 4, 1]
    assert summarize_plan(plan, path, ()).cuts["sped up"].seconds == pytest.approx(5.4, abs=0.2)


@pytest.mark.parametrize("pause_s", [0.35, None])
def test_silent_cut_removes_action(screencast, pause_s):
    plan = plan_filler_cuts(*screencast, pause=pause_s, silent="cut")

    removed_s = get_removed_duration(plan, SILENCE_START_S, SILENCE_END_S)
    assert removed_s == pytest.approx(7.65, abs=0.1)
    assert not plan.flags
    assert not plan.speed_changes


def test_silent_default_keeps_and_flags_action(screencast):
    plan = plan_filler_cuts(*screencast)

    assert get_removed_duration(plan, SILENCE_START_S, SILENCE_END_S) == 0
    assert [flag.kind for flag in plan.flags] == ["silent action"]


def test_expand_activity_spans_excludes_only_long_waits():
    activities = [Span(14, 15), Span(21, 22), Span(40, 41)]
    assert expand_activity_spans(Span(10, 60), activities) == [Span(10, 24), Span(38, 43)]


def test_silent_speed_with_sequence_raises_invalid_option(screencast, tmp_path):
    path, _ = screencast
    sequence_path = export_to_path(make_plan_with_cuts(path), tmp_path / "rough.otio")
    with pytest.raises(InvalidOptionError, match="--silent speed"):
        tightcut.edit(sequence_path, silent="speed")
