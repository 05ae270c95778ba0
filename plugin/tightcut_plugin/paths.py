"""The locations of the plugins on each platform, and the command with which they run tightcut."""

import os
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

from tightcut.support.paths import get_config_directory

RESOLVE_RESULT_NAME = "result.lua"
_RESOLVE_SCRIPT_PATH = "Fusion/Scripts/Utility/tightcut.lua"
_MACOS_SUPPORT_DIRECTORY = "Library/Application Support"
_MACOS_RESOLVE_DIRECTORY = f"{_MACOS_SUPPORT_DIRECTORY}/Blackmagic Design/DaVinci Resolve"
# The free edition's name ends in "Lite", and Studio's in "AppStore".
_RESOLVE_CONTAINER_PATTERN = "Library/Containers/com.blackmagic-design.DaVinciResolve*"
_ADOBE_INSTALLER_NAME = "UnifiedPluginInstallerAgent"
_ADOBE_INSTALLER_DIRECTORY = (
    f"Adobe/Adobe Desktop Common/RemoteComponents/UPI/{_ADOBE_INSTALLER_NAME}"
)


class ResolveSandbox(NamedTuple):
    """An edition of Resolve from the Mac App Store, which reads only its own `home_directory`."""

    home_directory: Path

    @property
    def script_paths(self) -> list[Path]:
        """The paths for the script. Some installations list only the one, and some the other."""
        roots = (_MACOS_RESOLVE_DIRECTORY, _MACOS_SUPPORT_DIRECTORY)
        return [self.home_directory / root / _RESOLVE_SCRIPT_PATH for root in roots]

    @property
    def plugin_directory(self) -> Path:
        """The directory in which tightcut leaves results for the script."""
        return self.home_directory / _MACOS_SUPPORT_DIRECTORY / "tightcut"


def get_platform() -> str:
    """Return `sys.platform`. Tests replace this function to check the paths of other platforms."""
    return sys.platform


def get_plugin_directory(editor: str) -> Path:
    """Return the directory in which tightcut and the plugin for `editor` exchange files."""
    return (get_config_directory() / "plugins" / editor).absolute()


def create_plugin_directory(editor: str) -> Path:
    """Create the plugin directory of `editor`, readable only by the user, and return it."""
    directory = get_plugin_directory(editor)
    directory.mkdir(parents=True, exist_ok=True, mode=0o700)
    return directory


def get_resolve_script_path() -> Path:
    """Return the path from which Resolve lists the script under Workspace > Scripts."""
    if get_platform() == "darwin":
        root = Path.home() / _MACOS_RESOLVE_DIRECTORY
    elif get_platform() == "win32":
        roaming_directory = Path(os.environ.get("APPDATA") or Path.home() / "AppData/Roaming")
        root = roaming_directory / "Blackmagic Design/DaVinci Resolve/Support"
    else:
        root = Path.home() / ".local/share/DaVinciResolve"
    return root / _RESOLVE_SCRIPT_PATH


def find_resolve_sandboxes() -> list[ResolveSandbox]:
    """Return the editions of Resolve from the Mac App Store that have been started once."""
    containers = sorted(Path.home().glob(_RESOLVE_CONTAINER_PATTERN))
    return [ResolveSandbox(container / "Data") for container in containers]


def find_adobe_installer() -> Path | None:
    """Return the program of Creative Cloud that installs a .ccx file, or None if it is missing."""
    if get_platform() == "win32":
        root = Path(os.environ.get("COMMONPROGRAMFILES", "C:/Program Files/Common Files"))
        relative_path = f"{_ADOBE_INSTALLER_NAME}.exe"
    else:
        root = Path("/Library/Application Support")
        relative_path = f"{_ADOBE_INSTALLER_NAME}.app/Contents/macOS/{_ADOBE_INSTALLER_NAME}"
    path = root / _ADOBE_INSTALLER_DIRECTORY / relative_path
    return path if path.is_file() else None


def build_shell_command(*arguments: str) -> str:
    """Return the shell command that runs this installation of tightcut with `arguments`.

    The command ignores the PATH and PYTHONHOME that an editing program sets.
    """
    command = [sys.executable, "-E", "-P", "-m", "tightcut", *arguments]
    if get_platform() != "win32":
        return shlex.join(command)
    # cmd reads a command in a code page that may lack the letters of the user's name.
    home_prefix = str(Path.home()) + os.sep
    quoted_arguments = [
        f'"{argument}"'.replace(home_prefix, "%USERPROFILE%" + os.sep, 1) for argument in command
    ]
    return " ".join(quoted_arguments)
