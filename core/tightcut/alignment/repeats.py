"""Find repeated n-grams: within the old text, where they suggest retakes, and across both texts."""

from dataclasses import dataclass

import numpy as np

from tightcut.alignment.tokens import BoolArray, IntArray, TokenizedTexts

# A repeated trigram or five-gram suggests a retake if it is this close to its previous occurrence.
MAX_TRIGRAM_LAG_TOKENS = 60
MAX_FIVE_GRAM_LAG_TOKENS = 2000

# 2**64 divided by the golden ratio, as a signed integer. It spreads small IDs over all 64 bits.
_HASH_MULTIPLIER = np.int64(-0x61C8864680B583EB)
_HASH_SHIFT_BITS = 29


@dataclass(frozen=True)
class NgramMatches:
    """The other occurrences of each n-gram of the old text, in arrays indexed by its position.

    Attributes:
        previous_indices: The position of its previous occurrence in the old text, or -1.
        counterpart_indices: The position of the corresponding occurrence in the new text, if that
            text has it once or as often as the old text does. Otherwise -1.
        is_surplus: Whether the old text has it more often than the new text does.
        is_unique: Whether the old text has it once.
    """

    previous_indices: IntArray
    counterpart_indices: IntArray
    is_surplus: BoolArray
    is_unique: BoolArray


@dataclass(frozen=True)
class RepeatedTrigrams:
    """The trigrams of both texts without their skippable tokens, which positions do not count.

    Attributes:
        old_token_indices: For each position in the old text, the index of its token.
        new_token_indices: For each position in the new text, the index of its token.
        trigrams: The other occurrences of the old trigram that starts at each position.
        retake_indices: The positions of the old trigrams that appear to repeat an earlier take.
    """

    old_token_indices: IntArray
    new_token_indices: IntArray
    trigrams: NgramMatches
    retake_indices: IntArray


def find_repeated_trigrams(texts: TokenizedTexts) -> RepeatedTrigrams:
    """Match the trigrams of `texts`, and find those that suggest a retake."""
    old_token_indices = np.flatnonzero(~texts.old.is_skippable)
    new_token_indices = np.flatnonzero(~texts.new.is_skippable)
    trigrams = match_ngrams(
        hash_ngrams(texts.old.ids[old_token_indices], ngram_size=3),
        hash_ngrams(texts.new.ids[new_token_indices], ngram_size=3),
    )
    return RepeatedTrigrams(
        old_token_indices, new_token_indices, trigrams, _find_retake_positions(trigrams)
    )


def hash_ngrams(token_ids: IntArray, ngram_size: int, salt: IntArray | None = None) -> IntArray:
    """Return a hash of each run of `ngram_size` consecutive `token_ids`.

    `salt` has a value for each token. Equal n-grams hash differently if their first tokens have
    different values.
    """
    ngram_count = max(len(token_ids) - ngram_size + 1, 0)
    if salt is None:
        hashes = np.zeros(ngram_count, np.int64)
    else:
        hashes = salt[:ngram_count] * _HASH_MULTIPLIER
    for offset in range(ngram_size):
        ids = token_ids[offset : offset + ngram_count]
        hashes = (hashes ^ (hashes >> _HASH_SHIFT_BITS) ^ ids) * _HASH_MULTIPLIER
    return hashes


def find_previous_occurrences(hashes: IntArray) -> IntArray:
    """Return for each of `hashes` the position of its previous occurrence, or -1."""
    sorted_positions, is_group_start = _group_by_hash(hashes)
    previous_positions = np.empty_like(sorted_positions)
    previous_positions[sorted_positions] = np.where(
        is_group_start, -1, np.roll(sorted_positions, 1)
    )
    return previous_positions


def match_ngrams(old_hashes: IntArray, new_hashes: IntArray) -> NgramMatches:
    """Find the other occurrences of each of `old_hashes`, among them and among `new_hashes`."""
    old_length = len(old_hashes)
    # A rank is an index into the sorted order. Each group of equal hashes has its old occurrences
    # first and its new occurrences next, both in order of position.
    sorted_positions, is_group_start = _group_by_hash(np.concatenate([old_hashes, new_hashes]))
    groups = np.cumsum(is_group_start) - 1
    old_ranks = np.flatnonzero(sorted_positions < old_length)
    old_groups = groups[old_ranks]
    old_counts = np.bincount(old_groups)[old_groups]
    new_counts = np.bincount(groups)[old_groups] - old_counts

    # With equal counts, the k-th old occurrence corresponds to the k-th new occurrence. Otherwise
    # all correspond to the first new occurrence, which is valid only if there is exactly one.
    has_equal_counts = old_counts == new_counts
    group_start_ranks = np.flatnonzero(is_group_start)[old_groups]
    counterpart_ranks = np.where(has_equal_counts, old_ranks, group_start_ranks) + old_counts
    counterpart_ranks = np.minimum(counterpart_ranks, len(sorted_positions) - 1)
    counterparts = np.where(
        has_equal_counts | (new_counts == 1), sorted_positions[counterpart_ranks] - old_length, -1
    )
    previous_positions = np.where(is_group_start[old_ranks], -1, sorted_positions[old_ranks - 1])

    text_order = np.empty(old_length, np.int64)
    text_order[sorted_positions[old_ranks]] = np.arange(old_length)
    return NgramMatches(
        previous_indices=previous_positions[text_order],
        counterpart_indices=counterparts[text_order],
        is_surplus=(old_counts > new_counts)[text_order],
        is_unique=(old_counts == 1)[text_order],
    )


def _group_by_hash(hashes: IntArray) -> tuple[IntArray, BoolArray]:
    """Return the positions of `hashes` in stable sorted order, and whether each starts a group."""
    # With the position in the low bits, a plain sort replaces a far slower stable argsort.
    position_bits = len(hashes).bit_length()
    packed = np.sort((hashes >> position_bits << position_bits) | np.arange(len(hashes)))
    is_group_start = np.ones(len(hashes), bool)
    is_group_start[1:] = np.diff(packed >> position_bits) != 0
    return packed & ((1 << position_bits) - 1), is_group_start


def _find_retake_positions(trigrams: NgramMatches) -> IntArray:
    """Return the positions of the surplus `trigrams` that repeat a nearby earlier one."""
    is_repeat = (trigrams.previous_indices >= 0) & trigrams.is_surplus
    distances = np.arange(len(is_repeat)) - trigrams.previous_indices
    lags = np.where(is_repeat, distances, MAX_FIVE_GRAM_LAG_TOKENS + 1)
    is_retake = lags <= MAX_TRIGRAM_LAG_TOKENS

    # Three consecutive trigrams with the same lag form a repeated five-gram.
    first_lags = lags[:-2]
    has_constant_lag = (first_lags == lags[1:-1]) & (first_lags == lags[2:])
    five_gram_starts = np.flatnonzero(has_constant_lag & (first_lags <= MAX_FIVE_GRAM_LAG_TOKENS))
    for offset in range(3):
        is_retake[five_gram_starts + offset] = True
    return np.flatnonzero(is_retake)
