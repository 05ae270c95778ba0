"""The mapping between the timelines of two recordings that have files in common.

A file has other times in a join, or beside a camera, than it has alone. Its fingerprint shows
where the audio of one timeline is on another.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tightcut.media.footage_tracks import get_part_spans
from tightcut.schema.footage import Footage, iter_clips
from tightcut.schema.spans import TIME_DECIMALS, Span, merge_spans, subtract_spans
from tightcut.support.ranges import group_adjacent_items

END_OF_TIMELINE_S = 1e9  # Later than any time in a plan. A `Span` cannot be infinite.
# Clock drift and the rounding of a file's duration to frames separate segments by less than this.
_CONTINUITY_TOLERANCE_S = 0.1


class _Placement(NamedTuple):
    """A part of a file on a timeline.

    Attributes:
        span: The part of the timeline.
        origin_s: The time on the timeline of the file's first frame.
        is_synced: Whether the file was added by --sync, and is not part of the recording.
        is_voice: Whether the file supplies speech.
    """

    span: Span
    origin_s: float
    is_synced: bool
    is_voice: bool


class _Segment(Span, frozen=True):
    """A span of the old timeline that is `shift_s` seconds later on the new one."""

    shift_s: float


class SharedRange(NamedTuple):
    """A part of the old timeline that also plays without interruption on the new one."""

    segments: Sequence[_Segment]

    @property
    def old_span(self) -> Span:
        """The range on the old timeline."""
        return Span(self.segments[0].start, self.segments[-1].end)

    @property
    def new_span(self) -> Span:
        """The range on the new timeline."""
        return self.map_span(self.old_span)

    def map_span(self, span: Span) -> Span:
        """Return the span on the new timeline for `span`, which must be within `old_span`."""
        start_s = self.map_time(span.start)
        return Span(start_s, max(start_s, self.map_time(span.end)))

    def map_time(self, time_s: float) -> float:
        """Return the time on the new timeline for `time_s` seconds on the old one."""
        index = bisect_right(self.segments, time_s, lo=1, key=lambda segment: segment.start) - 1
        return max(0, round(time_s + self.segments[index].shift_s, TIME_DECIMALS))


def find_shared_ranges(old: Footage, new: Footage) -> list[SharedRange]:
    """Return the disjoint parts of the timeline of `old` that `new` has, sorted by old time.

    A sequence shares none, because the user has already edited its files.
    """
    if old.is_sequence or new.is_sequence:
        return []
    segments: list[_Segment] = []
    for candidates in _iter_segment_candidates(old, new):
        covered_spans = merge_spans(segments)
        segments += [
            _Segment(span.start, span.end, candidate.shift_s)
            for candidate in candidates
            for span in subtract_spans(covered_spans, candidate.start, candidate.end)
        ]
    segments.sort(key=lambda segment: segment.start)
    return [SharedRange(group) for group in group_adjacent_items(segments, _is_discontinuous)]


def _iter_segment_candidates(old: Footage, new: Footage) -> Iterator[list[_Segment]]:
    """Yield the segments of each file that `old` and `new` share, the recording's own first."""
    new_placements = _list_placements_by_fingerprint(new)
    for fingerprint, old_placements in _list_placements_by_fingerprint(old).items():
        segments = (
            _match_placements(old_placement, new_placement)
            for old_placement in old_placements
            for new_placement in new_placements.get(fingerprint, ())
        )
        if matches := [segment for segment in segments if segment is not None]:
            yield matches


def _match_placements(old: _Placement, new: _Placement) -> _Segment | None:
    """Return the part of `old` that `new` also plays, for two placements of one file."""
    # The same jingle may be synced to recordings that have nothing else in common.
    if old.is_synced and new.is_synced and not (old.is_voice and new.is_voice):
        return None
    shift_s = new.origin_s - old.origin_s
    start_s = max(old.span.start, new.span.start - shift_s)
    end_s = min(old.span.end, new.span.end - shift_s)
    return _Segment(start_s, end_s, shift_s) if start_s < end_s else None


def _list_placements_by_fingerprint(footage: Footage) -> dict[str, list[_Placement]]:
    """Return the placements of each file of the recording `footage`, in the order of sources."""
    placements: dict[int, dict[_Placement, None]] = defaultdict(dict)
    for index, span in enumerate(get_part_spans(footage, END_OF_TIMELINE_S)):
        origin_s = span.start + footage.sources[index].start_offset_s
        placements[index][_Placement(span, origin_s, is_synced=False, is_voice=True)] = None

    voice_indices = {item.source_index for item in footage.mix_inputs if item.role != "other"}
    for clip in iter_clips(footage.tracks):  # The tracks of one file repeat the same clips.
        index = clip.source_index
        origin_s = footage.sources[index].start_offset_s - clip.source_offset_s
        is_voice = index in voice_indices
        placement = _Placement(clip.timeline_span, origin_s, is_synced=True, is_voice=is_voice)
        placements[index][placement] = None
    return {
        source.fingerprint: list(placements[index])
        for index, source in enumerate(footage.sources)
        if source.fingerprint
    }


def _is_discontinuous(group: Sequence[_Segment], segment: _Segment) -> bool:
    """Return whether `segment` fails to continue the last of `group` on either timeline."""
    old_gap_s = segment.start - group[-1].end
    new_gap_s = old_gap_s + segment.shift_s - group[-1].shift_s
    return max(abs(old_gap_s), abs(new_gap_s)) > _CONTINUITY_TOLERANCE_S
