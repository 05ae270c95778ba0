"""Compares the inference over overlapping spans with an enumeration of all disjoint subsets."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tightcut.tighten.retakes.lattice import compute_span_probabilities, select_disjoint_spans

# Each span is a start, a length and a score.
SPAN_LISTS = st.lists(
    st.tuples(st.integers(0, 6), st.integers(1, 4), st.floats(-5, 5)), min_size=1, max_size=6
)


def unpack_spans(spans):
    """Return the starts, the stops and the scores of `spans`."""
    starts, lengths, scores = map(np.array, zip(*spans, strict=True))
    return starts, starts + lengths, scores


def list_disjoint_subsets(starts, stops):
    """Return the indices of each subset of the spans in which none overlap, in text order."""
    order = np.argsort(starts).tolist()
    return [
        list(subset)
        for size in range(len(order) + 1)
        for subset in combinations(order, size)
        if all(stops[first] <= starts[second] for first, second in pairwise(subset))
    ]


@given(SPAN_LISTS)
def test_span_probabilities_equal_marginals_of_all_disjoint_subsets(spans):
    starts, stops, scores = unpack_spans(spans)
    expected = np.zeros(len(spans))
    total = 0
    for subset in list_disjoint_subsets(starts, stops):
        weight = np.exp(scores[subset].sum())
        expected[subset] += weight
        total += weight
    assert compute_span_probabilities(starts, stops, scores) == pytest.approx(expected / total)


@given(SPAN_LISTS)
def test_selected_spans_are_disjoint_and_have_largest_gain(spans):
    starts, stops, gains = unpack_spans(spans)
    subsets = list_disjoint_subsets(starts, stops)
    selected = select_disjoint_spans(starts, stops, gains)
    assert selected in subsets
    assert gains[selected].sum() == pytest.approx(max(gains[subset].sum() for subset in subsets))
