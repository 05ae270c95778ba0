"""Normalizes loudness (ITU-R BS.1770) with one constant gain and a true-peak limiter."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import av
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tightcut.audio.blocks import run_filter_graph
from tightcut.audio.decode import Samples, iter_audio_frames
from tightcut.audio.spectra import DecibelArray
from tightcut.export.render.audio.encoder import AudioEncoder
from tightcut.export.render.audio.limiter import (
    MAX_RELEASE_HOPS,
    PEAK_CEILING_DB,
    align_blocks_to_hops,
    apply_gain_reduction,
    compute_gain_reduction,
    compute_hop_samples,
    compute_peak_levels,
)
from tightcut.support import progress

_TRUE_PEAK_SAMPLE_RATE_HZ = 192_000  # At this rate, the peaks between samples are visible.
_MAX_SUBSAMPLED_BLOCKS = 400  # Each is about a second long.
_SILENCE_LUFS = -70  # The absolute gate of ITU-R BS.1770.
_POWER_EPSILON = 1e-20

# A lossy codec raises peaks by this much.
_TYPICAL_OVERSHOOT_DB = 0.6
_MAX_OVERSHOOT_DB = 8.0
_PEAK_MARGIN_DB = 0.3  # A peak this close to the ceiling may exceed it in the next pass.
_CODEC_WINDOW_HOPS = 25  # A codec smears a peak over this many of the limiter's hops.
_MAX_CODEC_DELAY_WINDOWS = 4

_LOUDNESS_TOLERANCE_LU = 0.25
_MIN_REPORTED_SHORTFALL_LU = 1
_MAX_MAKEUP_GAIN_DB = 12  # The most that is added to compensate for limiting.
_MAX_GAIN_PASSES = 6  # Later passes only correct the peaks.
_MAX_PASSES = 20
_BISECTION_STEPS = 10


class _LoudnessMeasurement(NamedTuple):
    """The loudness and the peaks of some audio.

    Attributes:
        loudness_lufs: The integrated loudness.
        true_peaks_db: The peak level of each of the limiter's hops, between samples too.
        subsampled_peaks_db: The same for at most _MAX_SUBSAMPLED_BLOCKS evenly spaced blocks.
        subsampled_powers: The energy of each hop of those blocks.
    """

    loudness_lufs: float
    true_peaks_db: NDArray[np.float16]
    subsampled_peaks_db: DecibelArray
    subsampled_powers: Samples


@dataclass
class _Normalizer:
    """The gain and limiter settings for the audio that `read_blocks` returns.

    Attributes:
        source: The measurement of that audio.
        limit_db: The level to which the limiter reduces peaks.
        corrections_db: A further gain reduction for each window of _CODEC_WINDOW_HOPS hops.
    """

    read_blocks: Callable[[], Iterator[Samples]]
    hop_samples: int
    source: _LoudnessMeasurement
    limit_db: float
    corrections_db: DecibelArray
    gain_db: float = 0

    def iter_blocks(self) -> Iterator[Samples]:
        """Yield the audio with the current gain, limiting and corrections."""
        hop_samples = self.hop_samples
        window_samples = _CODEC_WINDOW_HOPS * hop_samples
        start_index = 0
        for block in align_blocks_to_hops(self.read_blocks(), hop_samples):
            stop_index = start_index + block.shape[1]
            start_hop = max(0, start_index // hop_samples - MAX_RELEASE_HOPS)
            stop_hop = stop_index // hop_samples + MAX_RELEASE_HOPS
            peaks_db = self.source.true_peaks_db[start_hop:stop_hop].astype(np.float32)
            reductions_db = compute_gain_reduction(peaks_db + self.gain_db - self.limit_db)

            amplified = block * np.float32(10 ** (self.gain_db / 20))
            offset = start_index - start_hop * hop_samples
            limited = apply_gain_reduction(amplified, offset, reductions_db, hop_samples)
            yield apply_gain_reduction(limited, start_index, self.corrections_db, window_samples)
            start_index = stop_index

    def estimate_gain_db(self, target_lufs: float) -> float:
        """Return the gain that reaches `target_lufs` after limiting.

        The loudness that limiting removes is estimated from the power that it removes.
        """
        source = self.source
        low_db = target_lufs - source.loudness_lufs
        if float(source.true_peaks_db.max()) + low_db <= self.limit_db:
            return low_db
        high_db = low_db + _MAX_MAKEUP_GAIN_DB
        weights = source.subsampled_powers + _POWER_EPSILON
        for _ in range(_BISECTION_STEPS):
            gain_db = (low_db + high_db) / 2
            excess_db = source.subsampled_peaks_db + gain_db - self.limit_db
            power_ratios = 10 ** (-compute_gain_reduction(excess_db) / 10)
            limiting_db = 10 * np.log10(np.average(power_ratios, weights=weights))
            if source.loudness_lufs + gain_db + limiting_db < target_lufs:
                low_db = gain_db
            else:
                high_db = gain_db
        return high_db

    def correct_peaks(self, decoded_peaks_db: NDArray[np.float16], margin_db: float) -> None:
        """Attenuate wherever `decoded_peaks_db` come within `margin_db` of the ceiling."""
        window_starts = np.arange(0, len(decoded_peaks_db), _CODEC_WINDOW_HOPS)
        peaks_db = np.maximum.reduceat(decoded_peaks_db, window_starts).astype(np.float32)
        excess_db = np.maximum(0, peaks_db - PEAK_CEILING_DB + margin_db)
        # Each window covers the excess from the window before it to the codec's delay after it.
        window_count = len(self.corrections_db)
        padded_db = np.pad(excess_db, (1, _MAX_CODEC_DELAY_WINDOWS + window_count))
        neighborhoods_db = sliding_window_view(padded_db, _MAX_CODEC_DELAY_WINDOWS + 2)
        self.corrections_db += neighborhoods_db[:window_count].max(axis=1)


def normalize_loudness(
    read_blocks: Callable[[], Iterator[Samples]], encoder: AudioEncoder, target_lufs: float
) -> Iterator[Samples]:
    """Return the audio of `read_blocks` at `target_lufs`, with peaks that `encoder` keeps safe.

    `read_blocks` is called once for each pass. Silence is returned unchanged.
    """
    sample_rate = encoder.sample_rate
    frames = iter_audio_frames(read_blocks(), sample_rate, encoder.layout)
    source = _measure_loudness(frames, sample_rate)
    if source.loudness_lufs <= _SILENCE_LUFS:
        return read_blocks()

    typical_overshoot_db = _TYPICAL_OVERSHOOT_DB if encoder.is_lossy else 0
    max_overshoot_db = _MAX_OVERSHOOT_DB if encoder.is_lossy else 0
    normalizer = _Normalizer(
        read_blocks,
        hop_samples=compute_hop_samples(sample_rate),
        source=source,
        limit_db=PEAK_CEILING_DB - typical_overshoot_db,
        corrections_db=np.zeros(len(source.true_peaks_db) // _CODEC_WINDOW_HOPS + 1, np.float32),
    )
    normalizer.gain_db = normalizer.estimate_gain_db(target_lufs)
    if float(source.true_peaks_db.max()) + normalizer.gain_db + max_overshoot_db > PEAK_CEILING_DB:
        reached_lufs = _refine_normalizer(normalizer, encoder, target_lufs)
        if target_lufs - reached_lufs > _MIN_REPORTED_SHORTFALL_LU:
            progress.notify_user(
                f"The audio reaches {reached_lufs:.1f} LUFS. Any louder, its peaks would distort."
            )
    return normalizer.iter_blocks()


def _refine_normalizer(normalizer: _Normalizer, encoder: AudioEncoder, target_lufs: float) -> float:
    """Adjust `normalizer` toward `target_lufs`, and return the last measured loudness in LUFS.

    Limiting lowers the loudness, which more gain makes up for. A lossy `encoder` raises peaks
    again, so each pass is measured as it will be played, and attenuated where it is too high.
    """
    max_gain_db = target_lufs - normalizer.source.loudness_lufs + _MAX_MAKEUP_GAIN_DB
    adjusted_target_lufs = target_lufs
    for pass_index in range(_MAX_PASSES):
        result = _measure_as_played(normalizer.iter_blocks(), encoder)
        is_off_target = abs(target_lufs - result.loudness_lufs) > _LOUDNESS_TOLERANCE_LU
        if is_off_target and pass_index < _MAX_GAIN_PASSES:
            adjusted_target_lufs = adjusted_target_lufs + target_lufs - result.loudness_lufs
            gain_db = min(normalizer.estimate_gain_db(adjusted_target_lufs), max_gain_db)
            if gain_db != normalizer.gain_db:
                normalizer.gain_db = gain_db
                continue
        if not encoder.is_lossy or result.true_peaks_db.max() <= PEAK_CEILING_DB:
            break
        # The margin grows with each pass, so that the search converges.
        margin_db = _PEAK_MARGIN_DB * (1 + pass_index / _MAX_GAIN_PASSES)
        normalizer.correct_peaks(result.true_peaks_db, margin_db)
    return result.loudness_lufs


def _measure_as_played(blocks: Iterable[Samples], encoder: AudioEncoder) -> _LoudnessMeasurement:
    """Return the measurement of `blocks` after a round trip through `encoder`, if it is lossy."""
    if encoder.is_lossy:
        frames = encoder.encode_and_decode(blocks)
    else:
        frames = iter_audio_frames(blocks, encoder.sample_rate, encoder.layout)
    return _measure_loudness(frames, encoder.sample_rate)


def _measure_loudness(frames: Iterable[av.AudioFrame], sample_rate: int) -> _LoudnessMeasurement:
    """Return the loudness and the true peaks of `frames`, which are at `sample_rate`."""
    oversampling = math.ceil(_TRUE_PEAK_SAMPLE_RATE_HZ / sample_rate)
    hop_samples = compute_hop_samples(sample_rate)
    oversampled_hop_samples = oversampling * hop_samples
    filters = [
        ("ebur128", "metadata=1"),  # Tags each frame with the loudness so far.
        ("aresample", str(oversampling * sample_rate)),
        ("aformat", "sample_fmts=fltp"),
    ]
    tags: dict[str, str] = {}

    def iter_oversampled_blocks() -> Iterator[Samples]:
        for frame in run_filter_graph(frames, filters):
            tags.update(frame.metadata)
            yield np.asarray(frame.to_ndarray(), np.float32)

    true_peaks_db = []
    subsampled_peaks_db = []
    subsampled_powers = []
    stride = 1
    blocks = align_blocks_to_hops(iter_oversampled_blocks(), oversampled_hop_samples)
    for block_index, block in enumerate(blocks):
        peaks_db = compute_peak_levels(block, oversampled_hop_samples)
        true_peaks_db.append(peaks_db.astype(np.float16))
        if block_index % stride == 0:
            powers = np.square(block[:, ::oversampling]).sum(axis=0)
            hop_starts = np.arange(0, len(powers), hop_samples)
            subsampled_peaks_db.append(peaks_db)
            subsampled_powers.append(np.add.reduceat(powers, hop_starts))
        if len(subsampled_peaks_db) == _MAX_SUBSAMPLED_BLOCKS:
            subsampled_peaks_db = subsampled_peaks_db[::2]
            subsampled_powers = subsampled_powers[::2]
            stride *= 2
    return _LoudnessMeasurement(
        loudness_lufs=float(tags.get("lavfi.r128.I", -math.inf)),
        true_peaks_db=np.hstack(true_peaks_db),
        subsampled_peaks_db=np.hstack(subsampled_peaks_db),
        subsampled_powers=np.hstack(subsampled_powers),
    )
