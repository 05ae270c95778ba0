import json
import os
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from tightcut_plugin import installer, paths


@pytest.fixture(autouse=True)
def home_directory(tmp_path, monkeypatch):
    """A home directory with a non-ASCII name, on a computer without Creative Cloud."""
    directory = tmp_path / "Zoë"
    monkeypatch.setattr(Path, "home", lambda: directory)
    monkeypatch.setenv("APPDATA", str(directory / "Roaming"))
    monkeypatch.setattr(paths, "find_adobe_installer", lambda: None)
    return directory


@pytest.mark.parametrize(
    ("platform", "resolve_directory"),
    [
        ("darwin", "Library/Application Support/Blackmagic Design/DaVinci Resolve"),
        ("win32", "Roaming/Blackmagic Design/DaVinci Resolve/Support"),
        ("linux", ".local/share/DaVinciResolve"),
    ],
)
def test_resolve_script_is_installed_for_platform_and_removed_alone(
    home_directory, monkeypatch, platform, resolve_directory
):
    monkeypatch.setattr(paths, "get_platform", lambda: platform)
    script_path = home_directory / resolve_directory / "Fusion/Scripts/Utility/tightcut.lua"
    assert str(script_path) in installer.install_resolve_script()
    assert Path(sys.executable).name in script_path.read_text("ascii")

    other_script_path = script_path.with_name("other.lua")
    other_script_path.touch()
    assert "Removed" in installer.remove_resolve_script()
    assert list(script_path.parent.iterdir()) == [other_script_path]
    assert not paths.get_plugin_directory("resolve").exists()
    assert "not installed" in installer.remove_resolve_script()


def test_build_shell_command_on_windows_omits_user_name(home_directory, monkeypatch):
    monkeypatch.setattr(paths, "get_platform", lambda: "win32")
    monkeypatch.setattr(sys, "executable", str(home_directory / "my env" / "python.exe"))
    expected_prefix = f'"%USERPROFILE%{os.sep}my env{os.sep}python.exe"'
    assert paths.build_shell_command("plugin").startswith(expected_prefix)


@pytest.mark.parametrize(
    ("platform", "launcher_name", "expected_advice"),
    [
        ("darwin", "tightcut.command", "Double-click"),
        ("win32", "tightcut.cmd", "Double-click"),
        ("linux", "tightcut.command", "does not run"),
    ],
)
def test_install_premiere_panel_writes_package_and_launcher(
    monkeypatch, platform, launcher_name, expected_advice
):
    monkeypatch.setattr(paths, "get_platform", lambda: platform)
    assert expected_advice in installer.install_premiere_panel()

    directory = paths.get_plugin_directory("premiere")
    launcher_path = directory / launcher_name
    with ZipFile(directory / "tightcut.ccx") as package:
        manifest = json.loads(package.read("manifest.json"))
        assert {manifest["main"], "main.js", "tighten.js"} <= set(package.namelist())
        assert json.dumps(str(launcher_path)) in package.read("installation.js").decode()
    assert manifest["manifestVersion"] == 5
    assert manifest["host"]["app"] == "premierepro"
    assert launcher_path.suffix in manifest["requiredPermissions"]["launchProcess"]["extensions"]
    assert "network" not in manifest["requiredPermissions"]
    assert Path(sys.executable).name in launcher_path.read_text("utf-8")

    installer.remove_premiere_panel()
    assert not directory.exists()


@pytest.mark.skipif(sys.platform == "win32", reason="the stub is a shell script")
def test_install_and_remove_premiere_panel_run_adobe_installer_if_present(tmp_path, monkeypatch):
    log_path = tmp_path / "log"
    stub_path = tmp_path / "installer"
    stub_path.write_text(f'#!/bin/sh\necho "$@" >> "{log_path}"\n')
    stub_path.chmod(0o700)
    monkeypatch.setattr(paths, "get_platform", lambda: "darwin")
    monkeypatch.setattr(paths, "find_adobe_installer", lambda: stub_path)

    assert "Installed" in installer.install_premiere_panel()
    assert installer.remove_premiere_panel() == "Removed the Premiere panel."

    package_path = paths.get_plugin_directory("premiere") / "tightcut.ccx"
    assert log_path.read_text().splitlines() == [f"--install {package_path}", "--remove tightcut"]
