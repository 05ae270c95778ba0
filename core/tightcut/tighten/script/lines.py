"""Splits a script into sentences, and into annotations that may not be speech."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from tightcut.support.ranges import group_adjacent_items
from tightcut.text.docx import HEADING_PREFIX
from tightcut.text.words import (
    classify_punctuation,
    is_sentence_end,
    normalize_word,
    split_normalized_words,
    split_words,
)
from tightcut.tighten.aligned_text import AlignedPhrase, get_spoken_tokens
from tightcut.tighten.script.placeholders import PLACEHOLDER_REGEX, is_placeholder

_MAX_TITLE_WORDS = 15
_MAX_TITLE_ROWS = 9  # About four titles, with blank rows between them.

_HEADING = rf"^{HEADING_PREFIX}.*"
# Such as "ANN:", "00:12 Bo:" or "Ann Lee (1:05):".
_SPEAKER_LABEL = (
    r"^[ \t]*(?:\[?\d[\d:.]*\]? )?(?:[A-Z][^\s:,.]* ){0,2}[^\s:,]+(?: \(?[\d:]+\)?)?[:：](?=\s)"
)
# A time, or the number and the times of a subtitle cue.
_TIMESTAMP = r"^[ \t]*(?:\d+\r?\n)?\d+(?::\d\d)+(?:[,.]\d+)?(?: --> .*)?(?=\s|$)"
# Text in brackets or a placeholder, with any possessive and punctuation after it.
_INLINE_ANNOTATION = (
    r"(?:(?<![\w\]])(?:\[+[^][]{1,300}\]+|[(（][^()（）]{1,300}[)）])|【[^】]{1,300}】"
    rf"|[\"“«](?:{PLACEHOLDER_REGEX})[\"”»]|{PLACEHOLDER_REGEX})(?:['’]s)?[.,;:!?。，]*"
)
_ANNOTATION_PATTERN = re.compile(
    f"({_HEADING}|{_SPEAKER_LABEL}|{_TIMESTAMP}|{_INLINE_ANNOTATION})", re.MULTILINE
)


@dataclass
class ScriptLine:
    """A sentence or an annotation of a script.

    Attributes:
        words: The written words, with their punctuation.
        is_annotation: Whether the line is a title, a label or in brackets. Such a line counts as
            speech only if it was spoken.
        aligned_phrases: The line's words, paired with the spoken words that are kept for them.
    """

    words: list[str]
    is_annotation: bool = False
    aligned_phrases: list[AlignedPhrase] = field(default_factory=list)

    @cached_property
    def normalized_words(self) -> list[str]:
        """The normalized `words`, except for those that are only punctuation."""
        return list(filter(None, map(normalize_word, self.words)))

    @property
    def is_redaction(self) -> bool:
        """Whether the line may be a placeholder for words that must be removed."""
        return self.is_annotation and is_placeholder(" ".join(self.words))

    @property
    def token_indices(self) -> list[int]:
        """The word indices of the line's spoken words, in the written order."""
        return [token.index for token in get_spoken_tokens(self.aligned_phrases)]


def split_script_lines(text: str) -> list[ScriptLine]:
    """Split `text`, as `read_script` returns it, into its sentences and annotations."""
    rows = text.strip().splitlines()
    title_row_count = _count_title_rows(rows)
    lines = [_create_annotation(row) for row in rows[:title_row_count]]
    # In a text without punctuation, each line break ends a sentence.
    is_punctuated = any(map(is_sentence_end, split_words(text)))
    paragraph_separator = r"\n\s*\n" if is_punctuated else r"\n"
    body = "\n".join(rows[title_row_count:])
    # The parts alternate between speech and annotations.
    for part_index, part in enumerate(_ANNOTATION_PATTERN.split(body)):
        if part_index % 2 == 0:
            lines += _split_sentences(part, paragraph_separator)
        else:
            lines.append(_create_annotation(part))
    return [line for line in lines if line.words]


def _create_annotation(text: str) -> ScriptLine:
    return ScriptLine(split_words(text.removeprefix(HEADING_PREFIX)), is_annotation=True)


def _split_sentences(text: str, paragraph_separator: str) -> Iterator[ScriptLine]:
    """Yield the sentences of `text`. A match of the regex `paragraph_separator` also ends one."""
    for paragraph in re.split(paragraph_separator, text):
        words = split_words(paragraph)
        for sentence in group_adjacent_items(words, lambda group, _: is_sentence_end(group[-1])):
            yield ScriptLine(sentence)


def _count_title_rows(rows: Sequence[str]) -> int:
    """Return how many of the first `rows` are titles, which only a punctuated text can have."""
    if not any(map(is_sentence_end, rows)):
        return 0
    row_count = 0
    for row, next_row in pairwise(rows):
        if row_count == _MAX_TITLE_ROWS or not _is_title(row, next_row):
            break
        row_count += 1
    return row_count


def _is_title(row: str, next_row: str) -> bool:
    """Return whether `row` is short, ends no sentence, and is not continued by `next_row`."""
    words = row.split()
    if len(split_normalized_words(row)) > _MAX_TITLE_WORDS or any(map(is_sentence_end, words)):
        return False
    is_continued = next_row.lstrip()[:1].islower() or classify_punctuation(row) == "comma"
    has_one_word_per_row = len(words) == len(next_row.split()) == 1
    return not is_continued and not has_one_word_per_row
