"""Tests of what the offline editor cuts as a retake, and of what it only suggests.

None of these texts is training data of the retake model.
"""

import numpy as np
import pytest
from msgspec.structs import replace

from helpers.edit_cases import assert_edit, parse_marked_transcript, run_tightening
from tightcut.cuts.frame_grid import FrameGrid
from tightcut.cuts.placement import create_cut_plan
from tightcut.schema.plan import SUGGESTED_CUT_FLAG_KINDS
from tightcut.schema.settings import TighteningSettings
from tightcut.service.apply_change import apply_change
from tightcut.service.changes import ResolveFlags
from tightcut.text.words import join_words

# A speaker who restarts this often makes the model ready to cut.
RESTARTS = (
    "[Today we talk about the,] ~ Today we talk about the bakery. ~ "
    "[My guest has been baking for,] ~ My guest has been baking for years. ~ "
)
FIRST_ANSWER = "The thing about our bread is that we mill the flour ourselves every morning."
QUESTION = "And how do you cope with the rent in this part of town?"
SECOND_ANSWER = "The thing about our bread is that people pay more for it."


def assert_unlabeled_edit(marked):
    """Assert that the bracketed words of `marked` are deleted, although no speaker is labeled."""
    expected_indices = assert_edit(marked).deletions.keys()
    transcript = parse_marked_transcript(marked)
    words = tuple(replace(word, speaker=None) for word in transcript.words)
    edit = run_tightening(replace(transcript, words=words), TighteningSettings())
    assert edit.deletions.keys() == expected_indices


@pytest.mark.parametrize(
    "marked",
    [
        "It is done. [Look at this.] ~ Look at this. It shines.",
        "[the channel is about you] ~ ~ ~ the channel is about you not your product",
        "[So, we heat the pan before the oil goes in.] We heat the pan before the oil goes in.",
        "[You were the most... Sorry.] You were the most requested guest this year.",
        "We sand the board until it feels smooth. [We sand the] I think that is all.",
    ],
)
def test_repeated_attempt_is_cut(marked):
    assert_edit(marked)


def test_noun_phrase_that_ends_one_clause_and_starts_the_next_is_kept():
    assert_edit("God created the heavens and the earth, the earth was without form.")


def test_long_sentence_that_quotes_retake_phrase_is_kept():
    assert_edit(
        "One skill is getting comfortable with talking and presenting your thoughts without "
        "saying, oh, no, let me start again, or worrying whether that sounded silly."
    )


def test_drill_is_kept():
    lines = ["Where is the station?", "Turn left at the bank.", "It is very near.", "Many thanks."]
    assert_edit(" ~ ".join(f"{line} ~ {line}" for line in lines))


@pytest.mark.parametrize("pause", ["", "~ ", "~ ~ ~ "])
def test_answer_is_kept_if_answer_to_next_question_starts_alike(pause):
    assert_unlabeled_edit(f"{RESTARTS}| {FIRST_ANSWER} | {QUESTION} | {pause}{SECOND_ANSWER}")


def test_take_before_other_speakers_turn_is_suggested_without_that_turn():
    marked = f"{RESTARTS}{FIRST_ANSWER} | That sounds hard. | ~ {FIRST_ANSWER}"
    edit = assert_edit(marked)
    assert get_suggested_texts(marked, edit) == [FIRST_ANSWER]


def test_cut_crosses_turn_that_asks_for_another_take():
    assert_edit(f"[{FIRST_ANSWER} | Can we do that again?] | ~ {FIRST_ANSWER}")


def get_suggested_texts(marked, edit):
    """Return the text of each flag that `edit` has on the words of `marked`."""
    words = parse_marked_transcript(marked).words
    return [join_words(words[index].text for index in flag.word_range) for flag in edit.word_flags]


@pytest.mark.parametrize(
    ("text_before", "suggested_text", "text_after"),
    [
        ("We work within", "the r", "the narrow realm of software."),
        ("The reason here", "is that", "is because it saves time."),
        ("It is clear", "if I say", "if I ask my wife for bread."),
        ("Then I tell it to", "save this as", "save this audio file as text."),
        ("Hello.", "The big tank holds ten litres.", "~ The big tank holds nine litres."),
    ],
)
def test_accepting_suggestion_cuts_exactly_its_words(text_before, suggested_text, text_after):
    marked = f"{text_before} {suggested_text} {text_after}"
    transcript = parse_marked_transcript(marked)
    plan = create_cut_plan(transcript, assert_edit(marked))
    (flag,) = plan.flags
    assert flag.kind in SUGGESTED_CUT_FLAG_KINDS

    change = ResolveFlags(flag_indices=[0], should_cut=True)
    plan = apply_change(change, plan, None, FrameGrid(np.arange(0, 30, 0.04), has_video=True))
    cut_texts = [word.text for word in plan.words if plan.cut_at(word.middle)]
    assert join_words(cut_texts) == suggested_text
