"""Fixtures for the tests of the transcript readers."""

import json

import pytest

from tightcut.speech.formats.read import read_transcript


@pytest.fixture
def read_content(tmp_path):
    """A function that writes `content`, a string or JSON data, to a file and reads it back."""

    def write_and_read(content, name="words.dat", encoding="utf-8"):
        text = content if isinstance(content, str) else json.dumps(content)
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return read_transcript(path)

    return write_and_read
