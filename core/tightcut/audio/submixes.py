"""Finds a submix, such as a call's recording, beside the isolated tracks of some of its voices.

Summing them would play those voices twice. So the submix plays only while it has audio that the
isolated tracks lack, and they are muted for that time. No speech is lost where two people overlap.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tightcut.audio.signal import VAD_HOP_S, FeatureArray
from tightcut.audio.spectra import LEVEL_HOP_S
from tightcut.audio.track_selection import (
    MIN_SPEAKING_POWER_RATIO,
    AudioInput,
    TrackSelection,
    count_timeline_hops,
    select_audio_inputs,
)
from tightcut.schema.spans import Span, intersect_spans, merge_spans, subtract_spans
from tightcut.support.ranges import find_true_runs

# An isolated track is 20 dB below the submix during at least a second of another person's speech.
_MAX_ISOLATED_POWER_RATIO = 0.01
_MIN_EXCLUSIVE_HOPS = round(1 / VAD_HOP_S)
# A voice that is over 8 dB weaker than an input's others is bleed, and not a part of a submix.
_MIN_SHARED_VOICE_POWER_RATIO = 10**-0.8
_VOICE_POWER_PERCENTILE = 97
_NOISE_POWER_PERCENTILE = 10

# The submix may lead a track by one hop, and its reverberation decays by 6 dB in each hop.
_SPREAD_WEIGHTS = np.array([1 / 64, 1 / 16, 1 / 4, 1, 1, 1], np.float32)
# A codec changes a band by less than this factor. A higher one would miss a quiet interjection.
_EXPLAINED_POWER_MARGIN = 2
_MIN_RESIDUAL_POWER_RATIO = 10**-2.5  # Relative to the speech of the submix.
_MIN_RESIDUAL_HOPS = 2
_TURN_PADDING_S = 0.2  # Covers the faint start and end of a word.
_MAX_TURN_PAUSE_S = 0.5
_TIME_DECIMALS = 3
_POWER_EPSILON = 1e-12


def select_recording_inputs(audio_inputs: Sequence[AudioInput]) -> TrackSelection:
    """Select among the `audio_inputs` of a recording, so that each voice plays exactly once."""
    # A noise gate can make a submix seem cleaner than a microphone or a track of its own file.
    submixes = [
        candidate
        for candidate in audio_inputs
        if any(
            _contains_voice(candidate, other)
            for other in audio_inputs
            if other.is_audio_only or other.source_index == candidate.source_index
        )
    ]
    selection = select_audio_inputs(audio_inputs, last_inputs=submixes)
    voices = list(selection.primary_inputs)
    for index, candidate in enumerate(selection.primary_inputs):
        isolated_indices = [
            other_index
            for other_index, other in enumerate(selection.primary_inputs)
            if _contains_voice(candidate, other)
        ]
        if not isolated_indices:
            continue
        turns, voice_mask = _find_submix_turns(candidate, [voices[i] for i in isolated_indices])
        other_turns = subtract_spans(turns, 0, round(candidate.end_s, _TIME_DECIMALS))
        voices[index] = replace(_mute_input(voices[index], other_turns), voice_mask=voice_mask)
        for other_index in isolated_indices:
            voices[other_index] = _mute_input(voices[other_index], turns)
    return replace(selection, primary_inputs=tuple(voices))


def _mute_input(audio_input: AudioInput, spans: Sequence[Span]) -> AudioInput:
    return replace(audio_input, muted_spans=tuple(merge_spans([*audio_input.muted_spans, *spans])))


def _contains_voice(submix: AudioInput, isolated: AudioInput) -> bool:
    """Return whether `submix` has the voice of `isolated` at full level, and another one too."""
    if submix is isolated:
        return False
    hop_count = count_timeline_hops([submix, isolated])
    submix_power = submix.compute_relative_power(hop_count)
    isolated_power = isolated.compute_relative_power(hop_count)
    is_shared = (
        isolated.compute_speech_mask(hop_count)
        & (isolated_power > MIN_SPEAKING_POWER_RATIO)
        & submix.compute_playing_mask(hop_count)
    )
    is_exclusive = (
        submix.compute_speech_mask(hop_count)
        & (isolated_power < _MAX_ISOLATED_POWER_RATIO * submix_power)
        & isolated.compute_playing_mask(hop_count)
    )
    if min(is_shared.sum(), is_exclusive.sum()) < _MIN_EXCLUSIVE_HOPS:
        return False
    # The median ignores the times at which both people speak.
    shared_power = np.median(submix_power[is_shared] / isolated_power[is_shared])
    exclusive_power = np.percentile(submix_power[is_exclusive], _VOICE_POWER_PERCENTILE)
    # Far weaker exclusive speech is bleed or reverberation that the noise gate of `isolated` hides.
    min_ratio = _MIN_SHARED_VOICE_POWER_RATIO
    return bool(min_ratio**2 < exclusive_power / shared_power < 1 / min_ratio)


def _find_submix_turns(
    submix: AudioInput, isolated_inputs: Sequence[AudioInput]
) -> tuple[list[Span], NDArray[np.bool_]]:
    """Return when `submix` has audio that `isolated_inputs` lack.

    Returns:
        The spans of the timeline in which it must play, and its `AudioInput.voice_mask`.
    """
    hop_count = count_timeline_hops([submix])
    is_playing = submix.compute_playing_mask(hop_count)
    submix_bands = _compute_timeline_bands(submix, hop_count)
    noise_bands = np.percentile(submix_bands[:, is_playing], _NOISE_POWER_PERCENTILE, axis=1)
    explained_bands = np.tile(noise_bands[:, None], hop_count)
    is_covered = np.zeros(hop_count, bool)
    for isolated in isolated_inputs:
        bands = _compute_timeline_bands(isolated, hop_count)
        is_loud = isolated.compute_relative_power(hop_count) > MIN_SPEAKING_POWER_RATIO
        ratios = submix_bands / (bands + _POWER_EPSILON)
        band_gains = np.median(ratios[:, is_loud & is_playing], axis=1, keepdims=True)
        explained_bands += band_gains * _compute_spread_power(bands)
        is_covered |= isolated.compute_playing_mask(hop_count)

    power = submix_bands.sum(axis=0)
    residual_power = (submix_bands - _EXPLAINED_POWER_MARGIN * explained_bands).clip(0).sum(axis=0)
    speech_mask = submix.compute_speech_mask(hop_count)
    speech_power = np.percentile(power[speech_mask], _VOICE_POWER_PERCENTILE)
    is_needed = residual_power > _MIN_RESIDUAL_POWER_RATIO * speech_power
    padded_spans = (
        Span(
            round(max(0, start_index * VAD_HOP_S - _TURN_PADDING_S), _TIME_DECIMALS),
            round(stop_index * VAD_HOP_S + _TURN_PADDING_S, _TIME_DECIMALS),
        )
        for start_index, stop_index in find_true_runs(is_needed | ~is_covered).tolist()
        if stop_index - start_index >= _MIN_RESIDUAL_HOPS
    )
    turns = [
        part
        for span in merge_spans(padded_spans, _MAX_TURN_PAUSE_S)
        for part in intersect_spans(submix.playing_spans, span.start, span.end)
    ]
    return turns, submix.map_from_timeline(2 * residual_power > power)


def _compute_timeline_bands(audio_input: AudioInput, hop_count: int) -> FeatureArray:
    """Return the power of `audio_input` by band, for `hop_count` VAD hops of the timeline."""
    band_power = audio_input.audio.band_power
    start_indices = np.arange(0, len(band_power), VAD_HOP_S / LEVEL_HOP_S).astype(int)
    hop_sums = np.add.reduceat(band_power, start_indices.clip(max=len(band_power) - 1))
    return np.array([audio_input.map_to_timeline(band, hop_count) for band in hop_sums.T])


def _compute_spread_power(bands: FeatureArray) -> FeatureArray:
    """Return the most power that `bands` can cause in each hop of a submix."""
    padded_bands = np.pad(bands, ((0, 0), (len(_SPREAD_WEIGHTS) - 2, 1)))
    windows = sliding_window_view(padded_bands, len(_SPREAD_WEIGHTS), axis=1)
    return np.array([(band_windows * _SPREAD_WEIGHTS).max(axis=1) for band_windows in windows])
