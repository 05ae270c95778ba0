"""Detects the language of speech, which decides whether Parakeet or Whisper transcribes it."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from tightcut.speech.recognition import parakeet
from tightcut.speech.recognition.protocols import select_top_language
from tightcut.speech.recognition.recognizers import RecognizerRegistry
from tightcut.speech.recognition.speech_segments import SpeechSegments

MIN_DETECTION_SPEECH_S = 1.2
# Speech is in an unsupported language if Parakeet's languages together are less probable than
# this. The threshold is lower if Parakeet is confident of words there or nearby, or has not run.
MIN_SUPPORTED_PROBABILITY_IF_CONFIDENT = 0.2
MIN_SUPPORTED_PROBABILITY_IF_UNCERTAIN = 0.45

_MAX_DETECTION_CLIP_S = 12.0
_CERTAIN_LANGUAGE_PROBABILITY = 0.9
_TEXT_LANGUAGE_ODDS = 10  # The weight of the language that Parakeet's text is written in.
# The detector reports muffled English as Welsh, so these odds against Welsh suffice for English.
_MIN_ENGLISH_TO_WELSH_ODDS = 0.02

_MAX_SAMPLE_COUNT = 3
_MIN_SAMPLE_DURATION_S = 3
_MAX_SAMPLE_DURATION_S = 8


class Detection(NamedTuple):
    """The code of a detected `language`, and whether the detector `is_certain` of it."""

    language: str
    is_certain: bool

    @property
    def is_supported(self) -> bool:
        """Whether Parakeet can transcribe the language."""
        return self.language in parakeet.SUPPORTED_LANGUAGES


def detect_language(
    speech: SpeechSegments,
    recognizers: RecognizerRegistry,
    min_supported_probability: float = MIN_SUPPORTED_PROBABILITY_IF_CONFIDENT,
    text_language: str | None = None,
) -> Detection | None:
    """Return the language at the start of `speech`, or None if there is too little of it.

    The result is one of Parakeet's languages, unless those together are less probable than
    `min_supported_probability`. Among them, `text_language` is favored.
    """
    if speech.measure_speech_duration() < MIN_DETECTION_SPEECH_S:
        return None
    detector = recognizers.get_language_detector()
    samples = speech.slice_by_offset(0, _MAX_DETECTION_CLIP_S).read_samples()
    probabilities = _correct_welsh_bias(detector.predict_language_probabilities(samples))
    is_certain = max(probabilities.values()) >= _CERTAIN_LANGUAGE_PROBABILITY

    supported_scores = {code: probabilities[code] for code in parakeet.SUPPORTED_LANGUAGES}
    if sum(supported_scores.values()) < min_supported_probability:
        return Detection(select_top_language(probabilities), is_certain)
    # Parakeet often writes English by mistake, so English text is no evidence.
    if text_language in supported_scores and text_language != "en":
        supported_scores[text_language] *= _TEXT_LANGUAGE_ODDS
    return Detection(select_top_language(supported_scores), is_certain)


def predict_main_language(speech: SpeechSegments, recognizers: RecognizerRegistry) -> str:
    """Return the language to expect in the recording `speech`, from a few samples of it.

    It is an unsupported language only if no sample is in a supported one. In doubt it is English,
    for which the decoder favors no language.
    """
    detections: list[Detection] = []
    for sample in _iter_samples(speech):
        if detection := detect_language(sample, recognizers):
            is_repeated = any(other.language == detection.language for other in detections)
            if detection.is_supported and (detection.is_certain or is_repeated):
                return detection.language
            detections.append(detection)
    if not detections:
        return "en"
    votes = Counter(detection.language for detection in detections)
    if len(votes) > 1 and any(detection.is_supported for detection in detections):
        return "en"
    return select_top_language(votes)


def detect_unsupported_language(
    window: SpeechSegments, recognizers: RecognizerRegistry, expected_language: str
) -> str | None:
    """Return the language of `window` if Parakeet supports no part of it, and otherwise None.

    It is `expected_language`, which is unsupported, unless the detector is certain of another.
    """
    parts = window.split_into_windows(_MAX_DETECTION_CLIP_S)
    detections = [result for part in parts if (result := detect_language(part, recognizers))]
    if any(detection.is_supported for detection in detections):
        return None
    if any(detection.language == expected_language for detection in detections):
        return expected_language
    certain_languages = (detection.language for detection in detections if detection.is_certain)
    return next(certain_languages, expected_language)


def _iter_samples(speech: SpeechSegments) -> Iterator[SpeechSegments]:
    """Yield evenly spaced parts of `speech`. The first is from the middle, away from any intro."""
    sample_count = min(_MAX_SAMPLE_COUNT, max(1, int(speech.duration_s / _MIN_SAMPLE_DURATION_S)))
    spacing_s = speech.duration_s / sample_count
    duration_s = min(spacing_s, _MAX_SAMPLE_DURATION_S)
    for index in range(sample_count):
        position = (index + sample_count // 2) % sample_count
        start_s = position * spacing_s + (spacing_s - duration_s) / 2
        yield speech.slice_by_offset(start_s, start_s + duration_s)


def _correct_welsh_bias(probabilities: dict[str, float]) -> dict[str, float]:
    """Return `probabilities` with that of Welsh moved to English, if English is plausible."""
    english = probabilities["en"]
    welsh = probabilities["cy"]
    if english > welsh * _MIN_ENGLISH_TO_WELSH_ODDS:
        return probabilities | {"en": english + welsh, "cy": 0.0}
    return probabilities
