"""Conversion of a plan's chapter marks to output time."""

from bisect import bisect_left
from typing import NamedTuple

from tightcut.schema.plan import ChapterMark, Plan
from tightcut.schema.text_filter import TextFilter
from tightcut.schema.time_map import TimeMap
from tightcut.schema.transcript import Word

# YouTube's rules for chapters. It also requires the first chapter to start at 0:00.
MIN_CHAPTER_COUNT = 3
MIN_CHAPTER_DURATION_S = 10
# Keeps a rounding error from moving a frame's start into its predecessor.
_BOUNDARY_MARGIN_S = 1e-9


class OutputChapter(NamedTuple):
    """A chapter of the edited result.

    Attributes:
        start_s: The start in seconds of output time.
        title: The title, on one line and without the words that the user removed.
    """

    start_s: float
    title: str


def compute_output_chapters(plan: Plan, time_map: TimeMap) -> list[OutputChapter]:
    """Return the chapters of `plan` that are long enough in the output of `time_map`, in order."""
    if not plan.chapters:
        return []
    text_filter = TextFilter(plan)
    chapter_starts = compute_valid_chapter_starts(plan, time_map).items()
    return [
        OutputChapter(start_s, text_filter.filter_chapter_title(mark.title, chapter_number))
        for chapter_number, (mark, start_s) in enumerate(chapter_starts, start=1)
    ]


def compute_valid_chapter_starts(plan: Plan, time_map: TimeMap) -> dict[ChapterMark, float]:
    """Return the start in output seconds of each chapter of `plan` that is long enough, in order.

    A chapter that is shorter than MIN_CHAPTER_DURATION_S in the output of `time_map` is merged
    into its neighbor. The first chapter starts at 0.
    """
    all_starts = _start_first_chapter_at_zero(compute_all_chapter_starts(plan, time_map))
    valid_starts = []
    end_s = float(time_map.duration)
    for mark, start_s in reversed(all_starts):
        if int(end_s) - int(start_s) >= MIN_CHAPTER_DURATION_S:  # Chapter lists omit fractions.
            valid_starts.append((mark, start_s))
            end_s = start_s
    valid_starts.reverse()
    return dict(_start_first_chapter_at_zero(valid_starts))


def compute_all_chapter_starts(plan: Plan, time_map: TimeMap) -> list[tuple[ChapterMark, float]]:
    """Return each chapter mark of `plan` with its start in seconds in the output of `time_map`.

    A chapter starts with the first kept word at or after its mark. The list is in output order.
    """
    if not plan.chapters:
        return []
    kept_words = [word for word in plan.words if not plan.cut_at(word.middle)]
    kept_words.sort(key=lambda word: (word.middle, word.start))
    chapter_starts = []
    for mark in plan.chapters:
        index = bisect_left(kept_words, mark.start, key=lambda word: word.middle)
        word = kept_words[index] if index < len(kept_words) else Word("", mark.start, mark.start)
        source_start_s = max(word.start, _find_block_start(plan, time_map, word.middle))
        chapter_starts.append((mark, time_map.to_output_time(source_start_s)))
    return sorted(chapter_starts, key=lambda pair: (pair[1], pair[0].title))


def _find_block_start(plan: Plan, time_map: TimeMap, time_s: float) -> float:
    """Return a source time in the first frame of the block of `plan` that contains `time_s`.

    A block starts on a frame of `time_map`, so its first word can start in another block's frame.
    """
    start_s = max((start_s for start_s in plan.play_order if start_s <= time_s), default=0)
    frame_times = time_map.frame_times
    frame_index = frame_times.find_frame_at_or_after(start_s)
    return float(frame_times.get_start_time(frame_index)) + _BOUNDARY_MARGIN_S if start_s else 0


def _start_first_chapter_at_zero(
    chapter_starts: list[tuple[ChapterMark, float]],
) -> list[tuple[ChapterMark, float]]:
    if not chapter_starts:
        return []
    first_mark, _ = chapter_starts[0]
    return [(first_mark, 0.0), *chapter_starts[1:]]
