"""The start time of each frame. This is the only module that snaps a plan's times to frames."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from tightcut.schema.spans import Span

# Cuts in audio without video lie on this grid. Every editing program supports the rate, and it
# divides the common sample rates.
AUDIO_ONLY_FRAME_RATE = Fraction(50)
MAX_FRAME_RATE = 1000  # The limit for any video, in frames per second.
NTSC_RATE_FACTOR = Fraction(1000, 1001)  # 29.97 frames per second are 30 times this factor.
_MILLISECOND_TIME_BASE = Fraction(1, 1000)
_DECIMAL_TOLERANCE_S = 1e-5  # Absorbs the rounding error of times that were stored as decimals.
_MAX_TOLERANCE_FRAMES = 0.25  # Limits each tolerance where frames are short or ticks are long.
_MAX_SNAPPED_FRAME_RATE = 240  # At a higher rate, a millisecond is too large a part of a frame.


@dataclass(frozen=True)
class FrameTimes:
    """The timestamps of all frames in display order, at a constant or variable frame rate.

    For audio without video, each sample is a frame.

    Attributes:
        ticks: The start of each frame from time zero, followed by the end of the last frame, in
            units of `time_base`.
        time_base: The duration of one tick in seconds.
        is_audio_only: Whether there is no video, and so no frame grid that cuts must follow.
        nominal_frame_ticks: The duration of a typical frame in ticks.
    """

    ticks: Sequence[int]
    time_base: Fraction
    is_audio_only: bool = False
    nominal_frame_ticks: float = 1

    def __len__(self) -> int:
        """Return the number of frames."""
        return len(self.ticks) - 1

    @property
    def duration(self) -> Fraction:
        """The end of the last frame in seconds."""
        return self.get_start_time(len(self))

    def get_start_time(self, frame_index: int) -> Fraction:
        """Return the exact start in seconds of the frame at `frame_index`."""
        return self.ticks[frame_index] * self.time_base

    def find_frame_at_or_after(self, time_s: float) -> int:
        """Return the index of the first frame that starts at or after `time_s` seconds.

        The result is the frame count if there is no such frame.
        """
        frame_count = len(self)
        tick_duration_s = self.time_base.numerator / self.time_base.denominator
        mean_frame_duration_s = self.ticks[-1] * tick_duration_s / max(1, frame_count)
        tolerance_s = min(_DECIMAL_TOLERANCE_S, mean_frame_duration_s * _MAX_TOLERANCE_FRAMES)
        return bisect_left(self.ticks, (time_s - tolerance_s) / tick_duration_s, hi=frame_count)

    def find_displayed_frame(self, tick: float) -> int:
        """Return the index of the frame whose start is nearest to `tick`.

        A later frame qualifies only within half a nominal frame, so where frames are sparse, the
        result is the frame that is on screen at `tick`.
        """
        next_index = bisect_right(self.ticks, tick, lo=1, hi=len(self))
        ticks_until_next = self.ticks[next_index] - tick
        ticks_since_current = tick - self.ticks[next_index - 1]
        is_next_nearer = ticks_until_next < min(ticks_since_current, self.nominal_frame_ticks / 2)
        if is_next_nearer and next_index < len(self):
            return next_index
        return next_index - 1

    def compute_kept_ranges(self, cuts: Iterable[Span]) -> list[range]:
        """Return the non-empty ranges of frame indices that the normalized `cuts` leave.

        A cut removes each frame whose start it contains.
        """
        kept_ranges = []
        kept_start_index = 0
        for cut in cuts:
            cut_start_index = self.find_frame_at_or_after(cut.start)
            cut_stop_index = self.find_frame_at_or_after(cut.end)
            if cut_start_index < cut_stop_index:
                kept_ranges.append(range(kept_start_index, cut_start_index))
                kept_start_index = cut_stop_index
        kept_ranges.append(range(kept_start_index, len(self)))
        return [frame_range for frame_range in kept_ranges if frame_range]

    def fill_gaps(self, gaps: Sequence[Span]) -> "FrameTimes":
        """Return these times with frames of the nominal duration in each of the sorted `gaps`."""
        if not gaps:
            return self
        frame_ticks = self.nominal_frame_ticks
        tolerance_ticks = _MAX_TOLERANCE_FRAMES * frame_ticks
        *start_ticks, end_tick = self.ticks
        for gap in gaps:
            gap_start_tick = round(gap.start / self.time_base)
            gap_stop_tick = round(gap.end / self.time_base)
            start_index = bisect_left(start_ticks, gap_start_tick)
            stop_index = bisect_left(start_ticks, gap_stop_tick - tolerance_ticks, lo=start_index)
            frame_count = round((gap_stop_tick - gap_start_tick) / frame_ticks)
            start_ticks[start_index:stop_index] = [
                gap_start_tick + round(index * frame_ticks) for index in range(frame_count)
            ]
            end_tick = max(end_tick, gap_stop_tick)
        return FrameTimes([*start_ticks, end_tick], self.time_base, nominal_frame_ticks=frame_ticks)

    def snap_to_frame_rate(self, frame_rate: Fraction) -> "FrameTimes":
        """Return exact times at `frame_rate` if these are their roundings to milliseconds.

        Matroska stores a 30th of a second as 33 or 34 ms, and segments with such durations would
        drift off the frame grid once they are joined. Any other times are returned unchanged.
        """
        if self.time_base != _MILLISECOND_TIME_BASE or frame_rate > _MAX_SNAPPED_FRAME_RATE:
            return self
        frames_per_tick = float(frame_rate * self.time_base)
        grid_positions = [round(tick * frames_per_tick) for tick in self.ticks]
        max_error_ticks = max(
            abs(position / frames_per_tick - tick)
            for position, tick in zip(grid_positions[:-1], self.ticks, strict=False)
        )
        if max_error_ticks >= 1 or len(set(grid_positions)) < len(grid_positions):
            return self
        return FrameTimes(grid_positions, 1 / frame_rate)

    def get_position_at_rate(self, frame_index: int, frame_rate: Fraction) -> float:
        """Return the start of the frame at `frame_index` in frames of the constant `frame_rate`."""
        # Integer arithmetic is much faster than a product of fractions.
        numerator = self.time_base.numerator * frame_rate.numerator
        denominator = self.time_base.denominator * frame_rate.denominator
        frames_per_tick = numerator / denominator
        position = self.ticks[frame_index] * frames_per_tick
        # Timestamps are rounded to a tick, which can be a significant part of a frame.
        tolerance_frames = min(frames_per_tick, _MAX_TOLERANCE_FRAMES)
        nearest_frame = round(position)
        return nearest_frame if abs(position - nearest_frame) <= tolerance_frames else position


def compute_frame_range(start_s: float, duration_s: float, frame_rate: Fraction | int) -> range:
    """Return the frames at `frame_rate` that best match `duration_s` seconds from `start_s`."""
    start_index = round(start_s * float(frame_rate))
    stop_index = round((start_s + duration_s) * float(frame_rate))
    return range(start_index, stop_index)
