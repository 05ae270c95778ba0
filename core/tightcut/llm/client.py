"""Send requests to a Chat Completions server, cache its replies, and explain its failures.

The `openai` package is slow to import, so it is loaded only when a request misses the cache.
"""

import re
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import wait
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec

from tightcut.errors import ApiKeyError, ChatError, TightcutError
from tightcut.llm.prompts import TYPICAL_TOKEN_RATIO, estimate_token_count
from tightcut.llm.responses import ChatFailure, ChatReply, parse_chat_response
from tightcut.llm.usage import ChatUsage, record_chat_usage
from tightcut.support.cache import CacheEntry, CacheNamespace
from tightcut.support.credentials import DEFAULT_BASE_URL, get_api_key, get_url_origin
from tightcut.support.parallel import map_in_threads, run_in_daemon_thread
from tightcut.support.progress import notify_user, track_stage
from tightcut.text.words import replace_control_characters

if TYPE_CHECKING:
    import openai

MAX_CONCURRENT_REQUESTS = 10
CONNECTION_TIMEOUT_S = 15
MAX_RATE_LIMIT_WAIT_S = 900  # The total for one request.

_CHAT_CACHE = CacheNamespace("chat", version=1)
_MIN_BACKOFF_S = 1.0
_MAX_BACKOFF_S = 60.0
_MIN_RETRY_AFTER_S = 0.1
_POLL_INTERVAL_S = 0.25
_MAX_SERVER_MESSAGE_CHARACTERS = 300
# A shorter key is a placeholder and may be an ordinary word, so it is not removed from replies.
_MIN_SECRET_KEY_CHARACTERS = 16
_API_KEY_PATTERN = re.compile(r"[!-~]*")  # Printable ASCII without spaces.
# The alternatives for each optional request parameter, in order of preference.
_STORE_PARAMETERS: tuple[dict[str, object], ...] = ({"store": False}, {})
_EFFORT_PARAMETERS: tuple[dict[str, object], ...] = (
    {"reasoning_effort": "none"},
    {"reasoning_effort": "low"},
    {},
)


@dataclass(frozen=True, kw_only=True)
class ChatSettings:
    """The server and model that a ChatClient uses. The API key is looked up separately.

    Attributes:
        model: The model's name on the server.
        base_url: The root URL of the API, or None for OpenAI's.
        reasoning_effort: A level such as "high", or None for the lowest that the model accepts.
    """

    model: str
    base_url: str | None
    reasoning_effort: str | None = None


