"""Tests of grapheme-to-phoneme conversion."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tightcut.speech.recognition import parakeet
from tightcut.speech.timing.g2p import WILDCARD_PHONE, generate_pronunciations
from tightcut.speech.timing.sphinx_model import get_acoustic_model
from tightcut.text.language import resolve_language

LANGUAGE_CODES = st.sampled_from([*parakeet.SUPPORTED_LANGUAGES, "zh", "ja", "ko", "tr", "sw"])


def get_pronunciations(text, language_code):
    """Return the pronunciations of `text` in `language_code`, with the model's dictionary."""
    look_up_word = get_acoustic_model().get_pronunciations
    return generate_pronunciations(text, resolve_language(language_code), look_up_word)


@pytest.mark.parametrize(
    ("written_form", "spoken_form"),
    [
        ("$25,", "twenty five dollars"),
        ("1984", "nineteen eighty four"),
        ("3.5%", "three point five percent"),
        ("1,200", "one thousand two hundred"),
        ("bird-house", "bird house"),
    ],
)
def test_generate_pronunciations_with_english_written_form_includes_spoken_form(
    written_form, spoken_form
):
    model = get_acoustic_model()
    expected_phones = " ".join(model.get_pronunciations(word)[0] for word in spoken_form.split())
    assert expected_phones in get_pronunciations(written_form, "en")


@pytest.mark.parametrize(
    ("language_code", "text", "expected_phones"),
    [
        ("fr", "l'escabeau", "L EH S K AA B OW"),
        ("es", "año", "AA N Y OW"),
        ("de", "schön", "SH ER N"),
        ("ru", "ещё", "Y EH SH CH Y AO"),
        ("zh", "25", "ER SH ER W UW"),
        ("ja", "きょ", "K Y OW"),
        ("ja", "今", "* *"),
        ("ko", "안녕", "AA N Y AH NG"),
    ],
)
def test_generate_pronunciations_in_other_language_returns_english_phones(
    language_code, text, expected_phones
):
    assert expected_phones in get_pronunciations(text, language_code)


@given(st.text(max_size=60), LANGUAGE_CODES)
def test_generate_pronunciations_with_arbitrary_text_returns_only_model_phones(text, language_code):
    pronunciations = get_pronunciations(text, language_code)
    assert pronunciations
    for pronunciation in pronunciations:
        phones = pronunciation.split()
        assert phones
        for phone in set(phones) - {WILDCARD_PHONE}:
            assert get_acoustic_model().get_monophone_senones(phone)
