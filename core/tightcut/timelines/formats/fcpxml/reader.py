"""Reads a Final Cut project as plain tracks, with its compound and multicam clips flattened.

The document itself is stored in the timeline's metadata, and is cut when FCPXML is written.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple
from urllib.parse import unquote

import opentimelineio as otio
from opentimelineio.opentime import RationalTime, TimeRange

from tightcut.schema.transcript import Flag
from tightcut.support.xml_io import XmlElement, add_child_element, serialize_element
from tightcut.timelines.chapters import CHAPTER_COMMENT, is_chapter_comment
from tightcut.timelines.errors import require_exactly_one, validate_item_count
from tightcut.timelines.formats.fcpxml.clip_settings import (
    compute_source_time_and_speed,
    is_audio_muted,
    iter_effect_names,
    parse_audio_channels,
    uses_media_kind,
)
from tightcut.timelines.formats.fcpxml.elements import parse_time_attribute
from tightcut.timelines.formats.fcpxml.storyline import CLIP_TAGS, FcpxmlProject, StoryElement
from tightcut.timelines.model import (
    DEFAULT_HEIGHT_PX,
    DEFAULT_WIDTH_PX,
    FCPXML_EFFECTS_KEY,
    FCPXML_METADATA_KEY,
    LINK_GROUP_KEY,
    RESOLVE_METADATA_KEY,
    SequenceFormat,
    add_speed_effect,
    create_time_range,
    ensure_metadata_section,
    set_clip_channels,
)

_CONTAINER_CLIP_TAGS = ("clip", "sync-clip", "ref-clip", "mc-clip")
_UNBOUNDED_END_S = Fraction(10**9)
# An item is visited for its video and for its audio, and so is the clip that may contain it.
_VISITS_PER_ITEM = 4
_CHAPTER_ATTRIBUTE_NAMES = ("note", "posterOffset")  # Those that are written back as they were.
_SPLIT_EDIT_NOTE = "Left uncut: the audio and the video change at different times here."


class _ClipContext(NamedTuple):
    """What a clip and all clips that contain it impose on its video or its audio.

    Attributes:
        kind: "Video" or "Audio".
        start_s: The project time before which the clip is trimmed.
        end_s: The project time after which the clip is trimmed.
        is_enabled: Whether all of those clips are enabled.
        link_id: The ID of the outermost of those clips, or None outside any clip.
        effect_names: The effects of all of those clips.
    """

    kind: str
    start_s: Fraction = Fraction(0)
    end_s: Fraction = _UNBOUNDED_END_S
    is_enabled: bool = True
    link_id: int | None = None
    effect_names: tuple[str, ...] = ()


class _TimedItem(NamedTuple):
    """An OpenTimelineIO item in project time. A transition starts and ends at its edit point."""

    start_s: Fraction
    end_s: Fraction
    otio_item: otio.core.Composable


def read_fcpxml(root: XmlElement) -> tuple[otio.schema.Timeline, list[Flag]]:
    """Return the project in the document `root`, and flags for its split edits.

    The flagged spans must stay uncut, which cannot be inferred from the timeline alone.

    Raises:
        ValueError: The document is malformed, or does not have exactly one project.
    """
    _ensure_single_project(root)
    project = FcpxmlProject(root)
    reader = _ProjectReader(project)
    for kind in ("Video", "Audio"):
        reader.read_items(list(project.iter_primary_storyline()), _ClipContext(kind))
    timeline = _create_empty_timeline(project)
    timeline.tracks.extend(reader.iter_tracks())
    timeline.tracks.markers.extend(_extract_chapters(project, project.iter_primary_storyline()))
    timeline.metadata[FCPXML_METADATA_KEY] = serialize_element(root)
    return timeline, reader.flags


def _ensure_single_project(root: XmlElement) -> None:
    """Raise ValueError unless `root` has one project, or one browser clip to wrap in a new one."""
    project_count = len(root.findall(".//project/sequence"))
    parents = (root, *root.iter("event"))
    browser_clips = [child for parent in parents for child in parent if child.tag in CLIP_TAGS]
    if project_count == 0 and len(browser_clips) == 1 and browser_clips[0].get("format"):
        (clip,) = browser_clips
        project = add_child_element(root, "project", name=clip.get("name", ""))
        sequence = add_child_element(project, "sequence", format=clip.get("format"))
        add_child_element(sequence, "spine").append(clip)
    else:
        require_exactly_one(project_count, "projects")


def _create_empty_timeline(project: FcpxmlProject) -> otio.schema.Timeline:
    """Return a timeline with the name, start timecode and format of `project`, but no tracks."""
    frame_rate = project.frame_rate
    project_element = project.sequence_element.getparent()
    name = "" if project_element is None else project_element.get("name", "")
    timeline = otio.schema.Timeline(name)
    start_frame = float(project.timecode_start_s * frame_rate)
    timeline.global_start_time = RationalTime(start_frame, float(frame_rate))
    is_drop_frame = project.sequence_element.get("tcFormat") == "DF" and frame_rate.denominator > 1
    sequence_format = SequenceFormat(
        str(frame_rate),
        drop_frame=is_drop_frame,
        width=int(project.format_element.get("width", DEFAULT_WIDTH_PX)),
        height=int(project.format_element.get("height", DEFAULT_HEIGHT_PX)),
    )
    sequence_format.store_in_timeline(timeline)
    return timeline


def _extract_chapters(
    project: FcpxmlProject, items: Iterable[StoryElement]
) -> list[otio.schema.Marker]:
    """Remove the chapters from `items` and their anchored elements, and return them as markers.

    As markers of the timeline, they outlast a cut of their whole clip. A chapter outside the
    range of its clip is not shown by Final Cut, and stays in `project`.
    """
    frame_rate = project.frame_rate
    markers = []
    for item in items:
        for element in list(item.active_element.iterchildren("chapter-marker", "marker")):
            if element.tag == "marker" and not is_chapter_comment(element.get("note", "")):
                continue
            start_s = item.to_project_time(parse_time_attribute(element, "start"))
            if not item.project_start_s <= start_s < item.project_end_s:
                continue
            marked_range = create_time_range(float(start_s * frame_rate), 1, float(frame_rate))
            marker = otio.schema.Marker(element.get("value", ""), marked_range)
            marker.comment = CHAPTER_COMMENT
            marker.metadata[FCPXML_METADATA_KEY] = {
                name: value for name, value in element.items() if name in _CHAPTER_ATTRIBUTE_NAMES
            }
            markers.append(marker)
            item.active_element.remove(element)
        if item.element.tag == "spine":
            markers += _extract_chapters(project, project.iter_secondary_storyline(item))
        else:
            markers += _extract_chapters(project, project.iter_anchored_elements(item))
    return markers


class _ProjectReader:
    """Collects the innermost clips and the transitions of a project, and arranges them in tracks.

    Attributes:
        flags: A flag for each split edit that has been read.
    """

    def __init__(self, project: FcpxmlProject) -> None:
        self.flags: list[Flag] = []
        self._project = project
        self._items_by_kind_and_lane: dict[tuple[str, int], list[_TimedItem]] = defaultdict(list)
        self._link_ids: dict[XmlElement, int] = {}
        self._visit_count = 0

    def read_items(self, items: Sequence[StoryElement], context: _ClipContext) -> None:
        """Collect the sibling `items` in `context`, with their contents and anchored elements."""
        clip_boundaries_s = [
            boundary_s
            for item in items
            if item.element.tag in CLIP_TAGS
            for boundary_s in (item.project_start_s, item.project_end_s)
        ]
        for item in items:
            self._visit_count += 1
            validate_item_count(self._visit_count / _VISITS_PER_ITEM)
            if item.element.tag == "spine":
                self.read_items(list(self._project.iter_secondary_storyline(item)), context)
            elif item.element.tag == "transition":
                self._read_transition(item, clip_boundaries_s, context)
            elif item.element.tag != "caption":
                self._read_clip(item, context)
                self.read_items(list(self._project.iter_anchored_elements(item)), context)

    def iter_tracks(self) -> Iterator[otio.schema.Track]:
        """Yield one track for each lane, or several where its items overlap.

        Video tracks come first, from the lowest lane up. Audio tracks follow by their distance
        from the primary storyline.
        """
        for kind, lane in sorted(self._items_by_kind_and_lane, key=_get_track_sort_key):
            for items in _separate_overlapping_items(self._items_by_kind_and_lane[kind, lane]):
                has_clips = any(item.start_s < item.end_s for item in items)
                if has_clips:
                    yield otio.schema.Track(children=list(self._insert_gaps(items)), kind=kind)

    def _insert_gaps(self, items: Iterable[_TimedItem]) -> Iterator[otio.core.Composable]:
        """Yield the sorted `items` as the children of a track, with gaps between them."""
        previous_end_s = Fraction(0)
        for item in items:
            if item.start_s > previous_end_s:
                gap_range = self._to_time_range(Fraction(0), item.start_s - previous_end_s)
                yield otio.schema.Gap(source_range=gap_range)
            yield item.otio_item
            previous_end_s = item.end_s

    def _read_transition(
        self, item: StoryElement, clip_boundaries_s: Sequence[Fraction], context: _ClipContext
    ) -> None:
        """Collect the transition `item`, at the one of `clip_boundaries_s` nearest its middle."""
        # A cut only trims a compound clip, so it cannot damage a transition inside it.
        if context.link_id is not None or item.project_start_s < 0:
            return
        middle_s = item.project_start_s + item.duration_s / 2
        edit_point_s = min(
            clip_boundaries_s, key=lambda boundary_s: abs(boundary_s - middle_s), default=middle_s
        )
        edit_point_s = max(item.project_start_s, min(item.project_end_s, edit_point_s))
        transition = otio.schema.Transition(
            item.element.get("name", ""),
            otio.schema.TransitionTypes.SMPTE_Dissolve,
            in_offset=self._to_rational_time(edit_point_s - item.project_start_s),
            out_offset=self._to_rational_time(item.project_end_s - edit_point_s),
        )
        timed_item = _TimedItem(edit_point_s, edit_point_s, transition)
        self._items_by_kind_and_lane[context.kind, item.lane].append(timed_item)

    def _read_clip(self, item: StoryElement, parent_context: _ClipContext) -> None:
        """Collect the clip `item`, or the clips in it, as far as they play in `parent_context`."""
        element = item.active_element
        is_audio = parent_context.kind == "Audio"
        if is_audio and parent_context.link_id is None:
            self._flag_split_edits(item)
        context = self._create_context(item, parent_context)
        if context.start_s >= context.end_s or not uses_media_kind(element, context.kind):
            return

        if element.tag in ("asset-clip", "audio" if is_audio else "video"):
            resource = self._project.get_resource(element)
            self._add_clip(item, context, asset=resource if resource.tag == "asset" else None)
        elif element.tag == "title" and not is_audio:
            self._add_clip(item, context, asset=None)
        elif element.tag in _CONTAINER_CLIP_TAGS:
            _, speed = compute_source_time_and_speed(item, context.start_s)
            if speed == 1:
                self._read_contents(item, context)
            else:
                self._add_clip(item, context, asset=None)

    def _create_context(self, item: StoryElement, parent_context: _ClipContext) -> _ClipContext:
        """Return `parent_context` combined with the range, state and effects of the clip `item`."""
        element = item.active_element
        is_audio = parent_context.kind == "Audio"
        if is_audio:
            start_s, end_s = item.audio_range_s
        else:
            start_s = item.project_start_s
            end_s = item.project_end_s
        link_id = parent_context.link_id
        if link_id is None:
            link_id = self._link_ids.setdefault(element, len(self._link_ids) + 1)
        effect_names = iter_effect_names(element, is_audio=is_audio)
        return _ClipContext(
            kind=parent_context.kind,
            start_s=max(parent_context.start_s, start_s),
            end_s=min(parent_context.end_s, end_s),
            is_enabled=parent_context.is_enabled and element.get("enabled") != "0",
            link_id=link_id,
            effect_names=(*parent_context.effect_names, *effect_names),
        )

    def _flag_split_edits(self, item: StoryElement) -> None:
        """Flag each end of the clip `item` where its audio and video are a frame or more apart."""
        frame_duration_s = 1 / self._project.frame_rate
        video_range_s = (item.project_start_s, item.project_end_s)
        for audio_time_s, video_time_s in zip(item.audio_range_s, video_range_s, strict=True):
            if abs(audio_time_s - video_time_s) < frame_duration_s:
                continue
            start_s = max(0, float(min(audio_time_s, video_time_s) - frame_duration_s))
            end_s = max(0, float(max(audio_time_s, video_time_s) + frame_duration_s))
            self.flags.append(Flag(start_s, end_s, "split edit", _SPLIT_EDIT_NOTE))

    def _read_contents(self, item: StoryElement, context: _ClipContext) -> None:
        """Collect the clips inside the compound, multicam, synchronized or plain clip `item`."""
        origin_s = item.to_project_time(Fraction(0))
        for container in self._find_containers(item.active_element, context.kind):
            contents = self._project.iter_storyline(
                container, origin_s=origin_s, start_s=origin_s, lane=item.lane
            )
            self.read_items(list(contents), context)

    def _find_containers(self, clip_element: XmlElement, kind: str) -> list[XmlElement]:
        """Return the elements whose children `clip_element` plays for `kind`."""
        if clip_element.tag == "ref-clip":
            return self._project.get_resource(clip_element).findall("sequence/spine")
        if clip_element.tag == "mc-clip":
            sources = clip_element.iter("mc-source")
            angle_ids = {
                source.get("angleID") for source in sources if uses_media_kind(source, kind)
            }
            angles = self._project.get_resource(clip_element).iterfind("multicam/mc-angle")
            return [angle for angle in angles if angle.get("angleID") in angle_ids]
        return [clip_element]

    def _add_clip(
        self, item: StoryElement, context: _ClipContext, asset: XmlElement | None
    ) -> None:
        """Collect `item` as one clip of the file `asset`, or as a generator if `asset` is None."""
        element = item.active_element
        name = element.get("name", "")
        if asset is None:
            clip = otio.schema.Clip(name, otio.schema.GeneratorReference(name))
        elif asset.get(f"has{context.kind}") == "1":
            clip_name = name or asset.get("name", "")
            clip = otio.schema.Clip(clip_name, self._create_media_reference(asset))
            clip.metadata[FCPXML_METADATA_KEY] = asset.get("id", "")
        else:
            return

        source_start_s, speed = compute_source_time_and_speed(item, context.start_s)
        if asset is None and speed != 1:
            speed = None  # Only a clip of a file is stored with a constant speed.
        clip.source_range = self._to_time_range(source_start_s, context.end_s - context.start_s)
        clip.enabled = context.is_enabled
        add_speed_effect(clip, None if speed is None else float(speed))
        clip.metadata[FCPXML_EFFECTS_KEY] = ", ".join(dict.fromkeys(context.effect_names))
        ensure_metadata_section(clip, RESOLVE_METADATA_KEY)[LINK_GROUP_KEY] = context.link_id
        if context.kind == "Audio":
            set_clip_channels(clip, parse_audio_channels(element))
            if is_audio_muted(element):
                clip.enabled = False
        timed_item = _TimedItem(context.start_s, context.end_s, clip)
        self._items_by_kind_and_lane[context.kind, item.lane].append(timed_item)

    def _create_media_reference(self, asset: XmlElement) -> otio.schema.ExternalReference:
        """Return a reference to the file of `asset`, which is a proxy only if there is no other."""
        # Older versions of the format have the `src` attribute on the asset itself.
        file_element = min(
            asset.iterfind("media-rep"),
            key=lambda representation: representation.get("kind") == "proxy-media",
            default=asset,
        )
        url = file_element.get("src", "")
        target = url if url.startswith("file:") else unquote(url)
        start_s = parse_time_attribute(asset, "start")
        duration_s = parse_time_attribute(asset, "duration")
        return otio.schema.ExternalReference(target, self._to_time_range(start_s, duration_s))

    def _to_time_range(self, start_s: Fraction, duration_s: Fraction) -> TimeRange:
        return TimeRange(self._to_rational_time(start_s), self._to_rational_time(duration_s))

    def _to_rational_time(self, time_s: Fraction) -> RationalTime:
        frame_rate = self._project.frame_rate
        return RationalTime(float(time_s * frame_rate), float(frame_rate))


def _get_track_sort_key(kind_and_lane: tuple[str, int]) -> tuple[int, int]:
    kind, lane = kind_and_lane
    return (0, lane) if kind == "Video" else (1, abs(lane))


def _separate_overlapping_items(items: Iterable[_TimedItem]) -> list[list[_TimedItem]]:
    """Return `items` as sorted lists without overlaps. Each item joins the first that it fits."""
    tracks: list[list[_TimedItem]] = []
    for item in sorted(items, key=lambda item: (item.start_s, item.end_s)):
        for track in tracks:
            if track[-1].end_s <= item.start_s:
                track.append(item)
                break
        else:
            tracks.append([item])
    return tracks
