"""Runs faster-whisper's transcription on onnxruntime, in place of CTranslate2.

On a CPU, CTranslate2 takes longer with the same int8 weights, above all for each decoded token.
This module imports faster-whisper, so import it on first use.
"""

import json
import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.transcribe import get_compression_ratio
from tokenizers import Tokenizer

from tightcut.models.ctranslate2_weights import CTranslate2Weights
from tightcut.models.onnx_builder import Tensor
from tightcut.models.runtime import create_session_from_graph
from tightcut.models.whisper_graphs import build_decoder_graph, build_encoder_graph
from tightcut.speech.recognition.whisper_decoding import (
    TokenRules,
    compute_log_softmax,
    find_token_frames,
)
from tightcut.support.parallel import get_cpu_count

_WEIGHTS_FILE_NAME = "model.bin"
_TOKENIZER_FILE_NAME = "tokenizer.json"
_EMBEDDINGS_NAME = "decoder/embeddings/weight"
_MIN_MULTILINGUAL_VOCABULARY_SIZE = 51865
_FEATURES_PER_FRAME = 2  # An encoder frame lasts 20 ms.
_FRAMES_PER_S = 50
# Grouping changes the tokens' probabilities about a tenth as much as removing the padding does.
_UNGROUPED_PADDING_FRAME_COUNT = 25
_PADDING_GROUP_SIZE = 10
# Text that compresses better than 2.4 is discarded later. Well above that, decoding stops early.
_LOOP_COMPRESSION_RATIO = 3.0
# It also stops if this many tokens in a row have so few distinct values.
_LOOP_TOKEN_COUNT = 48
_MAX_DISTINCT_LOOP_TOKEN_COUNT = 4
_CORES_PER_DECODER_THREAD = 4  # Decoding is bound by memory bandwidth, and clips run in parallel.


class _Encoding(NamedTuple):
    """An encoded clip.

    Attributes:
        outputs: The keys and values of the computed frames, for each layer of the decoder.
        attention_bias: For each of them, the log of the number of frames that it represents.
        frame_count: The number of frames that the audio lasts, without the padding.
    """

    outputs: list[Tensor]
    attention_bias: Tensor
    frame_count: int


class _Generation(NamedTuple):
    """A clip's tokens, with the fields of CTranslate2's `WhisperGenerationResult`."""

    sequences_ids: list[list[int]]
    scores: list[float]
    no_speech_prob: float


class _Alignment(NamedTuple):
    """The frames of a clip's tokens, with the fields of CTranslate2's `WhisperAlignmentResult`."""

    alignments: list[tuple[int, int]]
    text_token_probs: list[float]


class _DecoderOutput(NamedTuple):
    """The `state` after some tokens, the `logits` of the next, and their `attention` to audio."""

    state: list[Tensor]
    logits: Tensor
    attention: Tensor


def is_supported_model(model_directory: Path) -> bool:
    """Return whether the model in `model_directory` has int8 weights and a tokenizer."""
    weights = CTranslate2Weights(model_directory / _WEIGHTS_FILE_NAME)
    has_tokenizer = (model_directory / _TOKENIZER_FILE_NAME).is_file()
    return has_tokenizer and weights.has_int8_tensor(_EMBEDDINGS_NAME)


class OnnxWhisperModel(WhisperModel):  # type: ignore[misc]
    """faster-whisper's model, with an `_OnnxEngine`. Several threads may call it at once."""

    def __init__(self, model_directory: Path) -> None:
        """Load the model in `model_directory`. The base class would load it with CTranslate2."""
        self.logger = logging.getLogger(__name__)
        self.hf_tokenizer = Tokenizer.from_file(str(model_directory / _TOKENIZER_FILE_NAME))
        self.model = _OnnxEngine(model_directory, self.hf_tokenizer)
        self.feature_extractor = FeatureExtractor(**self._get_feature_kwargs(model_directory))
        self.input_stride = _FEATURES_PER_FRAME
        self.frames_per_second = _FEATURES_PER_FRAME * _FRAMES_PER_S
        self.tokens_per_second = _FRAMES_PER_S
        self.time_precision = 1 / _FRAMES_PER_S
        self.max_length = self.model.max_token_count

    def encode(self, features: Tensor) -> _Encoding:
        """Encode `features`, without converting them to CTranslate2's type."""
        return self.model.encode(features)


