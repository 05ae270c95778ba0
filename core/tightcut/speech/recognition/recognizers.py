"""Selects the recognizers for the --asr and --language options, and loads them on first use."""

import ctypes
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import cast

from tightcut.errors import InvalidOptionError, ModelError
from tightcut.models.download import ensure_model, load_model
from tightcut.models.gpu.selection import require_gpu
from tightcut.models.registry import (
    FALLBACK_RECOGNIZER_SPEC,
    LANGUAGE_DETECTOR_SPEC,
    SEGMENTER_SPEC,
    ExternalModel,
    ModelSpec,
    get_parakeet_spec,
    resolve_whisper_model,
)
from tightcut.schema.settings import Device, TranscriptionSettings
from tightcut.speech.recognition import parakeet, whisper
from tightcut.speech.recognition.parakeet import ParakeetRecognizer
from tightcut.speech.recognition.protocols import MultilingualRecognizer, Recognizer
from tightcut.speech.recognition.whisper import WhisperRecognizer
from tightcut.text.language_codes import parse_language_code


class RecognizerRegistry:
    """The recognizers for one choice of options. Creating it loads no model.

    Parakeet and the Whisper model that transcribes are not kept in memory together: requesting
    one releases the other.

    Attributes:
        language: The code of the language that the user specified, or None to detect it.
        is_parakeet_primary: Whether Parakeet transcribes first. Otherwise only Whisper is used.
        is_parakeet_only: Whether Whisper must not transcribe. It may still detect the language.
    """

    def __init__(
        self,
        *,
        language: str | None,
        whisper_model: ModelSpec | ExternalModel,
        is_parakeet_primary: bool,
        is_parakeet_only: bool,
        device: Device,
    ) -> None:
        self.language = language
        self.is_parakeet_primary = is_parakeet_primary
        self.is_parakeet_only = is_parakeet_only
        self._whisper_model = whisper_model
        self._device = device
        self._recognizers_by_directory: dict[Path, Recognizer] = {}
        # Different models may load at the same time.
        self._locks_by_directory: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)

    @property
    def cache_key(self) -> tuple[object, ...]:
        """The options and models that the recognizers' results depend on."""
        models = [self._whisper_model]
        if self.is_parakeet_primary:
            models += [get_parakeet_spec(), LANGUAGE_DETECTOR_SPEC]
        return self.language, self.is_parakeet_only, [model.cache_identity for model in models]

    def uses_parakeet_for(self, language: str | None) -> bool:
        """Return whether Parakeet is the first to transcribe speech in `language`."""
        is_supported = language is None or language in parakeet.SUPPORTED_LANGUAGES
        return self.is_parakeet_only or (self.is_parakeet_primary and is_supported)

    def get_window_duration(self, language: str | None) -> float:
        """Return the most seconds of speech in `language` that are transcribed at once."""
        if not self.uses_parakeet_for(language):
            return whisper.WINDOW_DURATION_S
        return parakeet.WINDOW_DURATION_S if language == "en" else parakeet.SHORT_WINDOW_DURATION_S

    def preload_parakeet(self, thread_count: int) -> None:
        """Load Parakeet with `thread_count` threads for a window, unless it needs a download.

        It does not replace Whisper, because a batch's next file is probably in the same language.
        """
        is_whisper_loaded = self._whisper_model.directory in self._recognizers_by_directory
        if get_parakeet_spec().directory.is_dir() and not is_whisper_loaded:
            self._load_parakeet(thread_count)

    def prepare_models(self, language: str | None, thread_count: int) -> None:
        """Load the first recognizer for `language`, and download what later stages usually need.

        Parakeet gets `thread_count` threads for a window, if it is not loaded yet.
        """
        if self.uses_parakeet_for(language):
            self._load_parakeet(thread_count)
        elif not self.is_parakeet_primary:
            self.get_whisper()
        # This run may not need the segmenter. If it does, that step reports the failure.
        with suppress(ModelError):
            ensure_model(SEGMENTER_SPEC, should_retry=False)

    def get_parakeet(self) -> Recognizer:
        """Return Parakeet."""
        return self._load_parakeet(thread_count=None)

    def get_whisper(self) -> MultilingualRecognizer:
        """Return the Whisper model that transcribes."""
        self._release_recognizer(get_parakeet_spec())
        return self._load_whisper(self._whisper_model)

    def get_language_detector(self) -> MultilingualRecognizer:
        """Return the small Whisper model that checks the language of Parakeet's input."""
        return self._load_whisper(LANGUAGE_DETECTOR_SPEC)

    def select_clip_recognizer(self, language: str | None) -> Recognizer:
        """Return the recognizer that best transcribes `language`."""
        return self.get_parakeet() if self.uses_parakeet_for(language) else self.get_whisper()

    def _load_parakeet(self, thread_count: int | None) -> ParakeetRecognizer:
        self._release_recognizer(self._whisper_model)
        factory = partial(ParakeetRecognizer, thread_count=thread_count, device=self._device)
        return self._load_recognizer(factory, get_parakeet_spec())

    def _load_whisper(self, model: ModelSpec | ExternalModel) -> WhisperRecognizer:
        # Whisper can use fewer GPUs than Parakeet, so "gpu" binds only the primary recognizer.
        device = "auto" if self._device == "gpu" and self.is_parakeet_primary else self._device
        return self._load_recognizer(partial(WhisperRecognizer, device=device), model)

    def _release_recognizer(self, model: ModelSpec | ExternalModel) -> None:
        """Free the memory of the recognizer for `model`, if it is loaded."""
        was_loaded = self._recognizers_by_directory.pop(model.directory, None) is not None
        if was_loaded and sys.platform == "linux":
            # glibc would keep the memory for the thread that allocated it.
            ctypes.CDLL(None).malloc_trim(0)

    def _load_recognizer[T: Recognizer](
        self, factory: Callable[[Path], T], model: ModelSpec | ExternalModel
    ) -> T:
        """Return the recognizer for `model`. The first call creates it with `factory`."""
        directory = model.directory
        with self._locks_by_directory[directory]:
            recognizer = self._recognizers_by_directory.get(directory)
            if recognizer is None:
                if isinstance(model, ModelSpec):
                    ensure_model(model)
                is_external = isinstance(model, ExternalModel)
                recognizer = load_model(factory, directory, is_external=is_external)
                self._recognizers_by_directory[directory] = recognizer
            return cast(T, recognizer)


