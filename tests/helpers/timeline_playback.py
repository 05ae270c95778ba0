"""Reads what each timeline format plays and when, with no code in common with tightcut.

Times are exact seconds. `origins_s` maps each file name to the timecode of its first frame.
"""

import re
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import opentimelineio as otio
from lupa.luajit21 import LuaRuntime

from helpers.timelines import (
    parse_rational_seconds,
    parse_timecode,
    read_with_otio_adapter,
    read_xml_root,
)

_CHAPTER_COLOR = "YELLOW"
_PREMIERE_CHAPTER_COLOR = "4281049552"
_SHOTCUT_CHAPTER_COLOR = "#d0b020"
_MAX_DENOMINATOR = 240_000  # Of a frame's time in seconds, at any rate that the tests use.


class PlayedClip(NamedTuple):
    """An enabled "video" or "audio" clip. `source_start_s` counts from the start of its file."""

    kind: str
    file_name: str
    start_s: Fraction
    duration_s: Fraction
    source_start_s: Fraction
    speed: Fraction = Fraction(1)


class Playback(NamedTuple):
    """The clips of a timeline from the lowest track up, and each chapter's start and title."""

    frame_rate: Fraction
    clips: list[PlayedClip]
    chapters: list[tuple[Fraction, str]]

    @property
    def duration_s(self):
        """The end of the last clip."""
        return max(clip.start_s + clip.duration_s for clip in self.clips)

    def list_sources(self, kind, time_s):
        """Return the file name and the time in it of each clip of `kind` that plays at `time_s`."""
        return [
            (clip.file_name, clip.source_start_s + (time_s - clip.start_s) * clip.speed)
            for clip in self.clips
            if clip.kind == kind and clip.start_s <= time_s < clip.start_s + clip.duration_s
        ]


def read_otio_playback(path, origins_s):
    """Return the playback of the OpenTimelineIO file `path`."""
    timeline = read_with_otio_adapter(path)
    clips = []
    for track in timeline.tracks:
        for clip in track.find_clips():
            if not (clip.enabled and track.enabled):
                continue
            name = Path(clip.media_reference.target_url).name
            warps = [item for item in clip.effects if isinstance(item, otio.schema.LinearTimeWarp)]
            clips.append(
                PlayedClip(
                    kind=track.kind.lower(),
                    file_name=name,
                    start_s=_to_seconds(clip.range_in_parent().start_time),
                    duration_s=_to_seconds(clip.duration()),
                    source_start_s=_to_seconds(clip.source_range.start_time) - origins_s[name],
                    speed=Fraction(warps[0].time_scalar if warps else 1),
                )
            )
    chapters = [
        (_to_seconds(marker.marked_range.start_time), marker.name)
        for marker in timeline.tracks.markers
        if marker.color == _CHAPTER_COLOR
    ]
    return Playback(_to_fraction(timeline.global_start_time.rate), clips, chapters)


def read_xmeml_playback(path):
    """Return the playback of the Final Cut Pro 7 XML file `path`."""
    sequence = read_xml_root(path).find("sequence")
    frame_rate = Fraction(sequence.findtext("rate/timebase"))
    if sequence.findtext("rate/ntsc") == "TRUE":
        frame_rate *= Fraction(1000, 1001)
    names_by_id = {
        file.get("id"): Path(file.findtext("pathurl")).name
        for file in sequence.iterfind(".//file[pathurl]")
    }
    clips = []
    for kind in ("video", "audio"):
        for track in sequence.iterfind(f"media/{kind}/track[enabled='TRUE']"):
            for element, start, stop, source_start, speed in _iter_xmeml_clips(track):
                times_s = [frames / frame_rate for frames in (start, stop - start, source_start)]
                name = names_by_id[element.find("file").get("id")]
                clips.append(PlayedClip(kind, name, *times_s, speed))
    chapters = [
        (int(marker.findtext("in")) / frame_rate, marker.findtext("name"))
        for marker in sequence.iterfind(f"marker[pproColor='{_PREMIERE_CHAPTER_COLOR}']")
    ]
    return Playback(frame_rate, clips, chapters)


