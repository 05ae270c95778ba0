"""Fits the retake model, and prints how the offline editor does on speakers that it has not seen.

    python -m benchmarks.fit_retakes

It needs ../shared, and overwrites core/tightcut/tighten/retakes/model.json.

Each speaker is scored with a model that was fitted without that speaker. The thresholds of that
model come from an inner cross-validation, which leaves out each of the remaining speakers in turn.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import NamedTuple

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.support.paths import REPOSITORY_ROOT
from benchmarks.support.retake_corpus import Recording, iter_training_recordings, read_real_takes
from benchmarks.support.retake_training import Examples, concatenate_examples, fit_network
from helpers.edit_scoring import TakeScore, count_take_outcomes
from tightcut.text.synonyms import load_synonyms
from tightcut.tighten.offline.detector import detect_basic_disfluencies, detect_disfluencies
from tightcut.tighten.retakes.arrays import compute_prefix_sums, count_in_ranges
from tightcut.tighten.retakes.classifier import MODEL_FILE_NAME, CandidateContext, RetakeModel
from tightcut.tighten.retakes.features import CandidateSet, Features
from tightcut.tighten.retakes.selection import remove_abandoned_takes
from tightcut.tighten.retakes.vetoes import find_vetoed_candidates
from tightcut.tighten.tokens import TokenizedTranscript

MODEL_PATH = REPOSITORY_ROOT / "core/tightcut/tighten/retakes" / MODEL_FILE_NAME
HIDDEN_UNIT_COUNT = 12
ENSEMBLE_SIZE = 3
# The test cases come in pairs that differ in one detail, which the full noise would hide.
TEST_CASE_NOISE_SCALE = 0.3

# The rewards of a candidate, in log odds.
TAKE_REWARD = 25  # For each discarded take that it covers.
SPLIT_TAKE_PENALTY = 4  # For each of its ends that lies inside a discarded take.
WRONG_CUT_PENALTY = 4  # If it has required words. Each of those adds 1, up to the next limit.
MAX_PENALIZED_WORDS = 8
MAX_REWARDED_WRONG_WORDS = 2  # The labels can be off by this much.

# The lowest thresholds are chosen that stay within these limits, and cause no long wrong cut.
CUT_THRESHOLDS = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
SUGGESTION_THRESHOLDS = (0.05, 0.1, 0.2)
MAX_WRONG_CUTS_PER_1000 = 4
MAX_FALSE_FLAGS_PER_1000 = 4


class TrainingItem(NamedTuple):
    """The `candidates` of a recording by `speaker`, and their `examples` without any inputs."""

    speaker: str
    is_test_case: bool
    candidates: CandidateSet
    examples: Examples


def create_training_item(recording: Recording) -> TrainingItem:
    """Return the candidates that the offline editor scores in `recording`, with their rewards."""
    transcript = TokenizedTranscript(recording.transcript, load_synonyms())
    disfluencies = detect_basic_disfluencies(transcript)
    _, tokens = remove_abandoned_takes(transcript, disfluencies.get_editable_tokens())
    candidates = CandidateSet(transcript, tokens)
    starts = candidates.starts
    restarts = candidates.restarts

    labels = [recording.labels[token.index] for token in tokens]
    wrong_counts = count_in_ranges(np.array([label == 0 for label in labels]), starts, restarts)
    take_numbers = np.array([label or 0 for label in labels])
    take_fractions = (take_numbers > 0) / np.bincount(take_numbers)[take_numbers]
    fraction_sums = compute_prefix_sums(take_fractions)
    take_counts = fraction_sums[restarts] - fraction_sums[starts]
    is_inside_take = np.pad((np.diff(take_numbers) == 0) & (take_numbers[1:] > 0), 1)
    rewards = (
        TAKE_REWARD * take_counts * (wrong_counts <= MAX_REWARDED_WRONG_WORDS)
        - (WRONG_CUT_PENALTY + wrong_counts.clip(max=MAX_PENALIZED_WORDS)) * (wrong_counts > 0)
        - SPLIT_TAKE_PENALTY * is_inside_take[[starts, restarts]].sum(axis=0)
    )
    examples = Examples(
        inputs=np.empty((len(starts), 0)),
        starts=starts,
        restarts=restarts,
        rewards=rewards,
        margins=np.log1p(wrong_counts),
        weights=np.full(len(starts), float(recording.weight)),
        noise_scales=np.full(len(starts), TEST_CASE_NOISE_SCALE if recording.is_test_case else 1.0),
    )
    return TrainingItem(recording.speaker, recording.is_test_case, candidates, examples)


@cache
def load_training_items() -> list[TrainingItem]:
    """Return the complete training set."""
    return list(map(create_training_item, iter_training_recordings()))


def attach_inputs(examples: Examples, features: Features) -> Examples:
    """Return `examples` with `features` as their inputs."""
    return examples._replace(inputs=np.column_stack(list(features.values())))


@cache
def fit_model(excluded_speakers: frozenset[str]) -> RetakeModel:
    """Return a model that is fitted without `excluded_speakers`, with placeholder thresholds."""
    items = [item for item in load_training_items() if item.speaker not in excluded_speakers]
    recordings = [attach_inputs(item.examples, item.candidates.features) for item in items]
    feature_names = list(items[0].candidates.features)
    first_network = fit_network(concatenate_examples(recordings), feature_names, 0)

    recordings = []
    for item in items:
        context = CandidateContext(item.candidates, first_network)
        examples = attach_inputs(item.examples, context.features)
        # A veto keeps the test cases of deliberate repetition. Learning to reject them as well
        # would make the network miss real retakes.
        is_vetoed = find_vetoed_candidates(item.candidates, context, context.probabilities)
        is_decided = is_vetoed & (examples.rewards < 0) & item.is_test_case
        recordings.append(Examples(*(array[~is_decided] for array in examples)))
    second_network = fit_network(
        concatenate_examples(recordings), list(context.features), HIDDEN_UNIT_COUNT, ENSEMBLE_SIZE
    )
    return RetakeModel(first_network, second_network, CUT_THRESHOLDS[0], SUGGESTION_THRESHOLDS[0])


@cache
def load_real_takes() -> list[tuple[Recording, TokenizedTranscript]]:
    """Return each recording of real takes with its tokens."""
    return [
        (recording, TokenizedTranscript(recording.transcript, load_synonyms()))
        for recording in read_real_takes()
    ]


def score_speaker(speaker: str, model: RetakeModel) -> Counter[str]:
    """Return the outcomes of the whole offline editor with `model` on the takes of `speaker`."""
    counts = Counter[str]()
    for recording, transcript in load_real_takes():
        if recording.speaker == speaker:
            edit = detect_disfluencies(transcript, model=model).to_edit()
            counts += count_take_outcomes(edit, recording.labels)
    return counts


def fit_calibrated_model(
    speakers: Collection[str], excluded_speakers: Iterable[str]
) -> RetakeModel:
    """Return the model without `excluded_speakers`, with thresholds that suit the other ones."""
    excluded = frozenset(excluded_speakers)

    def cross_validate(**thresholds: float) -> TakeScore:
        counts = Counter[str]()
        for speaker in sorted(set(speakers) - excluded):
            model = msgspec.structs.replace(fit_model(excluded | {speaker}), **thresholds)
            counts += score_speaker(speaker, model)
        return TakeScore.from_counts(counts)

    for cut_threshold in CUT_THRESHOLDS:
        score = cross_validate(cut_threshold=cut_threshold)
        if score.wrong_cuts_per_1000 <= MAX_WRONG_CUTS_PER_1000 and not score.long_error_count:
            break
    for suggestion_threshold in SUGGESTION_THRESHOLDS:
        thresholds = {"cut_threshold": cut_threshold, "suggestion_threshold": suggestion_threshold}
        if cross_validate(**thresholds).false_flags_per_1000 <= MAX_FALSE_FLAGS_PER_1000:
            break
    return msgspec.structs.replace(fit_model(excluded), **thresholds)


def main() -> None:
    """Print the nested cross-validation, and write the model that is fitted on all speakers."""
    speakers: Sequence[str] = sorted({recording.speaker for recording, _ in load_real_takes()})
    total_counts = Counter[str]()
    for speaker in speakers:
        model = fit_calibrated_model(speakers, [speaker])
        counts = score_speaker(speaker, model)
        total_counts += counts
        print(f"{speaker}, threshold {model.cut_threshold}: {TakeScore.from_counts(counts)}")
    print(f"All speakers: {TakeScore.from_counts(total_counts)}")

    model = fit_calibrated_model(speakers, [])
    MODEL_PATH.write_bytes(msgspec.json.encode(model) + b"\n")
    print(f"Wrote {MODEL_PATH.name}, threshold {model.cut_threshold}.")


if __name__ == "__main__":
    with threadpool_limits(1):  # The matrices are small, and the result is then reproducible.
        main()
