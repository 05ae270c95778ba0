"""Compares the GPU's results and speed with the CPU's, on the first layers of the encoder."""

import timeit
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
from msgspec import Struct

from tightcut.errors import GpuError
from tightcut.models.gpu.graph import read_encoder_graph, write_gpu_graph
from tightcut.models.gpu.process import EncoderProcess
from tightcut.models.onnx_builder import Tensor
from tightcut.models.runtime import create_session_from_graph
from tightcut.support.parallel import get_cpu_count, map_in_threads
from tightcut.support.temporary_files import create_temporary_directory, translate_temporary_errors

_LAYER_COUNT = 4  # With fewer, the transfers to and from the GPU would dominate its time.
# A clip of 1 s and a window of 30 s, for which the plugin selects different shaders.
_FRAME_COUNTS = (11, 312)
# The CPU quantizes activations more coarsely, which alone makes a frame differ by up to 0.09.
_MAX_RELATIVE_ERROR = 0.15
_TIMING_ROUND_COUNT = 3  # The fastest counts, since an idle GPU takes a moment to raise its clock.
_MAX_CONCURRENT_CPU_RUNS = 8  # As in a transcription.


class SelfTestResult(Struct, frozen=True):
    """The outcome of `run_self_test`.

    Attributes:
        failure: The `cause` of the GpuError, if the GPU failed or disagreed with the CPU.
        speedup: The GPU's throughput divided by that of all the CPU's cores.
    """

    failure: str | None = None
    speedup: float = 0.0


class CpuEncoder:
    """The encoder on the CPU, as the reference for the GPU's results and speed."""

    def __init__(self, model_directory: Path, layer_count: int | None = None) -> None:
        """Load the encoder in `model_directory`, or only its first `layer_count` layers."""
        self._worker_count = min(get_cpu_count(), _MAX_CONCURRENT_CPU_RUNS)
        thread_count = get_cpu_count() - self._worker_count + 1
        graph = read_encoder_graph(model_directory, layer_count).SerializeToString()
        self._session = create_session_from_graph(
            graph, model_directory, thread_count, should_optimize=True
        )

    def generate_frames(self, frame_count: int) -> Tensor:
        """Return an input of `frame_count` frames of noise, which is the same in every call."""
        frame_size = self._session.get_inputs()[0].shape[1]
        return np.random.default_rng(0).standard_normal((frame_count, frame_size), np.float32)

    def encode_frames(self, frames: Tensor) -> Tensor:
        """Return the output for `frames`."""
        return np.asarray(self._session.run(None, {"frames": frames})[0])

    def measure_duration(self, frames: Tensor) -> float:
        """Return the seconds for each input like `frames`, when several keep all cores busy."""
        inputs = [frames] * self._worker_count
        duration_s = _measure_call(
            lambda: list(map_in_threads(self.encode_frames, inputs, self._worker_count))
        )
        return duration_s / self._worker_count


def run_self_test(model_directory: Path) -> SelfTestResult:
    """Test the GPU in a child process, with the Parakeet model in `model_directory`."""
    with create_temporary_directory() as graph_directory:
        with translate_temporary_errors():
            write_gpu_graph(model_directory, graph_directory, _LAYER_COUNT)
        try:
            with closing(EncoderProcess(graph_directory)) as process:
                cpu_encoder = CpuEncoder(model_directory, _LAYER_COUNT)
                return SelfTestResult(speedup=_compare_with_cpu(process, cpu_encoder))
        except GpuError as error:
            return SelfTestResult(failure=error.cause)


def compute_relative_error(actual: Tensor, expected: Tensor) -> float:
    """Return the largest error of a row of `actual`, relative to that row of `expected`."""
    return float(
        np.max(np.linalg.norm(actual - expected, axis=1) / np.linalg.norm(expected, axis=1))
    )


def measure_gpu_duration(process: EncoderProcess, frames: Tensor) -> float:
    """Return the seconds that `process` takes for `frames`, with the transfers."""
    return _measure_call(lambda: process.encode_frames(frames))


def _compare_with_cpu(process: EncoderProcess, cpu_encoder: CpuEncoder) -> float:
    """Return the speedup of `process` over `cpu_encoder`, or raise GpuError if they disagree."""
    for frame_count in _FRAME_COUNTS:
        frames = cpu_encoder.generate_frames(frame_count)
        expected = cpu_encoder.encode_frames(frames)
        error = compute_relative_error(process.encode_frames(frames), expected)
        if error > _MAX_RELATIVE_ERROR:
            raise GpuError(f"the GPU's results differ from the CPU's by {error:.0%}")
    return cpu_encoder.measure_duration(frames) / measure_gpu_duration(process, frames)


def _measure_call(function: Callable[[], object]) -> float:
    """Return the duration of the fastest of several calls of `function`, in seconds."""
    return min(timeit.repeat(function, number=1, repeat=_TIMING_ROUND_COUNT))
