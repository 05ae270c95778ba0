"""Copies short ranges of samples out of a source while it is decoded, to save a second pass."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator

import numpy as np

from tightcut.audio.decode import Samples


class RangeBuffer:
    """An iterator over `blocks` that keeps the samples of each of `sample_ranges` until it is read.

    A range of sample indices may be read as often as `sample_ranges` lists it. The blocks have
    `channel_count` channels, and are followed by silence.
    """

    def __init__(
        self, blocks: Iterable[Samples], sample_ranges: Iterable[range], channel_count: int
    ) -> None:
        self._blocks = iter(blocks)
        self._channel_count = channel_count
        self._read_counts = Counter(sample_ranges)
        self._future_ranges = deque(
            sorted(self._read_counts, key=lambda sample_range: sample_range.start)
        )
        self._open_ranges: list[range] = []
        self._samples_by_range: dict[range, Samples] = {}
        self._unread_blocks: deque[Samples] = deque()  # Decoded early, to reach a range.
        self._decoded_count = 0

    def __iter__(self) -> Iterator[Samples]:
        while self._unread_blocks or self._decode_block():
            yield self._unread_blocks.popleft()

    def pop_samples(self, sample_range: range) -> Samples:
        """Return the samples of `sample_range`, decoding ahead of the iteration if needed."""
        while self._decoded_count < sample_range.stop and self._decode_block():
            pass
        samples = self._get_samples(sample_range)
        self._read_counts[sample_range] -= 1
        if self._read_counts[sample_range] == 0:
            del self._samples_by_range[sample_range]
        return samples

    def _decode_block(self) -> bool:
        """Queue the next block and copy its part of each range. Return whether there is one."""
        block = next(self._blocks, None)
        if block is None:
            return False
        self._unread_blocks.append(block)
        block_start = self._decoded_count
        block_stop = block_start + block.shape[1]
        self._decoded_count = block_stop
        while self._future_ranges and self._future_ranges[0].start < block_stop:
            self._open_ranges.append(self._future_ranges.popleft())
        for sample_range in self._open_ranges:
            start = max(sample_range.start, block_start)
            part = block[:, start - block_start : sample_range.stop - block_start]
            self._get_samples(sample_range)[:, start - sample_range.start :][:, : part.shape[1]] = (
                part
            )
        self._open_ranges = [item for item in self._open_ranges if item.stop > block_stop]
        return True

    def _get_samples(self, sample_range: range) -> Samples:
        """Return the array for `sample_range`, which is silent at first."""
        if sample_range not in self._samples_by_range:
            shape = (self._channel_count, len(sample_range))
            self._samples_by_range[sample_range] = np.zeros(shape, np.float32)
        return self._samples_by_range[sample_range]
