"""Joined files, camera switches and speed changes give exact frames and synchronized audio.

Each plan is rendered. It is also written as timelines, which tightcut and melt then render.
"""

import json
import shutil

import numpy as np
import pytest
from msgspec.structs import replace

from helpers.barcode_video import H264_OPTIONS, decode_audio_tracks, decode_gray_frames
from helpers.common import invoke_ffmpeg
from helpers.synthetic_footage import (
    FOOTAGE_SAMPLE_RATE_HZ,
    generate_modulated_noise,
    make_turn_words,
    measure_max_offset_ms,
    read_frame_numbers,
    render_with_melt,
    write_camera_file,
    write_multichannel_wav,
)
from helpers.timelines import (
    capture_messages,
    export_to_path,
    make_plan_with_cuts,
    read_with_otio_adapter,
)
from tightcut.audio.sync import add_synced_sources
from tightcut.media.concat import concatenate_files
from tightcut.media.probe import probe_media
from tightcut.schema.footage import Footage, MixInput, SpeakerCamera
from tightcut.schema.plan import Plan, SpeedChange
from tightcut.schema.plan_file import read_plan
from tightcut.timelines.read import read_sequence

FRAME_RATE = 30
MAX_OFFSET_MS = 2
MAX_MELT_OFFSET_MS = 10
MAX_SILENT_AMPLITUDE = 1e-3
HEVC_OPTIONS = (
    "-c:v libx265 -preset ultrafast -x265-params log-level=error:keyint=15 -pix_fmt yuv420p"
)
REFERENCE_AUDIO = generate_modulated_noise(40, seed=1)  # What every device records parts of.

with_both_render_methods = pytest.mark.parametrize(
    ("suffix", "options"),
    [(".mp4", H264_OPTIONS), (".mov", HEVC_OPTIONS), (".ts", H264_OPTIONS)],
    ids=["h264_smart_cut", "hevc_smart_cut", "full_encode"],
)


def slice_audio(start_s, end_s, samples=REFERENCE_AUDIO):
    """Return the part of `samples` from `start_s` to `end_s` seconds."""
    return samples[round(start_s * FOOTAGE_SAMPLE_RATE_HZ) : round(end_s * FOOTAGE_SAMPLE_RATE_HZ)]


def write_camera_files(directory, spans_by_first_frame, suffix=".mp4", options=H264_OPTIONS):
    """Write a file for each span of REFERENCE_AUDIO, named for the number of its first frame."""
    return [
        write_camera_file(
            directory / f"{first_frame}{suffix}", first_frame, slice_audio(*span), options=options
        )
        for first_frame, span in spans_by_first_frame.items()
    ]


def iter_track_frame_numbers(track):
    """Yield the frame numbers that `track` shows of files from `write_camera_files`."""
    for clip in track:
        speed = round(clip.effects[0].time_scalar) if clip.effects else 1
        start_frame = int(clip.name.partition(".")[0]) + round(clip.source_range.start_time.value)
        yield from range(start_frame, start_frame + round(clip.duration().value) * speed, speed)


def assert_file_plays(path, expected_frames, time_pairs, max_offset_ms=MAX_OFFSET_MS):
    """Assert that `path` shows `expected_frames`, and has its audio in sync.

    Each of `time_pairs` is a time in REFERENCE_AUDIO, and the time at which `path` should play it.
    """
    assert read_frame_numbers(path) == expected_frames, path.name
    assert measure_max_offset_ms(path, REFERENCE_AUDIO, time_pairs) < max_offset_ms, path.name


