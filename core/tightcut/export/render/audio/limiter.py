"""A look-ahead peak limiter. Levels and gain reductions are in decibels, one for each 1 ms hop."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

import numpy as np

from tightcut.audio.blocks import regroup_blocks
from tightcut.audio.decode import Samples
from tightcut.audio.spectra import DecibelArray

PEAK_CEILING_DB = -1.5
MAX_RELEASE_HOPS = 200  # No gain reduction lasts longer than this after its peak.
_HOPS_PER_SECOND = 1000
_MIN_BLOCK_HOPS = 1000
_ATTACK_DB_PER_HOP = 2
_RELEASE_DB_PER_HOP = 0.2
_AMPLITUDE_EPSILON = 1e-9


def limit_peaks(blocks: Iterable[Samples], sample_rate: int) -> Iterator[Samples]:
    """Yield the audio of `blocks` at `sample_rate`, with no sample above PEAK_CEILING_DB.

    Each block is delayed until the next one arrives, to look ahead at its peaks.
    """
    hop_samples = compute_hop_samples(sample_rate)
    measured_blocks = (
        (block, compute_peak_levels(block, hop_samples))
        for block in align_blocks_to_hops(blocks, hop_samples)
    )
    empty = np.zeros(0, np.float32)
    previous_peaks_db = empty
    for (block, peaks_db), (_, next_peaks_db) in pairwise(chain(measured_blocks, [(empty, empty)])):
        context_peaks_db = np.concatenate([previous_peaks_db, peaks_db, next_peaks_db])
        reductions_db = compute_gain_reduction(context_peaks_db - PEAK_CEILING_DB)
        start_index = len(previous_peaks_db) * hop_samples
        yield apply_gain_reduction(block, start_index, reductions_db, hop_samples)
        previous_peaks_db = peaks_db


def compute_hop_samples(sample_rate: int) -> int:
    """Return the number of samples in one hop at `sample_rate`."""
    return max(1, sample_rate // _HOPS_PER_SECOND)


def align_blocks_to_hops(blocks: Iterable[Samples], hop_samples: int) -> Iterator[Samples]:
    """Return `blocks` regrouped into about a second each, in whole hops of `hop_samples`."""
    return regroup_blocks(blocks, _MIN_BLOCK_HOPS * hop_samples, hop_samples)


def compute_peak_levels(block: Samples, hop_samples: int) -> DecibelArray:
    """Return the peak level, over all channels, of each hop of `hop_samples` in `block`."""
    hop_starts = np.arange(0, block.shape[1], hop_samples)
    amplitudes = np.maximum.reduceat(np.abs(block), hop_starts, axis=1).max(axis=0)
    return np.asarray(20 * np.log10(amplitudes + _AMPLITUDE_EPSILON), np.float32)


def compute_gain_reduction(excess_db: DecibelArray) -> DecibelArray:
    """Return a smooth gain reduction that is at least `excess_db` throughout each hop."""
    if excess_db.max(initial=0) <= 0:
        return np.zeros_like(excess_db)
    # The gain is interpolated between hops, so both neighbors need the full reduction too.
    padded_db = np.pad(np.maximum(0, excess_db), 1)
    reductions_db = np.maximum.reduce([padded_db[:-2], padded_db[1:-1], padded_db[2:]])
    # Each pass limits how fast the reduction falls, and reverses it. The second sets the attack.
    hop_indices = np.arange(len(excess_db))
    for slope_db in (_RELEASE_DB_PER_HOP, _ATTACK_DB_PER_HOP):
        ramp_db = slope_db * hop_indices
        reductions_db = (np.maximum.accumulate(reductions_db + ramp_db) - ramp_db)[::-1]
    return np.asarray(reductions_db, np.float32)


def apply_gain_reduction(
    block: Samples, start_index: int, reductions_db: DecibelArray, hop_samples: int
) -> Samples:
    """Return `block` attenuated by `reductions_db`, interpolated between hops of `hop_samples`.

    `start_index` is the index of the block's first sample, counted from the first of those hops.
    """
    sample_count = block.shape[1]
    start_hop = max(0, start_index // hop_samples - 1)
    stop_hop = (start_index + sample_count) // hop_samples + 2
    block_reductions_db = reductions_db[start_hop:stop_hop]
    if not block_reductions_db.any():
        return block
    hop_indices = np.arange(len(block_reductions_db))
    hop_centers = (start_hop + 0.5 + hop_indices) * hop_samples - start_index
    gains = np.interp(np.arange(sample_count), hop_centers, 10 ** (-block_reductions_db / 20))
    return block * gains.astype(np.float32)
