"""Tests of the offline editor. In a marked text, the [bracketed] words must be deleted.

benchmarks/fit_retakes.py fits the retake model on the case files, the "real" and "creators" takes,
half of the meetings and two other podcasts. The rules were developed on all of the data here. So
these tests detect regressions, but they overstate the accuracy on new recordings.
"""

import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.common import REPOSITORY_ROOT, make_transcript, require_shared_path
from helpers.edit_cases import assert_edit, get_flag_kinds, run_tightening
from helpers.edit_scoring import (
    compute_deleted_ratio,
    score_injected_retakes,
    score_labeled_words,
    score_raw_takes,
)
from helpers.synthetic_text import generate_sentences
from tightcut.schema.settings import TighteningSettings
from tightcut.text.synonyms import load_synonyms
from tightcut.tighten.offline.repeats import find_repeats
from tightcut.tighten.tokens import TokenizedTranscript

CASES_DIRECTORY = Path(__file__).parent / "cases"
FUZZ_WORDS = "I the the we um no, wait, sorry. shed shed. Shed build ten six con- … — 我 。 again."
FUZZ_VOCABULARY = [*FUZZ_WORDS.split(), "Let me say that again."]


def read_case_lines(file_name):
    """Return the lines of the case file `file_name`, without its header line."""
    return (CASES_DIRECTORY / file_name).read_text("utf-8").splitlines()[1:]


def read_case_pairs(file_name):
    """Return the two columns of each line of the case file `file_name`."""
    return [line.split(" | ", 1) for line in read_case_lines(file_name)]


@pytest.mark.parametrize(("reason", "marked_text"), read_case_pairs("cut.txt"))
def test_offline_edit_deletes_disfluency_with_its_reason(reason, marked_text):
    edit = assert_edit(marked_text)
    assert set(edit.deletions.values()) == {reason}


@pytest.mark.parametrize("text", read_case_lines("kept.txt"))
def test_offline_edit_of_fluent_speech_deletes_nothing(text):
    assert_edit(text)


@pytest.mark.parametrize(("language", "marked_text"), read_case_pairs("languages.txt"))
def test_offline_edit_in_other_language_deletes_marked_words(language, marked_text):
    assert_edit(marked_text, language)


@pytest.mark.parametrize(("language", "marked_text"), read_case_pairs("stutters.txt"))
def test_offline_edit_deletes_stutter_and_keeps_fluent_double(language, marked_text):
    assert_edit(marked_text, language)


def test_offline_edit_without_language_deletes_stutter_of_guessed_language():
    assert_edit("Myślę, że idziemy [do] do domu, bo w domu jest obiad i kawa.", language=None)


@pytest.mark.parametrize(
    "marked_text",
    ["[Ähm,] wir treffen uns um drei", "[Hã,] eu tenho um carro e não uma casa", "[um] it is fine"],
)
def test_offline_edit_without_language_uses_fillers_of_guessed_language(marked_text):
    assert_edit(marked_text, language=None)


@pytest.mark.parametrize(
    ("text_without_pause", "marked_text_with_pause"),
    [
        ("This is the end. This is the end.", "[This is the end.] ~ This is the end."),
        (
            "We left the party early for dinner. We left the party I think.",
            "We left the party early for dinner. [We left the party] ~ I drove home.",
        ),
    ],
)
def test_short_repeat_is_deleted_only_with_a_pause(text_without_pause, marked_text_with_pause):
    assert_edit(text_without_pause)
    assert_edit(marked_text_with_pause)


def test_takes_with_different_facts_are_kept_and_flagged():
    edit = assert_edit(
        "The small plan costs ten dollars a month. ~ The small plan costs nine dollars a month."
    )
    assert get_flag_kinds(edit) == {"possible retake"}


def test_recognizer_loop_is_kept_and_flagged():
    loop = "Thanks for watching this video. " * 9
    edit = assert_edit(f"Hello. {loop}Bye.")
    assert get_flag_kinds(edit) == {"loop"}


def test_many_takes_with_pauses_are_deleted_except_the_last():
    take = "Thanks for watching this video. ~ "
    assert_edit(f"[{take * 7}]{take}Bye.")


@pytest.mark.parametrize("sentences_per_take", [1, 12, 40])
def test_repeated_take_of_any_length_is_deleted(sentences_per_take):
    sentences = generate_sentences(120)
    takes = [
        " ".join(sentences[index : index + sentences_per_take])
        for index in range(0, len(sentences), sentences_per_take)
    ]
    assert_edit(" ".join(f"[{take}] {take}" for take in takes))


def test_retake_with_user_synonym_is_deleted(tmp_path):
    synonyms_path = tmp_path / "words.txt"
    synonyms_path.write_text("plinth, pedestal\n")
    assert_edit("Set the vase on the plinth. Set the vase on the pedestal.")
    assert_edit(
        "[Set the vase on the plinth.] Set the vase on the pedestal.", synonyms=synonyms_path
    )


