"""Tests that every timeline format holds exactly the frames that the plan keeps.

A clip is compared as (timeline frame, source frame, frame count).
"""

import math
from fractions import Fraction
from itertools import pairwise

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from helpers.common import invoke_ffmpeg, require_shared_path
from helpers.timelines import (
    TIMELINE_SUFFIXES,
    export_to_path,
    list_track_clips,
    make_plan_with_cuts,
    pack_source_ranges,
    read_main_track_clips,
    read_with_otio_adapter,
)
from tightcut.errors import EmptyOutputError
from tightcut.media.footage_tracks import get_footage_frame_times
from tightcut.schema.plan import Cut
from tightcut.schema.spans import normalize_spans

CUTS = ((0, 0.21), (1.013, 1.5), (3.3, 4.777))
NTSC_FRAME_RATE = "30000/1001"
DURATION_TOLERANCE_FRAMES = 0.55


def compute_expected_clips(frame_rate, frame_count, cuts=CUTS, origin_frame=0):
    """Return the clips that `cuts`, in seconds, leave of `frame_count` frames at `frame_rate`.

    `origin_frame` is the timecode of the source's first frame.
    """
    cut_times_s = [Fraction(str(time_s)) for cut in cuts for time_s in cut]
    cut_frames = [math.ceil(time_s * Fraction(frame_rate)) for time_s in cut_times_s]
    boundaries = [0, *cut_frames, frame_count]
    ranges = zip(boundaries[::2], boundaries[1::2], strict=True)
    kept_ranges = [(start, stop) for start, stop in ranges if start < stop]
    return pack_source_ranges(kept_ranges, origin_frame)


def export_main_track_clips(plan, path, frame_rate):
    """Export `plan` to `path`, and return the clips of its main track at `frame_rate`."""
    return read_main_track_clips(export_to_path(plan, path), frame_rate)


@pytest.mark.parametrize("suffix", TIMELINE_SUFFIXES)
@pytest.mark.parametrize(
    "frame_rate", ["30", NTSC_FRAME_RATE, "24000/1001", "25", "60000/1001", "120"]
)
def test_export_at_any_frame_rate_has_kept_frames_without_gaps(
    create_recording, tmp_path, frame_rate, suffix
):
    plan = make_plan_with_cuts(create_recording(frame_rate), *CUTS)
    frame_count = len(get_footage_frame_times(plan.footage))
    clips = export_main_track_clips(plan, tmp_path / f"cut{suffix}", frame_rate)
    assert clips == compute_expected_clips(frame_rate, frame_count)


@pytest.mark.parametrize("suffix", TIMELINE_SUFFIXES)
def test_export_at_15_fps_has_kept_frames_at_30_fps_except_in_mlt(
    create_recording, tmp_path, suffix
):
    scale = 1 if suffix == ".mlt" else 2
    plan = make_plan_with_cuts(create_recording("15"), *CUTS)

    clips = export_main_track_clips(plan, tmp_path / f"cut{suffix}", 15 * scale)

    expected_clips = compute_expected_clips(15, frame_count=90)
    assert clips == [tuple(scale * frame for frame in clip) for clip in expected_clips]


@pytest.mark.parametrize("suffix", [".otio", ".xml", ".edl"])
@pytest.mark.parametrize(
    ("frame_rate", "timecode", "origin_frame"),
    [
        ("25", "01:00:00:00", 90_000),
        ("24000/1001", "21:44:10:09", 1_878_009),
        (NTSC_FRAME_RATE, "01:00:00:00", 108_000),
        (NTSC_FRAME_RATE, "14:09:42;00", 1_527_930),
    ],
)
def test_export_read_by_otio_adapter_has_kept_frames_on_video_and_audio_tracks(
    create_recording, tmp_path, suffix, frame_rate, timecode, origin_frame
):
    plan = make_plan_with_cuts(create_recording(frame_rate, options=("-timecode", timecode)), *CUTS)
    frame_count = len(get_footage_frame_times(plan.footage))
    expected_clips = compute_expected_clips(frame_rate, frame_count, origin_frame=origin_frame)

    timeline = read_with_otio_adapter(export_to_path(plan, tmp_path / f"cut{suffix}"), frame_rate)

    assert len(timeline.video_tracks()) == 1
    assert timeline.audio_tracks()
    for track in timeline.tracks:
        assert list_track_clips(track, frame_rate) == expected_clips
        assert {clip.name for clip in track} == {"talk.mov"}


@pytest.mark.parametrize("frame_rate", [24, 30, 60])  # The adapter supports only whole rates.
def test_fcpxml_read_by_otio_adapter_has_kept_frames(create_recording, tmp_path, frame_rate):
    recording_path = create_recording(str(frame_rate), options=("-timecode", "01:00:00:00"))
    plan = make_plan_with_cuts(recording_path, *CUTS)
    expected_clips = compute_expected_clips(
        frame_rate, frame_count=6 * frame_rate, origin_frame=3600 * frame_rate
    )

    (track,) = read_with_otio_adapter(export_to_path(plan, tmp_path / "cut.fcpxml")).tracks

    assert list_track_clips(track, frame_rate) == expected_clips


@pytest.mark.parametrize("suffix", TIMELINE_SUFFIXES)
def test_export_offsets_source_frames_by_timecode_except_in_xmeml_and_mlt(
    drop_frame_recording_path, tmp_path, suffix
):
    plan = make_plan_with_cuts(drop_frame_recording_path, *CUTS)
    origin_frame = 0 if suffix in (".xml", ".mlt") else 1_527_930
    clips = export_main_track_clips(plan, tmp_path / f"cut{suffix}", NTSC_FRAME_RATE)
    assert clips == compute_expected_clips(NTSC_FRAME_RATE, 180, origin_frame=origin_frame)


