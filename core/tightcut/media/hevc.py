"""The HEVC syntax that is needed to index and splice a stream.

Section and table numbers, and the names of syntax elements, are those of ITU-T H.265.
"""

from dataclasses import dataclass
from itertools import groupby
from typing import Self

from tightcut.media.nal import (
    EXTRADATA_LENGTH_PREFIX_BYTES,
    NAL_LENGTH_PREFIX_BYTES,
    BitReader,
    DecoderConfig,
    NalUnit,
    pack_nal_units,
    read_extradata_units,
)

# Values of nal_unit_type (table 7-1). Those below NAL_VPS are VCL units, which hold slices.
NAL_BLA_N_LP = 18
NAL_CRA = 21
NAL_VPS = 32
NAL_SPS = 33
NAL_PPS = 34
NAL_SEI = 39  # PREFIX_SEI_NUT
IRAP_NAL_TYPES = range(16, 22)
_SUB_LAYER_NON_REFERENCE_NAL_TYPES = range(0, 16, 2)
_PARAMETER_SET_NAL_TYPES = frozenset({NAL_VPS, NAL_SPS, NAL_PPS})

_NAL_HEADER_BYTES = 2
_NAL_HEADER_BITS = 8 * _NAL_HEADER_BYTES
_TEMPORAL_ID_PLUS1_MASK = 0x07

# The layout of profile_tier_level() (section 7.3.3).
_PROFILE_BIT_OFFSETS = {NAL_VPS: 48, NAL_SPS: 24}  # From the start of the NAL unit.
_PROFILE_BITS = 88
_LEVEL_BITS = 8
_SUB_LAYER_FLAG_PAIR_COUNT = 8  # Reserved bits pad the sub-layers' flags to this many pairs.

# The layout of HEVCDecoderConfigurationRecord (ISO/IEC 14496-15).
_CONFIGURATION_VERSION = 1
_LENGTH_SIZE_OFFSET = 21
_LENGTH_SIZE_MASK = 0x03
_ARRAY_COUNT_OFFSET = 22
_ARRAY_HEADER_BYTES = 3  # One for array_completeness and NAL_unit_type, and two for numNalus.
_ARRAY_COMPLETENESS_BIT = 0x80


def get_hevc_nal_type(unit: NalUnit) -> int:
    """Return the nal_unit_type of `unit`."""
    return unit[0] >> 1


@dataclass(frozen=True)
class HevcDecoderConfig(DecoderConfig):
    """An HEVCDecoderConfigurationRecord, which is the content of an `hvcC` box.

    Attributes:
        prefix_bytes: The fields before numOfArrays.
        sei_units: The NAL units that are not parameter sets, such as the SEI units of HDR10.
    """

    prefix_bytes: bytes
    sei_units: tuple[bytes, ...]

    @classmethod
    def from_extradata(cls, extradata: bytes | None) -> Self | None:
        """Parse `extradata`.

        The result is None unless it is a complete record, for packets that `iter_nal_units` reads.
        """
        if not extradata or len(extradata) <= _ARRAY_COUNT_OFFSET:
            return None
        length_size = (extradata[_LENGTH_SIZE_OFFSET] & _LENGTH_SIZE_MASK) + 1
        if extradata[0] != _CONFIGURATION_VERSION or length_size != NAL_LENGTH_PREFIX_BYTES:
            return None
        try:
            units = _read_nal_unit_arrays(extradata)
        except ValueError:
            return None
        parameter_sets = tuple(
            unit for unit in units if get_hevc_nal_type(unit) in _PARAMETER_SET_NAL_TYPES
        )
        if set(map(get_hevc_nal_type, parameter_sets)) != _PARAMETER_SET_NAL_TYPES:
            return None
        return cls(
            parameter_sets=parameter_sets,
            prefix_bytes=extradata[:_ARRAY_COUNT_OFFSET],
            sei_units=tuple(unit for unit in units if unit not in parameter_sets),
        )

    def get_parameter_sets(self, nal_type: int) -> list[bytes]:
        """Return the parameter sets of `nal_type`, which is NAL_VPS, NAL_SPS or NAL_PPS."""
        return [unit for unit in self.parameter_sets if get_hevc_nal_type(unit) == nal_type]

    def to_extradata(self) -> bytes:
        """Return the serialized record.

        As the `hvc1` sample entry requires, it declares that there are no in-band parameter sets.
        """
        sorted_units = sorted(self.parameter_sets + self.sei_units, key=get_hevc_nal_type)
        arrays = [
            _pack_nal_unit_array(nal_type, list(units))
            for nal_type, units in groupby(sorted_units, key=get_hevc_nal_type)
        ]
        return self.prefix_bytes + bytes([len(arrays)]) + b"".join(arrays)

    def is_parameter_set(self, unit: NalUnit) -> bool:
        """Return whether `unit` is a VPS, an SPS or a PPS."""
        return get_hevc_nal_type(unit) in _PARAMETER_SET_NAL_TYPES

    def is_random_access_point(self, unit: NalUnit) -> bool:
        """Return whether `unit` is a slice segment of an IRAP picture."""
        return get_hevc_nal_type(unit) in IRAP_NAL_TYPES

    def is_reference_slice(self, unit: NalUnit) -> bool:
        """Return whether `unit` is a slice segment from which other pictures may be predicted."""
        nal_type = get_hevc_nal_type(unit)
        if nal_type not in _SUB_LAYER_NON_REFERENCE_NAL_TYPES:
            return nal_type < NAL_VPS
        # A sub-layer non-reference picture can still be a reference for a higher sub-layer.
        sps = self.get_parameter_sets(NAL_SPS)[0]
        sps_max_sub_layers_minus1 = (sps[_NAL_HEADER_BYTES] >> 1) & 0x07
        temporal_id = (unit[1] & _TEMPORAL_ID_PLUS1_MASK) - 1
        return temporal_id != sps_max_sub_layers_minus1

    def is_undeclared_unit(self, unit: NalUnit) -> bool:
        """Return whether `unit` is an unlisted parameter set, or is not in the base layer.

        A second layer holds an alpha channel, or the other view of a stereoscopic video.
        """
        if len(unit) < _NAL_HEADER_BYTES:
            return True
        nuh_layer_id = ((unit[0] & 1) << 5) | (unit[1] >> 3)
        return nuh_layer_id != 0 or super().is_undeclared_unit(unit)


