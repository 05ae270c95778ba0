"""Tests that a Final Cut project is read, cut and written back frame for frame.

The documents are compared by the functions of this file, which share no code with tightcut.
"""

import random
import shutil
import subprocess
from collections import Counter
from fractions import Fraction
from pathlib import Path
from urllib.parse import unquote

import pytest

from helpers.common import (
    EXAMPLE_TRANSCRIPT_PATH,
    EXAMPLE_VIDEO_PATH,
    get_play_order_index,
    invoke_ffmpeg,
    require_program,
    require_shared_path,
    run_tightcut,
)
from helpers.timelines import (
    TIMELINE_SUFFIXES,
    export_to_path,
    make_plan_with_cuts,
    parse_rational_seconds,
    read_main_track_clips,
    read_xml_root,
)
from tightcut.cuts.protected_spans import apply_protected_spans
from tightcut.errors import InvalidTimelineError
from tightcut.schema.plan_file import read_plan, write_plan
from tightcut.timelines.read import read_sequence

TIMED_ELEMENT_TAGS = {
    "asset-clip",
    "clip",
    "sync-clip",
    "ref-clip",
    "mc-clip",
    "audition",
    "title",
    "gap",
    "transition",
}
# The flags that each real export must get, at least, by its name.
EXPECTED_FLAG_KINDS = {"23.98": {"transition", "retime"}, "29.97d": {"retime"}, "AudioOnly": set()}

# The asset "a" is a camera, "w" a microphone, and "m" a multicam clip of both.
RESOURCES_XML = """
<format id="f" frameDuration="1/25s" width="96" height="54"/><effect id="t" uid="Basic Title"/>
<asset id="a" start="3600s" duration="20s" hasVideo="1" hasAudio="1" format="f">
  <media-rep kind="original-media" src="file:///Volumes/Card/talk.mov"/></asset>
<asset id="w" start="0s" duration="20s" hasAudio="1">
  <media-rep kind="original-media" src="file:///Volumes/Card/lav%201.wav"/></asset>
<media id="m"><multicam format="f">
  <mc-angle angleID="cam"><asset-clip ref="a" offset="0s" start="3600s" duration="20s"/></mc-angle>
  <mc-angle angleID="lav"><gap offset="0s" duration="1s"/>
    <asset-clip ref="w" offset="1s" duration="19s"/></mc-angle></multicam></media>
"""

# Each of these plays the camera's video from 3 s, with the microphone's audio from 2 s.
MULTICAM_CLIP_XML = """
<mc-clip ref="m" offset="0s" start="3s" duration="10s">
  <mc-source angleID="cam" srcEnable="video"/><mc-source angleID="lav" srcEnable="audio"/>
</mc-clip>"""
SYNCHRONIZED_CLIP_XML = """
<sync-clip offset="0s" start="3s" duration="10s">
  <asset-clip ref="a" offset="0s" start="3600s" duration="20s">
    <asset-clip ref="w" lane="-1" offset="3601s" duration="20s"/></asset-clip>
  <sync-source sourceID="storyline"><audio-role-source role="dialogue" active="0"/></sync-source>
</sync-clip>"""
PLAIN_CLIP_XML = """
<clip offset="0s" start="3s" duration="10s">
  <video ref="a" offset="0s" start="3600s" duration="20s">
    <audio ref="w" lane="-1" offset="3601s" duration="20s" srcCh="1"/></video>
</clip>"""


def parse_time(element, attribute_name):
    """Return the attribute `attribute_name` of `element` in seconds, or 0 if it is absent."""
    return parse_rational_seconds(element.get(attribute_name, "0s"))


def read_project_sequence(path):
    """Return the <sequence> of the project in the FCPXML file `path`."""
    return read_xml_root(path).find(".//project/sequence")


def iter_timed_elements(elements, origin_s):
    """Yield (start, end, element) in project time for `elements` and all anchored to them.

    `origin_s` is the project time at which their `offset` is zero.
    """
    for element in elements:
        start_s = origin_s + parse_time(element, "offset")
        if element.tag == "spine":
            yield from iter_timed_elements(element, start_s)
        elif element.tag in TIMED_ELEMENT_TAGS:
            clip = element[0] if element.tag == "audition" else element
            yield start_s, start_s + parse_rational_seconds(clip.get("duration")), clip
            anchored_elements = [child for child in clip if child.get("lane")]
            yield from iter_timed_elements(anchored_elements, start_s - parse_time(clip, "start"))


