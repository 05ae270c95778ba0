"""Estimation of a video's nominal frame rate from its timestamps.

The container's own value is unreliable: where the frame intervals vary, it may be 57,600 or 29.87.
"""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import pairwise

from tightcut.schema.frame_times import MAX_FRAME_RATE, NTSC_RATE_FACTOR

_STANDARD_FRAME_RATES = (
    *(Fraction(rate) for rate in (10, 12, 15, 20, 24, 25, 30, 48, 50, 60, 90, 100, 120, 144, 240)),
    *(rate * NTSC_RATE_FACTOR for rate in (15, 24, 30, 48, 60, 120, 240)),
)
_DEFAULT_FRAME_RATE = Fraction(30)

# Relative differences between two frame rates.
_DECLARED_RATE_TOLERANCE = 0.002  # Between a declared rate and a standard one.
_MEASURED_TO_DECLARED_TOLERANCE = 0.02  # Between a measured rate and a declared, standard one.
_MEASURED_RATE_TOLERANCE = 0.0002  # Between a measured rate and a standard one.
_ROUNDED_RATE_TOLERANCE = 0.05  # Between a measured rate, once rounded, and a standard one.

# Only intervals between these multiples of the median count toward the measured rate.
_MIN_TYPICAL_INTERVAL_RATIO = 0.5
_MAX_TYPICAL_INTERVAL_RATIO = 1.75

# An interval within a burst is below both of these limits.
_MAX_BURST_INTERVAL_S = 0.003
_MAX_BURST_INTERVAL_RATIO = 0.25  # Of the mean interval.

_GRID_TOLERANCE_DIVISOR = 50  # An interval may be off the grid by this fraction of a frame.
_MAX_COARSE_FRAME_TICKS = 4  # If a frame is this short, one tick is too much to tolerate.
_MIN_ON_GRID_RATIO = 0.9  # Of the intervals, those that are a whole number of frames long.
_MIN_SINGLE_FRAME_RATIO = 0.05  # Of the intervals, those that are one frame long.


def estimate_nominal_frame_rate(
    frame_intervals: Sequence[int], time_base: Fraction, declared_rate: Fraction | None
) -> Fraction:
    """Return the frames per second at which a video was meant to be recorded.

    Args:
        frame_intervals: The differences in ticks between the timestamps of consecutive frames.
        time_base: The duration of one tick in seconds.
        declared_rate: The frame rate that the container states. It is None or 0 if unknown.
    """
    if declared_rate and declared_rate > MAX_FRAME_RATE:
        declared_rate = None
    normalized_intervals = _normalize_burst_intervals(frame_intervals, time_base)
    intervals = sorted(interval for interval in normalized_intervals if interval > 0)
    if not intervals:
        return declared_rate or _DEFAULT_FRAME_RATE
    if declared_rate and _is_on_frame_grid(intervals, float(1 / (declared_rate * time_base))):
        return _find_standard_rate(declared_rate, _DECLARED_RATE_TOLERANCE) or declared_rate

    measured_rate = _measure_frame_rate(intervals, time_base)
    if (
        declared_rate in _STANDARD_FRAME_RATES
        and abs(measured_rate / declared_rate - 1) < _MEASURED_TO_DECLARED_TOLERANCE
    ):
        return declared_rate
    # Only a precise measurement can distinguish 29.97 from 30.
    if standard_rate := _find_standard_rate(measured_rate, _MEASURED_RATE_TOLERANCE):
        return standard_rate
    rounded_rate = Fraction(max(1, round(measured_rate)))
    return _find_standard_rate(rounded_rate, _ROUNDED_RATE_TOLERANCE) or rounded_rate


def _normalize_burst_intervals(intervals: Sequence[int], time_base: Fraction) -> Iterator[int]:
    """Yield `intervals`, in ticks of `time_base` seconds, with each burst evenly spaced.

    Some phones give a run of B-frames nearly equal timestamps, followed by one long interval.
    """
    mean_interval = sum(intervals) / max(1, len(intervals))
    min_regular_interval = min(
        _MAX_BURST_INTERVAL_S / time_base, mean_interval * _MAX_BURST_INTERVAL_RATIO
    )
    burst_ticks = 0
    burst_frame_count = 0
    for interval in intervals:
        burst_ticks += interval
        burst_frame_count += 1
        if interval >= min_regular_interval:
            yield from _split_evenly(burst_ticks, burst_frame_count)
            burst_ticks = 0
            burst_frame_count = 0


def _split_evenly(total_ticks: int, part_count: int) -> Iterable[int]:
    """Return `part_count` nearly equal integers whose sum is `total_ticks`."""
    boundaries = (round(total_ticks * index / part_count) for index in range(part_count + 1))
    return (stop - start for start, stop in pairwise(boundaries))


def _is_on_frame_grid(intervals: Sequence[int], frame_ticks: float) -> bool:
    """Return whether `intervals` fit frames of `frame_ticks` ticks, of which some may be lost."""
    rounding_error_ticks = 1 if frame_ticks > _MAX_COARSE_FRAME_TICKS else 0
    tolerance_ticks = max(frame_ticks / _GRID_TOLERANCE_DIVISOR, rounding_error_ticks)
    on_grid_count = sum(
        abs(interval - round(interval / frame_ticks) * frame_ticks) <= tolerance_ticks
        for interval in intervals
    )
    single_frame_count = sum(
        abs(interval - frame_ticks) <= tolerance_ticks for interval in intervals
    )
    is_mostly_on_grid = on_grid_count >= _MIN_ON_GRID_RATIO * len(intervals)
    return is_mostly_on_grid and single_frame_count >= _MIN_SINGLE_FRAME_RATIO * len(intervals)


def _measure_frame_rate(sorted_intervals: Sequence[int], time_base: Fraction) -> Fraction:
    """Return the frame rate of the typical `sorted_intervals`, in ticks of `time_base` seconds."""
    median_interval = sorted_intervals[len(sorted_intervals) // 2]
    min_interval = median_interval * _MIN_TYPICAL_INTERVAL_RATIO
    max_interval = median_interval * _MAX_TYPICAL_INTERVAL_RATIO
    typical_intervals = [
        interval for interval in sorted_intervals if min_interval < interval < max_interval
    ]
    return len(typical_intervals) / (sum(typical_intervals) * time_base)


def _find_standard_rate(frame_rate: Fraction, tolerance: float) -> Fraction | None:
    """Return the standard rate nearest to `frame_rate`, if within the relative `tolerance`."""
    nearest_rate = min(_STANDARD_FRAME_RATES, key=lambda rate: abs(rate - frame_rate))
    return nearest_rate if abs(nearest_rate / frame_rate - 1) <= tolerance else None
