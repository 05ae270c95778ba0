"""Computes where the elements of a Final Cut project lie, for its reader and its cutter.

A project has one primary storyline, which is a <spine> of clips. Other clips and secondary
storylines are anchored to those clips, in numbered lanes above and below them.

Project time is in seconds from the start of the project. Each clip also has a local time, which
begins at its `start` attribute. The contents of a clip, its markers and the elements that are
anchored to it are all in its local time.
"""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from tightcut.support.xml_io import XmlElement
from tightcut.timelines.formats.fcpxml.elements import parse_time_attribute
from tightcut.timelines.timecode import normalize_frame_rate

CLIP_TAGS = (
    "asset-clip",
    "clip",
    "sync-clip",
    "ref-clip",
    "mc-clip",
    "audition",
    "video",
    "audio",
    "title",
    "gap",
)
_STORY_ELEMENT_TAGS = (*CLIP_TAGS, "spine", "transition")
# Final Cut plays footage frame for frame if that changes its speed by less than this ratio.
_MAX_CONFORM_SPEED_CHANGE = 0.05


class StoryElement(NamedTuple):
    """A clip, transition or secondary storyline, with its position in the project.

    Attributes:
        element: The XML element.
        project_start_s: The start in project time.
        duration_s: The duration in project time.
        local_start_s: The local time that plays at `project_start_s`.
        time_scale: The seconds of local time that pass in one second of project time.
        lane: 0 for the primary storyline, positive above it, and negative below it.
    """

    element: XmlElement
    project_start_s: Fraction
    duration_s: Fraction
    local_start_s: Fraction
    time_scale: Fraction
    lane: int

    @property
    def project_end_s(self) -> Fraction:
        """The end in project time."""
        return self.project_start_s + self.duration_s

    @property
    def active_element(self) -> XmlElement:
        """The element that plays: the selected clip of an audition, or else `element` itself."""
        return _get_active_element(self.element)

    @property
    def audio_range_s(self) -> tuple[Fraction, Fraction]:
        """The start and end of the audio in project time. A split edit moves them off the video."""
        element = self.active_element
        local_start_s = parse_time_attribute(element, "audioStart", self.local_start_s)
        start_s = self.to_project_time(local_start_s)
        duration_s = parse_time_attribute(element, "audioDuration", self.project_end_s - start_s)
        return start_s, start_s + duration_s

    def to_project_time(self, local_time_s: Fraction) -> Fraction:
        """Return the project time at which `local_time_s` seconds of this element play."""
        return self.project_start_s + (local_time_s - self.local_start_s) / self.time_scale

    def to_local_time(self, project_time_s: Fraction) -> Fraction:
        """Return the local time of this element at `project_time_s` seconds of the project."""
        return self.local_start_s + (project_time_s - self.project_start_s) * self.time_scale


