import numpy as np
import pytest
from safetensors.numpy import save_file

from tightcut.models.onnx_builder import SafetensorsReader, open_graph_builder
from tightcut.models.runtime import create_inference_session

INPUT_SIZE = 512
OUTPUT_SIZE = 64


@pytest.mark.parametrize("use_float", [True, False])
def test_add_linear_with_maximal_values_does_not_saturate(tmp_path, use_float):
    weight = np.ones((OUTPUT_SIZE, INPUT_SIZE), np.float32)
    bias = np.arange(OUTPUT_SIZE, dtype=np.float32)
    weights_path = tmp_path / "weights.safetensors"
    save_file({"layer.weight": weight, "layer.bias": bias}, weights_path)
    graph_path = tmp_path / "graph.onnx"
    weights = SafetensorsReader(weights_path)
    with open_graph_builder(graph_path, weights) as graph:
        x = graph.add_input("x", ["T", INPUT_SIZE])
        graph.add_outputs(graph.add_linear(x, "layer", use_float=use_float))

    session = create_inference_session(graph_path)
    (output,) = session.run(None, {"x": np.ones((8, INPUT_SIZE), np.float32)})

    assert output == pytest.approx(np.tile(INPUT_SIZE + bias, (8, 1)), rel=1e-4)
