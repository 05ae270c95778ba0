"""Recordings with known word times, for the tests of word timing."""

import json

import pytest

from helpers.common import EXAMPLE_TRANSCRIPT_PATH, require_shared_path
from tightcut.schema.transcript import Word
from tightcut.speech.formats.read import read_transcript

MONOLOGUE_NAMES = ["acoustic_corpus", "cold_corpus", "cold_corpus3"]


@pytest.fixture
def example_words():
    """The words of the example video."""
    return read_transcript(EXAMPLE_TRANSCRIPT_PATH).words


@pytest.fixture
def monologues():
    """The path and the reference words of each of three real monologues."""
    recordings = []
    for name in MONOLOGUE_NAMES:
        path = require_shared_path(f"data/speech/monologues/{name}.wav")
        items = json.loads(path.with_suffix(".words.json").read_text("utf-8"))["words"]
        words = [Word(item["word"], item["start"], item["end"]) for item in items]
        recordings.append((path, [word for word in words if word.text[0].isalpha()]))
    return recordings
