import shutil

import pytest

from helpers.common import EXAMPLE_TRANSCRIPT_PATH, EXAMPLE_VIDEO_PATH, invoke_ffmpeg
from tightcut.errors import InternalError, InvalidMediaError, InvalidOptionError, OutputExistsError
from tightcut.pipeline import batch, edit
from tightcut.run.batch import create_default_batch_item, find_source_files
from tightcut.schema.settings import Settings, TranscriptionSettings
from tightcut.speech.formats.read import read_transcript

# Every recording here is the example, so one transcript serves, and no model is needed.
SETTINGS = Settings(transcription=TranscriptionSettings(transcript=EXAMPLE_TRANSCRIPT_PATH))


def edit_directory(directory, settings=SETTINGS):
    """Edit the recordings in `directory`, and return the BatchResult of each by file name."""
    items = [
        create_default_batch_item(path, None, [".otio"], settings)
        for path in find_source_files([directory])
    ]
    return {result.item.source_path.name: result for result in batch.run_batch(items, settings)}


def get_outcomes(results):
    """Return "edited", "skipped" or the class of the error for each of `results`."""
    outcomes = {}
    for name, result in results.items():
        if result.error:
            outcomes[name] = type(result.error)
        else:
            outcomes[name] = "edited" if result.plan else "skipped"
    return outcomes


@pytest.mark.slow
def test_run_batch_continues_after_invalid_file_and_rerun_skips_complete_items(tmp_path):
    for name in ("a.mp4", "c.MP4", "old.tight.mp4", "._a.mp4"):
        shutil.copy(EXAMPLE_VIDEO_PATH, tmp_path / name)
    (tmp_path / "b.mp4").write_text("not a video")
    (tmp_path / "notes.txt").write_text("not a recording")

    results = edit_directory(tmp_path)
    assert get_outcomes(results) == {
        "a.mp4": "edited",
        "b.mp4": InvalidMediaError,
        "c.MP4": "edited",
    }
    assert "b.mp4" in results["b.mp4"].error.message

    shutil.copy(EXAMPLE_VIDEO_PATH, tmp_path / "b.mp4")
    invoke_ffmpeg("-i", EXAMPLE_VIDEO_PATH, "-t", 20, "-c", "copy", tmp_path / "c.MP4")
    assert get_outcomes(edit_directory(tmp_path)) == {
        "a.mp4": "skipped",
        "b.mp4": "edited",
        "c.MP4": OutputExistsError,  # Its outputs are those of the recording before it changed.
    }


@pytest.mark.slow
def test_run_batch_continues_after_unexpected_exception(tmp_path, monkeypatch):
    for name in ("a.mp4", "b.mp4"):
        shutil.copy(EXAMPLE_VIDEO_PATH, tmp_path / name)

    def fail_on_first_file(edit_input, *arguments):
        if edit_input.footage.main_path.name == "a.mp4":
            raise ZeroDivisionError
        return edit.create_automatic_plan(edit_input, *arguments)

    monkeypatch.setattr(batch, "create_automatic_plan", fail_on_first_file)
    results = edit_directory(tmp_path)
    assert get_outcomes(results) == {"a.mp4": InternalError, "b.mp4": "edited"}
    assert "ZeroDivisionError" in results["a.mp4"].error.message


def test_run_batch_with_colliding_output_names_writes_nothing(tmp_path):
    for name in ("a.mp4", "talk.mp4", "talk.mov"):
        shutil.copy(EXAMPLE_VIDEO_PATH, tmp_path / name)
    with pytest.raises(InvalidOptionError, match=r"would both write .*talk\.tight\.otio"):
        edit_directory(tmp_path)
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.slow
def test_run_batch_of_one_microphone_with_synced_camera_uses_camera_as_reference(
    tmp_path, monkeypatch
):
    invoke_ffmpeg("-i", EXAMPLE_VIDEO_PATH, tmp_path / "microphone.wav")
    # --transcript would fix the microphone as the reference, so the stage is stubbed.
    transcript = read_transcript(EXAMPLE_TRANSCRIPT_PATH)
    monkeypatch.setattr(
        edit, "transcribe_footage", lambda analysis, *_: (analysis.footage, transcript)
    )
    monkeypatch.setattr(edit, "verify_edit_points", lambda plan, *_, **__: plan)
    settings = Settings(transcription=TranscriptionSettings(sync=(EXAMPLE_VIDEO_PATH,)))

    plan = edit_directory(tmp_path, settings)["microphone.wav"].plan

    assert plan.footage.main_path.name == EXAMPLE_VIDEO_PATH.name
    assert get_outcomes(edit_directory(tmp_path, settings)) == {"microphone.wav": "skipped"}
