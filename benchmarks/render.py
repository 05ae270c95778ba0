"""Times rendering against a tuned ffmpeg command, and measures its quality and peak memory.

    python -m benchmarks.render [SECTION...] [--directory DIR] [--smartcut COMMAND]
                                [--clips FILE...]

    speed    720p: short, ten times as long, and with few keyframes. This is the default.
    sizes    1080p and 4K.
    cameras  Other codecs. --smartcut adds that program, from an environment of its own.
    hevc     A minute of HEVC with nine cuts, against --smartcut, which this section requires.
    quality  The PSNR of the re-encoded frames and of the baseline's. --clips adds inputs.
    long     18 minutes and three hours of 1080p, with up to 2,000 cuts.

The inputs are created in DIR, and reused if they exist.
"""

import argparse
import math
import re
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

from msgspec.structs import replace

from benchmarks.support.ffmpeg import (
    AAC_OPTIONS,
    FRAME_RATE,
    H264_422_10_BIT,
    HEVC_10_BIT,
    HEVC_10_BIT_CLOSED_GOP,
    PRORES,
    X264_OPTIONS,
    CameraCodec,
    format_audio_filter,
    format_video_filter,
    run_ffmpeg,
    time_ffmpeg,
)
from benchmarks.support.footage import create_footage, repeat_file, write_random_plan
from benchmarks.support.paths import DATA_DIRECTORY
from benchmarks.support.timing import (
    Command,
    create_export_command,
    measure_command,
    print_timing_header,
    print_timing_row,
    run_command,
    time_call,
    time_command,
)
from tightcut.export.composition import create_composition
from tightcut.export.render.renderer import render_media_file
from tightcut.media.ffmpeg import find_ffmpeg_path
from tightcut.media.probe import probe_media
from tightcut.schema.plan_file import read_plan, write_plan
from tightcut.schema.settings import OutputSettings

SHORT_DURATION_S = 16
LONG_DURATION_S = 160
MEMORY_DURATIONS_S = (18 * 60, 3 * 3600)
HEVC_DURATION_S = 60
HEVC_CUT_COUNT = 9
SPEED_CODECS = (HEVC_10_BIT, H264_422_10_BIT, PRORES)
QUALITY_CODECS = (HEVC_10_BIT, H264_422_10_BIT)
REAL_CLIP_PATHS = (
    DATA_DIRECTORY / "video" / "autoeditor_example.mp4",
    DATA_DIRECTORY / "video" / "zh_autocut_test001.mp4",
)


def report_speed(directory: Path) -> None:
    """Print the render times of 720p footage, which is created in `directory`."""
    for duration_s in (SHORT_DURATION_S, LONG_DURATION_S):
        path = create_footage(directory, height=720, duration_s=duration_s, keyframe_interval=60)
        compare_h264_speed(path, directory, include_reencode=True)
    path = create_footage(directory, height=720, duration_s=LONG_DURATION_S, keyframe_interval=240)
    compare_h264_speed(path, directory, include_reencode=False)


def report_frame_sizes(directory: Path) -> None:
    """Print the render times of 1080p and 4K footage, which is created in `directory`."""
    for height, duration_s in ((1080, 32), (2160, 16)):
        path = create_footage(directory, height=height, duration_s=duration_s, keyframe_interval=60)
        compare_h264_speed(path, directory, include_reencode=False)


def report_camera_codecs(directory: Path, smartcut_command: str | None) -> None:
    """Print the times of other codecs in `directory`, also for any `smartcut_command`."""
    for codec in SPEED_CODECS:
        for duration_s in (SHORT_DURATION_S, LONG_DURATION_S):
            compare_codec_speed(codec, duration_s, directory, smartcut_command)


def report_hevc_minute(directory: Path, smartcut_command: str) -> None:
    """Print the times of tightcut and `smartcut_command` on a minute of HEVC in `directory`.

    smartcut encodes with the source's own settings, so the fastest preset is its best case.
    """
    footage_path = create_footage(
        directory, height=720, duration_s=SHORT_DURATION_S, keyframe_interval=60
    )
    for codec in (HEVC_10_BIT, HEVC_10_BIT_CLOSED_GOP):
        loop_path = transcode_video(footage_path, codec, directory)
        source_path = loop_path.with_name(f"{loop_path.stem}-minute.mp4")
        if not source_path.exists():
            options = ("-t", HEVC_DURATION_S, "-c", "copy")
            run_ffmpeg("-stream_loop", -1, "-i", loop_path, *options, source_path)
        plan_path = write_random_plan(source_path, directory, min_kept_s=2)
        plan = read_plan(plan_path)
        write_plan(replace(plan, cuts=plan.cuts[:HEVC_CUT_COUNT]), plan_path)

        output_path = directory / "tightcut.mp4"
        command_s = time_command(*create_export_command(plan_path, output_path), max_run_count=3)
        baseline = create_smartcut_command(smartcut_command, plan_path, directory / "baseline.mp4")
        print_timing_row(codec.name, command_s, time_command(*baseline, max_run_count=3))


