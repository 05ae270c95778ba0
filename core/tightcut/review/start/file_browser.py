"""Lists the subdirectories of a directory, and the files in it that tightcut can open."""

import os
import string
import sys
from pathlib import Path
from typing import Literal

import platformdirs
from msgspec import Struct

from tightcut.export.formats import MEDIA_SUFFIXES, SEQUENCE_SUFFIXES
from tightcut.run.batch import get_natural_sort_key, is_plain_directory
from tightcut.schema.plan_file import OUTPUT_STEM_SUFFIX, PLAN_EXTENSION
from tightcut.support.files import expand_home_directory

type EntryKind = Literal["directory", "plan", "timeline", "recording"]

# Windows marks system directories with "$", as in $Recycle.Bin.
_HIDDEN_NAME_PREFIXES = (".", "$")
# Where macOS and Linux mount disks and memory cards, relative to the root directory.
_MOUNT_POINT_PATTERNS = ("Volumes/*", "media/*/*", "run/media/*/*", "mnt/*")


class DirectoryEntry(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A file or a directory. Only a file has `size_bytes` and `modified_at`, a Unix time."""

    name: str
    path: str
    kind: EntryKind
    size_bytes: int | None = None
    modified_at: float | None = None


class DirectoryListing(Struct, frozen=True, kw_only=True):
    """The content of a directory.

    Attributes:
        directory: The directory that is listed.
        parent_directory: Its parent, or None if it is a root.
        requested_path: The absolute path that was requested, which may be one of the files.
        entries: The subdirectories and then the files, each in natural order.
        shortcuts: The user's standard directories, and the mounted disks.
    """

    directory: Path
    parent_directory: Path | None
    requested_path: Path
    entries: list[DirectoryEntry]
    shortcuts: list[DirectoryEntry]


def list_directory(path_text: str) -> DirectoryListing:
    """List the directory that `path_text` names or, if it names a file, the file's directory.

    `path_text` may be in quotes, as file managers copy it. If it is blank, the home directory is
    listed.
    """
    unquoted_text = path_text.strip().strip("\"'") or "~"
    # Unlike Path.resolve, abspath removes ".." without following symbolic links.
    requested_path = Path(os.path.abspath(expand_home_directory(unquoted_text)))  # noqa: PTH100
    directory = requested_path.parent if requested_path.is_file() else requested_path

    entries = []
    for path in sorted(directory.iterdir(), key=get_natural_sort_key):
        if entry := _create_entry(path):
            entries.append(entry)
    entries.sort(key=lambda entry: entry.kind != "directory")
    return DirectoryListing(
        directory=directory,
        parent_directory=None if directory.parent == directory else directory.parent,
        requested_path=requested_path,
        entries=entries,
        shortcuts=[_create_directory_entry(path) for path in _list_shortcut_directories()],
    )


def _create_entry(path: Path) -> DirectoryEntry | None:
    """Return the entry for `path`, or None if it is hidden, unsupported or inaccessible."""
    if path.name.startswith(_HIDDEN_NAME_PREFIXES):
        return None
    try:
        if is_plain_directory(path):
            return _create_directory_entry(path)
        kind = _get_file_kind(path)
        if kind is None:
            return None
        file_status = path.stat()
    except OSError:  # The link is broken, or the user lacks permission.
        return None
    return DirectoryEntry(
        name=_to_valid_unicode(path.name),
        path=_to_valid_unicode(path),
        kind=kind,
        size_bytes=file_status.st_size,
        modified_at=file_status.st_mtime,
    )


def _create_directory_entry(path: Path) -> DirectoryEntry:
    name = path.name or path  # The root of a drive has no name.
    return DirectoryEntry(
        name=_to_valid_unicode(name), path=_to_valid_unicode(path), kind="directory"
    )


def _get_file_kind(path: Path) -> EntryKind | None:
    """Return the kind of file that the name of `path` indicates, if tightcut can open it."""
    if path.name.lower().endswith(OUTPUT_STEM_SUFFIX + PLAN_EXTENSION):
        return "plan"
    suffix = path.suffix.lower()
    if suffix in SEQUENCE_SUFFIXES:
        return "timeline"
    if suffix in MEDIA_SUFFIXES:
        return "recording"
    return None


def _to_valid_unicode(path: str | Path) -> str:
    """Return `path` with any bytes that are not UTF-8 replaced, since JSON cannot hold them."""
    return os.fsencode(path).decode(errors="replace")


def _list_shortcut_directories() -> list[Path]:
    """Return those of the user's standard directories and mounted disks that exist."""
    candidates = [
        Path.home(),
        platformdirs.user_desktop_path(),
        platformdirs.user_videos_path(),
        platformdirs.user_documents_path(),
        platformdirs.user_downloads_path(),
        *_list_disk_roots(),
    ]
    return list(filter(os.path.isdir, dict.fromkeys(candidates)))


def _list_disk_roots() -> list[Path]:
    """Return every drive letter on Windows, and the mount points of disks elsewhere."""
    if sys.platform == "win32":
        return [Path(f"{letter}:/") for letter in string.ascii_uppercase]
    paths = [path for pattern in _MOUNT_POINT_PATTERNS for path in Path("/").glob(pattern)]
    return sorted(filter(os.path.ismount, paths))
