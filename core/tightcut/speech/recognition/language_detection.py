"""Detects English speech, so that a translation is not accepted as the recording's transcript."""

import numpy as np

from tightcut.audio.signal import AudioSignal
from tightcut.models.registry import LANGUAGE_DETECTOR_SPEC
from tightcut.schema.settings import TranscriptionSettings
from tightcut.speech.recognition.recognizers import get_recognizer_registry

_MAX_CLIP_COUNT = 3
_CLIP_DURATION_S = 15
_MIN_ENGLISH_PROBABILITY = 0.9


def is_english_audio(audio: AudioSignal) -> bool:
    """Return whether clips from all parts of `audio` are certainly in English.

    The language detector is not downloaded for this check. Without it, the result is False.
    """
    if not LANGUAGE_DETECTOR_SPEC.directory.is_dir():
        return False
    # So few clips gain nothing from a GPU, which --device may have ruled out.
    detector = get_recognizer_registry(TranscriptionSettings(device="cpu")).get_language_detector()
    clip_count = int(np.clip(audio.duration_s // _CLIP_DURATION_S, 1, _MAX_CLIP_COUNT))
    center_times_s = (np.arange(clip_count) + 0.5) * audio.duration_s / clip_count
    for start_s in np.maximum(0, center_times_s - _CLIP_DURATION_S / 2):
        samples = audio.read_samples(start_s, min(start_s + _CLIP_DURATION_S, audio.duration_s))
        probabilities = detector.predict_language_probabilities(samples)
        if probabilities.get("en", 0) <= _MIN_ENGLISH_PROBABILITY:
            return False
    return True
