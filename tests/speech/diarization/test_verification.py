"""Without --speakers, the audio distinguishes another speaker's echo from a retake."""

import os

import pytest

import tightcut
from helpers.common import (
    EXAMPLE_TRANSCRIPT_PATH,
    EXAMPLE_VIDEO_PATH,
    invoke_ffmpeg,
    require_shared_path,
    run_tightcut,
)
from helpers.speaker_data import iter_cross_speaker_repeats, load_file_audio, read_reference_words
from helpers.stub_segmenter import install_stub_segmenter
from tightcut.models.download import ensure_model
from tightcut.models.registry import LANGUAGE_DETECTOR_SPEC, SEGMENTER_SPEC, get_parakeet_spec
from tightcut.schema.settings import TighteningSettings
from tightcut.schema.spans import Span
from tightcut.speech.diarization import verification
from tightcut.speech.diarization.verification import SpeakerVerifier
from tightcut.support import progress
from tightcut.tighten.strategy import tighten_transcript

FIRST_TAKE_S = 16  # A time within the example's first take.
SECOND_TAKE_S = 22.6  # A time just before its second take.
# The segmenter receives 0 to 6 s for these, and the midpoint of the gap is at about hop 176.
FIRST_SPAN = Span(2.5, 2.9)
SECOND_SPAN = Span(3.1, 3.5)
ODD_SPAN_PAIRS = [
    (Span(0, 0), Span(0, 0)),
    (Span(1, 25), Span(2, 2.1)),
    (Span(2, 2.2), Span(1.9, 2)),
    (Span(1, 2), Span(90, 91)),
    (Span(13, 13.5), Span(14, 15)),
]


@pytest.fixture(params=["none", "stub", pytest.param("real", marks=pytest.mark.slow)])
def segmenter_model(request):
    """Provide no segmenter, a stub that reports one speaker, or the real segmenter."""
    if request.param == "none":
        request.getfixturevalue("empty_models_directory")
    elif request.param == "stub":
        install_stub_segmenter(request.getfixturevalue("empty_models_directory"))


@pytest.fixture
def dialogue_path(tmp_path):
    """The example's audio, with a deeper voice from the second take onward."""
    lower_pitch = "asetrate=12000,aresample=16000,atempo=4/3"
    graph = (
        f"aresample=16000,asplit[a][b];[a]atrim=end={SECOND_TAKE_S}[c];"
        f"[b]atrim={SECOND_TAKE_S},asetpts=PTS-STARTPTS,{lower_pitch}[d];[c][d]concat=v=0:a=1"
    )
    path = tmp_path / "dialogue.wav"
    invoke_ffmpeg("-i", EXAMPLE_VIDEO_PATH, "-vn", "-filter_complex", graph, path)
    return path


@pytest.mark.parametrize(
    ("first_class", "second_class", "expected"),
    [(1, 1, False), (1, 2, True), (1, 0, False), (0, 0, False)],
    ids=["one speaker", "two speakers", "one span silent", "both silent"],
)
def test_are_different_speakers_requires_two_active_speakers(
    empty_models_directory, first_class, second_class, expected
):
    install_stub_segmenter(empty_models_directory, [first_class] * 176 + [second_class] * 176)
    verifier = SpeakerVerifier(load_file_audio(EXAMPLE_VIDEO_PATH))
    assert verifier.are_different_speakers(FIRST_SPAN, SECOND_SPAN) is expected


@pytest.mark.usefixtures("segmenter_model")
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("first_span", "second_span"), ODD_SPAN_PAIRS)
def test_are_different_speakers_with_silent_or_invalid_spans_is_false(first_span, second_span):
    verifier = SpeakerVerifier(load_file_audio(EXAMPLE_VIDEO_PATH))
    assert not verifier.are_different_speakers(first_span, second_span)


