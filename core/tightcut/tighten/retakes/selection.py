"""Decides which retake candidates to cut, and which to suggest. The last complete take is kept."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tightcut.schema.edit import WordFlag
from tightcut.tighten.retakes.abandoned_takes import find_abandoned_takes
from tightcut.tighten.retakes.arrays import FloatArray, compute_prefix_sums
from tightcut.tighten.retakes.boundaries import PhraseBoundaries
from tightcut.tighten.retakes.classifier import CandidateContext, RetakeModel
from tightcut.tighten.retakes.features import CandidateSet
from tightcut.tighten.retakes.lattice import compute_span_probabilities, select_disjoint_spans
from tightcut.tighten.retakes.obvious_retakes import find_obvious_retakes
from tightcut.tighten.retakes.vetoes import compute_min_probabilities, find_vetoed_candidates
from tightcut.tighten.tokens import Token, TokenizedTranscript, get_index_range

# A less probable span has wrong ends, even if other candidates make its words likely to go.
_MIN_CUT_SPAN_PROBABILITY = 0.08
_MIN_SUGGESTED_SPAN_PROBABILITY = 0.02
_MIN_OBVIOUS_SCORE = 2  # In log odds.
_MIN_RETAKE_MATCHED_RATIO = 0.5  # An attempt of which less is repeated is called a false start.
_POSSIBLE_RETAKE_NOTE = "This may be a first take of what follows. Both stay."
FALSE_START_NOTE = "This may be a false start. It stays."


@dataclass(frozen=True)
class Retake:
    """A discarded take and the take that replaces it.

    Attributes:
        dropped_range: The word indices of the discarded take, including its editing phrase.
        kept_range: The word indices of the take that replaces it.
    """

    dropped_range: range
    kept_range: range


@dataclass
class RetakeSelection:
    """The result of retake detection.

    Attributes:
        retakes: The retakes to cut.
        uncertain_retakes: Possible retakes, which are kept unless someone confirms them.
        flags: A suggestion to cut the discarded take of each of `uncertain_retakes`.
    """

    retakes: list[Retake] = field(default_factory=list)
    uncertain_retakes: list[Retake] = field(default_factory=list)
    flags: list[WordFlag] = field(default_factory=list)


def select_retakes(
    transcript: TokenizedTranscript, tokens: Sequence[Token], model: RetakeModel
) -> RetakeSelection:
    """Return the retakes that `model` finds among the `tokens` of `transcript`."""
    abandoned_retakes, tokens = remove_abandoned_takes(transcript, tokens)
    selection = RetakeSelection(abandoned_retakes)
    if not tokens:
        return selection
    candidates = CandidateSet(transcript, tokens)
    context = CandidateContext(candidates, model.first_network)
    starts = candidates.starts
    restarts = candidates.restarts
    scores = model.second_network.compute_scores(context.features)
    scores = np.where(find_obvious_retakes(candidates), scores.clip(_MIN_OBVIOUS_SCORE), scores)
    span_probabilities = compute_span_probabilities(starts, restarts, scores)
    boundary_count = len(tokens) + 1
    word_probabilities = np.cumsum(
        np.bincount(starts, span_probabilities, boundary_count)
        - np.bincount(restarts, span_probabilities, boundary_count)
    )

    is_cut = np.zeros(boundary_count, bool)
    is_inside_cut = np.zeros(boundary_count, bool)
    is_cuttable = ~find_vetoed_candidates(candidates, context, span_probabilities)
    is_cuttable &= span_probabilities >= _MIN_CUT_SPAN_PROBABILITY
    thresholds = compute_min_probabilities(candidates, context).clip(model.cut_threshold)
    gains = _sum_over_spans(candidates, word_probabilities) - thresholds * (restarts - starts)
    for index in select_disjoint_spans(starts, restarts, gains * is_cuttable):
        is_cut[starts[index] : restarts[index]] = True
        is_inside_cut[starts[index] + 1 : restarts[index]] = True
        attempt_range = range(starts[index], restarts[index])
        selection.retakes.append(_create_retake(candidates, attempt_range, attempt_range.stop))

    # A span that ends inside a cut is another reading of the same repeat.
    is_suggestible = ~is_inside_cut[starts] & ~is_inside_cut[restarts]
    is_suggestible &= span_probabilities >= _MIN_SUGGESTED_SPAN_PROBABILITY
    gains = _sum_over_spans(candidates, (word_probabilities - model.suggestion_threshold) * ~is_cut)
    turn_indices = candidates.cues.turn_indices
    for index in select_disjoint_spans(starts, restarts, gains * is_suggestible):
        span = range(starts[index], restarts[index])
        uncut_indices = [
            token_index
            for token_index in span
            if not is_cut[token_index] and turn_indices[token_index] == turn_indices[span.start]
        ]
        if uncut_indices:
            attempt_range = range(uncut_indices[0], uncut_indices[-1] + 1)
            selection.uncertain_retakes.append(_create_retake(candidates, attempt_range, span.stop))
            selection.flags.append(_create_flag(candidates, attempt_range, span.stop))
    return selection


def remove_abandoned_takes(
    transcript: TokenizedTranscript, tokens: Sequence[Token]
) -> tuple[list[Retake], list[Token]]:
    """Return the retakes among `tokens` whose later take is abandoned, and the other tokens."""
    retakes = [
        Retake(
            dropped_range=get_index_range(tokens[later.start : later.stop]),
            kept_range=get_index_range(tokens[earlier.start : earlier.stop]),
        )
        for earlier, later in find_abandoned_takes(PhraseBoundaries(transcript, tokens))
    ]
    dropped_indices = {index for retake in retakes for index in retake.dropped_range}
    return retakes, [token for token in tokens if token.index not in dropped_indices]


def _sum_over_spans(candidates: CandidateSet, token_values: FloatArray) -> FloatArray:
    """Return the sum of `token_values` within each of `candidates`."""
    sums = compute_prefix_sums(token_values)
    return sums[candidates.restarts] - sums[candidates.starts]


def _create_retake(candidates: CandidateSet, attempt_range: range, restart_index: int) -> Retake:
    """Return the retake that replaces the tokens in `attempt_range` by those at `restart_index`."""
    tokens = candidates.matcher.tokens
    similarity = candidates.matcher.compute_similarity(attempt_range, restart_index)
    stop_index = max(restart_index + 1, similarity.second_stop_index)
    return Retake(
        dropped_range=get_index_range(tokens[attempt_range.start : attempt_range.stop]),
        kept_range=get_index_range(tokens[restart_index:stop_index]),
    )


def _create_flag(candidates: CandidateSet, attempt_range: range, restart_index: int) -> WordFlag:
    """Return the suggestion to cut `attempt_range`, whose next take starts at `restart_index`."""
    matcher = candidates.matcher
    word_range = get_index_range(matcher.tokens[attempt_range.start : attempt_range.stop])
    total_weight = matcher.sum_weights(attempt_range.start, attempt_range.stop)
    similarity = matcher.compute_similarity(attempt_range, restart_index)
    if similarity.matched_weight >= _MIN_RETAKE_MATCHED_RATIO * total_weight:
        return WordFlag(word_range, "possible retake", _POSSIBLE_RETAKE_NOTE)
    return WordFlag(word_range, "suggestion", FALSE_START_NOTE)