def test_export_of_real_camera_file_starts_at_its_timecode(tmp_path):
    plan = make_plan_with_cuts(require_shared_path("data/video/buttercut_timecode.mov"), (0.2, 0.5))
    clips = export_main_track_clips(plan, tmp_path / "cut.otio", "24000/1001")
    assert clips == pack_source_ranges([(0, 5), (12, 24)], origin_frame=1_878_009)


def test_export_of_broadcast_wav_starts_at_its_time_reference(create_recording, tmp_path):
    options = ("-write_bext", "1", "-metadata", f"time_reference={3600 * 48_000}")
    plan = make_plan_with_cuts(create_recording(None, name="zoom.wav", options=options), (1, 2))
    clips = export_main_track_clips(plan, tmp_path / "cut.otio", 50)
    assert clips == pack_source_ranges([(0, 50), (100, 300)], origin_frame=180_000)


@pytest.mark.parametrize("suffix", TIMELINE_SUFFIXES)
def test_export_of_audio_only_recording_counts_at_50_fps(create_recording, tmp_path, suffix):
    recording_path = create_recording(None, channel_counts=(1,), name="talk.wav")
    plan = make_plan_with_cuts(recording_path, (1, 1.5), (4.02, 5))
    clips = export_main_track_clips(plan, tmp_path / f"cut{suffix}", 50)
    assert clips == pack_source_ranges([(0, 50), (75, 201), (250, 300)])


@pytest.mark.parametrize("suffix", TIMELINE_SUFFIXES)
def test_export_with_dropped_frames_counts_at_nominal_rate(create_recording, tmp_path, suffix):
    drop_every_300th_frame = ("-vf", "select='mod(n+1,300)'", "-fps_mode", "vfr")
    recording_path = create_recording(
        "30", duration_s=41, channel_counts=(1,), options=drop_every_300th_frame
    )
    plan = make_plan_with_cuts(recording_path, (35, 38))
    clips = export_main_track_clips(plan, tmp_path / f"cut{suffix}", 30)
    assert clips == pack_source_ranges([(0, 1050), (1140, 1230)])


@pytest.mark.parametrize(
    ("frame_rate", "name", "options"),
    [
        pytest.param(NTSC_FRAME_RATE, "talk.mkv", (), id="rounded_timestamps"),
        pytest.param(
            "30",
            "talk.mov",
            ("-vf", "select='lt(t,3)+not(mod(n,3))'", "-fps_mode", "vfr"),
            id="variable_frame_rate",
        ),
        pytest.param(None, "talk.wav", ("-ar", "44100"), id="audio_only"),
    ],
)
@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.floats(0.3, 6), st.floats(0.001, 0.2)), max_size=30))
def test_export_with_random_cuts_has_duration_of_render(
    create_recording, tmp_path, frame_rate, name, options, starts_and_durations_s
):
    cuts = normalize_spans(
        Cut(start, start + duration) for start, duration in starts_and_durations_s
    )
    recording_path = create_recording(frame_rate, name=name, options=options)
    plan = make_plan_with_cuts(recording_path, *((cut.start, cut.end) for cut in cuts))
    frame_times = get_footage_frame_times(plan.footage)
    kept_ranges = frame_times.compute_kept_ranges(plan.cuts)
    timeline_rate = Fraction(frame_rate or 50)

    clips = export_main_track_clips(plan, tmp_path / "cut.otio", timeline_rate)

    for (start_frame, _, frame_count), (next_start_frame, _, _) in pairwise(clips):
        assert start_frame + frame_count == next_start_frame
    for _, source_frame, frame_count in clips:
        assert source_frame >= 0
        assert source_frame + frame_count <= round(frame_times.duration * timeline_rate)
    if name == "talk.mkv":  # Its timestamps are rounded, but its frame rate is constant.
        assert clips == pack_source_ranges((frames.start, frames.stop) for frames in kept_ranges)
    else:
        render_duration_s = sum(
            frame_times.get_start_time(frames.stop) - frame_times.get_start_time(frames.start)
            for frames in kept_ranges
        )
        total_frame_count = sum(frame_count for _, _, frame_count in clips)
        error_frames = total_frame_count - render_duration_s * timeline_rate
        assert abs(error_frames) <= DURATION_TOLERANCE_FRAMES


@pytest.mark.slow
def test_export_of_three_hours_with_2000_cuts_does_not_drift(create_recording, tmp_path):
    minute_path = create_recording(
        NTSC_FRAME_RATE,
        duration_s=60.06,
        channel_counts=(1,),
        options=("-s", "16x16", "-ar", "1000"),
    )
    invoke_ffmpeg("-stream_loop", 179, "-i", minute_path, "-c", "copy", tmp_path / "long.mov")
    cuts = [(round(index * 5.3 + 1, 1), round(index * 5.3 + 1.7, 1)) for index in range(1999)]
    cuts.append((10_740, 10_741))  # At 2:59:00.
    plan = make_plan_with_cuts(tmp_path / "long.mov", *cuts)

    for suffix in TIMELINE_SUFFIXES:
        clips = export_main_track_clips(plan, tmp_path / f"cut{suffix}", NTSC_FRAME_RATE)
        assert clips == compute_expected_clips(NTSC_FRAME_RATE, 324_000, cuts)
        _, last_source_frame, _ = clips[-1]
        assert last_source_frame == 321_909


@pytest.mark.parametrize("suffix", TIMELINE_SUFFIXES)
def test_export_with_everything_cut_raises_empty_output(create_recording, tmp_path, suffix):
    plan = make_plan_with_cuts(create_recording(), (0, 99))
    with pytest.raises(EmptyOutputError):
        export_to_path(plan, tmp_path / f"cut{suffix}")
    assert list(tmp_path.iterdir()) == []
