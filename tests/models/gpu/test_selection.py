import os

import pytest

from helpers.common import EXAMPLE_VIDEO_PATH, run_tightcut
from tightcut.models.gpu import hardware, selection
from tightcut.models.gpu.hardware import find_gpu_name
from tightcut.models.gpu.selection import describe_device, find_cause_for_cpu
from tightcut.models.gpu.self_test import SelfTestResult
from tightcut.models.runtime import list_hardware_devices

FASTER = SelfTestResult(speedup=3)
SLOWER = SelfTestResult(speedup=0.5)
FAILED = SelfTestResult(failure="the driver crashed")
SLOWER_CAUSE = "the GPU has only 50% of the CPU's speed"


@pytest.fixture
def pending_results(monkeypatch):
    """The results that the next self-tests take, in order. A further self-test is an error."""
    results = []
    monkeypatch.setattr(selection, "run_self_test", lambda _: results.pop(0))
    return results


def test_list_hardware_devices_reports_the_cpu():
    (cpu,) = (device for device in list_hardware_devices() if device.type.name == "CPU")
    assert isinstance(cpu.vendor_id, int)
    assert isinstance(cpu.metadata, dict)


@pytest.mark.parametrize(
    ("devices", "expected"),
    [
        ([{"vendor_id": 0x8086, "type_name": "CPU"}], None),
        ([{"vendor_id": 0x1234}], None),  # QEMU's display adapter.
        ([{"vendor_id": 0x106B}], "Apple"),
        ([{"vendor_id": 0x8086}, {"Discrete": "1", "Description": "GeForce"}], "GeForce"),
    ],
)
def test_find_gpu_name_prefers_a_discrete_gpu_and_ignores_others(add_device, devices, expected):
    for device in devices:
        add_device(**device)
    assert find_gpu_name() == expected


def test_auto_without_gpu_runs_no_test_and_says_nothing(pending_results, messages, tmp_path):
    assert "GPU was found" in find_cause_for_cpu(tmp_path, "auto")
    assert describe_device("auto") == "CPU, because no Apple, NVIDIA, AMD or Intel GPU was found"
    assert messages == []


def test_cpu_with_gpu_runs_no_test(add_device, pending_results, tmp_path):
    add_device()
    assert find_cause_for_cpu(tmp_path, "cpu")
    assert describe_device("cpu").startswith("CPU")


@pytest.mark.parametrize(
    ("result", "device", "expected_cause", "expected_description"),
    [
        (FASTER, "auto", None, "GPU (NVIDIA)"),
        (SLOWER, "auto", SLOWER_CAUSE, f"CPU, because {SLOWER_CAUSE}"),
        (FAILED, "auto", FAILED.failure, "CPU, because the driver crashed"),
        (SLOWER, "gpu", None, "GPU (NVIDIA)"),
    ],
)
def test_self_test_decides_once(
    add_device, pending_results, messages, result, device, expected_cause, expected_description
):
    add_device()
    pending_results.append(result)
    assert "if it passes a self-test" in describe_device(device)

    assert [find_cause_for_cpu(None, device) for _ in range(2)] == [expected_cause] * 2
    assert describe_device(device) == expected_description
    assert len(messages) == bool(expected_cause)


def test_gpu_after_failed_self_test_tests_again(add_device, pending_results):
    add_device()
    pending_results += [FAILED, FASTER]
    assert find_cause_for_cpu(None, "gpu") == FAILED.failure
    assert describe_device("gpu") == "none, because the driver crashed"
    assert find_cause_for_cpu(None, "gpu") is None


@pytest.mark.parametrize("change", ["driver", "variable", "system", "gpu"])
def test_self_test_runs_again_after_a_change(
    add_device, pending_results, monkeypatch, tmp_path, change
):
    add_device()
    monkeypatch.setattr(hardware, "_DRIVER_PATHS", [str(tmp_path)])
    pending_results += [FAILED, FASTER]
    assert find_cause_for_cpu(None, "auto")

    if change == "driver":
        os.utime(tmp_path, (0, 0))
    elif change == "variable":
        monkeypatch.setenv("VK_DRIVER_FILES", "other.json")
    elif change == "system":
        monkeypatch.setattr("platform.version", lambda: "next")
    else:
        add_device(0x1002)

    assert find_cause_for_cpu(None, "auto") is None


def test_driver_identity_with_a_missing_package_raises_no_error(monkeypatch):
    identity = hardware.get_driver_identity()
    monkeypatch.setattr(hardware, "_PACKAGE_NAMES", ["onnxruntime", "not-installed"])
    assert hardware.get_driver_identity() != identity


@pytest.mark.slow
@pytest.mark.skipif(bool(find_gpu_name()), reason="This computer has a GPU")
@pytest.mark.parametrize("asr", ["auto", "whisper-base"])
def test_device_gpu_without_gpu_fails_before_any_download(models_directory, tmp_path, asr):
    result = run_tightcut(
        EXAMPLE_VIDEO_PATH, "--device=gpu", "--asr", asr, "-o", tmp_path / "a.json"
    )
    assert result.returncode == 1
    assert result.stderr.startswith("Error: Cannot transcribe on the GPU, because ")
    assert not models_directory.exists()


@pytest.mark.slow
def test_config_shows_the_device_in_use(monkeypatch):
    monkeypatch.setenv("TIGHTCUT_DEVICE", "cpu")
    result = run_tightcut("config")
    assert '\nDevice: CPU, because device is set to "cpu"\n' in result.stdout
    assert result.stderr == ""
