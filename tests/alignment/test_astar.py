"""Tests that the A* search finds the minimum cost, and that anchors do not raise that cost."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.alignment_cases import generate_zipf_text, inject_disfluencies, strip_markup
from tightcut.alignment import jit
from tightcut.alignment.anchors import find_anchor_points
from tightcut.alignment.astar import find_min_cost_path
from tightcut.alignment.costs import CUT_OPEN_COST, SPLICE_COST_FACTOR, build_lattice
from tightcut.alignment.repeats import find_repeated_trigrams
from tightcut.alignment.tokens import tokenize_texts
from tightcut.text.language import resolve_language

MAX_WORD_COUNT = 14
WORDS = ["we", "cut", "the", "board", "um,", "board.", "cut,", "not", "don't", "bo-", "wood."]
WORD_LISTS = st.lists(st.sampled_from(WORDS), max_size=MAX_WORD_COUNT)
PAUSE_LISTS = st.lists(st.floats(0, 1), min_size=MAX_WORD_COUNT, max_size=MAX_WORD_COUNT)


@pytest.fixture(params=["interpreted", "compiled"])
def kernel_mode(request, monkeypatch):
    """Run the test once with the kernels in Python, and once with them compiled by numba."""
    min_step_count = 0 if request.param == "compiled" else np.inf
    monkeypatch.setattr(jit, "_MIN_JIT_STEP_COUNT", min_step_count)


def build_problem(old_words, new_words, pauses=None, is_deletion_only=False):
    """Return the lattice and the repeated trigrams of two lists of English words."""
    texts = tokenize_texts(old_words, new_words, resolve_language("en"), pauses)
    repeats = find_repeated_trigrams(texts)
    return build_lattice(texts, repeats, is_deletion_only), repeats


def run_astar(lattice, anchors=None):
    """Return the cost and the source indices of the best path through `anchors`, if any."""
    if anchors is None:
        anchors = (np.array([0, len(lattice.old_ids)]), np.array([0, len(lattice.new_ids)]))
    source_indices = np.full(len(lattice.new_ids), -1)
    cost = find_min_cost_path(lattice, *anchors, source_indices)
    return cost, source_indices


def compute_cut_cost(lattice, old_start, old_stop, new_index):
    """Return the cost of cutting `old_start` to `old_stop`, just before token `new_index`."""
    edge_cost = lattice.boundary_costs[old_start] + lattice.boundary_costs[old_stop]
    trim_cost = edge_cost + lattice.trim_costs[old_start:old_stop].sum()
    passage_cost = edge_cost
    open_cost = CUT_OPEN_COST
    if not lattice.is_new_sentence_start[new_index]:
        passage_cost = edge_cost * SPLICE_COST_FACTOR
        if old_start > 0:
            open_cost += lattice.merge_costs[old_start - 1]
    deletion_cost = lattice.deletion_costs[old_start:old_stop].sum()
    return open_cost + min(trim_cost, passage_cost) + deletion_cost


def compute_exhaustive_cost(lattice, required_sources=None):
    """Return the minimum cost in `lattice` by trying every step and every cut of any length.

    This oracle has no heuristic and no states. With `required_sources`, it considers only the paths
    that make exactly those matches.
    """
    old_length = len(lattice.old_ids)
    new_length = len(lattice.new_ids)

    @cache
    def compute_remaining_cost(i, j):
        if (i, j) == (old_length, new_length):
            return 0
        costs = [np.inf]
        may_insert = j < new_length and (required_sources is None or required_sources[j] < 0)
        if may_insert:
            costs.append(lattice.insertion_costs[j] + compute_remaining_cost(i, j + 1))
        if i < old_length and j < new_length:
            diagonal_cost = compute_remaining_cost(i + 1, j + 1)
            if not lattice.is_new_sentence_start[j + 1]:
                diagonal_cost += lattice.merge_costs[i]
            may_match = required_sources is None or required_sources[j] == i
            if may_match and lattice.old_ids[i] == lattice.new_ids[j]:
                costs.append(diagonal_cost)
            if may_insert:
                costs.append(diagonal_cost + lattice.insertion_costs[j] + lattice.deletion_costs[i])
        if i < old_length and lattice.is_skippable[i]:
            costs.append(lattice.deletion_costs[i] + compute_remaining_cost(i + 1, j))
        for stop in range(i + 1, old_length + 1):
            costs.append(compute_cut_cost(lattice, i, stop, j) + compute_remaining_cost(stop, j))
        return min(costs)

    return compute_remaining_cost(0, 0)


@pytest.mark.usefixtures("kernel_mode")
@settings(max_examples=200)
@given(WORD_LISTS, WORD_LISTS, st.none() | PAUSE_LISTS, st.booleans())
def test_find_min_cost_path_equals_exhaustive_search(
    old_words, new_words, pauses, is_deletion_only
):
    lattice, _ = build_problem(old_words, new_words, pauses, is_deletion_only)
    cost, source_indices = run_astar(lattice)
    assert cost == compute_exhaustive_cost(lattice)
    assert cost == compute_exhaustive_cost(lattice, required_sources=source_indices)


@pytest.mark.parametrize("seed", range(4))
def test_find_min_cost_path_with_anchors_equals_unsplit_optimum(seed):
    marked_text, new_text = inject_disfluencies(generate_zipf_text(900, seed), seed)
    lattice, repeats = build_problem(strip_markup(marked_text).split(), new_text.split())
    anchors = find_anchor_points(lattice, repeats)
    assert len(anchors.old_indices) > 100
    split_cost, _ = run_astar(lattice, anchors)
    unsplit_cost, _ = run_astar(lattice)
    assert split_cost == unsplit_cost
