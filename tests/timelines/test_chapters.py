"""Chapters are distinct from other markers in every timeline, and survive reading it again."""

import subprocess

import av
import pytest
from msgspec.structs import replace
from opentimelineio import schema

from helpers.common import require_program, require_shared_path
from helpers.timelines import (
    export_to_path,
    make_otio_clip,
    make_plan_with_cuts,
    make_time_range,
    read_with_otio_adapter,
    read_xml_root,
    write_otio_timeline,
)
from tightcut.export.composition import create_composition
from tightcut.schema.plan import ChapterMark
from tightcut.schema.transcript import Word
from tightcut.timelines.read import read_sequence

CHAPTERS = (ChapterMark(0, "Intro"), ChapterMark(14, "C# & Zoë"), ChapterMark(26, "End"))
TITLES = [chapter.title for chapter in CHAPTERS]
WORDS = tuple(Word("word", second, second + 0.5) for second in range(40))
SEQUENCE_FORMATS = [
    (".otio", None),
    (".otio", "premiere"),
    (".otio", "kdenlive"),
    (".xml", None),
    (".fcpxml", None),
]


@pytest.fixture
def chaptered_plan(create_recording):
    """A plan whose chapters start at 0, 12 and 24 s of the output, the second at a long cut."""
    options = ("-s", "32x18", "-ar", "8000", "-timecode", "01:00:00:00")
    recording_path = create_recording(duration_s=40, channel_counts=(1,), options=options)
    return make_plan_with_cuts(recording_path, (12, 14, "retake"), words=WORDS, chapters=CHAPTERS)


def make_plan_of_export(plan, path, *cuts, editor=None, **plan_fields):
    """Export `plan` to `path`, and return a plan with `cuts` and `plan_fields` for that file."""
    footage, _ = read_sequence(export_to_path(plan, path, editor=editor))
    return make_plan_with_cuts(footage, *cuts, **plan_fields)


def list_otio_markers(plan, path):
    """Export `plan` to the .otio file `path`, and return each marker's name, frame and color."""
    markers = read_with_otio_adapter(export_to_path(plan, path)).tracks.markers
    return [(marker.name, marker.marked_range.start_time.value, marker.color) for marker in markers]


def test_otio_chapters_have_distinct_color_and_exact_frames(chaptered_plan, tmp_path):
    assert list_otio_markers(chaptered_plan, tmp_path / "cut.otio") == [
        ("Intro", 0, "YELLOW"),
        ("C# & Zoë", 300, "YELLOW"),
        ("Cut 2.0 s: retake", 301, "BLUE"),
        ("End", 600, "YELLOW"),
    ]


def test_otio_chapters_avoid_color_and_displace_markers_of_user(create_recording, tmp_path):
    path = write_otio_timeline(
        tmp_path / "rough.otio", audio=[[make_otio_clip(create_recording(), 0, 150)]]
    )
    timeline = read_with_otio_adapter(path)
    timeline.tracks.markers.append(schema.Marker("Mine", make_time_range(50, 1), "YELLOW"))
    chapter = schema.Marker("Part", make_time_range(50, 1), "BLUE", comment="chapter")
    timeline.tracks.markers.append(chapter)
    timeline.to_json_file(str(path))
    plan = make_plan_with_cuts(read_sequence(path)[0])

    markers = list_otio_markers(plan, tmp_path / "cut.otio")

    assert markers == [("Part", 50, "CYAN"), ("Mine", 51, "YELLOW")]


def test_fcpxml_has_chapter_markers_that_are_valid_by_apple_dtd(chaptered_plan, tmp_path):
    path = export_to_path(chaptered_plan, tmp_path / "cut.fcpxml")
    root = read_xml_root(path)
    assert [marker.get("value") for marker in root.iter("chapter-marker")] == TITLES
    assert [marker.get("value") for marker in root.iter("marker")] == ["Cut 2.0 s: retake"]
    dtd_path = require_shared_path("data/timelines/fcpxml_1.10.dtd")
    subprocess.run(
        [require_program("xmllint"), "--noout", "--dtdvalid", dtd_path, path], check=True
    )


