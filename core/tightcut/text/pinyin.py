"""Compare Chinese characters by their Mandarin readings, and find homophones of glossary terms."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate, product

from rapidfuzz.distance import Levenshtein

from tightcut.text.chinese import convert_to_simplified
from tightcut.text.language import Language
from tightcut.text.words import fold_text

_TONE_DIGITS = "1234"
# In a shorter syllable, another letter is another sound altogether, as in "de" and "le".
_MIN_INEXACT_SYLLABLE_LETTERS = 3
_SHORT_TERM_CHARACTERS = 2
_CONTEXT_CHARACTERS = 8  # On each side of a match. That is enough to find its word boundaries.


def has_similar_reading(character: str, other_character: str) -> bool:
    """Return whether a recognizer could confuse two characters, such as 臨 (lin) and 零 (ling).

    Their readings may differ in tone, and in one letter.
    """
    for syllable, other in product(_get_syllables(character), _get_syllables(other_character)):
        max_distance = int(max(len(syllable), len(other)) >= _MIN_INEXACT_SYLLABLE_LETTERS)
        if Levenshtein.distance(syllable, other) <= max_distance:
            return True
    return False


def find_homophone_terms(
    words: Sequence[str], terms: Iterable[str], language: Language
) -> Iterator[tuple[range, str]]:
    """Yield each range of `words` that has a homophone of one of `terms`, with its corrected text.

    The ranges may overlap. Only terms of two or more Chinese characters are searched for.
    """
    terms_by_onset = defaultdict(list)  # By their first two syllables.
    folded_terms = set()
    for term in terms:
        if len(term) >= _SHORT_TERM_CHARACTERS and not term.isascii():
            folded_terms.add(fold_text(term))
            for onset in product(*map(_get_syllables, term[:2])):
                terms_by_onset[onset].append(term)
    if not terms_by_onset:
        return

    text = "".join(words)
    word_offsets = [0, *accumulate(map(len, words))]
    for start in range(len(text) - 1):
        onsets = product(*map(_get_syllables, text[start : start + 2]))
        for term in sorted({term for onset in onsets for term in terms_by_onset.get(onset, ())}):
            stop = start + len(term)
            is_term = fold_text(text[start:stop]) in folded_terms
            if stop > len(text) or is_term or not _is_misheard_term(text, start, term, language):
                continue
            first_index = bisect_right(word_offsets, start) - 1
            stop_index = bisect_right(word_offsets, stop - 1)
            prefix = text[word_offsets[first_index] : start]
            suffix = text[stop : word_offsets[stop_index]]
            yield range(first_index, stop_index), prefix + term + suffix


def _is_misheard_term(text: str, start: int, term: str, language: Language) -> bool:
    """Return whether the speaker said `term` where `text` has other characters from `start` on.

    Two syllables are often alike by chance, so a term of that length needs the same tones, and
    cannot replace a function word or a part of an existing word.
    """
    stop = start + len(term)
    replacements = [
        (character, reading)
        for character, written, reading in zip(
            text[start:stop], term, _get_term_readings(term), strict=True
        )
        if fold_text(character) != fold_text(written)
    ]
    is_short = len(term) == _SHORT_TERM_CHARACTERS
    needs_tones = is_short or len(replacements) == len(term)
    for character, reading in replacements:
        if needs_tones and reading not in _get_readings(character):
            return False
        if reading.rstrip(_TONE_DIGITS) not in _get_syllables(character):
            return False
    replaced_characters = {fold_text(character) for character, _ in replacements}
    if replaced_characters & language.negations:
        return False
    word_offsets = _find_dictionary_offsets(text, start, stop)
    if is_short:
        is_function_word = replaced_characters & (language.stop_words | language.cardinals.keys())
        return not is_function_word and word_offsets.issuperset(range(start, stop + 1))
    return not word_offsets.isdisjoint(range(start + 1, stop))


def _find_dictionary_offsets(text: str, start: int, stop: int) -> set[int]:
    """Return the offsets in `text`, near `start` to `stop`, that lie inside no existing word."""
    import rjieba

    context_start = max(0, start - _CONTEXT_CHARACTERS)
    context = convert_to_simplified(text[context_start : stop + _CONTEXT_CHARACTERS])
    # With its hidden Markov model, jieba would make a word of a misrecognition too.
    return set(accumulate(map(len, rjieba.cut(context, hmm=False)), initial=context_start))


@cache
def _get_term_readings(term: str) -> list[str]:
    """Return the reading that each character has in `term`, or "" for one of another script."""
    from pypinyin import Style, lazy_pinyin

    return lazy_pinyin(term, Style.TONE3, errors=lambda text: [""] * len(text))


@cache
def _get_readings(character: str) -> frozenset[str]:
    """Return the readings of `character` with tones, such as "shi4". Other scripts have none."""
    from pypinyin import Style, pinyin

    readings = pinyin(character, Style.TONE3, heteronym=True, errors="ignore")
    return frozenset(readings[0] if readings else ())


@cache
def _get_syllables(character: str) -> frozenset[str]:
    """Return the readings of `character` without tones."""
    return frozenset(reading.rstrip(_TONE_DIGITS) for reading in _get_readings(character))
