"""Times and markers in FCPXML, shared by the code that builds, cuts and reads a project."""

import re
from fractions import Fraction

from tightcut.support.xml_io import XmlElement, add_child_element, to_xml_text
from tightcut.timelines.markers import TimelineMarker
from tightcut.timelines.model import FCPXML_METADATA_KEY

DECLICK_FADE_DURATION_S = Fraction(1, 100)  # Just long enough to keep a join from clicking.

_TIME_PATTERN = re.compile(r"\s*(-?\d{1,20}(?:/\d{1,20}|\.\d{1,20})?)s?\s*")
_ZERO_DENOMINATOR_PATTERN = re.compile(r"/0+$")
_MAX_QUOTED_TEXT_LENGTH = 40  # Characters of an invalid value in an error message.


def parse_time_attribute(
    element: XmlElement, attribute_name: str, default_s: Fraction = Fraction(0)
) -> Fraction:
    """Return the attribute `attribute_name` of `element` in seconds, or `default_s` if absent.

    Raises:
        ValueError: The value is not a time such as "5s", "0.5s" or "1001/30000s".
    """
    text = element.get(attribute_name)
    if text is None:
        return default_s
    match = _TIME_PATTERN.fullmatch(text)
    if not match or _ZERO_DENOMINATOR_PATTERN.search(match[1]):
        quoted_text = repr(text[:_MAX_QUOTED_TEXT_LENGTH])
        raise ValueError(f"{quoted_text} on line {element.sourceline} is not a time")
    return Fraction(match[1])


def format_rational_time(time_s: Fraction, frame_rate: Fraction) -> str:
    """Return `time_s` seconds as an FCPXML time, such as "2002/30000s".

    As in Final Cut's exports, the denominator is the numerator of `frame_rate` if that is exact.
    """
    if not time_s:
        return "0s"
    scale, remainder = divmod(frame_rate.numerator, time_s.denominator)
    if remainder:
        scale = 1
    return f"{time_s.numerator * scale}/{time_s.denominator * scale}s"


def add_marker_element(
    parent: XmlElement, marker: TimelineMarker, start_s: Fraction, frame_rate: Fraction
) -> XmlElement:
    """Append `marker` to the clip `parent`, and return the new element.

    The marker starts at `start_s` seconds of the clip's local time, and lasts one frame at
    `frame_rate`.
    """
    element = add_child_element(
        parent,
        "chapter-marker" if marker.is_chapter else "marker",
        start=format_rational_time(start_s, frame_rate),
        duration=format_rational_time(1 / frame_rate, frame_rate),
        value=marker.name,
    )
    if marker.otio_marker:
        element.attrib.update(dict(marker.otio_marker.metadata.get(FCPXML_METADATA_KEY, {})))
    if not marker.is_chapter:
        element.set("note", to_xml_text(marker.comment))
    if marker.is_review_flag:
        element.set("completed", "0")  # This makes it a to-do item, which Final Cut shows in red.
    return element
