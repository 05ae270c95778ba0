"""Tests of subtitles that highlight each word in turn."""

import pytest

from helpers.transcript_files import get_full_text, get_timed_texts, make_srt


def test_read_subtitles_with_highlighted_words_uses_highlight_times(read_content):
    subtitles = "00:01.0 --> 00:02.0\n<u>Hi</u> you\n\n00:02.0 --> 00:03.0\nHi <u>you</u>\n"
    assert get_timed_texts(read_content(subtitles)) == [("Hi", 1, 2), ("you", 2, 3)]


@pytest.mark.parametrize(
    ("opening_tag", "closing_tag"),
    [("<u>", "</u>"), ('<font color="#00ff00">', "</font>"), ("<b>", "</b>")],
)
def test_read_subtitles_with_irregular_highlights_returns_each_word_once(
    read_content, opening_tag, closing_tag
):
    captions = [
        "[We] bake 2 loaves.",
        "We [ba]ke 2 loaves.",
        "We ba[ke] 2 loaves.",
        "We bake 2 loaves.",
        "We bake 2[ loaves.]",
        "[Go] on.",
        "Go [on.]",
        "[Go] on.",
        "Go [on.]",
        "[Yes.]",
    ]
    srt = make_srt(*captions).replace("[", opening_tag).replace("]", closing_tag)
    transcript = read_content(srt)
    assert get_full_text(transcript) == "We bake 2 loaves. Go on. Go on. Yes."
    timed_texts = get_timed_texts(transcript)
    assert timed_texts[0] == ("We", 0, 1)
    assert timed_texts[1] == ("bake", 1, 3)
    assert timed_texts[3] == ("loaves.", 4, 5)
    assert timed_texts[8] == ("Yes.", 9, 10)
