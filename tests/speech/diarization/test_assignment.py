"""--speakers with one mixed track, with several microphones, and with a labeled transcript."""

import json
import shutil

import pytest
from msgspec.structs import replace

import tightcut
from helpers.common import (
    EXAMPLE_TRANSCRIPT_PATH,
    EXAMPLE_VIDEO_PATH,
    require_shared_path,
    run_tightcut,
)
from helpers.speaker_data import (
    compute_speaker_accuracy,
    load_file_audio,
    make_unlabeled_transcript,
    read_reference_words,
)
from tightcut.audio.signal import AudioSignal
from tightcut.audio.track_selection import AudioInput
from tightcut.errors import InvalidOptionError
from tightcut.models.download import DamagedModelError, ensure_model
from tightcut.models.registry import SEGMENTER_SPEC
from tightcut.schema.footage import Clip
from tightcut.schema.plan_file import format_readable_json
from tightcut.schema.transcript import Word
from tightcut.speech.diarization import segmenter
from tightcut.speech.diarization.assignment import assign_speakers
from tightcut.speech.formats.read import read_transcript

FIRST_TURN_WORD_COUNT = 9
MIN_ACCURACY = 0.95


@pytest.fixture
def call_path():
    """A real phone call between two men, in one track."""
    return require_shared_path("data/talks/salescall.mp3")


@pytest.fixture
def labeled_transcript_path(tmp_path):
    """The example's transcript, with Zoe as its first speaker and Al as its second."""
    words = json.loads(EXAMPLE_TRANSCRIPT_PATH.read_bytes())["words"]
    for index, word in enumerate(words):
        word["speaker"] = "Zoe" if index < FIRST_TURN_WORD_COUNT else "Al"
    path = tmp_path / "interview.json"
    path.write_text(json.dumps({"words": words}))
    return path


def list_speakers(words):
    """Return the speakers of `words`, in order of first appearance."""
    return list(dict.fromkeys(word.speaker for word in words))


@pytest.mark.parametrize(
    ("speakers", "expected_names"),
    [
        ("Ann,Bo", ["Ann", "Bo"]),
        ("Al,Zoe", ["Zoe", "Al"]),
        ("al,Cy", ["Cy", "al"]),
        ("Al Ray,Zoë Lee", ["Zoë Lee", "Al Ray"]),
        (2, ["Zoe", "Al"]),
    ],
)
@pytest.mark.slow
def test_edit_with_labeled_transcript_renames_only_speakers_that_option_omits(
    empty_models_directory, labeled_transcript_path, speakers, expected_names
):
    plan = tightcut.edit(EXAMPLE_VIDEO_PATH, transcript=labeled_transcript_path, speakers=speakers)
    words_at_turn = plan.words[FIRST_TURN_WORD_COUNT - 1 : FIRST_TURN_WORD_COUNT + 1]
    assert list_speakers(plan.words) == expected_names
    assert list_speakers(words_at_turn) == expected_names
    assert not empty_models_directory.exists()


@pytest.mark.parametrize("speakers", ["Ann", "Ann,Bo,Cy", 3])
def test_edit_with_labeled_transcript_and_other_speaker_count_raises_invalid_option(
    labeled_transcript_path, speakers
):
    with pytest.raises(InvalidOptionError, match=r"2 \(Zoe, Al\)"):
        tightcut.edit(EXAMPLE_VIDEO_PATH, transcript=labeled_transcript_path, speakers=speakers)


@pytest.mark.parametrize(("speakers", "expected_name"), [("1", "Speaker 1"), ("Ann", "Ann")])
def test_edit_with_one_speaker_needs_no_model(empty_models_directory, speakers, expected_name):
    plan = tightcut.edit(EXAMPLE_VIDEO_PATH, transcript=EXAMPLE_TRANSCRIPT_PATH, speakers=speakers)
    assert list_speakers(plan.words) == [expected_name]
    assert not empty_models_directory.exists()


@pytest.mark.usefixtures("empty_models_directory")
def test_edit_without_speakers_option_or_models_leaves_words_unlabeled():
    plan = tightcut.edit(EXAMPLE_VIDEO_PATH, transcript=EXAMPLE_TRANSCRIPT_PATH)
    assert list_speakers(plan.words) == [None]


@pytest.mark.parametrize("options", [(), ("--transcript", EXAMPLE_TRANSCRIPT_PATH)])
def test_edit_with_two_speakers_and_no_network_names_model_and_directory(
    empty_models_directory, options
):
    result = run_tightcut(EXAMPLE_VIDEO_PATH, "--speakers=2", "--dry-run", *options)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    assert SEGMENTER_SPEC.repository in result.stderr
    assert f"models directory to {empty_models_directory}" in result.stderr


