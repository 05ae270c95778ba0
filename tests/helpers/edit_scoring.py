"""Scores the offline editor against labeled transcripts, for the tests and the benchmarks."""

import json
from collections import Counter
from dataclasses import dataclass

from helpers.edit_cases import parse_labeled_transcript, run_tightening
from helpers.retake_injection import inject_retakes, make_timed_transcript
from tightcut.schema.settings import TighteningSettings
from tightcut.schema.transcript import Transcript, Word
from tightcut.support.ranges import group_sorted_indices

MIN_REMOVED_RATIO = 0.9  # A labeled passage counts as removed if this ratio of its words is.
MAX_SHORT_ERROR_WORDS = 12
MAX_KEPT_TAKE_LOSS_RATIO = 0.1  # The kept take of a retake may lose a stutter.


@dataclass(frozen=True)
class TakeScore:
    """The editor's result on raw takes, in which discarded takes and asides are labeled.

    Attributes:
        passage_count: The number of labeled passages that must be removed.
        removed_count: The number of those that were removed.
        covered_count: The number of those that were removed or flagged.
        wrong_cuts_per_1000: The deletions per 1,000 words that must be kept.
        long_error_count: The number of wrong cuts of more than MAX_SHORT_ERROR_WORDS.
        false_flags_per_1000: The flags on nothing but words that must be kept, per 1,000 words.
    """

    passage_count: int
    removed_count: int
    covered_count: int
    wrong_cuts_per_1000: float
    long_error_count: int
    false_flags_per_1000: float

    @classmethod
    def from_counts(cls, counts):
        """Return the score for `counts`, a sum of results of `count_take_outcomes`."""
        return cls(
            passage_count=counts["passages"],
            removed_count=counts["removed"],
            covered_count=counts["covered"],
            wrong_cuts_per_1000=1000 * counts["wrong_words"] / counts["required_words"],
            long_error_count=counts["long_errors"],
            false_flags_per_1000=1000 * counts["false_flags"] / counts["words"],
        )

    def __str__(self):
        return (
            f"of {self.passage_count}, {self.removed_count} removed and {self.covered_count} "
            f"removed or flagged; in 1,000 words, {self.wrong_cuts_per_1000:.1f} wrongly cut and "
            f"{self.false_flags_per_1000:.1f} false flags; {self.long_error_count} long wrong cuts"
        )


@dataclass(frozen=True)
class WordScore:
    """The `precision` and `recall` of deletions, and the `expected_count` of words to delete."""

    precision: float
    recall: float
    expected_count: int


def find_offline_deletions(transcript):
    """Return the cut reason of each word that the offline editor deletes from `transcript`."""
    return run_tightening(transcript, TighteningSettings(offline=True)).deletions


def score_raw_takes(*directories):
    """Return the TakeScore for the labeled transcripts in `directories`."""
    counts = Counter()
    for directory in directories:
        for path in directory.iterdir():
            transcript, labels = parse_labeled_transcript(path.read_text("utf-8"))
            edit = run_tightening(transcript, TighteningSettings(offline=True))
            counts += count_take_outcomes(edit, labels)
    return TakeScore.from_counts(counts)


def count_take_outcomes(edit, labels):
    """Return a Counter that compares `edit` with the `labels` of `parse_labeled_transcript`."""
    # The label 0 marks a word that must be kept, and None a word that may be kept or deleted.
    word_counts = Counter(labels)
    passage_labels = word_counts.keys() - {0, None}

    def count_passages(word_indices):
        counts = Counter(labels[index] for index in word_indices)
        return sum(
            counts[label] >= MIN_REMOVED_RATIO * word_counts[label] for label in passage_labels
        )

    deleted_indices = set(edit.deletions)
    flags = [set(flag.word_range) - deleted_indices for flag in edit.word_flags]
    wrong_ranges = group_sorted_indices(index for index in deleted_indices if labels[index] == 0)
    return Counter(
        words=len(labels),
        required_words=word_counts[0],
        passages=len(passage_labels),
        removed=count_passages(deleted_indices),
        covered=count_passages(deleted_indices.union(*flags)),
        wrong_words=sum(map(len, wrong_ranges)),
        long_errors=sum(len(word_range) > MAX_SHORT_ERROR_WORDS for word_range in wrong_ranges),
        false_flags=sum({labels[index] for index in flag} == {0} for flag in flags),
    )


def read_labeled_words(path):
    """Return the words of the meeting transcript at `path`, each paired with its label.

    A label is True if the word must be deleted, False if it must be kept, and None for either.
    """
    labeled_words = []
    for fields in json.loads(path.read_text("utf-8"))["words"]:
        label = fields.pop("drop")
        labeled_words.append((Word(**fields), label))
    return labeled_words


def score_labeled_words(directory):
    """Return the WordScore for the meeting transcripts in `directory`."""
    deleted_counts = Counter()
    expected_count = 0
    for path in directory.glob("*.json"):
        words, labels = zip(*read_labeled_words(path), strict=True)
        deletions = find_offline_deletions(Transcript(words=words))
        deleted_counts.update(labels[index] for index in deletions)
        expected_count += labels.count(True)
    correct_count = deleted_counts[True]
    return WordScore(
        precision=correct_count / (correct_count + deleted_counts[False]),
        recall=correct_count / expected_count,
        expected_count=expected_count,
    )


def compute_deleted_ratio(text):
    """Return the ratio of the words of `text` that the offline editor deletes."""
    transcript = make_timed_transcript(text.split())
    return len(find_offline_deletions(transcript)) / len(transcript.words)


def score_injected_retakes(text, seed):
    """Inject retakes into `text` with the given `seed`, and count them by kind.

    Return one Counter of the retakes that were removed, and one of all retakes.
    """
    transcript, retakes = inject_retakes(text, seed)
    deletions = find_offline_deletions(transcript)
    removed_counts = Counter(r.kind for r in retakes if _is_retake_removed(r, deletions))
    return removed_counts, Counter(retake.kind for retake in retakes)


def _is_retake_removed(retake, deletions):
    """Return whether `deletions` has all of the discarded take, and little of the kept take."""
    if not all(index in deletions for index in retake.discarded_indices):
        return False
    lost_count = sum(index in deletions for index in retake.kept_indices)
    return lost_count <= MAX_KEPT_TAKE_LOSS_RATIO * len(retake.kept_indices)
