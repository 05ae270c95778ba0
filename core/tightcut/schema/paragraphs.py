"""Grouping of words into lines and paragraphs for reading, with or without punctuation."""

from collections.abc import Iterator, Sequence

from tightcut.schema.transcript import Word, find_sentence_ranges

_PARAGRAPH_PAUSE_S = 1.0  # A longer pause starts a new paragraph.
_MIN_PARAGRAPH_WORDS = 12  # A pause does not end a shorter paragraph.
_FULL_PARAGRAPH_WORDS = 60  # A paragraph of this length takes no more lines.
_MIN_LINE_WORDS = 8  # Applies only to the lines that are split off a long sentence.
_MAX_LINE_WORDS = 60
_PAUSE_DECIMALS = 2  # Pauses that are equal at this precision count as tied.


def split_into_paragraphs(words: Sequence[Word]) -> list[list[range]]:
    """Return the paragraphs of `words`, each as the ranges of word indices of its lines.

    A paragraph ends at a change of speaker, at a long pause, or when it has many words.
    """
    paragraphs: list[list[range]] = []
    for line in split_into_lines(words):
        if not paragraphs or _should_end_paragraph(words, paragraphs[-1][0].start, line.start):
            paragraphs.append([])
        paragraphs[-1].append(line)
    return paragraphs


def split_into_lines(words: Sequence[Word]) -> Iterator[range]:
    """Yield the range of indices of each sentence of `words`, or of each part of a long one.

    A sentence of more than _MAX_LINE_WORDS words is split at its longest pauses.
    """
    for sentence in find_sentence_ranges(words):
        start_index = sentence.start
        while sentence.stop - start_index > _MAX_LINE_WORDS:
            stop_index = _find_line_break(words, start_index)
            yield range(start_index, stop_index)
            start_index = stop_index
        yield range(start_index, sentence.stop)


def _should_end_paragraph(words: Sequence[Word], start_index: int, stop_index: int) -> bool:
    """Return whether the paragraph that starts at `start_index` ends before `stop_index`."""
    if words[stop_index].speaker != words[stop_index - 1].speaker:
        return True
    word_count = stop_index - start_index
    if word_count >= _FULL_PARAGRAPH_WORDS:
        return True
    has_long_pause = _get_pause_before(words, stop_index) > _PARAGRAPH_PAUSE_S
    return has_long_pause and word_count >= _MIN_PARAGRAPH_WORDS


def _find_line_break(words: Sequence[Word], start_index: int) -> int:
    """Return the stop index for the line at `start_index`: the last of the longest pauses."""
    stop_indices = range(start_index + _MIN_LINE_WORDS, start_index + _MAX_LINE_WORDS + 1)
    return max(
        reversed(stop_indices),
        key=lambda index: round(_get_pause_before(words, index), _PAUSE_DECIMALS),
    )


def _get_pause_before(words: Sequence[Word], word_index: int) -> float:
    return words[word_index].start - words[word_index - 1].end
