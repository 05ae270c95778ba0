"""Adapts re-encoded H.264 to the source's own SPS, so that no decoder reinitializes at a splice.

x264 is configured with the source's coding tools. The remaining difference is how slices number
their pictures, so each slice header is rewritten, and refers to an added PPS. Section numbers and
the names of syntax elements are those of ITU-T H.264.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from tightcut.export.render.smart_cut.codec_adapter import (
    CodecAdapter,
    PacketRewriter,
    SmartCutUnsupportedError,
    find_unused_id,
    format_encoder_parameters,
)
from tightcut.media import h264
from tightcut.media.h264 import AvcDecoderConfig, SequenceParameterSet, get_h264_nal_type
from tightcut.media.nal import BitReader, NalUnit, encode_exp_golomb, escape_nal_unit, pack_bits

# A constant quantizer needs no lookahead. These match or beat the quality of veryfast at CRF 18.
_QP_BY_BIT_DEPTH = {8: 19, 10: 30}
_FIXED_X264_PARAMETERS = {
    "b-adapt": 0,
    "scenecut": 0,
    "deblock": 1,
    "stitchable": 1,
    "keyint": "infinite",
    "weightp": 0,
}
_HIGH_BIT_RATE_PRESET = "ultrafast"
_HIGH_BIT_RATE_PARAMETERS = {"subme": 1, "ipratio": 1.5, "pbratio": 1.5}
_LOW_BIT_RATE_PRESET = "superfast"
_LOW_BIT_RATE_PARAMETERS = {"subme": 2, "ipratio": 1.4, "pbratio": 1.3}
_MAX_B_FRAME_COUNT = 3

_PROFILE_HIGH_10 = 110
_PROFILE_HIGH_422 = 122
_SUPPORTED_PROFILES = (
    h264.PROFILE_BASELINE,
    h264.PROFILE_MAIN,
    h264.PROFILE_HIGH,
    _PROFILE_HIGH_10,
    _PROFILE_HIGH_422,
)
_BASELINE_CONSTRAINT_MASK = 0x80  # constraint_set0_flag, in the third byte of an SPS.
_NAL_HEADER_BITS = 8
_NAL_REF_IDC_MASK = 0x60
_PPS_IDS = range(256)

_SLICE_TYPE_P = 0
_SLICE_TYPE_B = 1
_SLICE_TYPE_I = 2
_SLICE_TYPE_COUNT = 5  # The values from 5 to 9 repeat those from 0 to 4.
_REFERENCE_LIST_COUNTS = {_SLICE_TYPE_P: 1, _SLICE_TYPE_B: 2, _SLICE_TYPE_I: 0}
_END_OF_LIST_MODIFICATIONS = 3
_END_OF_MARKING_OPERATIONS = 0
_DEBLOCKING_DISABLED = 1

# The list is present, its first value rises from 8 to 16, and all the others repeat that value.
_FLAT_SCALING_LIST_BITS = "1" + encode_exp_golomb(15) + encode_exp_golomb(32)
_STOP_BIT = "1"


@dataclass
class AvcCodecAdapter(CodecAdapter[AvcDecoderConfig]):
    """The codec adapter for H.264. x264's parameter sets are its SPS and its PPS, in that order."""

    encoder_name = "libx264"
    nal_header_bytes = 1
    can_drop_leading_frames = False

    def __post_init__(self) -> None:
        self._source_sps = _parse_source_sps(self.decoder_config)
        used_pps_ids = [
            BitReader(pps, _NAL_HEADER_BITS).read_exp_golomb()
            for pps in self.decoder_config.get_parameter_sets(h264.NAL_PPS)
        ]
        self._extra_pps_id = find_unused_id(used_pps_ids, _PPS_IDS)

    def build_encoder_options(self, thread_count: int) -> dict[str, str]:
        """Return options that limit x264 to the coding tools that the source's SPS allows."""
        if self.is_high_bit_rate:
            preset = _HIGH_BIT_RATE_PRESET
            preset_parameters = _HIGH_BIT_RATE_PARAMETERS
        else:
            preset = _LOW_BIT_RATE_PRESET
            preset_parameters = _LOW_BIT_RATE_PARAMETERS

        sps = self._source_sps
        allows_b_pyramid = self.reorder_depth > 1 and sps.reference_frame_count > 3
        parameters = {
            **_FIXED_X264_PARAMETERS,
            **preset_parameters,
            "qp": _QP_BY_BIT_DEPTH[self.video_stream.bit_depth],
            "dpb-size": max(1, sps.reference_frame_count),
            "8x8dct": int(sps.profile >= h264.PROFILE_HIGH),
            "bframes": self._select_b_frame_count(),
            "b-pyramid": 2 if allows_b_pyramid else 0,
        }
        constraint_flags = self.decoder_config.get_parameter_sets(h264.NAL_SPS)[0][2]
        if sps.profile == h264.PROFILE_BASELINE or constraint_flags & _BASELINE_CONSTRAINT_MASK:
            parameters["cabac"] = 0
        if sps.reference_frame_count == 0:
            parameters["keyint"] = 1
        return {"preset": preset, "x264-params": format_encoder_parameters(parameters)}

    def build_extra_parameter_sets(self, encoder_parameter_sets: list[bytes]) -> list[bytes]:
        """Return only x264's PPS, with an unused ID and a reference to the source's SPS."""
        encoder_sps = SequenceParameterSet.from_nal_unit(encoder_parameter_sets[0])
        if (
            encoder_sps.geometry != self._source_sps.geometry
            or encoder_sps.reference_frame_count != self._source_sps.reference_frame_count
        ):
            raise SmartCutUnsupportedError("its frames are padded in an unusual way")
        return [_rewrite_pps(encoder_parameter_sets[1], self._extra_pps_id, self._source_sps)]

    def create_packet_rewriter(self, encoder_parameter_sets: list[bytes]) -> PacketRewriter:
        """Return a rewriter that converts one segment's slice headers to the source's SPS."""
        pps_reader = BitReader(encoder_parameter_sets[1], _NAL_HEADER_BITS)
        pps_reader.skip_exp_golomb(2)  # pic_parameter_set_id, seq_parameter_set_id
        rewriter = _SliceRewriter(
            source_sps=self._source_sps,
            encoder_sps=SequenceParameterSet.from_nal_unit(encoder_parameter_sets[0]),
            pps_id=self._extra_pps_id,
            is_cabac=pps_reader.read_flag(),
        )
        return rewriter.rewrite_packet

    def conform_keyframe(
        self, previous_units: list[NalUnit], units: list[NalUnit]
    ) -> list[NalUnit]:
        """Return `units` with another idr_pic_id if `previous_units` has the same one.

        Two consecutive IDR pictures must have different IDs.
        """
        is_idr_slice = self.decoder_config.is_random_access_point
        previous_idr_slice = next(filter(is_idr_slice, previous_units), None)
        idr_slice = next(filter(is_idr_slice, units), None)
        if previous_idr_slice is None or idr_slice is None:
            return units
        idr_id = self._seek_to_idr_id(idr_slice).read_exp_golomb()
        if idr_id != self._seek_to_idr_id(previous_idr_slice).read_exp_golomb():
            return units

        # The new code is exactly one byte longer or shorter, so the slice data stays aligned.
        new_id = 16 * idr_id + 15 if idr_id < 15 else (idr_id + 1) // 16 - 1
        return [
            self._replace_idr_id(unit, new_id) if is_idr_slice(unit) else unit for unit in units
        ]

    def add_inline_parameter_sets(
        self, units: list[NalUnit], parameter_sets: Sequence[bytes]
    ) -> list[NalUnit]:
        """Return the `units` of a keyframe with each PPS among its `parameter_sets`.

        FFmpeg initializes Apple's VideoToolbox decoder with only the PPS of the first frame. Any
        other reaches that decoder only inside a packet.
        """
        pps_units = [unit for unit in parameter_sets if get_h264_nal_type(unit) == h264.NAL_PPS]
        # A PPS before a delimiter would belong to the previous frame (section 7.4.1.2.3).
        nal_types = list(map(get_h264_nal_type, units))
        index = nal_types.index(h264.NAL_DELIMITER) + 1 if h264.NAL_DELIMITER in nal_types else 0
        return [*units[:index], *pps_units, *units[index:]]

    def is_sei_unit(self, unit: NalUnit) -> bool:
        """Return whether `unit` is an SEI unit."""
        return get_h264_nal_type(unit) == h264.NAL_SEI

    def _select_b_frame_count(self) -> int:
        """Return the number of consecutive B-frames that the source's SPS can represent."""
        sps = self._source_sps
        allows_b_frames = (
            self.reorder_depth > 0
            and sps.reference_frame_count > 1
            and sps.has_direct_8x8_inference
            and sps.picture_order_count_bits > 0
        )
        if not allows_b_frames:
            return 0
        # A picture order count of four bits is ambiguous across three B-frames.
        return _MAX_B_FRAME_COUNT if sps.picture_order_count_bits > 4 else 1

    def _seek_to_idr_id(self, idr_slice: NalUnit) -> BitReader:
        """Return a reader of `idr_slice` that is positioned at its idr_pic_id."""
        reader = BitReader(idr_slice, _NAL_HEADER_BITS, is_slice=True)
        reader.skip_exp_golomb(3)  # first_mb_in_slice, slice_type, pic_parameter_set_id
        reader.read_bits(self._source_sps.frame_number_bits)
        return reader

    def _replace_idr_id(self, idr_slice: NalUnit, idr_id: int) -> bytes:
        reader = self._seek_to_idr_id(idr_slice)
        reader.replace_exp_golomb(idr_id)
        return reader.to_nal_unit()


