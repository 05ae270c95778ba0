"""Frame-accurate decoding of a video by frame index."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import ExitStack
from fractions import Fraction
from itertools import dropwhile

import av

from tightcut.errors import InvalidMediaError
from tightcut.media.media_info import MediaInfo
from tightcut.media.packet_index import get_packet_index
from tightcut.media.probe import open_demuxer
from tightcut.support.durations import format_timestamp

_MIN_SEEK_DISTANCE_FRAMES = 30  # A forward seek must skip more frames than this to save time.


class FrameDecoder:
    """A decoder that returns any frame of a video, and is fastest for increasing frame indices.

    The caller must call `close`.
    """

    def __init__(self, media: MediaInfo) -> None:
        """Open the video stream of `media`."""
        self._media = media
        self._index = get_packet_index(media)
        self._origin_pts = round(media.origin_s / self._index.tick_duration_s)
        # Keyframes that an edit list hides are not used as seek targets.
        self._keyframe_packet_indices = [
            packet_index
            for packet_index in self._index.keyframe_packet_indices
            if self._index.frame_indices[packet_index] >= 0
        ]
        self._exit_stack = ExitStack()
        self._open_container()

    def decode_frame(self, frame_index: int) -> av.VideoFrame:
        """Return the frame at `frame_index` in display order.

        Raises:
            InvalidMediaError: If the frame is missing or corrupt.
        """
        frame_index = max(frame_index, self._index.padding_frame_count)
        keyframe_count = bisect_right(
            self._keyframe_packet_indices, frame_index, key=self._index.frame_indices.__getitem__
        )
        gop_index = keyframe_count - 1
        if frame_index < self._current_frame_index or self._should_seek_forward(gop_index):
            self._seek(gop_index, frame_index)
        while self._current_frame_index < frame_index:
            self._decode_next_frame()
        frame = self._current_frame
        if self._current_frame_index != frame_index or frame is None or frame.is_corrupt:
            time_s = self._index.frame_ticks[frame_index] * self._index.tick_duration_s
            raise create_damaged_video_error(self._media, time_s)
        return frame

    def close(self) -> None:
        """Close the file."""
        self._exit_stack.close()

    def _open_container(self) -> None:
        """Open or reopen the file, so that decoding starts at its first keyframe."""
        assert self._media.video
        stream_index = self._media.video.index
        self._exit_stack.close()
        self._container = self._exit_stack.enter_context(open_demuxer(self._media, stream_index))
        self._stream = self._container.streams[stream_index]
        context = self._stream.cctx
        assert isinstance(context, av.VideoCodecContext)
        if decoder_name := self._media.video.alpha_decoder_name:
            context = av.CodecContext.create(decoder_name, "r")
            assert isinstance(context, av.VideoCodecContext)
        self._decoder = context
        context.thread_type = "AUTO"
        context.reorder_depth = max(context.reorder_depth, self._index.reorder_depth)
        self._frame_iterator = self._iter_frames()
        self._current_frame: av.VideoFrame | None = None
        self._current_frame_index = self._index.padding_frame_count - 1

    def _should_seek_forward(self, gop_index: int) -> bool:
        """Return whether a seek to keyframe `gop_index` is faster than decoding up to it."""
        if not self._index.has_unique_pts or gop_index <= 0:
            return False
        keyframe_index = self._index.frame_indices[self._keyframe_packet_indices[gop_index]]
        return keyframe_index > self._current_frame_index + _MIN_SEEK_DISTANCE_FRAMES

    def _seek(self, gop_index: int, frame_index: int) -> None:
        """Move to a frame no later than `frame_index`, by seeking to keyframe `gop_index`.

        A demuxer may seek past its target. Then ever earlier keyframes are tried, and finally the
        start of the file.
        """
        backoff_gop_count = 1
        while gop_index > 0 and self._index.has_unique_pts:
            keyframe_pts = self._index.packet_pts[self._keyframe_packet_indices[gop_index]]
            self._container.seek(keyframe_pts, stream=self._stream)
            self._decoder.flush_buffers()
            self._frame_iterator = self._iter_frames()
            self._decode_next_frame()
            if self._current_frame_index <= frame_index:
                return
            gop_index -= backoff_gop_count
            backoff_gop_count *= 2
        self._open_container()

    def _decode_next_frame(self) -> None:
        """Make the next frame current. At the end of the stream, the index is out of range."""
        frame_ticks = self._index.frame_ticks
        frame = next(self._frame_iterator, None)
        self._current_frame = frame
        if frame is None:
            self._current_frame_index = len(frame_ticks)
        elif self._index.has_unique_pts and frame.pts is not None:
            self._current_frame_index = bisect_right(frame_ticks, frame.pts - self._origin_pts) - 1
        else:
            self._current_frame_index += 1

    def _iter_frames(self) -> Iterator[av.VideoFrame]:
        """Yield the frames from the next keyframe on, and omit those that cannot be decoded."""
        packets = self._container.demux(self._stream)
        for packet in dropwhile(lambda packet: not packet.is_keyframe, packets):
            try:
                frames = self._decoder.decode(packet)
            except av.FFmpegError:
                continue
            yield from frames


def create_damaged_video_error(media: MediaInfo, time_s: Fraction | None) -> InvalidMediaError:
    """Return the error for a damaged frame of `media` at `time_s` seconds, if that is known."""
    path = media.path
    location = "" if time_s is None else f" near {format_timestamp(float(time_s))}"
    return InvalidMediaError(
        f"The video of {path} is damaged{location}.",
        hint=f'Copy it again, or repair it with: ffmpeg -i "{path.name}" "repaired{path.suffix}"',
    )
