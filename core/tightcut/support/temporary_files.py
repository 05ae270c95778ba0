"""Files and directories in the system's temporary directory.

An error names that directory, and not the output that was being written. What a killed process
leaves there, a later one removes.
"""

import io
import os
import shutil
import tempfile
from collections.abc import Buffer, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tightcut.errors import FileWriteError
from tightcut.support.atomic_write import remove_unlocked_file, try_lock_file

_PREFIX = "tightcut-"
_LOCK_FILE_NAME = ".tightcut-lock"


class _TemporaryFileIO(io.FileIO):
    """A raw file whose failure to write is reported as one of the temporary directory."""

    def write(self, data: Buffer, /) -> int:
        with translate_temporary_errors():
            return super().write(data)


@contextmanager
def translate_temporary_errors(directory: Path | None = None) -> Iterator[None]:
    """Raise FileWriteError for an OSError of a block that writes to the temporary `directory`.

    The default is the system's temporary directory.
    """
    try:
        yield
    except OSError as error:
        raise FileWriteError(
            f"Cannot write to the temporary directory {directory or tempfile.tempdir}: "
            f"{error.strerror}.",
            hint="Free some space there, or set TMPDIR to a directory on another disk.",
        ) from error


def open_temporary_file() -> io.BufferedRandom:
    """Return a new binary file without a name, which is deleted when it is closed."""
    with translate_temporary_errors(), tempfile.TemporaryFile(prefix=_PREFIX) as file:
        return io.BufferedRandom(_TemporaryFileIO(os.dup(file.fileno()), "r+"))


@contextmanager
def create_temporary_directory() -> Iterator[Path]:
    """Yield a new directory, which is deleted at the end of the block."""
    with ExitStack() as stack:
        with translate_temporary_errors():
            directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=_PREFIX)))
            lock_file = stack.enter_context((directory / _LOCK_FILE_NAME).open("xb", buffering=0))
            try_lock_file(lock_file)
            lock_file.write(b"\n")  # While the file is empty, it may not be locked yet.
        yield directory


def remove_stale_temporary_directories() -> None:
    """Delete the directories of `create_temporary_directory` that killed processes left."""
    with suppress(OSError):  # There may be no usable temporary directory.
        for lock_path in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{_LOCK_FILE_NAME}"):
            with suppress(OSError):
                if lock_path.stat().st_size > 0 and remove_unlocked_file(lock_path):
                    shutil.rmtree(lock_path.parent)
