import pytest

from tightcut.errors import GpuError
from tightcut.models.download import ensure_model
from tightcut.models.registry import get_whisper_spec
from tightcut.speech.recognition.whisper import WhisperRecognizer
from tightcut.support import progress
from tightcut.text.words import normalize_word

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("language", ["en", None])
def test_whisper_with_unusable_gpu_transcribes_on_cpu(opening_samples, monkeypatch, language):
    # CTranslate2 reports a GPU that CUDA cannot see, so loading the model on it really fails.
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr("ctranslate2.get_cuda_device_count", lambda: 1)
    model_directory = ensure_model(get_whisper_spec("base"))
    tracker = progress.ProgressTracker(lambda: False)

    with progress.use_listener(tracker):
        words = WhisperRecognizer(model_directory).transcribe_clip(opening_samples, language)

    assert "welcome back" in " ".join(normalize_word(word.text) for word in words)
    (message,) = tracker.messages
    assert message.startswith("Whisper runs on the CPU, because the GPU cannot be used: CUDA")


def test_whisper_with_unusable_gpu_fails_for_device_gpu_and_ignores_it_for_cpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr("ctranslate2.get_cuda_device_count", lambda: 1)
    model_directory = ensure_model(get_whisper_spec("base"))

    with progress.record_messages() as messages:
        WhisperRecognizer(model_directory, "cpu")
        with pytest.raises(GpuError, match="CUDA reported an error"):
            WhisperRecognizer(model_directory, "gpu")

    assert messages == []
