"""Spectral measurements of mono audio: the level in each band, and tonality."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tightcut.audio.decode import Samples

# Levels in decibels, with one value or one row for each hop.
DecibelArray = NDArray[np.float32]

SAMPLE_RATE_HZ = 16_000  # The sample rate of all audio analysis.
LEVEL_HOP_S = 0.01
LEVEL_HOP_SAMPLES = round(LEVEL_HOP_S * SAMPLE_RATE_HZ)
# The lower edge of each band. Below the first, rumble and hum would mask the words.
BAND_EDGES_HZ = np.array([250, 500, 850, 1300, 2000, 3000, 4200, 5800])

_LEVEL_WINDOW_SAMPLES = 320
# How far the analysis window extends beyond each end of its hop.
WINDOW_PADDING_S = (_LEVEL_WINDOW_SAMPLES - LEVEL_HOP_SAMPLES) / 2 / SAMPLE_RATE_HZ
_MIN_LEVEL_DB = -120.0  # The level of digital silence.

_TONALITY_WINDOW_SAMPLES = 1024
_NOISE_MEDIAN_BIN_COUNT = 21  # A median over this many frequency bins removes the peaks of notes.


def compute_band_levels(samples: Samples) -> DecibelArray:
    """Return the level in each band of BAND_EDGES_HZ, with one row for each hop of `samples`.

    `samples` must include WINDOW_PADDING_S extra seconds at each end.
    """
    band_start_bins = (BAND_EDGES_HZ - BAND_EDGES_HZ[0]) * _LEVEL_WINDOW_SAMPLES // SAMPLE_RATE_HZ
    spectrogram = _compute_spectrogram(samples, _LEVEL_WINDOW_SAMPLES, LEVEL_HOP_SAMPLES)
    band_power = np.add.reduceat(spectrogram, band_start_bins, axis=1)
    return to_decibels(band_power + np.float32(10 ** (_MIN_LEVEL_DB / 10)))


def is_tonal(samples: Samples) -> bool:
    """Return whether spectral peaks, such as musical notes, hold most of the power of `samples`."""
    window_samples = _TONALITY_WINDOW_SAMPLES
    if len(samples) < 2 * window_samples:
        return False
    spectrum = _compute_spectrogram(samples, window_samples, window_samples // 2).mean(axis=0)
    padded_spectrum = np.pad(spectrum, _NOISE_MEDIAN_BIN_COUNT // 2, "edge")
    noise_spectrum = np.median(
        sliding_window_view(padded_spectrum, _NOISE_MEDIAN_BIN_COUNT), axis=1
    )
    return bool(spectrum.sum() > 2 * noise_spectrum.sum())


def to_decibels(power: NDArray[np.float32] | np.float32) -> DecibelArray:
    """Convert the linear `power` to decibels."""
    return np.asarray(10 * np.log10(power), np.float32)


def _compute_spectrogram(
    samples: Samples, window_samples: int, hop_samples: int
) -> NDArray[np.float32]:
    """Return the power spectrum of each Hann window of `samples`, from the first band upward."""
    window = np.hanning(window_samples).astype(np.float32)
    frames = sliding_window_view(samples, window_samples)[::hop_samples]
    first_bin = BAND_EDGES_HZ[0] * window_samples // SAMPLE_RATE_HZ
    bins = np.fft.rfft(frames * (window / window.sum()))[:, first_bin:]
    return np.asarray(bins.real**2 + bins.imag**2)
