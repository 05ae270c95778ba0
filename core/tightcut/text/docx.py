"""Extract the text that a reader of a Word document sees."""

import io
import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from tightcut.errors import InvalidTextError, LimitExceededError, TightcutError

if TYPE_CHECKING:
    from zipfile import ZipFile

    from tightcut.support.xml_io import XmlElement

HEADING_PREFIX = "# "  # Starts the line of a heading in the extracted text.
MAX_DOCUMENT_BYTES = 32 * 2**20  # Uncompressed. The words of 24 hours take about a third of it.

_RELATIONSHIPS_PART = "_rels/.rels"
_DEFAULT_MAIN_PART = "word/document.xml"
_STYLES_PART_NAME = "styles.xml"
_DUPLICATE_TAGS = ("moveFrom", "Fallback")  # Their text is also elsewhere in the document.
_SCRIPT_TEXT_BY_TAG = {"p": "\n\n", "br": "\n", "tab": " ", "noBreakHyphen": "-"}
_ROW_TEXT_BY_TAG = _SCRIPT_TEXT_BY_TAG | {"p": "\n", "tab": "\t"}

_DELETING_PROPERTIES = ("strike", "dstrike", "vanish")
_FALSE_VALUES = ("0", "false", "off")
_STYLE_PROPERTIES = ("pStyle", "rStyle")
_MAX_STYLE_DEPTH = 20  # Ends a cycle of styles that are based on each other.
_ILLEGIBLE_FONT_SIZES = ("1", "2", "3", "4")  # In half points.
_MIN_LEGIBLE_CONTRAST = 40  # The largest difference between two colors' channels, of 255.
_BLACK = "000000"
_WHITE = "ffffff"
_HIGHLIGHT_COLORS = {
    "black": _BLACK,
    "white": _WHITE,
    "yellow": "ffff00",
    "red": "ff0000",
    "green": "00ff00",
    "blue": "0000ff",
    "cyan": "00ffff",
    "magenta": "ff00ff",
    "lightgray": "c0c0c0",
    "darkgray": "808080",
    "darkyellow": "808000",
    "darkred": "800000",
    "darkgreen": "008000",
    "darkblue": "000080",
    "darkcyan": "008080",
    "darkmagenta": "800080",
}
_HEX_COLOR_PATTERN = re.compile("[0-9a-f]{6}")
_ALPHANUMERIC_PATTERN = re.compile(r"[^\W_]")

# The lowercase value of each formatting property, by the name of its element.
type _Properties = Mapping[str, str]


def extract_docx_text(path: Path, data: bytes, *, as_rows: bool) -> str:
    """Return the text of the Word document `data`, which was read from `path`.

    Text that is struck out, deleted or formatted as hidden is omitted. Letters that their color or
    size makes illegible are replaced by "█". If `as_rows`, each paragraph or table row is one line,
    with tabs between its cells. Otherwise blank lines separate all paragraphs.

    Raises:
        InvalidTextError: `data` is damaged.
        LimitExceededError: A part of `data` is larger than MAX_DOCUMENT_BYTES when uncompressed.
    """
    document, styles = _parse_docx(path, data)
    backgrounds = (_read_attributes(child) for child in document if _get_tag(child) == "background")
    page_color = next(backgrounds, {}).get("color", _WHITE)
    extractor = _TextExtractor(styles, as_rows=as_rows)
    return "".join(extractor.iter_text(document, {"background": page_color}))


class _TextExtractor:
    """Converts the elements of a document that has the given `styles` to text."""

    def __init__(self, styles: list["XmlElement"], *, as_rows: bool) -> None:
        self._styles = {_read_attributes(style).get("styleId"): style for style in styles}
        self._as_rows = as_rows
        self._text_by_tag = _ROW_TEXT_BY_TAG if as_rows else _SCRIPT_TEXT_BY_TAG

    def iter_text(self, element: "XmlElement", inherited: _Properties) -> Iterator[str]:
        """Yield the pieces of text in `element`, which has the `inherited` formatting.

        The text of a tracked deletion is not in a "t" element, so it is left out.
        """
        tag = _get_tag(element)
        if tag in _DUPLICATE_TAGS or tag.endswith("Pr"):
            return
        direct_properties = _read_properties(element, f"{tag}Pr")
        properties = self._resolve_properties(inherited, direct_properties, is_run=tag == "r")
        if tag == "r" and _is_deleted(properties):
            return
        if tag == "t":
            text = element.text or ""
            yield _ALPHANUMERIC_PATTERN.sub("█", text) if _is_illegible(properties) else text
        yield self._text_by_tag.get(tag, "")
        if direct_properties.get("pStyle", "").startswith(("heading", "title")):
            yield HEADING_PREFIX
        child_texts = ("".join(self.iter_text(child, properties)) for child in element)
        if tag == "tr" and self._as_rows:
            cells = (text.strip().replace("\n", ", ") for text in child_texts if text)
            yield "\n" + "\t".join(cells)
        else:
            yield from child_texts

    def _resolve_properties(
        self, inherited: _Properties, direct_properties: _Properties, *, is_run: bool
    ) -> _Properties:
        """Return `inherited`, overridden by any style in `direct_properties` and then by those."""
        if not direct_properties:
            return inherited
        properties = dict(direct_properties)
        for style_property in _STYLE_PROPERTIES:
            properties = self._read_style(direct_properties.get(style_property, "")) | properties
        # Word shows an automatic color as white on a dark paragraph, cell or page, so only the
        # shading of a run counts as an attempt to cover its text.
        if not is_run and _HEX_COLOR_PATTERN.fullmatch(properties.get("shd", "")):
            properties["background"] = properties.pop("shd")
        return {**inherited, **properties}

    def _read_style(self, style_id: str) -> dict[str, str]:
        """Return the character formatting of the style `style_id`, and of those it is based on."""
        properties: dict[str, str] = {}
        for _ in range(_MAX_STYLE_DEPTH):
            style = self._styles.get(style_id)
            if style is None:
                break
            properties = _read_properties(style, "rPr") | properties
            bases = (_read_attributes(child) for child in style if _get_tag(child) == "basedOn")
            style_id = next(bases, {}).get("val", "")
        return properties


