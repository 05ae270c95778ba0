"""Reads Final Cut Pro 7 XML (xmeml), as Premiere and Resolve export it.

What OpenTimelineIO cannot represent, such as filters and titles, is stored as XML in the metadata
of the timeline, its tracks and their items, so that the writer can restore it.
"""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

import opentimelineio as otio
from lxml.etree import Element, SubElement
from opentimelineio.opentime import RationalTime

from tightcut.support.ranges import group_adjacent_items
from tightcut.support.xml_io import XmlElement, serialize_element
from tightcut.timelines.errors import require_exactly_one, validate_item_count
from tightcut.timelines.formats.xmeml.values import (
    UNSET_FRAME,
    is_enabled,
    parse_edit_frame,
    parse_frame_rate,
    parse_number,
    parse_source_frame,
    parse_speed,
    parse_ticks_as_frames,
)
from tightcut.timelines.model import (
    DEFAULT_HEIGHT_PX,
    DEFAULT_SAMPLE_RATE_HZ,
    DEFAULT_WIDTH_PX,
    LINK_GROUP_KEY,
    RESOLVE_METADATA_KEY,
    XMEML_METADATA_KEY,
    ChannelId,
    SequenceFormat,
    add_speed_effect,
    create_time_range,
    ensure_metadata_section,
    is_audio_track,
    set_clip_channels,
    set_track_stereo,
)

_ITEM_TAGS = ("clipitem", "generatoritem", "transitionitem")
# A document defines each of these once, and elsewhere refers to it by an empty element with its ID.
_DEFINITION_TAGS = ("file", "sequence")
# The children of an item that the writer generates, and that are therefore not stored.
_REGENERATED_ITEM_TAGS = (
    "name",
    "enabled",
    "rate",
    "start",
    "end",
    "in",
    "out",
    "link",
    "sourcetrack",
    "pproTicksIn",
    "pproTicksOut",
)
# The stored descendants of a clip that count frames in the same unit as its <in> and <out>.
_CLIP_FRAME_PATHS = ("duration", "filter//when", "marker/in", "marker/out")
_SUBFRAME_DECIMALS = 4

# Equal for the copies of one clip on the <track> elements of a multichannel track.
_ClipKey = tuple[str | None, ...]


def read_xmeml(root: XmlElement) -> otio.schema.Timeline:
    """Return the sequence in the document `root` as a timeline.

    Raises:
        ValueError: The document is malformed, or does not have exactly one top-level sequence.
    """
    if root.tag != "xmeml":
        raise ValueError(f"its root is <{root.tag!s}>, not the <xmeml> of Final Cut Pro 7 XML")
    nested_ids = {sequence.get("id") for sequence in root.iterfind(".//clipitem/sequence")} - {None}
    top_level_sequences = [
        sequence
        for sequence in root.iter("sequence")
        if len(sequence) > 0 and sequence.get("id") not in nested_ids
    ]
    require_exactly_one(len(top_level_sequences), "sequences")
    return _SequenceReader(root).read_timeline(top_level_sequences[0])


