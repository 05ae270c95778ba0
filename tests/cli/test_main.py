import os

import pytest

from helpers.common import run_tightcut
from tightcut.cli.main import COMMAND_NAMES


def test_help_lists_every_command_without_importing_heavy_libraries():
    result = run_tightcut("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert all(name in result.stdout for name in (*COMMAND_NAMES, "--dry-run"))
    imported_modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in imported_modules
    assert not imported_modules & {"av", "numpy", "openai", "rich", "opentimelineio", "flask"}


def test_mistyped_command_fails_with_suggestion():
    assert "Did you mean export?" in run_tightcut("exprot", "plan.json").stderr


@pytest.mark.parametrize(
    ("command_line", "expected_completion"),
    [
        ("tightcut tra", "plain,transcribe"),
        ("tightcut --dry", "plain,--dry-run"),
        ("tightcut talk.mp4 --style ti", "plain,tight"),
        ("tightcut talk", "file,talk"),
        ("tightcut export plan.json --re", "plain,--reencode"),
    ],
)
def test_shell_completion_offers_the_only_match(command_line, expected_completion, tmp_path):
    environment = os.environ | {
        "_TIGHTCUT_COMPLETE": "bash_complete",
        "COMP_WORDS": command_line,
        "COMP_CWORD": str(command_line.count(" ")),
    }
    assert run_tightcut(env=environment, cwd=tmp_path).stdout.split() == [expected_completion]
