"""Recordings whose video starts after their audio."""

import json

import pytest

import tightcut as api
from helpers.barcode_video import (
    create_barcode_video,
    decode_audio_tracks,
    decode_gray_frames,
    measure_audio_offset_ms,
)
from helpers.common import EXAMPLE_TRANSCRIPT_PATH, EXAMPLE_VIDEO_PATH, invoke_ffmpeg
from helpers.synthetic_footage import read_frame_numbers, render_with_melt
from helpers.timelines import read_main_track_clips

# The four-second video without its second second.
KEPT_FRAME_NUMBERS = [*range(30), *range(60, 120)]


def mux_with_video_delay(video_path, audio_path, output_path, delay_s):
    """Write the audio of `audio_path`, and the video of `video_path` from `delay_s` on."""
    inputs = ("-itsoffset", delay_s, "-i", video_path, "-i", audio_path)
    invoke_ffmpeg(*inputs, "-map", "0:v", "-map", "1:a", "-c", "copy", output_path)


def create_late_barcode_video(barcode_video_path, output_path):
    """Write seven seconds of audio to `output_path`, with `barcode_video_path` from 3 s on."""
    audio_path = create_barcode_video(output_path.with_name("audio.mp4"), duration_s=7)
    mux_with_video_delay(barcode_video_path, audio_path, output_path, delay_s=3)


def write_manual_plan(media_path, cut_spans, **extra_keys):
    """Write plan.json beside `media_path` as a user would, and return the plan."""
    cuts = [{"start": start_s, "end": end_s} for start_s, end_s in cut_spans]
    document = {"format": 1, "media": media_path.name, "cuts": cuts} | extra_keys
    plan_path = media_path.with_name("plan.json")
    plan_path.write_text(json.dumps(document))
    return api.read_plan(plan_path)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
@pytest.mark.parametrize("method", ["smart_cut", "encode", "melt"])
def test_render_with_start_offset_freezes_first_frame_over_early_audio(
    barcode_video_path, tmp_path, suffix, method
):
    source_path = tmp_path / f"source{suffix}"
    create_late_barcode_video(barcode_video_path, source_path)
    plan = write_manual_plan(source_path, [(1, 2), (4, 5)], format=2, lead=3)

    if method == "melt":
        api.save(plan, tmp_path / "cut.mlt")
        render_path = render_with_melt(tmp_path / "cut.mlt")
    else:
        render_path = tmp_path / f"cut{suffix}"
        api.save(plan, render_path, reencode=method == "encode")

    assert read_frame_numbers(render_path) == [0] * 60 + KEPT_FRAME_NUMBERS
    frame_times_s, _ = decode_gray_frames(render_path)
    (source_samples,) = decode_audio_tracks(source_path, 0)
    (render_samples,) = decode_audio_tracks(render_path, frame_times_s[0])
    for source_s, render_s in ((0.5, 0.5), (3.5, 2.5), (6, 4)):
        offset_ms = measure_audio_offset_ms(source_samples, source_s, render_samples, render_s, 0.1)
        assert abs(offset_ms) < 2


def test_export_of_format1_plan_counts_times_from_first_frame(barcode_video_path, tmp_path):
    source_path = tmp_path / "source.mp4"
    create_late_barcode_video(barcode_video_path, source_path)
    plan = write_manual_plan(source_path, [(1, 2)])

    api.save(plan, tmp_path / "cut.mp4", tmp_path / "cut.otio", tmp_path / "saved.json")
    api.save(api.read_plan(tmp_path / "saved.json"), tmp_path / "saved.mp4")

    assert read_frame_numbers(tmp_path / "cut.mp4") == KEPT_FRAME_NUMBERS
    assert read_frame_numbers(tmp_path / "saved.mp4") == KEPT_FRAME_NUMBERS
    assert read_main_track_clips(tmp_path / "cut.otio", 30) == [(0, 90, 30), (30, 150, 60)]


@pytest.mark.parametrize("transcript_origin_s", [0, 5])
@pytest.mark.slow
def test_edit_keeps_early_speech_and_applies_format1_decision_to_same_word(
    tmp_path, transcript_origin_s
):
    reference_plan = api.edit(EXAMPLE_VIDEO_PATH, transcript=EXAMPLE_TRANSCRIPT_PATH)
    source_path = tmp_path / "source.mp4"
    mux_with_video_delay(EXAMPLE_VIDEO_PATH, EXAMPLE_VIDEO_PATH, source_path, delay_s=5)
    words = [
        word | {key: word[key] - transcript_origin_s for key in ("start", "end")}
        for word in json.loads(EXAMPLE_TRANSCRIPT_PATH.read_bytes())["words"]
        if word["start"] > transcript_origin_s
    ]
    transcript_path = tmp_path / "words.json"
    transcript_path.write_text(json.dumps({"language": "en", "words": words}))
    removed_word = reference_plan.words[22]
    assert not reference_plan.cut_at(removed_word.middle)
    write_manual_plan(source_path, [(removed_word.start - 5, removed_word.end - 5)])

    plan = api.edit(source_path, tmp_path / "plan.json", transcript=transcript_path, force=True)

    assert plan.words[-1].start == pytest.approx(reference_plan.words[-1].start, abs=0.1)
    assert not plan.cut_at(reference_plan.words[1].middle)
    assert plan.cut_at(removed_word.middle)
