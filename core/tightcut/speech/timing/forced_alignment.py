"""Forced alignment, which finds the exact times of words whose approximate times are known.

Costs are in nats per hop, relative to the senone that fits that hop best. A score is a negated
cost.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from tightcut.audio.signal import AudioSignal
from tightcut.audio.silence import SilenceProfile, get_hop_time
from tightcut.audio.spectra import LEVEL_HOP_S, DecibelArray, to_decibels
from tightcut.schema.transcript import Transcript, Word
from tightcut.speech.timing.g2p import WILDCARD_PHONE, is_hesitation
from tightcut.speech.timing.sphinx_model import (
    SILENCE_PHONE,
    STATES_PER_PHONE,
    FloatArray,
    compute_acoustic_features,
    get_acoustic_model,
)
from tightcut.speech.timing.state_graph import (
    GARBAGE_PHONE,
    LEADING_GARBAGE_STATE_INDEX,
    NO_WORD_INDEX,
    HmmState,
    build_state_graph,
    find_best_path,
    get_model_phone,
)
from tightcut.text.language import Language, resolve_language
from tightcut.text.words import normalize_word

_MAX_HOP_COUNT = 4000  # Time and memory grow with the square of the duration.
_MAX_ENGLISH_MEAN_COST = 4.5
_MAX_NON_ENGLISH_MEAN_COST = 6.5  # The correct words cost 3.3 to 5.9 in French.

_MAX_ACOUSTIC_COST = 12  # Limits the effect of one outlier hop.
_INNER_GARBAGE_COST = 5  # For untranscribed audio between the words.
_OUTER_GARBAGE_COST = 3.5  # For untranscribed audio before and after all the words.
_WILDCARD_COST = 1.5
# Words end slowly and start quickly, so a prolonged or fading sound belongs to the previous word.
_WORD_ONSET_COST = 1.2

# The extra costs of a phone at a silent hop. Noise can mask a consonant, but not a vowel.
_SILENT_VOWEL_COST = 6
_SILENT_CONSONANT_COST = 0.5
_MAX_MEASURED_SILENCE_COST = 4  # For the silence state, at a hop that was measured as silent.
# The extra cost of the silence state at an audible hop grows with the level, up to a limit.
_AUDIBLE_SILENCE_COST_PER_DB = 0.5
_MAX_AUDIBLE_SILENCE_LEVEL_DB = 12

# A hesitation can have any vowel, so it costs at most this much more than the best vowel.
_MAX_HESITATION_EXTRA_COST = 2.5
# Gives a hesitation the ambiguous hops of a vowel that glides into it. Only English fits the
# acoustic model well enough for this.
_HESITATION_VOWEL_BONUS = 1.5
# A recognizer times a hesitation, or the first copy of a repeated word, less exactly than others.
_DISFLUENCY_EXTRA_TOLERANCE_S = 0.15
# Where the low bands are far below their peak, the audio is a breath rather than a hesitation.
_LOW_BAND_COUNT = 3
_MAX_VOICED_ATTENUATION_DB = 12
_BREATH_COST_PER_DB = 0.3
_MAX_BREATH_COST = 4


class AlignmentContext(NamedTuple):
    """The inputs that all alignments of one recording have in common."""

    audio: AudioSignal
    silence: SilenceProfile
    language: Language

    @classmethod
    def from_transcript(
        cls, transcript: Transcript, audio: AudioSignal, silence: SilenceProfile
    ) -> "AlignmentContext":
        """Return the context of `audio` and its `silence`, in the language of `transcript`."""
        word_texts = (word.text for word in transcript.words)
        return cls(audio, silence, resolve_language(transcript.language, word_texts))


@dataclass(frozen=True)
class TimingPrior:
    """How strongly an alignment is held to the given word times.

    Attributes:
        tolerance_s: The seconds by which a word may lie outside its given times at no cost.
        cost_per_s: The cost of a hop for each second that it lies beyond the tolerance.
    """

    tolerance_s: float
    cost_per_s: float


PRECISE_TIMING_PRIOR = TimingPrior(tolerance_s=0.1, cost_per_s=12)
APPROXIMATE_TIMING_PRIOR = TimingPrior(tolerance_s=1.0, cost_per_s=1)


class ForcedAlignment(Struct, frozen=True):
    """The result of aligning words to audio.

    Attributes:
        word_times_s: The start and end of each word, in seconds.
        mean_cost: The mean cost of a hop, not counting the silent hops between the words.
    """

    word_times_s: list[tuple[float, float]]
    mean_cost: float

    def is_reliable(self, language: Language) -> bool:
        """Return whether the cost is low enough to use the times of words spoken in `language`."""
        if language.code == "en":
            return self.mean_cost < _MAX_ENGLISH_MEAN_COST
        return self.mean_cost < _MAX_NON_ENGLISH_MEAN_COST


def align_words_to_audio(
    words: Sequence[Word],
    start_s: float,
    end_s: float,
    context: AlignmentContext,
    prior: TimingPrior,
) -> ForcedAlignment | None:
    """Align `words` to the audio of `context` from `start_s` to `end_s` seconds.

    `prior` sets how far the words may move from their given times. The result is None if the span
    is too short for the words, or longer than _MAX_HOP_COUNT hops.
    """
    audio, silence, language = context
    hops = silence.get_hop_slice(start_s, end_s)
    level_above_threshold_db = silence.level_above_threshold_db[hops]
    if not STATES_PER_PHONE * len(words) < len(level_above_threshold_db) <= _MAX_HOP_COUNT:
        return None

    states = build_state_graph([word.text for word in words], language)
    features = compute_acoustic_features(audio, hops.start, level_above_threshold_db)
    low_band_levels_db = to_decibels(audio.band_power[hops, :_LOW_BAND_COUNT].sum(axis=1))
    scores = _compute_state_scores(states, features, level_above_threshold_db, low_band_levels_db)
    biased_scores = _apply_priors(scores, states, words, hops.start, language, prior)
    path = find_best_path(states, biased_scores)
    if path is None:
        return None

    hop_word_indices = np.array([state.word_index for state in states])[path]
    word_times_s = []
    for word_index in range(len(words)):
        word_hops = hops.start + np.flatnonzero(hop_word_indices == word_index)
        word_times_s.append((get_hop_time(word_hops[0]), get_hop_time(word_hops[-1] + 1)))

    word_mask = hop_word_indices != NO_WORD_INDEX
    first_hop, last_hop = np.flatnonzero(word_mask)[[0, -1]]
    scored_mask = word_mask | (level_above_threshold_db > 0)
    scored_hops = first_hop + np.flatnonzero(scored_mask[first_hop:last_hop])
    mean_cost = -float(scores[path[scored_hops], scored_hops].mean())
    return ForcedAlignment(word_times_s, mean_cost)


def apply_aligned_times(word: Word, start_s: float, end_s: float) -> Word:
    """Return a copy of `word` with the exact times `start_s` and `end_s`, in seconds."""
    return replace(word, start=start_s, end=end_s, estimated=False)


def _compute_state_scores(
    states: Sequence[HmmState],
    features: FloatArray,
    level_above_threshold_db: DecibelArray,
    low_band_levels_db: DecibelArray,
) -> FloatArray:
    """Return the score of each of `states` at each hop, as an array of shape (states, hops).

    The acoustic model's scores for `features` are adjusted by the measured levels of each hop.
    """
    scores = np.maximum(_compute_acoustic_scores(states, features), -_MAX_ACOUSTIC_COST)
    # This falls from 1 to 0 between 1 dB below and 1 dB above the silence threshold.
    silence_weights = np.clip(0.5 - level_above_threshold_db / 2, 0, 1)
    min_silence_scores = -_MAX_MEASURED_SILENCE_COST - _MAX_ACOUSTIC_COST * (1 - silence_weights)
    audible_levels_db = np.clip(level_above_threshold_db, 0, _MAX_AUDIBLE_SILENCE_LEVEL_DB)

    vowel_mask = [state.is_vowel for state in states]
    best_vowel_scores = scores[vowel_mask].max(axis=0, initial=-_MAX_ACOUSTIC_COST)
    attenuation_db = low_band_levels_db.max() - low_band_levels_db
    breath_costs = np.clip(
        _BREATH_COST_PER_DB * (attenuation_db - _MAX_VOICED_ATTENUATION_DB), 0, _MAX_BREATH_COST
    )

    for index, (state, row, is_vowel) in enumerate(zip(states, scores, vowel_mask, strict=True)):
        if state.phone == SILENCE_PHONE:
            np.maximum(row, min_silence_scores, out=row)
            row -= _AUDIBLE_SILENCE_COST_PER_DB * audible_levels_db
        elif state.phone == GARBAGE_PHONE:
            is_outer_gap = index in (LEADING_GARBAGE_STATE_INDEX, len(states) - 1)
            row[:] = -_OUTER_GARBAGE_COST if is_outer_gap else -_INNER_GARBAGE_COST
        elif state.phone == WILDCARD_PHONE:
            row[:] = -_WILDCARD_COST - silence_weights * _SILENT_VOWEL_COST / 2
        else:
            if state.is_hesitation:
                np.maximum(row, best_vowel_scores - _MAX_HESITATION_EXTRA_COST, out=row)
                if is_vowel:
                    row -= breath_costs
            elif state.is_word_onset:
                row -= _WORD_ONSET_COST
            row -= silence_weights * (_SILENT_VOWEL_COST if is_vowel else _SILENT_CONSONANT_COST)
    return scores


def _compute_acoustic_scores(states: Sequence[HmmState], features: FloatArray) -> FloatArray:
    """Return the log likelihood of each of `states` at each hop of `features`.

    The values are relative to the best senone of any phone in `states`, so none is above 0.
    """
    senones_by_phone: dict[str, set[int]] = defaultdict(set)
    for state in states:
        if state.phone != GARBAGE_PHONE:
            senones_by_phone[get_model_phone(state.phone)].update(state.senones)

    model = get_acoustic_model()
    scores_by_senone: dict[int, FloatArray] = {}
    for phone, senones in senones_by_phone.items():
        senones.update(model.get_monophone_senones(phone))
        log_likelihoods = model.compute_log_likelihoods(features, phone, senones)
        scores_by_senone.update(zip(senones, log_likelihoods, strict=True))
    best_scores = np.stack(list(scores_by_senone.values())).max(axis=0)

    state_scores = []
    for state in states:
        senone_scores = [scores_by_senone[senone] for senone in state.senones]
        state_scores.append(reduce(np.maximum, senone_scores) if senone_scores else best_scores)
    return np.asarray(state_scores - best_scores)


def _apply_priors(
    scores: FloatArray,
    states: Sequence[HmmState],
    words: Sequence[Word],
    start_hop_index: int,
    language: Language,
    prior: TimingPrior,
) -> FloatArray:
    """Return a copy of `scores` that favors the given times of `words`, and longer disfluencies.

    `scores` has a row for each of `states`, and a column for each hop from `start_hop_index` on.
    """
    biased_scores = scores.copy()
    if language.code == "en":
        hesitation_vowel_mask = [state.is_hesitation and state.is_vowel for state in states]
        biased_scores[hesitation_vowel_mask] += _HESITATION_VOWEL_BONUS

    state_word_indices = np.array([state.word_index for state in states])
    times_s = (start_hop_index + np.arange(scores.shape[1]) + 0.5) * LEVEL_HOP_S
    repeated_indices = _find_repeated_indices(words, language)
    # A speaker prolongs the word that is then repeated, so its onset may be long.
    repeated_onset_mask = [
        state.is_word_onset and state.word_index in repeated_indices for state in states
    ]
    biased_scores[repeated_onset_mask] += _WORD_ONSET_COST
    for word_index, word in enumerate(words):
        distances_s = np.maximum(word.start - times_s, times_s - word.end) - prior.tolerance_s
        if word_index in repeated_indices or is_hesitation(word.text, language):
            distances_s -= _DISFLUENCY_EXTRA_TOLERANCE_S
        distance_costs = prior.cost_per_s * np.maximum(distances_s, 0)
        biased_scores[state_word_indices == word_index] -= distance_costs
    return biased_scores


def _find_repeated_indices(words: Sequence[Word], language: Language) -> set[int]:
    """Return the indices of the `words` that recur at once, or after hesitations of `language`."""
    indices = [index for index, word in enumerate(words) if not is_hesitation(word.text, language)]
    return {
        index
        for index, next_index in pairwise(indices)
        if normalize_word(words[index].text) == normalize_word(words[next_index].text)
    }
