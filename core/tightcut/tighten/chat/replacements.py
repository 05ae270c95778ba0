"""Find all the spoken words that a reply replaces, so that a corrected spelling cuts no audio.

The aligner compares letters, so it may take a part of a correction for a deletion: the "the" of
"world the" for "worldly", or a Chinese homophone beside a deleted take.
"""

from collections.abc import Iterator, Sequence, Set
from itertools import groupby, pairwise

from tightcut.text.phonetics import compute_romanized_similarity, count_syllables
from tightcut.tighten.aligned_text import AlignedPhrase, get_spoken_tokens, merge_aligned_phrases
from tightcut.tighten.chat.chunking import MIN_LABELED_PAUSE_S
from tightcut.tighten.tokens import Token, bisect_tokens, get_normalized_texts

_ANCHOR_MATCH_TYPES = ("exact", "contraction", "compound", "number")
_MAX_WRITTEN_WORDS = 8  # More is a paraphrase.
_MAX_EXTRA_SPOKEN_WORDS = 2
_MIN_PHONETIC_SIMILARITY = 0.6


def attach_replaced_words(
    phrases: Sequence[AlignedPhrase], tokens: Sequence[Token], disfluent_indices: Set[int]
) -> list[AlignedPhrase]:
    """Return `phrases`, in which each inexact one has all of the `tokens` that it stands for.

    Words in `disfluent_indices`, such as fillers, are attached only if they sound right.
    """
    groups = [
        list(group)
        for _, group in groupby(phrases, lambda phrase: phrase.match_type in _ANCHOR_MATCH_TYPES)
    ]
    attached_phrases: list[AlignedPhrase] = []
    for group_index, group in enumerate(groups):
        if group[0].match_type in _ANCHOR_MATCH_TYPES:
            attached_phrases += group
            continue
        start = 0
        stop = len(tokens)
        if group_index > 0:
            start = bisect_tokens(tokens, groups[group_index - 1][-1].spoken_tokens[-1].index + 1)
        if group_index + 1 < len(groups):
            stop = bisect_tokens(tokens, groups[group_index + 1][0].spoken_tokens[0].index)
        merged = merge_aligned_phrases(group, "reworded")
        replaced_tokens = _find_replaced_tokens(merged, tokens[start:stop], disfluent_indices)
        if replaced_tokens and replaced_tokens != get_spoken_tokens(group):
            attached_phrases.append(merged._replace(spoken_tokens=replaced_tokens))
        else:
            attached_phrases += group
    return attached_phrases


def _find_replaced_tokens(
    phrase: AlignedPhrase, gap: Sequence[Token], disfluent_indices: Set[int]
) -> list[Token]:
    """Return the words of `gap`, which lies between exact matches, that `phrase` replaces.

    The result is empty if nothing is known beyond the alignment.
    """
    written_words = phrase.written_words
    positions = [position for position, token in enumerate(gap) if token in phrase.spoken_tokens]
    is_moved = len(positions) < len(phrase.spoken_tokens)
    if is_moved or len(written_words) > _MAX_WRITTEN_WORDS or not count_syllables(written_words):
        return []

    def score_span(span: range) -> float:
        spoken_words = get_normalized_texts(gap[span.start : span.stop])
        return compute_romanized_similarity(spoken_words, written_words)

    aligned_span = range(positions[0], positions[-1] + 1) if positions else range(0)
    spans = _iter_spans(len(gap), aligned_span, len(written_words) + _MAX_EXTRA_SPOKEN_WORDS)
    best_span = max(spans, key=score_span, default=aligned_span)
    if score_span(best_span) < _MIN_PHONETIC_SIMILARITY:
        fluent_tokens = [token for token in gap if token.index not in disfluent_indices]
        is_substitution = not positions and len(fluent_tokens) <= len(written_words)
        return fluent_tokens if is_substitution else []

    # A syllable that the span lacks was heard as a word of its own, however unlike that sounds.
    best_tokens = gap[best_span.start : best_span.stop]
    if count_syllables(get_normalized_texts(best_tokens)) < count_syllables(written_words):
        longer_spans = _iter_longer_spans(gap, best_span, disfluent_indices)
        best_span = max(longer_spans, key=score_span, default=best_span)
    return [] if best_span == aligned_span else list(gap[best_span.start : best_span.stop])


def _iter_spans(gap_length: int, aligned_span: range, max_length: int) -> Iterator[range]:
    """Yield the spans of a gap that may be replaced, in order of preference.

    They are `aligned_span` with its extensions, and the spans of up to `max_length` words at
    either end of the gap that do not overlap it.
    """
    if aligned_span:
        for before_count in range(min(_MAX_EXTRA_SPOKEN_WORDS, aligned_span.start) + 1):
            for after_count in range(_MAX_EXTRA_SPOKEN_WORDS + 1):
                stop = min(gap_length, aligned_span.stop + after_count)
                yield range(aligned_span.start - before_count, stop)
    for length in range(1, min(max_length, gap_length) + 1):
        for span in (range(gap_length - length, gap_length), range(length)):
            if set(span).isdisjoint(aligned_span):
                yield span


def _iter_longer_spans(
    gap: Sequence[Token], span: range, disfluent_indices: Set[int]
) -> Iterator[range]:
    """Yield `span` with one more word of `gap` on each side where a fluent word runs into it."""
    if span.start > 0:
        before, first = gap[span.start - 1 : span.start + 1]
        if before.index not in disfluent_indices and is_running_speech([before, first]):
            yield range(span.start - 1, span.stop)
    if span.stop < len(gap):
        last, after = gap[span.stop - 1 : span.stop + 1]
        if after.index not in disfluent_indices and is_running_speech([last, after]):
            yield range(span.start, span.stop + 1)


def is_running_speech(tokens: Sequence[Token]) -> bool:
    """Return whether neither punctuation nor a pause separates any two of `tokens`."""
    return all(
        not previous.punctuation and token.start - previous.end < MIN_LABELED_PAUSE_S
        for previous, token in pairwise(tokens)
    )
