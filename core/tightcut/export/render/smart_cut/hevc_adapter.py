"""Adapts re-encoded HEVC by storing its parameter sets beside the source's, under unused IDs."""

from dataclasses import dataclass

from tightcut.export.render.smart_cut.codec_adapter import (
    CodecAdapter,
    PacketRewriter,
    find_unused_id,
    format_encoder_parameters,
)
from tightcut.media import hevc
from tightcut.media.hevc import HevcDecoderConfig, get_hevc_nal_type
from tightcut.media.nal import BitReader, NalUnit

_QP = 21  # It matches or beats the quality of veryfast at CRF 20.
_FIXED_X265_PARAMETERS = {
    "b-adapt": 0,
    "scenecut": 0,
    "rc-lookahead": 4,
    "open-gop": 0,
    "keyint": -1,
    "info": 0,
    "log-level": "none",
    # These three shorten the search for each block. A finer keyframe more than makes up for that.
    "psy-rd": 0,
    "max-merge": 1,
    "temporal-mvp": 0,
    "ipratio": 1.7,
}
_MAX_B_FRAME_COUNT = 3
_DEFAULT_MIN_BLOCK_SIZE_PX = 16
_SMALL_MIN_BLOCK_SIZE_PX = 8

_NAL_HEADER_BITS = 16
_VPS_IDS = range(16)
_SPS_IDS = range(16)
# Their codes are exactly one byte longer than that of x265's ID 0, so slice data stays aligned.
_PPS_IDS = range(15, 31)
_DOLBY_VISION_NAL_TYPES = (62, 63)


@dataclass
class HevcCodecAdapter(CodecAdapter[HevcDecoderConfig]):
    """The codec adapter for HEVC. x265's parameter sets are its VPS, SPS and PPS, in that order."""

    encoder_name = "libx265"
    nal_header_bytes = 2
    can_drop_leading_frames = True

    def __post_init__(self) -> None:
        self._source_sps = self.decoder_config.get_parameter_sets(hevc.NAL_SPS)[0]
        self._extra_vps_id = self._find_unused_id(hevc.NAL_VPS, _VPS_IDS)
        self._extra_sps_id = self._find_unused_id(hevc.NAL_SPS, _SPS_IDS)
        self._extra_pps_id = self._find_unused_id(hevc.NAL_PPS, _PPS_IDS)

    def build_encoder_options(self, thread_count: int) -> dict[str, str]:
        """Return options that give x265 the source's coded size and `thread_count` threads."""
        parameters = {
            **_FIXED_X265_PARAMETERS,
            "qp": _QP,
            "bframes": _MAX_B_FRAME_COUNT if self.reorder_depth > 0 else 0,
            "b-pyramid": int(self.reorder_depth > 1),
            "min-cu-size": self._select_min_block_size(),
            "frame-threads": thread_count,
            "pools": "none",  # With a thread pool, the PPS would depend on the thread count.
        }
        return {"preset": "ultrafast", "x265-params": format_encoder_parameters(parameters)}

    def build_extra_parameter_sets(self, encoder_parameter_sets: list[bytes]) -> list[bytes]:
        """Return all three of `encoder_parameter_sets`, with IDs that the source does not use.

        They declare the source's profile, tier and level, because a hardware decoder derives the
        size of its picture buffer from the level, and is reconfigured when that changes.
        """
        vps, sps, pps = encoder_parameter_sets
        vps = hevc.copy_profile_tier_level(self._source_sps, vps)
        sps = hevc.copy_profile_tier_level(self._source_sps, sps)
        sps_reader = hevc.seek_to_sps_id(_replace_vps_id(sps, self._extra_vps_id))
        sps_reader.replace_exp_golomb(self._extra_sps_id)
        pps_reader = BitReader(pps, _NAL_HEADER_BITS)
        pps_reader.replace_exp_golomb(self._extra_pps_id)
        pps_reader.replace_exp_golomb(self._extra_sps_id)
        return [
            _replace_vps_id(vps, self._extra_vps_id),
            sps_reader.to_nal_unit(),
            pps_reader.to_nal_unit(),
        ]

    def create_packet_rewriter(self, encoder_parameter_sets: list[bytes]) -> PacketRewriter:
        """Return a rewriter that keeps only slices, and makes them refer to the added PPS."""
        return self._rewrite_packet

    def conform_keyframe(
        self, previous_units: list[NalUnit], units: list[NalUnit]
    ) -> list[NalUnit]:
        """Return `units` with each CRA slice changed to a BLA slice.

        A CRA picture would continue the picture order count of `previous_units`. A BLA resets it.
        """
        bla_header_byte = bytes([hevc.NAL_BLA_N_LP << 1])
        return [
            bla_header_byte + unit[1:] if get_hevc_nal_type(unit) == hevc.NAL_CRA else unit
            for unit in units
        ]

    def is_sei_unit(self, unit: NalUnit) -> bool:
        """Return whether `unit` is a prefix SEI unit."""
        return get_hevc_nal_type(unit) == hevc.NAL_SEI

    def should_keep_unit(self, unit: NalUnit) -> bool:
        """Return whether `unit` stays in its packet, which Dolby Vision data never does.

        Re-encoded frames have none. If no frame has any, players show the HLG or HDR10 base layer.
        """
        if get_hevc_nal_type(unit) in _DOLBY_VISION_NAL_TYPES:
            return False
        return super().should_keep_unit(unit)

    def _find_unused_id(self, nal_type: int, candidate_ids: range) -> int:
        """Return the lowest of `candidate_ids` that no source parameter set of `nal_type` has."""
        parameter_sets = self.decoder_config.get_parameter_sets(nal_type)
        return find_unused_id(map(hevc.parse_parameter_set_id, parameter_sets), candidate_ids)

    def _select_min_block_size(self) -> int:
        """Return the minimum coding block size in pixels that keeps the source's coded size.

        The encoder pads each frame to a multiple of this size.
        """
        coded_size = hevc.parse_coded_size(self._source_sps)
        if all(length % _DEFAULT_MIN_BLOCK_SIZE_PX == 0 for length in coded_size):
            return _DEFAULT_MIN_BLOCK_SIZE_PX
        return _SMALL_MIN_BLOCK_SIZE_PX

    def _rewrite_packet(self, units: list[bytes], frame_index: int) -> list[bytes]:
        slices = [unit for unit in units if get_hevc_nal_type(unit) < hevc.NAL_VPS]
        return [_replace_slice_pps_id(unit, self._extra_pps_id) for unit in slices]


def _replace_vps_id(parameter_set: bytes, vps_id: int) -> bytes:
    """Return the VPS or SPS `parameter_set` with `vps_id` in the four bits after its header."""
    first_payload_byte = (vps_id << 4) | (parameter_set[2] & 0x0F)
    return parameter_set[:2] + bytes([first_payload_byte]) + parameter_set[3:]


def _replace_slice_pps_id(unit: bytes, pps_id: int) -> bytes:
    """Return the slice `unit` with `pps_id` as its slice_pic_parameter_set_id."""
    pps_id_offset = _NAL_HEADER_BITS + 1  # first_slice_segment_in_pic_flag
    if get_hevc_nal_type(unit) in hevc.IRAP_NAL_TYPES:
        pps_id_offset += 1  # no_output_of_prior_pics_flag
    reader = BitReader(unit, pps_id_offset, is_slice=True)
    reader.replace_exp_golomb(pps_id)
    return reader.to_nal_unit()
