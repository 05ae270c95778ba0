"""The features of an AudioSignal that threads share, and its cached samples."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from helpers.synthetic_audio import generate_white_noise
from tightcut.audio.signal import AudioSignal, compute_hop_power
from tightcut.support.paths import get_results_directory

FEATURE_NAMES = ["power", "speech_probability", "band_power"]
THREAD_COUNT = 4


@pytest.mark.parametrize("feature_name", FEATURE_NAMES)
def test_feature_read_by_several_threads_is_computed_once(monkeypatch, feature_name):
    signal = AudioSignal([generate_white_noise(1)])
    compute_feature = signal.compute_feature
    calls = []
    barrier = threading.Barrier(THREAD_COUNT)

    def compute_feature_slowly(*arguments):
        calls.append(arguments)
        time.sleep(0.05)  # Without a lock, the other threads would start computing meanwhile.
        return compute_feature(*arguments)

    def read_feature(_):
        barrier.wait()
        return getattr(signal, feature_name)

    monkeypatch.setattr(signal, "compute_feature", compute_feature_slowly)
    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        features = list(pool.map(read_feature, range(THREAD_COUNT)))

    assert len(calls) == 1
    assert all(feature is features[0] for feature in features)


@pytest.mark.parametrize("normalize_level", [False, True])
@pytest.mark.parametrize("feature_name", FEATURE_NAMES)
def test_feature_modified_in_place_raises_value_error(feature_name, normalize_level):
    signal = AudioSignal([0.001 * generate_white_noise(1)], normalize_level=normalize_level)
    with pytest.raises(ValueError, match="read-only"):
        getattr(signal, feature_name)[0] = 0


def test_power_with_normalized_level_matches_amplified_samples():
    signal = AudioSignal([0.001 * generate_white_noise(1)], normalize_level=True)

    assert signal.gain > 50
    np.testing.assert_allclose(
        signal.power, compute_hop_power(signal.read_samples(0, 1)), rtol=1e-4
    )


def test_signal_with_cached_key_reads_samples_from_cache():
    samples = generate_white_noise(1).astype(np.float32)
    AudioSignal([samples], cache_key="key")

    signal = AudioSignal([], cache_key="key")

    np.testing.assert_array_equal(signal.read_samples(0, signal.duration_s), samples)


def test_signal_with_truncated_cache_file_stores_blocks_again():
    samples = generate_white_noise(1).astype(np.float32)
    AudioSignal([samples], cache_key="key")
    (samples_path,) = get_results_directory().glob("*/*.f32")
    samples_path.write_bytes(samples[:100].tobytes())

    signal = AudioSignal([samples], cache_key="key")

    np.testing.assert_array_equal(signal.read_samples(0, signal.duration_s), samples)
