"""Creates onnxruntime sessions, for the CPU or for a GPU."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tightcut.support.parallel import get_cpu_count

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

_CPU_PROVIDER = "CPUExecutionProvider"
_LOG_SEVERITY_FATAL = 4  # Errors are raised as exceptions, so they need not be logged too.


def create_inference_session(path: Path, thread_count: int | None = None) -> "InferenceSession":
    """Load the ONNX file `path` into a session, which any number of threads may run at once.

    `thread_count` threads share one run. The default is one for each core.
    """
    onnxruntime = _import_onnxruntime()
    options = _create_session_options(thread_count or get_cpu_count())
    return onnxruntime.InferenceSession(path, options, providers=[_CPU_PROVIDER])


def create_session_from_graph(
    graph: bytes, data_directory: Path, thread_count: int, *, should_optimize: bool = False
) -> "InferenceSession":
    """Load the serialized `graph`, whose external tensors are in `data_directory`, for the CPU.

    Any number of threads may run the session at once, and `thread_count` threads share one run.
    With `should_optimize`, operators are fused as in `create_inference_session`.
    """
    onnxruntime = _import_onnxruntime()
    options = _create_session_options(thread_count)
    if not should_optimize:  # Whisper's graphs would load more slowly, and run no faster.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", str(data_directory)
    )
    return onnxruntime.InferenceSession(graph, options, providers=[_CPU_PROVIDER])


def create_gpu_session(path: Path) -> "InferenceSession":
    """Load the ONNX file `path` on the GPU. This loads the GPU's driver into the process."""
    import onnxruntime_ep_webgpu as plugin

    onnxruntime = _import_onnxruntime()
    onnxruntime.register_execution_provider_library("webgpu", plugin.get_library_path())
    devices = [
        item for item in onnxruntime.get_ep_devices() if item.ep_name == plugin.get_ep_name()
    ]
    options = _create_session_options(thread_count=1)
    # The plugin takes one device, and then selects the adapter by this preference.
    options.add_provider_for_devices(devices[:1], {"powerPreference": "high-performance"})
    return onnxruntime.InferenceSession(path, options, enable_fallback=False)


def list_hardware_devices() -> list[Any]:
    """Return an OrtHardwareDevice for each processor that the operating system reports."""
    # The public `get_ep_devices` lists a GPU only once the plugin is loaded.
    return list(_import_onnxruntime().capi._pybind_state.get_hardware_devices())


def _create_session_options(thread_count: int) -> Any:
    options = _import_onnxruntime().SessionOptions()
    options.intra_op_num_threads = thread_count
    options.log_severity_level = _LOG_SEVERITY_FATAL
    options.enable_mem_pattern = False  # It would keep a buffer layout for each input length.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options


def _import_onnxruntime() -> Any:
    """Return the onnxruntime module, with its telemetry disabled."""
    # Without this, the import stores a device identifier and contacts Microsoft.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # The calling program may have imported it first.
    return onnxruntime
