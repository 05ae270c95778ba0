"""Score the similarity of two phrases by a Levenshtein distance over words and their synonyms."""

import re
from collections.abc import Hashable, Iterator, Sequence
from itertools import accumulate, pairwise

import regex

from tightcut.text.chinese import convert_to_simplified
from tightcut.text.language import Language, guess_language
from tightcut.text.synonyms import SynonymGroupId, Synonyms, SynonymSource, load_synonyms
from tightcut.text.words import (
    CHINESE_JAPANESE_CLASS,
    has_kana,
    has_southeast_asian_script,
    has_unspaced_script,
    normalize_word,
    split_words,
)

# The number of words whose distance deltas are stored as the bits of one integer.
_BLOCK_SIZE_WORDS = 4096
_MAX_SYNONYM_WORDS = 5

# The weight of the boost for short phrases falls from 1 to 0 between these lengths.
_FULL_BOOST_WORDS = 2
_NO_BOOST_WORDS = 8
# Raises the score of two-word phrases that have one word in common from 0.5 to 0.7.
_BOOST_FACTOR = 0.8

_MIN_STEM_LETTERS = 3
_MAX_SUFFIX_LETTERS = 3
_SNOWBALL_LANGUAGE_NAMES = {
    "en": "english",
    "de": "german",
    "fr": "french",
    "es": "spanish",
    "pt": "portuguese",
    "it": "italian",
    "nl": "dutch",
    "ru": "russian",
}

_INNER_HYPHEN_OR_SLASH_PATTERN = re.compile(r"(?<=\w)[-‐–/](?=\w)")
_CHINESE_JAPANESE_RUN_PATTERN = regex.compile(f"[{CHINESE_JAPANESE_CLASS}]+")


def similarity(a: str, b: str, *, synonyms: SynonymSource = None, plain: bool = False) -> float:
    """Return the similarity of two phrases, from 0 (nothing in common) to 1 (equivalent).

    The score is based on the Levenshtein distance over words, in which substituting a synonym is
    free. Case, accents and punctuation are ignored, and word order is significant.

    Args:
        a: A phrase in any language. Japanese is split by character, and other unspaced scripts
            by dictionary.
        b: The phrase to compare with `a`.
        synonyms: The path of a synonym file that extends the built-in synonyms.
        plain: If True, return 1 - distance / length, over all words of the longer phrase. If False,
            ignore stop words but never negations, and raise the score of phrases that have fewer
            than eight words and equally many negations.

    Returns:
        The score. Two phrases without words score 1.

    Raises:
        TightcutError: The file at `synonyms` cannot be read, or contains no synonyms.

    Example:
        >>> similarity("a big dog", "A large dog!")
        1.0
        >>> similarity("red van", "red bus", plain=True)
        0.5
    """
    synonyms = load_synonyms(synonyms)
    words = segment_words(a)
    other_words = segment_words(b)
    if plain:
        words, other_words = _merge_synonym_phrases(words, other_words, synonyms)
        return compute_word_similarity(words, other_words, synonyms)
    language = guess_language(words + other_words)
    return compute_adjusted_similarity(words, other_words, synonyms, language)


def compute_adjusted_similarity(
    words: list[str], other_words: list[str], synonyms: Synonyms, language: Language
) -> float:
    """Return the default score of `similarity` for the segmented `words` and `other_words`.

    The stop words of `language` are ignored, unless one of the phrases has no other words.
    """
    words, other_words = _merge_synonym_phrases(words, other_words, synonyms)
    content_words = [word for word in words if word not in language.stop_words]
    other_content_words = [word for word in other_words if word not in language.stop_words]
    if content_words and other_content_words:
        words = content_words
        other_words = other_content_words
    score = compute_word_similarity(words, other_words, synonyms)
    if _count_negations(words, language) != _count_negations(other_words, language):
        return score
    word_count = max(len(words), len(other_words))
    boost_weight = (_NO_BOOST_WORDS - word_count) / (_NO_BOOST_WORDS - _FULL_BOOST_WORDS)
    boost_weight = min(1, max(0, boost_weight))
    return score + _BOOST_FACTOR * boost_weight * score * (1 - score)


def compute_word_similarity(
    words: Sequence[str], other_words: Sequence[str], synonyms: Synonyms
) -> float:
    """Return 1 - edit distance / longer length, for the normalized `words` and `other_words`."""
    distance = compute_edit_distance(words, other_words, synonyms)
    return 1 - distance / max(len(words), len(other_words), 1)


def compute_edit_distance(
    words: Sequence[str], other_words: Sequence[str], synonyms: Synonyms
) -> int:
    """Return the Levenshtein distance from `words` to `other_words`, where `synonyms` are equal.

    This is the block-based form of Myers's bit-parallel algorithm (1999), which takes linear
    memory. The distance matrix has a column for each of `words` and a row for each of
    `other_words`. Adjacent cells differ by +1, 0 or -1, so a column of one block is stored as two
    bit vectors, of its positive and its negative deltas.
    """
    # The horizontal deltas along the row above the current block.
    row_deltas = [1] * len(words)
    for block_start in range(0, len(other_words), _BLOCK_SIZE_WORDS):
        block = other_words[block_start : block_start + _BLOCK_SIZE_WORDS]
        row_masks = _compute_row_masks(block, synonyms)
        last_row = len(block) - 1
        all_rows = (1 << len(block)) - 1
        vertical_plus = all_rows
        vertical_minus = 0
        for column, word in enumerate(words):
            equal = row_masks.get(word, 0)
            for group in synonyms.get_groups(word):
                equal |= row_masks.get(group, 0)
            incoming_delta = row_deltas[column]
            x_vertical = equal | vertical_minus  # Xv in the paper.
            if incoming_delta < 0:
                equal |= 1
            x_horizontal = (((equal & vertical_plus) + vertical_plus) ^ vertical_plus) | equal

            horizontal_plus = (vertical_minus | ~(x_horizontal | vertical_plus)) & all_rows
            horizontal_minus = vertical_plus & x_horizontal
            row_deltas[column] = (horizontal_plus >> last_row) - (horizontal_minus >> last_row)

            horizontal_plus <<= 1
            horizontal_minus <<= 1
            if incoming_delta > 0:
                horizontal_plus |= 1
            elif incoming_delta < 0:
                horizontal_minus |= 1
            vertical_plus = (horizontal_minus | ~(x_vertical | horizontal_plus)) & all_rows
            vertical_minus = horizontal_plus & x_vertical
    return len(other_words) + sum(row_deltas)


