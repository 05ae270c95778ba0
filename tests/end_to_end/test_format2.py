"""Plans of format 2, and the cache of the release that introduced it, must work in every release.

That release wrote every file in format2/. The videos have the example's audio, and frames that
show their own number. expected.json holds the outputs that the release made from each plan.
"""

import json
import shutil
from pathlib import Path

import av
import numpy as np
import opentimelineio as otio
import pysubs2
import pytest

import tightcut as api
from helpers.barcode_video import (
    ANALYSIS_SAMPLE_RATE_HZ,
    decode_audio_tracks,
    decode_gray_frames,
    read_barcode,
)
from helpers.common import EXAMPLE_TRANSCRIPT_PATH

FIXTURE_DIRECTORY = Path(__file__).parent / "format2"
PLAN_NAMES = ("joined", "late_video", "multicam", "reviewed", "sequence", "speed_change")
EXPECTED_OUTPUTS = json.loads((FIXTURE_DIRECTORY / "expected.json").read_bytes())
LEVEL_WINDOW_SAMPLES = ANALYSIS_SAMPLE_RATE_HZ // 10
MIN_LEVEL_DB = -50
LEVEL_TOLERANCE_DB = 2  # Rounding to integers, and differences between AAC encoder versions.


@pytest.fixture
def project_directory(tmp_path):
    return shutil.copytree(FIXTURE_DIRECTORY, tmp_path / "project")


def export_plan(directory, plan_name, extension):
    """Export the plan `plan_name` in `directory` as `extension`, and return the output path."""
    output_path = directory / f"output{extension}"
    api.save(api.read_plan(directory / f"{plan_name}.json"), output_path, force=True)
    return output_path


def read_frame_numbers(video_path):
    """Return the number that each frame of `video_path` shows."""
    _, frames = decode_gray_frames(video_path)
    return [read_barcode(frame) for frame in frames]


def measure_levels_db(video_path):
    """Return the audio level of each window of LEVEL_WINDOW_SAMPLES in `video_path`."""
    (samples,) = decode_audio_tracks(video_path)
    sample_count = len(samples) - len(samples) % LEVEL_WINDOW_SAMPLES
    powers = np.mean(samples[:sample_count].reshape(-1, LEVEL_WINDOW_SAMPLES) ** 2, axis=1)
    levels_db = 10 * np.log10(np.maximum(powers, 10 ** (MIN_LEVEL_DB / 10)))
    return [round(level_db) for level_db in levels_db.tolist()]


def read_chapters(video_path):
    """Return the title and the start in seconds of each chapter in `video_path`."""
    with av.open(str(video_path)) as container:
        return [
            [chapter["metadata"]["title"], float(chapter["start"] * chapter["time_base"])]
            for chapter in container.chapters()
        ]


def read_cues(captions_path):
    """Return the start and end in milliseconds, and the text, of each cue in `captions_path`."""
    return [[cue.start, cue.end, cue.text] for cue in pysubs2.load(captions_path)]


def read_tracks(timeline_path):
    """Return the name, start frame, frame count and state of each item of each track."""
    timeline = otio.adapters.read_from_file(str(timeline_path))
    return [
        [
            [item.name, item.source_range.start_time.value, item.duration().value, item.enabled]
            for item in track
            if not isinstance(item, otio.schema.Transition)
        ]
        for track in timeline.tracks
    ]


@pytest.mark.parametrize("plan_name", PLAN_NAMES)
def test_render_of_format2_plan_has_same_frames_audio_and_chapters(project_directory, plan_name):
    expected = EXPECTED_OUTPUTS[plan_name]
    video_path = export_plan(project_directory, plan_name, ".mp4")
    assert read_frame_numbers(video_path) == expected["frames"]
    assert measure_levels_db(video_path) == pytest.approx(
        expected["levels_db"], abs=LEVEL_TOLERANCE_DB
    )
    assert read_chapters(video_path) == expected["chapters"]


