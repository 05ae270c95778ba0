"""Test that one speaker's echo of another is not cut as a retake, even without speaker labels."""

import pytest
from msgspec.structs import replace

from helpers.chat_server import create_cut_checker
from helpers.edit_cases import (
    format_marked_edit,
    get_flag_kinds,
    normalize_markup,
    parse_marked_transcript,
)
from tightcut.schema.settings import TighteningSettings
from tightcut.text.synonyms import load_synonyms
from tightcut.tighten.cross_speaker_repeats import restore_cross_speaker_repeats
from tightcut.tighten.strategy import tighten_transcript
from tightcut.tighten.tokens import TokenizedTranscript


def tighten_dialogue(marked, *, has_labels=False, detects_speakers=True, **options):
    """Return the edit of the text `marked` with the settings `options`.

    The transcript names the speakers only if `has_labels`. The stub that compares voices knows the
    real speakers if `detects_speakers`, and otherwise always reports the same one.
    """
    labeled_transcript = parse_marked_transcript(marked)

    def get_speaker(span):
        return next(word.speaker for word in labeled_transcript.words if word.end > span.start)

    def is_different_speaker(earlier_span, later_span):
        assert earlier_span.start < later_span.start
        return detects_speakers and get_speaker(earlier_span) != get_speaker(later_span)

    transcript = labeled_transcript
    if not has_labels:
        unlabeled_words = tuple(replace(word, speaker=None) for word in transcript.words)
        transcript = replace(transcript, words=unlabeled_words)
    settings = TighteningSettings(**options)
    return tighten_transcript(transcript, settings, lambda edit: 0, is_different_speaker)


def format_edit(marked, edit):
    """Return the words of `marked` with the deletions of `edit` in brackets."""
    return format_marked_edit(parse_marked_transcript(marked), edit)


@pytest.mark.parametrize(
    "marked",
    [
        "And that is when we ship the new version... | ~ We ship the new version on Friday, yes.",
        "You meet in the | in the morning, yes.",
        "So we, [um,] ship [the] the new version on... | ~ So we ship the new version on Friday.",
        "We ship the new version on... | ~ [We ship the new...] ~ We ship the new version today.",
        "[We ship the new...] ~ We ship the new version on... | ~ We ship the new version on time.",
    ],
)
def test_echo_is_kept_and_disfluencies_of_each_speaker_are_cut(marked):
    single_speaker_edit = tighten_dialogue(marked, detects_speakers=False)
    assert format_edit(marked, single_speaker_edit) != normalize_markup(marked)
    edit = tighten_dialogue(marked)
    assert format_edit(marked, edit) == normalize_markup(marked)
    assert "echo" in get_flag_kinds(edit)


@pytest.mark.parametrize(
    "marked",
    [
        "Do we ship it? | [We ship,] we ship it on Friday.",
        "I was about to [th-] | Right, go on.",
        "[We ship the new version on...] ~ We ship the new version on Friday. | We ship it, good.",
    ],
)
def test_disfluency_next_to_other_speaker_is_cut(marked):
    assert format_edit(marked, tighten_dialogue(marked)) == normalize_markup(marked)


def test_restore_cross_speaker_repeats_does_not_modify_its_argument():
    marked = "We ship on Friday. | We ship on Friday."
    transcript = TokenizedTranscript(parse_marked_transcript(marked), load_synonyms())
    drops = dict.fromkeys(range(4), "retake")
    remaining_drops, flags = restore_cross_speaker_repeats(transcript, drops, None)
    assert remaining_drops == {}
    assert [flag.word_range for flag in flags] == [range(4)]
    assert drops == dict.fromkeys(range(4), "retake")


@pytest.mark.parametrize("has_labels", [False, True])
@pytest.mark.parametrize(
    ("dropped_text", "response"),
    [
        ("So you ship on Friday.", "We ship on Friday, yes."),
        ("We ship on Friday, yes.", "We ship on Friday, yes."),
        ("Friday.", "Friday."),
    ],
)
def test_chat_deletion_of_either_side_of_echo_is_restored(
    start_chat_server, dropped_text, response, has_labels
):
    def delete_last_occurrence(text):
        return "".join(text.rsplit(dropped_text, 1))

    server = start_chat_server(delete_last_occurrence, checker=create_cut_checker())
    marked = f"The work is nearly done. So you ship on Friday. | {response} The rest comes later."
    assert tighten_dialogue(marked, detects_speakers=False, base_url=server.url).deletions
    assert not tighten_dialogue(marked, has_labels=has_labels, base_url=server.url).deletions


def test_content_cut_is_made_if_other_speaker_repeats_only_part(start_chat_server):
    sponsor_read = "This is brought to you by Acme, makers of fine anvils and rockets."
    server = start_chat_server(
        lambda text: text.replace(sponsor_read, ""), checker=create_cut_checker()
    )
    marked = f"Welcome to the show. [{sponsor_read}] | This is brought home to me every day."
    edit = tighten_dialogue(marked, base_url=server.url)
    assert format_edit(marked, edit) == normalize_markup(marked)


def test_line_prompted_by_other_speaker_between_takes_is_cut(start_chat_server):
    aside = "What is our tagline, I always forget it? Two cooks, one argument. Right, here goes."
    server = start_chat_server(lambda text: text.replace(aside, ""), checker=create_cut_checker())
    dialogue = aside.replace("? ", "? | ").replace(". ", ". | ")
    marked = f"[{dialogue}] Two cooks, one argument. Today we talk about cast iron and steel pans."
    edit = tighten_dialogue(marked, base_url=server.url)
    assert format_edit(marked, edit) == normalize_markup(marked)
