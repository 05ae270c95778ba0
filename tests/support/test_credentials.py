"""Tests of the storage of API keys. No test here sends a request."""

import os
import sys
from pathlib import Path

import pytest

from tightcut.errors import ApiKeyError
from tightcut.support.credentials import get_api_key, store_api_key
from tightcut.support.paths import get_api_key_path, get_config_directory

SERVER_URL = "http://127.0.0.1:8001/v1"
OTHER_SERVER_URL = "http://127.0.0.1:8002/v1"


@pytest.mark.skipif(sys.platform == "win32", reason="needs modes")
@pytest.mark.parametrize("existing_mode", [None, 0o644, 0o666])
def test_store_api_key_makes_file_accessible_only_to_owner(existing_mode):
    key_path = get_api_key_path()
    if existing_mode is not None:
        get_config_directory().mkdir()
        key_path.touch()
        key_path.chmod(existing_mode)

    store_api_key("test-key", SERVER_URL)

    assert key_path.stat().st_mode & 0o777 == 0o600


@pytest.mark.skipif(sys.platform == "win32", reason="needs modes")
@pytest.mark.parametrize("does_target_exist", [False, True])
def test_store_api_key_through_link_in_public_directory_never_exposes_key(
    tmp_path, monkeypatch, does_target_exist
):
    target_path = tmp_path / "key"
    if does_target_exist:
        target_path.touch()
        target_path.chmod(0o666)
    get_config_directory().mkdir()
    get_config_directory().chmod(0o777)
    get_api_key_path().symlink_to(target_path)
    modes_before_write = []
    write_text = Path.write_text

    def record_mode_and_write(path, *arguments, **options):
        modes_before_write.append(path.stat().st_mode & 0o777)
        return write_text(path, *arguments, **options)

    monkeypatch.setattr(Path, "write_text", record_mode_and_write)
    original_umask = os.umask(0)
    try:
        store_api_key("test-key", SERVER_URL)
    finally:
        os.umask(original_umask)

    assert modes_before_write == [0o600]
    assert list(tmp_path.iterdir()) == [target_path]
    assert target_path.stat().st_mode & 0o777 == 0o600
    assert get_api_key_path().is_symlink()


@pytest.mark.skipif(sys.platform == "win32", reason="needs modes")
def test_get_api_key_makes_public_key_file_private():
    store_api_key("test-key", SERVER_URL)
    get_api_key_path().chmod(0o644)
    assert get_api_key(SERVER_URL) == "test-key"
    assert get_api_key_path().stat().st_mode & 0o777 == 0o600


def test_get_api_key_returns_stored_key_only_for_its_server():
    store_api_key("test-key", SERVER_URL)
    assert get_api_key(SERVER_URL) == "test-key"
    assert get_api_key(OTHER_SERVER_URL) is None


def test_key_file_may_have_comments_and_error_names_only_line_number():
    get_config_directory().mkdir()
    get_api_key_path().write_text(f"# My keys\n\ntest-key {SERVER_URL}\n")
    assert get_api_key(SERVER_URL) == "test-key"

    get_api_key_path().write_text("\nBearer test-key\n")
    with pytest.raises(ApiKeyError, match=r"Line 2 of .*api-key") as raised:
        get_api_key(SERVER_URL)
    assert "test-key" not in str(raised.value)
