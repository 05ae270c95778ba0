"""Run the passes of an alignment in order: anchors, A* search, moved passages and rewrites."""

from dataclasses import dataclass

import numpy as np

from tightcut.alignment.anchors import find_anchor_points
from tightcut.alignment.astar import find_min_cost_path
from tightcut.alignment.costs import build_lattice
from tightcut.alignment.moves import compute_matched_mask, match_moved_passages
from tightcut.alignment.repeats import find_repeated_trigrams
from tightcut.alignment.rewrites.attached import compute_source_extents, find_attached_rewrites
from tightcut.alignment.rewrites.equivalence import EquivalenceMatcher, Rewrite
from tightcut.alignment.rewrites.gaps import find_rewrites
from tightcut.alignment.rewrites.symbols import match_spoken_symbols
from tightcut.alignment.tokens import BoolArray, IntArray, TokenizedTexts


@dataclass(frozen=True)
class TokenAlignment:
    """An alignment in terms of token indices.

    Attributes:
        source_indices: For each new token, the index of the equal old token that it matches, or -1.
        rewrites: The groups of old and new tokens that correspond without being equal.
        symbol_tokens: For the index of a new word, the old tokens that name its symbols.
        moved_ranges: The ranges of new tokens that are in another position in the old text.
        is_kept: For each old token, whether it is kept.
    """

    source_indices: IntArray
    rewrites: list[Rewrite]
    symbol_tokens: dict[int, list[int]]
    moved_ranges: list[range]
    is_kept: BoolArray


def align_tokens(texts: TokenizedTexts, matcher: EquivalenceMatcher) -> TokenAlignment:
    """Align the tokens of `texts`, using `matcher` to recognize rewritten ones."""
    is_deletion_only = _is_deletion_only(texts)
    repeats = find_repeated_trigrams(texts)
    lattice = build_lattice(texts, repeats, is_deletion_only=is_deletion_only)
    anchors = find_anchor_points(lattice, repeats)
    source_indices = np.full(len(texts.new), -1)
    find_min_cost_path(lattice, anchors.old_indices, anchors.new_indices, source_indices)
    moved_ranges = match_moved_passages(texts, lattice, source_indices)

    rewrites = find_rewrites(texts, source_indices, matcher)
    is_kept = compute_matched_mask(source_indices, len(texts.old))
    is_kept[_list_old_indices(rewrites)] = True

    symbol_tokens = {}
    if not is_deletion_only:
        first_sources, last_sources = compute_source_extents(source_indices, rewrites)
        attached_rewrites = find_attached_rewrites(texts, source_indices, rewrites, is_kept)
        is_kept[_list_old_indices(attached_rewrites)] = True
        rewrites += attached_rewrites
        symbol_tokens = match_spoken_symbols(texts, first_sources, last_sources, is_kept)
    return TokenAlignment(source_indices, rewrites, symbol_tokens, moved_ranges, is_kept)


def _is_deletion_only(texts: TokenizedTexts) -> bool:
    """Return whether the new words are a subsequence of the old words, character for character.

    In that case no word was added, so every new word must be matched, whatever cuts that requires.
    """
    # Each membership test consumes the iterator up to the match.
    remaining_old_words = iter(texts.old.words)
    return all(word in remaining_old_words for word in texts.new.words)


def _list_old_indices(rewrites: list[Rewrite]) -> list[int]:
    return [index for rewrite in rewrites for index in rewrite.old_indices]
