"""Where the cuts of deleted words are placed, and when they are flagged instead."""

from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.common import make_transcript
from helpers.synthetic_audio import (
    get_remaining_gap,
    get_removed_duration,
    get_removed_indices,
    make_cut_context,
    mux_with_video,
    plan_filler_cuts,
    plan_word_cuts,
    write_synthetic_speech,
)
from tightcut.audio.analysis import load_audio_analysis
from tightcut.cuts.context import CutContext
from tightcut.cuts.placement import create_cut_plan, create_manual_cut
from tightcut.errors import EmptyOutputError
from tightcut.media.footage_tracks import get_footage_frame_times
from tightcut.schema.edit import TranscriptEdit, WordFlag
from tightcut.schema.footage import Footage
from tightcut.schema.plan_file import read_plan, write_plan
from tightcut.schema.settings import CuttingSettings, TranscriptionSettings
from tightcut.schema.transcript import Transcript, Word

DURATIONS_S = st.sampled_from([0, 0.01, 0.1, 0.3, 1.5])
# For each word: its start after the previous word's start, its duration, and whether to delete it.
WORD_SPECS = st.lists(st.tuples(DURATIONS_S, DURATIONS_S, st.booleans()), min_size=1, max_size=12)


@pytest.fixture
def audio_path(tmp_path):
    """The path for a test's synthetic recording."""
    return tmp_path / "talk.wav"


@pytest.fixture(scope="module")
def video_path(tmp_path_factory):
    """A video at 29.97 frames a second, with eight synthetic words."""
    path = tmp_path_factory.mktemp("video") / "talk.wav"
    write_synthetic_speech(path, "0.3 a b 0.2 c 1 d e 0.1 f 2 g h 0.5")
    return mux_with_video(path, "color=gray:s=160x90:r=30000/1001")


def make_words_and_forced_edit(word_specs):
    """Return the words of `word_specs`, plus a last one that is kept, and the edit of them.

    The words may overlap, coincide, or have no duration.
    """
    words = []
    deletions = {}
    start_s = 0
    for index, (interval_s, duration_s, is_deleted) in enumerate(word_specs):
        start_s += interval_s
        words.append(Word("word", start_s, start_s + duration_s))
        if is_deleted:
            deletions[index] = "manual"
    words.append(Word("end", start_s, start_s + 1))
    return tuple(words), TranscriptEdit(deletions, forced_indices=frozenset(deletions))


@given(WORD_SPECS)
def test_create_cut_plan_without_media_removes_exactly_deleted_words(word_specs):
    words, edit = make_words_and_forced_edit(word_specs)
    plan = create_cut_plan(Transcript(words=words), edit)
    assert get_removed_indices(plan) == list(edit.deletions)


@pytest.mark.parametrize("language", ["en", "de"])
def test_create_cut_plan_with_any_word_times_removes_exactly_forced_words(video_path, language):
    analysis = load_audio_analysis(Footage.from_path(video_path), TranscriptionSettings())

    @settings(max_examples=60)
    @given(WORD_SPECS)
    def check_plan(word_specs):
        words, edit = make_words_and_forced_edit(word_specs)
        context = CutContext.from_analysis(analysis, words, CuttingSettings())

        plan = create_cut_plan(Transcript(language=language, words=words), edit, context)

        assert get_removed_indices(plan) == list(edit.deletions)
        assert all(cut.end <= next_cut.start for cut, next_cut in pairwise(plan.cuts))

    check_plan()


def test_create_cut_plan_copies_spellings_flags_and_notes_from_edit():
    edit = TranscriptEdit(
        {1: "filler", 2: "retake"},
        spellings={0: "Hi"},
        notes=("Note.",),
        word_flags=(WordFlag(range(3, 5), "moved", "Look."),),
    )

    plan = create_cut_plan(make_transcript("hy um so there you"), edit)

    assert [cut.reason for cut in plan.cuts] == ["retake"]
    assert plan.words[0].spelling == "Hi"
    assert plan.notes == ("Note.",)
    (flag,) = plan.flags
    assert (flag.start, flag.end) == (plan.words[3].start, plan.words[4].end)


def test_create_cut_plan_with_every_word_deleted_raises_empty_output():
    with pytest.raises(EmptyOutputError):
        create_cut_plan(make_transcript("um uh"), TranscriptEdit({0: "filler", 1: "filler"}))


def test_word_cut_keeps_longer_pause_after_sentence_and_speaker_change(audio_path):
    script = "A: 0.1 one 0.6 um 0.6 two. 0.6 um 0.6 three. 0.6 um 0.6 B: four 0.1"
    words = write_synthetic_speech(audio_path, script)
    kept_words = words[::2]

    plan = plan_filler_cuts(audio_path, words)

    pauses_s = [get_remaining_gap(plan, *word_pair) for word_pair in pairwise(kept_words)]
    assert pauses_s == pytest.approx([0.175, 0.35, 0.525], abs=0.05)
    assert [get_removed_duration(plan, word.start, word.end) for word in kept_words] == [0] * 4