class FcpxmlProject:
    """The first project of an FCPXML document.

    The constructor and the methods raise ValueError if the document is malformed.

    Attributes:
        sequence_element: The project's <sequence>.
        format_element: The <format> resource of that sequence.
        spine_element: The primary storyline.
        frame_rate: The frames per second of the sequence.
        timecode_start_s: The timecode of the first frame, in seconds.
        spine_origin_s: The `offset` in the primary storyline that is project time zero.
    """

    def __init__(self, root: XmlElement) -> None:
        resources = root.iterfind("resources/*")
        self._resources_by_id = {resource.get("id"): resource for resource in resources}
        self.sequence_element = next(root.iterfind(".//project/sequence"))
        self.format_element = self.get_resource(self.sequence_element, "format")

        frame_duration_s = parse_time_attribute(self.format_element, "frameDuration")
        if frame_duration_s <= 0:
            raise ValueError("its project has no frame rate")
        self.frame_rate = normalize_frame_rate(1 / frame_duration_s)

        spine = self.sequence_element.find("spine")
        if spine is None:
            raise ValueError("its project has no storyline")
        self.spine_element = spine

        # Offsets should count from the timecode, but some programs count from zero.
        self.timecode_start_s = parse_time_attribute(self.sequence_element, "tcStart")
        offsets_s = [
            parse_time_attribute(child, "offset", self.timecode_start_s) for child in spine
        ]
        self.spine_origin_s = min([self.timecode_start_s, *offsets_s])

    def get_resource(self, element: XmlElement, attribute_name: str = "ref") -> XmlElement:
        """Return the resource whose ID is in the attribute `attribute_name` of `element`."""
        resource = self._resources_by_id.get(element.get(attribute_name))
        if resource is None:
            raise ValueError(
                f"<{element.tag!s}> on line {element.sourceline} lacks its {attribute_name}"
            )
        return resource

    def iter_primary_storyline(self) -> Iterator[StoryElement]:
        """Yield the clips and transitions of the primary storyline."""
        return self.iter_storyline(
            self.spine_element, origin_s=-self.spine_origin_s, start_s=Fraction(0), lane=0
        )

    def iter_secondary_storyline(self, spine: StoryElement) -> Iterator[StoryElement]:
        """Yield the clips and transitions of the secondary storyline `spine`."""
        start_s = spine.project_start_s
        return self.iter_storyline(
            spine.element, origin_s=start_s, start_s=start_s, lane=spine.lane
        )

    def iter_storyline(
        self, container: XmlElement, *, origin_s: Fraction, start_s: Fraction, lane: int
    ) -> Iterator[StoryElement]:
        """Yield the story elements in `container`, except those that are anchored to it.

        Args:
            container: A spine, a multicam angle, or a clip that contains other clips.
            origin_s: The project time of an `offset` of zero.
            start_s: The project time of the first element, if it has no `offset`. A later element
                without one follows the previous clip.
            lane: The lane of `container`, to which the lanes of its elements are relative.
        """
        previous_end_s = start_s
        for element in container:
            if element.tag not in _STORY_ELEMENT_TAGS or self.is_anchored(element):
                continue
            offset_s = parse_time_attribute(element, "offset", previous_end_s - origin_s)
            relative_lane = _parse_lane(element)
            item = self._create_story_element(element, origin_s + offset_s, lane + relative_lane)
            yield item
            if element.tag != "transition" and relative_lane == 0:
                previous_end_s = item.project_end_s

    def iter_anchored_elements(self, parent: StoryElement) -> Iterator[StoryElement]:
        """Yield the clips and secondary storylines that are anchored to the clip `parent`."""
        for element in filter(self.is_anchored, parent.active_element):
            offset_s = parse_time_attribute(element, "offset", parent.local_start_s)
            start_s = parent.to_project_time(offset_s)
            yield self._create_story_element(element, start_s, parent.lane + _parse_lane(element))

    def is_anchored(self, element: XmlElement) -> bool:
        """Return whether `element` is anchored to its parent, as opposed to being a part of it.

        The contents of a <clip> or <sync-clip> can have lanes too. An element counts as content
        if it starts before its parent, or is the first with a lane in a synchronized clip.
        """
        parent = element.getparent()
        if _parse_lane(element) == 0 or parent is None or parent.tag not in CLIP_TAGS:
            return False
        if parent.tag not in ("clip", "sync-clip"):
            return True
        if parent.tag == "sync-clip" and element is next(parent.iterfind(".//*[@lane]")):
            return False
        return parse_time_attribute(element, "offset") >= parse_time_attribute(parent, "start")

    def _create_story_element(
        self, element: XmlElement, project_start_s: Fraction, lane: int
    ) -> StoryElement:
        """Return `element` positioned at `project_start_s` seconds in `lane`."""
        active_element = _get_active_element(element)
        default_start_s = Fraction(0)
        default_duration_s = Fraction(0)
        if active_element.tag == "asset-clip":
            asset = self.get_resource(active_element)
            default_start_s = parse_time_attribute(asset, "start")
            default_duration_s = parse_time_attribute(asset, "duration")
        duration_s = parse_time_attribute(active_element, "duration", default_duration_s)
        local_start_s = parse_time_attribute(active_element, "start", default_start_s)
        if duration_s < 0:
            location = f"<{active_element.tag!s}> on line {active_element.sourceline}"
            raise ValueError(f"{location} ends before it starts")
        time_scale = self._compute_time_scale(active_element)
        return StoryElement(element, project_start_s, duration_s, local_start_s, time_scale, lane)

    def _compute_time_scale(self, clip_element: XmlElement) -> Fraction:
        """Return the speed at which `clip_element` plays to conform to the project's frame rate.

        For example, 25 fps and 50 fps footage both play at 24/25 in a 24 fps project.
        """
        conform_rate = clip_element.find("conform-rate")
        if conform_rate is None or conform_rate.get("scaleEnabled") == "0":
            return Fraction(1)
        source_frame_rate = float(conform_rate.get("srcFrameRate", self.frame_rate))
        ratio = self.frame_rate / normalize_frame_rate(source_frame_rate)
        time_scale = ratio / round(ratio) if ratio >= 1 else ratio * round(1 / ratio)
        return time_scale if abs(time_scale - 1) < _MAX_CONFORM_SPEED_CHANGE else Fraction(1)


def _get_active_element(element: XmlElement) -> XmlElement:
    """Return the selected clip of the audition `element`, which is its first, or `element`."""
    if element.tag == "audition" and len(element) > 0:
        return element[0]
    return element


def _parse_lane(element: XmlElement) -> int:
    return int(element.get("lane", 0))
