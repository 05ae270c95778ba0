"""Validates output paths, and writes each output with the writer for its extension."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from pkgutil import resolve_name

from msgspec.structs import replace

from tightcut.errors import (
    FileWriteError,
    InvalidOptionError,
    MediaMismatchError,
    MissingMediaError,
    OutputExistsError,
    ProtectedFileError,
    UnsupportedOutputError,
)
from tightcut.export.composition import Composition, create_composition
from tightcut.export.formats import OUTPUT_FORMATS, get_output_format, get_output_kind
from tightcut.media.footage_tracks import convert_plan_to_file_time
from tightcut.schema.footage import Footage, compute_fingerprint
from tightcut.schema.plan import Plan
from tightcut.schema.plan_file import is_plan_path, write_plan
from tightcut.schema.settings import SETTING_SPECS, OutputSettings, Settings
from tightcut.support.atomic_write import remove_stale_temporary_files
from tightcut.support.files import validate_unicode_paths
from tightcut.support.temporary_files import remove_stale_temporary_directories

_MEDIA_OUTPUT_KINDS = ("render", "timeline")
# These options change what plays, so a timeline that lacks them differs from a render beside it.
_ALWAYS_NOTED_OPTIONS = ("loudness", "punch_in")


def export_outputs(plan: Plan, paths: Sequence[Path], settings: OutputSettings) -> None:
    """Write each of `paths` from one composition of `plan`.

    Renders are written first, so that a failed render leaves no other new output behind.
    """
    plan = convert_plan_to_file_time(plan)
    if plan.footage and not all(map(is_plan_path, paths)):
        validate_source_files(plan.footage)
    for directory in {Path(os.path.realpath(path)).parent for path in paths}:
        remove_stale_temporary_files(directory)
    remove_stale_temporary_directories()
    composition = create_composition(plan)
    for path in sorted(paths, key=lambda path: get_output_kind(path) != "render"):
        _write_output(composition, path, settings)


def write_plan_file(composition: Composition, path: Path, settings: OutputSettings) -> None:
    """Write the plan of `composition` to `path`, replacing a file only with `settings.force`."""
    write_plan(composition.plan, path, settings.force)


def add_export_notes(
    plan: Plan, messages: Iterable[str], paths: Sequence[Path], settings: OutputSettings
) -> Plan:
    """Return `plan` with notes: the writers' `messages`, and the options that `paths` lack.

    Only options in `settings` that were given for this run count, not stored ones.
    """
    media_paths = [path for path in paths if get_output_kind(path) in _MEDIA_OUTPUT_KINDS]
    relevant_paths = media_paths or paths
    notes = list(dict.fromkeys(messages))
    for name, spec in SETTING_SPECS.items():
        output_kind = spec.option.output_kind
        if not output_kind or name in settings.stored or getattr(settings, name) == spec.default:
            continue
        file_names = [path.name for path in relevant_paths if get_output_kind(path) != output_kind]
        is_unused = len(file_names) == len(relevant_paths)
        if file_names and (is_unused or name in _ALWAYS_NOTED_OPTIONS):
            listing = ", ".join(file_names)
            notes.append(f"{spec.flag} was not applied to {listing}: it is for {output_kind}s.")
    return replace(plan, notes=(*plan.notes, *notes))


def validate_outputs(paths: Sequence[Path], footage: Footage | None, settings: Settings) -> None:
    """Raise an error, before any slow work, if `paths` cannot be written from `footage`."""
    for path in paths:
        _validate_output_format(path, footage)
    footage_paths = footage.input_paths if footage else []
    validate_output_paths(paths, [*footage_paths, *settings.input_paths], settings.output.force)
    if footage is None:
        return
    for path in paths:
        if validator_name := get_output_format(path).validator:
            resolve_name(validator_name)(footage, path, settings.output)


def validate_output_paths(paths: Sequence[Path], inputs: Iterable[Path], force: bool) -> None:
    """Raise an error if one of `paths` is repeated, is not writable or is one of `inputs`.

    An existing file is an error too, unless `force` is set.
    """
    input_paths = list(filter(os.path.exists, inputs))
    validate_unicode_paths([*input_paths, *paths])
    if len({get_path_identity(path) for path in paths}) < len(paths):
        raise InvalidOptionError("The same output is named twice.", hint="Give each its own name.")
    for path in paths:
        _validate_output_directory(path)
        if not path.exists():
            continue
        if any(path.samefile(input_path) for input_path in input_paths):
            raise ProtectedFileError(f"{path} is an input, and those are never overwritten.")
        if not path.is_file():
            raise FileWriteError(f"Cannot write {path}: it is not an ordinary file.")
        if not force:
            raise OutputExistsError(f"{path} already exists.", hint="Add --force to replace it.")


def validate_source_files(footage: Footage) -> None:
    """Raise an error if a file of `footage` is missing, or has changed since the plan was made."""
    for source in footage.sources:
        path = Path(source.path)
        if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on a long name
            raise MissingMediaError(
                f"The plan's media, {path}, is missing.", hint="Relink it with --media."
            )
        if source.fingerprint not in (None, compute_fingerprint(path)):
            raise MediaMismatchError(
                f"{path} has changed since the plan was made.",
                hint="If its timing is the same, accept it with --media.",
            )


def get_path_identity(path: Path) -> str:
    """Return a key for `path` that ignores case, as the file systems of macOS and Windows do."""
    return str(path.resolve()).casefold()


def _write_output(composition: Composition, path: Path, settings: OutputSettings) -> None:
    """Write `path` with its format's writer."""
    output_format = get_output_format(path)
    write = resolve_name(output_format.writer)
    footage = composition.plan.footage
    if footage and footage.is_sequence and output_format.kind == "timeline":
        from tightcut.timelines.errors import translate_sequence_errors

        with translate_sequence_errors(f"Cannot write {path} from this sequence"):
            write(composition, path, settings)
    else:
        write(composition, path, settings)


def _validate_output_format(path: Path, footage: Footage | None) -> None:
    """Raise an error if the extension of `path` is unknown, or needs `footage` that is None."""
    output_kind = get_output_kind(path)
    if output_kind is None:
        description = f"{path.suffix} files" if path.suffix else "a name without an extension"
        raise UnsupportedOutputError(
            f"Cannot write {path}: there is no format for {description}.",
            hint=f"Use {' '.join(OUTPUT_FORMATS)}.",
        )
    if footage is None and output_kind in _MEDIA_OUTPUT_KINDS:
        raise MissingMediaError(
            f"{path} needs the recording, and this plan has no media.",
            hint="Attach it with `tightcut export PLAN --media FILE`.",
        )


def _validate_output_directory(path: Path) -> None:
    """Raise an error unless the directory of `path` exists and is writable."""
    directory = path.parent
    if not os.path.isdir(directory):  # noqa: PTH112 - Path.is_dir raises on a long name
        raise FileWriteError(f"Cannot write {path}: there is no directory {directory}.")
    if not os.access(directory, os.W_OK):
        raise FileWriteError(f"Cannot write in {directory}.", hint="Name another path with -o.")
