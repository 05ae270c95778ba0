"""Fits the networks of the retake model.

The labels say which words must go, but not how they divide into candidates. So the loss is that of
a conditional random field with latent structure: it raises the total probability of all disjoint
sets of candidates that agree with the labels.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numba
import numpy as np

from tightcut.tighten.retakes.arrays import FloatArray, IndexArray, compute_offsets
from tightcut.tighten.retakes.classifier import Network
from tightcut.tighten.retakes.lattice import compute_span_probabilities, run_forward_pass

L2_PENALTY = 2.0
# In standard deviations of each feature. This is the main regularizer: with few speakers, a network
# would otherwise rely on thresholds that fit only them.
INPUT_NOISE = 0.5
MIN_STANDARD_DEVIATION = 0.1
INITIAL_WEIGHT_SCALE = 0.1
INITIAL_SCORE = -3.0
STEP_COUNT = 80
LEARNING_RATE = 0.04
LEARNING_RATE_DECAY_STEPS = 32  # The rate falls linearly to 0 over the last steps.
MEAN_DECAY = 0.9
VARIANCE_DECAY = 0.95
# Candidates below this score have no gradient, so they are skipped until the next refresh.
MIN_ACTIVE_SCORE = -7
REFRESH_INTERVAL_STEPS = 20
DECIMAL_PLACES = 3

compiled_forward_pass = numba.njit(run_forward_pass)


class Examples(NamedTuple):
    """Labeled candidates, as parallel arrays.

    Attributes:
        inputs: A row of features for each candidate.
        starts: The index of its first token.
        restarts: The index after its last token.
        rewards: In log odds, how much the labels favor cutting it.
        margins: In log odds, how far below 0 its score should be if it is wrong.
        weights: The weight of its recording in the loss.
        noise_scales: The factor of INPUT_NOISE for its recording.
    """

    inputs: FloatArray
    starts: IndexArray
    restarts: IndexArray
    rewards: FloatArray
    margins: FloatArray
    weights: FloatArray
    noise_scales: FloatArray


def concatenate_examples(recordings: Sequence[Examples]) -> Examples:
    """Return the examples of all `recordings`, with indices that do not overlap between them."""
    offsets = compute_offsets([examples.restarts.max(initial=0) for examples in recordings])
    shifted = [
        examples._replace(starts=examples.starts + offset, restarts=examples.restarts + offset)
        for examples, offset in zip(recordings, offsets, strict=False)
    ]
    examples = Examples(*map(np.concatenate, zip(*shifted, strict=True)))
    order = np.argsort(examples.restarts, kind="stable")  # This makes later sorts fast.
    return Examples(*(array[order] for array in examples))


def fit_network(
    examples: Examples, feature_names: Sequence[str], hidden_unit_count: int, member_count: int = 1
) -> Network:
    """Return the mean of `member_count` networks, each with its own seed, as one wider network."""
    means = examples.inputs.mean(axis=0)
    deviations = examples.inputs.std(axis=0).clip(MIN_STANDARD_DEVIATION)
    examples = examples._replace(inputs=((examples.inputs - means) / deviations).astype(np.float32))
    members = [fit_member(examples, hidden_unit_count, seed) for seed in range(member_count)]
    member_weights, member_biases, hidden_weights = zip(*members, strict=True)

    def merge_members(arrays: Sequence[FloatArray]) -> FloatArray:
        linear_part = np.mean([array[..., :1] for array in arrays], axis=0)
        return np.concatenate([linear_part, *(array[..., 1:] for array in arrays)], axis=-1)

    weights = (merge_members(member_weights) / deviations[:, None]).round(DECIMAL_PLACES)
    biases = merge_members(member_biases) - means @ weights
    output_weights = np.concatenate(hidden_weights).astype(float) / member_count
    return Network(
        feature_weights=dict(zip(feature_names, weights.tolist(), strict=True)),
        biases=biases.round(DECIMAL_PLACES).tolist(),
        hidden_weights=output_weights.round(DECIMAL_PLACES).tolist(),
    )


def fit_member(examples: Examples, hidden_unit_count: int, seed: int) -> list[FloatArray]:
    """Return the three parameter arrays of a `Network` for standardized `examples`, by Adam."""
    rng = np.random.default_rng(seed)
    shapes = [
        (examples.inputs.shape[1], 1 + hidden_unit_count),
        1 + hidden_unit_count,
        hidden_unit_count,
    ]
    parameters = [INITIAL_WEIGHT_SCALE * rng.standard_normal(shape, np.float32) for shape in shapes]
    parameters[0][:, 0] = 0
    parameters[1][0] = INITIAL_SCORE
    gradient_means = [np.zeros_like(array) for array in parameters]
    gradient_variances = [np.zeros_like(array) for array in parameters]
    # Each step takes a random slice of this, which is much faster than new random numbers.
    row_count, feature_count = examples.inputs.shape
    noise = INPUT_NOISE * rng.standard_normal((2 * row_count, feature_count), np.float32)

    for step in range(STEP_COUNT):
        if step % REFRESH_INTERVAL_STEPS == 0:
            scores, _ = run_network(examples.inputs, parameters)
            is_active = (scores + examples.margins > MIN_ACTIVE_SCORE) | (examples.rewards > 0)
            batch = Examples(*(array[is_active] for array in examples))
        batch_noise = noise[rng.integers(row_count) :][: len(batch.inputs)]
        inputs = batch.inputs + batch.noise_scales[:, None].astype(np.float32) * batch_noise
        gradients = compute_gradients(batch._replace(inputs=inputs), parameters)
        rate = LEARNING_RATE * min(1, (STEP_COUNT - step) / LEARNING_RATE_DECAY_STEPS)
        rate *= (1 - VARIANCE_DECAY ** (step + 1)) ** 0.5 / (1 - MEAN_DECAY ** (step + 1))
        for array, gradient, mean, variance in zip(
            parameters, gradients, gradient_means, gradient_variances, strict=True
        ):
            mean += (1 - MEAN_DECAY) * (gradient - mean)
            variance += (1 - VARIANCE_DECAY) * (gradient**2 - variance)
            array -= rate * mean / (np.sqrt(variance) + np.finfo(np.float32).eps)
    return parameters


def run_network(
    inputs: FloatArray, parameters: Sequence[FloatArray]
) -> tuple[FloatArray, FloatArray]:
    """Return the scores and the hidden activations of the network with `parameters`."""
    weights, biases, hidden_weights = parameters
    sums = inputs @ weights + biases
    activations = sums[:, 1:].clip(0)
    return (sums[:, 0] + activations @ hidden_weights).astype(float), activations


def compute_gradients(batch: Examples, parameters: Sequence[FloatArray]) -> list[FloatArray]:
    """Return the gradient of the regularized loss on `batch` for each array of `parameters`."""
    weights, _, hidden_weights = parameters
    scores, activations = run_network(batch.inputs, parameters)
    predicted, expected = (
        compute_span_probabilities(
            batch.starts, batch.restarts, scores + shifts, compiled_forward_pass
        )
        for shifts in (batch.margins, batch.rewards)
    )
    score_gradients = (batch.weights * (predicted - expected)).astype(np.float32)
    hidden_gradients = np.outer(score_gradients, hidden_weights) * (activations > 0)
    sum_gradients = np.column_stack([score_gradients, hidden_gradients])
    return [
        batch.inputs.T @ sum_gradients + L2_PENALTY * weights,
        sum_gradients.sum(axis=0),
        activations.T @ score_gradients + L2_PENALTY * hidden_weights,
    ]
