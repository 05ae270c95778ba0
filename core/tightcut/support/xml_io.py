"""Parsing, building and writing of XML documents."""

import re
from codecs import BOM_UTF8
from pathlib import Path

from lxml import etree

from tightcut.errors import InvalidTimelineError
from tightcut.support.atomic_write import atomic_write

XmlElement = etree._Element

_XML_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
# XML 1.0 cannot represent these characters, even when they are escaped.
_ILLEGAL_CHARACTER_PATTERN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def to_xml_text(value: object) -> str:
    """Return `value` as text. In a string, characters that XML forbids become U+FFFD."""
    if isinstance(value, str):
        return _ILLEGAL_CHARACTER_PATTERN.sub("\N{REPLACEMENT CHARACTER}", value)
    return str(value)


def add_child_element(parent: XmlElement, tag: str, /, **attributes: object) -> XmlElement:
    """Append an element with `tag` and `attributes` to `parent`, and return the new element."""
    attribute_texts = {name: to_xml_text(value) for name, value in attributes.items()}
    return etree.SubElement(parent, tag, attribute_texts)


def add_text_elements(parent: XmlElement, /, **values: object) -> None:
    """Append `<name>value</name>` to `parent` for each of the keyword arguments `values`."""
    for tag, value in values.items():
        etree.SubElement(parent, tag).text = to_xml_text(value)


def parse_xml(data: bytes) -> XmlElement:
    """Return the root element of the document `data`, without comments or processing instructions.

    Entities are not resolved, so a document cannot include another file.

    Raises:
        SyntaxError: If `data` is not well-formed XML.
    """
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    return etree.fromstring(data.removeprefix(BOM_UTF8).lstrip(), parser)


def serialize_element(element: XmlElement) -> str:
    """Return `element` as text, for storage in a plan."""
    return etree.tostring(element, encoding="unicode")


def deserialize_element(text: str) -> XmlElement:
    """Return the element that `serialize_element` turned into `text`.

    Raises:
        InvalidTimelineError: If `text` is not well-formed XML.
    """
    try:
        return parse_xml(text.encode())
    except SyntaxError as error:
        raise InvalidTimelineError(
            "The sequence holds damaged XML.", hint="Export it again."
        ) from error


def write_xml(root: XmlElement, path: Path, overwrite: bool, include_doctype: bool = True) -> None:
    """Write an indented UTF-8 document atomically.

    Args:
        root: The root element of the document.
        path: The file to create.
        overwrite: Whether to replace an existing file at `path`.
        include_doctype: Whether to add a DOCTYPE line that names the tag of `root`.
    """
    prolog = _XML_DECLARATION
    if include_doctype:
        prolog += f"<!DOCTYPE {root.tag!s}>\n"
    body = etree.tostring(root, encoding="utf-8", pretty_print=True)
    with atomic_write(path, overwrite=overwrite) as temporary_path:
        temporary_path.write_bytes(prolog.encode() + body)
