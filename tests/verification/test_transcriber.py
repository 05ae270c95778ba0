import numpy as np
import pytest

from tightcut.audio.signal import AudioSignal
from tightcut.audio.spectra import SAMPLE_RATE_HZ
from tightcut.schema.settings import TranscriptionSettings
from tightcut.schema.transcript import Word
from tightcut.speech.recognition import recognizers
from tightcut.speech.recognition.protocols import RecognizedWord, Recognizer
from tightcut.verification import transcriber
from tightcut.verification.transcriber import ClipTranscriber


class StubRecognizer(Recognizer):
    """Transcribes any clip as the text in its model file."""

    def __init__(self, model_directory, device):
        self.text = (model_directory / "model.bin").read_text()

    def transcribe_clip(self, samples, language):
        return [RecognizedWord(self.text, 0.3, 0.6, 1.0)]


@pytest.fixture
def audio():
    """Three seconds of silence."""
    return AudioSignal([np.zeros(3 * SAMPLE_RATE_HZ, np.float32)])


def test_transcribe_clips_after_model_is_replaced_returns_new_words(audio, tmp_path, monkeypatch):
    monkeypatch.setattr(recognizers, "WhisperRecognizer", StubRecognizer)
    clip_transcriber = ClipTranscriber(audio, "en", TranscriptionSettings(asr=str(tmp_path)))
    for text in ("old", "new"):
        (tmp_path / "model.bin").write_text(text)
        (words,) = clip_transcriber.transcribe_clips([[(0, 1)]])
        assert [word.text for word in words] == [text]


def test_transcribe_clips_batches_them_into_one_cached_window(audio, monkeypatch):
    window_durations_s = []

    def transcribe_windows(windows, language, settings):
        for samples in windows:
            window_durations_s.append(len(samples) / SAMPLE_RATE_HZ)
            yield [Word("first", 0.5, 0.9), Word("early", 1.2, 1.5), Word("second", 1.6, 2.0)]

    monkeypatch.setattr(transcriber, "transcribe_clips", transcribe_windows)
    clip_transcriber = ClipTranscriber(audio, "en", TranscriptionSettings())
    clips = [[(0, 0.5), (1, 1.5)], [(2, 3)]]

    first_words, second_words = clip_transcriber.transcribe_clips(clips)

    assert [word.start for word in first_words] == pytest.approx([0.3])
    assert [word.start for word in second_words] == pytest.approx([-0.2, 0.2])
    assert list(clip_transcriber.transcribe_clips(clips)) == [first_words, second_words]
    assert window_durations_s == [2.6]


def test_transcribe_clips_balances_even_number_of_windows(audio, monkeypatch):
    window_durations_s = []

    def transcribe_windows(windows, language, settings):
        for samples in windows:
            window_durations_s.append(len(samples) / SAMPLE_RATE_HZ)
            yield []

    monkeypatch.setattr(transcriber, "transcribe_clips", transcribe_windows)
    clips = [[(index / 16, index / 16 + 2)] for index in range(11)]

    list(ClipTranscriber(audio, "en", TranscriptionSettings()).transcribe_clips(clips))

    assert window_durations_s == pytest.approx([6.8, 6.8, 6.8, 4.6])