def assert_all_outputs_play(plan, directory, expected_frames, time_pairs, suffix=".mp4"):
    """Apply `assert_file_plays` to the render and each timeline of `plan`; return the render."""
    plan_path = export_to_path(plan, directory / "plan.json")
    assert json.loads(plan_path.read_bytes())["format"] == 2
    stored_plan = read_plan(plan_path)
    # The only expected messages are about a full encode, and files that Final Cut cannot import.
    expected_message_count = 1 if plan.footage.main_path.suffix == ".ts" else 0

    with capture_messages() as messages:
        render_path = export_to_path(stored_plan, directory / f"out{suffix}")
    assert len(messages) == expected_message_count
    assert_file_plays(render_path, expected_frames, time_pairs)

    for format_name in ("otio", "xml", "fcpxml"):
        with capture_messages() as messages:
            timeline_path = export_to_path(stored_plan, directory / f"cut.{format_name}")
            footage, _ = read_sequence(timeline_path)
            output_path = directory / f"from_{format_name}{suffix}"
            export_to_path(Plan(footage=footage), output_path)
        is_unimportable = format_name == "fcpxml" and plan.footage.main_path.suffix in (
            ".mkv",
            ".ts",
        )
        conversion_count = len(plan.footage.sources) if is_unimportable else 0
        assert len(messages) == expected_message_count + conversion_count, format_name
        assert_file_plays(output_path, expected_frames, time_pairs)

    edl_path = export_to_path(stored_plan, directory / "cut.edl")
    (edl_track,) = read_with_otio_adapter(edl_path, FRAME_RATE).video_tracks()
    assert list(iter_track_frame_numbers(edl_track)) == expected_frames

    if shutil.which("melt"):
        melt_path = render_with_melt(export_to_path(stored_plan, directory / "cut.mlt"))
        assert_file_plays(melt_path, expected_frames, time_pairs, MAX_MELT_OFFSET_MS)
    return render_path


def list_link_group_ids(track):
    """Return the Resolve link group of each clip of `track`."""
    return [clip.metadata["Resolve_OTIO"]["Link Group ID"] for clip in track.find_clips()]


@pytest.mark.parametrize(
    ("suffix", "options"),
    [(".mp4", H264_OPTIONS), (".mkv", H264_OPTIONS), (".mov", HEVC_OPTIONS), (".ts", H264_OPTIONS)],
    ids=["mp4", "mkv", "mov", "ts"],
)
@pytest.mark.slow
def test_joined_files_with_cuts_and_play_order_play_exactly(tmp_path, suffix, options):
    spans = {1000: (0, 3), 2000: (3, 5), 3000: (5, 9)}
    paths = write_camera_files(tmp_path, spans, suffix, options)
    cuts = [(1, 1.5), (2.8, 3.3), (6.1, 7)]
    words = make_turn_words(("A", 0.2, 0.8))
    plan = make_plan_with_cuts(concatenate_files(paths), *cuts, play_order=(0, 8, 4), words=words)
    expected_frames = [
        *range(1000, 1030),
        *range(1045, 1084),
        *range(2009, 2030),
        *range(3090, 3120),
        *range(2030, 2060),
        *range(3000, 3033),
        *range(3060, 3090),
    ]
    time_pairs = [(0.3, 0.3), (2, 1.5), (3.5, 2.5), (8.5, 3.5), (4.5, 4.5), (5.5, 5.5), (7.5, 6.6)]
    is_smart_cut = suffix != ".ts"
    output_suffix = suffix if is_smart_cut else ".mp4"

    render_path = assert_all_outputs_play(
        plan, tmp_path, expected_frames, time_pairs, output_suffix
    )

    if is_smart_cut:
        source_frames = {bytes(frame) for path in paths for frame in decode_gray_frames(path)[1]}
        _, output_frames = decode_gray_frames(render_path)
        copied_count = sum(bytes(frame) in source_frames for frame in output_frames)
        assert copied_count > 0.7 * len(expected_frames)


