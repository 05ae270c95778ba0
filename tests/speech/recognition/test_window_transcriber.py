"""Transcribes real audio with stub recognizers, so no model is needed."""

import pytest

from tightcut.audio.signal import AudioSignal
from tightcut.audio.spectra import SAMPLE_RATE_HZ
from tightcut.errors import InvalidOptionError
from tightcut.models.registry import FALLBACK_RECOGNIZER_SPEC
from tightcut.speech.recognition import parakeet
from tightcut.speech.recognition.language_routing import predict_main_language
from tightcut.speech.recognition.protocols import MultilingualRecognizer, RecognizedWord
from tightcut.speech.recognition.recognizers import RecognizerRegistry
from tightcut.speech.recognition.speech_segments import SpeechSegments
from tightcut.speech.recognition.window_transcriber import WindowTranscriber


class StubRecognizer(MultilingualRecognizer):
    """Transcribes any clip as `text`, twice a second and with a low confidence."""

    def __init__(self, text, language_probabilities):
        self.text = text
        self.language_probabilities = language_probabilities

    def transcribe_clip(self, samples, language):
        word_count = 2 * len(samples) // SAMPLE_RATE_HZ
        return [
            RecognizedWord(self.text, index / 2, (index + 1) / 2, confidence=0.3)
            for index in range(word_count)
        ]

    def predict_language_probabilities(self, samples):
        all_languages = (*parakeet.SUPPORTED_LANGUAGES, "cy")
        return dict.fromkeys(all_languages, 0.0) | self.language_probabilities


class StubRegistry(RecognizerRegistry):
    """Provides stubs that transcribe every word as the name of the model that they replace."""

    def __init__(self, language_probabilities, is_parakeet_only):
        super().__init__(
            language=None,
            whisper_model=FALLBACK_RECOGNIZER_SPEC,
            is_parakeet_primary=True,
            is_parakeet_only=is_parakeet_only,
            device="cpu",
        )
        self.language_probabilities = language_probabilities

    def get_parakeet(self):
        return StubRecognizer("parakeet", self.language_probabilities)

    def get_whisper(self):
        return StubRecognizer("whisper", self.language_probabilities)

    def get_language_detector(self):
        return self.get_whisper()


def transcribe_with_stubs(
    samples, language_probabilities, *, is_parakeet_only=False, expected_language=None
):
    """Return the result for `samples` if the detector predicts `language_probabilities`."""
    window = SpeechSegments.from_voice_activity(AudioSignal([samples]))
    recognizers = StubRegistry(language_probabilities, is_parakeet_only)
    outcome = WindowTranscriber(window, recognizers, expected_language).transcribe_window()
    return outcome() if callable(outcome) else outcome


@pytest.mark.parametrize(
    ("language_probabilities", "expected_language", "expected_model"),
    [
        ({"en": 0.16, "cy": 0.84}, "en", "parakeet"),  # Muffled English.
        ({"en": 0.002, "cy": 0.998}, "cy", "whisper"),
        ({"pl": 0.5, "tr": 0.5}, "pl", "parakeet"),
        ({"pl": 0.3, "tr": 0.7}, "tr", "whisper"),
    ],
)
def test_transcribe_window_with_uncertain_words_selects_model_by_detected_language(
    opening_samples, language_probabilities, expected_language, expected_model
):
    result = transcribe_with_stubs(opening_samples, language_probabilities)
    assert result.language_durations_s.keys() == {expected_language}
    assert {word.text for word in result.words} == {expected_model}


@pytest.mark.parametrize(("probability", "expected"), [(0.95, True), (0.6, False)])
def test_transcribe_window_with_uncertain_words_flags_them_and_reports_language_certainty(
    opening_samples, probability, expected
):
    result = transcribe_with_stubs(opening_samples, {"pl": probability, "cs": 1 - probability})
    assert [flag.kind for flag in result.flags] == ["unclear"]
    assert result.is_language_certain is expected


def test_transcribe_window_with_only_parakeet_and_unsupported_language_raises_invalid_option(
    opening_samples,
):
    with pytest.raises(InvalidOptionError, match=r"\(tr\)"):
        transcribe_with_stubs(opening_samples, {"tr": 1.0}, is_parakeet_only=True)


@pytest.mark.parametrize(
    ("expected_language", "language_probabilities", "expected"),
    [
        ("zh", {"zh": 1.0}, "zh"),
        ("zh", {"ja": 0.6, "zh": 0.4}, "zh"),
        ("zh", {"ja": 0.95, "zh": 0.05}, "ja"),
        ("zh", {"en": 0.95, "zh": 0.05}, "en"),
        ("fr", {"tr": 0.85, "fr": 0.15}, "fr"),
        ("fr", {"tr": 0.99, "fr": 0.01}, "tr"),
    ],
)
def test_transcribe_window_leaves_expected_language_only_on_strong_evidence(
    opening_samples, expected_language, language_probabilities, expected
):
    result = transcribe_with_stubs(
        opening_samples, language_probabilities, expected_language=expected_language
    )
    assert result.language_durations_s.keys() == {expected}


def test_transcribe_window_with_expected_unsupported_language_loads_no_parakeet(
    opening_samples, monkeypatch
):
    monkeypatch.setattr(StubRegistry, "get_parakeet", None)
    result = transcribe_with_stubs(opening_samples, {"zh": 1.0}, expected_language="zh")
    assert {word.text for word in result.words} == {"whisper"}


@pytest.mark.parametrize(
    ("predictions", "expected"),
    [
        ([{"fr": 1.0}], "fr"),
        ([{"es": 0.6, "pt": 0.4}] * 2, "es"),
        ([{"zh": 1.0}, {"zh": 1.0}, {"ja": 1.0}], "zh"),
        ([{"zh": 1.0}, {"zh": 1.0}, {"en": 0.6, "zh": 0.4}], "en"),
        ([{"es": 0.6}, {"pt": 0.6}, {"it": 0.6}], "en"),
    ],
)
def test_predict_main_language_stops_at_sufficient_evidence(opening_samples, predictions, expected):
    remaining_predictions = iter(predictions)
    recognizers = StubRegistry({}, is_parakeet_only=False)
    recognizers.get_language_detector = lambda: StubRecognizer("", next(remaining_predictions))
    speech = SpeechSegments.from_voice_activity(AudioSignal([opening_samples] * 3))
    assert predict_main_language(speech, recognizers) == expected
