"""Test the reasons that are given when a smart cut falls back to a full encode."""

import pytest

from helpers.barcode_video import H264_OPTIONS, create_barcode_video, render_with_cuts
from helpers.timelines import capture_messages

PRORES_OPTIONS = "-c:v prores_ks -pix_fmt yuv422p10le"


@pytest.mark.parametrize(
    ("source_name", "options", "output_name", "reason"),
    [
        ("in.mp4", f"{H264_OPTIONS} -flags +ilme+ildct", "out.mp4", "it is interlaced"),
        ("in.mp4", f"{H264_OPTIONS} -pix_fmt yuv444p", "out.mp4", "its pixel format is yuv444p"),
        ("in.mp4", "-c:v mpeg4 -pix_fmt yuv420p", "out.mp4", "mpeg4 cannot be spliced"),
        ("in.mov", PRORES_OPTIONS, "out.mp4", ".mp4 files cannot hold prores"),
        ("in.mp4", H264_OPTIONS, "out.ts", "only MP4, MOV and MKV files are spliced"),
    ],
)
def test_render_of_ineligible_source_reports_reason_unless_reencode_is_set(
    tmp_path, source_name, options, output_name, reason
):
    source_path = create_barcode_video(
        tmp_path / source_name, options, duration_s=0.6, audio_track_count=0
    )
    with capture_messages() as messages:
        render_with_cuts(source_path, output_name, [(0.1, 0.2)])
        render_with_cuts(source_path, output_name, [(0.1, 0.2)], reencode=True)
    assert messages == [
        f"Every frame of {source_name} is encoded, which takes longer, because {reason}."
    ]
