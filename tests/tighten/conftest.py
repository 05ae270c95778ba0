"""Fixtures for the tests that tighten with a chat model."""

from helpers.chat_server import notifications, start_chat_server
from helpers.llama_server import llama_base_url, llama_root_url

__all__ = ["llama_base_url", "llama_root_url", "notifications", "start_chat_server"]
