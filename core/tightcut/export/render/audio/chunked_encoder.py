"""Encodes audio on several threads, although each of FFmpeg's audio encoders uses only one.

The audio is split into chunks that overlap, and each chunk gets an encoder of its own. By the end
of an overlap, the later encoder is in nearly the state of the earlier one, so the stream changes
from the packets of one to those of the other there. That position is the splice.
"""

import hashlib
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import av
import numpy as np
from msgspec import msgpack

from tightcut.audio.decode import Samples, create_audio_frame
from tightcut.export.render.video_stream import Packet
from tightcut.media import mp3
from tightcut.support.parallel import get_cpu_count, map_in_threads
from tightcut.support.temporary_files import open_temporary_file

_MAX_WORKER_COUNT = 6  # One thread cannot decode and mix for more encoders.
# A reference cycle in each encoder holds a frame until garbage is collected, so frames are small.
_FRAME_SAMPLES = 2**15
_MIN_MP3_SPLICE_INDEX = 4  # Earlier frames depend on the silence that precedes an encoder's input.

# Receives the packets that the earlier and the later encoder made of an overlap. Returns the index
# of the splice, after making the later packets decodable from there, or None if there is no splice.
type SpliceFunction = Callable[[list[Packet], list[Packet]], int | None]

_PacketData = tuple[int, int, bytes]  # The timestamp, the duration and the payload.


def select_overlap_end(earlier_packets: list[Packet], later_packets: list[Packet]) -> int:
    """Return the end of the overlap, for a codec whose packets share no bytes."""
    return len(earlier_packets)


def prepare_mp3_splice(earlier_packets: list[Packet], later_packets: list[Packet]) -> int | None:
    """Return the last splice that MP3 allows, and move the bit reservoir into `earlier_packets`."""
    for index in reversed(range(_MIN_MP3_SPLICE_INDEX, len(earlier_packets))):
        if mp3.can_replace_frame(earlier_packets[index], later_packets[index]):
            mp3.copy_reservoir(later_packets[: index + 1], earlier_packets[:index])
            return index
    return None


class ChunkFormat(NamedTuple):
    """How the audio of one codec is split and joined.

    Attributes:
        stride_samples: The distance between the starts of two chunks, a whole number of packets.
        overlap_samples: The length that two chunks share. It must be shorter than the stride.
        prepare_splice: The function that selects each splice.
    """

    stride_samples: int
    overlap_samples: int
    prepare_splice: SpliceFunction = select_overlap_end


class _Chunk(NamedTuple):
    """`samples` that begin at `start_index`. If `is_last`, they end the audio."""

    samples: Samples
    start_index: int
    is_last: bool


