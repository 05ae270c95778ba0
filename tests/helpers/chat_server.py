"""A stub Chat Completions server on loopback, for tests and benchmarks that use the real SDK.

    with StubChatServer(strip_fillers) as server:
        run_tightcut("talk.mp4", env=os.environ | server.environment)

An editor is a function that takes the last message of a request, and returns the reply's text, a
`StubReply` or a `RawResponse`. A checker is the same kind of function for check requests.
"""

import json
import re
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tightcut.support import progress

API_KEY = "sk-test-0123456789abcdef"
POLL_INTERVAL_S = 0.01  # How soon a server notices that it is shut down.

_CHARACTERS_PER_TOKEN = 4


@dataclass
class StubReply:
    """The fields of a successful completion. `prompt_tokens` overrides the reported usage."""

    text: str | None
    finish_reason: str = "stop"
    refusal: str | None = None
    prompt_tokens: int | None = None


@dataclass
class RawResponse:
    """An HTTP response that the server sends unchanged."""

    status: int
    body: str
    headers: dict = field(default_factory=dict)


@pytest.fixture
def start_chat_server(monkeypatch):
    """Provide a function that starts a StubChatServer and points the OPENAI_ variables at it."""
    with ExitStack() as servers:

        def start_server(*args, **options):
            server = servers.enter_context(StubChatServer(*args, **options))
            for name, value in server.environment.items():
                monkeypatch.setenv(name, value)
            return server

        yield start_server


@pytest.fixture
def notifications():
    """Provide a list that collects the messages shown to the user."""
    messages = []
    listener = progress.ProgressListener()
    listener.notify_user = messages.append
    with progress.use_listener(listener):
        yield messages


def create_error_response(status, code, message="It failed.", param=None, headers=None):
    """Return a response with `status` and `headers`, and an error body in OpenAI's format."""
    error = {"message": message, "type": code, "code": code, "param": param}
    return RawResponse(status, json.dumps({"error": error}), headers or {})


def strip_fillers(text):
    """Return `text` without "um" and "uh". This is the default editor."""
    return re.sub(r"(?i)\b(um|uh)\b[,.]? ?", "", text)


def find_marked_passages(text):
    """Return the passages that the check request `text` marks."""
    return re.findall("⟦(.*?)⟧", text, re.DOTALL)


def create_cut_checker(is_cut=lambda passage: True):
    """Return a checker that answers CUT for each passage that satisfies `is_cut`, or else KEEP."""

    def check_passages(text):
        passages = find_marked_passages(text)
        return "\n".join("CUT" if is_cut(passage) else "KEEP" for passage in passages)

    return check_passages


def create_keep_checker():
    """Return a checker that answers KEEP for every passage."""
    return create_cut_checker(lambda passage: False)


def create_deleting_editor(*passages):
    """Return an editor that deletes `passages` and all fillers."""

    def delete_passages(text):
        for passage in passages:
            text = text.replace(passage, "")
        return strip_fillers(text)

    return delete_passages


def create_sequential_editor(*editors):
    """Return an editor that uses each of `editors` once, and then the last one repeatedly."""
    remaining_editors = list(editors)

    def call_next_editor(text):
        editor = remaining_editors.pop(0) if len(remaining_editors) > 1 else remaining_editors[0]
        return editor(text)

    return call_next_editor


class StubChatServer(ThreadingHTTPServer):
    """A server that records its requests. It runs on a thread while it is used as a context.

    Attributes:
        editor: Answers chat requests.
        delay_s: The seconds to wait before each reply.
        models: The model names that exist, or None to accept any.
        checker: Answers check requests. If it is None, the editor does.
        accepted_keys: The valid API keys.
        received_keys: The API keys that were sent.
        header_values: The values of all request headers.
        requests: The decoded body of each chat request.
        request_paths: The path of every request, including model lookups.
        model_lookup_response: A RawResponse to send instead of a model's details, or None.
        url: The base URL.
        environment: The variables that make tightcut use this server.
    """

    request_queue_size = 64

    def __init__(self, editor=strip_fillers, delay_s=0.0, models=None, checker=None):
        super().__init__(("127.0.0.1", 0), _ChatRequestHandler)
        self.editor = editor
        self.delay_s = delay_s
        self.models = models
        self.checker = checker
        self.accepted_keys = {API_KEY}
        self.received_keys = set()
        self.header_values = set()
        self.requests = []
        self.request_paths = []
        self.model_lookup_response = None
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.environment = {"OPENAI_API_KEY": API_KEY, "OPENAI_BASE_URL": self.url}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(POLL_INTERVAL_S,), daemon=True).start()
        return self

    def __exit__(self, *exception_info):
        self.shutdown()
        self.server_close()

    @property
    def system_prompts(self):
        """The first message of each chat request."""
        return [request["messages"][0]["content"] for request in self.requests]

    @property
    def request_texts(self):
        """The last message of each chat request."""
        return [request["messages"][-1]["content"] for request in self.requests]

    @property
    def checked_passages(self):
        """The marked passages of all check requests."""
        return [passage for text in self.request_texts for passage in find_marked_passages(text)]


class _ChatRequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        model = self.path.rpartition("/")[2]
        details = RawResponse(200, json.dumps({"id": model, "object": "model"}))
        error_response = self._authorize_request(model)
        self._send_response(error_response or self.server.model_lookup_response or details)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        error_response = self._authorize_request(request["model"])
        self._send_response(error_response or self._answer_request(request))

    def log_message(self, *args):
        pass

    def _authorize_request(self, model):
        """Record the request, and return an error response if its key or `model` is invalid."""
        self.server.request_paths.append(self.path)
        self.server.header_values.update(self.headers.values())
        key = self.headers.get("Authorization", "").removeprefix("Bearer ")
        self.server.received_keys.add(key)
        if key not in self.server.accepted_keys:
            message = f"Incorrect API key provided: {key}."
            return create_error_response(401, "invalid_api_key", message)
        if self.server.models is not None and model not in self.server.models:
            message = f"The model `{model}` does not exist."
            return create_error_response(404, "model_not_found", message)
        return None

    def _answer_request(self, request):
        """Return the RawResponse that the server's editor or checker gives for `request`."""
        time.sleep(self.server.delay_s)
        text = request["messages"][-1]["content"]
        if self.server.checker and "⟦" in text:
            reply = self.server.checker(text)
        else:
            reply = self.server.editor(text)
        if isinstance(reply, RawResponse):
            return reply
        if not isinstance(reply, StubReply):
            reply = StubReply(reply)
        return RawResponse(200, json.dumps(_create_completion(request, reply)))

    def _send_response(self, response):
        body = response.body.encode()
        default_headers = {"Content-Type": "application/json", "Content-Length": len(body)}
        with suppress(ConnectionError):  # An interrupted client has closed the connection.
            self.send_response(response.status)
            for name, value in (default_headers | response.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)


def _create_completion(request, reply):
    """Return the JSON object that answers `request` with the StubReply `reply`."""
    request_length = sum(len(message["content"]) for message in request["messages"])
    prompt_tokens = reply.prompt_tokens or request_length // _CHARACTERS_PER_TOKEN
    completion_tokens = len(reply.text or "") // _CHARACTERS_PER_TOKEN
    message = {"role": "assistant", "content": reply.text, "refusal": reply.refusal}
    return {
        "id": "chatcmpl-test",
        "object": "chat.completion",
        "created": 0,
        "model": request["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": reply.finish_reason}],
        "usage": {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": completion_tokens,
            "total_tokens": prompt_tokens + completion_tokens,
        },
    }