def iter_sequence_elements(sequence):
    """Yield (start, end, element) in project time for every element of `sequence`."""
    return iter_timed_elements(sequence.find("spine"), -parse_time(sequence, "tcStart"))


def describe_frames(path):
    """Return what plays in each frame of the project at `path`, and the frame duration.

    A frame is a Counter of the tag, resource, local time and child tags of each element that covers
    the frame's middle. A title has no local time, because cuts shorten it and never split it.
    """
    root = read_xml_root(path)
    sequence = root.find(".//project/sequence")
    video_format = root.find(f".//format[@id='{sequence.get('format')}']")
    frame_duration_s = parse_time(video_format, "frameDuration")
    frame_count = round(parse_time(sequence, "duration") / frame_duration_s)

    frames = [Counter() for _ in range(frame_count)]
    for start_s, end_s, element in iter_sequence_elements(sequence):
        child_tags = sorted(
            child.tag for child in element if not child.get("lane") and "marker" not in child.tag
        )
        local_offset_s = parse_time(element, "start") - start_s
        stop_frame = min(frame_count, round(end_s / frame_duration_s))
        for frame_index in range(round(start_s / frame_duration_s), stop_frame):
            local_time_s = None
            if element.tag != "title":
                local_time_s = frame_index * frame_duration_s + local_offset_s
            frames[frame_index][element.tag, element.get("ref"), local_time_s, *child_tags] += 1
    return frames, frame_duration_s


def assert_has_kept_frames(output_path, source_path, plan):
    """Assert that `output_path` plays the frames of `source_path` that `plan` keeps, in order."""
    source_frames, frame_duration_s = describe_frames(source_path)
    output_frames, _ = describe_frames(output_path)
    times_s = [float(index * frame_duration_s) for index in range(len(source_frames))]
    kept_indices = [index for index, time_s in enumerate(times_s) if not plan.cut_at(time_s + 1e-5)]
    kept_indices.sort(key=lambda index: get_play_order_index(times_s[index], plan.play_order))
    assert output_frames == [source_frames[index] for index in kept_indices]
    assert len(output_frames) < len(source_frames)


def assert_valid_by_dtd(path):
    """Assert that `path` is valid by Apple's DTD 1.10, apart from what version 1.11 added."""
    dtd_path = require_shared_path("data/timelines/fcpxml_1.10.dtd")
    lines = [line for line in path.read_text().splitlines() if "colorConform" not in line]
    text = "\n".join(lines).replace('"1.11"', '"1.10"')
    command = [require_program("xmllint"), "--noout", "--dtdvalid", dtd_path, "-"]
    subprocess.run(command, input=text.encode(), check=True)


def count_marker_names(path):
    """Return how many markers in the FCPXML file `path` have each name."""
    return Counter(marker.get("value") for marker in read_xml_root(path).iter("marker"))


def list_audio_clips(footage):
    """Return the file name, timeline start, source start and duration of each audio clip."""
    audio_tracks = [track for track in footage.tracks if track.kind == "audio"]
    return [
        (
            footage.get_clip_path(clip).name,
            clip.timeline_start_s,
            clip.source_start_s,
            clip.duration_s,
        )
        for track in audio_tracks
        for clip in track.clips
    ]


def copy_real_export(name, output_directory):
    """Copy the real export `name` to `output_directory` with blank media, and return its path."""
    shared_path = require_shared_path(f"data/timelines/finalcut_{name}.fcpxml")
    path = Path(shutil.copy(shared_path, output_directory))
    for asset in read_xml_root(path).iter("asset"):
        inputs = []
        if asset.get("hasVideo") == "1":
            inputs += ["-f", "lavfi", "-i", "color=s=16x16:r=2"]
        inputs += ["-f", "lavfi", "-i", "anullsrc=r=8000"]
        file_name = unquote(asset[0].get("src").rpartition("/")[2])
        duration_s = float(parse_time(asset, "duration"))
        invoke_ffmpeg(*inputs, "-t", duration_s, output_directory / file_name)
    return path


