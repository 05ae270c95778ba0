"""Find anchors: pairs of positions that the optimal path almost certainly passes.

Consecutive anchors bound a rectangular region, which A* searches separately. A cell is one pair of
an old and a new position, so the cell count of a region measures the work of its search.
"""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from tightcut.alignment.costs import CostLattice
from tightcut.alignment.jit import JitKernel
from tightcut.alignment.repeats import (
    NgramMatches,
    RepeatedTrigrams,
    find_previous_occurrences,
    hash_ngrams,
    match_ngrams,
)
from tightcut.alignment.tokens import BoolArray, IntArray

_MAX_UNSPLIT_CELLS = 2500
# A region with more new tokens is worth splitting on weaker evidence than a trigram.
_MAX_NARROW_REGION_TOKENS = 16

# The token of an anchor must not occur again within this distance.
_UNIQUENESS_RADIUS_TOKENS = 40
# No anchor lies within this distance of a retake.
_RETAKE_MARGIN_TOKENS = 6
# An anchor with more dropped tokens on both sides is probably a chance match in a dropped passage.
_MAX_ADJACENT_DROPPED_TOKENS = 12

# The search may visit this many cells in total, which makes its time linear.
_BASE_CELL_BUDGET = 1_000_000
_CELL_BUDGET_PER_TOKEN = 10

# The longest-common-subsequence (LCS) diff stores one bit per cell.
_MAX_DIFF_CELLS = 2**26
# The anchors in a matching block of the diff keep this distance from its ends, and this spacing.
_DIFF_BLOCK_MARGIN_TOKENS = 2
_DIFF_ANCHOR_SPACING_TOKENS = 3


class AnchorPoints(NamedTuple):
    """The token index of each anchor in the old and in the new text. Both arrays are sorted."""

    old_indices: IntArray
    new_indices: IntArray


def find_anchor_points(lattice: CostLattice, repeats: RepeatedTrigrams) -> AnchorPoints:
    """Return the anchors of `lattice`, including the start and the end of both texts.

    The anchors come first from the trigrams in `repeats`, then from bigrams and single tokens, and
    then, if the regions still exceed the cell budget, from a diff and from even spacing.
    """
    old_length = len(lattice.old_ids)
    new_length = len(lattice.new_ids)
    anchors = AnchorPoints(np.array([0, old_length]), np.array([0, new_length]))
    if old_length * new_length <= _MAX_UNSPLIT_CELLS:
        return anchors

    is_reliable = _find_reliable_tokens(lattice, repeats)
    # The anchor of a trigram is its middle token.
    trigram_anchors = _select_ngram_anchors(
        repeats.trigrams,
        old_token_indices=repeats.old_token_indices[1:],
        new_token_indices=repeats.new_token_indices[1:],
        lattice=lattice,
        is_reliable=is_reliable,
    )
    anchors = _remove_isolated_anchors(_merge_anchors(anchors, trigram_anchors))
    for ngram_size in (2, 1):
        if _count_region_cells(anchors).sum() < _CELL_BUDGET_PER_TOKEN * old_length:
            break  # Searching is now faster than splitting.
        ngram_anchors = _find_wide_region_anchors(lattice, anchors, ngram_size, is_reliable)
        anchors = _remove_isolated_anchors(_merge_anchors(anchors, ngram_anchors))
    return _split_to_cell_budget(lattice, anchors, is_reliable)


def _find_reliable_tokens(lattice: CostLattice, repeats: RepeatedTrigrams) -> BoolArray:
    """Return whether each old token is safe as an anchor: it cannot belong to the wrong take."""
    is_reliable = ~lattice.is_skippable

    previous_indices = find_previous_occurrences(hash_ngrams(lattice.old_ids, ngram_size=1))
    lags = np.arange(len(previous_indices)) - previous_indices
    repeat_indices = np.flatnonzero((previous_indices >= 0) & (lags <= _UNIQUENESS_RADIUS_TOKENS))
    is_reliable[repeat_indices] = False
    is_reliable[previous_indices[repeat_indices]] = False

    earlier_take_positions = repeats.trigrams.previous_indices[repeats.retake_indices]
    take_positions = np.concatenate([repeats.retake_indices, earlier_take_positions])
    middle_indices = repeats.old_token_indices[take_positions + 1]
    margin_offsets = np.arange(-_RETAKE_MARGIN_TOKENS, _RETAKE_MARGIN_TOKENS + 1)
    is_reliable[np.clip(middle_indices[:, None] + margin_offsets, 0, len(is_reliable) - 1)] = False
    return is_reliable


def _find_wide_region_anchors(
    lattice: CostLattice, anchors: AnchorPoints, ngram_size: int, is_reliable: BoolArray
) -> AnchorPoints:
    """Return new anchors from n-grams of `ngram_size`, in the wide regions between `anchors`."""
    is_wide = np.diff(anchors.new_indices) > _MAX_NARROW_REGION_TOKENS
    old_token_indices, old_hashes = _hash_region_ngrams(
        lattice.old_ids, anchors.old_indices, is_wide, ngram_size
    )
    new_token_indices, new_hashes = _hash_region_ngrams(
        lattice.new_ids, anchors.new_indices, is_wide, ngram_size
    )
    ngrams = match_ngrams(old_hashes, new_hashes)
    return _select_ngram_anchors(ngrams, old_token_indices, new_token_indices, lattice, is_reliable)


