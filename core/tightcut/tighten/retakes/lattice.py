"""Inference over overlapping spans, of which an edit can cut only a disjoint subset.

The probability of a subset is proportional to the exponential of its spans' total score. So spans
that overlap compete, and a span that is a poor variant of a better one becomes improbable.
"""

from collections.abc import Callable
from math import exp, log1p

import numpy as np

from tightcut.tighten.retakes.arrays import FloatArray, IndexArray


def run_forward_pass(predecessor_counts: IndexArray, scores: FloatArray) -> FloatArray:
    """Return, for each n from 0, the log partition function of the first n spans.

    The spans are sorted by their stop. `predecessor_counts` holds, for each of them, the number of
    spans that stop before it starts.
    """
    totals = np.zeros(len(scores) + 1)
    for index in range(len(scores)):
        without_span = totals[index]
        with_span = totals[predecessor_counts[index]] + scores[index]
        log_correction = log1p(exp(-abs(without_span - with_span)))
        totals[index + 1] = max(without_span, with_span) + log_correction
    return totals


def compute_span_probabilities(
    starts: IndexArray,
    stops: IndexArray,
    scores: FloatArray,
    forward_pass: Callable[[IndexArray, FloatArray], FloatArray] = run_forward_pass,
) -> FloatArray:
    """Return the marginal probability of each span, by the forward-backward algorithm.

    `forward_pass` lets the training script substitute a compiled `run_forward_pass`.
    """

    def sum_predecessors(starts: IndexArray, stops: IndexArray) -> tuple[FloatArray, float]:
        order = np.argsort(stops, kind="stable")
        predecessor_counts = np.searchsorted(stops[order], starts, side="right")
        totals = forward_pass(predecessor_counts[order], scores[order])
        return totals[predecessor_counts], totals[-1]

    totals_before, total = sum_predecessors(starts, stops)
    totals_after, _ = sum_predecessors(-stops, -starts)
    return np.exp(totals_before + scores + totals_after - total)


def select_disjoint_spans(starts: IndexArray, stops: IndexArray, gains: FloatArray) -> list[int]:
    """Return the indices of the disjoint spans with the largest sum of `gains`, in text order."""
    order = np.argsort(stops, kind="stable")
    order = order[gains[order] > 0]
    predecessor_counts = np.searchsorted(stops[order], starts[order], side="right").tolist()
    totals = [0.0]
    for predecessor_count, gain in zip(predecessor_counts, gains[order].tolist(), strict=True):
        totals.append(max(totals[-1], totals[predecessor_count] + gain))

    selected_indices = []
    span_count = len(order)
    while span_count > 0:
        span_count -= 1
        if totals[span_count + 1] > totals[span_count]:
            selected_indices.append(int(order[span_count]))
            span_count = predecessor_counts[span_count]
    return selected_indices[::-1]
