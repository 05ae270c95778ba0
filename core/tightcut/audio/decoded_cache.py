"""Decodes each audio stream of a run once, into a mono signal for analysis."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from tightcut.audio.blocks import run_filter_graph
from tightcut.audio.decode import (
    Samples,
    decode_concatenated_audio,
    downmix_to_mono,
    iter_audio_frames,
)
from tightcut.audio.signal import AudioSignal
from tightcut.audio.spectra import SAMPLE_RATE_HZ
from tightcut.media.concat import get_audio_streams
from tightcut.media.probe import get_file_signature, probe_media
from tightcut.schema.footage import SourceFiles, compute_fingerprint
from tightcut.support import progress
from tightcut.support.cache import CacheEntry, CacheNamespace
from tightcut.support.parallel import get_cpu_count, map_in_threads

# The concatenated files of one source, and the index of an audio stream in them.
AudioStreamKey = tuple[SourceFiles, int]

_DOMINANT_CHANNELS_CACHE = CacheNamespace("dominant_channels", version=1)
_DOMINANT_POWER_RATIO = 4  # A channel dominates a block if it is 6 dB above every other channel.
_MIN_DOMINANT_BLOCK_COUNT = 3  # A decoded block lasts about half a second.
_RUMBLE_CUTOFF_HZ = 60
# Two second-order filters with these Q factors make a fourth-order Butterworth filter.
_BUTTERWORTH_Q_FACTORS = (0.54, 1.31)


class DecodedAudioCache:
    """The audio streams that a run has decoded, so that its stages decode each only once."""

    def __init__(self) -> None:
        self._signals: dict[AudioStreamKey, AudioSignal] = {}
        # For each stream, the number of blocks that each channel index dominates.
        self._dominant_block_counts: dict[AudioStreamKey, dict[int, int]] = {}

    def load_streams(self, stream_keys: Sequence[AudioStreamKey]) -> list[AudioSignal]:
        """Return the mono signal of each of `stream_keys`, decoding the new ones in parallel."""
        new_keys = [key for key in stream_keys if key not in self._signals]
        if new_keys:
            duration_s = sum(
                probe_media(part.path).duration_s for files, _ in new_keys for part in files
            )
            with progress.track_stage("Reading the audio", duration_s) as advance_progress:
                decode_stream = partial(self._decode_stream, advance_progress=advance_progress)
                signals = map_in_threads(decode_stream, new_keys, get_cpu_count())
                self._signals.update(zip(new_keys, signals, strict=True))
        return [self._signals[key] for key in stream_keys]

    def load_dominant_channels(self, stream_key: AudioStreamKey) -> dict[int, AudioSignal]:
        """Return, by index, the channels of `stream_key` that take turns at being the loudest.

        The result is empty unless at least two do. `load_streams` must have loaded the stream.
        """
        channel_indices = [
            channel_index
            for channel_index, block_count in sorted(
                self._dominant_block_counts[stream_key].items()
            )
            if block_count >= _MIN_DOMINANT_BLOCK_COUNT
        ]
        if len(channel_indices) < 2:
            return {}
        decode_channel = partial(self._decode_channel, stream_key)
        signals = map_in_threads(decode_channel, channel_indices, get_cpu_count())
        return dict(zip(channel_indices, signals, strict=True))

    def _decode_stream(
        self, stream_key: AudioStreamKey, advance_progress: Callable[[float], object]
    ) -> AudioSignal:
        """Decode the downmix of `stream_key`, and record which of its channels dominate.

        `advance_progress` is called with the seconds of audio that each block adds.
        """
        counts_entry = CacheEntry(_DOMINANT_CHANNELS_CACHE, _compute_stream_identity(stream_key))
        block_counts = Counter[int]()
        blocks = _count_dominant_blocks(
            decode_concatenated_audio(*stream_key, SAMPLE_RATE_HZ), block_counts
        )
        mono_blocks = downmix_to_mono(
            blocks, lambda sample_count: advance_progress(sample_count / SAMPLE_RATE_HZ)
        )
        signal = self._create_signal(mono_blocks, stream_key, channel_index=None)

        def finish_counting() -> dict[int, int]:
            deque(blocks, maxlen=0)  # A signal that came from the cache has consumed no blocks.
            return dict(block_counts)

        self._dominant_block_counts[stream_key] = counts_entry.get_or_compute(
            dict[int, int], finish_counting
        )
        return signal

    def _decode_channel(self, stream_key: AudioStreamKey, channel_index: int) -> AudioSignal:
        """Decode channel `channel_index` of `stream_key` alone."""
        blocks = decode_concatenated_audio(*stream_key, SAMPLE_RATE_HZ)
        mono_blocks = downmix_to_mono(block[channel_index, None] for block in blocks)
        return self._create_signal(mono_blocks, stream_key, channel_index)

    def _create_signal(
        self, mono_blocks: Iterable[Samples], stream_key: AudioStreamKey, channel_index: int | None
    ) -> AudioSignal:
        """Store `mono_blocks`, which are the downmix if `channel_index` is None, as a signal."""
        source_files, _ = stream_key
        return AudioSignal(
            _remove_rumble(mono_blocks),
            name=str(source_files[0].path),
            normalize_level=True,
            cache_key=(_compute_stream_identity(stream_key), channel_index),
        )


def list_stream_keys(source_files: SourceFiles) -> list[AudioStreamKey]:
    """Return the key of each audio stream of `source_files`."""
    stream_count = len(get_audio_streams(source_files))
    return [(source_files, stream_index) for stream_index in range(stream_count)]


def _compute_stream_identity(stream_key: AudioStreamKey) -> object:
    """Return a cache key that changes whenever the samples of `stream_key` may have changed."""
    source_files, stream_index = stream_key
    file_identities = [
        (compute_fingerprint(path), get_file_signature(path), *part_fields)
        for path, *part_fields in source_files
    ]
    return file_identities, stream_index


def _count_dominant_blocks(
    blocks: Iterable[Samples], block_counts: Counter[int]
) -> Iterator[Samples]:
    """Yield `blocks` unchanged, and count in `block_counts` those that each channel dominates."""
    for block in blocks:
        if len(block) > 1:
            channel_energies = np.einsum("it,it->i", block, block)
            second_energy, max_energy = np.sort(channel_energies)[-2:]
            if max_energy > _DOMINANT_POWER_RATIO * second_energy:
                block_counts[int(channel_energies.argmax())] += 1
        yield block


def _remove_rumble(mono_blocks: Iterable[Samples]) -> Iterator[Samples]:
    """Yield `mono_blocks` without the frequencies below any voice.

    Wind and traffic there would hide a quiet voice from the voice activity detector.
    """
    filters = [
        ("highpass", f"f={_RUMBLE_CUTOFF_HZ}:width_type=q:width={q_factor}")
        for q_factor in _BUTTERWORTH_Q_FACTORS
    ]
    frames = iter_audio_frames((block[None] for block in mono_blocks), SAMPLE_RATE_HZ, "mono")
    for frame in run_filter_graph(frames, filters):
        yield np.asarray(frame.to_ndarray()[0], np.float32)
