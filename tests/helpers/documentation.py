"""Parses the README and the pages under docs/."""

import shlex
from dataclasses import dataclass

from markdown_it import MarkdownIt

from helpers.common import REPOSITORY_ROOT

DOCUMENTATION_PATHS = [
    REPOSITORY_ROOT / "README.md",
    *sorted((REPOSITORY_ROOT / "docs").glob("*.md")),
]
_COMMAND_PREFIXES = ("tightcut ", "otioconvert ")


@dataclass
class DocumentedCommand:
    """A command line in the manual, and its output if the page shows that."""

    arguments: list[str]
    expected_output: str | None = None

    def __str__(self):
        return shlex.join(self.arguments)


def parse_markdown(page_path):
    """Return the markdown-it tokens of `page_path`."""
    return MarkdownIt().enable("table").parse(page_path.read_text("utf-8"))


def extract_headings(tokens):
    """Return the text of each heading in `tokens`, by the index of the token that opens it."""
    return {
        index: tokens[index + 1].content
        for index, token in enumerate(tokens)
        if token.type == "heading_open"
    }


def group_code_blocks_by_section(page_path):
    """Return the fenced code blocks of `page_path`, by the heading above them."""
    tokens = parse_markdown(page_path)
    headings = extract_headings(tokens)
    blocks_by_heading = {}
    heading = None
    for index, token in enumerate(tokens):
        heading = headings.get(index, heading)
        if token.type == "fence":
            blocks_by_heading.setdefault(heading, []).append(token)
    return blocks_by_heading


def extract_commands(block):
    """Return the tightcut and otioconvert commands in the fenced code `block`.

    In a `console` block, each command follows "$ " and precedes its output. A `text` block holds
    only output.
    """
    if block.info == "text":
        return []
    if block.info == "console":
        entries = []
        for entry_text in f"\n{block.content}".split("\n$ ")[1:]:
            line, _, output = entry_text.partition("\n")
            entries.append((line, output.rstrip()))
    else:
        entries = [(line, None) for line in block.content.splitlines()]
    return [
        DocumentedCommand(shlex.split(line, comments=True), output)
        for line, output in entries
        if line.startswith(_COMMAND_PREFIXES)
    ]
