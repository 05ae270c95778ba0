"""Makes the proxy: a small H.264 copy of uncut footage that a browser cannot play directly.

The proxy is on the plan's timeline, so the review page can preview any cut by seeking in it.
ffmpeg decodes each span itself, at reduced quality, because a user waits for the result.
"""

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import ffmpeg
import msgspec

from tightcut.audio.wav_stream import WavStream
from tightcut.errors import RenderError
from tightcut.export.composition import Composition
from tightcut.media.ffmpeg import FfmpegNode, find_ffmpeg_path, run_ffmpeg
from tightcut.media.probe import probe_media
from tightcut.schema.footage import Clip, Footage, compute_fingerprint
from tightcut.support.atomic_write import atomic_write
from tightcut.support.paths import get_results_directory
from tightcut.support.progress import ProgressCallback

_FRAME_RATE = 30
_LONG_SIDE_PX = 640
_DEFAULT_ASPECT_RATIO = (16, 9)
_MIN_SEEK_S = 0.001
_CACHE_KEY_LENGTH = 32
_PROGRESS_PREFIX = b"frame="
_ENCODER_OPTIONS = {
    "vcodec": "libx264",
    "preset": "ultrafast",
    "crf": 30,
    "g": _FRAME_RATE // 2,
    "pix_fmt": "yuv420p",
    "map_metadata": -1,
    "map_chapters": -1,
}


class _Shot(NamedTuple):
    """Consecutive frames of the proxy that show `clip`, or black if that is None."""

    clip: Clip | None
    frame_range: range


def get_proxy_cache_path(composition: Composition, track: int | None) -> Path:
    """Return the cache path of the proxy of `composition`, with the audio of --track `track`."""
    footage = composition.footage
    fingerprints = [compute_fingerprint(Path(source.path)) for source in footage.sources]
    spans = composition.build_uncut_video_spans()
    audio_selection = (track, footage.ignored_channels)
    key = msgspec.json.encode(
        (fingerprints, footage.tracks, footage.frame_rate, spans, audio_selection)
    )
    digest = hashlib.sha256(key).hexdigest()[:_CACHE_KEY_LENGTH]
    return get_results_directory() / "proxies" / f"{digest}.mp4"


def write_proxy(
    composition: Composition,
    output_path: Path,
    open_wav_stream: Callable[[], WavStream],
    advance: ProgressCallback,
) -> None:
    """Write the proxy of `composition` to `output_path`.

    `open_wav_stream` is called after the video is encoded, so the audio may still be loading
    until then. `advance` receives the seconds of video that were encoded since its last call.
    """
    output_path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    footage = composition.footage
    shots = list(_iter_shots(composition))
    first_clip = next(shot.clip for shot in shots if shot.clip)
    frame_size = _compute_frame_size(footage.get_clip_path(first_clip))
    with (
        tempfile.TemporaryDirectory(prefix=".tightcut-", dir=output_path.parent) as directory_name,
        atomic_write(output_path) as temporary_path,
    ):
        directory = Path(directory_name)
        playlist_name = _encode_shots(footage, shots, frame_size, directory, advance)
        wav_path = directory / "audio.wav"
        with wav_path.open("wb") as wav_file:
            shutil.copyfileobj(open_wav_stream(), wav_file)
        command = ffmpeg.output(
            ffmpeg.input(playlist_name, f="concat"),
            ffmpeg.input(wav_path.name),
            str(temporary_path.absolute()),
            vcodec="copy",
            movflags="+faststart",
        )
        # Copying adds no progress, but each call of `advance` lets the user cancel.
        _run_command(command, directory, lambda _: advance(0))


def _iter_shots(composition: Composition) -> Iterator[_Shot]:
    """Yield each visible span of the uncut footage that lasts at least one proxy frame."""
    for span in composition.build_uncut_video_spans():
        frame_range = range(round(span.start_s * _FRAME_RATE), round(span.end_s * _FRAME_RATE))
        if frame_range:
            yield _Shot(span.clip, frame_range)


