"""Selects and orders the files that the arguments of --join stand for.

A directory or a wildcard names a set of files, which plays in the order of shooting and without
earlier renders. A list that the user typed plays as it is. A Unix shell expands a wildcard before
tightcut sees it, so a list counts as one if a wildcard would have produced exactly that list.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from tightcut.errors import FileReadError
from tightcut.export.formats import get_output_kind
from tightcut.media.probe import SKIP_PROBE_OPTIONS, open_container
from tightcut.media.render_tag import find_rendered_source_ids, get_source_id
from tightcut.run.batch import (
    expand_path_patterns,
    find_source_files,
    get_natural_sort_key,
    is_plain_directory,
    list_recordings,
)
from tightcut.run.shooting_order import FileTags, sort_by_shooting_order
from tightcut.schema.footage import compute_fingerprint
from tightcut.schema.plan_file import OUTPUT_STEM_SUFFIX

_CAMERA_COUNTER_PATTERN = re.compile(r"\d{3}")  # People number their files with fewer digits.
# Cameras write these beside their recordings: previews, thumbnails and photos.
_CAMERA_SIDECAR_SUFFIXES = (".lrv", ".lrf", ".thm", ".jpg")
# The orders in which shells sort: by code point, by a locale's rules, or with numbers as numbers.
_SHELL_SORT_KEYS: tuple[Callable[[Path], str | list[str]], ...] = (
    str,
    lambda path: str(path).casefold(),
    lambda path: re.sub(r"[\W_]", "", str(path).casefold()),
    get_natural_sort_key,
)
# A wildcard may be one of several arguments. These tell its matches from the arguments around it.
_ARGUMENT_GROUP_KEYS: tuple[Callable[[Path], object], ...] = (
    lambda path: len(path.parts),
    lambda path: path.parent,
    lambda path: path.suffix,
    lambda path: bool(_CAMERA_COUNTER_PATTERN.search(path.stem)),
)


class JoinInputs(NamedTuple):
    """The files to join, in order, and notes for the summary on how they were selected."""

    paths: Sequence[Path]
    notes: Sequence[str]


class _Origin(Enum):
    """How the user named a group of files."""

    TYPED = auto()
    SET = auto()  # A directory, or a wildcard that tightcut expanded.
    SHELL_WILDCARD = auto()  # The user may also have typed the same list.


def select_join_inputs(arguments: Sequence[Path]) -> JoinInputs:
    """Return the files that `arguments` stand for, each of which is a file, directory or wildcard.

    Raises:
        FileReadError: If a directory has no recording, or a file cannot be read.
        InvalidMediaError: If a file from a directory or a wildcard is damaged.
    """
    groups = list(_iter_file_groups(arguments))
    tags_by_path = {
        path: _read_file_tags(path)
        for origin, paths in groups
        if origin is not _Origin.TYPED
        for path in paths
        if not _is_sidecar(path)
    }
    render_paths = _find_renders([path for _, paths in groups for path in paths], tags_by_path)
    recording_paths = tags_by_path.keys() - render_paths
    joined_paths: list[Path] = []
    notes = []
    for origin, paths in groups:
        if origin is _Origin.TYPED:
            joined_paths += paths
            continue
        ordered_paths, note = _order_files(
            {path: tags_by_path[path] for path in paths if path in recording_paths}, origin
        )
        joined_paths += ordered_paths
        if note:
            notes.append(note)

    # `find_source_files` has skipped the renders with default names.
    directories = filter(is_plain_directory, expand_path_patterns(arguments))
    directory_paths = [path for directory in directories for path in list_recordings(directory)]
    skipped_paths = sorted({*render_paths, *directory_paths} - {*joined_paths})
    if skipped_paths:
        names = ", ".join(path.name for path in skipped_paths)
        notes.append(f"Not joined, as tightcut rendered them: {names}.")
    sidecar_paths = {path for _, paths in groups for path in paths} - {*joined_paths, *render_paths}
    if suffixes := sorted({path.suffix for path in sidecar_paths}):
        notes.append(f"Not joined, as they are not recordings: the {', '.join(suffixes)} files.")
    if not joined_paths:
        raise FileReadError(f"There is no recording to join in {', '.join(map(str, arguments))}.")
    return JoinInputs(joined_paths, list(dict.fromkeys(notes)))


def _iter_file_groups(arguments: Sequence[Path]) -> Iterator[tuple[_Origin, Sequence[Path]]]:
    """Yield the files of `arguments` in groups that the user named in one way."""
    for is_file, group in groupby(arguments, os.path.isfile):
        if is_file:
            yield from _iter_shell_groups(list(group), _ARGUMENT_GROUP_KEYS)
            continue
        for argument in group:
            matches = expand_path_patterns([argument])
            if len(matches) == 1 and not is_plain_directory(matches[0]):
                yield _Origin.TYPED, matches
                continue
            match_files = (
                find_source_files([match]) if is_plain_directory(match) else [match]
                for match in matches
            )
            yield _Origin.SET, [path for paths in match_files for path in paths]


def _iter_shell_groups(
    paths: Sequence[Path], group_keys: Sequence[Callable[[Path], object]]
) -> Iterator[tuple[_Origin, Sequence[Path]]]:
    """Yield `paths` as one shell wildcard, or else split by each of `group_keys` in turn."""
    if _is_wildcard_expansion(paths):
        yield _Origin.SHELL_WILDCARD, paths
    elif not group_keys:
        yield _Origin.TYPED, paths
    else:
        for _, group in groupby(paths, group_keys[0]):
            yield from _iter_shell_groups(list(group), group_keys[1:])


def _is_wildcard_expansion(paths: Sequence[Path]) -> bool:
    """Return whether `paths` are sorted, and are all the recordings that some wildcard matches."""
    recording_count = sum(1 for path in paths if not _is_sidecar(path))
    if recording_count < 2 or len({(path.anchor, len(path.parts)) for path in paths}) > 1:
        return False
    if not any(sorted(paths, key=key) == list(paths) for key in _SHELL_SORT_KEYS):
        return False
    names_by_level = zip(*(path.parts for path in paths), strict=True)
    pattern = Path(*map(_create_narrowest_pattern, names_by_level))
    matches = {path for path in expand_path_patterns([pattern]) if path.is_file()}
    return len(set(paths)) == len(paths) and all(map(_is_sidecar, matches - set(paths)))


def _is_sidecar(path: Path) -> bool:
    """Return whether `path` is a file that a camera or tightcut writes beside a recording."""
    output_kind = get_output_kind(path)
    return output_kind not in (None, "render") or path.suffix.lower() in _CAMERA_SIDECAR_SUFFIXES


def _create_narrowest_pattern(names: Sequence[str]) -> str:
    """Return a wildcard with the start and the end that all `names` have in common."""
    if len(set(names)) == 1:
        return names[0]
    prefix = os.path.commonprefix(names)  # noqa: RUF071 - These are names, not paths.
    reversed_ends = [name.removeprefix(prefix)[::-1] for name in names]
    suffix = os.path.commonprefix(reversed_ends)[::-1]  # noqa: RUF071
    return f"{prefix}*{suffix}"


def _find_renders(paths: Sequence[Path], tags_by_path: dict[Path, FileTags]) -> set[Path]:
    """Return the files of `tags_by_path` that tightcut rendered from one of `paths`."""
    stems = {path.stem + OUTPUT_STEM_SUFFIX for path in paths}
    render_paths = {path for path in tags_by_path if path.stem in stems}
    source_ids_by_path = {
        path: find_rendered_source_ids(tags.values()) for path, tags in tags_by_path.items()
    }
    if any(source_ids_by_path.values()):
        joined_ids = {get_source_id(compute_fingerprint(path)) for path in paths}
        render_paths |= {path for path, ids in source_ids_by_path.items() if ids & joined_ids}
    return render_paths


def _order_files(tags_by_path: dict[Path, FileTags], origin: _Origin) -> tuple[list[Path], str]:
    """Return the files of `tags_by_path` in play order, with a note if their names disagree."""
    paths_by_name = sorted(tags_by_path, key=get_natural_sort_key)
    paths_by_time = sort_by_shooting_order(tags_by_path)
    if paths_by_time == paths_by_name:
        return paths_by_name, ""
    has_camera_names = all(_CAMERA_COUNTER_PATTERN.search(path.stem) for path in paths_by_name)
    # A list such as "intro.mp4 talk.mp4" is more likely to be typed, and sorted by chance.
    if origin is _Origin.SHELL_WILDCARD and not has_camera_names:
        return paths_by_name, (
            "The files play in the order of their names, but were shot in another. "
            "For that order, name their directory, or put the wildcard in quotes."
        )
    return paths_by_time, "The files play in the order of shooting, not in that of their names."


def _read_file_tags(path: Path) -> FileTags:
    """Return the tags of the media file `path`, and any others of its streams and programs."""
    with open_container(path, **SKIP_PROBE_OPTIONS) as container:
        tag_sets = [container.metadata]
        tag_sets += [stream.metadata for stream in container.streams]
        tag_sets += [program.metadata for program in container.programs]
        return {key.lower(): value for tags in reversed(tag_sets) for key, value in tags.items()}
