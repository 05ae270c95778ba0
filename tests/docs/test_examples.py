"""Runs the commands and Python code in the manual, each section in an empty directory."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from functools import partial
from itertools import pairwise
from pathlib import Path

import pytest
from click.testing import CliRunner

from helpers.chat_server import API_KEY, StubChatServer
from helpers.common import EXAMPLE_TRANSCRIPT_PATH, REPOSITORY_ROOT
from helpers.documentation import (
    DOCUMENTATION_PATHS,
    DocumentedCommand,
    extract_commands,
    group_code_blocks_by_section,
)
from helpers.stub_files import create_stub_files
from tightcut import api
from tightcut.cli.main import COMMAND_NAMES, tightcut
from tightcut.models.registry import SEGMENTER_SPEC
from tightcut.support import cache

# The reason for skipping each command that starts with the key: always, or in the quick run.
ALWAYS_SKIPPED = {
    "tightcut review": "It serves a page until Ctrl-C. tests/review drives that.",
    "tightcut plugin install premiere": "It would start Adobe's installer, where there is one.",
}
SKIPPED_WITHOUT_MODELS = {
    "tightcut lectures/": "A batch cannot be given a transcript.",
    "tightcut a.mp4 b.wav": "A batch cannot be given a transcript.",
    "tightcut call.mp3 --speakers": "Diarization of one track needs a model.",
    "tightcut panel.mp4 --speakers": "Diarization of one track needs a model.",
}
BLOCKS_BY_SECTION = {
    f"{page_path.stem}: {title}": blocks
    for page_path in DOCUMENTATION_PATHS
    for title, blocks in group_code_blocks_by_section(page_path).items()
}
COMMANDS_BY_SECTION = {
    section: commands
    for section, blocks in BLOCKS_BY_SECTION.items()
    if (commands := [command for block in blocks for command in extract_commands(block)])
}
PYTHON_CODE_BY_SECTION = {
    section: code_blocks
    for section, blocks in BLOCKS_BY_SECTION.items()
    if (code_blocks := [block.content for block in blocks if block.info == "python"])
}

# The quick run adds a transcript to each command. The slow run types it exactly as documented.
quick_and_verbatim = pytest.mark.parametrize(
    "is_verbatim", [False, pytest.param(True, marks=pytest.mark.slow)], ids=["quick", "verbatim"]
)


@pytest.fixture(scope="module")
def stub_directory(tmp_path_factory):
    """A directory with a file for each input that the manual names."""
    directory = tmp_path_factory.mktemp("stubs")
    with pytest.MonkeyPatch.context() as patch:
        for name in ("TIGHTCUT_CONFIG", "TIGHTCUT_CACHE"):
            patch.setenv(name, str(directory / ".user"))
        create_stub_files(directory)
    return directory


@pytest.fixture
def isolated_environment(stub_models_directory, stub_directory, tmp_path, monkeypatch):
    """Keep all that a command stores in `tmp_path`, and all that it requests on this machine."""
    monkeypatch.chdir(tmp_path)
    common_results_directory = stub_directory / ".user" / "results"  # One cache saves time.
    monkeypatch.setattr(cache, "get_results_directory", lambda: common_results_directory)
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    monkeypatch.setenv("APPDATA", str(tmp_path))
    with StubChatServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        yield
    assert [path.name for path in stub_models_directory.iterdir()] == [SEGMENTER_SPEC.name]


def find_skip_reason(command, reasons_by_prefix):
    """Return the reason in `reasons_by_prefix` for skipping `command`, or None."""
    for prefix, reason in reasons_by_prefix.items():
        if str(command).startswith(prefix):
            return reason
    return None


def copy_stub_files(arguments, stub_directory):
    """Copy the stubs that `arguments` name to the working directory, unless they exist there."""
    stub_names = {path.name for path in stub_directory.iterdir()}
    names = {Path(argument.partition("@")[0]).parts[0] for argument in arguments}
    for name in names & stub_names:
        if Path(name).exists():
            continue
        if (stub_directory / name).is_dir():
            shutil.copytree(stub_directory / name, name)
        else:
            shutil.copy(stub_directory / name, name)
        if name == "talk.tight.json":
            copy_stub_files(["talk.mp4"], stub_directory)


def needs_transcript(arguments):
    """Return whether the tightcut command `arguments` would run speech recognition."""
    if "--transcript" in arguments:
        return False
    is_default_command = arguments[0] not in COMMAND_NAMES and not arguments[0].startswith("-")
    is_resolve_command = arguments[:2] == ["plugin", "resolve"]
    return is_default_command or is_resolve_command or arguments[0] in ("edit", "transcribe")


def invoke_tightcut(arguments, is_verbatim):
    """Run tightcut with `arguments` in this process, and return its standard output."""
    if not is_verbatim and needs_transcript(arguments):
        arguments = [*arguments, "--transcript", str(EXAMPLE_TRANSCRIPT_PATH)]
    needs_chat = "--instruct" in arguments or "--target" in arguments
    environment = {"OPENAI_API_KEY": API_KEY} if needs_chat else {}
    result = CliRunner().invoke(
        tightcut, arguments, input=API_KEY, env=environment, catch_exceptions=False
    )
    assert result.exit_code == 0, f"{arguments}\n{result.output}"
    return result.stdout


def run_documented_command(command, stub_directory, is_verbatim):
    """Run `command`, check its files and any documented output, and return its standard output."""
    program, *arguments = command.arguments
    output_names = [value for flag, value in pairwise(arguments) if flag == "-o"]
    copy_stub_files([name for name in arguments if name not in output_names], stub_directory)
    if program == "otioconvert":
        module_command = [sys.executable, "-m", "opentimelineio.console.otioconvert"]
        stdout = subprocess.check_output([*module_command, *arguments], text=True)
    else:
        stdout = invoke_tightcut(arguments, is_verbatim)
    assert [name for name in output_names if not Path(name).exists()] == []
    if command.expected_output is not None:
        assert stdout.rstrip() == command.expected_output
    return stdout


@quick_and_verbatim
@pytest.mark.usefixtures("isolated_environment")
@pytest.mark.parametrize("section", COMMANDS_BY_SECTION)
def test_documented_commands_succeed_with_documented_output(section, stub_directory, is_verbatim):
    skip_reasons = ALWAYS_SKIPPED if is_verbatim else ALWAYS_SKIPPED | SKIPPED_WITHOUT_MODELS
    commands = COMMANDS_BY_SECTION[section]
    runnable_commands = [
        command for command in commands if not find_skip_reason(command, skip_reasons)
    ]
    if not runnable_commands:
        pytest.skip(find_skip_reason(commands[0], skip_reasons))
    for command in runnable_commands:
        run_documented_command(command, stub_directory, is_verbatim)


@quick_and_verbatim
@pytest.mark.usefixtures("isolated_environment")
@pytest.mark.parametrize("section", PYTHON_CODE_BY_SECTION)
def test_documented_python_code_runs(section, stub_directory, is_verbatim, monkeypatch):
    if not is_verbatim:
        monkeypatch.setattr(api, "edit", partial(api.edit, transcript=EXAMPLE_TRANSCRIPT_PATH))
    for code in PYTHON_CODE_BY_SECTION[section]:
        copy_stub_files(re.findall(r'"([\w.]+)"', code), stub_directory)
        if code.startswith(">>>"):
            example = doctest.DocTestParser().get_doctest(code, {}, section, None, 0)
            assert not doctest.DocTestRunner().run(example).failed
        else:
            exec(code, {})


@quick_and_verbatim
@pytest.mark.usefixtures("isolated_environment")
def test_readme_shows_actual_cuts_and_summary_of_example(stub_directory, is_verbatim):
    readme_text = (REPOSITORY_ROOT / "README.md").read_text("utf-8")

    dry_run_command = DocumentedCommand(["tightcut", "examples/talk.mp4", "--dry-run"])
    dry_run_output = run_documented_command(dry_run_command, stub_directory, is_verbatim)
    sentences = re.findall(r"(?m)^ +[\d:.]+  (.*)", dry_run_output.partition("\n\n")[0])
    struck_out_text = re.sub(r"\[-|-\]", "~~", " ".join(sentences))
    assert " ".join(re.findall(r"(?m)^> (.*)", readme_text)) == struck_out_text

    edit_command = DocumentedCommand(["tightcut", "examples/talk.mp4"])
    summary = run_documented_command(edit_command, stub_directory, is_verbatim)
    if os.name == "nt":
        summary = summary.replace("\\", "/").replace('"', "")
    assert f"```text\n{summary}```" in readme_text


def test_every_skip_rule_matches_a_documented_command():
    command_lines = [
        str(command) for commands in COMMANDS_BY_SECTION.values() for command in commands
    ]
    assert len(command_lines) > 50
    for prefix in ALWAYS_SKIPPED | SKIPPED_WITHOUT_MODELS:
        assert any(line.startswith(prefix) for line in command_lines), prefix
