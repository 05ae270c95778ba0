"""Times and scores speech recognition, against faster-whisper base.

    python -m benchmarks.speech [--hours 3 [--compare-with PYTHON]]

The input is the recordings in ../shared/data/speech if they exist, and otherwise the example.
With --hours, only tightcut is measured, from a recording of that length to its render.
--compare-with names the Python interpreter of another tightcut release, which then does the same.
"""

import argparse
import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from rapidfuzz.distance import Levenshtein

import tightcut
from benchmarks.support.baseline_recognizer import create_baseline_arguments
from benchmarks.support.recordings import concatenate_recordings, list_speech_recordings
from benchmarks.support.timing import Measurement, time_call
from tightcut.schema.transcript import Word

FILLER_TOKEN = "um"
FILLER_SPELLINGS = {"um", "uh", "uhm", "umm", "er", "erm"}
FILLER_MATCH_TOLERANCE_S = 0.3
RETRY_TEMPERATURES = (0, 0.2, 0.4, 0.6, 0.8, 1)  # faster-whisper's defaults.
LONG_INPUT_RECORDING_COUNT = 10
MAXRSS_UNITS_PER_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024


@dataclass(frozen=True)
class RecognitionTask:
    """A recording to transcribe.

    Attributes:
        audio_path: The WAV file.
        duration_s: Its duration in seconds.
        reference_words: Its correct transcript.
        result_path: The JSON file, with the key "words", that each recognizer writes.
    """

    audio_path: Path
    duration_s: float
    reference_words: Sequence[Word]
    result_path: Path


def create_task(recording_paths: Sequence[Path], directory: Path) -> RecognitionTask:
    """Concatenate `recording_paths` into one file in `directory`, and return its task."""
    audio_path = directory / "speech.wav"
    reference_words, duration_s = concatenate_recordings(recording_paths, audio_path)
    return RecognitionTask(audio_path, duration_s, reference_words, directory / "result.json")


def compare_with_baseline(task: RecognitionTask, *, include_api: bool) -> None:
    """Print rows for faster-whisper and the command on `task`, and the API if `include_api`."""
    arguments = create_baseline_arguments(task.audio_path, task.result_path, RETRY_TEMPERATURES)
    report_result("faster-whisper, retrying", task, measure_python(*arguments))
    baseline = measure_python(*create_baseline_arguments(task.audio_path, task.result_path))
    report_result("faster-whisper base", task, baseline)

    # This is the whole edit except the render, so that the time includes refining word boundaries.
    options = ("-o", task.result_path, "--offline", "--no-cache")
    measurement = measure_python("-m", "tightcut", task.audio_path, *options)
    report_result("tightcut, to the plan", task, measurement, baseline.duration_s)
    if include_api:
        edit = partial(tightcut.edit, task.audio_path, task.result_path, offline=True, cache=False)
        for label in ("tightcut.edit, first", "tightcut.edit, in a batch"):
            report_result(label, task, Measurement(time_call(edit), math.nan), baseline.duration_s)


def report_long_recording(task: RecognitionTask, other_python: str | None) -> None:
    """Print a row for the edit and render of `task`, and one for any `other_python`'s tightcut."""
    interpreters = {"tightcut, to the render": sys.executable}
    if other_python:
        interpreters["the other release"] = other_python
    outputs = ("-o", task.result_path, "-o", task.audio_path.with_name("cut.wav"))
    options = (*outputs, "--offline", "--no-cache", "--force")
    for label, python in interpreters.items():
        measurement = measure_python("-m", "tightcut", task.audio_path, *options, python=python)
        report_result(label, task, measurement)


def measure_python(*arguments: object, python: str = sys.executable) -> Measurement:
    """Run `python` with `arguments`. The peak memory is NaN if the system does not report it."""
    start_s = time.perf_counter()
    process = subprocess.Popen([python, *map(str, arguments)], stdout=subprocess.DEVNULL)
    peak_memory_mb = math.nan
    if hasattr(os, "wait4"):
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        peak_memory_mb = usage.ru_maxrss / MAXRSS_UNITS_PER_MB
    if process.wait() != 0:
        sys.exit(f"{arguments[:3]} failed")
    return Measurement(time.perf_counter() - start_s, peak_memory_mb)


