import weakref

import pytest

from tightcut.errors import InvalidOptionError
from tightcut.models.registry import FALLBACK_RECOGNIZER_SPEC
from tightcut.run.config import load_settings
from tightcut.schema.settings import TranscriptionSettings
from tightcut.speech.recognition import recognizers
from tightcut.speech.recognition.recognizers import RecognizerRegistry, get_recognizer_registry


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"asr": "whisper-huge"}, "'whisper-huge'.*large-v3"),
        ({"asr": "."}, "no Whisper model"),
        ({"language": "klingon"}, "'klingon'"),
        ({"asr": "parakeet", "language": "zh"}, "Parakeet.* zh"),
        ({"asr": "whisper-base.en", "language": "de"}, "only English"),
    ],
)
def test_get_recognizer_registry_with_invalid_choice_raises_invalid_option(
    options, expected_message
):
    with pytest.raises(InvalidOptionError, match=expected_message):
        get_recognizer_registry(load_settings(**options).transcription)


def test_get_recognizer_registry_reuses_registry_until_model_file_changes(tmp_path):
    settings = TranscriptionSettings(asr=str(tmp_path))
    (tmp_path / "model.bin").write_bytes(b"old")
    old_registry = get_recognizer_registry(settings)
    assert get_recognizer_registry(settings) is old_registry

    (tmp_path / "model.bin").write_bytes(b"new")
    assert get_recognizer_registry(settings).cache_key != old_registry.cache_key


def test_cache_key_is_the_same_on_every_device():
    registries = [
        get_recognizer_registry(TranscriptionSettings(device=device)) for device in ("auto", "cpu")
    ]
    assert registries[0].cache_key == registries[1].cache_key


@pytest.mark.parametrize(
    ("asr", "language", "expected"),
    [
        ("auto", None, "parakeet"),
        ("auto", "en", "parakeet"),
        ("auto", "pl", "parakeet"),
        ("auto", "fr", "parakeet"),
        ("auto", "tr", "whisper"),
        ("parakeet", "fr", "parakeet"),
        ("whisper-base", "en", "whisper"),
    ],
)
def test_select_clip_recognizer_follows_asr_and_language(monkeypatch, asr, language, expected):
    monkeypatch.setattr(RecognizerRegistry, "get_parakeet", lambda _: "parakeet")
    monkeypatch.setattr(RecognizerRegistry, "get_whisper", lambda _: "whisper")
    models = get_recognizer_registry(TranscriptionSettings(asr=asr))
    assert models.select_clip_recognizer(language) == expected


def test_requesting_parakeet_or_whisper_releases_the_other_but_not_the_detector(monkeypatch):
    class StubModel:
        """Stands for a loaded model."""

    monkeypatch.setattr(recognizers, "ensure_model", lambda _: None)
    monkeypatch.setattr(recognizers, "load_model", lambda *_, **__: StubModel())
    models = RecognizerRegistry(
        language=None,
        whisper_model=FALLBACK_RECOGNIZER_SPEC,
        is_parakeet_primary=True,
        is_parakeet_only=False,
        device="cpu",
    )
    detector_reference = weakref.ref(models.get_language_detector())
    parakeet_reference = weakref.ref(models.get_parakeet())
    assert models.get_parakeet() is parakeet_reference()

    whisper_reference = weakref.ref(models.get_whisper())
    assert parakeet_reference() is None
    models.get_parakeet()
    assert whisper_reference() is None
    assert detector_reference() is not None
