"""Converts SRT and WebVTT to a transcript, with any word times and speakers that they contain."""

import re
from collections.abc import Iterator
from itertools import pairwise

from tightcut.schema.transcript import Transcript, Word
from tightcut.speech.formats.repair import UNKNOWN_TIME_S, assemble_words
from tightcut.speech.formats.subtitle_cues import (
    WORD_TIMESTAMP_PATTERN,
    SubtitleCue,
    parse_cue_timestamp,
    parse_subtitle_cues,
    strip_subtitle_markup,
)
from tightcut.speech.formats.subtitle_highlights import (
    convert_highlights_to_word_cues,
    has_word_highlights,
)
from tightcut.speech.formats.subtitle_speakers import assign_cue_speakers
from tightcut.text.language_codes import parse_language_tag

_LANGUAGE_HEADER_PATTERN = re.compile(r"^Language: *(\S+)", re.MULTILINE)
_MAX_HEADER_LENGTH = 200
# A description of a sound in parentheses, or a dash or ">" that marks a change of speaker.
_ANNOTATION_PATTERN = re.compile(r"^[- ]*\([^()]*\)$|\([A-Z ]{4,}\)|^- ?(?=\D)|^(?:>|&gt;) ")
# A word that wraps at its hyphen, but neither "th-\nthink" nor "pre-\nand post-war".
_WRAPPED_WORD_PATTERN = re.compile(
    r"\b(\w{1,99})-\n(?!\1|(?:and|or|und|oder)\b)(?=\w)", re.IGNORECASE
)


def parse_subtitle_transcript(text: str) -> Transcript | None:
    """Return the transcript in the SRT or WebVTT `text`, or None if `text` has no cues.

    The word times are not repaired, and some may be UNKNOWN_TIME_S.

    Raises:
        ValueError: If a timing line is malformed.
    """
    cues = list(parse_subtitle_cues(text))
    if has_word_highlights(cues):
        cues = convert_highlights_to_word_cues(assign_cue_speakers(cues))
    else:
        cues = assign_cue_speakers(_remove_roll_up_repeats(cues))
    if not cues:
        return None
    fragments = [fragment for cue in cues for fragment in _split_cue(cue)]
    language_match = _LANGUAGE_HEADER_PATTERN.search(text[:_MAX_HEADER_LENGTH])
    return Transcript(
        language=parse_language_tag(language_match[1] if language_match else ""),
        words=tuple(assemble_words(fragments, has_word_spacing=False)),
    )


def _split_cue(cue: SubtitleCue) -> Iterator[Word]:
    """Yield the spoken text of `cue` as fragments, split at any word timestamps."""
    text = "\n".join(_ANNOTATION_PATTERN.sub("", line) for line in cue.lines)
    text = _WRAPPED_WORD_PATTERN.sub(r"\1-", text).replace("\n", " ")
    fields = WORD_TIMESTAMP_PATTERN.split(text)
    fragment_texts = [strip_subtitle_markup(field) for field in fields[0::2]]
    word_starts_s = [parse_cue_timestamp(timestamp) for timestamp in fields[1::2]]
    fragment_times_s = pairwise([cue.start_s, *word_starts_s, cue.end_s])
    for fragment_text, (start_s, end_s) in zip(fragment_texts, fragment_times_s, strict=True):
        # A word timestamp gives the start of a word, but not the end of the previous word.
        if word_starts_s and len(fragment_text.split()) == 1:
            end_s = UNKNOWN_TIME_S
        yield Word(fragment_text, start_s, end_s, cue.speaker, estimated=True)


def _remove_roll_up_repeats(cues: list[SubtitleCue]) -> list[SubtitleCue]:
    """Return `cues` without their repeated lines, if they are roll-up captions.

    In roll-up captions, such as YouTube's, each cue shows the previous line above the new one.
    """
    repeat_mask = [
        strip_subtitle_markup(previous_cue.lines[-1]) == strip_subtitle_markup(cue.lines[0])
        for previous_cue, cue in pairwise(cues)
    ]
    is_mostly_repeated = len(cues) > 1 and sum(repeat_mask) >= len(repeat_mask) / 2
    if not is_mostly_repeated or all(len(cue.lines) == 1 for cue in cues):
        return cues

    deduplicated_cues = [cues[0]]
    for cue, is_repeat in zip(cues[1:], repeat_mask, strict=True):
        new_lines = cue.lines[1:] if is_repeat else cue.lines
        if new_lines:
            deduplicated_cues.append(cue._replace(lines=new_lines))
    return deduplicated_cues
