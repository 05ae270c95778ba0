"""Parse the replies and errors of OpenAI-compatible servers, whose JSON differs by vendor."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct, field

_NORMAL_FINISH_REASONS = ("stop", "eos", "eos_token", "end_turn")
_TEXT_PART_TYPES = ("text", "output_text")
_ERROR_MESSAGE_KEYS = ("error", "message", "detail", "msg")
# Some gateways report an error in the body of a response with status 200.
_PARAMETER_ERROR_STATUS_CODES = (200, 400, 422)
_INVALID_REQUEST_STATUS_CODES = (400, 422)
_TRANSIENT_STATUS_CODES = (200, 408, 409, 425, 429)  # And all from 500 on.

# Vendors' error codes are searched for in the body, and words only in the server's message, since
# the body may quote the transcript.
_KEY_ERROR_PATTERN = re.compile("API_KEY_INVALID|invalid_api_key|authentication_error")
_KEY_MESSAGE_PATTERN = re.compile(
    r"(valid|incorrect|wrong|missing|expired)\W+(\w+\W+)?(api.?key|(access|auth\w*|bearer) token)"
    r"|(api.?key|(access|auth\w*|bearer) token)\b[^.]{0,30}"
    r"\b(not valid|invalid|incorrect|missing|not found|expired|revoked|leaked|disabled)",
    re.IGNORECASE,
)
_CREDIT_MESSAGE_PATTERN = re.compile(
    r"\b(credits?|balance|funds)\b|(usage|spend\w*) limit|budget (\w+ ){0,2}exceeded",
    re.IGNORECASE,
)
# Messages about a rate limit often advertise credits.
_RATE_LIMIT_MESSAGE_PATTERN = re.compile(
    r"rate.?limit|too many|per.(second|minute)|(retry|try again) (in|after|later)", re.IGNORECASE
)
_QUOTA_ERROR_PATTERN = re.compile("insufficient_quota|credit_balance|billing_|spend_limit")
_MISSING_MODEL_PATTERN = re.compile(
    r"model_not_found|DeploymentNotFound|\bmodel \S+ (not found|does not exist)"
)
_CONTENT_FILTER_PATTERN = re.compile(r'"(content_filter|content_policy_violation|invalid_prompt)"')
# The word alone is not enough: servers written in Go call a timeout "context deadline exceeded".
_CONTEXT_OVERFLOW_PATTERN = re.compile(
    r"context[ _-]?(length|size|window|limit|overflow|shift)", re.IGNORECASE
)
_REASONING_PATTERN = re.compile(r"\A.*</think(ing)?>", re.DOTALL)
_DELIMITER_PATTERN = re.compile(r"```[a-z]*\n|```|</?(transcript|text)>")


class ChatReply(Struct, frozen=True):
    """A model's reply to one request. Instances are cached, so the encoded names must not change.

    Attributes:
        text: The reply as the model wrote it.
        finish_reason: The server's reason for ending the reply, such as "stop" or "length".
        is_rejected: Whether the model or a content filter declined the request.
        prompt_tokens: The size of the request as the server counts it, or 0 if it does not.
        reply_tokens: The size of the reply as the server counts it, or 0 if it does not.
    """

    text: str = ""
    finish_reason: str | None = field(default=None, name="finish")
    is_rejected: bool = field(default=False, name="refused")
    prompt_tokens: int = 0
    reply_tokens: int = 0

    @property
    def error(self) -> str | None:
        """The defect that the server reports, worded to follow "the reply was", or None."""
        if self.is_rejected or self.finish_reason == "content_filter":
            return "refused"
        if (self.finish_reason or "").lower() in _NORMAL_FINISH_REASONS:
            return None
        if self.finish_reason == "length":
            return "cut off"
        return "incomplete" if self.text else "empty"

    @property
    def cleaned_text(self) -> str:
        """The text without the model's reasoning, and without code fences or enclosing tags."""
        answer = _REASONING_PATTERN.sub("", self.text)
        return _DELIMITER_PATTERN.sub("\n", answer)


