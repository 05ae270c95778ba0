"""Test the scaling, the color conversion and the punch-in of a full encode."""

import av
import numpy as np

from helpers.barcode_video import (
    H264_OPTIONS,
    HEIGHT_PX,
    WIDTH_PX,
    create_barcode_video,
    decode_gray_frames,
    render_with_cuts,
)
from helpers.common import invoke_ffmpeg


def test_full_encode_of_rgb_with_odd_size_writes_even_yuv_of_same_color(tmp_path):
    source_path = tmp_path / "screen.mov"
    green_video = "color=0x20c040:s=66x50:d=0.4,format=rgb24,crop=65:49"
    invoke_ffmpeg("-f", "lavfi", "-i", green_video, "-c:v", "qtrle", source_path)

    output_path = render_with_cuts(source_path, "out.mp4", [(0.1, 0.2)])

    with av.open(str(output_path)) as container:
        frame = next(container.decode(video=0))
    assert (frame.format.name, frame.width, frame.height) == ("yuv420p", 66, 50)
    np.testing.assert_allclose(frame.to_ndarray(format="rgb24")[9, 9], [0x20, 0xC0, 0x40], atol=4)


def test_render_of_source_with_changing_size_keeps_initial_size(tmp_path):
    options = f"{H264_OPTIONS} -bf 0"
    small_path = create_barcode_video(tmp_path / "a.ts", options, duration_s=2, audio_track_count=0)
    large_path = create_barcode_video(
        tmp_path / "b.ts", f"{options} -ss 2 -s 256x144", audio_track_count=0
    )
    source_path = tmp_path / "call.mkv"
    invoke_ffmpeg("-i", f"concat:{small_path}|{large_path}", "-c", "copy", source_path)

    _, frames = decode_gray_frames(render_with_cuts(source_path, "out.mkv", [(0.49, 2.49)]))

    assert [frame.shape for frame in frames] == [(HEIGHT_PX, WIDTH_PX)] * 60


def test_render_with_punch_in_zooms_every_second_shot(barcode_video_path, tmp_path):
    cuts = [(1.09, 1.19), (2.29, 2.39), (2.59, 2.69)]
    plain_path = render_with_cuts(barcode_video_path, tmp_path / "plain.mp4", cuts)
    zoomed_path = render_with_cuts(barcode_video_path, tmp_path / "zoomed.mp4", cuts, punch_in=True)

    _, plain_frames = decode_gray_frames(plain_path)
    _, zoomed_frames = decode_gray_frames(zoomed_path)
    zoom_states = [
        np.abs(plain_frame.astype(int) - zoomed_frame).mean() > 6
        for plain_frame, zoomed_frame in zip(plain_frames, zoomed_frames, strict=True)
    ]
    # The third segment is too short to be a shot of its own, so the fourth continues it.
    assert zoom_states == [False] * 33 + [True] * 33 + [False] * 45
