"""Audio files that FFmpeg filters derive from the real speech of the example recording."""

from helpers.common import EXAMPLE_VIDEO_PATH, invoke_ffmpeg
from tightcut.schema.footage import Footage

DURATION_S = 12
# The start of an FFmpeg filter chain: the example's first words, and noise like a game's audio.
VOICE_CHAIN = f"[0:a]atrim=0:{DURATION_S},aresample=16000,aformat=channel_layouts=mono"
NOISE_CHAIN = f"anoisesrc=c=pink:a=0.3:d={DURATION_S}:r=16000:seed=1"


def write_filtered_example(path, graph, track_labels=("out",)):
    """Write a track to `path` for each of the `track_labels` of `graph`, and return the footage."""
    map_arguments = [argument for label in track_labels for argument in ("-map", f"[{label}]")]
    inputs = ("-i", EXAMPLE_VIDEO_PATH, "-filter_complex", graph)
    invoke_ffmpeg(*inputs, *map_arguments, "-c:a", "pcm_f32le", path)
    return Footage.from_path(path)
