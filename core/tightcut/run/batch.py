"""Finds the recordings of a batch, and chooses the outputs of each."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from glob import glob
from pathlib import Path

from tightcut.errors import FileReadError, InvalidOptionError, TightcutError
from tightcut.export.formats import FCPXML_BUNDLE_SUFFIX, MEDIA_SUFFIXES
from tightcut.export.writers import get_path_identity
from tightcut.llm.usage import ChatUsage
from tightcut.run.inputs import get_default_output_path, get_default_output_suffix, open_footage
from tightcut.schema.plan import Plan
from tightcut.schema.plan_file import OUTPUT_STEM_SUFFIX, PLAN_EXTENSION, is_plan_path, read_plan
from tightcut.schema.settings import Settings
from tightcut.support.files import expand_home_directory

_SORT_KEY_DIGIT_COUNT = 20  # Numbers in file names are padded to this width.


@dataclass(frozen=True)
class BatchItem:
    """One recording of a batch, and the files to write for it."""

    source_path: Path
    output_paths: tuple[Path, ...]


@dataclass(frozen=True)
class BatchResult:
    """The plan or the error of `item`. It has neither if its outputs were already complete."""

    item: BatchItem
    plan: Plan | None = None
    error: TightcutError | None = None
    chat_usage: ChatUsage | None = None


def expand_path_patterns(paths: Sequence[Path]) -> list[Path]:
    """Return `paths` with ~, * and ? expanded, which the shells of Windows leave to the program.

    Brackets are always literal. A path that exists, or that matches no file, is unchanged.
    """
    expanded_paths: list[Path] = []
    for path in paths:
        matches = [] if os.path.lexists(path) else _find_pattern_matches(path)
        expanded_paths.extend(matches or [path])
    return expanded_paths


def find_source_files(paths: Sequence[Path]) -> list[Path]:
    """Return the files in `paths` and the recordings in its directories, without duplicates.

    The outputs of earlier runs are left out.
    """
    candidates: list[Path] = []
    for path in paths:
        if is_plain_directory(path):
            candidates.extend(list_recordings(path))
        else:
            candidates.append(path)
    sources_by_target = {
        path.resolve(): path for path in candidates if not path.stem.endswith(OUTPUT_STEM_SUFFIX)
    }
    if not sources_by_target:
        raise FileReadError(f"There is no recording to edit in {', '.join(map(str, paths))}.")
    return list(sources_by_target.values())


def list_recordings(directory: Path) -> list[Path]:
    """Return the media files in `directory`, sorted by name."""
    return list(filter(_is_recording, sorted(directory.iterdir())))


def create_default_batch_item(
    source_path: Path, output_directory: Path | None, suffixes: Sequence[str], settings: Settings
) -> BatchItem:
    """Return the item that writes the plan of `source_path`, and an output for each of `suffixes`.

    Without `suffixes`, the output has the default format for the source and `settings`. Without
    `output_directory`, the files are written beside the source.
    """
    if not suffixes:
        suffixes = [".mp4"]
        with suppress(TightcutError):  # The edit itself reports an unreadable file.
            suffixes = [get_default_output_suffix(source_path, settings)]
    output_paths = tuple(
        get_default_output_path(source_path, suffix, output_directory)
        for suffix in dict.fromkeys([*suffixes, PLAN_EXTENSION])
    )
    return BatchItem(source_path, output_paths)


def are_outputs_complete(media_paths: Sequence[Path], output_paths: Sequence[Path]) -> bool:
    """Return whether all `output_paths` exist, and their plan is of the recording `media_paths`."""
    if not output_paths or not all(path.exists() for path in output_paths):
        return False
    plan = read_plan(next(filter(is_plan_path, output_paths)))
    if plan.footage is None:
        return False
    footage, _ = open_footage(*media_paths)
    return plan.footage.has_same_timeline(footage)


def validate_unique_outputs(items: Sequence[BatchItem]) -> None:
    """Reject a batch in which two of `items` would write the same file."""
    sources_by_output: dict[str, Path] = {}
    for item in items:
        for path in item.output_paths:
            first_source = sources_by_output.setdefault(get_path_identity(path), item.source_path)
            if first_source != item.source_path:
                raise InvalidOptionError(
                    f"{first_source} and {item.source_path} would both write {path}.",
                    hint="Rename one, or edit them separately with -o.",
                )


def get_natural_sort_key(path: Path) -> list[str]:
    """Return a key that sorts `path` without regard to case, and with 9 before 10."""
    parts = re.split(r"(\d+)", str(path).casefold())
    return [part.zfill(_SORT_KEY_DIGIT_COUNT) if part.isdecimal() else part for part in parts]


def is_plain_directory(path: Path) -> bool:
    """Return whether `path` is a directory. A Final Cut bundle counts as a file."""
    return path.is_dir() and path.suffix.lower() != FCPXML_BUNDLE_SUFFIX


def _find_pattern_matches(path: Path) -> list[Path]:
    pattern = expand_home_directory(str(path)).replace("[", "[[]")
    matches = glob(pattern, recursive=True)  # noqa: PTH207 - Path.glob rejects absolute patterns
    return sorted(map(Path, matches), key=get_natural_sort_key)


def _is_recording(path: Path) -> bool:
    """Return whether `path` is a file with the extension of media, and is not hidden."""
    is_hidden = path.name.startswith(".")
    return path.suffix.lower() in MEDIA_SUFFIXES and path.is_file() and not is_hidden
