import pytest

from tightcut.errors import InvalidOptionError
from tightcut.run.config import load_settings
from tightcut.schema.settings import SETTING_SPECS, parse_speaker_names


@pytest.mark.parametrize(
    ("speakers", "expected_names"),
    [
        (2, ["Speaker 1", "Speaker 2"]),
        (" 1", ["Speaker 1"]),
        ("Ann", ["Ann"]),
        ("Ann Lee, 50 Cent,", ["Ann Lee", "50 Cent"]),
        ("小明，小红", ["小明", "小红"]),
    ],
)
def test_parse_speaker_names_with_count_or_names_returns_names(speakers, expected_names):
    settings = load_settings(speakers=speakers)
    assert parse_speaker_names(settings.transcription.speakers) == expected_names


@pytest.mark.parametrize(
    "speakers", [0, "0", "-2", "2.5", "33", "1e9", "9" * 5000, "", ",", "2,Ann"]
)
def test_load_settings_with_invalid_speaker_count_raises_invalid_option(speakers):
    with pytest.raises(InvalidOptionError, match="from 1 to 32"):
        load_settings(speakers=speakers)


def test_load_settings_with_repeated_speaker_name_raises_invalid_option():
    with pytest.raises(InvalidOptionError, match="Ann,Bo,ann has a name twice"):
        load_settings(speakers="Ann,Bo,ann")


@pytest.mark.parametrize(
    ("name", "expected_flag"),
    [("punch_in", "--punch-in"), ("editor", "--for"), ("offline", "--offline")],
)
def test_setting_spec_flag_is_the_option_that_users_type(name, expected_flag):
    assert SETTING_SPECS[name].flag == expected_flag
