"""Tests of the markers for cuts and flags, as each timeline format stores them."""

import pytest
from opentimelineio.schema import Marker

from helpers.common import EXAMPLE_VIDEO_PATH
from helpers.timelines import (
    export_to_path,
    make_plan_with_cuts,
    read_with_otio_adapter,
    read_xml_root,
)
from tightcut.schema.transcript import Flag, Word
from tightcut.timelines.read import read_sequence

FLAG_NOTE = "Check 视频"
CUT_TEXT = 'So <b> & "then"\nwe um'  # Without the transcript's control character.
CUT_MARKER_FRAME = 25
FLAG_MARKER_FRAME = 90


@pytest.fixture
def marked_plan(create_recording):
    """A plan with a run of cuts that is long enough for a marker, a short cut and a flag."""
    texts = ["So", "<b>", "&", '"then"\x07\nwe', "um"]
    words = tuple(Word(text, 1 + index / 4, 1.2 + index / 4) for index, text in enumerate(texts))
    cuts = [(1, 2.15, "retake"), (2.15, 2.2, "pause"), (4, 4.2, "filler")]
    flags = (Flag(5, 5.5, "doubt", FLAG_NOTE),)
    return make_plan_with_cuts(create_recording(), *cuts, words=words, flags=flags)


def test_otio_has_markers_for_long_cuts_and_flags(marked_plan, tmp_path):
    timeline = read_with_otio_adapter(export_to_path(marked_plan, tmp_path / "cut.otio"))
    cut_marker, flag_marker = timeline.tracks.markers

    assert cut_marker.name == "Cut 1.2 s: retake, pause"
    assert cut_marker.color == "BLUE"
    assert cut_marker.comment == CUT_TEXT
    assert cut_marker.metadata["Resolve_OTIO"]["Note"] == CUT_TEXT
    assert cut_marker.marked_range.start_time.value == CUT_MARKER_FRAME

    assert flag_marker.name == "Check: doubt"
    assert flag_marker.color == "RED"
    assert flag_marker.comment == FLAG_NOTE
    assert flag_marker.marked_range.start_time.value == FLAG_MARKER_FRAME


def test_xmeml_markers_have_timeline_frames_and_escaped_text(marked_plan, tmp_path):
    root = read_xml_root(export_to_path(marked_plan, tmp_path / "cut.xml"))
    markers = list(root.iter("marker"))
    in_frames = [int(marker.findtext("in")) for marker in markers]
    assert in_frames == [CUT_MARKER_FRAME, FLAG_MARKER_FRAME]
    assert [marker.findtext("comment") for marker in markers] == [CUT_TEXT, FLAG_NOTE]


def test_fcpxml_markers_have_source_times_and_escaped_text(marked_plan, tmp_path):
    root = read_xml_root(export_to_path(marked_plan, tmp_path / "cut.fcpxml"))
    markers = list(root.iter("marker"))
    assert [marker.get("start") for marker in markers] == ["55/25s", "125/25s"]
    assert [marker.get("note") for marker in markers] == [CUT_TEXT, FLAG_NOTE]


def test_mlt_markers_have_timeline_frames(marked_plan, tmp_path):
    root = read_xml_root(export_to_path(marked_plan, tmp_path / "cut.mlt"))
    starts = root.iterfind(".//properties/property[@name='start']")
    assert [int(start.text) for start in starts] == [CUT_MARKER_FRAME, FLAG_MARKER_FRAME]


def test_edl_markers_have_timeline_frames(marked_plan, tmp_path):
    timeline = read_with_otio_adapter(export_to_path(marked_plan, tmp_path / "cut.edl"), 25)
    markers = [marker for clip in timeline.tracks[0] for marker in clip.markers]
    start_frames = [marker.marked_range.start_time.value for marker in markers]
    assert start_frames == [CUT_MARKER_FRAME, FLAG_MARKER_FRAME]


@pytest.mark.parametrize(
    ("suffix", "tag", "marker_text"),
    [
        (".fcpxml", "</asset-clip>", '<marker start="1s" value="Ask Rebecca" note="Rebecca"/>'),
        (".xml", "</clipitem>", "<marker><name>Ask Rebecca</name><in>25</in></marker>"),
        (".otio", None, None),
    ],
)
def test_marker_on_clip_of_sequence_loses_removed_word(
    create_recording, tmp_path, suffix, tag, marker_text
):
    path = export_to_path(
        make_plan_with_cuts(create_recording(), (5, 5.2)), tmp_path / f"a{suffix}"
    )
    if marker_text:
        path.write_text(path.read_text("utf-8").replace(tag, marker_text + tag, 1), "utf-8")
    else:
        timeline = read_with_otio_adapter(path)
        metadata = {"Resolve_OTIO": {"Note": "Rebecca"}}
        timeline.tracks[0][0].markers.append(Marker("Ask Rebecca", metadata=metadata))
        timeline.tracks[0].markers.append(Marker("Track", comment="Rebecca"))
        timeline.to_json_file(str(path))
    plan = make_plan_with_cuts(read_sequence(path)[0], (2, 3), words=(Word("Rebecca", 2.2, 2.8),))

    text = export_to_path(plan, tmp_path / f"b{suffix}").read_text("utf-8")

    assert "Ask …" in text
    assert "Rebecca" not in text


def test_marker_of_suggested_cut_spans_its_kept_frames(tmp_path):
    flags = (Flag(4, 6, "suggestion", '"So anyway": It stays.'), Flag(8, 9, "unheard", "Hm."))
    plan = make_plan_with_cuts(EXAMPLE_VIDEO_PATH, (4.4, 4.8), flags=flags)

    markers = read_with_otio_adapter(export_to_path(plan, tmp_path / "cut.otio")).tracks.markers

    durations_s = [marker.marked_range.duration.to_seconds() for marker in markers]
    assert durations_s == pytest.approx([1.6, 0.04])
    assert '"So anyway"' in markers[0].comment
