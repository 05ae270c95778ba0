"""Describes each retake candidate by numbers that mean the same in any language.

The "attempt" is the span that would be cut, and the "next take" is the text that follows it. The
"counterpart" is the next take up to the clause boundary where it is about as long as the attempt.
Lengths are in characters of `EncodedText.weighted`, and most enter as their log1p.

A change to anything here needs a new model, which benchmarks/fit_retakes.py fits.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Prefix

from tightcut.tighten.retakes.arrays import (
    BoolArray,
    FloatArray,
    IndexArray,
    count_in_ranges,
    find_previous_indices,
)
from tightcut.tighten.retakes.boundaries import PhraseBoundaries
from tightcut.tighten.retakes.candidates import find_candidates, find_connectives
from tightcut.tighten.retakes.cues import BoundaryCues
from tightcut.tighten.retakes.encoded_text import EncodedText
from tightcut.tighten.retakes.recurrence import Recurrence
from tightcut.tighten.retakes.text_matcher import TextMatcher
from tightcut.tighten.tokens import Token, TokenizedTranscript

type Features = dict[str, NDArray[Any]]

# The lengths of the parts of two takes that are compared.
_SHORT_WINDOW = 8
_MEDIUM_WINDOW = 12
_OPENING_WINDOW = 24
_MAX_PREFIX_LENGTH = 80
_OPENING_LETTERS = 30
_MAX_COMPARED_LETTERS = 120
_EXTRA_UNITS = 3
# The next take may be longer than the attempt by this factor.
_LENGTH_RATIO = 1.5
_LETTER_RATIO = 1.25

# More than these is no further evidence.
_SATURATION_PAUSE_S = 6
_SATURATION_EXTRA_PAUSES = 5  # In multiples of that pause, beyond it.
_SATURATION_LENGTH = 20

_BREAK_PAUSE_S = 1.5
_MIN_COUNTERPART_TOLERANCE = 6
_COUNTERPART_TOLERANCE_RATIO = 0.25
_PRIOR_WORDS_PER_BOUNDARY = 8
_PRIOR_OCCURRENCE_COUNT = 2  # Smooths the rate at which a rare word lies at a boundary.


class CandidateSet:
    """The retake candidates among `tokens`, with an array for each of their properties.

    Attributes:
        starts: The index of each attempt's first token.
        restarts: The index of each next take's first token.
        lengths: The length of each attempt.
        prefix_lengths: The length of the text with which both takes start.
        matched_lengths: The length of the attempt that the next take repeats, in order.
        is_exact: Whether the next take starts with all of the attempt.
        lost_fact_lengths: The length of the attempt's facts that the next take does not repeat.
        has_retake_phrase: Whether the attempt has a phrase such as "let me say that again".
        speaker_ratios: The fraction of all tokens that the attempt's speaker says.
        counterpart_stops: The index after the last token of each counterpart.
        has_complete_counterpart: Whether both takes are sentences of about the same length.
        is_parallel: Whether the attempt is a sentence, and its counterpart states another fact.
        recurrence: Which parts of each attempt recur later, in any order.
        features: The input of the classifier, by name.
    """

    def __init__(self, transcript: TokenizedTranscript, tokens: Sequence[Token]) -> None:
        self.boundaries = PhraseBoundaries(transcript, tokens)
        self.matcher = TextMatcher(transcript, tokens)
        self.cues = cues = BoundaryCues(self.boundaries)
        self.text = EncodedText(self.matcher, self.boundaries)
        candidates = find_candidates(self.text, cues, self.boundaries)
        self.starts, self.restarts = candidates
        self._offsets = self.text.weighted.offsets
        self.lengths = self._offsets[self.restarts] - self._offsets[self.starts]
        is_retake_phrase = cues.create_mask(self.boundaries.retake_phrase_indices)
        self.has_retake_phrase = count_in_ranges(is_retake_phrase, *candidates) > 0
        speaker_ids = cues.speaker_ids[:-1]
        self.speaker_ratios = np.bincount(speaker_ids)[speaker_ids[self.starts]] / len(tokens)
        self.recurrence = Recurrence(self.text, candidates)
        self.features = (
            self._compare_weighted_text()
            | self._compare_other_encodings()
            | self._compare_counterparts()
            | self._describe_boundaries()
            | self._describe_content()
            | self.recurrence.compute_features()
        )

    def _compare_weighted_text(self) -> Features:
        """Return how much of the attempt, and of its two ends, the next take repeats in order."""
        count_matches = self.text.weighted.count_matches
        lengths = self.lengths
        starts = self._offsets[self.starts]
        restarts = self._offsets[self.restarts]
        next_stops = self._get_next_take_stops()

        def compare_openings(first: IndexArray | int, second: IndexArray | int) -> FloatArray:
            return count_matches(starts, starts + first, restarts, restarts + second)

        max_prefixes = lengths.clip(max=_MAX_PREFIX_LENGTH)
        self.prefix_lengths = count_matches(
            starts, starts + max_prefixes, restarts, restarts + max_prefixes, Prefix.similarity
        )
        self.matched_lengths = count_matches(starts, restarts, restarts, next_stops)
        self.is_exact = (self.prefix_lengths == max_prefixes) & (self.matched_lengths == lengths)
        openings = lengths.clip(max=_OPENING_WINDOW)
        endings = lengths.clip(max=_MEDIUM_WINDOW)
        ending_matches = count_matches(
            restarts - endings, restarts, restarts + (lengths - endings) // 2, next_stops
        )
        context_matches = count_matches(
            starts - _MEDIUM_WINDOW, starts, restarts - _MEDIUM_WINDOW, restarts
        )
        # The same words before both takes suggest that the real repeat starts earlier.
        follows_pause = self.cues.pauses_s[self.starts] > 0
        return {
            "length": np.log1p(lengths),
            "prefix_length": np.log1p(self.prefix_lengths),
            "prefix_ratio": self.prefix_lengths / max_prefixes,
            "matched_length": np.log1p(self.matched_lengths),
            "matched_ratio": self.matched_lengths / lengths,
            "unmatched_length": np.log1p(lengths - self.matched_lengths),
            "opening_ratio": compare_openings(openings, openings * 4 // 3) / openings,
            "next_opening_ratio": compare_openings(_MEDIUM_WINDOW, _SHORT_WINDOW) / _SHORT_WINDOW,
            "ending_ratio": ending_matches / endings,
            "preceding_context_ratio": context_matches / _MEDIUM_WINDOW * ~follows_pause,
        }

    def _get_next_take_stops(self) -> IndexArray:
        """Return the offset up to which each attempt is searched for in the next take."""
        search_lengths = (_LENGTH_RATIO * self.lengths).astype(np.int64) + _SHORT_WINDOW
        return self._offsets[self.restarts] + search_lengths

    def _compare_other_encodings(self) -> Features:
        """Return how many bigrams, facts, units and letters of the attempt the next take has."""
        text = self.text
        next_stops = np.searchsorted(self._offsets[:-1], self._get_next_take_stops())
        bounds = np.array([self.starts, self.restarts, self.restarts, next_stops])
        bigram_bounds = text.bigrams.offsets[bounds]
        fact_bounds = text.facts.offsets[bounds]
        fact_lengths = fact_bounds[1] - fact_bounds[0]
        self.lost_fact_lengths = fact_lengths - text.facts.count_matches(*fact_bounds)

        starts, restarts = text.units.offsets[bounds[:2]]
        unit_stops = 2 * restarts - starts + _EXTRA_UNITS
        unit_matches = text.units.count_matches(starts, restarts, restarts, unit_stops)

        def compare_letters(max_count: int, length_ratio: float) -> FloatArray:
            starts, restarts = text.letters.offsets[bounds[:2]]
            counts = (restarts - starts).clip(1, max_count)
            stops = restarts + np.ceil(length_ratio * counts).astype(np.int64)
            ratios: FloatArray = (
                text.letters.count_matches(starts, starts + counts, restarts, stops) / counts
            )
            return ratios

        return {
            "bigram_ratio": text.bigrams.count_matches(*bigram_bounds) / self.lengths,
            "lost_fact_length": np.log1p(self.lost_fact_lengths),
            "unmatched_units": _compute_capped_log(
                restarts - starts - unit_matches, _MEDIUM_WINDOW
            ),
            "opening_letter_ratio": compare_letters(_OPENING_LETTERS, 1),
            "letter_ratio": compare_letters(_MAX_COMPARED_LETTERS, _LETTER_RATIO),
        }

    def _find_counterpart_stops(self) -> IndexArray:
        """Return the clause boundary nearest to where each next take is as long as its attempt."""
        boundaries = np.flatnonzero(self.cues.is_phrase_boundary | self.cues.has_comma)
        offsets = self._offsets[boundaries]
        targets = self._offsets[self.restarts] + self.lengths
        later = np.searchsorted(offsets[:-1], targets)
        is_earlier_nearer = targets - offsets[later - 1] < offsets[later] - targets
        return boundaries[later - (is_earlier_nearer & (boundaries[later - 1] > self.restarts))]

    def _compare_counterparts(self) -> Features:
        """Return whether the next take ends where the attempt does, and with other facts."""
        cues = self.cues
        text = self.text
        restarts = self.restarts
        self.counterpart_stops = stops = self._find_counterpart_stops()
        restart_offsets = self._offsets[restarts]
        length_differences = np.abs(self._offsets[stops] - restart_offsets - self.lengths)
        tolerances = (_COUNTERPART_TOLERANCE_RATIO * self.lengths).clip(_MIN_COUNTERPART_TOLERANCE)
        is_aligned = cues.has_full_stop[restarts] & (length_differences <= tolerances)
        self.has_complete_counterpart = is_aligned & cues.has_full_stop[stops]

        fact_bounds = text.facts.offsets[[self.starts, restarts, restarts, stops]]
        common_facts = text.facts.count_matches(*fact_bounds)
        old_facts = fact_bounds[1] - fact_bounds[0] - common_facts
        new_facts = fact_bounds[3] - fact_bounds[2] - common_facts
        replaced_facts = np.minimum(old_facts, new_facts)
        has_other_ending = (
            self.has_complete_counterpart
            & (new_facts > 0)
            & (self.prefix_lengths < self.lengths)
            & (text.last_codes[restarts - 1] != text.last_codes[stops - 1])
        )
        self.is_parallel = has_other_ending | is_aligned & (
            (replaced_facts > 0) | self._find_changed_negations()
        )

        is_break = (cues.pauses_s >= _BREAK_PAUSE_S) | cues.has_interruption_mark
        break_offsets = self._offsets[is_break]
        next_breaks = break_offsets[np.searchsorted(break_offsets[:-1], restart_offsets, "right")]
        next_length_ratios = (next_breaks - restart_offsets + 1) / self.lengths
        return {
            "counterpart_length_difference": _compute_capped_log(
                length_differences, _MEDIUM_WINDOW
            ),
            "replaced_fact_length": _compute_capped_log(replaced_facts, _MEDIUM_WINDOW),
            "new_fact_length": _compute_capped_log(new_facts, _SATURATION_LENGTH),
            "is_parallel": self.is_parallel,
            "is_answered": cues.has_question_mark[restarts] & ~cues.has_question_mark[stops],
            "next_take_length_ratio": _compute_capped_log(next_length_ratios, _LENGTH_RATIO),
        }

    def _find_changed_negations(self) -> BoolArray:
        """Return whether just one of each attempt and its counterpart has a negation."""
        boundaries = self.boundaries
        is_negation = self.cues.create_mask(
            index
            for index, token in enumerate(boundaries.tokens)
            if token.normalized_text in boundaries.transcript.negations
            and index not in boundaries.editing_phrase_indices
        )
        old_counts = count_in_ranges(is_negation, self.starts, self.restarts)
        new_counts = count_in_ranges(is_negation, self.restarts, self.counterpart_stops)
        return np.logical_xor(old_counts, new_counts)

    def _describe_boundaries(self) -> Features:
        """Return the pauses, punctuation and kinds of word at both ends of the attempt."""
        cues = self.cues
        transcript = self.boundaries.transcript
        restarts = self.restarts
        phrase_offsets = self._offsets[find_previous_indices(cues.is_phrase_boundary)]
        opener_scores = _score_affinities(self.text.first_codes, cues.is_phrase_boundary[:-1])
        is_phrase_end = cues.has_full_stop | (cues.pauses_s > 0)
        closer_scores = _score_affinities(self.text.last_codes, is_phrase_end[1:])
        is_function_word = np.array(
            [transcript.get_word_class(t) not in (None, "pronouns") for t in self.boundaries.tokens]
        )
        end_pauses_s = cues.end_pauses_s[restarts]
        extra_pauses = (end_pauses_s / _SATURATION_PAUSE_S).clip(1) - 1
        features = {
            "pause_before": _compute_capped_log(cues.pauses_s[self.starts], _SATURATION_PAUSE_S),
            "pause_after": _compute_capped_log(end_pauses_s, _SATURATION_PAUSE_S),
            "long_pause_after": _compute_capped_log(extra_pauses, _SATURATION_EXTRA_PAUSES),
            "ends_with_full_stop": cues.has_full_stop[restarts],
            "ends_with_comma": cues.has_comma[restarts],
            "ends_with_interruption_mark": cues.has_interruption_mark[restarts],
            "ends_with_hesitation": cues.has_hesitation[restarts],
            "ends_with_editing_phrase": cues.follows_editing_phrase[restarts],
            "ends_with_function_word": is_function_word[restarts - 1]
            & cues.is_clause_boundary[restarts],
            "last_word_closer_score": closer_scores[restarts - 1],
            "restarts_with_capital": cues.has_capital[restarts],
            "restarts_with_connective": find_connectives(self.boundaries)[restarts],
            "is_punctuated": np.full(len(restarts), transcript.is_punctuated),
        }
        for name, indices in (("start", self.starts), ("restart", restarts)):
            phrase_lengths = self._offsets[indices] - phrase_offsets[indices]
            features |= {
                f"{name}_is_phrase_boundary": cues.is_phrase_boundary[indices],
                f"{name}_offset_in_phrase": _compute_capped_log(phrase_lengths, _SATURATION_LENGTH),
                f"{name}_opener_score": opener_scores[indices],
                f"{name}_follows_attempt": cues.follows_attempt[indices],
            }
        return features

    def _describe_content(self) -> Features:
        """Return whether the attempt is in a dialogue, announces a retake, or is a count."""
        transcript = self.boundaries.transcript
        is_alphanumeric = self.cues.create_mask(
            index
            for index, token in enumerate(self.boundaries.tokens)
            if transcript.is_number(token)
            or (len(token.normalized_text) == 1 and token.text.isupper() and token.text[0] != "I")
        )
        alphanumeric_counts = count_in_ranges(is_alphanumeric, self.starts, self.restarts)
        return {
            "own_speaker_ratio": self.speaker_ratios,
            "has_retake_phrase": self.has_retake_phrase,
            "alphanumeric_ratio": alphanumeric_counts / (self.restarts - self.starts),
        }


def _compute_capped_log(values: IndexArray | FloatArray, max_value: float) -> FloatArray:
    """Return the log1p of `values`, which are limited to `max_value`."""
    return np.log1p(np.minimum(values, max_value))


def _score_affinities(codes: IndexArray, is_at_boundary: BoolArray) -> FloatArray:
    """Return the log of how much more often than an average word each word lies at a boundary.

    Only the other occurrences of the same value in `codes` count. This learns words such as "so"
    and "the" from the recording itself, without a word list.
    """
    other_counts = np.bincount(codes)[codes] - 1
    boundary_counts = np.bincount(codes, is_at_boundary)[codes] - is_at_boundary
    mean_rate = (is_at_boundary.sum() + 1) / (len(codes) + _PRIOR_WORDS_PER_BOUNDARY)
    prior_count = _PRIOR_OCCURRENCE_COUNT
    rates: FloatArray = (boundary_counts + prior_count * mean_rate) / (other_counts + prior_count)
    return np.log(rates / mean_rate)
