"""Finds the retake candidates that are at most suggested.

Real takes hold too few examples of deliberate repetition and of dialogue for a model to learn
them. Lengths are in characters of `EncodedText.weighted`, of which a word has about three.
"""

import numpy as np

from tightcut.tighten.retakes.arrays import BoolArray, FloatArray
from tightcut.tighten.retakes.classifier import CandidateContext
from tightcut.tighten.retakes.features import CandidateSet
from tightcut.tighten.retakes.obvious_retakes import MIN_UNPAUSED_REPEAT_LENGTH

_MIN_FLUENT_PROBABILITY = 0.5
_MIN_CONVERSATION_PROBABILITY = 0.9
_MIN_MONOLOGUE_SPEAKER_RATIO = 0.6
_MIN_FREQUENT_FALSE_START_COUNT = 2

_MAX_TEMPLATE_LENGTH = 36  # Of a sentence pattern that a speaker reuses with other facts.
_MAX_TEMPLATE_PREFIX_LENGTH = 11  # A longer refrain changes a fact within its first words.
_MIN_REFRAIN_MATCHED_RATIO = 0.7
_MIN_NEIGHBOR_COUNT = 0.5  # As an expected value.

_MIN_FALSE_START_COUNT = 0.7  # As an expected value. With fewer, a speaker counts as fluent.
_MIN_CONTINUED_MATCHED_RATIO = 0.85

_MAX_DRILL_LINE_LENGTH = 54
_DRILL_LENGTH = 1000  # On each side of a line.
_MIN_OTHER_DRILL_LINES = 1.5  # As an expected value.
_MIN_DRILL_LINES_PER_FALSE_START = 0.7

_MAX_LOST_QUESTION_LENGTH = 12
_MAX_LOST_LENGTH = 50
_SMALL_LOST_LENGTH = 14
_MAX_LOST_TO_MATCHED_RATIO = 0.6
_MIN_BREAK_PAUSE_S = 1
_MIN_UNPUNCTUATED_BREAK_PAUSE_S = 2  # A shorter pause may be the end of a sentence.


def find_vetoed_candidates(
    candidates: CandidateSet, context: CandidateContext, probabilities: FloatArray
) -> BoolArray:
    """Return whether each of `candidates`, which have `probabilities`, needs the user's review."""
    is_emphasis = candidates.cues.create_mask(candidates.boundaries.emphasis_indices)
    is_explained = (
        candidates.has_retake_phrase | candidates.cues.follows_editing_phrase[candidates.restarts]
    )
    is_doubtful = (
        _find_parallel_sentences(candidates, probabilities)
        | _find_fluent_sentences(candidates, context)
        | is_emphasis[candidates.restarts - 1]
    )
    # A retake phrase that runs on without a break may be a quotation.
    is_break = candidates.cues.is_sentence_boundary | (candidates.cues.pauses_s > 0)
    is_retracted = candidates.has_retake_phrase & is_break[candidates.restarts]
    is_costly = _find_lost_questions(candidates) | _find_large_losses(candidates)
    is_vetoed: BoolArray = (
        (is_doubtful & ~is_explained)
        | (is_costly & ~is_retracted)
        | _find_crossed_turns(candidates)
        | _find_drills(candidates, context, probabilities)
    )
    return is_vetoed


def compute_min_probabilities(candidates: CandidateSet, context: CandidateContext) -> FloatArray:
    """Return the probability that each cut needs where retakes are rare, and elsewhere 0.

    They are rare for a fluent speaker, and in a conversation, where people repeat themselves.
    """
    is_conversation = candidates.speaker_ratios < _MIN_MONOLOGUE_SPEAKER_RATIO
    has_few_restarts = context.false_start_counts < _MIN_FREQUENT_FALSE_START_COUNT
    return np.select(
        [is_conversation, has_few_restarts],
        [_MIN_CONVERSATION_PROBABILITY, _MIN_FLUENT_PROBABILITY],
    )


def _find_parallel_sentences(candidates: CandidateSet, probabilities: FloatArray) -> BoolArray:
    """Find patterns such as "The red wire goes left. The blue wire goes right."."""
    is_refrain = (
        candidates.is_parallel
        & candidates.has_complete_counterpart
        & (candidates.prefix_lengths <= _MAX_TEMPLATE_PREFIX_LENGTH)
        & (candidates.matched_lengths > _MIN_REFRAIN_MATCHED_RATIO * candidates.lengths)
    )
    is_template = candidates.is_parallel & (candidates.lengths <= _MAX_TEMPLATE_LENGTH)
    # Next to an attempt of another kind, a sentence is more likely one of a series of takes.
    weights = probabilities * ~is_template
    boundary_count = len(candidates.cues.pauses_s)
    neighbor_counts = (
        np.bincount(candidates.restarts, weights, boundary_count)[candidates.starts]
        + np.bincount(candidates.starts, weights, boundary_count)[candidates.restarts]
    )
    is_vetoed: BoolArray = is_refrain | (is_template & (neighbor_counts < _MIN_NEIGHBOR_COUNT))
    return is_vetoed


