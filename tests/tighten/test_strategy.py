"""Test the choice of the tightening method, and the early validation of its settings."""

import pytest

import tightcut
from helpers.chat_server import create_error_response
from helpers.common import EXAMPLE_VIDEO_PATH
from helpers.edit_cases import (
    MARKED_TEXT_WITH_FILLER,
    assert_edit,
    parse_marked_transcript,
    run_tightening,
)
from tightcut.errors import ApiKeyError, ChatError, InvalidOptionError
from tightcut.schema.settings import TighteningSettings
from tightcut.support.progress import ProgressTracker, use_listener
from tightcut.tighten.strategy import validate_tightening_settings


def tighten_sample(settings):
    """Tighten a short transcript with `settings`."""
    run_tightening(parse_marked_transcript(MARKED_TEXT_WITH_FILLER), settings)


def test_offline_option_sends_no_request_and_no_notification(start_chat_server, notifications):
    server = start_chat_server()
    validate_tightening_settings(TighteningSettings(base_url=server.url, offline=True))
    assert_edit(MARKED_TEXT_WITH_FILLER, base_url=server.url, offline=True)
    assert not server.request_paths
    assert not notifications


@pytest.mark.parametrize("run_step", [validate_tightening_settings, tighten_sample])
def test_unknown_model_raises_chat_error(start_chat_server, run_step):
    server = start_chat_server(models={"known"})
    with pytest.raises(ChatError, match=r'no model "other".*--model'):
        run_step(TighteningSettings(base_url=server.url, model="other"))


@pytest.mark.parametrize("run_step", [validate_tightening_settings, tighten_sample])
def test_rejected_key_raises_api_key_error_without_key(start_chat_server, monkeypatch, run_step):
    server = start_chat_server(models={"known"})
    monkeypatch.setenv("OPENAI_API_KEY", "sk-wrong-0123456789")
    with pytest.raises(ApiKeyError, match=r"rejected the API key.*tightcut config key") as raised:
        run_step(TighteningSettings(base_url=server.url, model="known"))
    assert "sk-wrong" not in str(raised.value)


def test_cached_rerun_does_not_contact_server(start_chat_server):
    server = start_chat_server()
    for _ in range(2):
        validate_tightening_settings(TighteningSettings(base_url=server.url))
        assert_edit(MARKED_TEXT_WITH_FILLER, base_url=server.url)
    assert len(server.request_paths) == 2


@pytest.mark.parametrize("url_format", ["localhost:{port}", "http://", "http://127.0.0.1:port/v1"])
def test_validation_with_malformed_base_url_raises_invalid_option(start_chat_server, url_format):
    base_url = url_format.format(port=start_chat_server().server_port)
    with pytest.raises(InvalidOptionError, match="base URL"):
        validate_tightening_settings(TighteningSettings(base_url=base_url))


@pytest.mark.parametrize(("option_name", "value"), [("instruct", "no ads"), ("target", 60.0)])
def test_validation_of_chat_option_without_server_raises_invalid_option(option_name, value):
    with pytest.raises(InvalidOptionError, match=f"--{option_name} needs a chat model"):
        validate_tightening_settings(TighteningSettings(**{option_name: value}))


def test_account_without_credit_stops_edit_before_transcription(start_chat_server):
    response = create_error_response(400, "invalid_request", "Your credit balance is too low.")
    start_chat_server(lambda text: response)
    tracker = ProgressTracker(lambda: False)
    with use_listener(tracker), pytest.raises(ChatError, match="Add credit"):
        tightcut.edit(EXAMPLE_VIDEO_PATH)
    assert tracker.stage_titles == []
