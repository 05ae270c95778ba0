"""Browser tests of saving and exporting. No change may be lost, or be reported without cause."""

import shutil
import threading

import pytest
from msgspec.structs import replace

from helpers.browser_actions import (
    double_click,
    expect,
    expect_toast,
    locate_removed_words,
    locate_word,
    press_keys,
    wait_for_saved_plan,
)
from helpers.sample_plan import get_removed_texts
from tightcut.media.footage_tracks import get_footage_frame_times
from tightcut.schema.footage import Footage
from tightcut.schema.plan import ChapterMark, Cut
from tightcut.schema.plan_file import read_plan, write_plan
from tightcut.service import session

pytestmark = pytest.mark.slow

# The page ignores a click on Replace that could be the second half of a double click on Export.
SEPARATE_CLICK_DELAY_MS = 700
# With this clock, the time between two clicks does not depend on the speed of the machine.
SET_CLOCK_SCRIPT = "(timeMs) => { performance.now = () => timeMs; }"


def test_external_change_to_plan_appears_on_page(page, opened_plan_path):
    write_plan(replace(read_plan(opened_plan_path), cuts=(Cut(0, 0.8),)), opened_plan_path)
    expect(locate_removed_words(page)).to_have_text(["Hello"])


def test_change_that_cannot_be_saved_shows_error_and_is_not_applied(page, opened_plan_path):
    opened_plan_path.unlink()
    locate_word(page, "flour").click()
    expect(page.locator("#toast.error")).to_contain_text("Cannot read")
    expect(locate_removed_words(page)).to_have_text(["um", "we", "bake"])


@pytest.mark.usefixtures("opened_plan_path")
def test_change_without_effect_is_not_reported_as_saved(page):
    press_keys(page, "f", "r")
    expect_toast(page, "That changes nothing")
    expect(page.locator("#toast-undo")).to_be_hidden()
    expect(page.locator("#saved")).to_have_text("")


@pytest.mark.usefixtures("opened_plan_path")
def test_cancelled_double_click_preserves_redo_history(page):
    locate_word(page, "flour").click()
    press_keys(page, "Control+z")
    expect(page.locator("#redo")).to_be_enabled()
    double_click(locate_word(page, "Hello"))
    page.get_by_role("button", name="Cancel").click()
    press_keys(page, "Control+Shift+z")
    expect(locate_removed_words(page)).to_have_text(["um", "we", "bake", "flour"])


@pytest.mark.usefixtures("opened_plan_path")
def test_toast_undo_keeps_later_change_from_other_tab(page):
    other_page = page.context.browser.new_page()
    other_page.goto(page.url)
    locate_word(page, "flour").click()
    expect_toast(page, "Cut")
    locate_word(other_page, "Hello").click()
    expect(other_page.locator("#saved")).to_have_text("Saved")

    page.locator("#toast-undo").dispatch_event("click")
    expect(locate_removed_words(page)).to_have_text(["Hello", "um", "we", "bake"])
    other_page.close()


def test_cut_overwritten_by_text_editor_can_be_recovered_after_reload(page, opened_plan_path):
    stale_json = opened_plan_path.read_text()
    locate_word(page, "flour").click()
    assert "flour" in get_removed_texts(wait_for_saved_plan(page, opened_plan_path))
    edited_json = stale_json.replace('"cuts": [', '"cuts": [{"start": 0.2, "end": 0.75},')
    opened_plan_path.write_text(edited_json)
    expect(locate_removed_words(page)).to_have_text(["Hello", "um", "we", "bake"])

    page.reload()
    page.get_by_text("Recover them").click()
    expect(locate_removed_words(page)).to_have_text(["Hello", "um", "we", "bake", "flour"])
    expect(page.locator("#overwritten")).to_be_hidden()


