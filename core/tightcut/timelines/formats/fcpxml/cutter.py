"""Cuts a Final Cut project in its original document, so that all of its content is preserved.

Each story element is replaced by a copy for each part of it that is kept. Such a copy is called a
piece. The project time of a piece is its time in the output.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from fractions import Fraction
from itertools import zip_longest
from typing import NamedTuple

from lxml.etree import Element, strip_elements

from tightcut.schema.frame_times import FrameTimes, compute_frame_range
from tightcut.schema.plan import MutedSpan
from tightcut.schema.time_map import Segment, TimeMap, find_longest_span
from tightcut.support.ranges import group_adjacent_items
from tightcut.support.xml_io import XmlElement, deserialize_element, to_xml_text
from tightcut.timelines.cut import CutItem, CutTimeline
from tightcut.timelines.formats.fcpxml.definitions import (
    relink_assets,
    remove_duplicate_text_styles,
)
from tightcut.timelines.formats.fcpxml.elements import (
    add_marker_element,
    format_rational_time,
    parse_time_attribute,
)
from tightcut.timelines.formats.fcpxml.muting import count_lanes, disable_media_kind
from tightcut.timelines.formats.fcpxml.storyline import FcpxmlProject, StoryElement
from tightcut.timelines.model import FCPXML_METADATA_KEY
from tightcut.timelines.room_tone import iter_room_tone_frames

# A flick is a unit of time that divides every frame and sample duration that Final Cut uses.
_FLICK_S = Fraction(1, 705_600_000)
# The time map extends this far past the last clip, for elements that no track has, such as a gap.
_TAIL_FRAME_COUNT = 10**6

# The DTD fixes the order of a clip's children: anchored elements, annotations, then the rest.
_MARKER_TAGS = ("marker", "chapter-marker")
_ANNOTATION_TAGS = (*_MARKER_TAGS, "rating", "keyword", "analysis-marker", "hidden-clip-marker")
_TAGS_AFTER_ANNOTATIONS = (
    "audio-channel-source",
    "audio-role-source",
    "sync-source",
    "metadata",
    "reserved",
    "filter-video",
    "filter-video-mask",
    "filter-audio",
)
_TAGS_AFTER_ANCHORED_ELEMENTS = (*_ANNOTATION_TAGS, *_TAGS_AFTER_ANNOTATIONS)


class _KeptRange(NamedTuple):
    """A range of the uncut project, from `uncut_start_s`, that plays at `output_start_s`."""

    uncut_start_s: Fraction
    duration_s: Fraction
    output_start_s: Fraction
    is_enabled: bool = True
    muted_span: MutedSpan | None = None

    @property
    def uncut_end_s(self) -> Fraction:
        """The end in the time of the uncut project."""
        return self.uncut_start_s + self.duration_s


def cut_fcpxml_project(timeline: CutTimeline) -> XmlElement:
    """Return the root of the FCPXML document that `timeline` was read from, with its cuts made."""
    root = deserialize_element(timeline.otio_timeline.metadata[FCPXML_METADATA_KEY])
    _ProjectCutter(FcpxmlProject(root), timeline).apply_cuts()
    relink_assets(root, timeline)
    # Without the IDs and the location, Final Cut imports a new project and asks where to put it.
    for project in root.iter("project"):
        project.attrib.clear()
        project.set("name", to_xml_text(timeline.otio_timeline.name))
    for library in root.iter("library"):
        library.attrib.pop("location", "")
    remove_duplicate_text_styles(root)
    return root


class _ProjectCutter:
    """Applies the cuts of a timeline to the elements of the project that it was read from."""

    def __init__(self, project: FcpxmlProject, timeline: CutTimeline) -> None:
        self._project = project
        self._timeline = timeline
        self._flick_time_map = _create_flick_time_map(timeline)
        self._audio_bed_items = _index_audio_bed_items(timeline)
        # Anchored elements that are still to be cut. Cutting one queues those anchored to it.
        self._anchored_queue: deque[StoryElement] = deque()
        self._room_tone_pieces: list[StoryElement] = []
        self._lane_count = count_lanes(project)

    def apply_cuts(self) -> None:
        """Replace the elements of the project by their pieces, and add the timeline's markers."""
        project = self._project
        primary_pieces = self._cut_storyline(project.iter_primary_storyline())
        anchors = [piece for piece in primary_pieces if piece.element.tag != "transition"]
        self._cut_anchored_elements(anchors)
        self._add_timeline_markers(anchors)
        self._set_offsets(primary_pieces, origin_s=-project.spine_origin_s)
        project.spine_element[:] = [piece.element for piece in primary_pieces]
        self._set_times(project.sequence_element, duration=anchors[-1].project_end_s)

    def _cut_anchored_elements(self, anchors: Sequence[StoryElement]) -> None:
        """Cut the queued elements, and attach each piece to the one of `anchors` at its start."""
        while self._anchored_queue:
            item = self._anchored_queue.popleft()
            is_storyline = item.element.tag == "spine"
            pieces = self._cut_secondary_storyline(item) if is_storyline else self._cut_item(item)
            for piece in pieces:
                self._attach_piece(piece, anchors)
        for piece in self._room_tone_pieces:
            self._attach_piece(piece, anchors)

    def _attach_piece(self, piece: StoryElement, anchors: Sequence[StoryElement]) -> None:
        """Attach `piece`, in its lane, to the one of `anchors` that plays at its start."""
        anchor = _find_anchor(anchors, piece.project_start_s)
        piece.element.set("lane", str(piece.lane))
        self._set_times(piece.element, offset=anchor.to_local_time(piece.project_start_s))
        _insert_child(anchor.active_element, piece.element, _TAGS_AFTER_ANCHORED_ELEMENTS)

    def _add_timeline_markers(self, anchors: Sequence[StoryElement]) -> None:
        """Add each marker of the timeline to the one of `anchors` that plays at its time."""
        frame_rate = self._project.frame_rate
        for marker in self._timeline.markers:
            time_s = marker.start_frame / frame_rate
            anchor = _find_anchor(anchors, time_s)
            parent = anchor.active_element
            element = add_marker_element(parent, marker, anchor.to_local_time(time_s), frame_rate)
            _insert_child(parent, element, _TAGS_AFTER_ANNOTATIONS)

    def _cut_storyline(self, items: Iterable[StoryElement]) -> list[StoryElement]:
        """Return the pieces of all `items`, in output order."""
        pieces = [piece for item in items for piece in self._cut_item(item)]
        return sorted(pieces, key=lambda piece: piece.project_start_s)

    def _cut_secondary_storyline(self, spine: StoryElement) -> Iterator[StoryElement]:
        """Yield a storyline for each contiguous group of the pieces of the storyline `spine`."""
        pieces = self._cut_storyline(self._project.iter_secondary_storyline(spine))
        for group in group_adjacent_items(pieces, _has_gap_before):
            start_s = group[0].project_start_s
            self._set_offsets(group, origin_s=start_s)
            element = Element("spine", spine.element.attrib)
            element.extend([piece.element for piece in group])
            yield spine._replace(element=element, project_start_s=start_s)

    def _cut_item(self, item: StoryElement) -> list[StoryElement]:
        """Return the pieces of `item` in source order, and queue the elements anchored to it."""
        self._anchored_queue.extend(self._project.iter_anchored_elements(item))
        kept_ranges = self._find_kept_ranges(item)
        if not kept_ranges:
            return []

        template = self._copy_without_attachments(item.active_element)
        pieces = [
            self._create_piece(
                item,
                deepcopy(template),
                kept_range,
                keep_fade_in=kept_range is kept_ranges[0],
                keep_fade_out=kept_range is kept_ranges[-1],
            )
            for kept_range in kept_ranges
        ]
        for piece, kept_range in zip(pieces, kept_ranges, strict=True):
            if kept_range.muted_span and disable_media_kind(self._project, piece.element, "Audio"):
                self._room_tone_pieces += self._iter_room_tone_pieces(item, template, kept_range)
        self._distribute_markers(item, pieces, kept_ranges)

        # Only the first piece of an audition keeps the alternative clips.
        if item.element is not item.active_element:
            audition = deepcopy(item.element)
            audition[0] = pieces[0].element
            pieces[0] = pieces[0]._replace(element=audition)
        return pieces

    def _iter_room_tone_pieces(
        self, item: StoryElement, template: XmlElement, muted_range: _KeptRange
    ) -> Iterator[StoryElement]:
        """Yield audio-only copies of `template`, the element of `item`, that fill `muted_range`.

        They lie below all of the project's own lanes. There are none if `item` lacks the room tone.
        """
        assert muted_range.muted_span
        rate = self._project.frame_rate
        frames = compute_frame_range(
            float(muted_range.uncut_start_s), float(muted_range.duration_s), rate
        )
        lower_item = item._replace(lane=item.lane - self._lane_count)
        for offset, part in iter_room_tone_frames(muted_range.muted_span, frames, rate):
            output_start_s = muted_range.output_start_s + offset / rate
            kept_range = _KeptRange(part.start / rate, len(part) / rate, output_start_s)
            if item.project_start_s <= part.start / rate < part.stop / rate <= item.project_end_s:
                element = deepcopy(template)
                disable_media_kind(self._project, element, "Video")
                yield self._create_piece(
                    lower_item, element, kept_range, keep_fade_in=False, keep_fade_out=False
                )

    def _find_kept_ranges(self, item: StoryElement) -> list[_KeptRange]:
        """Return the ranges of `item` that become pieces, in source order."""
        bed_ranges = self._find_audio_bed_ranges(item)
        if bed_ranges is not None:
            return bed_ranges

        flicks = range(self._to_flicks(item.project_start_s), self._to_flicks(item.project_end_s))
        kept_ranges = [
            _KeptRange(
                uncut_start_s=overlap.start * _FLICK_S,
                duration_s=len(overlap) * _FLICK_S,
                output_start_s=output_start * _FLICK_S,
                is_enabled=index not in self._timeline.removed_segment_indices,
                muted_span=self._flick_time_map.segments[index].muted_span,
            )
            for index, overlap, output_start in self._flick_time_map.iter_segment_overlaps(flicks)
            if overlap
        ]
        kept_ranges.sort(key=lambda kept_range: kept_range.uncut_start_s)
        if not kept_ranges:
            return []

        first_range = kept_ranges[0]
        if len(kept_ranges) == 1 and abs(first_range.duration_s - item.duration_s) <= _FLICK_S:
            # No cut touches the item, so it keeps its exact times, which flicks may have rounded.
            return [
                first_range._replace(uncut_start_s=item.project_start_s, duration_s=item.duration_s)
            ]
        if item.active_element.tag == "transition":
            return []
        if self._is_generated(item.active_element):
            # It is shortened instead of split, or it would animate in and out at each join.
            output_spans = self._flick_time_map.to_output_tick_spans(flicks.start, flicks.stop)
            output_start, output_stop = find_longest_span(output_spans) or (0, 0)
            duration_s = round(output_stop - output_start) * _FLICK_S
            return [_KeptRange(item.project_start_s, duration_s, round(output_start) * _FLICK_S)]
        return kept_ranges

    def _find_audio_bed_ranges(self, item: StoryElement) -> list[_KeptRange] | None:
        """Return the ranges of `item` if it is an audio bed, which plays through cuts, or None."""
        frame_rate = self._project.frame_rate
        key = (item.active_element.get("name", ""), round(item.project_start_s * frame_rate))
        if key not in self._audio_bed_items:
            return None
        return [
            _KeptRange(
                uncut_start_s=item.project_start_s + cut_item.item_offset_frames / frame_rate,
                duration_s=min(item.duration_s, cut_item.frame_count / frame_rate),
                output_start_s=cut_item.start_frame / frame_rate,
            )
            for cut_item in self._audio_bed_items[key]
        ]

    def _is_generated(self, element: XmlElement) -> bool:
        """Return whether `element` is a title, a caption, a generator or a still image."""
        if element.tag == "video":
            return not parse_time_attribute(self._project.get_resource(element), "duration")
        return element.tag in ("title", "caption")

    def _copy_without_attachments(self, element: XmlElement) -> XmlElement:
        """Return a copy of `element` without its markers and anchored elements."""
        element_copy = deepcopy(element)
        for child, child_copy in list(zip(element, element_copy, strict=True)):
            if child.tag in _MARKER_TAGS or self._project.is_anchored(child):
                element_copy.remove(child_copy)
        return element_copy

    def _create_piece(
        self,
        item: StoryElement,
        element: XmlElement,
        kept_range: _KeptRange,
        *,
        keep_fade_in: bool,
        keep_fade_out: bool,
    ) -> StoryElement:
        """Trim `element`, which is a copy of `item`, to `kept_range`, and return it as a piece."""
        piece = item._replace(
            element=element,
            project_start_s=kept_range.output_start_s,
            duration_s=kept_range.duration_s,
            local_start_s=item.to_local_time(kept_range.uncut_start_s),
        )
        if not kept_range.is_enabled and element.tag != "transition":
            element.set("enabled", "0")
        has_same_start = kept_range.uncut_start_s == item.project_start_s
        if has_same_start and kept_range.duration_s == item.duration_s:
            return piece

        self._set_times(element, start=piece.local_start_s, duration=kept_range.duration_s)
        if not keep_fade_in:
            _remove_fades(element, "fadeIn")
        if not keep_fade_out:
            _remove_fades(element, "fadeOut")
        if "audioStart" in element.attrib or "audioDuration" in element.attrib:
            self._trim_split_edit(item, element, kept_range)
        return piece

    def _trim_split_edit(
        self, item: StoryElement, element: XmlElement, kept_range: _KeptRange
    ) -> None:
        """Trim the audio of `element` at each end where `kept_range` trims the video of `item`."""
        start_s, end_s = item.audio_range_s
        if kept_range.uncut_start_s != item.project_start_s:
            start_s = max(start_s, kept_range.uncut_start_s)
        if kept_range.uncut_end_s != item.project_end_s:
            end_s = min(end_s, kept_range.uncut_end_s)
        duration_s = max(Fraction(0), end_s - start_s)
        self._set_times(element, audioStart=item.to_local_time(start_s), audioDuration=duration_s)

    def _distribute_markers(
        self, item: StoryElement, pieces: Sequence[StoryElement], kept_ranges: Sequence[_KeptRange]
    ) -> None:
        """Copy each marker of `item` to one of its `pieces`, which play `kept_ranges`.

        A marker on a removed part moves to the join. One outside the range of `item`, which Final
        Cut does not show, keeps its time.
        """
        local_ends_s = [item.to_local_time(kept_range.uncut_end_s) for kept_range in kept_ranges]
        for marker in item.active_element.iterchildren(*_MARKER_TAGS):
            local_time_s = parse_time_attribute(marker, "start")
            piece = pieces[min(bisect_right(local_ends_s, local_time_s), len(pieces) - 1)]
            marker_copy = deepcopy(marker)
            if item.project_start_s <= item.to_project_time(local_time_s) < item.project_end_s:
                self._set_times(marker_copy, start=self._clamp_to_piece(local_time_s, piece))
            _insert_child(piece.element, marker_copy, _TAGS_AFTER_ANNOTATIONS)

    def _clamp_to_piece(self, local_time_s: Fraction, piece: StoryElement) -> Fraction:
        """Return `local_time_s` if `piece` plays it, or else the time of its nearest frame."""
        if piece.local_start_s <= local_time_s < piece.to_local_time(piece.project_end_s):
            return local_time_s
        last_frame_s = piece.to_local_time(piece.project_end_s - 1 / self._project.frame_rate)
        return max(piece.local_start_s, min(local_time_s, last_frame_s))

    def _to_flicks(self, time_s: Fraction) -> int:
        """Return `time_s` seconds in flicks, limited to the range of the time map."""
        return min(max(0, round(time_s / _FLICK_S)), len(self._flick_time_map.frame_times))

    def _set_offsets(self, pieces: Iterable[StoryElement], origin_s: Fraction) -> None:
        """Set the `offset` of each of `pieces`, counted from `origin_s` seconds of the output."""
        for piece in pieces:
            self._set_times(piece.element, offset=piece.project_start_s - origin_s)

    def _set_times(self, element: XmlElement, **times_s: Fraction) -> None:
        """Set an attribute of `element` for each of the keyword arguments `times_s`."""
        for attribute_name, time_s in times_s.items():
            element.set(attribute_name, format_rational_time(time_s, self._project.frame_rate))


