"""Measures and prints the wall time and the peak memory of functions and commands."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

TIGHTCUT_COMMAND = (sys.executable, "-m", "tightcut")

_MAX_TOTAL_DURATION_S = 10  # Runs this long vary too little to be worth repeating.
_MAXRSS_UNITS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10
# Runs a command, and prints the peak memory of its largest process, which may be ffmpeg.
_PEAK_MEMORY_SCRIPT = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)

# A program and its arguments. Each item is converted with `str`.
type Command = Sequence[object]


class Measurement(NamedTuple):
    """The `duration_s` of a command, and the `peak_memory_mb` of its largest process."""

    duration_s: float
    peak_memory_mb: float


def time_call(function: Callable[[], object], max_run_count: int = 1) -> float:
    """Return the seconds that `function` takes, as the best of up to `max_run_count` runs."""
    durations_s: list[float] = []
    while len(durations_s) < max_run_count and sum(durations_s) < _MAX_TOTAL_DURATION_S:
        start_s = time.perf_counter()
        function()
        durations_s.append(time.perf_counter() - start_s)
    return min(durations_s)


def run_command(*command: object) -> None:
    """Run `command` without showing its output, and raise CalledProcessError if it fails."""
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def time_command(*command: object, max_run_count: int = 1) -> float:
    """Return the seconds that `command` takes, as the best of up to `max_run_count` runs."""
    return time_call(partial(run_command, *command), max_run_count)


def measure_command(*command: object) -> Measurement:
    """Run `command` once, and return its wall time and peak memory. Windows is not supported."""
    wrapped_command = [sys.executable, "-c", _PEAK_MEMORY_SCRIPT, *map(str, command)]
    start_s = time.perf_counter()
    process = subprocess.run(wrapped_command, check=True, capture_output=True, text=True)
    duration_s = time.perf_counter() - start_s
    return Measurement(duration_s, int(process.stdout.split()[-1]) / _MAXRSS_UNITS_PER_MB)


def create_export_command(plan_path: Path, output_path: Path, *options: str) -> Command:
    """Return the command that exports `plan_path` with `options`, overwriting `output_path`."""
    return [*TIGHTCUT_COMMAND, "export", plan_path, "--force", *options, "-o", output_path]


def print_timing_row(label: str, duration_s: float, baseline_s: float | None = None) -> None:
    """Print `label` and `duration_s`, followed by any `baseline_s` and the speedup over it."""
    row = f"{label:44}{duration_s:10.2f}"
    if baseline_s:
        row += f"{baseline_s:12.2f}{baseline_s / duration_s:8.1f}x"
    print(row, flush=True)


def print_timing_header() -> None:
    """Print the column titles for `print_timing_row`."""
    print(f"{'':44}{'tightcut s':>10}{'baseline s':>12}{'speedup':>9}")
