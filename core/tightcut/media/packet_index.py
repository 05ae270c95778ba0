"""The index of a file's frame times, keyframes and audio end times.

It is built in one pass over the packets, which decodes no video, and is cached on disk.
"""

from array import array
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from fractions import Fraction
from functools import lru_cache

import av
from av.container import InputContainer
from av.stream import Stream
from msgspec import Struct
from msgspec.structs import replace

from tightcut.errors import InvalidMediaError
from tightcut.media.h264 import AvcDecoderConfig
from tightcut.media.hevc import HevcDecoderConfig
from tightcut.media.media_info import MediaInfo
from tightcut.media.nal import DecoderConfig, iter_nal_units
from tightcut.media.probe import (
    MAX_MEDIA_DURATION_S,
    create_duration_limit_error,
    get_codec_name,
    get_file_signature,
    open_demuxer,
    to_fraction,
)
from tightcut.media.timestamps import create_field_pair_detector, has_presentation_timestamps
from tightcut.media.truncation import create_truncated_file_error
from tightcut.support import progress
from tightcut.support.cache import CacheEntry, CacheNamespace

type _Packet = av.Packet[Stream]

_PACKET_INDEX_CACHE = CacheNamespace("packets", version=6)
_MIN_PROGRESS_FILE_BYTES = 2**29  # The scan of a larger file shows its progress.
_PROGRESS_STEP_BYTES = 2**24
_MAX_AUDIO_OVERHANG_S = 0.5  # If the audio outlasts the video by more, the last frame is extended.
# Within one recording, no keyframe precedes an earlier packet's timestamp by more than this.
_MAX_BACKWARD_JUMP_S = 1
_MAX_MISSING_AUDIO_S = 0.2  # A file is truncated if its audio ends this long before it should.
_AUDIO_TAIL_PACKET_COUNT = 8  # The packets that are decoded to find the end of an audio stream.
_COARSE_TIME_BASE = Fraction(1, 1000)  # That of Matroska, which is too coarse to count samples.
_MIN_TIMESTAMP = -(2**63)


class PacketIndex(Struct, frozen=True):
    """The packets of a file's video stream, and the end times of its audio streams.

    Frames are indexed in display order, and packets in decoding order. For a file without video,
    only `audio_end_times_s` is set.

    Attributes:
        time_base: The numerator and denominator of `tick_duration_s`.
        frame_ticks: The start of each frame in ticks from time zero, followed by the end of the
            last frame.
        frame_indices: The frame index of each packet, or -1 if an edit list hides the packet.
            Later frames may still be predicted from a hidden one.
        packet_pts: The container's timestamp of each packet, in ticks.
        keyframe_packet_indices: The packets at which decoding can start.
        random_access_points: Those of `keyframe_packet_indices` that may follow another encoder's
            pictures, or None if the stream cannot be spliced.
        padding_frame_count: The number of frames at the start that have no packet. They repeat
            the first frame that has one, for the duration of `MediaInfo.start_offset_s`.
        has_unique_pts: Whether a decoded frame can be identified by its timestamp.
        reorder_depth: The most frames by which a frame's position in decoding order exceeds its
            position in display order.
        has_undecodable_start: Whether packets precede the first keyframe. They are not indexed.
        audio_end_times_s: The end of each of `MediaInfo.audio_streams`, in seconds from time zero.
    """

    time_base: tuple[int, int] = (1, 1)
    frame_ticks: Sequence[int] = ()
    frame_indices: Sequence[int] = ()
    packet_pts: Sequence[int] = ()
    keyframe_packet_indices: list[int] = []
    random_access_points: list[int] | None = None
    padding_frame_count: int = 0
    has_unique_pts: bool = True
    reorder_depth: int = 0
    has_undecodable_start: bool = False
    audio_end_times_s: list[float] = []

    @property
    def tick_duration_s(self) -> Fraction:
        """The duration of one tick in seconds."""
        return Fraction(*self.time_base)


def get_packet_index(media: MediaInfo) -> PacketIndex:
    """Return the index of `media`, and scan the file only if the index is not cached.

    Raises:
        InvalidMediaError: If the file is truncated, or its timestamps are missing or jump back.
        LimitExceededError: If the file is longer than MAX_MEDIA_DURATION_S seconds.
    """
    return _get_or_scan_index(media, get_file_signature(media.path))


def parse_decoder_config(stream: Stream) -> DecoderConfig | None:
    """Return the configuration record of `stream`, if it is H.264 or HEVC in MP4 or Matroska."""
    codec = get_codec_name(stream)
    extradata = stream.cctx.extradata if stream.cctx else None
    if codec == "h264":
        return AvcDecoderConfig.from_extradata(extradata)
    if codec == "hevc":
        return HevcDecoderConfig.from_extradata(extradata)
    return None


@lru_cache(maxsize=4)
def _get_or_scan_index(media: MediaInfo, file_signature: object) -> PacketIndex:
    entry = CacheEntry(_PACKET_INDEX_CACHE, ascii(media.path), file_signature)
    index = entry.get_or_compute(PacketIndex, lambda: _scan_packets(media))
    return replace(  # An array takes a fifth of the memory of a list.
        index,
        frame_ticks=array("q", index.frame_ticks),
        frame_indices=array("q", index.frame_indices),
        packet_pts=array("q", index.packet_pts),
    )


