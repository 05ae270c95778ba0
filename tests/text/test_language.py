"""Tests of the word lists and of language resolution."""

import pytest

from tightcut.text.language import SUPPORTED_LANGUAGE_CODES, resolve_language


@pytest.mark.parametrize("code", SUPPORTED_LANGUAGE_CODES)
def test_supported_language_has_basic_word_lists(code):
    language = resolve_language(code)
    assert language.fillers
    assert language.negations
    assert language.stop_words


@pytest.mark.parametrize("code", SUPPORTED_LANGUAGE_CODES)
def test_supported_language_lists_no_negation_as_ignorable(code):
    language = resolve_language(code)
    ignorable_words = language.stop_words | language.connectives | language.fillers
    assert language.negations.isdisjoint(ignorable_words)


@pytest.mark.parametrize(
    ("name", "is_filler"),
    [("en", True), (None, True), ("de", False), ("pt-BR", False), ("sv", False)],
)
def test_fillers_contain_um_only_where_it_is_not_a_word(name, is_filler):
    assert ("um" in resolve_language(name).fillers) == is_filler


@pytest.mark.parametrize("name", ["German", "deu", "de-AT", "DE"])
def test_resolve_language_with_any_name_returns_same_instance(name):
    assert resolve_language(name) is resolve_language("de")


@pytest.mark.parametrize(
    ("text", "expected_code"),
    [
        ("er we sell it", "en"),
        ("wir treffen uns um drei", "de"),
        ("eu tenho um carro e não", "pt"),
        ("今日 は", "ja"),
        ("我们", "zh"),
        ("", "en"),
    ],
)
def test_resolve_language_without_name_guesses_from_words(text, expected_code):
    assert resolve_language(None, text.split()).code == expected_code


def test_resolve_language_with_unsupported_text_does_not_use_english_fillers():
    danish_text = (
        "det er godt at have en ven i byen for her er der langt til alt og vi er tit alene om det"
    )
    assert "er" not in resolve_language(None, danish_text.split()).fillers
