"""Drives the search with scripted transcriptions, so no model is needed."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from tightcut.audio.silence import SilenceProfile
from tightcut.audio.spectra import LEVEL_HOP_S
from tightcut.cuts.frame_grid import FrameGrid
from tightcut.schema.plan import Cut
from tightcut.schema.spans import Span
from tightcut.schema.transcript import Word
from tightcut.verification.candidates import EditPoint, is_uncertain_cut
from tightcut.verification.search import (
    Hypothesis,
    VerificationResult,
    search_cut_candidates,
)

DURATION_S = 3
FRAME_RATE = 50

WE = Word("We", 0.0, 0.4)
BUILD = Word("build", 0.4, 1.0)
UM = Word("um", 1.0, 1.6)
HOUSES = Word("houses", 1.6, 2.2)
TODAY = Word("today.", 2.2, 2.6)
EDIT_POINT = EditPoint(
    cuts=[Cut(UM.start, UM.end, "filler")],
    words_before=[WE, BUILD],
    removed_words=[UM],
    words_after=[HOUSES, TODAY],
    has_filler=True,
    is_forced=False,
)
FIRST_COPY = Word("houses", UM.start, UM.end)
STUTTER_POINT = replace(
    EDIT_POINT,
    cuts=[Cut(UM.start, UM.end, "stutter")],
    removed_words=[FIRST_COPY],
    has_filler=False,
)

PLANNED = EDIT_POINT.span
UNCUT = None
LONGER = Span(0.96, 1.64)
LONGEST = Span(0.88, 1.72)
EARLIER_END = Span(1.0, 1.54)
EARLIEST_END = Span(1.0, 1.46)

CORRECT = Hypothesis("webuildhousestoday", has_filler=False)
EMPTY = Hypothesis("", has_filler=False)
WITH_FILLER = Hypothesis("webuildhousestoday", has_filler=True)
WITH_EXTRA_WORD = Hypothesis("webuildimhousestoday", has_filler=False)
WITH_REPEAT = Hypothesis("webuildhouseshousestoday", has_filler=False)
LEFT_CLIPPED = Hypothesis("webuhousestoday", has_filler=False)
RIGHT_CLIPPED = Hypothesis("webuildestoday", has_filler=False)
BOTH_CLIPPED = Hypothesis("webuestoday", has_filler=False)
ONE_LETTER_MISSING = Hypothesis("webuildousestoday", has_filler=False)

# Each case lists the spans that the search must request, with their transcriptions, and its result.
DEFAULT_CASES = {
    "correct": ([(PLANNED, CORRECT)], VerificationResult(PLANNED)),
    "one letter missing": ([(PLANNED, ONE_LETTER_MISSING)], VerificationResult(PLANNED)),
    "recognizer fails once": ([(PLANNED, EMPTY), (PLANNED, CORRECT)], VerificationResult(PLANNED)),
    "recognizer fails twice": (
        [(PLANNED, EMPTY), (PLANNED, EMPTY)],
        VerificationResult(PLANNED, "unchecked"),
    ),
    "longer cut removes filler": (
        [(PLANNED, WITH_FILLER), (LONGER, CORRECT)],
        VerificationResult(LONGER),
    ),
    "longest cut removes extra word": (
        [(PLANNED, WITH_EXTRA_WORD), (LONGER, WITH_EXTRA_WORD), (LONGEST, CORRECT)],
        VerificationResult(LONGEST),
    ),
    "filler remains": (
        [(PLANNED, WITH_FILLER), (LONGER, WITH_FILLER), (LONGEST, WITH_FILLER)],
        VerificationResult(PLANNED, "heard", [UM]),
    ),
    "longer cuts damage a word": (
        [(PLANNED, WITH_FILLER), (LONGER, LEFT_CLIPPED), (LONGEST, RIGHT_CLIPPED)],
        VerificationResult(PLANNED, "heard", [UM]),
    ),
    "recognizer fails once on a longer cut": (
        [(PLANNED, WITH_FILLER), (LONGER, EMPTY), (LONGER, CORRECT)],
        VerificationResult(LONGER),
    ),
    "extra word remains": (
        [(PLANNED, WITH_EXTRA_WORD), (LONGER, WITH_EXTRA_WORD), (LONGEST, WITH_EXTRA_WORD)],
        VerificationResult(PLANNED),
    ),
    "same error without the cut": (
        [(PLANNED, RIGHT_CLIPPED), (UNCUT, RIGHT_CLIPPED)],
        VerificationResult(PLANNED),
    ),
    "later start saves left word": (
        [(PLANNED, LEFT_CLIPPED), (UNCUT, WITH_FILLER), (Span(1.06, 1.6), CORRECT)],
        VerificationResult(Span(1.06, 1.6), "mended", [BUILD]),
    ),
    "earliest end saves right word": (
        [
            (PLANNED, RIGHT_CLIPPED),
            (UNCUT, WITH_FILLER),
            (EARLIER_END, ONE_LETTER_MISSING),
            (EARLIEST_END, CORRECT),
        ],
        VerificationResult(EARLIEST_END, "mended", [HOUSES]),
    ),
    "both edges move": (
        [(PLANNED, BOTH_CLIPPED), (UNCUT, WITH_FILLER), (Span(1.06, 1.54), CORRECT)],
        VerificationResult(Span(1.06, 1.54), "mended", [BUILD, HOUSES]),
    ),
    "shorter cut exposes filler": (
        [(PLANNED, RIGHT_CLIPPED), (UNCUT, WITH_FILLER), (EARLIER_END, WITH_FILLER)],
        VerificationResult(EARLIER_END, "heard", [UM]),
    ),
}


@dataclass
class StubCutContext:
    """The attributes of a CutContext that the search reads."""

    grid: FrameGrid
    silence: SilenceProfile


def make_context(*, is_silent=False, dip_times_s=()):
    """Return a context with a constant level, except for a dip at each of `dip_times_s`."""
    levels_db = np.full(round(DURATION_S / LEVEL_HOP_S), -20 if is_silent else 20, np.float32)
    levels_db[[round(time_s / LEVEL_HOP_S) for time_s in dip_times_s]] -= 10
    return StubCutContext(
        grid=FrameGrid(np.arange(DURATION_S * FRAME_RATE + 1) / FRAME_RATE, has_video=True),
        silence=SilenceProfile(levels_db, levels_db, speech_level_db=20),
    )


def run_search(steps, edit_point=EDIT_POINT, *, is_thorough=False, **context_options):
    """Assert that the search requests exactly the spans of `steps`, and return its result."""
    context = make_context(**context_options)
    search = search_cut_candidates(edit_point, context, is_thorough=is_thorough)
    previous_hypothesis = None
    for expected_span, hypothesis in steps:
        assert search.send(previous_hypothesis) == expected_span
        previous_hypothesis = hypothesis
    with pytest.raises(StopIteration) as stop:
        search.send(previous_hypothesis)
    return stop.value.value


@pytest.mark.parametrize(("steps", "expected"), DEFAULT_CASES.values(), ids=DEFAULT_CASES)
def test_search_with_audible_edges_requests_expected_spans(steps, expected):
    assert run_search(steps) == expected


@pytest.mark.parametrize(
    ("is_forced", "expected"),
    [
        (False, VerificationResult(None, "restored", [HOUSES])),
        (True, VerificationResult(PLANNED, "doubtful", [HOUSES])),
    ],
)
def test_search_with_irreparable_cut_restores_it_unless_forced(is_forced, expected):
    steps = [
        (PLANNED, RIGHT_CLIPPED),
        (UNCUT, WITH_FILLER),
        (EARLIER_END, RIGHT_CLIPPED),
        (EARLIEST_END, RIGHT_CLIPPED),
    ]
    assert run_search(steps, replace(EDIT_POINT, is_forced=is_forced)) == expected


def test_search_with_silent_edges_ignores_missing_letters():
    assert run_search([(PLANNED, RIGHT_CLIPPED)], is_silent=True) == VerificationResult(PLANNED)


def test_thorough_search_with_silent_edges_repairs_one_missing_letter():
    steps = [(PLANNED, ONE_LETTER_MISSING), (UNCUT, WITH_FILLER), (EARLIER_END, CORRECT)]
    result = run_search(steps, is_silent=True, is_thorough=True)
    assert result == VerificationResult(EARLIER_END, "mended", [HOUSES])


def test_search_of_cut_without_filler_does_not_extend_it():
    edit_point = replace(EDIT_POINT, has_filler=False)
    assert run_search([(PLANNED, WITH_FILLER)], edit_point) == VerificationResult(PLANNED)


def test_search_with_gaps_extends_cut_only_over_audible_ones():
    span = Span(1.2, 1.4)
    edit_point = replace(EDIT_POINT, cuts=[Cut(span.start, span.end, "filler")])
    span_with_breaths = Span(1.0, 1.6)

    audible_result = run_search([(span, WITH_FILLER), (span_with_breaths, CORRECT)], edit_point)
    silent_result = run_search([(span, WITH_FILLER)], edit_point, is_silent=True)

    assert audible_result == VerificationResult(span_with_breaths)
    assert silent_result == VerificationResult(span, "heard", [UM])


def test_search_without_preceding_words_extends_only_the_end():
    edit_point = replace(EDIT_POINT, words_before=[])
    steps = [
        (PLANNED, Hypothesis("housestoday", has_filler=True)),
        (Span(1.0, 1.64), Hypothesis("housestoday", has_filler=False)),
    ]
    assert run_search(steps, edit_point) == VerificationResult(Span(1.0, 1.64))


def test_search_never_extends_edge_at_dip_into_word():
    steps = [(PLANNED, WITH_FILLER), (Span(1.0, 1.64), WITH_FILLER), (Span(1.0, 1.72), WITH_FILLER)]
    assert run_search(steps, dip_times_s=[1.0]) == VerificationResult(PLANNED, "heard", [UM])


@pytest.mark.parametrize(
    ("context_options", "expected"),
    [
        ({}, True),
        ({"dip_times_s": [1.0]}, True),
        ({"dip_times_s": [1.0, 1.6]}, False),
        ({"is_silent": True}, False),
    ],
)
@pytest.mark.parametrize("edit_point", [EDIT_POINT, STUTTER_POINT])
def test_is_uncertain_cut_needs_edge_in_continuous_speech(edit_point, context_options, expected):
    assert is_uncertain_cut(edit_point, make_context(**context_options)) == expected


def test_search_with_audible_repeat_extends_cut():
    steps = [(PLANNED, WITH_REPEAT), (Span(0.9, 1.7), CORRECT)]
    assert run_search(steps, STUTTER_POINT) == VerificationResult(Span(0.9, 1.7))


def test_search_with_repeat_in_kept_words_accepts_cut():
    edit_point = replace(STUTTER_POINT, words_after=[HOUSES, HOUSES, TODAY])
    assert run_search([(PLANNED, WITH_REPEAT)], edit_point) == VerificationResult(PLANNED)


@pytest.mark.parametrize(
    ("is_forced", "expected_span", "expected_outcome"),
    [(False, None, "not cut"), (True, PLANNED, "heard")],
)
def test_search_with_irremovable_repeat_drops_cut_unless_forced(
    is_forced, expected_span, expected_outcome
):
    steps = [(span, WITH_REPEAT) for span in (PLANNED, Span(0.9, 1.7), Span(0.78, 1.82))]
    result = run_search(steps, replace(STUTTER_POINT, is_forced=is_forced))
    assert result == VerificationResult(expected_span, expected_outcome, [FIRST_COPY])
