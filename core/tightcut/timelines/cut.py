"""Applies a plan's cuts to its source timeline. Every timeline writer reads the result.

A `CutItem` refers to its OpenTimelineIO item and is not a copy of it, because thousands of copies
take longer to make than any format takes to write.
"""

from bisect import bisect_right
from collections.abc import Hashable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple, Self

import opentimelineio as otio

from tightcut.errors import EmptyOutputError, UnsupportedOutputError
from tightcut.schema.time_map import Segment, TimeMap
from tightcut.support import progress
from tightcut.timelines.markers import TimelineMarker, create_timeline_markers, remap_source_markers
from tightcut.timelines.model import (
    SequenceFormat,
    get_transition_offsets,
    is_audio_track,
    is_declick_transition,
)
from tightcut.timelines.room_tone import iter_room_tone_frames
from tightcut.timelines.source_builder import build_source_timeline
from tightcut.timelines.source_timeline import SourceItem, SourceTimeline
from tightcut.timelines.sources import SourceFile
from tightcut.timelines.timecode import RESOLVE_FRAME_RATES

if TYPE_CHECKING:
    from tightcut.export.composition import Composition

_CONTINUITY_TOLERANCE_FRAMES = 1e-3


class CutItem(NamedTuple):
    """A part of a source item on the cut timeline. All frames are at the timeline's frame rate.

    Attributes:
        source_item: The item that this is a part of.
        start_frame: The first frame on the cut timeline, or a transition's edit point.
        frame_count: The duration, which is 0 for a transition.
        item_offset_frames: The frames from the start of `source_item` to the start of this part.
        is_enabled: Whether this part plays.
        link_id: Parts with equal IDs, other than None, move together in an editing program.
        is_room_tone: Whether this is audio from another time, which fills a muted span.
    """

    source_item: SourceItem
    start_frame: int
    frame_count: int = 0
    item_offset_frames: int = 0
    is_enabled: bool = True
    link_id: int | None = None
    is_room_tone: bool = False

    @property
    def end_frame(self) -> int:
        """The frame after the last on the cut timeline."""
        return self.start_frame + self.frame_count

    @property
    def source_offset_frames(self) -> float:
        """The frames from the start of the media file. Audio may start between frames."""
        return self.source_item.source_offset_frames + self.item_offset_frames

    @property
    def source_start_frame(self) -> int:
        """The `source_offset_frames` as a whole frame."""
        return round(self.source_item.source_offset_frames) + self.item_offset_frames

    @property
    def source_file(self) -> SourceFile:
        """The media file. Every item has one after `restrict_to_media_clips`."""
        assert self.source_item.source_file, "the item has no playable media file"
        return self.source_item.source_file

    @property
    def sync_key(self) -> Hashable:
        """A key that is equal for video and audio of one file that are cut identically."""
        return (
            id(self.source_item.source_file),
            self.start_frame,
            self.frame_count,
            self.source_offset_frames,
            self.is_enabled,
        )

    def is_continued_by(self, other: "CutItem") -> bool:
        """Return whether this item and then `other` play like a single clip."""
        source_end_frame = self.source_offset_frames + self.frame_count
        return (
            self.end_frame == other.start_frame
            and abs(source_end_frame - other.source_offset_frames) < _CONTINUITY_TOLERANCE_FRAMES
            and self.source_item.path == other.source_item.path
            and self.source_item.speed == other.source_item.speed
            and self.is_enabled == other.is_enabled
        )


class CutTrack(NamedTuple):
    """A track of the cut timeline.

    Attributes:
        otio_track: The track's name and settings, without children.
        cut_items: The items in the order of `sort_cut_items`, without gaps.
        markers: The track's own markers, at their frames on the cut timeline.
        source_items: All items before cutting, including those of which nothing remains.
    """

    otio_track: otio.schema.Track
    cut_items: list[CutItem]
    markers: list[TimelineMarker]
    source_items: list[SourceItem]


