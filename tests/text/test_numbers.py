"""Tests of number recognition and conversion."""

import pytest

from tightcut.text.language import SUPPORTED_LANGUAGE_CODES, resolve_language
from tightcut.text.numbers import convert_to_digits, is_number, spell_number
from tightcut.text.words import normalize_word

CODES_WITH_NUMBER_WORDS = sorted(set(SUPPORTED_LANGUAGE_CODES) - {"ko"})


@pytest.mark.parametrize(
    ("code", "spoken_text", "written_text"),
    [
        ("en", "two thousand and nineteen", "2019"),
        ("en", "nineteen oh five", "1905"),
        ("en", "three point five million", "3.5 million"),
        ("en", "three hundred twenty thousand one hundred", "320100"),
        ("en", "nine oclock", "9:00"),
        ("es", "doscientos treinta y dos", "232"),
        ("zh", "一 万 两 千 十 五", "12015"),
    ],
)
def test_convert_to_digits_is_equal_for_spoken_and_written_number(code, spoken_text, written_text):
    language = resolve_language(code)
    digits = convert_to_digits(spoken_text.split(), language)
    assert digits == convert_to_digits(written_text.split(), language)
    assert digits != "0"


@pytest.mark.parametrize(
    ("code", "word"), [("en", "25%"), ("en", "Forty-two,"), ("en", "third"), ("zh", "三百")]
)
def test_is_number_with_digits_or_number_words_is_true(code, word):
    assert is_number(word, resolve_language(code))


@pytest.mark.parametrize(
    ("code", "word"),
    [("en", "often"), ("en", "one-off"), ("en", "-"), ("nl", "vieren"), ("fr", "un")],
)
def test_is_number_with_other_or_ambiguous_word_is_false(code, word):
    assert not is_number(word, resolve_language(code))


@pytest.mark.parametrize("code", CODES_WITH_NUMBER_WORDS)
def test_word_lists_cover_unicode_spellings_below_1000(code):
    language = resolve_language(code)
    words = {word for value in range(2, 1000) for word in spell_number(value, code).split()}
    other_words = {normalize_word(word) for word in words if not is_number(word, language)}
    assert other_words <= language.number_connectors | language.numeral_values.keys()