def test_chapter_title_overwritten_by_text_editor_can_be_recovered(page, open_modified_plan):
    plan_path = open_modified_plan(chapters=(ChapterMark(0, "Old"),))
    stale_json = plan_path.read_text(encoding="utf-8")
    page.get_by_label("Title of the chapter").fill("New")
    press_keys(page, "Enter")
    expect_toast(page, "New")
    plan_path.write_text(stale_json.replace("One note", "My note"), encoding="utf-8")

    page.get_by_role("button", name="Recover them").click()
    expect(page.locator("h3")).to_have_text("New")
    assert wait_for_saved_plan(page, plan_path).notes == ("My note.",)


def test_missing_media_and_invalid_plan_are_reported_until_fixed(
    page, open_modified_plan, footage, tmp_path
):
    video_path = shutil.copy(footage.main_path, tmp_path / "copy.mp4")
    plan_path = open_modified_plan(footage=Footage.from_path(video_path))
    moved_path = video_path.rename(tmp_path / "moved.mp4")
    expect(page.locator("#screen-note")).to_contain_text("copy.mp4, is missing")
    moved_path.rename(video_path)
    expect(page.locator("#screen")).not_to_have_class("blank")

    plan_json = plan_path.read_text()
    plan_path.write_text(plan_json[:-9])
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("is not a tightcut plan")
    plan_path.write_text(plan_json)
    expect(locate_removed_words(page)).to_have_count(3)


def test_export_to_existing_file_overwrites_it_only_after_confirmation(page, opened_plan_path):
    output_path = opened_plan_path.with_suffix(".mp4")
    output_path.write_text("an earlier render")
    press_keys(page, "e")
    page.locator("#export-submit").click()
    expect(page.locator("#export-status")).to_contain_text("already exists")
    assert output_path.read_text() == "an earlier render"

    page.locator("#export-replace").click(delay=SEPARATE_CLICK_DELAY_MS)
    expect(page.locator("#export-status")).to_contain_text("Wrote talk.tight.mp4")
    output_frame_times = get_footage_frame_times(Footage.from_path(output_path))
    assert float(output_frame_times.duration) == pytest.approx(7.36)


@pytest.mark.parametrize(
    ("typed_name", "expected_name"), [("ep 1.2", "ep 1.2.mp4"), ("ep.SRT", "ep.SRT")]
)
def test_export_adds_missing_extension_and_double_click_overwrites_nothing(
    page, opened_plan_path, typed_name, expected_name
):
    existing_path = opened_plan_path.with_name(expected_name)
    existing_path.write_text("existing content")
    page.evaluate(SET_CLOCK_SCRIPT, 0)
    press_keys(page, "e")
    page.get_by_label("File name").fill(typed_name)
    button_box = page.locator("#export-submit").bounding_box()
    page.mouse.click(button_box["x"] + 20, button_box["y"] + 10)
    expect(page.locator("#export-status")).to_have_text(f"{expected_name} already exists.")

    page.locator("#export-replace").click(click_count=2, force=True)
    page.evaluate(SET_CLOCK_SCRIPT, SEPARATE_CLICK_DELAY_MS)
    page.locator("#export-replace").dispatch_event("click", {"detail": 2})  # A slow double click.
    assert page.locator("#export-status").inner_text() == f"{expected_name} already exists."
    assert existing_path.read_text() == "existing content"

    page.locator("#export-replace").click()
    expect(page.locator("#export-status")).to_contain_text(f"Wrote {expected_name}.")


def test_export_is_tracked_after_reload_and_reports_later_changes(
    page, opened_plan_path, monkeypatch
):
    release_event = threading.Event()
    export_plan = session.export_plan

    def export_plan_when_released(*arguments):
        assert release_event.wait(30)
        return export_plan(*arguments)

    monkeypatch.setattr(session, "export_plan", export_plan_when_released)
    press_keys(page, "e")
    with page.expect_response("**/export"):
        page.locator("#export-submit").click()
    page.reload()
    expect(page.locator("#export-stop")).to_be_visible()

    press_keys(page, "Escape")
    locate_word(page, "flour").click()
    wait_for_saved_plan(page, opened_plan_path)
    release_event.set()
    expect(page.locator("#export-status")).to_contain_text("lacks the changes that you made")
