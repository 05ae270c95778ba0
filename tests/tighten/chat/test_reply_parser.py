"""Test how the reply to an edit request is interpreted, through the SDK over HTTP."""

import re

import pytest

from helpers.chat_server import StubReply, create_cut_checker, strip_fillers
from helpers.edit_cases import MARKED_TEXT_WITH_FILLER, assert_edit
from helpers.synthetic_text import FLUENT_TEXT, generate_sentences, generate_text_with_fillers
from tightcut.tighten.chat.editor import UnusableReplyError


@pytest.mark.parametrize(
    "reply_format",
    [
        "Here's the tightened transcript:\n\n{}",
        "Sure! So, here it is: {}",
        "```text\n{}\n```",
        '"{}"\n\nI removed the um at the start, so it flows better. Anything else?',
        "<think>Um, the user wants the fillers gone.</think>\n{}",
    ],
)
def test_commentary_around_reply_is_ignored(start_chat_server, reply_format):
    server = start_chat_server(lambda text: reply_format.format(strip_fillers(text)))
    edit = assert_edit(MARKED_TEXT_WITH_FILLER, base_url=server.url)
    assert len(server.requests) == 1
    assert edit.spellings == {}
    assert edit.word_flags == ()


def test_short_reply_of_whole_sentences_is_not_a_summary(start_chat_server):
    sentences = re.split(r"(?<=\.) ", FLUENT_TEXT)
    marked_parts = []
    for seed, sentence in enumerate(sentences):
        aside = " ".join(generate_sentences(4, seed))
        marked_parts.append(f"[{aside}] {sentence}")
    server = start_chat_server(lambda text: FLUENT_TEXT, checker=create_cut_checker())
    assert_edit(" ".join(marked_parts), base_url=server.url)


def test_corrected_spelling_is_stored_for_captions(start_chat_server):
    server = start_chat_server(lambda text: f"We deploy it on Kubernetes. {FLUENT_TEXT}")
    edit = assert_edit(f"We deploy it on cooper netties. {FLUENT_TEXT}", base_url=server.url)
    assert edit.spellings == {4: "Kubernetes.", 5: ""}


@pytest.mark.parametrize(
    ("transcribed", "corrected", "expected_spellings"),
    [
        ("Shavon Keo", "Siobhán Keogh", {2: "Siobhán Keogh", 3: ""}),
        ("dash f", "-f", {2: "-f", 3: ""}),
        ("dot dot slash dot dot", "../..", {2: "../..", 3: "", 4: "", 5: "", 6: ""}),
        ("the cheap paint", "the budget emulsion", {}),
        ("fifteen nails", "fifty nails", {}),
    ],
)
def test_correction_is_accepted_only_if_phonetically_equivalent(
    start_chat_server, transcribed, corrected, expected_spellings
):
    server = start_chat_server(lambda text: f"We need {corrected} here. {FLUENT_TEXT}")
    edit = assert_edit(f"We need {transcribed} here. {FLUENT_TEXT}", base_url=server.url)
    assert edit.spellings == expected_spellings


def test_reply_to_request_that_server_truncated_is_unusable(start_chat_server):
    def omit_start(text):
        return StubReply(text[text.index(". ", 900) :], prompt_tokens=300)

    server = start_chat_server(omit_start)
    with pytest.raises(UnusableReplyError, match="part of the request"):
        assert_edit(generate_text_with_fillers(50), base_url=server.url, style="tight")
