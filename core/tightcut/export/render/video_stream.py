"""Adds encoded video to the output container, whether a smart cut or a full encode made it."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import av
from av.container import OutputContainer

from tightcut.export.render.containers import ContainerSpec
from tightcut.media.media_info import VideoStreamInfo
from tightcut.media.probe import get_codec_name
from tightcut.schema.time_map import TimeMap

if TYPE_CHECKING:
    Packet = av.Packet[Any]
else:
    Packet = av.Packet  # It is generic only in the type stubs.

IndexedPacket = tuple[int, Packet]  # The index of a frame in the output, and its packet.
TimedPacket = tuple[float, Packet]  # A decoding time in seconds, and the packet.

_MP4_CODEC_TAGS = {"h264": "avc1", "hevc": "hvc1"}  # Apple's players accept only these tags.
_DNXHR_CODEC_TAG = "AVdh"
_ALPHA_TAG_KEY = "alpha_mode"  # In Matroska, it declares the alpha channel of VP9.
_AVI_VARIABLE_RATE_TIME_BASE = Fraction(1, 600)
# If any frame is shorter than this ratio of the nominal duration, the time base is subdivided.
_MIN_FRAME_DURATION_RATIO = 0.75
_SUBDIVIDED_TICKS_PER_FRAME = 1000


@dataclass(frozen=True)
class EncodedVideo:
    """The packets of a render's video, before they have timestamps.

    Attributes:
        template_stream: A stream whose codec parameters describe the packets.
        extradata: The codec's header, if it has one.
        reorder_depth: The maximum number of frames by which a frame is decoded later than its
            position in display order.
        packets: The packets in decoding order.
        is_upright: Whether the source's rotation has been applied to the pixels.
        is_flattened: Whether the source's transparent parts have become black.
    """

    template_stream: av.VideoStream
    extradata: bytes | None
    reorder_depth: int
    packets: Iterator[IndexedPacket]
    is_upright: bool = False
    is_flattened: bool = False


def add_video_stream(
    output: OutputContainer,
    container: ContainerSpec,
    video: EncodedVideo,
    video_format: VideoStreamInfo,
    time_map: TimeMap,
) -> av.VideoStream:
    """Add a stream for `video` to `output`, with the rate and geometry of `video_format`."""
    template = video.template_stream
    stream = output.add_stream_from_template(template, opaque=True)
    if get_codec_name(template) == "hevc":
        # No packet has Dolby Vision data. Creating this filter removes it from the header too.
        av.BitStreamFilterContext("dovi_rpu=strip=1", template, stream)
    if container.alpha_codecs and _ALPHA_TAG_KEY in template.metadata:
        stream.metadata[_ALPHA_TAG_KEY] = template.metadata[_ALPHA_TAG_KEY]
    stream.time_base = _select_stream_time_base(container, time_map, video_format.frame_rate)

    codec_context = stream.cctx
    codec_context.extradata = video.extradata
    codec_context.framerate = video_format.frame_rate
    codec_context.sample_aspect_ratio = video_format.get_pixel_aspect_ratio(video.is_upright)
    codec_name = codec_context.codec.canonical_name
    if container.is_mp4 and codec_name in _MP4_CODEC_TAGS:
        codec_context.codec_tag = _MP4_CODEC_TAGS[codec_name]
    elif container.is_mp4 and codec_name == "prores":
        codec_context.codec_tag = template.cctx.codec_tag  # The tag names the ProRes profile.
    elif container.is_mp4 and video_format.profile.startswith("DNXHR") and codec_name == "dnxhd":
        codec_context.codec_tag = _DNXHR_CODEC_TAG
    if not video.is_upright:
        stream.set_display_matrix(video_format.display_matrix)
    return stream


def assign_packet_timestamps(
    video: EncodedVideo, stream: av.VideoStream, time_map: TimeMap
) -> Iterator[TimedPacket]:
    """Yield each packet of `video` with the timestamps of `time_map`, ready to write to `stream`.

    Decoding timestamps are the presentation timestamps delayed by `video.reorder_depth` frames,
    so they need no special handling at an edit point.
    """
    frame_ticks = time_map.output_frame_ticks
    time_base = time_map.frame_times.time_base
    tick_duration_s = float(time_base)
    mean_frame_ticks = frame_ticks[-1] // (len(frame_ticks) - 1)
    preroll_frame_ticks = min(frame_ticks[1], mean_frame_ticks)
    for decode_index, (frame_index, packet) in enumerate(video.packets, -video.reorder_depth):
        dts = frame_ticks[decode_index] if decode_index >= 0 else decode_index * preroll_frame_ticks
        packet.stream = stream
        packet.time_base = time_base
        packet.pts = frame_ticks[frame_index]
        packet.duration = frame_ticks[frame_index + 1] - frame_ticks[frame_index]
        packet.dts = dts
        yield dts * tick_duration_s, packet


def compute_encoder_time_base(time_map: TimeMap, frame_rate: Fraction) -> Fraction:
    """Return the time base for the header of an encoder of `time_map` at `frame_rate`.

    Readers take it for the minimum time between two frames.
    """
    if min(time_map.frame_durations) * frame_rate > _MIN_FRAME_DURATION_RATIO:
        return 1 / frame_rate
    return 1 / frame_rate / _SUBDIVIDED_TICKS_PER_FRAME


def _select_stream_time_base(
    container: ContainerSpec, time_map: TimeMap, frame_rate: Fraction
) -> Fraction:
    """Return the time base of `time_map`, or a coarse one for AVI.

    AVI fills every unused tick with an empty frame.
    """
    if container.muxer != "avi":
        return time_map.frame_times.time_base
    if all(duration_s * frame_rate % 1 == 0 for duration_s in time_map.frame_durations):
        return 1 / frame_rate
    return _AVI_VARIABLE_RATE_TIME_BASE
