"""Find the passages that the new text has moved.

The A* search is monotonic, so it leaves a moved passage unmatched in both texts. This pass locates
each poorly matched span of the new text among the unmatched old tokens, and searches again there.
"""

import numpy as np

from tightcut.alignment.astar import find_min_cost_path
from tightcut.alignment.costs import CostLattice
from tightcut.alignment.tokens import BoolArray, IntArray, TokenArrays, TokenizedTexts
from tightcut.support.ranges import find_true_runs

# A span is well matched if at least this fraction of its tokens match.
_MIN_MATCHED_RATIO = 0.6
_MIN_CLAUSE_TOKENS = 3
_MAX_SPAN_TOKENS = 200
# Only the last occurrences of a bigram vote. A more frequent one does not identify a position.
_MAX_BIGRAM_OCCURRENCES = 50
# A position needs more than one vote per this many tokens of the span.
_TOKENS_PER_REQUIRED_VOTE = 4

# A second search must match this many more tokens than the first one did.
_MIN_GAIN_TOKENS = 2
# Without a move, a gain up to this is chance. A larger one means that an anchor was wrong.
_MAX_CHANCE_GAIN_TOKENS = 3
# A span needs this many content tokens, or one fewer if it is delimited as a sentence.
_MIN_CONTENT_TOKENS = 2


def compute_matched_mask(source_indices: IntArray, old_token_count: int) -> BoolArray:
    """Return for each of `old_token_count` old tokens whether it occurs in `source_indices`."""
    is_matched = np.zeros(old_token_count, bool)
    is_matched[source_indices[source_indices >= 0]] = True
    return is_matched


def match_moved_passages(
    texts: TokenizedTexts, lattice: CostLattice, source_indices: IntArray
) -> list[range]:
    """Match the moved passages of `texts`, and return them as ranges of new tokens.

    `source_indices` holds the result of the search through `lattice`, and is updated in place.
    """
    old = texts.old
    # Old tokens that are already matched get an ID that no new token has.
    matched_id = len(texts.vocabulary) + 1
    is_matched = compute_matched_mask(source_indices, len(old))
    available_ids = np.where(is_matched, matched_id, lattice.old_ids)
    available_lattice = lattice._replace(old_ids=available_ids)
    max_source_before, min_source_after = _compute_source_bounds(source_indices, len(old))

    fluent_indices = np.flatnonzero(~old.is_skippable)
    span_starts, span_stops = _find_poorly_matched_spans(texts, source_indices)
    located_spans = _locate_spans(
        span_starts, span_stops, available_ids[fluent_indices], lattice.new_ids, matched_id
    )

    moved_ranges = []
    candidate_sources = source_indices.copy()
    for span, position in located_spans:
        span_sources = source_indices[span.start : span.stop]
        previous_matches = span_sources[span_sources >= 0]
        available_ids[previous_matches] = lattice.old_ids[previous_matches]

        margin = len(span) + _MIN_CLAUSE_TOKENS
        first_position = max(position - margin, 0)
        last_position = min(position + len(span) + margin, len(fluent_indices) - 1)
        old_bounds = np.array([fluent_indices[first_position], fluent_indices[last_position] + 1])
        new_bounds = np.array([span.start, span.stop])
        find_min_cost_path(available_lattice, old_bounds, new_bounds, candidate_sources)
        span_candidates = candidate_sources[span.start : span.stop]
        matches = span_candidates[span_candidates >= 0]

        gain = len(matches) - len(previous_matches)
        if gain >= _MIN_GAIN_TOKENS and len(matches) >= _MIN_MATCHED_RATIO * len(span):
            is_moved = (
                matches[0] < max_source_before[span.start]
                or matches[-1] > min_source_after[span.stop]
            )
            is_improvement = is_moved or gain > _MAX_CHANCE_GAIN_TOKENS
            if is_improvement and _has_enough_content(texts, matches):
                span_sources[:] = span_candidates
                if is_moved:
                    moved_ranges.append(span)
        available_ids[span_sources[span_sources >= 0]] = matched_id
    return moved_ranges


def _compute_source_bounds(
    source_indices: IntArray, old_token_count: int
) -> tuple[IntArray, IntArray]:
    """Return for each new boundary the last old token matched before it, and the first after it.

    Where there is none, the values are -1 and `old_token_count`.
    """
    max_source_before = np.maximum.accumulate(np.append(-1, source_indices))
    sources_or_end = np.where(source_indices >= 0, source_indices, old_token_count)
    reversed_sources = np.append(sources_or_end, old_token_count)[::-1]
    min_source_after = np.minimum.accumulate(reversed_sources)[::-1]
    return max_source_before, min_source_after


def _has_enough_content(texts: TokenizedTexts, old_indices: IntArray) -> bool:
    """Return whether the tokens at the sorted `old_indices` are too specific to match by chance."""
    old = texts.old
    content_count = int(np.count_nonzero(~texts.is_low_content[old.ids[old_indices]]))
    if old.is_sentence_start[old_indices[0]] and old.is_sentence_start[old_indices[-1] + 1]:
        return content_count >= _MIN_CONTENT_TOKENS - 1
    return content_count >= _MIN_CONTENT_TOKENS


