import pytest

from tightcut.speech.recognition.language_confusion import (
    may_have_misspelled_fillers,
    merge_whisper_hypothesis,
)
from tightcut.speech.recognition.protocols import RecognizedWord


def make_words(text, confidence=0.9):
    """Return the words of `text`, four to a second. An underscore is a pause of one word."""
    return [
        RecognizedWord(word_text, index / 4, index / 4 + 0.2, confidence)
        for index, word_text in enumerate(text.split())
        if word_text != "_"
    ]


@pytest.mark.parametrize(
    ("parakeet_text", "whisper_text", "expected"),
    [
        ("but yo me sentía normal", "pero yo me sentí normal", "pero yo me sentía normal"),
        ("yo _ _ estaba aquí", "yo eh _ estaba aquí", "yo eh estaba aquí"),
        ("yo estaba aquí", "yo eh estaba aquí", "yo estaba aquí"),
        ("y _ _ _ la idea", "y ahí me explicó la idea", "y ahí me explicó la idea"),
        ("yo el, estaba aquí", "yo eh estaba aquí", "yo eh estaba aquí"),
        ("yo em _ _ estaba aquí", "yo _ eh _ estaba aquí", "yo em estaba aquí"),
        ("la puerta is grande", "la puerta es grande", "la puerta es grande"),
    ],
    ids=[
        "English word",
        "filler in gap",
        "filler without gap",
        "omission",
        "misspelled filler",
        "filler in both",
        "English function word",
    ],
)
def test_merge_whisper_hypothesis_corrects_only_likely_errors(
    parakeet_text, whisper_text, expected
):
    words = merge_whisper_hypothesis(make_words(parakeet_text), make_words(whisper_text), "es")
    assert " ".join(word.text for word in words) == expected


def test_merge_whisper_hypothesis_with_low_confidence_prefers_whisper():
    parakeet_words = make_words("yo me sentía normal", confidence=0.5)
    words = merge_whisper_hypothesis(parakeet_words, make_words("yo me sentí normal"), "es")
    assert " ".join(word.text for word in words) == "yo me sentí normal"


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("colamos um _ _ o remendo", "pt", True),
        ("eu uso um balde", "pt", False),
        ("wir treffen uns um _ _ drei", "de", False),
    ],
)
def test_may_have_misspelled_fillers_needs_a_homophone_before_a_gap(text, language, expected):
    assert may_have_misspelled_fillers(make_words(text), language) is expected
