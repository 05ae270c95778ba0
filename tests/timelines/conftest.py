"""Fixtures for the tests of timelines."""

import pytest
from opentimelineio import schema
from opentimelineio.opentime import RationalTime

from helpers.timelines import make_otio_clip, make_otio_gap, make_time_range, write_otio_timeline


@pytest.fixture
def rough_otio_path(create_recording, tmp_path):
    """A 25 fps OpenTimelineIO sequence of 250 frames in tmp_path.

    It has a title on frames 10 to 80, a dissolve on 95 to 105, a disabled clip on 120 to 180 and a
    retimed clip from 200. One microphone's clip starts between two frames of its file.
    """
    main_camera_path = create_recording(options=("-timecode", "02:00:00:00"))
    side_camera_path = create_recording("50", name="side.mov")
    microphone_path = create_recording(None, channel_counts=(1,), name="mic.wav")

    def make_main_clip(start_frame, frame_count):
        return make_otio_clip(main_camera_path, start_frame, frame_count, origin_frame=180_000)

    offset = RationalTime(5, 25)
    dissolve = schema.Transition("Dissolve", schema.TransitionTypes.SMPTE_Dissolve, offset, offset)
    double_speed = schema.LinearTimeWarp(time_scalar=2)
    retimed_clip = make_otio_clip(side_camera_path, 20, 50, effects=[double_speed])
    title = schema.Clip("Title", schema.GeneratorReference("Text"), make_time_range(0, 70))
    disabled_clip = make_otio_clip(side_camera_path, 0, 60)
    disabled_clip.enabled = False
    return write_otio_timeline(
        tmp_path / "rough.otio",
        video=[
            [make_main_clip(10, 100), dissolve, make_main_clip(20, 100), retimed_clip],
            [make_otio_gap(10), title, make_otio_gap(40), disabled_clip],
        ],
        audio=[
            [make_main_clip(10, 100), make_main_clip(20, 125)],
            [make_otio_gap(30), make_otio_clip(microphone_path, 3.5, 140)],
        ],
    )