def create_smartcut_command(program: str, plan_path: Path, output_path: Path) -> Command:
    """Return the command with which the smartcut `program` writes `plan_path` to `output_path`."""
    plan = read_plan(plan_path)
    source_path = plan.require_footage().main_path
    duration_s = probe_media(source_path).duration_s
    cut_list = ",".join(f"{cut.start:.3f},{min(duration_s, cut.end):.3f}" for cut in plan.cuts)
    return [program, source_path, output_path, "--cut", cut_list]


def report_quality(directory: Path, extra_clip_paths: Sequence[Path]) -> None:
    """Print the PSNR of renders of the standard inputs and `extra_clip_paths`, in `directory`."""
    print(f"{'input':30}re-encoded PSNR dB   worst  baseline   worst   bit rate")
    synthetic_path = create_footage(
        directory, height=720, duration_s=SHORT_DURATION_S, keyframe_interval=240
    )
    for path in (synthetic_path, *REAL_CLIP_PATHS, *extra_clip_paths):
        if not path.exists():
            continue
        compare_quality(path, directory, X264_OPTIONS)
        for codec in QUALITY_CODECS:
            transcoded_path = transcode_video(path, codec, directory)
            compare_quality(transcoded_path, directory, codec.baseline_options)


def report_peak_memory(directory: Path) -> None:
    """Print the time and the peak memory of long renders of a still image, in `directory`."""
    for duration_s in MEMORY_DURATIONS_S:
        path = create_footage(
            directory, height=1080, duration_s=duration_s, keyframe_interval=10, grain=0
        )
        plan_path = write_random_plan(path, directory, max_kept_s=8.4)
        cut_count = len(read_plan(plan_path).cuts)
        measurement = measure_command(*create_export_command(plan_path, directory / "tightcut.mp4"))
        print(
            f"{duration_s / 60:.0f} min of 1080p, {cut_count} cuts: "
            f"{measurement.duration_s:.0f} s, {measurement.peak_memory_mb:.0f} MB"
        )


def compare_h264_speed(source_path: Path, directory: Path, *, include_reencode: bool) -> None:
    """Print the times to cut `source_path` in `directory`, and with --reencode if requested."""
    plan_path = write_random_plan(source_path, directory)
    selection = format_selection(plan_path)
    baseline_s = time_ffmpeg(
        *("-i", source_path),
        *("-vf", format_video_filter(selection), "-af", format_audio_filter(selection)),
        *(*X264_OPTIONS, *AAC_OPTIONS, directory / "baseline.mp4"),
    )
    output_path = directory / "tightcut.mp4"
    durations_s = time_renders(plan_path, output_path)
    if include_reencode:
        reencode_command = create_export_command(plan_path, output_path, "--reencode")
        durations_s["--reencode"] = time_command(*reencode_command)
    print_speed_rows(source_path.stem, durations_s, baseline_s)


