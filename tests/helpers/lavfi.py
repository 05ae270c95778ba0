"""Writes test files from FFmpeg's lavfi signal generators."""

from helpers.common import invoke_ffmpeg


def write_lavfi_file(path, filter_graph, *output_options):
    """Encode the output of `filter_graph` to `path` with `output_options`, and return `path`."""
    invoke_ffmpeg("-f", "lavfi", "-i", filter_graph, *output_options, path)
    return path


def write_noise_file(path, *output_options):
    """Write two seconds of seeded noise at 44.1 kHz to `path`, and return `path`."""
    return write_lavfi_file(
        path, "anoisesrc=a=0.5:d=2:r=44100:seed=1,lowpass=3000", *output_options
    )
