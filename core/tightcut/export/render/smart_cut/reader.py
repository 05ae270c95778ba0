"""Reads the packets and the decoded frames of a smart cut's sources by index."""

import threading
from bisect import bisect_left, bisect_right
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import dropwhile, groupby, islice
from pathlib import Path

import av
from av.codec.context import ThreadType
from av.container import InputContainer

from tightcut.errors import FileReadError, TightcutError
from tightcut.export.render.smart_cut.codec_adapter import SmartCutUnsupportedError
from tightcut.export.render.smart_cut.eligibility import MISMATCHED_SETTINGS_REASON
from tightcut.export.render.smart_cut.planner import SpliceStep
from tightcut.export.render.video_stream import Packet
from tightcut.media.frame_decoder import create_damaged_video_error
from tightcut.media.media_info import MediaInfo
from tightcut.media.nal import iter_nal_units
from tightcut.media.packet_index import get_packet_index, parse_decoder_config
from tightcut.media.probe import open_demuxer

# A batch that reaches either size continues to the next keyframe, where a seek can resume.
_TARGET_BATCH_PACKETS = 100
_TARGET_BATCH_BYTES = 2**24
_INDEX_MISMATCH_REASON = "its frames do not match its index"


class PacketReader:
    """Random access to the video of one file.

    Threads share its demuxer under a lock, because each demuxer holds an index of the whole file.
    Methods raise SmartCutUnsupportedError if the demuxer's output disagrees with `packet_index`.
    """

    def __init__(self, media: MediaInfo, stream: av.VideoStream) -> None:
        """Read from `stream`, the video of `media`, whose container the caller keeps open."""
        assert isinstance(stream.container, InputContainer)
        packet_index = get_packet_index(media)
        self.packet_index = packet_index
        self._media = media
        self._container = stream.container
        self._stream = stream
        self._demuxer_lock = threading.Lock()
        self._decoder_config = parse_decoder_config(stream)
        self._extradata = stream.cctx.extradata
        self._origin_pts = round(media.origin_s / packet_index.tick_duration_s)
        self._keyframe_pts = [
            packet_index.packet_pts[index] for index in packet_index.keyframe_packet_indices
        ]
        mean_packet_bytes = media.path.stat().st_size / len(packet_index.frame_indices)
        self._batch_packet_count = min(
            _TARGET_BATCH_PACKETS, 1 + int(_TARGET_BATCH_BYTES / mean_packet_bytes)
        )

    def read_packets(self, packet_indices: range) -> Iterator[Packet]:
        """Yield the packets at `packet_indices`, of which the first must be a keyframe."""
        keyframe_indices = self.packet_index.keyframe_packet_indices
        start_index = packet_indices.start
        while start_index < packet_indices.stop:
            stop_index = packet_indices.stop
            next_gop_index = bisect_left(keyframe_indices, start_index + self._batch_packet_count)
            if next_gop_index < len(keyframe_indices):
                stop_index = min(stop_index, keyframe_indices[next_gop_index])
            yield from self._read_batch(start_index, stop_index)
            start_index = stop_index

    def decode_frames(
        self, frame_indices: Sequence[int], thread_count: int
    ) -> Iterator[av.VideoFrame]:
        """Yield the frames at the sorted `frame_indices`, decoded with `thread_count` threads."""
        decoder = self._create_decoder(thread_count)
        frame_ticks = self.packet_index.frame_ticks
        first_coded_index = self.packet_index.padding_frame_count
        requested_pts = (
            frame_ticks[max(index, first_coded_index)] + self._origin_pts for index in frame_indices
        )
        for gop_index, gop_pts in groupby(requested_pts, self._find_gop_index):
            if gop_index < 0:
                raise SmartCutUnsupportedError(_INDEX_MISMATCH_REASON)
            yield from self._decode_gop_frames(decoder, gop_index, list(gop_pts))
            decoder.flush_buffers()

    def read_first_keyframe_units(self) -> list[memoryview]:
        """Return the NAL units of the first keyframe, or an empty list if it is malformed."""
        keyframe_index = self.packet_index.keyframe_packet_indices[0]
        try:
            (packet,) = self._read_batch(keyframe_index, keyframe_index + 1)
            return list(iter_nal_units(memoryview(packet)))
        except ValueError:
            return []  # The damage matters only if this frame is kept.

    def create_corruption_error(self, pts: int | None) -> TightcutError:
        """Return the error for damaged video at `pts`, in the time base of the stream."""
        tick = max(0, (pts or 0) - self._origin_pts)
        return create_damaged_video_error(self._media, tick * self.packet_index.tick_duration_s)

    def _read_batch(self, start_index: int, stop_index: int) -> list[Packet]:
        """Return the packets from the keyframe at `start_index` up to `stop_index`."""
        expected_pts = self.packet_index.packet_pts[start_index:stop_index]
        gop_index = bisect_left(self.packet_index.keyframe_packet_indices, start_index)
        # A seek can land one keyframe late if decoding and presentation times differ much, so the
        # second attempt seeks to the previous keyframe.
        seek_targets = reversed(self._keyframe_pts[max(0, gop_index - 1) : gop_index + 1])
        try:
            for seek_pts in seek_targets:
                packets = self._seek_and_demux(seek_pts, expected_pts[0], len(expected_pts))
                if [packet.pts for packet in packets] == list(expected_pts):
                    return packets
        except av.FFmpegError as error:
            raise FileReadError(f"Cannot read {self._media.path}: {error.strerror}.") from error
        raise SmartCutUnsupportedError(_INDEX_MISMATCH_REASON)

    def _seek_and_demux(self, seek_pts: int, start_pts: int, packet_count: int) -> list[Packet]:
        """Seek to `seek_pts`, and read `packet_count` packets from the keyframe at `start_pts`."""

        def is_before_start(packet: Packet) -> bool:
            return not packet.is_keyframe or (packet.pts or 0) < start_pts

        with self._demuxer_lock:
            self._container.seek(seek_pts, stream=self._stream)
            packets = (packet for packet in self._container.demux(self._stream) if packet.size)
            return list(islice(dropwhile(is_before_start, packets), packet_count))

    def _create_decoder(self, thread_count: int) -> av.VideoCodecContext:
        decoder = av.CodecContext.create(self._stream.cctx.codec.name, "r")
        assert isinstance(decoder, av.VideoCodecContext)
        decoder.extradata = self._extradata
        # Apple's encoder signals no reorder depth, and a decoder that guesses it drops frames.
        decoder.reorder_depth = self.packet_index.reorder_depth
        decoder.thread_type = ThreadType.FRAME
        decoder.thread_count = thread_count
        return decoder

    def _find_gop_index(self, pts: int) -> int:
        """Return the index among the keyframes of the last one at or before `pts`, or -1."""
        return bisect_right(self._keyframe_pts, pts) - 1

    def _decode_gop_frames(
        self, decoder: av.VideoCodecContext, gop_index: int, requested_pts: list[int]
    ) -> Iterator[av.VideoFrame]:
        """Yield a frame for each of the sorted `requested_pts`, which lie in GOP `gop_index`."""
        keyframe_index = self.packet_index.keyframe_packet_indices[gop_index]
        decoded_frames = self._decode_from_keyframe(decoder, keyframe_index, set(requested_pts))
        with closing(decoded_frames):
            for pts, repeats in groupby(requested_pts):
                frame = next((frame for frame in decoded_frames if (frame.pts or 0) >= pts), None)
                if frame is None or frame.pts != pts:
                    raise SmartCutUnsupportedError(_INDEX_MISMATCH_REASON)
                for _ in repeats:
                    yield frame

    def _decode_from_keyframe(
        self, decoder: av.VideoCodecContext, keyframe_index: int, requested_pts: set[int]
    ) -> Generator[av.VideoFrame]:
        """Yield the frames at `requested_pts`, and any reference frames that precede them.

        Decoding starts at the packet `keyframe_index`.
        """
        packet_pts = self.packet_index.packet_pts
        last_index = self._find_last_requested_packet(keyframe_index, requested_pts)
        for packet in self.read_packets(range(keyframe_index, last_index + 1)):
            try:
                if packet.pts not in requested_pts and not self._is_reference_packet(packet):
                    continue
                frames = decoder.decode(packet)
                if packet.pts == packet_pts[last_index]:
                    frames += decoder.decode(None)
            except (ValueError, av.FFmpegError) as error:
                raise self.create_corruption_error(packet.pts) from error
            for frame in frames:
                # Leading frames may refer to the previous GOP, which was not decoded.
                if frame.is_corrupt and (frame.pts or 0) >= packet_pts[keyframe_index]:
                    raise self.create_corruption_error(frame.pts)
                yield frame

    def _find_last_requested_packet(self, start_index: int, requested_pts: set[int]) -> int:
        """Return the index at which the packets from `start_index` include all `requested_pts`."""
        packet_pts = self.packet_index.packet_pts
        remaining_count = len(requested_pts)
        for index in range(start_index, len(packet_pts)):
            if packet_pts[index] in requested_pts:
                remaining_count -= 1
                if remaining_count == 0:
                    return index
        raise SmartCutUnsupportedError(_INDEX_MISMATCH_REASON)

    def _is_reference_packet(self, packet: Packet) -> bool:
        """Return whether other frames may be predicted from the frame in `packet`."""
        if self._decoder_config is None:
            return True
        return any(map(self._decoder_config.is_reference_slice, iter_nal_units(memoryview(packet))))


