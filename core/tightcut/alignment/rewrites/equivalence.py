"""Decide whether, and in what way, spoken tokens are equivalent to written ones.

The tokens in this module are normalized strings.
"""

import re
from collections.abc import Sequence
from functools import cache
from typing import Literal, NamedTuple

from rapidfuzz.fuzz import ratio

from tightcut.text.language import Language
from tightcut.text.numbers import convert_to_digits, is_numeral
from tightcut.text.phonetics import compute_consonant_key
from tightcut.text.similarity import has_same_stem
from tightcut.text.synonyms import Synonyms
from tightcut.text.verbalization import CURRENCY_SYMBOLS

# How spoken words match written ones. Each example has the spoken form first.
MatchType = Literal[
    "exact",  # "café" and "Cafe,"
    "contraction",  # "going to" and "gonna"
    "compound",  # "git hub" and "GitHub"
    "number",  # "five dollars" and "$5"
    "misheard",  # "cooper netties" and "Kubernetes"
    "inflection",  # "tests" and "test"
    "synonym",  # "big" and "large"
    "reworded",  # "came up with" and "devised"
    "negated",  # "not cheap" and "costly"
    "moved",  # The written words are in a moved passage.
    "added",  # The written words were not spoken.
]

# The lowest result of `score_similarity`, from 0 to 100, that is evidence of a match.
MIN_SIMILARITY_SCORE = 64

_MIN_HOMOPHONE_CONSONANT_SCORE = 85
# In a word up to this length, a different vowel usually marks a tense, as in "took" and "take".
_MAX_SHORT_WORD_LETTERS = 5
_COMMON_PREFIX_LETTERS = 3
_VOWEL_PATTERN = re.compile("[aeiou]")


class Rewrite(NamedTuple):
    """The sorted indices of some old tokens, and of the new tokens that are written for them."""

    old_indices: list[int]
    new_indices: list[int]


class EquivalenceMatcher:
    """Compares old and new tokens by spelling, pronunciation, meaning and numeric value.

    Attributes:
        language: The language of the tokens.
        synonyms: The thesaurus.
        units: The words and symbols that may follow a number.
        encode_consonants: `compute_consonant_key`, cached for one alignment.
        is_numeral: `is_numeral` for `language`, cached for one alignment.
    """

    def __init__(self, language: Language, synonyms: Synonyms) -> None:
        self.language = language
        self.synonyms = synonyms
        self.units = language.units | set(CURRENCY_SYMBOLS + "%°")
        self.encode_consonants = cache(compute_consonant_key)
        self.is_numeral = cache(lambda token: is_numeral(token, language))

    def classify_match(self, old_tokens: Sequence[str], new_tokens: Sequence[str]) -> MatchType:
        """Return how `old_tokens` match `new_tokens`, given that the two are aligned."""
        old_letters = "".join(old_tokens)
        new_letters = "".join(new_tokens)
        if old_letters == new_letters:
            return "compound"
        if self.has_negation(old_tokens) and not self.has_negation(new_tokens):
            return "negated"
        if all(map(self.can_occur_in_number, [*old_tokens, *new_tokens])):
            old_digits = convert_to_digits(old_tokens, self.language)
            new_digits = convert_to_digits(new_tokens, self.language)
            is_same_number = old_digits == new_digits and self.has_numeral(old_tokens)
            return "number" if is_same_number else "reworded"
        if has_same_stem(old_letters, new_letters, self.language):
            return "inflection"
        if self.synonyms.are_synonyms(old_letters, new_letters):
            return "synonym"
        return "misheard" if self._are_homophones(old_tokens, new_tokens) else "reworded"

    def is_respelled(self, old_tokens: Sequence[str], new_tokens: Sequence[str]) -> bool:
        """Return whether `new_tokens` are certainly another spelling of `old_tokens`.

        One word that replaces one similar word is not certain: the speaker may have misspoken.
        """
        match_type = self.classify_match(old_tokens, new_tokens)
        if match_type == "misheard":
            return len(old_tokens) > len(new_tokens)
        return match_type in ("compound", "number")

    def is_weak_match(self, old_tokens: Sequence[str], new_tokens: Sequence[str]) -> bool:
        """Return whether the aligned `old_tokens` and `new_tokens` are only loosely similar.

        That is, they have neither a prefix, their consonants, a meaning nor a numeral in common.
        """
        old_letters = "".join(old_tokens)
        new_letters = "".join(new_tokens)
        if old_letters[:_COMMON_PREFIX_LETTERS] == new_letters[:_COMMON_PREFIX_LETTERS]:
            return False
        if self.encode_consonants(old_letters) == self.encode_consonants(new_letters):
            old_starts_with_vowel = _VOWEL_PATTERN.match(old_letters) is not None
            new_starts_with_vowel = _VOWEL_PATTERN.match(new_letters) is not None
            if old_starts_with_vowel == new_starts_with_vowel:
                return False
        if self.synonyms.are_synonyms(old_letters, new_letters):
            return False
        if len(new_letters) <= len(old_tokens):
            return False  # The new letters are initials.
        return not (self.has_numeral(old_tokens) and self.has_numeral(new_tokens))

    def score_similarity(self, old_letters: str, new_letters: str) -> float:
        """Return the mean similarity of the spelling and the consonants of both, from 0 to 100."""
        spelling_score = ratio(old_letters, new_letters)
        old_consonants = self.encode_consonants(old_letters)
        new_consonants = self.encode_consonants(new_letters)
        if not old_consonants and not new_consonants:
            return spelling_score
        return (spelling_score + ratio(old_consonants, new_consonants)) / 2

    def has_negation(self, tokens: Sequence[str]) -> bool:
        """Return whether any of `tokens` is a negation."""
        return not self.language.negations.isdisjoint(tokens)

    def has_numeral(self, tokens: Sequence[str]) -> bool:
        """Return whether any of `tokens` is a numeral."""
        return any(map(self.is_numeral, tokens))

    def can_occur_in_number(self, token: str) -> bool:
        """Return whether `token` is a numeral, a unit, or a connector such as "point"."""
        return (
            token in self.units
            or token in self.language.number_connectors
            or self.is_numeral(token)
        )

    def _are_homophones(self, old_tokens: Sequence[str], new_tokens: Sequence[str]) -> bool:
        """Return whether a recognizer could have written `old_tokens` for `new_tokens`."""
        old_letters = "".join(old_tokens)
        new_letters = "".join(new_tokens)
        # Many short, common words are similar, so those must be listed as homophones.
        is_new_low_content = self.language.low_content_words.issuperset(new_tokens)
        if is_new_low_content or self.language.low_content_words.issuperset(old_tokens):
            if any({old_letters, new_letters} <= group for group in self.language.homophones):
                return True
            if is_new_low_content or len(old_tokens) == 1:
                return False

        is_short_word_swap = (
            len(old_tokens) == len(new_tokens) and len(old_letters) <= _MAX_SHORT_WORD_LETTERS
        )
        if is_short_word_swap and _strip_vowels(old_letters) == _strip_vowels(new_letters):
            return False
        consonant_score = ratio(
            self.encode_consonants(old_letters), self.encode_consonants(new_letters)
        )
        return (
            consonant_score >= _MIN_HOMOPHONE_CONSONANT_SCORE
            and self.score_similarity(old_letters, new_letters) >= MIN_SIMILARITY_SCORE
            and not self.has_negation(new_tokens)
        )


def _strip_vowels(letters: str) -> str:
    return _VOWEL_PATTERN.sub("", letters)
