"""Tests of the similarity scores and the edit distance."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tightcut import similarity
from tightcut.text import similarity as similarity_module
from tightcut.text.synonyms import load_synonyms

WORD_LISTS = st.lists(st.sampled_from(["big", "large", "since", "because", "cat"]), max_size=12)


def compute_reference_distance(words, other_words, synonyms):
    """Return the Levenshtein distance by the textbook algorithm, where `synonyms` are equal."""
    row = list(range(len(other_words) + 1))
    for i, word in enumerate(words, start=1):
        previous_row = row
        row = [i]
        for j, other_word in enumerate(other_words, start=1):
            substitution_cost = 0 if synonyms.are_synonyms(word, other_word) else 1
            row.append(
                min(previous_row[j] + 1, row[j - 1] + 1, previous_row[j - 1] + substitution_cost)
            )
    return row[-1]


def test_plain_similarity_is_one_minus_relative_distance():
    assert similarity("turn it on", "Turn it off!", plain=True) == pytest.approx(2 / 3)
    assert similarity("a big dog", "a large dog", plain=True) == 1
    assert similarity("回家吃饭", "回家种花", plain=True) == 0.5


def test_similarity_of_two_empty_phrases_is_one():
    assert similarity("", "") == 1


@pytest.mark.parametrize("phrase", ["", "cat"])
def test_similarity_without_common_words_is_zero(phrase):
    assert similarity(phrase, "dog") == 0


def test_similarity_of_short_phrases_is_boosted():
    assert similarity("回家吃饭", "回家种花") == pytest.approx(0.7)


def test_similarity_of_eight_word_phrases_is_not_boosted():
    prefix = "red green blue pink"
    assert similarity(f"{prefix} cats dogs cows hens", f"{prefix} oaks elms firs yews") == 0.5


def test_similarity_ignores_stop_words():
    assert similarity("add the salt", "add salt") == 1


def test_similarity_with_added_negation_is_low():
    assert similarity("do add the salt", "do not add the salt") < 0.8
    assert similarity("我喜欢猫", "我不喜欢猫") < 0.8


def test_similarity_with_reordered_words_is_low():
    assert similarity("我吃饭后回家", "我回家后吃饭") < 0.8


def test_similarity_with_multiword_synonyms_is_one(tmp_path):
    path = tmp_path / "synonyms.txt"
    path.write_text("New York City, NYC\n吃饭 进食 干饭\n", encoding="utf-8")
    assert similarity("fly to NYC", "fly to New York City", synonyms=path, plain=True) == 1
    assert similarity("我晚上吃饭", "我夜间干饭", synonyms=str(path)) == 1


@given(WORD_LISTS, WORD_LISTS)
def test_compute_edit_distance_across_blocks_equals_reference(words, other_words):
    synonyms = load_synonyms()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(similarity_module, "_BLOCK_SIZE_WORDS", 5)
        distance = similarity_module.compute_edit_distance(words, other_words, synonyms)
    assert distance == compute_reference_distance(words, other_words, synonyms)
