"""Loads the settings from config.toml, the environment and the caller, and stores them."""

import os
import re
import unicodedata
from collections.abc import Mapping, Set
from difflib import get_close_matches
from pathlib import Path

import msgspec

from tightcut.errors import InvalidConfigError, InvalidOptionError, TightcutError
from tightcut.schema.plan import Plan
from tightcut.schema.settings import SETTING_SPECS, Settings
from tightcut.support.atomic_write import write_text_atomically
from tightcut.support.credentials import read_api_keys, write_api_keys
from tightcut.support.files import read_text_file
from tightcut.support.paths import SWITCH_VALUES, get_config_directory, get_config_path
from tightcut.text.words import normalize_word

PERSISTENT_SETTING_NAMES = [
    name for name, spec in SETTING_SPECS.items() if spec.option.is_persistent
]
_PRIVATE_DIRECTORY_MODE = 0o700
_WINDOWS_PATH_HINT = (
    "Put a Windows path in single quotes, as in 'C:\\Users\\Ann\\terms.txt'. In double quotes, a "
    "backslash starts an escape sequence."
)
_CONTROL_CHARACTER_PATTERN = re.compile(r"[\x00-\x1f]")
_TOML_POSITION_PATTERN = re.compile(r"at line (?P<line>\d+), column (?P<column>\d+)")
# The spaces, quotation marks and dashes that word processors and web pages substitute.
_TYPOGRAPHIC_CATEGORIES = ("Zs", "Pi", "Pf", "Ps", "Pd")
# msgspec ends a message with the field's path, as in "Expected `int` - at `$.output.quality`".
_VALIDATION_MESSAGE_PATTERN = re.compile(r"(?P<cause>.*) - at `\$\.\w+\.(?P<name>\w+).*`")


def load_settings(plan: Plan | None = None, /, **options: object) -> Settings:
    """Return the settings of a run.

    Each source overrides those before it: config.toml, the environment, the settings that `plan`
    recorded, and `options`.
    """
    stored_values = read_file_settings() | read_environment_settings()
    if plan and plan.settings:
        stored_values |= msgspec.structs.asdict(plan.settings)
    stored_names = stored_values.keys() - options.keys()
    return _build_settings(stored_values | options, stored_names)


def read_file_settings() -> dict[str, object]:
    """Return the validated values in config.toml, by setting name."""
    config_path = get_config_path()
    values = {}
    for key, value in _read_config_table().items():
        name = _resolve_persistent_name(key, str(config_path))
        if value == "":  # As for an environment variable, this is the same as no value.
            continue
        is_path = SETTING_SPECS[name].value_type is Path
        # --asr may name a directory.
        if (is_path or name == "asr") and _CONTROL_CHARACTER_PATTERN.search(str(value)):
            raise InvalidConfigError(
                f"{config_path}: {key} is {value!r}, which has a control character.",
                hint=_WINDOWS_PATH_HINT,
            )
        if is_path:
            # Not relative to the working directory, whose files the user may not have written.
            value = config_path.parent / Path(str(value)).expanduser()
        values[name] = value
    _validate_stored_values(values, str(config_path))
    return values


def read_environment_settings() -> dict[str, object]:
    """Return the validated values in environment variables, by setting name."""
    values: dict[str, object] = {
        name: value
        for name in PERSISTENT_SETTING_NAMES
        if (value := os.environ.get(get_environment_variable_name(name)))
    }
    if str(values.get("cache")).lower() not in SWITCH_VALUES:
        values.pop("cache", None)  # TIGHTCUT_CACHE names the cache directory instead.
    _validate_stored_values(values, "The environment")
    return values


def get_environment_variable_name(name: str) -> str:
    """Return the environment variable that holds the setting `name`."""
    return "OPENAI_BASE_URL" if name == "base_url" else f"TIGHTCUT_{name.upper()}"


def store_setting(name: str, value: str | None) -> None:
    """Set `name` to `value` in config.toml, or remove it if `value` is None.

    The rest of the file keeps its formatting and comments.
    """
    import tomlkit

    config_path = get_config_path()
    normalized_name = _normalize_name(name)
    existing_keys = [key for key in _read_config_table() if _normalize_name(key) == normalized_name]
    document = tomlkit.parse(read_text_file(config_path) if config_path.exists() else "")
    if value is None:
        for key in existing_keys:
            del document[key]
    else:
        name = _resolve_persistent_name(name, "tightcut config")
        key = existing_keys[0] if existing_keys else name
        document[key] = _convert_to_toml_value(name, value)
    if normalized_name == "base_url" and (api_keys := read_api_keys()):
        # A key that is stored without a server belongs to the old base URL, so record that now.
        write_api_keys(api_keys)
    config_path.parent.mkdir(parents=True, exist_ok=True, mode=_PRIVATE_DIRECTORY_MODE)
    write_text_atomically(config_path, tomlkit.dumps(document))


