"""The markers of a cut timeline: the sequence's own, and those for chapters, flags and long cuts.

Markers quote removed words so that the user can check a cut. They never quote words that the user
chose to remove, because a timeline may be passed on to other people.
"""

import re
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple, get_args

import opentimelineio as otio

from tightcut.schema.chapters import compute_output_chapters
from tightcut.schema.edit import CutReason
from tightcut.schema.plan import SUGGESTED_CUT_FLAG_KINDS, Cut, Plan
from tightcut.schema.spans import find_overlapping_spans, merge_spans
from tightcut.schema.text_filter import MASK, TextFilter, remove_control_characters
from tightcut.schema.time_map import TimeMap
from tightcut.schema.transcript import Flag
from tightcut.timelines.chapters import CHAPTER_COMMENT, is_chapter_marker, map_chapter_frames
from tightcut.timelines.model import get_resolve_metadata
from tightcut.timelines.source_timeline import SourceTimeline

if TYPE_CHECKING:
    from tightcut.export.composition import Composition

# A cut gets a marker if it reaches either limit. Marking every "um" would hide the important ones.
MIN_MARKED_CUT_DURATION_S = 1.0
MIN_MARKED_CUT_WORD_COUNT = 3

_MAX_QUOTE_LENGTH = 1000  # In characters.
_ROUNDING_DECIMALS = 3  # Removes floating-point error before a comparison or a truncation.
# Resolve makes chapters of all markers of one color. Every format has these colors.
_CHAPTER_COLORS = ("YELLOW", "CYAN", "GREEN")
_FORMER_CHAPTER_COMMENT = "This was a chapter."
_QUOTE_PATTERN = re.compile(r'"(.*)"', re.DOTALL)

# Converts a source time in seconds to a frame of the cut timeline.
_FrameMapper = Callable[[float], int]


class TimelineMarker(NamedTuple):
    """A marker on the cut timeline.

    Attributes:
        start_frame: The frame on the cut timeline.
        name: The title.
        comment: The longer text, or an empty string.
        is_review_flag: Whether the user should check this frame. Such a marker is red.
        frame_count: The duration. It may be 0 for one of the sequence's own markers.
        otio_marker: A copy of the original, if this is one of the sequence's own markers.
        chapter_color: The color that only chapters have, or None if this is not a chapter.
    """

    start_frame: int
    name: str
    comment: str
    is_review_flag: bool
    frame_count: int = 1
    otio_marker: otio.schema.Marker | None = None
    chapter_color: str | None = None

    @property
    def is_chapter(self) -> bool:
        """Whether a chapter with the title `name` starts here."""
        return self.chapter_color is not None

    @property
    def color(self) -> str:
        """The name of the color in OpenTimelineIO and in an EDL."""
        return self.chapter_color or ("RED" if self.is_review_flag else "BLUE")

    @property
    def display_text(self) -> str:
        """The name and the comment, for formats whose markers have a single text."""
        return " - ".join(text for text in (self.name, self.comment) if text)

    @property
    def label(self) -> str:
        """The text for Shotcut and Kdenlive, which export it as the title of a chapter."""
        return self.name if self.is_chapter else self.display_text


def create_timeline_markers(
    composition: "Composition", source_timeline: SourceTimeline, time_map: TimeMap
) -> list[TimelineMarker]:
    """Return all markers of the cut timeline of `composition`, sorted by frame.

    `time_map` maps the frames of `source_timeline` to those of the cut timeline. Resolve holds only
    one marker per frame, so a marker moves to the next free frame. Chapters are placed first, and
    then the sequence's other markers. The plan's chapters replace those of the sequence.
    """
    plan = composition.plan
    frame_times = composition.time_map.frame_times
    frame_rate = source_timeline.frame_rate

    def to_output_frame(source_time_s: float) -> int:
        frame_index = frame_times.find_frame_at_or_after(source_time_s)
        source_frame = round(frame_times.get_position_at_rate(frame_index, frame_rate))
        return min(time_map.to_output_tick(source_frame), time_map.duration_ticks - 1)

    text_filter = TextFilter(plan)
    otio_markers = list(source_timeline.otio_timeline.tracks.markers)
    chapter_color = _select_chapter_color(otio_markers)
    markers = list(_iter_chapter_markers(plan, time_map, chapter_color))
    chapter_frames = {} if markers else map_chapter_frames(otio_markers, time_map)
    for index, frame in chapter_frames.items():
        title = text_filter.filter_chapter_title(otio_markers[index].name, len(markers) + 1)
        markers.append(_create_chapter_marker(frame, title, chapter_color, otio_markers[index]))
    other_markers = [
        _convert_to_ordinary_marker(otio_marker)
        for index, otio_marker in enumerate(otio_markers)
        if index not in chapter_frames
    ]
    occupied_frames = {marker.start_frame for marker in markers}
    markers += remap_source_markers(other_markers, time_map, occupied_frames)
    markers = [_filter_source_marker(marker, text_filter) for marker in markers]
    review_markers = [
        *_iter_flag_markers(plan, text_filter, to_output_frame),
        *_iter_cut_markers(plan, text_filter, to_output_frame),
    ]
    markers += _merge_markers_by_frame(review_markers, occupied_frames)
    return sorted(markers, key=lambda marker: marker.start_frame)