class ChatFailure(NamedTuple):
    """A request that produced no reply.

    Attributes:
        status_code: The HTTP status, or None if the server could not be reached.
        body: The complete response body.
        server_message: The human-readable part of `body`.
        retry_after: The value of the Retry-After header, or an empty string.
    """

    status_code: int | None = None
    body: str = ""
    server_message: str = ""
    retry_after: str = ""

    @classmethod
    def from_response(
        cls, status_code: int, content: bytes, *, retry_after: str = ""
    ) -> "ChatFailure":
        """Create a failure from a response's `status_code`, `content` and `retry_after` header."""
        body = content.decode(errors="replace")
        # An HTML error page has no message that is worth quoting.
        server_message = "" if "<" in body else body
        with suppress(ValueError, RecursionError):
            unique_messages = dict.fromkeys(_iter_error_messages(json.loads(body)))
            server_message = "; ".join(unique_messages)
        return cls(status_code, body, server_message, retry_after)

    @property
    def is_unauthorized(self) -> bool:
        """Whether the key is missing or invalid. Gemini and others report that with status 400."""
        if self.status_code == HTTPStatus.UNAUTHORIZED:
            return True
        if self._is_server_error or self.status_code == HTTPStatus.TOO_MANY_REQUESTS:
            return False
        return bool(
            _KEY_ERROR_PATTERN.search(self.body) or _KEY_MESSAGE_PATTERN.search(self.server_message)
        )

    @property
    def is_quota_exceeded(self) -> bool:
        """Whether the account has no credit left, by the status, an error code or plain words."""
        has_quota_code = _QUOTA_ERROR_PATTERN.search(self.body) is not None
        if has_quota_code or self.status_code == HTTPStatus.PAYMENT_REQUIRED:
            return True
        if self._is_server_error or _RATE_LIMIT_MESSAGE_PATTERN.search(self.server_message):
            return False
        return bool(_CREDIT_MESSAGE_PATTERN.search(self.server_message))

    @property
    def is_rate_limited(self) -> bool:
        """Whether waiting can help. OpenAI uses status 429 for an exhausted quota as well."""
        return self.status_code == HTTPStatus.TOO_MANY_REQUESTS and not self.is_quota_exceeded

    @property
    def is_model_missing(self) -> bool:
        return bool(_MISSING_MODEL_PATTERN.search(self.body))

    @property
    def is_content_filtered(self) -> bool:
        return bool(_CONTENT_FILTER_PATTERN.search(self.body))

    @property
    def is_context_exceeded(self) -> bool:
        return bool(_CONTEXT_OVERFLOW_PATTERN.search(self.body))

    @property
    def is_transient(self) -> bool:
        """Whether the same request may succeed later."""
        if self._has_known_cause:
            return False
        return self._is_server_error or self.status_code in (None, *_TRANSIENT_STATUS_CODES)

    @property
    def is_unexplained_rejection(self) -> bool:
        """Whether the server calls the request invalid, for no reason that is recognized here."""
        return self.status_code in _INVALID_REQUEST_STATUS_CODES and not self._has_known_cause

    @property
    def _has_known_cause(self) -> bool:
        return (
            self.is_unauthorized
            or self.is_quota_exceeded
            or self.is_model_missing
            or self.is_context_exceeded
        )

    @property
    def _is_server_error(self) -> bool:
        return (self.status_code or 0) >= HTTPStatus.INTERNAL_SERVER_ERROR

    def is_parameter_rejected(self, parameter_name: str) -> bool:
        """Return whether the server objects to the request parameter `parameter_name`."""
        if self.status_code not in _PARAMETER_ERROR_STATUS_CODES:
            return False
        if parameter_name == "reasoning_effort":
            pattern = "reasoning|thinking"
        else:
            pattern = rf"\b{parameter_name}\b"
        return bool(re.search(pattern, self.body, re.IGNORECASE))

    def get_cause_and_hint(self, model: str, *, has_api_key: bool) -> tuple[str, str]:
        """Return the cause, worded to follow the host name, and a hint without a final period.

        `model` is the requested model, and `has_api_key` tells whether a key was sent.
        """
        if self.status_code is None:
            return "cannot be reached", "Check the connection and the base URL"
        if self.is_unauthorized:
            cause = "rejected the API key" if has_api_key else "needs an API key"
            return cause, "Set a valid one in OPENAI_API_KEY or with `tightcut config key`"
        if self.is_quota_exceeded:
            return "says that the account's quota is used up", "Add credit to it"
        if self.is_rate_limited:
            return "keeps limiting the rate of requests", "Run again later to resume"
        if self.is_model_missing:
            return f'has no model "{model}" for you', "Name another with --model"
        is_redirect = 300 <= self.status_code < 400
        if is_redirect or self.status_code == HTTPStatus.NOT_FOUND:
            cause = f"has no chat service at that address (HTTP {self.status_code})"
            return cause, "Check --model and the base URL, which usually ends in /v1"
        if self.is_context_exceeded:
            return "has too small a context", "Give the model 4,096 tokens or more"
        if self.is_parameter_rejected("reasoning_effort"):
            return f'does not accept that --effort for "{model}"', "Name another"
        cause = f"answered with an error (HTTP {self.status_code})"
        if self.is_transient:
            return cause, "Run again to resume"
        return cause, "Check --model, any --effort, the base URL and the key's permissions"


