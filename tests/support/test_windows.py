"""Tests of behavior specific to Windows. Other systems simulate it; .ci/windows uses Wine."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helpers.common import EXAMPLE_TRANSCRIPT_PATH, EXAMPLE_VIDEO_PATH, run_tightcut
from helpers.timelines import TIMELINE_SUFFIXES, export_to_path, make_plan_with_cuts
from tightcut.errors import FileWriteError, format_error
from tightcut.media.concat import concatenate_files
from tightcut.media.ffmpeg import find_ffmpeg_path, iter_ffmpeg_executables
from tightcut.schema.plan_file import read_plan
from tightcut.timelines.read import read_sequence

requires_windows = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")

# Click reads `os.name` just before it expands the arguments.
SIMULATED_WINDOWS_CLI_SCRIPT = """
import os, types, click.core
click.core.os = types.SimpleNamespace(**vars(os) | {"name": "nt"})
from tightcut.cli.main import main
main()
"""
SEARCH_WITHOUT_INSTALLED_FFMPEG_SCRIPT = """
import os, imageio_ffmpeg._utils
from tightcut.media.ffmpeg import iter_ffmpeg_executables
imageio_ffmpeg._utils.FNAME_PER_PLATFORM.clear()
os.environ["PATH"] = ""
list(iter_ffmpeg_executables())
"""


@pytest.fixture
def mapped_drive(tmp_path, monkeypatch):
    """Make every path resolve to one under "file-server", as the paths on a mapped drive do."""
    server_root = tmp_path / "file-server"
    original_realpath = os.path.realpath

    def resolve_on_server(path, **options):
        real_path = Path(original_realpath(path, **options))
        if real_path.is_relative_to(server_root):
            return str(real_path)
        return str(server_root.joinpath(*real_path.parts[1:]))

    monkeypatch.setattr(os.path, "realpath", resolve_on_server)
    assert "file-server" in str(tmp_path.resolve())


@pytest.fixture
def second_path(create_recording, tmp_path):
    """Return the path of a second recording. It must be created before `mapped_drive` applies."""
    return Path(shutil.copy(create_recording(duration_s=3), tmp_path / "more.mov"))


def attach_context(error, *, context):
    """Return `error` as if it had been raised while the exception `context` was handled."""
    error.__context__ = context
    return error


def test_export_does_not_expand_patterns_or_variables_in_output_paths(create_recording, tmp_path):
    export_to_path(make_plan_with_cuts(create_recording(), (1, 2)), tmp_path / "plan.json")
    (tmp_path / "cut1.edl").write_text("another cut")
    command = [sys.executable, "-c", SIMULATED_WINDOWS_CLI_SCRIPT, "export", "plan.json", "--force"]
    command += ["-o", "cut[1].edl", "-o", "$OS.edl"]

    subprocess.run(command, cwd=tmp_path, env=os.environ | {"OS": "Windows_NT"}, check=True)

    assert (tmp_path / "cut1.edl").read_text() == "another cut"
    assert {path.stem for path in tmp_path.glob("*.edl")} == {"cut1", "cut[1]", "$OS"}


@pytest.mark.parametrize("command", ["edit", "transcribe"])
@pytest.mark.slow
def test_command_expands_pattern_in_media_path(tmp_path, command):
    shutil.copy(EXAMPLE_VIDEO_PATH, tmp_path / "talk [1].mp4")
    options = ["--transcript", EXAMPLE_TRANSCRIPT_PATH, "-o", "talk.srt"]
    result = run_tightcut(command, "*[1].mp4", *options, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "board" in (tmp_path / "talk.srt").read_text("utf-8")


def test_iter_ffmpeg_executables_skips_working_directory(tmp_path, monkeypatch):
    installed_path = find_ffmpeg_path()
    file_name = "ffmpeg.exe" if sys.platform == "win32" else "ffmpeg"
    working_directory = tmp_path / "footage"
    program_directory = tmp_path / "programs"
    for directory in (working_directory, program_directory):
        directory.mkdir()
        shutil.copy(installed_path, directory / file_name)
    monkeypatch.chdir(working_directory)
    monkeypatch.setenv("PATH", os.pathsep.join([".", "", str(program_directory)]))
    # This is what imageio returns when its bundled executable is missing.
    monkeypatch.setenv("IMAGEIO_FFMPEG_EXE", "ffmpeg")

    paths = [Path(executable.path) for executable in iter_ffmpeg_executables()]

    assert paths == [program_directory / file_name]


@requires_windows
def test_iter_ffmpeg_executables_without_installed_ffmpeg_starts_none_in_working_directory(
    tmp_path, monkeypatch
):
    shutil.copy(find_ffmpeg_path(), tmp_path / "ffmpeg.exe")
    monkeypatch.delenv("NoDefaultCurrentDirectoryInExePath")
    monkeypatch.setenv("FFREPORT", "file=started.log")  # Any ffmpeg that starts writes this file.
    command = [sys.executable, "-c", SEARCH_WITHOUT_INSTALLED_FFMPEG_SCRIPT]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert not (tmp_path / "started.log").exists()


@pytest.mark.parametrize("input_kind", ["file", "joined", "sequence"])
def test_export_of_media_on_mapped_drive_keeps_drive_letter(
    rough_xml_path, second_path, tmp_path, mapped_drive, input_kind
):
    main_path = tmp_path / "talk.mov"
    if input_kind == "sequence":
        footage = read_sequence(rough_xml_path)[0]
    elif input_kind == "joined":
        footage = concatenate_files([main_path, second_path])
    else:
        footage = concatenate_files([main_path])

    plan = read_plan(export_to_path(make_plan_with_cuts(footage, (1, 2)), tmp_path / "cut.json"))

    assert plan.footage.main_path == main_path
    assert set(plan.footage.input_paths) <= {main_path, second_path, rough_xml_path}
    for suffix in (".json", ".html", *TIMELINE_SUFFIXES):
        output_path = export_to_path(plan, tmp_path / f"cut{suffix}")
        assert "file-server" not in output_path.read_text("utf-8")


@pytest.mark.parametrize(
    ("error", "library_name"),
    [
        (ImportError("DLL load failed while importing _opentime: Module not found."), "_opentime"),
        (
            FileNotFoundError(
                r"Could not find module 'C:\ctranslate2.dll' (or one of its dependencies)."
            ),
            "ctranslate2.dll",
        ),
        (
            attach_context(
                ImportError("Numba could not be imported.\nYou may need to rebuild Numba."),
                context=ImportError("DLL load failed while importing _typeconv: Module not found."),
            ),
            "_typeconv",
        ),
    ],
)
def test_format_error_with_missing_dll_suggests_visual_cpp_runtime(error, library_name):
    [line] = format_error(error).splitlines()
    assert library_name in line
    assert "Visual C++" in line


def test_format_error_with_missing_package_does_not_suggest_visual_cpp_runtime():
    assert "Visual C++" not in format_error(ModuleNotFoundError("No module named 'av'"))


@requires_windows
@pytest.mark.parametrize("file_name", ["cut.mov", "cut.otio"])
def test_export_over_open_file_keeps_output_under_numbered_name(
    create_recording, tmp_path, file_name
):
    plan = make_plan_with_cuts(create_recording(), (1, 2))
    path = tmp_path / file_name
    old_content = export_to_path(make_plan_with_cuts(create_recording()), path).read_bytes()

    with path.open("rb"), pytest.raises(FileWriteError, match=r"has it open.*is cut \(2\)\."):
        export_to_path(plan, path)

    numbered_path = path.with_stem("cut (2)")
    assert sorted(tmp_path.iterdir()) == [numbered_path, path]
    assert path.read_bytes() == old_content
    expected_size = export_to_path(plan, path).stat().st_size
    assert numbered_path.stat().st_size == expected_size
    assert expected_size != len(old_content)
