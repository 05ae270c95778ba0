"""Detects damaged model files, which can load without an error and then give wrong words.

A manifest in the model's directory holds the checksum of each file. A file is read in full only if
its signature has changed since the last check, as it does when the file is written or copied.
"""

from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct

from tightcut.errors import FileWriteError
from tightcut.schema.footage import compute_fingerprint
from tightcut.support.atomic_write import atomic_write
from tightcut.support.checksums import compute_file_checksum

MANIFEST_FILE_NAME = "checksums.json"

# The longest run of zeros in an intact Parakeet or Whisper model is the padding of one 4 kB page.
_ZERO_BLOCK = bytes(2**17)


class _FileRecord(Struct, frozen=True):
    """The `checksum` of an intact file, and its `signature` when that was last verified."""

    checksum: int
    signature: str


def has_manifest(model_directory: Path) -> bool:
    """Return whether `model_directory` has a readable manifest. Older releases wrote none."""
    return bool(_read_manifest(model_directory))


def create_manifest(model_directory: Path) -> None:
    """Record the files in `model_directory` as intact, unless the directory is read-only."""
    records = {
        path.name: _FileRecord(compute_file_checksum(path), _compute_signature(path))
        for path in _list_model_files(model_directory)
    }
    _write_manifest(model_directory, records)


def find_damaged_file(model_directory: Path) -> Path | None:
    """Return a file in `model_directory` that is missing or damaged, if there is one.

    Without a manifest, only a zeroed part is detected, as a failed copy or a crash leaves it.
    """
    records = _read_manifest(model_directory)
    if not records:
        return next(filter(_has_zeroed_block, _list_model_files(model_directory)), None)

    verified_records = {}
    for name, record in records.items():
        path = model_directory / name
        if not path.is_file():
            return path
        signature = _compute_signature(path)
        if signature != record.signature and compute_file_checksum(path) != record.checksum:
            return path
        verified_records[name] = _FileRecord(record.checksum, signature)
    if verified_records != records:
        _write_manifest(model_directory, verified_records)
    return None


def _list_model_files(model_directory: Path) -> list[Path]:
    """Return the files in `model_directory`, except the manifest and hidden files."""
    paths = sorted(model_directory.glob("[!.]*"))
    return [path for path in paths if path.is_file() and path.name != MANIFEST_FILE_NAME]


def _compute_signature(path: Path) -> str:
    """Return a value that changes when `path` is written, or the disk loses a large part of it."""
    status = path.stat()
    return f"{status.st_mtime_ns}-{status.st_ctime_ns}-{compute_fingerprint(path)}"


def _has_zeroed_block(path: Path) -> bool:
    with path.open("rb") as file:
        return _ZERO_BLOCK in iter(partial(file.read, len(_ZERO_BLOCK)), b"")


def _read_manifest(model_directory: Path) -> dict[str, _FileRecord]:
    """Return the records in the manifest of `model_directory` by file name, or else none."""
    try:
        content = (model_directory / MANIFEST_FILE_NAME).read_bytes()
        return msgspec.json.decode(content, type=dict[str, _FileRecord])
    except (OSError, ValueError):
        return {}


def _write_manifest(model_directory: Path, records: dict[str, _FileRecord]) -> None:
    manifest_path = model_directory / MANIFEST_FILE_NAME
    with suppress(FileWriteError), atomic_write(manifest_path) as temporary_path:
        temporary_path.write_bytes(msgspec.json.encode(records))
