"""Find the spoken names of the symbols in words such as "-f" and "../..", which are not tokens."""

import re
from itertools import takewhile

import numpy as np

from tightcut.alignment.tokens import BoolArray, IntArray, TokenizedTexts
from tightcut.text.verbalization import SPOKEN_SYMBOL_NAMES
from tightcut.text.words import fold_text

_SYMBOL_CLASS = re.escape("".join(SPOKEN_SYMBOL_NAMES))
# Matches a symbol anywhere in a word, except for one at the end that may be punctuation.
SYMBOL_PATTERN = re.compile(rf"[{_SYMBOL_CLASS}](?=.)|^[{_SYMBOL_CLASS}]|[/\\]")
_LEADING_SYMBOLS_PATTERN = re.compile(rf"[\"'“‘(«`]*([{_SYMBOL_CLASS}]+)")
_TRAILING_SYMBOLS_PATTERN = re.compile(r"\w([/\\*|<>^_]+)\W*$")
# These may be punctuation or Markdown emphasis, which is not spoken.
_PROSE_SYMBOLS_PATTERN = re.compile(r"[-.]|--|\.{3,}|[*_]+")

_MAX_NAME_TOKENS_PER_SYMBOL = 2  # As in "forward slash".
_MAX_INTERLEAVED_FILLERS = 2


def match_spoken_symbols(
    texts: TokenizedTexts, first_sources: IntArray, last_sources: IntArray, is_kept: BoolArray
) -> dict[int, list[int]]:
    """Find the dropped old tokens that name the symbols at the ends of new words, and keep them.

    Args:
        texts: The old and the new text.
        first_sources: For each new token, the first old token that corresponds to it, or -1.
        last_sources: For each new token, the last old token that corresponds to it, or -1.
        is_kept: For each old token, whether it is kept. It is updated in place.

    Returns:
        A map from the index of a new word to the sorted old tokens that name its symbols.
    """
    words_with_symbols = {
        word
        for word in set(texts.new.words)
        if _LEADING_SYMBOLS_PATTERN.match(word) or _TRAILING_SYMBOLS_PATTERN.search(word)
    }
    if not words_with_symbols:
        return {}
    names_by_word = {}
    for word_index, word in enumerate(texts.new.words):
        if word not in words_with_symbols:
            continue
        name_indices = []
        for symbols, outward in _list_symbol_runs(texts, word_index, first_sources, last_sources):
            name_indices += _find_symbol_names(texts, symbols, outward, is_kept)
        if name_indices:
            names_by_word[word_index] = sorted(name_indices)
            is_kept[name_indices] = True
    return names_by_word


def _list_symbol_runs(
    texts: TokenizedTexts, word_index: int, first_sources: IntArray, last_sources: IntArray
) -> list[tuple[str, range]]:
    """Return the leading and the trailing symbols of the new word at `word_index`, if any.

    Each run of symbols comes with the old tokens that may name it, nearest first.
    """
    new = texts.new
    old_length = len(texts.old)
    word = new.words[word_index]
    start, stop = np.searchsorted(new.word_indices, [word_index, word_index + 1])
    leading = _LEADING_SYMBOLS_PATTERN.match(word)

    if start == stop:
        # The word has no tokens, so search after the previous word or else before the next one.
        if not leading:
            return []
        if start > 0 and last_sources[start - 1] >= 0:
            return [(leading[1], range(last_sources[start - 1] + 1, old_length))]
        next_source = first_sources[stop] if stop < len(new) else old_length
        return [(leading[1], range(next_source - 1, -1, -1))]

    runs = []
    if leading and first_sources[start] >= 0:
        runs.append((leading[1], range(first_sources[start] - 1, -1, -1)))
    trailing = _TRAILING_SYMBOLS_PATTERN.search(word)
    if trailing and last_sources[stop - 1] >= 0:
        runs.append((trailing[1], range(last_sources[stop - 1] + 1, old_length)))
    return runs


def _find_symbol_names(
    texts: TokenizedTexts, symbols: str, outward: range, is_kept: BoolArray
) -> list[int]:
    """Return the dropped old tokens at the start of `outward` that name `symbols`."""
    old = texts.old
    max_name_count = _MAX_NAME_TOKENS_PER_SYMBOL * len(symbols)
    nearest_indices = outward[: max_name_count + _MAX_INTERLEAVED_FILLERS]
    dropped_indices = takewhile(lambda index: not is_kept[index], nearest_indices)
    candidates = [index for index in dropped_indices if not old.is_filler[index]]

    # The names may be misrecognized, so accept any words if there is at most one per symbol and no
    # punctuation separates them from the word.
    if len(candidates) <= len(symbols) and not _PROSE_SYMBOLS_PATTERN.fullmatch(symbols):
        inner_boundary_offset = 1 if outward.step < 0 else 0
        if not any(old.is_phrase_boundary[index + inner_boundary_offset] for index in candidates):
            return candidates

    names = {"double"}
    for symbol in symbols:
        names.update(fold_text(SPOKEN_SYMBOL_NAMES[symbol]).split())
    name_indices = takewhile(lambda index: texts.vocabulary[old.ids[index]] in names, candidates)
    return list(name_indices)[:max_name_count]
