"""The frames that a plan plays, and the conversion between source time and output time.

Renders, timelines, captions, the summary and the review page all use this one mapping.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

from tightcut.schema.frame_times import FrameTimes
from tightcut.schema.plan import MutedSpan, Plan, SpeedChange
from tightcut.schema.spans import intersect_spans

_TICK_DECIMALS = 6  # Removes the floating-point error of a conversion from seconds to ticks.


class Segment(NamedTuple):
    """Consecutive source frames that play without a cut, with everything on the tracks there.

    Attributes:
        frame_range: The indices of the frames in the source's `FrameTimes`.
        speed: The playback speed. Above 1, frames are skipped and there is no audio.
        camera_index: The index of the source that is shown. It is 0 until cameras are assigned.
        muted_span: The span that replaces the audio. It is None until `mark_muted_segments`.
    """

    frame_range: range
    speed: int = 1
    camera_index: int = 0
    muted_span: MutedSpan | None = None


class SegmentTiming(NamedTuple):
    """The exact times of a segment.

    Attributes:
        source_start_s: The start in seconds of source time.
        output_start_s: The start in seconds of output time.
        output_end_s: The end in seconds of output time.
    """

    source_start_s: Fraction
    output_start_s: Fraction
    output_end_s: Fraction


class TimeMap:
    """The mapping between source time and output time, for disjoint segments in any order.

    Source ticks and output ticks both have the unit `frame_times.time_base`.

    Attributes:
        frame_times: The frames of the source.
        segments: The segments in play order.
        duration_ticks: The duration of the output in ticks.
        duration: The exact duration of the output in seconds.
        frame_count: The number of frames in the output.
    """

    def __init__(self, frame_times: FrameTimes, segments: Sequence[Segment]) -> None:
        self.frame_times = frame_times
        self.segments = segments
        self._tick_duration_s = float(frame_times.time_base)

        # These lists are indexed like `segments`. The output starts have a final item for the end.
        ticks = frame_times.ticks
        self._source_start_ticks = [ticks[segment.frame_range.start] for segment in segments]
        source_stop_ticks = [ticks[segment.frame_range.stop] for segment in segments]
        segment_durations_ticks = (
            round(self._compute_elapsed_ticks(index, stop_tick))
            for index, stop_tick in enumerate(source_stop_ticks)
        )
        self._output_start_ticks = [0, *accumulate(segment_durations_ticks)]

        # These lists are in source order, for binary searches. An index into them is a "rank".
        self._indices_by_rank = sorted(
            range(len(segments)), key=self._source_start_ticks.__getitem__
        )
        self._stop_ticks_by_rank = [source_stop_ticks[index] for index in self._indices_by_rank]

        self.duration_ticks = self._output_start_ticks[-1]
        self.duration = self.duration_ticks * frame_times.time_base
        self.frame_count = sum(len(self.get_displayed_frames(segment)) for segment in segments)

    @cached_property
    def is_reordered(self) -> bool:
        """Whether the segments play in another order than they have in the source."""
        return self._indices_by_rank != sorted(self._indices_by_rank)

    @cached_property
    def segment_timings(self) -> list[SegmentTiming]:
        """The times of each segment, in play order."""
        time_base = self.frame_times.time_base
        return [
            SegmentTiming(
                source_start_s=source_start_tick * time_base,
                output_start_s=self._output_start_ticks[index] * time_base,
                output_end_s=self._output_start_ticks[index + 1] * time_base,
            )
            for index, source_start_tick in enumerate(self._source_start_ticks)
        ]

    @cached_property
    def output_frame_ticks(self) -> Sequence[int]:
        """The start of each output frame in ticks, followed by the end of the output."""
        source_ticks = self.frame_times.ticks
        frame_ticks = self.frame_times.nominal_frame_ticks
        output_ticks = array("q")  # It takes a fifth of the memory of a list.
        for index, segment in enumerate(self.segments):
            start_tick = self._output_start_ticks[index]
            if segment.speed == 1:
                offset_ticks = start_tick - self._source_start_ticks[index]
                output_ticks.extend([source_ticks[i] + offset_ticks for i in segment.frame_range])
            else:
                frame_count = len(self.get_displayed_frames(segment))
                output_ticks.extend(start_tick + round(i * frame_ticks) for i in range(frame_count))
        output_ticks.append(self.duration_ticks)
        return output_ticks

    @cached_property
    def frame_durations(self) -> set[Fraction]:
        """The distinct durations of the output frames, in seconds."""
        durations_ticks = {end - start for start, end in pairwise(self.output_frame_ticks)}
        return {ticks * self.frame_times.time_base for ticks in durations_ticks}

    def get_displayed_frames(self, segment: Segment) -> Sequence[int]:
        """Return the index of the source frame for each output frame of `segment`.

        The output frames of a sped-up segment have the nominal frame duration.
        """
        if segment.speed == 1:
            return segment.frame_range
        start_tick = self.frame_times.ticks[segment.frame_range.start]
        stop_tick = self.frame_times.ticks[segment.frame_range.stop]
        stride_ticks = segment.speed * self.frame_times.nominal_frame_ticks
        frame_count = max(1, round((stop_tick - start_tick) / stride_ticks))
        return [
            self.frame_times.find_displayed_frame(start_tick + index * stride_ticks)
            for index in range(frame_count)
        ]

    def to_output_time(self, source_time_s: float, is_end: bool = False) -> float:
        """Return the output time in seconds of `source_time_s`.

        A time that was cut maps to the start of the next segment in the source. If `is_end` says
        that the time ends a span, it maps to the end of the previous segment instead.
        """
        source_tick = source_time_s / self._tick_duration_s
        return self._map_source_tick(source_tick, is_end=is_end) * self._tick_duration_s

    def to_output_tick(self, source_tick: int) -> int:
        """Return the output tick of `source_tick`, by the rules of `to_output_time`."""
        return round(self._map_source_tick(source_tick, is_end=False))

    def to_output_spans(self, start_s: float, end_s: float) -> list[tuple[float, float]]:
        """Return the start and end in output seconds of the source time `start_s` to `end_s`.

        There is no pair if all of it was cut, and there are several if a part of it was moved.
        """
        tick_duration_s = self._tick_duration_s
        start_tick = round(max(0, start_s) / tick_duration_s, _TICK_DECIMALS)
        stop_tick = round(max(0, end_s) / tick_duration_s, _TICK_DECIMALS)
        tick_spans = self.to_output_tick_spans(start_tick, stop_tick)
        return [(start * tick_duration_s, stop * tick_duration_s) for start, stop in tick_spans]

    def to_output_tick_spans(
        self, start_tick: float, stop_tick: float
    ) -> list[tuple[float, float]]:
        """Return the start and stop in output ticks of the source's `start_tick` to `stop_tick`.

        The pairs are in play order, and those that touch are merged.
        """
        if start_tick >= stop_tick:
            return []
        spans: list[tuple[float, float]] = []
        for index in self._find_overlapping_segments(start_tick, stop_tick):
            segment_start_tick = self._output_start_ticks[index]
            output_start_tick = segment_start_tick + self._compute_elapsed_ticks(index, start_tick)
            output_stop_tick = min(
                segment_start_tick + self._compute_elapsed_ticks(index, stop_tick),
                self._output_start_ticks[index + 1],
            )
            if spans and spans[-1][1] == output_start_tick:
                output_start_tick, _ = spans.pop()
            spans.append((output_start_tick, output_stop_tick))
        return spans

    def to_source_time(self, output_time_s: float) -> float:
        """Return the source time in seconds that plays at `output_time_s`."""
        output_tick = output_time_s / self._tick_duration_s
        index = bisect_right(self._output_start_ticks, output_tick, lo=1, hi=len(self.segments)) - 1
        timing = self.segment_timings[index]
        elapsed_s = output_time_s - float(timing.output_start_s)
        return float(timing.source_start_s) + elapsed_s * self.segments[index].speed

    def iter_segment_overlaps(self, frame_range: range) -> Iterator[tuple[int, range, int]]:
        """Yield each part of the source frames `frame_range` that plays, in play order.

        Yields:
            The index of a segment, its frames within `frame_range`, and their first output tick.
        """
        ticks = self.frame_times.ticks
        start_tick = ticks[frame_range.start]
        stop_tick = ticks[min(frame_range.stop, len(ticks) - 1)]
        for index in self._find_overlapping_segments(start_tick, stop_tick):
            segment_frames = self.segments[index].frame_range
            overlap = range(
                max(frame_range.start, segment_frames.start),
                min(frame_range.stop, segment_frames.stop),
            )
            elapsed_ticks = round(self._compute_elapsed_ticks(index, ticks[overlap.start]))
            yield index, overlap, self._output_start_ticks[index] + elapsed_ticks

    def convert_to_frame_rate(self, frame_rate: Fraction, end_frame: int) -> "TimeMap":
        """Return the closest time map for a timeline with a constant frame rate.

        Args:
            frame_rate: The timeline's frames per second. A tick of the result is one such frame.
            end_frame: The timeline's frame count before cutting. Frames beyond the end of the
                source, such as those of a closing title, play last.
        """
        segments: list[Segment] = []
        exact_output_frames = 0.0
        output_frame_count = 0
        for frame_range, speed, camera_index, muted_span in self.segments:
            start_position = self.frame_times.get_position_at_rate(frame_range.start, frame_rate)
            stop_position = self.frame_times.get_position_at_rate(frame_range.stop, frame_rate)
            # Each length follows from the running total, so rounding errors do not accumulate.
            exact_output_frames += (stop_position - start_position) / speed
            frame_count = min(round(exact_output_frames) - output_frame_count, end_frame // speed)
            if frame_count > 0:
                source_frame_count = frame_count * speed
                start_frame = min(round(start_position), end_frame - source_frame_count)
                source_frames = range(start_frame, start_frame + source_frame_count)
                segments.append(Segment(source_frames, speed, camera_index, muted_span))
                output_frame_count += frame_count

        source_end = self.frame_times.get_position_at_rate(len(self.frame_times), frame_rate)
        tail_start_frame = round(source_end)
        if tail_start_frame < end_frame:
            if segments and _can_extend_segment(segments[-1], tail_start_frame):
                tail_start_frame = segments.pop().frame_range.start
            segments.append(Segment(range(tail_start_frame, end_frame)))
        if not segments:  # Audio can be shorter than half a frame.
            segments.append(Segment(range(1)))
        return TimeMap(FrameTimes(range(end_frame + 1), 1 / frame_rate), segments)

    def split_at_frames(self, frame_indices: Sequence[int]) -> "TimeMap":
        """Return a map of the same output, with a new segment at each of `frame_indices`.

        `frame_indices` must be sorted. Sped-up segments are not split.
        """
        segments = []
        for segment in self.segments:
            if segment.speed != 1:
                segments.append(segment)
                continue
            frame_range = segment.frame_range
            first_split = bisect_right(frame_indices, frame_range.start)
            stop_split = bisect_left(frame_indices, frame_range.stop)
            edges = (frame_range.start, *frame_indices[first_split:stop_split], frame_range.stop)
            for start_frame, stop_frame in pairwise(edges):
                segments.append(segment._replace(frame_range=range(start_frame, stop_frame)))
        return TimeMap(self.frame_times, segments)

    def mark_muted_segments(self, spans_by_frames: Mapping[range, MutedSpan]) -> "TimeMap":
        """Return a map of the same output, in which muted frames are segments of their own.

        `spans_by_frames` has the muted span for each of some disjoint, non-empty ranges of frames.
        A sped-up segment has no audio to mute.
        """
        if not spans_by_frames:
            return self
        edges = {edge for frames in spans_by_frames for edge in (frames.start, frames.stop)}
        time_map = self.split_at_frames(sorted(edges))
        segments = list(time_map.segments)
        for frames, muted_span in spans_by_frames.items():
            for index, _, _ in time_map.iter_segment_overlaps(frames):
                if segments[index].speed == 1:
                    segments[index] = segments[index]._replace(muted_span=muted_span)
        return TimeMap(self.frame_times, segments)

    def _find_overlapping_segments(self, start_tick: float, stop_tick: float) -> list[int]:
        """Return the sorted indices of the segments that overlap these source ticks."""
        start_rank = bisect_right(self._stop_ticks_by_rank, start_tick)
        stop_rank = bisect_left(
            self._indices_by_rank, stop_tick, key=self._source_start_ticks.__getitem__
        )
        return sorted(self._indices_by_rank[start_rank:stop_rank])

    def _compute_elapsed_ticks(self, segment_index: int, source_tick: float) -> float:
        """Return the output ticks from the start of a segment to `source_tick`, at least 0."""
        source_ticks = max(0, source_tick - self._source_start_ticks[segment_index])
        return source_ticks / self.segments[segment_index].speed

    def _map_source_tick(self, source_tick: float, *, is_end: bool) -> float:
        """Return the fractional output tick of `source_tick`. See `to_output_time`."""
        # Find the segment that contains the tick, or else the next one in the source.
        bisect = bisect_left if is_end else bisect_right
        rank = bisect(self._stop_ticks_by_rank, source_tick)
        if rank < len(self._indices_by_rank):
            index = self._indices_by_rank[rank]
            ends_in_cut = is_end and rank > 0 and source_tick <= self._source_start_ticks[index]
            if not ends_in_cut:
                elapsed_ticks = self._compute_elapsed_ticks(index, source_tick)
                return self._output_start_ticks[index] + elapsed_ticks
        if rank == 0:  # There are no segments.
            return 0
        previous_index = self._indices_by_rank[rank - 1]
        return self._output_start_ticks[previous_index + 1]


def compute_segments(plan: Plan, frame_times: FrameTimes) -> list[Segment]:
    """Return the non-empty segments of `frame_times` that `plan` keeps, in play order."""
    kept_ranges = frame_times.compute_kept_ranges(plan.cuts)
    segments: list[Segment] = []
    for start_s, end_s in plan.play_blocks:
        start_frame = frame_times.find_frame_at_or_after(start_s)
        stop_frame = frame_times.find_frame_at_or_after(end_s)
        start_index = bisect_right(kept_ranges, start_frame, key=lambda frames: frames.stop)
        stop_index = bisect_left(kept_ranges, stop_frame, key=lambda frames: frames.start)
        for kept_range in kept_ranges[start_index:stop_index]:
            frames = range(max(start_frame, kept_range.start), min(stop_frame, kept_range.stop))
            segments += _split_at_speed_changes(frames, plan.speed_changes, frame_times)
    return [segment for segment in segments if segment.frame_range]


def find_longest_span(spans: Iterable[tuple[float, float]]) -> tuple[float, float] | None:
    """Return the longest of the (start, end) pairs `spans`, or None if there are none."""
    return max(spans, key=lambda span: span[1] - span[0], default=None)


def _split_at_speed_changes(
    frame_range: range, speed_changes: Sequence[SpeedChange], frame_times: FrameTimes
) -> list[Segment]:
    """Return the segments, some of which may be empty, that play `frame_range`.

    A sped-up segment lasts a whole number of nominal frames in the output, and the source frames
    that are left over are skipped. A speed change that is too short for one frame is ignored.
    """
    if not speed_changes or frame_times.is_audio_only:
        return [Segment(frame_range)]
    ticks = frame_times.ticks
    half_frame_ticks = frame_times.nominal_frame_ticks / 2
    start_s = float(frame_times.get_start_time(frame_range.start))
    end_s = float(frame_times.get_start_time(frame_range.stop))
    segments = []
    next_frame = frame_range.start
    for speed_change in intersect_spans(speed_changes, start_s, end_s):
        start_frame = frame_times.find_frame_at_or_after(speed_change.start)
        stop_frame = frame_times.find_frame_at_or_after(speed_change.end)
        stride_ticks = speed_change.speed * frame_times.nominal_frame_ticks
        duration_ticks = ticks[stop_frame] - ticks[start_frame]
        output_frame_count = int((duration_ticks + half_frame_ticks) / stride_ticks)
        if output_frame_count == 0:
            continue
        used_end_tick = ticks[start_frame] + output_frame_count * stride_ticks - half_frame_ticks
        used_stop_frame = bisect_left(ticks, used_end_tick, lo=start_frame, hi=stop_frame)
        segments.append(Segment(range(next_frame, start_frame)))
        segments.append(Segment(range(start_frame, used_stop_frame), speed_change.speed))
        next_frame = stop_frame
    segments.append(Segment(range(next_frame, frame_range.stop)))
    return segments


def _can_extend_segment(segment: Segment, next_frame: int) -> bool:
    """Return whether the main camera at normal speed from `next_frame` on continues `segment`."""
    return segment == Segment(range(segment.frame_range.start, next_frame))
