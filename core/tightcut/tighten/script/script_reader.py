"""Reads a script from a plain text, Markdown or Word file."""

import re
from pathlib import Path

from tightcut.errors import InvalidTextError
from tightcut.text.documents import STYLE_TAG_PATTERN, read_document
from tightcut.text.docx import HEADING_PREFIX

_MARKDOWN_SUFFIXES = (".md", ".markdown")
_MARKUP_PATTERN = re.compile(
    r"~~\S|\*\*\w|\]\(|`\S+`|<!--|</\w+>|(?<!\S)([_*])[^\W_][^\n_*]*\1(?!\w)"
    r"|^\s*(?:#{1,6}|[-*+>]|1[.)]) ",
    re.MULTILINE,
)
_FRONT_MATTER_PATTERN = re.compile(r"\A---\r?\n.*?\n---\r?\n", re.DOTALL)
_DELETED_TEXT_PATTERN = re.compile(
    r"~~.+?~~|<(s|del|strike)>.*?</\1>|<!--.*?-->", re.DOTALL | re.IGNORECASE
)


def read_script(path: Path) -> str:
    """Return the text of the script at `path`, without markup and without struck-out words.

    Raises:
        InvalidTextError: The file has no words. See also `read_document`.
    """
    text = read_document(path)
    if path.suffix.lower() in _MARKDOWN_SUFFIXES or _MARKUP_PATTERN.search(text):
        text = _strip_markdown(text)
    if not any(map(str.isalnum, text)):
        raise InvalidTextError(f"{path} has no words, so nothing would be left of the recording.")
    return text


def _strip_markdown(markdown: str) -> str:
    """Return the plain text of `markdown`, without front matter, images and struck-out text."""
    from markdown_it import MarkdownIt

    text = _FRONT_MATTER_PATTERN.sub("", markdown)
    # The parser would take "~~so, ~~" for plain text, because of its trailing space.
    text = _DELETED_TEXT_PATTERN.sub("", text)
    text = STYLE_TAG_PATTERN.sub("", text)
    pieces = []
    for block in MarkdownIt("js-default").parse(text):
        if block.type == "heading_open":
            pieces.append(HEADING_PREFIX)
        elif block.type == "ordered_list_open" and (start_number := block.attrs.get("start")):
            # The number may be the end of a wrapped sentence, as in "in\n2019."
            pieces.append(f"({start_number}.) ")
        elif block.content:
            spans = block.children or [block]
            for span in spans:
                if span.type.endswith("break"):
                    pieces.append("\n")
                elif span.type != "image":
                    pieces.append(span.content)
            pieces.append("\n\n")
    return "".join(pieces)
