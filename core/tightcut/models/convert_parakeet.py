"""Converts NVIDIA's Parakeet TDT 0.6B v3 to ONNX: a FastConformer encoder and a transducer.

Throughout, `x` is the name of the graph value that holds the current activations, and `layer` is
the prefix of a layer's tensor names.
"""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from tightcut.models.onnx_builder import (
    OnnxGraphBuilder,
    SafetensorsReader,
    Tensor,
    open_graph_builder,
)
from tightcut.models.registry import ENCODER_GRAPH_FILE_NAME

MEL_BAND_COUNT = 128
SUBSAMPLING_FACTOR = 8  # Spectrogram frames for each encoder frame.
MAX_ENCODER_FRAMES = 800
PREDICTOR_STATE_SIZE = 640
PREDICTOR_STATE_ROW_COUNT = 4  # The hidden state and the cell state of each LSTM layer.

_SUBSAMPLER_CHANNEL_COUNT = 256
# The index, stride and group count of each convolution of the subsampler.
_SUBSAMPLER_CONVOLUTIONS = (
    (0, 2, 1),
    (2, 2, _SUBSAMPLER_CHANNEL_COUNT),
    (3, 1, 1),
    (5, 2, _SUBSAMPLER_CHANNEL_COUNT),
    (6, 1, 1),
)
_ENCODER_LAYER_COUNT = 24
_HIDDEN_SIZE = 1024
_HEAD_COUNT = 8
_HEAD_SIZE = _HIDDEN_SIZE // _HEAD_COUNT
_BATCH_NORM_EPSILON = 1e-5
_LSTM_LAYER_COUNT = 2
_LSTM_GATE_COUNT = 4
_SLICE_TO_END = 2**31
_ONNX_FLOAT32 = 1  # TensorProto.FLOAT


def convert_parakeet_to_onnx(source_paths: Mapping[str, Path], output_directory: Path) -> None:
    """Write four graphs and the vocabulary to `output_directory`.

    `source_paths` has the publisher's files by name. Most weights become int8.
    """
    weights = SafetensorsReader(source_paths["model.safetensors"])
    builders = {
        "subsampler.onnx": _build_subsampler,
        ENCODER_GRAPH_FILE_NAME: _build_encoder,
        "predictor.onnx": _build_predictor,
        "joint.onnx": _build_joint_network,
    }
    for file_name, build_graph in builders.items():
        with open_graph_builder(output_directory / file_name, weights) as graph:
            build_graph(graph)

    token_ids = json.loads(source_paths["tokenizer.json"].read_bytes())["model"]["vocab"]
    tokens = sorted(token_ids, key=token_ids.get)
    (output_directory / "pieces.json").write_text(json.dumps(tokens), "ascii")


def _build_subsampler(graph: OnnxGraphBuilder) -> None:
    """Build the convolutions that turn a log-mel spectrogram into the encoder's input frames."""
    x = graph.add_input("spectra", [1, 1, "T", MEL_BAND_COUNT])
    for layer_index, stride, group_count in _SUBSAMPLER_CONVOLUTIONS:
        layer = f"encoder.subsampling.layers.{layer_index}"
        x = graph.add_node(
            "Conv",
            x,
            graph.weights[f"{layer}.weight"],
            graph.weights[f"{layer}.bias"],
            strides=[stride] * 2,
            pads=[stride - 1] * 4,
            group=group_count,
        )
        if group_count == 1:  # A depthwise convolution has no activation.
            x = graph.add_node("Relu", x)
    feature_count = _SUBSAMPLER_CHANNEL_COUNT * MEL_BAND_COUNT // SUBSAMPLING_FACTOR
    x = graph.add_transpose(x, 0, 2, 1, 3)
    x = graph.add_node("Reshape", x, [-1, feature_count])
    graph.add_outputs(graph.add_linear(x, "encoder.subsampling.linear", use_float=True))


def _build_encoder(graph: OnnxGraphBuilder) -> None:
    """Build the Conformer layers, and the projection into the joint network."""
    x = graph.add_input("frames", ["T", _HIDDEN_SIZE])
    frame_count = graph.add_node("Shape", x, end=1)
    position_encodings = _compute_position_encodings()
    for layer_index in range(_ENCODER_LAYER_COUNT):
        layer = f"encoder.layers.{layer_index}"
        x = graph.add_node("Add", x, _add_feed_forward(graph, x, layer, "feed_forward1"))
        attention = _add_self_attention(graph, x, layer, frame_count, position_encodings)
        x = graph.add_node("Add", x, attention)
        x = graph.add_node("Add", x, _add_convolution_module(graph, x, layer))
        x = graph.add_node("Add", x, _add_feed_forward(graph, x, layer, "feed_forward2"))
        x = graph.add_layer_norm(x, f"{layer}.norm_out")
    graph.add_outputs(graph.add_linear(x, "encoder_projector", use_float=True))


