"""Atomic file writes: a file appears complete or not at all, and is replaced only on request."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from tightcut.errors import FileWriteError, OutputExistsError
from tightcut.support.files import resolve_path

_TEMPORARY_PREFIX = ".tightcut-"
_RANDOM_BYTE_COUNT = 6
_TEMPORARY_FILE_GLOB = _TEMPORARY_PREFIX + "[0-9a-f]" * (2 * _RANDOM_BYTE_COUNT) + "*"
_PERMISSION_BITS = 0o777
_OWNER_READ_WRITE = 0o600


@contextmanager
def atomic_write(path: Path, overwrite: bool = True, *, is_private: bool = False) -> Iterator[Path]:
    """Yield a temporary path to write to, and rename it to `path` if the block succeeds.

    The temporary path has the suffix of `path`. A replaced file keeps its permissions, and a
    symbolic link to it stays valid. Finished work is never discarded: if it cannot have the name
    `path`, it gets the next free name, such as "cut (2).mp4", which the error reports.

    Args:
        path: The file to create.
        overwrite: Whether to replace an existing file at `path`.
        is_private: Whether only the owner may access the file, from its creation on and
            regardless of the permissions of a replaced file.

    Raises:
        OutputExistsError: If `overwrite` is false and `path` exists when the block ends.
        FileWriteError: If `path` cannot be written or replaced, or the block raises OSError.
    """
    target_path = resolve_path(path)
    random_hex = os.urandom(_RANDOM_BYTE_COUNT).hex()
    temporary_path = target_path.with_name(f"{_TEMPORARY_PREFIX}{random_hex}{path.suffix}")
    opener = _open_private_file if is_private else None
    try:
        # The open, locked file tells `remove_stale_temporary_files` that it is in use.
        with open(temporary_path, "xb", opener=opener) as locked_file:
            try_lock_file(locked_file)
            if not is_private:
                # The target may not exist, and some file systems have no permissions.
                with suppress(OSError):
                    target_mode = target_path.stat().st_mode & _PERMISSION_BITS
                    temporary_path.chmod(target_mode | _OWNER_READ_WRITE)
            yield temporary_path
            if sys.platform == "win32":
                locked_file.close()  # Windows cannot rename an open file.
            _commit_file(temporary_path, target_path, overwrite=overwrite, keep_mode=not is_private)
    except OSError as error:
        raise FileWriteError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def write_text_atomically(path: Path, text: str, overwrite: bool = True) -> None:
    """Write `text` to `path` as UTF-8, without translating line endings.

    `overwrite` and the errors are as for `atomic_write`.
    """
    with atomic_write(path, overwrite=overwrite) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", newline="")


def remove_stale_temporary_files(directory: Path) -> None:
    """Delete the temporary files that killed processes left in `directory`."""
    for temporary_path in directory.glob(_TEMPORARY_FILE_GLOB):
        with suppress(OSError):
            remove_unlocked_file(temporary_path)


def remove_unlocked_file(path: Path) -> bool:
    """Delete `path` unless a process holds its lock, and return whether it was deleted.

    On Windows, a file that is in use raises OSError instead.
    """
    with path.open("rb") as file:
        is_unlocked = try_lock_file(file)
    if is_unlocked:
        path.unlink()
    return is_unlocked


def _open_private_file(path: str, flags: int) -> int:
    """Open `path` with `flags`. If that creates the file, only its owner may access it."""
    return os.open(path, flags, _OWNER_READ_WRITE)


def try_lock_file(file: IO[bytes]) -> bool:
    """Lock `file` until it is closed. Return False if another writer holds the lock.

    Windows needs no lock, because it does not delete a file that is open.
    """
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return False
    return True


def _commit_file(temporary_path: Path, path: Path, *, overwrite: bool, keep_mode: bool) -> None:
    """Give the file at `temporary_path` the name `path`, or else a numbered name and raise."""
    if overwrite and path.exists():
        _replace_file(temporary_path, path, keep_mode=keep_mode)
        return
    if _link_if_absent(temporary_path, path):
        return
    if overwrite:  # The file appeared after the check above.
        temporary_path.replace(path)
        return
    numbered_path = _link_to_numbered_path(temporary_path, path)
    raise OutputExistsError(
        f"{path} appeared during this run, and was not replaced.",
        hint=f"The new file is {numbered_path.name}.",
    )


def _replace_file(temporary_path: Path, path: Path, *, keep_mode: bool) -> None:
    """Replace the file `path` with `temporary_path`. With `keep_mode`, its permissions remain."""
    replaced_mode = path.stat().st_mode
    try:
        temporary_path.replace(path)
    except PermissionError as error:
        numbered_path = _link_to_numbered_path(temporary_path, path)
        raise FileWriteError(
            f"{path} cannot be replaced, perhaps because another program has it open.",
            hint=f"The new file is {numbered_path.name}.",
        ) from error
    if keep_mode:
        # This follows the rename, because Windows cannot delete a read-only temporary file.
        with suppress(OSError):
            path.chmod(replaced_mode)


def _link_to_numbered_path(temporary_path: Path, path: Path) -> Path:
    """Give `temporary_path` the first free name of the form "STEM (2).EXT", and return that."""
    copy_number = 2
    while True:
        numbered_path = path.with_stem(f"{path.stem} ({copy_number})")
        if _link_if_absent(temporary_path, numbered_path):
            return numbered_path
        copy_number += 1


def _link_if_absent(temporary_path: Path, path: Path) -> bool:
    """Atomically give `temporary_path` the name `path`. Return False if `path` exists."""
    try:
        path.hardlink_to(temporary_path)
    except FileExistsError:
        return False
    except OSError:
        # The file system has no hard links, so reserve the name with an empty file.
        try:
            path.touch(exist_ok=False)
            temporary_path.replace(path)
        except FileExistsError:
            return False
    return True
