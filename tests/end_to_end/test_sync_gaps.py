"""Speech that only a synced microphone recorded stays in every output, over a freeze frame."""

import json
import shutil

import numpy as np
import pytest
from msgspec.structs import replace

import tightcut as api
from helpers.barcode_video import H264_OPTIONS, decode_gray_frames
from helpers.common import EXAMPLE_TRANSCRIPT_PATH, EXAMPLE_VIDEO_PATH, invoke_ffmpeg
from helpers.synthetic_footage import FOOTAGE_SAMPLE_RATE_HZ as SAMPLE_RATE_HZ
from helpers.synthetic_footage import (
    measure_max_offset_ms,
    read_frame_numbers,
    render_with_melt,
    write_camera_file,
    write_multichannel_wav,
)
from helpers.timelines import export_to_path, make_plan_with_cuts
from tightcut.audio.analysis import analyze_audio
from tightcut.audio.decode import decode_audio_blocks
from tightcut.audio.signal import AudioSignal
from tightcut.audio.wav_stream import WavStream
from tightcut.errors import InvalidMediaError
from tightcut.export.composition import create_composition
from tightcut.export.proxy import write_proxy
from tightcut.media.concat import concatenate_files
from tightcut.media.probe import probe_media
from tightcut.schema.plan import Plan
from tightcut.schema.settings import TranscriptionSettings
from tightcut.schema.spans import Span
from tightcut.timelines.read import read_sequence

EXAMPLE_WORDS = json.loads(EXAMPLE_TRANSCRIPT_PATH.read_bytes())["words"]


@pytest.fixture(scope="module")
def voice():
    """The example's speech, with enough noise for an offset to be measured in its pauses."""
    media = probe_media(EXAMPLE_VIDEO_PATH)
    blocks = decode_audio_blocks(media, media.audio_streams[0], SAMPLE_RATE_HZ, "mono")
    samples = 0.7 * np.hstack(list(blocks))[0]
    return samples + np.random.default_rng(0).normal(0, 3e-4, len(samples))


@pytest.fixture
def microphone_path(tmp_path, voice):
    """A recording of all of `voice`."""
    return write_multichannel_wav(tmp_path / "mic.wav", voice)


def slice_audio(samples, start_s, end_s):
    """Return the part of `samples` from `start_s` to `end_s` seconds."""
    return samples[round(start_s * SAMPLE_RATE_HZ) : round(end_s * SAMPLE_RATE_HZ)]


def write_camera(directory, voice, first_frame, start_s, end_s, suffix=".mp4", **options):
    """Write a noisy recording of `voice` from `start_s` to `end_s`, named for its `first_frame`."""
    samples = 0.3 * slice_audio(voice, start_s, end_s)
    samples = samples + np.random.default_rng(first_frame).normal(0, 1e-3, len(samples))
    return write_camera_file(directory / f"{first_frame}{suffix}", first_frame, samples, **options)


def sync_footage(camera_paths, *sync_paths):
    """Return the analyzed footage of the joined `camera_paths` with `sync_paths`."""
    settings = TranscriptionSettings(sync=sync_paths)
    return analyze_audio(concatenate_files(camera_paths), settings).footage


def write_transcript(path, *time_ranges_s):
    """Write the example's words in `time_ranges_s` to `path`, as if those ranges were joined."""
    words = []
    elapsed_s = 0
    for start_s, end_s in time_ranges_s:
        words += [
            word | {key: word[key] - start_s + elapsed_s for key in ("start", "end")}
            for word in EXAMPLE_WORDS
            if start_s <= word["start"] and word["end"] <= end_s
        ]
        elapsed_s += end_s - start_s
    path.write_text(json.dumps({"language": "en", "words": words}))
    return path


def find_word_start(plan, text):
    """Return the start of the word `text` in `plan`, and in the example."""
    word = next(word for word in plan.words if word.text == text)
    return word.start, next(word["start"] for word in EXAMPLE_WORDS if word["text"] == text)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
