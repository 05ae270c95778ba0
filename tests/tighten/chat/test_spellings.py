"""Test that corrections cut no audio, and which of them reach the captions."""

import pytest

from helpers.chat_server import create_cut_checker
from helpers.edit_cases import assert_edit, parse_marked_transcript, strip_brackets
from helpers.synthetic_text import FLUENT_TEXT
from tightcut.text.words import join_words

CHINESE_TEXT = "今天我们来聊一聊怎么准备活动，大家可以先把问题记下来，最后我会统一回答。"


def format_captions(marked, edit, language="en"):
    """Return the words of `marked` that `edit` keeps, in its spellings."""
    words = parse_marked_transcript(marked, language).words
    return join_words(
        edit.spellings.get(index, word.text)
        for index, word in enumerate(words)
        if index not in edit.deletions
    )


@pytest.mark.parametrize(
    ("marked", "reply"),
    [
        ("They gave up world the pleasures.", "They gave up worldly pleasures."),
        ("They gave up world the [like, you know,] pleasures.", "They gave up worldly pleasures."),
        ("Please buy Peter bread.", "Please buy pita bread."),
        ("I work in an aviation capacity.", "I work in an ideation capacity."),
        ("Sift the flower into the bowl.", "Sift the flour into the bowl."),
        ("We sail on the open see today.", "We sail on the open sea today."),
    ],
)
def test_english_homophone_reaches_captions_and_cuts_nothing(start_chat_server, marked, reply):
    server = start_chat_server(lambda text: f"{reply} {FLUENT_TEXT}", checker=create_cut_checker())
    edit = assert_edit(f"{marked} {FLUENT_TEXT}", base_url=server.url)
    assert format_captions(f"{marked} {FLUENT_TEXT}", edit) == f"{reply} {FLUENT_TEXT}"
    assert edit.notes == ()


@pytest.mark.parametrize(
    ("marked", "reply"),
    [
        ("它会降低你的事错成本。", "它会降低你的试错成本。"),
        ("关于活动过于不过这个问题。", "关于活动过与不过这个问题。"),
        ("报名昌学卡的同学可以听课。", "报名畅学卡的同学可以听课。"),
        ("先去银航取钱。", "先去银行取钱。"),
        ("我們要打減一個新的系統。", "我們要搭建一個新的系統。"),
        ("首先[我想说的是那个什么来着，]打减一个新的系统。", "首先搭建一个新的系统。"),
        ("我们要打减[，等一下，麦克风好像没有声音了，]一个新的系统。", "我们要搭建一个新的系统。"),
    ],
)
def test_chinese_homophone_reaches_captions_and_cuts_nothing(start_chat_server, marked, reply):
    marked = marked.replace("[，", "，[") + CHINESE_TEXT
    server = start_chat_server(lambda text: reply + CHINESE_TEXT, checker=create_cut_checker())
    edit = assert_edit(marked, language="zh", base_url=server.url)
    assert format_captions(marked, edit, "zh") == reply + CHINESE_TEXT


@pytest.mark.parametrize(
    ("language", "spoken", "written", "context"),
    [
        ("en", "cheap", "budget", f"We need {{}} paint. {FLUENT_TEXT}"),
        ("en", "fifteen", "fifty", f"We need {{}} nails. {FLUENT_TEXT}"),
        ("en", "took", "take", f"We {{}} the bus. {FLUENT_TEXT}"),
        ("zh", "便宜", "实惠", f"这个很{{}}。{CHINESE_TEXT}"),
        ("zh", "四", "十", f"要写{{}}个点。{CHINESE_TEXT}"),
    ],
)
def test_refused_correction_is_listed_and_cuts_nothing(
    start_chat_server, language, spoken, written, context
):
    server = start_chat_server(lambda text: context.format(written), checker=create_cut_checker())
    text = context.format(spoken)
    edit = assert_edit(text, language=language, base_url=server.url)
    assert format_captions(text, edit, language) == strip_brackets(text)
    (note,) = edit.notes
    assert f'"{spoken}" to "{written}" at 0:0' in note


def test_punctuation_for_refused_cut_is_not_in_captions(start_chat_server):
    text = f"My method was shaped by them, which is odd, but it works for me. {FLUENT_TEXT}"
    reply = f"My method was shaped by them. It works for me. {FLUENT_TEXT}"
    server = start_chat_server(lambda text: reply)
    assert format_captions(text, assert_edit(text, base_url=server.url)) == text
