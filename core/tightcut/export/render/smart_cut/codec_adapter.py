"""The interface between the smart cut and a codec whose frames depend on each other."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from tightcut.media.media_info import VideoStreamInfo
from tightcut.media.nal import DecoderConfig, NalUnit, escape_nal_unit, iter_sei_messages

# Is called for each packet of one re-encoded segment, in decoding order, with the packet's NAL
# units and the index of its frame in the segment. Returns the units to store.
PacketRewriter = Callable[[list[bytes], int], list[bytes]]

_HDR_SEI_PAYLOAD_TYPES = (
    137,  # Mastering display color volume.
    144,  # Content light level.
    147,  # Alternative transfer characteristics.
    148,  # Ambient viewing environment.
)
_REGISTERED_DATA_PAYLOAD_TYPE = 4
_UNREGISTERED_DATA_PAYLOAD_TYPE = 5
_CLOSED_CAPTION_PREFIX = b"\xb5\x00\x31GA94\x03"  # Of ATSC A/53.
_X264_VERSION_PREFIX = b"x264 - core"  # Decoders read it, to work around the bugs of old versions.
_RBSP_TRAILING_BITS = b"\x80"


class SmartCutUnsupportedError(Exception):
    """The video cannot be copied, so the renderer falls back to a full encode.

    The message completes the sentence "Every frame of NAME is encoded, because ...".
    """


@dataclass
class CodecAdapter[Config: DecoderConfig](ABC):
    """Makes re-encoded segments compatible with the packets that are copied from the source.

    Worker threads share an adapter, so it computes all of its state when it is constructed.
    Construction raises SmartCutUnsupportedError if the source cannot be spliced, and ValueError
    or IndexError if its parameter sets are malformed.

    Attributes:
        decoder_config: The source's parameter sets.
        video_stream: The size, frame rate and format of the source.
        reorder_depth: The source's reorder depth in frames, which no segment may exceed.
        is_high_bit_rate: Whether the source has a high bit rate. Such video is slow to encode,
            and larger segments add little to its size, so the encoder may favor speed.
        encoder_name: FFmpeg's name for the encoder of the segments.
        nal_header_bytes: The size of the header of a NAL unit.
        can_drop_leading_frames: Whether the frames that are decoded after a keyframe, but shown
            before it, can be omitted.
    """

    decoder_config: Config
    video_stream: VideoStreamInfo
    reorder_depth: int
    is_high_bit_rate: bool

    encoder_name: ClassVar[str]
    nal_header_bytes: ClassVar[int]
    can_drop_leading_frames: ClassVar[bool]

    @abstractmethod
    def build_encoder_options(self, thread_count: int) -> dict[str, str]:
        """Return the options for an encoder with `thread_count` threads.

        A decoder that was initialized for the source must need nothing more for its output.
        """

    @abstractmethod
    def build_extra_parameter_sets(self, encoder_parameter_sets: list[bytes]) -> list[bytes]:
        """Return the parameter sets, made from `encoder_parameter_sets`, to add to the source's."""

    @abstractmethod
    def create_packet_rewriter(self, encoder_parameter_sets: list[bytes]) -> PacketRewriter:
        """Return a rewriter that makes one segment's slices use the extra parameter sets."""

    @abstractmethod
    def conform_keyframe(
        self, previous_units: list[NalUnit], units: list[NalUnit]
    ) -> list[NalUnit]:
        """Return the `units` of a keyframe, modified to follow `previous_units` at a splice."""

    @abstractmethod
    def is_sei_unit(self, unit: NalUnit) -> bool:
        """Return whether `unit` is an SEI unit that precedes the slices of its frame."""

    def should_keep_unit(self, unit: NalUnit) -> bool:
        """Return whether `unit` stays in its packet.

        The extradata has all the parameter sets, and `add_inline_parameter_sets` repeats those
        that a decoder also needs in packets.
        """
        return not self.decoder_config.is_parameter_set(unit)

    def filter_units(self, units: Iterable[NalUnit]) -> list[NalUnit]:
        """Return the `units` that stay in their packet, without private SEI messages."""
        kept_units: list[NalUnit] = []
        for unit in filter(self.should_keep_unit, units):
            messages = (
                list(iter_sei_messages(unit, self.nal_header_bytes))
                if self.is_sei_unit(unit)
                else []
            )
            public_messages = [
                message
                for payload_type, message in messages
                if not _is_private_message(payload_type, message)
            ]
            if len(public_messages) == len(messages):
                kept_units.append(unit)
            elif public_messages:
                kept_units.append(self._pack_sei_unit(unit, b"".join(public_messages)))
        return kept_units

    def add_inline_parameter_sets(
        self, units: list[NalUnit], parameter_sets: Sequence[bytes]
    ) -> list[NalUnit]:
        """Return the `units` of a keyframe with those of its `parameter_sets` that belong in it.

        By default none does, because strict players accept parameter sets only in the extradata.
        """
        return units

    def extract_hdr_sei_units(self, keyframe_units: Iterable[NalUnit]) -> list[bytes]:
        """Return an SEI unit for each HDR message in the source's `keyframe_units`.

        Each re-encoded keyframe must repeat them, or the brightness may jump at a splice.
        """
        hdr_units = []
        for unit in filter(self.is_sei_unit, keyframe_units):
            for payload_type, message in iter_sei_messages(unit, self.nal_header_bytes):
                if payload_type in _HDR_SEI_PAYLOAD_TYPES:
                    hdr_units.append(self._pack_sei_unit(unit, message))
        return hdr_units

    def _pack_sei_unit(self, source_unit: NalUnit, messages: bytes) -> bytes:
        """Return an SEI unit with the header of `source_unit`, and with only `messages`."""
        nal_header = bytes(source_unit[: self.nal_header_bytes])
        return escape_nal_unit(nal_header + messages + _RBSP_TRAILING_BITS)


def format_encoder_parameters(parameters: Mapping[str, object]) -> str:
    """Return `parameters` in the syntax of the options x264-params and x265-params."""
    return ":".join(f"{name}={value}" for name, value in parameters.items())


def find_unused_id(used_ids: Iterable[int], candidate_ids: range) -> int:
    """Return the lowest of `candidate_ids` that is not among the parameter sets' `used_ids`."""
    unused_ids = set(candidate_ids).difference(used_ids)
    if not unused_ids:
        raise SmartCutUnsupportedError("it has too many parameter sets")
    return min(unused_ids)


def _is_private_message(payload_type: int, message: bytes) -> bool:
    """Return whether the SEI `message` of `payload_type` may have a location or a cut word.

    Camcorders log their position as unregistered data. Closed captions lag behind the speech.
    """
    if payload_type == _UNREGISTERED_DATA_PAYLOAD_TYPE:
        return _X264_VERSION_PREFIX not in message
    return payload_type == _REGISTERED_DATA_PAYLOAD_TYPE and _CLOSED_CAPTION_PREFIX in message
