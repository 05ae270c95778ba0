"""Browser tests of corrections, search, takes, moves, speakers and chapters on the review page."""

import pytest
from msgspec.structs import replace

from helpers.browser_actions import (
    double_click,
    expect,
    expect_toast,
    locate_removed_words,
    locate_word,
    press_keys,
    select_words,
    wait_for_saved_plan,
)
from helpers.common import make_transcript
from helpers.sample_plan import SAMPLE_PLAN, get_removed_texts
from tightcut.export.captions.words import compute_output_words
from tightcut.media.footage_tracks import create_time_map
from tightcut.run.config import load_settings
from tightcut.schema.plan import ChapterMark, Cut, Plan
from tightcut.schema.plan_file import read_plan
from tightcut.text.glossary import read_glossary

pytestmark = pytest.mark.slow


def make_plan(marked_text):
    """Return a plan without media in which the [bracketed] words of `marked_text` are retakes.

    Each word takes one second.
    """
    plain_text = marked_text.replace("[", "").replace("]", "")
    words = make_transcript(plain_text, word_interval_s=1).words
    tokens = marked_text.split()
    start_indices = [index for index, token in enumerate(tokens) if "[" in token]
    stop_indices = [index + 1 for index, token in enumerate(tokens) if "]" in token]
    cuts = tuple(
        Cut(start_index, stop_index, "retake")
        for start_index, stop_index in zip(start_indices, stop_indices, strict=True)
    )
    return Plan(language="en", words=words, cuts=cuts)


def wait_for_caption_text(page, plan_path):
    """Wait until the page has saved the plan at `plan_path`, and return its captions' text."""
    plan = wait_for_saved_plan(page, plan_path)
    return " ".join(word.text for word in compute_output_words(plan, create_time_map(plan)))


def test_double_click_corrects_word_without_cutting_it(page, opened_plan_path):
    double_click(locate_word(page, "sum"))
    page.locator("#correction-text").fill("some")
    press_keys(page, "Enter")
    expect(page.locator(".respelled")).to_have_text("some")

    plan = wait_for_saved_plan(page, opened_plan_path)
    assert plan.words[10].spelling == "some"
    assert plan.cuts == SAMPLE_PLAN.cuts
    assert [decision.action for decision in plan.decisions] == ["spell"]


@pytest.mark.usefixtures("opened_plan_path")
def test_correction_of_selection_with_cut_word_is_rejected(page):
    select_words(page, "Hello", word_count=2)
    press_keys(page, "c")
    expect_toast(page, "Select only words that are kept")


@pytest.mark.usefixtures("opened_plan_path")
def test_click_in_corrected_sentence_cuts_only_that_word(page):
    select_words(page, "Take", word_count=5)
    press_keys(page, "c")
    page.locator("#correction-text").fill("Take some flour, and cold water.")
    press_keys(page, "Enter")

    locate_word(page, "flour,").click()
    expect(locate_removed_words(page)).to_have_text(["um", "we", "bake", "flour"])
    expect(page.locator("#words p").last).to_contain_text("Take some flour and cold water.")


def test_search_ignores_cuts_and_punctuation_and_typing_triggers_no_shortcut(
    page, opened_plan_path
):
    original_bytes = opened_plan_path.read_bytes()
    phrase_input = page.get_by_label("Find", exact=True)
    match_count = page.locator("#search-count")
    press_keys(page, "/")
    page.keyboard.type("hello everyone today x")
    press_keys(page, "Backspace", "Backspace")
    expect(page.locator(".exact-match")).to_have_text(["Hello", "um", "everyone.", "Today"])
    expect(match_count).to_have_text("1 of 1")

    phrase_input.fill("um")
    expect(match_count).to_have_text("Not found")
    phrase_input.fill("flower")
    expect(match_count).to_have_text("1 of 1 similar")
    assert opened_plan_path.read_bytes() == original_bytes

    press_keys(page, "Escape", "x")
    expect_toast(page, "Cut “flour”")


def test_replace_updates_captions_and_glossary(page, open_plan):
    plan_path = open_plan(
        make_plan("We use super base. Super base, yes. [Super base] no super [um] base here.")
    )
    match_count = page.locator("#search-count")
    press_keys(page, "Control+f")
    page.keyboard.type("super base")
    expect(match_count).to_have_text("1 of 3")

    page.get_by_label("Replace with").fill("Supabase")
    page.get_by_label("Add to glossary").check()
    page.get_by_role("button", name="Replace all 3").click()
    expect_toast(page, "Replaced 2. 1 left")
    caption_text = wait_for_caption_text(page, plan_path)
    assert caption_text == "We use Supabase. Supabase, yes. No super base here."
    assert read_glossary(load_settings().transcription.glossary) == {"Supabase": []}

    page.locator("#toast-undo").click()
    expect(match_count).to_contain_text("of 3")
    page.get_by_label("Add to glossary").uncheck()
    page.get_by_label("Find", exact=True).press("Enter")
    expect(match_count).to_have_text("2 of 3")
    page.get_by_role("button", name="Replace", exact=True).click()
    expect_toast(page, "Replaced 1.")
    assert wait_for_caption_text(page, plan_path).startswith("We use super base. Supabase, yes.")


