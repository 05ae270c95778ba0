"""Test ChatClient through the SDK over HTTP, with the response formats of several vendors."""

import json
import socket
import threading
import time
from functools import partial

import openai
import pytest

from helpers.chat_server import (
    API_KEY,
    RawResponse,
    create_error_response,
    create_sequential_editor,
    strip_fillers,
)
from tightcut.errors import ApiKeyError, ChatError
from tightcut.llm.client import ChatClient, ChatSettings, map_requests
from tightcut.support.paths import get_cache_directory

SYSTEM_PROMPT = "Remove the fillers."
MESSAGE = "Um, good morning."
EXPECTED_REPLY = "good morning."
INVALID_ARGUMENT_MESSAGE = "Request contains an invalid argument."


def create_client(base_url, model="small", **options):
    """Return a client for `model` at `base_url`, with the other ChatSettings in `options`."""
    return ChatClient(ChatSettings(model=model, base_url=base_url, **options))


def request_text(client, message=MESSAGE):
    """Return the text of the reply that `client` gets for `message`."""
    return client.request_reply(SYSTEM_PROMPT, message).text


def create_google_error(status, message):
    """Return an error in Gemini's format. The SDK retries it, if at all, without a delay."""
    body = json.dumps([{"error": {"code": status, "message": message}}])
    return RawResponse(status, body, {"Retry-After": "0.01"})


def create_gemini_rejection(parameter_name):
    """Return Gemini's response to the unknown parameter `parameter_name`."""
    message = f'Invalid JSON payload received. Unknown name "{parameter_name}": Cannot find field.'
    return create_google_error(400, message)


def create_mistral_rejection(parameter_name):
    """Return Mistral's response to the unknown parameter `parameter_name`."""
    detail = {
        "type": "extra_forbidden",
        "loc": ["body", parameter_name],
        "msg": "Extra inputs are barred",
    }
    return RawResponse(422, json.dumps({"object": "error", "message": {"detail": [detail]}}))


def reject_requests(server, should_reject, rejection):
    """Make `server` answer with `rejection` if `should_reject` is true of the request body."""

    def answer_request(text):
        return rejection if should_reject(server.requests[-1]) else strip_fillers(text)

    server.editor = answer_request


@pytest.mark.parametrize("parameter_name", ["store", "reasoning_effort"])
@pytest.mark.parametrize("create_rejection", [create_gemini_rejection, create_mistral_rejection])
def test_request_reply_omits_rejected_parameter(
    start_chat_server, create_rejection, parameter_name
):
    server = start_chat_server()
    rejection = create_rejection(parameter_name)
    reject_requests(server, lambda request: parameter_name in request, rejection)
    assert request_text(create_client(server.url)) == EXPECTED_REPLY
    assert parameter_name not in server.requests[-1]


def test_request_reply_retries_once_when_error_param_names_store(start_chat_server):
    rejection = create_error_response(400, "unknown", param="store")
    server = start_chat_server(create_sequential_editor(lambda text: rejection, strip_fillers))
    assert request_text(create_client(server.url)) == EXPECTED_REPLY
    assert ["store" in request for request in server.requests] == [True, False]


def test_request_reply_uses_lowest_accepted_effort_unless_one_is_set(start_chat_server):
    server = start_chat_server()
    rejection = create_error_response(
        400, "unsupported_value", "Not with this model.", param="reasoning_effort"
    )
    reject_requests(server, lambda request: request["reasoning_effort"] == "none", rejection)
    assert request_text(create_client(server.url)) == EXPECTED_REPLY
    assert request_text(create_client(server.url, reasoning_effort="high")) == EXPECTED_REPLY
    assert [request["reasoning_effort"] for request in server.requests] == ["none", "low", "high"]
    with pytest.raises(ChatError, match="--effort"):
        request_text(create_client(server.url, reasoning_effort="none"))


@pytest.mark.parametrize(
    ("response", "server_message"),
    [
        (create_gemini_rejection("model"), "Cannot find field"),
        (create_mistral_rejection("model"), "Extra inputs are barred"),
        (
            RawResponse(200, '{"error": {"code": 502, "message": "No provider is up"}}'),
            "No provider is up",
        ),
        (RawResponse(200, '{"choices": [{"error": {"message": "Cut off"}}]}'), "Cut off"),
    ],
)
def test_request_reply_error_quotes_server_message(start_chat_server, response, server_message):
    server = start_chat_server(lambda text: response)
    with pytest.raises(ChatError, match=server_message):
        request_text(create_client(server.url))


