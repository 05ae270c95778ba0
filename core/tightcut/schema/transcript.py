"""The spoken words with their times, and functions that search and group them."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from tightcut.schema.spans import TIME_DECIMALS
from tightcut.text.words import is_sentence_end, join_words

_DEFAULT_MIN_WORD_DURATION_S = 0.002


class Word(Struct, frozen=True, omit_defaults=True):
    """One spoken word.

    Unlike those of a `Span`, its times are not validated. The words of different speakers may
    overlap.

    Attributes:
        text: The word as transcribed, with its punctuation. A final "-" marks a word that the
            speaker broke off.
        start: The start in seconds of source time.
        end: The end in seconds of source time.
        speaker: The name of the speaker, if it is known.
        estimated: Whether the times were interpolated from those of a caption.
        spelling: The text that captions show in place of `text`, or None to show `text`. It is
            empty if the spelling of an earlier word covers this word too.
    """

    text: str
    start: float
    end: float
    speaker: str | None = None
    estimated: bool = False
    spelling: str | None = None

    @property
    def middle(self) -> float:
        """The midpoint in seconds. The word counts as removed if a cut contains this time."""
        return (self.start + self.end) / 2


class Flag(Struct, frozen=True):
    """A span that the user should check. It becomes a marker in a timeline.

    Attributes:
        start: The start in seconds of source time.
        end: The end in seconds of source time.
        kind: The category of the problem. docs/problems.md lists the values.
        note: The explanation that the user reads.
    """

    start: float
    end: float
    kind: str
    note: str


class Transcript(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """The speech of a recording, verbatim.

    Attributes:
        language: The ISO 639-1 code of the spoken language, such as "en", if it is known.
        words: The words in spoken order.
        flags: The spans in which the transcription may be wrong.
        notes: Sentences for the summary of this run. A transcript file does not store them.
    """

    language: str | None = None
    words: tuple[Word, ...]
    flags: tuple[Flag, ...] = ()
    notes: tuple[str, ...] = ()


class WordFinder:
    """An index that finds words by the times of their midpoints.

    Where speakers overlap, the midpoints are not in the order of the words.
    """

    def __init__(self, words: Sequence[Word]) -> None:
        midpoints_s = [word.middle for word in words]
        self._indices_by_time = sorted(range(len(words)), key=midpoints_s.__getitem__)
        self._sorted_midpoints_s = sorted(midpoints_s)

    def find_word_range(self, start_s: float, end_s: float) -> range:
        """Return the smallest range of indices with all words from `start_s` to `end_s` seconds.

        If there is no such word, the range is empty and starts where one would be inserted.
        """
        start_rank = bisect_left(self._sorted_midpoints_s, start_s)
        stop_rank = bisect_left(self._sorted_midpoints_s, end_s)
        word_indices = self._indices_by_time[start_rank:stop_rank]
        if not word_indices:
            return range(start_rank, start_rank)
        return range(min(word_indices), max(word_indices) + 1)


def find_sentence_ranges(
    words: Sequence[Word],
    min_pause_s: float = math.inf,
    sentence_end_mask: Sequence[bool] | None = None,
) -> list[range]:
    """Return the range of word indices of each sentence.

    Args:
        words: The words in spoken order. A change of speaker always ends a sentence.
        min_pause_s: A pause of at least this many seconds also ends a sentence.
        sentence_end_mask: Whether each word ends a sentence. By default, its punctuation decides.
    """
    if not words:
        return []
    ends_sentence = sentence_end_mask or [is_sentence_end(word.text) for word in words]
    start_indices = [0]
    for index, (previous_word, word) in enumerate(pairwise(words), start=1):
        if (
            ends_sentence[index - 1]
            or word.speaker != previous_word.speaker
            or word.start - previous_word.end >= min_pause_s
        ):
            start_indices.append(index)
    return [range(start, stop) for start, stop in pairwise([*start_indices, len(words)])]


def iter_spelling_ranges(words: Sequence[Word]) -> Iterator[range]:
    """Yield ranges of indices that partition `words` into the units that captions show.

    A unit is one word, or a word with a spelling and the following words that it covers.
    """
    start_index = 0
    for index in range(1, len(words)):
        continues_spelling = words[index].spelling == "" and words[start_index].spelling
        if not continues_spelling:
            yield range(start_index, index)
            start_index = index
    if words:
        yield range(start_index, len(words))


def join_spellings(words: Iterable[Word]) -> str:
    """Return the text of `words`, with each spelling in place of the words that it covers."""
    return join_words(word.text if word.spelling is None else word.spelling for word in words)


def resolve_word_overlaps(
    words: Sequence[Word],
    get_priority: Callable[[int], int],
    min_duration_s: float = _DEFAULT_MIN_WORD_DURATION_S,
) -> list[Word]:
    """Return the words without overlaps, so that a cut can separate any two of them.

    Args:
        words: The words in spoken order.
        get_priority: Returns the priority of the word at an index. Those of adjacent words differ
            by at most 1. The word with the lower priority gives up an overlap, and words of equal
            priority split it evenly.
        min_duration_s: The minimum duration of each returned word, in seconds.
    """
    resolved: list[Word] = []
    for index, word in enumerate(words):
        start_s = word.start
        if resolved and start_s < resolved[-1].end:
            previous_word = resolved[-1]
            overlap_s = min(previous_word.end, word.end - min_duration_s) - start_s
            previous_word_fraction = (1 + get_priority(index - 1) - get_priority(index)) / 2
            boundary_s = start_s + previous_word_fraction * overlap_s
            start_s = round(max(boundary_s, previous_word.start + min_duration_s), TIME_DECIMALS)
            resolved[-1] = replace(previous_word, end=start_s)
        end_s = max(word.end, round(start_s + min_duration_s, TIME_DECIMALS))
        resolved.append(replace(word, start=start_s, end=end_s))
    return resolved
