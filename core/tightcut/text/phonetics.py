"""Approximate phonetic keys, derived from English spelling, for matching misrecognized words."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from anyascii import anyascii
from rapidfuzz.fuzz import ratio

from tightcut.text.words import concatenate_normalized_words, normalize_word

# Both tables merge similar consonants, such as "b" and "p". The first also deletes the vowels.
_CONSONANT_KEY_TABLE = str.maketrans("bvdgqcjzm", "pftkkkssn", "aeiouyhw")
_PHONETIC_KEY_TABLE = str.maketrans("bvdgqcjzmw", "pftkkkssna", "h'.")
# Merges only letters that can spell one sound, as in "Stephen" and "Steven".
_EXACT_CONSONANT_TABLE = str.maketrans("vqcz", "fkks")
# A vowel, or an "h", "w" or "y" that is no consonant where it stands.
_NON_CONSONANT_PATTERN = re.compile("[aeiou']|(?<=.)[hy]|w(?![aeiouy])")

# Doubled letters, and letter groups that are not pronounced as they are spelled.
_IRREGULAR_SPELLING_PATTERN = re.compile(r"(.)\1|ph|ght|ck|s?c(?=[eiy])|g(?=[eiy])|t?ch|tio|x|^kn")
_REGULAR_SPELLINGS = {"ph": "f", "ght": "t", "x": "ks", "kn": "n", "ck": "k", "g": "j"}
# A silent "e", and the "r" of "super", which many speakers omit.
_SILENT_LETTER_PATTERN = re.compile(
    r"(?<=[aeiouy][^aeiouy])e$|(?<=[aeiouy][^aeiouy]{2})e$|(?<=[aeiou])r+(?![aeiouyr])"
)
_VOWEL_RUN_PATTERN = re.compile("[aeiouy]+")
# Group 1 matches a back vowel. The other alternative matches a front vowel.
_FINAL_VOWEL_PATTERN = re.compile("(ow?|u)$|(?:y|ie?|ee)$")
_REPEATED_LETTER_PATTERN = re.compile(r"(.)\1+")
# The boundary inside "GitHub", "open-source" or "Node.js".
_SUBWORD_BOUNDARY_PATTERN = re.compile(r"(?<=[a-z])(?=[A-Z])|[-.]")
_KEY_VOWEL_PATTERN = re.compile("[aio]")
_NON_FINAL_KEY_VOWEL_PATTERN = re.compile("[io](?=.)")
# The phonetic score that confusable words need, by the least length of their key. A shorter key is
# similar by chance, and one syllable's key is equal for "took" and "take".
_MIN_CONFUSABLE_SCORES = ((6, 0.7), (5, 0.8), (4, 1.0))


class PhoneticSimilarity(NamedTuple):
    """The similarity of two phrases.

    Attributes:
        phonetic_score: The similarity of their phonetic keys, from 0 to 1.
        spelling_score: The similarity of their letters, from 0 to 1.
        has_same_consonants: Whether their phonetic keys differ in vowels only.
    """

    phonetic_score: float
    spelling_score: float
    has_same_consonants: bool

    @property
    def mean_score(self) -> float:
        """The mean of `phonetic_score` and `spelling_score`."""
        return (self.phonetic_score + self.spelling_score) / 2


def compute_phonetic_similarity(
    words: Sequence[str], other_words: Sequence[str]
) -> PhoneticSimilarity:
    """Compare `words` with `other_words`, regardless of where each is split into words."""
    key = compute_phonetic_key(words)
    other_key = compute_phonetic_key(other_words)
    letters = concatenate_normalized_words(words)
    other_letters = concatenate_normalized_words(other_words)
    return PhoneticSimilarity(
        phonetic_score=ratio(key, other_key) / 100,
        spelling_score=ratio(letters, other_letters) / 100,
        has_same_consonants=strip_key_vowels(key) == strip_key_vowels(other_key),
    )


def compute_romanized_similarity(words: Sequence[str], other_words: Sequence[str]) -> float:
    """Return the similarity, from 0 to 1, of `words` and `other_words` in any script."""
    return compute_phonetic_similarity(
        _convert_to_latin(words), _convert_to_latin(other_words)
    ).mean_score


def count_syllables(words: Sequence[str]) -> int:
    """Return the approximate number of syllables in `words`, which may be in any script."""
    pronounced_words = (_SILENT_LETTER_PATTERN.sub("", word) for word in _convert_to_latin(words))
    return sum(len(_VOWEL_RUN_PATTERN.findall(word)) for word in pronounced_words)


def are_confusable_words(recognized_words: Sequence[str], words: Sequence[str], code: str) -> bool:
    """Return whether speech of `words` in the language `code` can become `recognized_words`."""
    romanized_words = _convert_to_latin(words)
    key_length = len(compute_phonetic_key(romanized_words))
    score = compute_phonetic_similarity(
        _convert_to_latin(recognized_words), romanized_words
    ).phonetic_score
    for min_key_length, min_score in _MIN_CONFUSABLE_SCORES:
        if key_length >= min_key_length and score >= min_score:
            return True
    if code != "en" or not len(recognized_words) == len(words) == 1:
        return False
    return not _find_pronunciations(recognized_words[0]).isdisjoint(_find_pronunciations(words[0]))


def compute_phonetic_key(words: Iterable[str]) -> str:
    """Return one key for the syllables of all `words`, with similar consonants merged."""
    key = "".join(map(_encode_word, words))
    key = _NON_FINAL_KEY_VOWEL_PATTERN.sub("a", key)
    return _REPEATED_LETTER_PATTERN.sub(r"\1", key)


def strip_key_vowels(phonetic_key: str) -> str:
    """Return the consonants of `phonetic_key`, which is a result of `compute_phonetic_key`."""
    return _KEY_VOWEL_PATTERN.sub("", phonetic_key)


def has_exact_consonants(letters: str, other_letters: str) -> bool:
    """Return whether two normalized texts have the same consonants, with "b" distinct from "p"."""
    return _encode_exact_consonants(letters) == _encode_exact_consonants(other_letters)


def is_exact_homophone(word: str, other_word: str) -> bool:
    """Return whether the normalized `word` and `other_word` are two spellings of the same sounds.

    Only their unstressed vowels may differ, which are taken to be all but the first.
    """
    return (
        compute_phonetic_key([word]) == compute_phonetic_key([other_word])
        and has_exact_consonants(word, other_word)
        and _get_first_vowels(word) == _get_first_vowels(other_word)
    )


def compute_consonant_key(word: str) -> str:
    """Return the consonants of the normalized `word`, merged so that homophones are equal."""
    return _normalize_spelling(word).translate(_CONSONANT_KEY_TABLE)


def _convert_to_latin(words: Iterable[str]) -> list[str]:
    """Return `words` normalized and in Latin letters. Chinese characters become pinyin."""
    return [anyascii(normalize_word(word)).lower() for word in words]


def _find_pronunciations(word: str) -> set[str]:
    """Return the phonemes of each pronunciation of the normalized English `word`."""
    pattern = rf"\n{re.escape(word)}(?:\(\d\))? (.+)"
    return set(re.findall(pattern, _read_pronouncing_dictionary()))


@cache
def _read_pronouncing_dictionary() -> str:
    from pocketsphinx import get_model_path

    return Path(get_model_path("en-us/cmudict-en-us.dict")).read_text("utf-8")


@lru_cache(maxsize=2**16)
def _encode_word(word: str) -> str:
    subwords = _SUBWORD_BOUNDARY_PATTERN.split(word)
    return "".join(_encode_syllables(normalize_word(subword)) for subword in subwords)


def _encode_syllables(word: str) -> str:
    """Return the phonetic key of the normalized `word`, with "a" for each run of vowels.

    Only a final vowel is distinguished, by a suffix, so that "Mario" differs from "Maria".
    """
    pronounced = _normalize_spelling(_SILENT_LETTER_PATTERN.sub("", word))
    key = _VOWEL_RUN_PATTERN.sub("a", pronounced.translate(_PHONETIC_KEY_TABLE))
    final_vowel = _FINAL_VOWEL_PATTERN.search(pronounced)
    if final_vowel is None:
        return key
    return key + ("o" if final_vowel[1] else "i")


def _encode_exact_consonants(letters: str) -> str:
    consonants = _NON_CONSONANT_PATTERN.sub("", _normalize_spelling(letters))
    return consonants.translate(_EXACT_CONSONANT_TABLE)


def _get_first_vowels(word: str) -> list[str]:
    return _VOWEL_RUN_PATTERN.findall(word.replace("y", "i"))[:1]


def _normalize_spelling(word: str) -> str:
    """Return `word` spelled as it is pronounced: "phone" as "fone", "cell" as "sel"."""
    return _IRREGULAR_SPELLING_PATTERN.sub(_get_regular_spelling, word)


def _get_regular_spelling(match: re.Match[str]) -> str:
    # The unlisted matches are a doubled letter, which is in group 1, and the sibilants.
    return _REGULAR_SPELLINGS.get(match[0], match[1] or "s")
