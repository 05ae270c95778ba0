"""Times captions, the report, carried decisions and the review page, on the example in a loop.

    python -m benchmarks.review

The page is timed in Chromium, if that and Playwright are installed.
"""

import html
import shutil
import statistics
import tempfile
import textwrap
import time
from collections.abc import Callable
from importlib.util import find_spec
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pysubs2

from benchmarks.support.recordings import edit_example, write_looped_plan
from benchmarks.support.review_server import send_request, start_review_server
from benchmarks.support.timing import create_export_command, run_command, time_call
from tightcut.audio.mixdown import load_speech_audio
from tightcut.decisions.merge import apply_decisions, record_manual_edits
from tightcut.decisions.plan_editor import PlanEditor
from tightcut.export.captions.writers import write_caption_file
from tightcut.export.composition import create_composition
from tightcut.export.html.report import write_html_report
from tightcut.schema.plan import Plan
from tightcut.schema.plan_file import read_plan
from tightcut.schema.settings import OutputSettings, TranscriptionSettings
from tightcut.service.search import CaptionSearchIndex
from tightcut.service.takes import find_take_groups

if TYPE_CHECKING:
    from playwright.sync_api import Page

WORD_COUNTS = (2_500, 25_000)
BASELINE_WORDS_PER_CAPTION = 12
BASELINE_CAPTION_LINE_LENGTH = 42
SEARCH_PHRASE = "the roof go on last"  # It has no exact match.
ANIMATION_FRAME_COUNT = 120
SCROLL_PIXELS_PER_FRAME = 40

WAIT_FOR_PAINT_SCRIPT = "new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))"
ANIMATE_SCRIPT = """async ([frameCount, scrollPixels]) => {
  const transcript = document.getElementById("transcript");
  for (let frameIndex = 0; frameIndex < frameCount; frameIndex += 1) {
    if (scrollPixels) transcript.scrollTop += scrollPixels;
    await new Promise(requestAnimationFrame);
  }
}"""
# Clicks the word at a position from 0 to 1, and returns the milliseconds until the cut is saved.
CLICK_WORD_SCRIPT = """async (position) => {
  const words = document.querySelectorAll("#words p > span:not(.chip)");
  const startMs = performance.now();
  const saveStatus = document.getElementById("saved");
  words[Math.floor(words.length * position)].click();
  while (saveStatus.textContent !== "Saved") await new Promise(requestAnimationFrame);
  return performance.now() - startMs;
}"""


class Row(NamedTuple):
    """A result: its `label` and `duration_ms`, and any `baseline_label` with its `baseline_ms`."""

    label: str
    duration_ms: float
    baseline_label: str = ""
    baseline_ms: float = 0


class PageProfiler:
    """Measures the CPU time of the main thread of a Chromium page."""

    def __init__(self, page: "Page") -> None:
        self._page = page
        self._session = page.context.new_cdp_session(page)
        self._session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def measure_load(self, url: str) -> float:
        """Open `url`, and return the CPU milliseconds until it is painted."""
        self._page.goto(url, wait_until="domcontentloaded")
        self._page.evaluate(WAIT_FOR_PAINT_SCRIPT)
        return self._get_cpu_time_ms()  # Navigation resets the counter.

    def measure_frame(self, scroll_pixels: int) -> float:
        """Return the mean CPU milliseconds of a frame that scrolls by `scroll_pixels`."""
        start_ms = self._get_cpu_time_ms()
        self._page.evaluate(ANIMATE_SCRIPT, [ANIMATION_FRAME_COUNT, scroll_pixels])
        return (self._get_cpu_time_ms() - start_ms) / ANIMATION_FRAME_COUNT

    def _get_cpu_time_ms(self) -> float:
        metrics = self._session.send("Performance.getMetrics")["metrics"]
        values = {metric["name"]: metric["value"] for metric in metrics}
        return 1000 * values["TaskDuration"]


def measure_captions(plan: Plan, plan_path: Path) -> list[Row]:
    """Time the export to SubRip of `plan`, which is stored at `plan_path`."""
    path = plan_path.with_suffix(".srt")
    settings = OutputSettings(force=True)
    baseline_ms = time_call_ms(lambda: write_baseline_captions(plan, path))
    api_ms = time_call_ms(lambda: write_caption_file(create_composition(plan), path, settings))
    command_ms = time_call_ms(lambda: run_command(*create_export_command(plan_path, path)))
    return [
        Row("captions, API", api_ms, "fixed-length captions", baseline_ms),
        Row("captions, command", command_ms),
    ]


def write_baseline_captions(plan: Plan, path: Path) -> None:
    """Write the kept words of `plan` to `path` the usual way, with textwrap and pysubs2."""
    kept_words = [word for word in plan.words if not plan.cut_at(word.middle)]
    captions = pysubs2.SSAFile()
    for words in batched(kept_words, BASELINE_WORDS_PER_CAPTION, strict=False):
        lines = textwrap.wrap(" ".join(word.text for word in words), BASELINE_CAPTION_LINE_LENGTH)
        start_ms = round(words[0].start * 1000)
        end_ms = round(words[-1].end * 1000)
        captions.append(pysubs2.SSAEvent(start_ms, end_ms, r"\N".join(lines)))
    captions.save(str(path))


