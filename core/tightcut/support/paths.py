"""The locations of the settings, the API keys and the cache."""

import os
from pathlib import Path

import platformdirs

# How a switch may be written in the environment or as a string in config.toml, in lowercase.
SWITCH_VALUES = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}

_APP_NAME = "tightcut"


def get_cache_directory() -> Path:
    """Return the directory in TIGHTCUT_CACHE, or else the platform's one for this user.

    One of SWITCH_VALUES in that variable is not a directory, but the value of the setting "cache".
    """
    directory = os.environ.get("TIGHTCUT_CACHE")
    if directory and directory.lower() not in SWITCH_VALUES:
        return Path(directory)
    return platformdirs.user_cache_path(_APP_NAME, appauthor=False)


def get_models_directory() -> Path:
    """Return TIGHTCUT_MODELS, or else the directory for models inside the cache directory."""
    return Path(os.environ.get("TIGHTCUT_MODELS") or get_cache_directory() / "models")


def get_results_directory() -> Path:
    """Return the directory of cached results, which may be emptied at any time."""
    return get_cache_directory() / "results"


def get_config_directory() -> Path:
    """Return TIGHTCUT_CONFIG, or else the platform's configuration directory for this user."""
    directory = os.environ.get("TIGHTCUT_CONFIG")
    return Path(directory or platformdirs.user_config_path(_APP_NAME, appauthor=False))


def get_config_path() -> Path:
    """Return the path of the file of stored settings."""
    return get_config_directory() / "config.toml"


def get_api_key_path() -> Path:
    """Return the path of the file of stored API keys."""
    return get_config_directory() / "api-key"
