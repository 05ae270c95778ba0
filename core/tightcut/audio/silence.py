"""Measures the level of a recording over time, and the threshold below which it is silent."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tightcut.audio.signal import AudioSignal, FeatureArray
from tightcut.audio.spectra import BAND_EDGES_HZ, LEVEL_HOP_S, DecibelArray, to_decibels
from tightcut.schema.transcript import Word

_EDGE_HOPS = 2
_SEGMENT_HOPS = 300  # Long enough to hold both a vowel and a gap between words.
_TROUGH_HOPS = 10
_VOWEL_PERCENTILE = 90  # Of the levels in one segment.
_SPEECH_PERCENTILE = 60  # Of the vowel levels of all segments.
_NOISE_PERCENTILE = 35  # Of the troughs of all segments.
# A band this far below the speech level is silent, however clean the recording is.
_INAUDIBLE_BELOW_SPEECH_DB = 48
# The noise floor of a segment may rise to this far below the speech level, and still be silence.
_MAX_NOISE_BELOW_SPEECH_DB = 34
# The threshold lies above the noise floor by a margin that grows with the signal-to-noise ratio.
_SNR_DB_PER_MARGIN_DB = 5
_MIN_MARGIN_DB = 3.2
_MAX_MARGIN_DB = 8
_SMOOTHING_KERNEL = np.array([0.25, 0.5, 0.25], np.float32)


@dataclass(frozen=True)
class SilenceProfile:
    """The levels of a recording, with one value for each hop of LEVEL_HOP_S seconds.

    Attributes:
        levels_db: The total level of all bands.
        level_above_threshold_db: The level relative to the silence threshold of each band,
            averaged over the bands. A hop with a negative value is silent.
        speech_level_db: The level of stressed vowels.
    """

    levels_db: DecibelArray
    level_above_threshold_db: DecibelArray
    speech_level_db: float

    @classmethod
    def from_audio(cls, audio: AudioSignal, words: Iterable[Word]) -> "SilenceProfile":
        """Measure `audio`, taking the speech and noise levels from the segments that have `words`.

        That keeps music and long silences from setting a level. The word times may be approximate.
        """
        band_power = _replace_edge_hops(audio.band_power)
        hop_count = len(band_power)
        segments = _split_into_segments(band_power)
        speech_indices = _find_speech_segments(words, len(segments))

        levels_db = to_decibels(segments.sum(axis=2))
        vowel_levels_db = np.percentile(levels_db[speech_indices], _VOWEL_PERCENTILE, axis=1)
        speech_level_db = float(np.percentile(vowel_levels_db, _SPEECH_PERCENTILE))

        thresholds = _compute_silence_thresholds(segments, speech_indices, speech_level_db)
        power_ratios = (segments / thresholds[:, None]).mean(axis=2).ravel()
        smoothed_ratios = np.convolve(power_ratios, _SMOOTHING_KERNEL, "same")
        return cls(
            levels_db=levels_db.ravel()[:hop_count],
            level_above_threshold_db=to_decibels(smoothed_ratios[:hop_count]),
            speech_level_db=speech_level_db,
        )

    def get_hop_slice(self, start_s: float, end_s: float) -> slice:
        """Return the slice of the hops from `start_s` to `end_s` seconds; it is never empty."""
        start_index = min(max(0, to_hop_index(start_s)), len(self.levels_db) - 1)
        return slice(start_index, max(start_index + 1, to_hop_index(end_s)))

    def get_level_above_threshold(self, times_s: NDArray[np.float64]) -> DecibelArray:
        """Return `level_above_threshold_db` of the louder hop beside each of `times_s`.

        That is the level of the audio that a cut at that time would interrupt.
        """
        hop_indices = np.rint(times_s / LEVEL_HOP_S).astype(int)
        levels_before_db = self.level_above_threshold_db.take(hop_indices - 1, mode="clip")
        levels_after_db = self.level_above_threshold_db.take(hop_indices, mode="clip")
        return np.asarray(np.maximum(levels_before_db, levels_after_db))


def to_hop_index(time_s: float) -> int:
    """Return the index of the level hop whose start is nearest to `time_s` seconds."""
    return round(time_s / LEVEL_HOP_S)


def get_hop_time(hop_index: int) -> float:
    """Return the start of level hop `hop_index`, in seconds."""
    return round(int(hop_index) * LEVEL_HOP_S, 2)


def find_min_power_center(power: NDArray[np.float32], window_hop_count: int) -> float:
    """Return the center, in hops, of the `window_hop_count` hops with the lowest total `power`."""
    window_powers = np.convolve(power, np.ones(window_hop_count), "valid")
    return int(window_powers.argmin()) + window_hop_count / 2


def _replace_edge_hops(band_power: FeatureArray) -> FeatureArray:
    """Return `band_power` with its first and last hops replaced by their nearest neighbor.

    Rumble that starts and stops with the file would otherwise measure as a click.
    """
    if len(band_power) <= 2 * _EDGE_HOPS:
        return band_power
    return np.pad(band_power[_EDGE_HOPS:-_EDGE_HOPS], ((_EDGE_HOPS, _EDGE_HOPS), (0, 0)), "edge")


def _split_into_segments(band_power: FeatureArray) -> FeatureArray:
    """Reshape `band_power` to (segments, hops, bands), padding the last segment by reflection."""
    padded_power = np.pad(band_power, ((0, -len(band_power) % _SEGMENT_HOPS), (0, 0)), "symmetric")
    return padded_power.reshape(-1, _SEGMENT_HOPS, len(BAND_EDGES_HZ))


def _find_speech_segments(words: Iterable[Word], segment_count: int) -> list[int]:
    """Return the indices of the segments that have any of `words`, or all if there are none."""
    indices = {min(to_hop_index(word.middle) // _SEGMENT_HOPS, segment_count - 1) for word in words}
    return sorted(indices or range(segment_count))


def _find_troughs(segments: FeatureArray) -> FeatureArray:
    """Return the band power of the quietest _TROUGH_HOPS of each of `segments`."""
    windows = segments.reshape(len(segments), -1, _TROUGH_HOPS, len(BAND_EDGES_HZ)).mean(axis=2)
    quietest_indices = np.log(windows).sum(axis=2).argmin(axis=1)
    return np.asarray(windows[np.arange(len(windows)), quietest_indices])


def _compute_silence_thresholds(
    segments: FeatureArray, speech_indices: list[int], speech_level_db: float
) -> FeatureArray:
    """Return the power below which each band of each of `segments` is silent.

    The noise floor is measured in the segments at `speech_indices`, and follows any local rise
    that stays well below `speech_level_db`.
    """
    troughs = _find_troughs(segments)
    noise_power = np.percentile(troughs[speech_indices], _NOISE_PERCENTILE, axis=0)
    snr_db = speech_level_db - float(to_decibels(noise_power.sum()))

    neighbor_powers = sliding_window_view(np.pad(troughs.sum(axis=1), 1, "edge"), 3)
    local_noise_power = np.median(neighbor_powers, axis=1)
    max_rise_db = max(0, snr_db - _MAX_NOISE_BELOW_SPEECH_DB)
    noise_rise_db = np.clip(to_decibels(local_noise_power / noise_power.sum()), 0, max_rise_db)

    # The cleaner the recording, the more its noise may fluctuate without masking a word.
    margin_db = min(_MAX_MARGIN_DB, max(_MIN_MARGIN_DB, snr_db / _SNR_DB_PER_MARGIN_DB))
    inaudible_power = 10 ** ((speech_level_db - _INAUDIBLE_BELOW_SPEECH_DB) / 10)
    thresholds = noise_power * 10 ** ((noise_rise_db[:, None] + margin_db) / 10) + inaudible_power
    return np.asarray(thresholds, np.float32)
