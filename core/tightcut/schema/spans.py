"""Spans of time, and set operations on them.

A sequence of spans is "normalized" if its spans are sorted and disjoint. They may touch.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from tightcut.support.ranges import group_adjacent_items

TIME_DECIMALS = 6  # The precision of stored times. `FrameTimes` tolerates the rounding error.


class Span(Struct, frozen=True):
    """A finite interval of time that includes its start and excludes its end.

    Attributes:
        start: The start in seconds, at least 0.
        end: The end in seconds, at least `start`.
    """

    start: float
    end: float

    def __post_init__(self) -> None:
        if not 0 <= self.start <= self.end < math.inf:
            raise ValueError(f"{self.start} to {self.end} is not a range of seconds")

    @property
    def length(self) -> float:
        """The duration in seconds."""
        return self.end - self.start

    @property
    def middle(self) -> float:
        """The midpoint in seconds."""
        return (self.start + self.end) / 2


def normalize_spans[S: Span](spans: Iterable[S]) -> tuple[S, ...]:
    """Return sorted, disjoint, non-empty spans that cover the same time as `spans`.

    Where two spans overlap, the one that starts later is trimmed. The fields of a subclass, such
    as the reason of a cut, are kept.
    """
    normalized: list[S] = []
    for span in sorted(spans, key=lambda span: span.start):
        start_s = max(span.start, normalized[-1].end) if normalized else span.start
        if start_s < span.end:
            normalized.append(replace(span, start=start_s))
    return tuple(normalized)


def merge_spans(spans: Iterable[Span], max_gap_s: float = 0) -> list[Span]:
    """Return the union of `spans`, with gaps of up to `max_gap_s` seconds filled in."""
    merged: list[Span] = []
    for span in normalize_spans(spans):
        if merged and span.start - merged[-1].end <= max_gap_s:
            merged[-1] = Span(merged[-1].start, span.end)
        else:
            merged.append(Span(span.start, span.end))
    return merged


def group_adjacent_spans[S: Span](spans: Iterable[S]) -> list[list[S]]:
    """Split the normalized `spans` into groups of spans that touch.

    Each such group of cuts makes one join in the output.
    """
    return group_adjacent_items(spans, lambda group, span: group[-1].end < span.start)


def find_span_at[S: Span](spans: Sequence[S], time_s: float) -> S | None:
    """Return the one of the normalized `spans` that contains `time_s` seconds, or None."""
    index = bisect_right(spans, time_s, key=lambda span: span.start) - 1
    if index >= 0 and time_s < spans[index].end:
        return spans[index]
    return None


def find_overlap_slice(spans: Sequence[Span], start_s: float, end_s: float) -> slice:
    """Return the slice of the normalized `spans` that overlaps `start_s` to `end_s` seconds."""
    start_index = bisect_right(spans, start_s, key=lambda span: span.end)
    stop_index = bisect_left(spans, end_s, key=lambda span: span.start)
    return slice(start_index, max(start_index, stop_index))


def find_overlapping_spans[S: Span](
    spans: Sequence[S], start_s: float, end_s: float
) -> Sequence[S]:
    """Return those of the normalized `spans` that overlap `start_s` to `end_s` seconds."""
    return spans[find_overlap_slice(spans, start_s, end_s)]


def intersect_spans[S: Span](spans: Sequence[S], start_s: float, end_s: float) -> list[S]:
    """Return the parts of the normalized `spans` that lie within `start_s` to `end_s` seconds."""
    if start_s >= end_s:
        return []
    return [
        replace(span, start=max(start_s, span.start), end=min(end_s, span.end))
        for span in find_overlapping_spans(spans, start_s, end_s)
    ]


def subtract_spans(spans: Sequence[Span], start_s: float, end_s: float) -> list[Span]:
    """Return the parts of `start_s` to `end_s` seconds that the normalized `spans` leave free."""
    gaps = []
    gap_start_s = start_s
    for span in intersect_spans(spans, start_s, end_s):
        if gap_start_s < span.start:
            gaps.append(Span(gap_start_s, span.start))
        gap_start_s = span.end
    if gap_start_s < end_s:
        gaps.append(Span(gap_start_s, end_s))
    return gaps
