"""Validates the frame count and the stream durations of a rendered file."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from av.container import InputContainer
from av.stream import Disposition

from tightcut.errors import RenderError
from tightcut.export.composition import Composition
from tightcut.export.render.containers import get_container_spec
from tightcut.media.probe import SKIP_PROBE_OPTIONS, open_container
from tightcut.schema.time_map import TimeMap

# Some containers cannot distinguish an encoder's priming and padding samples from the audio.
_MAX_PADDING_SAMPLES = 3 * 1536
_FALLBACK_SAMPLE_RATE_HZ = 8000  # For a stream whose header has no sample rate.
_MAX_REORDER_FRAMES = 16
_TIMESTAMP_TOLERANCE_S = 0.003


@dataclass
class _StreamExtent:
    """The number of packets in a stream, and the time that they cover."""

    packet_count: int = 0
    start_s: float = math.inf
    end_s: float = -math.inf

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s


def validate_rendered_file(composition: Composition, temporary_path: Path, path: Path) -> None:
    """Raise RenderError unless `temporary_path` has the frames and durations of `composition`.

    `path` is the final name of the file, which selects the container and appears in the message.
    """
    container = get_container_spec(path)
    time_map = composition.time_map
    audio_stream_count = 1
    if container.supports_multiple_audio_tracks:
        audio_stream_count = len(composition.audio_streams)

    options = SKIP_PROBE_OPTIONS if container.is_mp4 else {}
    mismatches: list[str] = []
    with open_container(temporary_path, **options) as file:
        extents = _read_index_extents(file) if container.is_mp4 else _scan_packet_extents(file)
        if composition.video_stream:
            mismatches += _iter_video_mismatches(file, extents, time_map)
        elif any(
            not stream.disposition & Disposition.attached_pic for stream in file.streams.video
        ):
            mismatches.append("a video track")
        mismatches += _iter_audio_mismatches(file, extents, time_map, audio_stream_count)
    if mismatches:
        raise RenderError(
            f"{path} came out with {' and '.join(mismatches)}, so it was not kept.",
            hint="Try --reencode, or another format.",
        )


def _iter_video_mismatches(
    file: InputContainer, extents: Sequence[_StreamExtent], time_map: TimeMap
) -> Iterator[str]:
    """Yield a description of how the video of `file` differs from `time_map`, if it does."""
    stream = next(s for s in file.streams.video if not s.disposition & Disposition.attached_pic)
    extent = extents[stream.index]
    expected_s = float(time_map.duration)
    # Containers estimate the durations of the last frames from the durations of other frames.
    min_frame_s = min(time_map.frame_durations)
    max_frame_s = max(time_map.frame_durations)
    tolerance_s = max_frame_s + _MAX_REORDER_FRAMES * (max_frame_s - min_frame_s)
    if extent.packet_count != time_map.frame_count:
        yield f"{extent.packet_count} frames instead of {time_map.frame_count}"
    elif abs(extent.duration_s - expected_s) > tolerance_s + _TIMESTAMP_TOLERANCE_S:
        yield f"{extent.duration_s:.3f} s of video instead of {expected_s:.3f}"


def _iter_audio_mismatches(
    file: InputContainer,
    extents: Sequence[_StreamExtent],
    time_map: TimeMap,
    expected_stream_count: int,
) -> Iterator[str]:
    """Yield a description of each wrong stream count or duration in the audio of `file`."""
    streams = file.streams.audio
    if len(streams) != expected_stream_count:
        yield f"{len(streams)} audio tracks instead of {expected_stream_count}"
    expected_s = float(time_map.duration)
    for stream in streams:
        duration_s = extents[stream.index].duration_s
        max_padding_s = _MAX_PADDING_SAMPLES / (stream.cctx.rate or _FALLBACK_SAMPLE_RATE_HZ)
        if not -_TIMESTAMP_TOLERANCE_S <= duration_s - expected_s <= max_padding_s:
            yield f"{duration_s:.3f} s of audio instead of {expected_s:.3f}"


def _read_index_extents(file: InputContainer) -> list[_StreamExtent]:
    """Return the extent of each stream of the MP4 `file` from its index, without demuxing."""
    return [
        _StreamExtent(
            packet_count=len(stream.index_entries),
            start_s=0,
            end_s=float((stream.duration or 0) * (stream.time_base or 0)),
        )
        for stream in file.streams
    ]


def _scan_packet_extents(file: InputContainer) -> list[_StreamExtent]:
    """Return the extent of each stream of `file` by reading all of its packets."""
    extents = [_StreamExtent() for _ in file.streams]
    tick_durations_s = [float(stream.time_base or 0) for stream in file.streams]
    for packet in file.demux():
        timestamp = packet.dts if packet.pts is None else packet.pts
        if not packet.size or timestamp is None:
            continue
        extent = extents[packet.stream_index]
        tick_duration_s = tick_durations_s[packet.stream_index]
        extent.packet_count += 1
        extent.start_s = min(extent.start_s, timestamp * tick_duration_s)
        extent.end_s = max(extent.end_s, (timestamp + (packet.duration or 0)) * tick_duration_s)
    return extents
