"""Times the whole job, from a 720p file to its render, and the commands that follow it.

    python -m benchmarks.product [--minutes 6 60] [--directory DIR]

The speech is ../shared/data/speech if that exists, and otherwise the example, repeated at several
tempos. The baseline is the usual way to do the job: faster-whisper base, and then ffmpeg. It takes
several times as long, so it runs only for up to 10 minutes of input.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

import tightcut
from benchmarks.support.baseline_recognizer import create_baseline_arguments
from benchmarks.support.ffmpeg import (
    AAC_OPTIONS,
    X264_OPTIONS,
    format_audio_filter,
    format_none_of,
    format_video_filter,
    time_ffmpeg,
)
from benchmarks.support.footage import create_talk_video
from benchmarks.support.recordings import list_speech_recordings
from benchmarks.support.timing import (
    TIGHTCUT_COMMAND,
    create_export_command,
    print_timing_header,
    print_timing_row,
    run_command,
    time_call,
    time_command,
)
from tightcut.support.paths import get_models_directory

MAX_BASELINE_MINUTES = 10
EXPORT_SUFFIXES = (".otio", ".xml", ".srt")


def report_workflow(duration_minutes: int, directory: Path) -> None:
    """Print the times to edit and to export a talk of `duration_minutes`, in `directory`."""
    source_path = create_talk_video(directory, duration_minutes)
    plan_path = source_path.with_suffix(".tight.json")
    prefix = f"{duration_minutes} min"

    edit_command = (*TIGHTCUT_COMMAND, source_path, "--offline", "--force")
    render_s = time_command(*edit_command)
    baseline_s = None
    if duration_minutes <= MAX_BASELINE_MINUTES:
        baseline_s = time_baseline(source_path, plan_path)
    print_timing_row(f"{prefix}: file to render", render_s, baseline_s)

    timeline_path = source_path.with_suffix(".otio")
    command_s = time_command(*edit_command, "-o", timeline_path)
    print_timing_row(f"{prefix}: file to timeline, second run", command_s)
    api_s = time_call(lambda: tightcut.edit(source_path, timeline_path, offline=True, force=True))
    print_timing_row(f"{prefix}: the same through the API", api_s)

    for suffix in EXPORT_SUFFIXES:
        export_command = create_export_command(plan_path, source_path.with_suffix(suffix))
        export_s = time_command(*export_command, max_run_count=3)
        print_timing_row(f"{prefix}: plan to {suffix}", export_s)


def time_baseline(source_path: Path, plan_path: Path) -> float:
    """Return the seconds to transcribe `source_path`, and to encode it with `plan_path`'s cuts."""
    arguments = create_baseline_arguments(source_path, plan_path.with_name("baseline.json"))
    transcription_s = time_command(sys.executable, *arguments)
    cuts = json.loads(plan_path.read_bytes())["cuts"]
    selection = format_none_of([f"between(t,{cut['start']},{cut['end']})" for cut in cuts])
    encoding_s = time_ffmpeg(
        *("-i", source_path),
        *("-vf", format_video_filter(selection), "-af", format_audio_filter(selection)),
        *(*X264_OPTIONS, *AAC_OPTIONS, plan_path.with_name("baseline.mp4")),
    )
    return transcription_s + encoding_s


def main() -> None:
    """Time `tightcut --help`, and then the whole job for each length, with an empty cache."""
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--minutes", type=int, nargs="+", default=[6])
    parser.add_argument("--directory", type=Path)
    arguments = parser.parse_args()
    print_timing_header()
    print_timing_row("--help", time_command(*TIGHTCUT_COMMAND, "--help", max_run_count=10))
    with tempfile.TemporaryDirectory() as temporary_directory:
        # The dry run downloads the models. Nothing else may come from an earlier run.
        os.environ["TIGHTCUT_MODELS"] = str(get_models_directory())
        os.environ["TIGHTCUT_CACHE"] = str(Path(temporary_directory, "cache"))
        recording_path = list_speech_recordings()[0]
        run_command(*TIGHTCUT_COMMAND, recording_path, "--offline", "--dry-run", "--no-cache")
        for duration_minutes in arguments.minutes:
            report_workflow(duration_minutes, arguments.directory or Path(temporary_directory))


if __name__ == "__main__":
    main()
