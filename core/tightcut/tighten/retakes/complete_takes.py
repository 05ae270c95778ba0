"""Chooses which occurrence of a repeated word to keep, so that an edit keeps complete takes."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence

from tightcut.tighten.retakes.boundaries import PhraseBoundaries
from tightcut.tighten.tokens import Token, TokenizedTranscript

# The cost of one edge of a cut. At a sentence boundary, it is 0.
_CLAUSE_BOUNDARY_COST = 1
_MID_CLAUSE_COST = 3
_UNREACHABLE_COST_PER_TOKEN = 10  # More than any path can cost.


def map_to_complete_takes(
    transcript: TokenizedTranscript, tokens: Sequence[Token], dropped_indices: Container[int]
) -> dict[int, int]:
    """Map each kept word of `tokens` to the occurrence of that word that gives the cleanest cuts.

    The kept words are those not in `dropped_indices`. Their order and speakers are preserved, and
    a tie goes to the later occurrence. `dropped_indices` and the result use word indices.
    """
    indices_by_word: dict[tuple[str, str | None], list[int]] = defaultdict(list)
    for index, token in enumerate(tokens):
        indices_by_word[token.normalized_text, transcript.get_speaker(token)].append(index)
    kept_tokens = [token for token in tokens if token.index not in dropped_indices]
    occurrence_lists = [
        indices_by_word[token.normalized_text, transcript.get_speaker(token)]
        for token in kept_tokens
    ]
    edge_costs = _compute_edge_costs(PhraseBoundaries(transcript, tokens))
    path = _find_cheapest_path(_prune_occurrences(occurrence_lists, len(tokens)), edge_costs)
    return {token.index: tokens[i].index for token, i in zip(kept_tokens, path, strict=True)}


def _compute_edge_costs(boundaries: PhraseBoundaries) -> list[int]:
    """Return the cost of a cut's edge before each token of `boundaries`, and after the last."""
    edge_costs = [_MID_CLAUSE_COST] * (len(boundaries.tokens) + 1)
    for index in boundaries.clause_boundaries:
        edge_costs[index] = _CLAUSE_BOUNDARY_COST
    for index in boundaries.sentence_boundaries:
        edge_costs[index] = 0
    return edge_costs


def _prune_occurrences(
    occurrence_lists: Sequence[list[int]], token_count: int
) -> Iterator[list[int]]:
    """Yield each of `occurrence_lists` without the indices that no ascending path can include."""
    min_indices = []
    min_index = -1
    for indices in occurrence_lists:
        min_index = indices[bisect_right(indices, min_index)]
        min_indices.append(min_index)
    max_indices = []
    max_index = token_count
    for indices in reversed(occurrence_lists):
        max_index = indices[bisect_left(indices, max_index) - 1]
        max_indices.append(max_index)
    max_indices.reverse()
    for indices, low, high in zip(occurrence_lists, min_indices, max_indices, strict=True):
        yield indices[bisect_left(indices, low) : bisect_right(indices, high)]


def _find_cheapest_path(
    occurrence_lists: Iterable[list[int]], edge_costs: Sequence[int]
) -> list[int]:
    """Return an ascending path with one index from each of `occurrence_lists`, by Viterbi search.

    Each gap in the path is a cut, which costs the `edge_costs` of its two edges. The path starts
    at a virtual token before the first, and ends at one after the last.
    """
    token_count = len(edge_costs) - 1
    unreachable_cost = token_count * _UNREACHABLE_COST_PER_TOKEN
    costs = {-1: 0}  # Of the cheapest path to each occurrence of the previous word.
    back_pointers: list[dict[int, int]] = []
    for indices in (*occurrence_lists, [token_count]):
        pending = list(reversed(costs.items()))
        next_costs = {}
        predecessors = {}
        # An option is a cost and a negated predecessor, so that min() prefers the later one.
        best_cut_start = (unreachable_cost, 0)
        for index in indices:
            while pending and pending[-1][0] < index - 1:
                previous_index, cost = pending.pop()
                cut_start = (cost + edge_costs[previous_index + 1], -previous_index)
                best_cut_start = min(best_cut_start, cut_start)
            best_option = (best_cut_start[0] + edge_costs[index], best_cut_start[1])
            if index - 1 in costs:
                best_option = min(best_option, (costs[index - 1], -(index - 1)))
            next_costs[index] = best_option[0]
            predecessors[index] = -best_option[1]
        costs = next_costs
        back_pointers.append(predecessors)

    path = []
    index = token_count
    for predecessors in reversed(back_pointers[1:]):
        index = predecessors[index]
        path.append(index)
    return path[::-1]
