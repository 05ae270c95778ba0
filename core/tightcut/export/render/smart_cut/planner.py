"""Decides which kept frames can be copied, and which must be re-encoded because of a cut.

Frame indices are in display order, and packet indices are in decoding order.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from tightcut.media.media_info import MediaInfo
from tightcut.media.packet_index import PacketIndex, get_packet_index
from tightcut.support.ranges import group_consecutive_indices
from tightcut.video.clips import VideoClip

# Re-encoded segments run in parallel, but each one starts an encoder and costs a keyframe. So a
# segment is split only after this many frames.
_MIN_FRAMES_BEFORE_SPLIT = 60


@dataclass(frozen=True)
class CopySegment:
    """Consecutive frames whose packets are copied from the source.

    Attributes:
        packet_indices: The packets to read, from a random access point. Those of leading frames,
            which precede `frame_indices`, are omitted from the output.
        frame_indices: The source frames that the segment shows.
    """

    packet_indices: range
    frame_indices: range


@dataclass(frozen=True)
class ReencodeSegment:
    """Source frames that one encoder encodes again. `frame_indices` never decreases.

    That does not hold for a file that needs conversion, whose decoder can seek backward.
    """

    frame_indices: list[int]


class SpliceStep(NamedTuple):
    """A `segment` of `media`, whose first frame is frame `output_start_index` of the output.

    If `needs_conversion`, the file is not in the output's format, and the segment is re-encoded.
    """

    media: MediaInfo
    segment: CopySegment | ReencodeSegment
    output_start_index: int
    needs_conversion: bool = False


def plan_splice_steps(
    video_clips: Sequence[VideoClip],
    *,
    can_reencode: bool,
    can_drop_leading_frames: bool = False,
    converted_sources: Container[MediaInfo] = (),
) -> list[SpliceStep]:
    """Return the steps that produce the frames of `video_clips`, in output order.

    Args:
        video_clips: The clips to show. None of them may be a gap.
        can_reencode: False for an intra-only codec, of which every frame must be copied.
        can_drop_leading_frames: The value of `CodecAdapter.can_drop_leading_frames`.
        converted_sources: The files of which no packet can be copied.
    """
    steps = []
    output_start_index = 0
    for media, clips in groupby(video_clips, lambda clip: clip.media):
        assert media
        if media in converted_sources:
            frame_indices = [index for clip in clips for index in clip.frame_indices]
            converted_segment = ReencodeSegment(frame_indices)
            steps.append(
                SpliceStep(media, converted_segment, output_start_index, needs_conversion=True)
            )
            output_start_index += len(frame_indices)
            continue
        packet_index = get_packet_index(media)
        # Padding frames have no packet. Without an encoder, they repeat the first real frame's.
        min_frame_index = 0 if can_reencode else packet_index.padding_frame_count
        frame_ranges = _iter_frame_ranges(clips, min_frame_index)
        segments = _plan_segments(
            packet_index, frame_ranges, can_drop_leading_frames=can_drop_leading_frames
        )
        for segment in segments:
            steps.append(SpliceStep(media, segment, output_start_index))
            output_start_index += len(segment.frame_indices)
    return steps


def _iter_frame_ranges(clips: Iterable[VideoClip], min_frame_index: int) -> Iterator[range]:
    """Yield the frames of `clips` as ranges, with lower indices raised to `min_frame_index`."""
    for clip in clips:
        frame_indices = clip.frame_indices
        if min_frame_index > 0:
            frame_indices = [max(index, min_frame_index) for index in frame_indices]
        if isinstance(frame_indices, range):
            yield frame_indices
        else:
            yield from group_consecutive_indices(frame_indices)


def _plan_segments(
    packet_index: PacketIndex, frame_ranges: Iterable[range], *, can_drop_leading_frames: bool
) -> list[CopySegment | ReencodeSegment]:
    """Return the segments that show `frame_ranges` of one file.

    The frames on both sides of a cut usually belong to the same ReencodeSegment.
    """
    keyframe_indices = [
        packet_index.frame_indices[index] for index in packet_index.keyframe_packet_indices
    ]
    segments: list[CopySegment | ReencodeSegment] = []
    for frame_range in frame_ranges:
        parts = _partition_frame_range(
            packet_index, frame_range, can_drop_leading_frames=can_drop_leading_frames
        )
        for part in parts:
            if isinstance(part, CopySegment):
                segments.append(part)
            else:
                _append_reencoded_frames(segments, part, keyframe_indices)
    return segments


def _append_reencoded_frames(
    segments: list[CopySegment | ReencodeSegment],
    frame_range: range,
    keyframe_indices: Sequence[int],
) -> None:
    """Add the frames of `frame_range` to the last of `segments` where possible, or to new ones.

    A segment cannot move backward in the source. A long one ends where the next frame belongs to
    another group of pictures, so that no frame is decoded twice.
    """
    for frame_index in frame_range:
        segment = segments[-1] if segments else None
        if not isinstance(segment, ReencodeSegment) or frame_index < segment.frame_indices[-1]:
            segments.append(ReencodeSegment([frame_index]))
            continue
        if len(segment.frame_indices) >= _MIN_FRAMES_BEFORE_SPLIT:
            previous_gop_index = bisect_right(keyframe_indices, segment.frame_indices[-1])
            if bisect_right(keyframe_indices, frame_index) != previous_gop_index:
                segments.append(ReencodeSegment([frame_index]))
                continue
        segment.frame_indices.append(frame_index)


def _partition_frame_range(
    packet_index: PacketIndex, frame_range: range, *, can_drop_leading_frames: bool
) -> Iterator[CopySegment | range]:
    """Yield the copyable segments of `frame_range`, and the possibly empty ranges around them."""
    access_points = packet_index.random_access_points or []
    frame_by_packet = packet_index.frame_indices
    remaining_range = frame_range
    while remaining_range:
        position = bisect_left(
            access_points, remaining_range.start, key=frame_by_packet.__getitem__
        )
        if position == len(access_points):
            break
        access_point = access_points[position]
        if frame_by_packet[access_point] not in remaining_range:
            break
        segment = _find_longest_copy(
            frame_by_packet,
            access_point,
            remaining_range,
            can_drop_leading_frames=can_drop_leading_frames,
        )
        yield range(remaining_range.start, segment.frame_indices.start)
        yield segment
        remaining_range = range(segment.frame_indices.stop, frame_range.stop)
    yield remaining_range


def _find_longest_copy(
    frame_by_packet: Sequence[int],
    access_point: int,
    frame_range: range,
    *,
    can_drop_leading_frames: bool,
) -> CopySegment:
    """Return the longest segment within `frame_range` that starts at the packet `access_point`.

    Any run of packets from a random access point can be decoded. But it can be copied only if its
    frames are consecutive, which a run that ends among reordered frames is not.
    """
    min_frame = frame_by_packet[access_point]
    max_frame = min_frame
    frame_count = 1
    longest_run = (access_point, min_frame, max_frame)
    for packet_position in range(access_point + 1, len(frame_by_packet)):
        frame_index = frame_by_packet[packet_position]
        is_leading_frame = frame_count == 1 and frame_index < min_frame
        if is_leading_frame and can_drop_leading_frames:
            continue
        if frame_index not in frame_range:
            break
        min_frame = min(min_frame, frame_index)
        max_frame = max(max_frame, frame_index)
        frame_count += 1
        if max_frame - min_frame + 1 == frame_count:
            longest_run = (packet_position, min_frame, max_frame)

    last_packet, first_frame, last_frame = longest_run
    return CopySegment(
        packet_indices=range(access_point, last_packet + 1),
        frame_indices=range(first_frame, last_frame + 1),
    )
