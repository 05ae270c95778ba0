"""Writes Final Cut Pro 7 XML (xmeml), with the elements and the order of Premiere's exports."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING

from lxml.etree import Element

from tightcut.schema.settings import OutputSettings
from tightcut.support import progress
from tightcut.support.xml_io import (
    XmlElement,
    add_child_element,
    add_text_elements,
    deserialize_element,
    to_xml_text,
    write_xml,
)
from tightcut.timelines.crossfades import Transition, add_audio_crossfades
from tightcut.timelines.cut import CutItem, CutTimeline, CutTrack
from tightcut.timelines.formats.xmeml.elements import (
    add_time_graph,
    create_file_element,
    create_marker_element,
    create_rate_element,
    create_sequence_element,
    create_time_remap_element,
    create_track_elements,
    create_transition_element,
    format_boolean,
)
from tightcut.timelines.formats.xmeml.values import UNSET_FRAME, convert_to_retimed_frame
from tightcut.timelines.model import PREMIERE_TICKS_PER_SECOND, XMEML_METADATA_KEY
from tightcut.timelines.source_timeline import SourceItem
from tightcut.timelines.sources import format_premiere_url
from tightcut.timelines.stored_markers import filter_xml_markers
from tightcut.timelines.validation import remove_unsupported_items

if TYPE_CHECKING:
    from tightcut.export.composition import Composition

# A clip starts with an optional <masterclipid>, then <name>, <enabled>, <duration>, <rate> and
# these. They are filled in by index, because searching thousands of clips by tag is slow.
_CLIP_TIME_TAGS = ("start", "end", "in", "out")
_ENABLED_OFFSET = 1  # From <name>.
_CLIP_TIMES_OFFSET = 4  # From <name>.
_SUBFRAME_TOLERANCE_FRAMES = 1e-3
_UNC_PATH_PREFIX = "\\\\"


def write_xmeml(composition: "Composition", path: Path, settings: OutputSettings) -> None:
    """Write `composition` to `path` as xmeml, and tell the user what the format cannot hold."""
    timeline = CutTimeline.from_composition(composition, settings.keep_removed)
    timeline = add_audio_crossfades(timeline, composition.plan)
    timeline = remove_unsupported_items(
        timeline,
        path,
        is_supported=_is_supported,
        has_unsupported_effects=lambda source_item: source_item.has_effects,
    )
    root = _DocumentBuilder(timeline).build_document()
    if composition.footage.is_sequence:
        filter_xml_markers(root, composition.plan)
    write_xml(root, path, overwrite=settings.force)
    if any(source.path.startswith(_UNC_PATH_PREFIX) for source in composition.footage.sources):
        progress.notify_user(
            "Premiere may not find media on a \\\\server path. If so, map it to a drive letter."
        )


def _is_supported(source_item: SourceItem) -> bool:
    """Return whether `source_item` came from xmeml, is a transition, or is a simple file clip."""
    if source_item.original_xmeml or source_item.is_transition:
        return True
    return bool(source_item.path) and source_item.speed is not None


class _DocumentBuilder:
    """Builds the xmeml document of a timeline, reusing any XML that the reader stored in it."""

    def __init__(self, timeline: CutTimeline) -> None:
        self._timeline = timeline
        self._frame_rate = float(timeline.frame_rate)
        self._rate_element = create_rate_element(timeline.frame_rate)
        self._file_ids_by_path: dict[str, str] = {}
        # The files and nested sequences that are not in the document yet, by tag and ID.
        self._definitions: dict[tuple[object, str | None], XmlElement] = {}
        # Each clip element of a link group, with the <link> that refers to it, by link ID.
        self._link_groups: dict[int, list[tuple[XmlElement, XmlElement]]] = defaultdict(list)

    def build_document(self) -> XmlElement:
        """Return the root of the document. Call this only once."""
        root = Element("xmeml", version="4")
        sequence = self._add_sequence(root)
        self._add_tracks(sequence, self._timeline.video_tracks, "video")
        self._add_tracks(sequence, self._timeline.audio_tracks, "audio")
        self._add_links()
        sequence.extend(map(create_marker_element, self._timeline.markers))
        self._insert_definitions(sequence)
        return root

    def _add_sequence(self, root: XmlElement) -> XmlElement:
        """Add the <sequence> without tracks to `root`, and load the stored definitions."""
        timeline = self._timeline
        if original_xml := timeline.otio_timeline.metadata.get(XMEML_METADATA_KEY):
            sequence, *definitions = deserialize_element(original_xml)
            self._definitions = {
                (definition.tag, definition.get("id")): definition for definition in definitions
            }
        else:
            sequence = create_sequence_element(timeline)
        root.append(sequence)

        setting_elements = [element for element in sequence if element.tag != "rate"]
        del sequence[:]
        add_text_elements(sequence, duration=timeline.frame_count)
        sequence.append(copy(self._rate_element))
        add_text_elements(sequence, name=timeline.otio_timeline.name)
        sequence.extend(setting_elements)
        return sequence

    def _add_tracks(
        self, sequence: XmlElement, tracks: Sequence[CutTrack], media_type: str
    ) -> None:
        """Add `tracks` of `media_type` to `sequence`, with one <track> for each channel."""
        parent = next(sequence.iterfind(f"media/{media_type}"))
        track_number = 0
        for track in tracks:
            track_elements = create_track_elements(track.otio_track, media_type)
            for channel_index, track_element in enumerate(track_elements):
                track_number += 1
                setting_elements = list(track_element)
                parent.append(track_element)
                item_elements = self._iter_item_elements(
                    track.cut_items, media_type, track_number, channel_index
                )
                track_element.extend([*item_elements, *setting_elements])

    def _iter_item_elements(
        self, items: Sequence[CutItem], media_type: str, track_number: int, channel_index: int
    ) -> Iterator[XmlElement]:
        """Yield the elements for `items` on one <track>, and register those that are linked.

        Args:
            items: The clips and transitions of the track.
            media_type: "video" or "audio".
            track_number: The position of the <track> among those of `media_type`, from 1.
            channel_index: Which channel of each clip the <track> plays. It is 0 for video.
        """
        transitions = Transition.map_by_edit_frame(items, self._frame_rate)
        link_template = _create_link_template(media_type, track_number)
        link_reference, _, _, link_clip_number, *_ = link_template
        clip_templates: dict[SourceItem, XmlElement] = {}
        clip_number = 0
        for item in items:
            source_item = item.source_item
            if item.frame_count == 0:
                transition = transitions[item.start_frame]
                yield create_transition_element(transition, media_type, self._timeline.frame_rate)
                continue
            if channel_index >= max(1, len(source_item.channels)):
                continue

            if source_item not in clip_templates:
                template = self._create_clip_template(source_item, media_type, channel_index)
                clip_templates[source_item] = template
            clip_number += 1
            clip_id = f"tight-{media_type}-{track_number}-{clip_number}"
            element = copy(clip_templates[source_item])
            element.set("id", clip_id)
            self._fill_clip_template(
                element, item, transitions.get(item.start_frame), transitions.get(item.end_frame)
            )
            if item.link_id is not None:
                link_reference.text = clip_id
                link_clip_number.text = str(clip_number)
                self._link_groups[item.link_id].append((element, copy(link_template)))
            yield element

    def _create_clip_template(
        self, source_item: SourceItem, media_type: str, channel_index: int
    ) -> XmlElement:
        """Return what all cut items of `source_item` share on the track for `channel_index`."""
        if source_item.original_xmeml:
            settings = deserialize_element(source_item.original_xmeml)
        else:
            settings = self._create_clip_settings(source_item, media_type)
        duration = settings.findtext("duration") or round(
            source_item.source_offset_frames + source_item.end_frame - source_item.start_frame
        )
        template = Element(settings.tag, settings.attrib)
        template.extend(settings.findall("masterclipid")[:1])
        add_text_elements(template, name=source_item.name, enabled="", duration=duration)
        template.append(copy(self._rate_element))
        add_text_elements(template, **dict.fromkeys(_CLIP_TIME_TAGS, ""))
        template.extend([element for element in settings if element.tag != "duration"])

        file_element = template.find("file")
        if file_element is None:
            return template
        if source_item.channels:
            channel_number = source_item.file_channel_indices[channel_index] + 1
            source_track = Element("sourcetrack")
            add_text_elements(source_track, mediatype="audio", trackindex=channel_number)
            file_element.addnext(source_track)
        if source_item.source_file:
            self._relink_file(file_element.get("id"), source_item.path)
        return template

    def _create_clip_settings(self, source_item: SourceItem, media_type: str) -> XmlElement:
        """Return a <clipitem> like those that the reader stores, for a clip that has none."""
        file_id = self._ensure_file_definition(source_item, media_type)
        element = Element("clipitem")
        add_text_elements(element, masterclipid=file_id.replace("file", "master"))
        if source_file := source_item.source_file:
            frame_count = source_file.frame_count * self._frame_rate / source_file.frame_rate
            duration = convert_to_retimed_frame(round(frame_count), source_item.constant_speed)
            add_text_elements(element, duration=duration)
        add_child_element(element, "file", id=file_id)
        if source_item.channels:
            channel_type = "stereo" if len(source_item.channels) > 1 else "mono"
            element.set("premiereChannelType", channel_type)
        if source_item.speed is not None and source_item.speed != 1:
            element.append(create_time_remap_element(source_item.speed, media_type))
        return element

    def _ensure_file_definition(self, source_item: SourceItem, media_type: str) -> str:
        """Return the ID of the file of `source_item`, defining the file on first use."""
        if source_item.path not in self._file_ids_by_path:
            file_id = f"tight-file-{len(self._file_ids_by_path) + 1}"
            self._file_ids_by_path[source_item.path] = file_id
            self._definitions["file", file_id] = create_file_element(
                source_item, media_type, self._timeline.frame_rate
            )
        return self._file_ids_by_path[source_item.path]

    def _relink_file(self, file_id: str | None, path: str) -> None:
        """Point the definition of `file_id` to `path`, because the file may have been moved."""
        definition = self._definitions.get(("file", file_id))
        if definition is not None:
            for url_element in definition.iterfind("pathurl"):
                url_element.text = to_xml_text(format_premiere_url(path))

    def _fill_clip_template(
        self,
        element: XmlElement,
        item: CutItem,
        start_transition: Transition | None,
        end_transition: Transition | None,
    ) -> None:
        """Write the state and the times of `item` into `element`, a copy of its template.

        A clip extends through `start_transition` and `end_transition`, and its <start> or <end>
        is then -1.
        """
        start_frame = item.start_frame
        end_frame = item.end_frame
        frame_count = item.frame_count
        # The <in> and <out> of a retimed clip count retimed frames.
        speed = item.source_item.constant_speed
        precise_in_frame = item.source_offset_frames / abs(speed)
        if start_transition and start_transition.has_incoming_clip:
            start_frame = UNSET_FRAME
            precise_in_frame -= start_transition.in_offset_frames
            frame_count += start_transition.in_offset_frames
        if end_transition and end_transition.has_outgoing_clip:
            end_frame = UNSET_FRAME
            frame_count += end_transition.out_offset_frames
        source_in_frame = precise_in_frame * abs(speed)
        in_frame = (
            round(precise_in_frame)
            if speed == 1
            else convert_to_retimed_frame(source_in_frame, speed)
        )

        name_index = 1 if element[0].tag == "masterclipid" else 0
        element[name_index + _ENABLED_OFFSET].text = format_boolean(item.is_enabled)
        times_index = name_index + _CLIP_TIMES_OFFSET
        frames = (start_frame, end_frame, in_frame, in_frame + frame_count)
        for index, frame in enumerate(frames, times_index):
            element[index].text = str(frame)

        if speed > 0 and speed != 1 and not item.source_item.original_xmeml:
            add_time_graph(element, source_in_frame, speed)
        is_subframe = abs(precise_in_frame - in_frame) > _SUBFRAME_TOLERANCE_FRAMES
        if is_subframe and item.source_item.speed == 1:
            add_text_elements(
                element,
                pproTicksIn=self._to_ticks(precise_in_frame),
                pproTicksOut=self._to_ticks(precise_in_frame + frame_count),
            )
            ticks_index = times_index + len(_CLIP_TIME_TAGS)
            element[ticks_index:ticks_index] = element[-2:]

    def _to_ticks(self, frame: float) -> int:
        return round(frame * PREMIERE_TICKS_PER_SECOND / self._frame_rate)

    def _add_links(self) -> None:
        """Give each clip of a link group a <link> to every member, including itself."""
        for members in self._link_groups.values():
            if len(members) == 1:
                continue
            clip_elements, links = zip(*members, strict=True)
            for clip_element in clip_elements[1:]:
                clip_element.extend(list(map(copy, links)))
            clip_elements[0].extend(links)

    def _insert_definitions(self, parent: XmlElement) -> None:
        """Expand the first reference below `parent` to each file and nested sequence."""
        for reference in list(parent.iterdescendants("file", "sequence")):
            definition = self._definitions.pop((reference.tag, reference.get("id")), None)
            if definition is not None:
                reference.attrib.update(definition.attrib)
                reference.extend(list(definition))
                self._insert_definitions(reference)


def _create_link_template(media_type: str, track_number: int) -> XmlElement:
    """Return a <link> to a clip on track `track_number`, with the clip's ID and index empty."""
    link = Element("link")
    add_text_elements(
        link, linkclipref="", mediatype=media_type, trackindex=track_number, clipindex=""
    )
    if media_type == "audio":
        add_text_elements(link, groupindex=1)
    return link
