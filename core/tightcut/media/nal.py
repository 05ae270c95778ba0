"""The bitstream syntax that H.264 and HEVC have in common.

This covers NAL units, emulation prevention, Exp-Golomb codes, SEI messages, and the decoder
configuration records of ISO/IEC 14496-15.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

NalUnit = bytes | memoryview

NAL_LENGTH_PREFIX_BYTES = 4  # In a packet. Streams with shorter prefixes are not parsed.
EXTRADATA_LENGTH_PREFIX_BYTES = 2  # In a decoder configuration record.
_FORBIDDEN_ZERO_BIT_MASK = 0x80
_START_CODE_PREFIX = b"\x00\x00\x01"
_EMULATION_PREVENTION_BYTE = b"\x03"
_ZERO_PAIR = b"\x00\x00"
_ESCAPED_ZERO_PAIR = _ZERO_PAIR + _EMULATION_PREVENTION_BYTE
_START_CODE_EMULATION_PATTERN = re.compile(rb"\x00\x00(?=[\x00-\x03])")
_MAX_SLICE_HEADER_BYTES = 48  # More than the slice header fields that tightcut reads.
_MIN_SEI_MESSAGE_BYTES = 2  # One byte each for payloadType and payloadSize.


@dataclass(frozen=True)
class DecoderConfig(ABC):
    """A decoder configuration record (ISO/IEC 14496-15), the extradata of MP4 and Matroska.

    Attributes:
        parameter_sets: The stream's parameter set NAL units, without trailing zero bytes.
    """

    parameter_sets: tuple[bytes, ...]

    @abstractmethod
    def to_extradata(self) -> bytes:
        """Return the serialized record."""

    @abstractmethod
    def is_parameter_set(self, unit: NalUnit) -> bool:
        """Return whether `unit` is a parameter set."""

    @abstractmethod
    def is_random_access_point(self, unit: NalUnit) -> bool:
        """Return whether `unit` is a slice that may follow another encoder's pictures."""

    @abstractmethod
    def is_reference_slice(self, unit: NalUnit) -> bool:
        """Return whether `unit` is a slice from which other pictures may be predicted."""

    def is_undeclared_unit(self, unit: NalUnit) -> bool:
        """Return whether `unit` is an in-band parameter set that this record does not list."""
        return self.is_parameter_set(unit) and bytes(unit).rstrip(b"\0") not in self.parameter_sets


class BitReader:
    """A reader of the syntax elements of a NAL unit, which can also replace some of them.

    Reading past the end of `bit_string` raises ValueError.

    Attributes:
        bit_string: The unit without emulation prevention bytes, as the characters "0" and "1".
        bit_offset: The index in `bit_string` of the next bit to read.
    """

    def __init__(self, unit: NalUnit, bit_offset: int, is_slice: bool = False) -> None:
        """Start to read `unit` at `bit_offset` bits from the start of its NAL unit header.

        If `is_slice`, only the first _MAX_SLICE_HEADER_BYTES bytes can be read, which avoids
        converting the slice data.
        """
        readable_bytes = unescape_nal_unit(unit[:_MAX_SLICE_HEADER_BYTES] if is_slice else unit)
        self.bit_string = f"{int.from_bytes(readable_bytes):0{8 * len(readable_bytes)}b}"
        self.bit_offset = bit_offset
        self._unit = unit
        # Each replacement is a start offset, a stop offset and the new bits.
        self._replacements: list[tuple[int, int, str]] = []

    @property
    def added_bit_count(self) -> int:
        """The number of bits by which the replacements lengthen the unit. It may be negative."""
        return sum(len(bits) - (stop - start) for start, stop, bits in self._replacements)

    def read_bits(self, bit_count: int) -> int:
        """Read an unsigned integer of `bit_count` bits, u(n). No bits give the value 0."""
        start_offset = self.bit_offset
        self.bit_offset += bit_count
        if self.bit_offset > len(self.bit_string):
            raise ValueError(f"the NAL unit ends before bit {self.bit_offset}")
        return int(self.bit_string[start_offset : self.bit_offset] or "0", 2)

    def read_flag(self) -> bool:
        """Read one bit, u(1)."""
        return bool(self.read_bits(1))

    def read_exp_golomb(self) -> int:
        """Read an unsigned Exp-Golomb code, ue(v)."""
        leading_zero_bits = self.bit_string.index("1", self.bit_offset) - self.bit_offset
        return self.read_bits(2 * leading_zero_bits + 1) - 1

    def read_signed_exp_golomb(self) -> int:
        """Read a signed Exp-Golomb code, se(v)."""
        code_num = self.read_exp_golomb()
        magnitude = (code_num + 1) // 2
        return magnitude if code_num % 2 else -magnitude

    def skip_exp_golomb(self, count: int) -> None:
        """Skip `count` Exp-Golomb codes, which may be signed or unsigned."""
        for _ in range(count):
            self.read_exp_golomb()

    def replace_bits(self, start_offset: int, bits: str) -> None:
        """Replace the bits from `start_offset` up to the current offset by the string `bits`."""
        self._replacements.append((start_offset, self.bit_offset, bits))

    def replace_exp_golomb(self, value: int) -> None:
        """Read an unsigned Exp-Golomb code, and replace it by the code of `value`."""
        start_offset = self.bit_offset
        self.read_exp_golomb()
        self.replace_bits(start_offset, encode_exp_golomb(value))

    def to_nal_unit(self) -> bytes:
        """Return the unit with its replacements, and with emulation prevention bytes.

        The rest of the unit is shifted as needed, up to and including its rbsp_stop_one_bit.
        """
        data = unescape_nal_unit(self._unit)
        head_bits = ""
        tail_offset = 0
        for start_offset, stop_offset, bits in self._replacements:
            head_bits += self.bit_string[tail_offset:start_offset] + bits
            tail_offset = stop_offset

        if self.added_bit_count % 8 == 0:  # The tail keeps its byte alignment.
            tail_byte_offset = (tail_offset + 7) // 8
            head_bits += self.bit_string[tail_offset : 8 * tail_byte_offset]
            return escape_nal_unit(pack_bits(head_bits) + data[tail_byte_offset:])

        tail_bit_count = 8 * len(data) - tail_offset
        tail_value = int.from_bytes(data) & ((1 << tail_bit_count) - 1)
        unit_value = (int(head_bits, 2) << tail_bit_count) | tail_value
        shifted_data = _pack_integer(unit_value, len(head_bits) + tail_bit_count)
        return escape_nal_unit(shifted_data.rstrip(b"\0"))


