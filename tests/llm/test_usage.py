"""Test that every request of a run is estimated beforehand and counted afterwards."""

import json
import re

import msgspec
import pytest

from helpers.chat_server import (
    RawResponse,
    create_cut_checker,
    create_deleting_editor,
    create_error_response,
    create_sequential_editor,
    strip_fillers,
)
from helpers.edit_cases import assert_edit, parse_marked_transcript
from helpers.synthetic_text import generate_sentences
from tightcut.llm.client import ChatClient, ChatSettings
from tightcut.llm.usage import ChatUsage, measure_chat_usage
from tightcut.run.config import load_settings
from tightcut.service.operations import tighten_transcript_file


def create_client(server):
    """Return a client for `server`."""
    return ChatClient(ChatSettings(model="small", base_url=server.url))


def test_key_test_retries_and_cached_replies_are_counted(start_chat_server):
    server_error = create_error_response(500, "failed", headers={"Retry-After": "0.01"})
    server = start_chat_server(
        create_sequential_editor(strip_fillers, lambda text: server_error, strip_fillers)
    )
    with measure_chat_usage() as meter:
        create_client(server).validate_connection(should_request_reply=True)
        for _ in range(2):
            create_client(server).request_reply("x" * 40, "y" * 40)
    assert len(server.requests) == 3
    assert meter.total == ChatUsage(
        "small", requests=3, replies=2, cached_replies=1, prompt_tokens=26, reply_tokens=11
    )
    assert meter.total.format_note().endswith("2 new, 1 from the cache. Failed requests: 1.")


def test_tokens_are_estimated_if_server_counts_none(start_chat_server):
    choice = {"finish_reason": "stop", "message": {"content": "z" * 40}}
    server = start_chat_server(lambda text: RawResponse(200, json.dumps({"choices": [choice]})))
    with measure_chat_usage() as meter:
        create_client(server).request_reply("x" * 40, "y" * 40)
    assert "used about 30 tokens (20 in, 10 out)" in meter.total.format_note()


def test_summary_counts_edit_target_and_chapter_requests(start_chat_server, tmp_path):
    server = start_chat_server()
    transcript_path = tmp_path / "words.json"
    transcript = parse_marked_transcript(" ".join(generate_sentences(20)))
    transcript_path.write_bytes(msgspec.json.encode(transcript))
    settings = load_settings(chapters=True, target=10)
    summary = tighten_transcript_file(transcript_path, [], settings).summary
    assert summary.chat_usage.requests == len(server.requests) == 3
    assert summary.chat_usage.format_note() in summary.notes

    offline_settings = load_settings(offline=True)
    assert tighten_transcript_file(transcript_path, [], offline_settings).chat_usage is None


def test_estimate_precedes_requests_and_is_near_usage(start_chat_server, notifications):
    sentences = generate_sentences(120)
    asides = sentences[::8]
    delete_asides = create_deleting_editor(*asides)
    notification_counts = []

    def edit_text(text):
        notification_counts.append(len(notifications))
        return delete_asides(text)

    server = start_chat_server(edit_text, checker=create_cut_checker())
    marked = " ".join(f"[{sentence}]" if sentence in asides else sentence for sentence in sentences)
    with measure_chat_usage() as meter:
        assert_edit(marked, base_url=server.url)
    assert set(notification_counts) == {1}
    estimate = int(re.search(r"about ([\d,]+) tokens", notifications[0])[1].replace(",", ""))
    token_count = meter.total.prompt_tokens + meter.total.reply_tokens
    assert estimate == pytest.approx(token_count, rel=0.3)

    assert_edit(marked, base_url=server.url)
    assert "cache" in notifications[1]