def read_fcpxml_playback(path, origins_s):
    """Return the playback of the FCPXML file `path`, whose clips are all <asset-clip>."""
    root = read_xml_root(path)
    resources = {resource.get("id"): resource for resource in root.find("resources")}
    sequence = root.find(".//sequence")
    clips_by_lane = {}
    chapters = []
    for parent in sequence.find("spine"):
        local_origin_s = _get_time(parent, "offset") - _get_time(parent, "start")
        for marker in parent.iterfind("chapter-marker"):
            chapters.append((local_origin_s + _get_time(marker, "start"), marker.get("value")))
        for element in parent.iter("asset-clip"):
            start_s = _get_time(element, "offset") + (0 if element is parent else local_origin_s)
            lane_clips = clips_by_lane.setdefault(int(element.get("lane", 0)), [])
            lane_clips += _iter_asset_clips(element, resources, start_s, origins_s)
    frame_duration_s = _get_time(resources[sequence.get("format")], "frameDuration")
    clips = [clip for lane in sorted(clips_by_lane) for clip in clips_by_lane[lane]]
    return Playback(1 / frame_duration_s, clips, chapters)


def read_edl_playback(path, frame_rate, origins_s):
    """Return the playback of the EDL `path`, which does not state its `frame_rate`."""
    text = path.read_text("utf-8")
    clips = []
    for event in text.split("\n\n")[1:]:
        channels, *timecodes = re.search(
            r"^\d+ +AX +(\S+) +C +(\S+) (\S+) (\S+) (\S+)", event, re.M
        ).groups()
        source_in_s, _, start_s, end_s = (
            parse_timecode(timecode, frame_rate) / frame_rate for timecode in timecodes
        )
        motion = re.search(r"^M2 +AX +(\S+)", event, re.M)
        speed = round(Fraction(motion[1]) / frame_rate) if motion else 1
        name = re.search("FROM CLIP NAME: (.*)", event)[1]
        source_start_s = source_in_s - round(origins_s[name] * frame_rate) / frame_rate
        clips += [
            PlayedClip(kind, name, start_s, end_s - start_s, source_start_s, speed)
            for kind, code in (("video", "V"), ("audio", "A"))
            if code in channels or channels == "B"
        ]
    chapters = [
        (parse_timecode(timecode, frame_rate) / frame_rate, title)
        for timecode, title in re.findall(rf"LOC: (\S+) {_CHAPTER_COLOR} +(.*) - Chapter", text)
    ]
    return Playback(frame_rate, clips, chapters)


def read_mlt_playback(path):
    """Return the playback of the MLT XML file `path`."""
    root = read_xml_root(path)
    profile = root.find("profile")
    frame_rate = Fraction(int(profile.get("frame_rate_num")), int(profile.get("frame_rate_den")))
    clips = []
    for track in root.findall("tractor/track")[1:]:  # The first is the black background.
        if track.get("hide") != "both":
            playlist = root.find(f"playlist[@id='{track.get('producer')}']")
            clips += _iter_mlt_clips(root, playlist, frame_rate)
    chapters = [
        (int(marker["start"]) / frame_rate, marker["text"])
        for marker in map(_get_mlt_properties, root.iterfind("tractor/properties/properties"))
        if marker["color"] == _SHOTCUT_CHAPTER_COLOR
    ]
    return Playback(frame_rate, clips, chapters)


def read_resolve_result_playback(path, origins_s):
    """Return what the Resolve script assembles from the Lua file `path`, for a video recording."""
    result = LuaRuntime().execute(path.read_text("ascii"))
    frame_rate = Fraction(result.frame_rate.removesuffix(" DF"))
    if not frame_rate.is_integer():
        frame_rate = round(frame_rate) * Fraction(1000, 1001)
    chapters = [
        (_to_fraction(marker[1]), marker[3])
        for marker in result.markers.values()
        if marker[2].upper() == _CHAPTER_COLOR
    ]
    if result.timeline:
        clips = read_otio_playback(Path(result.timeline), origins_s).clips
        return Playback(frame_rate, clips, chapters)
    clips = []
    start_s = 0
    for times_s in zip(result.starts.values(), result.ends.values(), strict=True):
        source_start_s, source_end_s = map(_to_fraction, times_s)
        duration_s = source_end_s - source_start_s
        for kind in ("video", "audio"):
            clips.append(
                PlayedClip(kind, Path(result.media).name, start_s, duration_s, source_start_s)
            )
        start_s += duration_s
    return Playback(frame_rate, clips, chapters)