class _SliceRewriter:
    """Rewrites the slice headers of one segment from `encoder_sps` to `source_sps` and `pps_id`."""

    def __init__(
        self,
        *,
        source_sps: SequenceParameterSet,
        encoder_sps: SequenceParameterSet,
        pps_id: int,
        is_cabac: bool,
    ) -> None:
        self._source_sps = source_sps
        self._encoder_sps = encoder_sps
        self._pps_id = pps_id
        self._is_cabac = is_cabac
        self._idr_frame_index = 0
        self._reference_frame_count = 0  # Since the last IDR picture. It is the next frame_num.

    def rewrite_packet(self, units: list[bytes], frame_index: int) -> list[bytes]:
        """Return the rewritten slices among `units`, the next packet in decoding order."""
        slices = [unit for unit in units if get_h264_nal_type(unit) <= h264.NAL_IDR_SLICE]
        if get_h264_nal_type(slices[0]) == h264.NAL_IDR_SLICE:
            self._idr_frame_index = frame_index
            self._reference_frame_count = 0
        frame_number = self._reference_frame_count
        order_count = 2 * (frame_index - self._idr_frame_index)  # It counts fields.
        if slices[0][0] & _NAL_REF_IDC_MASK:
            self._reference_frame_count += 1
        return [self._rewrite_slice(unit, frame_number, order_count) for unit in slices]

    def _rewrite_slice(self, unit: bytes, frame_number: int, order_count: int) -> bytes:
        """Return the slice `unit` with `frame_number` and `order_count` set (section 7.3.3)."""
        reader = BitReader(unit, _NAL_HEADER_BITS, is_slice=True)
        reader.read_exp_golomb()  # first_mb_in_slice
        slice_type = reader.read_exp_golomb() % _SLICE_TYPE_COUNT
        reader.replace_exp_golomb(self._pps_id)
        _replace_counter(
            reader,
            frame_number,
            old_bit_count=self._encoder_sps.frame_number_bits,
            new_bit_count=self._source_sps.frame_number_bits,
        )
        if get_h264_nal_type(unit) == h264.NAL_IDR_SLICE:
            reader.read_exp_golomb()  # idr_pic_id
        _replace_counter(
            reader,
            order_count,
            old_bit_count=self._encoder_sps.picture_order_count_bits,
            new_bit_count=self._source_sps.picture_order_count_bits,
        )
        if self._is_cabac:  # Its data starts at a byte boundary, after a padding of one bits.
            _skip_rest_of_slice_header(reader, unit, slice_type)
            padding_offset = reader.bit_offset
            reader.read_bits(-padding_offset % 8)
            new_padding_bit_count = -(padding_offset + reader.added_bit_count) % 8
            reader.replace_bits(padding_offset, "1" * new_padding_bit_count)
        return reader.to_nal_unit()