class ChatClient:
    """A caching client for one model on one server. Its methods are thread-safe.

    Attributes:
        model: The model's name.
        host: The server's host name and port, for messages.
        is_reasoning_enabled: Whether the settings ask the model to spend tokens on reasoning.
    """

    def __init__(self, settings: ChatSettings) -> None:
        self._settings = settings
        self._base_url = (settings.base_url or DEFAULT_BASE_URL).rstrip("/")
        self.model = settings.model
        self.host = get_url_origin(self._base_url).partition("//")[2]
        self.is_reasoning_enabled = settings.reasoning_effort not in (None, "none")
        self._api_key = get_api_key(self._base_url) or ""
        if not _API_KEY_PATTERN.fullmatch(self._api_key):
            raise ApiKeyError(
                "The API key contains a space or an invalid character.", hint="Copy it again."
            )

        effort_parameters = _EFFORT_PARAMETERS
        if settings.reasoning_effort:
            effort_parameters = ({"reasoning_effort": settings.reasoning_effort},)
        # The first of these is sent. Those that the server rejects are removed.
        self._parameter_sets = [
            store | effort for store in _STORE_PARAMETERS for effort in effort_parameters
        ]
        self._cache_entries: list[tuple[str, CacheEntry]] = []  # With each request's user message.
        self._sdk_client: openai.OpenAI | None = None
        self._sdk_client_lock = threading.Lock()
        self._last_response_time_s = 0.0
        self._has_reported_rate_limit = False

    def validate_connection(self, *, should_request_reply: bool = False) -> None:
        """Check the server, the model and the key with a model lookup, which costs no tokens.

        A request for one word follows if the lookup suggests a problem, or if
        `should_request_reply`. Only that request shows whether the account has credit. A success is
        cached, so a server that has answered before is not contacted.

        Raises:
            ChatError: The server is unreachable, or rejects the request for a lasting reason.
        """
        cache_entry = self._create_cache_entry(self._api_key, should_request_reply)
        if cache_entry.load(bool):
            return
        import openai

        sdk_client = self._get_sdk_client().with_options(
            timeout=CONNECTION_TIMEOUT_S, max_retries=1
        )
        try:
            sdk_client.models.with_raw_response.retrieve(self.model)
        except openai.APITimeoutError:
            return  # The server may only be busy.
        except openai.APIConnectionError:
            raise self._create_error(ChatFailure()) from None
        except openai.APIStatusError as error:
            # A lookup proves nothing: many servers have no such endpoint, require another kind of
            # key for it, or deny a model that has a slash in its name.
            failure = ChatFailure.from_response(error.status_code, error.response.content)
            if failure.is_model_missing or failure.is_unauthorized or failure.is_quota_exceeded:
                should_request_reply = True
        if should_request_reply:
            response = self._request_with_retries("Answer with one word.", "Hello")
            if isinstance(response, ChatFailure):
                if response.is_transient:
                    return
                raise self._create_error(response)
        cache_entry.store(True)

    def request_reply(
        self, system_prompt: str, user_message: str, attempt_index: int = 0
    ) -> ChatReply:
        """Return the model's reply to `system_prompt` and `user_message`, cached if possible.

        `attempt_index` is part of the cache key, so that a retry gets a reply of its own.

        Raises:
            ChatError: The request failed, and retrying cannot help.
        """
        cache_entry = self._create_reply_entry(system_prompt, user_message, attempt_index)
        self._cache_entries.append((user_message, cache_entry))
        cached_reply = cache_entry.load(ChatReply)
        if cached_reply is not None:
            record_chat_usage(ChatUsage(self.model, cached_replies=1))
            return cached_reply

        reply = self._request_with_retries(system_prompt, user_message)
        if isinstance(reply, ChatFailure):
            raise self._create_error(reply)
        if len(self._api_key) >= _MIN_SECRET_KEY_CHARACTERS:
            reply = msgspec.structs.replace(reply, text=reply.text.replace(self._api_key, ""))
        cache_entry.store(reply)
        return reply

    def has_cached_reply(self, system_prompt: str, user_message: str) -> bool:
        """Return whether the first attempt at this request would be answered from the cache."""
        return self._create_reply_entry(system_prompt, user_message, 0).load(ChatReply) is not None

    def invalidate_replies(self, user_message: str | None = None) -> None:
        """Remove this client's replies to `user_message`, or all of them, from the cache."""
        for sent_message, cache_entry in list(self._cache_entries):
            if user_message is None or user_message == sent_message:
                cache_entry.store(None)

    def _create_reply_entry(
        self, system_prompt: str, user_message: str, attempt_index: int
    ) -> CacheEntry:
        effort = self._settings.reasoning_effort
        return self._create_cache_entry(effort, system_prompt, user_message, attempt_index)

    def _create_cache_entry(self, *key_parts: object) -> CacheEntry:
        return CacheEntry(_CHAT_CACHE, self._base_url, self.model, *key_parts)

    def _get_sdk_client(self) -> "openai.OpenAI":
        """Return the SDK client that all threads share, creating it on first use."""
        from tightcut.llm.transport import create_sdk_client

        count_request = partial(record_chat_usage, ChatUsage(self.model, requests=1))
        with self._sdk_client_lock:
            if self._sdk_client is None:
                self._sdk_client = create_sdk_client(self._base_url, self._api_key, count_request)
            return self._sdk_client

    def _request_with_retries(
        self, system_prompt: str, user_message: str
    ) -> ChatReply | ChatFailure:
        """Send one request, and repeat it after a rate limit or a rejected optional parameter."""
        messages = [
            {"role": "system", "content": system_prompt},
            {"role": "user", "content": user_message},
        ]
        parameter_sets = self._parameter_sets
        total_wait_s = 0.0
        while True:
            response = self._send_request({"messages": messages, **parameter_sets[0]})
            if isinstance(response, ChatReply):
                # Only a success shows that the parameters, and not the text, were at fault.
                self._parameter_sets = parameter_sets
                self._record_reply(system_prompt + user_message, response)
                return response
            if response.is_content_filtered:
                return ChatReply(is_rejected=True)
            if response.is_rate_limited:
                total_wait_s += self._wait_for_rate_limit(response, total_wait_s)
                continue
            parameter_sets = _list_alternative_parameters(parameter_sets, response)
            if not parameter_sets:
                return response

    def _record_reply(self, request_text: str, reply: ChatReply) -> None:
        """Record the tokens of `reply` and `request_text`, estimated if the server counts none."""
        prompt_tokens = reply.prompt_tokens
        reply_tokens = reply.reply_tokens
        is_estimated = prompt_tokens == reply_tokens == 0
        if is_estimated:
            prompt_tokens = round(TYPICAL_TOKEN_RATIO * estimate_token_count(request_text))
            reply_tokens = round(TYPICAL_TOKEN_RATIO * estimate_token_count(reply.text))
        usage = ChatUsage(
            self.model,
            replies=1,
            prompt_tokens=prompt_tokens,
            reply_tokens=reply_tokens,
            estimated=is_estimated,
        )
        record_chat_usage(usage)

    def _send_request(self, parameters: Mapping[str, Any]) -> ChatReply | ChatFailure:
        """Send a completion request with `parameters`, and return its reply or its failure."""
        import openai

        try:
            body = self._fetch_response_body(parameters)
        except openai.APIStatusError as error:
            return ChatFailure.from_response(
                error.status_code,
                error.response.content,
                retry_after=error.response.headers.get("retry-after", ""),
            )
        except openai.APIError:
            return ChatFailure()
        return parse_chat_response(body)

    def _fetch_response_body(self, parameters: Mapping[str, Any]) -> bytes:
        """Post a completion request with `parameters`, and return the raw response body.

        A server with a single slot queues concurrent requests. The SDK's read timeout is therefore
        measured from the latest response to any request, not from the start of this one.
        """
        import openai

        timeout_s = openai.DEFAULT_TIMEOUT.read or 0
        sdk_client = self._get_sdk_client().with_options(
            timeout=openai.Timeout(None, connect=CONNECTION_TIMEOUT_S)
        )
        create_completion = sdk_client.chat.completions.with_raw_response.create
        start_time_s = time.monotonic()
        future = run_in_daemon_thread(
            lambda: create_completion(model=self.model, **parameters).content
        )
        while not wait([future], _POLL_INTERVAL_S).done:
            idle_s = time.monotonic() - max(start_time_s, self._last_response_time_s)
            if idle_s > timeout_s:
                raise ChatError(
                    f"{self.host} timed out: it sent no reply for {timeout_s:.0f} seconds.",
                    hint="Run again to resume, name a faster --model, or use --offline.",
                )
        self._last_response_time_s = time.monotonic()
        return bytes(future.result())

    def _wait_for_rate_limit(self, failure: ChatFailure, total_wait_s: float) -> float:
        """Sleep for as long as `failure` asks, and return that delay in seconds.

        Without a numeric Retry-After header, the delay equals `total_wait_s`, the time that the
        request has waited so far, which gives an exponential backoff.
        """
        try:
            delay_s = max(_MIN_RETRY_AFTER_S, float(failure.retry_after))
        except ValueError:
            delay_s = min(_MAX_BACKOFF_S, max(_MIN_BACKOFF_S, total_wait_s))
        if total_wait_s + delay_s > MAX_RATE_LIMIT_WAIT_S:
            raise self._create_error(failure)
        if not self._has_reported_rate_limit:
            self._has_reported_rate_limit = True
            notify_user(f"{self.host} is limiting the rate of requests. Waiting for it.")
        time.sleep(delay_s)
        return delay_s

    def _create_error(self, failure: ChatFailure) -> ChatError:
        """Return the error that explains `failure` to the user. It never contains the API key."""
        cause, hint = failure.get_cause_and_hint(self.model, has_api_key=bool(self._api_key))
        message = f"{self.host} {cause}."
        hint = f"{hint}, or use --offline."
        if failure.is_unauthorized:
            # The server's message is omitted, because it may contain a part of the key.
            return ApiKeyError(message, hint=hint)
        if server_message := self._sanitize_server_message(failure.server_message):
            message += f' It says: "{server_message}"'
        return ChatError(message, hint=hint)

    def _sanitize_server_message(self, message: str) -> str:
        """Return `message` as one short line without the API key or control characters."""
        if self._api_key:
            message = message.replace(self._api_key, "[key]")
        single_line = " ".join(message.split())
        return replace_control_characters(single_line[:_MAX_SERVER_MESSAGE_CHARACTERS])