def _is_deleted(properties: _Properties) -> bool:
    """Return whether `properties` strike text out, or give it Word's "Hidden" effect."""
    return any(properties.get(name, "off") not in _FALSE_VALUES for name in _DELETING_PROPERTIES)


def _is_illegible(properties: _Properties) -> bool:
    """Return whether text with `properties` is tiny, or has the color of what lies behind it."""
    if properties.get("sz") in _ILLEGIBLE_FONT_SIZES:
        return True
    cover_color = _HIGHLIGHT_COLORS.get(properties.get("highlight", ""), properties.get("shd", ""))
    text_color = properties.get("color", "")
    if _HEX_COLOR_PATTERN.fullmatch(cover_color):
        return _have_low_contrast(text_color.replace("auto", "") or _BLACK, cover_color)
    return _have_low_contrast(text_color, properties["background"])


def _have_low_contrast(color: str, other_color: str) -> bool:
    """Return whether `color` and `other_color` are both hexadecimal, and almost equal."""
    if not all(map(_HEX_COLOR_PATTERN.fullmatch, (color, other_color))):
        return False
    channel_pairs = zip(bytes.fromhex(color), bytes.fromhex(other_color), strict=True)
    return max(abs(first - second) for first, second in channel_pairs) < _MIN_LEGIBLE_CONTRAST


def _read_properties(element: "XmlElement", container_tag: str) -> dict[str, str]:
    """Return the formatting in the child of `element` that has `container_tag`, such as "rPr"."""
    properties = {}
    for child in element:
        if _get_tag(child) != container_tag:
            continue
        for setting in child:
            attributes = _read_attributes(setting)
            value = attributes.get("val", "")
            if _get_tag(setting) == "shd":  # Its value is a pattern, which is drawn over the fill.
                color = attributes.get("color", "auto").replace("auto", _BLACK)
                value = color if value == "solid" else attributes.get("fill", "")
            properties[_get_tag(setting)] = value
    return properties


def _read_attributes(element: "XmlElement") -> dict[str, str]:
    """Return the lowercase value of each attribute of `element`, by its name without namespace."""
    return {_strip_namespace(name): value.lower() for name, value in element.items()}


def _get_tag(element: "XmlElement") -> str:
    return _strip_namespace(element.tag)


def _strip_namespace(qualified_name: object) -> str:
    return str(qualified_name).rpartition("}")[2]


def _parse_docx(path: Path, data: bytes) -> tuple["XmlElement", list["XmlElement"]]:
    """Return the root element and the styles of the Word document `data`, read from `path`."""
    import zipfile

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            part_names = archive.namelist()
            main_part = _DEFAULT_MAIN_PART
            if _RELATIONSHIPS_PART in part_names:
                main_part = _find_main_part_name(_parse_part(path, archive, _RELATIONSHIPS_PART))
            styles_part = str(PurePosixPath(main_part).with_name(_STYLES_PART_NAME))
            styles = _parse_part(path, archive, styles_part) if styles_part in part_names else ()
            return _parse_part(path, archive, main_part), list(styles)
    except TightcutError:
        raise
    except Exception as error:  # Each ZIP compression method raises its own exception types.
        raise InvalidTextError(
            f"{path} is damaged, or not a Word document.", hint="Save it again, or as plain text."
        ) from error


def _find_main_part_name(relationships: "XmlElement") -> str:
    """Return the name of the archive member that `relationships` lists as the document's body."""
    for relationship in relationships:
        if relationship.get("Type", "").endswith("/officeDocument"):
            return relationship.get("Target", "").lstrip("/")
    return _DEFAULT_MAIN_PART


def _parse_part(path: Path, archive: "ZipFile", part_name: str) -> "XmlElement":
    """Return the root element of the member `part_name` of `archive`, the file at `path`."""
    from tightcut.support.xml_io import parse_xml

    if archive.getinfo(part_name).file_size > MAX_DOCUMENT_BYTES:
        raise LimitExceededError(
            f"{path} holds over {MAX_DOCUMENT_BYTES // 2**20} MB of text, the limit.",
            hint="Save only the part that is needed.",
        )
    with archive.open(part_name) as file:
        return parse_xml(file.read(MAX_DOCUMENT_BYTES))
