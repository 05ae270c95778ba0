"""Tests of the n-gram index, against string searches."""

from hypothesis import given
from hypothesis import strategies as st

from tightcut.tighten.ngram_index import NGramIndex


def test_get_indices_with_sparse_input_returns_the_given_indices():
    index = NGramIndex([(2, "the"), (3, "shed"), (9, "the")])
    assert list(index.get_indices("the")) == [2, 9]
    assert list(index.get_indices("roof")) == []


@given(st.text("ab", max_size=12), st.text("ab", min_size=1, max_size=3))
def test_get_indices_returns_all_overlapping_matches(symbols, ngram):
    expected = [i for i in range(len(symbols)) if symbols.startswith(ngram, i)]
    index = NGramIndex.from_symbols(symbols, len(ngram))
    assert list(index.get_indices(ngram)) == expected
