"""Compares the wording of two spans of speech, in any script.

Text is matched in units: word stems, or characters and syllables in languages that join their
words. A unit's weight, from 0 to 1, estimates its information content from its length. Each unit is
encoded as one character, its symbol, so that string algorithms can compare spans.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import regex
from rapidfuzz.distance import Indel

from tightcut.text.verbalization import expand_contraction
from tightcut.text.words import CHINESE_JAPANESE_CLASS, SOUTHEAST_ASIAN_CLASS
from tightcut.tighten.tokens import Token, TokenizedTranscript, encode_as_symbols

# The units that only one of two takes may start with, such as "so" or "and then".
MAX_PREFIX_SKIP_UNITS = 4

_SYLLABLE_CHARACTERS = rf"{CHINESE_JAPANESE_CLASS}\p{{Hangul}}"
_SOUTHEAST_ASIAN_SYLLABLE = f"[{SOUTHEAST_ASIAN_CLASS}]{{1,3}}"
_UNIT_PATTERN = regex.compile(
    f"(?P<syllable>[{_SYLLABLE_CHARACTERS}]|{_SOUTHEAST_ASIAN_SYLLABLE})|[^'{_SYLLABLE_CHARACTERS}]+"
)
_STEM_LETTERS = 5  # A word of this length has the full weight of 1.
_WORDS_PER_SYLLABLE = 0.6
_SYLLABLE_WEIGHT = 0.4
_STOP_WORD_WEIGHT = 0.2

_MAX_PREFIX_UNITS = 14
_MAX_PREFIX_GAP_UNITS = 3
_MAX_PREFIX_GAP_WEIGHT = 2
_MAX_LENGTH_RATIO = 1.5  # Of a second take to the first.
# A final match is a coincidence if the gap before it has more units than this times its weight.
_MAX_GAP_UNITS_PER_WEIGHT = 8
_SENTINEL_SYMBOL = chr(0x10FFFF)

# A run of equal symbols: its offset in the first string, its offset in the second, and its length.
type _MatchingBlock = tuple[int, int, int]


class PrefixMatch(NamedTuple):
    """The extent to which two spans start with the same words.

    Attributes:
        word_count: The number of matching words. A syllable counts as a fraction of a word.
        weight: The weight of the matching units.
        skipped_weight: The weight of the units among them that only one span has.
        start_indices: The token index in each span at which the match starts.
    """

    word_count: float
    weight: float
    skipped_weight: float
    start_indices: tuple[int, int]


class TextSimilarity(NamedTuple):
    """How a first span recurs in a second, up to the last word that both have.

    Attributes:
        matched_weight: The weight of the first span that is repeated.
        unmatched_weight: The weight of the first span that is not repeated.
        second_stop_index: The token index after the last repeated word, in the second span.
    """

    matched_weight: float
    unmatched_weight: float
    second_stop_index: int


class _Unit(NamedTuple):
    stem: str
    word_count: float
    weight: float


class TextMatcher:
    """Compares spans of `tokens`. All token indices refer to that list.

    Attributes:
        symbols: The symbol of each unit. Synonyms have the same symbol.
        unit_offsets: The index of each token's first unit, and finally the number of units.
        unit_token_indices: The index of each unit's token.
        unit_weights: The weight of each unit.
    """

    def __init__(self, transcript: TokenizedTranscript, tokens: Sequence[Token]) -> None:
        self.transcript = transcript
        self.tokens = tokens
        split_into_units = cache(self._split_into_units)
        units_by_token = [split_into_units(token.normalized_text) for token in tokens]
        units = [unit for token_units in units_by_token for unit in token_units]
        self.symbols = encode_as_symbols(unit.stem for unit in units)
        self.unit_offsets = [0, *accumulate(map(len, units_by_token))]
        self.unit_token_indices = [
            index for index, token_units in enumerate(units_by_token) for _ in token_units
        ]
        self._cumulative_word_counts = [0, *accumulate(unit.word_count for unit in units)]
        self.unit_weights = [unit.weight for unit in units]
        self._cumulative_weights = [0, *accumulate(self.unit_weights)]

    def get_symbols(self, start_index: int, stop_index: int) -> str:
        """Return the symbols of `tokens[start_index:stop_index]`."""
        stop_unit = self.unit_offsets[min(stop_index, len(self.tokens))]
        return self.symbols[self.unit_offsets[start_index] : stop_unit]

    def get_informative_symbols(self, tokens: Iterable[Token]) -> set[str]:
        """Return the symbols of the informative words among `tokens`.

        This looks tokens up by word index, so the matcher must cover the full transcript.
        """
        return {
            symbol
            for token in filter(self.transcript.is_informative, tokens)
            for symbol in self.get_symbols(token.index, token.index + 1)
        }

    def sum_weights(self, start_index: int, stop_index: int) -> float:
        """Return the total weight of `tokens[start_index:stop_index]`."""
        weights = self._cumulative_weights
        return weights[self.unit_offsets[stop_index]] - weights[self.unit_offsets[start_index]]

    def match_prefix(self, first_range: range, second_start_index: int) -> PrefixMatch:
        """Return how far the tokens in `first_range` start like those at `second_start_index`."""
        first_origin = self.unit_offsets[first_range.start]
        second_origin = self.unit_offsets[second_start_index]
        first_limit = min(first_origin + _MAX_PREFIX_UNITS, self.unit_offsets[first_range.stop])
        second_limit = second_origin + _MAX_PREFIX_UNITS + _MAX_PREFIX_GAP_UNITS
        blocks = _find_matching_blocks(
            self.symbols[first_origin:first_limit], self.symbols[second_origin:second_limit]
        )

        word_count = weight = skipped_weight = 0.0
        start_indices = (first_range.start, second_start_index)
        # The cursors are the unit indices after the previous block.
        first_cursor = first_origin
        second_cursor = second_origin
        for first_offset, second_offset, length in blocks:
            first_unit = first_origin + first_offset
            second_unit = second_origin + second_offset
            gap_length = max(first_unit - first_cursor, second_unit - second_cursor)
            gap_weight = max(
                self._sum_unit_weights(first_cursor, first_unit),
                self._sum_unit_weights(second_cursor, second_unit),
            )
            is_first_block = word_count == 0
            max_gap_length = MAX_PREFIX_SKIP_UNITS if is_first_block else _MAX_PREFIX_GAP_UNITS
            if gap_length > max_gap_length or gap_weight > _MAX_PREFIX_GAP_WEIGHT:
                break
            if is_first_block:
                token_indices = self.unit_token_indices
                start_indices = (token_indices[first_unit], token_indices[second_unit])
            first_cursor = first_unit + length
            second_cursor = second_unit + length
            word_counts = self._cumulative_word_counts
            word_count += word_counts[first_cursor] - word_counts[first_unit]
            weight += self._sum_unit_weights(first_unit, first_cursor)
            skipped_weight += gap_weight
        return PrefixMatch(word_count, weight, skipped_weight, start_indices)

    def compute_similarity(self, first_range: range, second_start_index: int) -> TextSimilarity:
        """Return how the tokens in `first_range` recur in those from `second_start_index` on."""
        first_origin = self.unit_offsets[first_range.start]
        second_origin = self.unit_offsets[second_start_index]
        first_symbols = self.get_symbols(first_range.start, first_range.stop)
        second_length = int(_MAX_LENGTH_RATIO * len(first_symbols)) + 2 * MAX_PREFIX_SKIP_UNITS
        second_symbols = self.symbols[second_origin : second_origin + second_length]
        blocks = _find_matching_blocks(first_symbols, second_symbols)
        if not blocks:
            return TextSimilarity(0, 0, second_start_index)
        self._trim_coincidental_blocks(blocks, first_origin)

        unmatched_weight = 0.0
        first_cursor = first_origin
        second_cursor = second_origin
        for first_offset, second_offset, length in blocks:
            removed_units = range(first_cursor, first_origin + first_offset)
            first_cursor = removed_units.stop + length
            second_cursor = second_origin + second_offset + length
            unmatched_weight += self._sum_unmatched_weights(removed_units, second_symbols)
        return TextSimilarity(
            matched_weight=self._sum_unit_weights(first_origin, first_cursor) - unmatched_weight,
            unmatched_weight=unmatched_weight,
            second_stop_index=self.unit_token_indices[second_cursor - 1] + 1,
        )

    def _trim_coincidental_blocks(self, blocks: list[_MatchingBlock], first_origin: int) -> None:
        """Remove the final `blocks` that weigh too little for the gap before them.

        `first_origin` is the unit index at which the first span starts. One block always remains.
        """
        while len(blocks) > 1:
            previous_first_offset, previous_second_offset, previous_length = blocks[-2]
            first_offset, second_offset, length = blocks[-1]
            distance = max(
                first_offset - previous_first_offset, second_offset - previous_second_offset
            )
            start_unit = first_origin + first_offset
            weight = self._sum_unit_weights(start_unit, start_unit + length)
            if distance - previous_length <= weight * _MAX_GAP_UNITS_PER_WEIGHT:
                return
            blocks.pop()

    def _sum_unmatched_weights(self, unit_range: range, second_symbols: str) -> float:
        """Return the weight of the unmatched units in `unit_range`.

        A unit that occurs elsewhere in `second_symbols` was only reordered, so it counts half.
        """
        weights = []
        for unit in unit_range:
            factor = 0.5 if self.symbols[unit] in second_symbols else 1.0
            weights.append(factor * self._sum_unit_weights(unit, unit + 1))
        return sum(weights)

    def _sum_unit_weights(self, start_unit: int, stop_unit: int) -> float:
        return self._cumulative_weights[stop_unit] - self._cumulative_weights[start_unit]

    def _split_into_units(self, normalized_text: str) -> list[_Unit]:
        """Return the units of the token that has the given `normalized_text`."""
        transcript = self.transcript
        words = expand_contraction(normalized_text)
        matches = [match for word in words for match in _UNIT_PATTERN.finditer(word)]
        is_optional = normalized_text in transcript.language.optional_modifiers
        units = []
        for match in matches:
            text = match[0]
            is_stop_word = is_optional or text in transcript.stop_words
            if match["syllable"]:
                weight = _STOP_WORD_WEIGHT if is_stop_word else _SYLLABLE_WEIGHT
                units.append(_Unit(text, _WORDS_PER_SYLLABLE, weight))
            else:
                max_weight = _STOP_WORD_WEIGHT if is_stop_word else 1
                length_weight = len(text) / _STEM_LETTERS if text.isalpha() else 1
                weight = min(max_weight, length_weight)
                units.append(_Unit(self._compute_stem(text), 1 / len(matches), weight))
        return units

    def _compute_stem(self, word: str) -> str:
        """Return a key that `word` has in common with its inflections and its synonyms."""
        canonical_word = self.transcript.language.canonical_paraphrases.get(word, word)
        if synonym_groups := self.transcript.synonyms.get_groups(canonical_word):
            return str(min(synonym_groups))
        return canonical_word[:_STEM_LETTERS] if canonical_word.isalpha() else canonical_word


def _find_matching_blocks(first_symbols: str, second_symbols: str) -> list[_MatchingBlock]:
    """Return the blocks of a longest common subsequence of the two strings, in order.

    The strings are matched in reverse, so that a tie goes to the earliest of `second_symbols`.
    """
    # Without the sentinel, a common suffix would be matched first.
    padded_symbols = second_symbols + _SENTINEL_SYMBOL
    reversed_blocks = Indel.opcodes(first_symbols[::-1], padded_symbols[::-1]).as_matching_blocks()
    first_length = len(first_symbols)
    second_length = len(padded_symbols)
    return [
        (first_length - first_offset - length, second_length - second_offset - length, length)
        for first_offset, second_offset, length in reversed(reversed_blocks)
        if length > 0
    ]
