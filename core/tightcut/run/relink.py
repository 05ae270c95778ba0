"""Finds the files of a plan whose media has moved, for --media.

A file is identified by its fingerprint. One that matches no source, such as a graded copy, may
replace a source only if it cannot be mistaken for another.
"""

import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from tightcut.errors import MediaMismatchError, TightcutError
from tightcut.export.formats import MEDIA_SUFFIXES
from tightcut.export.render.containers import CONTAINER_SPECS
from tightcut.media.footage_tracks import (
    UNBOUNDED_DURATION_S,
    convert_plan_to_file_time,
    get_part_spans,
)
from tightcut.media.media_info import MediaInfo
from tightcut.media.probe import probe_media
from tightcut.schema.footage import Footage, Source, compute_fingerprint, iter_clips
from tightcut.schema.plan import Plan
from tightcut.support import progress
from tightcut.support.durations import format_timestamp

# A copy of a source may be this much shorter or longer, as encoders pad their output.
_DURATION_TOLERANCE_S = 1

_FingerprintReader = Callable[[Path], str | None]


def relink_plan(plan: Plan, media_paths: Sequence[Path]) -> Plan:
    """Return `plan` with its sources at `media_paths`, or beside them.

    Each of `media_paths` is a file or a directory. A source that is found nowhere is unchanged.

    Raises:
        MediaMismatchError: If a file is none of the sources, and cannot replace exactly one.
    """
    file_paths = [path for path in media_paths if not path.is_dir()]
    directories = [path if path.is_dir() else path.parent for path in media_paths]
    if plan.footage is None:
        _validate_covers_words(media_paths[0], plan)
        return convert_plan_to_file_time(replace(plan, footage=Footage.from_path(media_paths[0])))

    indices_by_fingerprint = {
        source.fingerprint: index for index, source in enumerate(plan.footage.sources)
    }
    named_paths: dict[int, Path] = {}
    unknown_paths = []
    for path in file_paths:
        if (index := indices_by_fingerprint.get(compute_fingerprint(path))) is None:
            unknown_paths.append(path)
        else:
            named_paths[index] = path
    for path in unknown_paths:
        index = _find_replaced_source(path, plan, directories)
        if index in named_paths:
            raise MediaMismatchError(
                f"{named_paths[index]} and {path} stand for the same file of the plan.",
                hint="Give --media one of them.",
            )
        named_paths[index] = path
    return convert_plan_to_file_time(_move_sources(plan, named_paths, directories))


def _move_sources(plan: Plan, named_paths: dict[int, Path], directories: Sequence[Path]) -> Plan:
    """Return `plan` with its sources at `named_paths`, by index, or else in `directories`."""
    footage = plan.require_footage()
    paths = _find_other_sources(footage, named_paths, directories) | named_paths
    sources = tuple(
        _move_source(source, paths[index]) if index in paths else source
        for index, source in enumerate(footage.sources)
    )
    return replace(plan, footage=replace(footage, sources=sources))


def _move_source(source: Source, path: Path) -> Source:
    """Return `source` as the file `path`, with its first name if that has changed."""
    new_source = Source.from_path(path)
    first_name = source.former_name or Path(source.path).name
    return replace(
        source,
        path=new_source.path,
        fingerprint=new_source.fingerprint,
        former_name="" if first_name == Path(new_source.path).name else first_name,
    )


def _find_replaced_source(path: Path, plan: Plan, directories: Sequence[Path]) -> int:
    """Return the index of the source of `plan` of which the file `path` is a new version.

    The original files are sought in `directories`, because they describe the sources best.
    """
    footage = plan.require_footage()
    if len(footage.sources) == 1:
        if not footage.is_sequence:
            _validate_covers_words(path, plan)
        return 0

    media = probe_media(path)
    old_paths = [Path(source.path) for source in footage.sources]
    plan = _move_sources(plan, {}, directories)
    same_name_indices = [index for index, old in enumerate(old_paths) if old.name == path.name]
    candidate_indices = same_name_indices or range(len(old_paths))
    indices = [index for index in candidate_indices if _can_replace_source(media, plan, index)]
    if not indices:
        raise MediaMismatchError(
            f"{path} is none of this plan's {len(old_paths)} files, and lacks the kind or the "
            "length to replace one.",
            hint="Give --media a file that the plan was made from.",
        )
    # Each test that some of the candidates pass excludes the others.
    for is_named_after in (_is_same_path, _has_same_stem, _extends_stem):
        indices = [index for index in indices if is_named_after(path, old_paths[index])] or indices
    if len(indices) > 1:
        names = " or ".join(old_paths[index].name for index in indices)
        raise MediaMismatchError(
            f"{path} is none of this plan's files, and could be a new version of {names}.",
            hint="Give it the name of the file that it replaces.",
        )
    progress.notify_user(f"{path.name} is used in place of {old_paths[indices[0]].name}.")
    return indices[0]


def _is_same_path(path: Path, old_path: Path) -> bool:
    return os.path.realpath(path) == os.path.realpath(old_path)


def _has_same_stem(path: Path, old_path: Path) -> bool:
    return path.stem.casefold() == old_path.stem.casefold()


def _extends_stem(path: Path, old_path: Path) -> bool:
    """Return whether the name of `path` is that of `old_path` with a further word."""
    return bool(re.match(rf"{re.escape(old_path.stem)}[\W_]", path.name, re.IGNORECASE))


