"""Find the rewrites in the gaps between exact matches. This is the fuzzy pass of an alignment.

A gap is a run of unmatched new tokens, with the unmatched old tokens in the same position.
"""

import numpy as np

from tightcut.alignment.moves import compute_matched_mask
from tightcut.alignment.rewrites.candidates import MatchCandidate, find_candidates
from tightcut.alignment.rewrites.equivalence import EquivalenceMatcher, Rewrite
from tightcut.alignment.rewrites.rewordings import RewordingFinder
from tightcut.alignment.rewrites.token_lists import TokenLists
from tightcut.alignment.tokens import BoolArray, IntArray, TokenizedTexts
from tightcut.support.ranges import find_true_runs

# The number of tokens at each end of a gap that are examined for evidence of a rewrite.
_MAX_OLD_EDGE_TOKENS = 24
_MAX_NEW_EDGE_TOKENS = 14
# The number of adjacent old tokens that can join a rewrite on each side.
_MAX_EXTENSION_TOKENS = 2


def find_rewrites(
    texts: TokenizedTexts, source_indices: IntArray, matcher: EquivalenceMatcher
) -> list[Rewrite]:
    """Return the rewrites in the gaps of `texts` between the exact matches in `source_indices`."""
    gaps = _find_gaps(texts, source_indices)
    is_substitution = _find_simple_substitutions(texts, gaps)
    rewrites = [
        Rewrite([old_start], [new_start])
        for old_start, _, new_start, _ in gaps[is_substitution].tolist()
    ]
    if is_substitution.all():
        return rewrites
    aligner = _GapAligner(texts, matcher)
    for old_start, old_stop, new_start, new_stop in gaps[~is_substitution].tolist():
        rewrites += aligner.align_gap(range(old_start, old_stop), range(new_start, new_stop))
    return rewrites


def _find_gaps(texts: TokenizedTexts, source_indices: IntArray) -> IntArray:
    """Return a row (old start, old stop, new start, new stop) for each gap in `source_indices`.

    Gaps whose old tokens are all fillers, or that have none, are omitted.
    """
    old_length = len(texts.old)
    new_starts, new_stops = find_true_runs(source_indices < 0).T

    # The unmatched old tokens after the match on the left are the same as those before the match on
    # the right, except next to a moved passage. There the gap belongs with its own sentence.
    padded_sources = np.concatenate([[-1], source_indices, [old_length]])
    matched_indices = np.flatnonzero(compute_matched_mask(source_indices, old_length))
    padded_matches = np.concatenate([[-1], matched_indices, [old_length]])
    left_run_starts = padded_sources[new_starts] + 1
    left_run_stops = padded_matches[np.searchsorted(padded_matches, left_run_starts)]
    right_run_stops = padded_sources[new_stops + 1]
    right_run_starts = padded_matches[np.searchsorted(padded_matches, right_run_stops) - 1] + 1
    starts_sentence = texts.new.is_sentence_start[new_starts]
    old_starts = np.where(starts_sentence, right_run_starts, left_run_starts)
    old_stops = np.where(starts_sentence, right_run_stops, left_run_stops)

    cumulative_non_fillers = np.concatenate([[0], np.cumsum(~texts.old.is_filler)])
    has_non_filler = cumulative_non_fillers[old_stops] > cumulative_non_fillers[old_starts]
    rows = np.stack([old_starts, old_stops, new_starts, new_stops], axis=1)
    gaps: IntArray = rows[has_non_filler]
    return gaps


