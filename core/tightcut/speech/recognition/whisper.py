"""Recognizes and identifies about 100 languages with Whisper, through faster-whisper."""

import threading
from pathlib import Path
from typing import Any

import numpy as np
from rapidfuzz import fuzz

from tightcut.audio.decode import Samples
from tightcut.errors import GpuError, InvalidOptionError
from tightcut.models.gpu.selection import select_whisper_device
from tightcut.schema.settings import Device
from tightcut.schema.transcript import Word
from tightcut.speech.formats.repair import assemble_words
from tightcut.speech.recognition.protocols import RecognizedWord, select_top_language
from tightcut.support.parallel import get_cpu_count
from tightcut.support.progress import notify_user

WINDOW_DURATION_S = 29.0  # The model's input is limited to 30 s.

# Whisper omits disfluencies, unless the prompt suggests that the preceding speech has some.
FILLER_PROMPTS = {
    "en": "Umm, so, uh, I- I was, um, thinking that the, the, uh, hmm.",
    "de": "Ähm, also, äh, ich, ich hab, ähm, gedacht, dass die, die, hm.",
    "es": "Eh, pues, em, yo, yo estaba, eh, pensando que la, la, mmm.",
    "fr": "Euh, alors, euh, je, je pensais, hum, que le, le, euh.",
    "it": "Ehm, allora, eh, io, io pensavo, ehm, che la, la, mmm.",
    "ja": "えーと、あの、その、えー、私は、私は、うーん。",
    "ko": "음, 그, 어, 저는, 저는, 음, 그러니까, 어.",
    "nl": "Eh, dus, ehm, ik, ik dacht, uh, dat de, de, hmm.",
    "pt": "Hã, então, eh, eu, eu estava, hum, pensando que a, ahn, sei lá, hã.",
    "ru": "Э-э, ну, эм, я, я думал, э, что это, это, хм.",
    # A full-width comma is three tokens, which Whisper garbles and repeats if it is prompted so.
    "zh": "嗯,那个,我,我觉得,呃,就是这个问题。嗯,怎么说呢?呃,对。",
}
# Text that compresses better than this is a repetition loop. The threshold is OpenAI's.
_MAX_COMPRESSION_RATIO = 2.4
_MIN_MEAN_LOG_PROBABILITY = -1.3  # A less probable segment is a transcription of noise.
_MIN_PROMPT_SIMILARITY_PERCENT = 80
_MAX_FEATURE_FRAMES = 3000  # 30 s.
_WARM_UP_SAMPLE_COUNT = 1600
# Each clip that Whisper small is transcribing takes about 200 MB. Three fit in 1.5 GB in all.
_TRANSCRIPTION_SEMAPHORE = threading.Semaphore(3)


class WhisperRecognizer:
    """A `MultilingualRecognizer` that runs Whisper on the CPU or on an NVIDIA GPU."""

    def __init__(self, model_directory: Path, device: Device = "auto") -> None:
        """Load the CTranslate2 model in `model_directory`, on the CPU if a GPU does not work.

        Raises:
            GpuError: Instead of using the CPU, if `device` is "gpu".
        """
        if select_whisper_device(device) == "cpu":
            self._model = _load_whisper_model(model_directory, "cpu")
            return
        try:
            self._model = _load_whisper_model(model_directory, "cuda")
            # The CUDA libraries are not loaded until the first run.
            self._encode_samples(np.zeros(_WARM_UP_SAMPLE_COUNT, np.float32))
        except RuntimeError as error:
            # If the model's files caused the error, this raises it again.
            self._model = _load_whisper_model(model_directory, "cpu")
            if device == "gpu":
                raise GpuError(f"CUDA reported an error ({error})") from error
            notify_user(f"Whisper runs on the CPU, because the GPU cannot be used: {error}.")

    def transcribe_clip(self, samples: Samples, language: str | None) -> list[RecognizedWord]:
        """Return the words in the mono `samples`, in `language` or else in the detected language.

        Each word's confidence is 0, because Whisper is just as confident when it hallucinates.
        """
        if not language:
            language = select_top_language(self.predict_language_probabilities(samples))
        if language not in self._model.supported_languages:
            raise InvalidOptionError(
                f"This Whisper model does not support the language {language}.",
                hint="Use --asr whisper-large-v3.",
            )
        prompt = FILLER_PROMPTS.get(language)
        segments, _ = self._model.transcribe(
            samples,
            language,
            beam_size=1,
            best_of=1,
            temperature=(0.0, 0.4),
            condition_on_previous_text=False,
            hotwords=prompt,
            word_timestamps=True,
        )
        with _TRANSCRIPTION_SEMAPHORE:  # The segments are computed on demand.
            timed_texts = [
                Word(word.word, float(word.start), float(word.end))
                for segment in segments
                if _is_reliable_segment(segment, prompt)
                for word in segment.words
            ]
        return [
            RecognizedWord(word.text, word.start, word.end, confidence=0.0)
            for word in assemble_words(timed_texts, has_word_spacing=True)
        ]

    def predict_language_probabilities(self, samples: Samples) -> dict[str, float]:
        """Return the probability that the mono `samples` are in each language, by language code."""
        if not self._model.model.is_multilingual:
            return {"en": 1.0}
        predictions = self._model.model.detect_language(self._encode_samples(samples))[0]
        return {token.strip("<|>"): float(probability) for token, probability in predictions}

    def _encode_samples(self, samples: Samples) -> Any:
        """Run the encoder on `samples`. They are not padded to 30 s, so a short clip is fast."""
        features = self._model.feature_extractor(samples)
        return self._model.encode(features[:, :_MAX_FEATURE_FRAMES])


def has_filler_prompt(language: str | None) -> bool:
    """Return whether Whisper is prompted to transcribe the fillers of `language`."""
    return language in FILLER_PROMPTS


def _load_whisper_model(model_directory: Path, device: str) -> Any:
    """Return faster-whisper's model for `device`. An int8 model on the CPU uses onnxruntime."""
    from faster_whisper import WhisperModel

    from tightcut.speech.recognition.whisper_onnx import OnnxWhisperModel, is_supported_model

    if device == "cpu" and is_supported_model(model_directory):
        return OnnxWhisperModel(model_directory)
    return WhisperModel(
        str(model_directory), device, compute_type="auto", cpu_threads=get_cpu_count()
    )


def _is_reliable_segment(segment: Any, prompt: str | None) -> bool:
    """Return whether faster-whisper's `segment` shows no sign of being hallucinated."""
    return bool(
        segment.compression_ratio < _MAX_COMPRESSION_RATIO
        and segment.avg_logprob > _MIN_MEAN_LOG_PROBABILITY
        and not _contains_prompt(segment.text, prompt)
    )


def _contains_prompt(text: str, prompt: str | None) -> bool:
    """Return whether `text` resembles `prompt` or has its middle half, as it may in noise."""
    if prompt is None:
        return False
    is_similar = fuzz.ratio(text, prompt) >= _MIN_PROMPT_SIMILARITY_PERCENT
    return is_similar or prompt[len(prompt) // 4 : -len(prompt) // 4] in text
