"""Test whole edits through the SDK over HTTP: requests, caching, interruption and bad replies."""

import json
import os
import random
import re
import signal
import subprocess
import sys
import threading

import msgspec
import pytest

from helpers.chat_server import (
    RawResponse,
    StubReply,
    create_error_response,
    create_sequential_editor,
    strip_fillers,
)
from helpers.common import require_shared_path
from helpers.edit_cases import (
    MARKED_TEXT_WITH_FILLER,
    assert_edit,
    find_removed_content_words,
    get_flag_kinds,
    parse_marked_transcript,
    try_tightening,
)
from helpers.synthetic_text import FLUENT_TEXT, generate_sentences, generate_text_with_fillers
from tightcut.errors import ChatError
from tightcut.llm.usage import measure_chat_usage
from tightcut.schema.settings import TighteningSettings
from tightcut.support.cache import use_cache
from tightcut.tighten.chat.editor import UnusableReplyError

LONG_MARKED_TEXT = generate_text_with_fillers(150)
MIDDLE_SENTENCE = generate_sentences(150)[75]

FAULTY_EDITORS = {
    "cut off": lambda text: StubReply(truncate_text(text, 0.6), finish_reason="length"),
    "cut off silently": lambda text: truncate_text(text, 0.6).rstrip("."),
    "empty": lambda text: "",
    "null": lambda text: StubReply(None),
    "refusal": lambda text: StubReply(None, refusal="No."),
    "refusal in words": lambda text: "I'm sorry, but I can't help with that request.",
    "filtered": lambda text: StubReply(text, finish_reason="content_filter"),
    "filtered request": lambda text: create_error_response(400, "content_filter"),
    "tool call": lambda text: StubReply(None, finish_reason="tool_calls"),
    "looping": lambda text: truncate_text(text, 0.5) + " and so it goes" * 6,
    "summary": lambda text: "The speaker explains how to put up a wooden outbuilding in steps.",
    "keywords": lambda text: " ".join(word for word in text.split() if len(word) > 4),
    "translation": lambda text: "Heute bauen wir einen Schuppen aus Holz. Zuerst kommt der Boden.",
    "answer": lambda text: "Yes! A garden shed is a great project. Let me know if you need a plan.",
    "web page": lambda text: RawResponse(
        200, "<html>Sign in</html>", {"Content-Type": "text/html"}
    ),
    "no choices": lambda text: RawResponse(200, "{}"),
}


def truncate_text(text, kept_ratio):
    """Return the first `kept_ratio` of the words of `text`."""
    words = text.split(" ")
    return " ".join(words[: int(len(words) * kept_ratio)])


def create_partly_faulty_editor(error_name):
    """Return an editor that has the error `error_name` only for chunks with MIDDLE_SENTENCE."""

    def edit_text(text):
        editor = FAULTY_EDITORS[error_name] if MIDDLE_SENTENCE in text else strip_fillers
        return editor(text)

    return edit_text


def create_span_dropping_editor(start_ratio, length_ratio):
    """Return an editor that drops `length_ratio` of the words, at least 20, from `start_ratio`."""

    def drop_span(text):
        words = text.split()
        start_index = int(start_ratio * (len(words) - 20))
        stop_index = start_index + max(20, int(length_ratio * len(words)))
        return " ".join(words[:start_index] + words[stop_index:])

    return drop_span


def test_edit_sends_only_text_and_reports_host_and_usage(start_chat_server, notifications):
    server = start_chat_server()
    with measure_chat_usage() as meter:
        edit = assert_edit(MARKED_TEXT_WITH_FILLER, base_url=server.url, model="small")
    (request,) = server.requests
    assert request.keys() == {"model", "messages", "store", "reasoning_effort"}
    assert request["model"] == "small"
    assert request["store"] is False
    assert server.request_texts == [f"Um, {FLUENT_TEXT}"]
    assert len(notifications) == 1
    assert f"127.0.0.1:{server.server_port}" in notifications[0]
    assert re.search(r"used [1-9][\d,]* tokens", meter.total.format_note())
    assert edit.deletions == {0: "filler"}


def test_edit_with_effort_setting_sends_that_effort(start_chat_server):
    server = start_chat_server()
    assert_edit(MARKED_TEXT_WITH_FILLER, base_url=server.url, effort="high")
    assert [request["reasoning_effort"] for request in server.requests] == ["high"]


