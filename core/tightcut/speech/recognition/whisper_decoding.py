"""Whisper's rules for choosing tokens, and for finding their times from the decoder's attention."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tightcut.models.onnx_builder import Tensor

_MAX_INITIAL_TIMESTAMP_FRAME = 50  # One second, as in OpenAI's decoder.
_MARGIN_FRAME_COUNT = 25  # The last half second of a clip may have no speech.


@dataclass(frozen=True)
class TokenRules:
    """The constraints on a clip's tokens, which form segments of text between two timestamps.

    The IDs of text tokens are below `end_id`, and those of timestamps start at `timestamp_id`,
    with one for each encoder frame.

    Attributes:
        end_id: The token that ends the transcript.
        timestamp_id: The timestamp of the first frame.
        suppressed_ids: The tokens that are never allowed.
        frame_count: The number of frames that the clip's audio lasts.
    """

    end_id: int
    timestamp_id: int
    suppressed_ids: Sequence[int]
    frame_count: int

    @property
    def last_timestamp_id(self) -> int:
        """The timestamp of the end of the audio."""
        return self.timestamp_id + self.frame_count

    def compute_log_probabilities(self, logits: Tensor, token_ids: Sequence[int]) -> Tensor:
        """Return the log probability of each token after `token_ids`. `logits` is overwritten."""
        logits[self.suppressed_ids] = -np.inf
        logits[self.end_id + 1 : self.timestamp_id] = -np.inf
        timestamps = [token_id for token_id in token_ids if token_id >= self.timestamp_id]
        is_in_segment = len(timestamps) % 2 == 1
        if not token_ids:
            logits[: self.timestamp_id] = -np.inf
            logits[self.timestamp_id + _MAX_INITIAL_TIMESTAMP_FRAME + 1 :] = -np.inf
        elif not is_in_segment:
            logits[: self.end_id] = -np.inf
            logits[self.timestamp_id : timestamps[-1]] = -np.inf
        elif token_ids[-1] == timestamps[-1]:
            logits[self.timestamp_id :] = -np.inf
            # Whisper ends here if it takes the segment to continue after the clip. Decoding it
            # now saves encoding the rest of the clip again.
            if (
                len(timestamps) > 1
                and timestamps[-1] < self.last_timestamp_id - _MARGIN_FRAME_COUNT
            ):
                logits[self.end_id] = -np.inf
        else:
            logits[self.timestamp_id : timestamps[-1] + 1] = -np.inf

        log_probabilities = compute_log_softmax(logits)
        timestamp_probability = np.exp(log_probabilities[self.timestamp_id :]).sum()
        if timestamp_probability > np.exp(log_probabilities[: self.timestamp_id].max()):
            logits[: self.timestamp_id] = -np.inf
            return compute_log_softmax(logits)
        return log_probabilities

    def is_final_token(self, token_id: int, token_ids: Sequence[int]) -> bool:
        """Return whether `token_id` ends `token_ids`, or starts a segment after the audio."""
        follows_timestamp = len(token_ids) > 1 and token_ids[-1] >= self.timestamp_id
        return token_id == self.end_id or (follows_timestamp and token_id >= self.last_timestamp_id)

    def close_last_segment(self, token_ids: Sequence[int]) -> list[int]:
        """Return the complete transcript `token_ids`, so that it ends with a single timestamp.

        After any other ending, faster-whisper would encode and decode the last part again.
        """
        if token_ids[-1] < self.end_id:
            return [*token_ids, self.last_timestamp_id]
        has_empty_segment = len(token_ids) > 1 and token_ids[-2] >= self.timestamp_id
        return list(token_ids[:-1] if has_empty_segment else token_ids)


def compute_log_softmax(logits: Tensor) -> Tensor:
    """Return the log probabilities for the vector `logits`."""
    shifted = logits - logits.max()
    return np.asarray(shifted - np.log(np.exp(shifted).sum()))


def find_token_frames(attention: Tensor, median_filter_width: int) -> list[int]:
    """Return the frame at which each token starts, by OpenAI's method of dynamic time warping.

    Args:
        attention: The weights of the alignment heads, by head, token and frame of the audio.
        median_filter_width: The odd number of frames over which the weights are smoothed.
    """
    weights = attention / attention.sum(axis=2, keepdims=True)
    weights = (weights - weights.mean(axis=1, keepdims=True)) / (
        weights.std(axis=1, keepdims=True) + np.finfo(np.float32).tiny
    )
    margin = median_filter_width // 2
    similarities = np.zeros(weights.shape[1:])
    for head_weights in weights:
        padded = np.pad(head_weights, ((0, 0), (margin, margin)), "reflect")
        windows = np.lib.stride_tricks.sliding_window_view(padded, median_filter_width, axis=1)
        similarities += np.sort(windows)[..., margin]
    return find_warping_path(-similarities)


def find_warping_path(costs: Tensor) -> list[int]:
    """Return the first column in each row of the cheapest path between the corners of `costs`.

    Each step of the path leads to the next row, to the next column, or to both.
    """
    columns = np.arange(costs.shape[1])
    # The cost of the path to each cell of the previous row, after a column for the start.
    totals = np.append(0.0, np.full(len(columns), np.inf))
    steps = []
    for row_costs in costs:
        is_diagonal = totals[:-1] < totals[1:]
        cumulative_costs = np.cumsum(row_costs)
        entry_costs = np.minimum(totals[:-1], totals[1:]) - cumulative_costs + row_costs
        best_entry_costs = np.minimum.accumulate(entry_costs)
        entry_columns = np.maximum.accumulate(np.where(entry_costs == best_entry_costs, columns, 0))
        totals = np.append(np.inf, best_entry_costs + cumulative_costs)
        steps.append((entry_columns, is_diagonal))

    first_columns = []
    column = len(columns) - 1
    for entry_columns, is_diagonal in reversed(steps):
        column = int(entry_columns[column])
        first_columns.append(column)
        column -= int(is_diagonal[column])
    return first_columns[::-1]
