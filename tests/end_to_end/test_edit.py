"""The full command on the example, with its transcript so that no model is needed."""

import json
import os
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import av
import opentimelineio as otio
import pytest
from msgspec.structs import replace

import tightcut as api
from helpers.chat_server import API_KEY, StubChatServer, create_cut_checker
from helpers.common import (
    EXAMPLE_TRANSCRIPT_PATH,
    EXAMPLE_VIDEO_PATH,
    invoke_ffmpeg,
    run_tightcut,
    wait_until,
)
from tightcut.decisions.merge import apply_decisions
from tightcut.errors import ProtectedFileError
from tightcut.run.config import load_settings, store_setting
from tightcut.schema.footage import Clip, Track
from tightcut.schema.plan import Decision
from tightcut.schema.plan_file import read_plan, write_plan
from tightcut.service.session import ReviewSession

TRANSCRIPT_OPTION = ("--transcript", EXAMPLE_TRANSCRIPT_PATH)
EXAMPLE_FRAME_RATE = 25


@pytest.fixture
def video_path(tmp_path):
    """A copy of the example in tmp_path."""
    return shutil.copy(EXAMPLE_VIDEO_PATH, tmp_path / "talk.mp4")


def edit_with_transcript(media_path, outputs=(), **options):
    """Call `tightcut.edit` with the example's transcript."""
    return api.edit(media_path, outputs, transcript=EXAMPLE_TRANSCRIPT_PATH, **options)


def get_kept_text(plan):
    """Return the words that `plan` keeps, in lowercase."""
    return " ".join(word.text for word in plan.words if not plan.cut_at(word.middle)).lower()


def list_file_names(directory):
    """Return the sorted names in `directory`."""
    return sorted(path.name for path in directory.iterdir())


def assert_cli_error(result, expected_text):
    """Assert that the process `result` failed with an expected error that has `expected_text`."""
    assert result.returncode == 1, result.stderr
    assert "Traceback" not in result.stderr
    assert "Unexpected" not in result.stderr
    assert expected_text in result.stderr.splitlines()[-1]


def test_edit_with_defaults_writes_render_and_plan_that_agree(video_path, tmp_path):
    result = run_tightcut(video_path, *TRANSCRIPT_OPTION)
    assert result.returncode == 0, result.stderr
    assert list_file_names(tmp_path) == ["talk.mp4", "talk.tight.json", "talk.tight.mp4"]
    assert "key" in result.stderr
    assert "\r" not in result.stderr
    assert "\x1b" not in result.stderr
    for expected_text in ("shorter", "filler", "stutter", "retake", "pause", "talk.tight.mp4"):
        assert expected_text in result.stdout

    plan_path = tmp_path / "talk.tight.json"
    kept_text = get_kept_text(read_plan(plan_path))
    assert "six pieces" in kept_text
    assert "we nail the walls" in kept_text
    for removed_text in ("um", "five", "sorry", "we we"):
        assert removed_text not in kept_text

    result = run_tightcut("export", plan_path, "-o", tmp_path / "cut.otio", "--json")
    (summary,) = json.loads(result.stdout)["files"]
    with av.open(str(tmp_path / "talk.tight.mp4")) as container:
        frame_count = sum(1 for _ in container.decode(video=0))
    assert otio.adapters.read_from_file(str(tmp_path / "cut.otio")).duration().value == frame_count
    assert summary["seconds_after"] == frame_count / EXAMPLE_FRAME_RATE
    assert summary["seconds_after"] < summary["seconds_before"] - 10


@pytest.mark.slow
def test_edit_of_audio_file_writes_render_and_timeline_of_equal_duration(tmp_path):
    invoke_ffmpeg("-i", EXAMPLE_VIDEO_PATH, tmp_path / "talk.flac")
    edit_with_transcript(tmp_path / "talk.flac", [tmp_path / "cut.wav", tmp_path / "cut.otio"])
    with av.open(str(tmp_path / "cut.wav")) as container:
        duration_s = container.duration / av.time_base
    timeline = otio.adapters.read_from_file(str(tmp_path / "cut.otio"))
    assert timeline.duration().to_seconds() == pytest.approx(duration_s, abs=0.02)


