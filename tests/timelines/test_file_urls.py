"""Tests of the conversion between paths and the file URLs in timelines."""

from urllib.parse import unquote, urlparse

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tightcut.timelines.sources import format_file_url, format_premiere_url, parse_file_url

DRIVE_PATH = r"E:\My VODs\视频 #1 & 50%.mkv"
UNC_PATH = r"\\nas\share\a b.mov"
FILE_NAME_CHARACTERS = st.characters(exclude_categories=["Cs"], exclude_characters="/\\:\0")


def test_url_of_windows_drive_path_is_percent_encoded():
    encoded_path = "/My%20VODs/%E8%A7%86%E9%A2%91%20%231%20%26%2050%25.mkv"
    assert format_file_url(DRIVE_PATH) == f"file:///E:{encoded_path}"
    assert format_premiere_url(DRIVE_PATH) == f"file://localhost/E%3a{encoded_path}"


def test_url_of_unc_path_has_server_as_host():
    assert format_file_url(UNC_PATH) == "file://nas/share/a%20b.mov"


@pytest.mark.parametrize("path", [DRIVE_PATH, UNC_PATH, "/Volumes/50% off/a#1.mov"])
def test_parse_file_url_with_url_or_bare_path_returns_path(path):
    assert parse_file_url(format_file_url(path)) == path
    assert parse_file_url(format_premiere_url(path)) == path
    assert parse_file_url(path) == path


@given(st.text(FILE_NAME_CHARACTERS, min_size=1))
def test_url_of_any_file_name_decodes_to_same_path(name):
    path = f"/media/{name}.mov"
    assert parse_file_url(format_premiere_url(path)) == path
    assert unquote(urlparse(format_file_url(path)).path) == path
