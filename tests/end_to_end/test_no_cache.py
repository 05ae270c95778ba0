"""With the cache disabled, no front end leaves anything of the user's in the cache directory."""

import json
import os
import shutil
import sys
from pathlib import Path
from urllib.parse import urljoin

import msgspec
import opentimelineio as otio
import pytest

import tightcut as api
from helpers.chat_server import StubChatServer
from helpers.common import (
    EXAMPLE_TRANSCRIPT_PATH,
    EXAMPLE_VIDEO_PATH,
    invoke_ffmpeg,
    run_tightcut,
)
from helpers.review_client import ReviewClient, run_review_command
from helpers.timelines import TIMELINE_SUFFIXES
from tightcut.run.config import store_setting
from tightcut.service.changes import Change, Undo
from tightcut.service.session import ReviewSession
from tightcut.support.cache import use_cache
from tightcut.support.paths import get_cache_directory
from tightcut_plugin import adapter, resolve

pytestmark = pytest.mark.slow

DURATION_S = 6
OUTPUT_SUFFIXES = (".mp4", ".mp3", ".srt", ".md", ".html", ".json", *TIMELINE_SUFFIXES)
OUTPUT_NAMES = [f"cut{suffix}" for suffix in OUTPUT_SUFFIXES]
OUTPUT_OPTIONS = [f"--output={name}" for name in OUTPUT_NAMES]
TRANSCRIPT_OPTION = "--transcript=words.json"
SYNONYMS_OPTION = "--synonyms=synonyms.txt"
ARGUMENTS_BY_COMMAND = {
    "edit": ["talk.mp4", TRANSCRIPT_OPTION, SYNONYMS_OPTION, "--sync=mic.wav", *OUTPUT_OPTIONS],
    "batch": ["batch", TRANSCRIPT_OPTION, "--format=html"],
    "transcribe": ["transcribe", "talk.mp4", "--asr=whisper-base", "--language=en"],
    "tighten": ["tighten", "words.json", SYNONYMS_OPTION],
    "export": ["export", "plan.json", "--media=batch/talk.mp4", "--punch-in", *OUTPUT_OPTIONS],
    "find": ["find", "words.json", "welcome", SYNONYMS_OPTION],
    "align": ["align", "synonyms.txt", "synonyms.txt", SYNONYMS_OPTION],
    "plugin": ["plugin", "resolve", "plan.json"],
}


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    """Provide a directory with the start of the example, its plan and the other inputs."""
    directory = tmp_path_factory.mktemp("inputs")
    video_path = directory / "talk.mp4"
    invoke_ffmpeg("-i", EXAMPLE_VIDEO_PATH, "-t", DURATION_S, "-s", "96x54", video_path)
    invoke_ffmpeg("-i", video_path, "-af", "adelay=300", directory / "mic.wav")
    words = json.loads(EXAMPLE_TRANSCRIPT_PATH.read_bytes())["words"]
    transcript = {"language": "en", "words": [word for word in words if word["end"] < DURATION_S]}
    (directory / "words.json").write_text(json.dumps(transcript))
    (directory / "synonyms.txt").write_text("workshop, studio\n")
    (directory / "batch").mkdir()
    shutil.copy(video_path, directory / "batch")
    api.edit(video_path, directory / "plan.json", transcript=directory / "words.json")
    return directory


@pytest.fixture(autouse=True)
def enter_input_copy(input_directory, tmp_path, monkeypatch):
    """Work in a copy of the inputs, whose files no test in this process has indexed."""
    monkeypatch.chdir(shutil.copytree(input_directory, tmp_path / "work"))


def list_cached_files():
    """Return the files in the cache directory, except lock files and compiled program code."""
    directory = get_cache_directory()
    paths = [path.relative_to(directory) for path in directory.rglob("*") if path.is_file()]
    return [
        path
        for path in paths
        if path.suffix != ".lock" and path.parts[0] not in ("compiled", "fontconfig")
    ]


@pytest.mark.parametrize("command", ARGUMENTS_BY_COMMAND)
def test_command_with_no_cache_option_stores_nothing(command):
    with StubChatServer() as server:
        environment = os.environ | (server.environment if command == "tighten" else {})
        result = run_tightcut(*ARGUMENTS_BY_COMMAND[command], "--no-cache", env=environment)
    assert result.returncode == 0, result.stderr
    assert list_cached_files() == []


@pytest.mark.parametrize("is_enabled", [False, True])
def test_api_stores_results_only_if_cache_is_enabled(is_enabled):
    plan = api.edit("talk.mp4", "edit.html", transcript="words.json", cache=is_enabled)
    api.save(plan, *OUTPUT_NAMES, cache=is_enabled)
    assert bool(list_cached_files()) == is_enabled


@pytest.mark.skipif(sys.platform != "linux", reason="moves the default cache directory")
def test_command_with_environment_variable_stores_nothing(tmp_path):
    environment = os.environ | {"TIGHTCUT_CACHE": "off", "XDG_CACHE_HOME": str(tmp_path / "xdg")}
    original_paths = set(tmp_path.rglob("*"))
    assert run_tightcut("export", "plan.json", "-o", "cut.html", env=environment).returncode == 0
    new_paths = set(tmp_path.rglob("*")) - original_paths
    assert [path.name for path in new_paths if path.is_file()] == ["cut.html"]


def test_plugins_with_stored_setting_store_nothing():
    store_setting("cache", "false")
    assert "error" not in resolve.build_resolve_response(Path("plan.json").absolute())
    assert isinstance(adapter.read_from_file("plan.json"), otio.schema.Timeline)
    assert list_cached_files() == []


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_start_page_and_review_page_store_nothing_and_remove_proxy(tmp_path, monkeypatch):
    temporary_directory = tmp_path / "temporary"
    temporary_directory.mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary_directory))
    store_setting("asr", "whisper-base")
    with run_review_command("--no-cache") as (_, start_page_url):
        start_client = ReviewClient(start_page_url)
        start_client.send_request("job", {"media_paths": [str(Path("talk.mp4").absolute())]})
        plan_path = start_client.wait_for_job("job")["result"]
        page_path = start_client.send_request("open", {"path": plan_path}).body
        client = ReviewClient(urljoin(start_page_url, page_path))
        client.apply_change("cut", word_range=[1, 2])
        client.send_request("export", {"file_name": "cut.html"})
        assert client.wait_for_job("export")["state"] == "succeeded"
        assert client.wait_for_job("proxy")["state"] == "succeeded"
        for route in ("", "peaks", "audio.wav", "proxy.mp4"):
            assert client.send_request(route).status == 200
    assert list_cached_files() == []
    assert list(temporary_directory.iterdir()) == []


def test_undo_without_plan_index_outlives_copy_in_another_plan():
    with use_cache(False):
        session = ReviewSession(Path("plan.json"))
        edition_token = session.get_revision().edition_token
        change = msgspec.convert({"action": "cut", "word_range": [1, 2]}, Change)
        session.submit_change(change, edition_token)
        copy = api.edit("talk.mp4", "copy.json", transcript="words.json")
        session.submit_change(Undo(), edition_token)
        session.close()
        plan = api.edit("talk.mp4", transcript="words.json")
    assert copy.cut_at(copy.words[1].middle)
    assert not plan.cut_at(plan.words[1].middle)
