"""Operations on streams of audio: regrouping sample blocks, and running FFmpeg filters."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import chain

import av
import numpy as np
from av.filter import Graph
from numpy.typing import NDArray


def regroup_blocks(
    blocks: Iterable[NDArray[np.float32]], min_sample_count: int, hop_samples: int = 1
) -> Iterator[NDArray[np.float32]]:
    """Yield the samples of the (channels, samples) `blocks` again, in larger blocks.

    Input is buffered until it reaches `min_sample_count` samples. Every output block but the last
    holds a multiple of `hop_samples` samples, and the remainder starts the next one.
    """
    buffered_blocks: list[NDArray[np.float32]] = []
    buffered_count = 0
    for block in blocks:
        buffered_blocks.append(block)
        buffered_count += block.shape[1]
        if buffered_count >= min_sample_count:
            samples = np.hstack(buffered_blocks)
            output_count = buffered_count - buffered_count % hop_samples
            buffered_count -= output_count
            buffered_blocks = [samples[:, output_count:]] if buffered_count else []
            yield samples[:, :output_count]
    if buffered_count:
        yield np.hstack(buffered_blocks)


def run_filter_graph(
    frames: Iterable[av.AudioFrame], filters: Sequence[tuple[str, str]]
) -> Iterator[av.AudioFrame]:
    """Pass `frames` through a chain of FFmpeg audio filters, and yield all of its output.

    `filters` lists the name and the argument string of each filter, such as
    `("aresample", "48000")`. All frames must have the format, rate and layout of the first.
    """
    frames = iter(frames)
    first_frame = next(frames, None)
    if first_frame is None:
        return
    graph = Graph()
    source = graph.add_abuffer(
        format=first_frame.format.name,
        sample_rate=first_frame.rate,
        layout=first_frame.layout.name,
        time_base=Fraction(1, first_frame.rate),
    )
    filter_nodes = [graph.add(name, arguments) for name, arguments in filters]
    graph.link_nodes(source, *filter_nodes, graph.add("abuffersink")).configure()
    # Pushing None marks the end of the input, which flushes the filters.
    for frame in chain([first_frame], frames, [None]):
        graph.push(frame)
        yield from _pull_available_frames(graph)


def _pull_available_frames(graph: Graph) -> Iterator[av.AudioFrame]:
    """Yield the output frames of `graph` until it needs more input or has ended."""
    try:
        while isinstance(frame := graph.pull(), av.AudioFrame):
            yield frame
    except (BlockingIOError, EOFError):
        return
