"""Discovery and execution of the ffmpeg program.

The build that is installed with tightcut is preferred. One on the PATH provides what that lacks.
"""

import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from msgspec import Struct

from tightcut.errors import MissingDependencyError
from tightcut.support.cache import CacheEntry, CacheNamespace
from tightcut.support.paths import get_cache_directory
from tightcut.support.temporary_files import translate_temporary_errors

FfmpegNode = Any  # A stream of ffmpeg-python, which has no type annotations.

_EXECUTABLE_CACHE = CacheNamespace("ffmpeg", version=2)
# That of ffmpeg 7.1. Builds from git have no release number, so the library's version is used.
_MIN_LIBAVCODEC_VERSION = (61, 19)
_EXECUTABLE_NAME = "ffmpeg.exe" if sys.platform == "win32" else "ffmpeg"
_FILTER_GRAPH_FILE_NAME = "graph.txt"
_LOG_FILE_NAME = "log.txt"
_LIBAVCODEC_VERSION_PATTERN = re.compile(r"libavcodec +(\d+)\. *(\d+)")
_VIDEO_ENCODER_PATTERN = re.compile(r"^ V\S{5} (\w\S*)", re.MULTILINE)
# A prefix such as "[libx264 @ 0x55d0] ", or a line that SVT-AV1 prints at any log level.
_LOG_NOISE_PATTERN = re.compile(r"\[[^]]* @ \w+\] |Svt\[.*\n")


class FfmpegExecutable(Struct, frozen=True):
    """An ffmpeg program and its capabilities.

    Attributes:
        path: The absolute path of the program.
        video_encoders: The names of its video encoders.
        has_libass: Whether it can burn in captions.
    """

    path: str
    video_encoders: frozenset[str]
    has_libass: bool


class FfmpegProcess(NamedTuple):
    """A running ffmpeg program.

    Attributes:
        process: The child process.
        stdout: The pipe from its standard output.
        working_directory: The directory in which it runs, which also holds its log.
    """

    process: subprocess.Popen[bytes]
    stdout: IO[bytes]
    working_directory: Path

    def read_log(self) -> str:
        """Return all that the process has written to its standard error."""
        log_path = self.working_directory / _LOG_FILE_NAME
        return log_path.read_text(encoding="utf-8", errors="replace")

    def get_error_message(self) -> str:
        """Return the first logged error, or else wait for the process and state its exit status."""
        lines = _LOG_NOISE_PATTERN.sub("", self.read_log()).splitlines()
        if lines:
            return lines[0].rstrip(". ")
        return f"it ended with status {self.process.wait()}"


def find_ffmpeg_path() -> str:
    """Return the path of the preferred ffmpeg, or raise MissingDependencyError if none works."""
    executable = next(iter_ffmpeg_executables(), None)
    if executable is None:
        raise MissingDependencyError(
            "No working ffmpeg was found.", hint="Install ffmpeg 7.1 or later."
        )
    return executable.path


def iter_ffmpeg_executables() -> Iterator[FfmpegExecutable]:
    """Yield the ffmpeg programs that run and are recent enough, in order of preference."""
    for path in _iter_candidate_paths():
        # A relative path is in the working directory, whose files may not be the user's own.
        if not path.is_absolute():
            continue
        with suppress(OSError, subprocess.SubprocessError):
            if executable := _probe_executable(str(path)):
                yield executable


@contextmanager
def run_ffmpeg(
    node: FfmpegNode,
    executable_path: str,
    flags: Sequence[str],
    working_directory: Path,
    pipe_stdin: bool = False,
) -> Iterator[FfmpegProcess]:
    """Start ffmpeg, and kill it at the end of the `with` block.

    Args:
        node: The output node of the ffmpeg-python graph to run.
        executable_path: The path of the ffmpeg program.
        flags: Additional global options.
        working_directory: A temporary directory for the log. The filter graph can name files
            relative to it, so no path of the user's has to be escaped there.
        pipe_stdin: Whether to open a pipe to the standard input of the process.
    """
    command = node.compile([executable_path, "-nostdin", "-y", "-v", "error", *flags])
    if "-filter_complex" in command:  # Windows limits a command line to 32,767 characters.
        option_index = command.index("-filter_complex")
        filter_graph = command[option_index + 1]
        with translate_temporary_errors(working_directory.parent):
            (working_directory / _FILTER_GRAPH_FILE_NAME).write_text(filter_graph, encoding="ascii")
        command[option_index : option_index + 2] = ["-/filter_complex", _FILTER_GRAPH_FILE_NAME]
    # Fontconfig writes its cache there.
    environment = os.environ | {"XDG_CACHE_HOME": str(get_cache_directory().absolute())}
    with (
        (working_directory / _LOG_FILE_NAME).open("wb") as log_file,
        subprocess.Popen(
            command,
            bufsize=0,
            stdin=subprocess.PIPE if pipe_stdin else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log_file,
            cwd=working_directory,
            env=environment,
        ) as process,
    ):
        assert process.stdout
        try:
            yield FfmpegProcess(process, process.stdout, working_directory)
        finally:
            process.kill()


def _iter_candidate_paths() -> Iterator[Path]:
    """Yield the path of imageio's ffmpeg, and then one for each directory on the PATH.

    This avoids `shutil.which`, which searches the working directory first on Windows.
    """
    import imageio_ffmpeg

    # Windows itself searches there too, and imageio runs a bare "ffmpeg" if its own is missing.
    os.environ["NoDefaultCurrentDirectoryInExePath"] = "1"  # noqa: SIM112
    with suppress(RuntimeError):  # There is no build for this platform.
        yield Path(imageio_ffmpeg.get_ffmpeg_exe())
    for directory in os.get_exec_path():
        yield Path(directory, _EXECUTABLE_NAME)


def _probe_executable(path: str) -> FfmpegExecutable | None:
    """Return the capabilities of the ffmpeg program at `path`, or None if it is too old."""
    entry = CacheEntry(_EXECUTABLE_CACHE, ascii(path), Path(path).stat().st_mtime_ns)
    if cached_executable := entry.load(FfmpegExecutable):
        return cached_executable
    result = subprocess.run(
        [path, "-encoders"], capture_output=True, stdin=subprocess.DEVNULL, check=True
    )
    banner = result.stderr.decode(errors="replace")
    version_match = _LIBAVCODEC_VERSION_PATTERN.search(banner)
    if not version_match or tuple(map(int, version_match.groups())) < _MIN_LIBAVCODEC_VERSION:
        return None
    encoder_list = result.stdout.decode(errors="replace")
    executable = FfmpegExecutable(
        path=path,
        video_encoders=frozenset(_VIDEO_ENCODER_PATTERN.findall(encoder_list)),
        has_libass="--enable-libass" in banner,
    )
    entry.store(executable)
    return executable
