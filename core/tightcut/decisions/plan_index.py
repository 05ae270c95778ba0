"""An index of the plan files of each recording, and locks on those files.

The index is in the cache directory. It has a subdirectory for each file's fingerprint, with an
entry for each plan. An entry holds the path of the plan, and none of its content.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tightcut.schema.footage import Footage
from tightcut.schema.plan_file import OUTPUT_STEM_SUFFIX, PLAN_EXTENSION
from tightcut.support.cache import is_cache_enabled
from tightcut.support.paths import get_cache_directory

_HEADER_BYTES = 2**18  # The fingerprints are always this near the start of a plan file.
_PATH_HASH_HEX_DIGITS = 32
_JSON_FILE_GLOB = "*.[jJ][sS][oO][nN]"
_SUBDIRECTORY_PLAN_GLOB = f"*/*{OUTPUT_STEM_SUFFIX}{PLAN_EXTENSION}"


def register_plan(path: Path, footage: Footage | None) -> None:
    """Add the plan file `path` to the index, if its `footage` has a fingerprint.

    With --no-cache it is not added, because its path names the recording.
    """
    if not is_cache_enabled():
        return
    for fingerprint in get_indexed_fingerprints(footage):
        directory = _get_index_directory() / fingerprint
        with suppress(OSError):  # Without an entry, a plan is still found near its recording.
            directory.mkdir(parents=True, exist_ok=True, mode=0o700)
            (directory / _hash_path(path)).write_bytes(os.fsencode(path.absolute()))


def find_plan_paths(footage: Footage | None, search_directories: Iterable[Path]) -> Iterator[Path]:
    """Yield the files that contain a fingerprint of `footage`.

    The candidates are the files in the index, the JSON files in `search_directories`, and the
    plans with default names in their immediate subdirectories.
    """
    fingerprints = get_indexed_fingerprints(footage)
    if not fingerprints:
        return
    candidate_paths: list[Path] = []
    for fingerprint in fingerprints:
        with suppress(OSError):
            entry_paths = sorted((_get_index_directory() / fingerprint).iterdir())
            candidate_paths += [Path(os.fsdecode(entry.read_bytes())) for entry in entry_paths]
    for directory in set(search_directories):
        with suppress(OSError):
            candidate_paths += sorted(
                [*directory.glob(_JSON_FILE_GLOB), *directory.glob(_SUBDIRECTORY_PLAN_GLOB)]
            )
    for path in dict.fromkeys(candidate_paths):
        if _has_any_fingerprint(path, fingerprints):
            yield path


def get_indexed_fingerprints(footage: Footage | None) -> list[str]:
    """Return the fingerprints under which a plan of `footage` is indexed.

    Those are of every file of a recording. A sequence matches only as a whole, so one suffices.
    """
    if footage is None:
        return []
    sources = footage.sources[:1] if footage.is_sequence else footage.sources
    fingerprints = [source.fingerprint or "" for source in sources]
    # Each becomes a directory name. It comes from a plan file, so it could be "../other".
    return [fingerprint for fingerprint in fingerprints if fingerprint.isalnum()]


def list_recent_plans(max_count: int) -> list[tuple[Path, float]]:
    """Return the path and Unix modification time of the newest `max_count` plans, newest first."""
    modification_times = {}
    for entry_path in _get_index_directory().glob("*/*"):
        with suppress(OSError, ValueError):  # A damaged entry is not a valid path.
            plan_path = Path(entry_path.read_bytes().decode())
            modification_times[plan_path] = plan_path.stat().st_mtime
    newest_first = sorted(modification_times.items(), key=lambda item: item[1], reverse=True)
    return newest_first[:max_count]


@contextmanager
def lock_plans(paths: Iterable[Path]) -> Iterator[None]:
    """Keep other runs and reviews from writing the plan files `paths` during the block.

    If the cache directory does not support locks, the block runs without them.
    """
    with ExitStack() as stack:
        # Every process takes its locks in the same order, which prevents a deadlock.
        for path_hash in sorted({_hash_path(path) for path in paths}):
            from filelock import FileLock

            directory = _get_index_directory()
            with suppress(OSError, NotImplementedError):
                directory.mkdir(parents=True, exist_ok=True, mode=0o700)
                stack.enter_context(FileLock(directory / f"{path_hash}.lock"))
        yield


def _get_index_directory() -> Path:
    return get_cache_directory() / "plans"


def _has_any_fingerprint(path: Path, fingerprints: Iterable[str]) -> bool:
    """Return whether `path` is a readable file with one of `fingerprints` near its start."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            header = file.read(_HEADER_BYTES)
    except OSError:
        return False
    # Without its zero bytes, ASCII text in UTF-16 equals the same text in UTF-8.
    header = header.replace(b"\0", b"")
    return any(fingerprint.encode() in header for fingerprint in fingerprints)


def _hash_path(path: Path) -> str:
    """Return a file name that is the same for all paths that resolve to the file `path`."""
    digest = hashlib.sha256(os.fsencode(os.path.realpath(path)))
    return digest.hexdigest()[:_PATH_HASH_HEX_DIGITS]