def _scan_packets(media: MediaInfo) -> PacketIndex:
    """Read every packet of `media`, and return the index."""
    progress_stage = _track_scan_progress(media.path.stat().st_size)
    with open_demuxer(media) as container, progress_stage as advance_progress:
        video_indexer = _VideoIndexer(media, container) if media.video else None
        audio_tails: dict[int, deque[_Packet]] = {
            stream.index: deque(maxlen=_AUDIO_TAIL_PACKET_COUNT) for stream in media.audio_streams
        }
        unreported_bytes = 0
        for packet in container.demux():
            if not packet.size:
                continue
            if packet.stream_index in audio_tails:
                audio_tails[packet.stream_index].append(packet)
            elif video_indexer and packet.stream_index == video_indexer.stream.index:
                video_indexer.add_packet(packet)
            unreported_bytes += packet.size
            if unreported_bytes > _PROGRESS_STEP_BYTES:
                advance_progress(unreported_bytes)
                unreported_bytes = 0

        audio_end_times_s = [
            _compute_audio_end_time(tail, media.origin_s) for tail in audio_tails.values()
        ]
        if video_indexer:
            return video_indexer.build_index(audio_end_times_s)
        _validate_audio_duration(media, audio_end_times_s[0])
        return PacketIndex(audio_end_times_s=audio_end_times_s)


def _track_scan_progress(size_bytes: int) -> AbstractContextManager[progress.ProgressCallback]:
    """Return the progress stage for a file of `size_bytes`. That of a small file shows nothing."""
    if size_bytes > _MIN_PROGRESS_FILE_BYTES:
        return progress.track_stage("Indexing", size_bytes)
    return nullcontext(lambda _: None)


def _compute_audio_end_time(last_packets: Iterable[_Packet], origin_s: Fraction) -> float:
    """Return the end of a stream with `last_packets`, in seconds from the timestamp `origin_s`.

    The packets are decoded, because in some formats only the decoder drops the encoder's padding.
    """
    end_s = 0.0
    decoded_end_s = 0.0
    for packet in last_packets:
        if packet.pts is None:
            continue
        has_exact_duration = packet.duration and packet.time_base < _COARSE_TIME_BASE
        end_pts = packet.pts + (packet.duration or 0)
        end_s = float(end_pts * packet.time_base - origin_s)
        with suppress(av.InvalidDataError):
            for frame in packet.decode():
                assert isinstance(frame, av.AudioFrame)
                decoded_end_s = (frame.time or 0) - float(origin_s) + frame.samples / frame.rate
        if decoded_end_s:
            end_s = min(end_s, decoded_end_s) if has_exact_duration else decoded_end_s
    return end_s


def _validate_audio_duration(media: MediaInfo, end_s: float) -> None:
    """Raise an error if the audio file `media`, which ends at `end_s`, is truncated or too long."""
    # FLAC states its duration. So does MP3, in the tag that also gives it a non-zero start time.
    is_tagged_mp3 = media.container_format == "mp3" and media.origin_s != 0
    has_exact_duration = media.container_format == "flac" or is_tagged_mp3
    if has_exact_duration and end_s < media.duration_s - _MAX_MISSING_AUDIO_S:
        raise create_truncated_file_error(media.path)
    if end_s > MAX_MEDIA_DURATION_S:
        raise create_duration_limit_error(media.path)


