"""Every kind of output follows the plan's play order."""

import json

import av
import numpy as np
import pysubs2
import pytest
from msgspec.structs import replace
from opentimelineio import schema

from helpers.barcode_video import decode_gray_frames, render_with_cuts
from helpers.common import invoke_ffmpeg, make_transcript
from helpers.timelines import (
    TIMELINE_SUFFIXES,
    export_to_path,
    list_track_clips,
    make_plan_with_cuts,
    make_time_range,
    pack_source_ranges,
    read_main_track_clips,
    read_with_otio_adapter,
)
from tightcut.schema.plan import Plan
from tightcut.schema.plan_file import read_plan
from tightcut.timelines.read import read_sequence

FRAME_RATE = 25
WORDS = make_transcript("One two. Three four. Five six. Seven eight.", word_interval_s=0.5).words
REORDERED_PLAN = Plan(words=WORDS, play_order=(2, 0, 3))
REORDERED_SENTENCES = ["Five six.", "One two.", "Three four.", "Seven eight."]
MIN_VISIBLE_DIFFERENCE = 60  # In 8-bit gray levels.


def make_single_clip_track(kind, path, frame_count):
    """Return an OpenTimelineIO track of `kind` that plays `frame_count` frames of `path`."""
    reference = schema.ExternalReference(str(path))
    clip = schema.Clip(path.name, reference, make_time_range(0, frame_count))
    return schema.Track(children=[clip], kind=kind)


def render_swapped_halves(source_path, **settings):
    """Return the frames of `source_path` rendered with its second half first, and `settings`."""
    output_path = render_with_cuts(
        source_path, "out.mp4", cuts=(), words=WORDS[:2], play_order=(2, 0), **settings
    )
    return decode_gray_frames(output_path)[1]


def detect_changed_frames(plain_frames, frames, start_row=0):
    """Return whether each of `frames` visibly differs from `plain_frames` from `start_row` on."""
    return [
        np.abs(plain_frame.astype(int) - frame)[start_row:].max() > MIN_VISIBLE_DIFFERENCE
        for plain_frame, frame in zip(plain_frames, frames, strict=True)
    ]


@pytest.mark.parametrize("suffix", TIMELINE_SUFFIXES)
def test_timeline_has_clips_in_play_order(create_recording, tmp_path, suffix):
    plan = make_plan_with_cuts(create_recording(), (1, 2), play_order=(4, 0, 5, 3))

    timeline_path = export_to_path(plan, tmp_path / f"cut{suffix}")

    expected_ranges = [(100, 125), (0, 25), (50, 75), (125, 150), (75, 100)]
    assert read_main_track_clips(timeline_path, FRAME_RATE) == pack_source_ranges(expected_ranges)


def test_timeline_with_keep_removed_moves_disabled_clips_with_their_block(
    create_recording, tmp_path
):
    plan = make_plan_with_cuts(create_recording(), (0, 0.4), (1, 2), play_order=(4, 0))

    timeline_path = export_to_path(plan, tmp_path / "cut.otio", keep_removed=True)

    track = read_with_otio_adapter(timeline_path).tracks[0]
    expected_ranges = [(100, 150), (0, 10), (10, 25), (25, 50), (50, 100)]
    assert list_track_clips(track, FRAME_RATE) == pack_source_ranges(expected_ranges)
    assert [clip.enabled for clip in track] == [True, False, True, False, True]


def test_timeline_keeps_music_bed_continuous_under_reordered_blocks(create_recording, tmp_path):
    sequence = schema.Timeline()
    sequence.tracks.append(make_single_clip_track("Video", create_recording(), 150))
    sequence.tracks.append(
        make_single_clip_track("Audio", create_recording(None, name="a.wav"), 100)
    )
    sequence.to_json_file(str(tmp_path / "rough.otio"))
    footage, _ = read_sequence(tmp_path / "rough.otio")
    video_track, music_track = footage.tracks
    music_track = replace(music_track, clips=(replace(music_track.clips[0], is_music_bed=True),))
    footage = replace(footage, tracks=(video_track, music_track))
    plan = make_plan_with_cuts(footage, play_order=(2, 0, 5, 1, 4))

    timeline_path = export_to_path(plan, tmp_path / "cut.otio")

    track = read_with_otio_adapter(timeline_path).tracks[-1]
    assert list_track_clips(track, FRAME_RATE) == [(0, 0, 75), (100, 75, 25)]
    assert isinstance(track[1], schema.Gap)


