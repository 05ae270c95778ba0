"""Look up whether a word exists in a language, and how probable it is."""

import math
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from tightcut.text.language import Language
from tightcut.text.verbalization import CONTRACTIONS
from tightcut.text.words import has_unspaced_script, normalize_word

# Rarity is -log10 of the probability of some words: "set up" has 6, and "super base" has 9.
_UNKNOWN_WORD_RARITY = 9
_UNSPACED_CHARACTER_RARITY = 4.5
_RARE_ENGLISH_WORD_RARITY = 7.5  # That of the rarest words that have a frequency.
# In another language, a word without a frequency may be the most frequent one.
_UNMEASURED_WORD_RARITY = 0
_MAX_FUNCTION_WORD_LETTERS = 3  # For a language that has no list of its function words.
_LOG10_OF_SPHINX_BASE = math.log10(1.0001)
_MAX_SPHINX_HISTORY_WORDS = 2

# Whisper's codes for which simplemma has another.
_DICTIONARY_CODES = {"no": "nb", "bs": "hbs", "hr": "hbs", "sr": "hbs"}


class Vocabulary:
    """The words of `language`, together with the English words that its speakers borrow.

    In a language without a dictionary, every word in its script is assumed to exist.

    Attributes:
        language: The spoken language.
        get_rarity: A cached function from a word to -log10 of its probability, or an estimate.
        is_known: A cached function that returns whether a word exists, in any inflection.
    """

    def __init__(self, language: Language) -> None:
        self.language = language
        self.get_rarity = cache(self._compute_rarity)
        self.is_known = cache(self._is_known)
        self._function_words = {
            *language.low_content_words,
            *language.parts_of_speech,
            *language.fillers,
            *language.negations,
            *(negation.replace("'", "") for negation in language.negations),
            *CONTRACTIONS,
        }

    def is_function_word(self, word: str) -> bool:
        """Return whether `word` is a stop word, a negation, a filler or a form such as "gonna"."""
        if normalize_word(word) in self._function_words:
            return True
        if self.language.stop_words or has_unspaced_script(word):
            return False
        return len(word) <= _MAX_FUNCTION_WORD_LETTERS and word.islower() and self.is_known(word)

    def _is_known(self, word: str) -> bool:
        return self.get_rarity(word) < _UNKNOWN_WORD_RARITY

    def _compute_rarity(self, word: str) -> float:
        if has_unspaced_script(word):
            return _UNSPACED_CHARACTER_RARITY * len(word)
        if self.language.has_english_words and not word.isascii():
            return _UNMEASURED_WORD_RARITY
        word = unicodedata.normalize("NFC", word).replace("’", "'")
        code = self.language.code
        if (rarity := get_measured_rarity(word, code)) is not None:
            return rarity
        is_english = code == "en" or self.language.has_english_words
        if not is_english and _is_in_dictionary(word, code):
            return _UNMEASURED_WORD_RARITY
        if (rarity := get_measured_rarity(word, "en")) is not None:
            return rarity
        is_english_word = _is_in_dictionary(word, "en")
        max_rarity = _RARE_ENGLISH_WORD_RARITY if is_english_word else _UNKNOWN_WORD_RARITY
        return min(compute_english_rarity([word]), max_rarity)


def get_measured_rarity(word: str, code: str) -> float | None:
    """Return -log10 of the frequency of `word` in the language `code`, or None without data."""
    get_frequency = _load_word_frequencies(code)
    frequency = get_frequency(word.lower()) if get_frequency else 0
    return -math.log10(frequency) if frequency else None


def compute_english_rarity(words: Sequence[str]) -> float:
    """Return -log10 of the probability of the phrase `words`, by a trigram model of English.

    The model also knows well-known names. A word that it lacks has a rarity of thousands.
    """
    model = _load_english_model()
    lowercase_words = [word.lower() for word in words]
    # The model takes a word and then its history, latest first.
    ngrams = (
        lowercase_words[index::-1][: _MAX_SPHINX_HISTORY_WORDS + 1] for index in range(len(words))
    )
    return -_LOG10_OF_SPHINX_BASE * float(sum(map(model.prob, ngrams)))


def _is_in_dictionary(word: str, code: str) -> bool:
    """Return whether the language `code` has `word`. It is true if there is no dictionary."""
    import simplemma
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    code = _DICTIONARY_CODES.get(code, code)
    if code not in SUPPORTED_LANGUAGES:
        return True
    return any(simplemma.is_known(text, code, low_memory=True) for text in {word, word.lower()})


@cache
def _load_english_model() -> Any:
    from pocketsphinx import NGramModel, get_model_path

    return NGramModel.readfile(get_model_path("en-us/en-us.lm.bin"))


@cache
def _load_word_frequencies(code: str) -> Callable[[str], float] | None:
    """Return a function from a word to its frequency in the language `code`, if there is data."""
    from spellchecker import SpellChecker

    if code not in SpellChecker.languages():
        return None
    return SpellChecker(code).word_usage_frequency
