import json

import pytest

import tightcut
from helpers.common import EXAMPLE_VIDEO_PATH
from tightcut.audio.signal import AudioSignal
from tightcut.errors import FileReadError
from tightcut.schema.settings import TranscriptionSettings
from tightcut.speech.transcription import import_transcript


def test_import_transcript_applies_language_and_glossary(tmp_path):
    words = [
        {"text": "Open", "start": 0.0, "end": 0.4},
        {"text": "super", "start": 0.4, "end": 0.8},
        {"text": "base.", "start": 0.8, "end": 1.2},
    ]
    transcript_path = tmp_path / "talk.words.json"
    transcript_path.write_text(json.dumps({"language": "de", "words": words}))
    glossary_path = tmp_path / "glossary.txt"
    glossary_path.write_text("Supabase\n")

    settings = TranscriptionSettings(language="en", glossary=glossary_path)
    transcript = import_transcript(transcript_path, settings)

    assert transcript.language == "en"
    assert [word.spelling for word in transcript.words] == [None, "Supabase.", ""]


def test_edit_with_missing_glossary_fails_before_decoding_audio(tmp_path, monkeypatch):
    monkeypatch.setattr(AudioSignal, "__init__", lambda *_, **__: pytest.fail("decoded the audio"))
    with pytest.raises(FileReadError, match=r"missing\.txt"):
        tightcut.edit(EXAMPLE_VIDEO_PATH, glossary=tmp_path / "missing.txt")