@pytest.mark.slow
def test_edit_after_failed_run_reuses_cached_replies(start_chat_server):
    marked = generate_text_with_fillers(200)
    quota_error = create_error_response(429, "insufficient_quota")
    server = start_chat_server(
        create_sequential_editor(strip_fillers, strip_fillers, lambda text: quota_error)
    )
    with pytest.raises(ChatError, match=r"quota.*Add credit"):
        assert_edit(marked, base_url=server.url)

    server.editor = strip_fillers
    with measure_chat_usage() as meter:
        assert_edit(marked, base_url=server.url)
    assert "2 from the cache" in meter.total.format_note()

    server.requests.clear()
    with measure_chat_usage() as meter:
        assert_edit(marked, base_url=server.url)
    assert "used 0 tokens" in meter.total.format_note()
    assert not server.requests

    with use_cache(False):
        assert_edit(marked, base_url=server.url)
    assert server.requests


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
def test_sigint_exits_without_waiting_for_reply(start_chat_server, tmp_path):
    request_received = threading.Event()
    process_exited = threading.Event()

    def block_until_exit(text):
        request_received.set()
        process_exited.wait(60)
        return text

    def reset_sigint_handler():
        # A shell starts background jobs with SIGINT ignored.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    start_chat_server(block_until_exit)
    transcript = parse_marked_transcript(MARKED_TEXT_WITH_FILLER)
    (tmp_path / "words.json").write_bytes(msgspec.json.encode(transcript))
    command = [sys.executable, "-m", "tightcut", "tighten", "words.json", "-o", "plan.json"]
    with subprocess.Popen(
        command, cwd=tmp_path, stderr=subprocess.PIPE, preexec_fn=reset_sigint_handler
    ) as process:
        assert request_received.wait(40)
        process.send_signal(signal.SIGINT)
        _, stderr = process.communicate(timeout=15)
    process_exited.set()
    assert b"Traceback" not in stderr
    assert not (tmp_path / "plan.json").exists()


@pytest.mark.parametrize("error_name", FAULTY_EDITORS)
def test_unusable_reply_is_requested_once_more(start_chat_server, error_name):
    server = start_chat_server(create_sequential_editor(FAULTY_EDITORS[error_name], strip_fillers))
    edit = assert_edit(MARKED_TEXT_WITH_FILLER, base_url=server.url)
    assert not edit.word_flags
    assert len(server.requests) == 2


@pytest.mark.parametrize("style", ["standard", "tight"])
@pytest.mark.parametrize("error_name", FAULTY_EDITORS)
def test_edit_without_usable_reply_raises_and_caches_nothing(start_chat_server, error_name, style):
    server = start_chat_server(FAULTY_EDITORS[error_name])
    with pytest.raises(UnusableReplyError, match="--offline"):
        assert_edit(MARKED_TEXT_WITH_FILLER, base_url=server.url, style=style)
    edit_request_texts = [text for text in server.request_texts if "⟦" not in text]
    assert len(edit_request_texts) == 2
    server.editor = strip_fillers
    assert_edit(MARKED_TEXT_WITH_FILLER, base_url=server.url, style=style)


@pytest.mark.parametrize("error_name", ["cut off", "empty", "looping", "translation", "keywords"])
@pytest.mark.slow
def test_chunk_without_usable_reply_gets_offline_edit(start_chat_server, error_name):
    server = start_chat_server(create_partly_faulty_editor(error_name))
    edit = assert_edit(LONG_MARKED_TEXT, base_url=server.url)
    assert get_flag_kinds(edit) == {"offline"}
    assert "offline edit" in edit.notes[0]


def test_chunk_without_usable_reply_is_requested_again_by_next_run(start_chat_server):
    server = start_chat_server(create_partly_faulty_editor("web page"))
    first_edit = assert_edit(LONG_MARKED_TEXT, base_url=server.url)
    assert get_flag_kinds(first_edit) == {"offline"}

    server.editor = strip_fillers
    server.requests.clear()
    second_edit = assert_edit(LONG_MARKED_TEXT, base_url=server.url)
    assert not second_edit.word_flags
    assert all(MIDDLE_SENTENCE in text for text in server.request_texts)


def test_recorded_replies_of_small_models_remove_no_content(start_chat_server):
    samples = json.loads(require_shared_path("cases/small_model_replies.json").read_text("utf-8"))
    usable_count = 0
    for sample in samples:
        reply = StubReply(sample["reply"], sample["finish_reason"])
        server = start_chat_server(lambda text, reply=reply: reply)
        transcript = parse_marked_transcript(sample["input"])
        edit = try_tightening(transcript, TighteningSettings(base_url=server.url))
        if edit is None:
            continue
        usable_count += 1
        assert 0 < len(edit.deletions) < 0.3 * len(transcript.words)
        if len(sample["reply"]) < 0.6 * len(sample["input"]):
            assert find_removed_content_words(transcript, edit) == []
    assert usable_count >= 4


def test_reply_that_omits_random_long_span_removes_nothing(start_chat_server):
    transcript = parse_marked_transcript(" ".join(generate_sentences(80)))
    server = start_chat_server()
    settings = TighteningSettings(base_url=server.url)
    rng = random.Random(0)
    usable_count = 0
    for _ in range(10):
        server.editor = create_span_dropping_editor(rng.random(), rng.uniform(0.1, 1))
        with use_cache(False):
            edit = try_tightening(transcript, settings)
        if edit is not None:
            assert not edit.deletions
            usable_count += 1
    assert usable_count >= 5
