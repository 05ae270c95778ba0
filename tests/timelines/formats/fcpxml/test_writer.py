"""Tests that new FCPXML documents are valid, and that Final Cut can import them."""

import re
import shlex
import subprocess

import pytest

from helpers.common import invoke_ffmpeg, require_program, require_shared_path
from helpers.timelines import (
    capture_messages,
    export_to_path,
    make_plan_with_cuts,
    parse_rational_seconds,
    read_main_track_clips,
    read_xml_root,
)
from tightcut.schema.footage import Clip, Footage, Source, Track
from tightcut.schema.transcript import Flag


def make_second_stream_footage(recording_path):
    """Return a sequence that plays the video of `recording_path` and its second audio stream."""
    clip_times_s = {"timeline_start_s": 1, "source_start_s": 0, "duration_s": 4}
    tracks = (
        Track("video", (Clip(source_index=0, **clip_times_s),)),
        Track("audio", (Clip(source_index=0, **clip_times_s, stream_index=1),)),
    )
    return Footage((Source.from_path(recording_path),), tracks, frame_rate="25")


@pytest.mark.parametrize("keep_removed", [False, True])
def test_fcpxml_of_any_footage_is_valid_by_apple_dtd(
    create_recording,
    drop_frame_recording_path,
    special_name_recording_path,
    multi_source_footage,
    tmp_path,
    keep_removed,
):
    dtd_path = require_shared_path("data/timelines/fcpxml_1.10.dtd")
    xmllint = [require_program("xmllint"), "--noout", "--dtdvalid", dtd_path]
    two_stream_path = create_recording(channel_counts=(2, 1))
    sources = [
        drop_frame_recording_path,
        create_recording(None, channel_counts=(1,), name="talk.wav"),
        create_recording("120"),
        special_name_recording_path,
        two_stream_path,
        multi_source_footage,
        make_second_stream_footage(two_stream_path),
    ]
    for source in sources:
        plan = make_plan_with_cuts(source, (1, 2), (4, 4.4), flags=(Flag(3, 3.5, "doubt", "<&>"),))
        path = export_to_path(plan, tmp_path / "cut.fcpxml", keep_removed=keep_removed)
        result = subprocess.run([*xmllint, path], capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("frame_rate", "editor", "expected_rate"),
    [
        ("15", None, 30),
        ("16", None, 24),
        ("48", None, 50),
        ("48", "resolve", 48),
        ("144", None, 120),
    ],
)
def test_fcpxml_has_project_at_standard_rate_and_asset_at_file_rate(
    create_recording, tmp_path, frame_rate, editor, expected_rate
):
    plan = make_plan_with_cuts(create_recording(frame_rate, duration_s=2), (0.5, 1))

    root = read_xml_root(export_to_path(plan, tmp_path / "cut.fcpxml", editor=editor))

    def get_frame_rate(tag):
        format_id = root.find(f".//{tag}").get("format")
        return 1 / parse_rational_seconds(
            root.find(f".//*[@id='{format_id}']").get("frameDuration")
        )

    assert get_frame_rate("sequence") == expected_rate
    assert get_frame_rate("asset") == int(frame_rate)
    for clip in root.iter("asset-clip"):
        assert (parse_rational_seconds(clip.get("offset")) * expected_rate).is_integer()
        assert (parse_rational_seconds(clip.get("start")) * int(frame_rate)).is_integer()


@pytest.mark.parametrize(
    ("frame_rate", "name", "options", "expected_video_codec"),
    [
        ("30", "it's OBS.mkv", "-c:a aac", "copy"),
        ("30", "talk.webm", "-c:v libvpx -deadline realtime -c:a libopus", "prores_ks"),
        ("30", "talk.mp4", "-c:a libopus", "copy"),
        ("30", "talk.ts", "-c:a aac", "copy"),
        (None, "talk.flac", "-c:a flac", None),
    ],
)
def test_fcpxml_of_unsupported_media_gives_command_that_converts_it(
    create_recording, tmp_path, frame_rate, name, options, expected_video_codec
):
    path = create_recording(frame_rate, duration_s=1, name=name, options=tuple(options.split()))
    with capture_messages() as messages:
        first_path = export_to_path(make_plan_with_cuts(path, (0.4, 0.6)), tmp_path / "a.fcpxml")
    (message,) = messages
    command, media_option = map(shlex.split, re.findall("`(.*?)`", message))
    assert media_option == ["--media", command[-1]]
    assert (
        expected_video_codec is None or command[command.index("-c:v") + 1] == expected_video_codec
    )

    invoke_ffmpeg(*command[1:])

    plan = make_plan_with_cuts(path.parent / command[-1], (0.4, 0.6))
    with capture_messages() as messages:
        second_path = export_to_path(plan, tmp_path / "b.fcpxml")
    assert messages == []
    assert read_main_track_clips(second_path, 30) == read_main_track_clips(first_path, 30)
