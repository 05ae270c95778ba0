"""Tests of the exact and approximate phrase search."""

from tightcut.text.search import search_phrase
from tightcut.text.words import join_words


def search_text(text, phrase):
    """Return the text and the tier of each match of `phrase` in the space-separated `text`."""
    words = text.split()
    return [
        (join_words(words[hit.word_range.start : hit.word_range.stop]), hit.tier)
        for hit in search_phrase(words, phrase)
    ]


def test_search_phrase_returns_every_exact_occurrence():
    words = ("Open-source tools, and open source. " * 50).split()
    exact_hits = [hit for hit in search_phrase(words, "OPEN SOURCE") if hit.is_exact]
    assert len(exact_hits) == 100


def test_search_phrase_lists_exact_match_first():
    assert search_text("Turn it off. Then turn it on.", "turn it on")[0] == ("turn it on.", "exact")


def test_search_phrase_with_missing_stop_word_is_not_exact():
    assert search_text("We add salt.", "add the salt") == [("add salt.", "high")]


def test_search_phrase_does_not_match_inside_word():
    assert search_text("It is scattered.", "cat") == []


def test_search_phrase_with_only_punctuation_matches_nothing():
    assert search_text("A cat.", "...") == []


def test_search_phrase_ranks_approximate_matches():
    text = "We sold a small red van. Later we um bought a large red car. The end."
    assert search_text(text, "purchased a big red car")[0] == ("bought a large red car.", "high")
    assert search_text(text, "sold a small blue van") == [("sold a small red van.", "high")]
    assert search_text(text, "the quantum computer") == []


def test_search_phrase_in_chinese_matches_across_words():
    assert search_text("我们 今天 讲 对齐 算法 。", "对齐算法") == [("对齐算法", "exact")]


def test_search_phrase_in_chinese_matches_synonyms_split_into_characters():
    _, tier = search_text("这 个 视 频 非 常 好 看", "影片十分好看")[0]
    assert tier == "high"