@dataclass(frozen=True)
class CutTimeline:
    """A timeline with a plan's cuts applied to every track.

    Attributes:
        otio_timeline: The timeline's name, start timecode and metadata, without tracks.
        sequence_format: The video and audio settings.
        frame_rate: The frames per second.
        video_tracks: The video tracks, from the bottom up.
        audio_tracks: The audio tracks.
        markers: The timeline's markers, sorted by frame.
        time_map: The map from the source timeline to this one. One tick is one frame.
        removed_segment_indices: The segments of `time_map` that were cut, but remain as disabled
            items because of `keep_removed`.
    """

    otio_timeline: otio.schema.Timeline
    sequence_format: SequenceFormat
    frame_rate: Fraction
    video_tracks: list[CutTrack]
    audio_tracks: list[CutTrack]
    markers: list[TimelineMarker]
    time_map: TimeMap
    removed_segment_indices: Set[int]

    @classmethod
    def from_composition(
        cls,
        composition: "Composition",
        keep_removed: bool = False,
        allowed_rates: Sequence[Fraction] = RESOLVE_FRAME_RATES,
    ) -> Self:
        """Return the timeline of `composition`.

        With `keep_removed`, the parts that were cut remain as disabled items, so no gap closes.
        A recording's timeline has one of `allowed_rates`, or its own frame rate if there are none.

        Raises:
            EmptyOutputError: The cuts remove everything.
            UnsupportedOutputError: A cut would split a retimed clip.
        """
        footage = composition.footage
        if not composition.time_map.segments:
            file_name = footage.main_path.name
            raise EmptyOutputError(
                f"The cuts remove all of {file_name}, so there is no timeline to write."
            )
        source_timeline = build_source_timeline(footage, allowed_rates)
        time_map = _create_frame_time_map(composition, source_timeline)
        removed_segment_indices: set[int] = set()
        if keep_removed:
            time_map, removed_segment_indices = _insert_removed_segments(time_map)

        cutter = _TrackCutter(time_map, source_timeline.frame_rate, removed_segment_indices)
        video_tracks: list[CutTrack] = []
        audio_tracks: list[CutTrack] = []
        for otio_track, source_items in source_timeline.tracks:
            tracks = audio_tracks if is_audio_track(otio_track) else video_tracks
            otio_track.name = otio_track.name or f"{otio_track.kind} {len(tracks) + 1}"
            cut_items = cutter.cut_track(source_items, is_audio=is_audio_track(otio_track))
            track_markers = remap_source_markers(otio_track.markers, time_map, set())
            tracks.append(CutTrack(otio_track, cut_items, track_markers, source_items))

        return cls(
            otio_timeline=source_timeline.otio_timeline,
            sequence_format=SequenceFormat.from_timeline(source_timeline.otio_timeline),
            frame_rate=source_timeline.frame_rate,
            video_tracks=video_tracks,
            audio_tracks=audio_tracks,
            markers=create_timeline_markers(composition, source_timeline, time_map),
            time_map=time_map,
            removed_segment_indices=removed_segment_indices,
        )

    @property
    def frame_count(self) -> int:
        """The duration in frames."""
        return self.time_map.duration_ticks

    @property
    def timecode_start_frame(self) -> int:
        """The timecode of the timeline's first frame, as a frame index."""
        return int(self.otio_timeline.global_start_time.value)


def sort_cut_items(cut_items: Iterable[CutItem]) -> list[CutItem]:
    """Return `cut_items` by start frame, with a transition before the item at its edit point."""
    return sorted(cut_items, key=lambda item: (item.start_frame, item.frame_count))


