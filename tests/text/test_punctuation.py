"""Test the punctuation that each language's captions get."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tightcut.text.punctuation import localize_punctuation
from tightcut.text.words import join_words, normalize_word, split_words


@pytest.mark.parametrize(
    ("language_code", "text", "expected_text"),
    [
        ("zh", "你好,我们开始﹐好吗?好.", "你好，我们开始，好吗？好。"),
        ("zh", "打开iPhone, 然后说: hello, world.", "打开iPhone，然后说：hello, world."),
        ("zh", "涨了3.5%, 共1,000元", "涨了3.5%，共1,000元"),
        ("zh", "看a.com和Dr.王...好", "看a.com和Dr.王...好"),
        ("ja", "はい,そうです.本当?", "はい、そうです。本当？"),
        ("ar", "نعم, كيف حالك? بخير.", "نعم، كيف حالك؟ بخير."),
        ("ko", "네, 맞아요?", "네, 맞아요?"),
        ("es", "Hola. Tienes tiempo? Qué bien!", "Hola. ¿Tienes tiempo? ¡Qué bien!"),
        ("es", "Es fácil, muy fácil, verdad?", "Es fácil, muy fácil, ¿verdad?"),
        ("es", "Y tú, de dónde eres, Ana?", "Y tú, ¿de dónde eres, Ana?"),
        ("es", "Quieres té, café o agua?", "¿Quieres té, café o agua?"),
        ("es", '"Vienes... mañana?" Sí.', '"¿Vienes... mañana?" Sí.'),
        ("es", "Bueno, ¿vienes? ¡Sí!", "Bueno, ¿vienes? ¡Sí!"),
        ("pt", "Tudo bem?", "Tudo bem?"),
    ],
)
def test_localize_punctuation(language_code, text, expected_text):
    assert join_words(localize_punctuation(split_words(text), language_code)) == expected_text


@given(
    st.lists(st.text("好aé3,.?!﹐¿ب", min_size=1, max_size=4), max_size=8),
    st.sampled_from(["zh", "ja", "es", "ar"]),
)
def test_localize_punctuation_keeps_letters(words, language_code):
    def get_letters(word):
        return list(filter(str.isalnum, normalize_word(word)))

    localized_words = localize_punctuation(words, language_code)
    assert list(map(get_letters, localized_words)) == list(map(get_letters, words))
