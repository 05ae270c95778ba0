"""Masks the words that the user removed in the markers that a sequence's clips and tracks hold.

Those markers are copied as they were read, whereas `markers` rebuilds the timeline's own.
"""

from collections.abc import Iterable

import opentimelineio as otio

from tightcut.schema.plan import Plan
from tightcut.schema.text_filter import TextFilter
from tightcut.support.xml_io import XmlElement
from tightcut.timelines.chapters import CHAPTER_COMMENT
from tightcut.timelines.model import get_resolve_metadata


def filter_xml_markers(root: XmlElement, plan: Plan) -> None:
    """Mask what the user removed from `plan` in each marker of the xmeml or FCPXML `root`."""
    text_filter = TextFilter(plan)
    for marker in root.iter("marker", "chapter-marker"):
        for attribute_name in ("value", "note"):
            if text := marker.get(attribute_name):
                marker.set(attribute_name, text_filter.filter_text(text))
        for element in marker.iterchildren("name", "comment"):
            if element.text and element.text != CHAPTER_COMMENT:
                element.text = text_filter.filter_text(element.text)


def filter_otio_markers(otio_markers: Iterable[otio.schema.Marker], plan: Plan) -> None:
    """Mask what the user removed from `plan` in each of `otio_markers`."""
    text_filter = TextFilter(plan)
    for marker in otio_markers:
        marker.name = text_filter.filter_text(marker.name)
        marker.comment = text_filter.filter_text(marker.comment)
        resolve_metadata = get_resolve_metadata(marker)
        if note := resolve_metadata.get("Note"):
            resolve_metadata["Note"] = text_filter.filter_text(note)
