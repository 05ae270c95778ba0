"""Formats Python data as Lua source."""

import re
from collections.abc import Mapping, Sequence

# Every byte that is not printable ASCII, and the two that have a meaning in a string literal.
_UNSAFE_BYTE_PATTERN = re.compile(rb'[^ -~]|["\\]')


def format_lua_literal(value: object) -> str:
    """Return `value` as a Lua expression in one line of ASCII.

    `value` is a string, number or boolean, or a mapping or sequence of those. No string can end
    its literal, so a user's text never becomes code.
    """
    if isinstance(value, str):
        escaped_bytes = _UNSAFE_BYTE_PATTERN.sub(_escape_byte, value.encode(errors="replace"))
        return f'"{escaped_bytes.decode()}"'
    if isinstance(value, Mapping):
        fields = [
            f"[{format_lua_literal(key)}] = {format_lua_literal(item)}"
            for key, item in value.items()
        ]
        return "{" + ", ".join(fields) + "}"
    if isinstance(value, Sequence):
        return "{" + ", ".join(map(format_lua_literal, value)) + "}"
    return repr(value).lower()


def _escape_byte(match: re.Match[bytes]) -> bytes:
    """Return the decimal escape of `match`. Three digits keep a following digit separate."""
    return b"\\%03d" % ord(match[0])
