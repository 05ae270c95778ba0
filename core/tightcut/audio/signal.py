"""A mono signal that is stored on disk, and the features that are measured from it."""

import hashlib
import math
import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from io import BufferedIOBase

import numpy as np
from numpy.typing import NDArray

from tightcut.audio.decode import Samples
from tightcut.audio.spectra import (
    BAND_EDGES_HZ,
    LEVEL_HOP_S,
    SAMPLE_RATE_HZ,
    WINDOW_PADDING_S,
    compute_band_levels,
)
from tightcut.audio.vad import VAD_HOP_SAMPLES, compute_speech_probability
from tightcut.errors import FileWriteError
from tightcut.support.cache import CacheEntry, CacheNamespace, use_cache
from tightcut.support.parallel import get_cpu_count, map_in_threads

# A measurement of a signal, with one value or one row for each hop.
FeatureArray = NDArray[np.float32]

VAD_HOP_S = VAD_HOP_SAMPLES / SAMPLE_RATE_HZ

# The version also applies to the features, which are computed from these samples.
_SAMPLES_CACHE = CacheNamespace("audio_samples", version=1)
_SAMPLE_SIZE_BYTES = 4
_FEATURE_BLOCK_S = 32  # A whole number of the hops of every feature.
_TARGET_SPEECH_POWER = 0.01  # -20 dBFS, which the models expect.
_SPEECH_POWER_PERCENTILE = 97
_MAX_GAIN = 300


class AudioSignal:
    """Mono audio at SAMPLE_RATE_HZ, stored in a file so that memory does not limit its length.

    Threads may share a signal. Each of `power`, `speech_probability` and `band_power` is computed
    once, on first use, and is a read-only array.

    Attributes:
        name: What error messages call the signal.
        digest: The SHA-256 of the samples before `gain`, in hexadecimal.
        duration_s: The length in seconds.
        gain: The factor by which the stored samples are multiplied when they are read.
    """

    def __init__(
        self,
        blocks: Iterable[Samples],
        name: str = "The recording",
        *,
        normalize_level: bool = False,
        cache_key: object = None,
    ) -> None:
        """Store the samples of `blocks`.

        Args:
            blocks: Consecutive one-dimensional blocks of samples at SAMPLE_RATE_HZ.
            name: What error messages call the signal.
            normalize_level: Whether to amplify a quiet signal to the level that the models expect.
            cache_key: Identifies everything that the samples depend on. If it is given, they are
                cached, and `blocks` is not iterated on a cache hit.
        """
        self.name = name

        with use_cache(cache_key is not None):
            entry = CacheEntry(_SAMPLES_CACHE, cache_key)
        self._file, self.digest = _open_cached_samples(entry) or _store_samples(blocks, entry)
        weakref.finalize(self, self._file.close)
        self._file_lock = threading.Lock()
        self.duration_s = self._file.seek(0, os.SEEK_END) / _SAMPLE_SIZE_BYTES / SAMPLE_RATE_HZ

        self._power = _SharedFeature()
        self._speech_probability = _SharedFeature()
        self._band_power = _SharedFeature()
        self.gain = 1.0
        if normalize_level and self.duration_s:
            stored_power = self._load_power()
            self.gain = _compute_normalization_gain(stored_power)
            # Scaling the measured power saves a second pass over the samples.
            self._power.get_or_compute(lambda: stored_power * self.gain**2)

    @property
    def power(self) -> FeatureArray:
        """The mean square of each VAD hop."""
        return self._power.get_or_compute(self._load_power)

    @property
    def speech_probability(self) -> FeatureArray:
        """The probability that someone speaks in each VAD hop."""
        return self._speech_probability.get_or_compute(self._load_speech_probability)

    @property
    def band_power(self) -> FeatureArray:
        """The power in each band of BAND_EDGES_HZ, with one row for each LEVEL_HOP_S."""
        return self._band_power.get_or_compute(self._load_band_power)

    def read_samples(self, start_s: float, end_s: float) -> Samples:
        """Return the samples from `start_s` to `end_s` seconds, with zeros outside the signal."""
        start_index = round(start_s * SAMPLE_RATE_HZ)
        stop_index = round(end_s * SAMPLE_RATE_HZ)
        samples = np.zeros(max(0, stop_index - start_index), np.float32)
        with self._file_lock:
            self._file.seek(max(0, start_index) * _SAMPLE_SIZE_BYTES)
            self._file.readinto(samples[max(0, -start_index) :].data)
        samples *= self.gain
        return samples

    def get_cache_entry(self, namespace: CacheNamespace, *inputs: object) -> CacheEntry:
        """Return the entry in `namespace` for a result that depends on the signal and `inputs`."""
        return CacheEntry(namespace, self.digest, *inputs)

    def compute_feature(
        self, measure: Callable[[Samples], FeatureArray], hop_s: float, padding_s: float = 0
    ) -> FeatureArray:
        """Apply `measure` to blocks of the signal in parallel, and concatenate the results.

        `measure` receives `padding_s` extra seconds at each end of a block, and must return one
        value or row for each `hop_s` seconds of the rest.
        """
        hop_count = max(1, math.ceil(round(self.duration_s / hop_s, 6)))
        end_s = hop_count * hop_s

        def measure_block(block_start_s: int) -> FeatureArray:
            block_end_s = min(block_start_s + _FEATURE_BLOCK_S, end_s)
            return measure(self.read_samples(block_start_s - padding_s, block_end_s + padding_s))

        start_times_s = range(0, math.ceil(end_s), _FEATURE_BLOCK_S)
        return np.concatenate(list(map_in_threads(measure_block, start_times_s, get_cpu_count())))

    def get_or_compute_feature(
        self, name: str, compute: Callable[[], FeatureArray], storage_dtype: str = "<f4"
    ) -> FeatureArray:
        """Return the feature `name` from the cache on disk, or else call `compute` and store it.

        In either case the result is flattened, and has the precision of `storage_dtype`.
        """
        entry = self.get_cache_entry(CacheNamespace(name, _SAMPLES_CACHE.version), self.gain)
        data = entry.get_or_compute(bytes, lambda: compute().astype(storage_dtype).tobytes())
        return np.frombuffer(data, storage_dtype).astype(np.float32)

    def _load_power(self) -> FeatureArray:
        return self.get_or_compute_feature(
            "power", lambda: self.compute_feature(compute_hop_power, VAD_HOP_S)
        )

    def _load_speech_probability(self) -> FeatureArray:
        return self.get_or_compute_feature(
            "speech_probability",
            lambda: self.compute_feature(compute_speech_probability, VAD_HOP_S),
        )

    def _load_band_power(self) -> FeatureArray:
        levels_db = self.get_or_compute_feature(
            "band_levels",
            lambda: self.compute_feature(compute_band_levels, LEVEL_HOP_S, WINDOW_PADDING_S),
            storage_dtype="<f2",
        )
        return np.asarray(10 ** (levels_db.reshape(-1, len(BAND_EDGES_HZ)) / 10), np.float32)


