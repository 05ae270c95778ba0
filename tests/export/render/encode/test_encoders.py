"""Test the encoder and the ffmpeg options that --codec and --quality select."""

from itertools import pairwise

import pytest

from helpers.barcode_video import (
    H264_OPTIONS,
    assert_frame_accurate,
    create_barcode_video,
    render_with_cuts,
)
from tightcut.errors import InvalidOptionError, MissingDependencyError
from tightcut.export.composition import create_composition
from tightcut.export.render.encode import encoders, full
from tightcut.media.ffmpeg import FfmpegExecutable
from tightcut.media.probe import probe_media
from tightcut.schema.footage import Footage
from tightcut.schema.plan import Plan
from tightcut.schema.settings import OutputSettings


class CommandCaptured(Exception):
    """Stops an encode just before ffmpeg would start. Its argument is the command."""


@pytest.fixture
def capture_ffmpeg_options(monkeypatch, tmp_path):
    """A function that returns the options of a full encode's command, without running it.

    It takes the source, an encoder that ffmpeg appears to have, and fields of OutputSettings.
    """

    def raise_command(node, executable_path, flags, *_):
        raise CommandCaptured(node.compile([executable_path, *flags]))

    def capture(source_path, encoder_name, **options):
        executable = FfmpegExecutable("ffmpeg", frozenset([encoder_name]), has_libass=False)
        monkeypatch.setattr(encoders, "iter_ffmpeg_executables", lambda: [executable])
        monkeypatch.setattr(full, "run_ffmpeg", raise_command)
        composition = create_composition(Plan(footage=Footage.from_path(source_path)))
        settings = OutputSettings(codec=encoder_name, **options)
        with (
            pytest.raises(CommandCaptured) as captured,
            full.open_full_encode(composition, tmp_path / "out.mp4", settings),
        ):
            pass
        (command,) = captured.value.args
        return {name: value for name, value in pairwise(command) if name.startswith("-")}

    return capture


@pytest.mark.parametrize(
    ("codec_option", "suffix", "expected_codec"),
    [
        ("H.265", ".mkv", "hevc"),
        ("prores", ".mov", "prores"),
        pytest.param("av1", ".mp4", "av1", marks=pytest.mark.slow),
        pytest.param("av1", ".webm", "av1", marks=pytest.mark.slow),
        pytest.param("libvpx-vp9", ".mp4", "vp9", marks=pytest.mark.slow),
        pytest.param("prores", ".mkv", "prores", marks=pytest.mark.slow),
        pytest.param("hevc", ".ts", "hevc", marks=pytest.mark.slow),
    ],
)
def test_render_with_codec_option_writes_that_codec(
    barcode_video_path, tmp_path, codec_option, suffix, expected_codec
):
    output_path = tmp_path / f"out{suffix}"
    render_with_cuts(barcode_video_path, output_path, codec=codec_option)
    assert probe_media(output_path).video.codec == expected_codec
    assert_frame_accurate(barcode_video_path, output_path)


def test_render_with_lower_crf_writes_larger_file(barcode_video_path, tmp_path):
    low_crf_path = render_with_cuts(barcode_video_path, tmp_path / "5.mp4", quality=5)
    high_crf_path = render_with_cuts(barcode_video_path, tmp_path / "40.mp4", quality=40)
    assert low_crf_path.stat().st_size > high_crf_path.stat().st_size * 1.3


