"""Finds the retake candidates that are obvious, however fluent the rest of the recording is.

The model relies on pauses and on other retakes nearby, so it can miss these in a short recording.
Lengths are in characters of `EncodedText.weighted`, of which a word has about three.
"""

import numpy as np

from tightcut.tighten.retakes.arrays import BoolArray, count_in_ranges, find_previous_indices
from tightcut.tighten.retakes.features import CandidateSet

MIN_UNPAUSED_REPEAT_LENGTH = 10  # A shorter sentence is repeated for emphasis: "We did it."

_MIN_PAUSED_REPEAT_LENGTH = 6
_MIN_REWORDED_LENGTH = 18
_MIN_REWORDED_MATCHED_RATIO = 0.85


def find_obvious_retakes(candidates: CandidateSet) -> BoolArray:
    """Return whether each of `candidates` is said again with nothing lost, or is retracted."""
    is_phrase_boundary = candidates.cues.is_phrase_boundary
    is_phrase = is_phrase_boundary[candidates.starts] & is_phrase_boundary[candidates.restarts]
    is_obvious: BoolArray = is_phrase & (
        _find_exact_repeats(candidates)
        | _find_reworded_sentences(candidates)
        | _find_retracted_sentences(candidates)
    )
    return is_obvious


def _find_exact_repeats(candidates: CandidateSet) -> BoolArray:
    """Find attempts that the next take repeats word for word, after a break or as a sentence."""
    cues = candidates.cues
    is_break = (cues.end_pauses_s > 0) | cues.has_interruption_mark
    has_break = count_in_ranges(is_break, candidates.starts + 1, candidates.restarts + 1) > 0
    min_lengths = np.where(has_break, _MIN_PAUSED_REPEAT_LENGTH, MIN_UNPAUSED_REPEAT_LENGTH)
    is_repeat: BoolArray = (
        candidates.is_exact
        & (candidates.lengths >= min_lengths)
        & (has_break | candidates.has_complete_counterpart)
    )
    return is_repeat


def _find_reworded_sentences(candidates: CandidateSet) -> BoolArray:
    """Find sentences that are said again with only minor words changed."""
    is_reworded: BoolArray = (
        candidates.has_complete_counterpart
        & ~candidates.is_parallel
        & (candidates.lost_fact_lengths == 0)
        & (candidates.lengths >= _MIN_REWORDED_LENGTH)
        & (candidates.matched_lengths >= _MIN_REWORDED_MATCHED_RATIO * candidates.lengths)
    )
    return is_reworded


def _find_retracted_sentences(candidates: CandidateSet) -> BoolArray:
    """Find unfinished sentences before a retake phrase: "The best... Let me start again."."""
    cues = candidates.cues
    offsets = candidates.text.weighted.offsets
    # Editing phrases weigh nothing, so this is the boundary before them.
    sentence_stops = np.searchsorted(offsets, offsets[candidates.restarts])
    sentence_starts = find_previous_indices(cues.is_sentence_boundary)[sentence_stops - 1]
    is_retracted: BoolArray = (
        candidates.has_retake_phrase
        & cues.follows_editing_phrase[candidates.restarts]
        & cues.has_interruption_mark[sentence_stops]
        & (sentence_starts == candidates.starts)
    )
    return is_retracted
