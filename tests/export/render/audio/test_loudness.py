"""--loudness reaches its target without clipping, as FFmpeg's own meter measures it."""

import re
import subprocess

import pytest

from helpers.barcode_video import decode_audio_tracks, measure_audio_offset_ms, render_with_cuts
from helpers.common import EXAMPLE_VIDEO_PATH, invoke_ffmpeg
from helpers.lavfi import write_lavfi_file
from tightcut.media.ffmpeg import find_ffmpeg_path


def measure_loudness_and_peak(path):
    """Return the integrated loudness of `path` in LUFS, and its true peak in decibels."""
    command = [find_ffmpeg_path(), "-i", path, "-af", "ebur128=peak=true", "-f", "null", "-"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return [float(re.findall(rf"{label}: +(\S+)", log)[-1]) for label in ("I", "Peak")]


@pytest.mark.parametrize(
    "peak_expression",
    [pytest.param("0", id="steady"), pytest.param("0.9*lt(mod(t\\,0.5)\\,0.002)", id="peaks")],
)
def test_loudness_of_low_level_audio_reaches_target_without_clipping(tmp_path, peak_expression):
    filter_graph = f"aevalsrc=(0.03+{peak_expression})*sin(3000*t):d=4"
    source_path = write_lavfi_file(tmp_path / "quiet.wav", filter_graph)

    output_path = render_with_cuts(source_path, "out.wav", [(1, 1.5)], loudness=-14)

    loudness_lufs, peak_db = measure_loudness_and_peak(output_path)
    assert loudness_lufs == pytest.approx(-14, abs=0.5)
    assert peak_db < -1


@pytest.mark.parametrize("suffix", [".mp3", ".m4a", ".opus"])
@pytest.mark.parametrize("target_lufs", [-16, -12])
def test_loudness_with_lossy_codec_keeps_peaks_below_ceiling(tmp_path, suffix, target_lufs):
    source_path = tmp_path / "talk.m4a"
    invoke_ffmpeg("-i", EXAMPLE_VIDEO_PATH, "-t", 12, "-vn", "-af", "treble=12", source_path)

    output_path = render_with_cuts(source_path, f"out{suffix}", [(5, 6)], loudness=target_lufs)

    loudness_lufs, peak_db = measure_loudness_and_peak(output_path)
    assert loudness_lufs == pytest.approx(target_lufs, abs=0.6)
    assert peak_db <= -1.5


def test_loudness_does_not_delay_audio(barcode_video_path, tmp_path):
    output_path = render_with_cuts(
        barcode_video_path, tmp_path / "out.mp4", [(0.99, 1.99)], loudness=-9
    )

    (source,) = decode_audio_tracks(barcode_video_path, 0)
    (output,) = decode_audio_tracks(output_path, 0)
    assert abs(measure_audio_offset_ms(source, 2.5, output, 1.5, 0.1)) < 0.2


def test_loudness_of_silence_leaves_it_silent(tmp_path):
    source_path = write_lavfi_file(tmp_path / "silence.wav", "anullsrc=d=1")

    output_path = render_with_cuts(source_path, "out.wav", [], loudness=-14)

    assert not decode_audio_tracks(output_path)[0].any()