@pytest.mark.parametrize("plan_name", PLAN_NAMES)
def test_captions_of_format2_plan_have_same_cues(project_directory, plan_name):
    captions_path = export_plan(project_directory, plan_name, ".srt")
    assert read_cues(captions_path) == EXPECTED_OUTPUTS[plan_name]["cues"]


@pytest.mark.parametrize("plan_name", PLAN_NAMES)
def test_timeline_of_format2_plan_has_same_clips(project_directory, plan_name):
    timeline_path = export_plan(project_directory, plan_name, ".otio")
    assert read_tracks(timeline_path) == EXPECTED_OUTPUTS[plan_name]["tracks"]


def test_otio_adapter_with_late_video_and_no_lead_key_matches_export(project_directory):
    plan = {"format": 1, "media": "late.mp4", "cuts": [{"start": 2.32, "end": 3.28}]}
    plan_path = project_directory / "no_lead.json"
    plan_path.write_text(json.dumps(plan), "utf-8")
    assert read_tracks(plan_path) == read_tracks(export_plan(project_directory, "no_lead", ".otio"))


@pytest.mark.parametrize("plan_name", PLAN_NAMES)
def test_save_of_format2_plan_keeps_every_key_and_value(project_directory, plan_name):
    stored = json.loads((project_directory / f"{plan_name}.json").read_bytes())
    saved = json.loads(export_plan(project_directory, plan_name, ".json").read_bytes())
    assert stored["format"] == 2
    assert saved == stored


@pytest.mark.parametrize("plan_name", PLAN_NAMES)
def test_read_plan_of_format2_plan_recognizes_every_released_key(project_directory, plan_name):
    """Unknown keys are saved again too, so a round trip alone would not reveal a renamed key."""
    plan = api.read_plan(project_directory / f"{plan_name}.json")
    has_user_keys = plan_name == "speed_change"
    assert bool(plan.annotated_json) == has_user_keys


def test_edit_over_reviewed_format2_plan_keeps_user_changes(project_directory):
    plan_path = project_directory / "reviewed.json"
    transcript = json.loads(EXAMPLE_TRANSCRIPT_PATH.read_bytes())
    for word in transcript["words"]:
        word["speaker"] = "Ann" if word["start"] < 13 else "Bo"
    transcript_path = project_directory / "speakers.words.json"
    transcript_path.write_text(json.dumps(transcript), "utf-8")
    reviewed_plan = api.read_plan(plan_path)

    plan = api.edit(
        project_directory / "camera.mp4", plan_path, force=True, transcript=transcript_path
    )

    kept_texts = [word.spelling or word.text for word in plan.words if not plan.cut_at(word.middle)]
    assert "Howdy" in kept_texts
    assert "small" not in kept_texts
    assert plan.cut_at(34.5)
    assert plan.layout == reviewed_plan.layout


@pytest.mark.parametrize(
    "options",
    [
        pytest.param(
            {"transcript": EXAMPLE_TRANSCRIPT_PATH, "sync": "guest.mp4"}, id="imported_transcript"
        ),
        pytest.param({}, id="recognized_speech", marks=pytest.mark.slow),
    ],
)
def test_edit_with_released_cache_equals_edit_with_empty_cache(
    project_directory, monkeypatch, options
):
    monkeypatch.chdir(project_directory)
    for plan_name in PLAN_NAMES:  # Their decisions would be merged into each new plan.
        Path(f"{plan_name}.json").unlink()
    expected_plan = api.edit("camera.mp4", **options)
    monkeypatch.setenv("TIGHTCUT_CACHE", str(project_directory / "cache"))

    plan = api.edit("camera.mp4", **options)

    assert [word.text for word in plan.words] == [word.text for word in expected_plan.words]
    assert plan.cuts == expected_plan.cuts
    assert plan.flags == expected_plan.flags
