"""Test which chat server is used, and which API key it receives."""

import msgspec
import pytest

from helpers.chat_server import API_KEY
from helpers.common import run_tightcut
from helpers.edit_cases import (
    MARKED_TEXT_WITH_FILLER,
    assert_edit,
    parse_marked_transcript,
    run_tightening,
)
from tightcut.run.config import load_settings, store_setting
from tightcut.schema.settings import TighteningSettings
from tightcut.support.credentials import store_api_key
from tightcut.support.paths import get_api_key_path, get_config_path
from tightcut.tighten.strategy import validate_tightening_settings

PLACEHOLDER_API_KEY = "none"
# The value of `stored` for a base URL that was not given as an option.
STORED_BASE_URL = frozenset({"base_url"})


def test_environment_url_without_key_gives_offline_edit(
    start_chat_server, notifications, monkeypatch
):
    server = start_chat_server()
    monkeypatch.delenv("OPENAI_API_KEY")
    validate_tightening_settings(TighteningSettings(base_url=server.url, stored=STORED_BASE_URL))
    assert_edit(MARKED_TEXT_WITH_FILLER, base_url=server.url, stored=STORED_BASE_URL)
    assert not server.request_paths
    assert "tightcut config key" in notifications[0]


def test_base_url_option_without_key_uses_server(start_chat_server, monkeypatch):
    server = start_chat_server()
    server.accepted_keys = {PLACEHOLDER_API_KEY}
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert_edit(MARKED_TEXT_WITH_FILLER, base_url=server.url)
    assert server.requests


def test_stored_key_is_sent_to_its_server(start_chat_server, monkeypatch):
    server = start_chat_server()
    monkeypatch.delenv("OPENAI_API_KEY")
    store_api_key(API_KEY, server.url)
    assert_edit(MARKED_TEXT_WITH_FILLER, base_url=server.url)
    assert server.requests


@pytest.mark.parametrize("url_source", ["environment", "option"])
def test_stored_key_is_not_sent_to_other_server(start_chat_server, monkeypatch, url_source):
    other_server = start_chat_server()
    other_server.accepted_keys = {PLACEHOLDER_API_KEY, API_KEY}
    key_server = start_chat_server()
    monkeypatch.delenv("OPENAI_API_KEY")
    store_api_key(API_KEY, key_server.url)
    if url_source == "environment":
        monkeypatch.setenv("OPENAI_BASE_URL", other_server.url)
        assert_edit(MARKED_TEXT_WITH_FILLER, base_url=other_server.url, stored=STORED_BASE_URL)
        assert other_server.received_keys == set()
    else:
        assert_edit(MARKED_TEXT_WITH_FILLER, base_url=other_server.url)
        assert other_server.received_keys == {PLACEHOLDER_API_KEY}


def test_key_stored_without_server_is_sent_to_configured_server(start_chat_server, monkeypatch):
    configured_server = start_chat_server()
    environment_server = start_chat_server()
    monkeypatch.delenv("OPENAI_API_KEY")
    get_api_key_path().parent.mkdir()
    get_api_key_path().write_text(f"{API_KEY}\n")
    get_config_path().write_text(f'base_url = "{configured_server.url}"\n')
    for server in (environment_server, configured_server):
        assert_edit(MARKED_TEXT_WITH_FILLER, base_url=server.url, stored=STORED_BASE_URL)
    assert configured_server.received_keys == {API_KEY}
    assert environment_server.received_keys == set()


def test_files_in_working_directory_do_not_change_server(start_chat_server, tmp_path):
    other_server = start_chat_server()
    server = start_chat_server()
    (tmp_path / ".env").write_text(f"OPENAI_BASE_URL={other_server.url}\n")
    for name in ("tightcut.toml", "config.toml", ".tightcut.toml"):
        (tmp_path / name).write_text(f'base_url = "{other_server.url}"\n')
    transcript = parse_marked_transcript(MARKED_TEXT_WITH_FILLER)
    (tmp_path / "words.json").write_bytes(msgspec.json.encode(transcript))

    result = run_tightcut("tighten", "words.json", "-o", "plan.json", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert len(server.requests) == 1
    assert not other_server.request_paths


@pytest.mark.parametrize(
    ("url_source", "is_server_used"),
    [("option", True), ("config file", True), ("environment only", False)],
)
def test_url_that_is_also_in_environment_needs_no_key_if_named_for_tightcut(
    start_chat_server, monkeypatch, url_source, is_server_used
):
    server = start_chat_server()
    server.accepted_keys = {PLACEHOLDER_API_KEY}
    monkeypatch.delenv("OPENAI_API_KEY")
    if url_source == "config file":
        store_setting("base_url", server.url)
    options = {"base_url": server.url} if url_source == "option" else {}

    settings = load_settings(**options).tightening
    run_tightening(parse_marked_transcript(MARKED_TEXT_WITH_FILLER), settings)
    assert bool(server.request_paths) == is_server_used
