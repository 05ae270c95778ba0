"""Tests of the grouping of indices and items."""

from tightcut.support.ranges import (
    group_adjacent_items,
    group_consecutive_indices,
    group_sorted_indices,
)


def test_group_sorted_indices_with_unordered_duplicates_returns_ascending_ranges():
    assert group_sorted_indices([7, 2, 1, 2, 4]) == [range(1, 3), range(4, 5), range(7, 8)]


def test_group_sorted_indices_with_max_gap_merges_across_gap():
    assert group_sorted_indices([7, 2, 1, 2, 4], max_gap=1) == [range(1, 5), range(7, 8)]


def test_group_consecutive_indices_keeps_order_and_duplicates():
    assert group_consecutive_indices([3, 4, 0, 1, 1, 2]) == [range(3, 5), range(2), range(1, 3)]


def test_group_adjacent_items_with_oversized_item_puts_it_in_separate_group():
    groups = group_adjacent_items([9, 2, 3, 1], lambda group, item: sum(group) + item > 5)
    assert groups == [[9], [2, 3], [1]]


def test_group_adjacent_items_without_items_returns_no_groups():
    assert group_adjacent_items([], lambda group, item: True) == []
