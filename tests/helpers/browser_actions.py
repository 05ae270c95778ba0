"""Locators, actions and assertions that the browser tests of the review page share."""

import pytest

from tightcut.schema.plan_file import read_plan

expect = pytest.importorskip("playwright.sync_api").expect

ACTIVE_VIDEO_SCRIPT = "document.querySelector('video.active')"

_POLL_INTERVAL_MS = 50
_POLL_TIMEOUT_MS = 30_000
_WAVEFORM_PIXELS_PER_SECOND = 110
_WAVEFORM_POINT_Y_PX = 30


def locate_word(page, text, occurrence_index=0):
    """Return a locator for the word `text` in the transcript, at its `occurrence_index`."""
    return page.locator("#words p").get_by_text(text, exact=True).nth(occurrence_index)


def locate_removed_words(page):
    """Return a locator for the words that the transcript shows as cut."""
    return page.locator("#words del span")


def get_waveform_point(page, time_s):
    """Return the page coordinates of `time_s` in a waveform that is not scrolled or zoomed."""
    box = page.locator("#waveform").bounding_box()
    return box["x"] + _WAVEFORM_PIXELS_PER_SECOND * time_s, box["y"] + _WAVEFORM_POINT_Y_PX


def press_keys(page, *keys):
    """Press each of `keys` in order."""
    for key in keys:
        page.keyboard.press(key)


def select_words(page, first_text, word_count=1):
    """Go to the word `first_text`, and select `word_count` words from there."""
    locate_word(page, first_text).click(button="right")
    for _ in range(word_count - 1):
        press_keys(page, "Shift+ArrowRight")


def drag_mouse(page, start_point, end_point):
    """Drag from `start_point` to `end_point`, which are page coordinates."""
    page.mouse.move(*start_point)
    page.mouse.down()
    page.mouse.move(*end_point, steps=4)
    page.mouse.up()


def double_click(locator):
    """Double-click the element of `locator`."""
    if locator.page.context.browser.browser_type.name != "firefox":
        locator.dblclick()
        return
    # Firefox's driver reports every click as a first click.
    locator.click()
    for event_type in ("mousedown", "mouseup", "click"):
        locator.dispatch_event(event_type, {"detail": 2})


def expect_toast(page, text):
    """Assert that the toast contains `text`, within the timeout."""
    expect(page.locator("#toast-text")).to_contain_text(text)


def wait_for_saved_plan(page, plan_path):
    """Wait until the page has saved its changes, and return the plan at `plan_path`."""
    expect(page.locator("#saved")).to_have_text("Saved")
    return read_plan(plan_path)


def wait_for_script(page, script):
    """Wait until the JavaScript `script` evaluates to a true value.

    Playwright's `wait_for_function` evaluates a string in the page, which the page's content
    security policy forbids.
    """
    for _ in range(_POLL_TIMEOUT_MS // _POLL_INTERVAL_MS):
        if page.evaluate(script):
            return
        page.wait_for_timeout(_POLL_INTERVAL_MS)
    pytest.fail(f"The script was not true within {_POLL_TIMEOUT_MS} ms: {script}")


def wait_for_video_width(page):
    """Wait until the page shows video, and return the width of that video in pixels."""
    wait_for_script(page, "!document.querySelector('#screen.blank')")
    return page.evaluate(f"{ACTIVE_VIDEO_SCRIPT}.videoWidth")
