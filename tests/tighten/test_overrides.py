"""Test --keep and --cut."""

import pytest

from helpers.edit_cases import assert_edit, parse_marked_transcript, run_tightening
from helpers.synthetic_text import FLUENT_TEXT
from tightcut.errors import InvalidOptionError
from tightcut.schema.settings import TighteningSettings


def test_keep_and_cut_apply_to_every_occurrence():
    marked = "Um, well, [like and subscribe.] It is [uh] fine. [Like, and SUBSCRIBE!]"
    edit = assert_edit(marked, keep=("um well",), cut=("like and subscribe",))
    assert {edit.deletions[index] for index in edit.forced_indices} == {"manual"}
    assert len(edit.forced_indices) == 6


def test_cut_removes_possessives_and_flags_other_forms():
    marked = "[Rebecca] said that [Rebecca’s] dog met Rebekah, the Rebeccas and Rebecca-Ann."
    edit = assert_edit(marked, cut=("Rebecca",))
    assert [(*flag.word_range, flag.kind) for flag in edit.word_flags] == [
        (6, "text"),
        (8, "text"),
        (10, "text"),
    ]


def test_cut_matches_name_that_occurs_only_as_possessive():
    assert_edit("This is [Ann Miller's] dog.", cut=("Ann Miller",))


def test_cut_leaves_contractions():
    edit = assert_edit("[Don] says [it] works, but it's late and we don't.", cut=("don", "it"))
    assert not edit.word_flags


def test_word_matched_by_keep_and_cut_is_kept():
    assert_edit("[Please] like [this.] Bye.", keep=("like",), cut=("please like this",))


@pytest.mark.parametrize("option_name", ["keep", "cut"])
@pytest.mark.parametrize(
    ("phrase", "expected_hint"),
    [("lay six concrete blocks", '"Lay six concrete.*" at 0:05'), ("zebra", "Nothing like it")],
)
def test_phrase_without_exact_match_raises_invalid_option_before_any_request(
    start_chat_server, option_name, phrase, expected_hint
):
    server = start_chat_server()
    settings = TighteningSettings(base_url=server.url, **{option_name: (phrase,)})
    with pytest.raises(InvalidOptionError, match=f"--{option_name} .*{expected_hint}"):
        run_tightening(parse_marked_transcript(FLUENT_TEXT), settings)
    assert not server.requests


def test_cut_passes_over_removed_words():
    marked = "We want [more uh elegant the the workflows.] More tools, elegant workflows."
    assert_edit(marked, cut=("more elegant the workflows",))


def test_keep_leaves_removed_words_inside_phrase_removed():
    edit = assert_edit("We want more [uh] elegant workflows.", keep=("more elegant workflows",))
    assert edit.protected_indices == {2, 4, 5}


def test_cut_matches_phrase_with_some_of_its_removed_words():
    assert_edit("So [um we want uh more tools.] Yes.", cut=("um we want more tools",))


def test_cut_does_not_pass_over_kept_words():
    with pytest.raises(InvalidOptionError, match="not in the transcript"):
        assert_edit("We want more very elegant workflows.", cut=("more elegant workflows",))
