"""Test that spliced H.264 conforms to the standard, and that OpenH264 decodes it."""

from dataclasses import replace
from itertools import pairwise

import av
import pytest

from helpers.barcode_video import H264_OPTIONS, create_barcode_video, render_with_cuts
from helpers.bitstreams import (
    CUT_PATTERNS,
    assert_decoders_agree,
    assert_smart_cut,
    read_bitstream,
)
from helpers.common import invoke_ffmpeg
from tightcut.media import h264
from tightcut.media.nal import BitReader, encode_exp_golomb, split_annex_b_units

EXTRA_SOURCE_OPTIONS = {
    "high_profile": "",
    "high_bit_rate": "-crf 2",
    "main_profile_without_b_frames": "-profile:v main -bf 0",
    "baseline_profile": "-profile:v baseline",
    "sixteen_references": "-refs 16 -bf 5",
    "one_b_frame": "-bf 1",
    "inline_parameter_sets": "-x264-params repeat-headers=1:sps-id=3",
    "all_keyframes": "-g 1",
}


def read_idr_id(unit, sps):
    """Return the idr_pic_id of the slice `unit` under `sps`, or None if it is no IDR slice."""
    if h264.get_h264_nal_type(unit) != h264.NAL_IDR_SLICE:
        return None
    reader = BitReader(unit, 8, is_slice=True)
    reader.skip_exp_golomb(3)  # first_mb_in_slice, slice_type, pic_parameter_set_id
    reader.read_bits(h264.SequenceParameterSet.from_nal_unit(sps).frame_number_bits)
    return reader.read_exp_golomb()


def add_sps_scaling_lists(annex_b_path):
    """Give the SPS of the raw H.264 stream in `annex_b_path` eight lists of the value 40."""
    data = annex_b_path.read_bytes()
    sps = split_annex_b_units(data)[0]
    reader = BitReader(sps, 32)
    reader.skip_exp_golomb(4)  # The ID, the chroma format and the two bit depths.
    reader.read_flag()  # qpprime_y_zero_transform_bypass_flag
    matrix_flag_offset = reader.bit_offset
    reader.read_flag()  # seq_scaling_matrix_present_flag
    scaling_list_bits = "1" + encode_exp_golomb(63) + encode_exp_golomb(80)
    reader.replace_bits(matrix_flag_offset, "1" + scaling_list_bits * 8)
    annex_b_path.write_bytes(data.replace(sps, reader.to_nal_unit()))


def decode_with_extradata(path, extradata):
    """Return the pixels of each frame of `path`, from a decoder whose header is `extradata`."""
    decoder = av.CodecContext.create("h264", "r")
    decoder.extradata = extradata
    with av.open(str(path)) as container:
        frames = [frame for packet in container.demux(video=0) for frame in decoder.decode(packet)]
    return [frame.to_ndarray().tobytes() for frame in frames]


@pytest.mark.parametrize("generation_count", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_smart_cut_of_h264_decodes_with_only_one_pps_in_header(tmp_path, generation_count):
    """FFmpeg initializes VideoToolbox in this way. The second render has three PPS."""
    options = f"{H264_OPTIONS} -x264-params aud=1"
    path = create_barcode_video(tmp_path / "in.mp4", options, audio_track_count=0)
    for generation in range(generation_count):
        path = render_with_cuts(path, f"{generation}.mp4", [(0.2, 0.3), (2.1, 2.2)])
    config, packets = read_bitstream(path)
    sps, *pps_units = config.parameter_sets
    expected_frames = decode_with_extradata(path, config.to_extradata())

    assert len(pps_units) == generation_count + 1
    assert len(expected_frames) == len(packets)
    type_pairs = {
        pair for units in packets for pair in pairwise(map(h264.get_h264_nal_type, units))
    }
    assert (h264.NAL_DELIMITER, h264.NAL_PPS) in type_pairs
    assert (h264.NAL_PPS, h264.NAL_DELIMITER) not in type_pairs
    for pps in pps_units:
        extradata = replace(config, parameter_sets=(sps, pps)).to_extradata()
        assert decode_with_extradata(path, extradata) == expected_frames


@pytest.mark.parametrize("cuts", CUT_PATTERNS)
@pytest.mark.parametrize("variant", EXTRA_SOURCE_OPTIONS)
def test_smart_cut_of_h264_keeps_one_sps_and_decodes_in_openh264(tmp_path, variant, cuts):
    options = f"{H264_OPTIONS} {EXTRA_SOURCE_OPTIONS[variant]}"
    source_path = create_barcode_video(tmp_path / "in.mp4", options, audio_track_count=0)
    source_config, _ = read_bitstream(source_path)
    (source_sps,) = source_config.get_parameter_sets(h264.NAL_SPS)

    output_path = render_with_cuts(source_path, "out.mp4", cuts)

    assert_smart_cut(source_path, output_path, cuts)
    output_config, packets = read_bitstream(output_path)
    assert output_config.get_parameter_sets(h264.NAL_SPS) == [source_sps]
    for units in packets:
        inline_sets = set(filter(output_config.is_parameter_set, units))
        assert inline_sets <= set(output_config.get_parameter_sets(h264.NAL_PPS))
        assert bool(inline_sets) == output_config.is_random_access_point(units[-1])
    idr_ids = [read_idr_id(units[-1], source_sps) for units in packets]
    assert all(idr_id is None or idr_id != next_id for idr_id, next_id in pairwise(idr_ids))
    assert_decoders_agree(source_path, output_path)


def test_reencoded_segments_do_not_inherit_scaling_lists_from_sps(tmp_path):
    """Cameras store scaling lists in the SPS.

    x264 stores its own in the PPS, where they override the added ones, so the source stays valid.
    """
    options = f"{H264_OPTIONS} -bf 0 -x264-params cqm=jvt"
    annex_b_path = create_barcode_video(tmp_path / "in.h264", options, audio_track_count=0)
    add_sps_scaling_lists(annex_b_path)
    source_path = tmp_path / "in.mp4"
    invoke_ffmpeg("-r", 30, "-i", annex_b_path, "-c", "copy", source_path)
    source_config, _ = read_bitstream(source_path)
    source_sps = h264.SequenceParameterSet.from_nal_unit(source_config.parameter_sets[0])
    assert source_sps.has_scaling_lists

    assert_smart_cut(source_path, render_with_cuts(source_path, "out.mp4"))
