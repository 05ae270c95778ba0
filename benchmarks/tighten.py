"""Measures the speed of tightening, and scores the offline editor against labels.

    python -m benchmarks.tighten [SECTION...]

The sections offline_speed and chat_speed generate their input if necessary. The sections raw_takes,
injected_retakes, meetings and corrections need ../shared. By default, all available sections run.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import msgspec

from benchmarks.support.paths import DATA_DIRECTORY, REPOSITORY_ROOT, SHARED_DIRECTORY
from benchmarks.support.timing import time_call
from helpers.chat_server import StubChatServer
from helpers.edit_cases import run_tightening
from helpers.edit_scoring import (
    compute_deleted_ratio,
    find_offline_deletions,
    score_injected_retakes,
    score_labeled_words,
    score_raw_takes,
)
from helpers.retake_injection import make_timed_transcript
from helpers.synthetic_text import generate_text_with_fillers
from tightcut.schema.settings import TighteningSettings
from tightcut.schema.transcript import Transcript
from tightcut.support.cache import use_cache

TEXT_DIRECTORY = DATA_DIRECTORY / "text"
WORDS_PER_HOUR = 10_000
REPLY_DELAY_S = 2.0
UNSEEN_PODCAST_NAMES = ("10", "21", "26")  # The retake model is fitted on the others.


def create_transcript(word_count: int) -> Transcript:
    """Return a transcript of `word_count` words that repeats a podcast, or else synthetic text."""
    podcast_path = TEXT_DIRECTORY / "podcasts" / "4.verbatim.txt"
    if podcast_path.exists():
        words = podcast_path.read_text("utf-8").split()
    else:
        words = re.sub(r"[][]", "", generate_text_with_fillers(2500)).split()
    repeat_count = word_count // len(words) + 1
    return make_timed_transcript((words * repeat_count)[:word_count])


def time_tighten_command(transcript: Transcript, *options: str, run_count: int = 1) -> float:
    """Return the seconds that `tightcut tighten` takes for `transcript`, at best of `run_count`."""
    command = [sys.executable, "-m", "tightcut", "tighten", "words.json", "-o", "plan.json"]
    command += ["--force", "--no-cache", *options]
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "words.json").write_bytes(msgspec.json.encode(transcript))
        run = partial(subprocess.run, command, cwd=directory, check=True, capture_output=True)
        return time_call(run, run_count)


def report_offline_speed() -> None:
    """Print the time that the offline editor takes, through the API and as a command."""
    print(f"{'offline, words':24}{'API s':>9}{'command s':>11}")
    for word_count, run_count in ((25_000, 3), (250_000, 1)):
        transcript = create_transcript(word_count)
        api_s = time_call(partial(find_offline_deletions, transcript), run_count)
        command_s = time_tighten_command(transcript, "--offline", run_count=run_count)
        print(f"{word_count:<24,}{api_s:9.2f}{command_s:11.2f}")


def report_chat_speed() -> None:
    """Print the time of an edit with a stub chat server, and the gain from concurrent requests."""
    title = f"{REPLY_DELAY_S:g} s a reply, hours"
    print(f"\n{title:24}{'API s':>9}{'command s':>11}{'all replies s':>14}{'ratio':>7}")
    for hours in (1, 10):
        transcript = create_transcript(hours * WORDS_PER_HOUR)
        with StubChatServer(delay_s=REPLY_DELAY_S) as server:
            os.environ.update(server.environment)
            command_s = time_tighten_command(transcript)
            sequential_s = REPLY_DELAY_S * len(server.requests)  # Without concurrency, at best.
            settings = TighteningSettings(base_url=server.url)
            with use_cache(False):
                api_s = time_call(partial(run_tightening, transcript, settings))
        speedup = sequential_s / command_s
        print(f"{hours:<24}{api_s:9.2f}{command_s:11.2f}{sequential_s:14.0f}{speedup:7.1f}")


def report_raw_takes() -> None:
    """Print the removed passages and the wrong cuts for each set of labeled raw takes."""
    print(f"\n{'raw takes':24}{'removed':>9}{'of':>7}  wrong cuts in 1,000 words")
    shared_directories = sorted(SHARED_DIRECTORY.glob("cases/takes/*"))
    for directory in (*shared_directories, REPOSITORY_ROOT / "tests/tighten/cases/takes"):
        score = score_raw_takes(directory)
        counts = f"{score.removed_count:9}{score.passage_count:7}"
        print(f"{directory.name:24}{counts}{score.wrong_cuts_per_1000:7.1f}")


def report_injected_retakes() -> None:
    """Print how much of each fluent podcast is cut, and how many injected retakes are removed."""
    removed_counts = Counter[str]()
    injected_counts = Counter[str]()
    print(f"\n{'clean podcast':24}{'words cut':>9}")
    for name in UNSEEN_PODCAST_NAMES:
        path = TEXT_DIRECTORY / "podcasts" / f"{name}.clean.txt"
        text = path.read_text("utf-8")
        print(f"{path.name:24}{compute_deleted_ratio(text):9.2%}")
        removed, injected = score_injected_retakes(text, seed=name)
        removed_counts += removed
        injected_counts += injected
    print(f"\n{'injected retakes':24}{'removed':>9}{'of':>7}")
    for kind, count in sorted(injected_counts.items()):
        print(f"{kind:24}{removed_counts[kind] / count:9.1%}{count:7}")


def report_word_accuracy() -> None:
    """Print the precision and the recall of deletions on the labeled meetings."""
    score = score_labeled_words(TEXT_DIRECTORY / "meetings")
    print(f"\nmeetings: precision {score.precision:.3f}, recall {score.recall:.3f}")


def report_self_corrections() -> None:
    """Print the outcomes on Disfl-QA, whose questions have self-corrections of any kind."""
    cases = json.loads((TEXT_DIRECTORY / "disflqa-dev.json").read_text("utf-8")).values()
    outcomes = Counter(classify_outcome(case["disfluent"], case["original"]) for case in cases)
    print(f"\n{'self-corrections':24}{'ratio':>9}")
    for outcome, count in outcomes.most_common():
        print(f"{outcome:24}{count / outcomes.total():9.1%}")


def classify_outcome(disfluent_text: str, intended_text: str) -> str:
    """Return how the offline edit of `disfluent_text` compares with `intended_text`."""
    words = disfluent_text.split()
    deletions = find_offline_deletions(make_timed_transcript(words))
    kept_text = " ".join(word for index, word in enumerate(words) if index not in deletions)
    kept_words = split_lowercase_words(kept_text)
    intended_words = split_lowercase_words(intended_text)
    if kept_words == intended_words:
        return "exactly right"
    needed_words = set(intended_words) & set(split_lowercase_words(disfluent_text))
    return "no harm" if needed_words.issubset(kept_words) else "a needed word cut"


def split_lowercase_words(text: str) -> list[str]:
    """Return the words of `text` in lowercase, without punctuation."""
    return re.findall(r"\w+", text.lower())


def main() -> None:
    """Run the sections that the command line names, or else all that have their data."""
    sections = {"offline_speed": report_offline_speed, "chat_speed": report_chat_speed}
    if TEXT_DIRECTORY.exists():
        sections |= {
            "raw_takes": report_raw_takes,
            "injected_retakes": report_injected_retakes,
            "meetings": report_word_accuracy,
            "corrections": report_self_corrections,
        }
    for name in sys.argv[1:] or sections:
        sections[name]()


if __name__ == "__main__":
    main()
