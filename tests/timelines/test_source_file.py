"""Tests the timecodes and frame rates of source files from cameras that break the conventions."""

import shutil
import struct
from fractions import Fraction

import av
import pytest

from helpers.barcode_video import H264_OPTIONS, create_barcode_video
from helpers.timelines import (
    export_to_path,
    make_plan_with_cuts,
    read_main_track_clips,
    read_xml_root,
)
from tightcut.media.probe import probe_media
from tightcut.timelines.sources import SourceFile

# The bytes from the type of a "tmcd" sample description to its flags.
TIMECODE_FLAGS_OFFSET = 16


def copy_with_timecode_track(source_path, path, start_frame, flags, time_scale, frame_ticks):
    """Copy the movie `source_path` to `path`, with new values in its timecode track.

    Bit 0 of `flags` means drop-frame. The track's rate is `time_scale` / `frame_ticks`.
    """
    data = bytearray(source_path.read_bytes())
    with av.open(str(source_path)) as container:
        sample_offset = container.streams.data[0].index_entries[0].pos
    struct.pack_into(">I", data, sample_offset, start_frame)
    flags_offset = data.index(b"tmcd", data.rindex(b"stsd")) + TIMECODE_FLAGS_OFFSET
    nominal_rate = round(time_scale / frame_ticks)
    struct.pack_into(">3IB", data, flags_offset, flags, time_scale, frame_ticks, nominal_rate)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(
    ("frame_rate", "track_values", "expected_start_frame"),
    [
        pytest.param("60000/1001", (107_912, 1, 30_000, 1001), 215_824, id="half rate, drop-frame"),
        pytest.param("50", (90_010, 0, 25, 1), 180_020, id="half rate"),
        pytest.param("24", (1_000_000, 1, 24, 1), 1_000_000, id="drop-frame flag at 24"),
        pytest.param("30", (2_100_000, 1, 30, 1), 2_100_000, id="drop-frame flag at 30"),
    ],
)
def test_export_with_timecode_track_starts_at_its_frame_count(
    create_recording, tmp_path, frame_rate, track_values, expected_start_frame
):
    recording_path = create_recording(frame_rate, options=("-timecode", "01:00:00:00"))
    source_path = copy_with_timecode_track(recording_path, tmp_path / "a.mov", *track_values)
    plan = make_plan_with_cuts(source_path)
    for suffix in (".otio", ".fcpxml"):
        timeline_path = export_to_path(plan, tmp_path / f"a{suffix}")
        _, source_frame, _ = read_main_track_clips(timeline_path, Fraction(frame_rate))[0]
        assert source_frame == expected_start_frame


def test_export_with_timecode_only_in_metadata_starts_at_zero_for_final_cut(
    create_recording, tmp_path
):
    """Sony cameras write such files, and Final Cut does not read their timecode."""
    options = "-metadata timecode=10:00:00:00 -write_tmcd 0 -movflags use_metadata_tags"
    recording_path = create_recording(options=tuple(options.split()))
    plan = make_plan_with_cuts(shutil.copy(recording_path, tmp_path / "a.mov"))

    for editor, expected_start in ((None, "0s"), ("resolve", "900000/25s")):
        root = read_xml_root(export_to_path(plan, tmp_path / "a.fcpxml", editor=editor))
        assert root.find(".//asset").get("start") == expected_start
        assert root.find(".//asset-clip").get("start") == expected_start

    _, source_frame, _ = read_main_track_clips(export_to_path(plan, tmp_path / "a.otio"), 25)[0]
    assert source_frame == 900_000


@pytest.mark.parametrize("duration_s", [3, 12])
def test_source_file_with_bursts_of_decode_timestamps_has_true_frame_rate(tmp_path, duration_s):
    burst_filter = "setts=pts=PTS:dts=(N-mod(N\\,3)-5)*3000+mod(N\\,3)*9:time_base=1/90000"
    time_base_options = "-enc_time_base 1/90000 -video_track_timescale 90000"
    options = f"{H264_OPTIONS} {time_base_options} -bsf:v {burst_filter}"
    source_path = create_barcode_video(tmp_path / "a.mp4", options, duration_s)
    with av.open(str(source_path)) as container:
        entry, next_entry = list(container.streams.video[0].index_entries)[3:5]
        assert next_entry.timestamp - entry.timestamp == 9

    assert probe_media(source_path).video.frame_rate == 30
    assert SourceFile.from_path(source_path).frame_rate == 30
