"""Groups the utterances of a whole recording by speaker.

A local speaker is one of the speakers that the segmenter separates within one window. Local
speakers are clustered first, and then single utterances may move to another cluster.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tightcut.speech.diarization.embeddings import Utterance
from tightcut.speech.diarization.segmenter import MAX_SPEAKERS_PER_WINDOW

EmbeddingArray = NDArray[np.float32]
LabelArray = NDArray[np.int64]
WeightArray = NDArray[np.floating]

# A ratio of the total variance within speakers. With less, a short recording is fitted to noise.
_WHITENING_REGULARIZATION = 0.05
_KMEANS_RESTART_COUNT = 16
_KMEANS_MAX_ITERATIONS = 20
_KMEANS_MAX_POINT_COUNT = 1000
_MIN_LOCAL_SPEAKER_DURATION_S = 0.5  # A local speaker with less speech is not used for k-means.
_REASSIGNMENT_ITERATIONS = 3
# The weight of an utterance's own embedding against that of its local speaker. It is lower for an
# utterance that is shorter than this duration.
_MAX_UTTERANCE_WEIGHT = 0.7
_MAX_WEIGHT_DURATION_S = 1.5
# Two clusters are merged if the segmenter separates less of their speech in shared windows.
_MIN_SEPARATION_RATIO = 0.15
_MIN_SHARED_DURATION_S = 1  # Clusters that rarely share a window are not merged.


def cluster_utterances(
    utterances: Sequence[Utterance], microphone_indices: LabelArray, speaker_count: int
) -> LabelArray:
    """Return a speaker index below `speaker_count` for each of `utterances`.

    `microphone_indices` has the microphone on which each utterance is loudest.
    """
    durations_s = np.array([utterance.embedding_duration_s for utterance in utterances], np.float32)
    local_speaker_ids = np.array(
        [
            utterance.window_index * MAX_SPEAKERS_PER_WINDOW + utterance.local_speaker_index
            for utterance in utterances
        ]
    )
    local_labels = np.unique(local_speaker_ids, return_inverse=True)[1]
    embeddings = np.array([utterance.embedding for utterance in utterances])
    points = _whiten_embeddings(embeddings, local_labels, durations_s)
    # A different microphone adds as much distance as there is between two unrelated voices.
    microphone_one_hot = np.eye(microphone_indices.max() + 1, dtype=np.float32)[microphone_indices]
    points = np.hstack([points, microphone_one_hot])

    local_centroids = _compute_centroids(points, local_labels, durations_s)
    local_durations_s = np.bincount(local_labels, durations_s).astype(float)
    local_clusters = _cluster_local_speakers(local_centroids, local_durations_s, speaker_count)
    labels = local_clusters[local_labels]

    # The segmenter sometimes merges two speakers, so an utterance may leave its local speaker.
    weights = _MAX_UTTERANCE_WEIGHT * np.minimum(1, durations_s / _MAX_WEIGHT_DURATION_S)[:, None]
    smoothed_points = weights * points + (1 - weights) * local_centroids[local_labels]
    for _ in range(_REASSIGNMENT_ITERATIONS):
        centroids = _compute_centroids(points, labels, durations_s)
        labels = _find_nearest_centroids(smoothed_points, centroids)
    return _merge_inseparable_clusters(labels, local_speaker_ids, microphone_indices, durations_s)


def _whiten_embeddings(
    embeddings: EmbeddingArray, local_labels: LabelArray, durations_s: NDArray[np.float32]
) -> EmbeddingArray:
    """Return `embeddings` as unit vectors, whitened by the covariance within local speakers.

    That reduces the effect of what varies within one voice: the words and their loudness.
    """
    centered = embeddings - durations_s @ embeddings / durations_s.sum()
    local_centroids = _compute_centroids(centered, local_labels, durations_s)
    residuals = (centered - local_centroids[local_labels]) * np.sqrt(durations_s)[:, None]
    scatter = residuals.T @ residuals
    scatter[np.diag_indices_from(scatter)] += _WHITENING_REGULARIZATION * np.trace(scatter) + 1e-6
    whitened = centered @ np.linalg.inv(np.linalg.cholesky(scatter)).T
    return np.asarray(whitened / (np.linalg.norm(whitened, axis=1, keepdims=True) + 1e-9))


def _cluster_local_speakers(
    points: EmbeddingArray, durations_s: WeightArray, cluster_count: int
) -> LabelArray:
    """Return a cluster for each of `points`. k-means runs on a sample of those with most speech."""
    min_duration_s = min(_MIN_LOCAL_SPEAKER_DURATION_S, float(durations_s.max()))
    eligible_indices = np.flatnonzero(durations_s >= min_duration_s)
    sample_indices = eligible_indices[:: len(eligible_indices) // _KMEANS_MAX_POINT_COUNT + 1]
    centroids = _fit_kmeans(points[sample_indices], durations_s[sample_indices], cluster_count)
    return _find_nearest_centroids(points, centroids)


def _fit_kmeans(points: EmbeddingArray, weights: WeightArray, cluster_count: int) -> EmbeddingArray:
    """Return up to `cluster_count` centroids of the weighted `points`, from the best restart."""
    rng = np.random.default_rng(0)
    results = []
    for _ in range(_KMEANS_RESTART_COUNT):
        seed_indices = _choose_kmeans_seeds(points, weights, cluster_count, rng)
        labels = _find_nearest_centroids(points, points[seed_indices])
        for _ in range(_KMEANS_MAX_ITERATIONS):
            centroids = _compute_centroids(points, labels, weights)
            previous_labels = labels
            labels = _find_nearest_centroids(points, centroids)
            if (labels == previous_labels).all():
                break
        inertia = weights @ np.square(points - centroids[labels]).sum(axis=1)
        results.append((inertia, centroids))
    _, best_centroids = min(results, key=lambda result: result[0])
    return best_centroids


def _choose_kmeans_seeds(
    points: EmbeddingArray, weights: WeightArray, seed_count: int, rng: np.random.Generator
) -> list[int]:
    """Return the indices of up to `seed_count` distinct `points`, drawn as in k-means++."""
    seed_indices: list[int] = []
    squared_distances = np.full(len(points), np.inf)  # To the nearest seed.
    odds = weights
    while len(seed_indices) < seed_count and odds.any():
        seed_index = rng.choice(len(points), p=odds / odds.sum())
        seed_indices.append(seed_index)
        seed_distances = np.square(points - points[seed_index]).sum(axis=1)
        squared_distances = np.minimum(squared_distances, seed_distances)
        odds = weights * squared_distances
    return seed_indices


def _merge_inseparable_clusters(
    labels: LabelArray,
    local_speaker_ids: LabelArray,
    microphone_indices: LabelArray,
    durations_s: WeightArray,
) -> LabelArray:
    """Merge the clusters in `labels` that are one local speaker in the windows that they share."""
    window_indices, local_speaker_indices = np.divmod(local_speaker_ids, MAX_SPEAKERS_PER_WINDOW)
    window_count = window_indices.max() + 1
    microphone_count = microphone_indices.max() + 1
    while len(clusters := np.unique(labels)) > 1:
        cluster_indices = np.searchsorted(clusters, labels)
        speech_s = np.zeros(
            (len(clusters), window_count, MAX_SPEAKERS_PER_WINDOW, microphone_count)
        )
        np.add.at(
            speech_s,
            (cluster_indices, window_indices, local_speaker_indices, microphone_indices),
            durations_s,
        )
        separation = _compute_separation_ratios(speech_s)
        if separation.min() >= _MIN_SEPARATION_RATIO:
            break
        kept_index, merged_index = np.unravel_index(separation.argmin(), separation.shape)
        labels = np.where(labels == clusters[merged_index], clusters[kept_index], labels)
    return labels


def _compute_separation_ratios(speech_s: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return, for each pair of clusters, the ratio of their shared time in which they differ.

    `speech_s` has seconds of speech by cluster, window, local speaker and microphone. Two clusters
    differ where they have different local speakers or microphones. The diagonal is 1.
    """
    window_speech_s = speech_s.sum(axis=(2, 3))
    shared_s = np.array([np.minimum(row, window_speech_s).sum(axis=1) for row in window_speech_s])
    identical_s = np.array([np.minimum(row, speech_s).sum(axis=(1, 2, 3)) for row in speech_s])
    separation = 1 - identical_s / np.maximum(shared_s, _MIN_SHARED_DURATION_S)
    np.fill_diagonal(separation, 1)
    return np.asarray(separation)


def _compute_centroids(
    points: EmbeddingArray, labels: LabelArray, weights: WeightArray
) -> EmbeddingArray:
    """Return the weighted mean of `points` for each value that occurs in `labels`, in order."""
    order = np.argsort(labels, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
    weights = weights.astype(np.float32)
    return np.array([weights[group] @ points[group] / weights[group].sum() for group in groups])


def _find_nearest_centroids(points: EmbeddingArray, centroids: EmbeddingArray) -> LabelArray:
    """Return the index of the nearest of `centroids` for each of `points`."""
    scores = points @ centroids.T - np.square(centroids).sum(axis=1) / 2
    return np.asarray(scores.argmax(axis=1))
