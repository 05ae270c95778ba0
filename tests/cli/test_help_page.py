import re

import pytest
from click.testing import CliRunner

from tightcut.cli.main import tightcut
from tightcut.schema.option import HelpSection


def read_help_sections(*arguments):
    """Return the flags under each heading of `tightcut ARGUMENTS --help`."""
    help_text = CliRunner().invoke(tightcut, [*arguments, "--help"]).stdout
    sections = re.findall(r"(?m)^(\w.*):\n((?:  .*\n)+)", help_text)
    return {title: re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", rows) for title, rows in sections}


@pytest.mark.parametrize("command_name", ["edit", "transcribe", "tighten", "export"])
def test_command_help_lists_every_option_once_in_a_section(command_name):
    parameters = tightcut.get_command(None, command_name).params
    declared_names = [parameter.opts[-1] for parameter in parameters]
    expected_flags = ["--help", *(name for name in declared_names if name.startswith("--"))]

    sections = read_help_sections(command_name)

    listed_flags = [flag for flags in sections.values() for flag in flags]
    assert sorted(listed_flags) == sorted(expected_flags)
    assert set(sections[HelpSection.OTHER]) <= {"--json", "--no-cache", "--help"}


def test_main_help_lists_commands_and_every_section():
    sections = read_help_sections()
    assert list(sections) == ["Commands", *HelpSection]
    assert "--loudness" in sections[HelpSection.RENDER]
    assert "--version" in sections[HelpSection.OTHER]
