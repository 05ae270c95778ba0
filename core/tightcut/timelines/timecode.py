"""The frame rates that editing programs accept, and SMPTE timecode at any of them.

OpenTimelineIO's own timecode functions reject 15, 100 and 120 frames per second.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

from tightcut.schema.frame_times import NTSC_RATE_FACTOR

# The frame rates that a project can have. Premiere takes those of Resolve.
FINAL_CUT_FRAME_RATES = (
    *(Fraction(rate) for rate in (24, 25, 30, 50, 60, 90, 100, 120)),
    *(rate * NTSC_RATE_FACTOR for rate in (24, 30, 60, 120)),
)
RESOLVE_FRAME_RATES = (
    *FINAL_CUT_FRAME_RATES,
    *(Fraction(rate) for rate in (48, 72, 96)),
    *(rate * NTSC_RATE_FACTOR for rate in (48, 96)),
)

# Slower video is a screen recording, whose audio must be cut more finely than its frames allow.
_MIN_FRAME_RATE = 10
_SCREEN_RECORDING_FRAME_RATE = Fraction(30)
_NTSC_RELATIVE_TOLERANCE = Fraction(1, 500)  # An NTSC rate is 1/1001 below its integer rate.
_PAL_FRAME_RATE = Fraction(25)
# Drop-frame timecode exists at multiples of 30 frames per second, and skips 2 numbers for each.
_DROP_FRAME_BASE_RATE = 30
_DROPPED_FRAMES_AT_BASE_RATE = 2
_TIMECODE_PATTERN = re.compile(
    r"(?P<hours>\d\d)[:;](?P<minutes>\d\d)[:;](?P<seconds>\d\d)"
    r"(?P<separator>[:;.])(?P<frames>\d{2,3})"
)


def normalize_frame_rate(frame_rate: Fraction | float) -> Fraction:
    """Return the integer or NTSC rate for `frame_rate`, which every timeline format can express.

    For example, 29.97 becomes 30000/1001.
    """
    if frame_rate < _MIN_FRAME_RATE:
        return _SCREEN_RECORDING_FRAME_RATE
    frame_rate = Fraction(frame_rate)
    integer_rate = Fraction(round(frame_rate))
    ntsc_rate = integer_rate * NTSC_RATE_FACTOR
    ntsc_distance = abs(frame_rate - ntsc_rate)
    integer_distance = abs(frame_rate - integer_rate)
    if ntsc_distance < integer_distance < integer_rate * _NTSC_RELATIVE_TOLERANCE:
        return ntsc_rate
    if frame_rate == _PAL_FRAME_RATE / 2:
        return _PAL_FRAME_RATE
    return integer_rate


def select_sequence_frame_rate(frame_rate: Fraction, allowed_rates: Sequence[Fraction]) -> Fraction:
    """Return the one of `allowed_rates` that best suits video at the normalized `frame_rate`.

    That is the lowest multiple, on whose frames all cuts lie, or else the nearest rate that is a
    whole number if `frame_rate` is. If `allowed_rates` is empty, any rate is allowed.
    """
    if multiples := [rate for rate in allowed_rates if rate % frame_rate == 0]:
        return min(multiples)
    is_integer = frame_rate.is_integer()
    similar_rates = (rate for rate in allowed_rates if rate.is_integer() == is_integer)
    return min(similar_rates, key=lambda rate: abs(rate - frame_rate), default=frame_rate)


@dataclass(frozen=True)
class TimecodeFormat:
    """A mapping between frame indices and SMPTE timecodes.

    Attributes:
        frame_rate: The exact frames per second.
        is_drop_frame: Whether timecodes skip frame numbers to keep up with real time.
    """

    frame_rate: Fraction
    is_drop_frame: bool = False

    @classmethod
    def from_frame_rate(cls, frame_rate: Fraction, is_drop_frame: bool) -> Self:
        """Return the format for `frame_rate`, with `is_drop_frame` ignored where it is undefined.

        Some cameras set the drop-frame flag at rates that have no drop-frame timecode.
        """
        is_ntsc = frame_rate.denominator != 1
        supports_drop_frame = is_ntsc and round(frame_rate) % _DROP_FRAME_BASE_RATE == 0
        return cls(frame_rate, is_drop_frame and supports_drop_frame)

    @classmethod
    def parse_timecode(cls, timecode: str | None, frame_rate: Fraction) -> tuple[Self, int]:
        """Return the format and the frame index of `timecode` at `frame_rate`.

        A missing or malformed timecode means frame 0, without drop-frame.
        """
        match = _TIMECODE_PATTERN.fullmatch((timecode or "").strip())
        if not match:
            return cls(frame_rate), 0
        timecode_format = cls.from_frame_rate(frame_rate, is_drop_frame=match["separator"] != ":")
        total_minutes = int(match["hours"]) * 60 + int(match["minutes"])
        total_seconds = total_minutes * 60 + int(match["seconds"])
        frame_number = total_seconds * timecode_format.nominal_frame_rate + int(match["frames"])
        dropping_minutes = total_minutes - total_minutes // 10
        dropped_count = timecode_format._dropped_frames_per_minute * dropping_minutes
        return timecode_format, frame_number - dropped_count

    @property
    def nominal_frame_rate(self) -> int:
        """The number of frames in one second of timecode."""
        return round(self.frame_rate)

    @property
    def drop_frame_mode(self) -> str:
        """The name of the counting mode in xmeml and FCPXML."""
        return "DF" if self.is_drop_frame else "NDF"

    @property
    def _dropped_frames_per_minute(self) -> int:
        """The count of frame numbers that each minute skips, except every tenth minute."""
        if not self.is_drop_frame:
            return 0
        return self.nominal_frame_rate * _DROPPED_FRAMES_AT_BASE_RATE // _DROP_FRAME_BASE_RATE

    def format_timecode(self, frame_index: int) -> str:
        """Return the timecode of `frame_index`, such as "01:00:00;20". It wraps at 24 hours."""
        nominal_rate = self.nominal_frame_rate
        dropped_per_minute = self._dropped_frames_per_minute
        frames_per_dropping_minute = 60 * nominal_rate - dropped_per_minute
        frames_per_ten_minutes = 600 * nominal_rate - 9 * dropped_per_minute
        ten_minute_count, remaining_frames = divmod(frame_index, frames_per_ten_minutes)
        extra_minutes = max(0, remaining_frames - dropped_per_minute) // frames_per_dropping_minute
        frame_number = frame_index + dropped_per_minute * (9 * ten_minute_count + extra_minutes)

        total_seconds, frames = divmod(frame_number, nominal_rate)
        hours = total_seconds // 3600 % 24
        minutes = total_seconds // 60 % 60
        seconds = total_seconds % 60
        separator = ";" if self.is_drop_frame else ":"
        return f"{hours:02}:{minutes:02}:{seconds:02}{separator}{frames:02}"
