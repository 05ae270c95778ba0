"""Paths and helper functions for the tests of every stage."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tightcut.media.ffmpeg import find_ffmpeg_path
from tightcut.schema.transcript import Transcript, Word

REPOSITORY_ROOT = Path(__file__).parents[2]
EXAMPLE_VIDEO_PATH = REPOSITORY_ROOT / "examples" / "talk.mp4"
EXAMPLE_TRANSCRIPT_PATH = REPOSITORY_ROOT / "examples" / "talk.words.json"
_TIME_TOLERANCE_S = 1e-5


def require_shared_path(relative_path):
    """Return `relative_path` in the optional directory of real data, or skip the test."""
    path = REPOSITORY_ROOT.parent / "shared" / relative_path
    if not path.exists():
        pytest.skip(f"needs ../shared/{relative_path}")
    return path


def require_program(name):
    """Return the path of the external program `name`, or skip the test."""
    path = shutil.which(name)
    if path is None:
        pytest.skip(f"needs {name}")
    return path


def invoke_ffmpeg(*arguments):
    """Run ffmpeg with `arguments`, overwriting any output, and fail if it does."""
    command = [find_ffmpeg_path(), "-nostdin", "-v", "error", "-y", *map(str, arguments)]
    subprocess.run(command, check=True)


def run_tightcut(*arguments, **process_options):
    """Run tightcut with `arguments` in a child process, and return the completed process."""
    command = [sys.executable, "-m", "tightcut", *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", check=False, **process_options
    )


def wait_until(predicate, timeout_s=60, interval_s=0.01):
    """Return the first true result of `predicate()`, or fail after `timeout_s` seconds."""
    deadline = time.monotonic() + timeout_s
    while not (result := predicate()):
        assert time.monotonic() < deadline, f"The condition was not met within {timeout_s} s."
        time.sleep(interval_s)
    return result


def make_transcript(text, language="en", word_interval_s=0.3):
    """Return a transcript in which the words of `text` start `word_interval_s` seconds apart."""
    words = tuple(
        Word(word_text, index * word_interval_s, (index + 0.9) * word_interval_s)
        for index, word_text in enumerate(text.split())
    )
    return Transcript(language=language, words=words)


def get_play_order_index(time_s, play_order):
    """Return the index in `play_order` of the block that contains `time_s`.

    The result is -1 for an opening that `play_order` does not list, which plays first.
    """
    earlier_starts_s = [start_s for start_s in play_order if start_s <= time_s + _TIME_TOLERANCE_S]
    return play_order.index(max(earlier_starts_s)) if earlier_starts_s else -1
