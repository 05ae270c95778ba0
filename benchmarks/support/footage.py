"""Generates video files, and plans with random cuts. A video that already exists is reused."""

import json
import random
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

from benchmarks.support.ffmpeg import AAC_OPTIONS, FRAME_RATE, HEVC_10_BIT, run_ffmpeg
from benchmarks.support.recordings import list_speech_recordings
from tightcut.media.probe import probe_media

_LOOP_DURATION_S = 8  # A whole number of video frames and of AAC packets, so that it loops.
_CUT_DURATION_RANGE_S = (0.2, 1.2)
_SPEECH_TEMPOS = (1, 1.04, 0.97, 1.07, 0.94)
_TALK_VIDEO_LOOP_DURATION_S = 25


def create_footage(
    directory: Path, *, height: int, duration_s: int, keyframe_interval: int, grain: int = 5
) -> Path:
    """Create H.264 video of a drifting texture with sensor noise, and return its path.

    Args:
        directory: The directory for the files.
        height: The height in pixels of the 16:9 frame.
        duration_s: The duration in seconds, which is rounded down to a multiple of 8.
        keyframe_interval: The number of frames from one keyframe to the next.
        grain: The strength of the noise and of the drift. With 0, the video is a still image.
    """
    loop_path = directory / f"{height}p-gop{keyframe_interval}-grain{grain}.mp4"
    if not loop_path.exists():
        run_ffmpeg(
            *("-f", "lavfi", "-i", _format_texture_source(height, grain)),
            *("-f", "lavfi", "-i", "anoisesrc=c=pink:a=0.3"),
            *("-t", _LOOP_DURATION_S, "-r", FRAME_RATE),
            *("-preset", "veryfast", "-crf", 20, "-g", keyframe_interval, "-pix_fmt", "yuv420p"),
            *("-ac", 2, "-b:a", "160k", loop_path),
        )
    path = loop_path.with_stem(f"{loop_path.stem}-{duration_s}s")
    if not path.exists():
        repeat_file(loop_path, duration_s // _LOOP_DURATION_S, path)
    return path


def create_talk_video(
    directory: Path, duration_minutes: int, *, keyframe_interval: int = 30, use_hevc: bool = False
) -> Path:
    """Create grainy 720p video with real speech, and return its path.

    Args:
        directory: The directory for the files.
        duration_minutes: The duration. The speech is repeated at other tempos to fill it.
        keyframe_interval: The number of frames from one keyframe to the next, in H.264.
        use_hevc: Whether to encode 10-bit HEVC with a keyframe every second, instead of H.264.
    """
    codec_suffix = "-hevc" if use_hevc else ""
    path = directory / f"talk-{duration_minutes}min-gop{keyframe_interval}{codec_suffix}.mp4"
    if path.exists():
        return path

    duration_s = duration_minutes * 60
    speech_list_path = write_speech_list(list_speech_recordings(), directory, duration_s)
    h264_options = ("-preset", "veryfast", "-crf", 20, "-g", keyframe_interval)
    video_options = HEVC_10_BIT.source_options if use_hevc else h264_options
    footage_path = create_footage(directory, height=720, duration_s=32, keyframe_interval=30)
    loop_path = directory / "video-loop.mp4"
    run_ffmpeg(
        "-i", footage_path, "-an", "-t", _TALK_VIDEO_LOOP_DURATION_S, *video_options, loop_path
    )
    run_ffmpeg(
        *("-stream_loop", -1, "-i", loop_path, "-f", "concat", "-i", speech_list_path),
        *("-map", "0:v", "-map", "1:a", "-t", duration_s, "-c:v", "copy", *AAC_OPTIONS, path),
    )
    return path


def repeat_file(source_path: Path, play_count: int, output_path: Path) -> None:
    """Copy the streams of `source_path` to `output_path`, `play_count` times in a row."""
    run_ffmpeg("-stream_loop", play_count - 1, "-i", source_path, "-c", "copy", output_path)


def write_random_plan(
    source_path: Path, directory: Path, *, min_kept_s: float = 1, max_kept_s: float = 8
) -> Path:
    """Write a plan for `source_path` in `directory`, and return its path.

    Each span between two cuts lasts `min_kept_s` to `max_kept_s` seconds. The seed is fixed.
    """
    rng = random.Random(1)
    duration_s = probe_media(source_path).duration_s
    cuts = []
    start_s = rng.uniform(min_kept_s, max_kept_s)
    while start_s < duration_s:
        end_s = start_s + rng.uniform(*_CUT_DURATION_RANGE_S)
        cuts.append({"start": start_s, "end": end_s})
        start_s = end_s + rng.uniform(min_kept_s, max_kept_s)
    path = directory / "plan.json"
    path.write_text(json.dumps({"format": 1, "media": str(source_path.absolute()), "cuts": cuts}))
    return path


def _format_texture_source(height: int, grain: int) -> str:
    """Return the lavfi graph of a texture of `height` pixels that drifts under noise of `grain`."""
    width = height * 16 // 9
    texture_size = "240x136" if grain else "8x6"
    texture = f"color=gray:s={texture_size}:d=1,noise=alls=60,scale={width + 200}:{height + 200}"
    repeat_first_frame = f"trim=end_frame=1,loop=-1:1,settb=1/{FRAME_RATE},setpts=N"
    drift = f"crop={width}:{height}:100+{18 * grain}*sin(t*PI/4):100"
    return f"{texture},{repeat_first_frame},{drift},noise=c0s={grain}:c0f=t"


def write_speech_list(
    recording_paths: Sequence[Path], directory: Path, min_duration_s: float
) -> Path:
    """Write a concat list in `directory` that repeats `recording_paths` for `min_duration_s`."""
    lines = []
    duration_s = 0.0
    tempos = cycle(_SPEECH_TEMPOS)
    while duration_s < min_duration_s:
        tempo = next(tempos)
        for recording_path in recording_paths:
            part_path = directory / f"{recording_path.stem}-{tempo}.wav"
            if not part_path.exists():
                filters = f"atempo={tempo},loudnorm=I=-20:LRA=50"
                run_ffmpeg("-i", recording_path, "-af", filters, "-ar", 48_000, "-ac", 2, part_path)
            lines.append(f"file {part_path.name}\n")
            duration_s += probe_media(part_path).duration_s
    list_path = directory / "speech.txt"
    list_path.write_text("".join(lines))
    return list_path