def test_text_file_has_sentences_in_play_order(tmp_path):
    text_path = export_to_path(REORDERED_PLAN, tmp_path / "out.txt")

    assert text_path.read_text().splitlines() == REORDERED_SENTENCES


def test_captions_have_words_in_play_order(tmp_path):
    cues = pysubs2.load(export_to_path(REORDERED_PLAN, tmp_path / "out.srt"))

    assert " ".join(cue.plaintext for cue in cues).split() == " ".join(REORDERED_SENTENCES).split()
    assert cues[0].start == 0


@pytest.mark.parametrize(("play_order", "expected_format"), [((2, 0, 3), 2), ((), 1)])
def test_plan_file_needs_format_2_only_with_play_order(tmp_path, play_order, expected_format):
    plan = Plan(words=WORDS, play_order=play_order)

    plan_path = export_to_path(plan, tmp_path / "plan.json")

    assert read_plan(plan_path) == plan
    assert json.loads(plan_path.read_text())["format"] == expected_format


def test_render_has_source_chapters_and_subtitles_in_play_order(barcode_video_path, tmp_path):
    chapter_template = "[CHAPTER]\nTIMEBASE=1/1\nSTART={}\nEND={}\ntitle={}\n"
    chapters_path = tmp_path / "chapters.txt"
    chapters_path.write_text(
        ";FFMETADATA1\n" + chapter_template.format(0, 1, "A") + chapter_template.format(1, 4, "B")
    )
    subtitles_path = tmp_path / "in.srt"
    subtitles_path.write_text("1\n00:00:00,000 --> 00:00:02,000\nOne two. Three four.\n")
    source_path = tmp_path / "in.mkv"
    inputs = ["-i", barcode_video_path, "-i", subtitles_path, "-i", chapters_path]
    invoke_ffmpeg(*inputs, "-map_chapters", 2, "-c", "copy", source_path)

    output_path = render_with_cuts(source_path, "out.mkv", (), WORDS, play_order=(0.99, 0))

    with av.open(str(output_path)) as container:
        chapters = container.chapters()
    assert [chapter["metadata"]["title"] for chapter in chapters] == ["B", "A"]
    assert [round(chapter["start"] * chapter["time_base"]) for chapter in chapters] == [0, 3]
    invoke_ffmpeg("-i", output_path, tmp_path / "out.srt")
    cues = pysubs2.load(tmp_path / "out.srt")
    assert [cue.plaintext.strip() for cue in cues] == ["Three four.", "One two."]
    assert [round(cue.start, -3) for cue in cues] == [0, 3000]


@pytest.mark.slow
def test_render_applies_punch_in_and_burned_captions_in_play_order(barcode_video_path, tmp_path):
    source_path = tmp_path / "large.mp4"  # In some fonts, letters of three pixels hardly show.
    invoke_ffmpeg(
        "-i", barcode_video_path, "-vf", "scale=512:288:flags=neighbor", "-c:a", "copy", source_path
    )

    plain_frames = render_swapped_halves(source_path, reencode=True)
    zoomed_frames = render_swapped_halves(source_path, punch_in=True)
    captioned_frames = render_swapped_halves(source_path, burn_captions=True)

    assert detect_changed_frames(plain_frames, zoomed_frames) == [False] * 60 + [True] * 60
    has_caption = detect_changed_frames(plain_frames, captioned_frames, start_row=200)
    assert has_caption[:80] == [False] * 60 + [True] * 20