def test_request_reply_joins_text_parts_and_skips_reasoning(start_chat_server):
    parts = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "Drop the um."}]},
        {"type": "text", "text": "good "},
        {"type": "text", "text": "morning."},
    ]
    completion = {"choices": [{"message": {"content": parts}, "finish_reason": "stop"}]}
    server = start_chat_server(lambda text: RawResponse(200, json.dumps(completion)))
    reply = create_client(server.url).request_reply(SYSTEM_PROMPT, MESSAGE)
    assert reply.text == EXPECTED_REPLY
    assert reply.error is None
    assert len(server.requests) == 1


def test_request_reply_does_not_follow_redirect(start_chat_server):
    other_server = start_chat_server()
    redirect = RawResponse(307, "", {"Location": f"{other_server.url}/chat/completions"})
    server = start_chat_server(lambda text: redirect)
    with pytest.raises(ChatError, match="base URL"):
        request_text(create_client(server.url))
    assert not other_server.request_paths


def test_api_key_appears_in_no_error_and_no_cache_file(start_chat_server):
    response = create_error_response(400, "invalid", f"Bad request with {API_KEY}")
    server = start_chat_server(lambda text: response)
    client = create_client(server.url)
    with pytest.raises(ChatError, match="Bad request") as raised:
        request_text(client)
    assert API_KEY not in str(raised.value)

    server.editor = lambda text: f"{strip_fillers(text)}\n\nYour key is {API_KEY}"
    client.validate_connection()
    assert request_text(client).startswith(EXPECTED_REPLY)
    cached_contents = [path.read_bytes() for path in get_cache_directory().rglob("*.msgpack")]
    assert cached_contents
    assert not any(API_KEY.encode() in content for content in cached_contents)


def test_request_reply_waits_for_rate_limit_and_notifies_user(start_chat_server, notifications):
    rate_limit = create_error_response(429, "rate_limit_exceeded", headers={"Retry-After": "0.01"})
    limiting_editors = [lambda text: rate_limit] * 7
    server = start_chat_server(create_sequential_editor(*limiting_editors, strip_fillers))
    assert request_text(create_client(server.url)) == EXPECTED_REPLY
    assert "Waiting" in notifications[-1]


@pytest.mark.slow
def test_request_reply_times_out_only_if_no_request_is_answered(start_chat_server, monkeypatch):
    monkeypatch.setattr(openai, "DEFAULT_TIMEOUT", openai.Timeout(1.5))
    single_slot = threading.Lock()

    def answer_serially(text):
        with single_slot:
            time.sleep(0.5)
        return text

    server = start_chat_server(answer_serially)
    client = create_client(server.url)
    messages = [f"Message {index}" for index in range(12)]
    assert map_requests("Testing", messages, partial(request_text, client)) == messages
    assert sorted(server.request_texts) == sorted(messages)
    with single_slot, pytest.raises(ChatError, match="timed out"):
        request_text(client)


def test_validate_connection_sends_short_request_if_lookup_rejects_key(start_chat_server):
    server = start_chat_server()
    server.model_lookup_response = create_error_response(
        401, "authentication_error", "Invalid bearer token"
    )
    create_client(server.url).validate_connection()
    assert len(server.requests) == 1
    assert len(server.request_texts[0]) < 20


def test_validate_connection_with_unreachable_server_raises_chat_error(start_chat_server):
    start_chat_server()
    with socket.socket() as idle_socket:
        idle_socket.bind(("127.0.0.1", 0))  # The port is reserved, but nothing listens on it.
        client = create_client(f"http://127.0.0.1:{idle_socket.getsockname()[1]}/v1")
        with pytest.raises(ChatError, match="cannot be reached"):
            client.validate_connection()


def test_client_with_malformed_api_key_raises_api_key_error(start_chat_server, monkeypatch):
    server = start_chat_server()
    monkeypatch.setenv("OPENAI_API_KEY", "“sk-pasted”")
    with pytest.raises(ApiKeyError, match="invalid character"):
        create_client(server.url)


@pytest.mark.parametrize("message", ["context deadline exceeded", "context canceled"])
def test_gateway_error_that_mentions_context_is_reported_by_status(start_chat_server, message):
    response = create_error_response(504, "timeout", message, headers={"Retry-After": "0.01"})
    server = start_chat_server(lambda text: response)
    with pytest.raises(ChatError, match=f"HTTP 504.*{message}") as raised:
        request_text(create_client(server.url))
    assert "too small a context" not in str(raised.value)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("context_length_exceeded", "Please reduce the length of the messages."),
        ("invalid_request_error", "This model's maximum context length is 2048 tokens."),
        ("invalid_request_error", "The request exceeds the available context size."),
        ("invalid_request_error", "Your input exceeds the context window of this model."),
        ("server_error", "Context size has been exceeded."),
    ],
)
def test_context_overflow_is_reported_as_small_context(start_chat_server, code, message):
    server = start_chat_server(lambda text: create_error_response(400, code, message))
    with pytest.raises(ChatError, match="too small a context"):
        request_text(create_client(server.url))


