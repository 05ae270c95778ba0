"""The cost model of an alignment. docs/alignment.md gives the reason for each term.

An alignment is a path through both texts. Each step matches an old token with an equal new token,
leaves a new token unmatched (an insertion), or drops an old token (a deletion). A deleted token
that is not skippable lies in a cut, of which there are two kinds. A trim has a cost per token, so
it suits a few words within a sentence. A passage has none, so it may have any length, but its edges
are expensive inside a sentence of the new text.
"""

from typing import NamedTuple

import numpy as np

from tightcut.alignment.repeats import RepeatedTrigrams
from tightcut.alignment.tokens import (
    PHRASE_BOUNDARY_COST,
    WORD_BOUNDARY_COST,
    BoolArray,
    IntArray,
    TokenArrays,
    TokenizedTexts,
)

# A cut also pays the boundary costs of both edges, which makes at most 12 between words.
CUT_OPEN_COST = 4
# Multiplies the boundary cost of a passage's edge inside a new sentence: at most 44 between words.
SPLICE_COST_FACTOR = 11

# Above the cost of a trim, so that within a sentence every word that can match does.
LOW_CONTENT_INSERTION_COST = 32
# Above the cost of one spliced edge, and below that cost plus another cut. So a word matches at the
# start of an old sentence, but not as an isolated word inside a dropped passage.
INSERTION_COST = 50
# Above the cost of any cut.
DELETION_ONLY_INSERTION_COST = 400

# For the last word of an old sentence inside a new sentence. Below the cost of an insertion.
SENTENCE_MERGE_COST = 24
# For each repeated span of a later take. Above the cost of a trim, and below that of an insertion.
LATER_TAKE_DELETION_COST = 24
# For a skippable token that no comma or pause follows.
_UNSEPARATED_SKIP_COST = 1

# The cost of each token in a trim, and the surcharges for particular tokens.
_TRIM_TOKEN_COST = 1
_TRIM_UNPUNCTUATED_TOKEN_COST = 4
_TRIM_NEGATION_SURCHARGE = 20
_TRIM_SENTENCE_END_SURCHARGE = SPLICE_COST_FACTOR * WORD_BOUNDARY_COST

# The deletion cost of a take grows with its earlier takes. More would outweigh a wrong word.
_MAX_COUNTED_EARLIER_TAKES = 3
# The distance between repeated tokens that still belong to one repeated span.
_MAX_REPEAT_GAP_TOKENS = 4


class CostLattice(NamedTuple):
    """The arrays that define the cost of every path. The A* kernel takes them in this order.

    Attributes:
        old_ids: The ID of each old token. Tokens can match only if their IDs are equal.
        new_ids: The ID of each new token.
        insertion_costs: For each new token, the cost of leaving it unmatched.
        deletion_costs: For each old token, the cost of leaving it unmatched.
        trim_costs: For each old token, the additional cost of deleting it in a trim.
        merge_costs: For each old token, the cost of keeping it where the new sentence continues.
        is_skippable: For each old token, whether it can be deleted without opening a cut.
        boundary_costs: For each old boundary, the cost of starting or ending a cut there.
        is_new_sentence_start: For each new boundary, whether a sentence starts there.
    """

    old_ids: IntArray
    new_ids: IntArray
    insertion_costs: IntArray
    deletion_costs: IntArray
    trim_costs: IntArray
    merge_costs: IntArray
    is_skippable: BoolArray
    boundary_costs: IntArray
    is_new_sentence_start: BoolArray


def build_lattice(
    texts: TokenizedTexts, repeats: RepeatedTrigrams, is_deletion_only: bool = False
) -> CostLattice:
    """Compute the costs of aligning `texts`, whose retakes are in `repeats`.

    If `is_deletion_only`, the new text is known to add no word, so an insertion costs more than any
    cut.
    """
    old = texts.old
    new = texts.new
    if is_deletion_only:
        old_ids = old.ids
        new_ids = new.ids
        insertion_costs = np.full(len(new), DELETION_ONLY_INSERTION_COST)
    else:
        # The "and" inside a number gets an ID of its own, so that an ordinary one cannot match it.
        conjunction_id = len(texts.vocabulary)
        old_ids = np.where(find_number_conjunctions(texts, old), conjunction_id, old.ids)
        new_ids = np.where(find_number_conjunctions(texts, new), conjunction_id, new.ids)
        insertion_costs = np.where(
            texts.is_low_content[new.ids], LOW_CONTENT_INSERTION_COST, INSERTION_COST
        )

    # Neither punctuation nor a pause follows these tokens.
    is_mid_phrase = old.boundary_costs[1:] > PHRASE_BOUNDARY_COST
    deletion_costs = _compute_later_take_costs(old, repeats)
    deletion_costs[old.is_skippable & is_mid_phrase] += _UNSEPARATED_SKIP_COST

    is_sentence_end = old.is_sentence_start[1:]
    is_negation = texts.create_vocabulary_mask(texts.language.negations)[old.ids]
    trim_costs = np.where(old.is_unpunctuated, _TRIM_UNPUNCTUATED_TOKEN_COST, _TRIM_TOKEN_COST)
    trim_costs[is_negation & is_mid_phrase] += _TRIM_NEGATION_SURCHARGE
    trim_costs[is_sentence_end] += _TRIM_SENTENCE_END_SURCHARGE

    merge_costs = np.zeros(len(old), np.int64)
    if not new.is_unpunctuated.all():
        merge_costs[is_sentence_end] = SENTENCE_MERGE_COST

    return CostLattice(
        old_ids=old_ids,
        new_ids=new_ids,
        insertion_costs=insertion_costs,
        deletion_costs=deletion_costs,
        trim_costs=trim_costs,
        merge_costs=merge_costs,
        is_skippable=old.is_skippable,
        boundary_costs=old.boundary_costs,
        is_new_sentence_start=new.is_sentence_start,
    )


