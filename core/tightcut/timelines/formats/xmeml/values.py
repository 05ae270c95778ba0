"""Parses the numbers, frame rates, speeds and edit points in xmeml elements."""

import math
from fractions import Fraction

from tightcut.schema.frame_times import NTSC_RATE_FACTOR
from tightcut.support.xml_io import XmlElement
from tightcut.timelines.model import PREMIERE_TICKS_PER_SECOND

# A clip's <start> or <end> next to a transition, or the <out> of a marker without a duration.
UNSET_FRAME = -1
_RETIMED_FRAME_DECIMALS = 2  # Removes the error of a source frame that was rounded to a subframe.


def parse_number(element: XmlElement, path: str, default: float = 0) -> float:
    """Return the number at `path` below `element`, or `default` if it is missing or empty."""
    text = element.findtext(path, "").strip()
    return float(text) if text else default


def parse_frame_rate(element: XmlElement, default: Fraction | None = None) -> Fraction:
    """Return the frames per second in the <rate> of `element`, or `default` if it has none.

    Raises:
        ValueError: There is neither a rate nor a `default`.
    """
    timebase = Fraction(round(parse_number(element, "rate/timebase")))
    if timebase > 0:
        is_ntsc = element.findtext("rate/ntsc", "").strip().upper() == "TRUE"
        return timebase * NTSC_RATE_FACTOR if is_ntsc else timebase
    if default is None:
        raise ValueError("its sequence has no frame rate")
    return default


def parse_speed(clip_element: XmlElement) -> float | None:
    """Return the speed factor of `clip_element`: negative in reverse, and None if it varies."""
    effect = clip_element.find("filter/effect[effectid='timeremap']")
    if effect is None:
        return 1
    if parse_number(effect, "parameter[parameterid='variablespeed']/value"):
        return None
    speed = parse_number(effect, "parameter[parameterid='speed']/value", default=100) / 100
    is_reversed = effect.findtext("parameter[parameterid='reverse']/value", "").upper() == "TRUE"
    return -abs(speed) if is_reversed else speed


def convert_to_retimed_frame(source_frame: float, speed: float) -> int:
    """Return the first frame of a clip at `speed` that is not before its file's `source_frame`.

    An earlier one would show video that was cut, in a program that ignores the time graph.
    """
    return math.ceil(round(source_frame / abs(speed), _RETIMED_FRAME_DECIMALS))


def parse_source_frame(clip_element: XmlElement, in_frame: float, speed: float | None) -> float:
    """Return the frame of its file at which `clip_element` starts, if it plays at `speed`.

    `in_frame` counts retimed frames, so only the clip's time graph has the exact frame.
    """
    graph_frame = parse_number(clip_element, "filter//keyframe[speedkfin]/value", UNSET_FRAME)
    if speed and graph_frame >= 0 and convert_to_retimed_frame(graph_frame, speed) == in_frame:
        return graph_frame
    return in_frame * abs(speed or 1)


def parse_edit_frame(transition_element: XmlElement, frame_rate: float) -> float:
    """Return the frame, at `frame_rate`, where the two clips of `transition_element` meet."""
    start_frame = parse_number(transition_element, "start")
    end_frame = parse_number(transition_element, "end")
    alignment = transition_element.findtext("alignment", "center")
    if alignment != "center":
        return start_frame if alignment.startswith("start") else end_frame
    # Premiere also uses "center" for an asymmetric transition, and then gives the exact point.
    precise_offset_frames = parse_ticks_as_frames(transition_element, "cutPointTicks", frame_rate)
    offset_frames = round(precise_offset_frames or 0)
    if 0 < offset_frames < end_frame - start_frame:
        return start_frame + offset_frames
    return (start_frame + end_frame) // 2


def parse_ticks_as_frames(element: XmlElement, tag: str, frame_rate: float) -> float | None:
    """Return the Premiere ticks in child `tag` of `element` as frames at `frame_rate`, if any."""
    text = element.findtext(tag, "").strip()
    return float(text) / PREMIERE_TICKS_PER_SECOND * frame_rate if text else None


def is_enabled(element: XmlElement) -> bool:
    """Return whether the track or clip `element` is enabled, which is the default."""
    return element.findtext("enabled", "").strip().upper() != "FALSE"
