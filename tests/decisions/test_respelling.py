"""Tests of the comparison of transcribed words with corrected text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tightcut.decisions.respelling import iter_respellings

WORD_LISTS = st.lists(st.sampled_from(["a", "b", "c", "B,", "d."]), min_size=1, max_size=7)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Take some flour", [(range(1, 2), "some")]),
        ("Take sunflower", [(range(1, 3), "sunflower")]),
        ("Now take sum flour", [(range(1), "Now take")]),
        ("Take flour", [(range(2), "Take")]),
    ],
)
def test_iter_respellings_yields_only_words_that_differ(text, expected):
    assert list(iter_respellings(["Take", "sum", "flour"], text)) == expected


@given(WORD_LISTS, WORD_LISTS)
def test_iter_respellings_applied_to_words_gives_corrected_text(transcribed_words, corrected_words):
    displayed_words = list(transcribed_words)
    for word_range, text in iter_respellings(transcribed_words, " ".join(corrected_words)):
        for index in word_range:
            displayed_words[index] = text if index == word_range.start else ""
    assert " ".join(displayed_words).split() == corrected_words
