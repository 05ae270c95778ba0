"""Storage of API keys.

Keys are kept apart from `Settings`, so that nothing that displays settings can leak one. Each line
of the key file holds a key, then the origin of the server that the key belongs to.
"""

import os
import re
import stat
from contextlib import suppress
from urllib.parse import urlsplit

import msgspec

from tightcut.errors import ApiKeyError, InvalidOptionError, TightcutError
from tightcut.support.atomic_write import atomic_write
from tightcut.support.files import read_text_file
from tightcut.support.paths import get_api_key_path, get_config_directory, get_config_path

DEFAULT_BASE_URL = "https://api.openai.com/v1"
_DEFAULT_PORTS = {"http": 80, "https": 443}
_BASE_URL_SETTING_PATTERN = re.compile("-*base[-_]url", re.IGNORECASE)


def get_url_origin(url: str | None) -> str:
    """Return the scheme, host and any non-default port of `url`, or of OpenAI if it is None.

    Raises:
        InvalidOptionError: If `url` is not an HTTP or HTTPS address.
    """
    with suppress(ValueError):
        parts = urlsplit(url or DEFAULT_BASE_URL)
        if parts.scheme in _DEFAULT_PORTS and parts.hostname and parts.port != 0:
            host_and_port = parts.netloc.rpartition("@")[2].lower()
            origin = f"{parts.scheme}://{host_and_port}"
            return origin.removesuffix(f":{_DEFAULT_PORTS[parts.scheme]}")
    # The message omits `url`, which may contain a password.
    raise InvalidOptionError("The base URL is not a web address like http://localhost:11434/v1.")


def get_api_key(url: str | None) -> str | None:
    """Return OPENAI_API_KEY if it is set, or else the key stored for the server at `url`, if any.

    A stored key is never returned for another server.
    """
    environment_key = os.environ.get("OPENAI_API_KEY", "").strip()
    if environment_key:
        return environment_key
    keys_by_origin = read_api_keys()
    if not keys_by_origin:
        return None
    return keys_by_origin.get(get_url_origin(url))


def store_api_key(key: str, url: str | None) -> None:
    """Store `key` for the server at `url`, or for OpenAI if it is None, and keep the other keys."""
    if len(key.split()) != 1:
        raise ApiKeyError("That is not an API key: one has no spaces, and is not empty.")
    keys_by_origin = read_api_keys()
    keys_by_origin[get_url_origin(url)] = key.strip()
    write_api_keys(keys_by_origin)


def read_api_keys() -> dict[str, str]:
    """Return the stored keys by server origin.

    A key with no origin after it belongs to the server that config.toml names. A key file that
    others can read, such as one from a text editor, is made private.
    """
    key_path = get_api_key_path()
    if not key_path.exists():
        return {}
    text = read_text_file(key_path)
    mode = key_path.stat().st_mode
    if mode & (stat.S_IRWXG | stat.S_IRWXO):
        with suppress(OSError):  # It may belong to another user, or be on a read-only disk.
            key_path.chmod(mode & stat.S_IRWXU)
    keys_by_origin = {}
    for line_number, line in enumerate(text.splitlines(), start=1):
        match line.split():
            case [first_word, *_] if first_word.startswith("#"):
                continue
            case [key]:
                keys_by_origin[get_url_origin(read_configured_base_url())] = key
            case [key, url, *_] if "://" in url:
                keys_by_origin[get_url_origin(url)] = key
            case [_, *_]:
                # The message omits the line, which may contain a key.
                raise ApiKeyError(
                    f"Line {line_number} of {key_path} is not a key and a server's address.",
                    hint="Correct it, or run `tightcut config key --remove` and store a new one.",
                )
    return keys_by_origin


def write_api_keys(keys_by_origin: dict[str, str]) -> None:
    """Replace the key file with `keys_by_origin`. Only its owner may read the file."""
    get_config_directory().mkdir(parents=True, exist_ok=True, mode=0o700)
    text = "".join(f"{key} {origin}\n" for origin, key in keys_by_origin.items())
    with atomic_write(get_api_key_path(), is_private=True) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")


def read_configured_base_url() -> str | None:
    """Return the base URL in config.toml, under any accepted spelling of the setting's name."""
    try:
        config: dict[str, object] = msgspec.toml.decode(read_text_file(get_config_path()))
    except (TightcutError, msgspec.DecodeError):  # Loading the settings reports these errors.
        return None
    for name, value in config.items():
        if _BASE_URL_SETTING_PATTERN.fullmatch(name):
            return str(value)
    return None
