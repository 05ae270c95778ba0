"""Test that a glossary corrects Chinese homophones, and leaves existing words alone."""

import pytest

from tightcut.text.glossary_matching import find_glossary_terms
from tightcut.text.language import resolve_language
from tightcut.text.words import split_words

GLOSSARY = dict.fromkeys(["试错", "畅学卡", "过与不过", "换位思考", "事实", "部行"], ())


def apply_glossary(words):
    """Return the text of the Chinese `words` with the terms of GLOSSARY."""
    texts = list(words)
    for word_range, text in find_glossary_terms(words, GLOSSARY, resolve_language("zh", words)):
        texts[word_range.start : word_range.stop] = [text, *[""] * (len(word_range) - 1)]
    return "".join(texts)


@pytest.mark.parametrize(
    ("recognized", "expected"),
    [
        ("降低你的事错成本。", "降低你的试错成本。"),
        ("因为有长学卡。", "因为有畅学卡。"),
        ("活动过于不过这个问题", "活动过与不过这个问题"),
        ("要学会换为思考，其实", "要学会换位思考，其实"),
    ],
)
def test_homophone_of_term_is_corrected(recognized, expected):
    assert apply_glossary(split_words(recognized)) == expected


def test_homophone_inside_longer_words_is_corrected():
    assert apply_glossary(["你的", "昌学", "卡里面。"]) == "你的畅学卡里面。"


@pytest.mark.parametrize(
    "text",
    [
        "这样做是错的。",
        "那个故事错过了。",
        "数据是实时更新的。",
        "我们试试看。",
        "这样不行。",
        "事，错了。",
    ],
)
def test_existing_words_are_not_replaced(text):
    assert apply_glossary(split_words(text)) == text