def test_speaker_verifier_downloads_segmenter_at_first_comparison(
    empty_models_directory, monkeypatch
):
    def download_stub(spec, **_):
        assert spec == SEGMENTER_SPEC
        install_stub_segmenter(empty_models_directory)

    monkeypatch.setattr(verification, "ensure_model", download_stub)
    verifier = SpeakerVerifier(load_file_audio(EXAMPLE_VIDEO_PATH))
    assert not SEGMENTER_SPEC.directory.exists()
    assert not verifier.are_different_speakers(FIRST_SPAN, SECOND_SPAN)
    assert SEGMENTER_SPEC.directory.exists()


def test_speaker_verifier_without_segmenter_notifies_once_and_caches_nothing(
    empty_models_directory,
):
    audio = load_file_audio(EXAMPLE_VIDEO_PATH)
    verifier = SpeakerVerifier(audio)
    tracker = progress.ProgressTracker(lambda: False)
    with progress.use_listener(tracker):
        assert not verifier.are_different_speakers(FIRST_SPAN, SECOND_SPAN)
        assert not verifier.are_different_speakers(Span(1, 2), Span(2, 3))
    (message,) = tracker.messages
    assert SEGMENTER_SPEC.repository in message

    install_stub_segmenter(empty_models_directory, [1] * 176 + [2] * 176)
    assert SpeakerVerifier(audio).are_different_speakers(FIRST_SPAN, SECOND_SPAN)


@pytest.mark.usefixtures("segmenter_model")
def test_edit_with_repeat_in_same_voice_cuts_it():
    plan = tightcut.edit(EXAMPLE_VIDEO_PATH, transcript=EXAMPLE_TRANSCRIPT_PATH)
    assert plan.cut_at(FIRST_TAKE_S)


@pytest.mark.parametrize(
    "segmenter_model", ["none", pytest.param("real", marks=pytest.mark.slow)], indirect=True
)
@pytest.mark.usefixtures("segmenter_model")
def test_edit_with_repeat_in_other_voice_keeps_it_unless_speaker_count_is_one(dialogue_path):
    plan = tightcut.edit(dialogue_path, transcript=EXAMPLE_TRANSCRIPT_PATH)
    assert not plan.cut_at(FIRST_TAKE_S)
    assert [flag.kind for flag in plan.flags] == ["echo"]
    assert {word.speaker for word in plan.words} == {None}

    plan = tightcut.edit(dialogue_path, transcript=EXAMPLE_TRANSCRIPT_PATH, speakers=1)
    assert plan.cut_at(FIRST_TAKE_S)


@pytest.mark.slow
def test_tighten_with_two_real_male_speakers_keeps_most_echoes():
    path = require_shared_path("data/talks/salescall.mp3")
    settings = TighteningSettings(offline=True)
    verifier = SpeakerVerifier(load_file_audio(path))
    transcripts = list(iter_cross_speaker_repeats(read_reference_words(path)))
    kept_count = 0
    for transcript in transcripts:
        assert tighten_transcript(transcript, settings, None).deletions
        edit = tighten_transcript(transcript, settings, None, verifier.are_different_speakers)
        if not edit.deletions:
            kept_count += 1
    assert kept_count > 0.8 * len(transcripts)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["voicenote.mp3", "retire.flac"])
def test_edit_with_real_monologue_flags_no_echo(name):
    plan = tightcut.edit(require_shared_path(f"data/talks/{name}"))
    assert "echo" not in {flag.kind for flag in plan.flags}


@pytest.mark.slow
def test_edit_with_recognizers_but_no_segmenter_succeeds_with_notice(tmp_path):
    models_directory = tmp_path / "models"
    models_directory.mkdir()
    for spec in (get_parakeet_spec(), LANGUAGE_DETECTOR_SPEC):
        (models_directory / spec.name).symlink_to(ensure_model(spec))
    offline_variables = {
        "TIGHTCUT_MODELS": str(models_directory),
        "HF_HOME": str(tmp_path / "hub"),
        "HF_HUB_OFFLINE": "1",
    }

    result = run_tightcut(EXAMPLE_VIDEO_PATH, "--dry-run", env=os.environ | offline_variables)

    assert result.returncode == 0
    assert "compared by pitch" in result.stderr
