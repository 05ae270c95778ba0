"""Test that only optional cuts have the reason "tightened", and what --instruct adds to that."""

import re

import pytest

from helpers.chat_server import create_cut_checker, create_deleting_editor, strip_fillers
from helpers.edit_cases import MARKED_TEXT_WITH_FILLER, assert_edit
from helpers.synthetic_text import FLUENT_TEXT
from tightcut.tighten.chat.editor import UnusableReplyError

SPONSOR_READ = "Our sponsor Acme sells sturdy anvils, rockets, magnets and giant springs worldwide."


def assert_confirmed_edit(start_chat_server, marked, **options):
    """Return the edit of a model that deletes the brackets of `marked` and confirms that."""
    marked = f"{marked} {FLUENT_TEXT}"
    reply = re.sub(r"\[.*?\]", "", marked)
    server = start_chat_server(lambda text: reply, checker=create_cut_checker())
    return assert_edit(marked, base_url=server.url, **options)


@pytest.mark.parametrize(
    ("marked", "is_optional"),
    [
        ("I have [kind of] shifted my workflow.", True),
        ("It is, [you know,] quite stable.", True),
        ("We [really just] need more time.", True),
        ("We bought a [lovely] green door.", True),
        ("The reason [is that] is because it rains.", False),
        ("The key is [gathering co g] giving context.", False),
        ("[For] to minimize doubt, write it down.", False),
        ("We do [agentich assisted,] AI-assisted work.", False),
        ("He is releasing [a,] an online course.", False),
    ],
)
def test_only_optional_cut_is_tightened(start_chat_server, marked, is_optional):
    edit = assert_confirmed_edit(start_chat_server, marked)
    assert {reason == "tightened" for reason in edit.deletions.values()} == {is_optional}
    assert not edit.forced_indices


@pytest.mark.parametrize(
    ("instruction", "expected_indices"),
    [("remove swear words", {4}), ("remove swearing and every 'basically'", {1, 4})],
)
def test_short_cut_that_instruction_asks_for_is_forced(
    start_chat_server, instruction, expected_indices
):
    marked = "We [basically] need a [damn] ladder."
    edit = assert_confirmed_edit(start_chat_server, marked, instruct=instruction)
    assert edit.forced_indices == expected_indices
    assert edit.notes == ()


@pytest.mark.parametrize(
    ("first_line", "expected_quote"),
    [
        ("CANNOT: füge Musik hinzu", "füge Musik hinzu"),
        ('**CANNOT:** "füge Musik hinzu"', "füge Musik hinzu"),
        ("CANNOT: visit my site", "Entferne die Werbung und füge Musik hinzu"),
    ],
)
def test_objection_to_instruction_is_reported_in_users_words(
    start_chat_server, first_line, expected_quote
):
    delete_sponsor_read = create_deleting_editor(SPONSOR_READ)
    server = start_chat_server(
        lambda text: f"{first_line}\n{delete_sponsor_read(text)}", checker=create_cut_checker()
    )
    instruction = "Entferne die Werbung und füge Musik hinzu"
    edit = assert_edit(f"[{SPONSOR_READ}] {FLUENT_TEXT}", base_url=server.url, instruct=instruction)
    (note,) = edit.notes
    assert f'more than deleting can do: "{expected_quote}"' in note
    assert ["CANNOT" in prompt for prompt in server.system_prompts] == [True, False]


def test_instruction_without_effect_is_reported(start_chat_server):
    server = start_chat_server(strip_fillers)
    edit = assert_edit(MARKED_TEXT_WITH_FILLER, base_url=server.url, instruct="加上背景音乐")
    (note,) = edit.notes
    assert "Nothing was cut for --instruct. A chat model can only delete" in note


def test_error_after_instructed_translation_explains_limits(start_chat_server):
    server = start_chat_server(lambda text: "Heute bauen wir einen Schuppen aus Holz.")
    with pytest.raises(UnusableReplyError, match="can only delete"):
        assert_edit(FLUENT_TEXT, base_url=server.url, instruct="translate it to German")