# A batch or a program that keeps the same options and model files loads the models only once.
_get_shared_registry = lru_cache(maxsize=1)(RecognizerRegistry)


def get_recognizer_registry(settings: TranscriptionSettings) -> RecognizerRegistry:
    """Return the recognizers for `settings.asr` and `settings.language`, without loading any.

    Raises:
        InvalidOptionError: If there is no such model, or it does not support the language.
        GpuError: If `settings.device` is "gpu", and this computer has none.
    """
    asr = settings.asr
    language = parse_language_code(settings.language or "")
    is_parakeet_only = asr.lower() == "parakeet"
    is_parakeet_language = not language or language in parakeet.SUPPORTED_LANGUAGES
    if is_parakeet_only and not is_parakeet_language:
        raise InvalidOptionError(
            f"Parakeet does not support the language {language}.", hint="Leave out --asr."
        )
    if asr.lower().endswith(".en") and language not in (None, "en"):
        raise InvalidOptionError(f"{asr} supports only English.", hint=f"Use --asr {asr[:-3]}.")

    allows_parakeet = is_parakeet_only or asr.lower() == "auto"
    is_parakeet_primary = allows_parakeet and is_parakeet_language
    if settings.device == "gpu":
        require_gpu(for_whisper=not is_parakeet_primary)
    return _get_shared_registry(
        language=language,
        whisper_model=FALLBACK_RECOGNIZER_SPEC if allows_parakeet else resolve_whisper_model(asr),
        is_parakeet_primary=is_parakeet_primary,
        is_parakeet_only=is_parakeet_only,
        device=settings.device,
    )
