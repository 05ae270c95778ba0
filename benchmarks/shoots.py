"""Times the render of each kind of shoot from its plan, against ffmpeg doing the same.

    python -m benchmarks.shoots [youtube podcast switch screencast sequence] [--files 3 30]
                                [--directory DIR]

--files gives the lengths, in files of 80 s: by default 4 and 40 minutes, and twice that for the
podcast. The video is grainy 360p H.264 with a keyframe every second, and a cut every 1 to 8 s.
"""

import argparse
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

import tightcut
from benchmarks.support.ffmpeg import (
    AAC_OPTIONS,
    FRAME_RATE,
    X264_OPTIONS,
    format_audio_filter,
    format_video_filter,
    run_ffmpeg,
)
from benchmarks.support.footage import create_footage, write_random_plan
from benchmarks.support.timing import create_export_command, measure_command, time_call
from tightcut.export.composition import create_composition
from tightcut.media.concat import concatenate_files
from tightcut.media.ffmpeg import find_ffmpeg_path
from tightcut.schema.footage import Clip, Footage, MixInput, Source, SpeakerCamera, Track, TrackKind
from tightcut.schema.plan import Plan, SpeedChange
from tightcut.schema.plan_file import read_plan, write_plan
from tightcut.schema.time_map import Segment
from tightcut.schema.transcript import Word
from tightcut.timelines.read import read_sequence

FILE_DURATION_S = 80
TURN_DURATION_S = 12
SPEAKER_NAMES = ("A", "B")
AUDIO_ONLY_BLOCK_SIZE = 960  # 20 ms at 48 kHz. ffmpeg selects audio in whole blocks.
ENCODING_OPTIONS = (*X264_OPTIONS, *AAC_OPTIONS)


@dataclass(frozen=True)
class Job:
    """A plan to render, and the ffmpeg command that is equivalent.

    Attributes:
        plan: The plan.
        baseline_inputs: The input options of ffmpeg.
        baseline_graph: The filter graph of ffmpeg.
        baseline_options: The output options of ffmpeg.
        suffix: The extension of both outputs.
        export_options: The keyword arguments for `tightcut.save`.
    """

    plan: Plan
    baseline_inputs: Sequence[object]
    baseline_graph: str
    baseline_options: Sequence[object] = ENCODING_OPTIONS
    suffix: str = ".mp4"
    export_options: Mapping[str, Any] = field(default_factory=dict)


def create_youtube_job(directory: Path, file_count: int) -> Job:
    """Create `file_count` joined files and a microphone in `directory`, for --loudness."""
    camera_paths = create_camera_files(directory, FILE_DURATION_S, file_count)
    duration_s = FILE_DURATION_S * file_count
    microphone_path = create_microphone_file(directory, duration_s, speaker_index=0)
    footage = add_track(concatenate_files(camera_paths), "audio", microphone_path, duration_s)
    footage = replace(footage, mix_inputs=(MixInput(source_index=file_count),))
    plan = create_random_plan(footage, microphone_path)

    list_path = directory / "files.txt"
    list_path.write_text("".join(f"file {path.name}\n" for path in camera_paths))
    video_filter, audio_filter = format_cut_filters(plan)
    loudness_filter = "loudnorm=I=-14:TP=-1.5,aresample=48000"
    return Job(
        plan,
        baseline_inputs=("-f", "concat", "-i", list_path, "-i", microphone_path),
        baseline_graph=f"[0:v]{video_filter};[1:a]{audio_filter},{loudness_filter}",
        baseline_options=("-ac", 2, *ENCODING_OPTIONS),
        export_options={"loudness": -14},
    )


def create_podcast_job(directory: Path, file_count: int) -> Job:
    """Create two hosts' tracks in `directory`, twice as long as `file_count` files, for an MP3."""
    duration_s = 2 * FILE_DURATION_S * file_count
    first_path = create_microphone_file(directory, duration_s, speaker_index=0)
    second_path = create_microphone_file(directory, duration_s, speaker_index=1)
    footage = add_track(Footage.from_path(first_path), "audio", second_path, duration_s)
    mix_inputs = (MixInput(0, has_bleed=True), MixInput(1, gain=1.2, has_bleed=True))
    plan = create_random_plan(replace(footage, mix_inputs=mix_inputs), first_path)

    _, audio_filter = format_cut_filters(plan)
    mix_graph = "[0]agate[a];[1]agate,volume=1.2[b];[a][b]amix=normalize=0"
    return Job(
        plan,
        baseline_inputs=("-i", first_path, "-i", second_path),
        baseline_graph=f"{mix_graph},{audio_filter},alimiter",
        baseline_options=("-b:a", "160k"),
        suffix=".mp3",
    )


