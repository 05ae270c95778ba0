"""Decides the role and gain of each audio stream in the mix of a render."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from msgspec.structs import replace

from tightcut.audio.decoded_cache import DecodedAudioCache
from tightcut.audio.footage_inputs import load_audio_inputs
from tightcut.audio.track_selection import (
    AudioInput,
    TrackSelection,
    count_timeline_hops,
    detect_other_speaker,
    has_speech,
    is_instrument,
)
from tightcut.media.concat import get_audio_streams
from tightcut.media.footage_tracks import iter_audio_clips
from tightcut.media.probe import probe_media
from tightcut.schema.footage import Footage, MixInput

_MAX_GAIN = 30
_MIN_BLEED_TO_NOISE_POWER_RATIO = 4


def assign_mix_levels(
    footage: Footage,
    selection: TrackSelection,
    voice_inputs: Sequence[AudioInput],
    decoded_audio: DecodedAudioCache,
) -> Footage:
    """Return `footage` with `mix_inputs` that raise every voice to the level of the loudest.

    `voice_inputs` are the primary inputs of `selection`, split by channel. Game audio, music and
    instruments stay in the mix. Footage that needs no mix plays only the recording's own audio.
    """
    if footage.is_sequence:
        return footage
    needs_speech_mix = _needs_mix(footage, selection, voice_inputs)
    other_inputs = []
    if needs_speech_mix or footage.tracks:  # Otherwise the other streams need no analysis.
        other_inputs = _find_non_speech_inputs(footage, selection, decoded_audio)
    has_synced_music = any(other_input.source_index != 0 for other_input in other_inputs)
    if not (needs_speech_mix or has_synced_music):
        tracks = tuple(
            replace(track, is_disabled=track.kind == "audio") for track in footage.tracks
        )
        return replace(
            footage, tracks=tracks, duplicate_streams=_find_duplicate_streams(voice_inputs)
        )

    target_power = max(map(_get_recorded_speech_power, voice_inputs), default=math.inf)
    isolated_inputs = [
        voice_input for voice_input in voice_inputs if voice_input.voice_mask is None
    ]
    mix_inputs = []
    for voice_input in voice_inputs:
        has_bleed = voice_input in isolated_inputs and _has_bleed(voice_input, isolated_inputs)
        mix_inputs.append(
            _create_mix_input(voice_input, "voice", target_power, has_bleed=has_bleed)
        )
    other_signals = {other_input.audio for other_input in other_inputs}
    for fallback_input in selection.fallback_inputs:
        if fallback_input.audio not in other_signals:
            mix_inputs.append(_create_mix_input(fallback_input, "stand-in", target_power))
    for other_input in other_inputs:
        mix_inputs.append(MixInput(other_input.source_index, other_input.stream_index, "other"))
    return replace(footage, mix_inputs=tuple(mix_inputs))


def describe_audio_mix(footage: Footage) -> tuple[str, ...]:
    """Return the summary's notes on which audio of `footage` plays, if there is anything to say."""
    if footage.is_sequence or not footage.tracks:
        if not footage.mix_inputs:
            return ()
        return ("Each voice has a channel, and they were levelled and mixed.",)
    main_names = _format_source_names(footage, ("voice", "other")) or _get_source_name(footage, 0)
    if fallback_names := _format_source_names(footage, ("stand-in",)):
        notes = [
            f"The audio is that of {main_names}, and {fallback_names}'s where that was not running."
        ]
    else:
        notes = [f"The audio is that of {main_names}."]
    if any(mix_input.muted_spans for mix_input in footage.mix_inputs):
        notes.append("One track is a mix that has another's voice too, so the two take turns.")
    played_indices = {mix_input.source_index for mix_input in footage.mix_inputs} or {0}
    unplayed_names = dict.fromkeys(
        footage.get_clip_path(clip).name
        for clip in iter_audio_clips(footage)
        if clip.source_index not in played_indices
        and not probe_media(footage.get_clip_path(clip)).video
    )
    if unplayed_names:
        notes.append(
            f"Not used, as other audio was chosen for the speech: {', '.join(unplayed_names)}."
        )
    return tuple(notes)


def _find_duplicate_streams(voice_inputs: Sequence[AudioInput]) -> tuple[int, ...]:
    """Return the stream indices of those `voice_inputs` that a submix among them contains."""
    stream_indices = {
        voice_input.stream_index
        for voice_input in voice_inputs
        if voice_input.muted_spans and voice_input.voice_mask is None
    }
    return tuple(sorted(stream_indices))


