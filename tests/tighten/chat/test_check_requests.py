"""Test which passages a check request marks, and what it shows around them."""

import re

import pytest

from helpers.chat_server import (
    create_cut_checker,
    create_deleting_editor,
    create_keep_checker,
    strip_fillers,
)
from helpers.edit_cases import assert_edit, strip_brackets
from helpers.synthetic_text import FLUENT_TEXT, generate_sentences

CLAUSE_REPEAT = "What I love about the game is the game is pure."
OFF_AIR_TALK = "I think we got that. Can somebody switch the studio lights off?"


@pytest.mark.parametrize("checker", [None, create_keep_checker()])
def test_repeat_that_model_kept_stays_unless_check_cuts_it(start_chat_server, checker):
    server = start_chat_server(checker=checker)
    assert_edit(f"[Um,] {CLAUSE_REPEAT} {FLUENT_TEXT}", base_url=server.url)
    assert server.checked_passages == ["the game is"]


def test_stutter_that_model_kept_is_cut_if_check_confirms_it(start_chat_server):
    server = start_chat_server(checker=create_cut_checker())
    edit = assert_edit(f"[Um, I,] I like it. {FLUENT_TEXT}", base_url=server.url)
    assert server.checked_passages == ["I,"]
    assert edit.deletions == {0: "filler", 1: "stutter"}


def test_fillers_stay_if_instruction_keeps_them(start_chat_server):
    server = start_chat_server(lambda text: text, checker=create_keep_checker())
    assert_edit(f"Um, {FLUENT_TEXT}", base_url=server.url, instruct="keep the ums")


@pytest.mark.parametrize(
    ("checker", "marked"),
    [
        (create_cut_checker(), "[of ~ of at least agentich assisted,]"),
        (create_keep_checker(), "[of] ~ of at least agentich assisted,"),
    ],
)
def test_one_copy_of_stutter_beside_deleted_passage_stays(start_chat_server, checker, marked):
    sentence = "It is the narrow realm, let's say, {} AI-assisted development. " + FLUENT_TEXT
    server = start_chat_server(lambda text: sentence.format("of"), checker=checker)
    assert_edit(sentence.format(marked.replace("[of ~ of", "of ~ [of")), base_url=server.url)


@pytest.mark.parametrize(
    ("marked", "expected_passages"),
    [
        # The offline editor cuts the same words, so they need no check.
        ("~ [no one ~ no one follows] no one follows you", []),
        ("~ [we want to ~ get we want] we want to leave", ["we want to (1.0s) get we want"]),
    ],
)
def test_passage_starts_and_ends_where_attempts_start(start_chat_server, marked, expected_passages):
    text = re.sub(r"[.,]", "", f"{FLUENT_TEXT.lower()} {marked} without a good reason")
    reply = re.sub(r"~ \[.*\]", "", text)
    server = start_chat_server(lambda text: reply, checker=create_cut_checker())
    assert_edit(text, base_url=server.url)
    assert server.checked_passages == expected_passages


def test_every_check_shows_speech_as_spoken_with_other_cuts_marked(start_chat_server):
    sentences = generate_sentences(60)
    asides = sentences[1::2]
    marked = " ".join(f"[{sentence}]" if sentence in asides else sentence for sentence in sentences)
    server = start_chat_server(create_deleting_editor(*asides), checker=create_cut_checker())
    assert_edit(marked, base_url=server.url)

    check_texts = [text for text in server.request_texts if "⟦" in text]
    assert len(check_texts) > 1
    for text in check_texts:
        assert re.sub("[⟦⟧{}]", "", text) in strip_brackets(marked)
        assert "{" in text
        unmarked_text = re.sub(r"⟦.*?⟧|\{.*?\}", "", text)
        assert not any(aside in unmarked_text for aside in asides)


def test_takes_in_a_row_are_checked_as_spoken(start_chat_server):
    takes = "Our shop sells bread. ~ The bakery has, the bakery has loaves. ~ You can buy rolls."
    marked = f"{FLUENT_TEXT} [{takes}] ~ We bake every morning."
    reply = f"{FLUENT_TEXT} We bake every morning."
    server = start_chat_server(lambda text: reply, checker=create_cut_checker())
    assert_edit(marked, base_url=server.url)
    assert server.checked_passages == [takes.replace("~", "(1.0s)")]


@pytest.mark.parametrize("off_air_sentence_count", [0, 70])
def test_closing_off_air_talk_is_checked_without_a_second_edit_request(
    start_chat_server, off_air_sentence_count
):
    off_air_sentences = [OFF_AIR_TALK, *generate_sentences(off_air_sentence_count)]
    editor = create_deleting_editor(*off_air_sentences)
    server = start_chat_server(editor, checker=create_cut_checker())
    assert_edit(f"{FLUENT_TEXT} [{' '.join(off_air_sentences)}]", base_url=server.url)
    assert len(set(server.request_texts)) == len(server.requests)


def test_restored_passage_gets_standard_edit(start_chat_server):
    tangent = (
        "[Um,] my uncle, within [the r] the narrow realm of [agentic,] modern farming, grows kale."
    )

    def edit_text(text):
        if "Lay six" in text:
            return FLUENT_TEXT
        return strip_fillers(text).replace("the r the", "the").replace("agentic, ", "")

    checker = create_cut_checker(lambda passage: "uncle" not in passage)
    server = start_chat_server(edit_text, checker=checker)
    marked = FLUENT_TEXT.replace("Lay six", f"{tangent} Lay six")
    assert_edit(marked, base_url=server.url, style="tight")
    assert "rambling" in server.system_prompts[0]
    assert "rambling" not in server.system_prompts[2]


def test_restored_passage_is_not_proposed_twice(start_chat_server):
    server = start_chat_server(create_deleting_editor(OFF_AIR_TALK), checker=create_keep_checker())
    assert_edit(f"{FLUENT_TEXT} {OFF_AIR_TALK}", base_url=server.url)
    assert server.checked_passages == [OFF_AIR_TALK]