@pytest.mark.parametrize("status", [400, 422])
@pytest.mark.parametrize(
    ("should_reject", "expected_parameters"),
    [
        (lambda request: request.get("reasoning_effort") == "none", (False, "low")),
        (lambda request: "reasoning_effort" in request, (False, None)),
        (lambda request: "store" in request, (None, "none")),
        (lambda request: "store" in request or "reasoning_effort" in request, (None, None)),
    ],
)
def test_unexplained_rejection_omits_only_unsupported_parameters(
    start_chat_server, status, should_reject, expected_parameters
):
    server = start_chat_server()
    reject_requests(server, should_reject, create_google_error(status, INVALID_ARGUMENT_MESSAGE))
    client = create_client(server.url)
    assert request_text(client) == EXPECTED_REPLY

    server.requests.clear()
    request_text(client, "Another message.")
    (request,) = server.requests
    assert (request.get("store"), request.get("reasoning_effort")) == expected_parameters


@pytest.mark.parametrize("status", [400, 403, 413, 422])
def test_lasting_rejection_advises_no_rerun_and_keeps_parameters(start_chat_server, status):
    server = start_chat_server(lambda text: create_google_error(status, INVALID_ARGUMENT_MESSAGE))
    client = create_client(server.url)
    with pytest.raises(ChatError, match=INVALID_ARGUMENT_MESSAGE) as raised:
        request_text(client)
    assert "Run again" not in raised.value.hint

    server.editor = strip_fillers
    request_text(client)
    assert server.requests[-1]["store"] is False


def test_unexplained_rejection_never_changes_requested_effort(start_chat_server):
    server = start_chat_server(lambda text: create_google_error(400, INVALID_ARGUMENT_MESSAGE))
    with pytest.raises(ChatError, match="--effort"):
        request_text(create_client(server.url, reasoning_effort="high"))
    assert {request["reasoning_effort"] for request in server.requests} == {"high"}


def test_validate_connection_accepts_model_that_only_lookup_denies(start_chat_server):
    server = start_chat_server(models={"openai/gpt-oss-120b"})
    create_client(server.url, model="openai/gpt-oss-120b").validate_connection()
    assert server.request_paths == ["/v1/models/openai%2Fgpt-oss-120b", "/v1/chat/completions"]


@pytest.mark.parametrize(
    ("status", "message", "expected_cause"),
    [
        (400, "API key not valid. Please pass a valid API key.", "rejected the API key"),
        (400, "API key expired. Please renew the API key.", "rejected the API key"),
        (400, "Incorrect API key provided: xa***cd.", "rejected the API key"),
        (403, "Your API key was reported as leaked.", "rejected the API key"),
        (400, "Your credit balance is too low to access the API.", "quota is used up"),
        (403, "Your team doesn't have any credits yet.", "quota is used up"),
        (429, "Insufficient balance. Please recharge.", "quota is used up"),
        (400, "You have reached your specified API usage limits.", "quota is used up"),
    ],
)
@pytest.mark.parametrize("does_lookup_fail", [False, True])
def test_validate_connection_recognizes_key_and_credit_errors_by_words(
    start_chat_server, status, message, expected_cause, does_lookup_fail
):
    response = create_google_error(status, message)
    server = start_chat_server(lambda text: response)
    if does_lookup_fail:
        server.model_lookup_response = response
    with pytest.raises(ChatError, match=expected_cause) as raised:
        create_client(server.url).validate_connection(should_request_reply=not does_lookup_fail)
    assert "Run again" not in raised.value.hint


@pytest.mark.parametrize(
    "message",
    [
        "Rate limit exceeded: free-models-per-day. Add 10 credits to unlock more requests.",
        "You exceeded your current quota, please check your plan and billing details.",
    ],
)
def test_rate_limit_that_mentions_payment_is_awaited(start_chat_server, message):
    limiting_editors = [lambda text: create_google_error(429, message)] * 3
    server = start_chat_server(create_sequential_editor(*limiting_editors, strip_fillers))
    assert request_text(create_client(server.url)) == EXPECTED_REPLY


def test_validate_connection_tolerates_server_error_but_checks_again(start_chat_server):
    server = start_chat_server(lambda text: create_google_error(503, "Overloaded."))
    create_client(server.url).validate_connection(should_request_reply=True)

    server.requests.clear()
    server.editor = strip_fillers
    for _ in range(2):
        create_client(server.url).validate_connection(should_request_reply=True)
    assert len(server.requests) == 1
