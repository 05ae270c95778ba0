"""Load the words that are a stutter when doubled, for languages with no list of function words."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from tightcut.text.language import Language, read_language_resource
from tightcut.text.words import has_chinese_or_japanese, normalize_word, remove_punctuation

_MAX_VOTING_WORDS = 1000
_MIN_DISTINCT_VOTING_WORDS = 3  # Fewer of a language's short words occur in other languages too.


class StutterWords(NamedTuple):
    """The words of one language whose doubling is a stutter, from `normalize_with_accents`.

    Attributes:
        leading: Articles, prepositions and conjunctions, which cannot end a clause.
        ambiguous: Pronouns and other words that can end one clause and start the next.
        initial: Words that fluent speech doubles, but not at the start of a clause.
    """

    leading: frozenset[str]
    ambiguous: frozenset[str]
    initial: frozenset[str]


def normalize_with_accents(word: str) -> str:
    """Return `word` without case and punctuation. Accents stay, so Italian "e" is not "è"."""
    if has_chinese_or_japanese(word):
        return normalize_word(word)
    return remove_punctuation(unicodedata.normalize("NFC", word.lower()))


@cache
def load_stutter_words(code: str) -> StutterWords:
    """Return the lists of the language `code`, which are empty if it has none."""
    tables = read_language_resource("stutters")
    leading, ambiguous, initial = (
        frozenset(map(normalize_with_accents, tables[key].get(code, "").split()))
        for key in StutterWords._fields
    )
    return StutterWords(leading, ambiguous, initial)


def guess_stutter_words(words: Sequence[str], guessed_language: Language) -> StutterWords:
    """Return the lists that best cover `words`, a transcript that names no language.

    `guessed_language` was chosen among the few languages with full lists. Its stop words must cover
    less of `words` for another language to be preferred.
    """
    counts = Counter(map(normalize_with_accents, words[:_MAX_VOTING_WORDS]))
    best_code = guessed_language.code
    best_count = sum(
        count
        for word, count in counts.items()
        if normalize_word(word) in guessed_language.stop_words
    )
    tables = read_language_resource("stutters")
    for code, entries in tables["leading"].items():
        matched_words = counts.keys() & f"{entries} {tables['ambiguous'].get(code, '')}".split()
        match_count = sum(counts[word] for word in matched_words)
        if len(matched_words) >= _MIN_DISTINCT_VOTING_WORDS and match_count > best_count:
            best_code = code
            best_count = match_count
    return load_stutter_words(best_code)