def _create_flick_time_map(timeline: CutTimeline) -> TimeMap:
    """Return the time map of `timeline` in flicks, because audio can start between frames.

    If the last frame is kept, the map also keeps a tail after it, at the end of the output.
    """
    uncut_frame_count = len(timeline.time_map.frame_times)
    tail_stop_frame = uncut_frame_count + _TAIL_FRAME_COUNT
    frame_ranges = [segment.frame_range for segment in timeline.time_map.segments]
    muted_spans = [segment.muted_span for segment in timeline.time_map.segments]
    if frame_ranges[-1].stop == uncut_frame_count and not muted_spans[-1]:
        frame_ranges[-1] = range(frame_ranges[-1].start, tail_stop_frame)
    elif any(frames.stop == uncut_frame_count for frames in frame_ranges):
        frame_ranges.append(range(uncut_frame_count, tail_stop_frame))

    flicks_per_frame = round(1 / timeline.frame_rate / _FLICK_S)
    segments = [
        Segment(
            range(frames.start * flicks_per_frame, frames.stop * flicks_per_frame),
            muted_span=muted_span,
        )
        for frames, muted_span in zip_longest(frame_ranges, muted_spans)
    ]
    return TimeMap(FrameTimes(range(tail_stop_frame * flicks_per_frame + 1), _FLICK_S), segments)


