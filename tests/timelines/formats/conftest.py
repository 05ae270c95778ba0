"""Fixtures for the tests of timeline formats."""

import sys

import pytest

from tightcut.schema.footage import Clip, Footage, Source, Track


@pytest.fixture
def multi_source_footage(create_recording):
    """A recording with a second camera that starts 0.4 s later, and a microphone 0.8 s earlier."""
    paths = (
        create_recording(),
        create_recording("50", name="side.mov"),
        create_recording(None, channel_counts=(1,), name="mic.wav"),
    )
    camera_clip = Clip(source_index=1, timeline_start_s=0.4, source_start_s=0, duration_s=5)
    microphone_clip = Clip(source_index=2, timeline_start_s=0, source_start_s=0.8, duration_s=5)
    tracks = (
        Track("video", (camera_clip,)),
        Track("audio", (camera_clip,)),
        Track("audio", (microphone_clip,)),
    )
    return Footage(tuple(map(Source.from_path, paths)), tracks)


@pytest.fixture
def drop_frame_recording_path(create_recording):
    """A 29.97 fps recording of 180 frames, whose timecode starts at frame 1,527,930."""
    return create_recording("30000/1001", options=("-timecode", "14:09:42;00"))


@pytest.fixture
def special_name_recording_path(create_recording):
    """A recording whose name has characters that are special in URLs, XML and command lines."""
    name = "-视频 #1 & 50%.mkv" if sys.platform == "win32" else "-视频 #1 & 50%: a?b.mkv"
    return create_recording(name=name)
