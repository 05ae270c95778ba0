"""Reads the labeled recordings on which the retake model is fitted."""

import random
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from benchmarks.support.paths import DATA_DIRECTORY, REPOSITORY_ROOT, SHARED_DIRECTORY
from helpers.edit_cases import parse_labeled_transcript, parse_marked_transcript
from helpers.edit_scoring import read_labeled_words
from helpers.retake_injection import inject_retakes, make_timed_transcript
from tightcut.schema.transcript import Transcript, Word
from tightcut.text.words import is_sentence_end, remove_punctuation

CASES_DIRECTORY = REPOSITORY_ROOT / "tests" / "tighten" / "cases"
# The other meetings and podcasts are left out, as test sets.
MEETING_NAMES = ("ES2002b", "IS1003b", "TS3005b")
PODCAST_NAMES = ("4", "32")

# The weight of each kind of recording in the loss. Real takes have 1.
UNPUNCTUATED_WEIGHT = 0.5
UNLISTED_LANGUAGE_WEIGHT = 0.3
MEETING_WEIGHT = 0.2
UNLABELED_MEETING_WEIGHT = 0.05
FLUENT_PODCAST_WEIGHT = 0.2
INJECTED_PODCAST_WEIGHT = 0.05
TEST_CASE_WEIGHT = 2

UNLISTED_LANGUAGE = "sw"  # Any language without word lists.
INJECTED_WORD_COUNT = 4000
SENTENCE_PAUSES_S = (0, 0, 0.5, 0.7, 1, 1.5, 2, 3, 5)
INNER_PAUSES_S = (0.5, 0.7, 1, 1.5, 2.5)
COMMA_PAUSE_PROBABILITY = 0.25
WORD_PAUSE_PROBABILITY = 0.03

# For each word: 0 if it must be kept, the number of its discarded take, or None for either.
type Labels = Sequence[int | None]


class Recording(NamedTuple):
    """A `transcript` with its `labels`, and its `weight` in the fit.

    The `speaker` is empty unless the recording holds real takes, and so is held out in turn.
    """

    transcript: Transcript
    labels: Labels
    weight: float = 1
    speaker: str = ""
    is_test_case: bool = False


def read_real_takes() -> list[Recording]:
    """Return the raw takes of real speakers."""
    recordings = []
    for set_name in ("real", "creators"):
        for path in sorted((SHARED_DIRECTORY / "cases/takes" / set_name).iterdir()):
            text = path.read_text("utf-8")
            (speaker,) = re.findall(r"# speaker: (\S+)", text)
            recordings.append(Recording(*parse_labeled_transcript(text), speaker=speaker))
    return recordings


def iter_training_recordings() -> Iterator[Recording]:
    """Yield the real takes, and the material that shows what else a recording can be like."""
    for recording in read_real_takes():
        yield recording
        transcript = recording.transcript
        unpunctuated = strip_punctuation(transcript)
        yield recording._replace(transcript=unpunctuated, weight=UNPUNCTUATED_WEIGHT)
        unlisted = replace(transcript, language=UNLISTED_LANGUAGE)
        yield recording._replace(transcript=unlisted, weight=UNLISTED_LANGUAGE_WEIGHT)
    for meeting in map(read_meeting, MEETING_NAMES):
        yield meeting
        words = tuple(replace(word, speaker=None) for word in meeting.transcript.words)
        yield Recording(Transcript(words=words), meeting.labels, UNLABELED_MEETING_WEIGHT)
    for name, language in zip(PODCAST_NAMES, ("en", UNLISTED_LANGUAGE), strict=True):
        yield from iter_podcast_recordings(name, language)
    yield from iter_test_cases()


def strip_punctuation(transcript: Transcript) -> Transcript:
    """Return `transcript` as a recognizer without punctuation or capitals would write it."""
    words = (
        replace(word, text=remove_punctuation(word.text.lower()) or word.text)
        for word in transcript.words
    )
    return replace(transcript, words=tuple(words))


