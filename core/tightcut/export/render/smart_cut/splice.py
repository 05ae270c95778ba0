"""Runs a smart cut: the source's own packets, spliced with a re-encoded segment at each cut."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import av

from tightcut.export.composition import Composition
from tightcut.export.render.smart_cut.codec_adapter import CodecAdapter, SmartCutUnsupportedError
from tightcut.export.render.smart_cut.eligibility import (
    CHANGING_SETTINGS_REASON,
    validate_smart_cut_eligibility,
)
from tightcut.export.render.smart_cut.h264_adapter import AvcCodecAdapter
from tightcut.export.render.smart_cut.hevc_adapter import HevcCodecAdapter
from tightcut.export.render.smart_cut.mixed_sources import (
    decode_converted_frames,
    select_copied_sources,
)
from tightcut.export.render.smart_cut.planner import (
    CopySegment,
    ReencodeSegment,
    SpliceStep,
    plan_splice_steps,
)
from tightcut.export.render.smart_cut.reader import (
    PacketReader,
    PacketReaderPool,
    open_video_stream,
)
from tightcut.export.render.smart_cut.segment_encoder import SegmentEncoder, create_packet
from tightcut.export.render.video_stream import (
    EncodedVideo,
    IndexedPacket,
    compute_encoder_time_base,
)
from tightcut.media.concat import get_file_frame_times
from tightcut.media.media_info import MediaInfo, VideoStreamInfo
from tightcut.media.nal import DecoderConfig, NalUnit, iter_nal_units
from tightcut.media.packet_index import get_packet_index, parse_decoder_config
from tightcut.support.parallel import PrefetchIterator, get_cpu_count

_CODEC_ADAPTERS: dict[str, type[CodecAdapter[Any]]] = {
    "h264": AvcCodecAdapter,
    "hevc": HevcCodecAdapter,
}
_HIGH_BIT_RATE_BITS_PER_PIXEL = 0.1  # About 6 Mb/s at 1080p30.

_MEMORY_BUDGET_BYTES_PER_CPU = 450e6
_INDEX_BYTES_PER_FRAME = 1000  # Measured.
_WORKER_BYTES_PER_PIXEL = 100  # Measured.
_MIN_WORKER_COUNT = 2
_MAX_THREADS_PER_SEGMENT = 3
_MAX_STARTED_SEGMENTS_PER_WORKER = 2
_MAX_BUFFERED_PACKETS_PER_SEGMENT = 300


@contextmanager
def open_smart_cut(composition: Composition, path: Path) -> Iterator[EncodedVideo]:
    """Start a smart cut of the video of `composition`, and yield its packets.

    Args:
        composition: The composition, which must have video.
        path: The output, which only selects the container that the packets must suit.

    Raises:
        SmartCutUnsupportedError: The video needs a full encode. This can be raised at once, or
            while the packets are read.
    """
    copied_sources = select_copied_sources(composition)
    validate_smart_cut_eligibility(composition, copied_sources, path)
    video = composition.video_stream
    assert video
    with (
        open_video_stream(copied_sources[0], is_probed=True) as source_stream,
        closing(PacketReaderPool(copied_sources[0], source_stream)) as readers,
    ):
        decoder_config = parse_decoder_config(source_stream)
        if decoder_config is None:  # The codec is intra-only, so every frame can be copied.
            steps = plan_splice_steps(composition.video_clips, can_reencode=False)
            yield EncodedVideo(
                template_stream=source_stream,
                extradata=source_stream.cctx.extradata,
                reorder_depth=0,
                packets=_iter_intra_only_packets(steps, readers),
            )
            return

        encoder = _create_segment_encoder(
            composition, copied_sources, source_stream, decoder_config, readers
        )
        worker_count = _select_worker_count(video, len(composition.time_map.frame_times))
        steps = plan_splice_steps(
            composition.video_clips,
            can_reencode=True,
            can_drop_leading_frames=encoder.codec_adapter.can_drop_leading_frames,
            converted_sources={*composition.video_sources} - {*copied_sources},
        )
        with (
            ThreadPoolExecutor(worker_count) as pool,
            closing(_Splicer(steps, readers, encoder, pool, worker_count)) as splicer,
        ):
            splicer.start_pending_segments()
            yield EncodedVideo(
                template_stream=source_stream,
                extradata=encoder.extradata,
                reorder_depth=encoder.codec_adapter.reorder_depth,
                packets=splicer.iter_packets(),
            )


class _Splicer:
    """Yields the packets of `steps` in order, while `pool` re-encodes the upcoming segments."""

    def __init__(
        self,
        steps: Sequence[SpliceStep],
        readers: PacketReaderPool,
        encoder: SegmentEncoder,
        pool: ThreadPoolExecutor,
        worker_count: int,
    ) -> None:
        self._steps = steps
        self._readers = readers
        self._encoder = encoder
        self._pool = pool
        self._worker_count = worker_count
        self._pending_steps = deque(
            step for step in steps if isinstance(step.segment, ReencodeSegment)
        )
        self._pending_frame_count = sum(
            len(step.segment.frame_indices) for step in self._pending_steps
        )
        self._started_segments: deque[PrefetchIterator[IndexedPacket]] = deque()
        self._previous_units: list[NalUnit] = []

    def start_pending_segments(self) -> None:
        """Submit the next segments to re-encode, up to the limit for the number of workers."""
        max_started_count = _MAX_STARTED_SEGMENTS_PER_WORKER * self._worker_count
        while self._pending_steps and len(self._started_segments) < max_started_count:
            media, segment, output_start_index, needs_conversion = self._pending_steps.popleft()
            thread_count = self._select_thread_count(len(segment.frame_indices))
            self._pending_frame_count -= len(segment.frame_indices)
            frames: Iterator[av.VideoFrame]
            if needs_conversion:
                video = self._encoder.codec_adapter.video_stream
                frames = decode_converted_frames(media, segment.frame_indices, video)
            else:
                reader = self._readers.get_reader(media)
                frames = reader.decode_frames(segment.frame_indices, thread_count)
            packets = self._encoder.encode_frames(frames, output_start_index, thread_count)
            self._started_segments.append(
                PrefetchIterator(self._pool, packets, _MAX_BUFFERED_PACKETS_PER_SEGMENT)
            )

    def iter_packets(self) -> Iterator[IndexedPacket]:
        """Yield the packets of the output in decoding order."""
        steps = self._readers.iter_steps_and_close(self._steps)
        for media, segment, output_start_index, _ in steps:
            if isinstance(segment, CopySegment):
                reader = self._readers.get_reader(media)
                packets = _iter_copied_packets(reader, segment, output_start_index)
                yield from self._conform_packets(packets, reader)
            else:
                yield from self._conform_packets(self._started_segments[0], reader=None)
                self._started_segments.popleft()
                self.start_pending_segments()

    def close(self) -> None:
        """Stop the segments that are still being encoded."""
        for segment_packets in self._started_segments:
            segment_packets.close()

    def _select_thread_count(self, frame_count: int) -> int:
        """Return the number of threads for the next pending segment, of `frame_count` frames.

        Threads within a segment cost a sixth more work, so they only occupy CPUs that would be
        idle: when memory limits the workers, or when the segment is much of the remaining work.
        """
        cpu_ratio = max(1 / self._worker_count, frame_count / self._pending_frame_count)
        return min(round(get_cpu_count() * cpu_ratio), _MAX_THREADS_PER_SEGMENT)

    def _conform_packets(
        self, packets: Iterable[IndexedPacket], reader: PacketReader | None
    ) -> Iterator[IndexedPacket]:
        """Yield the `packets` of one segment, modified to follow the previous one.

        `reader` is the file that they are copied from, or None if they were encoded.
        """
        adapter = self._encoder.codec_adapter
        source_sets = adapter.decoder_config.parameter_sets
        parameter_sets = source_sets if reader else self._encoder.extra_parameter_sets
        for packet_position, (frame_index, packet) in enumerate(packets):
            is_first_packet = packet_position == 0
            try:
                units: list[NalUnit] = list(iter_nal_units(memoryview(packet)))
                kept_units = adapter.filter_units(units)
                if is_first_packet:
                    kept_units = adapter.conform_keyframe(self._previous_units, kept_units)
            except ValueError as error:
                if reader is None:
                    raise
                raise reader.create_corruption_error(packet.pts) from error
            if reader and any(map(adapter.decoder_config.is_undeclared_unit, units)):
                raise SmartCutUnsupportedError(CHANGING_SETTINGS_REASON)
            self._previous_units = kept_units
            if packet.is_keyframe:
                kept_units = adapter.add_inline_parameter_sets(kept_units, parameter_sets)
            if is_first_packet or kept_units != units:
                yield frame_index, create_packet(kept_units, is_keyframe=packet.is_keyframe)
            else:
                yield frame_index, packet


def _create_segment_encoder(
    composition: Composition,
    copied_sources: Sequence[MediaInfo],
    source_stream: av.VideoStream,
    decoder_config: DecoderConfig,
    readers: PacketReaderPool,
) -> SegmentEncoder:
    """Return an encoder that matches `source_stream`, whose header is `decoder_config`.

    The stream is that of the first of `copied_sources`.
    """
    video = composition.video_stream
    assert video
    media = copied_sources[0]
    reorder_depth = max(get_packet_index(source).reorder_depth for source in copied_sources)
    is_high_bit_rate = _has_high_bit_rate(media, video)
    time_base = compute_encoder_time_base(composition.time_map, video.frame_rate)
    try:
        keyframe_units = readers.get_reader(media).read_first_keyframe_units()
        adapter = _CODEC_ADAPTERS[video.codec](
            decoder_config=decoder_config,
            video_stream=video,
            reorder_depth=reorder_depth,
            is_high_bit_rate=is_high_bit_rate,
        )
        sei_units = adapter.extract_hdr_sei_units(keyframe_units)
        return SegmentEncoder(adapter, source_stream.cctx, time_base, sei_units)
    except (ValueError, IndexError) as error:
        raise SmartCutUnsupportedError("its header cannot be read") from error


def _has_high_bit_rate(media: MediaInfo, video: VideoStreamInfo) -> bool:
    """Return whether `video` has a high bit rate, judging by the size of `media` without audio."""
    file_bit_rate = 8 * media.path.stat().st_size / get_file_frame_times(media).duration
    video_bit_rate = file_bit_rate - sum(stream.bit_rate for stream in media.audio_streams)
    threshold = _HIGH_BIT_RATE_BITS_PER_PIXEL * video.width * video.height * video.frame_rate
    return video_bit_rate >= threshold


def _select_worker_count(video: VideoStreamInfo, source_frame_count: int) -> int:
    """Return how many segments of `video` can be encoded at once within the memory budget."""
    cpu_count = get_cpu_count()
    index_bytes = _INDEX_BYTES_PER_FRAME * source_frame_count
    available_bytes = _MEMORY_BUDGET_BYTES_PER_CPU * cpu_count - index_bytes
    worker_bytes = _WORKER_BYTES_PER_PIXEL * video.width * video.height
    return min(cpu_count, max(_MIN_WORKER_COUNT, int(available_bytes / worker_bytes)))


def _iter_intra_only_packets(
    steps: Sequence[SpliceStep], readers: PacketReaderPool
) -> Iterator[IndexedPacket]:
    """Yield the unmodified packets of `steps`, all of which are copy steps."""
    for media, segment, output_start_index, _ in readers.iter_steps_and_close(steps):
        assert isinstance(segment, CopySegment)
        yield from _iter_copied_packets(readers.get_reader(media), segment, output_start_index)


def _iter_copied_packets(
    reader: PacketReader, segment: CopySegment, output_start_index: int
) -> Iterator[IndexedPacket]:
    """Yield the packets of `segment`, whose first frame is output frame `output_start_index`."""
    packets = reader.read_packets(segment.packet_indices)
    for packet_position, packet in zip(segment.packet_indices, packets, strict=True):
        if packet.is_corrupt:
            raise reader.create_corruption_error(packet.pts)
        frame_index = reader.packet_index.frame_indices[packet_position]
        if frame_index in segment.frame_indices:
            yield output_start_index + frame_index - segment.frame_indices.start, packet