class ChunkedEncoder:
    """Encodes samples in parallel, to the packets of one gapless stream."""

    def __init__(
        self,
        create_encoder: Callable[[], av.AudioCodecContext],
        layout: str,
        chunk_format: ChunkFormat,
        cache: "ChunkCache | None" = None,
    ) -> None:
        """Encode samples in `layout` with encoders from `create_encoder`.

        With a `cache`, chunks that are encoded again unchanged are read from it.
        """
        self._create_encoder = create_encoder
        self._layout = layout
        self._format = chunk_format
        self._cache = cache

    def encode_blocks(
        self, blocks: Iterable[Samples], stream: av.AudioStream
    ) -> Iterator[list[Packet]]:
        """Yield the packets of `blocks` in batches, ready to be muxed into `stream`."""
        time_base = av.AVRational(1, stream.cctx.rate)
        worker_count = min(get_cpu_count(), _MAX_WORKER_COUNT)
        chunks = _iter_overlapping_chunks(blocks, self._format)
        encoded_chunks = map_in_threads(
            lambda chunk: (chunk, self._load_or_encode_chunk(chunk)),
            chunks,
            worker_count,
            max_pending=worker_count,
        )
        for packets in self._join_chunks(encoded_chunks):
            for packet in packets:
                packet.stream = stream
                packet.time_base = time_base
            yield packets

    def _join_chunks(
        self, encoded_chunks: Iterator[tuple[_Chunk, list[Packet]]]
    ) -> Iterator[list[Packet]]:
        """Yield the packets of each of `encoded_chunks`, from one splice to the next.

        If an overlap has no splice, the earlier chunk's encoder continues through the later chunk.
        """
        first_chunk = next(encoded_chunks, None)
        if first_chunk is None:
            return
        previous_chunk, packets = first_chunk
        continued_encoder = None
        for chunk, later_packets in encoded_chunks:
            overlap_index = [packet.pts for packet in packets].index(later_packets[0].pts)
            splice_index = self._format.prepare_splice(packets[overlap_index:], later_packets)
            if splice_index is None:
                if continued_encoder is None:  # The same input restores the encoder's state.
                    continued_encoder = self._create_encoder()
                    self._encode_chunk(continued_encoder, previous_chunk)
                yield packets
                packets = self._encode_chunk(continued_encoder, chunk, self._format.overlap_samples)
            else:
                continued_encoder = None
                yield packets[: overlap_index + splice_index]
                packets = later_packets[splice_index:]
            previous_chunk = chunk
        yield packets

    def _load_or_encode_chunk(self, chunk: _Chunk) -> list[Packet]:
        # The first and last packets state the delay and the padding, which the cache would lose.
        if self._cache is None or chunk.start_index == 0 or chunk.is_last:
            return self._encode_chunk(self._create_encoder(), chunk)
        key = hashlib.sha256(b"%d" % chunk.start_index + chunk.samples.tobytes()).digest()
        packets = self._cache.load(key)
        if packets is None:
            packets = self._encode_chunk(self._create_encoder(), chunk)
            self._cache.store(key, packets)
        return packets

    def _encode_chunk(
        self, encoder: av.AudioCodecContext, chunk: _Chunk, offset: int = 0
    ) -> list[Packet]:
        """Return the packets that `encoder` completes with `chunk`, from the sample `offset` on."""
        packets: list[Packet] = []
        for index in range(offset, chunk.samples.shape[1], _FRAME_SAMPLES):
            samples = chunk.samples[:, index : index + _FRAME_SAMPLES]
            pts = chunk.start_index + index
            packets += encoder.encode(create_audio_frame(samples, encoder.rate, self._layout, pts))
        if chunk.is_last:
            packets += encoder.encode(None)
        return packets


class ChunkCache:
    """Encoded chunks in a temporary file, which several threads may use."""

    def __init__(self) -> None:
        self._file = open_temporary_file()
        self._byte_ranges: dict[bytes, range] = {}
        self._lock = threading.Lock()

    def load(self, key: bytes) -> list[Packet] | None:
        """Return the packets that were stored under `key`, or None."""
        with self._lock:
            byte_range = self._byte_ranges.get(key)
            if byte_range is None:
                return None
            self._file.seek(byte_range.start)
            data = self._file.read(len(byte_range))
        return [_create_packet(*fields) for fields in msgpack.decode(data, type=list[_PacketData])]

    def store(self, key: bytes, packets: list[Packet]) -> None:
        """Append `packets` to the file under `key`."""
        data = msgpack.encode([(packet.pts, packet.duration, bytes(packet)) for packet in packets])
        with self._lock:
            offset = self._file.seek(0, os.SEEK_END)
            self._byte_ranges[key] = range(offset, offset + self._file.write(data))

    def close(self) -> None:
        """Delete the file."""
        self._file.close()


def _create_packet(pts: int, duration: int, payload: bytes) -> Packet:
    packet = av.Packet(len(payload))  # With a buffer of its own, which a splice may modify.
    packet.update(payload)
    packet.is_keyframe = True
    packet.pts = pts
    packet.dts = pts
    packet.duration = duration
    return packet


def _iter_overlapping_chunks(
    blocks: Iterable[Samples], chunk_format: ChunkFormat
) -> Iterator[_Chunk]:
    """Yield `blocks` as chunks of `chunk_format`. The last one is longer than its overlap."""
    stride_samples, overlap_samples, _ = chunk_format
    chunk_samples = stride_samples + overlap_samples
    buffered_blocks: list[Samples] = []
    buffered_count = 0
    start_index = 0
    for block in blocks:
        buffered_blocks.append(block)
        buffered_count += block.shape[1]
        while buffered_count > chunk_samples:
            samples = np.concatenate(buffered_blocks, axis=1)
            yield _Chunk(samples[:, :chunk_samples], start_index, is_last=False)
            buffered_blocks = [samples[:, stride_samples:]]
            buffered_count -= stride_samples
            start_index += stride_samples
    if buffered_count:
        yield _Chunk(np.concatenate(buffered_blocks, axis=1), start_index, is_last=True)