def get_vad_hop_slice(start_s: float, end_s: float) -> slice:
    """Return the slice of the VAD hops from `start_s` to `end_s` seconds."""
    return slice(round(start_s / VAD_HOP_S), round(end_s / VAD_HOP_S))


def compute_hop_power(samples: Samples) -> FeatureArray:
    """Return the mean square of each VAD hop of `samples`, without any DC offset."""
    hops = np.pad(samples, (0, -len(samples) % VAD_HOP_SAMPLES)).reshape(-1, VAD_HOP_SAMPLES)
    return np.asarray(hops.var(axis=1), np.float32)


class _SharedFeature:
    """A read-only feature that the first thread to need it computes, while the others wait.

    `functools.cached_property` has no lock, so each thread would scan the whole signal.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._values: FeatureArray | None = None

    def get_or_compute(self, compute: Callable[[], FeatureArray]) -> FeatureArray:
        """Return the feature, calling `compute` unless an earlier call has succeeded."""
        with self._lock:
            if self._values is None:
                self._values = compute()
                self._values.flags.writeable = False
            return self._values


def _compute_normalization_gain(power: FeatureArray) -> float:
    """Return the gain, at least 1, that brings the loud hops of `power` to the target power."""
    speech_power = float(np.percentile(power, _SPEECH_POWER_PERCENTILE))
    if speech_power > 0:
        return float(np.clip((_TARGET_SPEECH_POWER / speech_power) ** 0.5, 1, _MAX_GAIN))
    return 1.0


def _open_cached_samples(entry: CacheEntry) -> tuple[BufferedIOBase, str] | None:
    """Return the open sample file of `entry` and its digest, or None unless both are stored."""
    digest = entry.load(str)
    if digest is None:
        return None
    file = entry.open_samples()
    return (file, digest) if file else None


def _store_samples(blocks: Iterable[Samples], entry: CacheEntry) -> tuple[BufferedIOBase, str]:
    """Write `blocks` to a temporary file and to `entry`. Return the open file and its digest."""
    file = tempfile.TemporaryFile()  # noqa: SIM115 - the caller closes it
    try:
        digest = _write_blocks(blocks, file)
    except BaseException:
        with suppress(OSError):  # On a full disk, flushing the buffer fails too.
            file.close()
        raise
    entry.store(digest)
    entry.store_samples(file)
    return file, digest


def _write_blocks(blocks: Iterable[Samples], file: BufferedIOBase) -> str:
    """Write `blocks` to the temporary `file` as 32-bit floats, and return their SHA-256."""
    hasher = hashlib.sha256()
    for block in blocks:
        data = block.astype(np.float32, copy=False).tobytes()
        hasher.update(data)
        try:
            file.write(data)
        except OSError as error:
            raise FileWriteError(
                f"Cannot store the decoded audio in {tempfile.gettempdir()}: {error.strerror}.",
                hint="It takes 230 MB for each hour of a track; free some space there.",
            ) from error
    return hasher.hexdigest()
