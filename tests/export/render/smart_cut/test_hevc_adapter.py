"""Test that spliced HEVC conforms to hvc1, decodes in libde265, and has consistent HDR data."""

from itertools import chain

import av
import pytest

from helpers.barcode_video import create_barcode_video, render_with_cuts
from helpers.bitstreams import (
    CUT_PATTERNS,
    HDR10_MASTERING_PARAMETER,
    HEVC_OPTIONS,
    assert_decoders_agree,
    assert_no_inline_parameter_sets,
    assert_smart_cut,
    read_bitstream,
)
from helpers.common import require_shared_path
from tightcut.media import hevc
from tightcut.media.nal import unescape_nal_unit
from tightcut.media.probe import probe_media

SOURCE_OPTIONS = {
    "open_gop": HEVC_OPTIONS,
    "closed_gop": f"{HEVC_OPTIONS}:open-gop=0",
    "ten_bits": f"{HEVC_OPTIONS}:min-cu-size=8 -pix_fmt yuv420p10le",
    "no_b_frames": f"{HEVC_OPTIONS}:bframes=0:repeat-headers=1",
}
CHROMA_LOCATION_TOP_LEFT = 3
DOLBY_VISION_BOX_TYPE = b"dvvC"
DOLBY_VISION_RPU_NAL_TYPE = 62
MASTERING_DISPLAY_SEI_PREFIX = b"\x4e\x01\x89"  # The NAL header, and the payload type 137.
# The first five values of an MP4 display matrix.
ROTATION_MATRIX_PREFIX = bytes.fromhex("00000000 00010000 00000000 ffff0000 00000000")
IDENTITY_MATRIX_PREFIX = bytes.fromhex("00010000 00000000 00000000 00000000 00010000")


@pytest.mark.parametrize("cuts", CUT_PATTERNS)
@pytest.mark.parametrize("variant", SOURCE_OPTIONS)
@pytest.mark.slow
def test_smart_cut_of_hevc_is_hvc1_and_decodes_in_libde265(tmp_path, variant, cuts):
    options = SOURCE_OPTIONS[variant]
    source_path = create_barcode_video(tmp_path / "in.mp4", options, audio_track_count=0)

    output_path = render_with_cuts(source_path, "out.mov", cuts)

    assert_smart_cut(source_path, output_path, cuts)
    assert b"hvc1" in output_path.read_bytes()
    assert b"hev1" not in output_path.read_bytes()
    assert_no_inline_parameter_sets(output_path)
    output_config, _ = read_bitstream(output_path)
    coded_sizes = set(map(hevc.parse_coded_size, output_config.get_parameter_sets(hevc.NAL_SPS)))
    assert len(coded_sizes) == 1
    assert_decoders_agree(source_path, output_path)


@pytest.mark.slow
def test_smart_cut_of_hevc_keeps_level_tier_and_chroma_location(tmp_path):
    parameters = "level-idc=41:high-tier=1:vbv-maxrate=40000:vbv-bufsize=40000:chromaloc=2"
    options = f"{HEVC_OPTIONS}:{parameters}"
    source_path = create_barcode_video(tmp_path / "in.mp4", options, audio_track_count=0)

    output_path = render_with_cuts(source_path, "out.mp4")

    assert_smart_cut(source_path, output_path)
    config, _ = read_bitstream(output_path)
    sps_units = list(map(unescape_nal_unit, config.get_parameter_sets(hevc.NAL_SPS)))
    vps_units = list(map(unescape_nal_unit, config.get_parameter_sets(hevc.NAL_VPS)))
    # The first byte has the tier and the profile, and the second is 30 times the level.
    assert [(sps[3], sps[14]) for sps in sps_units] == [(0x21, 123)] * 2
    assert [(vps[6], vps[17]) for vps in vps_units] == [(0x21, 123)] * 2
    with av.open(str(output_path)) as container:
        context = container.streams.video[0].cctx
        locations = {context.chroma_sample_location for _ in container.decode(video=0)}
    assert locations == {CHROMA_LOCATION_TOP_LEFT}


@pytest.mark.parametrize("suffix", [".mov", ".mkv"])
def test_smart_cut_of_dolby_vision_removes_its_header_and_units(tmp_path, suffix):
    source_path = require_shared_path("data/video/androidx_dolbyVision-hdr.MOV")
    if suffix == ".mkv":  # A rotated source would need a full encode.
        data = source_path.read_bytes().replace(ROTATION_MATRIX_PREFIX, IDENTITY_MATRIX_PREFIX)
        source_path = tmp_path / "in.mov"
        source_path.write_bytes(data)
    assert DOLBY_VISION_BOX_TYPE in source_path.read_bytes()

    output_path = render_with_cuts(source_path, tmp_path / f"out{suffix}", [(0.1, 9)])

    assert probe_media(output_path).video.is_hdr
    assert DOLBY_VISION_BOX_TYPE not in output_path.read_bytes()
    _, packets = read_bitstream(output_path)
    assert DOLBY_VISION_RPU_NAL_TYPE not in map(hevc.get_hevc_nal_type, chain(*packets))


def test_smart_cut_of_hdr10_has_mastering_data_in_every_keyframe(tmp_path):
    options = f"{HEVC_OPTIONS}:{HDR10_MASTERING_PARAMETER}:repeat-headers=1 -pix_fmt yuv420p10le"
    source_path = create_barcode_video(tmp_path / "in.mp4", options, audio_track_count=0)

    _, packets = read_bitstream(render_with_cuts(source_path, "out.mp4"))

    keyframes = [
        units for units in packets if hevc.get_hevc_nal_type(units[-1]) in hevc.IRAP_NAL_TYPES
    ]
    assert len(keyframes) > 4
    for units in keyframes:
        assert any(unit.startswith(MASTERING_DISPLAY_SEI_PREFIX) for unit in units)
