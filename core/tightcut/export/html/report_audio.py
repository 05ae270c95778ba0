"""Encodes the speech for a report as Opus in WebM, which is 6 MB an hour and seeks exactly."""

import io
import math
from collections.abc import Iterator
from functools import partial

import av

from tightcut.audio.decode import Samples, create_matching_audio_encoder
from tightcut.audio.signal import AudioSignal
from tightcut.audio.spectra import SAMPLE_RATE_HZ
from tightcut.export.render.audio.chunked_encoder import ChunkedEncoder, ChunkFormat
from tightcut.support import progress
from tightcut.support.cache import CacheNamespace

_REPORT_AUDIO_CACHE = CacheNamespace("report_audio", version=2)
_BIT_RATE = 16_000
_PACKET_DURATION_MS = 120
_PACKET_SAMPLES = SAMPLE_RATE_HZ * _PACKET_DURATION_MS // 1000
_ENCODER_OPTIONS = {
    "application": "lowdelay",  # This mode takes less than half as long as the one for speech.
    "compression_level": "0",
    "frame_duration": str(_PACKET_DURATION_MS),
}
_CHUNK_FORMAT = ChunkFormat(500 * _PACKET_SAMPLES, overlap_samples=3 * _PACKET_SAMPLES)
_BLOCK_DURATION_S = 10


def encode_report_audio(audio: AudioSignal, duration_s: float) -> bytes:
    """Return a WebM file of the first `duration_s` seconds of `audio`. The result is cached."""
    entry = audio.get_cache_entry(
        _REPORT_AUDIO_CACHE, duration_s, audio.gain, _BIT_RATE, _ENCODER_OPTIONS
    )
    return entry.get_or_compute(bytes, lambda: _encode_webm(audio, duration_s))


def _encode_webm(audio: AudioSignal, duration_s: float) -> bytes:
    """Return a WebM file of the first `duration_s` seconds of `audio`."""
    buffer = io.BytesIO()
    with (
        progress.track_stage("Encoding the report's audio", duration_s) as report_progress,
        av.open(buffer, "w", "webm") as container,
    ):
        stream = container.add_stream("libopus", SAMPLE_RATE_HZ, dict(_ENCODER_OPTIONS))
        stream.cctx.layout = "mono"
        stream.cctx.format = "flt"
        stream.cctx.bit_rate = _BIT_RATE
        create_encoder = partial(create_matching_audio_encoder, stream, _ENCODER_OPTIONS)
        encoder = ChunkedEncoder(create_encoder, "mono", _CHUNK_FORMAT)
        for packets in encoder.encode_blocks(_iter_blocks(audio, duration_s), stream):
            container.mux(packets)
            report_progress(len(packets) * _PACKET_DURATION_MS / 1000)
    return buffer.getvalue()


def _iter_blocks(audio: AudioSignal, duration_s: float) -> Iterator[Samples]:
    """Yield the first `duration_s` seconds of `audio`, in blocks of one channel."""
    for start_s in range(0, math.ceil(duration_s), _BLOCK_DURATION_S):
        yield audio.read_samples(start_s, min(start_s + _BLOCK_DURATION_S, duration_s))[None]
