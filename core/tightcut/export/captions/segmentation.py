"""Groups words into caption cues and lines that are easy to read."""

import math
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from tightcut.schema.transcript import Word
from tightcut.support.ranges import group_adjacent_items
from tightcut.text.language import Language
from tightcut.text.similarity import find_chinese_word_offsets
from tightcut.text.words import (
    classify_punctuation,
    has_chinese_or_japanese,
    has_southeast_asian_script,
    is_sentence_end,
    join_words,
    normalize_word,
    split_words,
)

# The common limits of subtitle guides: two lines of 42 Latin letters or 16 Chinese characters.
MAX_LINE_WIDTH_CHARS = 42.0
_WIDE_CHARACTER_WIDTH = MAX_LINE_WIDTH_CHARS / 16 - 1e-9  # Rounding must not exceed the limit.
MAX_CUE_DURATION_S = 7.0
_MIN_CUE_DURATION_S = 1.0
_MIN_NONZERO_DURATION_S = 0.001
# A cue remains this long after its last word. A shorter gap before the next cue would flicker.
_LINGER_S = 0.3
_MAX_PAUSE_IN_CUE_S = 1.2

# The cost of a break between two words, by its position.
_SENTENCE_BREAK_COST = 0
_CLAUSE_BREAK_COST = 1
_PHRASE_START_BREAK_COST = 3
_WORD_BREAK_COST = 5
_MID_PHRASE_BREAK_COST = 8
_MID_WORD_BREAK_COST = 30
# A pause at the break lowers its cost, up to a pause of _MAX_DISCOUNTED_PAUSE_S.
_PAUSE_DISCOUNT_PER_S = 4
_UNSPACED_PAUSE_DISCOUNT_PER_S = 6
_MAX_DISCOUNTED_PAUSE_S = 0.5

# The cost of a cue, and of each of its defects.
_CUE_COST = 2.0
_SECOND_LINE_COST = 0.5
_SHORT_CUE_COST = 8.0  # For a cue with no duration at all.
_EXTRA_SENTENCE_COST = 3.0
_EXTRA_SPEAKER_COST = 5.0
_UNEVEN_LINES_COST = 11  # For a full line beside an empty one.


@dataclass(frozen=True)
class Cue:
    """One caption, from `start` to `end` seconds of the output.

    `speaker` is None if it is unknown, or if the cue has several speakers.
    """

    start: float
    end: float
    lines: tuple[str, ...]
    speaker: str | None = None


def segment_into_cues(
    words: Sequence[Word],
    language: Language,
    max_end_s: float = math.inf,
    line_width_chars: float = MAX_LINE_WIDTH_CHARS,
) -> list[Cue]:
    """Return the cues for `words` in `language`, in order and without overlap.

    The last cue does not linger beyond `max_end_s`, the duration of the output. Only a single
    word makes a line wider than `line_width_chars` Latin letters.
    """
    short_words = [part for word in words for part in _split_long_word(word, line_width_chars)]
    utterances = group_adjacent_items(
        short_words, lambda group, word: word.start - group[-1].end > _MAX_PAUSE_IN_CUE_S
    )
    cues = [
        cue
        for utterance in utterances
        for cue in _CueSegmenter(utterance, language, line_width_chars).segment()
    ]
    return _extend_display_times(cues, max_end_s)


def compute_display_width(text: str) -> float:
    """Return the width of `text` on screen, in Latin letters."""
    if text.isascii():
        return len(text)
    return sum(map(_get_character_width, text))


def _get_character_width(character: str) -> float:
    if unicodedata.east_asian_width(character) in ("W", "F"):
        return _WIDE_CHARACTER_WIDTH
    # Counting the stacked marks of Thai leaves about 35 letters, the usual limit for its lines.
    return 1 if has_southeast_asian_script(character) or not unicodedata.combining(character) else 0


def _split_long_word(word: Word, line_width_chars: float) -> list[Word]:
    """Split `word` if it is wider than a line, as when a transcript has a phrase as one word.

    Each part gets a fraction of the time in proportion to its length.
    """
    if compute_display_width(word.text) <= line_width_chars:
        return [word]
    texts = split_words(word.text) or [word.text]
    offsets = [0.0, *accumulate(map(len, texts))]
    times_s = [word.start + (word.end - word.start) * offset / offsets[-1] for offset in offsets]
    return [
        Word(text, start_s, end_s, word.speaker)
        for text, (start_s, end_s) in zip(texts, pairwise(times_s), strict=True)
    ]