class _VideoIndexer:
    """A builder of the `PacketIndex` of a video stream, from its packets in decoding order."""

    def __init__(self, media: MediaInfo, container: InputContainer) -> None:
        assert media.video
        self.stream = container.streams[media.video.index]
        self._media = media
        self._frame_rate = media.video.frame_rate
        self._time_base = to_fraction(self.stream.time_base)
        self._has_pts = has_presentation_timestamps(container)
        self._field_detector = create_field_pair_detector(self.stream)
        # This becomes None once a keyframe needs something that the record does not declare.
        self._decoder_config = parse_decoder_config(self.stream)
        self._timestamps: list[int] = []
        self._keyframe_packet_indices: list[int] = []
        self._random_access_points: list[int] = []
        self._hidden_packet_indices: set[int] = set()
        self._has_undecodable_start = False
        self._last_frame_timestamp = _MIN_TIMESTAMP  # Of the last frame in display order.
        self._last_frame_ticks = 0  # The duration of that frame, or 0 if it is unknown.

    def add_packet(self, packet: _Packet) -> None:
        """Record `packet`, which is the next one of the stream."""
        if not self._keyframe_packet_indices and not packet.is_keyframe:
            self._has_undecodable_start = True
            return
        timestamp = packet.pts if self._has_pts else packet.dts
        if self._field_detector.is_second_field(memoryview(packet)) or timestamp is None:
            self._last_frame_ticks = 0  # The first field's duration is not that of its frame.
            return
        if packet.is_keyframe:
            self._add_keyframe(packet, timestamp)
        if packet.is_discard:
            self._hidden_packet_indices.add(len(self._timestamps))
        elif timestamp > self._last_frame_timestamp:
            self._last_frame_timestamp = timestamp
            self._last_frame_ticks = packet.duration or 0
        self._timestamps.append(timestamp)

    def build_index(self, audio_end_times_s: list[float]) -> PacketIndex:
        """Return the index of the recorded packets, for a file with `audio_end_times_s`."""
        timestamps = self._timestamps
        origin_pts = round(self._media.origin_s / self._time_base)
        padding_ticks = self._media.start_offset_s / self._time_base
        padding_frame_count = round(self._media.start_offset_s * self._frame_rate)
        displayed_packets = self._sort_displayed_packets(origin_pts + int(padding_ticks))
        if not displayed_packets:
            raise InvalidMediaError(
                f"{self._media.path} has no timestamps.", hint="Copy it into an MP4."
            )

        frame_indices = [-1] * len(timestamps)
        frame_ticks = [
            round(padding_ticks * frame_index / padding_frame_count)
            for frame_index in range(padding_frame_count)
        ]
        for frame_index, packet_index in enumerate(displayed_packets, padding_frame_count):
            frame_indices[packet_index] = frame_index
            # No muxer accepts equal timestamps, so each frame starts after the previous one.
            min_tick = frame_ticks[-1] + 1 if frame_ticks else 0
            frame_ticks.append(max(timestamps[packet_index] - origin_pts, min_tick))
        frame_ticks.append(self._compute_end_tick(frame_ticks[-1], audio_end_times_s))

        distinct_timestamp_count = len({timestamps[index] for index in displayed_packets})
        decoding_order = enumerate(sorted(displayed_packets), padding_frame_count)
        reorder_depth = max(position - frame_indices[index] for position, index in decoding_order)
        return PacketIndex(
            time_base=self._time_base.as_integer_ratio(),
            frame_ticks=frame_ticks,
            frame_indices=frame_indices,
            packet_pts=timestamps,
            keyframe_packet_indices=self._keyframe_packet_indices,
            random_access_points=self._get_random_access_points(),
            padding_frame_count=padding_frame_count,
            has_unique_pts=self._has_pts and distinct_timestamp_count == len(displayed_packets),
            reorder_depth=reorder_depth,
            has_undecodable_start=self._has_undecodable_start,
            audio_end_times_s=audio_end_times_s,
        )

    def _add_keyframe(self, packet: _Packet, timestamp: int) -> None:
        """Record that `packet`, with `timestamp` in ticks, is a keyframe."""
        backward_jump_s = (self._last_frame_timestamp - timestamp) * self._time_base
        if not packet.is_discard and backward_jump_s > _MAX_BACKWARD_JUMP_S:
            path = self._media.path
            raise InvalidMediaError(
                f"Time jumps back in {path}, as when recordings are appended to one file.",
                hint=f'Repair it with: ffmpeg -i "{path.name}" -c copy repaired.mkv',
            )
        packet_index = len(self._timestamps)
        self._keyframe_packet_indices.append(packet_index)
        if self._decoder_config is None:
            return
        try:
            units = list(iter_nal_units(memoryview(packet)))
        except ValueError:
            return  # A damaged frame is an error only if the edit keeps it.
        has_undeclared_unit = any(map(self._decoder_config.is_undeclared_unit, units))
        if has_undeclared_unit or packet.has_sidedata("new_extradata"):
            self._decoder_config = None
        elif any(map(self._decoder_config.is_random_access_point, units)):
            self._random_access_points.append(packet_index)

    def _sort_displayed_packets(self, start_pts: int) -> list[int]:
        """Return the indices of the packets that are displayed from `start_pts`, in that order."""
        timestamps = self._timestamps
        return [
            index
            for index in sorted(range(len(timestamps)), key=timestamps.__getitem__)
            if timestamps[index] >= start_pts and index not in self._hidden_packet_indices
        ]

    def _compute_end_tick(self, last_start_tick: int, audio_end_times_s: list[float]) -> int:
        """Return the end in ticks of the last frame, which starts at `last_start_tick`.

        The frame is extended if the latest of `audio_end_times_s` is well after its end.
        """
        if self._has_pts and self._last_frame_ticks:
            duration_ticks = self._last_frame_ticks
        else:
            duration_ticks = round(1 / (self._frame_rate * self._time_base))
        end_tick = last_start_tick + max(1, duration_ticks)
        audio_end_s = max(audio_end_times_s, default=0)
        if audio_end_s > end_tick * self._time_base + _MAX_AUDIO_OVERHANG_S:
            end_tick = round(audio_end_s / self._time_base)
        if end_tick * self._time_base > MAX_MEDIA_DURATION_S:
            raise create_duration_limit_error(self._media.path)
        return end_tick

    def _get_random_access_points(self) -> list[int] | None:
        """Return the value of `PacketIndex.random_access_points`."""
        if self._decoder_config is not None:
            return self._random_access_points
        is_intra_only = self.stream.cctx is not None and self.stream.cctx.codec.intra_only
        if is_intra_only and len(self._keyframe_packet_indices) == len(self._timestamps):
            return self._keyframe_packet_indices
        return None
