"""Recovers word times from subtitles that repeat a caption to highlight each word in turn."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from tightcut.speech.formats.repair import UNKNOWN_TIME_S
from tightcut.speech.formats.subtitle_cues import SubtitleCue, strip_subtitle_markup
from tightcut.text.words import has_unspaced_script

_HIGHLIGHT_PATTERN = re.compile(r"<(u|b|i|c|font|span)\b[^<>]*>([^<>]*)</\1>", re.IGNORECASE)


class _HighlightedCue(NamedTuple):
    """A cue with the position of its highlight.

    Attributes:
        cue: The original cue.
        text: The lines of `cue`, joined and without markup.
        highlight: The highlighted range of `compact_text`, which is empty if there is none.
    """

    cue: SubtitleCue
    text: str
    highlight: range

    @property
    def compact_text(self) -> str:
        """The text without whitespace, which some programs move along with the highlight."""
        return _remove_whitespace(self.text)


def has_word_highlights(cues: Sequence[SubtitleCue]) -> bool:
    """Return whether any of `cues` repeats a caption with the highlight further on."""
    highlighted_cues = (cue for cue in map(_parse_highlight, cues) if cue.highlight)
    return any(
        cue.compact_text == next_cue.compact_text and cue.highlight.stop < next_cue.highlight.stop
        for cue, next_cue in pairwise(highlighted_cues)
    )


def convert_highlights_to_word_cues(cues: list[SubtitleCue]) -> list[SubtitleCue]:
    """Return cues that have each word of `cues` once, with the times of its highlight."""
    highlighted_cues = [_parse_highlight(cue) for cue in cues]
    word_cues: list[SubtitleCue] = []
    for repetitions in _group_by_caption(highlighted_cues):
        word_cues += _split_caption(repetitions)
    return word_cues


def _parse_highlight(cue: SubtitleCue) -> _HighlightedCue:
    """Locate the highlight of `cue`, which is the content of its last styling tag."""
    body = " ".join(cue.lines)
    highlight = range(0)
    if matches := list(_HIGHLIGHT_PATTERN.finditer(body)):
        last_match = matches[-1]
        offset = _count_visible_characters(body[: last_match.start()])
        length = _count_visible_characters(last_match[2])
        if length > 0:
            highlight = range(offset, offset + length)
    return _HighlightedCue(cue, strip_subtitle_markup(body), highlight)


def _group_by_caption(cues: Sequence[_HighlightedCue]) -> list[list[_HighlightedCue]]:
    """Split `cues` into the repetitions of each caption.

    A highlight that does not advance starts a new caption, because the text was spoken again.
    """
    groups: list[list[_HighlightedCue]] = []
    max_highlight_stop = 0
    for cue in cues:
        has_restarted = 0 < cue.highlight.stop <= max_highlight_stop
        if not groups or cue.compact_text != groups[-1][0].compact_text or has_restarted:
            groups.append([])
            max_highlight_stop = 0
        groups[-1].append(cue)
        max_highlight_stop = max(max_highlight_stop, cue.highlight.stop)
    return groups


def _split_caption(repetitions: Sequence[_HighlightedCue]) -> Iterator[SubtitleCue]:
    """Yield a cue for each highlighted word in `repetitions`, and untimed cues for other text."""
    first_cue = repetitions[0].cue
    if not any(repetition.highlight for repetition in repetitions):
        yield first_cue._replace(end_s=repetitions[-1].cue.end_s)
        return

    text = repetitions[0].text
    text_offsets = [offset for offset, character in enumerate(text) if not character.isspace()]
    untimed_cue = first_cue._replace(start_s=UNKNOWN_TIME_S, end_s=UNKNOWN_TIME_S)
    parts: list[SubtitleCue] = []
    consumed_length = 0
    for cue, _, highlight in repetitions:
        if not highlight:
            continue
        start_offset = max(consumed_length, text_offsets[highlight.start])
        stop_offset = text_offsets[highlight.stop - 1] + 1
        if stop_offset <= consumed_length:  # This is a later syllable of the previous word.
            parts[-1] = parts[-1]._replace(end_s=cue.end_s)
            continue
        if not has_unspaced_script(text[start_offset:stop_offset]):  # Extend to whole words.
            start_offset = max(consumed_length, text.rfind(" ", 0, start_offset) + 1)
            stop_offset = f"{text} ".index(" ", stop_offset)
        parts.append(untimed_cue._replace(lines=[text[consumed_length:start_offset]]))
        parts.append(cue._replace(lines=[text[start_offset:stop_offset]]))
        consumed_length = stop_offset
    parts.append(untimed_cue._replace(lines=[text[consumed_length:]]))
    yield from (part for part in parts if part.lines[0].strip())


def _count_visible_characters(marked_up_text: str) -> int:
    return len(_remove_whitespace(strip_subtitle_markup(marked_up_text)))


def _remove_whitespace(text: str) -> str:
    return "".join(text.split())
