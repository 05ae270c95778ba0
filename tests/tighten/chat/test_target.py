"""Test --target."""

import re

import pytest

from helpers.chat_server import create_cut_checker, strip_fillers
from helpers.edit_cases import (
    MARKED_TEXT_WITH_FILLER,
    WORD_INTERVAL_S,
    assert_edit,
    get_flag_kinds,
    parse_marked_transcript,
    run_tightening,
)
from helpers.synthetic_text import FLUENT_TEXT, generate_sentences, generate_text_with_fillers
from tightcut.llm.prompts import estimate_token_count
from tightcut.schema.settings import TighteningSettings


def create_shortening_editor(server, cut_factor):
    """Return an editor for `server` that drops `cut_factor` times the requested ratio of text."""

    def shorten_text(text):
        all_messages = [request["messages"] for request in reversed(server.requests)]
        prompt = next(system["content"] for system, user in all_messages if user["content"] == text)
        match = re.search(r"(\d+)% of it must go", prompt)
        cut_ratio = min(0.95, cut_factor * int(match[1]) / 100) if match else 0
        sentences = re.split(r"(?<=\.) ", strip_fillers(text))
        # The dropped sentences are spread evenly.
        kept_sentences = [
            sentence
            for index, sentence in enumerate(sentences)
            if int((index + 1) * cut_ratio) == int(index * cut_ratio)
        ]
        return " ".join(kept_sentences)

    return shorten_text


@pytest.mark.parametrize(("cut_factor", "target_s"), [(1, 300), (0.5, 240), (2, 360), (1, 60)])
def test_target_is_met_with_outlined_requests_that_fit_context(
    start_chat_server, cut_factor, target_s
):
    server = start_chat_server(checker=create_cut_checker())
    server.editor = create_shortening_editor(server, cut_factor)
    transcript = parse_marked_transcript(generate_text_with_fillers(160))
    edit = run_tightening(transcript, TighteningSettings(base_url=server.url, target=target_s))

    duration_s = WORD_INTERVAL_S * (len(transcript.words) - len(edit.deletions))
    assert duration_s == pytest.approx(target_s, rel=0.05)
    assert "content" in get_flag_kinds(edit)

    shortening_prompt = next(prompt for prompt in server.system_prompts if "must go" in prompt)
    sentences = generate_sentences(160)
    assert any(sentence[:30] in shortening_prompt for sentence in sentences[:20])
    assert any(sentence[:30] in shortening_prompt for sentence in sentences[-20:])

    for prompt, text in zip(server.system_prompts, server.request_texts, strict=True):
        # The reply to an edit request repeats the text, and the reply to a check does not.
        copy_count = 1 if "⟦" in text else 2
        assert estimate_token_count(prompt) + copy_count * estimate_token_count(text) <= 4096


def test_target_does_not_restore_instructed_cuts(start_chat_server):
    advertisement = " ".join(generate_sentences(3))
    server = start_chat_server(
        lambda text: text.replace(advertisement, ""), checker=create_cut_checker()
    )
    marked = f"[{advertisement}] {FLUENT_TEXT}"
    assert_edit(marked, base_url=server.url, instruct="no adverts", target=100)


@pytest.mark.parametrize(("target_s", "reason"), [(10, "did not agree"), (100, "all there is")])
def test_missed_target_is_explained_in_note(start_chat_server, target_s, reason):
    server = start_chat_server()
    edit = assert_edit(MARKED_TEXT_WITH_FILLER, base_url=server.url, target=target_s)
    assert reason in edit.notes[0]


def test_outline_has_only_complete_sentences(start_chat_server):
    server = start_chat_server()
    sentences = generate_sentences(50)
    assert_edit(" ".join(sentences), base_url=server.url, target=30)
    outline = re.findall("(?m)^[->] (.*)", server.system_prompts[-1])
    assert len(outline) > 5
    assert set(outline) <= set(sentences)
