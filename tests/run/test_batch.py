import sys
from pathlib import Path

import pytest

from tightcut.run.batch import expand_path_patterns


@pytest.mark.parametrize(
    ("pattern", "expected_names"),
    [
        ("take*.mp4", ["take1.mp4", "take9.mp4", "take10.mp4", "take[1].mp4"]),
        ("take?.mp4", ["take1.mp4", "take9.mp4"]),
        ("take[1].mp4", ["take[1].mp4"]),
        ("take[9].mp4", ["take[9].mp4"]),
        ("*[1].mp4", ["take[1].mp4"]),
        ("*.mov", ["*.mov"]),
        ("$TAKE.mp4", ["$TAKE.mp4"]),
        ("~/t*.wav", ["home [a]/talk.wav"]),
        ("~/talk.wav", ["home [a]/talk.wav"]),
        ("~home [a]", ["~home [a]"]),
    ],
)
def test_expand_path_patterns_expands_only_wildcards_and_home(
    tmp_path, monkeypatch, pattern, expected_names
):
    (tmp_path / "home [a]").mkdir()
    for name in ("take1.mp4", "take9.mp4", "take10.mp4", "take[1].mp4", "home [a]/talk.wav"):
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TAKE", "take1")
    for variable_name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable_name, str(tmp_path / "home [a]"))

    paths = expand_path_patterns([Path(pattern)])

    assert [path.absolute() for path in paths] == [tmp_path / name for name in expected_names]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such name")
def test_expand_path_patterns_with_existing_name_keeps_it_literal(tmp_path):
    for name in ("why?.mp4", "whys.mp4"):
        (tmp_path / name).touch()
    assert expand_path_patterns([tmp_path / "why?.mp4"]) == [tmp_path / "why?.mp4"]
