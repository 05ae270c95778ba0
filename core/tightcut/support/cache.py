"""The disk cache of results that are slow or costly to compute, keyed by their inputs."""

import hashlib
import os
import re
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path

import msgspec

from tightcut.errors import TightcutError
from tightcut.support.atomic_write import atomic_write
from tightcut.support.checksums import get_checksum_path, has_valid_checksum, record_checksum
from tightcut.support.paths import get_results_directory

_VALUE_SUFFIX = ".msgpack"
_SAMPLES_SUFFIX = ".f32"
# Values and media have separate limits, so that audio and proxies cannot evict transcripts.
_MAX_VALUE_BYTES = 500 * 10**6
_MAX_MEDIA_BYTES = 2500 * 10**6
_KEY_DIGIT_COUNT = 32
_COPY_BUFFER_BYTES = 2**20
_CHECKSUM_BYTES = 4  # The CRC-32 that starts the file of a value.
# The user may choose any directory for the cache, so only files with these names are deleted.
_CACHE_FILE_PATTERN = re.compile(r"[0-9a-f]{32}\.(msgpack|mp4|f32)|\.tightcut-.*")

# Each thread has its own value, so code that starts a thread must pass on its context.
_is_enabled = ContextVar("is_cache_enabled", default=True)


@contextmanager
def use_cache(is_enabled: bool) -> Iterator[None]:
    """Unless `is_enabled`, neither read nor write the cache in the block and in its threads.

    An inner block cannot enable the cache that an outer one has disabled.
    """
    token = _is_enabled.set(is_enabled and _is_enabled.get())
    try:
        yield
    finally:
        _is_enabled.reset(token)


def is_cache_enabled() -> bool:
    """Return whether the current context may use the cache. See `use_cache`."""
    return _is_enabled.get()


@dataclass(frozen=True)
class CacheNamespace:
    """One kind of cached result.

    Attributes:
        name: The subdirectory of the results directory that holds the entries.
        version: Increment it whenever a code change makes the stored entries wrong.
    """

    name: str
    version: int


class CacheEntry:
    """One cached value, and optionally a file of audio samples that belongs to it.

    A cache that cannot be read or written only costs time, so no method raises an error for that.
    A file with a wrong checksum counts as missing.
    """

    def __init__(self, namespace: CacheNamespace, *inputs: object) -> None:
        """Locate the entry for `inputs`, which must include all that the result depends on.

        An entry that is created while the cache is disabled is always empty and stores nothing.
        """
        key_data = msgspec.json.encode((namespace.version, *inputs), order="deterministic")
        key = hashlib.sha256(key_data).hexdigest()[:_KEY_DIGIT_COUNT]
        self._value_path = get_results_directory() / namespace.name / f"{key}{_VALUE_SUFFIX}"
        self._is_enabled = is_cache_enabled()

    def load[T](self, value_type: type[T]) -> T | None:
        """Return the stored value, or None if there is no valid one of `value_type`."""
        if not self._is_enabled:
            return None
        _mark_recently_used(self._value_path)
        try:
            content = memoryview(self._value_path.read_bytes())
            encoded_value = content[_CHECKSUM_BYTES:]
            if content[:_CHECKSUM_BYTES] != _compute_checksum(encoded_value):
                return None
            return msgspec.msgpack.decode(encoded_value, type=value_type)
        except (OSError, msgspec.DecodeError):
            return None

    def store(self, value: object) -> None:
        """Store `value`, which msgspec must be able to encode."""

        def write_value(path: Path) -> None:
            encoded_value = msgspec.msgpack.encode(value)
            path.write_bytes(_compute_checksum(encoded_value) + encoded_value)

        self._write_file(self._value_path, write_value)

    def get_or_compute[T](self, value_type: type[T], compute: Callable[[], T]) -> T:
        """Return the stored value of `value_type`, or else store and return `compute()`."""
        value = self.load(value_type)
        if value is None:
            value = compute()
            self.store(value)
        return value

    def open_samples(self) -> BufferedIOBase | None:
        """Open the stored samples for reading, or return None if there are none."""
        if not self._is_enabled:
            return None
        path = self._value_path.with_suffix(_SAMPLES_SUFFIX)
        try:
            return path.open("rb") if reuse_cached_media(path) else None
        except OSError:
            return None

    def store_samples(self, samples_file: BufferedIOBase) -> None:
        """Store a copy of `samples_file`, unless it alone would exceed the cache's limit."""

        def copy_samples(path: Path) -> None:
            samples_file.seek(0)
            with path.open("wb") as target_file:
                shutil.copyfileobj(samples_file, target_file, _COPY_BUFFER_BYTES)

        if self._is_enabled and samples_file.seek(0, os.SEEK_END) <= _MAX_MEDIA_BYTES:
            path = self._value_path.with_suffix(_SAMPLES_SUFFIX)
            if self._write_file(path, copy_samples):
                register_cached_media(path)

    def _write_file(self, path: Path, write: Callable[[Path], object]) -> bool:
        """Create `path` by calling `write` with a temporary path, and return True on success."""
        if not self._is_enabled:
            return False
        with suppress(OSError, TightcutError):
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with atomic_write(path) as temporary_path:
                write(temporary_path)
            return True
        return False


