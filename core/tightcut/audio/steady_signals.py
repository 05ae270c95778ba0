"""Finds the channels that hold a steady signal, such as timecode, a line-up tone or mains buzz.

Such a signal has a simple waveform, whose level and frequency never change. Music changes one of
the two, a sustained chord or noise has no simple waveform, and a channel with speech always stays.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tightcut.audio.blocks import regroup_blocks
from tightcut.audio.decode import Samples, decode_audio_blocks, decode_audio_range
from tightcut.audio.spectra import SAMPLE_RATE_HZ, to_decibels
from tightcut.audio.track_selection import has_speech
from tightcut.audio.vad import compute_speech_probability
from tightcut.media.media_info import AudioStreamInfo, MediaInfo
from tightcut.media.probe import get_file_signature, probe_media
from tightcut.schema.footage import Footage, SourceChannel
from tightcut.support.cache import CacheEntry, CacheNamespace

_STEADY_CHANNELS_CACHE = CacheNamespace("steady_channels", version=1)
_WINDOW_SAMPLES = SAMPLE_RATE_HZ // 10  # A whole number of cycles at both mains frequencies.
_BLOCK_SAMPLES = 320 * _WINDOW_SAMPLES  # Also a whole number of VAD hops.
_PROBE_DURATION_S = 1
_MIN_SIGNAL_WINDOWS = 30  # A shorter signal may be a sound effect.
_MIN_LEVEL_DB = -50  # A quieter channel neither masks the speech nor disturbs a render.
_VAD_RMS_LEVEL = 0.1  # The level that the voice activity detector expects.

# A square wave has a kurtosis of 1, a sine 1.5, and a sawtooth 1.8. Two notes have 2.25, noise 3.
_MAX_SIMPLE_KURTOSIS = 1.9
# A high-pass filter turns timecode into spikes, which a sum over most of a bit turns into steps.
_SMOOTHING_SAMPLES = 6
# Buzz can have any waveform, but it repeats with the mains.
_MAINS_PERIODS_SAMPLES = (round(SAMPLE_RATE_HZ / 50), round(SAMPLE_RATE_HZ / 60))
_MIN_MAINS_CORRELATION = 0.8

# The deviations from the median in a steady window. The bits of timecode vary its frequency by 4%.
_LEVEL_TOLERANCE_DB = 1.5
_FREQUENCY_TOLERANCE_RATIO = 0.06
_MIN_STEADY_RATIO = 0.9
# More windows above the steady level than this are an instrument that plays over it, not clicks.
_MAX_LOUDER_WINDOWS = 10
_POWER_EPSILON = 1e-12


class _WindowMeasures(NamedTuple):
    """The measures of one channel, with a value for each window.

    Attributes:
        levels_db: The level relative to full scale.
        frequencies: The root mean square frequency, in an arbitrary unit.
        is_simple: Whether the waveform is that of a single oscillator, or repeats with the mains.
    """

    levels_db: NDArray[np.float32]
    frequencies: NDArray[np.float32]
    is_simple: NDArray[np.bool_]


def mark_steady_channels(footage: Footage) -> Footage:
    """Return `footage` with its steady signals as `ignored_channels`, unless it has no others."""
    media_files = [probe_media(Path(source.path)) for source in footage.sources]
    channel_count = sum(
        stream.channel_count for media in media_files for stream in media.audio_streams
    )
    if channel_count < 2:
        return footage
    steady_channels = tuple(
        SourceChannel(source_index, stream_index, channel_index)
        for source_index, media in enumerate(media_files)
        for stream_index, stream in enumerate(media.audio_streams)
        for channel_index in _find_steady_channels(media, stream)
    )
    if len(steady_channels) == channel_count:
        return footage
    return replace(footage, ignored_channels=steady_channels)


def describe_ignored_channels(footage: Footage) -> tuple[str, ...]:
    """Return the summary's note on the `ignored_channels` of `footage`, if it has any."""
    if not footage.ignored_channels:
        return ()
    names = dict.fromkeys(_format_channel(footage, channel) for channel in footage.ignored_channels)
    action = "Not transcribed" if footage.is_sequence else "Left out"
    reason = "as a steady signal such as timecode, a tone or a buzz"
    return (f"{action}, {reason}: {', '.join(names)}.",)


def _format_channel(footage: Footage, channel: SourceChannel) -> str:
    """Return the name of `channel` of `footage`, such as "channel 2 of track 1 of cam.mov"."""
    path = Path(footage.sources[channel.source_index].path)
    streams = probe_media(path).audio_streams
    name = path.name
    if len(streams) > 1:
        name = f"track {channel.stream_index + 1} of {name}"
    if streams[channel.stream_index].channel_count > 1:
        return f"channel {channel.channel_index + 1} of {name}"
    return name if len(streams) > 1 else f"the audio of {name}"


