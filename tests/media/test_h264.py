"""Tests of H.264 in which each field is a separate picture, as camcorders write it.

x264 cannot encode that, so the bitstream is written here, independently of tightcut's own code.
"""

from fractions import Fraction

import av
import pytest

from helpers.barcode_video import decode_gray_frames, render_with_cuts
from helpers.common import invoke_ffmpeg
from tightcut.media.footage_tracks import get_footage_frame_times
from tightcut.media.probe import probe_media
from tightcut.schema.footage import Footage

FRAME_RATE = 25
FRAME_COUNT = 50
START_CODE = b"\0\0\0\1"
RBSP_TRAILING_BITS = b"\x80"
# NAL unit headers, each with a nal_ref_idc of 3.
SLICE_NAL_HEADER = b"\x61"
IDR_SLICE_NAL_HEADER = b"\x65"
SPS_NAL_HEADER = b"\x67"
PPS_NAL_HEADER = b"\x68"
MAIN_PROFILE_LEVEL_3 = b"\x4d\x00\x1e"


def encode_ue(value):
    """Return the bits of the unsigned Exp-Golomb code of `value`."""
    return f"{value + 1:b}".zfill(2 * (value + 1).bit_length() - 1)


def pack_elements(elements):
    """Concatenate the bit strings `elements`, and pad them with zero bits to whole bytes."""
    bits = "".join(elements)
    bits += "0" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8)


def build_sps():
    """Return an SPS for frames of two fields, each of which is one macroblock."""
    elements = [
        encode_ue(0),  # seq_parameter_set_id
        encode_ue(0),  # log2_max_frame_num_minus4
        encode_ue(2),  # pic_order_cnt_type
        encode_ue(1),  # max_num_ref_frames
        "0",  # gaps_in_frame_num_value_allowed_flag
        encode_ue(0),  # pic_width_in_mbs_minus1
        encode_ue(0),  # pic_height_in_map_units_minus1
        "0",  # frame_mbs_only_flag
        "0",  # mb_adaptive_frame_field_flag
        "1",  # direct_8x8_inference_flag
        "00",  # frame_cropping_flag, vui_parameters_present_flag
        "1",  # rbsp_stop_one_bit
    ]
    return START_CODE + SPS_NAL_HEADER + MAIN_PROFILE_LEVEL_3 + pack_elements(elements)


def build_pps():
    """Return a PPS in which every syntax element is 0."""
    elements = [
        encode_ue(0) * 2,  # pic_parameter_set_id, seq_parameter_set_id
        "00",  # entropy_coding_mode_flag, bottom_field_pic_order_in_frame_present_flag
        encode_ue(0) * 3,  # num_slice_groups_minus1, and the sizes of both reference lists
        "000",  # weighted_pred_flag, weighted_bipred_idc
        encode_ue(0) * 3,  # pic_init_qp_minus26, pic_init_qs_minus26, chroma_qp_index_offset
        "000",  # The flags for deblocking control, constrained intra and redundant_pic_cnt
        "1",  # rbsp_stop_one_bit
    ]
    return START_CODE + PPS_NAL_HEADER + pack_elements(elements)


def build_field_picture(frame_index, *, is_bottom_field):
    """Return a field of one uncompressed macroblock, whose luma encodes `frame_index`.

    Each top field is an IDR picture, and is preceded by the parameter sets.
    """
    elements = [
        encode_ue(0),  # first_mb_in_slice
        encode_ue(7),  # slice_type: I
        encode_ue(0),  # pic_parameter_set_id
        "0000",  # frame_num
        "1",  # field_pic_flag
        "1" if is_bottom_field else "0",  # bottom_field_flag
    ]
    if is_bottom_field:
        prefix = START_CODE + SLICE_NAL_HEADER
        elements.append("0")  # adaptive_ref_pic_marking_mode_flag
    else:
        prefix = build_sps() + build_pps() + START_CODE + IDR_SLICE_NAL_HEADER
        elements.append(encode_ue(frame_index % 2))  # idr_pic_id
        elements.append("00")  # no_output_of_prior_pics_flag, long_term_reference_flag
    elements.append(encode_ue(0))  # slice_qp_delta
    elements.append(encode_ue(25))  # mb_type: I_PCM
    luma_samples = bytes([30 + 4 * frame_index] * 256)
    chroma_samples = bytes([128] * 128)
    return prefix + pack_elements(elements) + luma_samples + chroma_samples + RBSP_TRAILING_BITS


def write_field_coded_video(path):
    """Write FRAME_COUNT frames to the MPEG-TS file `path`, with one packet for each field."""
    with av.open(str(path), "w", "mpegts") as container:
        stream = container.add_mux_stream("h264", FRAME_RATE, width=16, height=32)
        for field_index in range(2 * FRAME_COUNT):
            data = build_field_picture(field_index // 2, is_bottom_field=field_index % 2 == 1)
            packet = av.Packet(data)
            packet.stream = stream
            packet.time_base = Fraction(1, 2 * FRAME_RATE)
            packet.pts = packet.dts = field_index
            container.mux(packet)


def read_mean_levels(path):
    """Return the mean gray level of each frame of the video `path`."""
    _, frames = decode_gray_frames(path)
    return [frame.mean() for frame in frames]


@pytest.mark.parametrize("suffix", [".mts", ".mp4"])
def test_field_pair_is_indexed_and_rendered_as_one_frame(tmp_path, suffix):
    transport_stream_path = tmp_path / "camcorder.mts"
    write_field_coded_video(transport_stream_path)
    path = transport_stream_path.with_suffix(suffix)
    if path != transport_stream_path:
        invoke_ffmpeg("-i", transport_stream_path, "-c", "copy", path)

    frame_times = get_footage_frame_times(Footage.from_path(path))
    output_path = render_with_cuts(path, "out.mp4", [(0.4, 1)])

    assert probe_media(path).video.frame_rate == FRAME_RATE
    assert len(frame_times) == FRAME_COUNT
    assert frame_times.duration == 2
    source_levels = read_mean_levels(path)
    expected_levels = source_levels[:10] + source_levels[25:]
    assert read_mean_levels(output_path) == pytest.approx(expected_levels, abs=2)
