"""Splits SRT and WebVTT text into cues, tolerating the syntax errors of real files."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from tightcut.support.durations import parse_clock_time

_TIMESTAMP = r"-?(?:\d{1,3}:)?-?\d{1,2}:-?\d{1,2}(?:[.,]-?\d{1,9}|:\d{3})?"
# WebVTT's time of a word inside a cue, such as "<00:00:01.500>".
WORD_TIMESTAMP_PATTERN = re.compile(rf"<({_TIMESTAMP})>")

_TIMING_LINE_PATTERN = re.compile(
    rf"^[ \t]*({_TIMESTAMP})[ \t]*[-–—]{{1,3}} ?>[ \t]*({_TIMESTAMP})(?![:.,]?\w).*$", re.MULTILINE
)
# A line that was meant as a timing line, whether or not it is valid.
_LOOSE_TIMING_LINE_PATTERN = re.compile(
    r"^[^\w\n]{0,9}\d+[:：][\w:.,;-]{4,20} {0,9}(?:[-–—=>→]{2}|→|[-–—] {0,9}\d+:\d+:)", re.MULTILINE
)
_SINGLE_NEWLINE_PATTERN = re.compile(r"[^\n]\n[^\n]")
_BLANK_LINE_PATTERN = re.compile(r"\n[ \t]*\n")
_VTT_METADATA_PATTERN = re.compile(r"(NOTE|STYLE|REGION|WEBVTT)(\s|$)")
_MILLISECOND_SEPARATOR_PATTERN = re.compile(r",|:(?=\d{3}$)")
# A tag that styles subtitles, or an ASS override such as "{\an8}". Other tags, such as "<div>", are
# spoken text.
_MARKUP_PATTERN = re.compile(
    r"</?(?:[biuscv]|font|span|em|strong|lang|ruby|rt)(?:[\s.][^<>]*)?>|\{\\[^{}]*\}", re.IGNORECASE
)
_LINE_BREAK_PATTERN = re.compile(r"\\N|(?i:<br ?/?>)")
# The marks of text direction, and the word joiner with which tightcut escapes markup.
_INVISIBLE_MARK_PATTERN = re.compile("[\u061c\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069]")


class SubtitleCue(NamedTuple):
    """One caption of a subtitle file. Its `lines` may contain markup."""

    start_s: float
    end_s: float
    lines: list[str]
    speaker: str | None = None


def parse_subtitle_cues(text: str) -> Iterator[SubtitleCue]:
    """Yield the non-empty cues of the SRT or WebVTT `text`.

    Raises:
        ValueError: If a timing line is malformed, because its words would join the previous cue.
    """
    _validate_timing_lines(text)
    if not _SINGLE_NEWLINE_PATTERN.search(text):  # Line endings of "\r\r\n" double each newline.
        text = text.replace("\n\n", "\n")
    header, *fields = _TIMING_LINE_PATTERN.split(text)
    is_vtt = "WEBVTT" in header
    raw_cues = list(zip(fields[0::3], fields[1::3], fields[2::3], strict=True))
    for index, (start_timestamp, end_timestamp, body) in enumerate(raw_cues):
        lines = _parse_cue_lines(body, is_vtt=is_vtt, has_next_cue=index + 1 < len(raw_cues))
        if lines:
            start_s = parse_cue_timestamp(start_timestamp)
            end_s = parse_cue_timestamp(end_timestamp)
            yield SubtitleCue(start_s, end_s, lines)


def parse_cue_timestamp(timestamp: str) -> float:
    """Return `timestamp` in seconds, or 0 if it is negative, as it can be in shifted captions."""
    if "-" in timestamp:
        return 0
    return parse_clock_time(_MILLISECOND_SEPARATOR_PATTERN.sub(".", timestamp))


def strip_subtitle_markup(text: str) -> str:
    """Return `text` without styling, word timestamps, escapes, line breaks and direction marks."""
    untagged_text = _MARKUP_PATTERN.sub("", WORD_TIMESTAMP_PATTERN.sub("", text))
    plain_text = html.unescape(_LINE_BREAK_PATTERN.sub(" ", untagged_text))
    return _INVISIBLE_MARK_PATTERN.sub("", plain_text)


def _validate_timing_lines(text: str) -> None:
    """Raise ValueError for the first line of `text` that is a malformed timing line."""
    for match in _LOOSE_TIMING_LINE_PATTERN.finditer(text):
        if not _TIMING_LINE_PATTERN.match(text, match.start()):
            line_number = text.count("\n", 0, match.start()) + 1
            raise ValueError(
                f"the times on line {line_number} are not like 00:01:02,500 --> 00:01:04,000"
            )


def _parse_cue_lines(body: str, *, is_vtt: bool, has_next_cue: bool) -> list[str]:
    """Return the caption's lines in `body`, which is all text from one timing line to the next."""
    blocks = [block.strip().splitlines() for block in _BLANK_LINE_PATTERN.split(body)]
    lines: list[str] = []
    for block in blocks:
        is_metadata = is_vtt and block and _VTT_METADATA_PATTERN.match(block[0])
        if not is_metadata:
            lines += [line.strip() for line in block]
    if has_next_cue and lines and _ends_with_cue_identifier(blocks, lines[-1], is_vtt=is_vtt):
        lines.pop()
    return [line for line in lines if line]


def _ends_with_cue_identifier(blocks: list[list[str]], last_line: str, *, is_vtt: bool) -> bool:
    """Return whether `last_line` of `blocks` is the next cue's number, or its name in WebVTT."""
    last_block = blocks[-1]
    # A number is caption text if it is in the cue's only block and a blank line follows it.
    if last_line.strip("\ufeff").isdigit() and (last_block or len(blocks) > 2):
        return True
    is_isolated_line = len(blocks) > 1 and len(last_block) == 1
    return is_vtt and is_isolated_line and not _VTT_METADATA_PATTERN.match(last_block[0])