def _list_alternative_parameters(
    parameter_sets: Sequence[dict[str, object]], failure: ChatFailure
) -> list[dict[str, object]]:
    """Return those of `parameter_sets` that may succeed, after the first one caused `failure`."""
    sent_parameters, *alternatives = parameter_sets
    rejected_items = [
        (name, value)
        for name, value in sent_parameters.items()
        if failure.is_parameter_rejected(name)
    ]
    if not rejected_items and not failure.is_unexplained_rejection:
        return []
    return [
        parameters for parameters in alternatives if parameters.items().isdisjoint(rejected_items)
    ]


def map_requests[T, R](
    stage_title: str, requests: Sequence[T], send_request: Callable[[T], R]
) -> list[R]:
    """Call `send_request` on all `requests` concurrently, and return the results in order.

    Progress is reported under `stage_title`. After an error no new request starts, but those in
    flight finish, so that their replies are cached for the next run.
    """
    if not requests:
        return []
    errors: list[TightcutError] = []

    def send_unless_failed(request: T) -> R:
        if errors:
            raise errors[0]
        try:
            result = send_request(request)
        except TightcutError as error:
            errors.append(error)
            raise
        advance_progress(1)
        return result

    with track_stage(stage_title, len(requests)) as advance_progress:
        results = map_in_threads(
            send_unless_failed, requests, MAX_CONCURRENT_REQUESTS, max_pending=len(requests)
        )
        return list(results)