def add_glossary_term(term: str) -> Path:
    """Add `term` to the stored glossary, creating one if necessary, and return its path."""
    from tightcut.text.glossary import read_glossary

    configured_path = load_settings().transcription.glossary
    path = configured_path or get_config_directory() / "glossary.txt"
    lines = read_text_file(path).splitlines() if path.exists() else []
    has_terms = any(map(normalize_word, lines))  # read_glossary rejects a file without terms.
    if not has_terms or term not in read_glossary(path):
        path.parent.mkdir(parents=True, exist_ok=True, mode=_PRIVATE_DIRECTORY_MODE)
        write_text_atomically(path, "\n".join([*lines, term, ""]))
    if not configured_path:
        store_setting("glossary", str(path))
    return path


def _read_config_table() -> dict[str, object]:
    """Return the keys and values of config.toml as they are written, without validation."""
    config_path = get_config_path()
    if not config_path.exists():
        return {}
    text = read_text_file(config_path)
    try:
        return msgspec.toml.decode(text, type=dict[str, object])
    except msgspec.DecodeError as error:
        raise InvalidConfigError(
            f"{config_path} is not valid TOML: {error}.", hint=_get_syntax_hint(text, str(error))
        ) from error


def _get_syntax_hint(text: str, error_message: str) -> str:
    """Return how to correct the TOML `text`, which the parser rejected with `error_message`."""
    lines = text.split("\n")
    line = lines[-1]  # An error without a position is at the end of the file.
    if position := _TOML_POSITION_PATTERN.search(error_message):
        line = lines[int(position["line"]) - 1]
        character = line[int(position["column"]) - 1 :][:1]
        if not character.isascii() and unicodedata.category(character) in _TYPOGRAPHIC_CATEGORIES:
            return f"Replace the {unicodedata.name(character).lower()} there with a plain one."
    return _WINDOWS_PATH_HINT if "\\" in line else "Correct it in a text editor."


def _normalize_name(key: str) -> str:
    """Return the setting name for `key`, which may be written like an option or in any case."""
    name = key.lower().lstrip("-").replace("-", "_")
    return "editor" if name == "for" else name


def _resolve_persistent_name(key: str, origin: str) -> str:
    """Return the name of the storable setting `key`. An error starts with `origin`."""
    name = _normalize_name(key)
    if name in PERSISTENT_SETTING_NAMES:
        return name
    message = f'{origin}: there is no setting "{key}".'
    if "key" in name:
        raise InvalidConfigError(message, hint="Store the API key with `tightcut config key`.")
    suggestions = get_close_matches(name, PERSISTENT_SETTING_NAMES) or PERSISTENT_SETTING_NAMES
    raise InvalidConfigError(message, hint=f"Try {', '.join(suggestions)}.")


def _validate_stored_values(values: Mapping[str, object], origin: str) -> None:
    """Reject `values` if one of them is invalid. The error starts with `origin`."""
    try:
        _build_settings(values)
    except TightcutError as error:
        raise InvalidConfigError(f"{origin}: {error.message}", hint=error.hint) from error


def _convert_to_toml_value(name: str, text: str) -> object:
    """Return the value to write to config.toml when the user sets `name` to `text`."""
    value = _build_settings({name: text}).get_value(name)
    if isinstance(value, Path):
        return str(value.absolute())
    return text if value is None else value  # TOML has no null, so "keep" stays text.


def _build_settings(values: Mapping[str, object], stored_names: Set[str] = frozenset()) -> Settings:
    """Return the Settings with `values`, of which `stored_names` were not given for this run."""
    if unknown_names := sorted(values.keys() - SETTING_SPECS.keys()):
        raise InvalidOptionError(
            f'There is no option "{unknown_names[0]}".', hint="`tightcut --help` lists the options."
        )
    fields = {name: _parse_value(name, value) for name, value in values.items()}
    fields["stored"] = set(stored_names)
    fields_by_group = dict.fromkeys(Settings.__struct_fields__, fields)  # Others' are ignored.
    try:
        return msgspec.convert(fields_by_group, Settings, strict=False, dec_hook=_decode_path)
    except msgspec.ValidationError as error:
        match = _VALIDATION_MESSAGE_PATTERN.fullmatch(str(error))
        if not match:
            raise InvalidOptionError(f"A setting is not valid: {error}.") from error
        name = match["name"]
        spec = SETTING_SPECS[name]
        hint = "`tightcut --help` describes its values."
        if spec.choices:
            hint = f"Use one of: {', '.join(spec.choices)}."
        raise InvalidOptionError(
            f"{spec.flag} cannot be {values[name]!r}: {match['cause']}.", hint=hint
        ) from error


def _parse_value(name: str, value: object) -> object:
    """Return `value` of the setting `name`, converted from the forms in which users write it."""
    spec = SETTING_SPECS[name]
    if spec.is_repeatable and isinstance(value, str | Path):
        return (value,)
    if not isinstance(value, str):
        return value
    if spec.value_type is bool:
        return SWITCH_VALUES.get(value.lower(), value)
    if spec.option.parser:
        return spec.option.parser(value)
    return value.lower() if spec.choices else value


def _decode_path(_target_type: type, value: str | Path) -> Path:
    """Convert `value` for msgspec, which has no decoder for Path."""
    return Path(value).expanduser()