def test_style_selects_whether_corrections_and_discourse_markers_are_deleted():
    assert_edit("[Um,] it is, you know, ten, no wait, six feet.", style="light")
    assert_edit("[Um,] it is, you know, [ten, no wait,] six feet.")
    assert_edit("[Um,] it is, [you know, ten, no wait,] six feet, and you know it.", style="tight")


@given(st.lists(st.sampled_from(FUZZ_VOCABULARY), max_size=60))
def test_offline_edit_of_arbitrary_words_has_valid_indices_and_reasons(words):
    transcript = make_transcript(" ".join(words))
    edit = run_tightening(transcript, TighteningSettings(offline=True))
    word_indices = set(range(len(transcript.words)))
    assert edit.deletions.keys() <= word_indices
    assert set(edit.deletions.values()) <= {"filler", "stutter", "restart", "retake"}
    for flag in edit.word_flags:
        assert len(flag.word_range) > 0
        assert word_indices.issuperset(flag.word_range)


def test_offline_edit_imports_no_heavy_library():
    code = """
import sys
from helpers.common import make_transcript
from helpers.edit_cases import run_tightening
from tightcut.schema.settings import TighteningSettings
from tightcut.text.synonyms import load_synonyms
from tightcut.tighten.offline.repeats import find_repeats
from tightcut.tighten.tokens import TokenizedTranscript

run_tightening(make_transcript("Um, the the end."), TighteningSettings())
print(*{"numba", "openai", "nltk"} & sys.modules.keys())
"""
    process = subprocess.run(
        [sys.executable, "-c", code], cwd=REPOSITORY_ROOT / "tests", capture_output=True, check=True
    )
    assert process.stdout.strip() == b""


# Where a comment gives the measured value, the limit is just short of it.


def test_offline_edit_of_bundled_takes_reaches_accuracy_floor():
    score = score_raw_takes(CASES_DIRECTORY / "takes")
    assert score.removed_count / score.passage_count >= 0.9  # 20 of 22
    assert score.wrong_cuts_per_1000 <= 0.5  # 0


@pytest.mark.slow
def test_offline_edit_of_real_takes_reaches_accuracy_floor():
    directories = [require_shared_path(f"cases/takes/{name}") for name in ("real", "creators")]
    score = score_raw_takes(*directories)
    assert score.removed_count / score.passage_count >= 0.78
    assert score.covered_count / score.passage_count >= 0.88
    assert score.wrong_cuts_per_1000 <= 5
    assert score.long_error_count == 0
    assert score.false_flags_per_1000 <= 5


def test_offline_edit_of_written_takes_keeps_deliberate_repetition():
    score = score_raw_takes(require_shared_path("cases/takes/written"))
    assert score.wrong_cuts_per_1000 <= 25


def test_offline_edit_of_interviews_makes_almost_no_wrong_cuts():
    score = score_raw_takes(require_shared_path("cases/takes/off-air"))
    assert score.wrong_cuts_per_1000 <= 0.5


@pytest.mark.parametrize(
    ("episode", "max_deleted_ratio"),
    [
        ("10", 0.003),  # 0.0019
        ("21", 0.001),  # 0.0008
        ("26", 0.0015),  # 0.0011
    ],
)
def test_offline_edit_of_fluent_podcast_deletes_few_words(episode, max_deleted_ratio):
    text = require_shared_path(f"data/text/podcasts/{episode}.clean.txt").read_text("utf-8")
    assert compute_deleted_ratio(text) < max_deleted_ratio


@pytest.mark.parametrize(
    ("episode", "min_removed_ratio"),
    [
        ("10", 0.95),  # 64 of 66
        ("21", 0.96),  # 106 of 110
        ("26", 0.92),  # 164 of 172
    ],
)
def test_offline_edit_of_podcast_removes_injected_retakes(episode, min_removed_ratio):
    text = require_shared_path(f"data/text/podcasts/{episode}.clean.txt").read_text("utf-8")
    removed_counts, injected_counts = score_injected_retakes(text, seed=episode)
    assert injected_counts.total() > 55
    assert removed_counts.total() / injected_counts.total() >= min_removed_ratio


@pytest.mark.slow
def test_offline_edit_of_labeled_meetings_reaches_precision_and_recall_floors():
    score = score_labeled_words(require_shared_path("data/text/meetings"))
    assert score.expected_count > 2900
    assert score.precision >= 0.97  # 0.979
    assert score.recall >= 0.7  # 0.705


def test_find_repeats_keeps_most_of_phrase_repeated_600_times():
    transcript = TokenizedTranscript(make_transcript("in peace " * 600), load_synonyms(None))
    repeats = find_repeats(transcript, transcript.tokens)
    assert sum(map(len, repeats)) < len(transcript.tokens) / 4
