"""Finds the time offset between two recordings of one event, by cross-correlating their audio.

Correlating the onset envelopes gives a coarse offset. Correlating the waveforms (GCC-PHAT) confirms
it and makes it exact, and then tracks it through the overlap, since two clocks drift apart.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tightcut.audio.decode import Samples
from tightcut.audio.signal import AudioSignal, FeatureArray
from tightcut.audio.silence import to_hop_index
from tightcut.audio.spectra import LEVEL_HOP_S, LEVEL_HOP_SAMPLES, SAMPLE_RATE_HZ

# The coarse search, on segments of the onset envelope.
_SEGMENT_DURATION_S = 20.0
_ONSET_LAG_HOPS = 3
_MAX_ONSET_STRENGTH = 3  # A rise in the natural logarithm of the power.
_ONSET_FLOOR_POWER_RATIO = 0.01  # Relative to the mean power. It suppresses onsets in the noise.
_MAX_SEARCH_COUNT = 48
_MAX_CONFLICT_SEARCH_COUNT = 12
# The multiples of the golden ratio, modulo 1, are evenly spread however many are taken.
_GOLDEN_RATIO_FRACTION = 0.6180339887

# The exact search, on windows of the waveform.
CORRELATION_WINDOW_S = 4.0
_SEARCH_RADIUS_S = 1.0  # How far the offset may move from one window to the next.
_FFT_SIZE = 3 << 15  # A fast size that holds a window and the search radius on both sides.
# Speech stands out in this band on any microphone.
_MIN_FREQUENCY_HZ = 150
_MAX_FREQUENCY_HZ = 4000
_MIN_PEAK_SCORE = 7.0  # In standard deviations. Unrelated speech stays under 6.
_OFFSET_TOLERANCE_S = 0.02  # Two windows whose offsets differ by less have found the same one.

# Drift tracking.
_MAX_WINDOW_SPACING_S = 15.0
_MIN_WINDOW_SPACING_S = 1
_MIN_WINDOW_COUNT = 8  # The spacing shrinks until a short recording has this many windows.
_MIN_WINDOW_OVERLAP_S = 1  # Tracking stops this close to the end of either recording.
_MAX_DRIFT_PER_WINDOW_S = 0.04  # A larger change of offset means that samples were lost.


class SyncSignal:
    """The sum of all the audio streams of one recording.

    Attributes:
        duration_s: The length of the longest stream.
        power: The pre-emphasized power of each hop of LEVEL_HOP_S seconds.
    """

    def __init__(self, signals: Sequence[AudioSignal]) -> None:
        self._signals = signals
        self._start_offset_s = 0.0
        self.duration_s = max(signal.duration_s for signal in signals)
        powers = [signal.compute_feature(_compute_sync_power, LEVEL_HOP_S) for signal in signals]
        hop_count = max(len(power) for power in powers)
        padded_powers = [np.pad(power, (0, hop_count - len(power))) for power in powers]
        self.power: FeatureArray = np.sum(padded_powers, axis=0)

    def read_samples(self, start_s: float, duration_s: float) -> Samples:
        """Return `duration_s` seconds of samples from `start_s`, with zeros outside the signal."""
        file_start_s = round((self._start_offset_s + start_s) * SAMPLE_RATE_HZ) / SAMPLE_RATE_HZ
        file_end_s = file_start_s + duration_s
        samples = self._signals[0].read_samples(file_start_s, file_end_s)
        for signal in self._signals[1:]:
            samples += signal.read_samples(file_start_s, file_end_s)
        # A slice must not expose the audio around it.
        samples[: max(0, round(-start_s * SAMPLE_RATE_HZ))] = 0
        samples[max(0, round((self.duration_s - start_s) * SAMPLE_RATE_HZ)) :] = 0
        return samples

    def slice_time_range(self, start_s: float, end_s: float) -> "SyncSignal":
        """Return the part from `start_s` to `end_s` seconds, such as one concatenated file."""
        end_s = min(end_s, self.duration_s)
        part = copy(self)
        part._start_offset_s = start_s
        part.duration_s = end_s - start_s
        part.power = self.power[to_hop_index(start_s) : to_hop_index(end_s)]
        return part

    def compute_onset_envelope(self) -> FeatureArray:
        """Return the rise in level at each hop, with zero mean.

        Reverberation changes how the level falls, but not how it rises.
        """
        log_power = np.log(self.power + self.power.mean() * _ONSET_FLOOR_POWER_RATIO + 1e-20)
        onsets = (log_power - np.roll(log_power, _ONSET_LAG_HOPS)).clip(0, _MAX_ONSET_STRENGTH)
        return np.asarray(onsets - onsets.mean(), np.float32)


@dataclass(frozen=True, order=True)
class SyncPoint:
    """A time at which the offset between two recordings is known.

    Attributes:
        time_s: The time in the other recording.
        offset_s: What to add to `time_s` to get the same moment in the reference recording.
    """

    time_s: float
    offset_s: float


class OffsetFinder:
    """Finds where the `other` recording lies in the `reference` recording."""

    def __init__(self, reference: SyncSignal, other: SyncSignal) -> None:
        self._reference = reference
        self._other = other
        # Segments of the shorter recording (the query) are searched for in the longer (the target).
        self._is_reference_query = other.duration_s > reference.duration_s
        query = reference if self._is_reference_query else other
        target = other if self._is_reference_query else reference
        self._query_envelope = query.compute_onset_envelope()
        self._query_duration_s = len(self._query_envelope) * LEVEL_HOP_S
        self._target_hop_count = len(target.power)
        correlation_length = self._target_hop_count + to_hop_index(_SEGMENT_DURATION_S)
        self._fft_size = 1 << correlation_length.bit_length()
        self._target_spectrum = np.fft.rfft(target.compute_onset_envelope(), self._fft_size)

    def find_sync_points(self) -> list[SyncPoint]:
        """Return sync points throughout the overlap, in order, or none if no audio is shared."""
        anchor = self._find_anchor()
        if anchor is None:
            return []
        spacing_s = max(_MIN_WINDOW_SPACING_S, self._query_duration_s / _MIN_WINDOW_COUNT)
        spacing_s = min(_MAX_WINDOW_SPACING_S, spacing_s)
        earlier_points = self._track_drift(anchor, -spacing_s)
        later_points = self._track_drift(anchor, spacing_s)
        return sorted([anchor, *earlier_points, *later_points])

    def find_conflicting_sync_point(self, points: Sequence[SyncPoint]) -> SyncPoint | None:
        """Return a sync point outside the range of the sorted `points` that has another offset.

        Such a point exists if one of the recorders was paused.
        """
        matched_start_s = self._get_query_time(points[0]) - _SEGMENT_DURATION_S
        matched_end_s = self._get_query_time(points[-1]) + CORRELATION_WINDOW_S
        start_times_s = np.arange(
            0, self._query_duration_s - CORRELATION_WINDOW_S, _SEGMENT_DURATION_S / 2
        )
        is_unmatched = (start_times_s < matched_start_s) | (start_times_s > matched_end_s)
        for start_s in _select_evenly_spread(
            start_times_s[is_unmatched], _MAX_CONFLICT_SEARCH_COUNT
        ):
            candidate = self._match_segment(start_s, _SEGMENT_DURATION_S)
            if candidate is None:
                continue
            if all(abs(candidate.offset_s - point.offset_s) > _SEARCH_RADIUS_S for point in points):
                return candidate
        return None

    def _get_query_time(self, point: SyncPoint) -> float:
        """Return the time of `point` in the query recording, in seconds."""
        return point.time_s + point.offset_s if self._is_reference_query else point.time_s

    def _find_anchor(self) -> SyncPoint | None:
        """Return the first sync point that any segment of the query yields."""
        stop_s = max(1, self._query_duration_s - CORRELATION_WINDOW_S)
        start_times_s = np.arange(0, stop_s, _SEGMENT_DURATION_S / 2)
        for start_s in _select_evenly_spread(start_times_s, _MAX_SEARCH_COUNT):
            if point := self._match_segment(start_s, _SEGMENT_DURATION_S):
                return point
        # A short overlap lies at one end, where a long segment would be mostly unrelated audio.
        short_duration_s = 2 * CORRELATION_WINDOW_S
        for start_s in (0, max(0, self._query_duration_s - short_duration_s)):
            if point := self._match_segment(start_s, short_duration_s):
                return point
        return None

    def _match_segment(self, start_s: float, duration_s: float) -> SyncPoint | None:
        """Return a sync point within `duration_s` seconds of the query from `start_s`, if any.

        Two windows of the segment must agree. The others may be silent, or outside the overlap.
        """
        start_index = to_hop_index(start_s)
        segment = self._query_envelope[start_index : start_index + to_hop_index(duration_s)]
        lag_s = self._locate_segment(segment) - start_s
        end_s = start_s + len(segment) * LEVEL_HOP_S
        offsets_s: list[float] = []
        # The windows overlap in a file that is too short for two whole ones.
        spacing_s = CORRELATION_WINDOW_S
        if self._query_duration_s < 2 * CORRELATION_WINDOW_S:
            spacing_s = _MIN_WINDOW_SPACING_S
        for query_time_s in np.arange(start_s, end_s, spacing_s).tolist():
            if self._is_reference_query:
                point = self._refine_offset(query_time_s + lag_s, -lag_s)
            else:
                point = self._refine_offset(query_time_s, lag_s)
            if point is None:
                continue
            if any(abs(point.offset_s - offset_s) < _OFFSET_TOLERANCE_S for offset_s in offsets_s):
                return point
            offsets_s.append(point.offset_s)
        return None

    def _locate_segment(self, segment: FeatureArray) -> float:
        """Return the time in the target, in seconds, at which the envelope `segment` fits best."""
        scores = np.fft.irfft(self._target_spectrum * np.fft.rfft(segment, self._fft_size).conj())
        hop_index = int(scores.argmax())
        if hop_index >= self._target_hop_count:
            hop_index -= self._fft_size  # The correlation is circular, so this start is negative.
        return hop_index * LEVEL_HOP_S

    def _track_drift(self, anchor: SyncPoint, hop_s: float) -> Iterator[SyncPoint]:
        """Yield a sync point every `hop_s` seconds from `anchor`; backward if that is negative."""
        offset_s = anchor.offset_s
        time_s = anchor.time_s + hop_s
        while self._is_within_overlap(time_s, offset_s):
            if point := self._refine_offset(time_s, offset_s):
                if abs(point.offset_s - offset_s) > _MAX_DRIFT_PER_WINDOW_S:
                    yield from self._locate_offset_change(point, hop_s)
                yield point
                offset_s = point.offset_s
            time_s += hop_s

    def _is_within_overlap(self, time_s: float, offset_s: float) -> bool:
        """Return whether both recordings have audio at `time_s` of the other, given `offset_s`."""
        return (
            0 <= time_s < self._other.duration_s - _MIN_WINDOW_OVERLAP_S
            and 0 <= time_s + offset_s < self._reference.duration_s - _MIN_WINDOW_OVERLAP_S
        )

    def _locate_offset_change(self, point: SyncPoint, hop_s: float) -> Iterator[SyncPoint]:
        """Yield sync points a second apart within the `hop_s` that led to `point`.

        They show where a recorder lost samples.
        """
        times_s = np.linspace(point.time_s - hop_s, point.time_s, round(abs(hop_s)) + 1)
        for time_s in times_s[1:-1].tolist():
            if intermediate_point := self._refine_offset(time_s, point.offset_s):
                yield intermediate_point

    def _refine_offset(self, time_s: float, offset_s: float) -> SyncPoint | None:
        """Return the exact offset near `offset_s` for the window at `time_s`, if there is one."""
        window = self._other.read_samples(time_s, CORRELATION_WINDOW_S)
        search_region = self._reference.read_samples(
            time_s + offset_s - _SEARCH_RADIUS_S, CORRELATION_WINDOW_S + 2 * _SEARCH_RADIUS_S
        )
        scores = _compute_gcc_phat(search_region, window)
        peak_index = int(scores.argmax())
        if scores[peak_index] > _MIN_PEAK_SCORE * np.sqrt(np.mean(scores**2)):
            return SyncPoint(time_s, offset_s + peak_index / SAMPLE_RATE_HZ - _SEARCH_RADIUS_S)
        return None


def _compute_gcc_phat(search_region: Samples, window: Samples) -> NDArray[np.floating]:
    """Return the phase-transform correlation of `window` at each lag within `search_region`."""
    region_spectrum = np.fft.rfft(_flatten_dynamics(search_region), _FFT_SIZE)
    cross_spectrum = region_spectrum * np.fft.rfft(_flatten_dynamics(window), _FFT_SIZE).conj()
    band = slice(
        _MIN_FREQUENCY_HZ * _FFT_SIZE // SAMPLE_RATE_HZ,
        _MAX_FREQUENCY_HZ * _FFT_SIZE // SAMPLE_RATE_HZ,
    )
    phases = np.zeros_like(cross_spectrum)
    phases[band] = cross_spectrum[band] / (np.abs(cross_spectrum[band]) + 1e-20)
    lag_count = round(2 * _SEARCH_RADIUS_S * SAMPLE_RATE_HZ)
    return np.abs(np.fft.irfft(phases)[:lag_count])


def _apply_pre_emphasis(samples: Samples) -> Samples:
    """Return the first difference of `samples`, which removes rumble."""
    return np.diff(samples, prepend=samples[:1])


def _compute_sync_power(samples: Samples) -> FeatureArray:
    """Return the energy of each level hop of `samples`, after pre-emphasis."""
    hops = _apply_pre_emphasis(samples).reshape(-1, LEVEL_HOP_SAMPLES)
    return np.asarray(np.einsum("ij,ij->i", hops, hops), np.float32)


def _flatten_dynamics(samples: Samples) -> Samples:
    """Return `samples` pre-emphasized and at an even level, or any two loud clicks would match."""
    frames = _apply_pre_emphasis(samples).reshape(-1, LEVEL_HOP_SAMPLES // 2)
    rms_levels = np.sqrt(np.mean(frames**2, axis=1, keepdims=True))
    floor_level = rms_levels.mean() / 5  # Keeps near-silence from being amplified fully.
    return np.asarray(frames / (rms_levels + floor_level + 1e-12), np.float32).ravel()


def _select_evenly_spread(times_s: NDArray[np.floating], max_count: int) -> list[float]:
    """Return up to `max_count` of `times_s`, in an order whose every prefix is evenly spread."""
    sort_order = np.argsort(np.arange(len(times_s)) * _GOLDEN_RATIO_FRACTION % 1)
    ranks = np.argsort(sort_order)
    return [float(time_s) for time_s in times_s[ranks][:max_count]]
