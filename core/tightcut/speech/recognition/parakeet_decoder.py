"""Decodes the frames of Parakeet's encoder to words, and finds the fillers that it omits."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tightcut.models.convert_parakeet import PREDICTOR_STATE_ROW_COUNT, PREDICTOR_STATE_SIZE
from tightcut.models.onnx_builder import Tensor
from tightcut.models.runtime import create_inference_session
from tightcut.speech.recognition.language_confusion import has_gap_before
from tightcut.speech.recognition.protocols import RecognizedWord
from tightcut.text.language import resolve_language

# Without a penalty, the model skips fillers and soft words. At 2, it hallucinates some.
_BLANK_PENALTY = 1.0
_BLANK_TOKEN_ID = 8192  # The logits after this one are for durations of 0 to 4 frames.
_MAX_TOKENS_PER_FRAME = 10
_WORD_START_MARKER = "▁"
_OPENING_PUNCTUATION = ("¿", "¡")

# The languages in which omitted fillers are added, and how those are written.
_FILLER_SPELLINGS = {
    "de": "äh",
    "es": "eh",
    "fr": "euh",
    "it": "ehm",
    "nl": "eh",
    "pt": "hã",
    "ru": "э",
}
# The model confuses the fillers of different languages, so all of them count in each.
_FILLER_TOKENS = ("▁euh", "▁uh", "▁eh", "▁Eh", "▁äh", "▁ehm", "▁hm", "▁ээ")
# The preceding texts with which a frame is scored. Without any, the model misses weak fillers.
# After a disfluent one, it takes any pause for a filler. Their mean separates the two.
_FILLER_CONTEXTS = ((), ("▁uh", ",", "▁so", ",", "▁um", ",", "▁I", ","))
# Fillers in French conversation score about -4.5, and the pauses of read speech at most -6.3.
_MIN_FILLER_LOG_PROBABILITY = -5.0
_MIN_FILLER_FRAMES = 2
_MAX_FILLER_FRAMES = 6
_TRUNCATED_WORD_FRAMES = 3  # A word that the end of a clip cuts off can sound like a filler.
_FILLER_CONFIDENCE = 0.6  # Too low to keep a filler that stands alone without voice activity.


class _Token(NamedTuple):
    """An emitted `text`, its `probability`, and the `frame_count` frames from `frame_index`."""

    text: str
    frame_index: int
    frame_count: int
    probability: float


class _DecodedWord(NamedTuple):
    """A `word`, and the frames from that of its first token to that of its last."""

    word: RecognizedWord
    token_frames: range


class ParakeetDecoder:
    """Parakeet's transducer, with greedy search. Several threads may call it at once."""

    def __init__(self, model_directory: Path) -> None:
        """Load the model in `model_directory`."""
        self._predictor = create_inference_session(
            model_directory / "predictor.onnx", thread_count=1
        )
        self._joint = create_inference_session(model_directory / "joint.onnx", thread_count=1)
        self._vocabulary: list[str] = json.loads((model_directory / "pieces.json").read_bytes())
        self._filler_token_ids = [self._vocabulary.index(token) for token in _FILLER_TOKENS]
        self._filler_predictions = [self._predict_after(tokens)[0] for tokens in _FILLER_CONTEXTS]

    def decode_words(
        self, frames: Tensor, frame_duration_s: float, language: str | None
    ) -> list[RecognizedWord]:
        """Return the words in the encoder's `frames`, which are probably in `language`.

        A frame lasts `frame_duration_s` seconds. A word's confidence is the lowest probability of
        its tokens.
        """
        decoded_words = _assemble_words(self._decode_tokens(frames), frame_duration_s)
        if language in _FILLER_SPELLINGS:
            return self._add_omitted_fillers(decoded_words, frames, frame_duration_s, language)
        return [decoded.word for decoded in decoded_words]

    def _decode_tokens(self, frames: Tensor) -> Iterator[_Token]:
        prediction, state = self._predict_after(())
        frame_index = 0
        frame_token_count = 0
        while frame_index < len(frames):
            token_logits, duration_logits = self._run_joint(frames[frame_index], prediction)
            token_logits[_BLANK_TOKEN_ID] -= _BLANK_PENALTY
            token_id = int(token_logits.argmax())
            frame_count = int(duration_logits.argmax())
            is_blank = token_id == _BLANK_TOKEN_ID
            if not is_blank:
                probability = _compute_probability(token_logits, [token_id])
                text = self._vocabulary[token_id]
                yield _Token(text, frame_index, max(1, frame_count), probability)
                prediction, state = self._run_predictor(token_id, state)
                frame_token_count += 1
            if frame_count > 0 or is_blank or frame_token_count == _MAX_TOKENS_PER_FRAME:
                frame_index += max(1, frame_count)
                frame_token_count = 0

    def _add_omitted_fillers(
        self,
        decoded_words: Sequence[_DecodedWord],
        frames: Tensor,
        frame_duration_s: float,
        language: str,
    ) -> list[RecognizedWord]:
        """Return `decoded_words`, with a filler of `language` in each gap where `frames` have one.

        Outside English, the model was mostly trained on text without fillers. Favoring them during
        the search would make it skip the words that follow, so they are found afterwards.
        """
        is_filler = resolve_language(language).is_filler
        words = [decoded.word for decoded in decoded_words]
        gap_starts = [0, *(decoded.token_frames.stop for decoded in decoded_words)]
        final_stop = len(frames) - _TRUNCATED_WORD_FRAMES
        gap_stops = [*(decoded.token_frames.start for decoded in decoded_words), final_stop]
        # In reverse, so that an insertion does not move the words that are still to be checked.
        for index, gap in reversed(list(enumerate(map(range, gap_starts, gap_stops)))):
            neighbors = words[max(0, index - 1) : index + 1]
            has_gap = has_gap_before(words, index, tolerance_s=frame_duration_s)
            if not has_gap or any(is_filler(word.text) for word in neighbors):
                continue
            if filler_frames := self._find_filler_frames(frames, gap):
                text = _FILLER_SPELLINGS[language]
                filler = _create_word(text, filler_frames, frame_duration_s, _FILLER_CONFIDENCE)
                words.insert(index, filler)
                if index > 0:
                    previous = words[index - 1]
                    words[index - 1] = previous._replace(end=min(previous.end, filler.start))
        return words

    def _find_filler_frames(self, frames: Tensor, gap: range) -> range | None:
        """Return the indices in `gap` at which `frames` have a filler, if they have one."""
        if len(gap) < _MIN_FILLER_FRAMES:
            return None
        scores = [self._score_filler(frames[index]) for index in gap]
        if max(scores) < _MIN_FILLER_LOG_PROBABILITY:
            return None
        onset_offset = max(0, int(np.argmax(scores)) - 1)
        return gap[onset_offset : onset_offset + _MAX_FILLER_FRAMES]

    def _score_filler(self, frame: Tensor) -> float:
        """Return the mean log probability that a filler starts at the encoder's `frame`."""
        probabilities = [
            _compute_probability(self._run_joint(frame, prediction)[0], self._filler_token_ids)
            for prediction in self._filler_predictions
        ]
        return float(np.log(probabilities).mean())

    def _predict_after(self, tokens: Iterable[str]) -> tuple[Tensor, Tensor]:
        """Return the prediction and the state of the LSTM after a text of `tokens`."""
        state = np.zeros((PREDICTOR_STATE_ROW_COUNT, PREDICTOR_STATE_SIZE), np.float32)
        prediction, state = self._run_predictor(_BLANK_TOKEN_ID, state)
        for token in tokens:
            prediction, state = self._run_predictor(self._vocabulary.index(token), state)
        return prediction, state

    def _run_predictor(self, token_id: int, state: Tensor) -> list[Tensor]:
        """Feed `token_id` to the LSTM in `state`, and return its prediction and its new state."""
        return list(self._predictor.run(None, {"piece": np.array([token_id]), "state": state}))

    def _run_joint(self, frame: Tensor, prediction: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits of the tokens and of the durations, for `frame` and `prediction`."""
        logits = self._joint.run(None, {"sum": frame + prediction})[0][0]
        return logits[: _BLANK_TOKEN_ID + 1], logits[_BLANK_TOKEN_ID + 1 :]


def _assemble_words(tokens: Iterable[_Token], frame_duration_s: float) -> list[_DecodedWord]:
    """Return the words that `tokens` form, timed with frames of `frame_duration_s` seconds."""
    words: list[_DecodedWord] = []
    is_new_word = True
    for token in tokens:
        if token.text.startswith(_WORD_START_MARKER):
            is_new_word = True
        text = token.text.lstrip(_WORD_START_MARKER)
        if text.startswith("<"):  # "<unk>", or a control token that only training uses.
            continue
        if not any(map(str.isalnum, text)):
            if words and text not in _OPENING_PUNCTUATION:
                word, token_frames = words[-1]
                words[-1] = _DecodedWord(word._replace(text=word.text + text), token_frames)
            continue

        start_index = token.frame_index
        confidence = token.probability
        if not is_new_word:
            word, token_frames = words.pop()
            text = word.text + text
            start_index = token_frames.start
            confidence = min(word.confidence, confidence)
        stop_index = token.frame_index + token.frame_count
        word = _create_word(text, range(start_index, stop_index), frame_duration_s, confidence)
        words.append(_DecodedWord(word, range(start_index, token.frame_index + 1)))
        is_new_word = False
    return words


def _create_word(
    text: str, frame_indices: range, frame_duration_s: float, confidence: float
) -> RecognizedWord:
    start_s = frame_indices.start * frame_duration_s
    end_s = frame_indices.stop * frame_duration_s
    return RecognizedWord(text, start_s, end_s, confidence)


def _compute_probability(logits: Tensor, token_ids: list[int]) -> float:
    """Return the total probability that `logits` give to `token_ids`."""
    weights = np.exp(logits - logits.max(), dtype=np.float64)  # float32 could underflow to 0.
    return float(weights[token_ids].sum() / weights.sum())
