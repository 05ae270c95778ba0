"""Converts OpenAI's Whisper weights to CTranslate2's format."""

import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tightcut.models.onnx_builder import SafetensorsReader

_COPIED_FILE_NAMES = ("tokenizer.json", "preprocessor_config.json")
_TIMESTAMP_TOKENS_PER_S = 50
# The projections that CTranslate2 fuses into each linear layer of an attention block.
_SELF_ATTENTION_PROJECTIONS = (("q", "k", "v"), ("out",))
_CROSS_ATTENTION_PROJECTIONS = (("q",), ("k", "v"), ("out",))


def convert_whisper_to_ctranslate2(
    source_paths: Mapping[str, Path], output_directory: Path
) -> None:
    """Write an int8 model to `output_directory`, from the publisher's files in `source_paths`."""
    from ctranslate2.specs import WhisperSpec

    config = json.loads(source_paths["config.json"].read_bytes())
    generation_config = json.loads(source_paths["generation_config.json"].read_bytes())
    tokenizer = json.loads(source_paths["tokenizer.json"].read_bytes())
    weights = SafetensorsReader(source_paths["model.safetensors"])

    spec = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )
    _set_linear_weights(spec.encoder.conv1, weights, "model.encoder.conv1")
    _set_linear_weights(spec.encoder.conv2, weights, "model.encoder.conv2")
    _set_transformer_weights(spec.encoder, weights, "model.encoder")
    _set_transformer_weights(spec.decoder, weights, "model.decoder")
    token_embeddings = weights["model.decoder.embed_tokens.weight"]
    spec.decoder.embeddings.weight = token_embeddings
    spec.decoder.projection.weight = token_embeddings

    spec.register_vocabulary(_build_vocabulary(tokenizer, len(token_embeddings)))
    spec.config.suppress_ids = generation_config["suppress_tokens"]
    spec.config.suppress_ids_begin = generation_config["begin_suppress_tokens"]
    spec.config.alignment_heads = generation_config["alignment_heads"]
    spec.config.lang_ids = sorted(generation_config.get("lang_to_id", {}).values())

    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(output_directory))
    for name in _COPIED_FILE_NAMES:
        shutil.copyfile(source_paths[name], output_directory / name)


def _build_vocabulary(tokenizer: Any, token_count: int) -> list[str]:
    """Return the tokens of `tokenizer` by ID, padded to `token_count` with timestamp tokens."""
    added_token_ids = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    token_ids = tokenizer["model"]["vocab"] | added_token_ids
    timestamp_tokens = [
        f"<|{index / _TIMESTAMP_TOKENS_PER_S:.2f}|>"
        for index in range(token_count - len(token_ids))
    ]
    return sorted(token_ids, key=token_ids.get) + timestamp_tokens


def _set_transformer_weights(spec: Any, weights: SafetensorsReader, name: str) -> None:
    """Fill the encoder or decoder `spec` from the tensors whose names start with `name`."""
    spec.position_encodings.encodings = weights[f"{name}.embed_positions.weight"]
    _set_layer_norm_weights(spec.layer_norm, weights, f"{name}.layer_norm")
    for layer_index, layer in enumerate(spec.layer):
        prefix = f"{name}.layers.{layer_index}"
        _set_attention_weights(
            layer.self_attention, weights, f"{prefix}.self_attn", _SELF_ATTENTION_PROJECTIONS
        )
        if hasattr(layer, "attention"):  # Only the decoder has cross-attention.
            _set_attention_weights(
                layer.attention, weights, f"{prefix}.encoder_attn", _CROSS_ATTENTION_PROJECTIONS
            )
        _set_layer_norm_weights(layer.ffn.layer_norm, weights, f"{prefix}.final_layer_norm")
        _set_linear_weights(layer.ffn.linear_0, weights, f"{prefix}.fc1")
        _set_linear_weights(layer.ffn.linear_1, weights, f"{prefix}.fc2")


def _set_attention_weights(
    spec: Any, weights: SafetensorsReader, name: str, projection_groups: Sequence[Sequence[str]]
) -> None:
    """Fill the attention block `spec`, with a linear layer for each of `projection_groups`."""
    _set_layer_norm_weights(spec.layer_norm, weights, f"{name}_layer_norm")
    for linear_spec, projections in zip(spec.linear, projection_groups, strict=True):
        layer_names = [f"{name}.{projection}_proj" for projection in projections]
        _set_linear_weights(linear_spec, weights, *layer_names)


def _set_layer_norm_weights(spec: Any, weights: SafetensorsReader, name: str) -> None:
    spec.gamma = weights[f"{name}.weight"]
    spec.beta = weights[f"{name}.bias"]


def _set_linear_weights(spec: Any, weights: SafetensorsReader, *names: str) -> None:
    """Fill the linear layer `spec` with the layers `names`, stacked. A missing bias is zero."""
    matrices = []
    biases = []
    for name in names:
        matrix = weights[f"{name}.weight"]
        bias = weights.get_tensor(f"{name}.bias")
        matrices.append(matrix)
        biases.append(np.zeros(len(matrix), np.float32) if bias is None else bias)
    spec.weight = np.concatenate(matrices)
    spec.bias = np.concatenate(biases)
