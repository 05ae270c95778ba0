"""Assigns each speaker the camera whose microphone records that speaker loudest."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from tightcut.audio.signal import VAD_HOP_S
from tightcut.audio.track_selection import AudioInput
from tightcut.errors import InvalidOptionError
from tightcut.media.footage_tracks import get_footage_tracks
from tightcut.schema.footage import Footage, SpeakerCamera, iter_clips
from tightcut.schema.transcript import Word

# Cameras that record all speakers equally are assigned in the order in which those first speak.
_INPUT_ORDER_BONUS_NATS = 0.1


def assign_speaker_cameras(
    footage: Footage, words: Sequence[Word], audio_inputs: Sequence[AudioInput]
) -> Footage:
    """Return `footage` with a camera for each speaker of `words`.

    `audio_inputs` are all audio streams of `footage`. Speakers share a camera only if there are
    too few cameras.
    """
    source_indices = get_camera_source_indices(footage)
    speakers = list(dict.fromkeys(word.speaker for word in words if word.speaker))
    if len(speakers) < 2:
        raise InvalidOptionError("--switch needs two speakers or more, and only one was detected.")

    camera_levels = []
    for source_index in source_indices:
        microphones = [audio for audio in audio_inputs if audio.source_index == source_index]
        camera_levels.append(_measure_speaker_levels(microphones, words, speakers))
    camera_indices = _match_cameras(_compute_proximity(np.array(camera_levels)))
    speaker_cameras = tuple(
        SpeakerCamera(source_indices[camera_index], speaker)
        for camera_index, speaker in zip(camera_indices, speakers, strict=True)
    )
    return replace(footage, speaker_cameras=speaker_cameras)


def get_camera_source_indices(footage: Footage) -> list[int]:
    """Return the indices of the sources of `footage` that have video, in order of appearance."""
    video_clips = iter_clips(get_footage_tracks(footage), "video")
    return list(dict.fromkeys(clip.source_index for clip in video_clips))


def describe_cameras(footage: Footage) -> tuple[str, ...]:
    """Return the summary's note on the speakers' cameras, or nothing if `footage` has none."""
    if not footage.speaker_cameras:
        return ()
    assignments = ", ".join(
        f"{footage.input_paths[camera.source_index].name} for {camera.speaker}"
        for camera in footage.speaker_cameras
    )
    return (f"The video is {assignments}.",)


def _measure_speaker_levels(
    microphones: Sequence[AudioInput], words: Sequence[Word], speakers: Sequence[str]
) -> list[float]:
    """Return the log of the median power of each of `speakers` on one camera's `microphones`.

    A speaker who says none of `words` while the camera records gets the camera's lowest level.
    """
    hop_indices = np.array([int(word.middle / VAD_HOP_S) for word in words])
    hop_count = hop_indices.max() + 1
    word_powers = sum(
        microphone.map_to_timeline(microphone.smoothed_power, hop_count)[hop_indices]
        for microphone in microphones
    )
    levels = {}
    for speaker in speakers:
        is_recorded = np.array([word.speaker == speaker for word in words]) & (word_powers > 0)
        if is_recorded.any():
            levels[speaker] = float(np.log(np.median(np.extract(is_recorded, word_powers))))
    min_level = min(levels.values(), default=0)
    return [levels.get(speaker, min_level) for speaker in speakers]


def _compute_proximity(levels: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return how near each speaker is to each camera, from `levels` by camera and speaker.

    Both means are subtracted, because neither a loud voice nor a sensitive microphone shows that.
    """
    proximity = levels - levels.mean(axis=0) - levels.mean(axis=1, keepdims=True) + levels.mean()
    return np.asarray(proximity + _INPUT_ORDER_BONUS_NATS * np.eye(*proximity.shape))


def _match_cameras(proximity: NDArray[np.float64]) -> list[int]:
    """Return a camera index for each speaker, matched greedily by `proximity[camera, speaker]`.

    A speaker who is left over shares the nearest camera.
    """
    camera_count, speaker_count = proximity.shape
    pairs = product(range(camera_count), range(speaker_count))
    cameras_by_speaker: dict[int, int] = {}
    for camera_index, speaker_index in sorted(pairs, key=lambda pair: -proximity[pair]):
        if camera_index not in cameras_by_speaker.values():
            cameras_by_speaker.setdefault(speaker_index, camera_index)
    return [
        cameras_by_speaker.get(speaker_index, int(proximity[:, speaker_index].argmax()))
        for speaker_index in range(speaker_count)
    ]
