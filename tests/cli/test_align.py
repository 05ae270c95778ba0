import json

import pytest

from helpers.common import run_tightcut


@pytest.fixture
def text_paths(tmp_path):
    """An old text with a control character, and a new one with a BOM and CRLF line endings."""
    old_path = tmp_path / "old.txt"
    old_path.write_text("Um, sales grew twenty five percent.\nThanks\x1b.", encoding="utf-8")
    new_path = tmp_path / "new.txt"
    new_path.write_bytes("\ufeffOur sales grew 25%.\r\nThanks.\r\n".encode())
    return old_path, new_path


def test_align_prints_one_marked_line_per_sentence(text_paths):
    assert run_tightcut("align", *text_paths).stdout.splitlines() == [
        "{+Our+} [-Um,-] sales grew <~twenty five percent.|25%.~>",
        "Thanks\ufffd.",
    ]


def test_align_with_table_prints_one_row_per_word(text_paths):
    lines = run_tightcut("align", *text_paths, "--table").stdout.splitlines()
    rows = [line.split() for line in lines]
    assert rows[:4] == [["OLD", "NEW", "HOW"], ["Our", "added"], ["Um,", "cut"], ["sales", "sales"]]


def test_align_with_json_prints_cuts_and_pairs(text_paths):
    document = json.loads(run_tightcut("align", *text_paths, "--json").stdout)
    assert document["cuts"] == [{"start": 0, "end": 3, "text": "Um,"}]
    assert document["pairs"][3] == {"new": "25%.", "old": "twenty five percent.", "how": "number"}


def test_align_with_missing_file_fails_with_its_name(text_paths):
    result = run_tightcut("align", text_paths[0], "missing.txt")
    assert result.returncode == 1
    assert result.stderr.startswith("Error: Cannot read missing.txt")
