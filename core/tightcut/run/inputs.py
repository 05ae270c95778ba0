"""Opens and validates the inputs of a run before its slow stages, and names its outputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tightcut.errors import (
    InvalidMediaError,
    InvalidOptionError,
    ProtectedFileError,
    TightcutError,
)
from tightcut.export.formats import FCPXML_BUNDLE_SUFFIX, SEQUENCE_SUFFIXES, get_output_kind
from tightcut.export.render.containers import get_container_spec
from tightcut.export.writers import validate_output_paths, validate_outputs
from tightcut.media.concat import concatenate_files
from tightcut.media.footage_tracks import get_footage_frame_times
from tightcut.media.probe import probe_media
from tightcut.schema.footage import Footage
from tightcut.schema.plan_file import OUTPUT_STEM_SUFFIX, is_plan_path
from tightcut.schema.settings import CuttingSettings, Settings, SyncInput, TranscriptionSettings
from tightcut.schema.transcript import Flag
from tightcut.support.files import resolve_path, validate_unicode_paths


@dataclass(frozen=True)
class EditInput:
    """The validated input of an edit.

    Attributes:
        footage: The files to cut.
        protected_spans: The parts of an editing program's sequence that cannot be cut.
    """

    footage: Footage
    protected_spans: tuple[Flag, ...]


def prepare_edit_input(
    media_paths: Sequence[Path], output_paths: Sequence[Path], settings: Settings
) -> EditInput:
    """Open `media_paths`, and reject `output_paths` and `settings` that do not suit them."""
    footage, protected_spans = open_footage(*media_paths)
    validate_output_paths(output_paths, media_paths, force=True)
    validate_outputs(output_paths, footage, settings)
    _validate_synced_cameras(footage, output_paths, settings.transcription)
    _validate_silent_action(footage, settings.cutting)
    return EditInput(footage, protected_spans)


def open_footage(source_path: Path, *joined_paths: Path) -> tuple[Footage, tuple[Flag, ...]]:
    """Return the footage of a recording or sequence, and the spans of it that cannot be cut.

    `joined_paths` are the files that continue the recording in `source_path`.
    """
    paths = [source_path, *joined_paths]
    validate_unicode_paths(paths)
    sequence_paths = [path for path in paths if is_sequence_path(path)]
    if joined_paths and sequence_paths:
        raise InvalidOptionError(
            f"--join takes recordings, and {sequence_paths[0]} is a sequence.",
            hint="Add the other files to it in your editing program.",
        )
    if sequence_paths:
        from tightcut.timelines.read import read_sequence

        return read_sequence(source_path)
    if is_plan_path(source_path) and source_path.exists():
        raise InvalidMediaError(
            f"{source_path} is not a recording.",
            hint="Give a plan to `tightcut export`, or a transcript to `tightcut tighten`.",
        )
    footage = concatenate_files(paths)
    get_footage_frame_times(footage)  # Detects a truncated file now, and not during the render.
    return footage, ()


def is_sequence_path(path: Path) -> bool:
    """Return whether `path` has the extension of an editing program's sequence."""
    return path.suffix.lower() in SEQUENCE_SUFFIXES


def reject_source_sequence_overwrite(footage: Footage | None, output_paths: Sequence[Path]) -> None:
    """Reject any of `output_paths` that holds the sequence from which `footage` was read.

    The contents are compared, because the file may have been renamed since the plan was made.
    """
    if footage is None or not footage.is_sequence:
        return
    for path in output_paths:
        if is_sequence_path(path) and path.is_file() and _contains_sequence(path, footage):
            raise ProtectedFileError(
                f"{path} is an input, and those are never overwritten.",
                hint="Choose another name for the output.",
            )


def get_default_output_path(
    source_path: Path, suffix: str, output_directory: Path | None = None
) -> Path:
    """Return the default path of an output with `suffix`, such as talk.tight.json for talk.mp4.

    The file is in `output_directory`, or else beside `source_path`.
    """
    directory = output_directory or source_path.parent
    return directory / f"{source_path.stem}{OUTPUT_STEM_SUFFIX}{suffix}"


def get_default_output_suffix(source_path: Path, settings: Settings) -> str:
    """Return the extension to write for `source_path` and `settings` if the user names none."""
    if settings.transcription.sync and not is_sequence_path(source_path):
        # Any camera determines the format, whichever file the user named first.
        paths = [source_path, *_find_synced_cameras(settings.transcription)]
        source_path = next((path for path in paths if probe_media(path).video), source_path)
    if source_path.suffix.lower() == FCPXML_BUNDLE_SUFFIX:
        return ".fcpxml"
    if is_sequence_path(source_path) or get_output_kind(source_path) == "render":
        return source_path.suffix
    return ".mp4" if probe_media(source_path).video else ".wav"


def remove_transcript_marker(transcript_path: Path) -> Path:
    """Return `transcript_path` without ".words", so that talk.words.json gives talk.tight.json."""
    return transcript_path.with_name(transcript_path.name.replace(".words.", "."))


def _validate_synced_cameras(
    footage: Footage, output_paths: Sequence[Path], settings: TranscriptionSettings
) -> None:
    """Reject a run whose cameras in `settings` could not appear in `output_paths`."""
    camera_paths = _find_synced_cameras(settings)
    if settings.switch and not camera_paths:
        raise InvalidOptionError(
            "--switch needs a camera for each speaker.", hint="Add the others with --sync."
        )
    if not camera_paths or footage.is_sequence or probe_media(footage.main_path).video:
        return
    video_output_paths = [path for path in output_paths if _is_video_output(path)]
    if video_output_paths or settings.switch:
        output_name = video_output_paths[0].name if video_output_paths else "The result"
        raise InvalidOptionError(
            f"{output_name} would have no video.",
            hint=f"With these options, name {camera_paths[0].name} first.",
        )


def _find_synced_cameras(settings: TranscriptionSettings) -> list[Path]:
    """Return the files of `settings.sync` that have video."""
    sync_paths = [SyncInput.from_argument(argument).path for argument in settings.sync]
    return [path for path in sync_paths if probe_media(resolve_path(path)).video]


def _is_video_output(path: Path) -> bool:
    return get_output_kind(path) == "render" and bool(get_container_spec(path).video_codecs)


def _validate_silent_action(footage: Footage, settings: CuttingSettings) -> None:
    """Reject `--silent speed` if `footage` is a sequence, unless that is a stored setting."""
    if footage.is_sequence and settings.silent == "speed" and "silent" not in settings.stored:
        raise InvalidOptionError(
            "--silent speed needs a recording, not a sequence.",
            hint="Use --silent keep, which marks each part for you to speed up in your editor.",
        )


def _contains_sequence(path: Path, footage: Footage) -> bool:
    """Return whether the file `path` is a readable sequence with the contents of `footage`."""
    try:
        stored_footage, _ = open_footage(path)
    except TightcutError:
        return False
    is_same_document = stored_footage.original_json == footage.original_json
    return is_same_document and stored_footage.has_same_timeline(footage)
