"""Tells clearly different voices apart without a model, if both say the same words.

This is the fallback for a computer that cannot download the segmenter, which is more accurate.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tightcut.audio.decode import Samples
from tightcut.audio.signal import FeatureArray
from tightcut.audio.spectra import SAMPLE_RATE_HZ
from tightcut.speech.recognition.parakeet import compute_log_mel_spectrogram

_HOP_SAMPLES = 160
_WINDOW_SAMPLES = 640
_FFT_SIZE = 1024
_MIN_PITCH_HZ = 60
_MAX_PITCH_HZ = 440
_PERIODS_SAMPLES = np.arange(SAMPLE_RATE_HZ // _MAX_PITCH_HZ, SAMPLE_RATE_HZ // _MIN_PITCH_HZ)
_SEMITONES_PER_OCTAVE = 12
_POWER_EPSILON = 1e-12

# Both are normalized autocorrelations, as in Boersma's method (1993).
_VOICING_THRESHOLD = 0.7
_OCTAVE_COST = 0.03

# A frame is audible above this fraction of the power at this percentile.
_MIN_AUDIBLE_POWER_RATIO = 0.01
_REFERENCE_POWER_PERCENTILE = 90

_MIN_VOICED_FRAME_COUNT = 20
_CEPSTRAL_INDICES = np.arange(1, 20)  # Coefficient 0 is the level, which says nothing of the voice.
_MIN_CEPSTRAL_DISTANCE = 0.9
_MIN_DIFFERENCE_SCORE = 60


def have_different_pitch_and_spectrum(first_samples: Samples, second_samples: Samples) -> bool:
    """Return whether the voices in `first_samples` and `second_samples` clearly differ.

    One speaker's pitch may jump between takes, so the spectral envelope must differ too.
    """
    first_pitches = _estimate_pitches_semitones(first_samples)
    second_pitches = _estimate_pitches_semitones(second_samples)
    voiced_frame_count = min(len(first_pitches), len(second_pitches))
    if voiced_frame_count < _MIN_VOICED_FRAME_COUNT:
        return False

    first_cepstrum = _compute_mean_cepstrum(first_samples)
    second_cepstrum = _compute_mean_cepstrum(second_samples)
    cepstral_distance = np.linalg.norm(first_cepstrum - second_cepstrum)
    if cepstral_distance <= _MIN_CEPSTRAL_DISTANCE:
        return False

    interval_semitones = abs(np.median(first_pitches) - np.median(second_pitches))
    # The estimates' standard error falls with the square root of the number of frames.
    difference_score = interval_semitones * cepstral_distance * voiced_frame_count**0.5
    return bool(difference_score > _MIN_DIFFERENCE_SCORE)


def _estimate_pitches_semitones(samples: Samples) -> FeatureArray:
    """Return the pitch of each voiced frame of `samples`, in semitones above 1 Hz."""
    padded_samples = np.pad(samples, _WINDOW_SAMPLES // 2)
    frames = sliding_window_view(padded_samples, _WINDOW_SAMPLES)[::_HOP_SAMPLES]
    window = np.hanning(_WINDOW_SAMPLES).astype(np.float32)
    frame_correlations = _compute_autocorrelation(frames * window)
    window_correlation = _compute_autocorrelation(window)

    # Dividing by the window's own autocorrelation removes its bias toward short periods.
    powers = frame_correlations[:, 0] + _POWER_EPSILON
    window_bias = window_correlation[_PERIODS_SAMPLES] / window_correlation[0]
    periodicity = frame_correlations[:, _PERIODS_SAMPLES] / powers[:, None] / window_bias

    period_indices = (periodicity - _OCTAVE_COST * np.log2(_PERIODS_SAMPLES)).argmax(axis=1)
    is_voiced = (periodicity.max(axis=1) > _VOICING_THRESHOLD) & _compute_audible_mask(powers)
    pitches_hz = SAMPLE_RATE_HZ / _PERIODS_SAMPLES[period_indices[is_voiced]]
    return np.asarray(_SEMITONES_PER_OCTAVE * np.log2(pitches_hz), np.float32)


def _compute_autocorrelation(frames: FeatureArray) -> FeatureArray:
    """Return the autocorrelation of `frames` along the last axis, indexed by lag."""
    power_spectra = abs(np.fft.rfft(frames, _FFT_SIZE)) ** 2
    return np.asarray(np.fft.irfft(power_spectra), np.float32)


def _compute_mean_cepstrum(samples: Samples) -> FeatureArray:
    """Return the mel cepstrum of the audible frames of `samples`, weighted toward fine detail."""
    log_spectra = compute_log_mel_spectrogram(samples)
    powers = np.exp(log_spectra).sum(axis=1)
    mean_spectrum = log_spectra[_compute_audible_mask(powers)].mean(axis=0)
    band_count = len(mean_spectrum)
    band_centers = np.arange(band_count) + 0.5
    dct_basis = np.cos(np.pi * np.outer(band_centers, _CEPSTRAL_INDICES) / band_count)
    cepstrum = mean_spectrum @ dct_basis / band_count
    return np.asarray(cepstrum * np.sqrt(_CEPSTRAL_INDICES), np.float32)


def _compute_audible_mask(powers: FeatureArray) -> NDArray[np.bool_]:
    """Return which of the frames' `powers` are audible beside the loud ones."""
    reference_power = np.percentile(powers, _REFERENCE_POWER_PERCENTILE)
    return np.asarray(powers > _MIN_AUDIBLE_POWER_RATIO * reference_power)
