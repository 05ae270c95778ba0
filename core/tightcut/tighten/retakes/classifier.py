"""Scores retake candidates with a small model that benchmarks/fit_retakes.py fits on real takes.

A first network scores each candidate alone. A second one also sees what the first found around
it, because a speaker who restarts nearby is far more likely to be restarting here.
"""

from functools import cache
from importlib.resources import files

import msgspec
import numpy as np

from tightcut.tighten.retakes.arrays import FloatArray, compute_prefix_sums
from tightcut.tighten.retakes.features import CandidateSet, Features
from tightcut.tighten.retakes.lattice import compute_span_probabilities

MODEL_FILE_NAME = "model.json"

# The lengths of text around a candidate in which other retakes count. A minute has about 500.
_PRECEDING_LENGTH = 60
_FOLLOWING_LENGTH = 100
_MINUTE_LENGTH = 500
_REGION_LENGTH = 4000
_RATE_LENGTH = 2000
_MIN_FALSE_START_MATCH_LENGTH = 8
_MAX_FALSE_START_COUNT = 4  # More are no further evidence.


class Network(msgspec.Struct, frozen=True):
    """A neural network with one hidden ReLU layer, and a linear path beside that.

    Attributes:
        feature_weights: For each feature, its weight in the output and then in each hidden unit.
        biases: The bias of the output and then of each hidden unit.
        hidden_weights: The weight of each hidden unit in the output.
    """

    feature_weights: dict[str, list[float]]
    biases: list[float]
    hidden_weights: list[float]

    def compute_scores(self, features: Features) -> FloatArray:
        """Return the log odds that each candidate with `features` is cut, if none overlaps it."""
        inputs = np.column_stack([features[name] for name in self.feature_weights])
        sums: FloatArray = inputs @ np.array(list(self.feature_weights.values())) + self.biases
        scores: FloatArray = sums[:, 0] + sums[:, 1:].clip(0) @ np.array(self.hidden_weights)
        return scores


class RetakeModel(msgspec.Struct, frozen=True):
    """The fitted parameters of retake detection.

    Attributes:
        first_network: Scores `CandidateSet.features`.
        second_network: Scores those together with `CandidateContext.features`.
        cut_threshold: The mean probability of a span's words from which it is cut.
        suggestion_threshold: That from which it is suggested to the user.
    """

    first_network: Network
    second_network: Network
    cut_threshold: float
    suggestion_threshold: float


@cache
def load_retake_model() -> RetakeModel:
    """Return the model that is part of this package."""
    path = files("tightcut.tighten.retakes") / MODEL_FILE_NAME
    return msgspec.json.decode(path.read_bytes(), type=RetakeModel)


class CandidateContext:
    """The retakes that `network` expects around each of `candidates`.

    Attributes:
        probabilities: The probability of each candidate, by `network`.
        false_start_counts: The expected number of attempts in the surrounding minutes that differ
            in length from their next take. Deliberate repetition has none.
        features: The candidates' own features and those of their context, by name.
    """

    def __init__(self, candidates: CandidateSet, network: Network) -> None:
        self._candidates = candidates
        starts = candidates.starts
        restarts = candidates.restarts
        offsets = candidates.text.weighted.offsets
        scores = network.compute_scores(candidates.features)
        self.probabilities = probabilities = compute_span_probabilities(starts, restarts, scores)
        start_probabilities = np.bincount(starts, probabilities, len(offsets))
        restart_probabilities = np.bincount(restarts, probabilities, len(offsets))

        is_long = candidates.matched_lengths > _MIN_FALSE_START_MATCH_LENGTH
        is_false_start = is_long & ~candidates.has_complete_counterpart
        self.false_start_counts = self.count_retakes(
            probabilities * is_false_start, _REGION_LENGTH, _REGION_LENGTH
        )
        region_lengths = offsets[starts].clip(max=_REGION_LENGTH) + (
            offsets[-1] - offsets[restarts]
        ).clip(max=_REGION_LENGTH)
        region_counts = self.count_retakes(probabilities, _REGION_LENGTH, _REGION_LENGTH)
        restart_sums = compute_prefix_sums(restart_probabilities)
        counts = {
            "preceding_retake_count": self.count_retakes(probabilities, _PRECEDING_LENGTH, 0),
            "following_retake_count": self.count_retakes(probabilities, 0, _FOLLOWING_LENGTH),
            "nearby_retake_count": self.count_retakes(
                probabilities, _MINUTE_LENGTH, _MINUTE_LENGTH
            ),
            "inner_retake_count": restart_sums[restarts] - restart_sums[starts + 1],
            "retake_rate": _RATE_LENGTH * region_counts / (region_lengths + _MINUTE_LENGTH),
            "false_start_count": self.false_start_counts.clip(max=_MAX_FALSE_START_COUNT),
        }
        self.features: Features = {
            **candidates.features,
            **{name: np.log1p(values) for name, values in counts.items()},
            "follows_retake": restart_probabilities[starts],
            "precedes_retake": start_probabilities[restarts],
            "shares_start": start_probabilities[starts] - probabilities,
            "shares_restart": restart_probabilities[restarts] - probabilities,
        }

    def count_retakes(
        self, probabilities: FloatArray, length_before: int, length_after: int
    ) -> FloatArray:
        """Return the expected number of restarts within the given lengths around each candidate.

        The other candidates count by their `probabilities`, unless they end inside it or with it.
        """
        starts = self._candidates.starts
        restarts = self._candidates.restarts
        offsets = self._candidates.text.weighted.offsets
        counts = np.bincount(restarts, probabilities, len(offsets))
        sums = compute_prefix_sums(counts.astype(float))
        first_indices = np.searchsorted(offsets, offsets[starts] - length_before)
        stop_indices = np.searchsorted(offsets, offsets[restarts] + length_after, side="right")
        counts_before = sums[starts + 1] - sums[first_indices]
        counts_after = sums[stop_indices] - sums[restarts + 1]
        total_counts: FloatArray = counts_before * (length_before > 0) + counts_after
        return total_counts
