"""Presents an AudioSignal as a seekable WAV file, whose bytes are generated as they are read."""

import io
import struct
from typing import Any, override

import numpy as np

from tightcut.audio.signal import AudioSignal
from tightcut.audio.spectra import SAMPLE_RATE_HZ

_HEADER = struct.Struct("<4sI8sIHHIIHH4sI")
_CHUNK_HEADER_SIZE_BYTES = 8  # A chunk's size excludes its identifier and its size field.
_FORMAT_CHUNK_SIZE_BYTES = 16
_PCM_FORMAT_TAG = 1
_SAMPLE_SIZE_BYTES = 2
_MAX_SAMPLE_VALUE = 32767


class WavStream(io.RawIOBase):
    """A read-only, 16-bit mono WAV file of `audio`, trimmed or padded to `duration_s` seconds.

    Attributes:
        size_bytes: The size of the file, with its header.
    """

    def __init__(self, audio: AudioSignal, duration_s: float) -> None:
        data_size_bytes = _SAMPLE_SIZE_BYTES * round(duration_s * SAMPLE_RATE_HZ)
        self.size_bytes = _HEADER.size + data_size_bytes
        self._audio = audio
        self._header = _create_header(data_size_bytes)
        self._position = 0

    @override
    def readable(self) -> bool:
        return True

    @override
    def seekable(self) -> bool:
        return True

    @override
    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self.size_bytes}
        self._position = origins[whence] + offset
        return self._position

    @override
    def readinto(self, buffer: Any) -> int:
        stop_position = min(self._position + len(buffer), self.size_bytes)
        start_offset = max(0, self._position - _HEADER.size)
        stop_offset = max(0, stop_position - _HEADER.size)
        header_bytes = self._header[self._position : stop_position]
        data = header_bytes + self._read_pcm_bytes(start_offset, stop_offset)
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _read_pcm_bytes(self, start_offset: int, stop_offset: int) -> bytes:
        """Return bytes `start_offset` to `stop_offset` of the data. Either may split a sample."""
        start_index, skipped_byte_count = divmod(start_offset, _SAMPLE_SIZE_BYTES)
        stop_index = (stop_offset + 1) // _SAMPLE_SIZE_BYTES
        samples = self._audio.read_samples(
            start_index / SAMPLE_RATE_HZ, stop_index / SAMPLE_RATE_HZ
        )
        pcm_bytes = (np.clip(samples, -1, 1) * _MAX_SAMPLE_VALUE).astype("<i2").tobytes()
        return pcm_bytes[skipped_byte_count:][: max(0, stop_offset - start_offset)]


def _create_header(data_size_bytes: int) -> bytes:
    """Return the header of a 16-bit mono WAV file with `data_size_bytes` bytes of samples."""
    return _HEADER.pack(
        b"RIFF",
        _HEADER.size + data_size_bytes - _CHUNK_HEADER_SIZE_BYTES,
        b"WAVEfmt ",
        _FORMAT_CHUNK_SIZE_BYTES,
        _PCM_FORMAT_TAG,
        1,  # Channels.
        SAMPLE_RATE_HZ,
        _SAMPLE_SIZE_BYTES * SAMPLE_RATE_HZ,  # Bytes per second.
        _SAMPLE_SIZE_BYTES,  # Bytes per frame.
        8 * _SAMPLE_SIZE_BYTES,  # Bits per sample.
        b"data",
        data_size_bytes,
    )
