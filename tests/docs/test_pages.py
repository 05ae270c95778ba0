"""Checks the links, the layout and the option names in the manual."""

import re
import runpy

import click
import pytest

from helpers.common import REPOSITORY_ROOT
from helpers.documentation import DOCUMENTATION_PATHS, extract_headings, parse_markdown
from tightcut.cli.main import tightcut

REFERENCE_GENERATOR = runpy.run_path(str(REPOSITORY_ROOT / "docs" / "make_commands.py"))
# These pages also name the options of other programs.
DEVELOPER_PAGE_NAMES = {"benchmarks.md", "developing.md", "installing.md"}
USER_PAGE_PATHS = [path for path in DOCUMENTATION_PATHS if path.name not in DEVELOPER_PAGE_NAMES]
ALL_PAGE_PATHS = [*DOCUMENTATION_PATHS, REPOSITORY_ROOT / "CHANGELOG.md"]


def find_inline_tokens(page_path, *token_types):
    """Return the inline Markdown tokens in `page_path` that have one of `token_types`."""
    return [
        child
        for token in parse_markdown(page_path)
        for child in token.children or ()
        if child.type in token_types
    ]


def find_local_links(page_path):
    """Return the relative path and the anchor of each link and image in `page_path`."""
    links = []
    for token in find_inline_tokens(page_path, "link_open", "image"):
        target = token.attrs.get("href") or token.attrs["src"]
        if "://" not in target:
            relative_path, _, anchor = target.partition("#")
            links.append((relative_path, anchor))
    return links


def find_anchors(page_path):
    """Return the anchors that GitHub generates for the headings in `page_path`."""
    titles = extract_headings(parse_markdown(page_path)).values()
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def collect_option_flags():
    """Return every flag that any tightcut command accepts."""
    contexts = REFERENCE_GENERATOR["iter_command_contexts"](click.Context(tightcut))
    commands = [tightcut.get_command(None, "edit"), *(context.command for context in contexts)]
    flags = {"--help"}
    for command in commands:
        for parameter in command.params:
            flags.update(parameter.opts, parameter.secondary_opts)
    return flags


@pytest.mark.parametrize("page_path", ALL_PAGE_PATHS, ids=lambda path: path.name)
def test_page_links_point_to_existing_files_and_headings(page_path):
    for relative_path, anchor in find_local_links(page_path):
        target_path = page_path.parent / relative_path if relative_path else page_path
        assert target_path.exists()
        if anchor:
            assert anchor in find_anchors(target_path), f"{relative_path}#{anchor}"


def test_readme_links_to_every_page():
    readme_path, *page_paths = DOCUMENTATION_PATHS
    linked_paths = {REPOSITORY_ROOT / path for path, _ in find_local_links(readme_path)}
    assert [path.name for path in page_paths if path not in linked_paths] == []


@pytest.mark.parametrize("page_path", ALL_PAGE_PATHS, ids=lambda path: path.name)
def test_page_has_blank_line_before_every_heading(page_path):
    lines = page_path.read_text("utf-8").splitlines()
    tokens = parse_markdown(page_path)
    line_indices = [tokens[token_index].map[0] for token_index in extract_headings(tokens)]
    assert [lines[index] for index in line_indices if index > 0 and lines[index - 1]] == []


@pytest.mark.parametrize("page_path", USER_PAGE_PATHS, ids=lambda path: path.name)
def test_page_names_only_existing_options(page_path):
    code = " ".join(token.content for token in find_inline_tokens(page_path, "code_inline"))
    assert set(re.findall(r"(?<!\S)--[a-z][a-z-]+", code)) <= collect_option_flags()


def test_command_reference_matches_current_help():
    page_text = REFERENCE_GENERATOR["PAGE_PATH"].read_text("utf-8")
    assert page_text == REFERENCE_GENERATOR["format_page"](), "Run docs/make_commands.py"


def test_benchmarks_page_describes_every_benchmark_and_only_existing_ones():
    benchmarks_directory = REPOSITORY_ROOT / "benchmarks"
    page_text = (REPOSITORY_ROOT / "docs" / "benchmarks.md").read_text("utf-8")
    described_names = set(re.findall(r"benchmarks[/.](\w+)", page_text)) - {"md"}
    runner_names = runpy.run_path(str(benchmarks_directory / "run.py"))["NAMES"]
    assert set(runner_names) <= described_names
    assert described_names <= {path.stem for path in benchmarks_directory.glob("*.py")}
