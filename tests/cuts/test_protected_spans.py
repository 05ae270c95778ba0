"""Video on other tracks: a cutaway is protected from cuts, and a layer is shortened by them."""

import pytest
from opentimelineio import schema

from helpers.common import EXAMPLE_VIDEO_PATH
from helpers.example_sequence import (
    EXAMPLE_DURATION_S,
    EXAMPLE_FRAME_RATE,
    edit_with_example_transcript,
    find_longest_pause,
    make_file_clip,
    make_source_range,
    write_example_sequence,
)
from helpers.synthetic_audio import get_removed_duration
from helpers.timelines import list_track_clips, read_with_otio_adapter


@pytest.fixture(scope="module")
def baseline_plan():
    """The plan of the example without any other track."""
    return edit_with_example_transcript(EXAMPLE_VIDEO_PATH)


def test_edit_sequence_with_cutaway_over_pause_keeps_cutaway(
    tmp_path, create_recording, baseline_plan
):
    start_s, end_s = find_longest_pause(baseline_plan)
    duration_s = end_s - start_s
    video_items = [
        schema.Gap(source_range=make_source_range(start_s)),
        make_file_clip(create_recording(channel_counts=()), duration_s),
    ]
    sequence_path = write_example_sequence(tmp_path, video_items)

    edit_with_example_transcript(sequence_path, tmp_path / "tight.otio")

    cutaway_track = read_with_otio_adapter(tmp_path / "tight.otio").tracks[1]
    frame_counts = [count for _, _, count in list_track_clips(cutaway_track, EXAMPLE_FRAME_RATE)]
    assert frame_counts == [round(duration_s * EXAMPLE_FRAME_RATE)]


def test_edit_sequence_with_layer_over_all_speech_shortens_layer(tmp_path, baseline_plan):
    layer = schema.Clip("Grade", schema.GeneratorReference(), make_source_range(EXAMPLE_DURATION_S))
    sequence_path = write_example_sequence(tmp_path, [layer])
    long_phrase = " ".join(word.text for word in baseline_plan.words[5:50])

    plan = edit_with_example_transcript(sequence_path, tmp_path / "tight.otio", cut=[long_phrase])

    video_track, layer_track, *_ = read_with_otio_adapter(tmp_path / "tight.otio").tracks
    assert get_removed_duration(plan) > EXAMPLE_DURATION_S / 2
    assert layer_track.duration() == video_track.duration()
