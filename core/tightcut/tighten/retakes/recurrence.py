"""Measures how much of each retake candidate is said again later, in any order.

Unlike an alignment with the next take, this sees through paraphrases and series of attempts.
"""

from typing import NamedTuple

import numpy as np

from tightcut.tighten.retakes.arrays import BoolArray, FloatArray, IndexArray, compute_offsets
from tightcut.tighten.retakes.candidates import Candidates
from tightcut.tighten.retakes.encoded_text import EncodedText

# The search covers twice the attempt's units after it, and this many more.
_EXTRA_SEARCH_UNITS = 100
# An occurrence this close before the attempt may be an earlier attempt, so it is no habit.
_PRECEDING_UNITS = 50
_UNITS_PER_RATE = 1000
_OPENING_UNITS = 6
_NEXT_OPENING_UNITS = 8
_MAX_OPENING_COUNT = 4
_BIGRAM_UNITS = 2


class _Occurrences(NamedTuple):
    """For each unit of each attempt, the other occurrences of the n-gram that starts there.

    Attributes:
        later_counts: Their number in the searched text after the attempt.
        opening_counts: Their number at the start of the next take.
        habit_rates: Their number in the rest of the recording, per `_UNITS_PER_RATE` units.
        weights: The unit's weight, reduced by how habitual the n-gram is.
    """

    later_counts: IndexArray
    opening_counts: IndexArray
    habit_rates: FloatArray
    weights: FloatArray


class Recurrence:
    """The recurrence of the words and bigrams of `candidates` in `text`.

    Attributes:
        lost_lengths: The length of each attempt's words that do not recur. The speaker's habitual
            words count less.
    """

    def __init__(self, text: EncodedText, candidates: Candidates) -> None:
        self._text = text
        self._starts, self._restarts = text.units.offsets[np.array(candidates)]
        unit_counts = self._restarts - self._starts
        # These arrays have an element for each unit of each attempt.
        self._owners = np.repeat(np.arange(len(unit_counts)), unit_counts)
        self._positions = np.arange(len(self._owners)) - compute_offsets(unit_counts)[self._owners]
        self._units = self._starts[self._owners] + self._positions
        self._words = self._find_occurrences(text.unit_codes)
        self._bigrams = self._find_occurrences(text.bigram_codes)
        self.lost_lengths = self._sum(self._words.weights * (self._words.later_counts == 0))

    def compute_lost_lengths(self, is_selected: BoolArray) -> FloatArray:
        """Return the length of the bigrams that do not recur, in the tokens with `is_selected`."""
        is_lost = self._bigrams.later_counts == 0
        is_counted = is_lost & is_selected[self._text.unit_token_indices[self._units]]
        return self._sum(self._text.unit_weights[self._units] * is_counted)

    def compute_features(self) -> dict[str, FloatArray]:
        """Return the classifier's features by name."""
        bigrams = self._bigrams
        is_first = self._positions == 0
        is_in_both_openings = (self._positions < _OPENING_UNITS) & (bigrams.opening_counts > 0)
        opening_counts = self._sum(bigrams.later_counts * is_first).clip(max=_MAX_OPENING_COUNT)
        features = {
            "lost_length": np.log1p(self.lost_lengths),
            "lost_ending_length": np.log1p(self._measure_lost_endings()),
            "common_opening_length": np.log1p(self._sum(bigrams.weights * is_in_both_openings)),
            "opening_recurrence_count": np.log1p(opening_counts),
            "opening_habit_rate": np.log1p(self._sum(bigrams.habit_rates * is_first)),
        }
        for name, occurrences in (("word", self._words), ("bigram", bigrams)):
            lengths = self._sum(occurrences.weights * (occurrences.later_counts > 0))
            features[f"recurring_{name}_length"] = np.log1p(lengths)
            features[f"recurring_{name}_ratio"] = lengths / self._sum(occurrences.weights)
        return features

    def _sum(self, values: FloatArray | IndexArray) -> FloatArray:
        """Return each attempt's sum of `values`, which has an element for each of their units."""
        return np.bincount(self._owners, values, len(self._starts)).astype(float)

    def _find_occurrences(self, codes: IndexArray) -> _Occurrences:
        """Count the occurrences of each n-gram, given the `codes` of the n-grams at all units."""
        unit_count = len(codes)
        # The keys are sorted by code and then by position, so a binary search counts occurrences.
        sorted_keys = np.sort(codes * (unit_count + 1) + np.arange(unit_count))
        unit_codes = codes[self._units]

        def rank(unit_indices: IndexArray) -> IndexArray:
            positions = unit_indices.clip(0, unit_count)[self._owners]
            ranks: IndexArray = np.searchsorted(
                sorted_keys, unit_codes * (unit_count + 1) + positions
            )
            return ranks

        search_lengths = 2 * (self._restarts - self._starts) + _EXTRA_SEARCH_UNITS
        restart_ranks = rank(self._restarts)
        stop_ranks = rank(self._restarts + search_lengths)
        nearby_counts = stop_ranks - rank(self._starts - _PRECEDING_UNITS)
        distant_counts = np.bincount(codes)[unit_codes] - nearby_counts
        habit_rates = distant_counts * min(1, _UNITS_PER_RATE / (unit_count + 1))
        return _Occurrences(
            later_counts=stop_ranks - restart_ranks,
            opening_counts=rank(self._restarts + _NEXT_OPENING_UNITS) - restart_ranks,
            habit_rates=habit_rates,
            weights=self._text.unit_weights[self._units] / np.sqrt(1 + habit_rates),
        )

    def _measure_lost_endings(self) -> IndexArray:
        """Return the length of each attempt after its last bigram that recurs."""
        is_recurring = self._bigrams.later_counts > 0
        stops = self._starts.copy()
        np.maximum.at(stops, self._owners[is_recurring], self._units[is_recurring] + _BIGRAM_UNITS)
        offsets = compute_offsets(self._text.unit_weights)
        lengths: IndexArray = offsets[self._restarts] - offsets[np.minimum(stops, self._restarts)]
        return lengths
