"""Test takes that are too far apart for one edit request."""

import pytest

from helpers.chat_server import create_cut_checker, create_keep_checker
from helpers.edit_cases import assert_edit, get_flag_kinds, parse_marked_transcript, run_tightening
from helpers.synthetic_text import FLUENT_TEXT, generate_sentences
from tightcut.schema.settings import TighteningSettings

ORIGINAL_LINE = "The full course costs ninety dollars, with every lesson included."
PICKUP_LINE = ORIGINAL_LINE.replace("ninety", "sixty")
ANNOUNCEMENT = "I got the price wrong earlier, so here is that line."


def format_output_text(transcript, edit):
    """Return the words of `transcript` that `edit` keeps, in play order."""
    blocks = edit.block_order or [range(len(transcript.words))]
    kept_indices = [index for block in blocks for index in block if index not in edit.deletions]
    return " ".join(transcript.words[index].text for index in kept_indices)


@pytest.mark.parametrize("gap_sentence_count", [6, 400])
def test_announced_pickup_replaces_original_line(start_chat_server, gap_sentence_count):
    middle = " ".join(generate_sentences(gap_sentence_count))
    ending = "Thanks for watching."
    transcript = parse_marked_transcript(
        f"{FLUENT_TEXT} {ORIGINAL_LINE} {middle} ~ {ANNOUNCEMENT} ~ {PICKUP_LINE} ~ {ending}"
    )
    server = start_chat_server(
        lambda text: text.replace(ANNOUNCEMENT, ""), checker=create_cut_checker()
    )
    edit = run_tightening(transcript, TighteningSettings(base_url=server.url))

    assert format_output_text(transcript, edit) == f"{FLUENT_TEXT} {PICKUP_LINE} {middle} {ending}"
    assert "moved" in get_flag_kinds(edit)
    check_text = next(text for text in server.request_texts if f"⟦{ORIGINAL_LINE}⟧" in text)
    assert PICKUP_LINE in check_text


@pytest.mark.slow
@pytest.mark.parametrize("checker", [None, create_keep_checker()])
def test_unconfirmed_distant_repeat_is_neither_cut_nor_moved(start_chat_server, checker):
    server = start_chat_server(checker=checker)
    middle = " ".join(generate_sentences(400))
    edit = assert_edit(f"{ORIGINAL_LINE} {middle} {ORIGINAL_LINE}", base_url=server.url)
    assert server.checked_passages == [ORIGINAL_LINE]
    assert edit.block_order == ()
    assert edit.word_flags == ()


def test_distant_repeat_by_other_speaker_is_not_a_pickup(start_chat_server):
    server = start_chat_server(checker=create_cut_checker())
    middle = " ".join(generate_sentences(400))
    assert_edit(f"{ORIGINAL_LINE} {middle} | {PICKUP_LINE}", base_url=server.url)
