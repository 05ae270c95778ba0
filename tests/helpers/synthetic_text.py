"""Fluent text for tests of the editors, in which no sentence resembles a retake of another."""

import random

FLUENT_TEXT = (
    "Today we build a garden shed from plain timber. Start by levelling the ground with sand and "
    "gravel. Lay six concrete slabs where the corners and edges will rest. The floor frame goes "
    "together with long galvanised screws. Check both diagonals before fixing the plywood deck. "
    "Each wall is assembled flat and then raised by two people. Cover the roof with felt, working "
    "upward from the gutter. Hang the door last, once everything has settled."
)

_SENTENCE_TEMPLATES = (
    "The {} {} is in a {} {} with {} {}.",
    "We {} our {} for {} and {} it by {} {}.",
)
_WORDS_PER_TEMPLATE = 6
_SYLLABLES_PER_WORD = 3
_SENTENCES_PER_FILLER = 5


def generate_sentences(sentence_count, seed=0):
    """Return `sentence_count` English sentences whose content words are random, given `seed`."""
    rng = random.Random(seed)
    sentences = []
    for _ in range(sentence_count):
        template = rng.choice(_SENTENCE_TEMPLATES)
        words = [_generate_word(rng) for _ in range(_WORDS_PER_TEMPLATE)]
        sentences.append(template.format(*words))
    return sentences


def generate_text_with_fillers(sentence_count, seed=0):
    """Join `generate_sentences(sentence_count, seed)`, with "[Um,]" before every fifth sentence."""
    return " ".join(
        f"[Um,] {sentence}" if index % _SENTENCES_PER_FILLER == 0 else sentence
        for index, sentence in enumerate(generate_sentences(sentence_count, seed))
    )


def _generate_word(rng):
    return "".join(
        rng.choice("bdfgklmprstvz") + rng.choice("aeiou") for _ in range(_SYLLABLES_PER_WORD)
    )
