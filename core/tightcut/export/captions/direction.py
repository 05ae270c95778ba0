"""Marks the captions that read from right to left, as Hebrew, Arabic, Persian and Urdu do."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from tightcut.export.captions.segmentation import Cue

# libass and most SubRip players lay out each line from left to right, whatever it contains. They
# do follow an explicit embedding.
_RIGHT_TO_LEFT_EMBEDDING = "\u202b"
_POP_DIRECTIONAL_FORMATTING = "\u202c"
_DIRECTIONS_BY_BIDI_CLASS = {"L": "ltr", "R": "rtl", "AL": "rtl"}


def mark_right_to_left_lines(cues: Sequence[Cue], *, is_webvtt: bool) -> list[Cue]:
    """Return `cues` with direction marks around each line that a player would otherwise misorder.

    A cue reads from right to left if most of its letters do, or if it has such letters and most
    letters of all `cues` do. `is_webvtt` is whether the player takes a line's direction from its
    first letter.
    """
    texts = ["".join(cue.lines) for cue in cues]
    if "rtl" not in map(_get_direction, set("".join(texts))):
        return list(cues)
    counts_by_cue = [Counter(map(_get_direction, text)) for text in texts]
    is_mostly_rtl = sum(counts["rtl"] - counts["ltr"] for counts in counts_by_cue) > 0
    marked_cues = []
    for cue, counts in zip(cues, counts_by_cue, strict=True):
        if counts["rtl"] > (0 if is_mostly_rtl else counts["ltr"]):
            lines = tuple(_mark_line(line, is_webvtt=is_webvtt) for line in cue.lines)
            marked_cues.append(replace(cue, lines=lines))
        else:
            marked_cues.append(cue)
    return marked_cues


def _get_direction(character: str) -> str | None:
    """Return "ltr" or "rtl" if `character` is a letter, and None if it has no direction."""
    return _DIRECTIONS_BY_BIDI_CLASS.get(unicodedata.bidirectional(character))


def _mark_line(line: str, *, is_webvtt: bool) -> str:
    """Return `line` in a right-to-left embedding, unless it is shown correctly without one."""
    directions = list(map(_get_direction, line))
    if is_webvtt:
        is_shown_correctly = next(filter(None, directions), None) == "rtl"
    else:
        is_shown_correctly = directions[0] == directions[-1] == "rtl" and "ltr" not in directions
    if is_shown_correctly:
        return line
    return f"{_RIGHT_TO_LEFT_EMBEDDING}{line}{_POP_DIRECTIONAL_FORMATTING}"
