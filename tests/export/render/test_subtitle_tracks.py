"""Subtitle tracks in a render, and captions that are burned in."""

import os
import sys

import av
import pysubs2
import pytest

from helpers.barcode_video import render_with_cuts
from helpers.common import invoke_ffmpeg, run_tightcut
from helpers.timelines import capture_messages, export_to_path, make_plan_with_cuts
from tightcut.schema.footage import Footage, Source
from tightcut.schema.plan_file import write_plan
from tightcut.schema.transcript import Word

SPOKEN_TEXT = "Hello there um Acme Limited is here"
WORDS = tuple(
    Word(text, index / 2, index / 2 + 0.4) for index, text in enumerate(SPOKEN_TEXT.split())
)
CUT_SPANS = [(1, 2.5)]  # "um Acme Limited"
# Each cue has its start and end in milliseconds, and its text.
ENGLISH_CUES = [(0, 900, "Hello there"), (1000, 1400, "Um"), (1500, 3400, "Acme Limited\\Nis here")]
GERMAN_CUES = [
    (0, 900, "Hallo zusammen"),
    (1000, 2700, "Äh, die Firma Akme"),
    (2700, 3400, "ist hier"),
]


def mux_subtitles(video_path, output_path, codec, *tracks):
    """Copy `video_path` to `output_path`, with a stream of `codec` for each list of cues."""
    inputs = ["-i", video_path]
    mappings = ["-map", 0]
    for input_index, cues in enumerate(tracks, 1):
        subtitles = pysubs2.SSAFile()
        subtitles.extend(pysubs2.SSAEvent(*cue) for cue in cues)
        subtitle_path = output_path.with_name(f"{input_index}.srt")
        subtitles.save(subtitle_path)
        inputs += ["-i", subtitle_path]
        mappings += ["-map", input_index]
    encoding_options = ("-c", "copy", "-c:s", codec, "-metadata:s:s", "language=eng")
    invoke_ffmpeg(*inputs, *mappings, *encoding_options, output_path)


def read_subtitle_tracks(path):
    """Return the language and the cues of each subtitle stream of `path`, rounded to 100 ms."""
    with av.open(str(path)) as container:
        languages = [stream.language for stream in container.streams.subtitles]
    tracks = []
    subtitle_path = path.with_suffix(".srt")
    for stream_index, language in enumerate(languages):
        invoke_ffmpeg("-copyts", "-i", path, "-map", f"0:s:{stream_index}", subtitle_path)
        cues = [
            (round(cue.start, -2), round(cue.end, -2), cue.plaintext)
            for cue in pysubs2.load(subtitle_path)
        ]
        tracks.append((language, cues))
    return tracks


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".webm"])
@pytest.mark.parametrize(
    ("source_name", "codec"), [("a.mp4", "mov_text"), ("a.mkv", "srt"), ("a.mkv", "ass")]
)
def test_render_retimes_text_tracks_and_removes_cut_words(
    barcode_video_path, tmp_path, source_name, codec, suffix
):
    source_path = tmp_path / source_name
    mux_subtitles(barcode_video_path, source_path, codec, ENGLISH_CUES, GERMAN_CUES)
    render_path = render_with_cuts(source_path, f"out{suffix}", CUT_SPANS, WORDS)
    assert read_subtitle_tracks(render_path) == [
        ("eng", [(0, 900, "Hello there"), (1000, 1900, "is here")]),
        ("eng", [(0, 900, "Hallo zusammen"), (1200, 1900, "ist hier")]),
    ]


@pytest.mark.parametrize(
    "log_line",
    [
        "F/2.8, ISO 100, GPS (2.2945, 48.8584, 19)",
        "$GPRMC,101500.00,A,3746.4958,N,12225.1652,W,31.2,84.4,010526,,,A",
        "2026/05/01 10:15:00 37.774930 -122.419420 35MPH",
        "Heading north along the river at 37°46'29 122°25'09",
        "Market Street, San Francisco 01.05.2026 10:15:00",
    ],
)
@pytest.mark.parametrize("words", [(), WORDS])
def test_render_omits_track_that_logs_position(barcode_video_path, tmp_path, log_line, words):
    source_path = tmp_path / "a.mp4"
    mux_subtitles(barcode_video_path, source_path, "mov_text", [(0, 4000, log_line)])
    assert log_line.encode() in source_path.read_bytes()
    with capture_messages() as messages:
        render_path = render_with_cuts(source_path, "out.mp4", [(3.5, 3.8)], words)
    assert read_subtitle_tracks(render_path) == []
    assert any("logs the camera's position" in message for message in messages)


def test_render_omits_coordinates_among_subtitles_but_keeps_spoken_numbers(
    barcode_video_path, tmp_path
):
    source_path = tmp_path / "a.mp4"
    words = (Word("Pi", 0, 0.2), Word("3.14159,", 0.2, 0.5), Word("2.71828.", 0.5, 0.9))
    spoken_cue = (0, 900, "Pi 3.14159, 2.71828.")
    cues = [spoken_cue, (2500, 2900, "37.774930 -122.419420")]
    mux_subtitles(barcode_video_path, source_path, "mov_text", cues)
    render_path = render_with_cuts(source_path, "out.mp4", [(3.5, 3.8)], words)
    assert read_subtitle_tracks(render_path) == [("eng", [spoken_cue])]


def test_render_names_cue_that_is_left_out_for_a_cut_word(barcode_video_path, tmp_path):
    source_path = tmp_path / "a.mp4"
    cues = [(0, 900, "Hallo zusammen"), (1000, 3400, "Die Firma Akme ist hier")]
    mux_subtitles(barcode_video_path, source_path, "mov_text", cues)
    with capture_messages() as messages:
        render_path = render_with_cuts(source_path, "out.mp4", [(1.5, 2)], WORDS)
    assert read_subtitle_tracks(render_path) == [("eng", cues[:1])]
    assert messages == [
        "Subtitles left out of out.mp4, as they may have words that you cut: at 0:01.0."
    ]


def test_render_of_joined_files_has_all_their_subtitles(barcode_video_path, tmp_path):
    paths = [barcode_video_path, tmp_path / "b.mkv", tmp_path / "c.mp4"]
    mux_subtitles(barcode_video_path, paths[1], "ass", [(500, 1500, "Second")])
    mux_subtitles(barcode_video_path, paths[2], "mov_text", [(500, 1500, "Third")])
    sources = tuple(map(Source.from_path, paths))
    plan = make_plan_with_cuts(Footage(sources, join_times_s=(4, 8)), (1, 2))
    render_path = export_to_path(plan, tmp_path / "out.mkv")
    assert read_subtitle_tracks(render_path) == [
        ("eng", [(3500, 4500, "Second"), (7500, 8500, "Third")])
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have fonts")
def test_burn_captions_without_any_font_fails_and_writes_nothing(barcode_video_path, tmp_path):
    plan_path = tmp_path / "plan.json"
    write_plan(make_plan_with_cuts(barcode_video_path, words=WORDS), plan_path)
    (tmp_path / "fonts.conf").write_text("<fontconfig/>")
    environment = os.environ | {"FONTCONFIG_FILE": str(tmp_path / "fonts.conf")}
    render_path = tmp_path / "a.mp4"

    result = run_tightcut(
        "export", plan_path, "-o", render_path, "--burn-captions", env=environment
    )

    assert "No font" in result.stderr
    assert not render_path.exists()
