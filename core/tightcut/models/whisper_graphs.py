"""Builds ONNX graphs of Whisper, which read the int8 matrices of a CTranslate2 model in place.

Throughout, `x` is the name of the graph value that holds the current activations, with a row for
each frame or token, and `layer` is the prefix of a layer's tensor names.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tightcut.models.ctranslate2_weights import CTranslate2Weights
from tightcut.models.onnx_builder import CONTRIB_DOMAIN, OnnxGraphBuilder

_HEAD_SIZE = 64  # In Whisper models of every size.
_MAX_INT8 = 127
_UINT8_ZERO_POINT = np.uint8(128)


class _QuantizedRows(NamedTuple):
    """The graph's `values` of a uint8 matrix, and the `peaks` that its rows were divided by."""

    values: str
    peaks: str


def build_encoder_graph(weights: CTranslate2Weights) -> bytes:
    """Return the graph that encodes the log-mel spectrogram "features" of at most 30 s.

    It outputs the keys and the values of the audio for each layer of the decoder, so that
    language detection, decoding and alignment need not compute them again.

    Only the frames at "frame_indices" are computed. Those after the end of "features" continue
    its last frame. For every frame, "row_indices" has the computed one that substitutes for it.
    """
    graph = _WhisperGraphBuilder(weights)
    mel_band_count = weights.locations["encoder/conv1/weight"].shape[1]
    x = graph.add_input("features", [1, mel_band_count, "F"])
    frame_indices = graph.add_input("frame_indices", ["T"], np.int64)
    row_indices = graph.add_input("row_indices", ["N"], np.int64)
    for layer, stride in (("encoder/conv1", 1), ("encoder/conv2", 2)):
        parameters = weights[f"{layer}/weight"], weights[f"{layer}/bias"]
        x = graph.add_node("Conv", x, *parameters, strides=[stride], pads=[1, 1])
        x = graph.add_node("Gelu", x)
    x = graph.add_transpose(graph.add_node("Squeeze", x, [0]), 1, 0)
    last_index = graph.add_node("Sub", graph.add_node("Shape", x, end=1), 1)
    x = graph.add_node("Gather", x, graph.add_node("Min", frame_indices, last_index))
    positions = weights["encoder/position_encodings/encodings"]
    x = graph.add_node("Add", x, graph.add_node("Gather", positions, frame_indices))
    for layer in _list_layers(weights, "encoder"):
        x = graph.add_encoder_attention(x, f"{layer}/self_attention", row_indices)
        x = graph.add_feed_forward(x, f"{layer}/ffn")

    encoding = graph.add_normalized_rows(x, "encoder")
    for layer in _list_layers(weights, "decoder"):
        projection = graph.add_int8_linear(encoding, f"{layer}/attention/linear_1")
        heads = graph.add_node("Reshape", projection, [0, -1, _HEAD_SIZE])
        keys, values = graph.add_multi_output_node("Split", 2, heads, axis=1, num_outputs=2)
        graph.add_outputs(graph.add_transpose(keys, 1, 2, 0), graph.add_transpose(values, 1, 0, 2))
    return graph.serialize_model()


def build_decoder_graph(
    weights: CTranslate2Weights, alignment_heads: Sequence[Sequence[int]]
) -> bytes:
    """Return the graph that feeds some more tokens to the decoder.

    Its inputs are the tokens' embeddings, a bias for the attention to each encoded frame, the
    encoder's outputs, and the keys and values of the earlier tokens. Its outputs are those keys
    and values with the new tokens', the logits of the next token, and the new tokens' attention
    to the audio by head, token and frame. That is given for `alignment_heads`, each of which is
    the index of a layer and of a head.
    """
    graph = _WhisperGraphBuilder(weights)
    layers = _list_layers(weights, "decoder")
    x = graph.add_input("embeddings", ["S", graph.head_count * _HEAD_SIZE])
    bias = graph.add_input("attention_bias", ["T"])
    audio_inputs = [
        (
            graph.add_input(f"{layer}/audio_keys", [graph.head_count, _HEAD_SIZE, "T"]),
            graph.add_input(f"{layer}/audio_values", [graph.head_count, "T", _HEAD_SIZE]),
        )
        for layer in layers
    ]
    alignment_parts = []
    for layer_index, layer in enumerate(layers):
        x = graph.add_causal_attention(x, f"{layer}/self_attention")
        x, attention = graph.add_cross_attention(
            x, f"{layer}/attention", *audio_inputs[layer_index], bias
        )
        if head_indices := [head for index, head in alignment_heads if index == layer_index]:
            alignment_parts.append(graph.add_node("Gather", attention, head_indices))
        x = graph.add_feed_forward(x, f"{layer}/ffn")

    last_row = graph.add_normalized_rows(graph.add_node("Gather", x, [-1]), "decoder")
    logits = graph.add_int8_linear(last_row, "decoder/projection")
    graph.add_outputs(logits, graph.add_node("Concat", *alignment_parts, axis=0))
    return graph.serialize_model()