def _hash_region_ngrams(
    token_ids: IntArray, region_bounds: IntArray, is_selected: BoolArray, ngram_size: int
) -> tuple[IntArray, IntArray]:
    """Return the token indices and the n-gram hashes of the selected regions of one text.

    The hashes are salted with the region index, so that n-grams match only within a region.
    """
    region_indices = np.repeat(np.arange(len(is_selected)), np.diff(region_bounds))
    token_indices = np.flatnonzero(is_selected[region_indices])
    hashes = hash_ngrams(token_ids[token_indices], ngram_size, salt=region_indices[token_indices])
    return token_indices, hashes


def _select_ngram_anchors(
    ngrams: NgramMatches,
    old_token_indices: IntArray,
    new_token_indices: IntArray,
    lattice: CostLattice,
    is_reliable: BoolArray,
) -> AnchorPoints:
    """Return anchors from the longest chain of matching `ngrams` that ascends in both texts.

    `old_token_indices` and `new_token_indices` give the token for each n-gram position. Surplus
    n-grams do not become anchors, but they are part of the chain, where they outweigh a chance
    match.
    """
    counterparts = ngrams.counterpart_indices
    # Counts above 1 can be equal by chance, so those n-grams need both neighbors to agree. The
    # padding of -2 is adjacent to no position.
    follows_previous = np.diff(counterparts, prepend=-2, append=-2) == 1
    has_matching_neighbors = follows_previous[:-1] & follows_previous[1:]
    is_plausible = ngrams.is_unique | ngrams.is_surplus | has_matching_neighbors
    positions = np.flatnonzero((counterparts >= 0) & is_plausible)
    old_indices = old_token_indices[positions]
    new_indices = new_token_indices[counterparts[positions]]

    is_anchor = _find_longest_increasing_subsequence(new_indices)
    is_anchor &= ~ngrams.is_surplus[positions] & is_reliable[old_indices]
    is_anchor &= lattice.old_ids[old_indices] == lattice.new_ids[new_indices]
    return AnchorPoints(old_indices[is_anchor], new_indices[is_anchor])


def _find_longest_increasing_subsequence(values: IntArray) -> BoolArray:
    """Return a mask of a longest strictly increasing subsequence of `values`."""
    is_member = np.zeros(len(values), bool)
    mark_subsequence = _mark_longest_increasing_subsequence.select_implementation(len(values))
    mark_subsequence(values, is_member, np.empty_like(values), np.empty_like(values))
    return is_member


@JitKernel
def _mark_longest_increasing_subsequence(
    values: IntArray, is_member: BoolArray, tail_indices: IntArray, predecessors: IntArray
) -> None:
    """Set `is_member` for a longest increasing subsequence of `values`, by patience sorting.

    The other two arrays are buffers. `tail_indices[k]` is the index of the smallest value that ends
    a subsequence of length k + 1, and `predecessors` links each index to the previous member.
    """
    max_length = 0
    for index in range(len(values)):
        low = 0
        high = max_length
        if max_length > 0 and values[tail_indices[max_length - 1]] < values[index]:
            low = max_length  # The common case needs no binary search.
        while low < high:
            middle = (low + high) // 2
            if values[tail_indices[middle]] < values[index]:
                low = middle + 1
            else:
                high = middle
        tail_indices[low] = index
        predecessors[index] = tail_indices[low - 1] if low > 0 else -1
        if low == max_length:
            max_length += 1

    index = tail_indices[max_length - 1] if max_length > 0 else -1
    while index >= 0:
        is_member[index] = True
        index = predecessors[index]


def _merge_anchors(anchors: AnchorPoints, other_anchors: AnchorPoints) -> AnchorPoints:
    """Return the union of `anchors` and `other_anchors`, which must not cross each other."""
    # The union ascends in both texts, so each array can be sorted separately.
    return AnchorPoints(
        np.sort(np.concatenate([anchors.old_indices, other_anchors.old_indices])),
        np.sort(np.concatenate([anchors.new_indices, other_anchors.new_indices])),
    )


def _filter_anchors(anchors: AnchorPoints, mask: BoolArray) -> AnchorPoints:
    return AnchorPoints(anchors.old_indices[mask], anchors.new_indices[mask])


def _remove_isolated_anchors(anchors: AnchorPoints) -> AnchorPoints:
    """Return `anchors` without those that have a long run of dropped tokens on both sides."""
    dropped_counts = np.diff(anchors.old_indices - anchors.new_indices)
    has_long_cut = dropped_counts > _MAX_ADJACENT_DROPPED_TOKENS
    is_isolated = np.zeros(len(anchors.old_indices), bool)
    is_isolated[1:-1] = has_long_cut[:-1] & has_long_cut[1:]
    return _filter_anchors(anchors, ~is_isolated)


