"""Runs pyannote's segmentation model, which separates up to three speakers in ten seconds."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from tightcut.audio.decode import Samples
from tightcut.audio.signal import FeatureArray
from tightcut.audio.spectra import SAMPLE_RATE_HZ
from tightcut.models.download import ensure_model, load_model
from tightcut.models.registry import SEGMENTER_GRAPH_FILE_NAME, SEGMENTER_SPEC
from tightcut.models.runtime import create_inference_session

SEGMENTER_WINDOW_S = 10
SEGMENTER_HOP_S = 270 / SAMPLE_RATE_HZ
# Each output hop is at the center of 991 input samples, so the first one starts this late.
SEGMENTER_START_OFFSET_S = 360 / SAMPLE_RATE_HZ
MAX_SPEAKERS_PER_WINDOW = 3

# The active speakers of each output class: nobody, each speaker alone, and each pair.
_CLASS_SPEAKERS = np.array(
    [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32
)


class SpeakerSegmenter:
    """The loaded segmentation model."""

    def __init__(self, model_directory: Path) -> None:
        graph_path = model_directory / SEGMENTER_GRAPH_FILE_NAME
        self._session = create_inference_session(graph_path, thread_count=1)

    def predict_speaker_activity(self, samples: Samples) -> FeatureArray:
        """Return the probability of speech in the mono `samples`, by hop and speaker.

        Speaker indices are local to one call, and cannot be compared with those of another.
        """
        log_probabilities = self._session.run(None, {"input_values": samples[None, None]})[0][0]
        return np.asarray(np.exp(log_probabilities) @ _CLASS_SPEAKERS)


def load_segmenter() -> SpeakerSegmenter:
    """Return the shared segmenter, after downloading the model if necessary."""
    return _load_from_directory(ensure_model(SEGMENTER_SPEC))


@lru_cache(maxsize=1)
def _load_from_directory(model_directory: Path) -> SpeakerSegmenter:
    return load_model(SpeakerSegmenter, model_directory)
