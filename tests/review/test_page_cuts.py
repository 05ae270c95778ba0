"""Browser tests of cutting and restoring on the review page, by mouse and by keyboard."""

import json

import pytest

from helpers.browser_actions import (
    ACTIVE_VIDEO_SCRIPT,
    drag_mouse,
    expect,
    expect_toast,
    get_waveform_point,
    locate_removed_words,
    locate_word,
    press_keys,
    select_words,
    wait_for_saved_plan,
    wait_for_script,
    wait_for_video_width,
)
from helpers.sample_plan import SAMPLE_PLAN, get_removed_texts
from tightcut.schema.plan import Cut
from tightcut.schema.plan_file import read_plan
from tightcut.schema.transcript import Flag

pytestmark = pytest.mark.slow


def locate_reason_switch(page, reason_label):
    """Return a locator for the switch of all cuts that have the plural `reason_label`."""
    return page.get_by_label(f"Cut {reason_label}")


def test_word_click_toggles_cut_and_can_be_undone_and_redone(page, opened_plan_path):
    locate_word(page, "flour").click()
    locate_word(page, "um").click()
    expect(locate_removed_words(page)).to_have_text(["we", "bake", "flour"])
    assert get_removed_texts(wait_for_saved_plan(page, opened_plan_path)) == ["we", "bake", "flour"]

    press_keys(page, "Control+z", "Control+z")
    assert wait_for_saved_plan(page, opened_plan_path).cuts == SAMPLE_PLAN.cuts

    press_keys(page, "Control+Shift+z")
    plan = wait_for_saved_plan(page, opened_plan_path)
    assert get_removed_texts(plan) == ["um", "we", "bake", "flour"]


def test_dragged_selection_is_cut_only_by_cut_button(page, opened_plan_path):
    first_box = locate_word(page, "sum").bounding_box()
    last_box = locate_word(page, "and").bounding_box()
    start_point = (first_box["x"] + 12, first_box["y"] + 8)
    end_point = (last_box["x"] + 14, last_box["y"] + 8)
    drag_mouse(page, start_point, end_point)
    expect(page.locator("#selection-size")).to_have_text("3 words")
    assert read_plan(opened_plan_path).cuts == SAMPLE_PLAN.cuts

    page.locator("#selection-cut").click()
    plan = wait_for_saved_plan(page, opened_plan_path)
    assert get_removed_texts(plan)[3:] == ["sum", "flour", "and"]


def test_shift_click_selects_without_cutting_and_space_plays_from_selection(page, opened_plan_path):
    locate_word(page, "Take").click()
    locate_word(page, "flour").click(modifiers=["Shift"])
    expect(page.locator("#selection-size")).to_have_text("3 words")
    assert get_removed_texts(read_plan(opened_plan_path)) == get_removed_texts(SAMPLE_PLAN)
    expect(page.locator("#redo")).to_be_disabled()

    wait_for_script(page, f"{ACTIVE_VIDEO_SCRIPT}.readyState > 1")
    press_keys(page, "Space")
    assert page.evaluate(f"{ACTIVE_VIDEO_SCRIPT}.currentTime") > 8.6


def test_words_selected_with_arrow_keys_are_cut_by_shortcut(page, opened_plan_path):
    press_keys(page, "ArrowRight", "ArrowRight", "ArrowRight", "Shift+ArrowRight", "x")
    plan = wait_for_saved_plan(page, opened_plan_path)
    assert get_removed_texts(plan) == ["um", "everyone.", "Today", "we", "bake"]


def test_shortcuts_step_through_joins_and_nudge_and_restore_them(page, opened_plan_path):
    wait_for_video_width(page)
    press_keys(page, "ArrowDown", "ArrowDown")
    expect(page.locator("#join-number")).to_have_text("Join 2 of 3")
    expect(page.locator("body.playing")).to_be_visible()

    press_keys(page, "q", "Shift+W", "Shift+W")
    assert wait_for_saved_plan(page, opened_plan_path).cuts[1] == Cut(2.56, 3.88, "restart")

    press_keys(page, "r")
    assert get_removed_texts(wait_for_saved_plan(page, opened_plan_path)) == ["um"]
    press_keys(page, "ArrowDown")
    expect(page.locator("#join-reason")).to_contain_text("Pause")


