"""Which optional cuts are made, and how the words around the others are spelled."""

import pytest
from msgspec.structs import replace

from helpers.common import EXAMPLE_TRANSCRIPT_PATH, EXAMPLE_VIDEO_PATH, make_transcript
from helpers.synthetic_audio import (
    get_removed_indices,
    mux_with_video,
    plan_word_cuts,
    write_synthetic_speech,
)
from tightcut.cuts.placement import create_cut_plan
from tightcut.cuts.uncut_spellings import revert_spellings_beside_uncut_words
from tightcut.schema.edit import TranscriptEdit
from tightcut.speech.formats.read import read_transcript


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "is_cut"),
    [
        (TranscriptEdit({26: "tightened"}), False),
        (TranscriptEdit({26: "tightened"}, forced_indices=frozenset({26})), True),
        (TranscriptEdit({26: "restart"}), True),
        (TranscriptEdit({26: "tightened", 27: "tightened"}), True),
    ],
    ids=["optional", "forced", "restart", "long"],
)
def test_cut_in_running_speech_is_skipped_only_if_short_and_optional(edit, is_cut):
    words = read_transcript(EXAMPLE_TRANSCRIPT_PATH).words

    plan = plan_word_cuts(EXAMPLE_VIDEO_PATH, words, edit, "en")

    assert get_removed_indices(plan) == (list(edit.deletions) if is_cut else [])
    assert any('such as "one"' in note for note in plan.notes) != is_cut
    assert plan.flags == ()


def test_short_optional_cut_in_silence_is_made_unless_it_leaves_flash(tmp_path):
    audio_path = tmp_path / "talk.wav"
    script = "0.1 one 0.1 like=0.15 0.1 I=0.1 0.1 um 0.3 two 0.1"
    words = write_synthetic_speech(audio_path, script)
    edit = TranscriptEdit({1: "tightened", 3: "filler"})

    audio_plan = plan_word_cuts(audio_path, words, edit)
    video_plan = plan_word_cuts(mux_with_video(audio_path), words, edit)

    assert get_removed_indices(audio_plan) == [1, 3]
    assert get_removed_indices(video_plan) == [3]


@pytest.mark.parametrize(
    ("text", "spellings", "expected"),
    [
        ("done, and but more", {0: "done.", 2: "But"}, ["done,", None, "but", None]),
        ("sea, like github runs", {0: "C++", 2: "GitHub"}, ["C++,", None, "GitHub", None]),
    ],
)
def test_revert_spellings_changes_only_words_beside_uncut_deletion(text, spellings, expected):
    edit = TranscriptEdit({1: "tightened"}, spellings=spellings)
    cut_plan = create_cut_plan(make_transcript(text), edit)

    uncut_plan = revert_spellings_beside_uncut_words(replace(cut_plan, cuts=()), [1])

    assert [word.spelling for word in uncut_plan.words] == expected
    assert revert_spellings_beside_uncut_words(cut_plan, [1]) == cut_plan