def test_outputs_keep_speech_before_between_and_after_camera_files(tmp_path, voice, suffix):
    camera_paths = [
        write_camera(tmp_path, voice, 1000, 3, 7, suffix),
        write_camera(tmp_path, voice, 2000, 12, 16, suffix),
    ]
    microphone_path = write_multichannel_wav(tmp_path / "mic.wav", slice_audio(voice, 0, 19))
    footage = sync_footage(camera_paths, microphone_path)
    plan_path = export_to_path(make_plan_with_cuts(footage, (6, 8)), tmp_path / "plan.json")
    plan = api.read_plan(plan_path)
    time_pairs = [(1.5, 1.5), (5, 5), (10.5, 8.5), (15.5, 13.5), (17, 15)]

    render_path = export_to_path(plan, tmp_path / "out.mp4")

    assert json.loads(plan_path.read_bytes())["format"] == 3
    assert plan.footage.gaps == (Span(0, 3), Span(7, 12), Span(16, 19))
    assert read_frame_numbers(render_path) == [
        *[1000] * 90,
        *range(1000, 1090),
        *[1119] * 120,
        *range(2000, 2120),
        *[2119] * 90,
    ]
    assert measure_max_offset_ms(render_path, voice, time_pairs) < 2
    if suffix != ".mp4":
        return
    output_paths = []
    for format_name in ("otio", "xml", "fcpxml"):
        sequence, _ = read_sequence(export_to_path(plan, tmp_path / f"cut.{format_name}"))
        output_paths.append(export_to_path(Plan(footage=sequence), tmp_path / f"{format_name}.mp4"))
    if shutil.which("melt"):
        output_paths.append(render_with_melt(export_to_path(plan, tmp_path / "cut.mlt")))
    for path in output_paths:
        frame_numbers = read_frame_numbers(path)
        assert len(frame_numbers) == 510, path
        assert frame_numbers[90:180] == list(range(1000, 1090)), path
        assert frame_numbers[300:420] == list(range(2000, 2120)), path
        assert measure_max_offset_ms(path, voice, time_pairs) < 10, path
    edl_lines = export_to_path(plan, tmp_path / "cut.edl").read_text().splitlines()
    record_times = [line.split()[-2:] for line in edl_lines if " V " in line]
    assert record_times == [["00:00:03:00", "00:00:06:00"], ["00:00:10:00", "00:00:14:00"]]


@pytest.mark.slow
def test_gaps_off_the_frame_grid_keep_microphone_in_sync(tmp_path, voice, microphone_path):
    options = {"frame_rate": "30000/1001"}
    camera_paths = [
        write_camera(tmp_path, voice, 1000, 3.01, 7.014, **options),
        write_camera(tmp_path, voice, 2000, 12.02, 16.024, **options),
    ]
    plan = make_plan_with_cuts(sync_footage(camera_paths, microphone_path), (20, 40))

    render_path = export_to_path(plan, tmp_path / "out.mp4", reencode=True)

    frame_numbers = read_frame_numbers(render_path)
    time_pairs = [
        (start_s + 60.06 / 30, frame_numbers.index(first_frame + 60) * 1001 / 30000)
        for first_frame, start_s in ((1000, 3.01), (2000, 12.02))
    ]
    assert measure_max_offset_ms(render_path, voice, time_pairs) < 2


