"""Scores cuts against the true times of the words that they should remove."""

from collections import Counter
from collections.abc import Iterable, Sequence

from tightcut.schema.spans import Span
from tightcut.schema.transcript import Word

# A clean cut leaves at most 50 ms of its word, and removes at most 50 ms of a neighbor.
CLEAN_CUT_TOLERANCE_S = 0.0501
TRANSCRIPT_DELAY_S = 0.14


def count_cut_outcomes(
    reference_words: Sequence[Word], deleted_indices: Iterable[int], cuts: Sequence[Span]
) -> Counter[str]:
    """Count how `cuts` treat the words at `deleted_indices` of `reference_words`.

    The keys are "clean", "clipped" if a neighbor was cut too, and "missed" if the word was not cut
    at all. A word may have none of these outcomes, or the last two together.
    """
    counts = Counter[str]()
    for word_index in deleted_indices:
        word = reference_words[word_index]
        neighbors = (reference_words[word_index - 1], reference_words[word_index + 1])
        clipped_s = max(compute_removed_duration(neighbor, cuts) for neighbor in neighbors)
        removed_s = compute_removed_duration(word, cuts)
        if clipped_s > CLEAN_CUT_TOLERANCE_S:
            counts["clipped"] += 1
        elif word.end - word.start - removed_s <= CLEAN_CUT_TOLERANCE_S:
            counts["clean"] += 1
        if removed_s == 0:
            counts["missed"] += 1
    return counts


def compute_removed_duration(span: Span | Word, cuts: Iterable[Span]) -> float:
    """Return the seconds of `span` that the disjoint `cuts` remove."""
    return sum(max(0, min(span.end, cut.end) - max(span.start, cut.start)) for cut in cuts)


def delay_words(words: Iterable[Word]) -> list[Word]:
    """Return `words` with times that are TRANSCRIPT_DELAY_S seconds late."""
    return [
        Word(word.text, word.start + TRANSCRIPT_DELAY_S, word.end + TRANSCRIPT_DELAY_S)
        for word in words
    ]
