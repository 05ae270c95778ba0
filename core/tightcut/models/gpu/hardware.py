"""Finds the GPUs of this computer and identifies their drivers, without loading any driver."""

import os
import platform
from contextlib import suppress
from pathlib import Path
from typing import Any

from tightcut.models.runtime import list_hardware_devices

# By PCI vendor ID. Other display adapters are those of virtual machines and server boards.
_VENDOR_NAMES = {0x1002: "AMD", 0x106B: "Apple", 0x10DE: "NVIDIA", 0x8086: "Intel"}
# The plugin's own switch, with which it also accepts a Vulkan driver that runs on the CPU.
_SOFTWARE_ADAPTER_VARIABLE = "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER"
# Installing a driver modifies one of these. On macOS, the driver is part of the system.
_DRIVER_PATHS = (
    "/etc/ld.so.cache",
    "/etc/vulkan/icd.d",
    "/usr/share/vulkan/icd.d",
    "/usr/local/share/vulkan/icd.d",
    "${SystemRoot}/System32/DriverStore/FileRepository",
)
_VULKAN_PREFIX = "VK_"  # Environment variables with this prefix can select another driver.
_PACKAGE_NAMES = ("onnxruntime", "onnxruntime-ep-webgpu")


def find_gpu_name() -> str | None:
    """Return the name of the GPU that WebGPU prefers, or None if this computer has none."""
    if gpus := _list_gpus():
        gpu = max(gpus, key=lambda gpu: gpu.metadata.get("Discrete") == "1")
        return str(gpu.metadata.get("Description") or _VENDOR_NAMES[gpu.vendor_id])
    return "software adapter" if os.environ.get(_SOFTWARE_ADAPTER_VARIABLE) == "1" else None


def get_driver_identity() -> tuple[object, ...]:
    """Return a cache key that changes with the GPUs, their drivers, and onnxruntime's version."""
    from importlib.metadata import distributions

    modified_times_ns = []
    for path in _DRIVER_PATHS:
        with suppress(OSError):
            modified_times_ns.append(Path(os.path.expandvars(path)).stat().st_mtime_ns)
    return (
        sorted((gpu.vendor_id, gpu.device_id) for gpu in _list_gpus()),
        modified_times_ns,
        platform.version(),
        {name: text for name, text in os.environ.items() if name.startswith(_VULKAN_PREFIX)},
        [package.version for name in _PACKAGE_NAMES for package in distributions(name=name)],
    )


def _list_gpus() -> list[Any]:
    return [
        device
        for device in list_hardware_devices()
        if device.type.name == "GPU" and device.vendor_id in _VENDOR_NAMES
    ]