def has_same_stem(word: str, other_word: str, language: Language) -> bool:
    """Return whether the normalized `word` and `other_word` have one stem in `language`."""
    # Words with one stem differ only in their suffix. This test usually avoids loading nltk.
    prefix_length = max(_MIN_STEM_LETTERS, min(len(word), len(other_word)) - _MAX_SUFFIX_LETTERS)
    if word[:prefix_length] != other_word[:prefix_length]:
        return False
    if language.code not in _SNOWBALL_LANGUAGE_NAMES:
        return False

    from nltk.stem.snowball import SnowballStemmer

    stemmer = SnowballStemmer(_SNOWBALL_LANGUAGE_NAMES[language.code])
    return bool(stemmer.stem(word) == stemmer.stem(other_word))


def segment_words(text: str) -> list[str]:
    """Return the normalized words of `text`, as `split_dictionary_words` finds them."""
    return [word for word in map(normalize_word, split_dictionary_words(text)) if word]


def split_dictionary_words(text: str) -> list[str]:
    """Split `text` like `split_words`, but also at hyphens and slashes, and Chinese into words."""
    words: list[str] = []
    if has_unspaced_script(text):
        text = _CHINESE_JAPANESE_RUN_PATTERN.sub(_insert_word_spaces, text)
    for chunk in _INNER_HYPHEN_OR_SLASH_PATTERN.sub(" ", text).split():
        if chunk.isalnum() and not has_southeast_asian_script(chunk):
            words.append(chunk)
        else:
            words += split_words(chunk)
    return words


def find_chinese_word_offsets(text: str) -> list[int]:
    """Return the offsets of the word boundaries in the Chinese `text`, including both ends."""
    import rjieba

    # The dictionary is Simplified.
    return [0, *accumulate(map(len, rjieba.cut(convert_to_simplified(text))))]


def _insert_word_spaces(run_match: regex.Match[str]) -> str:
    """Return the Chinese or Japanese text in `run_match` with spaces around its words."""
    run = run_match[0]
    if has_kana(run):
        return f" {' '.join(run)} "
    words = (run[start:stop] for start, stop in pairwise(find_chinese_word_offsets(run)))
    return f" {' '.join(words)} "


def _count_negations(words: list[str], language: Language) -> int:
    return sum(map(language.negations.__contains__, words))


def _compute_row_masks(block: Sequence[str], synonyms: Synonyms) -> dict[Hashable, int]:
    """Map each word of `block`, and each of its synonym groups, to a bit mask of its positions."""
    row_masks: dict[Hashable, int] = {}
    for row, word in enumerate(block):
        for key in (word, *synonyms.get_groups(word)):
            row_masks[key] = row_masks.get(key, 0) | 1 << row
    return row_masks


def _merge_synonym_phrases(
    words: list[str], other_words: list[str], synonyms: Synonyms
) -> tuple[list[str], list[str]]:
    """Merge each phrase, such as "New York", into one word if the other list has its synonym."""
    phrases = _find_thesaurus_phrases(words, synonyms)
    other_phrases = _find_thesaurus_phrases(other_words, synonyms)
    groups = _collect_groups(phrases - other_phrases, synonyms)
    other_groups = _collect_groups(other_phrases - phrases, synonyms)
    common_groups = groups & other_groups
    if not common_groups:
        return words, other_words
    phrases_to_merge = {
        phrase for phrase in phrases | other_phrases if synonyms.get_groups(phrase) & common_groups
    }
    return _merge_phrases(words, phrases_to_merge), _merge_phrases(other_words, phrases_to_merge)


def _iter_phrases(words: list[str], start: int) -> Iterator[tuple[int, str]]:
    """Yield the stop index and the letters of each phrase at `words[start]`, longest first."""
    for stop in range(min(start + _MAX_SYNONYM_WORDS, len(words)), start, -1):
        yield stop, "".join(words[start:stop])


def _find_thesaurus_phrases(words: list[str], synonyms: Synonyms) -> set[str]:
    """Return the concatenated runs of `words` that belong to a group of `synonyms`."""
    phrases = (phrase for start in range(len(words)) for _, phrase in _iter_phrases(words, start))
    return set(filter(synonyms.get_groups, phrases))


def _collect_groups(phrases: set[str], synonyms: Synonyms) -> set[SynonymGroupId]:
    return {group for phrase in phrases for group in synonyms.get_groups(phrase)}


def _merge_phrases(words: list[str], phrases: set[str]) -> list[str]:
    """Return `words` with each occurrence of one of `phrases` concatenated, longest match first."""
    merged_words = []
    start = 0
    while start < len(words):
        for stop, phrase in _iter_phrases(words, start):
            if phrase in phrases:
                merged_words.append(phrase)
                start = stop
                break
        else:
            merged_words.append(words[start])
            start += 1
    return merged_words
