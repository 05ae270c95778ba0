"""Checksums that reveal a file which was damaged on disk. They do not prevent tampering."""

import zlib
from contextlib import suppress
from functools import partial
from pathlib import Path

_CHECKSUM_SUFFIX = ".crc32"
_BLOCK_BYTES = 2**20


def compute_file_checksum(path: Path) -> int:
    """Return the CRC-32 of the file `path`, which is fast even without SHA instructions."""
    checksum = 0
    with path.open("rb") as file:
        for block in iter(partial(file.read, _BLOCK_BYTES), b""):
            checksum = zlib.crc32(block, checksum)
    return checksum


def get_checksum_path(path: Path) -> Path:
    """Return the file in which `record_checksum` stores the checksum of `path`."""
    return path.with_name(path.name + _CHECKSUM_SUFFIX)


def record_checksum(path: Path) -> None:
    """Store the checksum of the file `path` beside it, if that is possible."""
    with suppress(OSError):
        get_checksum_path(path).write_text(str(compute_file_checksum(path)), "ascii")


def has_valid_checksum(path: Path) -> bool:
    """Return whether the file `path` exists, and is unchanged since `record_checksum`."""
    try:
        return int(get_checksum_path(path).read_bytes()) == compute_file_checksum(path)
    except (OSError, ValueError):
        return False
