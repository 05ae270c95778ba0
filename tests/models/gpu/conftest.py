"""A small encoder with Parakeet's architecture, and stand-ins for a GPU and its driver."""

import re
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from tightcut.models import convert_parakeet
from tightcut.models.gpu import hardware, process
from tightcut.models.onnx_builder import open_graph_builder
from tightcut.models.registry import ENCODER_GRAPH_FILE_NAME
from tightcut.support import progress

HIDDEN_SIZE = 128
HEAD_COUNT = 2
HEAD_SIZE = HIDDEN_SIZE // HEAD_COUNT
# The first pattern that matches a tensor's name gives its shape.
SHAPES_BY_PATTERN = {
    r"bias_[uv]": (HEAD_COUNT, HEAD_SIZE),
    r"norm|bias": (HIDDEN_SIZE,),
    r"pointwise_conv1": (2 * HIDDEN_SIZE, HIDDEN_SIZE),
    r"depthwise": (HIDDEN_SIZE, 1, 9),
    r"linear1": (2 * HIDDEN_SIZE, HIDDEN_SIZE),
    r"linear2": (HIDDEN_SIZE, 2 * HIDDEN_SIZE),
    r"": (HIDDEN_SIZE, HIDDEN_SIZE),
}
# The real worker, with a session that runs the GPU's graph on the CPU and then a statement.
STUB_WORKER_SCRIPT = """
import os, signal, sys, time
from tightcut.models import runtime
from tightcut.models.gpu import worker

class StubSession:
    def __init__(self, path):
        self.session = runtime.create_inference_session(path, thread_count=1)
    def run(self, output_names, inputs):
        frame_count = len(inputs["frames"])
        (output,) = self.session.run(output_names, inputs)
        {statement}
        return [output]

worker.create_gpu_session = StubSession
worker.serve_requests(sys.argv[1])
"""


class RandomWeights:
    """Weights of the shapes in SHAPES_BY_PATTERN. As in Parakeet, linear layers have no bias."""

    def __init__(self):
        self.generator = np.random.default_rng(0)

    def __getitem__(self, name):
        shape = next(shape for key, shape in SHAPES_BY_PATTERN.items() if re.search(key, name))
        values = self.generator.standard_normal(shape, np.float32) / np.float32(shape[-1] ** 0.5)
        return values + 1 if re.search(r"norm.*(weight|var)", name) else values

    def get_tensor(self, name):
        """Return None, since only biases are read with this method."""


@pytest.fixture(scope="session")
def model_directory(tmp_path_factory):
    """The directory of an encoder with two narrow layers, which the real converter has built."""
    directory = tmp_path_factory.mktemp("parakeet")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(convert_parakeet, "_ENCODER_LAYER_COUNT", 2)
        patch.setattr(convert_parakeet, "_HIDDEN_SIZE", HIDDEN_SIZE)
        patch.setattr(convert_parakeet, "_HEAD_COUNT", HEAD_COUNT)
        patch.setattr(convert_parakeet, "_HEAD_SIZE", HEAD_SIZE)
        with open_graph_builder(directory / ENCODER_GRAPH_FILE_NAME, RandomWeights()) as graph:
            convert_parakeet._build_encoder(graph)
    return directory


@pytest.fixture(autouse=True)
def models_directory(user_state, monkeypatch, tmp_path):
    """Keep the graph that is derived from the small encoder out of the user's models."""
    monkeypatch.setenv("TIGHTCUT_MODELS", str(tmp_path / "models"))
    return tmp_path / "models"


@pytest.fixture(autouse=True)
def hardware_devices(monkeypatch):
    """The list of the processors that onnxruntime reports, which is empty at first."""
    devices = []
    monkeypatch.delenv("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", raising=False)
    monkeypatch.setattr(hardware, "list_hardware_devices", lambda: devices)
    return devices


@pytest.fixture
def add_device(hardware_devices):
    """A function that adds a processor to `hardware_devices`, by default an NVIDIA GPU."""

    def add(vendor_id=0x10DE, type_name="GPU", **metadata):
        device_type = SimpleNamespace(name=type_name)
        hardware_devices.append(
            SimpleNamespace(type=device_type, vendor_id=vendor_id, device_id=1, metadata=metadata)
        )

    return add


@pytest.fixture
def install_driver(monkeypatch):
    """A function that makes the worker execute a Python statement after each run of its graph."""

    def install(statement="pass"):
        script = STUB_WORKER_SCRIPT.format(statement=statement)
        monkeypatch.setattr(process, "_WORKER_COMMAND", (sys.executable, "-c", script))

    return install


@pytest.fixture
def messages():
    """The list of the messages for the user."""
    with progress.record_messages() as recorded_messages:
        yield recorded_messages
