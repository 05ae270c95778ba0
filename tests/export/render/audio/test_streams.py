"""A render keeps the sample rate, channels and name of each audio stream where it can."""

import wave

import av
import numpy as np
import pytest

from helpers.barcode_video import H264_OPTIONS, create_barcode_video, render_with_cuts
from helpers.common import invoke_ffmpeg
from helpers.lavfi import write_lavfi_file
from tightcut.media.probe import probe_media

SAMPLE_RATE_HZ = 48_000
TONE_AMPLITUDE = 400  # In 16-bit samples.


def write_tone_channels(path, frequencies_hz):
    """Write a one-second WAV file with an unnamed channel for each of `frequencies_hz`."""
    times_s = np.arange(SAMPLE_RATE_HZ)[:, None] / SAMPLE_RATE_HZ
    samples = TONE_AMPLITUDE * np.sin(2 * np.pi * times_s * frequencies_hz)
    with wave.open(str(path), "wb") as file:
        file.setparams((len(frequencies_hz), 2, SAMPLE_RATE_HZ, 0, "NONE", ""))
        file.writeframes(samples.astype("<i2").tobytes())
    return path


def detect_tones(path, frequencies_hz):
    """Return whether each of `frequencies_hz` (rows) plays in each channel (columns) of `path`."""
    raw_path = path.with_name("samples.raw")
    invoke_ffmpeg("-guess_layout_max", 0, "-i", path, "-f", "f32le", raw_path)
    channel_count = probe_media(path).audio_streams[0].channel_count
    samples = np.fromfile(raw_path, "f4").reshape(-1, channel_count)[12_000:36_000]
    amplitudes = np.abs(np.fft.rfft(samples, axis=0)) / (len(samples) / 2)
    bin_indices = frequencies_hz // 2  # Half a second gives bins of 2 Hz.
    return amplitudes[bin_indices] > TONE_AMPLITUDE / 2 / 2**15


def test_render_of_two_streams_keeps_rates_layouts_and_names(tmp_path):
    options = (
        f"{H264_OPTIONS} -ac:a:0 6 -ar:a:1 22050 "
        "-metadata:s:a:1 language=deu -metadata:s:a:1 title=Mic"
    )
    source_path = create_barcode_video(tmp_path / "game.mkv", options, audio_track_count=2)

    output_path = render_with_cuts(source_path, "out.mkv")

    with av.open(str(output_path)) as container:
        game, voice = container.streams.audio
        assert (game.cctx.rate, game.cctx.channels) == (48000, 6)
        assert (voice.cctx.rate, voice.cctx.channels) == (22050, 1)
        assert voice.language == "deu"
        assert voice.metadata["title"] == "Mic"


@pytest.mark.parametrize(
    ("channel_count", "sample_rate", "suffix", "expected_format"),
    [
        (6, 48000, ".opus", (6, 48000)),
        (6, 48000, ".m4a", (6, 48000)),
        (6, 96000, ".mp3", (2, 48000)),
        (3, 48000, ".m4a", (3, 48000)),
        (8, 48000, ".flac", (8, 48000)),
        (10, 48000, ".wav", (10, 48000)),
        (1, 8000, ".mp3", (1, 8000)),
        (1, 8000, ".m4a", (1, 8000)),
        (2, 44100, ".opus", (2, 48000)),
    ],
)
def test_render_keeps_channel_count_and_rate_if_codec_supports_them(
    tmp_path, channel_count, sample_rate, suffix, expected_format
):
    expressions = "|".join(["0.1*sin(2000*t)"] * channel_count)
    filter_graph = f"aevalsrc={expressions}:s={sample_rate}:d=0.6"
    source_path = write_lavfi_file(tmp_path / "in.wav", filter_graph)

    output_path = render_with_cuts(source_path, f"out{suffix}", [(0.1, 0.2)])

    (stream,) = probe_media(output_path).audio_streams
    assert (stream.channel_count, stream.sample_rate) == expected_format


@pytest.mark.slow
@pytest.mark.parametrize("channel_count", [3, 4, 6, 8, 10, 60])
@pytest.mark.parametrize(
    ("suffix", "max_channel_count"),
    [(".wav", 64), (".flac", 8), (".m4a", 8), (".opus", 64), (".mp3", 2)],
)
def test_render_of_discrete_channels_keeps_them_separate_or_mixes_all(
    tmp_path, channel_count, suffix, max_channel_count
):
    frequencies_hz = 400 + 100 * np.arange(channel_count)
    source_path = write_tone_channels(tmp_path / "take.wav", frequencies_hz)

    output_path = render_with_cuts(source_path, f"out{suffix}", [(0.1, 0.2)])

    is_audible = detect_tones(output_path, frequencies_hz)
    if channel_count <= max_channel_count:
        assert np.array_equal(is_audible, np.eye(channel_count))
    else:
        assert is_audible.all()
