"""Loads the audio tracks of some footage as inputs, and finds those that hold its speech."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

from tightcut.audio.decoded_cache import AudioStreamKey, DecodedAudioCache
from tightcut.audio.submixes import select_recording_inputs
from tightcut.audio.track_selection import AudioInput, TrackSelection, select_audio_inputs
from tightcut.errors import InvalidMediaError, InvalidOptionError
from tightcut.media.footage_tracks import get_footage_tracks
from tightcut.media.probe import probe_media
from tightcut.schema.footage import Clip, Footage
from tightcut.schema.settings import TranscriptionSettings
from tightcut.support import progress


def load_audio_inputs(
    footage: Footage, clips: Iterable[Clip], decoded_audio: DecodedAudioCache
) -> list[AudioInput]:
    """Return one input for each audio stream of `footage` that any of `clips` plays."""
    clips_by_stream: dict[AudioStreamKey, list[Clip]] = defaultdict(list)
    for clip in clips:
        clips_by_stream[footage.get_source_files(clip.source_index), clip.stream_index].append(clip)
    signals = decoded_audio.load_streams(list(clips_by_stream))
    audio_inputs = []
    for signal, (stream_key, stream_clips) in zip(signals, clips_by_stream.items(), strict=True):
        source_files, _ = stream_key
        is_audio_only = not probe_media(source_files[0].path).video
        gaps = footage.gaps if stream_clips[0].source_index == 0 else ()
        audio_inputs.append(AudioInput(signal, stream_clips, is_audio_only, gaps=gaps))
    return audio_inputs


def select_speech_tracks(
    footage: Footage, settings: TranscriptionSettings, decoded_audio: DecodedAudioCache
) -> TrackSelection:
    """Select the speech inputs of `footage`, from `settings.track` or else from all its tracks.

    Raises:
        InvalidMediaError: `footage` has no audio.
        InvalidOptionError: `settings.track` has no audio, and is not merely a stored setting.
    """
    tracks = [track.clips for track in get_footage_tracks(footage) if track.kind == "audio"]
    if not any(tracks):
        raise InvalidMediaError(
            f"{footage.main_path} has no audio track, so there is nothing to transcribe.",
            hint="If the speech is in another file, add it with its start: --sync mic.wav@0",
        )
    clips = _get_candidate_clips(footage, tracks, settings)
    audio_inputs = load_audio_inputs(footage, clips, decoded_audio)
    if footage.is_sequence:
        return select_audio_inputs(audio_inputs)
    return select_recording_inputs(audio_inputs)


def split_inputs_by_channel(
    footage: Footage, selection: TrackSelection, decoded_audio: DecodedAudioCache
) -> list[AudioInput]:
    """Return one input for each speaker in the primary inputs of `selection`.

    A recorder may give each speaker one channel of a single stream of `footage`.
    """
    voice_inputs: list[AudioInput] = []
    for stream_input in selection.primary_inputs:
        source_files = footage.get_source_files(stream_input.source_index)
        signals = decoded_audio.load_dominant_channels((source_files, stream_input.stream_index))
        channel_inputs = [
            replace(stream_input, audio=signal, channel_index=channel_index)
            for channel_index, signal in signals.items()
        ]
        speaker_inputs = select_audio_inputs(channel_inputs).primary_inputs if signals else []
        if len(speaker_inputs) > 1:
            voice_inputs.extend(speaker_inputs)
        else:
            voice_inputs.append(stream_input)
    return voice_inputs


def _get_candidate_clips(
    footage: Footage, tracks: Sequence[Sequence[Clip]], settings: TranscriptionSettings
) -> Iterable[Clip]:
    """Return the clips of the audio track that `settings` names, or else of all `tracks`."""
    track_number = settings.track
    if not track_number:
        return chain.from_iterable(tracks)
    if track_number <= len(tracks) and tracks[track_number - 1]:
        return tracks[track_number - 1]
    problem = f"{footage.main_path} has no audio on track {track_number}"
    if "track" not in settings.stored:
        choices = ", ".join(str(number) for number, clips in enumerate(tracks, 1) if clips)
        raise InvalidOptionError(f"{problem}.", hint=f"Choose from: {choices}.")
    progress.notify_user(f"{problem}, your stored choice, so all tracks are searched for speech.")
    return chain.from_iterable(tracks)
