"""Tests that a sequence gets the same cuts on every track, and keeps everything else."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from opentimelineio import schema

from helpers.common import require_shared_path
from helpers.sequences import (
    apply_plan_to_frames,
    make_sequence_plan,
    read_otio_frames,
    read_xmeml_frames,
)
from helpers.timelines import (
    capture_messages,
    export_to_path,
    list_track_clips,
    make_otio_clip,
    make_plan_with_cuts,
    make_time_range,
    read_main_track_clips,
    read_with_otio_adapter,
    read_xml_root,
    write_otio_timeline,
)
from tightcut.errors import UnsupportedOutputError
from tightcut.timelines.read import read_sequence

FEW_EXAMPLES = settings(
    max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
# Pairs of a start and a stop frame.
RANDOM_CUT_RANGES = st.lists(
    st.builds(lambda start, count: (start, start + count), st.integers(1, 249), st.integers(1, 30)),
    max_size=8,
)
RANDOM_PLAY_ORDERS = st.lists(st.integers(0, 199), max_size=4, unique=True)


def copy_shared_timeline(name, directory):
    """Copy the real export `name` into `directory`, and return the path of the copy."""
    return Path(shutil.copy(require_shared_path(f"data/timelines/{name}"), directory))


def count_transitions(path):
    """Return the number of transitions in the timeline file `path`."""
    return len(read_with_otio_adapter(path).find_children(schema.Transition))


@FEW_EXAMPLES
@given(cut_ranges=RANDOM_CUT_RANGES, play_order=RANDOM_PLAY_ORDERS)
def test_cut_otio_sequence_has_same_cuts_on_every_track(
    rough_otio_path, tmp_path, cut_ranges, play_order
):
    plan = make_sequence_plan(rough_otio_path, *cut_ranges, play_order_frames=play_order)
    tight_path = export_to_path(plan, tmp_path / "tight.otio")
    expected_frames = apply_plan_to_frames(read_otio_frames(rough_otio_path), plan)
    assert read_otio_frames(tight_path) == expected_frames
    assert count_transitions(tight_path) == 1


@FEW_EXAMPLES
@given(cut_ranges=RANDOM_CUT_RANGES, play_order=RANDOM_PLAY_ORDERS)
def test_cut_xmeml_sequence_has_same_cuts_on_every_track(
    rough_xml_path, tmp_path, cut_ranges, play_order
):
    plan = make_sequence_plan(rough_xml_path, *cut_ranges, play_order_frames=play_order)
    tight_path = export_to_path(plan, tmp_path / "tight.xml")
    expected_frames = apply_plan_to_frames(read_xmeml_frames(rough_xml_path), plan)
    assert read_xmeml_frames(tight_path) == expected_frames


def test_cut_xmeml_sequence_keeps_effects_titles_markers_links_and_settings(
    rough_xml_path, tmp_path
):
    with capture_messages() as messages:
        plan = make_sequence_plan(rough_xml_path, (20, 30))
        root = read_xml_root(export_to_path(plan, tmp_path / "tight.xml"))
    assert not messages

    effect_names = [effect.findtext("name") for effect in root.iter("effect")]
    assert effect_names == ["Basic Motion", "Basic Motion", "Push", "Time Remap", "Text", "Text"]
    assert root.findtext(".//generatoritem//value") == "Q & A"

    assert root.findtext("sequence/name") == "Rough é (tight)"
    assert root.find(".//uuid") is None
    assert root.findtext("sequence/timecode/frame") == "90000"
    assert root.findtext("sequence/media/video/format//height") == "1920"
    assert root.findtext(".//pathurl").endswith(f"{tmp_path.name}/talk.mov")

    marker = root.find("sequence/marker")
    assert marker.findtext("comment") == "Mine"
    assert marker.findtext("in") == "140"
    assert marker.findtext("pproColor") == "4294741314"

    second_clip = root.findall(".//video/track/clipitem")[1]
    linked_ids = [reference.text for reference in second_clip.iter("linkclipref")]
    linked_clips = [root.find(f".//clipitem[@id='{clip_id}']") for clip_id in linked_ids]
    assert [clip.findtext("in") for clip in linked_clips] == ["40", "40", "40"]


def test_cut_inside_retimed_clip_raises_unsupported_output(rough_otio_path, tmp_path):
    footage, _ = read_sequence(rough_otio_path)
    with pytest.raises(UnsupportedOutputError, match=r"'side\.mov', which is retimed"):
        export_to_path(make_plan_with_cuts(footage, (8.4, 8.8)), tmp_path / "tight.otio")


@pytest.mark.parametrize("cut", [(3.84, 3.92), (4.12, 4.6), (3, 5)])
def test_cut_overlapping_transition_removes_it_with_message(rough_otio_path, tmp_path, cut):
    footage, _ = read_sequence(rough_otio_path)
    with capture_messages() as messages:
        tight_path = export_to_path(make_plan_with_cuts(footage, cut), tmp_path / "tight.otio")
    assert count_transitions(tight_path) == 0
    assert "transition" in messages[0]


@pytest.mark.parametrize(
    ("cut_range", "expected_clips"),
    [((90, 100), [(0, 0, 90), (90, 0, 50)]), ((0, 10), [(0, 10, 90), (90, 0, 50)])],
)
def test_cut_sequence_keeps_title_after_last_clip(
    create_recording, tmp_path, cut_range, expected_clips
):
    title = schema.Clip("End", schema.GeneratorReference("Text"), make_time_range(0, 50))
    rough_path = write_otio_timeline(
        tmp_path / "rough.otio",
        video=[[make_otio_clip(create_recording(), 0, 100), title]],
        audio=[[make_otio_clip(create_recording(), 0, 100)]],
    )
    tight_path = export_to_path(make_sequence_plan(rough_path, cut_range), tmp_path / "tight.otio")
    assert read_main_track_clips(tight_path, 25) == expected_clips


def test_cut_clip_distributes_keyframes_fades_and_markers_to_its_parts(create_recording, tmp_path):
    parameters = [
        {"Parameter ID": "volume", "Key Frames": {"10": {"Value": 0}, "90": {"Value": -6}}},
        {"Parameter ID": "faderIn", "Parameter Value": 5},
        {"Parameter ID": "faderOut", "Parameter Value": 5},
    ]
    effect = schema.Effect(metadata={"Resolve_OTIO": {"Type": 62, "Parameters": parameters}})
    markers = [
        schema.Marker("in the cut", make_time_range(55, 1)),
        schema.Marker("before", make_time_range(12, 1)),
    ]
    clip = make_otio_clip(create_recording(), 10, 100, effects=[effect], markers=markers)
    rough_path = write_otio_timeline(tmp_path / "rough.otio", audio=[[clip]])

    tight_path = export_to_path(make_sequence_plan(rough_path, (40, 50)), tmp_path / "tight.otio")

    track = json.loads(tight_path.read_text("utf-8"))["tracks"]["children"][0]
    first_part, second_part = track["children"]
    for part, expected_keyframes, expected_fade, expected_marker_frame in (
        (first_part, ["10", "90"], "faderIn", 12),
        (second_part, ["-40", "40"], "faderOut", 60),
    ):
        volume, fade = part["effects"][0]["metadata"]["Resolve_OTIO"]["Parameters"]
        assert list(volume["Key Frames"]) == expected_keyframes
        assert fade["Parameter ID"] == expected_fade
        (marker,) = part["markers"]
        assert marker["marked_range"]["start_time"]["value"] == expected_marker_frame


def test_cut_audio_with_subframe_start_keeps_fraction(rough_otio_path, tmp_path):
    plan = make_sequence_plan(rough_otio_path, (40, 50))
    footage, _ = read_sequence(export_to_path(plan, tmp_path / "tight.xml"))
    source_start_frames = [clip.source_start_s * 25 for clip in footage.tracks[-1].clips]
    assert source_start_frames == pytest.approx([3.5, 23.5])


@pytest.mark.parametrize(
    ("suffix", "editor"),
    [(".xml", "resolve"), (".otio", "resolve"), (".otio", "premiere"), (".otio", "kdenlive")],
)
def test_cut_exported_timeline_equals_making_both_cuts_at_once(
    create_recording, tmp_path, suffix, editor
):
    frame_rate = "30000/1001"
    recording_path = create_recording(
        frame_rate, channel_counts=(2, 1), options=("-timecode", "14:09:42;00")
    )
    first_plan = make_plan_with_cuts(recording_path, (1, 2))
    first_path = export_to_path(first_plan, tmp_path / f"first{suffix}", editor=editor)
    second_plan = make_sequence_plan(first_path, (60, 90))
    direct_plan = make_plan_with_cuts(recording_path, (1, 2), (3, 4))

    def export_and_read(plan, output_suffix):
        path = export_to_path(plan, tmp_path / f"tight{output_suffix}")
        return read_with_otio_adapter(path, frame_rate)

    def list_clips(plan, output_suffix):
        tracks = export_and_read(plan, output_suffix).tracks
        return [list_track_clips(track, frame_rate) for track in tracks]

    def list_clip_metadata(plan):
        clips = export_and_read(plan, ".otio").find_clips()
        return [str(clip.metadata["Resolve_OTIO"]) for clip in clips]

    assert list_clips(second_plan, ".otio") == list_clips(direct_plan, ".otio")
    assert list_clips(second_plan, ".edl") == list_clips(direct_plan, ".edl")
    assert list_clip_metadata(second_plan) == list_clip_metadata(direct_plan)


def test_cut_real_premiere_export_has_same_cuts_on_every_track(create_recording, tmp_path):
    rough_path = copy_shared_timeline("premiere_example.xml", tmp_path)
    for url in read_xml_root(rough_path).iter("pathurl"):
        shutil.copy(create_recording("30", duration_s=11), tmp_path / Path(url.text).name)
    cut_ranges = ((20, 40), (200, 260), (530, 570), (700, 720), (1000, 1010))
    plan = make_sequence_plan(rough_path, *cut_ranges)
    assert len(plan.cuts) >= 4

    tight_path = export_to_path(plan, tmp_path / "tight.xml")

    rough_tracks = read_xmeml_frames(rough_path)
    # Two clips overlap on this track, and the later one hides the earlier one.
    rough_tracks[10] = {frame: clips[-1:] for frame, clips in rough_tracks[10].items()}
    assert read_xmeml_frames(tight_path) == apply_plan_to_frames(rough_tracks, plan)
    assert count_transitions(tight_path) == 2

    # Each file and sequence is defined where it first occurs, and is only referenced afterward.
    root = read_xml_root(tight_path)
    for tag in ("file", "sequence"):
        defined_ids = set()
        for element in root.iter(tag):
            is_definition = len(element) > 0
            assert is_definition == (element.get("id") not in defined_ids)
            defined_ids.add(element.get("id"))


def test_cut_real_resolve_export_has_same_cuts_on_every_track(create_recording, tmp_path):
    rough_path = copy_shared_timeline("resolve_timeline.otio", tmp_path)
    audio_path = create_recording(None, name="talk.wav")
    for track in read_with_otio_adapter(rough_path).audio_tracks():
        for clip in track.find_clips():
            shutil.copy(audio_path, tmp_path / clip.media_reference.name)
    plan = make_sequence_plan(rough_path, (20, 40), (200, 260), (430, 450), (700, 720))
    assert [flag.kind for flag in plan.flags] == ["transition"]
    assert len(plan.cuts) == 3

    tight_path = export_to_path(plan, tmp_path / "tight.otio")

    expected_frames = apply_plan_to_frames(read_otio_frames(rough_path, frame_rate=24), plan)
    assert read_otio_frames(tight_path, frame_rate=24) == expected_frames
