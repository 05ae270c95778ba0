"""Convert a token alignment to links between words, and classify how each link matches."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from tightcut.alignment.rewrites.equivalence import EquivalenceMatcher, MatchType
from tightcut.alignment.rewrites.symbols import SYMBOL_PATTERN
from tightcut.alignment.token_alignment import TokenAlignment
from tightcut.alignment.tokens import IntArray, TokenArrays, TokenizedTexts
from tightcut.text.verbalization import WORD_SYMBOLS
from tightcut.text.words import concatenate_normalized_words, has_unspaced_script


class WordLink(NamedTuple):
    """A group of consecutive new words, and the old words that correspond to it.

    Attributes:
        old_range: The indices of the old words, or None if the new words were added. Words inside
            this range, such as a filler, may still be cut.
        new_range: The indices of the new words.
        match_type: How the kept old words match the new words.
    """

    old_range: range | None
    new_range: range
    match_type: MatchType


def link_words(
    texts: TokenizedTexts, alignment: TokenAlignment, matcher: EquivalenceMatcher
) -> list[WordLink]:
    """Return links that cover the new words of `texts` in order, according to `alignment`."""
    first_old_words, last_old_words = _compute_word_extents(texts, alignment)
    is_word_kept = np.zeros(len(texts.old.words), bool)
    is_word_kept[texts.old.word_indices[alignment.is_kept]] = True

    links = []
    for old_range, new_range in _group_new_words(first_old_words.tolist(), last_old_words.tolist()):
        match_type: MatchType = "added"
        if old_range is not None:
            kept_indices = [index for index in old_range if is_word_kept[index]]
            match_type = _classify_link(texts, kept_indices, new_range, matcher)
        links.append(WordLink(old_range, new_range, match_type))
    return links


def _compute_word_extents(
    texts: TokenizedTexts, alignment: TokenAlignment
) -> tuple[IntArray, IntArray]:
    """Return for each new word the first and the last old word that correspond to any part of it.

    For a word that was added, the first index is greater than the last.
    """
    old_word_indices = texts.old.word_indices
    new_word_indices = texts.new.word_indices
    first_old_words = np.full(len(texts.new.words), len(texts.old.words))
    last_old_words = np.full(len(texts.new.words), -1)

    matched_tokens = np.flatnonzero(alignment.source_indices >= 0)
    matched_new_words = new_word_indices[matched_tokens]
    matched_old_words = old_word_indices[alignment.source_indices[matched_tokens]]
    np.minimum.at(first_old_words, matched_new_words, matched_old_words)
    np.maximum.at(last_old_words, matched_new_words, matched_old_words)

    for old_tokens, new_tokens in alignment.rewrites:
        words = slice(new_word_indices[new_tokens[0]], new_word_indices[new_tokens[-1]] + 1)
        first_old_words[words] = np.minimum(first_old_words[words], old_word_indices[old_tokens[0]])
        last_old_words[words] = np.maximum(last_old_words[words], old_word_indices[old_tokens[-1]])

    for word, old_tokens in alignment.symbol_tokens.items():
        first_old_words[word] = min(first_old_words[word], old_word_indices[old_tokens[0]])
        last_old_words[word] = max(last_old_words[word], old_word_indices[old_tokens[-1]])
    return first_old_words, last_old_words


def _group_new_words(
    first_old_words: list[int], last_old_words: list[int]
) -> list[tuple[range | None, range]]:
    """Group consecutive new words whose old words overlap. Return each old and new range."""
    groups: list[tuple[range | None, range]] = []
    old_range: range | None = None
    new_start = 0
    for word_index, (first, last) in enumerate(zip(first_old_words, last_old_words, strict=True)):
        if first > last:
            old_range = None
            new_start = word_index
        elif old_range is not None and first < old_range.stop and old_range.start <= last:
            old_range = range(min(first, old_range.start), max(last + 1, old_range.stop))
            groups.pop()
        else:
            old_range = range(first, last + 1)
            new_start = word_index
        groups.append((old_range, range(new_start, word_index + 1)))
    return groups


def _classify_link(
    texts: TokenizedTexts, old_indices: list[int], new_range: range, matcher: EquivalenceMatcher
) -> MatchType:
    """Return how the old words at `old_indices` match the new words in `new_range`."""
    is_one_to_one = len(old_indices) == len(new_range) == 1
    if is_one_to_one and texts.old.words[old_indices[0]] == texts.new.words[new_range[0]]:
        return "exact"

    new_words = texts.new.words[new_range.start : new_range.stop]
    old_tokens = _get_word_token_texts(texts, texts.old, old_indices)
    new_tokens = _get_word_token_texts(texts, texts.new, new_range)
    if "".join(old_tokens) != "".join(new_tokens):
        return _classify_different_tokens(old_tokens, new_tokens, new_words, matcher)

    # The tokens are equal. If the letters are not, the tokenizer has expanded a contraction, unless
    # the difference is a symbol such as "&".
    old_words = [texts.old.words[index] for index in old_indices]
    old_letters = concatenate_normalized_words(old_words).replace("'", "")
    new_letters = concatenate_normalized_words(new_words).replace("'", "")
    if old_letters != new_letters and set(WORD_SYMBOLS).isdisjoint("".join(new_words)):
        return "contraction"
    if is_one_to_one or has_unspaced_script(old_letters):
        return "exact"
    return "compound"


def _classify_different_tokens(
    old_tokens: list[str],
    new_tokens: list[str],
    new_words: Sequence[str],
    matcher: EquivalenceMatcher,
) -> MatchType:
    """Return how `old_tokens` match `new_tokens`, which are the tokens of `new_words`."""
    if not new_tokens:
        return "compound"  # The new words consist of symbols, such as "../".
    match_type = matcher.classify_match(old_tokens, new_tokens)
    if match_type != "negated" and any(map(SYMBOL_PATTERN.search, new_words)):
        # The additional old tokens name the symbols, as in "dash f" for "-f".
        common_tokens = [token for token in old_tokens if token in new_tokens]
        if common_tokens == new_tokens:
            return "compound"
    return match_type


def _get_word_token_texts(
    texts: TokenizedTexts, tokens: TokenArrays, word_indices: Sequence[int]
) -> list[str]:
    """Return the normalized texts of those `tokens` that belong to the words at `word_indices`."""
    next_word_indices = [index + 1 for index in word_indices]
    starts, stops = np.searchsorted(tokens.word_indices, [word_indices, next_word_indices])
    return texts.get_token_texts(tokens, chain.from_iterable(map(range, starts, stops)))
