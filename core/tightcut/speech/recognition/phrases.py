"""Groups recognized words into phrases, and selects those that the recognizer is confident of."""

from collections.abc import Sequence
from itertools import chain, groupby

from tightcut.speech.formats.repair import count_alphanumerics
from tightcut.speech.recognition.language_confusion import group_words_by_sentence
from tightcut.speech.recognition.protocols import RecognizedWord, compute_mean_confidence
from tightcut.speech.recognition.speech_segments import TimeRange

# A word that exceeds both of these probably covers other words.
_MAX_WORD_DURATION_S = 1.5
_MAX_LETTER_DURATION_S = 0.25
_PHRASE_GAP_S = 0.3
# Parakeet's confidence is about 0.9 in the languages that it supports, and 0.35 in others.
_MIN_PHRASE_CONFIDENCE = 0.62


def is_too_long(word: RecognizedWord) -> bool:
    """Return whether `word` lasts so long that it probably covers other words."""
    letters_duration_s = _MAX_LETTER_DURATION_S * count_alphanumerics(word.text)
    return word.end - word.start > max(_MAX_WORD_DURATION_S, letters_duration_s)


def merge_words(
    words: Sequence[RecognizedWord], new_words: Sequence[RecognizedWord]
) -> list[RecognizedWord]:
    """Return `words` and `new_words` by start time. New words replace an overly long word."""

    def is_replaced(word: RecognizedWord) -> bool:
        return is_too_long(word) and any(word.start <= new.middle < word.end for new in new_words)

    kept_words = [word for word in words if not is_replaced(word)]
    return sorted([*kept_words, *new_words], key=lambda word: word.start)


def split_into_phrases(words: Sequence[RecognizedWord]) -> list[Sequence[RecognizedWord]]:
    """Split `words` at the end of each sentence, and at each short pause."""
    return group_words_by_sentence(words, _PHRASE_GAP_S)


def get_phrase_ranges(words: Sequence[RecognizedWord]) -> list[TimeRange]:
    """Return the start and the end of each phrase of `words`."""
    return [(phrase[0].start, phrase[-1].end) for phrase in split_into_phrases(words)]


def is_confident_phrase(phrase: Sequence[RecognizedWord]) -> bool:
    """Return whether `phrase` has the confidence of speech in a supported language."""
    return compute_mean_confidence(phrase) > _MIN_PHRASE_CONFIDENCE


def select_confident_words(
    words: Sequence[RecognizedWord], min_run_length: int = 1
) -> list[RecognizedWord]:
    """Return the `words` that lie in a run of confident phrases of `min_run_length` words."""
    return list(chain.from_iterable(find_confident_runs(words, min_run_length)))


def find_confident_runs(
    words: Sequence[RecognizedWord], min_run_length: int
) -> list[list[RecognizedWord]]:
    """Return the runs of consecutive confident phrases that have `min_run_length` words or more."""
    runs = []
    for is_confident, phrases in groupby(split_into_phrases(words), is_confident_phrase):
        run = list(chain.from_iterable(phrases))
        if is_confident and len(run) >= min_run_length:
            runs.append(run)
    return runs
