"""The array types of this package, and the operations on them that several modules share."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

type BoolArray = NDArray[np.bool_]
type IndexArray = NDArray[np.int64]
type FloatArray = NDArray[np.float64]


def compute_prefix_sums[T: np.generic](values: NDArray[T]) -> NDArray[T]:
    """Return the sum of `values` before each index, and finally the sum of all."""
    return np.cumulative_sum(values, include_initial=True)


def compute_offsets(lengths: Sequence[int] | IndexArray | BoolArray) -> IndexArray:
    """Return the start of each item with the given `lengths`, and finally the end of the last."""
    return compute_prefix_sums(np.asarray(lengths, np.int64))


def count_in_ranges(mask: BoolArray, starts: IndexArray, stops: IndexArray) -> IndexArray:
    """Return the number of true values in each `mask[start:stop]`."""
    counts = compute_offsets(mask)
    return counts[stops] - counts[starts]


def find_previous_indices(mask: BoolArray) -> IndexArray:
    """Return, for each index, the last index up to it at which `mask` is true, or else 0."""
    return np.maximum.accumulate(np.where(mask, np.arange(len(mask)), 0))
