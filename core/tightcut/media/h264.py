"""The H.264 syntax that is needed to index and splice a stream.

Section and table numbers, and the names of syntax elements, are those of ITU-T H.264.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from tightcut.media.nal import (
    EXTRADATA_LENGTH_PREFIX_BYTES,
    NAL_LENGTH_PREFIX_BYTES,
    BitReader,
    DecoderConfig,
    NalUnit,
    iter_nal_units,
    pack_nal_units,
    read_extradata_units,
    split_annex_b_units,
)

# Values of nal_unit_type (table 7-1).
NAL_SLICE = 1
NAL_IDR_SLICE = 5
NAL_SEI = 6
NAL_SPS = 7
NAL_PPS = 8
NAL_DELIMITER = 9  # An access unit delimiter.
_SLICE_NAL_TYPES = (NAL_SLICE, NAL_IDR_SLICE)

# Values of profile_idc (annex A).
PROFILE_BASELINE = 66
PROFILE_MAIN = 77
_PROFILE_EXTENDED = 88
PROFILE_HIGH = 100
_PROFILES_WITHOUT_CHROMA_FORMAT = (PROFILE_BASELINE, PROFILE_MAIN, _PROFILE_EXTENDED)

_NAL_HEADER_BITS = 8
_NAL_UNIT_TYPE_MASK = 0x1F
_NAL_REF_IDC_MASK = 0x60
_SPS_ID_BIT_OFFSET = 32  # After the NAL unit header, profile_idc, constraint flags and level_idc.
_CHROMA_FORMAT_444 = 3
_LOG2_MAX_OFFSET = 4  # The "minus4" of log2_max_frame_num and log2_max_pic_order_cnt_lsb.
_INITIAL_SCALE = 8  # Of lastScale in scaling_list().

# The layout of AVCDecoderConfigurationRecord (ISO/IEC 14496-15).
_CONFIGURATION_VERSION = 1
_MIN_RECORD_BYTES = 7
_LENGTH_SIZE_OFFSET = 4
_LENGTH_SIZE_MASK = 0x03
_SPS_COUNT_OFFSET = 5
_SPS_COUNT_MASK = 0x1F
_SPS_COUNT_RESERVED_BITS = 0xE0


def get_h264_nal_type(unit: NalUnit) -> int:
    """Return the nal_unit_type of `unit`."""
    return unit[0] & _NAL_UNIT_TYPE_MASK


@dataclass(frozen=True)
class AvcDecoderConfig(DecoderConfig):
    """An AVCDecoderConfigurationRecord, which is the content of an `avcC` box.

    Attributes:
        prefix_bytes: The fields before numOfSequenceParameterSets.
        suffix_bytes: The fields after the last PPS, which only some profiles have.
    """

    prefix_bytes: bytes
    suffix_bytes: bytes

    @classmethod
    def from_extradata(cls, extradata: bytes | None) -> Self | None:
        """Parse `extradata`.

        The result is None unless it is a complete record, for packets that `iter_nal_units` reads.
        """
        if not extradata or len(extradata) < _MIN_RECORD_BYTES:
            return None
        length_size = (extradata[_LENGTH_SIZE_OFFSET] & _LENGTH_SIZE_MASK) + 1
        if extradata[0] != _CONFIGURATION_VERSION or length_size != NAL_LENGTH_PREFIX_BYTES:
            return None
        try:
            sps_count = extradata[_SPS_COUNT_OFFSET] & _SPS_COUNT_MASK
            sps_units, offset = read_extradata_units(extradata, _SPS_COUNT_OFFSET + 1, sps_count)
            pps_count = extradata[offset]
            pps_units, offset = read_extradata_units(extradata, offset + 1, pps_count)
        except (ValueError, IndexError):
            return None
        if not sps_units or not pps_units:
            return None
        return cls(
            parameter_sets=(*sps_units, *pps_units),
            prefix_bytes=extradata[:_SPS_COUNT_OFFSET],
            suffix_bytes=extradata[offset:],
        )

    def get_parameter_sets(self, nal_type: int) -> list[bytes]:
        """Return the parameter sets of `nal_type`, which is NAL_SPS or NAL_PPS."""
        return [unit for unit in self.parameter_sets if get_h264_nal_type(unit) == nal_type]

    def to_extradata(self) -> bytes:
        """Return the serialized record."""
        sps_units = self.get_parameter_sets(NAL_SPS)
        pps_units = self.get_parameter_sets(NAL_PPS)
        return (
            self.prefix_bytes
            + bytes([_SPS_COUNT_RESERVED_BITS | len(sps_units)])
            + pack_nal_units(sps_units, EXTRADATA_LENGTH_PREFIX_BYTES)
            + bytes([len(pps_units)])
            + pack_nal_units(pps_units, EXTRADATA_LENGTH_PREFIX_BYTES)
            + self.suffix_bytes
        )

    def is_parameter_set(self, unit: NalUnit) -> bool:
        """Return whether `unit` is an SPS or a PPS."""
        return get_h264_nal_type(unit) in (NAL_SPS, NAL_PPS)

    def is_random_access_point(self, unit: NalUnit) -> bool:
        """Return whether `unit` is a slice of an IDR picture."""
        return get_h264_nal_type(unit) == NAL_IDR_SLICE

    def is_reference_slice(self, unit: NalUnit) -> bool:
        """Return whether `unit` is a slice with a non-zero nal_ref_idc."""
        return get_h264_nal_type(unit) in _SLICE_NAL_TYPES and bool(unit[0] & _NAL_REF_IDC_MASK)


@dataclass(frozen=True)
class SequenceParameterSet:
    """The fields of an SPS (section 7.3.2.1.1) that a spliced stream must agree with.

    Attributes:
        id: seq_parameter_set_id.
        profile: profile_idc.
        has_scaling_lists: seq_scaling_matrix_present_flag.
        frame_number_bits: The width in bits of frame_num in a slice header.
        picture_order_count_type: pic_order_cnt_type.
        picture_order_count_bits: The width in bits of pic_order_cnt_lsb in a slice header, or 0
            if slice headers have none.
        reference_frame_count: max_num_ref_frames.
        is_progressive: frame_mbs_only_flag.
        has_direct_8x8_inference: direct_8x8_inference_flag.
        geometry: pic_width_in_mbs_minus1, pic_height_in_map_units_minus1, and the left, right, top
            and bottom frame cropping offsets.
    """

    id: int
    profile: int
    has_scaling_lists: bool
    frame_number_bits: int
    picture_order_count_type: int
    picture_order_count_bits: int
    reference_frame_count: int
    is_progressive: bool
    has_direct_8x8_inference: bool
    geometry: tuple[int, ...]

    @classmethod
    def from_nal_unit(cls, unit: bytes) -> Self:
        """Parse the SPS `unit`, or raise ValueError if it is truncated."""
        reader = BitReader(unit, _SPS_ID_BIT_OFFSET)
        seq_parameter_set_id = reader.read_exp_golomb()
        profile_idc = unit[1]
        has_scaling_lists = False
        if profile_idc not in _PROFILES_WITHOUT_CHROMA_FORMAT:
            chroma_format_idc = reader.read_exp_golomb()
            if chroma_format_idc == _CHROMA_FORMAT_444:
                reader.read_flag()  # separate_colour_plane_flag
            reader.skip_exp_golomb(2)  # bit_depth_luma_minus8, bit_depth_chroma_minus8
            reader.read_flag()  # qpprime_y_zero_transform_bypass_flag
            has_scaling_lists = reader.read_flag()
            if has_scaling_lists:
                _skip_scaling_matrix(reader, chroma_format_idc)

        log2_max_frame_num = reader.read_exp_golomb() + _LOG2_MAX_OFFSET
        pic_order_cnt_type = reader.read_exp_golomb()
        log2_max_pic_order_cnt_lsb = 0
        if pic_order_cnt_type == 0:
            log2_max_pic_order_cnt_lsb = reader.read_exp_golomb() + _LOG2_MAX_OFFSET
        elif pic_order_cnt_type == 1:
            reader.read_flag()  # delta_pic_order_always_zero_flag
            reader.skip_exp_golomb(2)  # offset_for_non_ref_pic, offset_for_top_to_bottom_field
            num_ref_frames_in_pic_order_cnt_cycle = reader.read_exp_golomb()
            reader.skip_exp_golomb(num_ref_frames_in_pic_order_cnt_cycle)  # offset_for_ref_frame

        max_num_ref_frames = reader.read_exp_golomb()
        reader.read_flag()  # gaps_in_frame_num_value_allowed_flag
        pic_width_in_mbs_minus1 = reader.read_exp_golomb()
        pic_height_in_map_units_minus1 = reader.read_exp_golomb()
        frame_mbs_only_flag = reader.read_flag()
        if not frame_mbs_only_flag:
            reader.read_flag()  # mb_adaptive_frame_field_flag
        direct_8x8_inference_flag = reader.read_flag()
        frame_crop_offsets = [0, 0, 0, 0]
        if reader.read_flag():  # frame_cropping_flag
            frame_crop_offsets = [reader.read_exp_golomb() for _ in range(4)]

        return cls(
            id=seq_parameter_set_id,
            profile=profile_idc,
            has_scaling_lists=has_scaling_lists,
            frame_number_bits=log2_max_frame_num,
            picture_order_count_type=pic_order_cnt_type,
            picture_order_count_bits=log2_max_pic_order_cnt_lsb,
            reference_frame_count=max_num_ref_frames,
            is_progressive=frame_mbs_only_flag,
            has_direct_8x8_inference=direct_8x8_inference_flag,
            geometry=(pic_width_in_mbs_minus1, pic_height_in_map_units_minus1, *frame_crop_offsets),
        )


class FieldPairDetector:
    """A detector of the packets that hold the second field of a frame.

    Camcorders code the two fields of a frame as separate pictures, and demuxers return a packet
    for each of them.
    """

    def __init__(self, extradata: bytes | None) -> None:
        """Read the SPS in `extradata`, which is a configuration record or an Annex B stream."""
        config = AvcDecoderConfig.from_extradata(extradata)
        self._has_length_prefixes = config is not None
        self._has_unpaired_field = False
        self._frame_num_bits = 0  # It remains 0 unless the SPS allows field pictures.
        units = config.parameter_sets if config else split_annex_b_units(extradata or b"")
        for unit in units:
            if unit and get_h264_nal_type(unit) == NAL_SPS:
                with suppress(ValueError, IndexError):
                    sps = SequenceParameterSet.from_nal_unit(unit)
                    self._frame_num_bits = 0 if sps.is_progressive else sps.frame_number_bits

    @property
    def is_interlaced(self) -> bool:
        """Whether the stream may contain field pictures."""
        return self._frame_num_bits > 0

    def is_second_field(self, packet: memoryview) -> bool:
        """Return whether `packet` completes the frame that the previous packet started.

        Call this once for each packet, in decoding order.
        """
        if not self.is_interlaced:
            return False
        is_single_field = self._count_field_pictures(packet) == 1
        completes_frame = is_single_field and self._has_unpaired_field
        self._has_unpaired_field = is_single_field and not completes_frame
        return completes_frame

    def _count_field_pictures(self, packet: memoryview) -> int:
        """Return the number of field pictures that start in `packet`, up to any invalid data."""
        units: Iterable[NalUnit]
        if self._has_length_prefixes:
            units = iter_nal_units(packet)
        else:
            units = split_annex_b_units(bytes(packet))
        field_count = 0
        with suppress(ValueError):
            for unit in units:
                if not unit or get_h264_nal_type(unit) not in _SLICE_NAL_TYPES:
                    continue
                reader = BitReader(unit, _NAL_HEADER_BITS, is_slice=True)  # Section 7.3.3.
                first_mb_in_slice = reader.read_exp_golomb()
                reader.skip_exp_golomb(2)  # slice_type, pic_parameter_set_id
                reader.read_bits(self._frame_num_bits)  # frame_num
                field_pic_flag = reader.read_flag()
                if field_pic_flag and first_mb_in_slice == 0:
                    field_count += 1
        return field_count


def _skip_scaling_matrix(reader: BitReader, chroma_format_idc: int) -> None:
    """Advance `reader` past the 4x4 and 8x8 scaling lists of an SPS with `chroma_format_idc`."""
    list_count_8x8 = 6 if chroma_format_idc == _CHROMA_FORMAT_444 else 2
    list_sizes = [4 * 4] * 6 + [8 * 8] * list_count_8x8
    for list_size in list_sizes:
        if reader.read_flag():  # seq_scaling_list_present_flag
            _skip_scaling_list(reader, list_size)


def _skip_scaling_list(reader: BitReader, list_size: int) -> None:
    """Advance `reader` past a scaling_list() of `list_size` entries (section 7.3.2.1.1.1)."""
    next_scale = _INITIAL_SCALE
    for _ in range(list_size):
        delta_scale = reader.read_signed_exp_golomb()
        next_scale = (next_scale + delta_scale) % 256
        if next_scale == 0:  # The remaining entries are not coded.
            return
