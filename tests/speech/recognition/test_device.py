import pytest

from tightcut.models.download import ensure_model
from tightcut.models.gpu.self_test import CpuEncoder
from tightcut.models.registry import get_parakeet_spec
from tightcut.schema.settings import TranscriptionSettings
from tightcut.speech.recognition import parakeet, recognizers
from tightcut.speech.recognition.recognizers import RecognizerRegistry


class FailingGpuEncoder:
    """A `GpuEncoder` that runs the real encoder once, and then gives way to the CPU."""

    def __init__(self, model_directory, device):
        self.encoder = CpuEncoder(model_directory)

    def encode_frames(self, frames):
        """Return the output for `frames` in the first call, and None in later ones."""
        encoder = self.encoder
        self.encoder = None
        return encoder and encoder.encode_frames(frames)


@pytest.mark.slow
def test_parakeet_loads_the_cpu_encoder_only_after_the_gpu_has_failed(opening_samples, monkeypatch):
    loaded_names = []
    create_session = parakeet.create_inference_session

    def record_session(path, *arguments, **options):
        loaded_names.append(path.name)
        return create_session(path, *arguments, **options)

    monkeypatch.setattr(parakeet, "create_inference_session", record_session)
    monkeypatch.setattr(parakeet, "start_gpu_encoder", FailingGpuEncoder)
    recognizer = parakeet.ParakeetRecognizer(ensure_model(get_parakeet_spec()), device="auto")
    samples = opening_samples[:40_000]

    gpu_words = recognizer.transcribe_clip(samples, "en")
    assert "encoder.onnx" not in loaded_names
    cpu_words = recognizer.transcribe_clip(samples, "en")

    assert "encoder.onnx" in loaded_names
    assert gpu_words[0].text.startswith("Hello")
    assert [word.text for word in cpu_words] == [word.text for word in gpu_words]


@pytest.mark.parametrize(
    ("asr", "device", "expected_device"),
    [("auto", "cpu", "cpu"), ("auto", "gpu", "auto"), ("whisper-base", "gpu", "gpu")],
)
def test_device_gpu_binds_whisper_only_as_the_primary_recognizer(
    monkeypatch, asr, device, expected_device
):
    monkeypatch.setattr(recognizers, "require_gpu", lambda for_whisper: None)
    monkeypatch.setattr(recognizers, "WhisperRecognizer", lambda _, device: device)
    monkeypatch.setattr(
        RecognizerRegistry, "_load_recognizer", lambda _, factory, model: factory(model)
    )
    registry = recognizers.get_recognizer_registry(TranscriptionSettings(asr=asr, device=device))
    assert registry.get_whisper() == expected_device