def _find_simple_substitutions(texts: TokenizedTexts, gaps: IntArray) -> BoolArray:
    """Return whether each of `gaps` replaces one ordinary token with one, in the same sentence.

    This is the most common kind of gap, so it is resolved in numpy.
    """
    old = texts.old
    new = texts.new
    language = texts.language
    old_starts, old_stops, new_starts, new_stops = gaps.T
    old_ids = old.ids[old_starts]
    new_ids = new.ids[new_starts]

    is_one_to_one = (old_stops - old_starts == 1) & (new_stops - new_starts == 1)
    is_disfluent = old.is_skippable[old_starts] | new.is_filler[new_starts]
    is_hedge_or_negation = texts.create_vocabulary_mask(language.hedges | language.negations)
    is_connective = texts.create_vocabulary_mask(language.connectives)
    is_connective_for_content = is_connective[new_ids] & ~texts.is_low_content[old_ids]
    is_special = is_disfluent | is_hedge_or_negation[old_ids] | is_connective_for_content
    has_same_start = old.is_sentence_start[old_starts] == new.is_sentence_start[new_starts]
    has_same_end = old.is_sentence_start[old_stops] == new.is_sentence_start[new_stops]
    is_substitution: BoolArray = is_one_to_one & ~is_special & has_same_start & has_same_end
    return is_substitution


