"""Detection of truncated files from their headers. A demuxer would just stop early."""

from pathlib import Path
from typing import Literal

from av.container import InputContainer

from tightcut.errors import InvalidMediaError

_HEADER_BYTES = 256
_SIZE_TOLERANCE_BYTES = 64  # Some writers include the chunk header in the chunk's size.
_CHUNK_HEADER_BYTES = 8  # In RIFF and IFF, an ID and a size of four bytes each.
# A program that writes to a pipe cannot know the size, and stores about 2 or 4 GiB.
_PLACEHOLDER_SIZES = (2**31, 2**32)
_PLACEHOLDER_TOLERANCE_BYTES = 2**16
_RF64_SIZE_FIELD = slice(20, 28)  # The 64-bit RIFF size in the ds64 chunk.
_EBML_HEADER_ID = b"\x1a\x45\xdf\xa3"
_MATROSKA_SEGMENT_ID = b"\x18\x53\x80\x67"


def require_complete_file(path: Path, container: InputContainer) -> None:
    """Raise InvalidMediaError if the file `path`, open as `container`, lacks its end."""
    if "mp4" in container.format.name:
        min_size_bytes = _compute_indexed_size(container)
    else:
        with path.open("rb") as file:
            min_size_bytes = _parse_declared_size(file.read(_HEADER_BYTES)) - _SIZE_TOLERANCE_BYTES
    if path.stat().st_size < min_size_bytes:
        raise create_truncated_file_error(path)


def create_truncated_file_error(path: Path) -> InvalidMediaError:
    """Return the error for the file `path`, whose end is missing."""
    return InvalidMediaError(
        f"{path} is incomplete: its end is missing.",
        hint="Copy or download it again, or save what is left with: "
        f'ffmpeg -i "{path.name}" -c copy "repaired{path.suffix}"',
    )


def _compute_indexed_size(container: InputContainer) -> int:
    """Return the byte offset at which the last packet in the index of `container` ends."""
    last_entries = [
        stream.index_entries[-1] for stream in container.streams if len(stream.index_entries) > 0
    ]
    return max((entry.pos + entry.size for entry in last_entries), default=0)


def _parse_declared_size(header: bytes) -> int:
    """Return the file size in bytes that a file's `header` states, or 0 if it states none."""
    signature = header[:4]
    if signature == b"RIFF":  # WAV and AVI.
        return _parse_chunk_size(header, "little")
    if signature == b"FORM":  # AIFF.
        return _parse_chunk_size(header, "big")
    if signature == b"RF64":
        return int.from_bytes(header[_RF64_SIZE_FIELD], "little", signed=True) + _CHUNK_HEADER_BYTES
    if signature == _EBML_HEADER_ID:
        return _parse_matroska_size(header)
    return 0


def _parse_chunk_size(header: bytes, byte_order: Literal["little", "big"]) -> int:
    """Return the total size in bytes of the chunk that starts `header`, or 0 for a placeholder."""
    data_size = int.from_bytes(header[4:_CHUNK_HEADER_BYTES], byte_order)
    if any(abs(data_size - size) < _PLACEHOLDER_TOLERANCE_BYTES for size in _PLACEHOLDER_SIZES):
        return 0
    return _CHUNK_HEADER_BYTES + data_size


def _parse_matroska_size(header: bytes) -> int:
    """Return the byte offset at which the Segment element in `header` ends, or 0 if unknown."""
    _, _, segment_bytes = header.partition(_MATROSKA_SEGMENT_ID)
    if not segment_bytes:
        return 0
    # The size is a variable-length integer, with a leading zero bit for each additional byte.
    size_field_bytes = 9 - segment_bytes[0].bit_length()
    value_mask: int = 2 ** (7 * size_field_bytes) - 1
    data_size = int.from_bytes(segment_bytes[:size_field_bytes]) & value_mask
    if data_size == value_mask:  # This value is reserved for an unknown size.
        return 0
    size_field_offset = len(header) - len(segment_bytes)
    return size_field_offset + size_field_bytes + data_size
