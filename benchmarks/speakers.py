"""Scores and times --speakers on one mixed track, and the check for repeats by another speaker.

    python -m benchmarks.speakers [--minutes 5 50 180]

It needs ../shared/data. With --minutes, it measures only the command, on the sales call repeated
to those lengths.
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # As in the command. It must precede numpy.

import argparse
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from msgspec.structs import replace

from benchmarks.support.ffmpeg import run_ffmpeg
from benchmarks.support.paths import DATA_DIRECTORY, EXAMPLE_VIDEO_PATH
from benchmarks.support.timing import TIGHTCUT_COMMAND, Measurement
from helpers.speaker_data import (
    compute_speaker_accuracy,
    iter_cross_speaker_repeats,
    load_file_audio,
    make_unlabeled_transcript,
    read_reference_words,
)
from tightcut.audio.signal import AudioSignal
from tightcut.schema.plan_file import format_readable_json
from tightcut.schema.settings import TighteningSettings, TranscriptionSettings
from tightcut.schema.transcript import Transcript, Word
from tightcut.speech.diarization.assignment import assign_speakers
from tightcut.speech.diarization.verification import SpeakerVerifier
from tightcut.speech.formats.read import read_transcript
from tightcut.speech.recognition.transcribe import transcribe_audio
from tightcut.support.cache import use_cache
from tightcut.support.ranges import group_sorted_indices
from tightcut.tighten.strategy import tighten_transcript

CALL_PATH = DATA_DIRECTORY / "talks" / "salescall.mp3"
MEETING_PATHS = sorted(DATA_DIRECTORY.glob("speech/meetings/*.flac"))
MONOLOGUE_PATHS = [
    DATA_DIRECTORY / "talks" / "voicenote.mp3",
    DATA_DIRECTORY / "talks" / "retire.flac",
    *sorted(DATA_DIRECTORY.glob("speech/monologues/*.wav")),
    EXAMPLE_VIDEO_PATH,
]

type WordsByPath = Mapping[Path, Sequence[Word]]


def report_call_accuracy(recognized_words: WordsByPath) -> None:
    """Print the speaker accuracy on the call, for its reference and its `recognized_words`."""
    reference_words = read_reference_words(CALL_PATH)
    inputs = {"reference words": reference_words, "recognized words": recognized_words[CALL_PATH]}
    for label, words in inputs.items():
        labeled_words, cpu_s_per_minute = label_speakers(CALL_PATH, words, speaker_count=2)
        accuracy = compute_speaker_accuracy(labeled_words, reference_words)
        print(
            f"Sales call, {label}: {accuracy:.1%} of {len(labeled_words)}; "
            f"{cpu_s_per_minute:.2f} CPU s per minute"
        )


def report_meeting_accuracy() -> None:
    """Print the speaker accuracy on the reference words of all meetings."""
    correct_count = 0.0
    word_count = 0
    for path in MEETING_PATHS:
        words = read_reference_words(path)
        labeled_words, _ = label_speakers(path, words, count_speakers(words))
        correct_count += compute_speaker_accuracy(labeled_words, words) * len(words)
        word_count += len(words)
    print(f"Meetings: {correct_count / word_count:.1%} of {word_count}")


def report_monologue_splits(recognized_words: WordsByPath) -> None:
    """Print how many monologues' `recognized_words` get one speaker although two are requested."""
    unsplit_count = 0
    for path in MONOLOGUE_PATHS:
        labeled_words, _ = label_speakers(path, recognized_words[path], speaker_count=2)
        if count_speakers(labeled_words) == 1:
            unsplit_count += 1
    print(
        "Monologues that keep one speaker with --speakers 2: "
        f"{unsplit_count} of {len(MONOLOGUE_PATHS)}"
    )


@use_cache(False)
def label_speakers(
    path: Path, words: Sequence[Word], speaker_count: int
) -> tuple[Sequence[Word], float]:
    """Assign the `words` of the recording `path` to `speaker_count` speakers.

    Return the labeled words, and the CPU seconds that this took per minute of audio.
    """
    speech = load_file_audio(path)
    start_cpu_s = time.process_time()
    transcript = assign_speakers(make_unlabeled_transcript(words), speech, [], speaker_count)
    cpu_s = time.process_time() - start_cpu_s
    return transcript.words, 60 * cpu_s / speech.duration_s


def count_speakers(words: Sequence[Word]) -> int:
    """Return the number of distinct speakers of `words`."""
    return len({word.speaker for word in words})


def report_repeat_check(recognized_words: WordsByPath) -> None:
    """Print how well the check keeps cross-speaker repeats, but not those in `recognized_words`."""
    report_cross_speaker_repeats("sales call", [CALL_PATH])
    report_cross_speaker_repeats("meetings", MEETING_PATHS)
    report_real_repeats("monologues", MONOLOGUE_PATHS, recognized_words)
    report_real_repeats("conversations", [CALL_PATH, *MEETING_PATHS], recognized_words)


@use_cache(False)
def report_cross_speaker_repeats(label: str, paths: Sequence[Path]) -> None:
    """Print the row `label`: how many repeats by another speaker in `paths` are correctly kept."""
    kept_count = 0
    repeat_count = 0
    for path in paths:
        speech = load_file_audio(path)
        for transcript in iter_cross_speaker_repeats(read_reference_words(path)):
            if not find_cut_repeats(transcript):
                continue  # The text alone keeps this one, so it does not test the audio check.
            repeat_count += 1
            if not find_cut_repeats(transcript, speech):
                kept_count += 1
    print(f"  Cross-speaker repeats kept, {label}: {kept_count} of {repeat_count}")


