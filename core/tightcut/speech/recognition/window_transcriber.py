"""Transcribes one window of speech, retries its gaps, and handles changes of language."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby

from msgspec import Struct

from tightcut.errors import InvalidOptionError
from tightcut.schema.transcript import Flag
from tightcut.speech.recognition import parakeet, whisper
from tightcut.speech.recognition.language_confusion import (
    detect_text_language,
    group_words_by_sentence,
    has_high_confidence,
    has_language_confusion,
    may_have_misspelled_fillers,
    merge_whisper_hypothesis,
)
from tightcut.speech.recognition.language_routing import (
    MIN_DETECTION_SPEECH_S,
    MIN_SUPPORTED_PROBABILITY_IF_CONFIDENT,
    MIN_SUPPORTED_PROBABILITY_IF_UNCERTAIN,
    Detection,
    detect_language,
    detect_unsupported_language,
)
from tightcut.speech.recognition.phrases import (
    find_confident_runs,
    get_phrase_ranges,
    is_confident_phrase,
    is_too_long,
    merge_words,
    select_confident_words,
    split_into_phrases,
)
from tightcut.speech.recognition.protocols import (
    RecognizedWord,
    select_top_language,
)
from tightcut.speech.recognition.recognizers import RecognizerRegistry
from tightcut.speech.recognition.speech_segments import SpeechSegments, TimeRange
from tightcut.text.language import guess_language

_WORD_END_TOLERANCE_S = 0.2  # A word's audio may last this much longer than its end time.
# Less speech without a word is the end of a prolonged word, or a short noise.
_MIN_GAP_SPEECH_S = 0.6
_MIN_UNCLEAR_SPEECH_S = 3.0
_MIN_SENTENCE_WORD_COUNT = 4  # Nonsense rarely has a high confidence for this many words.

_FLAG_NOTES = {
    "unheard": "Someone speaks here, but no words were made out.",
    "stretched": "This word lasts too long. It may hide others.",
    "unclear": "These words are guesses. If the language is wrong, name it with --language.",
}

# A window's words, or a function that completes them with Whisper.
type _PendingWords = list[RecognizedWord] | Callable[[], list[RecognizedWord]]


class WindowResult(Struct):
    """The transcription of one window.

    Attributes:
        words: The words, in source time.
        language_durations_s: The approximate amount of speech in each language.
        flags: The parts that the user should check.
        is_language_certain: If false, the rest of the recording identifies the language better.
    """

    words: list[RecognizedWord]
    language_durations_s: dict[str, float]
    flags: list[Flag]
    is_language_certain: bool


class WindowTranscriber:
    """The state of one window's transcription. Call `transcribe_window` once."""

    def __init__(
        self,
        window: SpeechSegments,
        recognizers: RecognizerRegistry,
        expected_language: str | None = None,
        *,
        is_language_known: bool = False,
    ) -> None:
        """Prepare to transcribe `window`, which is probably in `expected_language`.

        No other language is detected if `is_language_known`, or if `recognizers` have a language.
        """
        self._window = window
        self._recognizers = recognizers
        self._expected_language = expected_language
        self._language = expected_language if is_language_known else recognizers.language
        self._is_language_certain = True
        self._language_durations_s: Counter[str] = Counter()
        self._unclear_ranges: list[TimeRange] = []

    def transcribe_window(self) -> WindowResult | Callable[[], WindowResult]:
        """Return the window's result, or a function that returns it if Whisper has to transcribe.

        The caller can thus finish with Parakeet in all windows before Whisper takes its memory.
        """
        language = self._language or self._expected_language
        if language and not self._language and not self._recognizers.uses_parakeet_for(language):
            language = detect_unsupported_language(self._window, self._recognizers, language)
            self._expected_language = language
        if self._recognizers.uses_parakeet_for(language):
            words = self._transcribe_with_parakeet_first()
        else:
            words = partial(self._transcribe_with_whisper, language)
        if callable(words):
            return lambda: self._create_result(words())
        return self._create_result(words)

    def _create_result(self, words: list[RecognizedWord]) -> WindowResult:
        """Return the result for `words`, with flags on the speech that they do not account for."""
        return WindowResult(
            words=words,
            language_durations_s=dict(self._language_durations_s),
            flags=self._create_flags(words),
            is_language_certain=self._is_language_certain,
        )

    def _create_flags(self, words: Sequence[RecognizedWord]) -> list[Flag]:
        gaps = self._find_untranscribed_ranges(words, _MIN_GAP_SPEECH_S)
        ranges_by_kind = {
            "unheard": gaps,
            "stretched": [(word.start, word.end) for word in words if is_too_long(word)],
            "unclear": [unclear for unclear in self._unclear_ranges if unclear not in gaps],
        }
        return [
            Flag(round(start_s, 3), round(end_s, 3), kind, _FLAG_NOTES[kind])
            for kind, ranges in ranges_by_kind.items()
            for start_s, end_s in ranges
        ]

    def _transcribe_with_whisper(self, language: str | None) -> list[RecognizedWord]:
        """Transcribe the window with Whisper alone. `language` None is detected."""
        words = self._run_whisper(self._window, language)
        return merge_words(words, self._run_whisper(self._find_missed_speech(words), language))

    def _transcribe_with_parakeet_first(self) -> _PendingWords:
        """Transcribe the window with Parakeet, and with Whisper where the language requires it.

        For an unsupported language, Parakeet returns nonsense or nothing, and never an error.
        """
        words = self._run_parakeet(self._window, self._expected_language)
        retried_words = self._run_parakeet(self._find_missed_speech(words), self._expected_language)
        words = merge_words(words, select_confident_words(retried_words))

        language = self._language
        if not language:
            gap_language = self._detect_gap_language(words)
            if gap_language and gap_language not in parakeet.SUPPORTED_LANGUAGES:
                return self._transcribe_mixed_languages(words, gap_language)
            text_language = detect_text_language(words)
            spoken_language = self._detect_main_language(words, text_language)
            if spoken_language and spoken_language not in parakeet.SUPPORTED_LANGUAGES:
                self._require_whisper(spoken_language)
                return partial(self._run_whisper, self._window, spoken_language)
            language = spoken_language or gap_language or text_language

        self._add_language_duration(language, words)
        self._unclear_ranges = self._find_untranscribed_ranges(
            select_confident_words(words), _MIN_UNCLEAR_SPEECH_S
        )
        return self._repair_language_confusion(words, language) if language else words

    def _detect_gap_language(self, words: Sequence[RecognizedWord]) -> str | None:
        """Return the language of the speech that has no confident `words`, if there is enough."""
        confident_words = select_confident_words(words)
        if not self._find_untranscribed_ranges(confident_words, MIN_DETECTION_SPEECH_S):
            return None
        sentence_words = select_confident_words(words, _MIN_SENTENCE_WORD_COUNT)
        gaps = self._find_untranscribed_ranges(sentence_words, MIN_DETECTION_SPEECH_S)
        min_probability = MIN_SUPPORTED_PROBABILITY_IF_UNCERTAIN
        if sentence_words:
            min_probability = MIN_SUPPORTED_PROBABILITY_IF_CONFIDENT
        detection = self._detect_language(gaps, min_probability)
        return detection.language if detection else None

    def _detect_main_language(
        self, words: Sequence[RecognizedWord], text_language: str | None
    ) -> str | None:
        """Return the language that `words` were spoken in, and record whether that is certain.

        `text_language` is the language that they are written in, if that is clear.
        """
        is_confident = has_high_confidence(words)
        if is_confident:
            expected_language = self._expected_language or "en"
            # A short window has too few words to be clearly in one language.
            is_inconclusive = text_language is None and expected_language != "en"
            if text_language == expected_language or is_inconclusive:
                return expected_language
            words = select_confident_words(words, _MIN_SENTENCE_WORD_COUNT)
        detection = self._detect_language(
            get_phrase_ranges(words), MIN_SUPPORTED_PROBABILITY_IF_CONFIDENT, text_language
        )
        language, is_detector_certain = detection or (None, False)
        is_confirmed_by_text = is_confident and language == text_language
        self._is_language_certain = is_confirmed_by_text or is_detector_certain
        return language

    def _detect_language(
        self,
        ranges: Sequence[TimeRange],
        min_supported_probability: float,
        text_language: str | None = None,
    ) -> Detection | None:
        """Apply `detect_language` to the speech in `ranges`.

        A short window is weak evidence, so a doubtful result gives way to the expected language.
        """
        speech = self._window.restrict_to_ranges(ranges)
        detection = detect_language(
            speech, self._recognizers, min_supported_probability, text_language
        )
        if not detection or detection.is_certain or detection.language == text_language:
            return detection
        if self._expected_language in (None, "en"):
            return detection
        return Detection(self._expected_language, is_certain=True)

    def _repair_language_confusion(
        self, words: list[RecognizedWord], language: str
    ) -> _PendingWords:
        """Correct the `words` that are not written in `language`.

        Sentences that were really spoken in another language are kept.
        """
        switches = [] if self._language else list(self._iter_language_switches(words, language))
        switched_words = list(chain.from_iterable(switches))
        words = [word for word in words if word not in switched_words]
        switch_ranges = [(switch[0].start, switch[-1].end) for switch in switches]
        segments = self._window.restrict_to_ranges(self._iter_ranges_between(switch_ranges))

        is_long = segments.duration_s > parakeet.SHORT_WINDOW_DURATION_S
        is_unexpected = language != (self._expected_language or "en")
        if is_unexpected or (is_long and has_language_confusion(words, language)):
            words = []
            for short_window in segments.split_into_windows(parakeet.SHORT_WINDOW_DURATION_S):
                words += self._run_parakeet(short_window, language)
            confident_words = merge_words(switched_words, select_confident_words(words))
            self._unclear_ranges = self._find_untranscribed_ranges(
                confident_words, _MIN_UNCLEAR_SPEECH_S
            )
        all_words = merge_words(switched_words, words) if switched_words else words
        if self._recognizers.is_parakeet_only or not self._needs_whisper(
            words, all_words, language
        ):
            return all_words

        def correct_with_whisper() -> list[RecognizedWord]:
            whisper_words = self._run_whisper(segments, language)
            merged_words = list(merge_whisper_hypothesis(words, whisper_words, language))
            return merge_words(switched_words, merged_words) if switched_words else merged_words

        return correct_with_whisper

    def _needs_whisper(
        self, words: Sequence[RecognizedWord], all_words: Sequence[RecognizedWord], language: str
    ) -> bool:
        """Return whether Whisper may improve `words`, the part of `all_words` in `language`."""
        if has_language_confusion(words, language) or may_have_misspelled_fillers(words, language):
            return True
        # In English, and in the less common languages, Whisper is no better than Parakeet.
        if language == "en" or not whisper.has_filler_prompt(language):
            return False
        omissions = self._find_untranscribed_ranges(all_words, MIN_DETECTION_SPEECH_S)
        return bool(omissions or self._unclear_ranges)

    def _iter_language_switches(
        self, words: Sequence[RecognizedWord], language: str
    ) -> Iterator[list[RecognizedWord]]:
        """Yield each run of sentences whose text and audio are clearly not in `language`."""
        sentences = group_words_by_sentence(words)
        for text_language, group in groupby(sentences, detect_text_language):
            run = list(chain.from_iterable(group))
            if text_language in (language, None) or not has_high_confidence(run):
                continue
            detection = self._detect_language(
                get_phrase_ranges(run), min_supported_probability=0, text_language=text_language
            )
            is_text_sufficient = detection is None and len(run) >= _MIN_SENTENCE_WORD_COUNT
            if is_text_sufficient or (detection and detection.language == text_language):
                yield run

    def _transcribe_mixed_languages(
        self, words: Sequence[RecognizedWord], unsupported_language: str
    ) -> _PendingWords:
        """Keep the valid parts of Parakeet's `words`, and transcribe the rest with Whisper.

        Next to speech in `unsupported_language`, even confident words may be nonsense, so the
        language of each run of them is checked.
        """
        self._require_whisper(unsupported_language)
        kept_words: list[RecognizedWord] = []
        for run in find_confident_runs(words, _MIN_SENTENCE_WORD_COUNT):
            detection = self._detect_language(
                get_phrase_ranges(run), MIN_SUPPORTED_PROBABILITY_IF_UNCERTAIN
            )
            if detection and detection.is_supported:
                self._add_language_duration(detection.language, run)
                kept_words += run
        gaps = self._find_untranscribed_ranges(kept_words, _MIN_GAP_SPEECH_S)
        remainder = self._window.restrict_to_ranges(gaps)
        return lambda: merge_words(kept_words, self._run_whisper(remainder, unsupported_language))

    def _require_whisper(self, language: str) -> None:
        """Raise InvalidOptionError if the options forbid Whisper, which `language` needs."""
        if self._recognizers.is_parakeet_only:
            raise InvalidOptionError(
                f"{self._window.audio.name} has speech in a language that Parakeet does not "
                f"support ({language}).",
                hint="Leave out --asr, or name the language with --language.",
            )

    def _run_parakeet(self, segments: SpeechSegments, language: str | None) -> list[RecognizedWord]:
        """Return Parakeet's words for `segments` in `language`, in source time."""
        if not segments.ranges:
            return []
        recognizer = self._recognizers.get_parakeet()
        words = recognizer.transcribe_clip(segments.read_samples(), language)
        return self._drop_hallucinations([segments.map_word_to_source_time(w) for w in words])

    def _run_whisper(self, segments: SpeechSegments, language: str | None) -> list[RecognizedWord]:
        """Return Whisper's words for `segments`, in source time. `language` None is detected."""
        all_words = []
        for window in segments.split_into_windows(whisper.WINDOW_DURATION_S):
            recognizer = self._recognizers.get_whisper()
            samples = window.read_samples()
            window_language = language or select_top_language(
                recognizer.predict_language_probabilities(samples)
            )
            words = recognizer.transcribe_clip(samples, window_language)
            words = self._drop_hallucinations([window.map_word_to_source_time(w) for w in words])
            self._add_language_duration(window_language, words)
            all_words += words
        return all_words

    def _drop_hallucinations(self, words: Sequence[RecognizedWord]) -> list[RecognizedWord]:
        """Return `words` without the uncertain phrases in which there is no voice activity."""
        kept_words: list[RecognizedWord] = []
        for phrase in split_into_phrases(words):
            if (
                is_confident_phrase(phrase)
                or self._measure_speech(phrase[0].start, phrase[-1].end) > 0
            ):
                kept_words += phrase
        return kept_words

    def _add_language_duration(self, language: str | None, words: Sequence[RecognizedWord]) -> None:
        """Count `words` as speech in `language`, or else in the language of their text."""
        if not words:
            return
        duration_s = sum(end_s - start_s for start_s, end_s in get_phrase_ranges(words))
        language = language or guess_language([word.text for word in words]).code
        self._language_durations_s[language] += round(duration_s) + 1

    def _find_missed_speech(self, words: Sequence[RecognizedWord]) -> SpeechSegments:
        """Return the speech that none of `words` covers, or only a word that is too long."""
        plausible_words = [word for word in words if not is_too_long(word)]
        gaps = self._find_untranscribed_ranges(plausible_words, _MIN_GAP_SPEECH_S)
        return self._window.restrict_to_ranges(gaps)

    def _find_untranscribed_ranges(
        self, words: Sequence[RecognizedWord], min_speech_s: float
    ) -> list[TimeRange]:
        """Return the gaps around `words` that contain at least `min_speech_s` seconds of speech."""
        gaps = self._iter_ranges_between([(word.start, word.end) for word in words])
        return [
            (start_s, end_s)
            for start_s, end_s in gaps
            if end_s - start_s > min_speech_s
            and self._measure_speech(start_s + _WORD_END_TOLERANCE_S, end_s) >= min_speech_s
        ]

    def _iter_ranges_between(self, ranges: Sequence[TimeRange]) -> Iterator[TimeRange]:
        """Yield the parts of the window before, between and after `ranges`. Some may be empty."""
        gap_start_s = self._window.ranges[0][0]
        for start_s, end_s in ranges:
            yield gap_start_s, start_s
            gap_start_s = end_s
        yield gap_start_s, self._window.ranges[-1][1]

    def _measure_speech(self, start_s: float, end_s: float) -> float:
        """Return the seconds of speech that the window has between `start_s` and `end_s`."""
        return self._window.restrict_to_ranges([(start_s, end_s)]).measure_speech_duration()
