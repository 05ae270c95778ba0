"""Test that a render keeps the source's rotation, aspect ratio, color description and HDR data."""

import struct
from fractions import Fraction

import av
import numpy as np
import pytest

from helpers.barcode_video import (
    DEFAULT_CUTS,
    H264_OPTIONS,
    assert_frame_accurate,
    create_barcode_video,
    decode_gray_frames,
    render_with_cuts,
)
from helpers.bitstreams import HDR10_MASTERING_PARAMETER
from helpers.common import invoke_ffmpeg
from helpers.tagged_media import insert_into_boxes, pack_box, render_with_notes
from tightcut.media.probe import probe_media

HLG_FILTER = "setparams=color_primaries=bt2020:color_trc=arib-std-b67:colorspace=bt2020nc"
PQ_FILTER = "setparams=color_primaries=bt2020:color_trc=smpte2084:colorspace=bt2020nc"
SAMPLE_ENTRY_BOX_TYPES = b"moov trak mdia minf stbl stsd avc1".split()
# The three ways in which frames reach a render.
RENDER_METHODS = [
    pytest.param({}, id="smart_cut"),
    pytest.param({"reencode": True}, id="direct_input"),
    pytest.param(
        {"reencode": True, "play_order": (0.3, 0)}, id="frame_pipe", marks=pytest.mark.slow
    ),
]


@pytest.fixture
def rotated_video_path(barcode_video_path, tmp_path):
    """A copy of the barcode video without audio, tagged with a rotation of 90 degrees."""
    path = tmp_path / "phone.mov"
    with av.open(str(barcode_video_path)) as source, av.open(str(path), "w") as output:
        stream = output.add_stream_from_template(source.streams.video[0], opaque=True)
        stream.set_display_rotation(90)
        for packet in source.demux(video=0):
            if packet.size:
                packet.stream = stream
                output.mux(packet)
    return path


@pytest.fixture
def immersive_video_path(barcode_video_path, tmp_path):
    """A copy of the barcode video, tagged as equirectangular with one eye above the other."""
    path = tmp_path / "sphere.mp4"
    path.write_bytes(barcode_video_path.read_bytes())
    projection = pack_box(b"proj", pack_box(b"prhd", bytes(16)) + pack_box(b"equi", bytes(20)))
    spherical_box = pack_box(b"sv3d", pack_box(b"svhd", bytes(5)) + projection)
    insert_into_boxes(
        path, SAMPLE_ENTRY_BOX_TYPES, pack_box(b"st3d", b"\0\0\0\0\1") + spherical_box
    )
    return path


def read_frame_formats(path):
    """Return the distinct combinations of pixel format, colors and rotation in `path`."""
    with av.open(str(path)) as container:
        return {
            (
                frame.format.name,
                frame.color_range,
                frame.color_primaries,
                frame.color_trc,
                frame.colorspace,
                frame.rotation,
            )
            for frame in container.decode(video=0)
        }


def read_hdr10_metadata(path):
    """Return the mastering display and the content light level of the first frame of `path`."""
    with av.open(str(path)) as container:
        side_data = next(container.decode(video=0)).side_data
        return [
            bytes(side_data["MASTERING_DISPLAY_METADATA"]),
            bytes(side_data["CONTENT_LIGHT_LEVEL"]),
        ]


@pytest.mark.parametrize("reencode", [False, True])
def test_render_to_mp4_keeps_rotation_tag(rotated_video_path, reencode):
    output_path = render_with_cuts(rotated_video_path, "out.mp4", reencode=reencode)
    assert probe_media(output_path).video.rotation_degrees == 90
    assert_frame_accurate(rotated_video_path, output_path)


def test_render_to_matroska_rotates_pixels(barcode_video_path, rotated_video_path):
    output_path = render_with_cuts(rotated_video_path, "out.mkv", [(1, 9)])

    assert probe_media(output_path).video.rotation_degrees == 0
    _, source_frames = decode_gray_frames(barcode_video_path)
    _, output_frames = decode_gray_frames(output_path)
    expected_frame = np.rot90(source_frames[0]).astype(int)
    assert np.abs(output_frames[0] - expected_frame).mean() < 4


@pytest.mark.parametrize("reencode", [False, True])
def test_render_keeps_aspect_ratio_colors_and_timecode(tmp_path, reencode):
    filters = "setsar=4/3,setparams=color_primaries=bt470bg:color_trc=smpte170m:colorspace=bt470bg"
    options = f"{H264_OPTIONS} -pix_fmt yuvj420p -vf {filters} -timecode 14:09:42;00"
    source_path = create_barcode_video(tmp_path / "camera.mov", options, frame_rate="30000/1001")

    output_path = render_with_cuts(source_path, "out.mov", reencode=reencode)

    assert read_frame_formats(output_path) == read_frame_formats(source_path)
    assert probe_media(output_path).video.pixel_aspect_ratio == Fraction(4, 3)
    assert probe_media(output_path).timecode == "14:09:42;00"