class _SequenceReader:
    """Converts a sequence of one xmeml document, and those nested in it, to OpenTimelineIO."""

    def __init__(self, root: XmlElement) -> None:
        self._definitions = _index_definitions(root)
        self._link_ids: dict[str, int] = {}
        self._item_count = 0

    def read_timeline(self, sequence: XmlElement) -> otio.schema.Timeline:
        """Return the top-level `sequence` as a timeline."""
        frame_rate = parse_frame_rate(sequence)
        timeline = otio.schema.Timeline(sequence.findtext("name", "").strip())
        start_frame = parse_number(sequence, "timecode/frame")
        timeline.global_start_time = RationalTime(start_frame, float(frame_rate))
        _parse_sequence_format(sequence, frame_rate).store_in_timeline(timeline)
        for media_type in ("video", "audio"):
            timeline.tracks.extend(self._iter_tracks(sequence, media_type))
        for element in sequence.iterfind("marker"):
            timeline.tracks.markers.append(_parse_marker(element, float(frame_rate)))

        stored_elements = [_copy_sequence_settings(sequence)]
        for definition in self._definitions.values():
            if definition is not sequence:
                stored_elements.append(_copy_element(definition))
        timeline.metadata[XMEML_METADATA_KEY] = _serialize_element_list(stored_elements)
        return timeline

    def _iter_tracks(self, sequence: XmlElement, media_type: str) -> Iterator[otio.schema.Track]:
        """Yield the tracks of `sequence` for `media_type`, which is "video" or "audio".

        Premiere exports a stereo track as one <track> for each channel. Those are merged again if
        they have the same clips.
        """
        all_elements = sequence.iterfind(f"media/{media_type}/track")
        for track_elements in group_adjacent_items(all_elements, _is_separate_track):
            name = track_elements[0].get("MZ.TrackName", "")
            track = otio.schema.Track(name, kind=media_type.title())
            track.enabled = is_enabled(track_elements[0])
            track.metadata[XMEML_METADATA_KEY] = _serialize_element_list(
                _copy_element(element, excluded_tags=_ITEM_TAGS) for element in track_elements
            )
            if media_type == "audio":
                is_stereo = len(track_elements) > 1
                set_track_stereo(track, is_stereo)
            self._add_items(track, track_elements, float(parse_frame_rate(sequence)))
            yield track

    def _add_items(
        self, track: otio.schema.Track, track_elements: Sequence[XmlElement], frame_rate: float
    ) -> None:
        """Append the items of `track_elements`, which has one element per channel, to `track`."""
        channels_by_clip = _collect_clip_channels(track_elements)
        elements = [element for element in track_elements[0] if element.tag in _ITEM_TAGS]
        previous_end_frame = 0.0
        for index, element in enumerate(elements):
            self._item_count += 1
            validate_item_count(self._item_count)
            if element.tag == "transitionitem":
                start_frame = end_frame = parse_edit_frame(element, frame_rate)
                item = _parse_transition(element, start_frame, frame_rate)
            else:
                item, start_frame, end_frame = self._read_trimmed_clip(
                    elements, index, track.kind.lower(), frame_rate
                )
            if element.tag == "clipitem" and is_audio_track(track):
                set_clip_channels(item, channels_by_clip[_get_clip_key(element)])
            if not 0 <= start_frame <= end_frame:
                raise ValueError(f"{item.name!r} ends before it starts")
            _append_item(track, item, start_frame - previous_end_frame, frame_rate)
            previous_end_frame = end_frame

    def _read_trimmed_clip(
        self, elements: Sequence[XmlElement], index: int, media_type: str, frame_rate: float
    ) -> tuple[otio.core.Item, float, float]:
        """Return the clip at `index` of a track's `elements`, with its start and end frames.

        Next to a transition, <start> or <end> is -1, and <in> or <out> includes the whole
        transition. In OpenTimelineIO the clip stops at the transition's edit point.
        """
        element = elements[index]
        start_frame = untrimmed_start_frame = parse_number(element, "start")
        end_frame = untrimmed_end_frame = parse_number(element, "end")
        if start_frame < 0:
            transition = _get_transition_element(elements, index - 1)
            untrimmed_start_frame = parse_number(transition, "start")
            start_frame = parse_edit_frame(transition, frame_rate)
        if end_frame < 0:
            transition = _get_transition_element(elements, index + 1)
            untrimmed_end_frame = parse_number(transition, "end")
            end_frame = parse_edit_frame(transition, frame_rate)

        untrimmed_frame_count = untrimmed_end_frame - untrimmed_start_frame
        item = self._read_clip(element, media_type, frame_rate, untrimmed_frame_count)
        skipped_frames = (start_frame - untrimmed_start_frame) * abs(parse_speed(element) or 1)
        source_frame = item.source_range.start_time.value + skipped_frames
        item.source_range = create_time_range(source_frame, end_frame - start_frame, frame_rate)
        return item, start_frame, end_frame

    def _read_clip(
        self, element: XmlElement, media_type: str, frame_rate: float, frame_count: float
    ) -> otio.core.Item:
        """Return the clip, generator or nested sequence `element`, of `frame_count` frames."""
        media_start_frame = 0.0
        nested_sequence = self._find_definition(element, "sequence")
        if nested_sequence is not None:
            item = otio.schema.Stack(children=list(self._iter_tracks(nested_sequence, media_type)))
        else:
            file_element = self._find_definition(element, "file")
            reference = _parse_media_reference(file_element, element, frame_rate)
            item = otio.schema.Clip(media_reference=reference)
            if reference.available_range is not None:
                start_time = reference.available_range.start_time
                media_start_frame = start_time.value_rescaled_to(frame_rate)
        item.name = element.findtext("name", "")
        item.enabled = is_enabled(element)

        frame_scale = _compute_frame_scale(element, frame_rate, frame_count)
        in_frame = max(0, parse_number(element, "in")) * frame_scale
        speed = parse_speed(element)
        in_frame = _refine_in_frame(element, in_frame, speed, frame_rate)
        source_frame = media_start_frame + parse_source_frame(element, in_frame, speed)
        item.source_range = create_time_range(source_frame, frame_count, frame_rate)
        add_speed_effect(item, speed)

        stored_element = _copy_clip_settings(element, frame_scale)
        item.metadata[XMEML_METADATA_KEY] = serialize_element(stored_element)
        # Each clip of a link group lists all of the members, so the lowest ID identifies the group.
        member_ids = [member.text or "" for member in element.iterfind("link/linkclipref")]
        if member_ids:
            link_id = self._link_ids.setdefault(min(member_ids), len(self._link_ids) + 1)
            ensure_metadata_section(item, RESOLVE_METADATA_KEY)[LINK_GROUP_KEY] = link_id
        return item

    def _find_definition(self, clip_element: XmlElement, tag: str) -> XmlElement | None:
        """Return the full definition of the child `tag` of `clip_element`, or None if absent."""
        child = clip_element.find(tag)
        if child is None:
            return None
        return self._definitions.get((tag, child.get("id", "")), child)


