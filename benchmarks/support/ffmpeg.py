"""Runs ffmpeg, and builds the options and filters with which it is the baseline for renders."""

from collections.abc import Sequence
from typing import NamedTuple

from benchmarks.support.timing import run_command, time_command
from tightcut.media.ffmpeg import find_ffmpeg_path

FRAME_RATE = 30  # Of all generated footage.
SAMPLES_PER_FRAME = 48_000 // FRAME_RATE
X264_OPTIONS = ("-preset", "veryfast", "-crf", "18")
AAC_OPTIONS = ("-aac_coder", "fast", "-b:a", "160k")

_TERMS_PER_GROUP = 20  # ffmpeg rejects a flat sum of more than 100 terms.


class CameraCodec(NamedTuple):
    """A format in which cameras record.

    Attributes:
        name: The label in printed tables.
        source_options: The ffmpeg options that create a source file in this format.
        baseline_options: The ffmpeg options with which the baseline encodes to the same codec.
    """

    name: str
    source_options: Sequence[str]
    baseline_options: Sequence[str]


HEVC_10_BIT = CameraCodec(
    name="HEVC, 10 bits",
    source_options=(
        *("-c:v", "libx265", "-x265-params", "log-level=none:keyint=30"),
        *("-preset", "ultrafast", "-crf", "18", "-pix_fmt", "yuv420p10le"),
    ),
    baseline_options=(
        *("-c:v", "libx265", "-x265-params", "log-level=none"),
        *("-preset", "veryfast", "-crf", "20"),
    ),
)
HEVC_10_BIT_CLOSED_GOP = HEVC_10_BIT._replace(
    name="HEVC, 10 bits, closed GOPs",
    source_options=(*HEVC_10_BIT.source_options, "-flags", "+cgop"),
)
H264_422_10_BIT = CameraCodec(
    name="H.264, 4:2:2, 10 bits",
    source_options=("-preset", "veryfast", "-crf", "18", "-g", "30", "-pix_fmt", "yuv422p10le"),
    baseline_options=X264_OPTIONS,
)
PRORES = CameraCodec(
    name="ProRes",
    source_options=("-c:v", "prores_aw", "-profile:v", "3", "-pix_fmt", "yuv422p10le"),
    baseline_options=("-c:v", "prores_aw", "-profile:v", "3"),
)


def run_ffmpeg(*arguments: object) -> None:
    """Run ffmpeg with `arguments`, overwriting any output."""
    run_command(find_ffmpeg_path(), "-nostdin", "-y", *arguments)


def time_ffmpeg(*arguments: object) -> float:
    """Return the seconds that ffmpeg takes with `arguments`, overwriting any output."""
    return time_command(find_ffmpeg_path(), "-nostdin", "-y", *arguments)


def format_video_filter(selection: str) -> str:
    """Return filters that keep the video frames for which the expression `selection` is true."""
    return f"select='{selection}',setpts=N/{FRAME_RATE}/TB"


def format_audio_filter(selection: str, block_size: int = SAMPLES_PER_FRAME) -> str:
    """Return filters that keep the blocks of `block_size` samples for which `selection` is true."""
    return f"asetnsamples={block_size},aselect='{selection}',asetpts=N/SR/TB"


def format_none_of(terms: Sequence[str]) -> str:
    """Return an ffmpeg expression that is true if none of the expressions `terms` is."""
    groups = [
        "(" + "+".join(terms[start_index : start_index + _TERMS_PER_GROUP]) + ")"
        for start_index in range(0, len(terms), _TERMS_PER_GROUP)
    ]
    return f"not({'+'.join(groups)})"
