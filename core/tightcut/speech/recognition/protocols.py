"""The interfaces of a speech recognizer, and the words that it returns."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple, Protocol

from tightcut.audio.decode import Samples


class RecognizedWord(NamedTuple):
    """A word as a recognizer reports it. Unlike a transcript's `Word`, it has a confidence.

    Attributes:
        text: The word, with its punctuation.
        start: The start time in seconds.
        end: The end time in seconds.
        confidence: The probability that the recognizer gave the word, or 0 if it has none.
    """

    text: str
    start: float
    end: float
    confidence: float

    @property
    def middle(self) -> float:
        """The time in seconds halfway through the word."""
        return (self.start + self.end) / 2


class Recognizer(Protocol):
    """A loaded speech model. Several threads may call it at once."""

    def transcribe_clip(self, samples: Samples, language: str | None) -> list[RecognizedWord]:
        """Return the words in the mono `samples`, timed from the start of the clip.

        The clip lasts at most 30 seconds. `language` is its language code, or None if that is
        unknown. A model may also return words of other languages.
        """


class MultilingualRecognizer(Recognizer, Protocol):
    """A recognizer that can also identify the spoken language."""

    def predict_language_probabilities(self, samples: Samples) -> dict[str, float]:
        """Return the probability that the mono `samples` are in each language, by language code."""


def compute_mean_confidence(words: Sequence[RecognizedWord]) -> float:
    """Return the mean confidence of `words`, which must not be empty."""
    return fmean(word.confidence for word in words)


def select_top_language(scores: Mapping[str, float]) -> str:
    """Return the language code with the highest value in `scores`. The first one wins a tie."""
    return max(scores, key=scores.__getitem__)
