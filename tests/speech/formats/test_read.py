"""Tests of format detection, encodings and errors in `read_transcript`."""

import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from helpers.transcript_files import SAMPLE_SRT, get_timed_texts
from tightcut.errors import InvalidTranscriptError
from tightcut.speech.formats.read import read_transcript

JSON_KEYS = st.sampled_from(
    [
        "words",
        "segments",
        "results",
        "items",
        "channels",
        "events",
        "segs",
        "text",
        "word",
        "start",
        "end",
        "speaker",
        "flags",
        "type",
    ]
)
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-5, 99) | st.text("a 中.[", max_size=4),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(JSON_KEYS, values, max_size=4),
)


def test_read_transcript_with_utf16_subtitles_equals_utf8(read_content):
    assert read_content(SAMPLE_SRT, encoding="utf-16") == read_content(SAMPLE_SRT)


def test_read_transcript_with_utf16_json_returns_words(read_content):
    words = [{"word": " Um,", "start": 0.5, "end": 0.9}, {"word": " it's", "start": 1, "end": 1.25}]
    document = {"segments": [{"start": 0, "end": 2, "words": words}]}
    transcript = read_content(document, name="words.json", encoding="utf-16")
    assert get_timed_texts(transcript) == [("Um,", 0.5, 0.9), ("it's", 1, 1.25)]


def test_read_transcript_with_wrong_extension_detects_format_from_content(read_content):
    assert read_content(SAMPLE_SRT, name="subtitles.json") == read_content(SAMPLE_SRT)


@pytest.mark.parametrize(
    ("content", "expected_cause"),
    [
        ("", "neither JSON nor subtitles"),
        ("Just some text.", "--text"),
        ('{"words": [{"text": "a", "sta', "truncated"),
        ({"text": "Hello."}, "unknown kind"),
        ({"words": []}, "no words"),
        ({"words": [{"text": "Hello"}]}, "no times"),
        ({"words": [{"text": "a", "start": "soon", "end": 1}]}, "'soon' is not a time"),
        ({"words": [{"text": "a", "start": 1e300, "end": 1}]}, "is not a time"),
    ],
)
def test_read_transcript_with_invalid_file_names_file_and_cause(
    read_content, content, expected_cause
):
    with pytest.raises(InvalidTranscriptError, match=f"words.dat.*{expected_cause}"):
        read_content(content, name="words.dat")


@given(JSON_VALUES)
@example({"words": [{"text": "a", "start": 0, "end": 1}]})
def test_read_transcript_with_arbitrary_json_returns_words_or_raises_invalid_transcript(
    tmp_path_factory, document
):
    path = tmp_path_factory.getbasetemp() / "arbitrary.json"
    path.write_text(json.dumps(document))
    try:
        transcript = read_transcript(path)
    except InvalidTranscriptError as error:
        assert path.name in str(error)
    else:
        assert transcript.words
