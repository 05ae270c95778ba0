"""Runs a full encode: ffmpeg encodes the kept frames, and returns their packets through a pipe."""

import re
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer

from tightcut.errors import InvalidOptionError, RenderError, TightcutError
from tightcut.export.composition import Composition
from tightcut.export.render.containers import get_container_spec
from tightcut.export.render.encode.burn_in import write_burn_in_captions
from tightcut.export.render.encode.direct import can_use_direct_input, create_direct_input
from tightcut.export.render.encode.encoders import EncoderConfig, select_encoder_config
from tightcut.export.render.encode.filters import FilterGraph
from tightcut.export.render.encode.frame_pipe import create_pipe_input, write_frames_to_pipe
from tightcut.export.render.encode.transparency import has_transparency
from tightcut.export.render.video_stream import (
    EncodedVideo,
    IndexedPacket,
    compute_encoder_time_base,
)
from tightcut.media.ffmpeg import FfmpegNode, FfmpegProcess, run_ffmpeg
from tightcut.media.frame_decoder import create_damaged_video_error
from tightcut.media.media_info import VideoStreamInfo, get_pixel_bit_depth
from tightcut.schema.settings import OutputSettings
from tightcut.support.temporary_files import create_temporary_directory

_VAAPI_DEVICE_PATH = "/dev/dri/renderD128"
_MAX_CLUSTER_DURATION_MS = 500  # Matroska packets reach the pipe one cluster at a time.
_DECODING_ERROR_PATTERN = re.compile(r"corrupt|invalid data|decod", re.IGNORECASE)


@contextmanager
def open_full_encode(
    composition: Composition, path: Path, settings: OutputSettings
) -> Iterator[EncodedVideo]:
    """Start encoding the video of `composition` with `settings`, and yield its packets.

    `path` only selects the container that the packets must suit. An error can be raised at once,
    or while the packets are read. ffmpeg is stopped when the context exits.
    """
    video = composition.video_stream
    assert video
    is_transparent = any(map(has_transparency, composition.video_sources))
    encoder_config = select_encoder_config(video, path, settings, is_transparent=is_transparent)
    is_upright = _should_apply_rotation(composition, video, path, settings)
    with ExitStack() as stack:
        directory = stack.enter_context(create_temporary_directory())
        caption_filename = None
        if settings.burn_captions:
            executable = encoder_config.executable
            caption_filename = write_burn_in_captions(composition, directory, executable)
        graph = FilterGraph(
            video_stream=video,
            time_map=composition.time_map,
            is_upright=is_upright,
            is_flattened=is_transparent and not encoder_config.keeps_alpha,
            has_punch_in=settings.punch_in,
            caption_filename=caption_filename,
        )
        job = stack.enter_context(_start_encode_job(composition, graph, encoder_config, directory))
        container = stack.enter_context(job.open_output())
        stream = container.streams.video[0]
        _validate_bit_depth(video, stream, encoder_config)

        extradata = stream.cctx.extradata
        packets = job.iter_packets(container)
        if get_container_spec(path).muxer == "avi":  # AVI needs start codes, and no extradata.
            extradata = None
            packets = _filter_packets(
                packets, av.BitStreamFilterContext("h264_mp4toannexb", stream)
            )
        yield EncodedVideo(
            template_stream=stream,
            extradata=extradata,
            reorder_depth=encoder_config.reorder_depth,
            packets=packets,
            is_upright=is_upright,
            is_flattened=graph.is_flattened,
        )


class _EncodeJob:
    """A running ffmpeg process, whose packets it reads and whose failure it diagnoses."""

    def __init__(
        self,
        ffmpeg_process: FfmpegProcess,
        frame_writer: Future[None] | None,
        composition: Composition,
        graph: FilterGraph,
        encoder_name: str,
    ) -> None:
        """`frame_writer` is the task that pipes frames to ffmpeg, or None for the direct input."""
        self._ffmpeg = ffmpeg_process
        self._frame_writer = frame_writer
        self._composition = composition
        self._graph = graph
        self._encoder_name = encoder_name
        self._packet_count = 0

    def open_output(self) -> InputContainer:
        """Return a demuxer of the Matroska stream on ffmpeg's standard output."""
        try:
            return av.open(self._ffmpeg.stdout, "r", "matroska", {}, {"probesize": "32"})
        except av.FFmpegError as error:
            raise self._diagnose_failure() from error

    def iter_packets(self, container: InputContainer) -> Iterator[IndexedPacket]:
        """Yield the packets of `container`, and raise an error unless every frame has one."""
        stream = container.streams.video[0]
        assert stream.time_base
        frame_count = self._graph.time_map.frame_count
        frames_per_tick = float(self._graph.output_frame_rate * stream.time_base)
        try:
            for packet in container.demux(stream):
                if packet.size and packet.pts is not None:
                    self._packet_count += 1
                    frame_index = round(packet.pts * frames_per_tick)
                    yield min(frame_index, frame_count - 1), packet
        except av.FFmpegError as error:
            raise self._diagnose_failure() from error
        if self._ffmpeg.process.wait() != 0 or self._packet_count != frame_count:
            raise self._diagnose_failure()

    def _diagnose_failure(self) -> TightcutError:
        """Wait for ffmpeg to exit, and return the error that explains its incomplete output."""
        self._ffmpeg.stdout.close()
        exit_status = self._ffmpeg.process.wait()
        log = self._ffmpeg.read_log()
        media = self._composition.primary_media
        if self._frame_writer:
            self._frame_writer.result()  # Raises the decoder's error, if it had one.
        elif exit_status == 0:
            # The decoder dropped a frame without an error, so its position is unknown.
            return create_damaged_video_error(media, None)
        elif _DECODING_ERROR_PATTERN.search(log) or f"[{self._graph.video_stream.codec} @" in log:
            return create_damaged_video_error(media, self._compute_source_position())
        cause = self._ffmpeg.get_error_message()
        return RenderError(
            f"ffmpeg could not encode with {self._encoder_name}: {cause}.",
            hint="Try another --codec.",
        )

    def _compute_source_position(self) -> Fraction:
        """Return the source time in seconds of the first frame that has no packet yet."""
        time_map = self._graph.time_map
        output_tick = time_map.output_frame_ticks[self._packet_count]
        output_time_s = float(output_tick * time_map.frame_times.time_base)
        return Fraction(time_map.to_source_time(output_time_s))


