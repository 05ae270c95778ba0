"""Tests of word splitting, joining, normalization and punctuation."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tightcut.text.words import is_sentence_end, join_words, normalize_word, split_words

MIXED_SCRIPT_WORDS = ["呃，", "用", "OpenAI", "做", "「300", "个」。", "Well—", "um,", "3,000"]


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("Ähm,", "ahm"),
        ("“CAFÉ’S”", "cafe's"),
        ("$3.50.", "3.50"),
        ("1,000", "1000"),
        ("con-", "con"),
        ("ＡＰＩ", "api"),
        ("が", "が"),
        ("हिंदी", "हिंदी"),
        ("…", ""),
    ],
)
def test_normalize_word_removes_case_accents_and_punctuation(word, expected):
    assert normalize_word(word) == expected


def test_split_words_with_mixed_scripts_attaches_punctuation():
    assert split_words("呃，用 OpenAI 做「300个」。Well—um,  3,000") == MIXED_SCRIPT_WORDS


@given(st.text() | st.text("我a1 ，。「」…-,$ー") | st.text("มานี้ำ។a1 .,\n\u200b"))
def test_split_words_discards_only_whitespace(text):
    words = split_words(text)
    assert "".join(word.removesuffix(" ") for word in words) == "".join(text.split())
    assert all(word in text for word in words)


@pytest.mark.parametrize(
    ("word", "variant"),
    [
        ("我們來說這個軟件", "我们来说这个软件"),
        ("看著裡面怎麼計畫", "看着里面怎么计划"),
        ("裏面的衞星綫", "裡面的衛星線"),
        ("瞭解甚麼", "了解什么"),
        ("שָׁלוֹם", "\u202bשלום\u202c"),
        ("مَرْحَبًـــا", "مرحبا"),
        ("أحمد", "احمد"),
        ("کتابی", "كتابي"),
        ("۱۲۳", "123"),
        ("Işık", "ışık"),
    ],
)
def test_normalize_word_with_variant_spellings_gives_one_form(word, variant):
    assert normalize_word(word) == normalize_word(variant)


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("ใช้ไม้แผ่นเดียวกับค้อนและเลื่อย ราคา 199 บาท ใช้iPhoneใหม่ ปี พ.ศ. 2567", "ค้อน"),
        ("ສະບາຍດີ ມື້ນີ້ພວກເຮົາຈະສ້າງເຮືອນ", "ສ້າງ"),
        ("ថ្ងៃនេះយើងនឹងសាងសង់ផ្ទះ។ សួស្តី", "យើង"),
        ("ဒီနေ့ကျွန်တော်တို့အိမ်ဆောက်မယ်။ မင်္ဂလာပါ", "ကျွန်တော်"),
    ],
)
def test_split_words_with_southeast_asian_text_finds_words_that_join_to_the_text(text, word):
    words = split_words(text)
    assert word in words
    assert join_words(words) == text


def test_join_words_adds_no_space_next_to_chinese():
    assert join_words(MIXED_SCRIPT_WORDS) == "呃，用OpenAI做「300个」。Well— um, 3,000"


@pytest.mark.parametrize("word", ["end.", "why?”", "好。", "so…", "(done.)"])
def test_is_sentence_end_with_final_punctuation_is_true(word):
    assert is_sentence_end(word)


@pytest.mark.parametrize("word", ["Dr.", "U.S.", "3.5", "and,", ""])
def test_is_sentence_end_with_abbreviation_or_no_final_punctuation_is_false(word):
    assert not is_sentence_end(word)