class _TrackCutter:
    """Cuts the tracks of one timeline by `time_map`, with link IDs that are unique across them."""

    def __init__(
        self, time_map: TimeMap, frame_rate: Fraction, removed_segment_indices: Set[int]
    ) -> None:
        self._time_map = time_map
        self._frame_rate = frame_rate
        self._removed_segment_indices = removed_segment_indices
        self._link_ids: dict[Hashable, int] = {}

    def cut_track(self, source_items: Sequence[SourceItem], *, is_audio: bool) -> list[CutItem]:
        """Return the sorted parts that remain of a track's `source_items`.

        If the track `is_audio`, room tone replaces the parts in muted segments.
        """
        bed_ranges = _merge_audio_bed_ranges(source_items)
        cut_items: list[CutItem] = []
        for item in source_items:
            bed_index = bisect_right(bed_ranges, item.start_frame, key=lambda bed: bed.start) - 1
            bed_range = bed_ranges[bed_index] if bed_index >= 0 else range(0)
            if item.is_audio_bed or bed_range.start < item.start_frame < bed_range.stop:
                cut_items += self._cut_audio_bed(item, bed_range)
            elif item.is_transition:
                cut_items += self._cut_transition(item)
            else:
                cut_items += self._cut_clip(item, source_items if is_audio else None)
        return sort_cut_items(cut_items)

    def _cut_clip(
        self, item: SourceItem, audio_items: Sequence[SourceItem] | None
    ) -> Iterator[CutItem]:
        """Yield a part of `item` for each segment that overlaps it.

        `audio_items` are the items of its track, or None if that is a video track.
        """
        overlaps = self._time_map.iter_segment_overlaps(range(item.start_frame, item.end_frame))
        for segment_index, frames, output_frame in overlaps:
            item_offset_frames = frames.start - item.start_frame
            if item.speed != 1 and item_offset_frames > 0:
                raise UnsupportedOutputError(
                    f"A cut falls in {item.name!r}, which is retimed and cannot be split.",
                    hint="Restore that cut.",
                )
            segment = self._time_map.segments[segment_index]
            is_enabled = (
                item.is_enabled
                and item.camera_index in (None, segment.camera_index)
                and segment_index not in self._removed_segment_indices
            )
            link_id = self._get_link_id(item, segment_index)
            if segment.muted_span and audio_items is not None:
                parts = iter_room_tone_frames(segment.muted_span, frames, self._frame_rate)
                for offset, part in parts:
                    yield from self._cut_room_tone(
                        audio_items, part, output_frame + offset, is_enabled
                    )
            elif segment.speed == 1:
                yield CutItem(
                    item, output_frame, len(frames), item_offset_frames, is_enabled, link_id
                )
            elif not item.channels:  # A sped-up segment has no audio.
                # It shows one in every `speed` frames, counted from its own start.
                skipped_frames = (segment.frame_range.start - frames.start) % segment.speed
                shown_frames = range(frames.start + skipped_frames, frames.stop, segment.speed)
                if shown_frames:
                    yield CutItem(
                        source_item=item.create_retimed_item(shown_frames.start, segment.speed),
                        start_frame=self._time_map.to_output_tick(shown_frames.start),
                        frame_count=len(shown_frames),
                        is_enabled=is_enabled,
                        link_id=link_id,
                    )

    def _cut_room_tone(
        self, audio_items: Sequence[SourceItem], frames: range, start_frame: int, is_enabled: bool
    ) -> Iterator[CutItem]:
        """Yield the part of `audio_items` on the source's `frames`, if any, at `start_frame`.

        It plays only if `is_enabled`. It is not linked to the video, or an editing program would
        offer to move it into sync.
        """
        index = bisect_right(audio_items, frames.start, key=lambda item: item.start_frame) - 1
        item = audio_items[max(0, index)]
        if item.start_frame <= frames.start < item.end_frame and item.speed == 1:
            yield CutItem(
                source_item=item,
                start_frame=start_frame,
                frame_count=min(frames.stop, item.end_frame) - frames.start,
                item_offset_frames=frames.start - item.start_frame,
                is_enabled=is_enabled and item.is_enabled,
                link_id=self._get_link_id(item, ("room tone", start_frame)),
                is_room_tone=True,
            )

    def _cut_audio_bed(self, item: SourceItem, bed_range: range) -> Iterator[CutItem]:
        """Yield the parts of `item`, which lies in the music bed on the frames `bed_range`.

        The bed plays without a skip through every output span that remains of its frames. So it
        loses as many frames at its end as were cut under it, and a transition inside it is dropped.
        """
        output_spans = self._time_map.to_output_tick_spans(bed_range.start, bed_range.stop)
        bed_frame = bed_range.start  # The source frame that plays at the start of the span.
        for span_index, (output_start, output_stop) in enumerate(output_spans):
            next_bed_frame = bed_frame + int(output_stop - output_start)
            frames = range(max(bed_frame, item.start_frame), min(next_bed_frame, item.end_frame))
            if frames:
                yield CutItem(
                    source_item=item,
                    start_frame=int(output_start) + frames.start - bed_frame,
                    frame_count=len(frames),
                    item_offset_frames=frames.start - item.start_frame,
                    is_enabled=item.is_enabled,
                    # The index is negative, so that it differs from every segment index.
                    link_id=self._get_link_id(item, -1 - span_index),
                )
            bed_frame = next_bed_frame

    def _cut_transition(self, item: SourceItem) -> Iterator[CutItem]:
        """Yield the transition `item` if one segment contains it, or else report its removal."""
        time_map = self._time_map
        edit_frame = item.start_frame
        in_offset, out_offset = get_transition_offsets(item.otio_item, float(self._frame_rate))
        frames = range(
            max(0, edit_frame - in_offset), min(edit_frame + out_offset, len(time_map.frame_times))
        )
        kept_ranges = [overlap for _, overlap, _ in time_map.iter_segment_overlaps(frames)]
        if kept_ranges == [frames]:
            yield CutItem(item, time_map.to_output_tick(edit_frame))
        elif not is_declick_transition(item.otio_item, self._frame_rate):
            progress.notify_user(f"A cut falls in the transition {item.name!r}, so it is removed.")

    def _get_link_id(self, item: SourceItem, part_key: Hashable) -> int | None:
        """Return the ID that the parts `part_key` of `item` and of its linked items share."""
        if item.link_key is None:
            return None
        return self._link_ids.setdefault((item.link_key, part_key), len(self._link_ids) + 1)


