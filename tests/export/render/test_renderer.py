"""A render has exactly the kept frames and their audio, from any source in any container."""

import random
import sys

import av
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from helpers.barcode_video import (
    ANALYSIS_SAMPLE_RATE_HZ,
    H264_OPTIONS,
    assert_frame_accurate,
    create_barcode_video,
    decode_audio_tracks,
    decode_gray_frames,
    render_with_cuts,
)
from helpers.common import invoke_ffmpeg, require_shared_path
from helpers.lavfi import write_noise_file
from tightcut.media.footage_tracks import get_footage_frame_times
from tightcut.media.probe import probe_media
from tightcut.schema.footage import Footage

MIN_COPIED_FRAME_RATIO = 0.3
TS_PACKET_BYTES = 188
HEVC_OPTIONS = "-c:v libx265 -preset ultrafast -x265-params log-level=none:keyint=15"
VARIABLE_RATE_OPTIONS = "-vf select='lt(t,2)+not(mod(n,3))' -fps_mode vfr"
# The keyword arguments of create_barcode_video, by file name.
SMART_CUT_SOURCES = {
    "plain.mp4": {},
    "no-b-frames.mp4": {"options": f"{H264_OPTIONS} -bf 0"},
    "baseline.mp4": {"options": f"{H264_OPTIONS} -profile:v baseline"},
    "many-references.mp4": {
        "options": f"{H264_OPTIONS} -preset veryslow -x264-params cqm=jvt:slices=3"
    },
    "delimited.mp4": {"options": f"{H264_OPTIONS} -x264-params aud=1:repeat-headers=1:sps-id=1"},
    "ntsc.mov": {"options": f"{H264_OPTIONS} -ar 44100 -c:a pcm_s16le", "frame_rate": "30000/1001"},
    "variable.mp4": {"options": f"{H264_OPTIONS} {VARIABLE_RATE_OPTIONS}"},
    "late-audio.mp4": {"audio_input_options": "-itsoffset 0.5"},
    "two-tracks.mkv": {"audio_track_count": 2},
    "no-durations.mkv": {
        "options": f"{H264_OPTIONS} -live 1",
        "audio_input_options": "-itsoffset 0.5",
    },
    "fragmented.mp4": {"options": f"{H264_OPTIONS} -movflags frag_keyframe+empty_moov"},
    "late-start.mp4": {"options": f"{H264_OPTIONS} -output_ts_offset 10"},
    "silent.mp4": {"audio_track_count": 0},
    "main-cavlc.mp4": {"options": f"{H264_OPTIONS} -profile:v main -coder 0"},
    "one-reference.mp4": {"options": f"{H264_OPTIONS} -bf 1 -refs 1"},
    "ten-bits.mp4": {"options": f"{H264_OPTIONS} -pix_fmt yuv420p10le"},
    "422.mp4": {"options": f"{H264_OPTIONS} -pix_fmt yuv422p10le"},
    "all-intra.mov": {"options": f"{H264_OPTIONS} -g 1 -pix_fmt yuv422p10le"},
    "hevc.mp4": {"options": f"{HEVC_OPTIONS} -pix_fmt yuv420p10le"},
    "hevc-closed.mov": {
        "options": f"{HEVC_OPTIONS}:open-gop=0:radl=2:min-keyint=15:scenecut=0 -pix_fmt yuv420p"
    },
    "hevc-layers.mp4": {
        "options": f"{HEVC_OPTIONS}:temporal-layers=3:min-cu-size=8 -pix_fmt yuv420p"
    },
    "hevc-obs.mkv": {
        "options": f"{HEVC_OPTIONS}:bframes=0:repeat-headers=1:aud=1 -pix_fmt yuv420p"
    },
    "hevc-variable.mov": {"options": f"{HEVC_OPTIONS} -pix_fmt yuv420p {VARIABLE_RATE_OPTIONS}"},
    "prores.mov": {"options": "-c:v prores_ks -pix_fmt yuv422p10le -c:a pcm_s24le"},
    "mjpeg.mkv": {"options": "-c:v mjpeg -q 2 -pix_fmt yuvj420p"},
}
FULL_ENCODE_SOURCES = {
    "open-gop.mp4": {"options": f"{H264_OPTIONS} -x264-params open-gop=1"},
    "refresh.mp4": {"options": f"{H264_OPTIONS} -intra-refresh 1 -bf 0"},
    "interlaced.mp4": {"options": f"{H264_OPTIONS} -flags +ilme+ildct"},
    "444.mp4": {"options": f"{H264_OPTIONS} -pix_fmt yuv444p"},
    "vp9.webm": {"options": "-c:v libvpx-vp9 -cpu-used 8 -pix_fmt yuv420p"},
    "broadcast.ts": {},
    "camera.mts": {"options": "-c:v mpeg2video -q 2 -bf 2 -pix_fmt yuv420p -c:a ac3 -f mpegts"},
    "b-frames.avi": {"options": f"{H264_OPTIONS} -c:a pcm_s16le"},
    "mpeg4.avi": {"options": "-c:v mpeg4 -q 2 -bf 2 -pix_fmt yuv420p -c:a pcm_s16le"},
}
ALL_SOURCES = SMART_CUT_SOURCES | FULL_ENCODE_SOURCES