@pytest.mark.parametrize(("suffix", "editor"), SEQUENCE_FORMATS)
def test_chapters_of_exported_timeline_move_with_further_cuts(
    chaptered_plan, tmp_path, suffix, editor
):
    plan = make_plan_of_export(chaptered_plan, tmp_path / f"cut{suffix}", (1, 6), editor=editor)

    assert create_composition(plan).compute_chapters() == list(zip((0, 7, 19), TITLES, strict=True))
    for output_suffix in (".otio", ".xml", ".fcpxml"):
        next_plan = make_plan_of_export(plan, tmp_path / f"next{output_suffix}")
        chapters = create_composition(next_plan).compute_chapters()
        assert chapters == list(zip((0, 7, 19), TITLES, strict=True))


@pytest.mark.parametrize("suffix", [".otio", ".xml", ".fcpxml"])
def test_render_of_exported_timeline_has_its_chapters(chaptered_plan, tmp_path, suffix):
    plan = make_plan_of_export(chaptered_plan, tmp_path / f"cut{suffix}")

    with av.open(str(export_to_path(plan, tmp_path / "out.flac"))) as container:
        chapters = container.chapters()

    assert [chapter["metadata"]["title"] for chapter in chapters] == TITLES
    assert [chapter["start"] * chapter["time_base"] for chapter in chapters] == [0, 12, 24]


@pytest.mark.parametrize("suffix", [".otio", ".xml", ".fcpxml"])
def test_chapter_that_is_cut_entirely_becomes_ordinary_marker(chaptered_plan, tmp_path, suffix):
    plan = make_plan_of_export(chaptered_plan, tmp_path / f"cut{suffix}", (11, 25))

    next_plan = make_plan_of_export(plan, tmp_path / f"next{suffix}")

    assert create_composition(plan).compute_chapters() == [(0, "Intro"), (11, "End")]
    assert create_composition(next_plan).compute_chapters() == [(0, "Intro"), (11, "End")]
    assert "This was a chapter." in (tmp_path / f"next{suffix}").read_text("utf-8")


def test_chapters_of_sequence_lose_removed_word_in_notes_and_timelines(chaptered_plan, tmp_path):
    words = (Word("Hello", 0, 1), Word("Zoë", 2.2, 2.8), Word("bye", 30, 31))
    plan = make_plan_of_export(chaptered_plan, tmp_path / "cut.fcpxml", (2, 3), words=words)

    for name in ("notes.md", "next.fcpxml", "next.otio", "next.xml"):
        text = export_to_path(plan, tmp_path / name).read_text("utf-8")
        assert "End" in text
        assert "Zoë" not in text


def test_chapters_of_sequence_follow_moves_and_start_at_zero(chaptered_plan, tmp_path):
    plan = make_plan_of_export(chaptered_plan, tmp_path / "cut.otio", play_order=(30, 12, 0))
    chapters = create_composition(plan).compute_chapters()
    assert chapters == [(0, "C# & Zoë"), (20, "End"), (26, "Intro")]


def test_chapter_of_moved_block_that_starts_between_frames_moves_with_it(chaptered_plan):
    plan = replace(
        chaptered_plan,
        words=(Word("First", 0, 1), Word("Moved", 20.01, 20.5)),
        chapters=(ChapterMark(0, "First"), ChapterMark(20.01, "Moved")),
        play_order=(20.01, 0),
    )
    assert create_composition(plan).compute_chapters() == [(0, "Moved"), (19.96, "First")]


def test_chapters_of_plan_replace_those_of_sequence(chaptered_plan, tmp_path):
    chapters = (ChapterMark(0, "First"), ChapterMark(20, "Second"))
    plan = make_plan_of_export(chaptered_plan, tmp_path / "cut.fcpxml", chapters=chapters)

    root = read_xml_root(export_to_path(plan, tmp_path / "next.fcpxml"))

    assert [marker.get("value") for marker in root.iter("chapter-marker")] == ["First", "Second"]
    assert create_composition(plan).compute_chapters() == [(0, "First"), (20, "Second")]