def _index_definitions(root: XmlElement) -> dict[tuple[str, str], XmlElement]:
    """Return the files and sequences in `root` by tag and ID, giving an ID to any without one."""
    definitions: dict[tuple[str, str], XmlElement] = {}
    for index, element in enumerate(root.iter()):
        if element.tag in _DEFINITION_TAGS and len(element) > 0:
            element_id = element.get("id", f"unnamed-{index}")
            element.set("id", element_id)
            definitions.setdefault((element.tag, element_id), element)
    return definitions


def _parse_sequence_format(sequence: XmlElement, frame_rate: Fraction) -> SequenceFormat:
    video_path = "media/video/format/samplecharacteristics"
    sample_rate_path = "media/audio/format/*/samplerate"
    has_drop_frame_display = sequence.findtext("timecode/displayformat") == "DF"
    return SequenceFormat(
        str(frame_rate),
        drop_frame=has_drop_frame_display and frame_rate.denominator > 1,
        width=round(parse_number(sequence, f"{video_path}/width", DEFAULT_WIDTH_PX)),
        height=round(parse_number(sequence, f"{video_path}/height", DEFAULT_HEIGHT_PX)),
        sample_rate=round(parse_number(sequence, sample_rate_path, DEFAULT_SAMPLE_RATE_HZ)),
    )