@pytest.mark.parametrize(
    ("output_name", "options", "error_class", "message_pattern"),
    [
        ("out.mp4", {"codec": "gif"}, InvalidOptionError, '"gif" is not a codec'),
        ("out.webm", {"codec": "h264"}, InvalidOptionError, "cannot hold h264"),
        ("out.mp4", {"codec": "h264_imaginary"}, MissingDependencyError, "h264_imaginary"),
        ("out.mp4", {"quality": 60}, InvalidOptionError, "--quality .* 51.* 60"),
    ],
)
def test_render_with_unusable_encoder_option_raises_and_writes_nothing(
    barcode_video_path, tmp_path, output_name, options, error_class, message_pattern
):
    with pytest.raises(error_class, match=message_pattern):
        render_with_cuts(barcode_video_path, tmp_path / output_name, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("encoder_name", "quality", "expected_cq"),
    [
        ("h264_nvenc", None, "18"),
        ("hevc_nvenc", None, "20"),
        ("av1_nvenc", 30, "30"),
        ("h264_nvenc", 0, "1"),  # For NVENC, 0 means automatic.
    ],
)
def test_nvenc_command_uses_constant_quality_without_bit_rate_target(
    capture_ffmpeg_options, barcode_video_path, encoder_name, quality, expected_cq
):
    options = capture_ffmpeg_options(barcode_video_path, encoder_name, quality=quality)
    assert options["-c:v"] == encoder_name
    assert options["-rc"] == "vbr"
    assert options["-cq"] == expected_cq
    assert options["-b:v"] == "0"
    assert "-crf" not in options
    assert "-vaapi_device" not in options
    assert "hwupload" not in options["-filter_complex"]


@pytest.mark.parametrize(
    ("encoder_name", "quality", "expected_quality"),
    [("h264_vaapi", None, "18"), ("hevc_vaapi", 25, "25"), ("h264_vaapi", 0, "1")],
)
def test_vaapi_command_opens_device_and_uploads_frames_last(
    capture_ffmpeg_options, barcode_video_path, encoder_name, quality, expected_quality
):
    options = capture_ffmpeg_options(
        barcode_video_path, encoder_name, quality=quality, punch_in=True
    )
    assert options["-c:v"] == encoder_name
    assert options["-vaapi_device"] == "/dev/dri/renderD128"
    assert options["-global_quality:v"] == expected_quality
    assert "-crf" not in options
    last_filter = options["-filter_complex"].split(";")[-1]
    assert last_filter.endswith(f"hwupload{options['-map']}")


@pytest.mark.parametrize("encoder_name", ["hevc_nvenc", "hevc_vaapi"])
@pytest.mark.parametrize(
    ("source_format", "expected_format"), [("yuv420p", "nv12"), ("yuv420p10le", "p010le")]
)
def test_hardware_encoder_command_converts_to_semiplanar_format_of_source_bit_depth(
    capture_ffmpeg_options, tmp_path, encoder_name, source_format, expected_format
):
    source_options = f"{H264_OPTIONS} -pix_fmt {source_format}"
    source_path = create_barcode_video(
        tmp_path / "in.mp4", source_options, duration_s=0.2, audio_track_count=0
    )
    options = capture_ffmpeg_options(source_path, encoder_name)
    assert f"]format={expected_format}[" in options["-filter_complex"]


@pytest.mark.parametrize(
    ("encoder_name", "option", "expected_value"),
    [
        ("h264_amf", "-qp_p", "30"),
        ("av1_amf", "-qp_i", "120"),
        ("av1_amf", "-qp_p", "120"),
        ("av1_vaapi", "-global_quality:v", "120"),
        ("vp9_vaapi", "-global_quality:v", "120"),
    ],
)
def test_hardware_encoder_command_scales_quality_to_quantizer_range(
    capture_ffmpeg_options, barcode_video_path, encoder_name, option, expected_value
):
    options = capture_ffmpeg_options(barcode_video_path, encoder_name, quality=30)
    assert options[option] == expected_value


@pytest.mark.parametrize(
    ("transfer", "expected_format"), [("bt709", "nv12"), ("arib-std-b67", "p010le")]
)
def test_hardware_h264_command_has_ten_bits_only_for_hdr(
    capture_ffmpeg_options, tmp_path, transfer, expected_format
):
    source_options = f"{H264_OPTIONS} -pix_fmt yuv420p10le -vf setparams=color_trc={transfer}"
    source_path = create_barcode_video(
        tmp_path / "in.mp4", source_options, duration_s=0.2, audio_track_count=0
    )
    options = capture_ffmpeg_options(source_path, "h264_nvenc")
    assert f"]format={expected_format}[" in options["-filter_complex"]
