import sys

from helpers.common import run_tightcut
from tightcut.support.cache import CacheEntry, CacheNamespace
from tightcut.support.credentials import get_api_key
from tightcut.support.paths import get_api_key_path, get_cache_directory, get_results_directory

NAMESPACE = CacheNamespace("test", version=1)


def test_config_key_stores_key_privately_and_config_never_prints_it():
    assert run_tightcut("config", "key", input="sk-secret\n").returncode == 0
    assert get_api_key(None) == "sk-secret"
    if sys.platform != "win32":
        assert get_api_key_path().stat().st_mode & 0o077 == 0
    output = run_tightcut("config").stdout
    assert "API key: set" in output
    assert "sk-secret" not in output


def test_clear_cache_removes_entries_and_keeps_user_files():
    entry = CacheEntry(NAMESPACE, 1)
    entry.store("value")
    assert entry.load(str) == "value"
    user_path = get_cache_directory() / "notes.txt"
    user_path.write_text("notes")

    assert run_tightcut("config", "clear-cache").returncode == 0

    assert entry.load(str) is None
    assert user_path.exists()


def test_clear_cache_with_models_in_shared_directory_keeps_user_files(tmp_path, monkeypatch):
    monkeypatch.setenv("TIGHTCUT_MODELS", str(tmp_path))
    monkeypatch.setenv("TIGHTCUT_CACHE", str(tmp_path))
    assert get_results_directory() == tmp_path / "results"
    entry = CacheEntry(NAMESPACE, "key")
    entry.store(True)
    model_names = ["whisper-base-int8-1/model.bin", ".whisper-small-int8-1.download/weights.part"]
    user_names = ["llama.gguf", "whisper-large-v3/model.bin", "results/2026/scores.csv"]
    for name in (*model_names, *user_names):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("weights")

    assert run_tightcut("config", "clear-cache", "--models").returncode == 0

    remaining_paths = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {path.relative_to(tmp_path).as_posix() for path in remaining_paths} == set(user_names)
    assert entry.load(bool) is None