def test_keep_button_switches_between_takes(page, open_plan):
    marked_text = (
        "Hello. [First we mix the um flour and salt. No wait. First we mix the] "
        "First we mix the flour and water. Then rest."
    )
    expected_take_texts = [
        "First we mix the um flour and salt.",
        "First we mix the",
        "First we mix the flour and water.",
    ]
    plan_path = open_plan(make_plan(marked_text))
    keep_buttons = page.locator("[aria-pressed]")
    page.get_by_role("button", name="3 takes").click()
    expect(page.locator("#takes li span")).to_have_text(expected_take_texts)
    expect(page.locator("#takes li").nth(1)).to_contain_text("breaks off")

    page.get_by_label("Keep take 1").click()
    expect(keep_buttons).to_have_text(["Kept", "Keep", "Keep"])
    caption_text = wait_for_caption_text(page, plan_path)
    assert caption_text == "Hello. First we mix the flour and salt. Then rest."

    page.get_by_label("Keep take 3").click()
    expect(keep_buttons).to_have_text(["Keep", "Keep", "Kept"])
    plan = wait_for_saved_plan(page, plan_path)
    assert plan.cuts == plan.automatic_cuts
    assert not plan.decisions

    press_keys(page, "Escape")
    expect(page.locator("#takes")).to_be_hidden()
    press_keys(page, "t")
    expect(page.locator("#takes")).to_be_visible()


def test_moved_passage_is_shown_cut_and_played_at_new_position(page, opened_plan_path):
    select_words(page, "Take", word_count=5)
    press_keys(page, "m")
    locate_word(page, "Today").click()
    expect_toast(page, "Moved “Take sum flour and water.”")
    caption_text = wait_for_caption_text(page, opened_plan_path)
    assert caption_text == "Hello everyone. Take sum flour and water. Today we bake bread."
    expect(page.locator("#words p > span:not(.chip)").nth(2)).to_have_text("Take")
    expect(page.locator(".move-boundary")).to_have_count(2)

    select_words(page, "sum", word_count=2)
    press_keys(page, "x")
    expect_toast(page, "Cut “sum flour”")
    locate_word(page, "water.").click(modifiers=["Alt"])
    press_keys(page, "Space")
    expect(page.locator(".current-word")).to_have_text("bread.")

    page.get_by_role("button", name="Back to the recorded order").first.click()
    expect(page.locator(".move-boundary")).to_have_count(0)
    plan = wait_for_saved_plan(page, opened_plan_path)
    assert not plan.play_order
    assert get_removed_texts(plan) == ["um", "we", "bake", "sum", "flour"]


def test_move_can_be_cancelled_or_finished_by_shortcut(page, opened_plan_path):
    select_words(page, "Hello", word_count=3)
    press_keys(page, "m")
    expect(page.locator(".being-moved")).to_have_count(3)
    press_keys(page, "Escape")
    expect(page.locator(".being-moved")).to_have_count(0)

    select_words(page, "Hello", word_count=3)
    press_keys(page, "m")
    locate_word(page, "um").click()
    expect_toast(page, "outside the passage")

    select_words(page, "Take")
    press_keys(page, "m")
    expect_toast(page, "Moved")
    caption_text = wait_for_caption_text(page, opened_plan_path)
    assert caption_text.startswith("Today we bake bread. Hello everyone. Take")
    expect(locate_removed_words(page)).to_have_text(["we", "bake", "um"])


def test_speaker_rename_applies_everywhere_and_rejects_duplicate_name(page, open_modified_plan):
    words = tuple(
        replace(word, speaker="Speaker 2" if word.start > 6 else "Speaker 1")
        for word in SAMPLE_PLAN.words
    )
    plan_path = open_modified_plan(words=words)
    page.locator("#words").get_by_text("Speaker 2").click()
    page.keyboard.type("Bo Exner")
    press_keys(page, "Enter")
    expect(page.locator(".speaker")).to_have_text(["Speaker 1", "Bo Exner"])

    page.get_by_label("Name of speaker 1").fill("bo exner")
    press_keys(page, "Enter")
    expect_toast(page, "Another speaker is called")
    expect(page.get_by_label("Name of speaker 1")).to_have_value("Speaker 1")
    assert read_plan(plan_path).layout.speakers == ("Speaker 1", "Bo Exner")

    press_keys(page, "Control+z")
    expect(page.get_by_label("Name of speaker 2")).to_have_value("Speaker 2")


def test_chapters_can_be_added_renamed_and_removed(page, open_plan):
    sentences = [
        f"Part{digit} has exactly {digit}{digit} words in it, give or take a few."
        for digit in range(1, 4)
    ]
    plan_path = open_plan(make_plan(" ".join([*sentences, "Bye now."])))
    select_words(page, "22")
    press_keys(page, "n")
    expect(page.get_by_label("Title of the chapter").nth(1)).to_be_focused()
    page.keyboard.type("The middle")
    press_keys(page, "Enter")
    expect(page.locator("h3")).to_have_text(["Intro", "The middle"])
    expect(page.locator("#chapter-note")).to_have_text("YouTube needs 3 chapters or more.")
    expected_chapters = (ChapterMark(0, "Intro"), ChapterMark(12, "The middle"))
    assert wait_for_saved_plan(page, plan_path).chapters == expected_chapters

    press_keys(page, "n")
    expect_toast(page, "starts at this sentence already")

    select_words(page, "now.")
    press_keys(page, "n")
    expect(page.locator("#chapter-note")).to_contain_text("under 10 s is left out")
    page.get_by_label("Remove the chapter").nth(2).click()
    expect_toast(page, "Removed the chapter “New chapter”")
    assert len(wait_for_saved_plan(page, plan_path).chapters) == 2