def register_cached_media(path: Path) -> None:
    """Record the checksum of the new audio or video file `path`, and evict older files for it."""
    record_checksum(path)
    prune_cached_results()


def reuse_cached_media(path: Path) -> bool:
    """Return whether the file `path` is intact since `register_cached_media`, and mark it used."""
    _mark_recently_used(path)
    return has_valid_checksum(path)


def prune_cached_results() -> None:
    """Delete the least recently used files that exceed the size limits, but never the newest."""
    paths = [path for path in _list_cache_files() if not path.name.startswith(".")]
    try:
        statuses = {path: path.stat() for path in paths}
    except OSError:  # Another run is pruning the cache.
        return
    paths.sort(key=lambda path: -statuses[path].st_mtime)
    value_paths = [path for path in paths if path.suffix == _VALUE_SUFFIX]
    media_paths = [path for path in paths if path.suffix != _VALUE_SUFFIX]
    for group, max_bytes in ((value_paths, _MAX_VALUE_BYTES), (media_paths, _MAX_MEDIA_BYTES)):
        total_bytes = 0
        for path in group:
            total_bytes += statuses[path].st_size
            if total_bytes > max_bytes and path != paths[0]:
                with suppress(OSError):  # On Windows, a review page may have the file open.
                    path.unlink()
                    get_checksum_path(path).unlink(missing_ok=True)


def clear_cached_results() -> int:
    """Delete all cached results, and return the number of bytes that this freed."""
    paths = _list_cache_files()
    checksum_paths = filter(Path.exists, map(get_checksum_path, paths))
    return remove_paths([*paths, *checksum_paths])


def compute_size_bytes(path: Path) -> int:
    """Return the size of the file `path`, or of all files under the directory `path`."""
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())


def remove_paths(paths: Iterable[Path]) -> int:
    """Delete the files and directories in `paths`, and return the number of bytes freed.

    The target of a symbolic link is neither deleted nor counted.
    """
    freed_bytes = 0
    for path in list(paths):
        if path.is_symlink():
            path.unlink()
            continue
        freed_bytes += compute_size_bytes(path)
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
    return freed_bytes


def _compute_checksum(encoded_value: bytes | memoryview) -> bytes:
    return zlib.crc32(encoded_value).to_bytes(_CHECKSUM_BYTES)


def _mark_recently_used(path: Path) -> None:
    """Update the modification time of `path`, by which the cache evicts files."""
    with suppress(OSError):
        os.utime(path)


def _list_cache_files() -> list[Path]:
    paths = get_results_directory().glob("*/*")
    return [path for path in paths if _CACHE_FILE_PATTERN.fullmatch(path.name)]
