"""Count the requests and tokens that a run uses, across all of its stages and threads."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from msgspec import Struct


class ChatUsage(Struct, frozen=True):
    """What was asked of a chat server. The field names are keys of `--json`.

    Attributes:
        model: The model's name.
        requests: The chat requests that were sent, including those that failed.
        replies: The replies that the server sent.
        cached_replies: The replies that were read from the cache, which cost nothing.
        prompt_tokens: The tokens in the requests that got a reply.
        reply_tokens: The tokens in the server's replies.
        estimated: Whether any tokens were estimated, because the server did not count them.
    """

    model: str
    requests: int = 0
    replies: int = 0
    cached_replies: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0
    estimated: bool = False

    def __add__(self, other: "ChatUsage") -> "ChatUsage":
        return ChatUsage(
            model=self.model,
            requests=self.requests + other.requests,
            replies=self.replies + other.replies,
            cached_replies=self.cached_replies + other.cached_replies,
            prompt_tokens=self.prompt_tokens + other.prompt_tokens,
            reply_tokens=self.reply_tokens + other.reply_tokens,
            estimated=self.estimated or other.estimated,
        )

    def format_note(self) -> str:
        """Return the sentences that report this usage in the summary."""
        qualifier = "about " if self.estimated else ""
        note = (
            f"{self.model} used {qualifier}{self.prompt_tokens + self.reply_tokens:,} tokens "
            f"({self.prompt_tokens:,} in, {self.reply_tokens:,} out). "
            f"Replies: {self.replies} new, {self.cached_replies} from the cache."
        )
        failed_count = self.requests - self.replies
        return f"{note} Failed requests: {failed_count}." if failed_count else note


class UsageMeter:
    """Sums the usage of one run. It is thread-safe.

    Attributes:
        total: The usage so far, or None if no chat model was asked for anything.
    """

    def __init__(self) -> None:
        self.total: ChatUsage | None = None
        self._lock = threading.Lock()

    def add_usage(self, usage: ChatUsage) -> None:
        """Add `usage` to the total."""
        with self._lock:
            self.total = self.total + usage if self.total else usage


_active_meters: ContextVar[tuple[UsageMeter, ...]] = ContextVar("usage_meters", default=())


@contextmanager
def measure_chat_usage(meter: UsageMeter | None = None) -> Iterator[UsageMeter]:
    """Yield `meter`, or a new one, and add all usage during the block to it. Blocks may nest."""
    meter = meter or UsageMeter()
    token = _active_meters.set((*_active_meters.get(), meter))
    try:
        yield meter
    finally:
        _active_meters.reset(token)


def record_chat_usage(usage: ChatUsage) -> None:
    """Add `usage` to the meter of each enclosing `measure_chat_usage` block."""
    for meter in _active_meters.get():
        meter.add_usage(usage)


def get_chat_usage() -> ChatUsage | None:
    """Return the total of the innermost `measure_chat_usage` block, or None without any usage."""
    meters = _active_meters.get()
    return meters[-1].total if meters else None
