"""The stored preferences that a front end can change: the glossary and the API key."""

from pathlib import Path

from msgspec import Struct

from tightcut.errors import InvalidOptionError
from tightcut.run import config
from tightcut.schema.settings import TighteningSettings
from tightcut.support.credentials import get_url_origin, store_api_key
from tightcut.text.words import normalize_word
from tightcut.tighten.chat.connection import has_chat_server


class ChatStatus(Struct, frozen=True, kw_only=True):
    """The chat `model` and the `host` of its server. `is_ready` is false if a key is missing."""

    is_ready: bool
    model: str
    host: str


def get_chat_status(settings: TighteningSettings) -> ChatStatus:
    """Return the status of the chat server that `settings` select."""
    _, _, host = get_url_origin(settings.base_url).partition("//")
    return ChatStatus(is_ready=has_chat_server(settings), model=settings.model, host=host)


def save_api_key(api_key: str, settings: TighteningSettings) -> ChatStatus:
    """Store `api_key` for the chat server that `settings` select, and return its new status."""
    store_api_key(api_key, settings.base_url)
    return get_chat_status(settings)


def save_glossary_term(term: str) -> Path:
    """Add `term` to the user's glossary, and return the path of the glossary file."""
    single_line_term = " ".join(term.split())
    if not normalize_word(single_line_term):
        raise InvalidOptionError(f"The term {single_line_term!r} needs a letter or a digit.")
    return config.add_glossary_term(single_line_term)
