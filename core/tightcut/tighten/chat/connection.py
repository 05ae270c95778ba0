"""Derive the chat server and its client from the user's settings."""

from tightcut.llm.client import ChatClient, ChatSettings
from tightcut.schema.settings import TighteningSettings
from tightcut.support.credentials import get_api_key, read_configured_base_url


def has_chat_server(settings: TighteningSettings) -> bool:
    """Return whether `settings` and the available API keys identify a chat server to use.

    A local server needs no key, so naming it with --base-url or in config.toml is enough.
    OPENAI_BASE_URL alone is not, because it may be set for another program.
    """
    if get_api_key(settings.base_url):
        return True
    if settings.base_url is None:
        return False
    is_given_as_option = "base_url" not in settings.stored
    return is_given_as_option or settings.base_url == read_configured_base_url()


def create_chat_client(settings: TighteningSettings) -> ChatClient:
    """Return a client for the server and model in `settings`. No request is sent yet."""
    chat_settings = ChatSettings(
        model=settings.model,
        base_url=settings.base_url,
        reasoning_effort=settings.effort,
    )
    return ChatClient(chat_settings)