def _find_fluent_sentences(candidates: CandidateSet, context: CandidateContext) -> BoolArray:
    """Find a fluent speaker's sentences that have facts of their own, or are short emphasis."""
    has_pause = candidates.cues.end_pauses_s[candidates.restarts] > 0
    is_emphasis = (
        candidates.has_complete_counterpart
        & (candidates.lengths < MIN_UNPAUSED_REPEAT_LENGTH)
        & ~has_pause
    )
    is_continued = ~candidates.has_complete_counterpart & (
        candidates.matched_lengths >= _MIN_CONTINUED_MATCHED_RATIO * candidates.lengths
    )
    is_vetoed: BoolArray = (
        candidates.cues.has_full_stop[candidates.restarts]
        & ~is_continued
        & ((candidates.lost_fact_lengths > 0) | is_emphasis)
        & (context.false_start_counts < _MIN_FALSE_START_COUNT)
    )
    return is_vetoed


def _find_drills(
    candidates: CandidateSet, context: CandidateContext, probabilities: FloatArray
) -> BoolArray:
    """Find sentences in a passage where line after line is spoken twice, and few are broken off."""
    restarts = candidates.restarts
    is_repeated_line = (
        candidates.has_complete_counterpart
        & (candidates.matched_lengths == candidates.lengths)
        & (candidates.lengths <= _MAX_DRILL_LINE_LENGTH)
        & (candidates.cues.end_pauses_s[restarts] > 0)
    )
    # A line counts once, at its last repeat.
    is_last_repeat = is_repeated_line & ~np.isin(restarts, candidates.starts[is_repeated_line])
    line_counts = context.count_retakes(
        probabilities * is_last_repeat, _DRILL_LENGTH, _DRILL_LENGTH
    )
    min_counts = _MIN_DRILL_LINES_PER_FALSE_START * context.false_start_counts
    is_drill = line_counts > min_counts.clip(_MIN_OTHER_DRILL_LINES)
    return is_drill & (candidates.cues.has_full_stop[restarts] | candidates.has_retake_phrase)


def _find_large_losses(candidates: CandidateSet) -> BoolArray:
    """Find attempts with much content that is said nowhere else, which are costly to get wrong.

    The limit is higher if the speaker audibly breaks off. An answer in an interview does not end
    in that way, and neither do list items that start alike.
    """
    cues = candidates.cues
    restarts = candidates.restarts
    is_punctuated = candidates.boundaries.transcript.is_punctuated
    min_pause_s = _MIN_BREAK_PAUSE_S if is_punctuated else _MIN_UNPUNCTUATED_BREAK_PAUSE_S
    has_pause = cues.end_pauses_s[restarts] >= min_pause_s
    is_broken_off = has_pause & ~cues.has_full_stop[restarts]
    is_broken_off |= cues.has_interruption_mark[restarts]
    max_lengths = np.where(
        is_broken_off, _MAX_LOST_LENGTH, _MAX_LOST_TO_MATCHED_RATIO * candidates.matched_lengths
    )
    # If another start matches the next take better, the evidence belongs to that attempt.
    best_prefix_lengths = np.zeros(len(cues.pauses_s))
    np.maximum.at(best_prefix_lengths, restarts, candidates.prefix_lengths)
    max_lengths *= candidates.prefix_lengths == best_prefix_lengths[restarts]
    lost_lengths = candidates.recurrence.lost_lengths
    is_vetoed: BoolArray = lost_lengths > max_lengths.clip(_SMALL_LOST_LENGTH, _MAX_LOST_LENGTH)
    return is_vetoed


def _find_crossed_turns(candidates: CandidateSet) -> BoolArray:
    """Find attempts that contain another speaker's turn, unless that asks for another take."""
    turn_indices = candidates.cues.turn_indices
    request_turns = turn_indices[list(candidates.boundaries.retake_phrase_indices)]
    first_turns = turn_indices[candidates.starts]
    crosses_turn: BoolArray = first_turns != turn_indices[candidates.restarts]
    return crosses_turn & ~np.isin(first_turns + 1, request_turns)


def _find_lost_questions(candidates: CandidateSet) -> BoolArray:
    """Find attempts with a question that is not repeated, and may be an unlabeled interviewer's."""
    cues = candidates.cues
    sentence_stops = np.flatnonzero(cues.is_sentence_boundary)
    is_in_question = np.repeat(cues.has_question_mark[sentence_stops[1:]], np.diff(sentence_stops))
    lost_lengths = candidates.recurrence.compute_lost_lengths(is_in_question)
    return lost_lengths > _MAX_LOST_QUESTION_LENGTH