def test_shortcuts_toggle_pause_cut_span_and_work_from_speed_menu(page, opened_plan_path):
    select_words(page, "bread.")
    press_keys(page, "p")
    expect_toast(page, "Restored")
    press_keys(page, "p")
    expect_toast(page, "Cut")
    assert wait_for_saved_plan(page, opened_plan_path).cuts == SAMPLE_PLAN.cuts

    five_frame_steps = ["."] * 5
    press_keys(page, "i", *five_frame_steps, "i", "x")
    expect_toast(page, "Cut 0.20s")

    page.locator("#speed").focus()
    press_keys(page, "ArrowDown", "ArrowDown", "?")
    expect(page.locator("#speed")).to_have_value("2")
    expect(page.locator("#help")).to_be_visible()


def test_waveform_drag_moves_cut_edge_or_selects_span(page, opened_plan_path):
    drag_mouse(page, get_waveform_point(page, 8.52), get_waveform_point(page, 8))
    assert wait_for_saved_plan(page, opened_plan_path).cuts[2] == Cut(5.68, 8, "pause")

    page.reload()
    drag_mouse(page, get_waveform_point(page, 9.2), get_waveform_point(page, 10.4))
    press_keys(page, "Delete")
    assert wait_for_saved_plan(page, opened_plan_path).cuts[3] == Cut(9.2, 10.4)


def test_escape_during_edge_drag_leaves_cut_unchanged(page, opened_plan_path):
    page.mouse.move(*get_waveform_point(page, 1.4))
    page.mouse.down()
    page.mouse.move(*get_waveform_point(page, 2), steps=3)
    press_keys(page, "Escape")
    page.mouse.up()
    locate_word(page, "flour").click()
    assert wait_for_saved_plan(page, opened_plan_path).cuts[0] == SAMPLE_PLAN.cuts[0]


def test_pause_switch_and_pause_chip_each_restore_and_cut_again(page, opened_plan_path):
    for control in (locate_reason_switch(page, "pauses"), page.locator(".chip").first):
        control.click()
        assert wait_for_saved_plan(page, opened_plan_path).cuts == SAMPLE_PLAN.cuts[:2]
        control.click()
        assert wait_for_saved_plan(page, opened_plan_path).cuts == SAMPLE_PLAN.cuts


def test_restored_short_pause_keeps_its_chip(page, open_modified_plan):
    open_modified_plan(cuts=(Cut(0.76, 0.8, "pause"),))
    chip = page.locator(".chip").first
    expect(chip).to_have_attribute("data-label", "−0.04s")
    chip.click()
    expect(chip).to_have_attribute("data-label", "0.2s")


def test_reason_switch_preserves_manual_decisions(page, open_modified_plan):
    cuts = (Cut(0.8, 1.4, "filler"), Cut(2.6, 3.2, "filler"), Cut(9.2, 9.8, "filler"))
    plan_path = open_modified_plan(cuts=cuts)
    locate_word(page, "um").click()
    expect_toast(page, "Restored")
    press_keys(page, "ArrowDown", "Shift+W")
    expect(page.locator("#join-reason")).to_contain_text("0.64s")
    edited_cuts = wait_for_saved_plan(page, plan_path).cuts

    filler_switch = locate_reason_switch(page, "fillers")
    filler_switch.click()
    expect(locate_removed_words(page)).to_have_text(["we"])
    expect(filler_switch).not_to_be_checked()

    filler_switch.click()
    expect(locate_removed_words(page)).to_have_text(["we", "sum"])
    assert wait_for_saved_plan(page, plan_path).cuts == edited_cuts