def test_word_cut_with_pause_keep_removes_only_the_word(audio_path):
    words = write_synthetic_speech(audio_path, "2 one 2 um 2 two 2")

    plan = plan_filler_cuts(audio_path, words, pause=None)

    assert [cut.reason for cut in plan.cuts] == ["filler"]
    assert 0.4 <= get_removed_duration(plan) < 0.7


@pytest.mark.parametrize("frame_rate", ["24000/1001", "30000/1001", "60"])
def test_cut_points_after_plan_round_trip_lie_on_frames(tmp_path, audio_path, frame_rate):
    words = write_synthetic_speech(audio_path, "1 one 0.13 um 0.11 two 1.7 three 1")
    path = mux_with_video(audio_path, f"color=s=64x36:r={frame_rate}")

    write_plan(plan_filler_cuts(path, words), tmp_path / "plan.json")
    plan = read_plan(tmp_path / "plan.json")

    frame_times = get_footage_frame_times(plan.footage)
    cut_points_s = [time_s for cut in plan.cuts for time_s in (cut.start, cut.end)]
    frame_indices = [frame_times.find_frame_at_or_after(time_s) for time_s in cut_points_s]
    expected_s = [float(frame_times.get_start_time(index)) for index in frame_indices]
    assert len(cut_points_s) == 8
    assert cut_points_s == pytest.approx(expected_s, abs=1e-6)


@pytest.mark.parametrize(
    ("script", "frame_rate", "expected_note"),
    [
        ("0.1 one um two 0.3 three 0.1", 25, "runs into"),
        ("0.1 one 0.1 um=0.2 0.1 two 0.3 three 1", 1, "no frame"),
    ],
)
@pytest.mark.parametrize(
    ("is_forced", "expected_indices", "expected_kind"),
    [(False, [], "not cut"), (True, [1], "rough join")],
)
def test_unsafe_word_cut_is_flagged_and_made_only_if_forced(
    audio_path, script, frame_rate, expected_note, is_forced, expected_indices, expected_kind
):
    words = write_synthetic_speech(audio_path, script)
    path = mux_with_video(audio_path, f"color=s=64x36:r={frame_rate}")

    plan = plan_filler_cuts(path, words, is_forced=is_forced)

    assert get_removed_indices(plan) == expected_indices
    (flag,) = plan.flags
    assert flag.kind == expected_kind
    assert expected_note in flag.note


def test_filler_overlapping_other_speaker_is_kept_and_flagged(audio_path):
    words = write_synthetic_speech(audio_path, "A: 0.1 one 0.3 um 0.3 two 0.1")
    words.insert(2, Word("yes", 0.9, 1.2, "B"))

    plan = plan_filler_cuts(audio_path, words)

    assert get_removed_indices(plan) == []
    assert "talks over" in plan.flags[0].note


def test_fillers_around_short_word_are_both_cut_in_video(audio_path):
    script = "0.1 one 0.3 um=0.6 0.11 I=0.08 0.11 um=0.3 0.3 two 0.1"
    words = write_synthetic_speech(audio_path, script)

    plan = plan_filler_cuts(mux_with_video(audio_path), words)

    assert get_removed_indices(plan) == [1, 3]
    assert plan.flags == ()


@pytest.mark.parametrize(
    ("reason", "noise_s", "is_noise_cut"),
    [("stutter", 0.3, True), ("stutter", 0.8, False), ("retake", 0.3, False)],
)
def test_word_cut_includes_brief_audio_only_between_copies_of_stutter(
    audio_path, reason, noise_s, is_noise_cut
):
    script = f"0.1 ask 0.1 my=0.2 0.1 noise={noise_s} 0.1 my=0.2 wife 0.1"
    words = write_synthetic_speech(audio_path, script)
    noise = words.pop(2)

    plan = plan_word_cuts(audio_path, words, TranscriptEdit({1: reason}))

    assert get_removed_indices(plan) == [1]
    expected_s = noise_s if is_noise_cut else 0
    assert get_removed_duration(plan, noise.start, noise.end) == pytest.approx(expected_s, abs=0.01)
    assert get_removed_duration(plan, words[2].start, words[2].end) == 0


def test_create_manual_cut_with_context_matches_automatic_cut(audio_path):
    words = write_synthetic_speech(audio_path, "0.1 one 0.4 um 0.4 two 0.1")
    plan = plan_filler_cuts(audio_path, words, filler_text=None)
    (automatic_cut,) = plan_filler_cuts(audio_path, words).cuts

    cut = create_manual_cut(plan, range(1, 2), make_cut_context(plan.footage, words))

    assert (cut.start, cut.end) == (automatic_cut.start, automatic_cut.end)
    assert cut.reason == "manual"


def test_create_manual_cut_without_context_starts_on_word_boundary(audio_path):
    words = write_synthetic_speech(audio_path, "0.1 one 0.4 um 0.4 two 0.1")
    plan = plan_filler_cuts(audio_path, words, filler_text=None)
    assert create_manual_cut(plan, range(1, 2), None).start == words[1].start
