"""Re-encodes the frames around cuts, so that their packets can be spliced into the source's."""

from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import av
from av.codec.context import Flags, ThreadType
from av.video.frame import PictureType

from tightcut.export.render.smart_cut.codec_adapter import CodecAdapter, SmartCutUnsupportedError
from tightcut.export.render.video_stream import IndexedPacket, Packet
from tightcut.media.nal import DecoderConfig, NalUnit, pack_nal_units, split_annex_b_units


class SegmentEncoder:
    """Encodes any number of segments, all with the same parameter sets.

    Worker threads share it, so it computes all of its state when it is constructed.

    Attributes:
        codec_adapter: The adapter for the source's codec.
        extra_parameter_sets: The parameter sets that the encoded segments refer to.
        extradata: The output's header, with the parameter sets of the source and of the segments.
    """

    def __init__(
        self,
        codec_adapter: CodecAdapter[Any],
        source_context: av.VideoCodecContext,
        time_base: Fraction,
        sei_units: Sequence[bytes],
    ) -> None:
        """Open an encoder once, to obtain its parameter sets.

        Args:
            codec_adapter: The adapter for the source's codec.
            source_context: The source's codec context, whose color description is copied.
            time_base: The time base for the encoder's header, in seconds.
            sei_units: The NAL units to insert before each keyframe.

        Raises:
            SmartCutUnsupportedError: The encoder cannot match the source.
        """
        self.codec_adapter = codec_adapter
        self._source_context = source_context
        self._time_base = time_base
        self._sei_units = sei_units
        self._parameter_sets = self._extract_parameter_sets(self._open_encoder(thread_count=1))

        source_config: DecoderConfig = codec_adapter.decoder_config
        self.extra_parameter_sets = codec_adapter.build_extra_parameter_sets(self._parameter_sets)
        all_sets = (*source_config.parameter_sets, *self.extra_parameter_sets)
        self.extradata = replace(source_config, parameter_sets=all_sets).to_extradata()

    def encode_frames(
        self, frames: Iterable[av.VideoFrame], output_start_index: int, thread_count: int
    ) -> Generator[IndexedPacket]:
        """Encode `frames` as one segment with `thread_count` threads, and yield its packets.

        The first of `frames` is frame `output_start_index` of the output.
        """
        adapter = self.codec_adapter
        video = adapter.video_stream
        encoder = self._open_encoder(thread_count)
        if self._extract_parameter_sets(encoder) != self._parameter_sets:
            raise SmartCutUnsupportedError(
                f"{adapter.encoder_name} uses different parameter sets for different segments"
            )
        rewrite_packet = adapter.create_packet_rewriter(self._parameter_sets)
        ticks_per_frame = round(1 / (video.frame_rate * self._time_base))

        def convert_packet(packet: Packet) -> IndexedPacket:
            frame_index = (packet.pts or 0) // ticks_per_frame
            units = rewrite_packet(split_annex_b_units(bytes(packet)), frame_index)
            if packet.is_keyframe:
                units = [*self._sei_units, *units]
            output_packet = create_packet(units, is_keyframe=packet.is_keyframe)
            return output_start_index + frame_index, output_packet

        for frame_index, frame in enumerate(frames):
            if (frame.width, frame.height) != (video.width, video.height):
                raise SmartCutUnsupportedError("its frame size changes midstream")
            frame.pts = frame_index * ticks_per_frame
            frame.time_base = self._time_base
            # Every later frame keeps its type. A B-frame is little more than a blend of its
            # references, so encoding it as one again is faster, smaller and more accurate.
            if frame_index == 0:
                frame.pict_type = PictureType.NONE
            yield from map(convert_packet, encoder.encode(frame))
        yield from map(convert_packet, encoder.encode(None))

    def _open_encoder(self, thread_count: int) -> av.VideoCodecContext:
        """Return a new encoder with the source's format and `thread_count` threads."""
        adapter = self.codec_adapter
        video = adapter.video_stream
        encoder = av.CodecContext.create(adapter.encoder_name, "w")
        assert isinstance(encoder, av.VideoCodecContext)
        encoder.width = video.width
        encoder.height = video.height
        encoder.pix_fmt = video.pixel_format
        encoder.color_range = self._source_context.color_range
        encoder.color_primaries = self._source_context.color_primaries
        encoder.color_trc = self._source_context.color_trc
        encoder.colorspace = self._source_context.colorspace
        encoder.chroma_sample_location = self._source_context.chroma_sample_location
        encoder.sample_aspect_ratio = video.pixel_aspect_ratio
        encoder.framerate = video.frame_rate
        encoder.time_base = self._time_base
        encoder.flags |= Flags.global_header
        encoder.thread_type = ThreadType.FRAME
        encoder.thread_count = thread_count
        encoder.options = dict(adapter.build_encoder_options(thread_count))
        try:
            encoder.open()
        except av.FFmpegError as error:
            raise SmartCutUnsupportedError(
                f"{adapter.encoder_name} does not support its video format"
            ) from error
        return encoder

    def _extract_parameter_sets(self, encoder: av.VideoCodecContext) -> list[bytes]:
        units = split_annex_b_units(encoder.extradata or b"")
        return list(filter(self.codec_adapter.decoder_config.is_parameter_set, units))


def create_packet(units: Iterable[NalUnit], *, is_keyframe: bool) -> Packet:
    """Return a packet of `units` with length prefixes, as MP4 and Matroska store them."""
    packet = av.Packet(pack_nal_units(units))
    packet.is_keyframe = is_keyframe
    return packet
