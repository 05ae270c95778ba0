"""Joined files play in the best format among them, and the main footage is still copied."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from helpers.barcode_video import H264_OPTIONS, decode_gray_frames
from helpers.lavfi import write_noise_file
from helpers.synthetic_footage import (
    generate_modulated_noise,
    read_frame_numbers,
    write_camera_file,
)
from helpers.timelines import capture_messages, export_to_path, make_plan_with_cuts
from tightcut.media.concat import concatenate_files
from tightcut.media.join_format import (
    describe_video_conversion,
    select_rate_reference,
    select_video_format,
)
from tightcut.media.media_info import MediaInfo, VideoStreamInfo
from tightcut.media.probe import probe_media
from tightcut.schema.plan_file import read_plan
from tightcut.timelines.read import read_sequence

HEVC_OPTIONS = "-c:v libx265 -preset ultrafast -x265-params log-level=error:keyint=15"


def make_media(duration_s, width, height, frame_rate, pixel_format="yuv420p", **fields):
    """Return the properties of a video that is named after its `duration_s`."""
    rotation_degrees = fields.pop("rotation_degrees", 0)
    video = VideoStreamInfo(
        0,
        "h264",
        width,
        height,
        rotation_degrees,
        Fraction(1),
        pixel_format,
        Fraction(frame_rate),
        **fields,
    )
    return MediaInfo(Path(f"{duration_s}.mp4"), video, (), Fraction(0), duration_s, None)


MAIN_MEDIA = make_media(600, 1920, 1080, 30)


@pytest.mark.parametrize(
    ("other", "expected_format", "expected_losses"),
    [
        (make_media(1, 32, 18, 5), (1920, 1080, 30, 8), []),
        (make_media(900, 1280, 720, 60), (1920, 1080, 60, 8), []),
        (make_media(60, 3840, 2160, 24), (3840, 2160, 30, 8), []),
        (make_media(60, 2160, 3840, 30, rotation_degrees=90), (3840, 2160, 30, 8), []),
        (make_media(60, 1280, 720, 30, "yuv420p10le"), (1920, 1080, 30, 10), []),
        (make_media(900, 1920, 1080, "30000/1001"), (1920, 1080, Fraction(30000, 1001), 8), []),
        (
            make_media(5, 3840, 2160, 60, "yuv422p10le"),
            (1920, 1080, 30, 8),
            ["Reduced from 3840x2160", "Reduced from 60 fps", "Reduced from 10 to 8 bits"],
        ),
        (make_media(60, 2160, 3840, 30), (1920, 1080, 30, 8), ["Fitted between black borders"]),
        (
            make_media(60, 1920, 1080, 30, "yuv420p10le", is_hdr=True),
            (1920, 1080, 30, 8),
            ["Reduced from HDR to SDR"],
        ),
    ],
)
@pytest.mark.parametrize("step", [1, -1])
def test_select_video_format_takes_best_significant_properties_in_either_order(
    other, expected_format, expected_losses, step
):
    media_files = [other, MAIN_MEDIA][::step]

    video = select_video_format(media_files, select_rate_reference(media_files))

    size = video.get_frame_size(apply_rotation=True)
    assert (*size, video.frame_rate, video.bit_depth) == expected_format
    notes = describe_video_conversion(media_files, video)
    losses = [note for note in notes if not note.startswith("The files differ")]
    assert losses == [f"{loss}: {other.path.name}." for loss in expected_losses]


def test_render_of_joined_audio_has_best_rate_channels_and_depth(tmp_path):
    paths = [
        write_noise_file(tmp_path / "call.wav", "-ar", 8000),
        write_noise_file(tmp_path / "stereo.wav", "-ar", 22050, "-ac", 2),
        write_noise_file(tmp_path / "deep.wav", "-ar", 48000, "-c:a", "pcm_s24le"),
    ]
    plan_path = export_to_path(make_plan_with_cuts(concatenate_files(paths)), tmp_path / "p.json")

    media = probe_media(export_to_path(read_plan(plan_path), tmp_path / "out.wav"))

    (stream,) = media.audio_streams
    assert (stream.sample_rate, stream.channel_count, stream.bit_depth) == (48000, 2, 24)
    assert media.duration_s == 6


@pytest.mark.slow
def test_render_and_timeline_have_size_and_rate_of_different_files(tmp_path):
    samples = generate_modulated_noise(1, seed=1)
    paths = [
        write_camera_file(tmp_path / "poor.mp4", 1000, samples, "10"),
        write_camera_file(tmp_path / "large.mp4", 2000, samples, "25", size=(256, 144)),
        write_camera_file(tmp_path / "fast.mp4", 3000, samples, "50"),
    ]
    plan = make_plan_with_cuts(concatenate_files(paths))

    render_path = export_to_path(plan, tmp_path / "out.mp4")
    footage, _ = read_sequence(export_to_path(plan, tmp_path / "cut.xml"))
    timeline_path = export_to_path(make_plan_with_cuts(footage), tmp_path / "timeline.mp4")

    for path in (render_path, timeline_path):
        video = probe_media(path).video
        assert (video.width, video.frame_rate) == (256, 50)
        assert read_frame_numbers(path)[100:] == list(range(3000, 3050))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("main_options", "logo_options"),
    [
        (H264_OPTIONS, f"{H264_OPTIONS} -profile:v baseline"),
        (f"{H264_OPTIONS} -pix_fmt yuvj420p", "-c:v mpeg4 -q:v 2"),
        (f"{HEVC_OPTIONS} -pix_fmt yuv420p", H264_OPTIONS),
    ],
    ids=["other_header", "full_range", "hevc"],
)
def test_render_with_intro_in_other_format_copies_main_footage(
    tmp_path, main_options, logo_options
):
    logo_path = write_camera_file(
        tmp_path / "logo.mp4", 1000, generate_modulated_noise(1, seed=1), options=logo_options
    )
    main_path = write_camera_file(
        tmp_path / "main.mp4", 2000, generate_modulated_noise(4, seed=2), options=main_options
    )
    plan = make_plan_with_cuts(concatenate_files([logo_path, main_path]), (2, 2.5))

    with capture_messages() as messages:
        render_path = export_to_path(plan, tmp_path / "out.mp4")

    assert not messages
    expected_frames = [*range(1000, 1030), *range(2000, 2030), *range(2045, 2120)]
    assert read_frame_numbers(render_path) == expected_frames
    _, frames = decode_gray_frames(render_path)
    main_frames = set(map(bytes, decode_gray_frames(main_path)[1]))
    assert sum(bytes(frame) in main_frames for frame in frames) > 0.7 * len(frames[30:])
    _, logo_frames = decode_gray_frames(logo_path)
    assert np.abs(np.array(frames[:30], int) - logo_frames).mean() < 3
