"""The frame boundaries at which a cut may start or end."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tightcut.schema.frame_times import AUDIO_ONLY_FRAME_RATE, FrameTimes
from tightcut.schema.spans import TIME_DECIMALS

# Times in seconds.
TimeArray = NDArray[np.float64]

# A word is removed if a cut contains its midpoint, so no cut point may lie closer to a midpoint.
WORD_MIDPOINT_MARGIN_S = 1e-4
_TIME_TOLERANCE_S = 10.0**-TIME_DECIMALS


@dataclass(frozen=True)
class FrameGrid:
    """The frame boundaries of some footage, rounded as a plan stores them.

    Attributes:
        times: The start of each frame, followed by the end of the last.
        has_video: False for audio-only footage, whose frames have AUDIO_ONLY_FRAME_RATE.
    """

    times: TimeArray
    has_video: bool

    @classmethod
    def from_frame_times(cls, frame_times: FrameTimes) -> "FrameGrid":
        """Create the grid of the footage that has these `frame_times`."""
        if frame_times.is_audio_only:
            frame_count = np.ceil(float(frame_times.duration * AUDIO_ONLY_FRAME_RATE))
            start_times = np.arange(frame_count) / float(AUDIO_ONLY_FRAME_RATE)
            times = np.append(start_times, float(frame_times.duration))
        else:
            times = np.asarray(frame_times.ticks) * float(frame_times.time_base)
        return cls(times.round(TIME_DECIMALS), has_video=not frame_times.is_audio_only)

    @property
    def end_s(self) -> float:
        """The end of the last frame."""
        return float(self.times[-1])

    def get_times(self, start_s: float, end_s: float) -> TimeArray:
        """Return the frame boundaries from `start_s` to `end_s` seconds, inclusive."""
        start_index, stop_index = np.searchsorted(
            self.times, (start_s - _TIME_TOLERANCE_S, end_s + _TIME_TOLERANCE_S)
        )
        return self.times[start_index:stop_index]
