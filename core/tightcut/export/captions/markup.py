"""Keeps a player from reading the words of a caption as markup."""

import re

# SubRip and ASS lack escapes, so an invisible character breaks up whatever would be markup.
_WORD_JOINER = "\u2060"
_MARKUP_BOUNDARY_PATTERN = re.compile(
    r"(?<=<)(?=[/a-zA-Z])|(?<=\{)(?=\\|\w:)|(?<=\\)(?=[Nnh])|(?<=--)(?=>)"
)


def escape_subrip_text(text: str) -> str:
    """Return `text` with its tags, overrides and arrows broken up."""
    return _MARKUP_BOUNDARY_PATTERN.sub(_WORD_JOINER, text)


def escape_ass_text(text: str) -> str:
    """Return `text` so that libass draws all of it, and does not hide the contents of braces."""
    return text.replace("\\", "\\" + _WORD_JOINER).replace("{", "\\{" + _WORD_JOINER)