def _parse_source_sps(decoder_config: AvcDecoderConfig) -> SequenceParameterSet:
    """Return the SPS of `decoder_config`, or raise SmartCutUnsupportedError if it is unusable."""
    sps_units = decoder_config.get_parameter_sets(h264.NAL_SPS)
    sps = SequenceParameterSet.from_nal_unit(sps_units[0])
    if len(sps_units) > 1:
        raise SmartCutUnsupportedError("it has several sequence parameter sets")
    if not sps.is_progressive:
        raise SmartCutUnsupportedError("it is coded as interlaced")
    if sps.profile not in _SUPPORTED_PROFILES or sps.picture_order_count_type == 1:
        raise SmartCutUnsupportedError("it uses a rare form of H.264")
    return sps


def _rewrite_pps(pps: bytes, pps_id: int, source_sps: SequenceParameterSet) -> bytes:
    """Return x264's `pps` with the ID `pps_id`, for use with `source_sps` (section 7.3.2.2)."""
    reader = BitReader(pps, _NAL_HEADER_BITS)
    reader.skip_exp_golomb(2)  # pic_parameter_set_id, seq_parameter_set_id
    body_offset = reader.bit_offset
    reader.read_bits(2)  # entropy_coding_mode_flag, bottom_field_pic_order_in_frame_present_flag
    reader.skip_exp_golomb(3)  # The slice group count, and the default lengths of the two lists.
    reader.read_bits(3)  # weighted_pred_flag, weighted_bipred_idc
    reader.skip_exp_golomb(2)  # pic_init_qp_minus26, pic_init_qs_minus26
    chroma_qp_offset_bits = encode_exp_golomb(reader.read_exp_golomb())
    reader.read_bits(3)  # The flags for deblocking, constrained intra and redundant pictures.
    body_bits = reader.bit_string[body_offset : reader.bit_offset]
    tail_bits = reader.bit_string[reader.bit_offset :].rstrip("0")

    if source_sps.has_scaling_lists:  # The segments would inherit them, but x264 used flat ones.
        has_8x8_transform = tail_bits != _STOP_BIT and tail_bits[0] == "1"
        scaling_list_count = 8 if has_8x8_transform else 6
        tail_bits = (
            f"{has_8x8_transform:d}"
            + "1"  # pic_scaling_matrix_present_flag
            + _FLAT_SCALING_LIST_BITS * scaling_list_count
            + chroma_qp_offset_bits  # second_chroma_qp_index_offset
            + _STOP_BIT
        )
    header_bits = reader.bit_string[:_NAL_HEADER_BITS]
    id_bits = encode_exp_golomb(pps_id) + encode_exp_golomb(source_sps.id)
    return escape_nal_unit(pack_bits(header_bits + id_bits + body_bits + tail_bits))


