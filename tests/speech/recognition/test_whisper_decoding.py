from itertools import pairwise, product

import numpy as np
import pytest

from tightcut.speech.recognition.whisper_decoding import (
    TokenRules,
    find_token_frames,
    find_warping_path,
)

SUPPRESSED_ID = 0
TEXT_ID = 1
END_ID = 2
CONTROL_ID = 3
TIMESTAMP_ID = 4
VOCABULARY_SIZE = TIMESTAMP_ID + 301
RULES = TokenRules(END_ID, TIMESTAMP_ID, [SUPPRESSED_ID], frame_count=200)


def get_timestamp_ids(start_frame, stop_frame=301):
    """Return the timestamp tokens from `start_frame` up to `stop_frame`."""
    return set(range(TIMESTAMP_ID + start_frame, TIMESTAMP_ID + stop_frame))


def create_segment(start_frame, end_frame):
    """Return the tokens of a segment from `start_frame` to `end_frame`."""
    return [TIMESTAMP_ID + start_frame, TEXT_ID, TIMESTAMP_ID + end_frame]


@pytest.mark.parametrize(
    ("token_ids", "expected_ids"),
    [
        ([], get_timestamp_ids(0, 51)),
        ([TIMESTAMP_ID], {TEXT_ID, END_ID}),
        ([TIMESTAMP_ID + 9, TEXT_ID], {TEXT_ID, END_ID} | get_timestamp_ids(10)),
        (create_segment(0, 100), {END_ID} | get_timestamp_ids(100)),
        ([*create_segment(0, 100), TIMESTAMP_ID + 100], {TEXT_ID}),
        ([*create_segment(0, 100), TIMESTAMP_ID + 190], {TEXT_ID, END_ID}),
    ],
)
def test_compute_log_probabilities_allows_only_well_formed_segments(token_ids, expected_ids):
    logits = np.zeros(VOCABULARY_SIZE)
    logits[[SUPPRESSED_ID, TEXT_ID, END_ID, CONTROL_ID]] = 10

    probabilities = np.exp(RULES.compute_log_probabilities(logits, token_ids))

    assert set(np.flatnonzero(probabilities)) == expected_ids
    assert probabilities.sum() == pytest.approx(1)


def test_compute_log_probabilities_prefers_timestamps_by_their_total_probability():
    logits = np.zeros(VOCABULARY_SIZE)
    logits[TEXT_ID] = 2
    assert RULES.compute_log_probabilities(logits, [TIMESTAMP_ID, TEXT_ID]).argmax() > TIMESTAMP_ID


@pytest.mark.parametrize(
    ("token_ids", "token_id", "is_final"),
    [
        ([TIMESTAMP_ID, TEXT_ID], END_ID, True),
        ([TIMESTAMP_ID, TEXT_ID], TIMESTAMP_ID + 250, False),
        (create_segment(0, 190), TIMESTAMP_ID + 190, False),
        (create_segment(0, 190), TIMESTAMP_ID + 200, True),
    ],
)
def test_is_final_token_stops_at_segment_after_audio(token_ids, token_id, is_final):
    assert RULES.is_final_token(token_id, token_ids) == is_final


@pytest.mark.parametrize(
    "token_ids",
    [
        create_segment(0, 200),
        create_segment(0, 200)[:-1],
        [*create_segment(0, 200), TIMESTAMP_ID + 200],
    ],
)
def test_close_last_segment_ends_with_single_timestamp(token_ids):
    assert RULES.close_last_segment(token_ids) == create_segment(0, 200)


def find_warping_path_exhaustively(costs):
    """Return the result of `find_warping_path` for `costs`, by trying every path."""
    row_count, column_count = costs.shape
    candidates = []
    for first_columns in product(range(column_count), repeat=row_count - 1):
        for overlaps in product((0, 1), repeat=row_count - 1):
            bounds = pairwise((0, *first_columns, column_count))
            rows = [
                row[start : stop + overlap]
                for row, (start, stop), overlap in zip(costs, bounds, (*overlaps, 0), strict=True)
            ]
            if all(map(len, rows)):
                candidates.append((sum(map(sum, rows)), [0, *first_columns]))
    return min(candidates)[1]


@pytest.mark.parametrize("shape", [(1, 1), (1, 4), (3, 1), (4, 2), (3, 7), (4, 5)])
def test_find_warping_path_matches_exhaustive_search(shape):
    for costs in np.random.default_rng(0).normal(size=(3, *shape)):
        assert find_warping_path(costs) == find_warping_path_exhaustively(costs)


def test_find_token_frames_follows_attention():
    attention = np.full((2, 3, 60), 1e-4)
    for token_index, (start, stop) in enumerate(pairwise((0, 10, 45, 60))):
        attention[:, token_index, start:stop] = 1
    assert find_token_frames(attention, median_filter_width=7) == [0, 10, 45]


def test_find_token_frames_with_one_token_and_one_frame_returns_that_frame():
    assert find_token_frames(np.ones((2, 1, 1), np.float32), median_filter_width=7) == [0]
