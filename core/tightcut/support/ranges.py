"""Grouping of adjacent indices and items."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


def group_sorted_indices(indices: Iterable[int], max_gap: int = 0) -> list[range]:
    """Return ascending, disjoint ranges that cover `indices`, which may be in any order.

    A range continues across a gap of up to `max_gap` missing indices.
    """
    return group_consecutive_indices(sorted(set(indices)), max_gap)


def group_consecutive_indices(indices: Iterable[int], max_gap: int = 0) -> list[range]:
    """Return ranges that cover `indices` in the given order.

    A range continues across a gap of up to `max_gap` missing indices. An index that is not greater
    than the previous one starts a new range.
    """
    ranges: list[range] = []
    for index in indices:
        if ranges and 0 <= index - ranges[-1].stop <= max_gap:
            ranges[-1] = range(ranges[-1].start, index + 1)
        else:
            ranges.append(range(index, index + 1))
    return ranges


def group_adjacent_items[T](
    items: Iterable[T], starts_new_group: Callable[[list[T], T], bool]
) -> list[list[T]]:
    """Split `items` into groups, before each item for which `starts_new_group(group, item)`."""
    groups: list[list[T]] = []
    for item in items:
        if not groups or starts_new_group(groups[-1], item):
            groups.append([])
        groups[-1].append(item)
    return groups


def find_true_runs(mask: "NDArray[np.bool_]") -> "NDArray[np.int64]":
    """Return a row with the start index and the stop index of each run of True in `mask`."""
    import numpy as np

    is_edge = np.diff(mask, prepend=False, append=False)
    return np.flatnonzero(is_edge).reshape(-1, 2)
