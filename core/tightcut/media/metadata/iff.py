"""The chunks of WAV and AIFF files, and the cue points that FFmpeg does not handle in them."""

import os
import struct
from collections.abc import Sequence
from typing import IO, Literal

from tightcut.media.metadata.chapter import TITLE_KEY, Chapter

_ByteOrder = Literal["little", "big"]

_BYTE_ORDERS: dict[bytes, _ByteOrder] = {b"RIFF": "little", b"RF64": "little", b"FORM": "big"}
_FILE_HEADER_BYTES = 12  # The signature, the size and the form type.
_CHUNK_HEADER_BYTES = 8  # The ID and the size.
_RF64_SIZE_OFFSET = 20  # Of the 64-bit size of the file, which that of the samples follows.
_MAX_32_BIT_VALUE = 2**32 - 1

# The ID, the position, the chunk with the samples, two unused offsets, and the sample's index.
_WAV_CUE_POINT = struct.Struct("<II4s8xI")
_AIFF_MARKER = struct.Struct(">HIB")  # The ID, the sample's index and the length of the name.
_MAX_AIFF_NAME_BYTES = 255
_MAX_AIFF_MARKER_COUNT = 2**15 - 1


def seek_to_chunk(file: IO[bytes], chunk_id: bytes) -> int | None:
    """Move to the payload of the chunk `chunk_id` of `file`, in any case, and return its size.

    The result is None if `file` is neither WAV nor AIFF, or has no such chunk.
    """
    signature = _read_signature(file)
    if signature not in _BYTE_ORDERS:
        return None
    file.seek(_RF64_SIZE_OFFSET + 8)
    rf64_data_size = int.from_bytes(file.read(8), "little")
    file_size = file.seek(0, os.SEEK_END)
    offset = _FILE_HEADER_BYTES
    while offset + _CHUNK_HEADER_BYTES <= file_size:
        file.seek(offset)
        current_id = file.read(4)
        size = int.from_bytes(file.read(4), _BYTE_ORDERS[signature])
        if current_id.lower() == chunk_id.lower():
            return min(size, file_size - file.tell())
        if not current_id.strip(b"\0"):  # A recorder filled the rest of the file with zeros.
            break
        if signature == b"RF64" and current_id == b"data":
            size = rf64_data_size
        offset += _CHUNK_HEADER_BYTES + size + size % 2
    return None


def append_chunks(file: IO[bytes], chunks: Sequence[tuple[bytes, bytes]]) -> None:
    """Append `chunks`, which are pairs of an ID and a payload, to the WAV or AIFF `file`."""
    signature = _read_signature(file)
    byte_order = _BYTE_ORDERS[signature]
    file.write(bytes(file.seek(0, os.SEEK_END) % 2))
    for chunk_id, payload in chunks:
        file.write(_pack_chunk(chunk_id, payload, byte_order))
    size = file.tell() - _CHUNK_HEADER_BYTES
    if signature == b"RF64":
        file.seek(_RF64_SIZE_OFFSET)
        file.write(size.to_bytes(8, byte_order))
    else:
        file.seek(len(signature))
        file.write(min(size, _MAX_32_BIT_VALUE).to_bytes(4, byte_order))


def build_wav_cue_chunks(
    chapters: Sequence[Chapter], sample_rate: int
) -> list[tuple[bytes, bytes]]:
    """Return the chunks that mark the start of each of `chapters` in a WAV at `sample_rate` Hz."""
    if not chapters:
        return []
    cue_points = [len(chapters).to_bytes(4, "little")]
    labels = []
    # With IDs from 0, FFmpeg merges each cue point with the same chapter of an ID3 chunk.
    for cue_id, chapter in enumerate(chapters):
        sample_index = _compute_sample_index(chapter, sample_rate)
        cue_points.append(_WAV_CUE_POINT.pack(cue_id, sample_index, b"data", sample_index))
        if chapter.title:
            label = cue_id.to_bytes(4, "little") + chapter.title.encode(errors="replace") + b"\0"
            labels.append(_pack_chunk(b"labl", label, "little"))
    chunks = [(b"cue ", b"".join(cue_points))]
    if labels:
        chunks.append((b"LIST", b"".join([b"adtl", *labels])))
    return chunks


def build_aiff_marker_chunks(
    chapters: Sequence[Chapter], sample_rate: int
) -> list[tuple[bytes, bytes]]:
    """Return the chunks that mark the start of each of `chapters` in AIFF at `sample_rate` Hz."""
    markers = []
    for marker_id, chapter in enumerate(chapters[:_MAX_AIFF_MARKER_COUNT], start=1):
        name = truncate_utf8(chapter.title, _MAX_AIFF_NAME_BYTES)
        sample_index = _compute_sample_index(chapter, sample_rate)
        marker = _AIFF_MARKER.pack(marker_id, sample_index, len(name)) + name
        markers.append(marker + bytes(len(marker) % 2))
    return [(b"MARK", len(markers).to_bytes(2) + b"".join(markers))] if markers else []


def read_aiff_markers(file: IO[bytes], sample_rate: int) -> list[Chapter]:
    """Return a chapter of no duration for each marker of the AIFF `file` at `sample_rate` Hz."""
    data = file.read(seek_to_chunk(file, b"MARK") or 0)
    chapters = []
    offset = 2  # After the number of markers.
    while offset + _AIFF_MARKER.size <= len(data):
        _, sample_index, name_size = _AIFF_MARKER.unpack_from(data, offset)
        name_offset = offset + _AIFF_MARKER.size
        offset = name_offset + name_size
        name = data[name_offset:offset].decode(errors="replace")
        offset += offset % 2
        time_s = sample_index / sample_rate
        chapters.append(Chapter(time_s, time_s, {TITLE_KEY: name}))
    return chapters


def truncate_utf8(text: str, max_byte_count: int) -> bytes:
    """Return the UTF-8 of as many whole characters of `text` as fit in `max_byte_count` bytes."""
    return text.encode(errors="replace")[:max_byte_count].decode(errors="ignore").encode()


def _read_signature(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read(4)


def _compute_sample_index(chapter: Chapter, sample_rate: int) -> int:
    return min(round(chapter.start_s * sample_rate), _MAX_32_BIT_VALUE)


def _pack_chunk(chunk_id: bytes, payload: bytes, byte_order: _ByteOrder) -> bytes:
    return chunk_id + len(payload).to_bytes(4, byte_order) + payload + bytes(len(payload) % 2)
