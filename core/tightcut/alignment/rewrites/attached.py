"""Find short runs of dropped tokens that belong to kept words, although no gap pairs them."""

from collections.abc import Iterator

import numpy as np

from tightcut.alignment.costs import find_number_conjunctions
from tightcut.alignment.rewrites.equivalence import Rewrite
from tightcut.alignment.tokens import BoolArray, IntArray, TokenizedTexts
from tightcut.support.ranges import find_true_runs
from tightcut.text.numbers import convert_to_digits, is_numeral

# The old tokens between two parts of one new word, with and without the skippable ones.
_MAX_INFIX_GAP_TOKENS = 3
_MAX_INFIX_TOKENS = 2

# A reordered word must be in a run of at most this many dropped tokens.
_MAX_REORDERED_RUN_TOKENS = 4
# A low-content word occurs anywhere by chance, so it needs a shorter run.
_MAX_LOW_CONTENT_RUN_TOKENS = 2
_MAX_REORDER_DISTANCE_TOKENS = 12


def find_attached_rewrites(
    texts: TokenizedTexts, source_indices: IntArray, rewrites: list[Rewrite], is_kept: BoolArray
) -> list[Rewrite]:
    """Return rewrites for the dropped tokens that are inside a new word or were only reordered.

    `source_indices`, `rewrites` and `is_kept` are the results of the earlier passes over `texts`.
    """
    first_sources, last_sources = compute_source_extents(source_indices, rewrites)
    return [
        *_iter_infixes(texts, first_sources, last_sources, is_kept),
        *_iter_reordered_words(texts, source_indices, rewrites, is_kept),
    ]


def compute_source_extents(
    source_indices: IntArray, rewrites: list[Rewrite]
) -> tuple[IntArray, IntArray]:
    """Return for each new token the first and the last old token that correspond to it, or -1.

    Each of `rewrites` sets only the first value of its first new token, and the last of its last.
    """
    first_sources = source_indices.copy()
    last_sources = source_indices.copy()
    for old_indices, new_indices in rewrites:
        first_sources[new_indices[0]] = old_indices[0]
        last_sources[new_indices[-1]] = old_indices[-1]
    return first_sources, last_sources


def _iter_infixes(
    texts: TokenizedTexts, first_sources: IntArray, last_sources: IntArray, is_kept: BoolArray
) -> Iterator[Rewrite]:
    """Yield rewrites for the dropped tokens inside a new word or a number.

    Examples are the "dot" of "example dot com" for "example.com", and the "and" of "one hundred and
    five".
    """
    old = texts.old
    # These arrays have an item for each pair of consecutive new tokens.
    gap_starts = last_sources[:-1] + 1
    gap_stops = first_sources[1:]
    gap_lengths = gap_stops - gap_starts
    has_short_gap = (gap_starts > 0) & (gap_lengths > 0) & (gap_lengths <= _MAX_INFIX_GAP_TOKENS)
    is_inside_word = texts.new.word_indices[1:] == texts.new.word_indices[:-1]
    is_inside_number = np.append(find_number_conjunctions(texts, old), False)[gap_starts]

    for new_index in np.flatnonzero(has_short_gap & (is_inside_word | is_inside_number)).tolist():
        gap = range(gap_starts[new_index], gap_stops[new_index])
        old_indices = [index for index in gap if not old.is_skippable[index] and not is_kept[index]]
        if not 0 < len(old_indices) <= _MAX_INFIX_TOKENS:
            continue
        has_comma_after = old.is_phrase_boundary[gap.stop] and not old.is_sentence_start[gap.stop]
        is_hedge = "".join(texts.get_token_texts(old, old_indices)) in texts.language.hedges
        if not has_comma_after and not is_hedge:
            yield Rewrite(old_indices, [new_index])