def find_number_conjunctions(texts: TokenizedTexts, tokens: TokenArrays) -> BoolArray:
    """Return whether each of `tokens`, one of `texts`, is the "and" of "one hundred and five"."""
    ids = tokens.ids
    and_indices = np.flatnonzero(texts.create_vocabulary_mask(["and"])[ids[1:-1]]) + 1
    follows_multiplier = texts.create_number_mask(min_value=100)[ids[and_indices - 1]]
    precedes_number = texts.create_vocabulary_mask(texts.language.cardinals)[ids[and_indices + 1]]
    is_conjunction = np.zeros(len(ids), bool)
    is_conjunction[and_indices] = follows_multiplier & precedes_number
    return is_conjunction


def _compute_later_take_costs(old: TokenArrays, repeats: RepeatedTrigrams) -> IntArray:
    """Return a deletion cost for each token of `old`, so that the last of several takes is kept.

    Positions in this function and its helpers are those of `repeats`, which omit skippable tokens.
    """
    # The final -1 makes the last position the end of a sentence.
    sentence_indices = np.append(old.sentence_indices[repeats.old_token_indices], -1)
    lags = _compute_trigram_lags(repeats, sentence_indices)
    _add_short_sentence_lags(lags, old.ids[repeats.old_token_indices], sentence_indices)
    repeat_positions = np.flatnonzero(lags)
    repeat_lags = lags[repeat_positions]
    base_costs = _compute_repeat_costs(repeat_positions, repeat_lags, sentence_indices)

    # Each take also carries the costs of the takes before it.
    earlier_positions = repeat_positions - repeat_lags
    position_costs = np.zeros(len(lags), np.int64)
    for _ in range(_MAX_COUNTED_EARLIER_TAKES):
        position_costs[repeat_positions] = base_costs + position_costs[earlier_positions]

    token_costs = np.zeros(len(old), np.int64)
    token_costs[repeats.old_token_indices] = position_costs
    return token_costs


def _compute_trigram_lags(repeats: RepeatedTrigrams, sentence_indices: IntArray) -> IntArray:
    """Return for each position the distance back to the token that it repeats, or 0.

    Only the retake trigrams of `repeats` that lie within one sentence are considered.
    """
    starts = repeats.retake_indices
    starts = starts[sentence_indices[starts] == sentence_indices[starts + 2]]
    trigram_lags = starts - repeats.trigrams.previous_indices[starts]
    lags = np.zeros(len(repeats.old_token_indices), np.int64)
    # Where trigrams overlap, the one that starts last is written last.
    for offset in (2, 1, 0):
        lags[starts + offset] = trigram_lags
    return lags


def _add_short_sentence_lags(lags: IntArray, ids: IntArray, sentence_indices: IntArray) -> None:
    """Set `lags` for each sentence that equals the previous one but is too short for a trigram."""
    sentence_bounds = np.flatnonzero(np.diff(sentence_indices, prepend=-1))
    short_sentences = np.flatnonzero(np.diff(sentence_bounds) < 3)
    first_positions = sentence_bounds[short_sentences]
    last_positions = sentence_bounds[short_sentences + 1] - 1

    # Compare each short sentence with the previous one. It has only a first and a last token.
    distances = np.diff(first_positions)
    is_adjacent = np.diff(short_sentences) == 1
    has_same_length = distances == np.diff(last_positions)
    has_same_first_token = ids[first_positions[1:]] == ids[first_positions[:-1]]
    has_same_last_token = ids[last_positions[1:]] == ids[last_positions[:-1]]
    is_repeat = is_adjacent & has_same_length & has_same_first_token & has_same_last_token
    lags[first_positions[1:][is_repeat]] = distances[is_repeat]
    lags[last_positions[1:][is_repeat]] = distances[is_repeat]


def _compute_repeat_costs(
    positions: IntArray, lags: IntArray, sentence_indices: IntArray
) -> IntArray:
    """Return a cost for each of the repeated `positions`, which have the given `lags`.

    Nearby positions with one lag in one sentence form a span, and `LATER_TAKE_DELETION_COST` is
    divided evenly among them. A take with inserted words consists of several spans, and their
    additional cost pays for trimming those words.
    """
    is_span_bound = np.ones(len(positions) + 1, bool)
    is_span_bound[1:-1] = (
        (np.diff(positions) > _MAX_REPEAT_GAP_TOKENS)
        | (np.diff(lags) != 0)
        | (np.diff(sentence_indices[positions]) != 0)
    )
    span_bounds = np.flatnonzero(is_span_bound)
    span_indices = np.cumsum(is_span_bound[:-1]) - 1

    # If the earlier take ends a sentence and the later one runs on, the later one was abandoned.
    is_sentence_end = sentence_indices[1:] != sentence_indices[:-1]
    last_indices = span_bounds[1:] - 1
    later_ends = positions[last_indices]
    earlier_ends = later_ends - lags[last_indices]
    is_abandoned = is_sentence_end[earlier_ends] & ~is_sentence_end[later_ends]
    span_costs = np.where(is_abandoned, 0, LATER_TAKE_DELETION_COST)[span_indices]

    # The differences of the rounded running totals are integers that sum to the cost of the span.
    offsets = np.arange(len(positions)) - span_bounds[span_indices]
    span_lengths = np.diff(span_bounds)[span_indices]
    totals_before: IntArray = span_costs * offsets // span_lengths
    totals_after: IntArray = span_costs * (offsets + 1) // span_lengths
    return totals_after - totals_before
