"""Encodes tokens as strings, so that string algorithms can compare many pairs of spans quickly."""

import unicodedata
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import LCSseq

from tightcut.text.words import has_chinese_or_japanese
from tightcut.tighten.retakes.arrays import FloatArray, IndexArray, compute_offsets
from tightcut.tighten.retakes.boundaries import PhraseBoundaries
from tightcut.tighten.retakes.text_matcher import TextMatcher

# A unit with the full weight of 1 becomes this many characters, and a stop word becomes one.
_CHARACTERS_PER_WEIGHT = 5
_MIN_FACT_CHARACTERS = 2  # Some contrast words, such as "on", are also stop words.
_LETTERS_PER_IDEOGRAPH = 3
_CODE_POINT_BITS = 21
_CODE_POINT_COUNT = 0x110000


class Encoding(NamedTuple):
    """A `text` that represents tokens, and the `offsets` in it of each token boundary."""

    text: str
    offsets: IndexArray

    def count_matches(
        self,
        first_starts: IndexArray,
        first_stops: IndexArray,
        second_starts: IndexArray,
        second_stops: IndexArray,
        scorer: Callable[[str, str], int] = LCSseq.similarity,
    ) -> FloatArray:
        """Return the number of characters that each pair of slices of `text` has in common.

        By default, `scorer` measures the longest common subsequence.
        """
        text = self.text
        bounds = np.column_stack([first_starts, first_stops, second_starts, second_stops])
        counts = [
            scorer(text[first_start:first_stop], text[second_start:second_stop])
            for first_start, first_stop, second_start, second_stop in bounds.clip(0).tolist()
        ]
        return np.array(counts, float)


class EncodedText:
    """The encodings of the tokens of a `matcher`.

    In the weighted ones, each unit's symbol is repeated in proportion to its weight, so a count of
    characters is a weighted count. Editing phrases and backchannels weigh nothing.

    Attributes:
        unit_codes: A number for each unit, which equal units have in common.
        bigram_codes: A number for each unit together with the next one.
        unit_weights: The number of characters of each unit in `weighted`.
        unit_token_indices: The index of each unit's token.
        first_codes: The code of each token's first unit.
        last_codes: The code of each token's last unit.
        units: One character for each unit.
        weighted: The units, weighted.
        bigrams: The bigrams, weighted. Unlike single words, they rarely match by coincidence.
        facts: Only the informative words, negations and contrast words, weighted.
        letters: The spelling, which also matches misrecognized and broken-off words.
    """

    def __init__(self, matcher: TextMatcher, boundaries: PhraseBoundaries) -> None:
        transcript = matcher.transcript
        language = transcript.language
        tokens = matcher.tokens
        unit_offsets = np.array(matcher.unit_offsets)
        self.units = Encoding(matcher.symbols, unit_offsets)
        self.unit_token_indices = np.array(matcher.unit_token_indices, np.int64)
        self.unit_codes = np.fromiter(map(ord, matcher.symbols), np.int64)
        padded_codes = np.append(self.unit_codes, 0)
        self.first_codes = padded_codes[unit_offsets[:-1]]
        self.last_codes = padded_codes[unit_offsets[1:] - 1]
        code_pairs = self.unit_codes << _CODE_POINT_BITS | padded_codes[1:]
        self.bigram_codes = np.unique(code_pairs, return_inverse=True)[1]

        is_weightless = np.array([t.normalized_text in language.backchannels for t in tokens])
        is_weightless[list(boundaries.editing_phrase_indices)] = True
        weights = np.rint(_CHARACTERS_PER_WEIGHT * np.array(matcher.unit_weights)).astype(np.int64)
        self.unit_weights = weights.clip(1) * ~is_weightless[self.unit_token_indices]
        self.weighted = self._encode_units(self.unit_codes, self.unit_weights)
        self.bigrams = self._encode_units(self.bigram_codes, self.unit_weights)

        polar_words = language.negations | language.contrast_words
        is_fact = ~is_weightless & [
            transcript.is_informative(token) or token.normalized_text in polar_words
            for token in tokens
        ]
        fact_weights = weights.clip(_MIN_FACT_CHARACTERS) * is_fact[self.unit_token_indices]
        self.facts = self._encode_units(self.unit_codes, fact_weights)

        spellings = [_expand_letters(token.normalized_text) for token in tokens]
        self.letters = Encoding("".join(spellings), compute_offsets(list(map(len, spellings))))

    def _encode_units(self, codes: IndexArray, repeat_counts: IndexArray) -> Encoding:
        """Return the encoding in which each of `codes` occurs as often as `repeat_counts` says."""
        code_points = np.repeat(codes % _CODE_POINT_COUNT, repeat_counts).astype("<u4")
        text = code_points.tobytes().decode("utf-32-le", "surrogatepass")
        return Encoding(text, compute_offsets(repeat_counts)[self.units.offsets])


def _expand_letters(word: str) -> str:
    """Return `word` with about one character for each of its sounds, in any script."""
    if has_chinese_or_japanese(word):
        return "".join(character * _LETTERS_PER_IDEOGRAPH for character in word)
    return unicodedata.normalize("NFD", word)  # This splits Korean syllables.
