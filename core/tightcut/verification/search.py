"""Searches for cut edges that leave no filler or stutter audible, and damage no other word.

The search is a generator that transcribes nothing itself. Its caller can therefore transcribe the
candidates of many edit points together.
"""

import re
from collections.abc import Generator, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Indel

from tightcut.cuts.context import CutContext
from tightcut.cuts.cut_points import detect_audible_edges
from tightcut.schema.spans import Span
from tightcut.schema.transcript import Word
from tightcut.text.words import concatenate_normalized_words
from tightcut.verification.candidates import EditPoint, iter_longer_spans, iter_shorter_spans

_MIN_RECOGNIZED_RATIO = 0.6  # Of the letters of a clip, or of a word.
_MAX_REMNANT_LETTERS = 3

# Except for "intact", these are the words that the flag kinds and the summary use.
VerificationOutcome = Literal[
    "intact", "mended", "restored", "doubtful", "unchecked", "heard", "not cut"
]


class Hypothesis(NamedTuple):
    """What the recognizer transcribed for the clip around an edit point.

    Attributes:
        letters: The normalized text of all words but fillers, without spaces.
        has_filler: Whether there is a filler at the edit point.
    """

    letters: str
    has_filler: bool


class VerificationResult(NamedTuple):
    """The decision for one edit point.

    Attributes:
        span: The time to cut, or None if the cut is not made.
        outcome: "mended" if the cut was shortened to save a word, "restored" if it was dropped for
            that, "doubtful" if a cut of the user's damages a word, "heard" if removed words
            remain audible, "not cut" if the cut of a stutter was dropped for that, "unchecked" if
            the recognizer failed, and otherwise "intact".
        affected_words: The damaged words, or the removed words that remain audible.
    """

    span: Span | None
    outcome: VerificationOutcome = "intact"
    affected_words: Sequence[Word] = ()


class _WordRecall(NamedTuple):
    """The ratio of letters that were recognized, for the word on each side of an edit point."""

    before: float
    after: float

    def is_at_least(self, minimum: "_WordRecall") -> bool:
        """Return whether both ratios reach those of `minimum`."""
        return self.before >= minimum.before and self.after >= minimum.after


# Yields a span to cut, or None for no cut, and is sent the transcription of the result.
CutSearch = Generator[Span | None, Hypothesis, VerificationResult]


def search_cut_candidates(
    edit_point: EditPoint, context: CutContext, *, is_thorough: bool
) -> CutSearch:
    """Test the cut of `edit_point`, and then other edges on the frame grid of `context`.

    Unless `is_thorough`, an edge in silence is assumed to damage no word, and a word that is only
    partly recognized is accepted.
    """
    hypothesis = yield from _request_hypothesis(edit_point, edit_point.span)
    if not _is_usable_hypothesis(edit_point, hypothesis):
        return VerificationResult(edit_point.span, "unchecked")

    if edit_point.has_disfluency and _has_remnant(edit_point, hypothesis):
        return (yield from _search_longer_cuts(edit_point, context, hypothesis))

    recall = _compute_word_recall(edit_point, hypothesis)
    if not is_thorough:
        is_start_audible, is_end_audible = detect_audible_edges(context.silence, edit_point.span)
        recall = _WordRecall(
            before=recall.before if is_start_audible else 1,
            after=recall.after if is_end_audible else 1,
        )
    min_recall = 1 if is_thorough else _MIN_RECOGNIZED_RATIO
    if min(recall) >= min_recall:
        return VerificationResult(edit_point.span)
    return (yield from _search_shorter_cuts(edit_point, context, recall))


def _request_hypothesis(
    edit_point: EditPoint, span: Span
) -> Generator[Span, Hypothesis, Hypothesis]:
    """Return the hypothesis for `edit_point` with `span` cut. An unusable one is retried once."""
    hypothesis = yield span
    if _is_usable_hypothesis(edit_point, hypothesis):
        return hypothesis
    # A second attempt usually succeeds, because the clip is then batched with different ones.
    return (yield span)


def _search_longer_cuts(
    edit_point: EditPoint, context: CutContext, first_hypothesis: Hypothesis
) -> CutSearch:
    """Extend the cut until the remnant in `first_hypothesis` is gone, without damaging a word."""
    first_recall = _compute_word_recall(edit_point, first_hypothesis)
    for span in iter_longer_spans(edit_point, context):
        hypothesis = yield from _request_hypothesis(edit_point, span)
        if not _is_usable_hypothesis(edit_point, hypothesis) or _has_remnant(
            edit_point, hypothesis
        ):
            continue
        # A word that the cut does not enter is intact, whatever the recognizer omits.
        enters_before = any(span.start < word.end for word in edit_point.words_before[-1:])
        enters_after = any(word.start < span.end for word in edit_point.words_after[:1])
        min_recall = _WordRecall(
            before=first_recall.before if enters_before else 0,
            after=first_recall.after if enters_after else 0,
        )
        if _compute_word_recall(edit_point, hypothesis).is_at_least(min_recall):
            return VerificationResult(span)
    if _has_audible_disfluency(edit_point, first_hypothesis):
        return _create_audible_result(edit_point, edit_point.span)
    return VerificationResult(edit_point.span)