def test_edit_with_dry_run_marks_cuts_and_writes_nothing(video_path, tmp_path):
    result = run_tightcut(video_path, *TRANSCRIPT_OPTION, "--dry-run")
    assert "[-um,-]" in result.stdout
    assert "six pieces" in result.stdout
    assert list_file_names(tmp_path) == ["talk.mp4"]


def test_edit_with_chat_model_caches_replies_and_never_stores_key(video_path, tmp_path):
    plan_path = tmp_path / "plan.json"
    arguments = (video_path, *TRANSCRIPT_OPTION, "-o", plan_path)
    # Only a valid reply to the check request is cached.
    with StubChatServer(checker=create_cut_checker()) as server:
        environment = os.environ | server.environment
        first_result = run_tightcut(*arguments, env=environment)
        first_request_count = len(server.requests)
        second_result = run_tightcut(*arguments, "--force", env=environment)
    assert first_result.returncode == 0, first_result.stderr
    assert second_result.returncode == 0, second_result.stderr
    assert "127.0.0.1" in first_result.stderr
    assert first_request_count > 0
    assert len(server.requests) == first_request_count
    assert "um" not in get_kept_text(read_plan(plan_path))

    assert API_KEY not in first_result.stdout + first_result.stderr
    for path in [plan_path, *Path(os.environ["TIGHTCUT_CACHE"]).rglob("*")]:
        if path.is_file():
            assert API_KEY.encode() not in path.read_bytes()


def test_edit_with_rejected_key_fails_before_transcription(video_path, tmp_path):
    with StubChatServer() as server:
        environment = os.environ | server.environment | {"OPENAI_API_KEY": "sk-wrong-0123456789"}
        result = run_tightcut(video_path, env=environment)
    assert_cli_error(result, "key")
    assert "sk-wrong" not in result.stderr
    assert "Transcrib" not in result.stderr
    assert list_file_names(tmp_path) == ["talk.mp4"]


@pytest.mark.slow
def test_edit_with_edited_transcript_as_text_cuts_only_deleted_words(video_path, tmp_path):
    text_path = tmp_path / "talk.txt"
    result = run_tightcut("transcribe", video_path, *TRANSCRIPT_OPTION, "-o", text_path)
    assert result.returncode == 0
    edited_text = text_path.read_text("utf-8").replace("a hammer, ", "")
    text_path.write_bytes(edited_text.replace("\n", "\r\n").encode("utf-8-sig"))
    plan = edit_with_transcript(video_path, text=text_path)
    assert [word.text for word in plan.words if plan.cut_at(word.middle)] == ["a", "hammer,"]


def test_export_of_plan_without_media_renders_only_with_media_option(video_path, tmp_path):
    plan_path = tmp_path / "plan.json"
    render_path = tmp_path / "cut.mp4"
    assert run_tightcut("tighten", EXAMPLE_TRANSCRIPT_PATH, "-o", plan_path).returncode == 0
    assert json.loads(plan_path.read_text("utf-8"))["media"] is None
    export_arguments = ("export", plan_path, "-o", render_path)
    assert_cli_error(run_tightcut(*export_arguments), "--media")
    assert run_tightcut(*export_arguments, "--media", video_path).returncode == 0
    assert render_path.exists()


@pytest.mark.slow
def test_export_with_missing_or_changed_media_fails(video_path, tmp_path):
    plan_path = tmp_path / "plan.json"
    edit_with_transcript(video_path, plan_path)
    export_arguments = ("export", plan_path, "-o", tmp_path / "cut.otio")

    video_path.unlink()
    assert_cli_error(run_tightcut(*export_arguments), "missing")

    invoke_ffmpeg("-i", EXAMPLE_VIDEO_PATH, "-t", 3, "-c", "copy", video_path)
    assert_cli_error(run_tightcut(*export_arguments), "has changed")
    result = run_tightcut(*export_arguments, "--media", video_path)
    assert_cli_error(result, "not this plan's recording")


