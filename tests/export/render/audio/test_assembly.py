"""Rendered audio is cut on exact samples, without clicks, and its tracks are summed."""

import numpy as np
import pytest

from helpers.barcode_video import (
    ANALYSIS_SAMPLE_RATE_HZ,
    create_barcode_video,
    decode_audio_tracks,
    measure_audio_offset_ms,
    render_with_cuts,
)
from helpers.lavfi import write_lavfi_file, write_noise_file
from tightcut.media.probe import probe_media

AUDIO_SUFFIXES = [".wav", ".flac", ".mp3", ".m4a", ".opus", ".ogg", ".aac", ".aiff"]
AAC_PRIMING_MS = 1024 / 44.1


@pytest.mark.parametrize("suffix", AUDIO_SUFFIXES)
def test_render_of_audio_file_cuts_on_exact_samples(tmp_path, suffix):
    source_path = write_noise_file(tmp_path / f"talk{suffix}")

    output_path = render_with_cuts(source_path, f"out{suffix}", [(0.5, 1.2345)])

    (source,) = decode_audio_tracks(source_path)
    (output,) = decode_audio_tracks(output_path)
    # A raw AAC stream cannot mark its priming samples.
    expected_offset_ms = AAC_PRIMING_MS if suffix == ".aac" else 0
    for source_start_s, output_start_s in [(0.3, 0.3), (1.5, 0.7655)]:
        offset_ms = measure_audio_offset_ms(source, source_start_s, output, output_start_s, 0.1)
        assert offset_ms == pytest.approx(expected_offset_ms, abs=0.2)
    removed_s = (len(source) - len(output)) / ANALYSIS_SAMPLE_RATE_HZ
    max_padding_s = 0.05 if suffix in (".aac", ".m4a") else 0.001
    assert removed_s == pytest.approx(0.7345, abs=max_padding_s)


@pytest.mark.parametrize("codec", ["pcm_s16le", "pcm_s24le", "pcm_f32le"])
def test_render_of_pcm_keeps_samples_away_from_edit_point(tmp_path, codec):
    source_path = write_noise_file(tmp_path / "talk.wav", "-c:a", codec)

    output_path = render_with_cuts(source_path, "out.wav", [(0.5, 1)])

    assert probe_media(output_path).audio_streams[0].codec == codec
    (source,) = decode_audio_tracks(source_path, sample_rate=44100)
    (output,) = decode_audio_tracks(output_path, sample_rate=44100)
    assert np.array_equal(output[:21800], source[:21800])
    assert np.array_equal(output[22300:], source[44350:])


def test_render_of_steady_tone_has_no_click_at_edit_points(tmp_path):
    source_path = write_lavfi_file(tmp_path / "tone.wav", "sine=f=313:d=3:r=48000")
    cuts = [(0.2 + index * 0.271, 0.3 + index * 0.2733) for index in range(10)]

    output_path = render_with_cuts(source_path, "out.wav", cuts)

    (source,) = decode_audio_tracks(source_path, sample_rate=48000)
    (output,) = decode_audio_tracks(output_path, sample_rate=48000)
    assert np.abs(np.diff(output)).max() < 1.05 * np.abs(np.diff(source)).max()


def test_render_to_single_stream_container_sums_all_streams(tmp_path):
    source_path = create_barcode_video(tmp_path / "game.mp4", audio_track_count=2)

    output_path = render_with_cuts(source_path, "out.wav", [(0.99, 1.99)])

    (output,) = decode_audio_tracks(output_path)
    for source in decode_audio_tracks(source_path, 0):
        assert abs(measure_audio_offset_ms(source, 2.5, output, 1.5, 0.5)) < 0.2
