"""Synthetic files of a shoot with several cameras, with a distinct barcode in every frame."""

import subprocess
import wave
from fractions import Fraction

import numpy as np

from helpers.barcode_video import (
    ANALYSIS_SAMPLE_RATE_HZ,
    H264_OPTIONS,
    HEIGHT_PX,
    WIDTH_PX,
    build_raw_input_arguments,
    decode_audio_tracks,
    decode_gray_frames,
    draw_barcode_rows,
    measure_audio_offset_ms,
    read_barcode,
)
from helpers.common import invoke_ffmpeg, require_program
from tightcut.schema.transcript import Word

FOOTAGE_SAMPLE_RATE_HZ = 16_000

_GAIN_CHANGES_PER_SECOND = 5
_LOW_PASS_LENGTH_SAMPLES = 5
_WORD_DURATION_S = 0.2
_WORD_INTERVAL_S = 0.25
_MELT_TIMEOUT_S = 30


def generate_modulated_noise(duration_s, seed):
    """Return `duration_s` seconds of noise from `seed`, with an envelope that sync can match."""
    rng = np.random.default_rng(seed)
    gain_count = int(duration_s * _GAIN_CHANGES_PER_SECOND) + 1
    gains = 0.15 + rng.random(gain_count) ** 4
    envelope = np.repeat(gains, FOOTAGE_SAMPLE_RATE_HZ // _GAIN_CHANGES_PER_SECOND)
    low_pass_kernel = np.ones(_LOW_PASS_LENGTH_SAMPLES) / _LOW_PASS_LENGTH_SAMPLES
    noise = np.convolve(rng.standard_normal(len(envelope)), low_pass_kernel, "same")
    return (0.3 * envelope * noise)[: round(duration_s * FOOTAGE_SAMPLE_RATE_HZ)]


def write_multichannel_wav(path, *channels):
    """Write the float samples of `channels` to `path` as 16-bit PCM, and return `path`."""
    pcm_samples = (np.stack(channels, axis=1) * 32767).astype("<i2")
    with wave.open(str(path), "wb") as wav_file:
        wav_file.setnchannels(len(channels))
        wav_file.setsampwidth(pcm_samples.itemsize)
        wav_file.setframerate(FOOTAGE_SAMPLE_RATE_HZ)
        wav_file.writeframes(pcm_samples.tobytes())
    return path


def write_camera_file(
    path,
    first_frame_number,
    samples,
    frame_rate="30",
    options=H264_OPTIONS,
    size=(WIDTH_PX, HEIGHT_PX),
):
    """Write a video with the audio `samples` and their duration to `path`, and return `path`.

    Its barcodes count from `first_frame_number`. `options` are ffmpeg's output options, and
    `size` is the width and the height in pixels.
    """
    width_px, height_px = size
    frame_count = round(len(samples) / FOOTAGE_SAMPLE_RATE_HZ * Fraction(frame_rate))
    rows = draw_barcode_rows(first_frame_number + np.arange(frame_count), width_px)
    raw_path = path.with_name(f"{path.name}.gray")
    np.repeat(rows[:, None], height_px, axis=1).tofile(raw_path)
    wav_path = write_multichannel_wav(path.with_name(f"{path.name}.wav"), samples)

    video_input = build_raw_input_arguments(raw_path, size, frame_rate)
    audio_options = ["-ar", 48_000, "-aac_coder", "fast"]
    invoke_ffmpeg(*video_input, "-i", wav_path, *audio_options, *options.split(), path)
    raw_path.unlink()
    wav_path.unlink()
    return path


def read_frame_numbers(path):
    """Return the number that each frame of `path` shows."""
    _, frames = decode_gray_frames(path)
    return [read_barcode(frame) for frame in frames]


def measure_max_offset_ms(path, reference_samples, time_pairs, duration_s=0.1):
    """Return the largest offset in milliseconds between `path` and `reference_samples`.

    Each of `time_pairs` is a time in the reference, and the time at which `path` should play the
    following `duration_s` seconds of it.
    """
    origin_s = 0
    if path.suffix != ".wav":
        frame_times_s, _ = decode_gray_frames(path)
        origin_s = frame_times_s[0]
    output_samples = decode_audio_tracks(path, origin_s)[0]

    decimation = FOOTAGE_SAMPLE_RATE_HZ // ANALYSIS_SAMPLE_RATE_HZ
    sample_count = len(reference_samples) // decimation * decimation
    expected_samples = reference_samples[:sample_count].reshape(-1, decimation).mean(axis=1)
    offsets_ms = [
        measure_audio_offset_ms(expected_samples, reference_s, output_samples, output_s, duration_s)
        for reference_s, output_s in time_pairs
    ]
    return max(map(abs, offsets_ms))


def make_turn_words(*turns):
    """Return evenly spaced words that fill `turns`, each a (speaker, start_s, end_s) tuple."""
    words = []
    for speaker, turn_start_s, turn_end_s in turns:
        # The extra millisecond includes a word that ends exactly with the turn.
        start_limit_s = turn_end_s - (_WORD_DURATION_S - 0.001)
        for start_s in np.arange(turn_start_s, start_limit_s, _WORD_INTERVAL_S).tolist():
            end_s = start_s + _WORD_DURATION_S
            words.append(Word("word", round(start_s, 3), round(end_s, 3), speaker))
    return tuple(words)


def render_with_melt(mlt_path, max_attempts=3):
    """Render the MLT file `mlt_path` losslessly with melt, and return the output path.

    On a busy machine, melt sometimes waits for a consumer that has already ended. So a timeout
    is retried, up to `max_attempts` attempts in all.
    """
    output_path = mlt_path.with_name("melted.mkv")
    consumer = [f"avformat:{output_path}", "vcodec=ffv1", "acodec=pcm_s16le", "real_time=-1"]
    command = [require_program("melt"), "-silent", mlt_path, "-consumer", *consumer]
    try:
        subprocess.run(command, check=True, capture_output=True, timeout=_MELT_TIMEOUT_S)
    except subprocess.TimeoutExpired:
        if max_attempts == 1:
            raise
        return render_with_melt(mlt_path, max_attempts - 1)
    return output_path
