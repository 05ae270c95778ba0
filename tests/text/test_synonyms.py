"""Tests of reading and caching synonym files."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tightcut.errors import FileReadError, InvalidTextError
from tightcut.text import synonyms as synonyms_module
from tightcut.text.synonyms import load_synonyms

WORDS = ["sofa", "Couch", "晚上"]
SYNTAX_PIECES = ["Ca29B01=", "=>", ",", ";", "#", "@", "\\", "\t", " ", "\n", "\0"]
SYNTAX_LIKE_TEXTS = st.lists(st.sampled_from(WORDS + SYNTAX_PIECES)).map("".join)


@pytest.fixture
def write_synonyms(tmp_path):
    """Return a function that writes a text to one synonym file, and returns its path."""
    path = tmp_path / "synonyms.txt"

    def write_text(text):
        path.write_bytes(text.encode())
        return path

    return write_text


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("couch, settee, davenport\ncat,moggy\n", id="commas"),
        pytest.param("couch settee davenport\ncat\tmoggy", id="spaces"),
        pytest.param(
            '\ufeff# Furniture\r\n\r\nCouch;SETTEE;;\r\n"cat","moggy"  # British\r\n',
            id="spreadsheet",
        ),
        pytest.param("couch, davenport => settee\nmoggy => cat, feline\n", id="solr"),
        pytest.param(
            "Bp26A01= couch settee\nBp26A02# couch cat\nBi07A01= cat moggy\nBi07A02@ dog\n",
            id="cilin",
        ),
    ],
)
def test_load_synonyms_in_any_format_extends_builtin_groups(write_synonyms, text):
    synonyms = load_synonyms(write_synonyms(text))
    assert synonyms.are_synonyms("couch", "settee")
    assert synonyms.are_synonyms("moggy", "cat")
    assert synonyms.are_synonyms("big", "large")
    assert not synonyms.are_synonyms("couch", "cat")


def test_are_synonyms_is_not_transitive(write_synonyms):
    synonyms = load_synonyms(write_synonyms("bank, shore\nbank, lender\n"))
    assert synonyms.are_synonyms("bank", "lender")
    assert not synonyms.are_synonyms("shore", "lender")


def test_load_synonyms_caches_index_by_file_content(write_synonyms, monkeypatch):
    load_synonyms(write_synonyms("cat, moggy"))
    assert load_synonyms(write_synonyms("cat, puss")).are_synonyms("cat", "puss")
    # From here on, building an index would raise NameError.
    monkeypatch.delattr(synonyms_module, "_serialize_groups")
    assert load_synonyms(write_synonyms("cat, moggy")).are_synonyms("cat", "moggy")


def test_load_synonyms_without_groups_raises_invalid_text(write_synonyms):
    with pytest.raises(InvalidTextError, match=r"synonyms\.txt holds no synonyms"):
        load_synonyms(write_synonyms("cat\nmoggy\n"))


def test_load_synonyms_with_missing_file_raises_file_read_error(tmp_path):
    with pytest.raises(FileReadError, match=r"missing\.txt"):
        load_synonyms(tmp_path / "missing.txt")


def test_load_synonyms_with_arbitrary_bytes_loads_or_raises_invalid_text(tmp_path):
    path = tmp_path / "synonyms.txt"
    loaded_synonyms = []

    @given(st.binary() | SYNTAX_LIKE_TEXTS.map(str.encode))
    def check_file(content):
        path.write_bytes(content)
        try:
            synonyms = load_synonyms(path)
        except InvalidTextError:
            return
        assert synonyms.are_synonyms("big", "large")
        loaded_synonyms.append(synonyms)

    check_file()
    # Some inputs must load, with groups of their own, or rejecting every file would pass.
    assert any(synonyms.get_groups("sofa") for synonyms in loaded_synonyms)
