"""Assembles clips into one track of samples, from sources that can only be decoded forward."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence, Set
from contextlib import ExitStack, closing
from functools import partial
from itertools import pairwise
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tightcut.audio.decode import Samples
from tightcut.export.render.audio.range_buffer import RangeBuffer
from tightcut.export.render.audio.sample_reader import (
    BLOCK_SAMPLES,
    MAX_REWIND_SAMPLES,
    SampleReader,
)
from tightcut.support.ranges import group_consecutive_indices
from tightcut.support.temporary_files import open_temporary_file

BlockStreamFactory = Callable[[], Generator[Samples]]  # Decodes a source from its start.

_BYTES_PER_SAMPLE = 4
# An out-of-order clip within these limits, such as room tone, is buffered in memory.
_MAX_BUFFERED_CLIP_SAMPLES = 2**17
_MAX_LOOKAHEAD_SAMPLES = 2**21


class SampleClip(NamedTuple):
    """A part of a source at a position in the output, with all times in samples.

    `open_source` must be the same object for all clips of one source, so that they share a decoder.
    """

    open_source: BlockStreamFactory
    output_start_index: int
    source_start_index: int
    sample_count: int
    fade_in_samples: int = 0
    fade_out_samples: int = 0

    @property
    def source_stop_index(self) -> int:
        return self.source_start_index + self.sample_count

    @property
    def source_range(self) -> range:
        return range(self.source_start_index, self.source_stop_index)


class _ClipReader(NamedTuple):
    """A clip's samples, which begin at `start_index` of `read_samples(index, sample_count)`."""

    read_samples: Callable[[int, int], Samples]
    start_index: int


def assemble_clips(
    clips: Sequence[SampleClip], sample_count: int, channel_count: int
) -> Generator[Samples]:
    """Yield `sample_count` samples of `channel_count` channels that play `clips`, in blocks.

    `clips` are in order of their output start. Gaps are silent, and overlaps are summed.
    """
    start_indices = [min(sample_count, clip.output_start_index) for clip in clips]
    yield from _iter_silence(start_indices[0] if clips else sample_count, channel_count)

    overlap = np.zeros((channel_count, 0), np.float32)  # What earlier clips have yet to play.
    slots = pairwise([*start_indices, sample_count])
    with closing(_iter_clip_readers(clips, channel_count)) as readers:
        for clip, reader, (start_index, next_start_index) in zip(
            clips, readers, slots, strict=True
        ):
            slot_length = next_start_index - start_index
            for offset in range(0, slot_length, BLOCK_SAMPLES):
                block = _read_faded(clip, reader, offset, min(offset + BLOCK_SAMPLES, slot_length))
                block[:, : overlap.shape[1]] += overlap[:, : block.shape[1]]
                overlap = overlap[:, block.shape[1] :]
                yield block

            audible_length = min(clip.sample_count, sample_count - start_index)
            overlap_stop = max(audible_length, slot_length + overlap.shape[1])
            if overlap_stop > slot_length:
                earlier_overlap = overlap
                overlap = _read_faded(clip, reader, slot_length, overlap_stop)
                overlap[:, : earlier_overlap.shape[1]] += earlier_overlap


def _iter_silence(sample_count: int, channel_count: int) -> Iterator[Samples]:
    for remaining_count in range(sample_count, 0, -BLOCK_SAMPLES):
        yield np.zeros((channel_count, min(remaining_count, BLOCK_SAMPLES)), np.float32)


def _read_faded(
    clip: SampleClip, reader: _ClipReader, start_offset: int, stop_offset: int
) -> Samples:
    """Return the samples of `clip` from `start_offset` to `stop_offset`, with its fades applied.

    The offsets count from the clip's start. Samples beyond its end are silent.
    """
    clip_length = clip.sample_count
    read_start = min(start_offset, clip_length)
    read_stop = min(stop_offset, clip_length)
    block = reader.read_samples(reader.start_index + read_start, read_stop - read_start)

    fade_in_stop = min(read_stop, clip.fade_in_samples)
    if start_offset < fade_in_stop:
        gains = _compute_fade_gains(start_offset, fade_in_stop, 0, clip.fade_in_samples)
        block[:, : fade_in_stop - start_offset] *= gains
    fade_out_start = max(start_offset, clip_length - clip.fade_out_samples)
    if fade_out_start < read_stop:
        gains = _compute_fade_gains(fade_out_start, read_stop, clip_length, clip.fade_out_samples)
        block[:, fade_out_start - start_offset :] *= gains

    if stop_offset > clip_length:
        return np.pad(block, ((0, 0), (0, stop_offset - start_offset - block.shape[1])))
    return block


def _compute_fade_gains(
    start_offset: int, stop_offset: int, silent_offset: int, fade_samples: int
) -> NDArray[np.float64]:
    """Return the gains from `start_offset` to `stop_offset` of an equal-power fade.

    The fade lasts `fade_samples`, and reaches silence at `silent_offset`.
    """
    positions = np.abs(np.arange(start_offset, stop_offset) + 0.5 - silent_offset) / fade_samples
    return np.sin(np.pi / 2 * positions)


def _iter_clip_readers(clips: Sequence[SampleClip], channel_count: int) -> Generator[_ClipReader]:
    """Yield a reader for each of `clips`. A source is open only from its first to its last clip."""
    indices_by_source: dict[BlockStreamFactory, list[int]] = defaultdict(list)
    for index, clip in enumerate(clips):
        indices_by_source[clip.open_source].append(index)

    readers_by_source: dict[BlockStreamFactory, Generator[_ClipReader]] = {}
    with ExitStack() as stack:
        for index, clip in enumerate(clips):
            source = clip.open_source
            source_indices = indices_by_source[source]
            if index == source_indices[0]:
                readers = _iter_source_readers([clips[i] for i in source_indices], channel_count)
                readers_by_source[source] = stack.enter_context(closing(readers))
            yield next(readers_by_source[source])
            if index == source_indices[-1]:
                readers_by_source.pop(source).close()


