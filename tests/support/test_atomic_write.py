"""Tests of atomic writes, and of the removal of their temporary files."""

import errno
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest

from helpers.timelines import make_plan_with_cuts
from tightcut.errors import FileWriteError, OutputExistsError
from tightcut.schema.plan_file import write_plan
from tightcut.support.atomic_write import (
    atomic_write,
    remove_stale_temporary_files,
    write_text_atomically,
)

requires_posix = pytest.mark.skipif(
    sys.platform == "win32", reason="needs modes, links and signals"
)


def read_directory_texts(directory):
    """Return the text of each file in `directory`, by file name."""
    return {path.name: path.read_text() for path in directory.iterdir()}


def test_atomic_write_with_error_in_block_keeps_old_file(tmp_path):
    path = tmp_path / "plan.json"
    path.write_text("old")
    with pytest.raises(FileWriteError, match="No space"), atomic_write(path) as temporary_path:
        temporary_path.write_text("new")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert read_directory_texts(tmp_path) == {"plan.json": "old"}


def test_atomic_write_with_concurrently_created_target_keeps_both_files(tmp_path):
    path = tmp_path / "a.txt"
    with pytest.raises(OutputExistsError), atomic_write(path, overwrite=False) as temporary_path:
        temporary_path.write_text("outer")
        write_text_atomically(path, "inner", overwrite=False)
    assert read_directory_texts(tmp_path) == {"a.txt": "inner", "a (2).txt": "outer"}


def test_atomic_write_with_irreplaceable_target_keeps_both_files(tmp_path, monkeypatch):
    def raise_permission_error(*_):
        raise PermissionError(errno.EACCES, "Access is denied")

    path = tmp_path / "a.srt"
    write_text_atomically(path, "old")
    path.chmod(0o444)
    monkeypatch.setattr(Path, "replace", raise_permission_error)
    with pytest.raises(FileWriteError, match=r"cannot be replaced.*is a \(2\)\.srt"):
        write_text_atomically(path, "new")
    assert read_directory_texts(tmp_path) == {"a.srt": "old", "a (2).srt": "new"}


def test_atomic_write_without_hard_links_still_protects_existing_file(tmp_path, monkeypatch):
    def raise_not_supported(*_):
        raise OSError(errno.ENOTSUP, "Operation not supported")

    monkeypatch.setattr(Path, "hardlink_to", raise_not_supported)
    write_text_atomically(tmp_path / "a.txt", "first", overwrite=False)
    with pytest.raises(OutputExistsError):
        write_text_atomically(tmp_path / "a.txt", "second", overwrite=False)
    assert read_directory_texts(tmp_path) == {"a.txt": "first", "a (2).txt": "second"}


@requires_posix
def test_atomic_write_through_symbolic_link_keeps_link_and_mode(tmp_path):
    target_path = tmp_path / "target"
    target_path.touch(0o600)
    link_path = tmp_path / "link"
    link_path.symlink_to(target_path)

    with atomic_write(link_path) as temporary_path:
        assert temporary_path.stat().st_mode & 0o077 == 0
        temporary_path.write_text("new")

    assert link_path.is_symlink()
    assert target_path.read_text() == "new"
    assert target_path.stat().st_mode & 0o777 == 0o600


@requires_posix
def test_private_atomic_write_over_public_file_is_never_readable_by_others(tmp_path):
    path = tmp_path / "secret"
    path.touch()
    path.chmod(0o644)
    with atomic_write(path, is_private=True) as temporary_path:
        assert temporary_path.stat().st_mode & 0o777 == 0o600
    assert path.stat().st_mode & 0o777 == 0o600


def test_remove_stale_temporary_files_keeps_file_in_use_and_user_file(tmp_path):
    (tmp_path / ".tightcut-notes").write_text("the user's")
    with atomic_write(tmp_path / "a.txt") as temporary_path:
        temporary_path.write_text("new")
        remove_stale_temporary_files(tmp_path)
    assert read_directory_texts(tmp_path) == {"a.txt": "new", ".tightcut-notes": "the user's"}


@requires_posix
@pytest.mark.parametrize(
    ("signal_name", "stale_file_count"), [("SIGHUP", 0), ("SIGTERM", 0), ("SIGKILL", 1)]
)
@pytest.mark.slow
def test_terminated_render_leaves_no_temporary_file_after_next_export(
    create_recording, tmp_path, signal_name, stale_file_count
):
    plan_path = tmp_path / "plan.json"
    write_plan(make_plan_with_cuts(create_recording(duration_s=120), (1, 2)), plan_path)
    command = [sys.executable, "-m", "tightcut", "export", plan_path, "-o"]
    # Under nohup, the child would inherit an ignored SIGHUP.
    restore_sighup = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)

    with subprocess.Popen(
        [*command, tmp_path / "cut.webm"], stderr=subprocess.DEVNULL, preexec_fn=restore_sighup
    ) as process:
        while not any(tmp_path.glob(".tightcut-*")):
            assert process.poll() is None
            time.sleep(0.005)
        time.sleep(0.1)
        process.send_signal(getattr(signal, signal_name))

    assert process.returncode != 0
    assert len(set(tmp_path.iterdir()) - {plan_path}) == stale_file_count
    subprocess.run([*command, tmp_path / "cut.edl"], check=True, capture_output=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cut.edl", "plan.json"]
