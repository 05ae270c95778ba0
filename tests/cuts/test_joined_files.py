"""No joined file vanishes from the output unnoticed."""

import pytest

import tightcut as api
from helpers.common import EXAMPLE_TRANSCRIPT_PATH, EXAMPLE_VIDEO_PATH
from helpers.lavfi import write_lavfi_file
from tightcut.cuts.joined_files import protect_joined_files
from tightcut.schema.footage import Footage, Source
from tightcut.schema.plan import Cut, Plan
from tightcut.schema.transcript import Word


def protect_middle_file(duration_s, cut, middle_words=()):
    """Return a plan with `cut`, in which b.mp4 plays for `duration_s` from 10 s, protected."""
    sources = tuple(Source(f"/{name}.mp4") for name in "abc")
    end_s = 10 + duration_s
    plan = Plan(
        footage=Footage(sources, join_times_s=(10, end_s)),
        words=(Word("so", 1, 2), *middle_words, Word("then", end_s + 5, end_s + 6)),
        cuts=(cut,),
    )
    return protect_joined_files(plan, end_s + 10)


@pytest.mark.parametrize(
    ("duration_s", "cut", "expected_cuts"),
    [
        (2, Cut(9, 13, "pause"), (Cut(9, 10, "pause"), Cut(12, 13, "pause"))),
        (2, Cut(0.5, 13, "retake"), (Cut(0.5, 10, "retake"), Cut(12, 13, "retake"))),
        (6, Cut(12, 15, "pause"), ()),
        (600, Cut(11, 609, "pause"), ()),
    ],
)
def test_protect_joined_files_keeps_and_flags_file_without_speech(duration_s, cut, expected_cuts):
    plan = protect_middle_file(duration_s, cut)

    assert plan.cuts == expected_cuts
    assert [flag.note for flag in plan.flags] == ["b.mp4 has no speech, and stays whole."]


def test_protect_joined_files_shortens_waits_in_long_silent_screencast():
    assert protect_middle_file(600, Cut(100, 500, "pause")).cuts == (Cut(100, 500, "pause"),)


def test_protect_joined_files_names_file_that_is_cut_as_retake():
    plan = protect_middle_file(2, Cut(9, 13, "retake"), [Word("then", 10.5, 11)])

    assert plan.cuts == (Cut(9, 13, "retake"),)
    assert plan.notes == ("All of b.mp4 is cut.",)


@pytest.mark.slow
def test_edit_keeps_every_frame_of_joined_logo(tmp_path):
    logo_path = write_lavfi_file(tmp_path / "logo.mp4", "testsrc=s=64x36:r=25:d=2")

    plan = api.edit([EXAMPLE_VIDEO_PATH, logo_path], join=True, transcript=EXAMPLE_TRANSCRIPT_PATH)

    assert plan.cuts[-1].end <= plan.footage.join_times_s[0]