def test_user_decision_survives_force_and_applies_to_other_outputs(video_path, tmp_path):
    plan_path = tmp_path / "talk.tight.json"
    plan = edit_with_transcript(video_path, plan_path)
    word = next(word for word in plan.words if word.text == "small")
    write_plan(apply_decisions(plan, [Decision(word.start, word.end, "cut")]), plan_path)

    assert "small" not in get_kept_text(edit_with_transcript(video_path, plan_path, force=True))
    assert "small" not in get_kept_text(edit_with_transcript(video_path))
    with pytest.raises(ProtectedFileError, match=r"talk\.tight\.json"):
        api.save(replace(plan, cuts=()), plan_path, force=True)


@pytest.mark.slow
@pytest.mark.parametrize("language", ["English", "eng", "en-US"])
def test_edit_with_any_name_of_the_language_makes_same_plan(language):
    plan = edit_with_transcript(EXAMPLE_VIDEO_PATH, language=language)
    assert plan == edit_with_transcript(EXAMPLE_VIDEO_PATH)


def test_tighten_with_unknown_language_fails_with_its_name():
    result = run_tightcut("tighten", EXAMPLE_TRANSCRIPT_PATH, "--language", "klingon", "--dry-run")
    assert_cli_error(result, "klingon")


@pytest.mark.parametrize("output", ["done/", "ep.1/"])
@pytest.mark.slow
def test_edit_with_output_ending_in_slash_creates_directory(video_path, tmp_path, output):
    assert run_tightcut(video_path, *TRANSCRIPT_OPTION, "-o", output, cwd=tmp_path).returncode == 0
    assert list_file_names(tmp_path / output) == ["talk.tight.json", "talk.tight.mp4"]


@pytest.mark.slow
def test_edit_with_inapplicable_settings_fails_only_if_they_are_not_stored(video_path):
    store_setting("instruct", "drop the advert")
    store_setting("track", "2")
    result = run_tightcut(video_path, *TRANSCRIPT_OPTION, "--offline", "--dry-run")
    assert result.returncode == 0
    assert "[-um,-]" in result.stdout
    assert "stored instruct" in result.stderr
    assert "track 2" in result.stderr

    result = run_tightcut(video_path, *TRANSCRIPT_OPTION, "--track", 2, "--dry-run")
    assert_cli_error(result, "track 2")


@pytest.mark.slow
def test_edit_of_recording_ignores_decisions_on_a_sequence_that_uses_it(video_path, tmp_path):
    plan = edit_with_transcript(video_path)
    track = Track("audio", (Clip(0, timeline_start_s=0, source_start_s=8, duration_s=20),))
    sequence_plan = replace(plan, footage=replace(plan.footage, tracks=(track,), frame_rate="25"))
    decision = Decision(1, 2.5, "cut", is_exact=True)
    write_plan(apply_decisions(sequence_plan, [decision]), tmp_path / "talk.tight.json")
    assert edit_with_transcript(video_path).cuts == plan.cuts


@pytest.mark.slow
def test_review_session_uses_track_and_pause_that_the_plan_recorded(tmp_path):
    media_path = tmp_path / "two_tracks.mka"
    noise_input = ("-f", "lavfi", "-i", "anoisesrc=d=35:a=0.01")
    invoke_ffmpeg("-i", EXAMPLE_VIDEO_PATH, *noise_input, "-map", 1, "-map", "0:a", media_path)
    plan_path = tmp_path / "plan.json"
    edit_with_transcript(media_path, plan_path, track=2, pause="keep")
    store_setting("pause", "2s")

    settings = load_settings(read_plan(plan_path))
    assert settings.transcription.track == 2
    assert settings.cutting.pause is None
    assert load_settings(read_plan(plan_path), pause="1s").cutting.pause == 1
    assert ReviewSession(plan_path).playback.wait_for_cut_context().pause_s is None


