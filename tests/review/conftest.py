"""Fixtures for the review server and its pages: sample media, servers and browsers."""

import wave
from contextlib import ExitStack

import numpy as np
import pytest
from msgspec.structs import replace

from helpers.common import invoke_ffmpeg, require_program
from helpers.sample_plan import SAMPLE_DURATION_S, SAMPLE_PLAN
from tightcut.review.server import serve_review_page
from tightcut.schema.footage import Footage
from tightcut.schema.plan_file import read_plan, write_plan
from tightcut.service.session import ReviewSession

SAMPLE_RATE_HZ = 16000
KEPT_WORD_FREQUENCY_HZ = 400
CUT_WORD_FREQUENCY_HZ = 3000
BROWSER_TIMEOUT_MS = 20_000
LOCAL_URL_PREFIXES = ("http://127.0.0.1:", "file:", "data:", "blob:")


def write_word_tones(path):
    """Write a WAV file at `path` with a tone for each word of SAMPLE_PLAN, high if it is cut."""
    times_s = np.arange(SAMPLE_DURATION_S * SAMPLE_RATE_HZ) / SAMPLE_RATE_HZ
    samples = np.random.default_rng(0).normal(0, 1e-4, len(times_s))
    for word in SAMPLE_PLAN.words:
        word_mask = (word.start <= times_s) & (times_s < word.end)
        is_cut = SAMPLE_PLAN.cut_at(word.middle)
        frequency_hz = CUT_WORD_FREQUENCY_HZ if is_cut else KEPT_WORD_FREQUENCY_HZ
        samples[word_mask] += 0.3 * np.sin(2 * np.pi * frequency_hz * times_s[word_mask])
    with wave.open(str(path), "wb") as wav_file:
        wav_file.setnchannels(1)
        wav_file.setsampwidth(2)
        wav_file.setframerate(SAMPLE_RATE_HZ)
        wav_file.writeframes((samples * 32767).astype("<i2").tobytes())


@pytest.fixture(scope="session")
def footage(tmp_path_factory):
    """Return the footage of SAMPLE_PLAN: a plain video with a tone for each word."""
    directory = tmp_path_factory.mktemp("footage")
    audio_path = directory / "talk.wav"
    video_path = directory / "talk #1.mp4"
    write_word_tones(audio_path)
    video_source = f"color=teal:size=160x90:rate=25:duration={SAMPLE_DURATION_S}"
    invoke_ffmpeg(
        "-f", "lavfi", "-i", video_source, "-i", audio_path, "-pix_fmt", "yuv420p", video_path
    )
    return Footage.from_path(video_path)


@pytest.fixture
def sample_plan_path(tmp_path, footage):
    """Return the path of a new copy of SAMPLE_PLAN, linked to its footage."""
    plan_path = tmp_path / "talk.tight.json"
    write_plan(replace(SAMPLE_PLAN, footage=footage), plan_path)
    return plan_path


@pytest.fixture
def serve_plan():
    """Yield a function that serves a plan's review page during the test, and returns its URL."""
    with ExitStack() as servers:

        def start_server(plan_path):
            return servers.enter_context(serve_review_page(ReviewSession(plan_path)))

        yield start_server


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    """Yield each of the system's browsers, and skip the test for one that is not installed."""
    browser_name = request.param
    executable_path = require_program(browser_name)
    # This channel selects the released Firefox instead of Playwright's own build.
    channel = "moz-firefox" if browser_name == "firefox" else None
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser_type = getattr(playwright, browser_name)
        yield browser_type.launch(executable_path=executable_path, channel=channel)


@pytest.fixture
def page(serve_plan, browser):
    """Yield a browser page, and fail if it throws an exception or requests a remote URL.

    The dependency on `serve_plan` makes the page close before its server does.
    """
    script_errors = []
    requested_urls = []
    browser_page = browser.new_page(viewport={"width": 1280, "height": 800})
    browser_page.set_default_timeout(BROWSER_TIMEOUT_MS)
    pytest.importorskip("playwright.sync_api").expect.set_options(timeout=BROWSER_TIMEOUT_MS)
    browser_page.on("pageerror", lambda error: script_errors.append(error))
    browser_page.on("request", lambda request: requested_urls.append(request.url))
    yield browser_page
    browser_page.close()
    assert script_errors == []
    assert [url for url in requested_urls if not url.startswith(LOCAL_URL_PREFIXES)] == []


@pytest.fixture
def opened_plan_path(page, serve_plan, sample_plan_path):
    """Open the sample plan in `page`, and return the plan's path."""
    page.goto(serve_plan(sample_plan_path))
    return sample_plan_path


@pytest.fixture
def open_modified_plan(page, serve_plan, sample_plan_path):
    """Return a function that replaces fields of the sample plan, opens it, and returns its path."""

    def open_plan_with_fields(**plan_fields):
        write_plan(replace(read_plan(sample_plan_path), **plan_fields), sample_plan_path)
        page.goto(serve_plan(sample_plan_path))
        return sample_plan_path

    return open_plan_with_fields


@pytest.fixture
def open_plan(page, serve_plan, tmp_path):
    """Return a function that writes a new plan, opens it in `page`, and returns its path."""

    def write_and_open_plan(plan):
        plan_path = tmp_path / "plan.json"
        write_plan(plan, plan_path)
        page.goto(serve_plan(plan_path))
        return plan_path

    return write_and_open_plan
