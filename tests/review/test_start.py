"""Tests of the start page, from selecting a recording to opening its review page."""

import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing import active_children
from urllib.parse import urljoin

import pytest

from helpers.chat_server import API_KEY, StubChatServer
from helpers.common import EXAMPLE_TRANSCRIPT_PATH, EXAMPLE_VIDEO_PATH, invoke_ffmpeg
from helpers.review_client import ReviewClient
from tightcut.review.server import serve_start_page
from tightcut.run.config import load_settings, store_setting
from tightcut.schema.plan_file import read_plan
from tightcut.support.credentials import read_api_keys

EDIT_TIMEOUT_MS = 120_000
MODEL_FILE_BYTES = 50 * 2**20


class StalledHubHandler(BaseHTTPRequestHandler):
    """A model hub that sends half of each file, and then blocks until `release_event` is set."""

    def do_HEAD(self):
        self.send_response(200)
        self.send_header("Content-Length", str(MODEL_FILE_BYTES))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(bytes(MODEL_FILE_BYTES // 2))
        self.server.release_event.wait()

    def log_message(self, *_):
        pass


def load_settings_with_transcript(plan=None, /, **options):
    """Load settings that use the example transcript, so that no speech model is needed."""
    return load_settings(plan, transcript=EXAMPLE_TRANSCRIPT_PATH, **options)


def select_files(page, button_selector, *entry_names):
    """Open the file browser with `button_selector`, click each of `entry_names`, and confirm."""
    page.locator(button_selector).click()
    for name in entry_names:
        page.locator("#entries").get_by_text(name).click()
    page.locator("#picker-confirm").click()


@pytest.fixture
def video_directory(tmp_path, monkeypatch):
    """Return a directory with one valid recording, one invalid one, and some unrelated files."""
    directory = tmp_path / "My &amp; videos"
    directory.mkdir()
    shutil.copy(EXAMPLE_VIDEO_PATH, directory / "talk 10.mp4")
    for name in ("talk 9.WAV", "diary.txt", ".hidden.mp4", "secrets.json"):
        (directory / name).write_text("private")
    monkeypatch.chdir(tmp_path)
    return directory


@pytest.fixture
def start_page_url(video_directory):
    """Serve the start page during the test, and yield its URL."""
    with serve_start_page(load_settings_with_transcript) as page_url:
        yield page_url


@pytest.fixture
def client(start_page_url):
    """Return a client of the start page."""
    return ReviewClient(start_page_url)


@pytest.fixture
def stalled_hub(tmp_path, monkeypatch):
    """Direct model downloads to a loopback hub that never completes one."""
    with ThreadingHTTPServer(("127.0.0.1", 0), StalledHubHandler) as hub:
        hub.release_event = threading.Event()
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("TIGHTCUT_MODELS", str(tmp_path / "models"))
        yield
        hub.release_event.set()
        hub.shutdown()


def test_request_with_wrong_token_host_or_origin_is_forbidden(client, video_directory):
    path_body = {"path": str(video_directory)}
    for route in ("/", "/directory", "/wrong/directory"):
        assert client.send_request(route, path_body).status == 403
    bodies_by_route = {
        "directory": path_body,
        "api-key": {"api_key": "k"},
        "job": {"media_paths": ["a"]},
    }
    for route, body in bodies_by_route.items():
        assert client.send_request(route, body, Origin="http://other.example").status == 403
        assert client.send_request(route, body, Host="other.example").status == 403
    assert not read_api_keys()
    assert client.send_request("job") == (200, None)


def test_directory_listing_has_only_supported_files_in_natural_order(client, video_directory):
    quoted_path = f'"{video_directory / "talk 10.mp4"}"'
    listing = client.send_request("directory", {"path": quoted_path}).body
    assert [entry["name"] for entry in listing["entries"]] == ["talk 9.WAV", "talk 10.mp4"]


def test_listing_of_missing_directory_reports_its_name(client, video_directory):
    error = client.send_request("directory", {"path": str(video_directory / "nowhere")}).body
    assert "nowhere" in error["message"]


def test_start_page_never_serves_file_content(client, video_directory):
    assert client.send_request("media").status == 404
    assert client.send_request("talk%2010.mp4").status == 404
    response = client.send_request("open", {"path": str(video_directory / "secrets.json")})
    assert response.status == 409
    assert "private" not in str(response.body)


@pytest.mark.slow
def test_edit_writes_only_plan_and_overwrites_it_only_on_request(
    client, start_page_url, video_directory
):
    edit_form = {"media_paths": [str(video_directory / "talk 10.mp4")], "style": "light"}
    plan_path = video_directory / "talk 10.tight.json"
    original_paths = set(video_directory.iterdir())
    assert client.send_request("job", edit_form).status == 200
    assert client.send_request("job", edit_form).body["code"] == "busy"
    assert client.wait_for_job("job")["result"] == str(plan_path)
    assert set(video_directory.iterdir()) - original_paths == {plan_path}

    review_page_path = client.send_request("open", {"path": str(plan_path)}).body
    assert review_page_path != client.url.path
    assert client.send_request("open", {"path": str(plan_path)}).body == review_page_path
    review_client = ReviewClient(urljoin(start_page_url, review_page_path))
    assert review_client.send_request("media").body == EXAMPLE_VIDEO_PATH.read_bytes()
    review_client.apply_change("cut", word_range=[3, 4])

    assert client.send_request("job", edit_form).body["existing_path"] == str(plan_path)
    assert client.send_request("job", edit_form | {"should_overwrite": True}).status == 200
    assert client.wait_for_job("job")["state"] == "succeeded"
    assert len(read_plan(plan_path).decisions) == 1


def test_edit_of_invalid_media_fails_with_file_name(client, video_directory):
    client.send_request("job", {"media_paths": [str(video_directory / "talk 9.WAV")]})
    job = client.wait_for_job("job")
    assert job["state"] == "failed"
    assert "talk 9.WAV" in job["error"]["message"]


def test_edit_whose_process_is_killed_fails_with_job_crashed(client, video_directory):
    client.send_request("job", {"media_paths": [str(video_directory / "talk 10.mp4")]})
    (edit_process,) = active_children()
    edit_process.kill()
    assert client.wait_for_job("job")["error"]["code"] == "job_crashed"


def test_edit_with_invalid_speakers_is_rejected(client):
    error = client.send_request("job", {"media_paths": ["a.mp4"], "speakers": "0"}).body
    assert "--speakers" in error["message"]


@pytest.mark.slow
def test_edit_with_microphone_and_api_key_opens_review_page(page, start_page_url, video_directory):
    expect = pytest.importorskip("playwright.sync_api").expect
    invoke_ffmpeg("-i", EXAMPLE_VIDEO_PATH, "-af", "adelay=700", video_directory / "mic.wav")
    with StubChatServer() as chat_server:
        store_setting("base_url", chat_server.url)
        page.goto(start_page_url)
        select_files(page, "#add-recordings", video_directory.name, "talk 10.mp4")
        select_files(page, "#add-microphones", "mic.wav")

        page.locator("#open-key-dialog").click()
        page.get_by_label("API key", exact=True).fill("two words")
        page.keyboard.press("Enter")
        expect(page.locator("#key-error")).to_contain_text("not an API key")
        page.get_by_label("API key", exact=True).fill(API_KEY)
        page.keyboard.press("Enter")

        page.get_by_text("Tight", exact=True).click()
        page.get_by_role("button", name="Tighten", exact=True).click()
        expect(page.locator("#words del").first).to_be_visible(timeout=EDIT_TIMEOUT_MS)
    assert chat_server.received_keys == {API_KEY}
    assert "tangents" in chat_server.system_prompts[1]  # The first tests the model.
    assert len(read_plan(video_directory / "talk 10.tight.json").footage.sources) == 2

    page.get_by_label("Start page").click()
    expect(page.locator("#recent b")).to_have_text(["talk 10"])
    assert API_KEY not in page.content()
    select_files(page, "#add-recordings", "talk 10.mp4")
    page.get_by_role("button", name="Tighten", exact=True).click()
    page.get_by_role("button", name="Open it").click()
    expect(page.locator("h1")).to_have_text("talk 10.mp4")


@pytest.mark.slow
@pytest.mark.usefixtures("stalled_hub")
def test_model_download_shows_progress_after_reload_and_can_be_cancelled(page, video_directory):
    expect = pytest.importorskip("playwright.sync_api").expect
    with serve_start_page() as page_url:
        page.goto(page_url)
        select_files(page, "#add-recordings", video_directory.name, "talk 10.mp4")
        page.get_by_role("button", name="Tighten", exact=True).click()
        expect(page.locator("#job-stages span")).to_contain_text("%", timeout=EDIT_TIMEOUT_MS)
        expect(page.locator("#job-messages")).to_contain_text(
            "This happens once", timeout=EDIT_TIMEOUT_MS
        )

        page.reload()
        expect(page.locator("#job-stages li").last).to_contain_text("Downloading")
        page.locator("#job-cancel").click()
        expect(page.locator("#edit-form")).to_be_visible()
        expect(page.locator("#form-error")).to_be_hidden()
    assert not active_children()
    assert not list(video_directory.glob("*.tight.*"))
