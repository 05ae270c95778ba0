"""Browser tests of what the review page and the report display."""

import random
import shutil

import pytest
from msgspec.structs import replace

from helpers.browser_actions import (
    expect,
    locate_removed_words,
    locate_word,
    press_keys,
    wait_for_saved_plan,
    wait_for_script,
    wait_for_video_width,
)
from helpers.common import invoke_ffmpeg, make_transcript
from helpers.sample_plan import SAMPLE_PLAN, get_removed_texts
from tightcut.export.composition import create_composition
from tightcut.export.html.report import write_html_report
from tightcut.schema.footage import Footage
from tightcut.schema.plan import Cut, Plan
from tightcut.schema.settings import OutputSettings
from tightcut.schema.transcript import Flag, Word

pytestmark = pytest.mark.slow

RECORD_MUTATIONS_SCRIPT = """() => {
  window.mutatedElements = new Set();
  const observer = new MutationObserver((mutations) => {
    for (const { target } of mutations) mutatedElements.add(target);
  });
  observer.observe(document.getElementById("words"), { childList: true, subtree: true });
}"""


def write_report(plan, directory):
    """Write the HTML report of `plan` into `directory`, and return its path."""
    report_path = directory / "report.html"
    write_html_report(create_composition(plan), report_path, OutputSettings())
    return report_path


def make_long_plan():
    """Return a plan without media whose transcript is many screens long."""
    return Plan(words=make_transcript("This is a sentence. " * 2000).words)


@pytest.mark.usefixtures("opened_plan_path")
def test_page_shows_cuts_by_reason_output_duration_and_video(page):
    expect(locate_removed_words(page)).to_have_text(["um", "we", "bake"])
    cut_colors = page.locator("#words del").evaluate_all(
        "elements => elements.map(element => getComputedStyle(element).color)"
    )
    assert len(set(cut_colors)) == 3
    expect(page.locator("#length-after")).to_have_text("0:07")
    expect(page.locator("#cut-reasons .name")).to_have_text(["Fillers", "False starts", "Pauses"])
    assert wait_for_video_width(page) == 160


@pytest.mark.parametrize("is_report", [True, False])
def test_markup_in_plan_is_shown_as_text(page, open_plan, tmp_path, is_report):
    markup = "</script><!--<img src=x>{{7*7}}&amp;"
    plan = Plan(
        words=(
            Word(markup, 0, 1, speaker=markup),
            Word("b", 1, 2, spelling=markup),
            Word("c", 2, 3),
        ),
        flags=(Flag(0, 1, markup, markup),),
        notes=(markup,),
        cuts=(Cut(2, 3, markup),),
        language='"><img src=x>',
    )
    if is_report:
        page.goto(write_report(plan, tmp_path).as_uri())
    else:
        open_plan(plan)
    expect(page.get_by_text(markup, exact=True)).to_have_count(5)
    expect(page.get_by_label("Name of speaker 1")).to_have_value(markup)
    expect(page.locator("img")).to_have_count(0)


def test_report_moved_with_its_footage_plays_and_is_read_only(page, footage, tmp_path):
    old_directory = tmp_path / "old"
    old_directory.mkdir()
    video_path = shutil.copy(footage.main_path, old_directory / "视频 #1 & 50%.mp4")
    plan = replace(SAMPLE_PLAN, footage=Footage.from_path(video_path))
    report_name = write_report(plan, old_directory).name
    report_path = old_directory.rename(tmp_path / "new") / report_name

    page.goto(report_path.as_uri())
    assert wait_for_video_width(page) == 160
    locate_word(page, "flour").click()
    expect(page.locator(".current-word")).to_have_text("flour")
    expect(locate_removed_words(page)).to_have_text(["um", "we", "bake"])
    expect(page.get_by_role("button", name="Export")).to_have_count(0)
    assert str(tmp_path) not in report_path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("audio_codec", "is_source_missing"),
    [pytest.param("copy", True, id="missing"), pytest.param("ac3", False, id="unplayable")],
)
def test_report_without_playable_source_plays_embedded_audio(
    page, footage, tmp_path, audio_codec, is_source_missing
):
    video_path = tmp_path / "talk.mp4"
    invoke_ffmpeg("-i", footage.main_path, "-c:v", "copy", "-c:a", audio_codec, video_path)
    plan = replace(SAMPLE_PLAN, footage=Footage.from_path(video_path))
    report_path = write_report(plan, tmp_path)
    if is_source_missing:
        video_path.unlink()

    page.goto(report_path.as_uri())
    expect(page.locator("#screen-note")).to_contain_text("Audio only")
    locate_word(page, "bread.").click()
    press_keys(page, "Space")
    expect(page.locator(".current-word")).to_have_text("water.")


@pytest.mark.usefixtures("opened_plan_path")
@pytest.mark.parametrize("width_px", [360, 800, 1280])
def test_buttons_fit_into_window(page, width_px):
    page.set_viewport_size({"width": width_px, "height": 700})
    press_keys(page, "ArrowDown")
    right_edges_px = page.locator("button:visible").evaluate_all(
        "buttons => buttons.map(button => button.getBoundingClientRect().right)"
    )
    assert max(right_edges_px) <= width_px
    assert page.locator("#transcript").bounding_box()["height"] > 200


@pytest.mark.usefixtures("opened_plan_path")
@pytest.mark.parametrize(("width_px", "height_px"), [(640, 360), (320, 568)])
def test_small_window_shows_export_button_and_transcript(page, width_px, height_px):
    page.set_viewport_size({"width": width_px, "height": height_px})
    expect(page.locator("header > .primary")).to_be_in_viewport(ratio=1)
    assert page.locator("#transcript").bounding_box()["height"] > 120
    assert page.evaluate("document.documentElement.scrollWidth") <= width_px


def test_cut_among_25000_words_renders_one_paragraph(page, open_plan):
    vocabulary = ["we", "bake", "the", "bread", "slowly", "and", "well."]
    texts = [*random.Random(0).choices(vocabulary, k=24_999), "finis"]
    words = make_transcript(" ".join(texts)).words
    cuts = tuple(Cut(word.start, word.end, "filler") for word in words[5:-100:12])
    plan_path = open_plan(Plan(words=words, cuts=cuts))
    expect(page.locator("#join-number")).to_have_text("2,075 joins")

    page.evaluate(RECORD_MUTATIONS_SCRIPT)
    page.locator("#words p span").last.click()
    assert get_removed_texts(wait_for_saved_plan(page, plan_path))[-1] == "finis"
    assert page.evaluate("mutatedElements.size") == 1


def test_page_down_scrolls_at_once_and_reload_restores_position(page, open_plan):
    open_plan(make_long_plan())
    press_keys(page, "PageDown")
    wait_for_script(page, "document.getElementById('transcript').scrollTop > 300")

    distant_word = locate_word(page, "sentence.", occurrence_index=1500)
    distant_word.click(modifiers=["Alt"])
    expect(distant_word).to_contain_class("current-word")
    position_text = page.locator("#position").inner_text()
    page.reload()
    expect(page.locator("#position")).to_have_text(position_text)
    expect(distant_word).to_be_in_viewport()


def test_reload_after_layout_change_restores_scroll_position(page, open_plan):
    plan_path = open_plan(make_long_plan())
    distant_word = locate_word(page, "sentence.", occurrence_index=1500)
    distant_word.click(modifiers=["Alt"])
    press_keys(page, "n")
    assert wait_for_saved_plan(page, plan_path).chapters

    page.reload()
    expect(distant_word).to_be_in_viewport()