def _iter_source_readers(clips: Sequence[SampleClip], channel_count: int) -> Generator[_ClipReader]:
    """Yield a reader for each of `clips`, which have the same source.

    Clips that play out of source order are first spooled to a temporary file, in an extra pass,
    unless they can be buffered.
    """
    out_of_order_indices = _find_out_of_order_clips(clips)
    buffered_indices = _select_buffered_clips(clips, set(out_of_order_indices))
    with ExitStack() as stack:
        spooled_readers = {}
        if moved_indices := [i for i in out_of_order_indices if i not in buffered_indices]:
            file = stack.enter_context(open_temporary_file())
            readers = _spool_clips([clips[index] for index in moved_indices], file, channel_count)
            spooled_readers = dict(zip(moved_indices, readers, strict=True))
        blocks = stack.enter_context(closing(clips[0].open_source()))
        sample_ranges = (clips[index].source_range for index in buffered_indices)
        range_buffer = RangeBuffer(blocks, sample_ranges, channel_count)
        source_reader = SampleReader(range_buffer, channel_count)
        for index, clip in enumerate(clips):
            if index in spooled_readers:
                yield spooled_readers[index]
            elif index in buffered_indices:
                samples = range_buffer.pop_samples(clip.source_range)
                yield _ClipReader(SampleReader([samples], channel_count).read_samples, 0)
            else:
                yield _ClipReader(source_reader.read_samples, clip.source_start_index)


def _select_buffered_clips(clips: Sequence[SampleClip], out_of_order_indices: Set[int]) -> set[int]:
    """Return those `out_of_order_indices` of `clips` that are short, and not far ahead."""
    buffered_indices = set()
    source_position = 0
    for index, clip in enumerate(clips):
        if index not in out_of_order_indices:
            source_position = max(source_position, clip.source_stop_index)
        elif (
            0 < clip.sample_count <= _MAX_BUFFERED_CLIP_SAMPLES
            and clip.source_stop_index - source_position <= _MAX_LOOKAHEAD_SAMPLES
        ):
            buffered_indices.add(index)
    return buffered_indices


def _spool_clips(
    clips: Sequence[SampleClip], file: IO[bytes], channel_count: int
) -> list[_ClipReader]:
    """Write the samples of `clips`, which are in source order, to `file`, and return their readers.

    Samples that several clips share are written once.
    """
    read_samples = partial(_read_spooled_samples, file, channel_count)
    readers = []
    source_position = 0
    written_count = 0
    with closing(clips[0].open_source()) as blocks:
        source_reader = SampleReader(blocks, channel_count)
        for clip in clips:
            shared_count = max(0, source_position - clip.source_start_index)
            readers.append(_ClipReader(read_samples, written_count - shared_count))
            unwritten_start = max(source_position, clip.source_start_index)
            for start_index in range(unwritten_start, clip.source_stop_index, BLOCK_SAMPLES):
                block_length = min(BLOCK_SAMPLES, clip.source_stop_index - start_index)
                file.write(source_reader.read_samples(start_index, block_length).T.tobytes())
                source_position = start_index + block_length
                written_count += block_length
    return readers


def _read_spooled_samples(
    file: IO[bytes], channel_count: int, start_index: int, sample_count: int
) -> Samples:
    """Return `sample_count` samples from `start_index` of the interleaved floats in `file`."""
    file.seek(start_index * channel_count * _BYTES_PER_SAMPLE)
    data = file.read(sample_count * channel_count * _BYTES_PER_SAMPLE)
    return np.frombuffer(data, np.float32).reshape(-1, channel_count).T.copy()


def _find_out_of_order_clips(clips: Sequence[SampleClip]) -> list[int]:
    """Return the indices of the `clips` that one forward pass cannot read, in source order."""
    source_order = sorted(range(len(clips)), key=lambda index: clips[index].source_start_index)
    forward_indices = _select_forward_runs(clips, source_order)
    source_position = 0
    for index in sorted(forward_indices):
        # A sequence may play the same audio twice.
        if clips[index].source_start_index < source_position - MAX_REWIND_SAMPLES:
            forward_indices.remove(index)
        else:
            source_position = max(source_position, clips[index].source_stop_index)
    return [index for index in source_order if index not in forward_indices]


def _select_forward_runs(clips: Sequence[SampleClip], source_order: Sequence[int]) -> set[int]:
    """Return the indices of `clips` whose source times rise with their output times.

    `source_order` lists the indices by source time. Runs of consecutive clips are selected
    greedily, longest first, so that little audio remains to be spooled.
    """
    runs = sorted(
        group_consecutive_indices(source_order),
        key=lambda run: -sum(clips[index].sample_count for index in run),
    )
    selected_run_starts: list[int] = []
    selected_indices: set[int] = set()
    for run in runs:
        position = bisect_left(selected_run_starts, run.start)
        neighbors = [
            *selected_run_starts[max(0, position - 1) : position],
            run.start,
            *selected_run_starts[position : position + 1],
        ]
        source_starts = [clips[index].source_start_index for index in neighbors]
        if all(earlier < later for earlier, later in pairwise(source_starts)):
            selected_run_starts.insert(position, run.start)
            selected_indices.update(run)
    return selected_indices
