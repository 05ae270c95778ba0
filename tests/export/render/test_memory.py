"""The memory of a render grows only by the indexes of its containers."""

import json
import subprocess
import sys

import pytest

from helpers.common import invoke_ffmpeg
from helpers.lavfi import write_lavfi_file

LOOP_FRAME_COUNT = 1000
SHORT_LOOP_COUNT = 10
LONG_LOOP_COUNT = 100
# A render takes about 250: the indexes of the source and the output, and the frames' times.
MAX_BYTES_PER_FRAME = 330
MAX_AUDIO_GROWTH_BYTES = 40e6  # Five minutes of samples are 115 MB.
# Runs the command, and prints the peak memory in kB. Unlike getrusage, it omits the parent's peak.
# Garbage collection is rare in a long render, so no memory may depend on it.
PEAK_MEMORY_SCRIPT = r"""
import atexit, gc, re
from pathlib import Path
from tightcut.cli.main import main
status_path = Path("/proc/self/status")
atexit.register(lambda: print(re.search(r"VmHWM:\s*(\d+)", status_path.read_text())[1]))
gc.disable()
main()
"""


pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")]


def measure_render_bytes(loop_path, loop_count, suffix=".mp4"):
    """Return the peak memory to render `loop_path`, played `loop_count` times, as `suffix`."""
    source_path = loop_path.with_name(f"{loop_count}.mp4")
    invoke_ffmpeg("-stream_loop", loop_count - 1, "-i", loop_path, "-c", "copy", source_path)
    cuts = [{"start": 33 * index + 1, "end": 33 * index + 2.1} for index in range(loop_count)]
    plan_path = source_path.with_suffix(".json")
    plan_path.write_text(json.dumps({"format": 1, "media": source_path.name, "cuts": cuts}))
    arguments = ["export", plan_path, "-o", source_path.with_suffix(f".out{suffix}")]
    output = subprocess.check_output([sys.executable, "-c", PEAK_MEMORY_SCRIPT, *arguments])
    return 1024 * int(output.split()[-1])


def test_peak_memory_grows_only_by_packet_indexes(tmp_path):
    loop_path = write_lavfi_file(
        tmp_path / "loop.mp4", "color=s=16x16:r=30", "-frames:v", LOOP_FRAME_COUNT, "-g", 30
    )

    short_bytes = measure_render_bytes(loop_path, SHORT_LOOP_COUNT)
    long_bytes = measure_render_bytes(loop_path, LONG_LOOP_COUNT)

    added_frame_count = (LONG_LOOP_COUNT - SHORT_LOOP_COUNT) * LOOP_FRAME_COUNT
    assert (long_bytes - short_bytes) / added_frame_count < MAX_BYTES_PER_FRAME


def test_peak_memory_does_not_grow_with_encoded_audio(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHON_CPU_COUNT", "2")  # Each CPU has chunks of its own in memory.
    loop_path = write_lavfi_file(tmp_path / "loop.mp4", "anullsrc=r=48000:d=40")

    short_bytes = measure_render_bytes(loop_path, 2, ".m4a")
    long_bytes = measure_render_bytes(loop_path, 10, ".m4a")

    assert long_bytes - short_bytes < MAX_AUDIO_GROWTH_BYTES
