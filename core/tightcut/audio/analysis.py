"""The audio analysis stage: syncs the footage, selects its speech tracks and mixes them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tightcut.audio.decoded_cache import DecodedAudioCache
from tightcut.audio.footage_inputs import (
    load_audio_inputs,
    select_speech_tracks,
    split_inputs_by_channel,
)
from tightcut.audio.mix_levels import assign_mix_levels
from tightcut.audio.mixdown import mix_speech_inputs
from tightcut.audio.non_speech import compute_non_speech_powers, mark_background_music
from tightcut.audio.signal import AudioSignal, FeatureArray
from tightcut.audio.steady_signals import mark_steady_channels
from tightcut.audio.sync import add_synced_sources
from tightcut.audio.track_selection import AudioInput, detect_crosstalk
from tightcut.media.footage_tracks import iter_audio_clips, set_source_start_offsets
from tightcut.schema.footage import Footage
from tightcut.schema.settings import TranscriptionSettings


@dataclass(frozen=True, eq=False)
class AudioAnalysis:
    """What transcription and cut placement need to know about the audio of some footage.

    Attributes:
        footage: The footage, with its synced sources, ignored channels, music beds and mix levels.
        speech: The mono mix of the speech tracks, on the plan's timeline.
        voice_inputs: One input for each speaker who has a microphone of their own.
        all_inputs: One input for each audio stream of the footage, such as a camera's own.
        crosstalk_mask: For each VAD hop, whether two of `voice_inputs` have speech at once.
            It is empty if crosstalk was not measured.
        non_speech_powers: For each track that is not a speech track, the power of each VAD hop
            of the plan's timeline.
    """

    footage: Footage
    speech: AudioSignal
    voice_inputs: tuple[AudioInput, ...]
    all_inputs: tuple[AudioInput, ...]
    crosstalk_mask: NDArray[np.bool_]
    non_speech_powers: tuple[FeatureArray, ...]


def analyze_audio(
    footage: Footage,
    settings: TranscriptionSettings,
    decoded_audio: DecodedAudioCache | None = None,
) -> AudioAnalysis:
    """Analyze the audio of `footage` for a new edit, after adding the files of `settings.sync`.

    `decoded_audio` holds any streams that an earlier stage has already decoded.
    """
    if decoded_audio is None:
        decoded_audio = DecodedAudioCache()
    if settings.sync:
        footage = add_synced_sources(footage, settings.sync, decoded_audio)
    else:
        footage = mark_steady_channels(footage)
    footage = set_source_start_offsets(footage)
    selection = select_speech_tracks(footage, settings, decoded_audio)
    speech = mix_speech_inputs(footage, selection)
    non_speech_powers = compute_non_speech_powers(footage, selection, decoded_audio)
    footage = mark_background_music(footage, decoded_audio)
    voice_inputs = split_inputs_by_channel(footage, selection, decoded_audio)
    footage = assign_mix_levels(footage, selection, voice_inputs, decoded_audio)
    return AudioAnalysis(
        footage=footage,
        speech=speech,
        voice_inputs=tuple(voice_inputs),
        all_inputs=tuple(load_audio_inputs(footage, iter_audio_clips(footage), decoded_audio)),
        crosstalk_mask=detect_crosstalk(voice_inputs)
        if len(voice_inputs) > 1
        else np.zeros(0, bool),
        non_speech_powers=non_speech_powers,
    )


def load_audio_analysis(footage: Footage, settings: TranscriptionSettings) -> AudioAnalysis:
    """Analyze the audio of an existing plan's `footage`, which is returned unchanged.

    Only `settings.track` applies. Nothing is synced again, stereo streams are
    not split into speakers, and crosstalk is not measured, since manual cuts ignore it.
    """
    decoded_audio = DecodedAudioCache()
    selection = select_speech_tracks(footage, settings, decoded_audio)
    speech = mix_speech_inputs(footage, selection)
    non_speech_powers = compute_non_speech_powers(footage, selection, decoded_audio)
    return AudioAnalysis(
        footage=footage,
        speech=speech,
        voice_inputs=tuple(selection.primary_inputs),
        all_inputs=tuple(load_audio_inputs(footage, iter_audio_clips(footage), decoded_audio)),
        crosstalk_mask=np.zeros(0, bool),
        non_speech_powers=non_speech_powers,
    )