@pytest.fixture
def write_project(create_recording, tmp_path):
    """A function that writes a project of 10 seconds beside its media, and returns its path.

    It takes the XML of the storyline's clips, and of any resources besides RESOURCES_XML.
    """
    shutil.copy(create_recording(duration_s=20), tmp_path / "talk.mov")
    shutil.copy(create_recording(None, duration_s=20, name="a.wav"), tmp_path / "lav 1.wav")

    def write(clips_xml, extra_resources_xml=""):
        path = tmp_path / "rough.fcpxml"
        path.write_text(
            f'<fcpxml version="1.10"><resources>{RESOURCES_XML}{extra_resources_xml}</resources>'
            '<project name="Rough" uid="1"><sequence format="f" duration="10s" tcStart="0s">'
            f"<spine>{clips_xml}</spine></sequence></project></fcpxml>"
        )
        return path

    return write


@pytest.mark.parametrize("name", EXPECTED_FLAG_KINDS)
def test_real_export_with_random_cuts_keeps_frames_and_markers(tmp_path, name):
    source_path = copy_real_export(name, tmp_path)
    source_markers = count_marker_names(source_path)
    duration_s = float(parse_time(read_project_sequence(source_path), "duration"))
    footage, protected_spans = read_sequence(source_path)
    rng = random.Random(0)

    for _ in range(5):
        times_s = sorted(rng.uniform(0, duration_s) for _ in range(40))
        cuts = zip(times_s[::2], times_s[1::2], strict=True)
        plan = apply_protected_spans(make_plan_with_cuts(footage, *cuts), protected_spans)
        write_plan(plan, tmp_path / "plan.json")
        output_path = export_to_path(read_plan(tmp_path / "plan.json"), tmp_path / "tight.fcpxml")

        assert_has_kept_frames(output_path, source_path, plan)
        assert_valid_by_dtd(output_path)
        output_markers = count_marker_names(output_path)
        kept_markers = Counter({text: output_markers[text] for text in source_markers})
        assert kept_markers <= source_markers
        # A marker is lost only if its whole clip is cut.
        assert 2 * kept_markers.total() > source_markers.total()

    assert EXPECTED_FLAG_KINDS[name] <= {flag.kind for flag in plan.flags}
    for suffix in TIMELINE_SUFFIXES:
        assert export_to_path(plan, tmp_path / f"other{suffix}").stat().st_size > 0


@pytest.mark.parametrize("name", EXPECTED_FLAG_KINDS)
def test_real_export_with_random_play_order_has_frames_in_that_order(tmp_path, name):
    source_path = copy_real_export(name, tmp_path)
    sequence = read_project_sequence(source_path)
    footage, protected_spans = read_sequence(source_path)
    indivisible_spans = [(span.start, span.end) for span in protected_spans]
    for start_s, end_s, element in iter_sequence_elements(sequence):
        if element.tag == "title":
            indivisible_spans.append((start_s, end_s))
    rng = random.Random(0)
    times_s = [rng.uniform(0, float(parse_time(sequence, "duration"))) for _ in range(12)]
    play_order = tuple(
        time_s
        for time_s in times_s
        if not any(start_s - 0.1 < time_s < end_s + 0.1 for start_s, end_s in indivisible_spans)
    )
    cuts = [(time_s, time_s + 0.1) for time_s in sorted(play_order)]
    plan = make_plan_with_cuts(footage, *cuts, play_order=play_order)
    plan = apply_protected_spans(plan, protected_spans)
    assert len(plan.play_order) > 2

    output_path = export_to_path(plan, tmp_path / "tight.fcpxml")

    assert_has_kept_frames(output_path, source_path, plan)
    assert_valid_by_dtd(output_path)


@pytest.mark.parametrize(
    "clip_xml",
    [MULTICAM_CLIP_XML, SYNCHRONIZED_CLIP_XML, PLAIN_CLIP_XML],
    ids=["mc-clip", "sync-clip", "clip"],
)
def test_container_clip_is_read_as_its_active_audio_and_cut_as_a_container(
    write_project, tmp_path, clip_xml
):
    source_path = write_project(clip_xml)
    footage, _ = read_sequence(source_path)
    assert list_audio_clips(footage) == [("lav 1.wav", 0, 2, 10)]
    plan = make_plan_with_cuts(footage, (1, 2), (5, 5.4))

    output_path = export_to_path(plan, tmp_path / "tight.fcpxml")
    xmeml_path = export_to_path(plan, tmp_path / "tight.xml")

    assert_has_kept_frames(output_path, source_path, plan)
    assert read_main_track_clips(xmeml_path, 25) == [(0, 75, 25), (25, 125, 75), (100, 210, 115)]
    assert_valid_by_dtd(output_path)