class _ContentPart(Struct):
    type: str = "text"
    text: str = ""


class _Message(Struct):
    content: str | list[_ContentPart | str] | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _Message = field(default_factory=_Message)
    finish_reason: str | None = None
    error: Any = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


def parse_chat_response(body: bytes) -> ChatReply | ChatFailure:
    """Parse the `body` of a response with status 200. A malformed one gives an empty reply.

    The SDK's parser is not used because it validates nothing: it would return a proxy's HTML page
    as a reply.
    """
    try:
        decoded = msgspec.json.decode(body, type=_Completion | tuple[_Completion])
    except (ValueError, RecursionError):
        return ChatReply()
    completion = decoded[0] if isinstance(decoded, tuple) else decoded
    choice = completion.choices[0] if completion.choices else _Choice()
    if error := completion.error or choice.error:
        return _parse_embedded_error(error)

    parts = _get_content_parts(choice.message)
    usage = completion.usage or _Usage()
    return ChatReply(
        text="".join(part.text for part in parts if part.type in _TEXT_PART_TYPES),
        finish_reason=choice.finish_reason,
        is_rejected=bool(choice.message.refusal) or any(part.type == "refusal" for part in parts),
        prompt_tokens=usage.prompt_tokens or 0,
        reply_tokens=usage.completion_tokens or 0,
    )


def _parse_embedded_error(error: object) -> ChatFailure:
    """Convert the `error` inside a successful response. Its "code" may hold the real status."""
    code = str(error.get("code")) if isinstance(error, dict) else ""
    status_code = int(code) if re.fullmatch(r"\d{3}", code) else 200
    return ChatFailure.from_response(status_code, json.dumps(error).encode())


def _get_content_parts(message: _Message) -> list[_ContentPart]:
    """Return the content of `message`, which is a string or a list, as a list of typed parts."""
    content = message.content or ""
    if isinstance(content, str):
        return [_ContentPart(text=content)]
    return [_ContentPart(text=part) if isinstance(part, str) else part for part in content]


def _iter_error_messages(json_value: object) -> Iterator[str]:
    """Yield the messages in `json_value`. Each vendor nests them in its own lists and objects."""
    if isinstance(json_value, str):
        yield json_value
    elif isinstance(json_value, list):
        for item in json_value:
            yield from _iter_error_messages(item)
    elif isinstance(json_value, dict):
        for key in _ERROR_MESSAGE_KEYS:
            yield from _iter_error_messages(json_value.get(key))
