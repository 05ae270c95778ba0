"""Assembled clips equal the sum of their samples, in any order and with any overlap."""

from functools import partial

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tightcut.export.render.audio.clips import SampleClip, assemble_clips

CHANNEL_COUNT = 2
OUTPUT_SAMPLE_COUNT = 120_000
SOURCES = np.random.default_rng(0).random((2, CHANNEL_COUNT, 150_000), np.float32)
SAMPLE_INDICES = st.integers(0, 90_000)
CLIP_FIELDS = st.tuples(st.integers(0, 1), SAMPLE_INDICES, SAMPLE_INDICES, SAMPLE_INDICES)


def iter_blocks(samples):
    """Yield `samples` in blocks, as a decoder does."""
    yield from np.array_split(samples, 19, axis=1)


@settings(max_examples=40, suppress_health_check=[HealthCheck.too_slow])
@given(st.lists(CLIP_FIELDS, max_size=6))
def test_assemble_clips_with_any_clips_returns_sum_of_their_samples(clip_fields):
    factories = [partial(iter_blocks, source) for source in SOURCES]
    clips = []
    expected = np.zeros((CHANNEL_COUNT, 200_000), np.float32)
    for source_index, output_start, source_start, sample_count in clip_fields:
        clips.append(SampleClip(factories[source_index], output_start, source_start, sample_count))
        samples = SOURCES[source_index][:, source_start : source_start + sample_count]
        expected[:, output_start : output_start + samples.shape[1]] += samples
    clips.sort(key=lambda clip: clip.output_start_index)

    blocks = list(assemble_clips(clips, OUTPUT_SAMPLE_COUNT, CHANNEL_COUNT))

    np.testing.assert_allclose(np.hstack(blocks), expected[:, :OUTPUT_SAMPLE_COUNT], atol=1e-5)
