"""Tests of converting language names to Whisper's codes."""

import pytest

from tightcut.text.language_codes import parse_language_code, parse_language_tag


@pytest.mark.parametrize(
    ("name", "expected_code"),
    [
        ("en-US", "en"),
        ("eng", "en"),
        ("English", "en"),
        ("cmn-hans", "zh"),
        ("pt_BR", "pt"),
        ("nb-no", "no"),
        ("??-??", None),
        ("", None),
    ],
)
def test_parse_language_code_with_name_or_tag_returns_whisper_code(name, expected_code):
    assert parse_language_code(name) == expected_code


@pytest.mark.parametrize(
    ("name", "expected_tag"),
    [
        ("zh-TW", "zh-Hant"),
        ("zh_HK", "zh-Hant"),
        ("zh-Hant", "zh-Hant"),
        ("Traditional Chinese", "zh-Hant"),
        ("zh-Hans-HK", "zh"),
        ("zh-CN", "zh"),
        ("en-HK", "en"),
    ],
)
def test_parse_language_tag_marks_only_traditional_chinese(name, expected_tag):
    assert parse_language_tag(name) == expected_tag