def _replace_counter(
    reader: BitReader, value: int, *, old_bit_count: int, new_bit_count: int
) -> None:
    """Replace the next `old_bit_count` bits of `reader` by the low `new_bit_count` of `value`."""
    start_offset = reader.bit_offset
    reader.read_bits(old_bit_count)
    new_bits = f"{value % 2**new_bit_count:0{new_bit_count}b}" if new_bit_count else ""
    reader.replace_bits(start_offset, new_bits)


def _skip_rest_of_slice_header(reader: BitReader, unit: bytes, slice_type: int) -> None:
    """Advance `reader` from the picture order count to the end of the slice header of `unit`.

    This handles only what x264 writes with CABAC and without weighted prediction.
    """
    list_count = _REFERENCE_LIST_COUNTS[slice_type]
    if slice_type == _SLICE_TYPE_B:
        reader.read_flag()  # direct_spatial_mv_pred_flag
    if list_count > 0 and reader.read_flag():  # num_ref_idx_active_override_flag
        reader.skip_exp_golomb(list_count)
    for _ in range(list_count):
        if reader.read_flag():  # ref_pic_list_modification_flag
            while reader.read_exp_golomb() != _END_OF_LIST_MODIFICATIONS:
                reader.read_exp_golomb()

    if get_h264_nal_type(unit) == h264.NAL_IDR_SLICE:
        reader.read_bits(2)  # no_output_of_prior_pics_flag, long_term_reference_flag
    elif unit[0] & _NAL_REF_IDC_MASK and reader.read_flag():  # adaptive_ref_pic_marking_mode_flag
        while reader.read_exp_golomb() != _END_OF_MARKING_OPERATIONS:
            reader.read_exp_golomb()

    if list_count > 0:
        reader.read_exp_golomb()  # cabac_init_idc
    reader.read_exp_golomb()  # slice_qp_delta
    if reader.read_exp_golomb() != _DEBLOCKING_DISABLED:
        reader.skip_exp_golomb(2)  # slice_alpha_c0_offset_div2, slice_beta_offset_div2