def test_cut_clip_keeps_one_title_outer_fades_and_its_marker(write_project, tmp_path):
    source_path = write_project("""
        <asset-clip ref="a" offset="0s" start="3602s" duration="10s">
          <adjust-volume>
            <param name="amount"><fadeIn duration="1s"/><fadeOut duration="1s"/></param>
          </adjust-volume>
          <title ref="t" lane="1" offset="3603s" start="3600s" duration="6s">
            <text><text-style ref="s">A &amp; B</text-style></text>
            <text-style-def id="s"><text-style/></text-style-def>
          </title>
          <marker start="3605s" duration="1/25s" value="Mine"/>
        </asset-clip>""")
    footage, _ = read_sequence(source_path)
    plan = make_plan_with_cuts(footage, (0.6, 1.4), (2.8, 3.2))

    output_path = export_to_path(plan, tmp_path / "tight.fcpxml")

    root = read_xml_root(output_path)
    assert [parse_time(title, "duration") for title in root.iter("title")] == [Fraction("5.2")]
    clips = root.findall(".//spine/asset-clip")
    fade_tags = [[fade.tag for fade in clip.iterfind(".//param/*")] for clip in clips]
    assert fade_tags == [["fadeIn"], [], ["fadeOut"]]
    assert clips[2].find("marker[@value='Mine']").get("start") == clips[2].get("start")
    assert root.find("project").attrib == {"name": "Rough (tight)"}
    assert root.find(".//media-rep").get("src") == (tmp_path / "talk.mov").as_uri()
    assert_valid_by_dtd(output_path)


def test_split_edit_is_flagged_and_left_uncut(write_project, tmp_path):
    source_path = write_project("""
        <asset-clip ref="a" offset="0s" start="3600s" duration="5s"
            audioStart="3600s" audioDuration="4s"/>
        <asset-clip ref="a" offset="5s" start="3610s" duration="5s"
            audioStart="3609s" audioDuration="6s"/>""")
    footage, protected_spans = read_sequence(source_path)
    plan = make_plan_with_cuts(footage, (1, 2), (4.2, 4.8), (7, 8))
    plan = apply_protected_spans(plan, protected_spans)

    output_footage, _ = read_sequence(export_to_path(plan, tmp_path / "tight.fcpxml"))

    assert {flag.kind for flag in plan.flags} == {"split edit"}
    assert list_audio_clips(output_footage) == [
        ("talk.mov", 0, 0, 1),
        ("talk.mov", 1, 2, 2),
        ("talk.mov", 3, 9, 3),
        ("talk.mov", 6, 13, 2),
    ]


def test_cut_with_keep_removed_disables_removed_part_in_place(write_project, tmp_path):
    source_path = write_project('<asset-clip ref="a" offset="0s" start="3600s" duration="10s"/>')
    footage, _ = read_sequence(source_path)
    plan = make_plan_with_cuts(footage, (1, 2))

    output_path = export_to_path(plan, tmp_path / "tight.fcpxml", keep_removed=True)

    clips = read_xml_root(output_path).iterfind(".//spine/*")
    assert [clip.get("enabled") for clip in clips] == [None, "0", None]
    assert describe_frames(output_path) == describe_frames(source_path)


def test_read_sequence_with_recursive_compound_clip_raises_invalid_timeline(write_project):
    clip_xml = '<ref-clip ref="c" offset="0s" duration="10s"/>'
    compound_xml = f'<media id="c"><sequence><spine>{clip_xml}</spine></sequence></media>'
    with pytest.raises(InvalidTimelineError, match="nested too deeply"):
        read_sequence(write_project(clip_xml, compound_xml))


def test_command_with_bundle_cuts_its_document_and_never_overwrites_it(tmp_path):
    bundle_path = tmp_path / "rough.fcpxmld"
    bundle_path.mkdir()
    document_path = bundle_path / "Info.fcpxml"
    export_to_path(make_plan_with_cuts(EXAMPLE_VIDEO_PATH), document_path)
    plan_path = tmp_path / "rough.tight.json"

    edit_result = run_tightcut(bundle_path, "--transcript", EXAMPLE_TRANSCRIPT_PATH)
    assert edit_result.returncode == 0, edit_result.stderr
    assert_has_kept_frames(tmp_path / "rough.tight.fcpxml", document_path, read_plan(plan_path))

    export_result = run_tightcut("export", plan_path, "-o", document_path, "--force")
    assert "is an input" in export_result.stderr