def _extend_display_times(cues: Sequence[Cue], max_end_s: float) -> list[Cue]:
    """Return `cues`, which have the times of their words, with the times to display them."""
    timed_cues: list[Cue] = []
    for index, cue in enumerate(cues):
        next_start_s = cues[index + 1].start if index + 1 < len(cues) else max_end_s
        start_s = max(cue.start, timed_cues[-1].end if timed_cues else 0.0)
        end_s = max(cue.end + _LINGER_S, start_s + _MIN_CUE_DURATION_S)
        if next_start_s - end_s < _LINGER_S:
            end_s = next_start_s
        # Where speakers overlap, the next cue is delayed until this one has been readable.
        min_end_s = min(cue.end, start_s + _MIN_CUE_DURATION_S)
        end_s = max(end_s, min_end_s, start_s + _MIN_NONZERO_DURATION_S)
        end_s = min(end_s, start_s + MAX_CUE_DURATION_S)
        timed_cues.append(Cue(start_s, end_s, cue.lines, cue.speaker))
    return timed_cues


class _CueSegmenter:
    """Finds the cheapest cue and line breaks for `words` that have no long pause among them.

    A break at index i lies before word i.
    """

    def __init__(self, words: Sequence[Word], language: Language, line_width_chars: float) -> None:
        self._words = words
        self._line_width_chars = line_width_chars
        self._turn_indices = {
            index
            for index in range(1, len(words))
            if words[index].speaker != words[index - 1].speaker
        }
        # In a cue with several speakers, a dash marks the start of each turn.
        self._marked_texts = [
            f"- {word.text}" if index in self._turn_indices else word.text
            for index, word in enumerate(words)
        ]
        space_widths = [
            len(join_words(pair)) - len("".join(pair)) for pair in pairwise(self._marked_texts)
        ]
        widths = [compute_display_width(text) for text in self._marked_texts]
        advances = (width + space for width, space in zip(widths, [*space_widths, 0], strict=True))
        # The edges of each word, if all the words were on one line.
        self._left_edges = [0.0, *accumulate(advances)]
        self._right_edges = [
            left_edge + width for left_edge, width in zip(self._left_edges, widths, strict=False)
        ]
        self._line_stops = [self._find_line_stop(index) for index in range(len(words) + 1)]
        break_costs = _iter_break_costs(words, language, is_unspaced=0 in space_widths)
        self._break_costs = [0.0, *break_costs, 0.0]

    def segment(self) -> list[Cue]:
        """Return the cues, each with the times of its words."""
        cue_stops = self._compute_cue_stops()
        cues = []
        start_index = 0
        while start_index < len(self._words):
            cues.append(self._create_cue(start_index, cue_stops[start_index]))
            start_index = cue_stops[start_index]
        return cues

    def _find_line_stop(self, start_index: int) -> int:
        """Return the break at which a line from `start_index` is full. It has at least one word."""
        max_right_edge = self._left_edges[start_index] + self._line_width_chars
        min_stop_index = min(start_index + 1, len(self._words))
        return max(min_stop_index, bisect_right(self._right_edges, max_right_edge))

    def _compute_cue_stops(self) -> list[int]:
        """Return the best end of a cue that starts at each word, by dynamic programming."""
        words = self._words
        break_costs = self._break_costs
        word_count = len(words)
        min_costs = [math.inf] * word_count + [0.0]  # Of all the cues from each word on.
        cue_stops = [word_count] * word_count
        starts_s = [*(word.start for word in words), math.inf]

        for start_index in reversed(range(word_count)):
            first_line_stop = self._line_stops[start_index]
            max_end_s = starts_s[start_index] + MAX_CUE_DURATION_S - _LINGER_S
            cue_cost = _CUE_COST
            for stop_index in range(start_index + 1, self._line_stops[first_line_stop] + 1):
                if words[stop_index - 1].end > max_end_s and stop_index > start_index + 1:
                    break
                cost = min_costs[stop_index] + break_costs[stop_index] + cue_cost
                duration_s = starts_s[stop_index] - starts_s[start_index]
                if duration_s < _MIN_CUE_DURATION_S:
                    cost += _SHORT_CUE_COST * (1 - duration_s / _MIN_CUE_DURATION_S)
                # The search for a line break is slow, so skip it for a cue that has lost already.
                if stop_index > first_line_stop and cost < min_costs[start_index]:
                    line_break_cost, _ = self._find_line_break(start_index, stop_index)
                    cost += _SECOND_LINE_COST + line_break_cost / 2
                if cost < min_costs[start_index]:
                    min_costs[start_index] = cost
                    cue_stops[start_index] = stop_index
                if break_costs[stop_index] == _SENTENCE_BREAK_COST:
                    is_turn = stop_index in self._turn_indices
                    cue_cost += _EXTRA_SPEAKER_COST if is_turn else _EXTRA_SENTENCE_COST
        return cue_stops

    def _find_line_break(self, start_index: int, stop_index: int) -> tuple[float, int]:
        """Return the cost and the index of the best break of a cue into two similar lines."""
        edge_sum = self._left_edges[start_index] + self._right_edges[stop_index - 1]
        candidates = []
        for index in range(start_index + 1, self._line_stops[start_index] + 1):
            if self._line_stops[index] >= stop_index:
                imbalance = (2 * self._left_edges[index] - edge_sum) / self._line_width_chars
                cost = self._break_costs[index] + _UNEVEN_LINES_COST * imbalance**2
                candidates.append((cost, index))
        return min(candidates)

    def _create_cue(self, start_index: int, stop_index: int) -> Cue:
        """Return the cue of the words from `start_index` to before `stop_index`."""
        words = self._words[start_index:stop_index]
        turn_indices = [
            index for index in range(start_index + 1, stop_index) if index in self._turn_indices
        ]
        if turn_indices:
            texts = self._marked_texts[start_index:stop_index]
            speaker = None
        else:
            texts = [word.text for word in words]
            speaker = words[0].speaker
        break_index = self._choose_line_break(start_index, stop_index, turn_indices)
        if break_index is None:
            lines = [join_words(texts)]
        else:
            first_line_length = break_index - start_index
            lines = [join_words(texts[:first_line_length]), join_words(texts[first_line_length:])]
        return Cue(words[0].start, words[-1].end, tuple(lines), speaker)

    def _choose_line_break(
        self, start_index: int, stop_index: int, turn_indices: Sequence[int]
    ) -> int | None:
        """Return where a cue's second line starts: at one of `turn_indices` if both lines fit."""
        first_line_stop = self._line_stops[start_index]
        for index in turn_indices:
            if index <= first_line_stop and self._line_stops[index] >= stop_index:
                return index
        if stop_index <= first_line_stop:
            return None
        _, break_index = self._find_line_break(start_index, stop_index)
        return break_index


