"""Convert a small real chat model from its publisher's weights to llama.cpp's GGUF format."""

import json
from pathlib import Path
from unittest import mock

import numpy as np
import safetensors
from huggingface_hub import constants, snapshot_download

from tightcut.support.atomic_write import atomic_write
from tightcut.support.paths import get_models_directory

MODEL_REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
_MAX_METADATA_TIMEOUT_S = 3600

_SOURCE_FILE_PATTERNS = ["config.json", "tokenizer*.json", "model.safetensors"]


def ensure_gguf_model():
    """Return the path of the GGUF file, downloading and converting the model on first use."""
    path = get_models_directory() / "tests" / "smollm2-135m-q8.gguf"
    if not path.exists():
        # The HTTP client raises OverflowError if the environment sets a timeout of weeks.
        timeout_s = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_METADATA_TIMEOUT_S)
        with mock.patch.object(constants, "HF_HUB_ETAG_TIMEOUT", timeout_s):
            source_directory = snapshot_download(
                MODEL_REPOSITORY, allow_patterns=_SOURCE_FILE_PATTERNS
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as temporary_path:
            _convert_model(Path(source_directory), temporary_path)
    return path


def _convert_model(source_directory, output_path):
    """Write the Hugging Face model in `source_directory` to `output_path` with 8-bit weights."""
    import gguf

    config = _read_json(source_directory / "config.json")
    tokenizer = _read_json(source_directory / "tokenizer.json")
    tokenizer_config = _read_json(source_directory / "tokenizer_config.json")

    writer = gguf.GGUFWriter(output_path, "llama")
    _add_network_metadata(writer, config)
    _add_tokenizer(writer, tokenizer, config)
    writer.add_chat_template(tokenizer_config["chat_template"])
    _add_tensors(writer, source_directory / "model.safetensors", config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _read_json(path):
    return json.loads(path.read_text("utf-8"))


def _add_network_metadata(writer, config):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(writer, tokenizer, config):
    """Add the vocabulary and merges of `tokenizer`, and the special token IDs in `config`."""
    from gguf import TokenType

    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special_tokens = {token["content"] for token in tokenizer["added_tokens"]}
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [TokenType.CONTROL if token in special_tokens else TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _add_tensors(writer, weights_path, config):
    """Add the tensors in `weights_path` under their GGUF names, with the matrices quantized."""
    import gguf

    name_map = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_counts = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    quantization = gguf.GGMLQuantizationType.Q8_0
    for name, tensor in safetensors.deserialize(weights_path.read_bytes()):
        values = _decode_bfloat16(tensor["data"]).reshape(tensor["shape"])
        layer_type = name.split(".")[-2]
        if layer_type in head_counts:
            values = _interleave_rotary_rows(values, head_counts[layer_type])
        gguf_name = name_map.get_name(name, try_suffixes=(".weight",))
        if values.ndim == 1:
            writer.add_tensor(gguf_name, values)
        else:
            quantized_values = gguf.quantize(values, quantization)
            writer.add_tensor(gguf_name, quantized_values, raw_dtype=quantization)


def _decode_bfloat16(data):
    """Return the bytes `data` as a float32 array. A bfloat16 is the upper half of a float32."""
    upper_halves = np.frombuffer(data, np.uint16).astype(np.uint32)
    return (upper_halves << 16).view(np.float32)


def _interleave_rotary_rows(weights, head_count):
    """Reorder the rows of `weights` within each of `head_count` heads for rotary embeddings.

    llama.cpp rotates adjacent rows together, whereas the publisher pairs the two halves of a head.
    """
    halves = weights.reshape(head_count, 2, -1, weights.shape[1])
    return halves.transpose(0, 2, 1, 3).reshape(weights.shape)
