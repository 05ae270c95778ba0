"""Parsing and formatting of the durations and timestamps that users type and read."""

import re

from tightcut.errors import InvalidOptionError

# The pattern below tries the units in this order, so "ms" and "min" must precede "m".
_SECONDS_PER_UNIT = {"ms": 0.001, "h": 3600, "min": 60, "m": 60, "sec": 1, "s": 1}
_NUMBER_REGEX = r"\d+\.?\d*|\.\d+"
_NUMBER_WITH_UNIT_PATTERN = re.compile(rf"({_NUMBER_REGEX})\s*({'|'.join(_SECONDS_PER_UNIT)})\s*")
_CLOCK_TIME_PATTERN = re.compile(rf"(\d+:){{0,2}}({_NUMBER_REGEX})")
_TENTHS_PER_MINUTE = 600


def parse_duration(text: str) -> float:
    """Return the seconds in `text`, such as "8m", "1m 30s", "350ms", "1:30" or "90".

    Raises:
        InvalidOptionError: If `text` has none of these forms.
    """
    text = text.strip().lower()
    if _CLOCK_TIME_PATTERN.fullmatch(text):
        return parse_clock_time(text)
    unparsed_text = _NUMBER_WITH_UNIT_PATTERN.sub("", text)
    if not text or unparsed_text:
        raise InvalidOptionError(
            f'"{text}" is not a length of time.', hint="Write it like 0.35s, 8m or 1:30."
        )
    terms = _NUMBER_WITH_UNIT_PATTERN.findall(text)
    return sum(float(number) * _SECONDS_PER_UNIT[unit] for number, unit in terms)


def parse_clock_time(text: str) -> float:
    """Return the seconds in `text`, such as "1:02:03.5", "2:03" or "3".

    Raises:
        ValueError: If a field between the colons is not a number.
    """
    fields = reversed(text.split(":"))
    return sum(float(field) * 60.0**exponent for exponent, field in enumerate(fields))


def format_timestamp(time_s: float) -> str:
    """Return `time_s` seconds to the nearest tenth, such as "0:42.4" or "1:02:03.0"."""
    total_minutes, tenths = divmod(round(time_s * 10), _TENTHS_PER_MINUTE)
    hours, minutes = divmod(total_minutes, 60)
    seconds_text = f"{tenths / 10:04.1f}"
    if hours:
        return f"{hours}:{minutes:02}:{seconds_text}"
    return f"{minutes}:{seconds_text}"