class PacketReaderPool:
    """Opens a PacketReader for each file on first use, and closes it after its last use."""

    def __init__(self, reference_media: MediaInfo, reference_stream: av.VideoStream) -> None:
        """Accept only files with the same codec parameters as `reference_stream`.

        That is the video of `reference_media`, whose container the caller keeps open.
        """
        self._reference_parameters = get_codec_parameters(reference_stream)
        self._readers = {reference_media.path: PacketReader(reference_media, reference_stream)}
        self._exit_stacks = {reference_media.path: ExitStack()}

    def get_reader(self, media: MediaInfo) -> PacketReader:
        """Return the reader of `media`. Raise SmartCutUnsupportedError if its parameters differ."""
        if media.path not in self._readers:
            self._open_reader(media)
        return self._readers[media.path]

    def iter_steps_and_close(self, steps: Sequence[SpliceStep]) -> Iterator[SpliceStep]:
        """Yield each of `steps`, and close a file once the caller has finished its last step."""
        last_step_by_path = {step.media.path: step for step in steps}
        for step in steps:
            yield step
            if last_step_by_path[step.media.path] is step and not step.needs_conversion:
                self._close_reader(step.media.path)

    def close(self) -> None:
        """Close the files that are still open."""
        for path in list(self._readers):
            self._close_reader(path)

    def _open_reader(self, media: MediaInfo) -> None:
        with ExitStack() as stack:
            stream = stack.enter_context(open_video_stream(media))
            if get_codec_parameters(stream) != self._reference_parameters:
                raise SmartCutUnsupportedError(MISMATCHED_SETTINGS_REASON)
            self._readers[media.path] = PacketReader(media, stream)
            self._exit_stacks[media.path] = stack.pop_all()

    def _close_reader(self, path: Path) -> None:
        del self._readers[path]
        self._exit_stacks.pop(path).close()


@contextmanager
def open_video_stream(media: MediaInfo, *, is_probed: bool = False) -> Iterator[av.VideoStream]:
    """Open the video stream of `media`, to read its header or its packets.

    If `is_probed`, FFmpeg also decodes a frame, and so knows the stream's format and colors.
    """
    assert media.video
    stream_index = media.video.index
    with open_demuxer(media, stream_index, is_probed=is_probed) as container:
        stream = container.streams[stream_index]
        assert isinstance(stream, av.VideoStream)
        yield stream


def get_codec_parameters(stream: av.VideoStream) -> tuple[bytes, ...] | bytes | None:
    """Return the parameter sets of `stream`, or its extradata if the codec has none."""
    decoder_config = parse_decoder_config(stream)
    return decoder_config.parameter_sets if decoder_config else stream.cctx.extradata