@pytest.mark.slow
def test_gap_shows_second_camera_in_render_and_proxy(tmp_path, voice):
    main_path = write_camera(tmp_path, voice, 1000, 7, 12)
    second_path = write_camera(tmp_path, voice, 2000, 4, 14)
    microphone_path = write_multichannel_wav(tmp_path / "mic.wav", slice_audio(voice, 1, 17))
    plan = Plan(footage=sync_footage([main_path], second_path, microphone_path))
    proxy_path = tmp_path / "proxy.mp4"

    render_path = export_to_path(plan, tmp_path / "out.mp4")
    write_proxy(create_composition(plan), proxy_path, lambda: WavStream(AudioSignal(()), 16), int)

    expected_numbers = [
        *[2000] * 90,
        *range(2000, 2090),
        *range(1000, 1150),
        *range(2240, 2300),
        *[2299] * 90,
    ]
    assert read_frame_numbers(render_path) == expected_numbers
    _, frames = decode_gray_frames(render_path)
    invoke_ffmpeg(
        "-i", proxy_path, "-s", "{1}x{0}".format(*frames[0].shape), tmp_path / "small.mp4"
    )
    assert read_frame_numbers(tmp_path / "small.mp4") == expected_numbers


def test_microphone_without_extra_speech_adds_no_gap(tmp_path, voice):
    camera_path = write_camera(tmp_path, voice, 1000, 0, 4)
    samples = np.pad(slice_audio(voice, 0, 4), 2 * SAMPLE_RATE_HZ)
    footage = sync_footage([camera_path], write_multichannel_wav(tmp_path / "mic.wav", samples))
    assert footage.gaps == ()


@pytest.mark.slow
def test_separate_microphone_files_play_in_order_between_camera_files(tmp_path, voice):
    camera_paths = [
        write_camera(tmp_path, voice, 1000, 0, 4),
        write_camera(tmp_path, voice, 2000, 17, 22),
    ]
    first_path = write_multichannel_wav(tmp_path / "a.wav", slice_audio(voice, 0, 8))
    second_path = write_multichannel_wav(tmp_path / "b.wav", slice_audio(voice, 15, 22))
    plan = Plan(footage=sync_footage(camera_paths, first_path, second_path))

    render_path = export_to_path(plan, tmp_path / "out.wav")

    assert plan.footage.gaps == (Span(4, 10),)
    assert measure_max_offset_ms(render_path, voice, [(6.5, 6.5), (16, 9), (18, 11)]) < 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("is_camera_first", "time_suffix", "transcript_range_s"),
    [(True, "", (15, 28)), (True, "@-15", (0, 36)), (False, "", (0, 36)), (False, "@15", (0, 36))],
)
def test_edit_flags_gaps_and_keeps_the_times_of_the_transcript(
    tmp_path, voice, microphone_path, is_camera_first, time_suffix, transcript_range_s
):
    paths = [microphone_path, write_camera(tmp_path, voice, 1000, 15, 28, frame_rate="10")]
    first_path, second_path = paths[::-1] if is_camera_first else paths
    transcript_path = write_transcript(tmp_path / "words.json", transcript_range_s)

    plan = api.edit(
        first_path, sync=[f"{second_path}{time_suffix}"], transcript=transcript_path, offline=True
    )

    actual_s, expected_s = find_word_start(plan, "six")
    assert actual_s == pytest.approx(expected_s, abs=0.1)
    flag_times_s = [(flag.start, flag.end) for flag in plan.flags if flag.kind == "no camera"]
    assert flag_times_s == [(0, 15), (28, pytest.approx(35.1, abs=0.1))]
    assert not plan.cut_at(EXAMPLE_WORDS[0]["start"] + 0.1)
    assert not plan.cut_at(EXAMPLE_WORDS[-1]["start"] + 0.1)


@pytest.mark.slow
def test_earlier_decision_follows_its_word_when_a_gap_is_added(tmp_path, voice, microphone_path):
    camera_path = write_camera(tmp_path, voice, 1000, 15, 35, frame_rate="10")
    plan_path = tmp_path / "plan.json"
    options = {"transcript": write_transcript(tmp_path / "words.json", (15, 35)), "offline": True}
    old_plan = api.edit(camera_path, plan_path, **options)
    word = next(word for word in old_plan.words if word.text == "roof")
    document = json.loads(plan_path.read_bytes())
    document["cuts"].append({"start": word.start, "end": word.end})
    plan_path.write_text(json.dumps(document))

    plan = api.edit(camera_path, plan_path, sync=[microphone_path], force=True, **options)

    assert plan.cut_at(word.middle + 15).reason == "manual"
    assert not plan.cut_at(EXAMPLE_WORDS[0]["start"] + 0.1)


