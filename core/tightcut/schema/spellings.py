"""Undo the punctuation and the capitals that spellings have only because of a deletion."""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from tightcut.schema.transcript import Word
from tightcut.support.ranges import group_sorted_indices
from tightcut.text.words import COMMA_CHARACTERS, SENTENCE_END_CHARACTERS

_FINAL_PUNCTUATION_CHARACTERS = COMMA_CHARACTERS + SENTENCE_END_CHARACTERS + "…—"


def revert_spellings_around_deletions(
    words: Sequence[Word], deleted_indices: Iterable[int], is_cut: Callable[[int], bool]
) -> tuple[Word, ...]:
    """Return `words` with the transcribed punctuation and case around each deletion that stays.

    Args:
        words: The words, whose spellings assume that all of `deleted_indices` are cut.
        deleted_indices: The indices of the words that the text of the spellings lacks.
        is_cut: Returns whether the word at an index is really cut.
    """
    reverted_words = list(words)
    for deletion in group_sorted_indices(deleted_indices):
        if all(map(is_cut, deletion)):
            continue
        if deletion.start > 0:
            spelled_index = deletion.start - 1
            while spelled_index > 0 and words[spelled_index].spelling == "":
                spelled_index -= 1  # An earlier word's spelling covers this one.
            reverted_words[spelled_index] = _revert_final_punctuation(
                reverted_words[spelled_index], words[deletion.start - 1].text
            )
        if deletion.stop < len(words):
            reverted_words[deletion.stop] = _revert_initial_case(words[deletion.stop])
    return tuple(reverted_words)


def _revert_final_punctuation(word: Word, last_text: str) -> Word:
    """Return `word` with a spelling that ends in the punctuation of `last_text`."""
    if not word.spelling:
        return word
    punctuation = last_text.removeprefix(last_text.rstrip(_FINAL_PUNCTUATION_CHARACTERS))
    stem = word.spelling.rstrip(_FINAL_PUNCTUATION_CHARACTERS)
    return replace(word, spelling=stem + punctuation)


def _revert_initial_case(word: Word) -> Word:
    """Return `word` with a spelling whose first letter has the case of that of its text."""
    if not word.spelling or word.spelling[0].casefold() != word.text[:1].casefold():
        return word
    if any(map(str.isupper, word.spelling[1:])):  # A name such as "GitHub".
        return word
    return replace(word, spelling=word.text[0] + word.spelling[1:])