def _iter_break_costs(
    words: Sequence[Word], language: Language, *, is_unspaced: bool
) -> Iterator[float]:
    """Yield the cost of a break between each two of `words`.

    `is_unspaced` is whether they are in a script without spaces, such as Chinese.
    """
    is_stop_word = [normalize_word(word.text) in language.stop_words for word in words]
    mid_word_indices = _find_mid_word_breaks(words) if is_unspaced else set()
    for index, (previous_word, word) in enumerate(pairwise(words), 1):
        pause_s = min(max(word.start - previous_word.end, 0.0), _MAX_DISCOUNTED_PAUSE_S)
        if previous_word.speaker != word.speaker or is_sentence_end(previous_word.text):
            yield _SENTENCE_BREAK_COST
        elif classify_punctuation(previous_word.text) or previous_word.text.endswith(" "):
            yield _CLAUSE_BREAK_COST - pause_s
        elif index in mid_word_indices:
            yield _MID_WORD_BREAK_COST
        elif is_unspaced:
            # In these languages, a particle belongs to the phrase before it.
            cost = _MID_PHRASE_BREAK_COST if is_stop_word[index] else _WORD_BREAK_COST
            yield cost - _UNSPACED_PAUSE_DISCOUNT_PER_S * pause_s
        elif is_stop_word[index - 1]:
            yield _MID_PHRASE_BREAK_COST - _PAUSE_DISCOUNT_PER_S * pause_s
        else:
            cost = _PHRASE_START_BREAK_COST if is_stop_word[index] else _WORD_BREAK_COST
            yield cost - _PAUSE_DISCOUNT_PER_S * pause_s


def _find_mid_word_breaks(words: Sequence[Word]) -> set[int]:
    """Return the breaks among `words` that split a Chinese word, whose characters are separate."""
    text = "".join(word.text for word in words)
    if not has_chinese_or_japanese(text):
        return set()
    segment_ends = set(find_chinese_word_offsets(text))
    word_ends = accumulate(len(word.text) for word in words)
    return {index for index, offset in enumerate(word_ends, 1) if offset not in segment_ends}
