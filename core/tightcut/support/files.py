"""Reading of users' text files, and normalization of their paths."""

import io
import json
import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO

from tightcut.errors import (
    FileReadError,
    InvalidOptionError,
    InvalidTextError,
    LimitExceededError,
)

MAX_TEXT_BYTES = 256 * 2**20
_CHUNK_BYTES = 2**18


def read_text_file(path: Path) -> str:
    """Return the text of `path`, which may be in UTF-8, UTF-16 or UTF-32, with "\\n" line endings.

    Legacy encodings are not guessed, because they cannot be told from UTF-8 with a stray byte.

    Raises:
        InvalidTextError: If the file is not valid Unicode. See also `read_file_bytes`.
    """
    data = read_file_bytes(path)
    encoding = json.detect_encoding(data)
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding).read()
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidTextError(
            f"{path} is not readable as text, from line {line_number}.",
            hint="Open it in a text editor, and save it as UTF-8.",
        ) from error


def read_file_bytes(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> bytes:
    """Return the undecoded content of the text file `path`.

    Raises:
        FileReadError: If the file cannot be read.
        LimitExceededError: If the file is larger than `max_bytes`.
    """
    try:
        with path.open("rb") as file:
            data = b"".join(iter_file_chunks(file, max_bytes))
    except OSError as error:
        raise FileReadError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > max_bytes:
        raise LimitExceededError(
            f"{path} is over {max_bytes // 2**20} MB, the limit for such a file."
        )
    return data


def iter_file_chunks(file: IO[bytes], max_bytes: int = MAX_TEXT_BYTES) -> Iterator[bytes]:
    """Yield the content of `file` in chunks, up to one chunk more than `max_bytes`.

    A single `file.read(max_bytes)` would allocate that much memory even for a small file.
    """
    chunks = iter(lambda: file.read(_CHUNK_BYTES), b"")
    max_chunk_count = max_bytes // _CHUNK_BYTES + 1
    return islice(chunks, max_chunk_count)


def resolve_path(path: Path) -> Path:
    """Return `path` as an absolute path without symbolic links.

    Unlike `Path.resolve`, this keeps the letter of a mapped network drive on Windows, because an
    editing program may be unable to open the server's own path.
    """
    drive = path.absolute().anchor
    real_path = Path(os.path.realpath(path))
    real_drive = os.path.realpath(drive)
    if real_path.is_relative_to(real_drive):
        return drive / real_path.relative_to(real_drive)
    return real_path


def expand_home_directory(name: str) -> str:
    """Return the path `name` with a first component of "~" replaced by the home directory.

    Windows shells leave this to the program. A name such as "~draft.mp4" is returned unchanged.
    """
    if Path(name).parts[:1] == ("~",):
        return os.path.expanduser(name)  # noqa: PTH111 - Path would also normalize the name.
    return name


def validate_unicode_paths(paths: Iterable[Path]) -> None:
    """Raise InvalidOptionError if one of `paths` is not Unicode, as plans and timelines require."""
    for path in paths:
        real_path = os.path.realpath(path)
        printable_path = real_path.encode(errors="replace").decode()
        if printable_path != real_path:
            raise InvalidOptionError(
                f"The path {printable_path} is not in UTF-8.", hint="Rename that file or directory."
            )