def test_render_of_join_without_rate_source_conforms_files_to_first_file(tmp_path):
    first_path = write_camera_file(tmp_path / "a.mp4", 1000, slice_audio(0, 2))
    slow_path = write_camera_file(
        tmp_path / "b.mov", 2000, slice_audio(2, 4), "25", HEVC_OPTIONS, size=(256, 144)
    )
    fast_silent_path = write_camera_file(
        tmp_path / "c.mkv", 3000, slice_audio(4, 6), "60", f"{H264_OPTIONS} -an"
    )
    landscape_path = write_camera_file(tmp_path / "landscape.mp4", 0, slice_audio(6, 7))
    portrait_path = tmp_path / "d.mp4"
    invoke_ffmpeg("-display_rotation", 90, "-i", landscape_path, "-c", "copy", portrait_path)
    footage = concatenate_files([first_path, slow_path, fast_silent_path, portrait_path])
    footage = replace(footage, rate_source_index=None)  # As in a plan from an earlier release.

    output_path = export_to_path(make_plan_with_cuts(footage), tmp_path / "out.mp4")

    times_s, frames = decode_gray_frames(output_path)
    frame_numbers = read_frame_numbers(output_path)
    assert probe_media(output_path).video.width == 128
    assert len(frame_numbers) == 210
    assert np.diff(times_s) == pytest.approx(1 / FRAME_RATE)
    assert frame_numbers[:60] == list(range(1000, 1060))
    assert np.abs(frame_numbers[60:120] - (2000 + np.arange(60) * 25 / FRAME_RATE)).max() < 1
    assert frame_numbers[120:180] == list(range(3000, 3120, 2))

    # Frame 1 has its first stripe lit. Rotated counterclockwise, that stripe is at the bottom.
    portrait_frame = frames[181]
    assert portrait_frame[:, :40].max() < 20
    assert portrait_frame[:, 88:].max() < 20
    assert portrait_frame[70, 64] > 200
    assert portrait_frame[2, 64] < 50

    time_pairs = [(1, 1), (3, 3), (6.5, 6.5)]
    assert measure_max_offset_ms(output_path, REFERENCE_AUDIO, time_pairs) < MAX_OFFSET_MS
    silent_file_samples = decode_audio_tracks(output_path, 0)[0][33_000:47_000]
    assert np.abs(silent_file_samples).max() < MAX_SILENT_AMPLITUDE


def test_render_of_joined_audio_files_has_continuous_samples(tmp_path):
    paths = [
        write_multichannel_wav(tmp_path / "first.wav", slice_audio(0, 1.2345)),
        write_multichannel_wav(tmp_path / "second.wav", slice_audio(1.2345, 3)),
    ]
    plan = make_plan_with_cuts(concatenate_files(paths))

    output_path = export_to_path(plan, tmp_path / "out.wav")

    (samples,) = decode_audio_tracks(output_path, sample_rate=FOOTAGE_SAMPLE_RATE_HZ)
    np.testing.assert_allclose(samples, slice_audio(0, 3), atol=1e-4)


@pytest.mark.slow
def test_microphone_that_ran_while_camera_was_stopped_is_in_sync(tmp_path):
    paths = write_camera_files(tmp_path, {1000: (1, 9), 2000: (14, 22), 3000: (30, 38)})
    microphone_path = write_multichannel_wav(tmp_path / "mic.wav", slice_audio(0, 26))
    with capture_messages() as messages:
        footage = add_synced_sources(concatenate_files(paths), [microphone_path])
    assert messages == ["mic.wav runs with 2 of the 3 joined files."]
    footage = replace(footage, mix_inputs=(MixInput(3), MixInput(0, role="stand-in")))
    plan = make_plan_with_cuts(footage, (7, 9))
    expected_frames = [*range(1000, 1210), *range(2030, 2240), *range(3000, 3240)]
    time_pairs = [(2, 1), (16, 8), (21.5, 13.5), (31, 15)]

    assert_all_outputs_play(plan, tmp_path, expected_frames, time_pairs)

    timeline = read_with_otio_adapter(tmp_path / "cut.otio")
    video_track, camera_audio_track, microphone_track = timeline.tracks
    assert [clip.enabled for clip in camera_audio_track.find_clips()] == [False, False, True]
    assert list_link_group_ids(video_track) == [1, 2, 3]
    assert list_link_group_ids(microphone_track) == [1, 2]


@pytest.mark.slow
@with_both_render_methods
def test_speed_changes_skip_frames_and_mute_audio(tmp_path, suffix, options):
    paths = write_camera_files(tmp_path, {1000: (0, 4), 2000: (4, 10)}, suffix, options)
    speed_changes = (SpeedChange(2, 6, 4), SpeedChange(7.2, 8.8, 8))
    plan = make_plan_with_cuts(concatenate_files(paths), (0.5, 1), speed_changes=speed_changes)
    expected_frames = [
        *range(1000, 1015),
        *range(1030, 1060),
        *range(1060, 1120, 4),
        *range(2000, 2060, 4),
        *range(2060, 2096),
        *range(2096, 2144, 8),
        *range(2144, 2180),
    ]
    time_pairs = [(1.5, 1), (6.2, 2.7), (9, 4.1)]

    render_path = assert_all_outputs_play(plan, tmp_path, expected_frames, time_pairs)

    fast_part_samples = decode_audio_tracks(render_path, 0)[0][12_400:19_600]
    assert np.abs(fast_part_samples).max() < MAX_SILENT_AMPLITUDE
    times_s, _ = decode_gray_frames(render_path)
    assert np.diff(times_s) == pytest.approx(1 / FRAME_RATE)