def _parse_marker(element: XmlElement, frame_rate: float) -> otio.schema.Marker:
    in_frame = parse_number(element, "in")
    out_frame = parse_number(element, "out", UNSET_FRAME)
    marked_range = create_time_range(in_frame, max(0, out_frame - in_frame), frame_rate)
    marker = otio.schema.Marker(element.findtext("name", ""), marked_range, "GREEN")
    marker.comment = element.findtext("comment", "")
    stored_element = _copy_element(element, excluded_tags=("name", "comment", "in", "out"))
    marker.metadata[XMEML_METADATA_KEY] = serialize_element(stored_element)
    return marker


def _parse_transition(
    element: XmlElement, edit_frame: float, frame_rate: float
) -> otio.schema.Transition:
    stored_element = _copy_element(element, excluded_tags=_REGENERATED_ITEM_TAGS)
    return otio.schema.Transition(
        element.findtext("effect/name", ""),
        otio.schema.TransitionTypes.SMPTE_Dissolve,
        in_offset=RationalTime(edit_frame - parse_number(element, "start"), frame_rate),
        out_offset=RationalTime(parse_number(element, "end") - edit_frame, frame_rate),
        metadata={XMEML_METADATA_KEY: serialize_element(stored_element)},
    )


def _parse_media_reference(
    file_element: XmlElement | None, clip_element: XmlElement, sequence_frame_rate: float
) -> otio.core.MediaReference:
    """Return a reference to `file_element`, or a generator if `clip_element` has no file URL."""
    url = "" if file_element is None else file_element.findtext("pathurl", "").strip()
    if file_element is None or not url:
        return otio.schema.GeneratorReference(clip_element.findtext("name", ""))

    frame_rate = float(parse_frame_rate(file_element, Fraction(sequence_frame_rate)))
    start_frame = 0.0
    timecode = file_element.find("timecode")
    if timecode is not None:
        timecode_frame_rate = parse_frame_rate(timecode, Fraction(frame_rate))
        start_frame = parse_number(timecode, "frame") * frame_rate / timecode_frame_rate
    frame_count = parse_number(file_element, "duration")
    reference = otio.schema.ExternalReference(url)
    reference.available_range = create_time_range(start_frame, frame_count, frame_rate)
    reference.name = file_element.findtext("name", "")
    return reference


def _compute_frame_scale(clip_element: XmlElement, frame_rate: float, frame_count: float) -> float:
    """Return the factor that converts the <in> and <out> of `clip_element` to `frame_rate`.

    Most exports count them in the sequence's frames, so that they are `frame_count` apart. Some
    count them at the clip's own frame rate.
    """
    if parse_number(clip_element, "out") - parse_number(clip_element, "in") == frame_count:
        return 1.0
    return frame_rate / float(parse_frame_rate(clip_element, Fraction(frame_rate)))


def _refine_in_frame(
    clip_element: XmlElement, in_frame: float, speed: float | None, frame_rate: float
) -> float:
    """Return Premiere's subframe in point for `clip_element`, if it agrees with `in_frame`."""
    precise_frame = parse_ticks_as_frames(clip_element, "pproTicksIn", frame_rate)
    if precise_frame is not None and speed == 1 and abs(precise_frame - in_frame) < 1:
        return round(precise_frame, _SUBFRAME_DECIMALS)
    return in_frame


def _get_transition_element(elements: Sequence[XmlElement], index: int) -> XmlElement:
    """Return the item at `index` of `elements`. Raise ValueError unless it is a transition."""
    if not 0 <= index < len(elements) or elements[index].tag != "transitionitem":
        raise ValueError("a clip's start or end is -1, but no transition lies beside it")
    return elements[index]


def _append_item(
    track: otio.schema.Track, item: otio.core.Composable, gap_frames: float, frame_rate: float
) -> None:
    """Append `item` to `track` after `gap_frames`. A negative gap shortens the previous item.

    Where Premiere omits a transition from an export, it leaves the two clips overlapping.
    """
    if gap_frames > 0:
        track.append(otio.schema.Gap(source_range=create_time_range(0, gap_frames, frame_rate)))
    elif gap_frames < 0:
        previous_range = getattr(track[-1], "source_range", None)
        if previous_range is None or previous_range.duration.value <= -gap_frames:
            raise ValueError(f"{item.name!r} hides the item before it")
        track[-1].source_range = create_time_range(
            previous_range.start_time.value, previous_range.duration.value + gap_frames, frame_rate
        )
    track.append(item)


