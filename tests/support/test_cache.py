import io
import os

import pytest

from tightcut.support import cache
from tightcut.support.cache import CacheEntry, CacheNamespace, prune_cached_results, use_cache
from tightcut.support.parallel import map_in_threads, run_in_daemon_thread
from tightcut.support.paths import get_results_directory

NAMESPACE = CacheNamespace("test", version=1)


def age_cache_files(age_s):
    """Move the modification time of every cached file `age_s` seconds into the past."""
    for path in get_results_directory().glob("*/*"):
        modified_at = path.stat().st_mtime - age_s
        os.utime(path, (modified_at, modified_at))


def test_get_or_compute_with_false_value_computes_once_unless_disabled():
    call_count = 0

    def compute():
        nonlocal call_count
        call_count += 1
        return False

    for is_enabled in (True, True, False):
        with use_cache(is_enabled):
            assert CacheEntry(NAMESPACE, "key").get_or_compute(bool, compute) is False
    assert call_count == 2


def test_load_with_newer_namespace_version_ignores_old_entry():
    CacheEntry(NAMESPACE, "key").store("old")
    assert CacheEntry(NAMESPACE, "key").load(str) == "old"
    assert CacheEntry(CacheNamespace(NAMESPACE.name, version=2), "key").load(str) is None


def test_prune_over_limit_evicts_least_recently_used_value(monkeypatch):
    monkeypatch.setattr(cache, "_MAX_VALUE_BYTES", 2500)
    entries = [CacheEntry(NAMESPACE, index) for index in range(3)]
    for entry in entries:
        entry.store(bytes(1000))
        age_cache_files(60)
    entries[0].load(bytes)

    prune_cached_results()

    assert [entry.load(bytes) is not None for entry in entries] == [True, False, True]


def test_store_samples_over_limit_evicts_older_samples_but_no_values(monkeypatch):
    monkeypatch.setattr(cache, "_MAX_MEDIA_BYTES", 1500)
    older_entry = CacheEntry(NAMESPACE, "older")
    older_entry.store("transcript")
    older_entry.store_samples(io.BytesIO(bytes(1000)))
    age_cache_files(60)
    newer_entry = CacheEntry(NAMESPACE, "newer")

    newer_entry.store_samples(io.BytesIO(bytes(1000)))

    assert older_entry.open_samples() is None
    assert older_entry.load(str) == "transcript"
    with newer_entry.open_samples() as samples_file:
        assert samples_file.read() == bytes(1000)


@pytest.mark.parametrize("suffix", [".msgpack", ".f32"])
def test_entry_with_zeroed_part_is_missing(suffix):
    entry = CacheEntry(NAMESPACE, "key")
    entry.store(b"x" * 1000)
    entry.store_samples(io.BytesIO(b"x" * 1000))
    (path,) = get_results_directory().glob(f"*/*{suffix}")
    path.write_bytes(path.read_bytes().replace(b"x" * 10, bytes(10), 1))

    assert (entry.load(bytes) if suffix == ".msgpack" else entry.open_samples()) is None


def test_clear_cached_results_deletes_checksums_too():
    CacheEntry(NAMESPACE, "key").store_samples(io.BytesIO(bytes(10)))
    cache.clear_cached_results()
    assert list(get_results_directory().glob("*/*")) == []


def test_disabled_cache_stays_disabled_in_inner_block_and_worker_threads():
    with use_cache(False), use_cache(True):
        assert not cache.is_cache_enabled()
        assert not run_in_daemon_thread(cache.is_cache_enabled).result()
        assert not any(map_in_threads(lambda _: cache.is_cache_enabled(), range(2), 2))
    assert cache.is_cache_enabled()