@pytest.mark.slow
@with_both_render_methods
def test_speaker_cameras_show_current_speaker(tmp_path, suffix, options):
    spans = {1000: (0, 16), 2000: (1, 16)}
    ann_path, bo_path = write_camera_files(tmp_path, spans, suffix, options)
    footage = replace(
        add_synced_sources(Footage.from_path(ann_path), [bo_path]),
        mix_inputs=(MixInput(0),),
        speaker_cameras=(SpeakerCamera(0, "Ann"), SpeakerCamera(1, "Bo")),
    )
    words = make_turn_words(
        ("Ann", 0, 3), ("Bo", 3.65, 7), ("Ann", 7.1, 7.6), ("Bo", 7.7, 10), ("Ann", 12, 16)
    )
    plan = make_plan_with_cuts(footage, (5, 5.5), (10.5, 11.5), words=words)
    expected_frames = [
        *range(1000, 1105),
        *range(2075, 2120),
        *range(2135, 2285),
        *range(1345, 1480),
    ]
    time_pairs = [(1, 1), (4, 4), (8, 7.5), (13, 11.5)]

    assert_all_outputs_play(plan, tmp_path, expected_frames, time_pairs)

    ann_track, bo_track = read_with_otio_adapter(tmp_path / "cut.otio").video_tracks()
    assert [clip.enabled for clip in ann_track.find_clips()] == [True, False, False, True]
    assert [clip.enabled for clip in bo_track.find_clips()] == [False, True, True, False]


@pytest.mark.slow
@pytest.mark.parametrize("clock_ratio", [0.9999, 1.0001])
def test_render_of_an_hour_of_drifting_microphone_is_in_sync(tmp_path, clock_ratio):
    frame_rate = 10
    frames_per_file = 12_000
    reference_audio = generate_modulated_noise(3660, seed=3)
    file_spans = [(10, 1210), (1225, 2425), (2450, 3650)]
    paths = [
        write_camera_file(
            tmp_path / f"{index}.mp4",
            frames_per_file * index,
            slice_audio(*span, reference_audio),
            frame_rate=str(frame_rate),
            options=f"{H264_OPTIONS} -ar 16000",
            size=(32, 16),
        )
        for index, span in enumerate(file_spans)
    ]
    drifted_positions = np.arange(0, len(reference_audio) - 1, clock_ratio)
    drifted_audio = np.interp(drifted_positions, np.arange(len(reference_audio)), reference_audio)
    microphone_path = write_multichannel_wav(tmp_path / "mic.wav", drifted_audio)
    footage = add_synced_sources(concatenate_files(paths), [microphone_path])
    footage = replace(footage, mix_inputs=(MixInput(3),))
    cuts = [(start_s + 9, start_s + 10) for start_s in range(0, 3600, 10)]
    plan = make_plan_with_cuts(footage, *cuts, play_order=(0, 2000, 1000))

    output_path = export_to_path(plan, tmp_path / "out.mp4")

    reordered_frames = [*range(10_000), *range(20_000, 36_000), *range(10_000, 20_000)]
    expected_frames = [frame for frame in reordered_frames if frame % 100 < 90]
    assert read_frame_numbers(output_path) == expected_frames
    time_pairs = []
    for output_frame in range(20, len(expected_frames), 90):
        file_index, file_frame = divmod(expected_frames[output_frame], frames_per_file)
        reference_time_s = file_spans[file_index][0] + file_frame / frame_rate
        time_pairs.append((reference_time_s, output_frame / frame_rate))
    max_offset_ms = measure_max_offset_ms(output_path, reference_audio, time_pairs)
    print(f"The maximum audio offset is {max_offset_ms} ms")  # For docs/benchmarks.md.
    assert max_offset_ms < 10