def _find_poorly_matched_spans(
    texts: TokenizedTexts, source_indices: IntArray
) -> tuple[IntArray, IntArray]:
    """Return the starts and stops of the new spans that may have moved: sentences, then clauses."""
    new = texts.new
    is_matched = source_indices >= 0
    sentence_starts, sentence_stops = _find_poorly_matched_sentences(new, is_matched)
    clause_starts, clause_stops = _find_unmatched_clauses(new, is_matched)
    starts = np.concatenate([sentence_starts, clause_starts])
    stops = np.concatenate([sentence_stops, clause_stops])

    cumulative_content = np.concatenate([[0], np.cumsum(~texts.is_low_content[new.ids])])
    content_counts = cumulative_content[stops] - cumulative_content[starts]
    has_sentence_edge = new.is_sentence_start[starts] | new.is_sentence_start[stops]
    min_content_counts = np.where(has_sentence_edge, _MIN_CONTENT_TOKENS - 1, _MIN_CONTENT_TOKENS)
    is_informative = content_counts >= min_content_counts
    return starts[is_informative], stops[is_informative]


def _find_poorly_matched_sentences(
    new: TokenArrays, is_matched: BoolArray
) -> tuple[IntArray, IntArray]:
    """Return the starts and stops of the sentences of `new` that have too few matched tokens."""
    bounds = np.flatnonzero(new.is_sentence_start)
    lengths = np.diff(bounds)
    matched_counts = np.bincount(new.sentence_indices, weights=is_matched)
    is_selected = (matched_counts < _MIN_MATCHED_RATIO * lengths) & (lengths <= _MAX_SPAN_TOKENS)
    return bounds[:-1][is_selected], bounds[1:][is_selected]


def _find_unmatched_clauses(new: TokenArrays, is_matched: BoolArray) -> tuple[IntArray, IntArray]:
    """Return the starts and stops of the unmatched runs of `new` that are not complete sentences.

    A run of more than `_MAX_SPAN_TOKENS` is always included, and is split into chunks.
    """
    run_starts, run_stops = find_true_runs(~is_matched).T
    run_lengths = run_stops - run_starts
    has_sentence_edges = new.is_sentence_start[run_starts] & new.is_sentence_start[run_stops]
    is_covered_by_sentences = has_sentence_edges & (run_lengths <= _MAX_SPAN_TOKENS)
    is_selected = (run_lengths >= _MIN_CLAUSE_TOKENS) & ~is_covered_by_sentences

    chunk_counts = (run_lengths[is_selected] + _MAX_SPAN_TOKENS - 1) // _MAX_SPAN_TOKENS
    run_indices, chunk_indices = _expand_ranges(np.zeros_like(chunk_counts), chunk_counts)
    starts = run_starts[is_selected][run_indices] + chunk_indices * _MAX_SPAN_TOKENS
    stops = np.minimum(starts + _MAX_SPAN_TOKENS, run_stops[is_selected][run_indices])
    return starts, stops


def _locate_spans(
    span_starts: IntArray,
    span_stops: IntArray,
    old_ids: IntArray,
    new_ids: IntArray,
    matched_id: int,
) -> list[tuple[range, int]]:
    """Return the spans of `new_ids` that occur in `old_ids`, each with its start position there.

    Every occurrence of a span's bigram votes for the start position that it implies. Old tokens
    with `matched_id`, which is greater than any other ID, do not vote.
    """
    # Index the available old bigrams, each encoded as one integer.
    old_positions = np.flatnonzero((old_ids[:-1] != matched_id) & (old_ids[1:] != matched_id))
    old_bigrams = old_ids[old_positions] * matched_id + old_ids[old_positions + 1]
    bigram_order = np.argsort(old_bigrams, kind="stable")
    old_bigrams = old_bigrams[bigram_order]
    old_positions = old_positions[bigram_order]

    # Look up the bigrams of all spans.
    bigram_spans, new_positions = _expand_ranges(span_starts, span_stops - 1)
    new_bigrams = new_ids[new_positions] * matched_id + new_ids[new_positions + 1]
    offsets_in_span = new_positions - span_starts[bigram_spans]
    match_stops = np.searchsorted(old_bigrams, new_bigrams, side="right")
    match_starts = np.searchsorted(old_bigrams, new_bigrams, side="left")
    match_starts = np.maximum(match_starts, match_stops - _MAX_BIGRAM_OCCURRENCES)
    voting_bigrams, match_indices = _expand_ranges(match_starts, match_stops)
    voted_positions = np.maximum(old_positions[match_indices] - offsets_in_span[voting_bigrams], 0)

    # Count the votes for each pair of a span and a position, again encoded as one integer.
    votes = bigram_spans[voting_bigrams] * len(old_ids) + voted_positions
    distinct_votes, vote_counts = np.unique(votes, return_counts=True)
    span_indices, positions = np.divmod(distinct_votes, max(len(old_ids), 1))
    span_lengths = (span_stops - span_starts)[span_indices]
    eligible = np.flatnonzero(vote_counts > span_lengths // _TOKENS_PER_REQUIRED_VOTE)

    # The dictionary keeps the last entry of each span: the position with the highest count and,
    # among equal counts, the later position, as for any retake.
    ranking = eligible[np.argsort(vote_counts[eligible], kind="stable")]
    best_positions = dict(
        zip(span_indices[ranking].tolist(), positions[ranking].tolist(), strict=True)
    )
    return [
        (range(span_starts[span_index], span_stops[span_index]), position)
        for span_index, position in sorted(best_positions.items())
    ]


def _expand_ranges(starts: IntArray, stops: IntArray) -> tuple[IntArray, IntArray]:
    """Return the range index and the value of each integer in the ranges `starts` to `stops`."""
    lengths = stops - starts
    range_indices = np.repeat(np.arange(len(lengths)), lengths)
    output_starts = np.cumsum(lengths) - lengths
    values = np.arange(len(range_indices)) + (starts - output_starts)[range_indices]
    return range_indices, values
