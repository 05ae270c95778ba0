"""Transcribes a recording window by window, in parallel and with a cache."""

import operator
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from tightcut.audio.decode import Samples
from tightcut.audio.signal import AudioSignal
from tightcut.errors import NoSpeechError
from tightcut.schema.settings import TranscriptionSettings
from tightcut.schema.transcript import Transcript, Word
from tightcut.speech.formats.repair import repair_word_times
from tightcut.speech.recognition import parakeet
from tightcut.speech.recognition.language_routing import predict_main_language
from tightcut.speech.recognition.protocols import RecognizedWord, select_top_language
from tightcut.speech.recognition.recognizers import RecognizerRegistry, get_recognizer_registry
from tightcut.speech.recognition.speech_segments import SpeechSegments
from tightcut.speech.recognition.window_transcriber import WindowResult, WindowTranscriber
from tightcut.support import progress
from tightcut.support.cache import CacheNamespace
from tightcut.support.parallel import get_cpu_count, map_in_threads

_TRANSCRIPT_CACHE = CacheNamespace("transcripts", version=11)
_MIN_SPEECH_DURATION_S = 0.2
# More workers would wait for the GIL. Any further cores share the matrix products.
_MAX_WORKER_COUNT = 8
# With more windows than this for each worker, the workers alone keep the cores busy.
_SATURATING_WINDOWS_PER_WORKER = 3
_MIN_BALANCED_WINDOW_COUNT = 7  # With fewer, two cores share each window.


def transcribe_audio(audio: AudioSignal, settings: TranscriptionSettings) -> Transcript:
    """Return the transcript of `audio`, with the model and the language of `settings`.

    Raises:
        NoSpeechError: If no word is recognized.
    """
    recognizers = get_recognizer_registry(settings)
    cache_entry = audio.get_cache_entry(_TRANSCRIPT_CACHE, recognizers.cache_key)
    if cached_transcript := cache_entry.load(Transcript):
        return cached_transcript

    results = _transcribe_windows(SpeechSegments.from_voice_activity(audio), recognizers)
    words = _concatenate_words(results)
    if not words:
        raise NoSpeechError(
            f"{audio.name} has no speech, so there is nothing to transcribe.",
            hint="If the voice is in another file, add that with --sync.",
        )
    transcript = Transcript(
        language=_find_main_language(results),
        words=_convert_recognized_words(words),
        flags=tuple(flag for result in results for flag in result.flags),
    )
    cache_entry.store(transcript)
    return transcript


def transcribe_clips(
    clips: Iterable[Samples], language: str | None, settings: TranscriptionSettings
) -> Iterator[Sequence[Word]]:
    """Yield the words of each of `clips`, timed from its start. A clip lasts under 30 seconds.

    The clips are in the language of `settings`, or else in `language`, if either is known.
    """
    recognizers = get_recognizer_registry(settings)
    language = recognizers.language or language

    def transcribe_clip(samples: Samples) -> Sequence[Word]:
        recognizer = recognizers.select_clip_recognizer(language)
        return _convert_recognized_words(recognizer.transcribe_clip(samples, language))

    return map_in_threads(transcribe_clip, clips, _get_worker_count())


def _transcribe_windows(
    speech: SpeechSegments, recognizers: RecognizerRegistry
) -> list[WindowResult]:
    """Return a result for each window of `speech`. Without any speech, no model is loaded."""
    if speech.measure_speech_duration() < _MIN_SPEECH_DURATION_S:
        return []
    expected_language = _prepare_recognizers(speech, recognizers)
    windows = _split_speech(speech, recognizers.get_window_duration(expected_language))

    with progress.track_stage("Transcribing", speech.duration_s) as advance:
        results = _run_transcribers(windows, recognizers, expected_language, advance)

        # The rest of the recording is better evidence than an uncertain window's own detection.
        main_language = _find_main_language(
            result for result in results if result.is_language_certain
        )
        doubtful_indices = [
            index
            for index, result in enumerate(results)
            if main_language
            and not result.is_language_certain
            and _find_main_language([result]) != main_language
        ]
        corrected_results = _run_transcribers(
            [windows[index] for index in doubtful_indices],
            recognizers,
            main_language,
            lambda _: advance(0),  # Lets the user cancel.
            is_language_known=True,
        )
        for index, result in zip(doubtful_indices, corrected_results, strict=True):
            results[index] = result
    return results


