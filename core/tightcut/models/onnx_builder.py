"""Builds ONNX graphs from the weights in a safetensors file."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Protocol

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

if TYPE_CHECKING:
    from onnx import NodeProto, TensorProto, ValueInfoProto

Tensor = NDArray[Any]
Operand = str | ArrayLike  # The name of a value in the graph, or a constant.

# Without VNNI, x86 adds two int8 products in 16 bits. 2 x 255 x 64 fits; 2 x 255 x 127 saturates.
_MAX_QUANTIZED_WEIGHT = 64
_PAGE_SIZE_BYTES = 4096  # Page-aligned constants are memory-mapped instead of copied.
_OPSET_VERSION = 20
_IR_VERSION = 9
CONTRIB_DOMAIN = "com.microsoft"  # The domain of onnxruntime's own operators.


class WeightsReader(Protocol):
    """The tensors of a model by name, as float32."""

    def __getitem__(self, name: str) -> Tensor: ...

    def get_tensor(self, name: str) -> Tensor | None:
        """Return the tensor `name`, or None if the model does not have it."""


class SafetensorsReader:
    """The tensors of a safetensors file, as float32. Each is read on demand, to save memory."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._open_file() as file:
            self._names = frozenset(file.keys())

    def __getitem__(self, name: str) -> Tensor:
        with self._open_file() as file:
            return np.asarray(file.get_tensor(name), np.float32)

    def get_tensor(self, name: str) -> Tensor | None:
        """Return the tensor `name`, or None if the file does not have it."""
        return self[name] if name in self._names else None

    def _open_file(self) -> Any:
        from safetensors import safe_open

        return safe_open(self._path, "np")


class OnnxGraphBuilder:
    """An ONNX graph under construction. Methods take and return the names of its values.

    Attributes:
        weights: The tensors from which layers take their parameters.
    """

    def __init__(self, weights: WeightsReader, data_file: BinaryIO | None) -> None:
        """Start an empty graph, whose large constants are written to `data_file`, if any."""
        self.weights = weights
        self._data_file = data_file
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: list[ValueInfoProto] = []
        self._outputs: list[ValueInfoProto] = []

    def add_input(self, name: str, shape: Sequence[int | str], dtype: type = np.float32) -> str:
        """Declare the input `name` with elements of `dtype`. A string in `shape` is a free size."""
        from onnx import helper

        element_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._inputs.append(helper.make_tensor_value_info(name, element_type, shape))
        return name

    def add_outputs(self, *values: str) -> None:
        """Declare `values` as the next outputs of the graph."""
        from onnx import helper

        self._outputs += map(helper.make_empty_tensor_value_info, values)

    def add_node(self, op_type: str, *operands: Operand, **attributes: Any) -> str:
        """Apply the ONNX operator `op_type`, with `attributes`, to `operands`."""
        return self.add_multi_output_node(op_type, 1, *operands, **attributes)[0]

    def add_multi_output_node(
        self, op_type: str, output_count: int, *operands: Operand, **attributes: Any
    ) -> list[str]:
        """Like `add_node`, for an operator that has `output_count` outputs."""
        from onnx import helper

        output_names = [f"v{len(self._nodes)}.{index}" for index in range(output_count)]
        input_names = [
            operand if isinstance(operand, str) else self._add_constant(operand)
            for operand in operands
        ]
        self._nodes.append(helper.make_node(op_type, input_names, output_names, **attributes))
        return output_names

    def add_matmul(
        self, x: str, weight: Tensor, bias: Tensor | None = None, *, use_float: bool = False
    ) -> str:
        """Compute `x @ weight.T + bias`. `weight` is quantized to int8, unless `use_float`."""
        weight = weight.reshape(len(weight), -1)
        if use_float:
            product = self.add_node("MatMul", x, weight.T)
            return product if bias is None else self.add_node("Add", product, bias)

        row_scales = np.maximum(np.abs(weight).max(axis=1), 1e-12) / _MAX_QUANTIZED_WEIGHT
        quantized_weight = np.rint(weight / row_scales[:, None]).astype(np.int8)
        operands: list[Operand] = [x, quantized_weight.T, row_scales]
        if bias is not None:
            operands += ["", bias]  # An empty name omits the optional zero point.
        return self.add_node("DynamicQuantizeMatMul", *operands, domain=CONTRIB_DOMAIN)

    def add_linear(self, x: str, layer: str, *, use_float: bool = False) -> str:
        """Apply the linear layer named `layer` to `x`. `use_float` is as for `add_matmul`."""
        weight = self.weights[f"{layer}.weight"]
        bias = self.weights.get_tensor(f"{layer}.bias")
        return self.add_matmul(x, weight, bias, use_float=use_float)

    def add_layer_norm(self, x: str, layer: str) -> str:
        """Apply the layer normalization named `layer` to `x`."""
        scale = self.weights[f"{layer}.weight"]
        bias = self.weights[f"{layer}.bias"]
        return self.add_node("LayerNormalization", x, scale, bias)

    def add_transpose(self, x: str, *axes: int) -> str:
        """Permute the axes of `x` into the order `axes`."""
        return self.add_node("Transpose", x, perm=axes)

    def add_external_tensor(
        self, file_name: str, offset_bytes: int, shape: Sequence[int], dtype: DTypeLike
    ) -> str:
        """Declare the constant of `shape` and `dtype` at `offset_bytes` in the file `file_name`."""
        from onnx import TensorProto, helper

        element_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        size_bytes = math.prod(shape) * np.dtype(dtype).itemsize
        tensor = TensorProto(name=f"c{len(self._constants)}", dims=shape, data_type=element_type)
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value=file_name)
        tensor.external_data.add(key="offset", value=str(offset_bytes))
        tensor.external_data.add(key="length", value=str(size_bytes))
        self._constants.append(tensor)
        return tensor.name

    def serialize_model(self) -> bytes:
        """Return the content of the ONNX file."""
        from onnx import helper

        graph = helper.make_graph(self._nodes, "g", self._inputs, self._outputs, self._constants)
        opsets = [helper.make_opsetid("", _OPSET_VERSION), helper.make_opsetid(CONTRIB_DOMAIN, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        return bytes(model.SerializeToString())

    def _add_constant(self, value: ArrayLike) -> str:
        """Store `value` in the graph, or in the data file if it is larger than a page."""
        from onnx import numpy_helper

        array = np.asarray(value)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        if self._data_file is None or array.nbytes <= _PAGE_SIZE_BYTES:
            name = f"c{len(self._constants)}"
            self._constants.append(numpy_helper.from_array(array, name))
            return name

        padding_bytes = -self._data_file.tell() % _PAGE_SIZE_BYTES
        self._data_file.write(bytes(padding_bytes))
        offset_bytes = self._data_file.tell()
        self._data_file.write(array.tobytes())
        file_name = Path(self._data_file.name).name
        return self.add_external_tensor(file_name, offset_bytes, array.shape, array.dtype)


@contextmanager
def open_graph_builder(path: Path, weights: WeightsReader) -> Iterator[OnnxGraphBuilder]:
    """Yield a builder that reads `weights`, and then save its graph to `path`.

    Large constants go to a ".data" file next to `path`.
    """
    with path.with_suffix(".data").open("wb") as data_file:
        graph = OnnxGraphBuilder(weights, data_file)
        yield graph
    path.write_bytes(graph.serialize_model())