def _split_to_cell_budget(
    lattice: CostLattice, anchors: AnchorPoints, is_reliable: BoolArray
) -> AnchorPoints:
    """Return `anchors` with more anchors in the regions that exceed the cell budget.

    Each fallback applies only if the previous one was not enough: the reliable anchors of a diff,
    its other anchors, and evenly spaced anchors.
    """
    regions = _list_oversized_regions(anchors)
    if not regions:
        return anchors
    diff_anchors = _collect_anchors(_iter_diff_anchors(lattice, *region) for region in regions)
    is_reliable_anchor = is_reliable[diff_anchors.old_indices]
    anchors = _merge_anchors(anchors, _filter_anchors(diff_anchors, is_reliable_anchor))
    if _list_oversized_regions(anchors):
        anchors = _merge_anchors(anchors, _filter_anchors(diff_anchors, ~is_reliable_anchor))

    regions = _list_oversized_regions(anchors)
    even_anchors = _collect_anchors(_iter_even_anchors(*region) for region in regions)
    return _merge_anchors(anchors, even_anchors)


def _count_region_cells(anchors: AnchorPoints) -> IntArray:
    return np.diff(anchors.old_indices) * np.diff(anchors.new_indices)


def _list_oversized_regions(anchors: AnchorPoints) -> list[tuple[range, range]]:
    """Return the old and new token ranges of the regions that do not fit in the cell budget.

    The budget is assigned to the smallest regions between `anchors` first.
    """
    old_indices, new_indices = anchors
    cell_counts = _count_region_cells(anchors)
    budget = _BASE_CELL_BUDGET + _CELL_BUDGET_PER_TOKEN * (old_indices[-1] + new_indices[-1])
    if cell_counts.sum() <= budget:
        return []
    size_order = np.argsort(cell_counts)
    oversized_regions = size_order[np.cumsum(cell_counts[size_order]) > budget]
    return [
        (
            range(old_indices[region], old_indices[region + 1]),
            range(new_indices[region], new_indices[region + 1]),
        )
        for region in np.sort(oversized_regions)
    ]


def _iter_diff_anchors(
    lattice: CostLattice, old_range: range, new_range: range
) -> Iterator[tuple[int, int]]:
    """Yield anchors well inside the matching blocks of an LCS diff of `old_range` and `new_range`.

    A region of more than `_MAX_DIFF_CELLS` is compared in overlapping windows along its diagonal.
    """
    from rapidfuzz.distance import LCSseq

    while old_range and new_range:
        scale = min(1, (_MAX_DIFF_CELLS / (len(old_range) * len(new_range))) ** 0.5)
        is_last_window = scale == 1
        height = max(2, round(scale * len(old_range)))
        width = max(2, round(scale * len(new_range)))
        edit_operations = LCSseq.editops(
            lattice.old_ids[old_range.start : old_range.stop][:height].tolist(),
            lattice.new_ids[new_range.start : new_range.stop][:width].tolist(),
        )
        # The diff forces the ends of a window to correspond, so only its first half is trusted.
        trusted_height = height if is_last_window else height // 2
        trusted_width = width if is_last_window else width // 2

        old_offset = 0
        new_offset = 0
        for block in edit_operations.as_matching_blocks():
            stop = min(block.size - _DIFF_BLOCK_MARGIN_TOKENS, trusted_width - block.b)
            for offset in range(_DIFF_BLOCK_MARGIN_TOKENS, stop, _DIFF_ANCHOR_SPACING_TOKENS):
                old_offset = block.a + offset
                new_offset = block.b + offset
                yield old_range.start + old_offset, new_range.start + new_offset

        # The next window starts after the last anchor, unless that would be too little progress.
        if is_last_window or new_offset < width // 4:
            old_offset = max(old_offset, trusted_height)
            new_offset = trusted_width
        old_range = old_range[old_offset + 1 :]
        new_range = new_range[new_offset + 1 :]


def _iter_even_anchors(old_range: range, new_range: range) -> Iterator[tuple[int, int]]:
    """Yield evenly spaced anchors on the diagonal of `old_range` and `new_range`."""
    region_count = min(len(old_range), len(new_range)) // _MAX_NARROW_REGION_TOKENS + 1
    for region in range(1, region_count):
        old_index = old_range[len(old_range) * region // region_count]
        new_index = new_range[len(new_range) * region // region_count]
        yield old_index, new_index


def _collect_anchors(pairs_by_region: Iterable[Iterable[tuple[int, int]]]) -> AnchorPoints:
    """Convert the pairs of an old and a new index in `pairs_by_region` to arrays."""
    pairs = chain.from_iterable(pairs_by_region)
    indices = np.fromiter(chain.from_iterable(pairs), np.int64)
    return AnchorPoints(indices[::2], indices[1::2])