def remap_source_markers(
    otio_markers: Iterable[otio.schema.Marker], time_map: TimeMap, occupied_frames: set[int]
) -> list[TimelineMarker]:
    """Return `otio_markers` at free frames of the cut timeline, and add those to `occupied_frames`.

    One tick of `time_map` is one frame. A marker in a removed range moves to the edit point.
    """
    fps = float(1 / time_map.frame_times.time_base)
    markers = []
    for otio_marker in otio_markers:
        marked_range = otio_marker.marked_range
        source_start_frame = round(marked_range.start_time.value_rescaled_to(fps))
        source_end_frame = round(marked_range.end_time_exclusive().value_rescaled_to(fps))
        frames = _map_marked_frames(time_map, source_start_frame, source_end_frame)
        last_frame = time_map.duration_ticks - 1
        start_frame = _find_free_frame(min(frames.start, last_frame), occupied_frames)
        occupied_frames.add(start_frame)
        min_frame_count = 1 if marked_range.duration.value else 0
        markers.append(
            TimelineMarker(
                start_frame=start_frame,
                name=otio_marker.name,
                comment=otio_marker.comment or get_resolve_metadata(otio_marker).get("Note", ""),
                is_review_flag=otio_marker.color == "RED",
                frame_count=max(len(frames), min_frame_count),
                otio_marker=otio_marker.clone(),
            )
        )
    return markers


def _filter_source_marker(marker: TimelineMarker, text_filter: TextFilter) -> TimelineMarker:
    """Return the sequence's `marker`, or a new one if its text has words that the user removed."""
    name = text_filter.filter_text(marker.name)
    comment = marker.comment if marker.is_chapter else text_filter.filter_text(marker.comment)
    if (name, comment) == (marker.name, marker.comment):
        return marker
    return marker._replace(name=name, comment=comment, otio_marker=None)


def _filter_flag_note(flag: Flag, text_filter: TextFilter) -> str:
    """Return the note of `flag`, with the text between its quotation marks filtered."""
    word_indices = text_filter.word_finder.find_word_range(flag.start, flag.end)
    note = remove_control_characters(flag.note)
    if not text_filter.removed_indices.isdisjoint(word_indices):
        return _QUOTE_PATTERN.sub(f'"{MASK}"', note)
    return _QUOTE_PATTERN.sub(lambda match: text_filter.filter_text(match[0]), note)


def _select_chapter_color(otio_markers: Iterable[otio.schema.Marker]) -> str:
    """Return a color that none of `otio_markers` has but the chapters, if there is one."""
    used_colors = {marker.color for marker in otio_markers if not is_chapter_marker(marker)}
    free_colors = (color for color in _CHAPTER_COLORS if color not in used_colors)
    return next(free_colors, _CHAPTER_COLORS[0])


def _create_chapter_marker(
    start_frame: int, title: str, color: str, otio_marker: otio.schema.Marker | None = None
) -> TimelineMarker:
    """Return a chapter's marker. `otio_marker` is the original, if the sequence has the chapter."""
    return TimelineMarker(
        start_frame=start_frame,
        name=title,
        comment=CHAPTER_COMMENT,
        is_review_flag=False,
        otio_marker=otio_marker.clone() if otio_marker else None,
        chapter_color=color,
    )


def _convert_to_ordinary_marker(otio_marker: otio.schema.Marker) -> otio.schema.Marker:
    """Return `otio_marker`, or a plain marker with its name and range if it is a chapter."""
    if not is_chapter_marker(otio_marker):
        return otio_marker
    return otio.schema.Marker(
        otio_marker.name, otio_marker.marked_range, "BLUE", comment=_FORMER_CHAPTER_COMMENT
    )


