"""Read, generate and score marked texts for the aligner.

In a marked text, [words] must be cut, {words} may be cut or kept, and all others must be kept.
"""

import random
import re
from typing import NamedTuple

from tightcut import align

_WORD_REWRITES = {
    "don't": "do not",
    "it's": "it is",
    "gonna": "going to",
    "two": "2",
    "big": "large",
}

# In order of frequency. They include each key of _WORD_REWRITES.
_COMMON_WORDS = "the and to of a that it's in is we you don't for two big gonna"
_RANDOM_WORD_COUNT = 4000

_MIN_LONG_SENTENCE_WORDS = 6
# Per sentence.
_RETAKE_PROBABILITY = 0.12
_RETAKE_OR_ASIDE_PROBABILITY = 0.18
# Per word.
_FILLER_OR_STUTTER_PROBABILITY = 0.03
_ADDED_WORD_PROBABILITY = 0.005


class AlignmentCase(NamedTuple):
    """The category of an edit, its marked old text, and its new text."""

    kind: str
    marked_text: str
    new_text: str


def read_alignment_cases(path):
    """Read the file at `path`, which has comments and lines of the form `kind | OLD | NEW`."""
    lines = path.read_text(encoding="utf-8").splitlines()
    return [AlignmentCase(*line.split(" | ")) for line in lines if not line.startswith("#")]


def strip_markup(marked_text):
    """Return `marked_text` without its brackets and braces."""
    return re.sub(r"[\[\]{}]", "", marked_text)


def find_misaligned_words(marked_text, new_text, **options):
    """Align `marked_text` with `new_text`, and return the words that are wrongly cut or kept.

    `options` are passed to `align`.
    """
    old_text = strip_markup(marked_text)
    # For each character: True if it must be cut, False if it must be kept, and None otherwise.
    expected_cuts = []
    for piece in re.split(r"(\[.*?\]|\{.*?\})", marked_text):
        expected = {"[": True, "{": None}.get(piece[:1], False)
        expected_cuts += [expected] * len(strip_markup(piece))

    actual_cuts = [False] * len(old_text)
    for start, end in align(old_text, new_text, **options).cuts:
        actual_cuts[start:end] = [True] * (end - start)

    return [
        match[0]
        for match in re.finditer(r"\w[\w']*", old_text)
        if any(
            expected_cuts[index] not in (None, actual_cuts[index]) for index in range(*match.span())
        )
    ]


def generate_zipf_text(word_count, seed=0):
    """Return sentences of `word_count` random words in total, with frequencies by Zipf's law."""
    rng = random.Random(seed)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    vocabulary = _COMMON_WORDS.split()
    for _ in range(_RANDOM_WORD_COUNT):
        vocabulary.append("".join(rng.choices(syllables, k=rng.randint(2, 4))))
    weights = [1 / (rank + 3) for rank in range(len(vocabulary))]
    words = rng.choices(vocabulary, weights, k=word_count)

    sentences = []
    start = 0
    while start < word_count:
        stop = start + rng.randint(4, 20)
        sentences.append(" ".join(words[start:stop]).capitalize() + ".")
        start = stop
    return " ".join(sentences)


def inject_disfluencies(text, seed):
    """Return a marked old text and a new text, both derived from `text` at random by `seed`.

    The old text gains retakes, asides, fillers and stutters. The new text gains rewrites and a few
    added words.
    """
    rng = random.Random(seed)
    sentences = [sentence.split() for sentence in re.split(r"(?<=[.?!])\s+", strip_markup(text))]
    long_sentences = [words for words in sentences if len(words) >= _MIN_LONG_SENTENCE_WORDS]
    old_pieces = []
    new_pieces = []
    previous_sentence = None
    for sentence in sentences:
        draw = rng.random()
        aside = rng.choice(long_sentences)
        if draw < _RETAKE_PROBABILITY and len(sentence) >= _MIN_LONG_SENTENCE_WORDS:
            take = " ".join(sentence[: rng.randint(3, len(sentence))])
            old_pieces.append(f"[{take.rstrip(',.?!')}.]")
        # A copy of the previous sentence would be a retake, of which the earlier one must be cut.
        elif draw < _RETAKE_OR_ASIDE_PROBABILITY and aside != previous_sentence:
            old_pieces.append(f"[{' '.join(aside)}]")

        for word in sentence:
            if rng.random() < _FILLER_OR_STUTTER_PROBABILITY:
                old_pieces.append(rng.choice(["[um,]", "[uh,]", f"[{word.rstrip(',.?!')},]"]))
            if rng.random() < _ADDED_WORD_PROBABILITY:
                new_pieces.append(rng.choice(["the", "and", "really"]))
            old_pieces.append(word)
            new_pieces.append(_WORD_REWRITES.get(word, word))
        previous_sentence = sentence
    return " ".join(old_pieces), " ".join(new_pieces)