def report_result(
    label: str, task: RecognitionTask, measurement: Measurement, baseline_s: float | None = None
) -> None:
    """Print the row `label` with `measurement`, the scores, and the speedup over any `baseline_s`.

    The result file of `task` is then deleted, so that the next run starts without a plan.
    """
    entries = json.loads(task.result_path.read_bytes())["words"]
    task.result_path.unlink()
    words = [Word(entry["text"], entry["start"], entry["end"]) for entry in entries]
    duration_s, peak_memory_mb = measurement
    row = f"{label:26} {task.duration_s:7.0f} {duration_s:7.1f} {peak_memory_mb:6.0f}"
    row += f" {format_scores(task.reference_words, words)}"
    if baseline_s:
        row += f" {baseline_s / duration_s:5.2f}x"
    print(row, flush=True)


def format_scores(reference_words: Sequence[Word], words: Sequence[Word]) -> str:
    """Return the error rate of `words`, the fillers of `reference_words` found, and extra ones."""
    expected_tokens = tokenize_words(reference_words)
    error_rate = Levenshtein.distance(expected_tokens, tokenize_words(words)) / len(expected_tokens)
    expected_fillers = select_fillers(reference_words)
    actual_fillers = select_fillers(words)
    match_count = count_matches(expected_fillers, actual_fillers)
    extra_count = len(actual_fillers) - match_count
    return f"{100 * error_rate:5.1f}% {match_count:4}/{len(expected_fillers):<4} {extra_count:5}"


def count_matches(expected_words: Iterable[Word], actual_words: Iterable[Word]) -> int:
    """Count the `expected_words` that have one of `actual_words` nearby, using each only once."""
    unmatched_words = list(actual_words)
    match_count = 0
    for expected_word in expected_words:
        start_s = expected_word.start - FILLER_MATCH_TOLERANCE_S
        end_s = expected_word.end + FILLER_MATCH_TOLERANCE_S
        matches = [word for word in unmatched_words if start_s < word.end and word.start < end_s]
        if matches:
            unmatched_words.remove(matches[0])
            match_count += 1
    return match_count


def select_fillers(words: Iterable[Word]) -> list[Word]:
    """Return those of `words` that are fillers."""
    return [word for word in words if tokenize_words([word]) == [FILLER_TOKEN]]


def tokenize_words(words: Iterable[Word]) -> list[str]:
    """Return the lowercase tokens of `words`, with every filler spelled as FILLER_TOKEN."""
    tokens = re.findall(r"\w+(?:'\w+)*", " ".join(word.text for word in words).lower())
    return [FILLER_TOKEN if token in FILLER_SPELLINGS else token for token in tokens]


def main() -> None:
    """Compare with the baseline on a short and a long input, or measure one of --hours."""
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--hours", type=float)
    parser.add_argument("--compare-with")
    arguments = parser.parse_args()
    paths = list_speech_recordings()
    print(f"{'':26} audio s  wall s     MB    WER   fillers extra  speed")
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        # Downloads the models before anything is timed.
        measure_python("-m", "tightcut", "transcribe", paths[0], "-o", directory / "warm-up.json")
        if arguments.hours:
            repeat_count = round(arguments.hours * 3600 / create_task(paths, directory).duration_s)
            task = create_task(paths * repeat_count, directory)
            report_long_recording(task, arguments.compare_with)
        else:
            compare_with_baseline(create_task(paths[:1], directory), include_api=True)
            long_input_paths = list(islice(cycle(paths), LONG_INPUT_RECORDING_COUNT))
            compare_with_baseline(create_task(long_input_paths, directory), include_api=False)


if __name__ == "__main__":
    main()