def _iter_chapter_markers(plan: Plan, time_map: TimeMap, color: str) -> Iterator[TimelineMarker]:
    """Yield a marker of `color` for each chapter of `plan`, on the frame in which it starts."""
    for start_s, title in compute_output_chapters(plan, time_map):
        chapter_frame = int(round(start_s / time_map.frame_times.time_base, _ROUNDING_DECIMALS))
        yield _create_chapter_marker(chapter_frame, title, color)


def _iter_flag_markers(
    plan: Plan, text_filter: TextFilter, to_output_frame: _FrameMapper
) -> Iterator[TimelineMarker]:
    """Yield a marker for each unresolved flag of `plan`. That of a suggested cut has its length."""
    for flag in plan.unresolved_flags:
        start_frame = to_output_frame(flag.start)
        frame_count = 1
        if flag.kind in SUGGESTED_CUT_FLAG_KINDS:
            frame_count = max(1, to_output_frame(flag.end) - start_frame)
        yield TimelineMarker(
            start_frame=start_frame,
            name=f"Check: {flag.kind}",
            comment=_filter_flag_note(flag, text_filter),
            is_review_flag=True,
            frame_count=frame_count,
        )


def _iter_cut_markers(
    plan: Plan, text_filter: TextFilter, to_output_frame: _FrameMapper
) -> Iterator[TimelineMarker]:
    """Yield a marker for each edit point at which `plan` removes much time or several words."""
    for join in merge_spans(plan.removed_spans):
        cuts = find_overlapping_spans(plan.cuts, join.start, join.end)
        if not cuts:  # All of it is muted, so there is no edit point.
            continue
        start_s = cuts[0].start
        end_s = cuts[-1].end
        word_indices = text_filter.word_finder.find_word_range(join.start, join.end)
        is_short = round(end_s - start_s, _ROUNDING_DECIMALS) < MIN_MARKED_CUT_DURATION_S
        if is_short and len(word_indices) < MIN_MARKED_CUT_WORD_COUNT:
            continue
        reasons = ", ".join(dict.fromkeys(_format_reason(cut, text_filter) for cut in cuts))
        quote = text_filter.quote_words(word_indices) or "No words"
        if len(quote) > _MAX_QUOTE_LENGTH:
            placeholder = f" {MASK}"
            quote = textwrap.wrap(quote, _MAX_QUOTE_LENGTH, max_lines=1, placeholder=placeholder)[0]
        yield TimelineMarker(
            start_frame=to_output_frame(start_s),
            name=f"Cut {end_s - start_s:.1f} s: {reasons}",
            comment=quote,
            is_review_flag=False,
        )


def _format_reason(cut: Cut, text_filter: TextFilter) -> str:
    """Return the reason of `cut`, filtered if the user wrote it, as it may name what was cut."""
    return cut.reason if cut.reason in get_args(CutReason) else text_filter.filter_text(cut.reason)


def _merge_markers_by_frame(
    markers: Iterable[TimelineMarker], occupied_frames: set[int]
) -> Iterator[TimelineMarker]:
    """Move `markers` off `occupied_frames`, and yield one marker for all that share a frame."""
    markers_by_frame = defaultdict(list)
    for marker in markers:
        markers_by_frame[_find_free_frame(marker.start_frame, occupied_frames)].append(marker)
    for start_frame, group in markers_by_frame.items():
        yield TimelineMarker(
            start_frame=start_frame,
            name=" | ".join(dict.fromkeys(marker.name for marker in group)),
            comment=" | ".join(marker.comment for marker in group),
            is_review_flag=any(marker.is_review_flag for marker in group),
            frame_count=max(marker.frame_count for marker in group),
        )


def _map_marked_frames(time_map: TimeMap, start_frame: int, end_frame: int) -> range:
    """Return the output frames of the source frames from `start_frame` up to `end_frame`.

    The range ends early if the rest was moved elsewhere, and is empty if all of it was cut.
    """
    output_frame = time_map.to_output_tick(start_frame)
    for span_start, span_stop in time_map.to_output_tick_spans(start_frame, end_frame):
        if span_start <= output_frame < span_stop:
            return range(output_frame, int(span_stop))
    return range(output_frame, output_frame)


def _find_free_frame(frame: int, occupied_frames: set[int]) -> int:
    """Return the first frame from `frame` on that is not in `occupied_frames`."""
    while frame in occupied_frames:
        frame += 1
    return frame