def _merge_audio_bed_ranges(source_items: Iterable[SourceItem]) -> list[range]:
    """Return the frames of each music bed in `source_items`. Beds that touch play as one."""
    bed_ranges: list[range] = []
    for item in source_items:
        if not item.is_audio_bed:
            continue
        if bed_ranges and bed_ranges[-1].stop == item.start_frame:
            bed_ranges[-1] = range(bed_ranges[-1].start, item.end_frame)
        else:
            bed_ranges.append(range(item.start_frame, item.end_frame))
    return bed_ranges


def _create_frame_time_map(composition: "Composition", source_timeline: SourceTimeline) -> TimeMap:
    """Return the time map of `composition` with one tick for each frame of `source_timeline`."""
    frame_rate = source_timeline.frame_rate
    time_map = composition.camera_time_map.mark_muted_segments(composition.muted_spans_by_frames)
    time_map = time_map.convert_to_frame_rate(frame_rate, source_timeline.frame_count)
    # Where one file of a recording follows another, the items linked to them are split too.
    join_frames = [round(time_s * frame_rate) for time_s in composition.footage.join_times_s]
    return time_map.split_at_frames(join_frames)


def _insert_removed_segments(time_map: TimeMap) -> tuple[TimeMap, set[int]]:
    """Return `time_map` with a segment for each range that was cut, and those segments' indices.

    A removed range plays after the segment that precedes it in the source, and has its camera. A
    range at the start of the source plays before the segment that follows it.
    """
    segments = time_map.segments
    ranges = [segment.frame_range for segment in segments]
    source_order = sorted(range(len(ranges)), key=lambda i: (ranges[i].start, ranges[i].stop))
    next_start_frames = [ranges[index].start for index in source_order[1:]]
    next_start_frames.append(len(time_map.frame_times))

    # The ranges before, of and after each segment. Rounding can make segments overlap, so each
    # range starts where the previous one stopped.
    ranges_by_index = {}
    next_frame = 0
    for index, next_start_frame in zip(source_order, next_start_frames, strict=True):
        leading_range = range(next_frame, max(next_frame, ranges[index].start))
        kept_range = range(leading_range.stop, max(leading_range.stop, ranges[index].stop))
        trailing_range = range(kept_range.stop, max(kept_range.stop, next_start_frame))
        ranges_by_index[index] = (leading_range, kept_range, trailing_range)
        next_frame = trailing_range.stop

    all_segments: list[Segment] = []
    removed_indices = set()
    for index, segment in enumerate(segments):
        leading_range, kept_range, trailing_range = ranges_by_index[index]
        for frames, is_kept in (
            (leading_range, False),
            (kept_range, True),
            (trailing_range, False),
        ):
            if not frames:
                continue
            if is_kept:
                all_segments.append(segment._replace(frame_range=frames))
            else:
                removed_indices.add(len(all_segments))
                all_segments.append(Segment(frames, camera_index=segment.camera_index))
    return TimeMap(time_map.frame_times, all_segments), removed_indices
