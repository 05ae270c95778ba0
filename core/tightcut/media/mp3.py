"""The MP3 syntax that is needed to splice the frames of two encoders.

A frame is a header, side information, and a payload. Its audio data may begin in the payloads of
earlier frames, which is called the bit reservoir. The names of syntax elements are those of
ISO/IEC 11172-3 and 13818-3. Frames must have no CRC.
"""

from collections.abc import Buffer, Iterator, Sequence
from typing import NamedTuple

_HEADER_BYTES = 4
_MPEG1_VERSION_MASK = 0x08  # In the second byte of the header.
_MONO_MODE = 3  # In the two high bits of its fourth byte.
_WINDOW_FIELD_BITS = 3  # window_switching_flag, and block_type if that is set.
_WINDOW_SWITCHING_MASK = 0b100


class _SideInfoLayout(NamedTuple):
    """The size of a frame's side information, and the positions of fields in it.

    Attributes:
        byte_count: The size in bytes.
        main_data_begin_bits: The width of the first field, main_data_begin.
        window_bit_offsets: The position of each channel's window_switching_flag in granule 0.
    """

    byte_count: int
    main_data_begin_bits: int
    window_bit_offsets: tuple[int, ...]


# By whether the frame is MPEG-1, which has the rates from 32 kHz up, and whether it is mono.
_SIDE_INFO_LAYOUTS = {
    (True, True): _SideInfoLayout(17, 9, (51,)),
    (True, False): _SideInfoLayout(32, 9, (53, 112)),
    (False, True): _SideInfoLayout(9, 8, (47,)),
    (False, False): _SideInfoLayout(17, 8, (48, 111)),
}


class SideInfo(NamedTuple):
    """The properties of a frame that depend on the frames before it.

    Attributes:
        reservoir_bytes: The number of earlier payload bytes that its data begins with.
        block_types: The window of each channel's first granule. 0 is the normal one.
        payload_offset: The index of the first byte after the side information.
    """

    reservoir_bytes: int
    block_types: tuple[int, ...]
    payload_offset: int


def parse_side_info(frame: Buffer) -> SideInfo:
    """Return the side information of `frame`."""
    data = memoryview(frame)
    layout = _SIDE_INFO_LAYOUTS[bool(data[1] & _MPEG1_VERSION_MASK), data[3] >> 6 == _MONO_MODE]
    payload_offset = _HEADER_BYTES + layout.byte_count
    bits = f"{int.from_bytes(data[_HEADER_BYTES:payload_offset]):0{8 * layout.byte_count}b}"
    windows = (
        int(bits[offset : offset + _WINDOW_FIELD_BITS], 2) for offset in layout.window_bit_offsets
    )
    return SideInfo(
        reservoir_bytes=int(bits[: layout.main_data_begin_bits], 2),
        block_types=tuple(max(0, window - _WINDOW_SWITCHING_MASK) for window in windows),
        payload_offset=payload_offset,
    )


def can_replace_frame(frame: Buffer, replacement: Buffer) -> bool:
    """Return whether another encoder's `replacement` can follow the frames that precede `frame`.

    It must fit into their bit reservoir, and its windows must overlap theirs as those of `frame`
    do, or the aliasing of the transform would not cancel.
    """
    side_info = parse_side_info(frame)
    new_side_info = parse_side_info(replacement)
    return (
        new_side_info.reservoir_bytes <= side_info.reservoir_bytes
        and new_side_info.block_types == side_info.block_types
    )


def copy_reservoir(source_frames: Sequence[Buffer], target_frames: Sequence[Buffer]) -> None:
    """Copy the data that the last of `source_frames` has in earlier ones to `target_frames`.

    That frame can then follow `target_frames`, which must be writable.
    """
    *earlier_frames, last_frame = source_frames
    byte_count = parse_side_info(last_frame).reservoir_bytes
    reservoir = b"".join(reversed([*_iter_payload_ends(earlier_frames, byte_count)]))
    for payload_end in _iter_payload_ends(target_frames, byte_count):
        start_index = len(reservoir) - len(payload_end)
        payload_end[:] = reservoir[start_index:]
        reservoir = reservoir[:start_index]


def _iter_payload_ends(frames: Sequence[Buffer], byte_count: int) -> Iterator[memoryview]:
    """Yield views of the last `byte_count` payload bytes of `frames`, from the last frame back."""
    for frame in reversed(frames):
        if byte_count == 0:
            return
        payload_end = memoryview(frame)[parse_side_info(frame).payload_offset :][-byte_count:]
        byte_count -= len(payload_end)
        yield payload_end
