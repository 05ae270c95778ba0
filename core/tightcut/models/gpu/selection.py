"""Decides whether a recognizer runs on the GPU, from --device, the hardware and the self-test."""

from pathlib import Path
from typing import Literal

from tightcut.errors import GpuError
from tightcut.models.gpu.hardware import find_gpu_name, get_driver_identity
from tightcut.models.gpu.self_test import SelfTestResult, run_self_test
from tightcut.models.registry import get_parakeet_spec
from tightcut.schema.settings import Device
from tightcut.support.cache import CacheEntry, CacheNamespace
from tightcut.support.parallel import get_cpu_count
from tightcut.support.progress import notify_user

_SELF_TEST_CACHE = CacheNamespace("gpu", version=1)
_NO_GPU_CAUSE = "no Apple, NVIDIA, AMD or Intel GPU was found"


def require_gpu(*, for_whisper: bool = False) -> None:
    """Raise GpuError if there is no GPU for Parakeet, or `for_whisper`. That loads no model."""
    if for_whisper:
        select_whisper_device("gpu")
    elif not find_gpu_name():
        raise GpuError(_NO_GPU_CAUSE)


def select_whisper_device(device: Device) -> Literal["cuda", "cpu"]:
    """Return the CTranslate2 device to load Whisper on. The weights are the same for both.

    Raises:
        GpuError: If `device` is "gpu", and CUDA finds none.
    """
    if device == "cpu":
        return "cpu"
    from ctranslate2 import get_cuda_device_count

    if get_cuda_device_count() > 0:
        return "cuda"
    if device == "gpu":
        raise GpuError("Whisper needs an NVIDIA GPU with CUDA, and none was found")
    return "cpu"


def find_cause_for_cpu(model_directory: Path, device: Device) -> str | None:
    """Return why the GPU must not run the model in `model_directory`, or None if it may.

    The self-test runs once for each driver. If `device` is "gpu", a GPU may be slower than the CPU,
    and one that has failed is tested again.
    """
    if cause := _find_cause_without_test(device):
        return cause
    cache_entry = _get_self_test_entry()
    result = cache_entry.load(SelfTestResult)
    if result and not (result.failure and device == "gpu"):
        return _find_cause_in_result(result, device)

    result = run_self_test(model_directory)
    cache_entry.store(result)
    cause = _find_cause_in_result(result, device)
    if cause and device == "auto":
        notify_user(f"Parakeet runs on the CPU, because {cause}.")
    return cause


def describe_device(device: Device) -> str:
    """Return where Parakeet's encoder runs with the setting `device`, and why. It runs no test."""
    cause = _find_cause_without_test(device)
    if not cause:
        result = _get_self_test_entry().load(SelfTestResult)
        if not result:
            return f"GPU ({find_gpu_name()}), if it passes a self-test in the next transcription"
        cause = _find_cause_in_result(result, device)
    if not cause:
        return f"GPU ({find_gpu_name()})"
    return f"{'none' if device == 'gpu' else 'CPU'}, because {cause}"


def _get_self_test_entry() -> CacheEntry:
    model_identity = get_parakeet_spec().cache_identity
    return CacheEntry(_SELF_TEST_CACHE, get_driver_identity(), get_cpu_count(), model_identity)


def _find_cause_without_test(device: Device) -> str | None:
    if device == "cpu":
        return 'device is set to "cpu"'
    return None if find_gpu_name() else _NO_GPU_CAUSE


def _find_cause_in_result(result: SelfTestResult, device: Device) -> str | None:
    if device == "auto" and not result.failure and result.speedup <= 1:
        return f"the GPU has only {result.speedup:.0%} of the CPU's speed"
    return result.failure