def _iter_reordered_words(
    texts: TokenizedTexts, source_indices: IntArray, rewrites: list[Rewrite], is_kept: BoolArray
) -> Iterator[Rewrite]:
    """Yield rewrites for words that moved within a sentence: "the third of March", "March 3rd"."""
    old = texts.old
    new = texts.new
    language = texts.language
    is_connective = texts.create_vocabulary_mask(language.connectives)
    is_new_unmatched = (source_indices < 0) & ~is_connective[new.ids] & ~new.is_filler
    is_new_unmatched[[index for rewrite in rewrites for index in rewrite.new_indices]] = False
    unmatched_indices = np.flatnonzero(is_new_unmatched)
    if len(unmatched_indices) == 0 or source_indices.max() < 0:
        return

    is_old_available, is_movable = _find_movable_tokens(texts, is_kept)
    is_numeral_id = np.array([is_numeral(token, language) for token in texts.vocabulary])
    candidates = _list_reorder_candidates(
        texts, source_indices, unmatched_indices, is_movable, is_numeral_id
    )
    # These tokens move with an adjacent word, as "the" and "of" move with "third".
    is_hedge_id = texts.create_vocabulary_mask(language.hedges)
    is_dependent_id = (texts.is_low_content | is_numeral_id) & ~is_hedge_id
    is_dependent = is_old_available & is_dependent_id[old.ids]

    # In reverse order, the later of two old occurrences is the one that is kept.
    for old_index, new_index in reversed(candidates):
        if not is_old_available[old_index] or not is_new_unmatched[new_index]:
            continue
        start = old_index
        while not old.is_phrase_boundary[start] and is_dependent[start - 1]:
            start -= 1
        stop = old_index + 1
        while not old.is_phrase_boundary[stop] and is_dependent[stop]:
            stop += 1

        if old.ids[old_index] != new.ids[new_index]:
            old_digits = convert_to_digits(texts.get_token_texts(old, range(start, stop)), language)
            new_digits = convert_to_digits(texts.get_token_texts(new, [new_index]), language)
            if old_digits != new_digits:
                continue
        is_old_available[start:stop] = False
        is_dependent[start:stop] = False
        is_new_unmatched[new_index] = False
        yield Rewrite(list(range(start, stop)), [new_index])


def _find_movable_tokens(texts: TokenizedTexts, is_kept: BoolArray) -> tuple[BoolArray, BoolArray]:
    """Return whether each old token is in a short dropped run, and whether it may have moved."""
    old = texts.old
    is_dropped = ~is_kept & ~old.is_skippable
    run_starts, run_stops = find_true_runs(is_dropped).T
    run_lengths = run_stops - run_starts
    is_in_short_run = np.zeros(len(old), bool)
    is_in_short_run[is_dropped] = np.repeat(run_lengths <= _MAX_REORDERED_RUN_TOKENS, run_lengths)

    is_comma = old.is_phrase_boundary & ~old.is_sentence_start
    has_adjacent_comma = is_comma[run_starts] | is_comma[run_stops]
    is_minimal_run = (run_lengths <= _MAX_LOW_CONTENT_RUN_TOKENS) & ~has_adjacent_comma
    is_in_minimal_run = np.zeros(len(old), bool)
    is_in_minimal_run[is_dropped] = np.repeat(is_minimal_run, run_lengths)

    is_movable = np.where(texts.is_low_content[old.ids], is_in_minimal_run, is_in_short_run)
    return is_in_short_run, is_movable


def _list_reorder_candidates(
    texts: TokenizedTexts,
    source_indices: IntArray,
    new_indices: IntArray,
    is_movable: BoolArray,
    is_numeral_id: BoolArray,
) -> list[tuple[int, int]]:
    """Return the (old index, new index) pairs of tokens that may be one reordered word.

    Each of `new_indices` is paired with the nearby old tokens of the corresponding sentence for
    which `is_movable` is true, if the two are equal or are both numerals.
    """
    old = texts.old
    new = texts.new
    # Locate each new token by the preceding match in its sentence, or else by the following match.
    matched_indices = np.flatnonzero(source_indices >= 0)
    ranks = np.minimum(np.searchsorted(matched_indices, new_indices), len(matched_indices) - 1)
    preceding_matches = matched_indices[np.maximum(ranks - 1, 0)]
    is_same_sentence = new.sentence_indices[preceding_matches] == new.sentence_indices[new_indices]
    reference_matches = np.where(is_same_sentence, preceding_matches, matched_indices[ranks])

    # These arrays have a row for each of `new_indices`, and a column for each offset.
    centers = source_indices[reference_matches, None]
    offsets = np.arange(-_MAX_REORDER_DISTANCE_TOKENS, _MAX_REORDER_DISTANCE_TOKENS + 1)
    old_indices = np.clip(centers + offsets, 0, len(old) - 1)
    old_ids = old.ids[old_indices]
    new_ids = new.ids[new_indices, None]
    is_candidate = (old_ids == new_ids) | (is_numeral_id[old_ids] & is_numeral_id[new_ids])
    is_candidate &= is_movable[old_indices]
    is_candidate &= old.sentence_indices[old_indices] == old.sentence_indices[centers]

    rows, columns = np.nonzero(is_candidate)
    return list(zip(old_indices[rows, columns].tolist(), new_indices[rows].tolist(), strict=True))
