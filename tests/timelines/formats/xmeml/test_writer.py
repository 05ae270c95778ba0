"""Tests that written xmeml has the structure and the links that Premiere expects."""

import pytest

from helpers.common import require_shared_path
from helpers.timeline_playback import read_otio_playback, read_xmeml_playback
from helpers.timelines import export_to_path, make_plan_with_cuts, read_xml_root
from tightcut.schema.plan import SpeedChange
from tightcut.timelines.read import read_sequence

CUTS = ((1, 2), (4, 4.4))


def read_premiere_export(name):
    """Return the root element of the real Premiere export `name`."""
    return read_xml_root(require_shared_path(f"data/timelines/premiere_{name}.xml"))


def collect_node_paths(element, parent_path=""):
    """Return the path of every element and attribute in `element`, which is at `parent_path`."""
    path = f"{parent_path}/{element.tag}"
    node_paths = {path, *(f"{path}@{name}" for name in element.attrib)}
    for child in element:
        node_paths |= collect_node_paths(child, path)
    return node_paths


@pytest.fixture
def xmeml_root(create_recording, tmp_path):
    """The root element of the export of a cut recording."""
    plan = make_plan_with_cuts(create_recording(), *CUTS)
    return read_xml_root(export_to_path(plan, tmp_path / "cut.xml"))


@pytest.mark.parametrize("start_frame", [24, 25, 26, 27])
def test_xmeml_with_speed_change_has_exact_source_frame_also_when_cut_again(
    create_recording, tmp_path, start_frame
):
    speed_change = SpeedChange(start_frame / 25, 4, speed=4)
    plan = make_plan_with_cuts(create_recording(), speed_changes=(speed_change,))

    path = export_to_path(plan, tmp_path / "cut.xml")

    sequence_plan = make_plan_with_cuts(read_sequence(path)[0])
    playbacks = [
        read_xmeml_playback(path),
        read_xmeml_playback(export_to_path(sequence_plan, tmp_path / "again.xml")),
        read_otio_playback(export_to_path(sequence_plan, tmp_path / "again.otio"), {"talk.mov": 0}),
    ]
    for playback in playbacks:
        (clip,) = (clip for clip in playback.clips if clip.speed == 4)
        assert clip.source_start_s * 25 == start_frame


def test_xmeml_has_only_nodes_that_premiere_exports(xmeml_root):
    premiere_paths = collect_node_paths(read_premiere_export("example"))
    premiere_paths |= collect_node_paths(read_premiere_export("enable_property"))
    assert collect_node_paths(xmeml_root) - premiere_paths == set()


@pytest.mark.parametrize(
    "parent_path", ["sequence", ".//audio/track/clipitem", ".//audio//link", ".//file"]
)
def test_xmeml_orders_children_as_premiere_does(xmeml_root, parent_path):
    premiere_parent = read_premiere_export("enable_property").find(parent_path)
    premiere_tags = [child.tag for child in premiere_parent]
    tags = [child.tag for child in xmeml_root.find(parent_path) if child.tag != "marker"]
    assert tags == sorted(tags, key=premiere_tags.index)


def test_xmeml_links_give_id_and_position_of_every_member(multi_source_footage, tmp_path):
    plan = make_plan_with_cuts(multi_source_footage, *CUTS)
    root = read_xml_root(export_to_path(plan, tmp_path / "cut.xml"))

    clips = list(root.iter("clipitem"))
    assert len(clips) == 21
    assert len({clip.get("id") for clip in clips}) == len(clips)
    for clip in clips:
        members = []
        for link in clip.iterfind("link"):
            track_path = f"{link.findtext('mediatype')}/track[{link.findtext('trackindex')}]"
            clip_path = f"sequence/media/{track_path}/clipitem[{link.findtext('clipindex')}]"
            member = root.find(clip_path)
            assert member.get("id") == link.findtext("linkclipref")
            assert member.findtext("start") == clip.findtext("start")
            members.append(member)
        if clip.findtext("name") == "mic.wav":
            assert members == []
        else:
            assert len(members) == 3
            assert clip in members


def test_xmeml_defines_each_file_once(multi_source_footage, tmp_path):
    plan = make_plan_with_cuts(multi_source_footage, *CUTS)
    root = read_xml_root(export_to_path(plan, tmp_path / "cut.xml"))
    definitions = [element for element in root.iter("file") if len(element) > 0]
    assert len(definitions) == 3
