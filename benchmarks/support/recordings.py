"""Recordings of speech with their transcripts: the real ones, and the example in a loop."""

import json
import math
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

import tightcut
from benchmarks.support.paths import DATA_DIRECTORY, EXAMPLE_TRANSCRIPT_PATH, EXAMPLE_VIDEO_PATH
from benchmarks.support.wav import INT16_MAX, write_mono_wav
from tightcut.audio.mixdown import load_speech_audio
from tightcut.audio.spectra import SAMPLE_RATE_HZ
from tightcut.media.ffmpeg import find_ffmpeg_path
from tightcut.media.footage_tracks import get_footage_frame_times
from tightcut.schema.footage import Footage
from tightcut.schema.plan import Cut, Plan
from tightcut.schema.plan_file import format_readable_json, read_plan, write_plan
from tightcut.schema.settings import TranscriptionSettings
from tightcut.schema.spans import normalize_spans
from tightcut.schema.transcript import Transcript, Word

LOOPED_VIDEO_NAME = "long.mp4"
LOOPED_PLAN_NAME = "long.tight.json"


def list_speech_recordings() -> list[Path]:
    """Return the real monologues and meetings if they exist, and otherwise the example."""
    monologue_paths = sorted(DATA_DIRECTORY.glob("speech/monologues/*.wav"))
    meeting_paths = sorted(DATA_DIRECTORY.glob("speech/meetings/*.flac"))
    return monologue_paths + meeting_paths or [EXAMPLE_VIDEO_PATH]


def concatenate_recordings(paths: Sequence[Path], output_path: Path) -> tuple[list[Word], float]:
    """Write the speech of `paths` in order to the WAV file `output_path`.

    Return its reference words, and its duration in seconds.
    """
    settings = TranscriptionSettings()
    signals = {path: load_speech_audio(Footage.from_path(path), settings) for path in set(paths)}
    blocks = (
        np.clip(signals[path].read_samples(0, signals[path].duration_s), -1, 1) * INT16_MAX
        for path in paths
    )
    write_mono_wav(output_path, SAMPLE_RATE_HZ, blocks)

    reference_words: list[Word] = []
    duration_s = 0.0
    for path in paths:
        reference_words += _iter_reference_words(path, offset_s=duration_s)
        duration_s += signals[path].duration_s
    return reference_words, duration_s


def edit_example() -> Plan:
    """Return the offline edit of the example, from its stored transcript."""
    return tightcut.edit(EXAMPLE_VIDEO_PATH, transcript=EXAMPLE_TRANSCRIPT_PATH, offline=True)


def write_looped_plan(plan: Plan, min_word_count: int, directory: Path) -> Path:
    """Repeat the video, words and cuts of `plan` until there are `min_word_count` words.

    The results are LOOPED_VIDEO_NAME and LOOPED_PLAN_NAME in `directory`. Return the plan's path.
    """
    source_footage = plan.require_footage()
    loop_count = math.ceil(min_word_count / len(plan.words))
    loop_duration_s = float(get_footage_frame_times(source_footage).duration)
    shutil.copy(source_footage.main_path, directory / "once.mp4")
    list_entry = f"file once.mp4\nduration {loop_duration_s}\n"
    (directory / "loops.txt").write_text(list_entry * loop_count)
    arguments = ["-v", "error", "-f", "concat", "-i", "loops.txt", "-c", "copy", LOOPED_VIDEO_NAME]
    subprocess.run([find_ffmpeg_path(), *arguments], cwd=directory, check=True)

    offsets_s = [loop_index * loop_duration_s for loop_index in range(loop_count)]
    footage = Footage.from_path(directory / LOOPED_VIDEO_NAME)
    looped_plan = replace(
        plan,
        footage=footage,
        words=_repeat_spans(plan.words, offsets_s),
        cuts=normalize_spans(_repeat_spans(plan.cuts, offsets_s)),
    )
    get_footage_frame_times(footage)  # Fills the cache, as the run that made a plan would have.
    plan_path = directory / LOOPED_PLAN_NAME
    write_plan(looped_plan, plan_path)
    return plan_path


def write_looped_example(min_word_count: int, directory: Path, transcript_path: Path) -> None:
    """Loop the example to `min_word_count` words, as a recording that has not been edited yet.

    The video is LOOPED_VIDEO_NAME in `directory`, and its words are written to `transcript_path`.
    """
    plan_path = write_looped_plan(replace(edit_example(), cuts=()), min_word_count, directory)
    write_english_transcript(read_plan(plan_path).words, transcript_path)
    plan_path.unlink()


def write_english_transcript(words: Iterable[Word], path: Path) -> None:
    """Write `words` to `path` as a transcript file for --transcript."""
    path.write_text(format_readable_json(Transcript(language="en", words=tuple(words))), "utf-8")


def _iter_reference_words(recording_path: Path, offset_s: float) -> Iterator[Word]:
    """Yield the spoken words of `recording_path` in time order, `offset_s` seconds later."""
    entries = json.loads(recording_path.with_suffix(".words.json").read_bytes())["words"]
    for entry in sorted(entries, key=lambda entry: entry["start"]):
        text = entry.get("word") or entry["text"]
        is_annotation = text.startswith(("<", "["))
        if not is_annotation:
            yield Word(text, entry["start"] + offset_s, entry["end"] + offset_s)


def _repeat_spans[T: (Word, Cut)](spans: Sequence[T], offsets_s: Iterable[float]) -> tuple[T, ...]:
    """Return a copy of `spans` for each of `offsets_s`, shifted by that many seconds."""
    return tuple(
        replace(span, start=round(span.start + offset_s, 6), end=round(span.end + offset_s, 6))
        for offset_s in offsets_s
        for span in spans
    )
