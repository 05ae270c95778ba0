"""Verifies good and deliberately bad cuts of the example with the real recognizer."""

import pytest
from msgspec.structs import replace

from helpers.common import EXAMPLE_TRANSCRIPT_PATH, EXAMPLE_VIDEO_PATH
from helpers.synthetic_audio import get_removed_duration, make_cut_context, plan_filler_cuts
from tightcut.run.summary import summarize_plan
from tightcut.schema.plan import Cut
from tightcut.schema.settings import TranscriptionSettings
from tightcut.speech.formats.read import read_transcript
from tightcut.verification.verify import verify_edit_points

pytestmark = pytest.mark.slow


@pytest.fixture
def plan():
    """The example, with its fillers cut."""
    words = read_transcript(EXAMPLE_TRANSCRIPT_PATH).words
    return plan_filler_cuts(EXAMPLE_VIDEO_PATH, words, "en")


def verify_plan(plan, *, verify_all):
    """Return the verified `plan`. The words in its manual cuts count as removed by the user."""
    manual_cuts = [cut for cut in plan.cuts if cut.reason == "manual"]
    forced_indices = {
        index
        for index, word in enumerate(plan.words)
        if any(cut.start <= word.middle < cut.end for cut in manual_cuts)
    }
    context = make_cut_context(plan.footage, plan.words)
    return verify_edit_points(plan, context, TranscriptionSettings(), forced_indices, verify_all)


def find_word_index(plan, text):
    """Return the index of the first word of `plan` that is `text` in lower case."""
    return [word.text.lower() for word in plan.words].index(text)


def inject_clipping_cut(plan, reason):
    """Return `plan` with one cut, which removes an um and all of the next word, and that word."""
    word_index = find_word_index(plan, "today")
    filler, word = plan.words[word_index - 1 : word_index + 1]
    cut = Cut(filler.start - 0.1, word.start + 1.1 * (word.end - word.start), reason)
    words = list(plan.words)
    # The word's times are as wrong as the cut, so that the plan counts it as kept.
    words[word_index] = replace(word, start=cut.end, end=cut.end + 0.01)
    return replace(plan, cuts=(cut,), words=tuple(words)), word


def inject_partial_filler_cut(plan, *, is_extendable):
    """Return `plan` with one cut, which removes only the end of an um, and that um.

    Unless `is_extendable`, the previous word is timed so that the cut cannot start earlier.
    """
    filler_index = find_word_index(plan, "workshop.") + 1
    previous_word, filler = plan.words[filler_index - 1 : filler_index + 1]
    cut = Cut(filler.end - 0.04, filler.end + 0.1, "filler")
    words = list(plan.words)
    words[filler_index] = replace(filler, start=cut.start)
    if not is_extendable:
        words[filler_index - 1] = replace(previous_word, start=cut.start - 0.1, end=cut.start)
    return replace(plan, words=tuple(words), cuts=(cut,)), filler


def test_verify_all_with_clean_cuts_changes_nothing(plan):
    verified = verify_plan(plan, verify_all=True)
    assert verified.cuts == plan.cuts
    assert verified.flags == plan.flags
    assert "no word was damaged" in verified.notes[-1]


def test_verify_all_with_clipped_word_shortens_cut(plan):
    harmful_plan, word = inject_clipping_cut(plan, "filler")
    verified = verify_plan(harmful_plan, verify_all=True)
    assert [flag.kind for flag in verified.flags] == ["mended join"]
    removed_s = get_removed_duration(verified, 0, word.end)
    assert 0 < removed_s < get_removed_duration(harmful_plan, 0, word.end)
    assert "1 mended" in verified.notes[-1]


@pytest.mark.parametrize(
    ("reason", "expected_kind"), [("filler", "restored join"), ("manual", "doubtful join")]
)
def test_verify_all_with_irreparable_cut_restores_it_unless_manual(plan, reason, expected_kind):
    harmful_plan, _ = inject_clipping_cut(plan, reason)
    # With the filler at the very end of the cut, no shorter cut removes it.
    cut_end_s = harmful_plan.cuts[0].end
    words = list(harmful_plan.words)
    for index, word in enumerate(words):
        if harmful_plan.cut_at(word.middle):
            words[index] = replace(word, start=cut_end_s - 0.02, end=cut_end_s)

    verified = verify_plan(replace(harmful_plan, words=tuple(words)), verify_all=True)

    assert [flag.kind for flag in verified.flags] == [expected_kind]
    assert verified.cuts == (harmful_plan.cuts if reason == "manual" else ())


def test_verify_all_with_empty_transcriptions_keeps_cuts(plan, monkeypatch):
    def transcribe_nothing(clips, *_):
        return ([] for _ in clips)

    monkeypatch.setattr("tightcut.verification.transcriber.transcribe_clips", transcribe_nothing)
    verified = verify_plan(plan, verify_all=True)
    assert verified.cuts == plan.cuts
    assert "unchecked" in verified.notes[-1]


def test_verify_with_audible_filler_extends_cut(plan):
    partial_plan, filler = inject_partial_filler_cut(plan, is_extendable=True)
    verified = verify_plan(partial_plan, verify_all=False)
    removed_s = get_removed_duration(verified, filler.start, filler.end)
    assert removed_s == pytest.approx(filler.end - filler.start)
    assert verified.flags == plan.flags


def test_verify_with_irremovable_filler_flags_it_and_omits_it_from_summary(plan):
    partial_plan, _ = inject_partial_filler_cut(plan, is_extendable=False)
    verified = verify_plan(partial_plan, verify_all=False)
    assert [flag.kind for flag in verified.flags] == ["still heard"]
    assert summarize_plan(verified, EXAMPLE_VIDEO_PATH, []).cuts == {}