def _find_steady_channels(media: MediaInfo, stream: AudioStreamInfo) -> list[int]:
    """Return the indices of the channels of `stream` of `media` that hold only a steady signal."""
    # One short range rules out almost every channel, so that few streams are decoded an extra time.
    probe_block = decode_audio_range(
        media, stream, media.duration_s / 2, _PROBE_DURATION_S, SAMPLE_RATE_HZ
    )
    candidate_indices = [
        index
        for index, samples in enumerate(probe_block)
        if _is_steady(_measure_windows(samples), 1)
    ]
    if not candidate_indices:
        return []
    file_identity = (ascii(media.path), get_file_signature(media.path))
    return CacheEntry(_STEADY_CHANNELS_CACHE, file_identity, stream.index).get_or_compute(
        list[int], lambda: list(_iter_confirmed_channels(media, stream, candidate_indices))
    )


def _iter_confirmed_channels(
    media: MediaInfo, stream: AudioStreamInfo, channel_indices: Sequence[int]
) -> Iterator[int]:
    """Yield those `channel_indices` of `stream` that are steady throughout and have no speech."""
    measures_by_channel: dict[int, list[_WindowMeasures]] = {index: [] for index in channel_indices}
    blocks = decode_audio_blocks(media, stream, SAMPLE_RATE_HZ)
    for block in regroup_blocks(blocks, _BLOCK_SAMPLES, _BLOCK_SAMPLES):
        for index in list(measures_by_channel):
            samples = np.nan_to_num(block[index], posinf=0, neginf=0)
            gain = _VAD_RMS_LEVEL / max(float(samples.std()), 10 ** (_MIN_LEVEL_DB / 20))
            if has_speech(compute_speech_probability(samples * gain)):
                del measures_by_channel[index]
            else:
                measures_by_channel[index].append(_measure_windows(samples))
    for index, block_measures in measures_by_channel.items():
        measures = _WindowMeasures(*map(np.concatenate, zip(*block_measures, strict=True)))
        if _is_steady(measures, _MIN_SIGNAL_WINDOWS):
            yield index


def _measure_windows(samples: Samples) -> _WindowMeasures:
    """Return the measures of each whole window of the mono `samples`."""
    window_count = len(samples) // _WINDOW_SAMPLES
    windows = np.nan_to_num(samples[: window_count * _WINDOW_SAMPLES], posinf=0, neginf=0)
    windows = windows.reshape(window_count, _WINDOW_SAMPLES)
    windows = windows - windows.mean(axis=1, keepdims=True)
    powers = (windows**2).mean(axis=1) + _POWER_EPSILON
    smoothed_windows = sliding_window_view(windows, _SMOOTHING_SAMPLES, axis=1).sum(axis=2)
    is_simple = _has_low_kurtosis(windows) | _has_low_kurtosis(smoothed_windows)
    for period in _MAINS_PERIODS_SAMPLES:
        covariances = (windows[:, period:] * windows[:, :-period]).mean(axis=1)
        is_simple |= covariances > _MIN_MAINS_CORRELATION * powers
    frequencies = np.sqrt((np.diff(windows) ** 2).mean(axis=1) / powers)
    return _WindowMeasures(to_decibels(powers), frequencies, is_simple)


def _has_low_kurtosis(windows: Samples) -> NDArray[np.bool_]:
    """Return whether the kurtosis of each row of `windows` is below _MAX_SIMPLE_KURTOSIS."""
    squares = windows**2
    return np.asarray((squares**2).mean(axis=1) < _MAX_SIMPLE_KURTOSIS * squares.mean(axis=1) ** 2)


def _is_steady(measures: _WindowMeasures, min_window_count: int) -> bool:
    """Return whether `measures` show one signal for at least `min_window_count` windows.

    Silence before and after it does not count, because a generator may be connected late.
    """
    loud_indices = np.flatnonzero(measures.levels_db > _MIN_LEVEL_DB)
    if len(loud_indices) < max(min_window_count, len(measures.levels_db) / 2):
        return False
    windows = slice(loud_indices[0], loud_indices[-1] + 1)
    level_errors_db = measures.levels_db[windows] - np.median(measures.levels_db[windows])
    median_frequency = np.median(measures.frequencies[windows])
    frequency_errors = abs(measures.frequencies[windows] - median_frequency)
    is_steady = (
        measures.is_simple[windows]
        & (abs(level_errors_db) < _LEVEL_TOLERANCE_DB)
        & (frequency_errors < _FREQUENCY_TOLERANCE_RATIO * median_frequency)
    )
    louder_count = np.count_nonzero(level_errors_db > 2 * _LEVEL_TOLERANCE_DB)
    return bool(is_steady.mean() >= _MIN_STEADY_RATIO and louder_count <= _MAX_LOUDER_WINDOWS)