class _OnnxEngine:
    """The part of the interface of `ctranslate2.models.Whisper` that faster-whisper calls.

    Attributes:
        is_multilingual: Whether the model supports other languages than English.
        max_token_count: The most tokens that a prompt and its transcript can have together.
    """

    def __init__(self, model_directory: Path, tokenizer: Any) -> None:
        # onnxruntime rejects a link to a file in another directory.
        weights = CTranslate2Weights((model_directory / _WEIGHTS_FILE_NAME).resolve())
        config = json.loads((model_directory / "config.json").read_bytes())
        self._tokenizer = tokenizer
        self._language_ids: list[int] = config["lang_ids"]
        self._start_id: int = tokenizer.token_to_id("<|startoftranscript|>")
        self._end_id: int = tokenizer.token_to_id("<|endoftext|>")
        self._no_timestamps_id: int = tokenizer.token_to_id("<|notimestamps|>")
        self._embeddings = weights.map_tensor(_EMBEDDINGS_NAME)
        self._embedding_scales = weights[f"{_EMBEDDINGS_NAME}_scale"]
        self._positions = weights["decoder/position_encodings/encodings"]
        self.is_multilingual = len(self._embeddings) >= _MIN_MULTILINGUAL_VOCABULARY_SIZE
        self.max_token_count = len(self._positions)

        self._encoder = create_session_from_graph(
            build_encoder_graph(weights), weights.path.parent, get_cpu_count()
        )
        self._decoder = create_session_from_graph(
            build_decoder_graph(weights, config["alignment_heads"]),
            weights.path.parent,
            max(1, get_cpu_count() // _CORES_PER_DECODER_THREAD),
        )
        self._decoder_input_names = [value.name for value in self._decoder.get_inputs()]

    def encode(self, features: Tensor) -> _Encoding:
        """Encode the log-mel spectrogram `features`, which may be padded with zeros.

        Whisper needs the padding, but adjacent frames of it are nearly equal. So one frame of each
        group is computed, and gets the attention of the whole group.
        """
        feature_count = len(np.trim_zeros(features.any(axis=0), "b"))
        frame_count = math.ceil(feature_count / _FEATURES_PER_FRAME)
        padded_count = math.ceil(features.shape[1] / _FEATURES_PER_FRAME)
        ungrouped_count = min(frame_count + _UNGROUPED_PADDING_FRAME_COUNT, padded_count)
        group_starts = np.r_[:ungrouped_count, ungrouped_count:padded_count:_PADDING_GROUP_SIZE]
        group_sizes = np.diff(group_starts, append=padded_count)
        inputs = {
            "features": features[None, :, : _FEATURES_PER_FRAME * ungrouped_count],
            "frame_indices": group_starts + group_sizes // 2,
            "row_indices": np.repeat(np.arange(len(group_sizes)), group_sizes),
        }
        attention_bias = np.log(group_sizes, dtype=np.float32)
        return _Encoding(self._encoder.run(None, inputs), attention_bias, frame_count)

    def detect_language(self, encoding: _Encoding) -> list[list[tuple[str, float]]]:
        """Return a batch of one list, with the token and the probability of each language."""
        logits = self._run_decoder(encoding, [self._start_id]).logits
        probabilities = np.exp(compute_log_softmax(logits[self._language_ids])).tolist()
        tokens = map(self._tokenizer.id_to_token, self._language_ids)
        return [list(zip(tokens, probabilities, strict=True))]

    def generate(
        self,
        encoding: _Encoding,
        prompts: Sequence[Sequence[int]],
        *,
        suppress_tokens: Sequence[int],
        sampling_temperature: float = 0.0,
        **_: Any,
    ) -> list[_Generation]:
        """Return the tokens that follow the only prompt in `prompts`, with timestamps.

        The most probable token is chosen at each step, unless there is a `sampling_temperature`.
        """
        (prompt,) = prompts
        task_index = prompt.index(self._start_id) + 1
        output = self._run_decoder(encoding, prompt[:task_index])
        no_speech_id = self._no_timestamps_id - 1  # Its name differs between models.
        no_speech_probability = float(np.exp(compute_log_softmax(output.logits)[no_speech_id]))
        if task_ids := prompt[task_index:]:
            output = self._run_decoder(encoding, task_ids, output.state)

        rules = TokenRules(
            self._end_id, self._no_timestamps_id + 1, list(suppress_tokens), encoding.frame_count
        )
        rng = np.random.default_rng(0)  # The same audio must give the same transcript.
        token_ids: list[int] = []
        total_log_probability = 0.0
        while len(prompt) + len(token_ids) < self.max_token_count:
            log_probabilities = rules.compute_log_probabilities(output.logits, token_ids)
            scores = log_probabilities
            if sampling_temperature:
                scores = scores + sampling_temperature * rng.gumbel(size=len(scores))
            token_id = int(scores.argmax())
            total_log_probability += float(log_probabilities[token_id])
            if rules.is_final_token(token_id, token_ids):
                token_ids = rules.close_last_segment(token_ids)
                break
            token_ids.append(token_id)
            if self._is_loop(token_ids):
                total_log_probability = -math.inf  # faster-whisper then decodes the clip again.
                break
            output = self._run_decoder(encoding, [token_id], output.state)
        mean_log_probability = total_log_probability / len(token_ids)
        return [_Generation([token_ids], [mean_log_probability], no_speech_probability)]

    def align(
        self,
        encoding: _Encoding,
        start_ids: Sequence[int],
        texts: Sequence[Sequence[int]],
        _feature_count: int,
        median_filter_width: int,
    ) -> list[_Alignment]:
        """Return the first frame of each token of the only text in `texts`, and of its end.

        The tokens' probabilities are not computed.
        """
        (text_ids,) = texts
        output = self._run_decoder(encoding, [*start_ids, self._no_timestamps_id, *text_ids])
        # A token is predicted at the position before it.
        attention = output.attention[:, len(start_ids) :, : encoding.frame_count]
        frames = find_token_frames(attention, median_filter_width)
        return [_Alignment(list(enumerate(frames)), [0.0] * len(text_ids))]

    def _is_loop(self, token_ids: Sequence[int]) -> bool:
        """Return whether `token_ids`, or the last of them, are too repetitive to be speech."""
        if len(token_ids) < _LOOP_TOKEN_COUNT:
            return False
        if len(set(token_ids[-_LOOP_TOKEN_COUNT:])) <= _MAX_DISTINCT_LOOP_TOKEN_COUNT:
            return True
        text_ids = [token_id for token_id in token_ids if token_id < self._end_id]
        text = self._tokenizer.decode(text_ids)
        return bool(get_compression_ratio(text) > _LOOP_COMPRESSION_RATIO)

    def _run_decoder(
        self, encoding: _Encoding, token_ids: Sequence[int], state: list[Tensor] | None = None
    ) -> _DecoderOutput:
        """Feed `token_ids` to the decoder, after the tokens that led to `state`, if any."""
        if state is None:
            head_count, head_size, _ = encoding.outputs[0].shape
            state = [np.zeros((1, head_count, 0, head_size), np.float32)] * len(encoding.outputs)
        indices = list(token_ids)
        embeddings = self._embeddings[indices] / self._embedding_scales[indices, None]
        embeddings += self._positions[state[0].shape[2] :][: len(indices)]
        values = [embeddings, encoding.attention_bias, *encoding.outputs, *state]
        inputs = dict(zip(self._decoder_input_names, values, strict=True))
        *new_state, logits, attention = self._decoder.run(None, inputs)
        return _DecoderOutput(new_state, logits[0], attention)