@pytest.mark.parametrize("codec", [None, "h264", "vp9"])
def test_render_of_hlg_keeps_ten_bits_and_color_tags(tmp_path, codec):
    options = f"-c:v libx265 -x265-params log-level=none -pix_fmt yuv420p10le -vf {HLG_FILTER}"
    source_path = create_barcode_video(
        tmp_path / "hlg.mp4", options, duration_s=0.5, audio_track_count=0
    )

    output_path = render_with_cuts(source_path, "out.mp4", [(0.1, 0.2)], codec=codec)

    assert read_frame_formats(output_path) == read_frame_formats(source_path)
    assert probe_media(output_path).video.is_hdr
    if codec is None:
        assert b"hvc1" in output_path.read_bytes()


@pytest.mark.parametrize("render_options", RENDER_METHODS)
def test_render_of_hdr10_keeps_mastering_metadata(tmp_path, render_options):
    x265_parameters = f"log-level=none:{HDR10_MASTERING_PARAMETER}:max-cll=1000,400"
    options = f"-c:v libx265 -x265-params {x265_parameters} -pix_fmt yuv420p10le -vf {PQ_FILTER}"
    source_path = create_barcode_video(
        tmp_path / "pq.mp4", options, duration_s=0.5, audio_track_count=0
    )

    output_path = render_with_cuts(source_path, "out.mp4", [(0, 0.2)], **render_options)

    assert read_hdr10_metadata(output_path) == read_hdr10_metadata(source_path)
    assert read_frame_formats(output_path) == read_frame_formats(source_path)


@pytest.mark.parametrize(
    "suffix",
    [
        ".mp4",
        pytest.param(".mov", marks=pytest.mark.slow),
        pytest.param(".mkv", marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize("render_options", RENDER_METHODS)
def test_render_keeps_projection_and_stereo_layout(immersive_video_path, suffix, render_options):
    output_path = render_with_cuts(immersive_video_path, f"out{suffix}", **render_options)

    assert {"SPHERICAL", "STEREO3D"} <= probe_media(output_path).video.side_data_types
    play_order = render_options.get("play_order", ())
    assert_frame_accurate(immersive_video_path, output_path, play_order=play_order)


def test_render_reports_projection_that_its_format_cannot_hold(immersive_video_path):
    _, notes = render_with_notes(immersive_video_path, "out.ts", [(0.3, 9)])
    assert "as .ts cannot hold it: the 360° or 3D layout." in notes


@pytest.mark.parametrize("render_options", RENDER_METHODS)
def test_render_hides_margins_that_container_crops(rotated_video_path, render_options):
    """The aperture is 40 by 20 pixels, and its center is left of the frame's."""
    aperture = struct.pack(">8i", 40, 1, 20, 1, -10, 1, 0, 1)
    insert_into_boxes(rotated_video_path, SAMPLE_ENTRY_BOX_TYPES, pack_box(b"clap", aperture))
    suffix = ".mkv" if render_options else ".mov"  # Matroska needs rotated pixels.

    output_path = render_with_cuts(rotated_video_path, f"out{suffix}", [(0.3, 9)], **render_options)

    def decode_displayed_frame(path):
        image_path = path.with_suffix(".png")
        invoke_ffmpeg("-i", path, "-frames", 1, image_path)
        return decode_gray_frames(image_path)[1][0].astype(int)

    displayed_frame = decode_displayed_frame(output_path)
    assert displayed_frame.shape == (40, 20)
    assert np.abs(displayed_frame - decode_displayed_frame(rotated_video_path)).mean() < 4


@pytest.mark.parametrize("reencode", [False, True])
def test_render_has_no_position_log_or_closed_captions_in_its_frames(
    barcode_video_path, tmp_path, reencode
):
    position_message = b"\5\x18" + b"u" * 16 + b"MDPM5991"
    caption_message = b"\4\x0e\xb5\x001GA94\3\x41\xff\xfcHi\xff"
    sei_unit = b"\6" + position_message + caption_message + b"\x80"
    source_path = tmp_path / "camcorder.mp4"
    with av.open(str(barcode_video_path)) as source, av.open(str(source_path), "w") as output:
        stream = output.add_stream_from_template(source.streams.video[0], opaque=True)
        for packet in filter(lambda packet: packet.size, source.demux(video=0)):
            new_packet = av.Packet(len(sei_unit).to_bytes(4) + sei_unit + bytes(packet))
            new_packet.stream = stream
            for name in ("pts", "dts", "duration", "time_base", "is_keyframe"):
                setattr(new_packet, name, getattr(packet, name))
            output.mux(new_packet)

    output_path, notes = render_with_notes(source_path, "out.mp4", DEFAULT_CUTS, reencode=reencode)

    assert_frame_accurate(source_path, output_path)
    assert b"MDPM" not in output_path.read_bytes()
    assert b"GA94" not in output_path.read_bytes()
    assert notes == "Not copied to out.mp4: the closed captions inside the video."