@pytest.mark.slow
def test_earlier_audio_file_keeps_its_speech_when_the_transcript_fixes_the_reference(
    tmp_path, voice, microphone_path
):
    late_path = write_multichannel_wav(tmp_path / "late.wav", slice_audio(voice, 15, 35))
    transcript_path = write_transcript(tmp_path / "words.json", (15, 35))

    plan = api.edit(late_path, sync=[microphone_path], transcript=transcript_path, offline=True)

    render_path = export_to_path(replace(plan, cuts=()), tmp_path / "out.wav")
    assert measure_max_offset_ms(render_path, voice, [(1.5, 1.5), (17, 17)]) < 2
    actual_s, expected_s = find_word_start(plan, "six")
    assert actual_s == pytest.approx(expected_s, abs=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("is_screen_first", [True, False])
def test_video_without_audio_is_placed_by_its_time(tmp_path, voice, is_screen_first):
    screen_path = write_camera(tmp_path, voice, 1000, 0.5, 8, options=f"{H264_OPTIONS} -an")
    microphone_path = write_multichannel_wav(tmp_path / "mic.wav", slice_audio(voice, 0, 8))
    first_path = screen_path if is_screen_first else microphone_path
    argument = f"{microphone_path}@-0.5" if is_screen_first else f"{screen_path}@0.5"
    transcript_path = write_transcript(tmp_path / "words.json", (0.5 if is_screen_first else 0, 8))
    audio_path = tmp_path / "out.wav"

    plan = api.edit(
        first_path, audio_path, sync=[argument], transcript=transcript_path, offline=True
    )

    render_path = export_to_path(replace(plan, cuts=()), tmp_path / "out.mp4")
    assert read_frame_numbers(render_path) == list(range(1000, 1225))
    assert measure_max_offset_ms(render_path, voice, [(1.5, 1), (6.5, 6)]) < 2
    actual_s, expected_s = find_word_start(plan, "birdhouse.")
    assert actual_s == pytest.approx(expected_s - 0.5, abs=0.1)


@pytest.mark.slow
def test_cameras_beside_a_screen_without_audio_are_synced_to_the_microphone(tmp_path, voice):
    mute_options = f"{H264_OPTIONS} -an"
    screen_path = write_camera(tmp_path, voice, 1000, 0, 8, options=mute_options)
    overhead_path = write_camera(tmp_path, voice, 2000, 2, 8, options=mute_options)
    face_path = write_camera(tmp_path, voice, 3000, 1, 8)
    microphone_path = write_multichannel_wav(tmp_path / "mic.wav", slice_audio(voice, 0.5, 8))
    arguments = [f"{overhead_path}@2", face_path, f"{microphone_path}@0.5"]
    transcript_path = write_transcript(tmp_path / "words.json", (0, 8))

    plan = api.edit(screen_path, sync=arguments, transcript=transcript_path, offline=True)

    start_times_s = [track.clips[0].timeline_start_s for track in plan.footage.tracks]
    assert start_times_s == pytest.approx([2, 1, 1, 0.5], abs=0.002)
    assert any("shows 2000.mp4, 3000.mp4 only while 1000.mp4 is off" in note for note in plan.notes)


@pytest.mark.parametrize("is_screen_first", [True, False])
def test_video_without_audio_or_time_raises_invalid_media_with_hint(
    tmp_path, voice, microphone_path, is_screen_first
):
    paths = [microphone_path, write_camera(tmp_path, voice, 1000, 0, 1, options="-an")]
    first_path, second_path = paths[::-1] if is_screen_first else paths
    with pytest.raises(InvalidMediaError, match=rf"1000\.mp4 has no audio.* {second_path.name}@0"):
        api.edit(first_path, sync=[second_path], offline=True)
