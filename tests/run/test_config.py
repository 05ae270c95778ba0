import sys

import pytest

from tightcut.errors import InvalidConfigError, InvalidOptionError, format_error
from tightcut.run.config import load_settings, store_setting
from tightcut.support.paths import get_cache_directory, get_config_path


def write_config(text):
    """Write `text` to config.toml, without translating its line endings."""
    get_config_path().parent.mkdir(exist_ok=True)
    get_config_path().write_bytes(text.encode())


def test_load_settings_prefers_options_then_environment_then_file(monkeypatch):
    write_config(
        '\ufeffStyle = "Light"\r\n\r\npause = "keep"\r\npunch-in = true\r\nmodel = "a"\r\n'
    )
    monkeypatch.setenv("TIGHTCUT_MODEL", "b")
    monkeypatch.setenv("TIGHTCUT_VERIFY", "true")

    stored_settings = load_settings()
    assert stored_settings.tightening.style == "light"
    assert stored_settings.cutting.pause is None
    assert stored_settings.output.punch_in is True
    assert stored_settings.tightening.model == "b"
    assert stored_settings.cutting.verify is True

    settings = load_settings(model="c", pause="500ms", cut="one phrase")
    assert settings.tightening.model == "c"
    assert settings.cutting.pause == 0.5
    assert settings.tightening.cut == ("one phrase",)


@pytest.mark.parametrize(
    ("config_text", "expected_cause"),
    [
        ('stlye = "tight"', "Try style"),
        ('style = "loose"', "loose"),
        ("style = tight", "not valid TOML"),
        ('api_key = "sk-secret"', "config key"),
        ('style =\u00a0"tight"', "Replace the no-break space"),
        ("style = “tight”", "Replace the left double quotation mark"),
        ('style = "light."', "light, standard, tight"),
        ("quality = -3", "quality cannot be -3"),
        (r'glossary = "C:\Users\Ann\terms.txt"', "single quotes"),
        (r'glossary = "D:\terms\new.txt"', "single quotes"),
        (r'prompt = "\\nas\files\brief.txt"', "single quotes"),
        (r'asr = "D:\backup\tiny"', "single quotes"),
        ('asr = "D:\\"', "single quotes"),
        ('glossary = "D:\\\\a.txt"\nstyle = tight', "text editor"),
    ],
)
def test_load_settings_with_invalid_file_names_file_and_cause(config_text, expected_cause):
    write_config(config_text)
    with pytest.raises(InvalidConfigError, match=expected_cause) as error_info:
        load_settings()
    assert "config.toml" in str(error_info.value)
    assert "sk-secret" not in str(error_info.value)


@pytest.mark.parametrize(
    ("value", "is_enabled"), [("false", False), ("OFF", False), ("1", True), ("videos", True)]
)
def test_cache_variable_is_either_switch_or_directory(monkeypatch, value, is_enabled):
    monkeypatch.setenv("TIGHTCUT_CACHE", value)
    assert load_settings().cache == is_enabled
    assert (get_cache_directory().name == value) == (value == "videos")


def test_load_settings_treats_empty_value_as_unset_and_accepts_yes():
    write_config('glossary = ""\nmodel = ""\noffline = "Yes"')
    settings = load_settings().tightening
    assert settings.glossary is None
    assert settings.model
    assert settings.offline is True


def test_load_settings_with_out_of_range_option_names_flag_and_value():
    with pytest.raises(InvalidOptionError, match="--loudness cannot be 14"):
        load_settings(loudness=14)


def test_store_setting_keeps_comments_and_can_repair_invalid_file():
    write_config('# My settings\nstlye = "x"\nPause = 1\n')
    store_setting("stlye", None)
    store_setting("pause", "keep")
    store_setting("loudness", "-14")
    assert "# My settings" in get_config_path().read_text()
    assert load_settings().cutting.pause is None
    assert load_settings().output.loudness == -14


def test_path_outside_locale_encoding_is_reported_with_hint(monkeypatch):
    monkeypatch.setattr(sys, "getfilesystemencoding", lambda: "ascii")
    error = UnicodeEncodeError("ascii", "términos.txt", 1, 2, "ordinal not in range(128)")
    assert "términos.txt" in format_error(error)
    assert "PYTHONUTF8" in format_error(error)
