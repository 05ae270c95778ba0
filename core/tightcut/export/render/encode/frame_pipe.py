"""The general input of a full encode: frames that are decoded here and piped to ffmpeg.

Unlike `direct.py`, it can take them from any files, in any order and at any speed.
"""

from collections import OrderedDict
from collections.abc import Generator
from contextlib import closing, suppress
from itertools import groupby
from pathlib import Path
from typing import IO

import av
import ffmpeg

from tightcut.export.composition import Composition
from tightcut.export.render.encode.direct import create_file_input
from tightcut.media.conform import FrameConformer, create_black_frame
from tightcut.media.ffmpeg import FfmpegNode
from tightcut.media.frame_decoder import FrameDecoder
from tightcut.media.media_info import VideoStreamInfo

_PIPE_BUFFER_BYTES = 2**20
_MAX_OPEN_DECODERS = 4  # Each one buffers about twenty frames.
# The side data that says how to show every frame of a video.
_DISPLAY_SIDE_DATA_TYPES = frozenset(
    {
        "SPHERICAL",
        "STEREO3D",
        "MASTERING_DISPLAY_METADATA",
        "CONTENT_LIGHT_LEVEL",
        "AMBIENT_VIEWING_ENVIRONMENT",
        "ICC_PROFILE",
    }
)


def create_pipe_input(composition: Composition, *, is_upright: bool) -> FfmpegNode:
    """Return a node that reads the output of `write_frames_to_pipe` from standard input.

    Raw frames have no color description, field order or side data, so the node adds those of the
    video of `composition`. `is_upright` is as for `write_frames_to_pipe`.
    """
    video = composition.video_stream
    assert video
    primaries, transfer, matrix = video.color_description
    field_mode = "prog"
    if video.is_interlaced:
        field_mode = "bff" if video.is_bottom_field_first else "tff"
    node = ffmpeg.input("pipe:", f="nut", probesize=32).filter(
        "setparams",
        color_primaries=primaries,
        color_trc=transfer,
        colorspace=matrix,
        range="pc" if video.is_full_range else "tv",
        field_mode=field_mode,
        chroma_location=video.chroma_location,
    )
    side_data_types = video.side_data_types & _DISPLAY_SIDE_DATA_TYPES
    for media in composition.video_sources:
        if side_data_types and media.video and side_data_types <= media.video.side_data_types:
            # No filter creates side data, but a concatenation has that of its first clip.
            empty_clip = (
                create_file_input(media, is_upright=is_upright)
                .filter("trim", end_frame=0)
                .filter("scale", *video.get_frame_size(is_upright))
            )
            return ffmpeg.concat(empty_clip.filter("setsar", 1), node.filter("setsar", 1))
    return node


def write_frames_to_pipe(composition: Composition, pipe: IO[bytes], *, is_upright: bool) -> None:
    """Write the frames of `composition` to `pipe` as raw video in NUT format, and close `pipe`.

    `is_upright` applies each source's rotation. A broken pipe raises no error, because it means
    that ffmpeg has stopped, and ffmpeg's log has the cause.
    """
    video = composition.video_stream
    assert video
    time_map = composition.time_map
    time_base = time_map.frame_times.time_base
    with (
        suppress(OSError),
        pipe,
        av.open(pipe, "w", "nut", buffer_size=_PIPE_BUFFER_BYTES) as container,
        closing(_iter_conformed_frames(composition, video, is_upright=is_upright)) as frames,
    ):
        stream = container.add_stream("rawvideo", video.frame_rate, time_base=time_base)
        for frame, pts in zip(frames, time_map.output_frame_ticks, strict=False):
            if pts == 0:
                stream.cctx.width = frame.width
                stream.cctx.height = frame.height
                stream.cctx.pix_fmt = frame.format.name
            frame.pts = pts
            frame.time_base = time_base
            container.mux(stream.encode(frame))


def _iter_conformed_frames(
    composition: Composition, video: VideoStreamInfo, *, is_upright: bool
) -> Generator[av.VideoFrame]:
    """Yield each output frame of `composition`, converted to the size and format of `video`."""
    # The least recently used file is first.
    open_sources: OrderedDict[Path, tuple[FrameDecoder, FrameConformer]] = OrderedDict()
    try:
        for media, frame_indices in composition.video_clips:
            if not (media and media.video):
                black_frame = create_black_frame(video, is_upright)
                for _ in frame_indices:
                    yield black_frame
                continue

            if media.path not in open_sources:
                if len(open_sources) == _MAX_OPEN_DECODERS:
                    _, (evicted_decoder, _) = open_sources.popitem(last=False)
                    evicted_decoder.close()
                conformer = FrameConformer(media.video, video, is_upright)
                open_sources[media.path] = (FrameDecoder(media), conformer)
            open_sources.move_to_end(media.path)

            decoder, conformer = open_sources[media.path]
            for frame_index, repeats in groupby(frame_indices):
                frame = conformer.conform_frame(decoder.decode_frame(frame_index))
                for _ in repeats:
                    yield frame
    finally:
        for decoder, _ in open_sources.values():
            decoder.close()