def _prepare_recognizers(speech: SpeechSegments, recognizers: RecognizerRegistry) -> str | None:
    """Load the recognizer for `speech`, and return the language to expect, if that matters."""
    thread_count = _choose_thread_count(speech.duration_s)
    language = recognizers.language
    if not language and recognizers.is_parakeet_primary:
        # Loading Parakeet takes one core for about as long as the detection takes another.
        tasks: list[Callable[[], str | None]] = [
            partial(predict_main_language, speech, recognizers),
            partial(recognizers.preload_parakeet, thread_count),
        ]
        language, _ = map_in_threads(operator.call, tasks, len(tasks))
    recognizers.prepare_models(language, thread_count)
    return language


def _split_speech(speech: SpeechSegments, max_duration_s: float) -> list[SpeechSegments]:
    """Return the windows of `speech`, which last up to `max_duration_s` seconds."""
    windows = list(speech.split_into_windows(max_duration_s))
    # The last of an odd number would run alone, so it is divided unless it is short.
    if len(windows) >= _MIN_BALANCED_WINDOW_COUNT and len(windows) % 2 == 1:
        last_window = windows.pop()
        part_duration_s = max(last_window.duration_s * 2 / 3, parakeet.SHORT_WINDOW_DURATION_S)
        windows += last_window.split_into_windows(part_duration_s)
    return windows


def _run_transcribers(
    windows: Sequence[SpeechSegments],
    recognizers: RecognizerRegistry,
    expected_language: str | None,
    advance: progress.ProgressCallback,
    *,
    is_language_known: bool = False,
) -> list[WindowResult]:
    """Return the results for `windows`, and cache each so that an interrupted run can resume.

    Whisper starts when Parakeet has finished all windows. `advance` receives the seconds of each
    finished window. The other arguments are those of `WindowTranscriber`.
    """

    def start_window(window: SpeechSegments) -> Callable[[], WindowResult]:
        cache_entry = window.audio.get_cache_entry(
            _TRANSCRIPT_CACHE,
            recognizers.cache_key,
            window.ranges,
            expected_language,
            is_language_known,
        )

        def finish_window(result: WindowResult) -> WindowResult:
            cache_entry.store(result)
            advance(window.duration_s)
            return result

        transcriber = WindowTranscriber(
            window, recognizers, expected_language, is_language_known=is_language_known
        )
        outcome = cache_entry.load(WindowResult) or transcriber.transcribe_window()
        if callable(outcome):
            advance(0)  # Lets the user cancel.
            return lambda: finish_window(outcome())
        result = finish_window(outcome)
        return lambda: result

    completions = list(map_in_threads(start_window, windows, _get_worker_count()))
    # Whisper decodes on one core. The extra worker keeps a last window from running alone.
    return list(map_in_threads(operator.call, completions, _get_worker_count() + 1, len(windows)))


def _choose_thread_count(speech_duration_s: float) -> int:
    """Return the number of threads that share one window.

    Cores that share a window lose a tenth of their time to waiting. So if there are enough
    windows, only the cores that have no worker are shared.
    """
    worker_count = _get_worker_count()
    window_count = speech_duration_s / parakeet.WINDOW_DURATION_S
    if window_count > _SATURATING_WINDOWS_PER_WORKER * worker_count:
        return get_cpu_count() - worker_count + 1
    return get_cpu_count()


def _get_worker_count() -> int:
    return min(get_cpu_count(), _MAX_WORKER_COUNT)


def _find_main_language(results: Iterable[WindowResult]) -> str | None:
    """Return the language with the most speech in `results`, or None if they have no speech."""
    durations_s: Counter[str] = Counter()
    for result in results:
        durations_s.update(result.language_durations_s)
    return select_top_language(durations_s) if durations_s else None


def _concatenate_words(results: Iterable[WindowResult]) -> list[RecognizedWord]:
    """Return the words of `results`, without a period where the next window continues a sentence.

    A recognizer ends most windows with a period, but starts one in lowercase in mid-sentence.
    """
    words: list[RecognizedWord] = []
    for result in results:
        if words and result.words and result.words[0].text[:1].islower():
            words[-1] = words[-1]._replace(text=words[-1].text.rstrip("."))
        words += result.words
    return words


def _convert_recognized_words(words: Iterable[RecognizedWord]) -> tuple[Word, ...]:
    """Return `words` as the words of a transcript, with valid times in whole milliseconds."""
    return repair_word_times(
        [Word(word.text, round(word.start, 3), round(word.end, 3)) for word in words]
    )