def compare_codec_speed(
    codec: CameraCodec, duration_s: int, directory: Path, smartcut_command: str | None
) -> None:
    """Print the times to cut `duration_s` seconds of `codec` in `directory`.

    The baseline writes no audio. `smartcut_command` is timed too, if it is given.
    """
    source_path = directory / f"camera-{duration_s}s-{SPEED_CODECS.index(codec)}.mov"
    if not source_path.exists():
        footage_path = create_footage(
            directory, height=720, duration_s=SHORT_DURATION_S, keyframe_interval=60
        )
        loop_path = transcode_video(footage_path, codec, directory)
        repeat_file(loop_path, duration_s // SHORT_DURATION_S, source_path)

    plan_path = write_random_plan(source_path, directory, min_kept_s=2)
    baseline_path = directory / "baseline.mov"
    video_filter = format_video_filter(format_selection(plan_path))
    baseline_s = time_ffmpeg(
        "-i", source_path, "-vf", video_filter, "-an", *codec.baseline_options, baseline_path
    )
    durations_s = time_renders(plan_path, directory / "tightcut.mov")

    label = f"{codec.name}, {duration_s} s"
    if smartcut_command:
        command = create_smartcut_command(smartcut_command, plan_path, baseline_path)
        try:
            durations_s["smartcut"] = time_command(*command)
        except subprocess.CalledProcessError:
            print(f"{label:30}smartcut fails")
    print_speed_rows(label, durations_s, baseline_s)


def time_renders(plan_path: Path, output_path: Path) -> dict[str, float]:
    """Return the seconds to render `plan_path` to `output_path`, by the command and by the API."""
    return {
        "command": time_command(*create_export_command(plan_path, output_path)),
        "API": time_call(partial(render_plan_file, plan_path, output_path)),
    }


def render_plan_file(plan_path: Path, output_path: Path) -> None:
    """Render `plan_path` to `output_path` in this process."""
    composition = create_composition(read_plan(plan_path))
    render_media_file(composition, output_path, OutputSettings(force=True))


def print_speed_rows(label: str, durations_s: Mapping[str, float], baseline_s: float) -> None:
    """Print a row with `label` for each method in `durations_s`, compared with `baseline_s`."""
    for method, duration_s in durations_s.items():
        speedup = baseline_s / duration_s
        row = f"{label:30}{method:12}{duration_s:8.2f}{baseline_s:10.2f}{speedup:8.2f}x"
        print(row, flush=True)


def compare_quality(source_path: Path, directory: Path, baseline_options: Sequence[str]) -> None:
    """Cut `source_path` in `directory`, and print the PSNR of the frames that were re-encoded.

    The same frames are measured in a full encode by ffmpeg with `baseline_options`.
    """
    max_kept_s = min(8, probe_media(source_path).duration_s / 3)
    plan_path = write_random_plan(source_path, directory, max_kept_s=max_kept_s)
    output_path = directory / "tightcut.mp4"
    run_command(*create_export_command(plan_path, output_path))
    baseline_path = directory / "baseline.mp4"
    selection = format_selection(plan_path)
    video_filter = f"select='{selection}',setpts=N/FRAME_RATE/TB"
    run_ffmpeg("-i", source_path, "-vf", video_filter, *baseline_options, "-an", baseline_path)

    psnr_pairs = zip(
        measure_frame_psnrs(output_path, source_path, selection),
        measure_frame_psnrs(baseline_path, source_path, selection),
        strict=True,
    )
    reencoded_pairs = [pair for pair in psnr_pairs if max(pair) < math.inf]
    psnrs_db, baseline_psnrs_db = zip(*reencoded_pairs, strict=True)
    time_map = create_composition(read_plan(plan_path)).time_map
    reencoded_ratio = len(psnrs_db) / time_map.frame_count
    kept_ratio = time_map.duration / time_map.frame_times.duration
    bit_rate_ratio = output_path.stat().st_size / source_path.stat().st_size / kept_ratio
    print(
        f"{source_path.stem[-27:]:30}{reencoded_ratio:10.0%}"
        f"{fmean(psnrs_db):8.1f}{min(psnrs_db):8.1f}"
        f"{fmean(baseline_psnrs_db):10.1f}{min(baseline_psnrs_db):8.1f}{bit_rate_ratio:10.2f}x",
        flush=True,
    )


def measure_frame_psnrs(render_path: Path, source_path: Path, selection: str) -> list[float]:
    """Return each frame's PSNR in dB: of `render_path`, against `selection` of `source_path`.

    The PSNR of a copied frame is infinite.
    """
    renumber = f"settb=1/{FRAME_RATE},setpts=N"
    graph = f"[0:v]{renumber}[a];[1:v]select='{selection}',{renumber}[b];[a][b]psnr=f=-"
    inputs = ["-i", str(render_path), "-i", str(source_path)]
    command = [find_ffmpeg_path(), *inputs, "-lavfi", graph, "-an", "-f", "null", "-"]
    process = subprocess.run(command, check=True, capture_output=True, text=True)
    return [float(value) for value in re.findall(r"psnr_avg:(\S+)", process.stdout)]


def transcode_video(source_path: Path, codec: CameraCodec, directory: Path) -> Path:
    """Return a copy of `source_path` in `codec`, which is created in `directory` if necessary."""
    codec_label = re.sub(r"[^a-zA-Z0-9]", "", codec.name)
    path = directory / f"{source_path.stem}-{codec_label}.mov"
    if not path.exists():
        run_ffmpeg("-i", source_path, *codec.source_options, "-c:a", "copy", path)
    return path


def format_selection(plan_path: Path) -> str:
    """Return an ffmpeg expression that is true at the times that `plan_path` keeps."""
    terms = [f"gte(t,{cut.start})*lt(t,{cut.end})" for cut in read_plan(plan_path).cuts]
    return f"not({'+'.join(terms)})"


def main() -> None:
    """Run the sections that the command line names, or else `speed`."""
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("sections", nargs="*", default=["speed"])
    parser.add_argument("--directory", type=Path)
    parser.add_argument("--smartcut")
    parser.add_argument("--clips", type=Path, nargs="+", default=[])
    arguments = parser.parse_args()
    sections = set(arguments.sections)
    if "hevc" in sections and not arguments.smartcut:
        parser.error("The section hevc requires --smartcut.")
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = arguments.directory or Path(temporary_directory)
        if sections & {"speed", "sizes", "cameras"}:
            print(f"{'input':30}{'method':12}{'seconds':>8}{'ffmpeg s':>10}{'speedup':>9}")
        if "speed" in sections:
            report_speed(directory)
        if "sizes" in sections:
            report_frame_sizes(directory)
        if "cameras" in sections:
            report_camera_codecs(directory, arguments.smartcut)
        if "hevc" in sections:
            print_timing_header()
            report_hevc_minute(directory, arguments.smartcut)
        if "quality" in sections:
            report_quality(directory, arguments.clips)
        if "long" in sections:
            report_peak_memory(directory)


if __name__ == "__main__":
    main()
