"""Measures Parakeet's encoder on the GPU, against all cores of the same computer's CPU.

    python -m benchmarks.gpu [--model DIRECTORY]

It prints the result of the self-test, the time until the GPU's first output, and the time for
one clip of each length. --model names a converted model, in place of the downloaded one.
"""

import argparse
import time
from contextlib import closing
from pathlib import Path

from tightcut.models.download import ensure_model
from tightcut.models.gpu.hardware import find_gpu_name
from tightcut.models.gpu.process import EncoderProcess
from tightcut.models.gpu.selection import require_gpu
from tightcut.models.gpu.self_test import CpuEncoder, measure_gpu_duration, run_self_test
from tightcut.models.registry import get_gpu_encoder_spec, get_parakeet_spec
from tightcut.support.parallel import get_cpu_count

FRAME_COUNTS_BY_DURATION_S = {30: 312, 10: 104, 3: 31}


def report_speed(model_directory: Path) -> None:
    """Print the figures for the model in `model_directory`."""
    start_s = time.perf_counter()
    result = run_self_test(model_directory)
    print(f"Self-test: {result}, in {time.perf_counter() - start_s:.1f} s")

    graph_directory = ensure_model(get_gpu_encoder_spec(model_directory))
    cpu_encoder = CpuEncoder(model_directory)
    clips = {
        duration_s: cpu_encoder.generate_frames(frame_count)
        for duration_s, frame_count in FRAME_COUNTS_BY_DURATION_S.items()
    }
    start_s = time.perf_counter()
    with closing(EncoderProcess(graph_directory)) as process:
        process.encode_frames(clips[30])
        print(f"First output of the GPU: {time.perf_counter() - start_s:.1f} s")
        print(f"{'Speech':>8}{'GPU ms':>10}{'CPU ms':>10}{'Ratio':>8}")
        for duration_s, frames in clips.items():
            gpu_ms = 1000 * measure_gpu_duration(process, frames)
            cpu_ms = 1000 * cpu_encoder.measure_duration(frames)
            print(f"{duration_s:6} s{gpu_ms:10.0f}{cpu_ms:10.0f}{cpu_ms / gpu_ms:8.1f}")


def main() -> None:
    """Run the benchmark with the command line's options."""
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    require_gpu()
    print(f"{find_gpu_name()}, and {get_cpu_count()} cores")
    report_speed(arguments.model or ensure_model(get_parakeet_spec()))


if __name__ == "__main__":
    main()
