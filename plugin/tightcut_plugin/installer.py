"""Installs and removes the plugins. Each public function returns a message for the user."""

import json
import os
import shutil
import subprocess
from importlib import metadata, resources
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from tightcut.errors import FileWriteError, PluginError
from tightcut.support.atomic_write import atomic_write, write_text_atomically
from tightcut_plugin import paths
from tightcut_plugin.lua import format_lua_literal

_PACKAGE_FILES = resources.files("tightcut_plugin")
_LUA_INSTALLATION_PLACEHOLDER = "local INSTALLATION = nil"
_ADOBE_INSTALLER_TIMEOUT_S = 300
_ZIP_FILE_ATTRIBUTES = 0o100644 << 16  # A regular file that everyone can read.


def install_resolve_script() -> str:
    """Write the Lua script, with the paths of this installation, to Resolve's scripts menu."""
    directory = paths.create_plugin_directory("resolve")
    installation: dict[str, object] = {
        "command": paths.build_shell_command("plugin", "resolve", "--from-script"),
        "is_windows": paths.get_platform() == "win32",
        "result_path": str(directory / paths.RESOLVE_RESULT_NAME),
        "export_path": str(directory / "timeline.otio"),
    }
    lines = [_write_resolve_script(paths.get_resolve_script_path(), installation)]
    lines += map(_install_in_sandbox, paths.find_resolve_sandboxes())
    return "\n".join([*lines, "Restart Resolve, then choose Workspace > Scripts > tightcut."])


def remove_resolve_script() -> str:
    """Delete the Lua script and the files that it exchanged with tightcut."""
    shutil.rmtree(paths.get_plugin_directory("resolve"), ignore_errors=True)
    script_paths = [paths.get_resolve_script_path()]
    for sandbox in paths.find_resolve_sandboxes():
        shutil.rmtree(sandbox.plugin_directory, ignore_errors=True)
        script_paths += sandbox.script_paths
    lines = []
    for script_path in filter(os.path.exists, script_paths):
        script_path.unlink()
        lines.append(f"Removed {script_path}")
    return "\n".join(lines) or "The Resolve script is not installed."


def install_premiere_panel() -> str:
    """Package the panel with the paths of this installation, and install it if Adobe's tool can."""
    directory = paths.create_plugin_directory("premiere")
    package_path = directory / "tightcut.ccx"
    installation = {
        "jobDirectory": str(directory) + os.sep,
        "launcherPath": str(_write_launcher(directory)),
    }
    _write_panel_package(package_path, installation)
    if _run_adobe_installer("install", str(package_path)):
        return "Installed. Restart Premiere, then choose Window > UXP Plugins > tightcut."
    if paths.get_platform() not in ("darwin", "win32"):
        return f"Wrote {package_path}\nPremiere does not run on this system, so nothing loads it."
    return (
        f"Wrote {package_path}\nDouble-click it to install it with Creative Cloud. "
        "Then choose Window > UXP Plugins > tightcut in Premiere."
    )


def remove_premiere_panel() -> str:
    """Uninstall the panel if Adobe's tool can, and delete its files."""
    is_uninstalled = _run_adobe_installer("remove", "tightcut")
    shutil.rmtree(paths.get_plugin_directory("premiere"), ignore_errors=True)
    if is_uninstalled:
        return "Removed the Premiere panel."
    return (
        "Removed the panel's files. If Creative Cloud lists it under Plugins, uninstall it there."
    )


def _write_resolve_script(script_path: Path, installation: dict[str, object]) -> str:
    """Write the Lua script with the table `installation` to `script_path`, and return a message."""
    template = (_PACKAGE_FILES / "tightcut.lua").read_text(encoding="utf-8")
    script = template.replace(
        _LUA_INSTALLATION_PLACEHOLDER, f"local INSTALLATION = {format_lua_literal(installation)}"
    )
    script_path.parent.mkdir(parents=True, exist_ok=True)
    write_text_atomically(script_path, script)
    return f"Wrote {script_path}"


def _install_in_sandbox(sandbox: paths.ResolveSandbox) -> str:
    """Write the Lua script into `sandbox`, and return a message.

    The script gets no command, because a program that it started would be in the sandbox too.
    """
    result_path = sandbox.plugin_directory / paths.RESOLVE_RESULT_NAME
    installation: dict[str, object] = {"result_path": str(result_path)}
    try:
        lines = [_write_resolve_script(path, installation) for path in sandbox.script_paths]
        sandbox.plugin_directory.mkdir(exist_ok=True, mode=0o700)
    except (OSError, FileWriteError):  # macOS asks the user before it opens another app's data.
        return (
            f"Cannot write in {sandbox.home_directory}, so the App Store's Resolve has no script. "
            "Let your terminal access the data of other apps, or import an .otio there instead."
        )
    advice = "With the App Store's Resolve, run `tightcut plugin resolve FILE` before the script."
    return "\n".join([*lines, advice])


def _write_launcher(directory: Path) -> Path:
    """Write a script that watches `directory` for jobs, and return its path.

    A panel can open a file, but cannot pass arguments to a program.
    """
    command = paths.build_shell_command("plugin", "watch", str(directory))
    if paths.get_platform() == "win32":
        launcher_path = directory / "tightcut.cmd"
        script = f"@chcp 65001 >nul\r\n@{command} || pause\r\n"
    else:
        launcher_path = directory / "tightcut.command"
        script = f"#!/bin/sh\nexec {command}\n"
    write_text_atomically(launcher_path, script)
    launcher_path.chmod(0o700)
    return launcher_path


def _write_panel_package(package_path: Path, installation: dict[str, str]) -> None:
    """Write the panel's files to the ZIP file `package_path`, with `installation` as a module."""
    panel_files = (_PACKAGE_FILES / "premiere").iterdir()
    texts_by_name = {file.name: file.read_text("utf-8") for file in panel_files}
    manifest = json.loads(texts_by_name["manifest.json"])
    manifest["version"] = metadata.version("tightcut")
    texts_by_name["manifest.json"] = json.dumps(manifest, indent=2)
    texts_by_name["installation.js"] = f"module.exports = {json.dumps(installation)};\n"
    with atomic_write(package_path) as temporary_path, ZipFile(temporary_path, "w") as archive:
        for name, text in sorted(texts_by_name.items()):
            entry = ZipInfo(name)
            entry.external_attr = _ZIP_FILE_ATTRIBUTES
            archive.writestr(entry, text, ZIP_DEFLATED)


def _run_adobe_installer(action: str, argument: str) -> bool:
    """Return whether Adobe's installer exists, and succeeded at `action` on `argument`."""
    installer_path = paths.find_adobe_installer()
    if installer_path is None:
        return False
    option_prefix = "/" if paths.get_platform() == "win32" else "--"
    try:
        result = subprocess.run(
            [installer_path, option_prefix + action, argument],
            capture_output=True,
            timeout=_ADOBE_INSTALLER_TIMEOUT_S,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise PluginError(
            f"Adobe's installer did not finish within {_ADOBE_INSTALLER_TIMEOUT_S} s.",
            hint="Quit Premiere, and try again.",
        ) from error
    return result.returncode == 0 and b"fail" not in result.stdout.lower()