def create_source(directory, name):
    """Create the file `name` of ALL_SOURCES in `directory`, and return its path."""
    return create_barcode_video(directory / name, **ALL_SOURCES[name])


def mark_slow_except(names, fast_names):
    """Return `names` as test parameters, of which only `fast_names` run by default."""
    return [
        name if name in fast_names else pytest.param(name, marks=pytest.mark.slow) for name in names
    ]


@pytest.mark.parametrize("name", SMART_CUT_SOURCES)
def test_render_of_camera_format_is_exact_and_copies_frames(tmp_path, name):
    source_path = create_source(tmp_path, name)

    output_path = render_with_cuts(source_path, f"out{source_path.suffix}")

    accuracy = assert_frame_accurate(source_path, output_path)
    assert accuracy.copied_frame_ratio > MIN_COPIED_FRAME_RATIO


@pytest.mark.parametrize(
    "name", mark_slow_except(FULL_ENCODE_SOURCES, list(FULL_ENCODE_SOURCES)[::2])
)
def test_render_of_format_without_smart_cut_is_exact(tmp_path, name):
    source_path = create_source(tmp_path, name)

    output_path = render_with_cuts(source_path, f"out{source_path.suffix}")

    assert_frame_accurate(source_path, output_path)


@pytest.mark.slow
@pytest.mark.parametrize("name", ALL_SOURCES)
def test_render_with_reencode_is_exact(tmp_path, name):
    source_path = create_source(tmp_path, name)

    output_path = render_with_cuts(source_path, f"out{source_path.suffix}", reencode=True)

    assert_frame_accurate(source_path, output_path)


@pytest.mark.parametrize("name", mark_slow_except(ALL_SOURCES, ["plain.mp4", "hevc.mp4"]))
def test_render_with_play_order_is_exact(tmp_path, name):
    source_path = create_source(tmp_path, name)
    play_order = (3.31, 0, 2.41, 0.71, 2.21)
    reencode_values = [False, True] if name in SMART_CUT_SOURCES else [False]

    for reencode in reencode_values:
        output_path = render_with_cuts(
            source_path, f"out{source_path.suffix}", play_order=play_order, reencode=reencode
        )
        assert_frame_accurate(source_path, output_path, play_order=play_order)


@pytest.mark.parametrize("suffix", [".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".MP4"])
def test_render_to_other_container_is_exact(barcode_video_path, tmp_path, suffix):
    assert_frame_accurate(
        barcode_video_path, render_with_cuts(barcode_video_path, tmp_path / f"out{suffix}")
    )


@pytest.mark.parametrize("reencode", [False, True])
def test_render_of_file_with_edit_list_is_exact(barcode_video_path, tmp_path, reencode):
    """The edit list hides frames from which the first visible ones are predicted."""
    source_path = tmp_path / "trimmed.mp4"
    invoke_ffmpeg("-ss", 0.3, "-i", barcode_video_path, "-c", "copy", source_path)
    cuts = [(0.9, 1.3), (3.5, 9)]

    output_path = render_with_cuts(source_path, "out.mp4", cuts, reencode=reencode)

    accuracy = assert_frame_accurate(source_path, output_path, cuts)
    if not reencode:
        assert accuracy.copied_frame_ratio > MIN_COPIED_FRAME_RATIO


def test_render_of_capture_that_starts_between_keyframes_is_exact(tmp_path):
    data = create_barcode_video(tmp_path / "complete.ts", duration_s=5).read_bytes()
    skipped_packet_count = len(data) // TS_PACKET_BYTES // 7
    source_path = tmp_path / "capture.ts"
    source_path.write_bytes(data[skipped_packet_count * TS_PACKET_BYTES :])

    assert_frame_accurate(source_path, render_with_cuts(source_path, "out.mp4"))


@pytest.mark.parametrize("name", ["plain.mp4", "hevc.mp4"])
def test_render_of_earlier_render_is_exact_and_copies_frames(tmp_path, name):
    first_path = render_with_cuts(create_source(tmp_path, name), "first.mp4")
    cuts = [(0.4, 0.6), (2.8, 9)]

    second_path = render_with_cuts(first_path, "second.mp4", cuts)

    accuracy = assert_frame_accurate(first_path, second_path, cuts)
    assert accuracy.copied_frame_ratio > MIN_COPIED_FRAME_RATIO


def test_render_with_changing_parameter_sets_falls_back_to_full_encode(tmp_path):
    options = f"{H264_OPTIONS} -bf 0 -x264-params repeat-headers=1"
    first_path = create_barcode_video(tmp_path / "a.ts", options, duration_s=2, audio_track_count=0)
    second_path = create_barcode_video(
        tmp_path / "b.ts", f"{options}:cabac=0 -ss 2", audio_track_count=0
    )
    source_path = tmp_path / "joined.mp4"
    input_url = f"concat:{first_path}|{second_path}"
    invoke_ffmpeg("-i", input_url, "-c", "copy", "-bsf", "setts=ts=N*3000", source_path)

    output_path = render_with_cuts(source_path, "out.mp4")

    assert assert_frame_accurate(source_path, output_path).copied_frame_ratio < 0.1


def test_render_of_matroska_restores_constant_frame_duration(tmp_path):
    output_path = render_with_cuts(create_barcode_video(tmp_path / "rounded.mkv"), "out.mp4")

    times_s, _ = decode_gray_frames(output_path)
    np.testing.assert_allclose(np.diff(times_s), 1 / 30)


def test_render_keeps_audio_that_outlasts_video(tmp_path):
    source_path = create_barcode_video(tmp_path / "short.mp4", f"{H264_OPTIONS} -vf trim=end=2")

    output_path = render_with_cuts(source_path, "out.mp4", [(0.5, 1)])

    (samples,) = decode_audio_tracks(output_path)
    assert len(samples) / ANALYSIS_SAMPLE_RATE_HZ == pytest.approx(3.5, abs=0.03)


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.integers(0, 116), min_size=2, max_size=12, unique=True))
def test_render_with_any_cuts_is_exact(barcode_video_path, tmp_path, edge_frames):
    edges_s = [max(0, (frame - 0.5) / 30) for frame in sorted(edge_frames)]
    cuts = [*zip(edges_s[::2], edges_s[1::2], strict=False), (3.95, 9)]

    assert_frame_accurate(
        barcode_video_path, render_with_cuts(barcode_video_path, tmp_path / "out.mp4", cuts), cuts
    )


