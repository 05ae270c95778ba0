"""Injects synthetic retakes into fluent text."""

import random
from dataclasses import dataclass

from tightcut.schema.transcript import Transcript, Word
from tightcut.text.words import is_sentence_end

WORD_INTERVAL_S = 0.35
WORD_DURATION_S = 0.3

RETAKE_KINDS = ["whole", "broken off", "reworded", "two sentences", "last broken off"]
RETAKE_PROBABILITY = 0.25  # For a sentence of a suitable length.
MIN_SENTENCE_WORDS = 8
MAX_SENTENCE_WORDS = 45
LONG_SENTENCE_WORDS = 14  # A rewording of a sentence this long makes two changes.

EDITING_PHRASE_PROBABILITY = 0.3
EDITING_PHRASES = [
    "Sorry, let me say that again.", "No, wait.", "Ugh. Let me try that again.", "Okay, take two.",
    "Sorry.", "Hang on, let me start over.", "Scratch that.", "Sorry, I lost it, one more time.",
]  # fmt: skip
INTERRUPTION_MARKS = ["", "", "-", "...", ",", "—"]
INSERTED_WORDS = ["basically", "just", "actually", "then", "totally"]
SENTENCE_OPENERS = ["So,", "Now,", "And"]
# Some of these are in the built-in synonyms, and some are not.
WORD_SUBSTITUTIONS = {
    "big": "large", "start": "begin", "really": "very", "people": "folks", "think": "believe",
    "get": "obtain", "good": "great", "things": "stuff", "maybe": "perhaps", "a": "the",
    "want": "need", "said": "mentioned", "little": "small", "because": "since", "this": "that",
    "it's": "it is", "don't": "do not", "I'm": "I am", "use": "utilize", "talk": "speak",
}  # fmt: skip


@dataclass
class InjectedRetake:
    """A retake of one of the RETAKE_KINDS, with the word indices to discard and to keep."""

    kind: str
    discarded_indices: list[int]
    kept_indices: list[int]


def inject_retakes(text, seed):
    """Return a transcript of `text` with a retake at about every sixth sentence, and the retakes.

    The random choices depend only on `seed`.
    """
    rng = random.Random(seed)
    words = []
    retakes = []

    def append_words(new_words):
        start_index = len(words)
        words.extend(new_words)
        return list(range(start_index, len(words)))

    remaining_sentences = _split_into_sentences(text)[::-1]
    while remaining_sentences:
        sentence = remaining_sentences.pop()
        is_suitable = MIN_SENTENCE_WORDS <= len(sentence) <= MAX_SENTENCE_WORDS
        if not is_suitable or rng.random() > RETAKE_PROBABILITY or not remaining_sentences:
            append_words(sentence)
            continue
        kind = rng.choice(RETAKE_KINDS)
        editing_phrase = []
        if rng.random() < EDITING_PHRASE_PROBABILITY:
            editing_phrase = rng.choice(EDITING_PHRASES).split()
        if kind == "two sentences":
            sentence += remaining_sentences.pop()

        discarded_indices = append_words(_create_first_take(sentence, kind, rng) + editing_phrase)
        kept_indices = append_words(sentence)
        if kind == "last broken off":
            discarded_indices += append_words(_truncate_sentence(sentence, rng))
        retakes.append(InjectedRetake(kind, discarded_indices, kept_indices))
    return make_timed_transcript(words), retakes


def make_timed_transcript(texts):
    """Return an English transcript of the words `texts`, spoken at a constant rate."""
    words = []
    for index, text in enumerate(texts):
        start_s = WORD_INTERVAL_S * index
        words.append(Word(text, start_s, start_s + WORD_DURATION_S))
    return Transcript(language="en", words=tuple(words))


def _split_into_sentences(text):
    """Return the sentences of `text`, each as a list of words."""
    sentences = [[]]
    for word in text.split():
        sentences[-1].append(word)
        if is_sentence_end(word):
            sentences.append([])
    return [sentence for sentence in sentences if sentence]


def _create_first_take(sentence, kind, rng):
    """Return the words of the take that precedes `sentence` in a retake of the given `kind`."""
    if kind == "broken off":
        return _truncate_sentence(sentence, rng)
    if kind == "reworded":
        return _reword_sentence(sentence, rng)
    return sentence


def _truncate_sentence(sentence, rng):
    """Return `sentence` broken off after four or more words, and three or more before its end."""
    word_count = rng.randint(4, len(sentence) - 3)
    *words, last_word = sentence[:word_count]
    return [*words, last_word.rstrip(",;:") + rng.choice(INTERRUPTION_MARKS)]


def _reword_sentence(sentence, rng):
    """Return `sentence` with one or two words substituted, deleted or inserted."""
    words = list(sentence)
    change_count = 2 if len(words) >= LONG_SENTENCE_WORDS else 1
    for _ in range(change_count):
        substitutable_indices = [i for i, word in enumerate(words) if word in WORD_SUBSTITUTIONS]
        random_value = rng.random()
        index = rng.randrange(1, len(words) - 1)
        if substitutable_indices and random_value < 0.55:
            index = rng.choice(substitutable_indices)
            words[index : index + 1] = WORD_SUBSTITUTIONS[words[index]].split()
        elif random_value < 0.75:
            del words[index]
        elif random_value < 0.9:
            words.insert(index, rng.choice(INSERTED_WORDS))
        else:
            words[:1] = [rng.choice(SENTENCE_OPENERS), words[0].lower()]
    return words