def create_switch_job(directory: Path, file_count: int) -> Job:
    """Create two cameras in `directory`, as long as `file_count` files, that follow the speaker."""
    duration_s = FILE_DURATION_S * file_count
    first_path, second_path = create_camera_files(directory, duration_s, file_count=2)
    footage = add_track(Footage.from_path(first_path), "video", second_path, duration_s)
    speaker_cameras = tuple(SpeakerCamera(index, name) for index, name in enumerate(SPEAKER_NAMES))
    words = tuple(
        Word("word", start_s, start_s + 0.8, SPEAKER_NAMES[start_s // TURN_DURATION_S % 2])
        for start_s in range(duration_s)
    )
    plan = create_random_plan(replace(footage, speaker_cameras=speaker_cameras), first_path)
    plan = replace(plan, words=words)

    segments = create_composition(plan).camera_time_map.segments
    first_selection = format_selection([s for s in segments if s.camera_index == 0])
    second_selection = format_selection([s for s in segments if s.camera_index == 1])
    _, audio_filter = format_cut_filters(plan)
    graph = (
        f"[0:v]select='{first_selection}'[a];[1:v]select='{second_selection}'[b];"
        f"[a][b]interleave,setpts=N/{FRAME_RATE}/TB;[0:a]{audio_filter}"
    )
    return Job(
        plan,
        baseline_inputs=("-i", first_path, "-i", second_path),
        baseline_graph=graph,
        baseline_options=("-r", FRAME_RATE, *ENCODING_OPTIONS),
    )


def create_screencast_job(directory: Path, file_count: int) -> Job:
    """Create a video in `directory`, as long as `file_count` files, with 8 s in 40 sped up."""
    duration_s = FILE_DURATION_S * file_count
    (path,) = create_camera_files(directory, duration_s, file_count=1)
    speed_changes = tuple(
        SpeedChange(start_s, start_s + 8, speed=4) for start_s in range(8, duration_s, 40)
    )
    plan = replace(create_random_plan(Footage.from_path(path), path), speed_changes=speed_changes)
    return Job(plan, baseline_inputs=("-i", path), baseline_graph=format_cut_graph(plan))


def create_sequence_job(directory: Path, file_count: int) -> Job:
    """Create a sequence in `directory`: a rough cut of a video as long as `file_count` files."""
    (path,) = create_camera_files(directory, FILE_DURATION_S * file_count, file_count=1)
    rough_plan = create_random_plan(Footage.from_path(path), path)
    rough_plan = replace(rough_plan, words=(Word("word", 0, 0.1),))
    sequence_path = directory / "rough.otio"
    tightcut.save(rough_plan, sequence_path, force=True)
    footage, _ = read_sequence(sequence_path)
    return Job(
        Plan(footage=footage),
        baseline_inputs=("-i", path),
        baseline_graph=format_cut_graph(rough_plan),
    )


JOB_FACTORIES: dict[str, Callable[[Path, int], Job]] = {
    "youtube": create_youtube_job,
    "podcast": create_podcast_job,
    "switch": create_switch_job,
    "screencast": create_screencast_job,
    "sequence": create_sequence_job,
}


def create_camera_files(directory: Path, duration_s: int, file_count: int) -> list[Path]:
    """Create `file_count` videos of `duration_s` seconds in `directory`, unless they exist."""
    paths = [directory / f"camera-{duration_s}s-{index}.mp4" for index in range(file_count)]
    for path in paths:
        if path.exists():
            continue
        footage_path = create_footage(
            directory, height=360, duration_s=duration_s, keyframe_interval=30
        )
        # The title gives each file a fingerprint of its own.
        run_ffmpeg("-i", footage_path, "-c", "copy", "-metadata", f"title={path.stem}", path)
    return paths


def create_microphone_file(directory: Path, duration_s: int, speaker_index: int) -> Path:
    """Create `duration_s` seconds of noise in `directory`, loud in the turns of `speaker_index`."""
    path = directory / f"microphone-{duration_s}s-{speaker_index}.wav"
    if not path.exists():
        is_speaking = f"eq(mod(floor(t/{TURN_DURATION_S}),2),{speaker_index})"
        volume = f"(1.1+sin(9*t))*if({is_speaking},1,0.15)"
        noise = f"anoisesrc=c=pink:a=0.4:d={duration_s}:seed={speaker_index + 1}"
        run_ffmpeg("-f", "lavfi", "-i", f"{noise},volume='{volume}':eval=frame", path)
    return path


def add_track(footage: Footage, kind: TrackKind, path: Path, duration_s: int) -> Footage:
    """Return `footage` with a track of `kind` that plays `duration_s` seconds of `path`."""
    clip = Clip(len(footage.sources), timeline_start_s=0, source_start_s=0, duration_s=duration_s)
    return replace(
        footage,
        sources=(*footage.sources, Source.from_path(path)),
        tracks=(*footage.tracks, Track(kind, (clip,))),
    )


def create_random_plan(footage: Footage, full_length_path: Path) -> Plan:
    """Return a plan with random cuts for `footage`, which is as long as `full_length_path`."""
    plan_path = write_random_plan(full_length_path, full_length_path.parent)
    return replace(read_plan(plan_path), footage=footage)


def format_cut_graph(plan: Plan) -> str:
    """Return the filter graph that applies `plan` to the video and audio of ffmpeg's only input."""
    video_filter, audio_filter = format_cut_filters(plan)
    return f"[0:v]{video_filter};[0:a]{audio_filter}"


def format_cut_filters(plan: Plan) -> tuple[str, str]:
    """Return the filters that apply `plan` to video, and to audio at 48 kHz."""
    time_map = create_composition(plan).time_map
    if time_map.frame_times.is_audio_only:
        # The frames of such a plan are single samples.
        selection = format_selection(time_map.segments, index_scale=1 / AUDIO_ONLY_BLOCK_SIZE)
        audio_filter = format_audio_filter(selection, AUDIO_ONLY_BLOCK_SIZE)
    else:
        selection = format_selection(time_map.segments)
        audio_filter = format_audio_filter(selection)
    return format_video_filter(selection), audio_filter


def format_selection(segments: Sequence[Segment], index_scale: float = 1) -> str:
    """Return an ffmpeg expression that selects `segments`, with frame indices times `index_scale`.

    It is a balanced tree, which is the fastest way for ffmpeg to choose among many ranges.
    """
    if len(segments) > 1:
        middle_index = len(segments) // 2
        pivot = segments[middle_index].frame_range.start * index_scale
        first_half = format_selection(segments[:middle_index], index_scale)
        second_half = format_selection(segments[middle_index:], index_scale)
        return f"if(lt(n,{pivot:.0f}),{first_half},{second_half})"
    (segment,) = segments
    first_index = round(segment.frame_range.start * index_scale)
    last_index = round(segment.frame_range.stop * index_scale) - 1
    selection = f"between(n,{first_index},{last_index})"
    if segment.speed > 1:
        selection += f"*not(mod(n-{first_index},{segment.speed}))"
    return selection


def report_job(name: str, file_count: int, directory: Path) -> None:
    """Print the times of the job `name`, on the length of `file_count` files, in `directory`."""
    job = JOB_FACTORIES[name](directory, file_count)
    plan_path = directory / "shoot.json"
    write_plan(job.plan, plan_path)
    output_path = directory / f"tightcut{job.suffix}"
    flags = [f"--{option}={value}" for option, value in job.export_options.items()]
    export_command = create_export_command(plan_path, output_path, *flags)
    command_s, peak_memory_mb = measure_command(*export_command)
    api_s = time_call(
        lambda: tightcut.save(job.plan, output_path, force=True, **job.export_options)
    )

    graph_path = directory / "graph.txt"
    graph_path.write_text(job.baseline_graph)
    baseline_s, _ = measure_command(
        *(find_ffmpeg_path(), "-nostdin", "-y", *job.baseline_inputs),
        *("-/filter_complex", graph_path),
        *(*job.baseline_options, directory / f"baseline{job.suffix}"),
    )
    duration_minutes = float(create_composition(job.plan).time_map.frame_times.duration) / 60
    print(
        f"{name:12}{duration_minutes:8.0f}{command_s:10.1f}{api_s:8.1f}{baseline_s:10.1f}"
        f"{baseline_s / command_s:8.1f}x{peak_memory_mb:8.0f}",
        flush=True,
    )


def main() -> None:
    """Run the jobs that the command line names, or else all, at each length."""
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOB_FACTORIES))
    parser.add_argument("--directory", type=Path)
    parser.add_argument("--files", type=int, nargs="+", default=[3, 30])
    arguments = parser.parse_args()
    print("job          minutes command s   API s  ffmpeg s  speedup      MB")
    with tempfile.TemporaryDirectory() as temporary_directory:
        for name in arguments.jobs:
            for file_count in arguments.files:
                report_job(name, file_count, arguments.directory or Path(temporary_directory))


if __name__ == "__main__":
    main()
