"""Test ChatClient against a real llama-server."""

import pytest

from helpers.synthetic_text import FLUENT_TEXT
from tightcut.errors import ApiKeyError, ChatError
from tightcut.llm.client import ChatClient, ChatSettings

pytestmark = pytest.mark.slow


@pytest.fixture
def settings(llama_base_url):
    """Provide the settings for the server."""
    return ChatSettings(model="small", base_url=llama_base_url)


def test_request_reply_returns_text_and_usage(settings):
    client = ChatClient(settings)
    client.validate_connection()
    reply = client.request_reply("Answer briefly.", "What is the capital of France?")
    assert "Paris" in reply.text
    assert reply.prompt_tokens > 0


def test_validate_connection_with_wrong_key_raises_api_key_error(settings, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "wrong")
    with pytest.raises(ApiKeyError, match="rejected the API key"):
        ChatClient(settings).validate_connection()


def test_request_reply_with_oversized_message_reports_small_context(settings):
    with pytest.raises(ChatError, match="too small a context"):
        ChatClient(settings).request_reply("Edit this.", FLUENT_TEXT * 60)