def _can_replace_source(media: MediaInfo, plan: Plan, source_index: int) -> bool:
    """Return whether `media` has the kind and the duration of source `source_index` of `plan`."""
    source = plan.require_footage().sources[source_index]
    old_path = Path(source.path)
    if source.fingerprint and _read_fingerprint(old_path) == source.fingerprint:
        old_media = probe_media(old_path)
        has_same_duration = abs(media.duration_s - old_media.duration_s) <= _DURATION_TOLERANCE_S
        return has_same_duration and bool(media.video) == bool(old_media.video)

    # The file is gone, so only its extension and its use in the plan describe it.
    container = CONTAINER_SPECS.get(old_path.suffix.lower())
    has_same_suffix = media.path.suffix.lower() == old_path.suffix.lower()
    if container and not has_same_suffix and bool(container.video_codecs) != bool(media.video):
        return False
    min_duration_s, max_duration_s = _infer_duration_range(plan, source_index)
    return (
        min_duration_s - _DURATION_TOLERANCE_S
        <= media.duration_s
        <= max_duration_s + _DURATION_TOLERANCE_S
    )


def _infer_duration_range(plan: Plan, source_index: int) -> tuple[float, float]:
    """Return the minimum and maximum seconds that source `source_index` of `plan` can last."""
    footage = plan.require_footage()
    part_spans = get_part_spans(footage, UNBOUNDED_DURATION_S)
    if footage.is_sequence or source_index >= len(part_spans):
        clip_ends_s = [
            clip.source_start_s + clip.duration_s
            for clip in iter_clips(footage.tracks)
            if clip.source_index == source_index
        ]
        return max(clip_ends_s, default=0), math.inf
    span = part_spans[source_index]
    if span.end < UNBOUNDED_DURATION_S:
        return span.length, span.length
    # Words after the end of the recording may come from a synced microphone.
    return (0 if footage.mix_inputs else _get_last_word_start(plan) - span.start), math.inf


def _find_other_sources(
    footage: Footage, named_paths: dict[int, Path], directories: Sequence[Path]
) -> dict[int, Path]:
    """Return the new paths of the sources of `footage` that `named_paths` lacks, by index.

    A source is first sought under its own name. Only for one that is no longer at its stored path
    are the files in `directories`, and in those just below, compared.
    """
    read_fingerprint = cache(_read_fingerprint)
    # If a project's directory was moved or copied, its files keep their relative paths.
    moves = [
        (Path(footage.sources[index].path).parent, path.parent)
        for index, path in named_paths.items()
    ]
    new_paths = {}
    missing_indices = {}
    for index, source in enumerate(footage.sources):
        if index in named_paths:
            continue
        expected_paths = _iter_expected_paths(Path(source.path), moves, directories)
        if path := _find_source_among(expected_paths, source, read_fingerprint):
            new_paths[index] = path
        elif not _find_source_among([Path(source.path)], source, read_fingerprint):
            missing_indices[source.fingerprint] = index

    missing_indices.pop(None, None)
    candidate_paths = _iter_media_files(directories)
    while missing_indices and (path := next(candidate_paths, None)):
        if (fingerprint := read_fingerprint(path)) in missing_indices:
            new_paths[missing_indices.pop(fingerprint)] = path
    return new_paths


def _iter_expected_paths(
    old_path: Path, moves: Iterable[tuple[Path, Path]], directories: Iterable[Path]
) -> Iterator[Path]:
    """Yield where `old_path` is if it went to one of `directories`, or along one of `moves`.

    Each move is the old and the new directory of another source.
    """
    for old_directory, new_directory in moves:
        with suppress(ValueError):  # On Windows, no relative path leads to another drive.
            yield new_directory / os.path.relpath(old_path, old_directory)
    for directory in directories:
        yield directory / old_path.name


def _find_source_among(
    paths: Iterable[Path], source: Source, read_fingerprint: _FingerprintReader
) -> Path | None:
    """Return the first of `paths` that is `source`. Any file is, if that has no fingerprint."""
    for path in paths:
        fingerprint = read_fingerprint(path)
        if fingerprint and source.fingerprint in (None, fingerprint):
            return path
    return None


def _iter_media_files(directories: Sequence[Path]) -> Iterator[Path]:
    """Yield the media files in `directories`, and then those in their subdirectories."""
    for pattern in ("*", "*/*"):
        for directory in dict.fromkeys(directories):
            paths = sorted(directory.glob(pattern))
            yield from (path for path in paths if path.suffix.lower() in MEDIA_SUFFIXES)


def _read_fingerprint(path: Path) -> str | None:
    """Return the fingerprint of `path`, or None if it is not a readable file."""
    with suppress(OSError, TightcutError):
        if path.is_file():
            return compute_fingerprint(path)
    return None


def _get_last_word_start(plan: Plan) -> float:
    return max((word.start for word in plan.words), default=0)


def _validate_covers_words(media_path: Path, plan: Plan) -> None:
    """Reject `media_path` if it ends before the last word of `plan` starts."""
    last_word_start_s = _get_last_word_start(plan)
    duration_s = probe_media(media_path).duration_s
    if last_word_start_s > duration_s + _DURATION_TOLERANCE_S:
        raise MediaMismatchError(
            f"{media_path} is not this plan's recording: it ends at "
            f"{format_timestamp(duration_s)}, and the words go on to "
            f"{format_timestamp(last_word_start_s)}.",
            hint="Give --media the recording that was transcribed.",
        )
