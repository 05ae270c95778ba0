"""Recordings with known speakers, for tests and benchmarks."""

from itertools import groupby, pairwise, permutations

import numpy as np
from msgspec.structs import replace

from tightcut.audio.mixdown import load_speech_audio
from tightcut.schema.footage import Footage
from tightcut.schema.settings import TranscriptionSettings
from tightcut.schema.transcript import Transcript
from tightcut.speech.formats.read import read_transcript

# Judged by this text alone, the first five words are an abandoned take.
REPEATED_PHRASE = ("We", "ship", "it", "on", "Friday...", "We", "ship", "it", "on", "Friday.")


def load_file_audio(path):
    """Return the speech of the media file `path`."""
    return load_speech_audio(Footage.from_path(path), TranscriptionSettings())


def read_reference_words(path):
    """Return the words of the reference transcript next to the media file `path`."""
    return read_transcript(path.with_suffix(".words.json")).words


def make_unlabeled_transcript(words):
    """Return an English transcript of `words`, without their speakers."""
    return Transcript(language="en", words=tuple(replace(word, speaker=None) for word in words))


def compute_speaker_accuracy(words, reference):
    """Return the ratio of `words` that have the speaker of the nearest word of `reference`.

    The two sets of names are paired in the way that gives the highest ratio.
    """
    starts_s, ends_s = np.array([(word.start, word.end) for word in reference]).T
    expected_names = []
    for word in words:
        distances_s = np.maximum(starts_s - word.middle, word.middle - ends_s)
        expected_names.append(reference[distances_s.argmin()].speaker)
    actual_labels = np.unique([word.speaker for word in words], return_inverse=True)[1]
    expected_labels = np.unique(expected_names, return_inverse=True)[1]

    label_count = max(actual_labels.max(), expected_labels.max()) + 1
    confusion = np.zeros((label_count, label_count))
    np.add.at(confusion, (actual_labels, expected_labels), 1)
    labels = range(label_count)
    return max(confusion[labels, pairing].sum() for pairing in permutations(labels)) / len(words)


def iter_cross_speaker_repeats(words):
    """Yield the ten `words` around each change of speaker, with the text of a repeated phrase."""
    phrase_length = len(REPEATED_PHRASE) // 2
    turns = [list(turn) for _, turn in groupby(words, lambda word: word.speaker)]
    for first_turn, second_turn in pairwise(turns):
        if min(len(first_turn), len(second_turn)) >= phrase_length:
            phrase_words = first_turn[-phrase_length:] + second_turn[:phrase_length]
            yield make_repeated_phrase_transcript(phrase_words)


def make_repeated_phrase_transcript(words):
    """Return an unlabeled transcript of REPEATED_PHRASE at the times of the ten `words`."""
    return make_unlabeled_transcript(
        replace(word, text=text) for word, text in zip(words, REPEATED_PHRASE, strict=True)
    )
