"""Tests of the set operations on spans."""

from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from tightcut.schema.plan import Cut, Plan
from tightcut.schema.spans import Span, merge_spans, normalize_spans, subtract_spans

TIMES = st.floats(0, 1e5)
CUT_LISTS = st.lists(st.builds(lambda x, y: Cut(min(x, y), max(x, y)), TIMES, TIMES))


@given(CUT_LISTS, TIMES)
def test_normalize_spans_returns_disjoint_spans_that_cover_same_time(cuts, time_s):
    normalized = normalize_spans(cuts)
    assert all(previous.end <= cut.start for previous, cut in pairwise(normalized))
    is_removed = any(cut.start <= time_s < cut.end for cut in cuts)
    assert (Plan(cuts=normalized).cut_at(time_s) is not None) == is_removed


def test_merge_spans_fills_only_gaps_up_to_max_gap():
    spans = [Span(6, 7), Span(0, 2), Span(1, 3), Span(4, 4.5)]
    assert merge_spans(spans, max_gap_s=1) == [Span(0, 4.5), Span(6, 7)]


def test_subtract_spans_returns_non_empty_gaps():
    spans = [Span(0, 2), Span(3, 4), Span(4, 5)]
    assert subtract_spans(spans, 1, 6) == [Span(2, 3), Span(5, 6)]