@pytest.mark.parametrize(("name", "reencode"), [("out.mp4", False), ("out.mkv", True)])
def test_render_with_one_kept_frame_has_one_frame(barcode_video_path, tmp_path, name, reencode):
    output_path = render_with_cuts(
        barcode_video_path, tmp_path / name, [(0, 1.09), (1.11, 9)], reencode=reencode
    )

    _, frames = decode_gray_frames(output_path)
    assert len(frames) == 1


def test_render_of_audio_file_with_video_options_succeeds(tmp_path):
    source_path = write_noise_file(tmp_path / "in.wav")

    output_path = render_with_cuts(
        source_path, "out.wav", [(1, 2)], punch_in=True, burn_captions=True
    )

    assert probe_media(output_path).duration_s == 1


@pytest.mark.parametrize("reencode", [False, True])
def test_render_with_special_characters_in_paths_is_exact(
    barcode_video_path, tmp_path, monkeypatch, reencode
):
    monkeypatch.chdir(tmp_path)
    stem = "-视频 #1 & 50%d '[a],b;"
    if sys.platform != "win32":
        stem += ":"
    source_path = tmp_path / f"{stem}.mp4"
    source_path.write_bytes(barcode_video_path.read_bytes())
    relative_path = source_path.relative_to(tmp_path)

    output_path = render_with_cuts(relative_path, f"{stem}2.mp4", reencode=reencode)

    assert_frame_accurate(source_path, output_path)


@pytest.mark.slow
@pytest.mark.parametrize(("suffix", "reencode"), [(".mp4", False), (".mp4", True), (".mkv", False)])
def test_render_has_no_drift_after_a_thousand_cuts(tmp_path, suffix, reencode):
    source_path = create_barcode_video(
        tmp_path / f"long{suffix}",
        f"{H264_OPTIONS} -ar 44100",
        duration_s=300,
        frame_rate="30000/1001",
    )
    rng = random.Random(1)
    cuts = [
        (index * 0.3 + rng.uniform(0.15, 0.2), index * 0.3 + rng.uniform(0.25, 0.3))
        for index in range(999)
    ]
    cuts.append((299.9, 301))

    output_path = render_with_cuts(source_path, f"out{suffix}", cuts, reencode=reencode)

    print(assert_frame_accurate(source_path, output_path, cuts))  # For docs/benchmarks.md.
    with av.open(str(output_path)) as container:
        assert container.streams.audio[0].cctx.rate == 44100
        assert float(container.streams.video[0].average_rate) == pytest.approx(29.97, abs=0.001)


@pytest.mark.slow
@pytest.mark.parametrize("reencode", [False, True])
def test_render_of_real_footage_decodes_without_errors(tmp_path, reencode):
    for source_path in require_shared_path("data/video").iterdir():
        if source_path.suffix == ".srt":
            continue
        frame_times = get_footage_frame_times(Footage.from_path(source_path))
        duration_s = float(frame_times.duration)
        cuts = [(0.2 * duration_s, 0.4 * duration_s), (0.55 * duration_s, 0.85 * duration_s)]
        expected_frame_count = sum(
            not any(start_s <= time_s < end_s for start_s, end_s in cuts)
            for time_s in map(frame_times.get_start_time, range(len(frame_times)))
        )

        output_path = render_with_cuts(
            source_path, tmp_path / source_path.name, cuts, reencode=reencode
        )

        with av.open(str(output_path)) as container:
            corruption_flags = [frame.is_corrupt for frame in container.decode(video=0)]
        assert corruption_flags == [False] * expected_frame_count
        invoke_ffmpeg("-xerror", "-err_detect", "explode", "-i", output_path, "-f", "null", "-")
