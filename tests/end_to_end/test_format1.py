"""The plans, transcripts and settings of release 0.1.0 must open completely in every release.

That release wrote every file in format1/, from the example. by_hand.json was then changed in a
text editor, and expected.json holds the clips and captions that the release made from each plan.
"""

import json
import os
import shutil
from pathlib import Path

import av
import opentimelineio as otio
import pysubs2
import pytest

import tightcut as api
from helpers.common import EXAMPLE_TRANSCRIPT_PATH, EXAMPLE_VIDEO_PATH, run_tightcut

FIXTURE_DIRECTORY = Path(__file__).parent / "format1"
EXPECTED_OUTPUTS = json.loads((FIXTURE_DIRECTORY / "expected.json").read_bytes())


@pytest.fixture
def project_directory(tmp_path):
    """A copy of the stored files, with the example beside them."""
    shutil.copytree(FIXTURE_DIRECTORY, tmp_path, dirs_exist_ok=True)
    shutil.copy(EXAMPLE_VIDEO_PATH, tmp_path)
    return tmp_path


def export_plan(directory, plan_name, extension):
    """Export the plan `plan_name` in `directory` as `extension`, and return the output path."""
    output_path = directory / f"output{extension}"
    api.save(api.read_plan(directory / f"{plan_name}.json"), output_path)
    return output_path


def get_kept_words(plan):
    """Return the spelling of each word that `plan` keeps."""
    return [word.spelling or word.text for word in plan.words if not plan.cut_at(word.middle)]


@pytest.mark.parametrize("plan_name", EXPECTED_OUTPUTS)
def test_captions_of_format1_plan_have_same_cues(project_directory, plan_name):
    captions = pysubs2.load(export_plan(project_directory, plan_name, ".srt"))
    cues = [[cue.start, cue.end, cue.plaintext] for cue in captions]
    assert cues == EXPECTED_OUTPUTS[plan_name]["captions"]


@pytest.mark.parametrize("plan_name", [name for name in EXPECTED_OUTPUTS if name != "no_media"])
def test_timeline_of_format1_plan_has_same_clips(project_directory, plan_name):
    timeline = otio.adapters.read_from_file(str(export_plan(project_directory, plan_name, ".otio")))
    tracks = [
        [
            [item.name, item.source_range.start_time.value, item.duration().value]
            for item in track
            if not isinstance(item, otio.schema.Transition)
        ]
        for track in timeline.tracks
    ]
    assert tracks == EXPECTED_OUTPUTS[plan_name]["tracks"]


@pytest.mark.parametrize("plan_name", ["plain", "reviewed", "by_hand", "synced"])
def test_render_of_format1_plan_has_same_frame_count(project_directory, plan_name):
    with av.open(str(export_plan(project_directory, plan_name, ".mp4"))) as container:
        frame_count = sum(1 for _ in container.decode(video=0))
    expected_clips = EXPECTED_OUTPUTS[plan_name]["tracks"][0]
    assert frame_count == sum(clip_frame_count for _, _, clip_frame_count in expected_clips)


@pytest.mark.parametrize("plan_name", [name for name in EXPECTED_OUTPUTS if name != "by_hand"])
def test_save_of_format1_plan_keeps_every_key_and_value(project_directory, plan_name):
    stored = json.loads((project_directory / f"{plan_name}.json").read_bytes())
    saved = json.loads(export_plan(project_directory, plan_name, ".json").read_bytes())
    assert saved == stored


def test_save_of_manually_edited_plan_keeps_user_keys(project_directory):
    saved = json.loads(export_plan(project_directory, "by_hand", ".json").read_bytes())
    assert saved["client"] == {"name": "Episode 4", "approved": False}
    annotated_cuts = [cut for cut in saved["cuts"] if cut.get("why") == "the dog barks"]
    assert annotated_cuts[-1]["end"] == 31.5


def test_edit_over_reviewed_format1_plan_keeps_user_changes(project_directory):
    plan_path = project_directory / "reviewed.json"
    expected_words = get_kept_words(api.read_plan(plan_path))
    plan = api.edit(
        project_directory / "talk.mp4", plan_path, force=True, transcript=EXAMPLE_TRANSCRIPT_PATH
    )
    kept_words = get_kept_words(plan)
    assert kept_words == expected_words
    assert {"Howdy", "Um"} <= set(kept_words)
    assert "small" not in kept_words


def test_tighten_of_format1_transcript_keeps_its_words(project_directory):
    transcript_path = project_directory / "heard.words.json"
    plan_path = project_directory / "plan.json"
    assert run_tightcut("tighten", transcript_path, "-o", plan_path).returncode == 0
    plan = json.loads(plan_path.read_bytes())
    transcript = json.loads(transcript_path.read_bytes())
    assert {"language": plan["language"], "words": plan["words"]} == transcript


def test_config_with_format1_file_shows_every_stored_value():
    environment = os.environ | {"TIGHTCUT_CONFIG": str(FIXTURE_DIRECTORY)}
    printed_values = {}
    for line in run_tightcut("config", env=environment).stdout.splitlines():
        name, value = line.removesuffix("(file)").split(None, 1)
        printed_values[name] = Path(value.strip()).as_posix()
    for line in (FIXTURE_DIRECTORY / "config.toml").read_text("utf-8").splitlines():
        name, value = line.split(" = ")
        assert printed_values[name].endswith(Path(value.strip('"')).as_posix())