def _compute_position_encodings() -> Tensor:
    """Return a row of sinusoids for each relative position, in descending order of position."""
    positions = np.arange(MAX_ENCODER_FRAMES, -MAX_ENCODER_FRAMES, -1)
    frequencies = 1e4 ** -np.linspace(0, 1, _HIDDEN_SIZE // 2, endpoint=False)
    angles = np.outer(positions, frequencies)
    interleaved = np.dstack([np.sin(angles), np.cos(angles)])
    return interleaved.reshape(-1, _HIDDEN_SIZE).astype(np.float32)


def _add_swish(graph: OnnxGraphBuilder, x: str) -> str:
    return graph.add_node("Mul", x, graph.add_node("Sigmoid", x))


def _add_feed_forward(graph: OnnxGraphBuilder, x: str, layer: str, module: str) -> str:
    """Add the feed-forward `module`, with the Conformer's factor of 1/2 folded into its weights."""
    x = graph.add_layer_norm(x, f"{layer}.norm_{module}")
    x = _add_swish(graph, graph.add_linear(x, f"{layer}.{module}.linear1"))
    return graph.add_matmul(x, graph.weights[f"{layer}.{module}.linear2.weight"] / 2)


def _add_self_attention(
    graph: OnnxGraphBuilder, x: str, layer: str, frame_count: str, position_encodings: Tensor
) -> str:
    """Add multi-head attention with relative positions, over `frame_count` frames."""

    def get_weight(name: str) -> Tensor:
        return graph.weights[f"{layer}.self_attn.{name}"]

    def project_to_heads(weight: Tensor, axes: tuple[int, int, int]) -> str:
        projection = graph.add_matmul(x, weight)
        heads = graph.add_node("Reshape", projection, [-1, _HEAD_COUNT, _HEAD_SIZE])
        return graph.add_transpose(heads, *axes)

    x = graph.add_layer_norm(x, f"{layer}.norm_self_att")
    scale = np.float32(_HEAD_SIZE**-0.5)
    queries = project_to_heads(get_weight("q_proj.weight") * scale, axes=(1, 0, 2))
    content_queries = graph.add_node("Add", queries, get_weight("bias_u")[:, None] * scale)
    position_queries = graph.add_node("Add", queries, get_weight("bias_v")[:, None] * scale)
    keys = project_to_heads(get_weight("k_proj.weight"), axes=(1, 2, 0))
    content_scores = graph.add_node("MatMul", content_queries, keys)

    # The position keys do not depend on the input. Storing them saves a twelfth of the work.
    key_table = get_weight("relative_k_proj.weight") @ position_encodings.T
    key_table = key_table.reshape(_HEAD_COUNT, _HEAD_SIZE, -1).astype(np.float16)
    start_index = graph.add_node("Sub", [MAX_ENCODER_FRAMES], frame_count)
    stop_index = graph.add_node("Add", [MAX_ENCODER_FRAMES], frame_count)
    position_keys = graph.add_node("Slice", key_table, start_index, stop_index, [2])
    position_keys = graph.add_node("Cast", position_keys, to=_ONNX_FLOAT32)
    position_scores = graph.add_node("MatMul", position_queries, position_keys)
    position_scores = _add_relative_shift(graph, position_scores, frame_count)

    scores = graph.add_node("Add", content_scores, position_scores)
    probabilities = graph.add_node("Softmax", scores)
    values = project_to_heads(get_weight("v_proj.weight"), axes=(1, 0, 2))
    context = graph.add_node("MatMul", probabilities, values)
    context = graph.add_transpose(context, 1, 0, 2)
    context = graph.add_node("Reshape", context, [-1, _HIDDEN_SIZE])
    return graph.add_linear(context, f"{layer}.self_attn.o_proj")


def _add_relative_shift(graph: OnnxGraphBuilder, scores: str, frame_count: str) -> str:
    """Reindex `scores` from query and relative position to query and key, as in Transformer-XL."""
    flattened = graph.add_node("Reshape", scores, [_HEAD_COUNT, -1])
    shifted = graph.add_node("Slice", flattened, frame_count, [_SLICE_TO_END], [1])
    shape = graph.add_node("Concat", [_HEAD_COUNT], frame_count, [-1], axis=0)
    rows = graph.add_node("Reshape", shifted, shape)
    return graph.add_node("Slice", rows, [0], frame_count, [2])


def _add_convolution_module(graph: OnnxGraphBuilder, x: str, layer: str) -> str:
    """Add the Conformer's gated convolution, with its batch norm folded into the kernel."""

    def get_weight(name: str) -> Tensor:
        return graph.weights[f"{layer}.conv.{name}"]

    x = graph.add_layer_norm(x, f"{layer}.norm_conv")
    signal_weight, gate_weight = np.split(get_weight("pointwise_conv1.weight"), 2)
    signal = graph.add_matmul(x, signal_weight)
    gate = graph.add_matmul(x, gate_weight)
    x = graph.add_node("Mul", signal, graph.add_node("Sigmoid", gate))

    gain = get_weight("norm.weight") / np.sqrt(get_weight("norm.running_var") + _BATCH_NORM_EPSILON)
    kernel = get_weight("depthwise_conv.weight") * gain[:, None, None]
    bias = get_weight("norm.bias") - gain * get_weight("norm.running_mean")
    # onnxruntime has a fast depthwise convolution only for two dimensions.
    x = graph.add_node("Reshape", graph.add_transpose(x, 1, 0), [1, _HIDDEN_SIZE, 1, -1])
    x = graph.add_node("Conv", x, kernel[:, :, None], bias, pads=[0, 4, 0, 4], group=_HIDDEN_SIZE)
    x = graph.add_transpose(graph.add_node("Reshape", x, [_HIDDEN_SIZE, -1]), 1, 0)
    return graph.add_linear(_add_swish(graph, x), f"{layer}.conv.pointwise_conv2")


def _build_predictor(graph: OnnxGraphBuilder) -> None:
    """Build one step of the LSTM over the tokens emitted so far. It also outputs its new state."""
    token_id = graph.add_input("piece", [1], np.int64)
    state = graph.add_input("state", [PREDICTOR_STATE_ROW_COUNT, PREDICTOR_STATE_SIZE])
    state_rows = graph.add_multi_output_node(
        "Split", PREDICTOR_STATE_ROW_COUNT, state, num_outputs=PREDICTOR_STATE_ROW_COUNT
    )
    embeddings = graph.weights["decoder.embedding.weight"].astype(np.float16)
    x = graph.add_node("Cast", graph.add_node("Gather", embeddings, token_id), to=_ONNX_FLOAT32)

    new_state_rows = []
    for layer_index in range(_LSTM_LAYER_COUNT):
        hidden, cell = state_rows[2 * layer_index : 2 * layer_index + 2]
        x, cell = _add_lstm_cell(graph, x, hidden, cell, layer_index)
        new_state_rows += [x, cell]
    prediction = graph.add_linear(x, "decoder.decoder_projector")
    graph.add_outputs(prediction, graph.add_node("Concat", *new_state_rows, axis=0))


def _add_lstm_cell(
    graph: OnnxGraphBuilder, x: str, hidden: str, cell: str, layer_index: int
) -> tuple[str, str]:
    """Add one step of LSTM layer `layer_index`, and return the new `hidden` and `cell` states."""

    def add_projection(value: str, suffix: str) -> str:
        weight = graph.weights[f"decoder.lstm.weight_{suffix}_l{layer_index}"]
        bias = graph.weights[f"decoder.lstm.bias_{suffix}_l{layer_index}"]
        return graph.add_matmul(value, weight, bias)

    def add_gate(gate: str, value: str) -> str:
        return graph.add_node("Mul", graph.add_node("Sigmoid", gate), graph.add_node("Tanh", value))

    gates = graph.add_node("Add", add_projection(x, "ih"), add_projection(hidden, "hh"))
    input_gate, forget_gate, candidate, output_gate = graph.add_multi_output_node(
        "Split", _LSTM_GATE_COUNT, gates, axis=1, num_outputs=_LSTM_GATE_COUNT
    )
    update = add_gate(input_gate, candidate)
    retained = graph.add_node("Mul", graph.add_node("Sigmoid", forget_gate), cell)
    new_cell = graph.add_node("Add", retained, update)
    return add_gate(output_gate, new_cell), new_cell


def _build_joint_network(graph: OnnxGraphBuilder) -> None:
    """Build the scores of tokens and durations, from an encoder frame plus a prediction."""
    x = graph.add_node("Relu", graph.add_input("sum", [1, PREDICTOR_STATE_SIZE]))
    graph.add_outputs(graph.add_linear(x, "joint.head"))