def _needs_mix(
    footage: Footage, selection: TrackSelection, voice_inputs: Sequence[AudioInput]
) -> bool:
    """Return whether the speech of the recording `footage` must be mixed, and not used as it is."""
    if any(audio_input.source_index != 0 for audio_input in selection.primary_inputs):
        return True
    for fallback_input in selection.fallback_inputs:
        if fallback_input.source_index != 0 and _has_speech_in_clips(fallback_input):
            return True
    # Two speakers on the two sides of a stereo file are mixed. A file with more tracks or channels
    # keeps them separate, for the user to mix later.
    streams = get_audio_streams(footage.get_source_files())
    return [stream.channel_count for stream in streams] == [2] and len(voice_inputs) == 2


def _has_speech_in_clips(audio_input: AudioInput) -> bool:
    """Return whether `audio_input` has speech in the parts of it that play."""
    hop_count = count_timeline_hops([audio_input])
    return has_speech(audio_input.map_to_timeline(audio_input.audio.speech_probability, hop_count))


def _get_recorded_speech_power(audio_input: AudioInput) -> float:
    """Return the speech power of `audio_input` without the gain that the analysis added."""
    return audio_input.speech_power / audio_input.audio.gain**2


def _create_mix_input(
    audio_input: AudioInput,
    role: Literal["voice", "stand-in"],
    target_power: float,
    *,
    has_bleed: bool = False,
) -> MixInput:
    """Return a mix input with `role` that brings the speech of `audio_input` to `target_power`."""
    power_ratio = target_power / _get_recorded_speech_power(audio_input)
    gain = min(_MAX_GAIN, power_ratio**0.5) if 0 < power_ratio < math.inf else 1  # Without speech.
    return MixInput(
        source_index=audio_input.source_index,
        stream_index=audio_input.stream_index,
        role=role,
        gain=round(gain, 3),
        has_bleed=has_bleed,
        channel_index=audio_input.channel_index,
        muted_spans=audio_input.muted_spans,
    )


def _has_bleed(voice_input: AudioInput, voice_inputs: Sequence[AudioInput]) -> bool:
    """Return whether `voice_input` picks up the other `voice_inputs` above its noise floor."""
    hop_count = count_timeline_hops(voice_inputs)
    relative_power = voice_input.compute_relative_power(hop_count)
    max_other_power = np.zeros_like(relative_power)
    for other_input in voice_inputs:
        if other_input is not voice_input:
            other_power = other_input.compute_relative_power(hop_count)
            max_other_power = np.maximum(max_other_power, other_power)
    is_bleed = detect_other_speaker(relative_power, max_other_power) & (relative_power > 0)
    if not is_bleed.any():
        return False
    bleed_power = np.median(relative_power[is_bleed])
    noise_power = voice_input.noise_power / voice_input.speech_power
    return bool(bleed_power > _MIN_BLEED_TO_NOISE_POWER_RATIO * noise_power)


def _find_non_speech_inputs(
    footage: Footage, selection: TrackSelection, decoded_audio: DecodedAudioCache
) -> list[AudioInput]:
    """Return the inputs of `footage` that are neither voices of `selection` nor copies of those."""
    primary_signals = {audio_input.audio for audio_input in selection.primary_inputs}
    non_speech_inputs = []
    for audio_input in load_audio_inputs(footage, iter_audio_clips(footage), decoded_audio):
        if audio_input.audio in primary_signals:
            continue
        # An instrument's microphone may pick up the voice, and music may resemble speech.
        is_synced_track = audio_input.is_audio_only and audio_input.source_index != 0
        if not has_speech(audio_input.audio.speech_probability) or (
            is_synced_track and is_instrument(audio_input, selection.primary_inputs)
        ):
            non_speech_inputs.append(audio_input)
    return non_speech_inputs


def _format_source_names(footage: Footage, roles: Sequence[str]) -> str:
    """Return the names, joined by "and", of the sources that have any of `roles` in the mix."""
    source_indices = dict.fromkeys(
        mix_input.source_index for mix_input in footage.mix_inputs if mix_input.role in roles
    )
    return " and ".join(_get_source_name(footage, index) for index in source_indices)


def _get_source_name(footage: Footage, source_index: int) -> str:
    """Return the file name of a source, or "the camera" for concatenated video files."""
    if source_index == 0 and footage.join_times_s and probe_media(footage.main_path).video:
        return "the camera"
    return footage.input_paths[source_index].name
