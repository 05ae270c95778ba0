"""Read the text of a user's document, which is a plain text file or a Word file."""

import re
from pathlib import Path

from tightcut.errors import InvalidTextError
from tightcut.support.files import MAX_TEXT_BYTES, read_file_bytes, read_text_file
from tightcut.text.docx import extract_docx_text

# An HTML tag that only formats text.
STYLE_TAG_PATTERN = re.compile(
    r"</?(?:[abipu]|br|em|font|ins|mark|span|strong|su[bp])\b[^>]*>", re.IGNORECASE
)

# A terminal's color code, a soft hyphen, or a control character other than whitespace.
_CONTROL_CODE_PATTERN = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\xad\ufeff]")

_ZIP_SIGNATURE = b"PK\x03\x04"
_FORMAT_NAMES_BY_SIGNATURE = {
    b"{\\rtf": "rich text",
    _ZIP_SIGNATURE: "a word processor's document or a spreadsheet",
    b"\xd0\xcf\x11\xe0": "an old or password-protected Word document or spreadsheet",
    b"%PDF": "a PDF",
}


def read_document(path: Path, *, max_bytes: int = MAX_TEXT_BYTES, as_rows: bool = False) -> str:
    """Return the text of the file at `path`, whose size is limited to `max_bytes`.

    See `extract_docx_text` for `as_rows`, which affects only a Word file.

    Raises:
        InvalidTextError: The file has an unsupported format, or is damaged.
        LimitExceededError: The file or its uncompressed text is too large.
    """
    data = read_file_bytes(path, max_bytes)
    format_name = _detect_document_format(data)
    if path.suffix.lower() == ".docx" and (format_name is None or data.startswith(_ZIP_SIGNATURE)):
        return extract_docx_text(path, data, as_rows=as_rows)
    if format_name is not None:
        raise InvalidTextError(
            f"{path} is {format_name}.", hint="Save it as .docx, or as plain text."
        )
    return _CONTROL_CODE_PATTERN.sub("", read_text_file(path))


def _detect_document_format(data: bytes) -> str | None:
    """Return a description of the document format that `data` starts with, or None for text."""
    for signature, format_name in _FORMAT_NAMES_BY_SIGNATURE.items():
        if data.startswith(signature):
            return format_name
    return None
