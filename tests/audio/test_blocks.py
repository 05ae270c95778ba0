"""Regrouping blocks of samples, and running FFmpeg filters on frames."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tightcut.audio.blocks import regroup_blocks, run_filter_graph
from tightcut.audio.decode import iter_audio_frames


@given(
    block_sizes=st.lists(st.integers(0, 40), max_size=12),
    min_hop_count=st.integers(1, 5),
    hop_samples=st.integers(1, 7),
)
def test_regroup_blocks_preserves_samples_in_full_hops(block_sizes, min_hop_count, hop_samples):
    samples = np.arange(2 * sum(block_sizes), dtype=np.float32).reshape(2, sum(block_sizes))
    blocks = np.split(samples, np.cumsum(block_sizes, dtype=int), axis=1)
    min_sample_count = min_hop_count * hop_samples

    output_blocks = list(regroup_blocks(blocks, min_sample_count, hop_samples))

    np.testing.assert_array_equal(np.hstack([samples[:, :0], *output_blocks]), samples)
    assert all(block.size for block in output_blocks)
    for block in output_blocks[:-1]:
        assert block.shape[1] >= min_sample_count
        assert block.shape[1] % hop_samples == 0


def test_run_filter_graph_applies_each_filter_and_flushes_the_end():
    frames = iter_audio_frames([np.ones((2, 300), np.float32)] * 3, 8000, "stereo")
    # asetnsamples buffers the last 100 samples until the end of the input.
    filters = [("volume", "0.5"), ("asetnsamples", "n=400:p=0")]

    blocks = [frame.to_ndarray() for frame in run_filter_graph(frames, filters)]

    assert [block.shape for block in blocks] == [(2, 400), (2, 400), (2, 100)]
    assert (np.hstack(blocks) == 0.5).all()


def test_run_filter_graph_without_frames_yields_nothing():
    assert list(run_filter_graph([], [("volume", "0.5")])) == []
