"""Chooses which of several synced files is the reference that defines the plan's time."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from tightcut.audio.decoded_cache import DecodedAudioCache
from tightcut.audio.sync import find_sync_offsets
from tightcut.media.probe import probe_media
from tightcut.run.inputs import is_sequence_path
from tightcut.schema.plan_file import is_plan_path
from tightcut.schema.settings import Settings, SyncInput, TranscriptionSettings
from tightcut.support.files import resolve_path

# A file that starts less than this long before the first-named one has no extra sentence.
_MIN_HEAD_START_S = 2
# Consecutive files of one camera may appear to overlap by this much.
_OVERLAP_TOLERANCE_S = 0.5


def select_sync_reference(
    media_paths: Sequence[Path], settings: Settings, decoded_audio: DecodedAudioCache
) -> tuple[Sequence[Path], Settings]:
    """Return the files of the reference recording, and `settings` with all others as `sync`.

    The reference is the camera, or else the file that starts first, whichever file the user
    named first. Camera files that do not overlap in time are joined.

    Args:
        media_paths: The consecutive files of the recording that the user named first.
        settings: The settings of the run.
        decoded_audio: Receives the audio that is decoded to find the offsets.
    """
    if not settings.transcription.sync or _is_reference_fixed(media_paths, settings.transcription):
        return media_paths, settings
    reference_paths, arguments = _select_reference_files(
        media_paths, settings.transcription, decoded_audio
    )
    if reference_paths == media_paths:
        return media_paths, settings
    transcription = replace(
        settings.transcription, sync=tuple(arguments), first_named_path=media_paths[0]
    )
    return reference_paths, replace(settings, transcription=transcription)


def _select_reference_files(
    media_paths: Sequence[Path], settings: TranscriptionSettings, decoded_audio: DecodedAudioCache
) -> tuple[Sequence[Path], Sequence[Path]]:
    """Return the reference's files and the --sync arguments, for the audio files `media_paths`."""
    sync_inputs = [SyncInput.from_argument(argument) for argument in settings.sync]
    sync_paths = [sync_input.path for sync_input in sync_inputs]
    camera_indices = [index for index, path in enumerate(sync_paths) if _has_video(path)]
    if settings.transcript and not camera_indices:
        return media_paths, settings.sync
    has_manual_offsets = any(sync_input.offset_s is not None for sync_input in sync_inputs)
    if len(camera_indices) == 1 and not has_manual_offsets:
        camera_path = sync_paths[camera_indices[0]]
        if probe_media(resolve_path(camera_path)).audio_streams:
            sync_paths.remove(camera_path)
            return [camera_path], [*media_paths, *sync_paths]

    offsets_s = find_sync_offsets(media_paths, settings.sync, decoded_audio)
    if camera_indices and not has_manual_offsets:
        camera_paths = _select_consecutive_cameras(camera_indices, sync_paths, offsets_s)
        other_paths = [path for path in sync_paths if path not in camera_paths]
        return camera_paths, [*media_paths, *other_paths]

    has_earlier_file = min(offsets_s) <= -_MIN_HEAD_START_S
    if len(media_paths) > 1 or not (camera_indices or has_earlier_file):
        return media_paths, settings.sync
    reference_index = camera_indices[0] if camera_indices else offsets_s.index(min(offsets_s))
    arguments = _rebase_sync_inputs(
        [SyncInput(media_paths[0]), *sync_inputs], [0, *offsets_s], reference_index + 1
    )
    return [sync_paths[reference_index]], arguments


def _is_reference_fixed(media_paths: Sequence[Path], settings: TranscriptionSettings) -> bool:
    """Return whether the first-named recording, `media_paths`, must stay the reference."""
    # The number of a track refers to it, and a transcript's times run on through joined files.
    if settings.track and "track" not in settings.stored:
        return True
    if settings.transcript and len(media_paths) > 1:
        return True
    if is_sequence_path(media_paths[0]) or is_plan_path(media_paths[0]):
        return True
    return any(map(_has_video, media_paths))


def _has_video(path: Path) -> bool:
    return probe_media(resolve_path(path)).video is not None


def _select_consecutive_cameras(
    camera_indices: Sequence[int], paths: Sequence[Path], offsets_s: Sequence[float]
) -> list[Path]:
    """Return the first camera file and those that overlap no selected one, in the order of time.

    `camera_indices` index both `paths` and `offsets_s`, the start time of each file.
    """
    ends_s = {}
    for index in camera_indices:
        duration_s = probe_media(resolve_path(paths[index])).duration_s
        ends_s[index] = offsets_s[index] + duration_s - _OVERLAP_TOLERANCE_S

    def are_disjoint(index: int, other_index: int) -> bool:
        return ends_s[index] <= offsets_s[other_index] or ends_s[other_index] <= offsets_s[index]

    selected_indices: list[int] = []
    for index in camera_indices:
        if all(are_disjoint(index, selected_index) for selected_index in selected_indices):
            selected_indices.append(index)
    selected_indices.sort(key=lambda index: offsets_s[index])
    return [paths[index] for index in selected_indices]


def _rebase_sync_inputs(
    inputs: Sequence[SyncInput], offsets_s: Sequence[float], reference_index: int
) -> list[Path]:
    """Return the --sync arguments that position `inputs` relative to `inputs[reference_index]`.

    `offsets_s` holds the start time of each input. Two files are known to share audio only if
    neither had a manual offset; every other file gets an explicit FILE@TIME.
    """
    reference = inputs[reference_index]
    arguments = []
    for index, sync_input in enumerate(inputs):
        if index == reference_index:
            continue
        if sync_input.offset_s is None and reference.offset_s is None:
            arguments.append(sync_input.path)
        else:
            offset_s = offsets_s[index] - offsets_s[reference_index]
            arguments.append(Path(f"{sync_input.path}@{offset_s:f}"))
    return arguments
