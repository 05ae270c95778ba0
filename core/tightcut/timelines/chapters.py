"""Finds the chapters among a sequence's own markers, and moves them with the cuts.

Only FCPXML has a marker type for chapters. In the other formats, a marker's comment says that it
is one, because every editing program keeps comments.
"""

from collections.abc import Sequence
from itertools import pairwise

import opentimelineio as otio

from tightcut.schema.chapters import OutputChapter
from tightcut.schema.plan import Plan
from tightcut.schema.text_filter import TextFilter
from tightcut.schema.time_map import TimeMap
from tightcut.timelines.model import get_resolve_metadata
from tightcut.timelines.source_builder import restore_otio_object

CHAPTER_COMMENT = "Chapter"
_FINAL_CUT_7_CHAPTER_TAG = "<CHAPTER>"


def is_chapter_comment(comment: str) -> bool:
    """Return whether a marker with the text `comment` starts a chapter."""
    return comment.strip().title() == CHAPTER_COMMENT or _FINAL_CUT_7_CHAPTER_TAG in comment


def is_chapter_marker(otio_marker: otio.schema.Marker) -> bool:
    """Return whether the comment of `otio_marker`, or its note in Resolve, makes it a chapter."""
    note = str(get_resolve_metadata(otio_marker).get("Note", ""))
    return is_chapter_comment(otio_marker.comment) or is_chapter_comment(note)


def map_chapter_frames(
    otio_markers: Sequence[otio.schema.Marker], time_map: TimeMap
) -> dict[int, int]:
    """Return the output frame of each chapter among `otio_markers` by its index, in output order.

    One tick of `time_map` is one frame of the sequence. A chapter that is cut entirely is omitted.
    If a chapter starts with the sequence, the first one in the output starts with the output.
    """
    fps = float(1 / time_map.frame_times.time_base)
    indices_by_source_frame = {
        round(marker.marked_range.start_time.value_rescaled_to(fps)): index
        for index, marker in enumerate(otio_markers)
        if is_chapter_marker(marker)
    }
    boundary_frames = [*sorted(indices_by_source_frame), len(time_map.frame_times)]
    chapter_starts = sorted(
        (time_map.to_output_tick(start_frame), indices_by_source_frame[start_frame])
        for start_frame, stop_frame in pairwise(boundary_frames)
        if time_map.to_output_tick_spans(start_frame, stop_frame)
    )
    frames_by_index = {index: output_frame for output_frame, index in chapter_starts}
    if frames_by_index and boundary_frames[0] <= 0:
        frames_by_index[next(iter(frames_by_index))] = 0
    return frames_by_index


def compute_sequence_chapters(plan: Plan, time_map: TimeMap) -> list[OutputChapter]:
    """Return the chapters that the sequence of `plan` marks, in the output time of `time_map`."""
    timeline = restore_otio_object(plan.require_footage().original_json, otio.schema.Timeline)
    otio_markers = list(timeline.tracks.markers)
    frame_duration_s = time_map.frame_times.time_base
    text_filter = TextFilter(plan)
    chapters: list[OutputChapter] = []
    for index, frame in map_chapter_frames(otio_markers, time_map).items():
        title = text_filter.filter_chapter_title(otio_markers[index].name, len(chapters) + 1)
        chapters.append(OutputChapter(float(frame * frame_duration_s), title))
    return chapters
