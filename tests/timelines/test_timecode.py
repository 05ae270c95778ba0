"""Tests of frame rate normalization and SMPTE timecode."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentimelineio.opentime import RationalTime

from tightcut.timelines.timecode import TimecodeFormat, normalize_frame_rate


@given(
    frame_rate=st.sampled_from([Fraction(30000, 1001), Fraction(60000, 1001)]),
    frame_index=st.integers(0, 2_000_000),
    is_drop_frame=st.booleans(),
)
def test_format_timecode_matches_opentimelineio_and_parses_back(
    frame_rate, frame_index, is_drop_frame
):
    timecode_format = TimecodeFormat(frame_rate, is_drop_frame)
    time = RationalTime(frame_index, float(frame_rate))

    timecode = timecode_format.format_timecode(frame_index)

    assert timecode == time.to_timecode(float(frame_rate), is_drop_frame)
    assert TimecodeFormat.parse_timecode(timecode, frame_rate) == (timecode_format, frame_index)


@pytest.mark.parametrize(
    ("frame_rate", "expected_frame_rate"),
    [(29.97, "30000/1001"), (23.976, "24000/1001"), (30.0, 30), (119.88, "120000/1001"), (7.2, 30)],
)
def test_normalize_frame_rate_returns_whole_or_ntsc_rate(frame_rate, expected_frame_rate):
    assert normalize_frame_rate(frame_rate) == Fraction(expected_frame_rate)
