"""Parakeet's encoder on the GPU, with the fallback to the CPU that --device auto allows."""

import threading
from pathlib import Path

from tightcut.errors import FileWriteError, GpuError, ModelError
from tightcut.models.download import ensure_model, load_model
from tightcut.models.gpu.process import EncoderProcess
from tightcut.models.gpu.selection import find_cause_for_cpu
from tightcut.models.onnx_builder import Tensor
from tightcut.models.registry import get_gpu_encoder_spec
from tightcut.schema.settings import Device
from tightcut.support.progress import notify_user


class GpuEncoder:
    """Parakeet's encoder on the GPU. Several threads may call it at once."""

    def __init__(self, process: EncoderProcess, device: Device) -> None:
        """Use `process` until it fails. `device` is the value of --device."""
        self._process = process
        self._device = device
        self._error: GpuError | None = None
        self._lock = threading.Lock()

    def encode_frames(self, frames: Tensor) -> Tensor | None:
        """Return the encoder's output for `frames`, or None once the CPU has to take over.

        Raises:
            GpuError: Instead of returning None, if the user has asked for the GPU.
        """
        with self._lock:
            if self._error is None:
                try:
                    return self._process.encode_frames(frames)
                except GpuError as error:
                    self._error = error
                    if self._device == "auto":
                        notify_user(f"Parakeet continues on the CPU, because {error.cause}.")
            if self._device == "gpu":
                raise self._error
            return None


def start_gpu_encoder(model_directory: Path, device: Device) -> GpuEncoder | None:
    """Start to load the model in `model_directory` on the GPU, or return None to use the CPU.

    Raises:
        GpuError: If `device` is "gpu", and no GPU passes the self-test.
    """
    try:
        if cause := find_cause_for_cpu(model_directory, device):
            if device == "gpu":
                raise GpuError(cause)
            return None
        graph_directory = ensure_model(get_gpu_encoder_spec(model_directory))
        return GpuEncoder(load_model(EncoderProcess, graph_directory), device)
    except (FileWriteError, GpuError, ModelError) as error:
        if device == "gpu":
            raise
        notify_user(f"Parakeet runs on the CPU. {error}")
        return None
