import onnx
import pytest

from tightcut.models.gpu.graph import write_gpu_graph
from tightcut.models.gpu.self_test import CpuEncoder, compute_relative_error


@pytest.mark.parametrize("layer_count", [None, 1])
def test_gpu_graph_computes_the_stored_encoder(model_directory, tmp_path, layer_count):
    write_gpu_graph(model_directory, tmp_path, layer_count)
    stored_encoder = CpuEncoder(model_directory, layer_count)
    frames = stored_encoder.generate_frames(20)

    output = CpuEncoder(tmp_path).encode_frames(frames)

    assert compute_relative_error(output, stored_encoder.encode_frames(frames)) < 0.04


def test_gpu_graph_needs_neither_float16_nor_an_operator_of_the_cpu(model_directory, tmp_path):
    write_gpu_graph(model_directory, tmp_path)
    graph = onnx.load(tmp_path / "encoder.onnx", load_external_data=False).graph

    assert "DynamicQuantizeMatMul" not in {node.op_type for node in graph.node}
    assert onnx.TensorProto.FLOAT16 not in {tensor.data_type for tensor in graph.initializer}