def _compute_frame_size(source_path: Path) -> tuple[int, int]:
    """Return an even width and height with the display aspect ratio of `source_path`."""
    width: float
    video = probe_media(source_path).video
    if video:
        stored_width, height = video.get_frame_size(apply_rotation=True)
        width = float(stored_width * video.get_pixel_aspect_ratio(apply_rotation=True))
    else:
        width, height = _DEFAULT_ASPECT_RATIO
    half_scale = _LONG_SIDE_PX / max(width, height) / 2
    return 2 * max(1, round(width * half_scale)), 2 * max(1, round(height * half_scale))


def _encode_shots(
    footage: Footage,
    shots: Sequence[_Shot],
    frame_size: tuple[int, int],
    directory: Path,
    advance: ProgressCallback,
) -> str:
    """Encode each of `shots` as a file in `directory`, and return the name of their playlist."""
    playlist_lines = []
    for index, shot in enumerate(shots):
        file_name = f"{index}.mp4"
        frames = _create_shot_input(footage, shot, frame_size)
        command = frames.output(file_name, vframes=len(shot.frame_range), **_ENCODER_OPTIONS)
        _run_command(command, directory, advance)
        playlist_lines.append(f"file {file_name}\n")
    playlist_path = directory / "shots.txt"
    playlist_path.write_text("".join(playlist_lines), encoding="utf-8")
    return playlist_path.name


def _create_shot_input(footage: Footage, shot: _Shot, frame_size: tuple[int, int]) -> FfmpegNode:
    """Return endless frames from the start of `shot`, letterboxed to `frame_size`."""
    width, height = frame_size
    clip = shot.clip
    media = probe_media(footage.get_clip_path(clip)) if clip else None
    if not (clip and media and media.video):
        return ffmpeg.input(f"color=black:size={width}x{height}:rate={_FRAME_RATE}", f="lavfi")

    start_s = clip.source_start_s + shot.frame_range.start / _FRAME_RATE - clip.timeline_start_s
    if start_s > _MIN_SEEK_S:
        seek_options = {"seek_timestamp": 1, "ss": float(media.origin_s) + start_s}
        pts_expression = "PTS"
    else:
        seek_options = {}
        # A shot that starts before its file holds the first frame.
        pts_expression = f"PTS-STARTPTS+{float(media.start_offset_s) - min(0, start_s)}/TB"
    source = ffmpeg.input(f"file:{media.path}", skip_loop_filter="all", **seek_options)
    scaled_width = f"min({width},2*round({height}*dar/2))"
    scaled_height = f"min({height},2*round({width}/dar/2))"
    return (
        source[str(media.video.index)]
        .setpts(pts_expression)
        .filter("fps", _FRAME_RATE, start_time=0)
        .filter("scale", scaled_width, scaled_height, flags="fast_bilinear")
        .filter("format", "yuv420p")
        .filter("pad", width, height, -1, -1)
        .filter("setsar", 1)
        .filter("tpad", stop=-1, stop_mode="clone")
    )


def _run_command(command: FfmpegNode, working_directory: Path, advance: ProgressCallback) -> None:
    """Run the ffmpeg `command`, and report the seconds of video that it writes to `advance`."""
    flags = ["-progress", "pipe:1"]
    with run_ffmpeg(command, find_ffmpeg_path(), flags, working_directory) as run:
        reported_frame_count = 0
        for line in run.stdout:
            if line.startswith(_PROGRESS_PREFIX):
                frame_count = int(line.removeprefix(_PROGRESS_PREFIX))
                advance((frame_count - reported_frame_count) / _FRAME_RATE)
                reported_frame_count = frame_count
        if run.process.wait():
            raise RenderError(f"Cannot make a preview for this browser: {run.get_error_message()}.")