def create_invalid_media(defect, path):
    """Create a file at `path` that has the `defect`. For "missing", create nothing."""
    match defect:
        case "text":
            path.write_text("not a video")
        case "empty":
            path.touch()
        case "truncated":
            path.write_bytes(EXAMPLE_VIDEO_PATH.read_bytes()[:200_000])
        case "no_audio":
            invoke_ffmpeg("-i", EXAMPLE_VIDEO_PATH, "-an", "-c", "copy", path)
        case "no_speech":
            invoke_ffmpeg("-f", "lavfi", "-i", "anoisesrc=d=5:a=0.001", path)


@pytest.mark.parametrize(
    "defect", ["missing", "text", "empty", "truncated", "no_audio", "no_speech"]
)
def test_edit_of_invalid_media_prints_one_error_and_writes_nothing(defect, tmp_path):
    media_path = tmp_path / "bad.mp4"
    create_invalid_media(defect, media_path)
    original_names = list_file_names(tmp_path)
    environment = os.environ | {"TIGHTCUT_MODELS": str(tmp_path / "models")}
    result = run_tightcut(media_path, env=environment)
    assert_cli_error(result, "speech" if defect == "no_speech" else "bad.mp4")
    assert list_file_names(tmp_path) == original_names


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        (["-o", "cut.docx"], "no format for .docx"),
        (["-o", "talk.mp4", "--force"], "never overwritten"),
        (["-o", "existing.mp4"], "--force"),
        (["-o", "nowhere/cut.mp4"], "no directory"),
        (["-o", "a.srt", "-o", "./a.srt"], "twice"),
        (["--text", "existing.txt", "-o", "existing.txt", "--force"], "never overwritten"),
        (["--pause", "soon"], '"soon"'),
        (["--text", "absent.txt"], "absent.txt"),
    ],
)
def test_edit_with_invalid_option_fails_before_any_stage(
    arguments, expected_text, video_path, tmp_path
):
    existing_paths = [tmp_path / "existing.mp4", tmp_path / "existing.txt"]
    for path in existing_paths:
        path.write_text("original")
    result = run_tightcut("talk.mp4", *arguments, cwd=tmp_path)
    assert_cli_error(result, expected_text)
    assert len(result.stderr.splitlines()) == 1
    assert video_path.read_bytes() == EXAMPLE_VIDEO_PATH.read_bytes()
    assert [path.read_text() for path in existing_paths] == ["original", "original"]


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_during_render_leaves_no_file_and_no_traceback(video_path, tmp_path):
    command = [sys.executable, "-m", "tightcut", video_path, *TRANSCRIPT_OPTION, "--codec", "hevc"]
    # A test run in the background would pass on its ignored SIGINT.
    enable_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=enable_sigint
    ) as process:
        wait_until(lambda: len(list_file_names(tmp_path)) > 1 or process.poll() is not None)
        process.send_signal(signal.SIGINT)
        stderr = process.stderr.read()
    assert process.returncode == 130
    assert "Traceback" not in stderr
    assert list_file_names(tmp_path) == ["talk.mp4"]


def test_edit_notes_unapplied_option_unless_it_is_stored(video_path, tmp_path):
    store_setting("loudness", "-16")
    result = run_tightcut(video_path, *TRANSCRIPT_OPTION, "-o", tmp_path / "a.otio", "--punch-in")
    assert "--punch-in was not applied to a.otio" in result.stdout
    assert "loudness" not in result.stdout


def test_export_over_source_sequence_fails_even_after_it_is_renamed(video_path, tmp_path):
    sequence_path = tmp_path / "rough.otio"
    plan_path = tmp_path / "plan.json"
    api.save(api.Plan(footage=edit_with_transcript(video_path).footage), sequence_path)
    edit_with_transcript(sequence_path, plan_path)

    result = run_tightcut("export", plan_path, "-o", sequence_path, "--force")
    assert_cli_error(result, "is an input")
    renamed_path = sequence_path.rename(tmp_path / "renamed.otio")
    result = run_tightcut("export", plan_path, "-o", renamed_path, "--force")
    assert_cli_error(result, "is an input")
