"""Tests of search and replace in the caption text."""

import pytest

from helpers.common import make_transcript
from tightcut.decisions.plan_editor import PlanEditor
from tightcut.export.captions.words import compute_output_words
from tightcut.media.footage_tracks import create_time_map
from tightcut.schema.plan import Cut, Plan
from tightcut.service.search import CaptionSearchIndex
from tightcut.text.words import join_words


def make_plan(text):
    """Return a plan of the words in `text`, with every "um" cut."""
    words = make_transcript(text).words
    cuts = tuple(Cut(word.start, word.end) for word in words if word.text == "um")
    return Plan(words=words, cuts=cuts)


def replace_phrase(plan, phrase, replacement):
    """Return `plan` with all exact matches of `phrase` respelled as `replacement`."""
    search_index = CaptionSearchIndex(plan)
    editor = PlanEditor(plan)
    exact_matches = [match for match in search_index.find_matches(phrase) if match.is_exact]
    search_index.replace_matches(exact_matches, replacement, editor)
    return editor.build_plan()


def get_caption_text(plan):
    """Return the text that the captions of `plan` would have."""
    return join_words(word.text for word in compute_output_words(plan, create_time_map(plan)))


@pytest.mark.parametrize(
    ("spoken_text", "phrase", "replacement", "expected_text"),
    [
        ('He said "Jon," to jon.', "JON", "John", 'He said "John," to John.'),
        ("Colour is colour.", "colour", "color", "Color is color."),
        ("Ask Bob now.", "bob", "the dog", "Ask the dog now."),
        ("It's its own.", "its", "our", "It's our own."),
        ("A cafe, a Café.", "cafe", "bar", "A bar, a bar."),
        ("Red um car here.", "red car", "blue van", "Blue van here."),
        ("Use c++ now.", "c++", "Rust", "Use Rust now."),
        ("Pay $5, or 5%.", "5", "$6", "Pay $6, or $6."),
        ("Hi Jon.", "jon", "John.", "Hi John."),
        ("I scream, you.", "i scream you", "ice cream", "Ice cream."),
        ("我们 使用苹果 手机。", "苹果", "平果", "我们使用平果手机。"),
        ("A classic class.", "class", "course", "A classic course."),
    ],
)
def test_replace_matches_keeps_punctuation_and_sentence_case(
    spoken_text, phrase, replacement, expected_text
):
    plan = replace_phrase(make_plan(spoken_text), phrase, replacement)
    assert get_caption_text(plan) == expected_text


def test_respelled_words_are_found_and_replaced_by_their_new_spelling():
    original_plan = make_plan("Try newyork today.")
    plan = replace_phrase(original_plan, "newyork", "New York City")
    matches = CaptionSearchIndex(plan).find_matches("newyork today")
    assert not any(match.is_exact for match in matches)
    assert get_caption_text(replace_phrase(plan, "york", "Jersey")) == "Try New Jersey City today."
    assert replace_phrase(plan, "new york city", "newyork").words == original_plan.words


@pytest.mark.parametrize(
    ("phrase", "expected_texts"),
    [
        ("hammer", ["hammer,", "hammers"]),
        ("a hamm", ["a hammer,"]),
        ("supabase", ["super base."]),
        ("um", []),
        ("?!", []),
        ("", []),
    ],
)
def test_find_matches_returns_exact_matches_before_approximate_ones(phrase, expected_texts):
    search_index = CaptionSearchIndex(make_plan("Two hammers and a um hammer, in super base."))
    matched_texts = [
        join_words(search_index.tokens[index] for index in match.token_range)
        for match in search_index.find_matches(phrase)
    ]
    assert matched_texts == expected_texts


def test_find_matches_in_plan_without_words_returns_empty_list():
    assert CaptionSearchIndex(Plan()).find_matches("a") == []