@contextmanager
def _start_encode_job(
    composition: Composition, graph: FilterGraph, encoder_config: EncoderConfig, directory: Path
) -> Iterator[_EncodeJob]:
    """Start ffmpeg in `directory`, with a thread that pipes frames to it if it needs one."""
    uses_pipe = not can_use_direct_input(composition)
    flags: list[str] = []
    if uses_pipe:
        node = create_pipe_input(composition, is_upright=graph.is_upright)
    else:
        node, flags = create_direct_input(composition.primary_media, graph)
    node = graph.apply_filters(node, encoder_config)
    if encoder_config.encoder_name.endswith("vaapi"):
        node = node.filter("hwupload")
        flags += ["-vaapi_device", _VAAPI_DEVICE_PATH]
    node = _add_matroska_output(node, graph, encoder_config)

    with ExitStack() as stack:
        ffmpeg_process = stack.enter_context(
            run_ffmpeg(node, encoder_config.executable.path, flags, directory, uses_pipe)
        )
        frame_writer = None
        if pipe := ffmpeg_process.process.stdin:
            pool = stack.enter_context(ThreadPoolExecutor(max_workers=1))
            frame_writer = pool.submit(
                copy_context().run,
                write_frames_to_pipe,
                composition,
                pipe,
                is_upright=graph.is_upright,
            )
            # The pool waits for the writer, which stops early only if its pipe breaks.
            stack.callback(ffmpeg_process.process.kill)
        yield _EncodeJob(
            ffmpeg_process, frame_writer, composition, graph, encoder_config.encoder_name
        )


def _add_matroska_output(
    node: FfmpegNode, graph: FilterGraph, encoder_config: EncoderConfig
) -> FfmpegNode:
    """Return an output that encodes `node` with `encoder_config` to ffmpeg's standard output."""
    output_options = {
        "c:v": encoder_config.encoder_name,
        "frames:v": graph.time_map.frame_count,
        "fps_mode": "passthrough",
        "enc_time_base": str(compute_encoder_time_base(graph.time_map, graph.output_frame_rate)),
        "map_metadata": -1,
        "map_chapters": -1,
        "cluster_time_limit": _MAX_CLUSTER_DURATION_MS,
        **encoder_config.options,
    }
    return node.output("pipe:", format="matroska", **output_options)


def _should_apply_rotation(
    composition: Composition, video: VideoStreamInfo, path: Path, settings: OutputSettings
) -> bool:
    """Return whether to rotate the pixels, instead of copying the rotation tag of `video`.

    Players widely support only the tag of MP4. It would also rotate burned-in captions, and it
    cannot describe sources whose rotations differ.
    """
    if settings.burn_captions or not get_container_spec(path).is_mp4:
        return True
    return any(
        media.video and media.video.display_matrix != video.display_matrix
        for media in composition.video_sources
    )


def _validate_bit_depth(
    video: VideoStreamInfo, encoded_stream: av.VideoStream, encoder_config: EncoderConfig
) -> None:
    """Raise InvalidOptionError if `video` is HDR, and `encoded_stream` reduces it to eight bits."""
    pixel_format = encoded_stream.cctx.pix_fmt
    is_eight_bit = bool(pixel_format and get_pixel_bit_depth(pixel_format) == 8)
    if video.is_hdr and video.bit_depth > 8 and is_eight_bit:
        raise InvalidOptionError(
            f"{encoder_config.encoder_name} cannot keep the ten bits that HDR needs.",
            hint="Use --codec hevc.",
        )


def _filter_packets(
    packets: Iterator[IndexedPacket], bitstream_filter: av.BitStreamFilterContext
) -> Iterator[IndexedPacket]:
    """Yield the output of `bitstream_filter` for each of `packets`, with its frame index."""
    for frame_index, packet in packets:
        for filtered_packet in bitstream_filter.filter(packet):
            yield frame_index, filtered_packet
