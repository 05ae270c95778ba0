"""A full temporary directory is named in the error, and a killed process's files are removed."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from helpers.barcode_video import render_with_cuts
from tightcut.errors import FileWriteError
from tightcut.support.temporary_files import create_temporary_directory

FULL_DEVICE_PATH = Path("/dev/full")
CRASHING_SCRIPT = """
import os, sys, tempfile
from tightcut.support.temporary_files import create_temporary_directory
tempfile.tempdir = sys.argv[1]
with create_temporary_directory() as directory:
    (directory / "captions.srt").touch()
    os._exit(0)
"""


@pytest.fixture
def temporary_directory(tmp_path, monkeypatch):
    """An empty directory that replaces the system's temporary directory."""
    directory = tmp_path / "temp"
    directory.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(directory))
    return directory


@pytest.mark.skipif(not FULL_DEVICE_PATH.exists(), reason="needs /dev/full")
def test_render_with_full_temporary_directory_names_it(
    create_recording, tmp_path, temporary_directory, monkeypatch
):
    source_path = create_recording()  # Each half is too long to be reordered in memory.
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: FULL_DEVICE_PATH.open("r+b"))
    expected_message = f"temporary directory {temporary_directory}: No space left"

    with pytest.raises(FileWriteError, match=re.escape(expected_message)):
        render_with_cuts(source_path, tmp_path / "out.wav", [], play_order=(3, 0), loudness=-16)
    assert list(tmp_path.iterdir()) == [temporary_directory]


@pytest.mark.slow
def test_export_removes_only_directories_of_killed_processes(
    barcode_video_path, tmp_path, temporary_directory
):
    subprocess.run([sys.executable, "-c", CRASHING_SCRIPT, temporary_directory], check=True)
    assert len(list(temporary_directory.iterdir())) == 1
    user_directory = temporary_directory / "tightcut-checkout"
    user_directory.mkdir()

    with create_temporary_directory() as active_directory:
        render_with_cuts(barcode_video_path, tmp_path / "out.wav")
        assert set(temporary_directory.iterdir()) == {user_directory, active_directory}
    assert list(temporary_directory.iterdir()) == [user_directory]
