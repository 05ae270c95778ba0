"""Times the whole command in several languages, against faster-whisper's transcription alone.

    python -m benchmarks.recognition [LANGUAGE...] [--minutes 0 10] [--baselines small base]

LANGUAGE is en, fr, es or zh, which have a real recording in ../shared/data, or another language of
benchmarks.languages, which is synthesized. The speech is repeated at several tempos to fill each
of --minutes, and 0 stands for the recording as it is. tightcut starts with an empty cache, detects
the language, and writes a plan. Each Whisper size of --baselines is told the language. With
--baselines and no size, only tightcut runs.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.languages import TALKS, write_talk
from benchmarks.support.baseline_recognizer import create_baseline_arguments
from benchmarks.support.ffmpeg import run_ffmpeg
from benchmarks.support.footage import write_speech_list
from benchmarks.support.paths import DATA_DIRECTORY
from benchmarks.support.timing import TIGHTCUT_COMMAND, Measurement, measure_command
from tightcut.media.probe import probe_media
from tightcut.models.download import ensure_model
from tightcut.models.registry import (
    FALLBACK_RECOGNIZER_SPEC,
    LANGUAGE_DETECTOR_SPEC,
    SEGMENTER_SPEC,
    get_parakeet_spec,
)
from tightcut.support.paths import get_models_directory

RECORDING_PATHS = {
    "en": DATA_DIRECTORY / "talks" / "voicenote.mp3",
    "fr": DATA_DIRECTORY / "languages" / "french.flac",
    "es": DATA_DIRECTORY / "languages" / "spanish.flac",
    "zh": DATA_DIRECTORY / "languages" / "mandarin.flac",
}


def create_recording(language: str, duration_minutes: int, directory: Path) -> Path:
    """Return `duration_minutes` of speech in `language`, which is written in `directory`.

    If `duration_minutes` is 0, the speech is neither repeated nor trimmed.
    """
    source_path = RECORDING_PATHS.get(language)
    if source_path is None:
        source_path = directory / f"{language}.wav"
        write_talk(TALKS[language], source_path)
    if not duration_minutes:
        return source_path

    duration_s = 60 * duration_minutes
    list_path = write_speech_list([source_path], directory, duration_s)
    path = directory / "speech.flac"
    run_ffmpeg("-f", "concat", "-i", list_path, "-t", duration_s, path)
    return path


def report_language(language: str, duration_minutes: int, baseline_sizes: Sequence[str]) -> None:
    """Print the rows of tightcut and of `baseline_sizes`, for `duration_minutes` of `language`."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        os.environ["TIGHTCUT_CACHE"] = str(directory / "cache")
        path = create_recording(language, duration_minutes, directory)
        prefix = f"{language:8}{probe_media(path).duration_s:8.0f}"

        edit = measure_command(*TIGHTCUT_COMMAND, path, "--offline", "-o", directory / "plan.json")
        print(f"{prefix}  {'tightcut':14}{format_measurement(edit)}", flush=True)
        for size in baseline_sizes:
            arguments = create_baseline_arguments(
                path, directory / "words.json", size=size, language=language
            )
            baseline = measure_command(sys.executable, *arguments)
            speedup = baseline.duration_s / edit.duration_s
            row = f"{prefix}  whisper-{size:6}{format_measurement(baseline)}{speedup:8.2f}x"
            print(row, flush=True)


def format_measurement(measurement: Measurement) -> str:
    """Return the table cells for the seconds and the megabytes of `measurement`."""
    return f"{measurement.duration_s:8.1f}{measurement.peak_memory_mb:7.0f}"


def main() -> None:
    """Time the languages that the command line names, or else those with a real recording."""
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("languages", nargs="*", choices=list(RECORDING_PATHS | TALKS))
    parser.add_argument("--minutes", type=int, nargs="+", default=[0])
    parser.add_argument("--baselines", nargs="*", default=["small"])
    arguments = parser.parse_args()
    real_languages = [language for language, path in RECORDING_PATHS.items() if path.exists()]

    # The models stay where they are when the cache moves, and no download is timed.
    os.environ["TIGHTCUT_MODELS"] = str(get_models_directory())
    specs = (get_parakeet_spec(), LANGUAGE_DETECTOR_SPEC, FALLBACK_RECOGNIZER_SPEC, SEGMENTER_SPEC)
    for spec in specs:
        ensure_model(spec)

    print(f"language audio s{'':16}  wall s     MB  speedup")
    for language in arguments.languages or real_languages:
        for duration_minutes in arguments.minutes:
            report_language(language, duration_minutes, arguments.baselines)


if __name__ == "__main__":
    main()
