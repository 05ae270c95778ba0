"""Measures how jobs scale with CPU cores: their time, busy cores and peak memory, against ffmpeg.

    taskset -c 0,1 python -m benchmarks.cores [JOB...] [--minutes 5] [--no-baseline]
                                              [--directory DIR]

The jobs h264, h264-250, hevc, prores, encode, aac and mp3 render 720p with a cut every five
seconds. The job `plan` makes a plan from a file and its transcript. Run this with and without
taskset, which only Linux has. --no-baseline skips ffmpeg. Every command has an empty cache.
"""

import argparse
import os
import resource
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.support.ffmpeg import (
    AAC_OPTIONS,
    HEVC_10_BIT,
    PRORES,
    X264_OPTIONS,
    format_audio_filter,
    format_none_of,
    format_video_filter,
    run_ffmpeg,
)
from benchmarks.support.footage import create_talk_video, repeat_file, write_random_plan
from benchmarks.support.recordings import LOOPED_PLAN_NAME, LOOPED_VIDEO_NAME, write_looped_example
from benchmarks.support.timing import (
    TIGHTCUT_COMMAND,
    Command,
    create_export_command,
    measure_command,
)
from tightcut.media.ffmpeg import find_ffmpeg_path
from tightcut.schema.plan_file import read_plan
from tightcut.support.parallel import get_cpu_count

EXAMPLE_WORDS_PER_MINUTE = 140


class RenderJob(NamedTuple):
    """A render to measure.

    Attributes:
        source_format: "h264", "hevc", "prores", or "h264-250" for a keyframe every 250 frames.
        suffix: The extension of the output.
        baseline_options: The output options of ffmpeg.
        export_options: The options of `tightcut export`.
    """

    source_format: str
    suffix: str
    baseline_options: Sequence[str]
    export_options: Sequence[str] = ()


RENDER_JOBS = {
    "h264": RenderJob("h264", ".mp4", (*X264_OPTIONS, *AAC_OPTIONS)),
    "h264-250": RenderJob("h264-250", ".mp4", (*X264_OPTIONS, *AAC_OPTIONS)),
    "hevc": RenderJob("hevc", ".mp4", (*HEVC_10_BIT.baseline_options, *AAC_OPTIONS)),
    "prores": RenderJob("prores", ".mov", (*PRORES.baseline_options, *AAC_OPTIONS)),
    "encode": RenderJob("h264", ".mp4", (*X264_OPTIONS, *AAC_OPTIONS), ("--reencode",)),
    "aac": RenderJob("h264", ".m4a", ("-vn", *AAC_OPTIONS)),
    "mp3": RenderJob("h264", ".mp3", ("-vn", "-b:a", "160k")),
}


def report_job(
    name: str, duration_minutes: int, input_directory: Path, *, include_baseline: bool
) -> None:
    """Print the row of the job `name`, with ffmpeg's figures if `include_baseline` is set.

    The source of `duration_minutes` is created in `input_directory`, or reused from there.
    """
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        os.environ["TIGHTCUT_CACHE"] = str(directory / "cache")
        if name == "plan":
            commands = [create_planning_command(duration_minutes, directory)]
        else:
            job = RENDER_JOBS[name]
            source_path = create_source(job.source_format, duration_minutes, input_directory)
            plan_path = write_random_plan(source_path, directory)
            output_path = directory / f"tightcut{job.suffix}"
            commands = [create_export_command(plan_path, output_path, *job.export_options)]
            if include_baseline:
                commands.append(create_baseline_command(job, source_path, plan_path))
        cells = "".join(measure_usage_cells(command) for command in commands)
    label = f"{name}, {duration_minutes} min, {get_cpu_count()} cores"
    print(f"{label:30}{cells}", flush=True)


def create_source(source_format: str, duration_minutes: int, directory: Path) -> Path:
    """Encode one minute in `source_format`, and repeat it for `duration_minutes` in `directory`."""
    path = directory / f"{source_format}-{duration_minutes}min.mov"
    if path.exists():
        return path
    loop_path = create_talk_video(
        directory,
        duration_minutes=1,
        keyframe_interval=250 if source_format == "h264-250" else 30,
        use_hevc=source_format == "hevc",
    )
    if source_format == "prores":
        prores_path = directory / "prores.mov"
        run_ffmpeg("-i", loop_path, *PRORES.source_options, "-c:a", "copy", prores_path)
        loop_path = prores_path
    repeat_file(loop_path, duration_minutes, path)
    return path


def create_baseline_command(job: RenderJob, source_path: Path, plan_path: Path) -> Command:
    """Return the ffmpeg command that does `job` on `source_path` with the cuts of `plan_path`."""
    cuts = read_plan(plan_path).cuts
    selection = format_none_of([f"between(t,{cut.start:.3f},{cut.end:.3f})" for cut in cuts])
    command: list[object] = [find_ffmpeg_path(), "-nostdin", "-i", source_path]
    if "-vn" not in job.baseline_options:
        command += ["-vf", format_video_filter(selection)]
    command += ["-af", format_audio_filter(selection), *job.baseline_options]
    return [*command, plan_path.with_name(f"baseline{job.suffix}")]


def create_planning_command(duration_minutes: int, directory: Path) -> Command:
    """Loop the example for `duration_minutes` in `directory`, and return the command to plan it."""
    transcript_path = directory / "words.json"
    write_looped_example(duration_minutes * EXAMPLE_WORDS_PER_MINUTE, directory, transcript_path)
    return [
        *(*TIGHTCUT_COMMAND, directory / LOOPED_VIDEO_NAME, "--transcript", transcript_path),
        *("--offline", "--style", "light", "-o", directory / LOOPED_PLAN_NAME),
    ]


def measure_usage_cells(command: Command) -> str:
    """Run `command` with an empty cache, and format its seconds, busy cores and peak megabytes."""
    with tempfile.TemporaryDirectory() as cache_directory:
        os.environ["TIGHTCUT_CACHE"] = cache_directory
        start_cpu_s = get_child_cpu_time()
        duration_s, peak_memory_mb = measure_command(*command)
    busy_core_count = (get_child_cpu_time() - start_cpu_s) / duration_s
    return f"{duration_s:10.2f}{busy_core_count:6.1f}{peak_memory_mb:6.0f}"


def get_child_cpu_time() -> float:
    """Return the CPU seconds of all child processes that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    """Run the jobs that the command line names, or else all."""
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("jobs", nargs="*", default=[*RENDER_JOBS, "plan"])
    parser.add_argument("--minutes", type=int, default=5)
    parser.add_argument("--no-baseline", action="store_true")
    parser.add_argument("--directory", type=Path)
    arguments = parser.parse_args()
    print(f"{'':30}{'tightcut s':>10} cores    MB{'ffmpeg s':>10} cores    MB")
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = arguments.directory or Path(temporary_directory)
        for name in arguments.jobs:
            report_job(
                name, arguments.minutes, directory, include_baseline=not arguments.no_baseline
            )


if __name__ == "__main__":
    main()