class _GapAligner:
    """Finds the rewrites in one gap at a time."""

    def __init__(self, texts: TokenizedTexts, matcher: EquivalenceMatcher) -> None:
        language = texts.language
        self._old = TokenLists(texts.old, texts.vocabulary)
        self._new = TokenLists(texts.new, texts.vocabulary)
        self._matcher = matcher
        self._hedges = language.hedges
        self._function_words = (language.low_content_words - language.hedges) | language.negations
        self._find_rewordings = RewordingFinder(self._old, self._new, matcher).find_rewordings

    def align_gap(self, old_gap: range, new_gap: range) -> list[Rewrite]:
        """Return the rewrites between the tokens in `old_gap` and those in `new_gap`.

        Spans with evidence of equivalence are paired first. The tokens between those pairs are then
        either rewordings or, for a few old tokens, extensions of an adjacent pair.
        """
        if len(old_gap) == 1 and (rewordings := self._find_rewordings(old_gap, new_gap)):
            return rewordings
        pairs = self._find_equivalent_pairs(old_gap, new_gap)
        if not pairs:
            return self._find_rewordings(old_gap, new_gap)

        # Remainder k precedes pair k, and the last remainder follows the last pair.
        old_remainders = _list_remainders(old_gap, [pair.old_indices for pair in pairs])
        new_remainders = _list_remainders(new_gap, [pair.new_indices for pair in pairs])
        rewordings = []
        unmatched_remainders = []
        for index, old_remainder in enumerate(old_remainders):
            if not old_remainder:
                continue
            if remainder_rewordings := self._find_rewordings(old_remainder, new_remainders[index]):
                rewordings += remainder_rewordings
            else:
                unmatched_remainders.append((index, old_remainder))

        has_rewordings = bool(rewordings)
        for index, old_remainder in unmatched_remainders:
            if index < len(pairs):
                pair = pairs[index]
                pair.old_indices[:0] = self._find_extension(
                    pair, old_remainder[::-1], has_rewordings=has_rewordings
                )
            if index > 0:
                pair = pairs[index - 1]
                pair.old_indices.extend(
                    self._find_extension(pair, old_remainder, has_rewordings=has_rewordings)
                )
        return pairs + rewordings

    def _find_equivalent_pairs(self, old_gap: range, new_gap: range) -> list[Rewrite]:
        """Return a monotonic set of equivalent spans of the gaps, chosen greedily by score."""
        old_indices = self._list_old_candidates(old_gap, new_gap)
        new_indices = self._new.list_matchable_indices(new_gap, _MAX_NEW_EDGE_TOKENS)
        if not old_indices or not new_indices:
            return []
        old_sequence = self._old.create_sequence(old_indices)
        new_sequence = self._new.create_sequence(new_indices)

        selected: list[MatchCandidate] = []
        for candidate in find_candidates(old_sequence, new_sequence, self._matcher):
            if all(_are_compatible(candidate, other) for other in selected):
                selected.append(candidate)
        return sorted(
            Rewrite(
                old_indices[candidate.old_start : candidate.old_stop],
                new_indices[candidate.new_start : candidate.new_stop],
            )
            for candidate in selected
        )

    def _list_old_candidates(self, old_gap: range, new_gap: range) -> list[int]:
        """Return the tokens of `old_gap` that may be equivalent to tokens of `new_gap`."""
        old = self._old
        indices = old.list_matchable_indices(old_gap, _MAX_OLD_EDGE_TOKENS)
        old_sentences = _get_complete_sentences(old, old_gap)
        if not old_sentences or _get_complete_sentences(self._new, new_gap):
            return indices

        # The complete old sentences have no counterpart, so they were dropped. The exception is a
        # short one or a single letter, which the recognizer may have punctuated as a sentence.
        has_only_sentences = all(index in old_sentences for index in indices)
        candidates = []
        for index in indices:
            if index in old_sentences:
                may_be_mispunctuated = has_only_sentences or len(old.texts[index]) == 1
                if not (may_be_mispunctuated and old.is_in_short_sentence(index)):
                    continue
            candidates.append(index)
        return candidates

    def _find_extension(self, pair: Rewrite, outward: range, *, has_rewordings: bool) -> list[int]:
        """Return the sorted old tokens next to `pair` that are part of the same rewrite.

        Examples are the "in" and "of" of "in spite of" for "despite", and the "do not" of "do not
        like" for "dislike", whose removal would invert the meaning.

        Args:
            pair: The rewrite to extend.
            outward: The unmatched old tokens on one side of `pair`, nearest first.
            has_rewordings: Whether part of the gap is reworded. If so, the limits of `pair` are
                uncertain, and any word can extend it. Otherwise only a function word can.
        """
        old = self._old
        nearest_indices = outward[:_MAX_EXTENSION_TOKENS]
        if "".join(old.get_texts(sorted(nearest_indices))) in self._hedges:
            return []

        is_before_pair = outward.step < 0
        indices = []
        for index in nearest_indices:
            if has_rewordings:
                is_eligible = old.texts[index] not in self._hedges
            else:
                is_eligible = old.texts[index] in self._function_words
            inner_boundary = index + 1 if is_before_pair else index
            if not is_eligible or old.is_skippable[index] or old.is_phrase_boundary[inner_boundary]:
                break
            indices.append(index)
        if not indices:
            return []

        matcher = self._matcher
        old_tokens = old.get_texts(pair.old_indices)
        new_tokens = self._new.get_texts(pair.new_indices)
        if matcher.has_negation(old.get_texts(indices)):
            may_negate_pair = is_before_pair or has_rewordings
            is_extension = may_negate_pair and not matcher.is_respelled(old_tokens, new_tokens)
        else:
            is_extension = has_rewordings or matcher.is_weak_match(old_tokens, new_tokens)
        return sorted(indices) if is_extension else []


def _get_complete_sentences(tokens: TokenLists, gap: range) -> range | None:
    """Return the part of `gap` that consists of complete sentences. It may be empty or None."""
    parts = tokens.split_at_sentences(gap)
    return parts[1] if parts else None


def _list_remainders(gap: range, index_groups: list[list[int]]) -> list[range]:
    """Return the parts of `gap` before, between and after the sorted `index_groups`."""
    remainders = []
    start = gap.start
    for indices in index_groups:
        remainders.append(range(start, indices[0]))
        start = indices[-1] + 1
    remainders.append(range(start, gap.stop))
    return remainders


def _are_compatible(candidate: MatchCandidate, other: MatchCandidate) -> bool:
    """Return whether `candidate` and `other` are disjoint and in the same order in both texts."""
    if candidate.old_stop <= other.old_start:
        return candidate.new_stop <= other.new_start
    return other.old_stop <= candidate.old_start and other.new_stop <= candidate.new_start
