"""The full command with the real speech models, evaluated by transcribing its output."""

import json
import os
import re
import shutil
from difflib import SequenceMatcher

import pytest

import tightcut as api
from helpers.chat_server import StubChatServer
from helpers.common import EXAMPLE_VIDEO_PATH, require_shared_path, run_tightcut

pytestmark = pytest.mark.slow


def split_words(text):
    """Return the words of the English `text`, in lowercase and without punctuation."""
    return re.findall(r"[a-z']+", text.lower())


def count_fillers(words):
    """Return how many of `words` are "um" or "uh"."""
    return words.count("um") + words.count("uh")


@pytest.mark.parametrize("use_chat", [False, True], ids=["offline", "chat"])
@pytest.mark.parametrize("name", ["example", "acoustic_corpus", "cold_corpus", "cold_corpus3"])
def test_render_of_real_speech_loses_fillers_and_keeps_other_words(name, use_chat, tmp_path):
    if name == "example":
        source_path = EXAMPLE_VIDEO_PATH
    else:
        source_path = require_shared_path(f"data/speech/monologues/{name}.wav")
    render_path = tmp_path / f"cut{source_path.suffix}"
    plan_path = tmp_path / "plan.json"
    with StubChatServer() as server:
        environment = os.environ | (server.environment if use_chat else {})
        result = run_tightcut(source_path, "-o", render_path, "-o", plan_path, env=environment)
    assert result.returncode == 0, result.stderr
    assert bool(server.requests) == use_chat

    text_path = tmp_path / "render.txt"
    assert run_tightcut("transcribe", render_path, "-o", text_path).returncode == 0
    rendered_words = split_words(text_path.read_text("utf-8"))
    plan = api.read_plan(plan_path)
    source_words = split_words(" ".join(word.text for word in plan.words))
    kept_text = " ".join(word.text for word in plan.words if not plan.cut_at(word.middle))
    assert count_fillers(source_words) >= 2
    assert count_fillers(rendered_words) <= count_fillers(source_words) // 4
    assert SequenceMatcher(None, split_words(kept_text), rendered_words).ratio() >= 0.9


def test_edit_of_directory_renders_every_recording_and_rerun_skips_them(tmp_path):
    shutil.copy(EXAMPLE_VIDEO_PATH, tmp_path / "a.mp4")
    shutil.copy(require_shared_path("data/speech/monologues/cold_corpus.wav"), tmp_path / "b.wav")
    assert "2 edited, 0 skipped, 0 failed" in run_tightcut(tmp_path).stdout
    assert (tmp_path / "a.tight.mp4").exists()
    assert (tmp_path / "b.tight.wav").exists()

    result = run_tightcut(tmp_path, "--json")
    assert result.returncode == 0
    assert [summary["skipped"] for summary in json.loads(result.stdout)["files"]] == [True, True]
