"""Finds last takes that the speaker abandons, so that the complete take before them is kept."""

from collections.abc import Iterator

from rapidfuzz.distance import Prefix

from tightcut.tighten.retakes.boundaries import (
    INTERRUPTION_THRESHOLD,
    MAX_EDITING_PHRASE_WORDS,
    PhraseBoundaries,
)
from tightcut.tighten.tokens import encode_as_symbols, get_normalized_texts

_MIN_PREFIX_WORDS = 3  # A shorter common prefix is weak evidence of a retake.
_MAX_TAKE_WORDS = 80


def find_abandoned_takes(boundaries: PhraseBoundaries) -> Iterator[tuple[range, range]]:
    """Yield the index ranges of each complete take and of an abandoned attempt that follows it.

    The attempt repeats the start of the take and breaks off, and no further attempt follows. Its
    range includes any editing phrase, such as "never mind".
    """
    symbols = encode_as_symbols(get_normalized_texts(boundaries.tokens))
    start_by_prefix: dict[str, int] = {}
    for restart_index in boundaries.sorted_sentence_boundaries:
        prefix = symbols[restart_index : restart_index + _MIN_PREFIX_WORDS]
        start_index = start_by_prefix.get(prefix)
        start_by_prefix[prefix] = restart_index
        if start_index is None or not _is_complete_take(boundaries, start_index, restart_index):
            continue
        take_range = range(start_index, restart_index)
        stop_index = _find_attempt_stop(boundaries, symbols, take_range)
        if stop_index is None:
            continue
        if prefix not in symbols[stop_index : stop_index + MAX_EDITING_PHRASE_WORDS]:
            yield take_range, range(restart_index, stop_index)


def _is_complete_take(boundaries: PhraseBoundaries, start_index: int, stop_index: int) -> bool:
    """Return whether the tokens in the given index range are full sentences of one turn."""
    tokens = boundaries.tokens
    return (
        stop_index - start_index <= _MAX_TAKE_WORDS
        and tokens[start_index].turn_index == tokens[stop_index].turn_index
        and all(token.punctuation != "trail" for token in tokens[start_index:stop_index])
        and stop_index - 1 not in boundaries.editing_phrase_indices
        and boundaries.score_interruption(stop_index) == 0
    )


def _find_attempt_stop(boundaries: PhraseBoundaries, symbols: str, take_range: range) -> int | None:
    """Return the index after the attempt that follows `take_range`, or None if it is complete."""
    tokens = boundaries.tokens
    restart_index = take_range.stop
    prefix_length = Prefix.similarity(
        symbols[take_range.start : restart_index],
        symbols[restart_index : restart_index + len(take_range)],
    )
    # The sentence after the attempt may start with the word that would have come next.
    for word_count in (prefix_length, prefix_length - 1):
        if not _MIN_PREFIX_WORDS <= word_count < len(take_range) - 1:
            continue
        if tokens[take_range[word_count]].sentence_index != tokens[take_range[-1]].sentence_index:
            continue  # The attempt would replace only some of the sentences before it.
        break_index = restart_index + word_count
        if not _is_interrupted(boundaries, break_index):
            continue
        # After a mere pause, the sentence may continue in other words than the take.
        for index in range(boundaries.skip_editing_phrases(break_index), break_index - 1, -1):
            if _is_sentence_start(boundaries, index):
                return index
    return None


def _is_interrupted(boundaries: PhraseBoundaries, index: int) -> bool:
    """Return whether the speaker breaks off at boundary `index`, as in "take the I think"."""
    if boundaries.score_interruption(index) >= INTERRUPTION_THRESHOLD:
        return True
    tokens = boundaries.tokens[index - 1 : index + 1]
    word_classes = list(map(boundaries.transcript.get_word_class, tokens))
    return word_classes in (["determiners", "pronouns"], ["determiners", "conjunctions"])


def _is_sentence_start(boundaries: PhraseBoundaries, index: int) -> bool:
    """Return whether the text shows that a new sentence starts at boundary `index`."""
    tokens = boundaries.tokens
    if index == len(tokens):
        return True
    if tokens[index - 1].punctuation in ("stop", "trail"):
        return not tokens[index].text[:1].islower()
    return tokens[index].text[:1].isupper() and not boundaries.transcript.is_proper_noun(
        tokens[index]
    )
