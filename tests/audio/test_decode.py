"""Tests of audio decoding: resampling, format changes and irregular timestamps."""

from fractions import Fraction

import av
import numpy as np
import pytest

from helpers.lavfi import write_lavfi_file
from tightcut.audio.decode import decode_audio_blocks
from tightcut.media.probe import probe_media

SAMPLE_RATE_HZ = 48000
SAMPLES_PER_MS = SAMPLE_RATE_HZ // 1000
PACKET_COUNT = 100
PACKET_DURATION_MS = 20
TONE_PCM = (8000 * np.sin(np.arange(2 * SAMPLE_RATE_HZ) / 20)).astype(np.int16)
TONE_SAMPLES = TONE_PCM / 32768


def decode_samples(path, sample_rate=None):
    """Return the first audio stream of `path` at `sample_rate`, with a row for each channel."""
    media = probe_media(path)
    blocks = decode_audio_blocks(media, media.audio_streams[0], sample_rate)
    return np.concatenate(list(blocks), axis=1)


def write_tone_packets(path, delays_ms):
    """Write TONE_PCM to `path`, with each packet's timestamp late by its entry in `delays_ms`."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("pcm_s16le", SAMPLE_RATE_HZ, layout="mono")
        for packet_index, packet_pcm in enumerate(TONE_PCM.reshape(PACKET_COUNT, -1)):
            packet = av.Packet(packet_pcm.tobytes())
            packet.stream = stream
            packet.time_base = Fraction(1, 1000)
            packet.pts = packet.dts = PACKET_DURATION_MS * packet_index + delays_ms[packet_index]
            container.mux(packet)
    return path


def test_decode_with_resampling_keeps_last_samples(tmp_path):
    path = write_lavfi_file(tmp_path / "tone.wav", "sine=d=1:r=44100")
    assert decode_samples(path, 16000).shape == (1, 16000)


def test_decode_with_change_of_sample_rate_and_layout_keeps_duration_and_pitch(tmp_path):
    stereo_path = write_lavfi_file(tmp_path / "stereo.mp2", "sine=f=500:d=1:r=48000", "-ac", 2)
    mono_path = write_lavfi_file(tmp_path / "mono.mp2", "sine=f=500:d=1:r=32000", "-ac", 1)
    path = tmp_path / "both.mp2"
    path.write_bytes(stereo_path.read_bytes() + mono_path.read_bytes())

    samples = decode_samples(path, 16000)[0]

    assert len(samples) / 16000 == pytest.approx(2, abs=0.08)
    for half_second in (samples[4000:12000], samples[20000:28000]):
        peak_frequency_hz = 2 * np.abs(np.fft.rfft(half_second)).argmax()
        assert peak_frequency_hz == 500


def test_decode_with_timestamp_jitter_changes_no_sample(tmp_path):
    delays_ms = [0, 7, -6, 3, -8] * (PACKET_COUNT // 5)
    delays_ms[-1] = 0
    path = write_tone_packets(tmp_path / "browser.mkv", delays_ms)

    assert np.array_equal(decode_samples(path)[0], TONE_SAMPLES)


def test_decode_with_timestamp_gap_inserts_silence(tmp_path):
    path = write_tone_packets(tmp_path / "gap.mkv", [0] * 50 + [300] * 50)

    expected_samples = np.insert(TONE_SAMPLES, SAMPLE_RATE_HZ, np.zeros(300 * SAMPLES_PER_MS))
    assert np.array_equal(decode_samples(path)[0], expected_samples)


def test_decode_with_clock_drift_follows_timestamps_without_clicks(tmp_path):
    delays_ms = [packet_index // 10 for packet_index in range(PACKET_COUNT)]
    path = write_tone_packets(tmp_path / "drift.mkv", delays_ms)

    samples = decode_samples(path)[0]

    expected_sample_count = len(TONE_SAMPLES) + delays_ms[-1] * SAMPLES_PER_MS
    assert len(samples) == pytest.approx(expected_sample_count, abs=2 * SAMPLES_PER_MS)
    assert np.abs(np.diff(samples)).max() < 1.1 * np.abs(np.diff(TONE_SAMPLES)).max()