def _create_audible_result(edit_point: EditPoint, span: Span) -> VerificationResult:
    """Return the result for `edit_point` if the cut `span` leaves its disfluency audible.

    A partial cut of one repeated word gains nothing, so it is dropped unless the user forced it.
    """
    is_single_repeat = edit_point.has_stutter and len(edit_point.removed_words) == 1
    if is_single_repeat and not edit_point.is_forced:
        return VerificationResult(None, "not cut", edit_point.removed_words)
    return VerificationResult(span, "heard", edit_point.removed_words)


def _search_shorter_cuts(
    edit_point: EditPoint, context: CutContext, recall: _WordRecall
) -> CutSearch:
    """Shrink the cut, which has `recall`, until its neighbors are as clear as without it."""
    # The recognizer also makes errors of its own, so the uncut audio is the baseline.
    uncut_hypothesis = yield None
    uncut_recall = _compute_word_recall(edit_point, uncut_hypothesis, is_cut=False)
    is_before_damaged = recall.before < uncut_recall.before
    is_after_damaged = recall.after < uncut_recall.after
    damaged_words: list[Word] = []
    if is_before_damaged:
        damaged_words += edit_point.words_before[-1:]
    if is_after_damaged:
        damaged_words += edit_point.words_after[:1]
    if not damaged_words:
        return VerificationResult(edit_point.span)

    min_recall = _WordRecall(
        before=uncut_recall.before if is_before_damaged else 0,
        after=uncut_recall.after if is_after_damaged else 0,
    )
    for span in iter_shorter_spans(
        edit_point, context, move_start=is_before_damaged, move_end=is_after_damaged
    ):
        hypothesis = yield span
        if not _compute_word_recall(edit_point, hypothesis).is_at_least(min_recall):
            continue
        if _has_audible_disfluency(edit_point, hypothesis):
            return _create_audible_result(edit_point, span)
        return VerificationResult(span, "mended", damaged_words)
    if edit_point.is_forced:
        return VerificationResult(edit_point.span, "doubtful", damaged_words)
    return VerificationResult(None, "restored", damaged_words)


def _is_usable_hypothesis(edit_point: EditPoint, hypothesis: Hypothesis) -> bool:
    """Return whether `hypothesis` is evidence about `edit_point`.

    For a short clip, the recognizer sometimes returns no words, or hallucinated ones.
    """
    if hypothesis.has_filler:
        return True
    expected_letters = _concatenate_letters([*edit_point.words_before, *edit_point.words_after])
    similarity = Indel.normalized_similarity(expected_letters, hypothesis.letters)
    return similarity >= _MIN_RECOGNIZED_RATIO


def _has_audible_disfluency(edit_point: EditPoint, hypothesis: Hypothesis) -> bool:
    """Return whether `hypothesis` still has the filler or the stutter that `edit_point` removes."""
    if edit_point.has_filler and hypothesis.has_filler:
        return True
    if not edit_point.has_stutter or not edit_point.words_after:
        return False
    expected_letters = _concatenate_letters([*edit_point.words_before, *edit_point.words_after])
    repeats = (
        _concatenate_letters([word, edit_point.words_after[0]]) for word in edit_point.removed_words
    )
    return any(
        hypothesis.letters.count(repeat) > expected_letters.count(repeat) for repeat in repeats
    )


def _has_remnant(edit_point: EditPoint, hypothesis: Hypothesis) -> bool:
    """Return whether `hypothesis` has a disfluency, or a short extra word, at `edit_point`.

    The remnant of an "um" may be transcribed as a word such as "I'm", and that of a word as "uh".
    """
    if hypothesis.has_filler or _has_audible_disfluency(edit_point, hypothesis):
        return True
    word_before = _concatenate_letters(edit_point.words_before[-1:])
    word_after = _concatenate_letters(edit_point.words_after[:1])
    if not word_before or not word_after or word_before + word_after in hypothesis.letters:
        return False
    pattern = f"{re.escape(word_before)}.{{1,{_MAX_REMNANT_LETTERS}}}{re.escape(word_after)}"
    return re.search(pattern, hypothesis.letters) is not None


def _compute_word_recall(
    edit_point: EditPoint, hypothesis: Hypothesis, *, is_cut: bool = True
) -> _WordRecall:
    """Return how much of the two words next to `edit_point` is in `hypothesis`.

    If `is_cut` is false, the hypothesis is for audio that still has the removed words.
    """
    letters_before = _concatenate_letters(edit_point.words_before)
    removed_letters = "" if is_cut else _concatenate_letters(edit_point.removed_words)
    letters_after = _concatenate_letters(edit_point.words_after)
    expected_letters = letters_before + removed_letters + letters_after

    is_recognized = np.zeros(len(expected_letters), bool)
    matching_blocks = Indel.opcodes(expected_letters, hypothesis.letters).as_matching_blocks()
    for start_index, _, length in matching_blocks:
        is_recognized[start_index : start_index + length] = True

    before_start_index = len(_concatenate_letters(edit_point.words_before[:-1]))
    after_start_index = len(letters_before) + len(removed_letters)
    after_stop_index = after_start_index + len(_concatenate_letters(edit_point.words_after[:1]))
    return _WordRecall(
        before=_compute_true_ratio(is_recognized[before_start_index : len(letters_before)]),
        after=_compute_true_ratio(is_recognized[after_start_index:after_stop_index]),
    )


def _compute_true_ratio(mask: NDArray[np.bool_]) -> float:
    """Return the ratio of `mask` that is true. It is 1 if `mask` is empty."""
    return float(mask.mean()) if len(mask) > 0 else 1.0


def _concatenate_letters(words: Sequence[Word]) -> str:
    return concatenate_normalized_words(word.text for word in words)