def _is_separate_track(previous_elements: Sequence[XmlElement], element: XmlElement) -> bool:
    """Return False if the <track> `element` is a further channel of `previous_elements`."""
    if element.get("currentExplodedTrackIndex", "0") == "0":
        return True
    return not _get_clip_keys(element) <= _get_clip_keys(previous_elements[0])


def _collect_clip_channels(track_elements: Sequence[XmlElement]) -> dict[_ClipKey, list[ChannelId]]:
    """Return the distinct source channels that each clip plays on all of `track_elements`.

    xmeml numbers the channels through the whole file, as if it had only one stream.
    """
    channels_by_clip: dict[_ClipKey, list[ChannelId]] = {}
    for track_number, track_element in enumerate(track_elements, 1):
        for element in track_element.iterfind("clipitem"):
            channel_number = round(parse_number(element, "sourcetrack/trackindex", track_number))
            channel = (0, max(0, channel_number - 1))
            channels = channels_by_clip.setdefault(_get_clip_key(element), [])
            if channel not in channels:
                channels.append(channel)
    return channels_by_clip


def _get_clip_key(clip_element: XmlElement) -> _ClipKey:
    return tuple(clip_element.findtext(tag) for tag in ("start", "end", "in", "name"))


def _get_clip_keys(track_element: XmlElement) -> set[_ClipKey]:
    return set(map(_get_clip_key, track_element.iterfind("clipitem")))


def _copy_element(element: XmlElement, excluded_tags: Sequence[str] = ()) -> XmlElement:
    """Return a copy of `element` without the children that have `excluded_tags`.

    The copy has no indentation, and refers to files and sequences only by their IDs.
    """
    element_copy = Element(element.tag, element.attrib)
    if len(element) == 0:
        element_copy.text = element.text
    for child in element:
        if child.tag in _DEFINITION_TAGS:
            SubElement(element_copy, child.tag, id=child.get("id", ""))
        elif child.tag not in excluded_tags:
            element_copy.append(_copy_element(child))
    return element_copy


def _copy_clip_settings(clip_element: XmlElement, frame_scale: float) -> XmlElement:
    """Return what the writer keeps of `clip_element`, with frames multiplied by `frame_scale`."""
    clip_copy = _copy_element(clip_element, excluded_tags=_REGENERATED_ITEM_TAGS)
    clip_copy.attrib.pop("id", None)
    if frame_scale == 1:
        return clip_copy
    for path in _CLIP_FRAME_PATHS:
        for element in clip_copy.iterfind(path):
            if element.text != str(UNSET_FRAME):
                element.text = f"{parse_number(element, '.') * frame_scale:.0f}"
    return clip_copy


def _copy_sequence_settings(sequence: XmlElement) -> XmlElement:
    """Return a copy of `sequence` without its tracks, markers, name and duration.

    The UUID is left out too, so that Premiere imports the result as a new sequence.
    """
    excluded_tags = ("uuid", "name", "duration", "marker", "media")
    sequence_copy = _copy_element(sequence, excluded_tags)
    media_copy = SubElement(sequence_copy, "media")
    for media_type in ("video", "audio"):
        element = sequence.find(f"media/{media_type}")
        if element is None:
            SubElement(media_copy, media_type)
        else:
            media_copy.append(_copy_element(element, excluded_tags=("track",)))
    return sequence_copy


def _serialize_element_list(elements: Iterable[XmlElement]) -> str:
    """Return `elements` as the text of one <list> element."""
    list_element = Element("list")
    list_element.extend(list(elements))
    return serialize_element(list_element)
