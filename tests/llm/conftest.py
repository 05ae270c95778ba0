"""Fixtures for the tests of the chat client."""

from helpers.chat_server import notifications, start_chat_server

__all__ = ["notifications", "start_chat_server"]
