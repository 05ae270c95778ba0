"""Tests of SRT and WebVTT syntax, including the errors of real files."""

import pytest

from helpers.transcript_files import SAMPLE_SRT, make_srt
from tightcut.errors import InvalidTranscriptError

SAMPLE_VARIANTS = {
    "byte order mark and CRLF": "\ufeff" + SAMPLE_SRT.replace("\n", "\r\n"),
    "title": "My title\n\n" + SAMPLE_SRT,
    "no blank lines": SAMPLE_SRT.replace("\n\n", "\n"),
    "trailing spaces": SAMPLE_SRT.replace("\n", " \n"),
    "doubled newlines": SAMPLE_SRT.replace("\n", "\n\n"),
    "compact timing": SAMPLE_SRT.replace(",000", ".0").replace(" --> ", "-->"),
    "markup": SAMPLE_SRT.replace("Hello", "{\\an8}<i>[music] Hello</i>"),
    "comments": "WEBVTT\n\nNOTE a comment\n\n" + SAMPLE_SRT.replace("\n\n", "\n\nNOTE more\n\n"),
}


@pytest.mark.parametrize("variant_name", SAMPLE_VARIANTS)
def test_read_subtitles_with_formatting_variant_returns_same_transcript(read_content, variant_name):
    assert read_content(SAMPLE_VARIANTS[variant_name]) == read_content(SAMPLE_SRT)


@pytest.mark.parametrize(
    ("valid_text", "damaged_text"),
    [
        ("01,000 -->", "01,000 ->"),
        ("01,000 -->", "01,000 —>"),
        ("00:00:00,000 -->", "-00:00:00,400 -->"),
        ("00:00:00,000 -->", "00:00:-1,-400 -->"),
        (",000", ":000"),
        ("Two\n", "Two\n\n"),
        ("\nOne", "\n\nOne"),
    ],
)
def test_read_subtitles_with_damaged_cue_returns_same_transcript(
    read_content, valid_text, damaged_text
):
    srt = make_srt("One", "Two\nthree", "Four")
    assert valid_text in srt
    assert read_content(srt.replace(valid_text, damaged_text)) == read_content(srt)


@pytest.mark.parametrize(
    "timing_line",
    ["00:00:01,000 --> 00:00:0x,000", "00:00:01,000 - 00:00:02,000", "00:00:01,000 -->"],
)
def test_read_subtitles_with_malformed_timing_line_names_line_number(read_content, timing_line):
    srt = make_srt("One", "Two").replace("00:00:01,000 --> 00:00:02,000", timing_line)
    with pytest.raises(InvalidTranscriptError, match="line 6"):
        read_content(srt)
