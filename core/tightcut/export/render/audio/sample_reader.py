"""Reads ranges of samples from audio that can only be decoded forward."""

from collections.abc import Iterable, Iterator

import numpy as np

from tightcut.audio.decode import Samples

# Drift correction, and a crossfade over a short cut, read a few samples a second time.
MAX_REWIND_SAMPLES = 2**14
BLOCK_SAMPLES = 4 * MAX_REWIND_SAMPLES


class SampleReader:
    """Reads by sample index from `blocks` of `channel_count` channels, and silence after them."""

    def __init__(self, blocks: Iterable[Samples], channel_count: int) -> None:
        self._blocks = iter(blocks)
        self._silence = np.zeros((channel_count, MAX_REWIND_SAMPLES), np.float32)
        self._buffer = self._silence
        self._buffer_start_index = -MAX_REWIND_SAMPLES

    def read_samples(self, start_index: int, sample_count: int) -> Samples:
        """Return a copy of `sample_count` samples from `start_index`.

        `start_index` may lie at most MAX_REWIND_SAMPLES before the end of the previous read.
        """
        stop_index = start_index + sample_count
        min_needed_index = start_index - MAX_REWIND_SAMPLES
        blocks = [self._buffer]
        buffer_stop_index = self._buffer_start_index + self._buffer.shape[1]
        while buffer_stop_index < stop_index:
            blocks.append(next(self._blocks, self._silence))
            buffer_stop_index += blocks[-1].shape[1]
            # Skipped blocks are dropped at once, so that a long cut takes no memory.
            while (
                len(blocks) > 1
                and self._buffer_start_index + blocks[0].shape[1] <= min_needed_index
            ):
                self._buffer_start_index += blocks.pop(0).shape[1]
        buffer = np.concatenate(blocks, axis=1) if len(blocks) > 1 else blocks[0]

        offset = start_index - self._buffer_start_index
        discarded_count = max(0, stop_index - MAX_REWIND_SAMPLES - self._buffer_start_index)
        self._buffer = buffer[:, discarded_count:]
        self._buffer_start_index += discarded_count
        return buffer[:, offset : offset + sample_count].copy()


def sum_tracks(
    tracks: Iterable[Iterable[Samples]], sample_count: int, channel_count: int
) -> Iterator[Samples]:
    """Yield `sample_count` samples of the sum of `tracks`, whose blocks may differ in length."""
    readers = [SampleReader(track, channel_count) for track in tracks]
    for start_index in range(0, sample_count, BLOCK_SAMPLES):
        block_length = min(BLOCK_SAMPLES, sample_count - start_index)
        block = np.zeros((channel_count, block_length), np.float32)
        for reader in readers:
            block += reader.read_samples(start_index, block_length)
        yield block