def _index_audio_bed_items(timeline: CutTimeline) -> dict[tuple[str, int], list[CutItem]]:
    """Return the cut items of each audio bed of `timeline`, by its name and uncut start frame."""
    items_by_key = {}
    for track in timeline.audio_tracks:
        for source_item in track.source_items:
            if source_item.is_audio_bed:
                items = [item for item in track.cut_items if item.source_item is source_item]
                items_by_key[source_item.name, source_item.start_frame] = items
    return items_by_key


def _find_anchor(anchors: Sequence[StoryElement], time_s: Fraction) -> StoryElement:
    """Return the last of the sorted `anchors` that starts by `time_s` seconds, or the first."""
    index = bisect_right(anchors, time_s, key=lambda anchor: anchor.project_start_s) - 1
    return anchors[max(0, index)]


def _has_gap_before(group: Sequence[StoryElement], piece: StoryElement) -> bool:
    """Return whether there is a gap between the end of `group` and `piece`."""
    # A transition overlaps a clip, so either of the last two pieces can end last.
    return all(piece.project_start_s > previous.project_end_s for previous in group[-2:])


def _remove_fades(clip_element: XmlElement, fade_tag: str) -> None:
    for adjustment in clip_element.iterchildren("adjust-volume", "adjust-blend"):
        strip_elements(adjustment, fade_tag)


def _insert_child(parent: XmlElement, child: XmlElement, following_tags: Sequence[str]) -> None:
    """Insert `child` before the first child of `parent` with one of `following_tags`, or last."""
    next_sibling = next(parent.iterchildren(*following_tags), None)
    if next_sibling is None:
        parent.append(child)
    else:
        next_sibling.addprevious(child)
