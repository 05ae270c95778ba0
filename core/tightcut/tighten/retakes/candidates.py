"""Proposes retake candidates: spans that start like the text after them, or that are broken off.

The limits here only keep the number of candidates small; the classifier rejects most of them.
Lengths are in characters of `EncodedText.weighted`, of which an average word has about three.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Prefix

from tightcut.tighten.retakes.arrays import BoolArray, IndexArray, find_previous_indices
from tightcut.tighten.retakes.boundaries import PhraseBoundaries
from tightcut.tighten.retakes.cues import BoundaryCues
from tightcut.tighten.retakes.encoded_text import EncodedText
from tightcut.tighten.tokens import LONG_PAUSE_S

_MAX_TAKE_UNITS = 1000  # Over five minutes of speech.
_MAX_BIGRAM_MATCHES = 8  # For each occurrence of a bigram.
_MAX_PREFIX_LENGTH = 60
_MAX_FALSE_START_UNITS = 8  # Up to here, one repeated word is enough for a candidate.
_MAX_UNMARKED_FALSE_START_WORDS = 3
_MAX_OPENER_LENGTH = 2
_MAX_TURN_CHANGES = 2  # To another speaker, and back.

# A longer take is more likely to contain a coincidence. So its maximum length is the square of
# its common prefix times a factor, which depends on the evidence at its two ends.
_MID_CLAUSE_LENGTH_FACTOR = 0.6
_CLAUSE_LENGTH_FACTOR = 2
_PHRASE_LENGTH_FACTOR = 6
_PAUSE_LENGTH_FACTOR = 16
_MIN_SQUARED_PREFIX = 20
_TAKE_PAUSE_S = 2

# How much text may precede the common words in either take: a constant plus a part of the prefix.
_BASE_LEAD_IN_LENGTH = 4
_LEAD_IN_PREFIX_RATIO = 0.8
_MAX_LEAD_IN_LENGTH = 30
_MAX_ONE_SIDED_LEAD_IN_LENGTH = 8
_MIN_ONE_SIDED_PREFIX_LENGTH = 6

# The maximum length of an attempt that is not repeated, without and with an editing phrase.
_MAX_FALSE_START_LENGTH = 60
_MAX_RETRACTED_LENGTH = 150


class Candidates(NamedTuple):
    """Spans that may be discarded attempts, as parallel arrays of token indices.

    Attributes:
        starts: The index of each attempt's first token.
        restarts: The index after its last token, at which the next take starts.
    """

    starts: IndexArray
    restarts: IndexArray

    def select(self, mask: BoolArray) -> "Candidates":
        """Return the candidates for which `mask` is true."""
        return Candidates(self.starts[mask], self.restarts[mask])


def find_candidates(
    text: EncodedText, cues: BoundaryCues, boundaries: PhraseBoundaries
) -> Candidates:
    """Return the distinct candidates among the tokens that all three arguments describe."""
    groups = [
        *_iter_repeated_phrases(text, cues, boundaries),
        _find_repeated_words(text, cues),
        *_iter_false_starts(text, cues),
    ]
    starts, restarts = np.concatenate(groups, axis=1)
    # If the next take starts a new sentence, an opening "So," of the attempt must not remain.
    offsets = text.weighted.offsets
    sentence_starts = find_previous_indices(cues.is_sentence_boundary)[starts]
    has_opener = offsets[starts] - offsets[sentence_starts] <= _MAX_OPENER_LENGTH
    starts = np.where(has_opener & cues.has_capital[restarts], sentence_starts, starts)

    boundary_count = len(offsets)
    starts, restarts = np.divmod(np.unique(starts * boundary_count + restarts), boundary_count)
    # A word that is doubled without a break is a stutter or is fluent, and was judged earlier.
    has_break = (cues.pauses_s[restarts] > 0) | cues.has_interruption_mark[restarts]
    is_editing_phrase = cues.create_mask(boundaries.editing_phrase_indices)
    is_valid = (
        (offsets[starts] < offsets[restarts])
        & ((restarts - starts > 1) | has_break)
        & (cues.speaker_ids[starts] == cues.speaker_ids[restarts])
        & (cues.turn_indices[restarts] - cues.turn_indices[starts] <= _MAX_TURN_CHANGES)
        & (is_editing_phrase[starts] | ~is_editing_phrase[restarts])
    )
    candidates = Candidates(starts, restarts).select(is_valid)
    return candidates.select(~_find_shifted_repeats(text, cues, candidates))


def _find_shifted_repeats(
    text: EncodedText, cues: BoundaryCues, candidates: Candidates
) -> BoolArray:
    """Return whether the same words lead from a full stop to both ends of each candidate.

    The repeat then starts at that full stop. Cutting it later would splice two takes together.
    """
    starts, restarts = candidates
    sentence_starts = find_previous_indices(cues.has_full_stop)
    first_starts = sentence_starts[(starts - 1).clip(0)]
    second_starts = sentence_starts[restarts - 1]
    bounds = text.weighted.offsets[[first_starts, starts, second_starts, restarts]]
    lengths = bounds[1] - bounds[0]
    is_shifted: BoolArray = (
        (second_starts > starts) & (lengths > 0) & (lengths == bounds[3] - bounds[2])
    )
    match_counts = text.weighted.count_matches(*bounds[:, is_shifted])
    is_shifted[is_shifted] = match_counts == lengths[is_shifted]
    return is_shifted


def _find_seed_matches(
    text: EncodedText, codes: IndexArray, max_match_count: int, max_distance: int
) -> Candidates:
    """Pair each unit's token with those of the next units that have the same value in `codes`.

    A unit gets at most `max_match_count` matches, each at most `max_distance` units later.
    """
    order = np.argsort(codes, kind="stable")
    steps = range(1, max_match_count + 1)
    first_units = np.concatenate([order[:-step] for step in steps])
    second_units = np.concatenate([order[step:] for step in steps])
    matches = Candidates(*text.unit_token_indices[[first_units, second_units]])
    return matches.select(
        (codes[first_units] == codes[second_units])
        & (second_units - first_units <= max_distance)
        & (matches.starts < matches.restarts)
    )


def _find_repeated_words(text: EncodedText, cues: BoundaryCues) -> Candidates:
    """Return the short spans whose first word is repeated directly after them."""
    matches = _find_seed_matches(text, text.unit_codes, 1, _MAX_FALSE_START_UNITS)
    is_short = matches.restarts - matches.starts <= _MAX_UNMARKED_FALSE_START_WORDS
    return matches.select(is_short | cues.is_clause_boundary[matches.restarts])


def _iter_repeated_phrases(
    text: EncodedText, cues: BoundaryCues, boundaries: PhraseBoundaries
) -> Iterator[Candidates]:
    """Yield the spans between two occurrences of a phrase, with their ends at nearby boundaries."""
    matches = _find_seed_matches(text, text.bigram_codes, _MAX_BIGRAM_MATCHES, _MAX_TAKE_UNITS)
    starts, restarts = matches
    # A match that continues an earlier one adds nothing, unless it lies at boundaries.
    starts, restarts = matches = matches.select(
        (starts == 0)
        | (text.last_codes[starts - 1] != text.last_codes[restarts - 1])
        | (cues.is_clause_boundary[starts] & cues.is_clause_boundary[restarts])
        | cues.is_phrase_boundary[restarts]
    )
    offsets = text.weighted.offsets
    lengths = offsets[restarts] - offsets[starts]
    prefix_lengths = text.weighted.count_matches(
        offsets[starts],
        offsets[starts] + lengths.clip(max=_MAX_PREFIX_LENGTH),
        offsets[restarts],
        offsets[restarts] + _MAX_PREFIX_LENGTH,
        Prefix.similarity,
    )
    min_length_factors = lengths / (prefix_lengths**2).clip(_MIN_SQUARED_PREFIX)
    max_lengths = _MID_CLAUSE_LENGTH_FACTOR * (prefix_lengths**2 + _MIN_SQUARED_PREFIX)
    yield matches.select(lengths <= max_lengths)

    clause, phrase, sentence = map(
        find_previous_indices,
        (cues.is_clause_boundary, cues.is_phrase_boundary, cues.is_sentence_boundary),
    )

    def measure_lead_ins(moved: Candidates) -> IndexArray:
        first_lengths = offsets[starts] - offsets[moved.starts]
        lead_ins: IndexArray = np.maximum(
            first_lengths, offsets[restarts] - offsets[moved.restarts]
        )
        return lead_ins

    max_lead_ins = _BASE_LEAD_IN_LENGTH + _LEAD_IN_PREFIX_RATIO * prefix_lengths
    for start_map, restart_map in (
        (clause, clause),
        (clause, phrase),
        (phrase, phrase),
        (sentence, clause),
        (sentence, sentence),
    ):
        moved = Candidates(start_map[starts], restart_map[restarts])
        length_factors = np.select(
            [
                cues.pauses_s[moved.restarts] >= _TAKE_PAUSE_S,
                cues.is_phrase_boundary[moved.starts] & cues.is_phrase_boundary[moved.restarts],
            ],
            [_PAUSE_LENGTH_FACTOR, _PHRASE_LENGTH_FACTOR],
            _CLAUSE_LENGTH_FACTOR,
        )
        is_near = measure_lead_ins(moved) <= max_lead_ins.clip(max=_MAX_LEAD_IN_LENGTH)
        yield moved.select(is_near & (min_length_factors <= length_factors))

    # The recognizer marks no boundary at many restarts. A connective may then open either take.
    is_connective = find_connectives(boundaries)
    connective = np.arange(len(offsets)) - (np.roll(is_connective, 1) & ~cues.is_clause_boundary)
    is_strong = (prefix_lengths >= _MIN_ONE_SIDED_PREFIX_LENGTH) & (min_length_factors <= 1)
    for moved in (
        Candidates(clause[starts], restarts),
        Candidates(starts, clause[restarts]),
        Candidates(connective[starts], restarts),
        Candidates(starts, connective[restarts]),
        Candidates(connective[starts], connective[restarts]),
    ):
        yield moved.select(is_strong & (measure_lead_ins(moved) <= _MAX_ONE_SIDED_LEAD_IN_LENGTH))


def find_connectives(boundaries: PhraseBoundaries) -> BoolArray:
    """Return, for each boundary, whether a word such as "and" or "so" follows it."""
    transcript = boundaries.transcript
    is_connective = [
        token.normalized_text in transcript.language.connectives
        or transcript.get_word_class(token) == "conjunctions"
        for token in boundaries.tokens
    ]
    return np.array([*is_connective, False])


def _iter_false_starts(text: EncodedText, cues: BoundaryCues) -> Iterator[Candidates]:
    """Yield the last clause, phrases and sentences before each possible interruption.

    The next take may use other words, so these need no match.
    """
    restarts = np.flatnonzero(
        (cues.pauses_s >= LONG_PAUSE_S)
        | cues.has_interruption_mark
        | cues.follows_editing_phrase
        | (cues.has_capital & ~cues.has_full_stop)
    )
    offsets = text.weighted.offsets
    is_retracted = cues.follows_editing_phrase[restarts]
    max_lengths = np.where(is_retracted, _MAX_RETRACTED_LENGTH, _MAX_FALSE_START_LENGTH)
    for is_boundary, start_count in (
        (cues.is_clause_boundary, 1),
        (cues.is_phrase_boundary, 2),
        (cues.is_sentence_boundary, 2),
    ):
        previous_indices = find_previous_indices(is_boundary)
        starts = restarts
        for _ in range(start_count):
            starts = previous_indices[(starts - 1).clip(0)]
            is_short = offsets[restarts] - offsets[starts] <= max_lengths
            yield Candidates(starts, restarts).select(is_short)
