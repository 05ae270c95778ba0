"""Handles long silences whose video matters, such as typing in a screencast."""

from collections.abc import Sequence

from tightcut.cuts.frame_grid import FrameGrid
from tightcut.schema.plan import SpeedChange
from tightcut.schema.spans import Span, merge_spans, subtract_spans

_ACTIVITY_MARGIN_S = 2  # A viewer needs to see the state before an action, and its result.
_MAX_WAIT_S = 3  # A wait of up to this length is part of the action.
_SPEECH_MARGIN_S = 0.3  # Played at normal speed next to speech.
# The speed doubles from the minimum until the output is short enough.
_MIN_SPEED = 4
_MAX_SPEED = 16
_MAX_OUTPUT_DURATION_S = 10


def expand_activity_spans(silence: Span, activities: Sequence[Span]) -> list[Span]:
    """Return the parts of `silence` to keep for its visual `activities`: all but the long waits."""
    if not activities:
        return []
    padded_activities = merge_spans(
        Span(max(0, activity.start - _ACTIVITY_MARGIN_S), activity.end + _ACTIVITY_MARGIN_S)
        for activity in activities
    )
    waits = subtract_spans(padded_activities, silence.start, silence.end)
    long_waits = [wait for wait in waits if wait.length > _MAX_WAIT_S]
    return subtract_spans(long_waits, silence.start, silence.end)


def create_speed_change(activity: Span, grid: FrameGrid) -> SpeedChange | None:
    """Return a speed change for `activity` (seconds), or None if it has too few frames on `grid`.

    The start frame index is a multiple of the speed, because some editors count retimed frames.
    """
    frame_times = grid.get_times(activity.start + _SPEECH_MARGIN_S, activity.end - _SPEECH_MARGIN_S)
    if len(frame_times) == 0:
        return None
    speed = _MIN_SPEED
    while speed < _MAX_SPEED and activity.length / speed > _MAX_OUTPUT_DURATION_S:
        speed *= 2
    start_index = -int(grid.times.searchsorted(frame_times[0])) % speed
    if len(frame_times) <= start_index + speed:
        return None
    return SpeedChange(float(frame_times[start_index]), float(frame_times[-1]), speed)