def _to_fraction(number):
    return Fraction(number).limit_denominator(_MAX_DENOMINATOR)


def _to_seconds(rational_time):
    return _to_fraction(rational_time.to_seconds())


def _get_time(element, attribute_name):
    return parse_rational_seconds(element.get(attribute_name))


def _iter_xmeml_clips(track):
    """Yield each enabled clip of `track` with its start, stop and source frames, and its speed."""
    items = [element for element in track if element.tag.endswith("item")]
    for index, item in enumerate(items):
        if item.tag != "clipitem" or item.findtext("enabled") != "TRUE":
            continue
        start, stop, source_start = (int(item.findtext(tag)) for tag in ("start", "end", "in"))
        if start < 0:  # The clip extends through the transition beside it.
            start = _get_xmeml_edit_frame(items[index - 1])
            source_start += start - int(items[index - 1].findtext("start"))
        if stop < 0:
            stop = _get_xmeml_edit_frame(items[index + 1])
        speed = Fraction(item.findtext(".//parameter[parameterid='speed']/value", "100")) / 100
        # The time graph maps retimed frames, which <in> counts, to those of the file.
        source_text = item.findtext(f".//keyframe[when='{source_start}'][speedkfin]/value")
        yield item, start, stop, Fraction(source_text or source_start * speed), speed


def _get_xmeml_edit_frame(transition):
    start, stop = (int(transition.findtext(tag)) for tag in ("start", "end"))
    return {"start": start, "end": stop}.get(transition.findtext("alignment"), (start + stop) // 2)


def _iter_asset_clips(element, resources, start_s, origins_s):
    """Yield the video and the audio that the <asset-clip> `element` plays from `start_s`."""
    asset = resources[element.get("ref")]
    name = Path(asset.find("media-rep").get("src")).name
    source_start_s = _get_time(element, "start")
    speed = 1
    if points := element.findall("timeMap/timept"):
        first_time_s, last_time_s = (_get_time(point, "time") for point in points)
        first_value_s, last_value_s = (_get_time(point, "value") for point in points)
        speed = (last_value_s - first_value_s) / (last_time_s - first_time_s)
        source_start_s = first_value_s + (source_start_s - first_time_s) * speed
    for kind in ("video", "audio"):
        is_selected = element.get("srcEnable", kind) == kind and element.get("enabled") != "0"
        if is_selected and asset.get(f"has{kind.title()}") == "1":
            duration_s = _get_time(element, "duration")
            yield PlayedClip(
                kind, name, start_s, duration_s, source_start_s - origins_s[name], speed
            )


def _get_mlt_properties(element):
    return {child.get("name"): child.text for child in element.iterfind("property")}


def _iter_mlt_clips(root, playlist, frame_rate):
    """Yield the video and the audio of each entry of `playlist`, whose producers are in `root`."""
    start_s = 0
    for entry in playlist:
        if entry.tag == "blank":
            start_s += int(entry.get("length")) / frame_rate
        if entry.tag != "entry":
            continue
        producer = _get_mlt_properties(root.find(f"producer[@id='{entry.get('producer')}']"))
        speed = Fraction(producer.get("warp_speed", 1))
        duration_s = (int(entry.get("out")) + 1 - int(entry.get("in"))) / frame_rate
        delay_s = round(float(producer.get("video_delay", 0)) * frame_rate) / frame_rate
        source_start_s = int(entry.get("in")) * speed / frame_rate - delay_s
        name = Path(producer["resource"]).name
        for kind in ("video", "audio"):
            if producer[f"{kind}_index"] != "-1":
                yield PlayedClip(kind, name, start_s, duration_s, source_start_s, speed)
        start_s += duration_s
