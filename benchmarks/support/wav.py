"""Writes generated audio as WAV files."""

import wave
from collections.abc import Iterable
from pathlib import Path

import numpy as np

INT16_MAX = 32_767
_BYTES_PER_SAMPLE = 2


def write_mono_wav(path: Path, sample_rate_hz: int, blocks: Iterable[np.ndarray]) -> None:
    """Write `blocks` of samples, already scaled to 16 bits, to `path` at `sample_rate_hz`."""
    with wave.open(str(path), "wb") as file:
        file.setnchannels(1)
        file.setsampwidth(_BYTES_PER_SAMPLE)
        file.setframerate(sample_rate_hz)
        for block in blocks:
            file.writeframes(block.astype("<i2").tobytes())
