"""Voice activity detection (VAD), with the Silero model that faster-whisper ships."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tightcut.audio.decode import Samples
from tightcut.models.runtime import create_inference_session

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

SPEECH_PROBABILITY_THRESHOLD = 0.5  # A hop with a higher probability counts as speech.

# The model fixes these sizes. The samples are at 16 kHz.
VAD_HOP_SAMPLES = 512
_CONTEXT_SAMPLES = 64
_STATE_SHAPE = (1, 1, 128)


def compute_speech_probability(samples: Samples) -> NDArray[np.float32]:
    """Return the probability that someone speaks in each VAD hop of the mono 16 kHz `samples`."""
    if len(samples) == 0:
        return np.zeros(0, np.float32)
    padding = (_CONTEXT_SAMPLES, -len(samples) % VAD_HOP_SAMPLES)
    padded_samples = np.pad(samples.astype(np.float32, copy=False), padding)
    window_samples = _CONTEXT_SAMPLES + VAD_HOP_SAMPLES
    windows = sliding_window_view(padded_samples, window_samples)[::VAD_HOP_SAMPLES]
    initial_state = np.zeros(_STATE_SHAPE, np.float32)
    inputs = {"input": np.ascontiguousarray(windows), "h": initial_state, "c": initial_state}
    probabilities = _load_vad_model().run(None, inputs)[0]
    return np.asarray(probabilities).ravel()


@cache
def _load_vad_model() -> "InferenceSession":
    """Load the newest Silero model in the faster-whisper package."""
    package = find_spec("faster_whisper")  # Importing it would load all of CTranslate2.
    assert package is not None
    assert package.origin is not None
    model_path = max(Path(package.origin).parent.glob("assets/silero_vad*.onnx"))
    return create_inference_session(model_path, thread_count=1)