def test_waveform_cut_is_manual_and_its_switch_survives_reload(page, opened_plan_path):
    drag_mouse(page, get_waveform_point(page, 5.2), get_waveform_point(page, 6.2))
    press_keys(page, "x")
    expect_toast(page, "Cut")
    assert wait_for_saved_plan(page, opened_plan_path).cut_at(5.5).reason == "manual"

    locate_reason_switch(page, "pauses").click()
    expect_toast(page, "Restored: pauses")
    assert read_plan(opened_plan_path).cut_at(5.5)
    assert not read_plan(opened_plan_path).cut_at(7)

    locate_reason_switch(page, "your cuts").click()
    expect_toast(page, "Restored: your cuts")
    assert not read_plan(opened_plan_path).cut_at(5.5)

    page.reload()
    locate_reason_switch(page, "your cuts").click()
    expect_toast(page, "Cut again")
    assert read_plan(opened_plan_path).cut_at(5.5).reason == "manual"


@pytest.mark.usefixtures("opened_plan_path")
def test_reason_switch_cuts_again_around_manually_cut_word(page):
    restart_switch = locate_reason_switch(page, "false starts")
    restart_switch.click()
    expect(locate_removed_words(page)).to_have_text(["um"])
    locate_word(page, "bake").click()
    expect(locate_removed_words(page)).to_have_text(["um", "bake"])
    restart_switch.click()
    expect(locate_removed_words(page)).to_have_text(["um", "we", "bake"])


@pytest.mark.parametrize("has_media", [True, False])
def test_plan_without_words_can_be_edited(page, serve_plan, footage, tmp_path, has_media):
    # Every JavaScript object has a property "constructor", which must not be taken for a label.
    cuts = [{"start": 4, "end": 5, "reason": "constructor"}, {"start": 1, "end": 2}]
    media = str(footage.main_path) if has_media else None
    plan_path = tmp_path / "plan.json"
    plan_path.write_text(json.dumps({"format": 1, "media": media, "cuts": cuts}))
    page.goto(serve_plan(plan_path))

    press_keys(page, "ArrowDown", "r")
    assert wait_for_saved_plan(page, plan_path).cuts == (Cut(4, 5, "constructor"),)
    expect(page.locator(".chip")).to_have_count(1)


def test_stepping_to_flag_selects_its_words(page, opened_plan_path):
    press_keys(page, "f")
    expect(page.locator("#flags .active")).to_contain_text("hard to hear")
    press_keys(page, "x")
    assert get_removed_texts(wait_for_saved_plan(page, opened_plan_path))[-1] == "sum"


@pytest.mark.usefixtures("opened_plan_path")
def test_stepping_to_join_after_flags_starts_at_first_join(page):
    press_keys(page, "f", "f", "ArrowDown")
    expect(page.locator("#join-number")).to_have_text("Join 1 of 3")


def test_flags_are_resolved_by_cut_dismissal_or_kind(page, open_modified_plan):
    kinds_by_start_s = {
        0.3: "doubt",
        2.1: "doubt",
        8.7: "suggestion",
        9.9: "suggestion",
        11.1: "other",
    }
    flags = tuple(
        Flag(start_s, start_s + 0.4, kind, "Look.") for start_s, kind in kinds_by_start_s.items()
    )
    plan_path = open_modified_plan(flags=flags)
    flag_count = page.locator("#flag-count")
    flag_buttons = page.locator("#flags li > button")
    expect(page.locator("#flags small").first).to_have_text("“Hello”")

    locate_word(page, "water.").click()
    expect(flag_count).to_have_text("4 to check")

    flag_buttons.first.click()
    press_keys(page, "d")
    expect(flag_count).to_have_text("3 to check")

    flag_buttons.nth(2).click()
    page.get_by_text("Cut all 2 like it").click()
    expect(flag_count).to_have_text("1 to check")
    expect(page.locator(".flagged")).to_have_text(["Today"])

    plan = wait_for_saved_plan(page, plan_path)
    assert get_removed_texts(plan)[-3:] == ["Take", "flour", "water."]
    assert [flag.start for flag in plan.unresolved_flags] == [2.1]
