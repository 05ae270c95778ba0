"""Classifies the audio on tracks without speech: a continuous music bed, or a separate event."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from tightcut.audio.decoded_cache import DecodedAudioCache
from tightcut.audio.footage_inputs import load_audio_inputs
from tightcut.audio.signal import VAD_HOP_S, AudioSignal, FeatureArray, get_vad_hop_slice
from tightcut.audio.track_selection import TrackSelection, count_timeline_hops, has_speech
from tightcut.media.footage_tracks import iter_audio_clips
from tightcut.media.probe import probe_media
from tightcut.schema.footage import Clip, Footage
from tightcut.schema.spans import Span

_BED_CONTEXT_HOPS = round(3 / VAD_HOP_S)  # The bed is measured this far on each side of a gap.
_MIN_EVENT_HOPS = round(0.15 / VAD_HOP_S)
_SPEECH_DIP_PERCENTILE = 30
_EVENT_TO_BED_POWER_RATIO = 10**1.5  # A ducked bed swells by less than this in a pause.
# An event must exceed the speech track, whose breaths a second microphone also picks up.
_EVENT_TO_SPEECH_TRACK_POWER_RATIO = 10
_MIN_EVENT_POWER_RATIO = 10**-3.5  # Relative to the speech level.
_MIN_DECAY_POWER_RATIO = 10**-4.5  # Relative to the speech level.

_BEAT_HOPS = round(0.5 / VAD_HOP_S)  # Smoothing over this many hops hides the gaps between notes.
_TRACK_PEAK_PERCENTILE = 90
_MIN_PLAYING_POWER_RATIO = 10**-3  # Relative to the track's peak.
_MIN_CONTINUOUS_TIME_RATIO = 0.8


def compute_non_speech_powers(
    footage: Footage, selection: TrackSelection, decoded_audio: DecodedAudioCache
) -> tuple[FeatureArray, ...]:
    """Return the power of each audio stream of `footage` that is not primary in `selection`.

    Each array has a value for each VAD hop of the plan's timeline. All have the gain of the
    speech, so that they can be compared with it.
    """
    speech_streams = {
        (clip.source_index, clip.stream_index)
        for audio_input in selection.primary_inputs
        for clip in audio_input.clips
    }
    other_clips = [
        clip
        for clip in iter_audio_clips(footage)
        if (clip.source_index, clip.stream_index) not in speech_streams
    ]
    mixed_inputs = [*selection.primary_inputs, *selection.fallback_inputs]
    speech_gain = min(audio_input.audio.gain for audio_input in mixed_inputs)
    powers = []
    for other_input in load_audio_inputs(footage, other_clips, decoded_audio):
        hop_count = count_timeline_hops([other_input])
        power = other_input.map_to_timeline(other_input.audio.power, hop_count)
        powers.append(power * (speech_gain / other_input.audio.gain) ** 2)
    return tuple(powers)


def mark_background_music(footage: Footage, decoded_audio: DecodedAudioCache) -> Footage:
    """Return `footage` with `is_music_bed` set on its music clips, if it is a sequence.

    A music bed is a clip of an audio-only file that has no speech and plays continuously.
    """
    if not footage.is_sequence:
        return footage
    tracks = []
    for track in footage.tracks:
        clips = tuple(_mark_music_clip(footage, clip, decoded_audio) for clip in track.clips)
        tracks.append(replace(track, clips=clips))
    return replace(footage, tracks=tuple(tracks))


def find_non_speech_event(
    gap: Span, speech: AudioSignal, track_powers: Sequence[FeatureArray], speech_level: float
) -> Span | None:
    """Return the span of any audio that another track has in `gap` but not under the words.

    Args:
        gap: The time between two words, in seconds.
        speech: The mix of the speech tracks.
        track_powers: The result of `compute_non_speech_powers`.
        speech_level: The power of stressed vowels in `speech`, as a linear value.
    """
    gap_hops = get_vad_hop_slice(gap.start, gap.end)
    event_hop_indices: list[int] = []
    for track_power in track_powers:
        speech_power = speech.power[: len(track_power)]
        event_hop_indices += _find_event_hops(track_power, speech_power, gap_hops, speech_level)
    if not event_hop_indices:
        return None
    # The span has a margin of one hop at each end.
    start_index = max(0, min(event_hop_indices) - 1)
    stop_index = max(event_hop_indices) + 2
    return Span(start_index * VAD_HOP_S, stop_index * VAD_HOP_S)


def _mark_music_clip(footage: Footage, clip: Clip, decoded_audio: DecodedAudioCache) -> Clip:
    """Return `clip` with `is_music_bed` set from its audio, unless its file has video."""
    if probe_media(footage.get_clip_path(clip)).video:
        return clip
    stream_key = (footage.get_source_files(clip.source_index), clip.stream_index)
    (signal,) = decoded_audio.load_streams([stream_key])
    hops = get_vad_hop_slice(clip.source_start_s, clip.source_start_s + clip.duration_s)
    is_speech = has_speech(signal.speech_probability[hops])
    return replace(clip, is_music_bed=not is_speech and _is_continuous(signal.power[hops]))


def _is_continuous(power: FeatureArray) -> bool:
    """Return whether audio with this `power` plays throughout, unlike an occasional instrument."""
    beat_power = np.convolve(np.append(power, 0), np.ones(_BEAT_HOPS), "same")
    peak_power = np.percentile(beat_power, _TRACK_PEAK_PERCENTILE)
    is_playing = beat_power > _MIN_PLAYING_POWER_RATIO * peak_power + 1e-12
    return bool(np.mean(is_playing) >= _MIN_CONTINUOUS_TIME_RATIO)


def _find_event_hops(
    track_power: FeatureArray, speech_power: FeatureArray, gap_hops: slice, speech_level: float
) -> list[int]:
    """Return the indices of the hops within `gap_hops` in which one track has an event."""
    bed_power = _measure_bed_power(track_power, speech_power, gap_hops)
    gap_power = track_power[gap_hops]
    # The speech track may end before this track does.
    gap_speech_power = np.zeros(len(gap_power))
    gap_speech_power[: len(speech_power[gap_hops])] = speech_power[gap_hops]
    threshold = np.maximum(
        _EVENT_TO_BED_POWER_RATIO * bed_power, _EVENT_TO_SPEECH_TRACK_POWER_RATIO * gap_speech_power
    )
    is_event = gap_power > np.maximum(threshold, _MIN_EVENT_POWER_RATIO * speech_level)
    if is_event.sum() < _MIN_EVENT_HOPS:
        return []
    # Lower thresholds extend the event over its decay.
    decay_threshold = threshold / _EVENT_TO_SPEECH_TRACK_POWER_RATIO * 2
    is_audible = gap_power > np.maximum(decay_threshold, _MIN_DECAY_POWER_RATIO * speech_level)
    hop_indices: list[int] = (gap_hops.start + np.flatnonzero(is_audible)).tolist()
    return hop_indices


def _measure_bed_power(
    track_power: FeatureArray, speech_power: FeatureArray, gap_hops: slice
) -> float:
    """Return the power of a track under the words on the quieter side of `gap_hops`.

    It is measured where `speech_power` dips, so that the track's echo of the speech does not count.
    """
    hops_before = slice(max(0, gap_hops.start - _BED_CONTEXT_HOPS), gap_hops.start)
    hops_after = slice(gap_hops.stop, gap_hops.stop + _BED_CONTEXT_HOPS)
    bed_powers = []
    for hops in (hops_before, hops_after):
        side_speech_power = speech_power[hops]
        if len(side_speech_power) > _MIN_EVENT_HOPS:
            is_dip = side_speech_power <= np.percentile(side_speech_power, _SPEECH_DIP_PERCENTILE)
            bed_powers.append(float(track_power[hops][: len(is_dip)][is_dip].mean()))
    return min(bed_powers, default=0)
