"""Tests of the OpenTimelineIO adapter that reads plan files."""

import subprocess
import sys

import opentimelineio as otio
import pytest

from helpers.timelines import list_track_clips, make_plan_with_cuts, read_with_otio_adapter
from tightcut.schema.plan_file import write_plan


@pytest.fixture
def unrelated_json_path(tmp_path):
    """A JSON file that is not a plan."""
    path = tmp_path / "other.json"
    path.write_text('{"name": "other"}')
    return path


def test_otioconvert_with_plan_writes_timeline_for_given_editor(create_recording, tmp_path):
    plan_path = tmp_path / "talk.tight.json"
    timeline_path = tmp_path / "cut.otio"
    write_plan(make_plan_with_cuts(create_recording(), (1, 2), (4, 4.4)), plan_path)
    otioconvert = [sys.executable, "-m", "opentimelineio.console.otioconvert"]

    subprocess.run(
        [*otioconvert, "-i", plan_path, "-o", timeline_path, "-a", "editor='premiere'"], check=True
    )

    timeline = read_with_otio_adapter(timeline_path)
    assert list_track_clips(timeline.tracks[0], 25) == [(0, 0, 25), (25, 50, 50), (75, 110, 40)]
    assert "PremierePro_OTIO" in timeline.metadata


def test_adapter_with_unrelated_json_raises_no_known_adapter(unrelated_json_path):
    with pytest.raises(otio.exceptions.NoKnownAdapterForExtensionError):
        otio.adapters.read_from_file(str(unrelated_json_path))


def test_adapter_with_unrelated_json_delegates_to_another_adapter(unrelated_json_path, tmp_path):
    module_path = tmp_path / "other_adapter.py"
    module_path.write_text("def read_from_string(input_str): return input_str")
    adapters = otio.plugins.ActiveManifest().adapters
    adapters.append(otio.adapters.Adapter("other_adapter", str(module_path), ["json"]))
    try:
        result = otio.adapters.read_from_file(str(unrelated_json_path))
    finally:
        adapters.pop()
    assert result == unrelated_json_path.read_text()