def seek_to_sps_id(unit: bytes) -> BitReader:
    """Return a reader of the SPS `unit` whose next element is sps_seq_parameter_set_id."""
    reader = BitReader(unit, _NAL_HEADER_BITS)
    reader.read_bits(4)  # sps_video_parameter_set_id
    sps_max_sub_layers_minus1 = reader.read_bits(3)
    reader.read_flag()  # sps_temporal_id_nesting_flag
    _skip_profile_tier_level(reader, sps_max_sub_layers_minus1)
    return reader


def parse_coded_size(unit: bytes) -> tuple[int, int]:
    """Return the width and height in luma samples, before cropping, from the SPS `unit`.

    The chroma format must not be 4:4:4, which has a separate_colour_plane_flag before the size.
    """
    reader = seek_to_sps_id(unit)
    reader.skip_exp_golomb(2)  # sps_seq_parameter_set_id, chroma_format_idc
    pic_width_in_luma_samples = reader.read_exp_golomb()
    pic_height_in_luma_samples = reader.read_exp_golomb()
    return pic_width_in_luma_samples, pic_height_in_luma_samples


def copy_profile_tier_level(source_sps: bytes, unit: bytes) -> bytes:
    """Return the VPS or SPS `unit` with the general profile, tier and level of `source_sps`."""
    bit_count = _PROFILE_BITS + _LEVEL_BITS
    value = BitReader(source_sps, _PROFILE_BIT_OFFSETS[NAL_SPS]).read_bits(bit_count)
    start_offset = _PROFILE_BIT_OFFSETS[get_hevc_nal_type(unit)]
    reader = BitReader(unit, start_offset + bit_count)
    reader.replace_bits(start_offset, f"{value:0{bit_count}b}")
    return reader.to_nal_unit()


def parse_parameter_set_id(unit: bytes) -> int:
    """Return the ID of `unit`, which is a VPS, an SPS or a PPS."""
    nal_type = get_hevc_nal_type(unit)
    if nal_type == NAL_VPS:
        return unit[_NAL_HEADER_BYTES] >> 4  # vps_video_parameter_set_id
    if nal_type == NAL_SPS:
        return seek_to_sps_id(unit).read_exp_golomb()
    return BitReader(unit, _NAL_HEADER_BITS).read_exp_golomb()  # pps_pic_parameter_set_id


def _skip_profile_tier_level(reader: BitReader, max_sub_layers_minus1: int) -> None:
    """Advance `reader` past a profile_tier_level() for `max_sub_layers_minus1` (section 7.3.3)."""
    reader.read_bits(_PROFILE_BITS + _LEVEL_BITS)  # The general profile, tier and level.
    sub_layer_bit_count = 0
    for _ in range(max_sub_layers_minus1):
        if reader.read_flag():  # sub_layer_profile_present_flag
            sub_layer_bit_count += _PROFILE_BITS
        if reader.read_flag():  # sub_layer_level_present_flag
            sub_layer_bit_count += _LEVEL_BITS
    if max_sub_layers_minus1 > 0:
        reserved_pair_count = _SUB_LAYER_FLAG_PAIR_COUNT - max_sub_layers_minus1
        reader.read_bits(2 * reserved_pair_count)  # reserved_zero_2bits
    reader.read_bits(sub_layer_bit_count)


def _read_nal_unit_arrays(extradata: bytes) -> list[bytes]:
    """Return the NAL units of all arrays in `extradata`, or raise ValueError if it is truncated."""
    units = []
    offset = _ARRAY_COUNT_OFFSET + 1
    for _ in range(extradata[_ARRAY_COUNT_OFFSET]):
        units_offset = offset + _ARRAY_HEADER_BYTES
        unit_count = int.from_bytes(extradata[offset + 1 : units_offset])
        array_units, offset = read_extradata_units(extradata, units_offset, unit_count)
        units += array_units
    return units


def _pack_nal_unit_array(nal_type: int, units: list[bytes]) -> bytes:
    """Return the array of a configuration record that lists `units`, which all have `nal_type`."""
    type_byte = nal_type
    if nal_type in _PARAMETER_SET_NAL_TYPES:
        type_byte |= _ARRAY_COMPLETENESS_BIT
    array_header = bytes([type_byte]) + len(units).to_bytes(2)
    return array_header + pack_nal_units(units, EXTRADATA_LENGTH_PREFIX_BYTES)