def iter_nal_units(packet: memoryview) -> Iterator[memoryview]:
    """Yield the non-empty, length-prefixed NAL units of a `packet` from MP4 or Matroska.

    Raises:
        ValueError: If a unit exceeds the packet, or has its forbidden_zero_bit set.
    """
    packet_size = len(packet)
    offset = 0
    while offset < packet_size:
        unit_start = offset + NAL_LENGTH_PREFIX_BYTES
        unit_stop = unit_start + int.from_bytes(packet[offset:unit_start])
        if unit_stop > packet_size:
            raise ValueError(f"the NAL unit at byte {offset} exceeds the packet")
        if unit_stop > unit_start:
            if packet[unit_start] & _FORBIDDEN_ZERO_BIT_MASK:
                raise ValueError(f"the NAL unit at byte {offset} has its forbidden_zero_bit set")
            yield packet[unit_start:unit_stop]
        offset = unit_stop


def split_annex_b_units(data: bytes) -> list[bytes]:
    """Return the NAL units of the Annex B byte stream `data`, without trailing zero bytes."""
    return [unit.rstrip(b"\0") for unit in data.split(_START_CODE_PREFIX)[1:]]


def read_extradata_units(
    extradata: bytes, byte_offset: int, unit_count: int
) -> tuple[list[bytes], int]:
    """Return `unit_count` NAL units from `byte_offset` in `extradata`, and the offset after them.

    Raises:
        ValueError: If `extradata` ends before the last unit does, or if a unit is empty.
    """
    units = []
    for _ in range(unit_count):
        unit_start = byte_offset + EXTRADATA_LENGTH_PREFIX_BYTES
        byte_offset = unit_start + int.from_bytes(extradata[byte_offset:unit_start])
        units.append(extradata[unit_start:byte_offset].rstrip(b"\0"))
    if byte_offset > len(extradata) or not all(units):
        raise ValueError("the decoder configuration record is truncated")
    return units, byte_offset


def pack_nal_units(
    units: Iterable[NalUnit], length_prefix_bytes: int = NAL_LENGTH_PREFIX_BYTES
) -> bytes:
    """Concatenate `units`, each preceded by its length in `length_prefix_bytes` bytes."""
    chunks: list[NalUnit] = []
    for unit in units:
        chunks += (len(unit).to_bytes(length_prefix_bytes), unit)
    return b"".join(chunks)


def unescape_nal_unit(unit: NalUnit) -> bytes:
    """Return `unit` without its emulation prevention bytes."""
    return bytes(unit).replace(_ESCAPED_ZERO_PAIR, _ZERO_PAIR)


def escape_nal_unit(data: bytes) -> bytes:
    """Return the NAL unit for `data`, with emulation prevention bytes inserted."""
    unit = _START_CODE_EMULATION_PATTERN.sub(_ESCAPED_ZERO_PAIR, data)
    if data.endswith(b"\0"):  # After a cabac_zero_word. A NAL unit must not end in a zero byte.
        return unit + _EMULATION_PREVENTION_BYTE
    return unit


def encode_exp_golomb(value: int) -> str:
    """Return the unsigned Exp-Golomb code of `value`, as the characters "0" and "1"."""
    bits = f"{value + 1:b}"
    return "0" * (len(bits) - 1) + bits


def pack_bits(bits: str) -> bytes:
    """Convert the string `bits` to bytes, and pad the last byte with zero bits."""
    return _pack_integer(int(bits, 2), len(bits))


def iter_sei_messages(unit: NalUnit, byte_offset: int) -> Iterator[tuple[int, bytes]]:
    """Yield the payloadType and the complete sei_message() of each message in the SEI `unit`.

    `byte_offset` is the size of the NAL unit header, where the first message starts. The messages
    have no emulation prevention bytes.
    """
    data = unescape_nal_unit(unit)
    while len(data) - byte_offset > _MIN_SEI_MESSAGE_BYTES:
        payload_type, size_offset = _read_sei_value(data, byte_offset)
        payload_size, payload_offset = _read_sei_value(data, size_offset)
        message_stop = payload_offset + payload_size
        yield payload_type, data[byte_offset:message_stop]
        byte_offset = message_stop


def _read_sei_value(data: bytes, byte_offset: int) -> tuple[int, int]:
    """Return the payloadType or payloadSize at `byte_offset` in `data`, and the offset after it.

    The value is the sum of any number of ff_bytes and one last byte.
    """
    last_byte_offset = len(data) - len(data[byte_offset:].lstrip(b"\xff"))
    stop_offset = last_byte_offset + 1
    return sum(data[byte_offset:stop_offset]), stop_offset


def _pack_integer(value: int, bit_count: int) -> bytes:
    """Convert `value`, which is `bit_count` bits wide, to left-aligned big-endian bytes."""
    padding_bit_count = -bit_count % 8
    return (value << padding_bit_count).to_bytes((bit_count + padding_bit_count) // 8)