class _WhisperGraphBuilder(OnnxGraphBuilder):
    """A graph builder for the blocks of Whisper's transformer, which has `head_count` heads."""

    def __init__(self, weights: CTranslate2Weights) -> None:
        super().__init__(weights, data_file=None)
        self._file_name = weights.path.name
        self._locations = weights.locations
        self.head_count = weights.locations["decoder/layer_norm/beta"].shape[0] // _HEAD_SIZE

    def add_encoder_attention(self, x: str, layer: str, row_indices: str) -> str:
        """Add a residual block in which `x` attends to its rows at `row_indices`."""
        queries, *keys_and_values = self._add_attention_operands(x, layer)
        context = self.add_node(
            "MultiHeadAttention",
            queries,
            *(self.add_node("Gather", rows, row_indices, axis=1) for rows in keys_and_values),
            num_heads=self.head_count,
            domain=CONTRIB_DOMAIN,
        )
        return self._add_residual(x, self.add_node("Squeeze", context, [0]), f"{layer}/linear_1")

    def add_causal_attention(self, x: str, layer: str) -> str:
        """Add a residual block in which each token of `x` attends to itself and to earlier ones.

        The keys and values of the tokens so far are inputs and outputs of the graph.
        """
        past_shape: list[int | str] = [1, self.head_count, "P", _HEAD_SIZE]
        context, *present = self.add_multi_output_node(
            "MultiHeadAttention",
            3,
            *self._add_attention_operands(x, layer),
            *("", "", ""),  # There is no bias, padding mask or attention bias.
            *(self.add_input(f"{layer}/past_{name}", past_shape) for name in ("keys", "values")),
            num_heads=self.head_count,
            unidirectional=1,
            domain=CONTRIB_DOMAIN,
        )
        self.add_outputs(*present)
        return self._add_residual(x, self.add_node("Squeeze", context, [0]), f"{layer}/linear_1")

    def add_cross_attention(
        self, x: str, layer: str, keys: str, values: str, bias: str
    ) -> tuple[str, str]:
        """Add a residual block in which `x` attends to the audio's `keys` and `values`.

        `bias` is added to the score of each frame.

        Returns:
            The block's output, and the attention weights by head, token and frame.
        """
        queries = self.add_int8_linear(self.add_normalized_rows(x, layer), f"{layer}/linear_0")
        queries = self.add_node("Mul", queries, _HEAD_SIZE**-0.5)
        queries = self.add_node("Reshape", queries, [0, -1, _HEAD_SIZE])
        scores = self.add_node("MatMul", self.add_transpose(queries, 1, 0, 2), keys)
        attention = self.add_node("Softmax", self.add_node("Add", scores, bias))
        context = self.add_transpose(self.add_node("MatMul", attention, values), 1, 0, 2)
        context = self.add_node("Reshape", context, [0, -1])
        return self._add_residual(x, context, f"{layer}/linear_2"), attention

    def add_feed_forward(self, x: str, layer: str) -> str:
        """Add a residual block of two linear layers."""
        hidden = self.add_int8_linear(self.add_normalized_rows(x, layer), f"{layer}/linear_0")
        return self._add_residual(x, self.add_node("Gelu", hidden), f"{layer}/linear_1")

    def add_normalized_rows(self, x: str, layer: str) -> _QuantizedRows:
        """Apply the layer normalization of `layer` to `x`, and quantize the result."""
        scale = self.weights[f"{layer}/layer_norm/gamma"]
        bias = self.weights[f"{layer}/layer_norm/beta"]
        return self._add_row_quantization(self.add_node("LayerNormalization", x, scale, bias))

    def add_int8_linear(self, rows: _QuantizedRows, layer: str) -> str:
        """Apply the linear layer named `layer` to `rows`."""
        shape, _, offset_bytes = self._locations[f"{layer}/weight"]
        product = self.add_node(
            "QGemm",
            rows.values,
            1 / _MAX_INT8,
            _UINT8_ZERO_POINT,
            self.add_external_tensor(self._file_name, offset_bytes, shape, np.int8),
            1 / self.weights[f"{layer}/weight_scale"],
            np.zeros(shape[0], np.int8),
            transB=1,
            domain=CONTRIB_DOMAIN,
        )
        product = self.add_node("Mul", product, rows.peaks)
        bias = self.weights.get_tensor(f"{layer}/bias")
        return product if bias is None else self.add_node("Add", product, bias)

    def _add_attention_operands(self, x: str, layer: str) -> list[str]:
        """Return the queries, keys and values of `x`, each as a batch of one."""
        projection = self.add_int8_linear(self.add_normalized_rows(x, layer), f"{layer}/linear_0")
        batch = self.add_node("Unsqueeze", projection, [0])
        return self.add_multi_output_node("Split", 3, batch, axis=2, num_outputs=3)

    def _add_residual(self, x: str, hidden: str, layer: str) -> str:
        """Add the linear layer named `layer` of `hidden` to `x`."""
        return self.add_node(
            "Add", x, self.add_int8_linear(self._add_row_quantization(hidden), layer)
        )

    def _add_row_quantization(self, x: str) -> _QuantizedRows:
        """Quantize `x` symmetrically with a scale for each row, as CTranslate2 does.

        onnxruntime's dynamic quantization has one scale for all rows, which a few outlying frames
        would make too coarse for the others.
        """
        peaks = self.add_node("ReduceMax", self.add_node("Abs", x), [1])
        scales = self.add_node("Div", self.add_node("Reshape", peaks, [-1]), float(_MAX_INT8))
        zero_points = self.add_node("Expand", _UINT8_ZERO_POINT, self.add_node("Shape", scales))
        values = self.add_node("QuantizeLinear", x, scales, zero_points, axis=0)
        return _QuantizedRows(values, peaks)


def _list_layers(weights: CTranslate2Weights, stack: str) -> list[str]:
    """Return the name of each layer of `stack`, which is "encoder" or "decoder"."""
    layer_count = sum(
        name.startswith(stack) and name.endswith("/ffn/layer_norm/beta")
        for name in weights.locations
    )
    return [f"{stack}/layer_{index}" for index in range(layer_count)]