@use_cache(False)
def report_real_repeats(label: str, paths: Sequence[Path], recognized_words: WordsByPath) -> None:
    """Print the row `label`: how many repeats in the `recognized_words` of `paths` stay cut."""
    cut_count = 0
    repeat_count = 0
    duration_s = 0.0
    cpu_s = 0.0
    for path in paths:
        speech = load_file_audio(path)
        transcript = make_unlabeled_transcript(recognized_words[path])
        proposed_ranges = find_cut_repeats(transcript)
        start_cpu_s = time.process_time()
        confirmed_ranges = find_cut_repeats(transcript, speech)
        cpu_s += time.process_time() - start_cpu_s
        duration_s += speech.duration_s
        repeat_count += len(proposed_ranges)
        cut_count += sum(word_range in confirmed_ranges for word_range in proposed_ranges)
    print(
        f"  Repeats still cut, {label}: {cut_count} of {repeat_count}; "
        f"{60 * cpu_s / duration_s:.2f} CPU s per minute, including the offline edit"
    )


def find_cut_repeats(transcript: Transcript, speech: AudioSignal | None = None) -> Sequence[range]:
    """Return the word ranges, other than fillers, that the offline editor cuts from `transcript`.

    If `speech` is given, a repeat by another speaker is kept.
    """
    compare_speakers = SpeakerVerifier(speech).are_different_speakers if speech else None
    settings = TighteningSettings(offline=True)
    edit = tighten_transcript(transcript, settings, lambda _: 0, compare_speakers)
    return group_sorted_indices(
        index for index, reason in edit.deletions.items() if reason != "filler"
    )


@contextmanager
def disable_models() -> Iterator[None]:
    """Simulate a computer that has no models and cannot download any."""
    with (
        tempfile.TemporaryDirectory() as empty_directory,
        patch.dict(os.environ, TIGHTCUT_MODELS=empty_directory),
        patch("huggingface_hub.constants.HF_HUB_OFFLINE", True),
    ):
        yield


def report_command_cost(duration_minutes: int, directory: Path) -> None:
    """Print what --speakers adds to a command, on `duration_minutes` of the call in `directory`."""
    audio_path = directory / "call.wav"
    reference_words = write_looped_call(audio_path, 60 * duration_minutes)
    transcript_path = directory / "call.json"
    transcript = make_unlabeled_transcript(reference_words)
    transcript_path.write_text(format_readable_json(transcript), "utf-8")

    result_path = directory / "result.json"
    options = ("--transcript", transcript_path, "--no-cache", "--force", "-o", result_path)
    unlabeled = measure_cpu_usage("transcribe", audio_path, *options)
    labeled = measure_cpu_usage("transcribe", audio_path, *options, "--speakers", 2)
    added_cpu_s = labeled.duration_s - unlabeled.duration_s
    accuracy = compute_speaker_accuracy(read_transcript(result_path).words, reference_words)
    print(
        f"{duration_minutes} minutes: {added_cpu_s / duration_minutes:.2f} more CPU s per minute; "
        f"peak {labeled.peak_memory_mb:.0f} MB, and {unlabeled.peak_memory_mb:.0f} without "
        f"--speakers; {accuracy:.1%} correct"
    )


def write_looped_call(path: Path, duration_s: int) -> list[Word]:
    """Repeat the call for `duration_s` seconds in the WAV file `path`, and return its words."""
    loop_path = path.with_name("once.wav")
    run_ffmpeg("-i", CALL_PATH, "-ac", 1, "-ar", 16_000, loop_path)
    run_ffmpeg("-stream_loop", -1, "-i", loop_path, "-t", duration_s, path)
    loop_duration_s = load_file_audio(loop_path).duration_s
    loop_words = read_reference_words(CALL_PATH)
    words = []
    for loop_index in range(int(duration_s / loop_duration_s) + 1):
        offset_s = loop_index * loop_duration_s
        for word in loop_words:
            words.append(replace(word, start=word.start + offset_s, end=word.end + offset_s))
    return [word for word in words if word.end < duration_s]


def measure_cpu_usage(*arguments: object) -> Measurement:
    """Run tightcut with `arguments`, and return its CPU time and peak memory on Linux."""
    command = [*TIGHTCUT_COMMAND, *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return Measurement(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def report_all_scores() -> None:
    """Transcribe every recording, and print the scores of labeling and of the repeat check."""
    recognized_words = {
        path: transcribe_audio(load_file_audio(path), TranscriptionSettings()).words
        for path in (CALL_PATH, *MEETING_PATHS, *MONOLOGUE_PATHS)
    }
    report_call_accuracy(recognized_words)
    report_meeting_accuracy()
    report_monologue_splits(recognized_words)
    print("\nWith the segmenter")
    report_repeat_check(recognized_words)
    print("\nWith pitch and spectrum, because no model is available")
    with disable_models():
        report_repeat_check(recognized_words)


def main() -> None:
    """Print the scores, or with --minutes the cost of the command."""
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--minutes", type=int, nargs="+")
    arguments = parser.parse_args()
    if not arguments.minutes:
        report_all_scores()
        return
    for duration_minutes in arguments.minutes:
        with tempfile.TemporaryDirectory() as directory:
            report_command_cost(duration_minutes, Path(directory))


if __name__ == "__main__":
    main()
