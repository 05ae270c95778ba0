"""The encoder in a real child process: on a software adapter, and with drivers that fail."""

import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tightcut.errors import GpuError, ModelError
from tightcut.models.gpu import process, selection
from tightcut.models.gpu.encoder import start_gpu_encoder
from tightcut.models.gpu.graph import write_gpu_graph
from tightcut.models.gpu.self_test import (
    CpuEncoder,
    SelfTestResult,
    compute_relative_error,
    run_self_test,
)
from tightcut.support.parallel import map_in_threads

pytestmark = pytest.mark.slow

SOFTWARE_DRIVER_PATH = Path("/usr/lib/chromium/vk_swiftshader_icd.json")
FAILING_FRAME_COUNT = 7
CAUSES_BY_STATEMENT = {
    "os._exit(9)": "the driver's process ended with status 9",
    "time.sleep(600)": "the driver did not respond within 0.2 s",
    "raise RuntimeError('[ONNXRuntimeError] : 1 : FAIL : Device lost.')": "error (Device lost)",
    "output[3, 3] = float('nan')": "not a number",
}


@pytest.fixture
def cpu_encoder(model_directory):
    return CpuEncoder(model_directory)


@pytest.fixture
def fast_gpu(add_device, monkeypatch):
    """A GPU that passes the self-test."""
    add_device()
    monkeypatch.setattr(selection, "run_self_test", lambda _: SelfTestResult(speedup=2))


@pytest.fixture
def use_vulkan_driver(monkeypatch):
    """A function that makes the real plugin use the Vulkan driver with a manifest at a path."""
    if not SOFTWARE_DRIVER_PATH.exists():
        pytest.skip("Needs the software Vulkan driver of Debian's chromium")
    monkeypatch.setenv("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1")
    return lambda path: monkeypatch.setenv("VK_DRIVER_FILES", str(path))


def test_software_adapter_agrees_with_cpu_and_prints_nothing(
    use_vulkan_driver, model_directory, cpu_encoder, monkeypatch, capfd
):
    use_vulkan_driver(SOFTWARE_DRIVER_PATH)
    monkeypatch.setattr("tightcut.models.gpu.self_test._FRAME_COUNTS", (12,))
    frames = cpu_encoder.generate_frames(12)[::-1]

    output = start_gpu_encoder(model_directory, "gpu").encode_frames(frames)

    assert compute_relative_error(output, cpu_encoder.encode_frames(frames)) < 0.04
    assert capfd.readouterr() == ("", "")


def test_missing_vulkan_driver_is_the_cause(use_vulkan_driver, model_directory, tmp_path):
    use_vulkan_driver(tmp_path / "missing.json")
    with pytest.raises(GpuError, match=r"reported an error \(Failed to get a WebGPU adapter"):
        start_gpu_encoder(model_directory, "gpu")


def test_self_test_with_noisy_driver_passes_silently(install_driver, model_directory, capfd):
    install_driver("os.write(1, b'warning'); os.write(2, b'warning')")
    result = run_self_test(model_directory)
    assert result.failure is None
    assert result.speedup > 0
    assert capfd.readouterr() == ("", "")


def test_self_test_with_one_wrong_frame_fails(install_driver, model_directory):
    install_driver("output[300:301] = 0")
    assert run_self_test(model_directory).failure.endswith("differ from the CPU's by 100%")


@pytest.mark.parametrize("statement", CAUSES_BY_STATEMENT)
def test_auto_after_a_failure_continues_on_cpu_with_one_message(
    fast_gpu, install_driver, model_directory, cpu_encoder, messages, monkeypatch, statement
):
    install_driver(f"if frame_count == {FAILING_FRAME_COUNT}: {statement}")
    encoder = start_gpu_encoder(model_directory, "auto")
    frames = cpu_encoder.generate_frames(FAILING_FRAME_COUNT)
    assert encoder.encode_frames(frames[1:]) is not None
    if "sleep" in statement:
        monkeypatch.setattr(process, "_REPLY_TIMEOUT_S", 0.2)

    assert encoder.encode_frames(frames) is None
    assert encoder.encode_frames(frames[1:]) is None

    (message,) = messages
    assert message.startswith("Parakeet continues on the CPU")
    assert CAUSES_BY_STATEMENT[statement] in message
    assert encoder._process._process.poll() is not None  # Its memory is free for the CPU's weights.


def test_gpu_after_a_failure_raises_the_cause(
    fast_gpu, install_driver, model_directory, cpu_encoder
):
    install_driver("os._exit(9)")
    encoder = start_gpu_encoder(model_directory, "gpu")
    for _ in range(2):
        with pytest.raises(GpuError, match="status 9"):
            encoder.encode_frames(cpu_encoder.generate_frames(5))


def test_concurrent_callers_get_matching_outputs(
    fast_gpu, install_driver, model_directory, cpu_encoder
):
    install_driver()
    encoder = start_gpu_encoder(model_directory, "auto")
    inputs = [cpu_encoder.generate_frames(frame_count) for frame_count in range(1, 200, 9)]
    outputs = map_in_threads(encoder.encode_frames, inputs, worker_count=4)
    assert list(map(np.shape, outputs)) == list(map(np.shape, inputs))


def test_unwritable_models_directory_is_an_error_only_for_gpu(
    fast_gpu, model_directory, models_directory, messages
):
    models_directory.touch()
    assert start_gpu_encoder(model_directory, "auto") is None
    assert messages[0].startswith("Parakeet runs on the CPU. Cannot store the model")
    with pytest.raises(ModelError):
        start_gpu_encoder(model_directory, "gpu")


def test_hanging_worker_exits_when_its_parent_has_exited(install_driver, model_directory, tmp_path):
    install_driver("time.sleep(600)")
    write_gpu_graph(model_directory, tmp_path)
    request = pickle.dumps(CpuEncoder(model_directory).generate_frames(5))
    command = [*process._WORKER_COMMAND, tmp_path / "encoder.onnx"]
    subprocess.run(command, input=request, check=True, timeout=60)
