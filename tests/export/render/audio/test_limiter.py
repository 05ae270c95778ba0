"""The limiter reduces peaks smoothly, and changes nothing far from them."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tightcut.export.render.audio.limiter import limit_peaks

SAMPLE_RATE_HZ = 8000
SAMPLE_COUNT = 40_000
BASE_AMPLITUDE = np.float32(0.1)
CEILING_AMPLITUDE = 10 ** (-1.5 / 20)
MAX_AFFECTED_DISTANCE_SAMPLES = 1700


@given(
    peaks=st.lists(st.tuples(st.integers(0, SAMPLE_COUNT - 1), st.floats(0.1, 30)), max_size=6),
    block_count=st.integers(1, 40),
)
def test_limit_peaks_reduces_every_peak_and_keeps_distant_samples(peaks, block_count):
    samples = np.full((2, SAMPLE_COUNT), BASE_AMPLITUDE, np.float32)
    is_distant = np.ones(SAMPLE_COUNT, bool)
    for peak_index, amplitude in peaks:
        samples[1, peak_index] = -amplitude
        is_distant &= np.abs(np.arange(SAMPLE_COUNT) - peak_index) > MAX_AFFECTED_DISTANCE_SAMPLES
    blocks = np.array_split(samples, block_count, axis=1)

    limited = np.hstack(list(limit_peaks(blocks, SAMPLE_RATE_HZ)))

    assert limited.shape == samples.shape
    assert np.abs(limited).max() <= CEILING_AMPLITUDE + 1e-4
    assert (limited[0, is_distant] == BASE_AMPLITUDE).all()
    assert np.abs(np.diff(np.log(limited[0]))).max() < 0.05  # A faster change would click.