def measure_plan_operations(plan: Plan) -> list[Row]:
    """Time reapplying a decision on every cut of `plan`, searching it, and grouping its takes."""
    editor = PlanEditor(plan)
    for reason in {cut.reason for cut in plan.cuts}:
        editor.disable_cut_reason(reason)
    reviewed_plan = editor.build_plan()
    reapply_ms = time_call_ms(
        lambda: apply_decisions(plan, record_manual_edits(reviewed_plan).decisions)
    )
    search_ms = time_call_ms(lambda: CaptionSearchIndex(plan).find_matches(SEARCH_PHRASE))
    return [
        Row(f"reapply {len(reviewed_plan.decisions)} decisions", reapply_ms),
        Row("search, API", search_ms),
        Row("take groups, API", time_call_ms(lambda: find_take_groups(plan))),
    ]


def measure_report(plan: Plan, path: Path) -> Row:
    """Time writing the HTML report of `plan` to `path`. It is cached, so it runs only once."""
    decode_ms = time_call_ms(
        lambda: load_speech_audio(plan.require_footage(), TranscriptionSettings()), max_run_count=1
    )
    settings = OutputSettings(force=True)
    report_ms = time_call_ms(
        lambda: write_html_report(create_composition(plan), path, settings), max_run_count=1
    )
    return Row("report, API", report_ms, "decoding the audio", decode_ms)


def measure_page_in_chromium(plan_path: Path) -> list[Row]:
    """Time the review page of `plan_path`. There are no rows without Chromium and Playwright."""
    chromium_path = shutil.which("chromium")
    if not chromium_path or not find_spec("playwright"):
        return []
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path)
        return measure_page(plan_path, browser.new_page(viewport={"width": 1280, "height": 800}))


def measure_page(plan_path: Path, page: "Page") -> list[Row]:
    """Time opening, editing, scrolling and playing `plan_path` in the browser tab `page`."""
    profiler = PageProfiler(page)
    baseline_load_ms = profiler.measure_load(write_baseline_page(plan_path).as_uri())
    baseline_scroll_ms = profiler.measure_frame(SCROLL_PIXELS_PER_FRAME)

    start_s = time.perf_counter()
    with start_review_server(plan_path) as url, page:
        send_request(url)
        served_ms = 1000 * (time.perf_counter() - start_s)
        load_ms = profiler.measure_load(url)
        page.evaluate(CLICK_WORD_SCRIPT, 0.05)
        first_cut_ms = 1000 * (time.perf_counter() - start_s)
        clicks_ms = [page.evaluate(CLICK_WORD_SCRIPT, tenths / 10) for tenths in range(1, 10)]
        scroll_ms = profiler.measure_frame(SCROLL_PIXELS_PER_FRAME)
        page.keyboard.press("Space")
        playback_ms = profiler.measure_frame(scroll_pixels=0)

    baseline_label = "one plain span per word"
    return [
        Row("page: command to served", served_ms),
        Row("page: open (CPU)", load_ms, baseline_label, baseline_load_ms),
        Row("page: command to first cut", first_cut_ms),
        Row("page: click to saved, median", statistics.median(clicks_ms)),
        Row("page: frame, scrolling (CPU)", scroll_ms, baseline_label, baseline_scroll_ms),
        Row("page: frame, playing (CPU)", playback_ms),
    ]


def write_baseline_page(plan_path: Path) -> Path:
    """Write a page with only a span for each word of `plan_path`, and return its path."""
    words = read_plan(plan_path).words
    spans = " ".join(f"<span>{html.escape(word.text)}</span>" for word in words)
    path = plan_path.with_name("baseline.html")
    path.write_text(f"<div id=transcript style='height:95vh;overflow:auto'>{spans}</div>", "utf-8")
    return path


def time_call_ms(function: Callable[[], object], max_run_count: int = 3) -> float:
    """Return the milliseconds that `function` takes, as the best of up to `max_run_count` runs."""
    return 1000 * time_call(function, max_run_count)


def print_rows(rows: list[Row], word_count: int) -> None:
    """Print `rows`, which were measured on `word_count` words."""
    for row in rows:
        line = f"{row.label:<30}{word_count:>7}{row.duration_ms:>9.1f}"
        if row.baseline_label:
            speedup = row.baseline_ms / row.duration_ms
            line += f"  {row.baseline_label:<24}{row.baseline_ms:>9.1f}{speedup:>8.2f}x"
        print(line, flush=True)


def main() -> None:
    """Print every measurement for each of WORD_COUNTS."""
    example_plan = edit_example()
    print(f"{'':<30}{'words':>7}{'ms':>9}  {'baseline':<24}{'ms':>9}{'ratio':>9}")
    for word_count in WORD_COUNTS:
        with tempfile.TemporaryDirectory() as directory:
            plan_path = write_looped_plan(example_plan, word_count, Path(directory))
            plan = read_plan(plan_path)
            print_rows(measure_captions(plan, plan_path), word_count)
            print_rows(measure_plan_operations(plan), word_count)
            print_rows([measure_report(plan, plan_path.with_suffix(".html"))], word_count)
            print_rows(measure_page_in_chromium(plan_path), word_count)


if __name__ == "__main__":
    main()