def read_meeting(name: str) -> Recording:
    """Return the meeting `name`, in which each run of disfluent words is one discarded take."""
    path = DATA_DIRECTORY / "text/meetings" / f"{name}.json"
    words, drop_labels = zip(*read_labeled_words(path), strict=True)
    labels: list[int | None] = []
    for run_number, (is_dropped, run) in enumerate(groupby(drop_labels), start=1):
        labels += [is_dropped and run_number for _ in run]
    return Recording(Transcript(words=words), labels, MEETING_WEIGHT)


def iter_podcast_recordings(name: str, injected_language: str) -> Iterator[Recording]:
    """Yield the halves of the fluent podcast `name`, without and with injected retakes.

    The second half gets pauses. In an `injected_language` without word lists, the injected editing
    phrases are like those that a speaker invents.
    """
    words = (DATA_DIRECTORY / "text/podcasts" / f"{name}.clean.txt").read_text("utf-8").split()
    middle_index = len(words) // 2
    for half, has_pauses in ((words[:middle_index], False), (words[middle_index:], True)):
        fluent = make_timed_transcript(half)
        injected, retakes = inject_retakes(" ".join(half[:INJECTED_WORD_COUNT]), seed=name)
        if has_pauses:
            fluent = insert_pauses(fluent)
            injected = insert_pauses(injected)
        yield Recording(fluent, [0] * len(half), FLUENT_PODCAST_WEIGHT)

        labels: dict[int, int] = {}
        for take_number, retake in enumerate(retakes, start=1):
            labels |= dict.fromkeys(retake.discarded_indices, take_number)
            labels |= dict.fromkeys(retake.kept_indices, 0)
        yield Recording(
            replace(injected, language=injected_language),
            [labels.get(index) for index in range(len(injected.words))],
            INJECTED_PODCAST_WEIGHT,
        )


def insert_pauses(transcript: Transcript) -> Transcript:
    """Return `transcript` with a screencast's pauses, so that a pause alone predicts no retake."""
    rng = random.Random(0)
    delay_s = 0.0
    words = []
    for word in transcript.words:
        words.append(Word(word.text, word.start + delay_s, word.end + delay_s))
        probability = COMMA_PAUSE_PROBABILITY if word.text.endswith(",") else WORD_PAUSE_PROBABILITY
        if is_sentence_end(word.text):
            delay_s += rng.choice(SENTENCE_PAUSES_S)
        elif rng.random() < probability:
            delay_s += rng.choice(INNER_PAUSES_S)
    return replace(transcript, words=tuple(words))


def iter_test_cases() -> Iterator[Recording]:
    """Yield the one-line cases of tests/tighten/test_offline.py."""
    cases = [["en", line.split(" | ", 1)[1]] for line in read_case_lines("cut.txt")]
    cases += [["en", line] for line in read_case_lines("kept.txt")]
    for file_name in ("languages.txt", "stutters.txt"):
        cases += [line.split(" | ", 1) for line in read_case_lines(file_name)]
    for language, marked_text in cases:
        transcript = parse_marked_transcript(marked_text, language)
        labels = extract_labels(marked_text, transcript)
        yield Recording(transcript, labels, TEST_CASE_WEIGHT, is_test_case=True)


def read_case_lines(file_name: str) -> list[str]:
    """Return the lines of the case file `file_name`, without its header line."""
    return (CASES_DIRECTORY / file_name).read_text("utf-8").splitlines()[1:]


def extract_labels(marked_text: str, transcript: Transcript) -> Labels:
    """Return the label of each word of `transcript`, from the brackets in its `marked_text`."""
    # The parts alternate between kept and bracketed characters.
    parts = re.split(r"[][]", re.sub(r"[ |~]", "", marked_text))
    character_labels = []
    for part_index, part in enumerate(parts):
        label = part_index if part_index % 2 else 0
        character_labels += [label] * len(part)
    labels = []
    offset = 0
    for word in transcript.words:
        labels.append(character_labels[offset])
        offset += len(word.text)
    return labels
