"""Finds sentences that their speaker says again much later.

Such a repeat may also be a recap, so only a chat model's check can confirm it as a retake.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from tightcut.tighten.ngram_index import NGramIndex
from tightcut.tighten.retakes.boundaries import PhraseBoundaries
from tightcut.tighten.retakes.selection import Retake
from tightcut.tighten.retakes.text_matcher import MAX_PREFIX_SKIP_UNITS, TextMatcher
from tightcut.tighten.tokens import Token, TokenizedTranscript, get_index_range

MIN_DISTANT_RETAKE_GAP_WORDS = 20  # Between the two takes.

_SEED_UNITS = 2
_MAX_SEED_OCCURRENCES = 8  # A more frequent seed casts no votes.
_MIN_VOTE_COUNT = 2
_MAX_COMPARED_STARTS = 6  # For each sentence. One match votes for two starts.
_MIN_MATCHED_RATIO = 0.6  # Of the mean weight of the two takes.
_MIN_MATCHED_WEIGHT = 2.5

# The limits for merging consecutive sentences into one take.
_MAX_MERGE_GAP_WORDS = 25
_MAX_MERGED_WORDS = 150


class _TakePair(NamedTuple):
    """The token index ranges of an earlier take and of its later repeat."""

    earlier: range
    later: range


def find_distant_retakes(transcript: TokenizedTranscript, tokens: Sequence[Token]) -> list[Retake]:
    """Return the passages of `tokens` that their speaker repeats once, much later.

    A sentence that is repeated more than once is a refrain, and is left out.
    """
    pairs = list(_DistantRepeatFinder(transcript, tokens).find_pairs())
    start_counts = Counter(take_range.start for pair in pairs for take_range in pair)
    unique_pairs = [
        pair
        for pair in pairs
        if start_counts[pair.earlier.start] == 1 and start_counts[pair.later.start] == 1
    ]
    return [
        Retake(
            dropped_range=get_index_range(tokens[earlier.start : earlier.stop]),
            kept_range=get_index_range(tokens[later.start : later.stop]),
        )
        for earlier, later in _merge_consecutive_pairs(unique_pairs)
    ]


def _merge_consecutive_pairs(pairs: Sequence[_TakePair]) -> list[_TakePair]:
    """Merge each run of `pairs` whose earlier takes and later takes both follow one another."""
    merged_pairs = list(pairs[:1])
    for earlier, later in pairs[1:]:
        previous = merged_pairs[-1]
        if _can_merge(previous.earlier, earlier) and _can_merge(previous.later, later):
            merged_pairs[-1] = _TakePair(
                earlier=range(previous.earlier.start, earlier.stop),
                later=range(previous.later.start, later.stop),
            )
        else:
            merged_pairs.append(_TakePair(earlier, later))
    return merged_pairs


def _can_merge(first_range: range, second_range: range) -> bool:
    """Return whether `second_range` closely follows `first_range`, and both fit into one take."""
    gap_words = second_range.start - first_range.stop
    merged_words = second_range.stop - first_range.start
    return 0 <= gap_words <= _MAX_MERGE_GAP_WORDS and merged_words <= _MAX_MERGED_WORDS


class _DistantRepeatFinder:
    """Searches `tokens` for a later repeat of each sentence, by letting rare seeds vote."""

    def __init__(self, transcript: TokenizedTranscript, tokens: Sequence[Token]) -> None:
        self._matcher = TextMatcher(transcript, tokens)
        self._boundaries = PhraseBoundaries(transcript, tokens)
        self._speakers = [transcript.get_speaker(token) for token in tokens]
        self._seed_index = NGramIndex.from_symbols(self._matcher.symbols, _SEED_UNITS)

    def find_pairs(self) -> Iterator[_TakePair]:
        """Yield each sentence that has a distant repeat, with its best repeat."""
        for start_index, stop_index in pairwise(self._boundaries.sorted_sentence_boundaries):
            sentence_range = range(start_index, stop_index)
            repeat_range = self._find_best_repeat(sentence_range)
            if repeat_range is not None:
                yield _TakePair(sentence_range, repeat_range)

    def _find_best_repeat(self, sentence_range: range) -> range | None:
        """Return the range that best repeats `sentence_range`, the earliest of equals, or None."""
        matcher = self._matcher
        sentence_boundaries = self._boundaries.sorted_sentence_boundaries
        sentence_weight = matcher.sum_weights(sentence_range.start, sentence_range.stop)
        best_range = None
        best_score = 0.0
        for start_index in sorted(self._find_likely_starts(sentence_range)):
            similarity = matcher.compute_similarity(sentence_range, start_index)
            stop_position = bisect_left(sentence_boundaries, similarity.second_stop_index)
            stop_index = sentence_boundaries[stop_position]
            total_weight = sentence_weight + matcher.sum_weights(start_index, stop_index)
            min_weight = max(_MIN_MATCHED_WEIGHT, _MIN_MATCHED_RATIO * total_weight / 2)
            if similarity.matched_weight < min_weight:
                continue
            score = similarity.matched_weight / total_weight
            if score > best_score:
                best_range = range(start_index, stop_index)
                best_score = score
        return best_range

    def _find_likely_starts(self, sentence_range: range) -> list[int]:
        """Return the later clause boundaries that the rare seeds in `sentence_range` point to."""
        matcher = self._matcher
        first_unit = matcher.unit_offsets[sentence_range.start]
        stop_unit = matcher.unit_offsets[sentence_range.stop]
        min_start_index = sentence_range.stop + MIN_DISTANT_RETAKE_GAP_WORDS
        votes = Counter[int]()
        for unit in range(first_unit, stop_unit - _SEED_UNITS + 1):
            match_units = self._seed_index.get_indices(matcher.symbols[unit : unit + _SEED_UNITS])
            if not 1 < len(match_units) <= _MAX_SEED_OCCURRENCES:
                continue
            # The repeat may lack some of the units before the seed, and so start later.
            min_offset = max(0, unit - first_unit - MAX_PREFIX_SKIP_UNITS)
            for match_unit in match_units:
                if matcher.unit_token_indices[match_unit] >= min_start_index:
                    latest_start_index = matcher.unit_token_indices[match_unit - min_offset]
                    votes.update(self._boundaries.get_candidate_starts(latest_start_index))
        return [
            start_index
            for start_index, vote_count in votes.most_common(_MAX_COMPARED_STARTS)
            if vote_count >= _MIN_VOTE_COUNT
            and start_index >= min_start_index
            and self._speakers[start_index] == self._speakers[sentence_range.start]
        ]
