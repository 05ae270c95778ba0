"""Derives the GPU's encoder graph from the stored one, with exactly the same weights.

WebGPU has no DynamicQuantizeMatMul, so each becomes a MatMulNBits, which needs another layout.
"""

from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tightcut.models.onnx_builder import (
    CONTRIB_DOMAIN,
    OnnxGraphBuilder,
    Operand,
    Tensor,
    open_graph_builder,
)
from tightcut.models.registry import ENCODER_GRAPH_FILE_NAME

if TYPE_CHECKING:
    from onnx import ModelProto

_NORMS_PER_LAYER = 5  # A Conformer layer has one before each of its modules, and one at its end.
_BLOCK_SIZE = 128  # The number of weights that share one scale in MatMulNBits.
_ZERO_POINT = 128  # The default of MatMulNBits, whose 8-bit weights are unsigned.
_INT8_ACCURACY_LEVEL = 4  # Allows the activations to be quantized too, as they are on the CPU.


class _StoredConstants:
    """A `WeightsReader` for the constants of `model`, whose data file is in `directory`."""

    def __init__(self, model: "ModelProto", directory: Path) -> None:
        self._tensors = {tensor.name: tensor for tensor in model.graph.initializer}
        self._directory = directory

    def __getitem__(self, name: str) -> Tensor:
        from onnx import numpy_helper

        # `to_array` leaves the data in the tensor, so a copy keeps the model small.
        array = numpy_helper.to_array(copy(self._tensors[name]), str(self._directory))
        # Float16 is an optional feature of a GPU.
        return array.astype(np.float32) if array.dtype == np.float16 else array

    def get_tensor(self, name: str) -> Tensor | None:
        """Return the constant `name`, or None if that is another kind of value."""
        return self[name] if name in self._tensors else None


def read_encoder_graph(model_directory: Path, layer_count: int | None = None) -> "ModelProto":
    """Return the encoder in `model_directory`, or its first `layer_count` layers, without data."""
    import onnx

    model = onnx.load(model_directory / ENCODER_GRAPH_FILE_NAME, load_external_data=False)
    if layer_count:
        nodes = model.graph.node
        indices = [
            index for index, node in enumerate(nodes) if node.op_type == "LayerNormalization"
        ]
        last_index = indices[: layer_count * _NORMS_PER_LAYER][-1]
        del nodes[last_index + 1 :]
        model.graph.output[0].name = nodes[-1].output[0]
    return model


def write_gpu_graph(
    model_directory: Path, output_directory: Path, layer_count: int | None = None
) -> None:
    """Write the GPU's form of the encoder in `model_directory` to `output_directory`.

    With `layer_count`, the graph ends after that many layers.
    """
    from onnx import helper

    model = read_encoder_graph(model_directory, layer_count)
    constants = _StoredConstants(model, model_directory)
    with open_graph_builder(output_directory / ENCODER_GRAPH_FILE_NAME, constants) as graph:
        (frames,) = model.graph.input
        shape = [size.dim_param or size.dim_value for size in frames.type.tensor_type.shape.dim]
        new_names = {frames.name: graph.add_input(frames.name, shape)}
        for node in model.graph.node:
            if node.op_type == "DynamicQuantizeMatMul":
                x, weight, scales = node.input
                name = _add_block_matmul(graph, new_names[x], constants[weight], constants[scales])
            else:
                operands: list[Operand] = [
                    new_names.get(operand) or constants[operand] for operand in node.input
                ]
                attributes = {
                    item.name: helper.get_attribute_value(item) for item in node.attribute
                }
                name = graph.add_node(node.op_type, *operands, **attributes)
            new_names[node.output[0]] = name
        graph.add_outputs(new_names[model.graph.output[0].name])


def _add_block_matmul(graph: OnnxGraphBuilder, x: str, weight: Tensor, scales: Tensor) -> str:
    """Compute `x @ (weight * scales)`, for an int8 `weight` and a scale for each column."""
    input_size, output_size = weight.shape
    # The addition wraps around, which maps -128 to 0 and 127 to 255.
    unsigned_rows = weight.T.view(np.uint8) + np.uint8(_ZERO_POINT)
    return graph.add_node(
        "MatMulNBits",
        x,
        unsigned_rows.reshape(output_size, -1, _BLOCK_SIZE),
        np.repeat(scales[:, None], input_size // _BLOCK_SIZE, axis=1),
        domain=CONTRIB_DOMAIN,
        K=input_size,
        N=output_size,
        bits=8,
        block_size=_BLOCK_SIZE,
        accuracy_level=_INT8_ACCURACY_LEVEL,
    )
