"""Tests of the parsing and formatting of durations."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tightcut.errors import InvalidOptionError
from tightcut.support.durations import format_timestamp, parse_duration


@pytest.mark.parametrize(
    ("text", "expected_s"),
    [("8m", 480), (" 1MIN 30s", 90), ("350ms", 0.35), ("1:02:03.5", 3723.5), (".5", 0.5)],
)
def test_parse_duration_with_units_or_clock_time_returns_seconds(text, expected_s):
    assert parse_duration(text) == pytest.approx(expected_s)


@pytest.mark.parametrize("text", ["", "3 days", "-1", "1:2:3:4", "1m 30"])
def test_parse_duration_with_malformed_text_raises_invalid_option(text):
    with pytest.raises(InvalidOptionError, match=f'"{text}"'):
        parse_duration(text)


@pytest.mark.parametrize(
    ("time_s", "expected"), [(42.44, "0:42.4"), (59.96, "1:00.0"), (3723, "1:02:03.0")]
)
def test_format_timestamp_rounds_to_tenths(time_s, expected):
    assert format_timestamp(time_s) == expected


@pytest.mark.parametrize("text", ["90", "90s", "1.5m", "1m30s", "1 min 30 s", "1:30", "0:01:30"])
def test_parse_duration_in_every_notation_returns_same_seconds(text):
    assert parse_duration(text) == 90


@given(st.floats(0, 86_400))
def test_parse_duration_of_formatted_timestamp_returns_same_seconds(time_s):
    assert parse_duration(format_timestamp(time_s)) == pytest.approx(time_s, abs=0.051)
