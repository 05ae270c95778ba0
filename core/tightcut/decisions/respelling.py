"""Comparison of transcribed words with the user's corrected text."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Indel

from tightcut.text.words import join_words, normalize_word, split_words


class _WordGroup(NamedTuple):
    """Consecutive transcribed words, and the corrected words that correspond to them."""

    transcribed_indices: list[int]
    corrected_words: list[str]


def iter_respellings(transcribed_words: Sequence[str], text: str) -> Iterator[tuple[range, str]]:
    """Yield each range of `transcribed_words` that differs in `text`, with its text there."""
    for indices, corrected_words in _align_words(transcribed_words, split_words(text)):
        if corrected_words != [transcribed_words[index] for index in indices]:
            yield range(indices[0], indices[-1] + 1), join_words(corrected_words)


def _align_words(
    transcribed_words: Sequence[str], corrected_words: Sequence[str]
) -> list[_WordGroup]:
    """Partition both sequences into corresponding groups, one word to one word where possible.

    An inserted or deleted word joins the previous group or, at the very start, the next group.
    """
    opcodes = Indel.opcodes(
        [normalize_word(word) for word in transcribed_words],
        [normalize_word(word) for word in corrected_words],
    )
    groups = [_WordGroup([], [])]  # Collects the insertions and deletions at the very start.
    transcribed_index = 0
    corrected_index = 0
    for transcribed_start, corrected_start, match_length in opcodes.as_matching_blocks():
        removed_indices = list(range(transcribed_index, transcribed_start))
        added_words = list(corrected_words[corrected_index:corrected_start])
        if len(removed_indices) == len(added_words):
            groups += _pair_words(removed_indices, added_words)
        elif removed_indices and added_words:
            groups.append(_WordGroup(removed_indices, added_words))
        else:
            groups[-1] = _concatenate_groups(groups[-1], _WordGroup(removed_indices, added_words))

        transcribed_index = transcribed_start + match_length
        corrected_index = corrected_start + match_length
        groups += _pair_words(
            range(transcribed_start, transcribed_index),
            corrected_words[corrected_start:corrected_index],
        )
    if len(groups) > 1:
        groups[:2] = [_concatenate_groups(groups[0], groups[1])]
    return groups


def _pair_words(indices: Sequence[int], words: Sequence[str]) -> list[_WordGroup]:
    return [_WordGroup([index], [word]) for index, word in zip(indices, words, strict=True)]


def _concatenate_groups(first: _WordGroup, second: _WordGroup) -> _WordGroup:
    return _WordGroup(
        first.transcribed_indices + second.transcribed_indices,
        first.corrected_words + second.corrected_words,
    )
