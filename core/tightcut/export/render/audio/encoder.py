"""Encodes one audio stream, for the output file or to measure what a codec does to it."""

import struct
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

import av

from tightcut.audio.decode import Samples, create_matching_audio_encoder, iter_audio_frames
from tightcut.export.render.audio.chunked_encoder import (
    ChunkCache,
    ChunkedEncoder,
    ChunkFormat,
    prepare_mp3_splice,
)
from tightcut.export.render.video_stream import Packet
from tightcut.support.parallel import map_in_threads

_AAC_PACKET_SAMPLES = 1024
_MP3_ENCODER_NAME = "libmp3lame"
_MP3_PACKET_SAMPLES = 1152
_MP3_PADDING_PERIOD = 49  # At 44.1 kHz, the pattern of frame sizes repeats after this many frames.
_CHUNK_FORMATS = {
    # Within this overlap, two encoders come to select the same window shapes.
    "aac": ChunkFormat(400 * _AAC_PACKET_SAMPLES, 14 * _AAC_PACKET_SAMPLES),
    # Within this one, the later encoder fills its bit reservoir.
    _MP3_ENCODER_NAME: ChunkFormat(
        16 * _MP3_PADDING_PERIOD * _MP3_PACKET_SAMPLES, 24 * _MP3_PACKET_SAMPLES, prepare_mp3_splice
    ),
}


class AudioEncoder:
    """Encodes blocks of samples in `layout` for `stream`, whose encoder has `options`.

    With `use_cache`, AAC and MP3 chunks that are encoded again unchanged, as they are after
    `encode_and_decode`, come from a temporary file. Call `close` to delete it.
    """

    def __init__(
        self, stream: av.AudioStream, layout: str, options: dict[str, str], *, use_cache: bool
    ) -> None:
        self.sample_rate = stream.cctx.rate
        self.layout = layout
        self.is_lossy = not stream.cctx.codec.lossless
        self._stream = stream
        self._create_encoder = partial(create_matching_audio_encoder, stream, options)
        self._cache = ChunkCache() if use_cache else None

    def encode_blocks(self, blocks: Iterable[Samples]) -> Iterator[list[Packet]]:
        """Yield the stream's packets for `blocks`, in batches. Call this only once."""
        is_mp3 = self._stream.cctx.codec.name == _MP3_ENCODER_NAME
        for batch_index, packets in enumerate(self._encode_batches(blocks, self._stream)):
            if is_mp3 and batch_index == 0:
                _write_total_delay(packets[0])
            yield packets

    def encode_and_decode(self, blocks: Iterable[Samples]) -> Iterator[av.AudioFrame]:
        """Yield `blocks` as a player would decode them, without using the stream's own encoder."""
        encoder = self._create_encoder()
        decoder = av.CodecContext.create(encoder.codec.canonical_name, "r")
        assert isinstance(decoder, av.AudioCodecContext)
        decoder.rate = encoder.rate
        decoder.layout = encoder.layout
        encoder.open()
        decoder.extradata = encoder.extradata
        for packets in self._encode_batches(blocks, encoder):
            for packet in packets:
                yield from decoder.decode(packet)
        yield from decoder.decode(None)

    def close(self) -> None:
        """Delete the cache of encoded chunks, if there is one."""
        if self._cache:
            self._cache.close()

    def _encode_batches(
        self, blocks: Iterable[Samples], encoder: av.AudioStream | av.AudioCodecContext
    ) -> Iterator[list[Packet]]:
        """Return the packets for `blocks` from parallel encoders, or else from `encoder`."""
        if chunk_format := _CHUNK_FORMATS.get(self._stream.cctx.codec.name):
            chunked = ChunkedEncoder(self._create_encoder, self.layout, chunk_format, self._cache)
            return chunked.encode_blocks(blocks, self._stream)
        frames = iter_audio_frames(blocks, self.sample_rate, self.layout)
        # One worker encodes while this thread mixes. None flushes the encoder.
        return map_in_threads(encoder.encode, chain(frames, [None]), 1)


def _write_total_delay(first_packet: Packet) -> None:
    """Make the side data of `first_packet` state the encoder's total delay, in samples.

    The MP3 muxer reads the delay only from there, but below 32 kHz it is spread over two packets.
    """
    side_data = first_packet.get_sidedata("skip_samples")
    struct.pack_into("<I", side_data, 0, -(first_packet.pts or 0))
    first_packet.set_sidedata(side_data)