@pytest.mark.usefixtures("empty_models_directory")
def test_edit_with_damaged_segmenter_raises_and_clear_cache_removes_it():
    SEGMENTER_SPEC.directory.mkdir(parents=True)
    with pytest.raises(DamagedModelError, match=SEGMENTER_SPEC.name):
        tightcut.edit(EXAMPLE_VIDEO_PATH, transcript=EXAMPLE_TRANSCRIPT_PATH, speakers=2)
    assert run_tightcut("config", "clear-cache", "--models").returncode == 0
    assert not SEGMENTER_SPEC.directory.exists()


@pytest.mark.slow
def test_transcribe_with_two_speakers_in_one_track_labels_words(call_path, tmp_path):
    output_path = tmp_path / "call.json"
    result = run_tightcut("transcribe", call_path, "--speakers", "Ann,Bo", "-o", output_path)
    assert result.returncode == 0, result.stderr
    words = read_transcript(output_path).words
    assert list_speakers(words) == ["Ann", "Bo"]
    assert compute_speaker_accuracy(words, read_reference_words(call_path)) > MIN_ACCURACY


@pytest.mark.slow
def test_edit_with_imported_transcript_needs_only_segmenter_and_caches_result(
    call_path, tmp_path, monkeypatch
):
    models_directory = tmp_path / "models"
    shutil.copytree(ensure_model(SEGMENTER_SPEC), models_directory / SEGMENTER_SPEC.name)
    monkeypatch.setenv("TIGHTCUT_MODELS", str(models_directory))
    reference_words = read_reference_words(call_path)
    transcript_path = tmp_path / "words.json"
    transcript_path.write_text(format_readable_json(make_unlabeled_transcript(reference_words)))

    words = tightcut.edit(call_path, transcript=transcript_path, speakers=2).words
    assert compute_speaker_accuracy(words, reference_words) > MIN_ACCURACY
    assert [path.name for path in models_directory.iterdir()] == [SEGMENTER_SPEC.name]

    monkeypatch.setattr(segmenter, "load_segmenter", lambda: pytest.fail("ran the segmenter again"))
    assert tightcut.edit(call_path, transcript=transcript_path, speakers=2).words == words


@pytest.mark.slow
def test_assign_speakers_with_three_speakers_on_two_microphones_labels_words(call_path):
    guest_start_s = 65
    hosts_audio = load_file_audio(call_path)
    guest_audio = load_file_audio(EXAMPLE_VIDEO_PATH)
    host_words = [word for word in read_reference_words(call_path) if word.end < guest_start_s]
    guest_words = [
        replace(word, start=word.start + guest_start_s, end=word.end + guest_start_s, speaker="C")
        for word in read_reference_words(EXAMPLE_VIDEO_PATH)
    ]
    reference_words = host_words + guest_words
    microphones = [
        AudioInput(hosts_audio, [Clip(0, 0, 0, guest_start_s)]),
        AudioInput(guest_audio, [Clip(1, guest_start_s, 0, guest_audio.duration_s)]),
    ]
    host_samples = hosts_audio.read_samples(0, guest_start_s)
    speech = AudioSignal([host_samples, guest_audio.read_samples(0, guest_audio.duration_s)])

    transcript = assign_speakers(make_unlabeled_transcript(reference_words), speech, microphones, 3)

    assert compute_speaker_accuracy(transcript.words, reference_words) > MIN_ACCURACY


@pytest.mark.slow
def test_edit_with_two_names_for_monologue_reports_unused_name():
    options = ("--transcript", EXAMPLE_TRANSCRIPT_PATH, "--speakers=Ann,Bo", "--dry-run")
    result = run_tightcut(EXAMPLE_VIDEO_PATH, *options)
    assert "only 1 could be told apart, so no words go to Bo" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("duration_s", [0.01, 0.4, 1.5, 12])
@pytest.mark.parametrize("gain", [0, 1])
def test_assign_speakers_with_short_or_silent_audio_labels_words(duration_s, gain):
    samples = load_file_audio(EXAMPLE_VIDEO_PATH).read_samples(1, 1 + duration_s)
    words = [Word("Hello,", 0, duration_s), Word("there.", duration_s, duration_s + 9)]
    speech = AudioSignal([gain * samples])
    transcript = assign_speakers(make_unlabeled_transcript(words), speech, [], 32)
    assert transcript.words[0].speaker == "Speaker 1"
