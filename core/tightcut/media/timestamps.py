"""Reading of the timestamps from which a stream's start time and frame rate are determined."""

from itertools import pairwise
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Stream

from tightcut.errors import InvalidMediaError
from tightcut.media.h264 import FieldPairDetector

_RATE_SAMPLE_FRAME_COUNT = 240  # The frames at the start from which the frame rate is estimated.
# If the container indexes every frame, runs of frames from the whole file are used instead.
_RATE_SAMPLE_RUN_COUNT = 8
_RATE_SAMPLE_RUN_LENGTH = 120
_MAX_UNDECODABLE_PACKETS = 2000  # Before the first keyframe of a captured broadcast.


def read_stream_start(
    path: Path, container: InputContainer, stream: Stream
) -> tuple[av.VideoFrame | av.AudioFrame, list[int]]:
    """Return the first displayed frame of `stream`, and the timestamps of its first packets.

    There are enough timestamps to estimate a frame rate, unless `container` has them in its index.

    Raises:
        InvalidMediaError: If no frame of the file `path` can be decoded.
    """
    needs_rate_sample = stream.type != "audio" and not _has_frame_index(stream)
    min_timestamp_count = _RATE_SAMPLE_FRAME_COUNT if needs_rate_sample else 0
    has_pts = has_presentation_timestamps(container)
    field_detector = create_field_pair_detector(stream)
    first_frame = None
    timestamps = []
    has_seen_keyframe = False
    attempt_count = 0
    for packet in container.demux(stream):
        has_seen_keyframe = has_seen_keyframe or packet.is_keyframe
        timestamp = packet.pts if has_pts else packet.dts
        if has_seen_keyframe and packet.size:
            is_second_field = field_detector.is_second_field(memoryview(packet))
            if not is_second_field and timestamp is not None:
                timestamps.append(timestamp)
        if first_frame is not None:
            if len(timestamps) >= min_timestamp_count:
                break
            continue
        if has_seen_keyframe:
            try:
                first_frame = next(iter(packet.decode()), None)
            except av.InvalidDataError:
                timestamps.clear()
        if not packet.is_discard:
            attempt_count += 1
        if attempt_count > _MAX_UNDECODABLE_PACKETS:
            break
    if not isinstance(first_frame, av.VideoFrame | av.AudioFrame):
        raise InvalidMediaError(f"{path} is empty or damaged: nothing in it can be decoded.")
    return first_frame, timestamps


def collect_frame_intervals(stream: Stream, first_timestamps: list[int]) -> list[int]:
    """Return frame intervals in ticks, from the index of `stream` or else `first_timestamps`."""
    if _has_frame_index(stream):
        entries = stream.index_entries
        stride = max(_RATE_SAMPLE_RUN_LENGTH, len(entries) // _RATE_SAMPLE_RUN_COUNT)
        runs = [
            [entry.timestamp for entry in entries[index : index + _RATE_SAMPLE_RUN_LENGTH]]
            for index in range(0, len(entries), stride)
        ]
    else:
        runs = [sorted(first_timestamps)]
    return [later - earlier for run in runs for earlier, later in pairwise(run)]


def has_presentation_timestamps(container: InputContainer) -> bool:
    """Return whether `container` stores presentation times. AVI has only decoding times."""
    return container.format.name != "avi"


def create_field_pair_detector(stream: Stream) -> FieldPairDetector:
    """Return a detector for `stream`. It finds no field pairs unless the codec is H.264."""
    if stream.cctx and stream.cctx.codec.canonical_name == "h264":
        return FieldPairDetector(stream.cctx.extradata)
    return FieldPairDetector(extradata=None)


def _has_frame_index(stream: Stream) -> bool:
    """Return whether `stream` is long, and the container's index has one entry for each frame."""
    is_fully_indexed = len(stream.index_entries) >= stream.frames > _RATE_SAMPLE_FRAME_COUNT
    return is_fully_indexed and not create_field_pair_detector(stream).is_interlaced
