"""`tightcut align`: shows which words must be cut from one text to get another."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

from tightcut.cli.options import PATH_TYPE, add_settings_options, load_cli_settings
from tightcut.text.words import is_sentence_end, join_words, replace_control_characters

if TYPE_CHECKING:
    from tightcut.alignment.aligner import Alignment, WordAlignment

_MAX_COLUMN_WIDTH = 30  # In terminal cells. A longer text pushes the rest of its row right.


class _Row(NamedTuple):
    """Aligned words of the old and new texts. `match_type` is a link's, or "cut"."""

    old_text: str
    new_text: str
    match_type: str


@click.command()
@click.argument("old_path", metavar="OLD", type=PATH_TYPE)
@click.argument("new_path", metavar="NEW", type=PATH_TYPE)
@click.option("--table", "as_table", is_flag=True, help="Print two columns, one word in each row.")
@click.option("--json", "as_json", is_flag=True, help="Print the cuts and the pairs as JSON.")
@add_settings_options("synonyms", "cache")
def command(
    old_path: Path, new_path: Path, as_table: bool, as_json: bool, **option_values: object
) -> None:
    """Show what must be cut from the text OLD for it to say NEW.

    The diff marks [-cut words-], {+added ones+}, <~said|written~> and <<moved passages>>.
    """
    if as_table and as_json:
        raise click.UsageError("Give --table or --json, not both.")
    from tightcut.alignment.aligner import align
    from tightcut.support.files import read_text_file

    old_text = read_text_file(old_path)
    new_text = read_text_file(new_path)
    settings = load_cli_settings(option_values)
    alignment = align(old_text, new_text, synonyms=settings.tightening.synonyms)
    if as_json:
        click.echo(_format_json(old_text, alignment))
        return
    rows = _build_rows(alignment.words)
    click.echo("\n".join(_format_table(rows) if as_table else _format_diff(rows)))


def _format_json(old_text: str, alignment: "Alignment") -> str:
    """Return `alignment` as JSON, in which each span quotes its part of `old_text`."""

    def describe_spans(spans: Sequence[tuple[int, int]]) -> list[dict[str, object]]:
        return [{"start": start, "end": end, "text": old_text[start:end]} for start, end in spans]

    document = {
        "cuts": describe_spans(alignment.cuts),
        "moved": describe_spans(alignment.moved),
        "pairs": [{"new": pair.new, "old": pair.old, "how": pair.how} for pair in alignment.pairs],
    }
    return json.dumps(document, ensure_ascii=False, indent=1)


def _build_rows(alignment: "WordAlignment") -> list[_Row]:
    """Return the rows of `alignment` in the order of the old text.

    An added word follows the word that precedes it in the new text.
    """
    indexed_rows = [
        (old_index, _create_row(alignment.old_words[old_index], "", "cut"))
        for old_index in alignment.dropped_indices
    ]
    old_index = -1
    for old_range, new_range, match_type in alignment.links:
        old_text = ""
        if old_range:
            old_index = old_range.start
            old_text = alignment.get_kept_text(old_range)
        new_text = join_words(alignment.new_words[new_range.start : new_range.stop])
        indexed_rows.append((old_index, _create_row(old_text, new_text, match_type)))
    indexed_rows.sort(key=lambda indexed_row: indexed_row[0])
    return [row for _, row in indexed_rows]


def _create_row(old_text: str, new_text: str, match_type: str) -> _Row:
    """Return a row whose texts are safe to print to a terminal."""
    return _Row(
        replace_control_characters(old_text), replace_control_characters(new_text), match_type
    )


def _format_table(rows: Sequence[_Row]) -> Iterator[str]:
    """Yield a header and a line for each of `rows`, aligned also where characters are wide."""
    from rich.cells import cell_len

    def pad_text(text: str, width: int) -> str:
        return text + " " * (width - cell_len(text))

    rows = [_Row("OLD", "NEW", "HOW"), *rows]
    old_width = min(_MAX_COLUMN_WIDTH, max(cell_len(row.old_text) for row in rows))
    new_width = min(_MAX_COLUMN_WIDTH, max(cell_len(row.new_text) for row in rows))
    for row in rows:
        label = "" if row.match_type == "exact" else row.match_type
        cells = [pad_text(row.old_text, old_width), pad_text(row.new_text, new_width), label]
        yield "  ".join(cells).rstrip()


def _format_diff(rows: Sequence[_Row]) -> Iterator[str]:
    """Yield a line for each sentence in `rows`, with its differences marked."""
    start_index = 0
    for stop_index, row in enumerate(rows, 1):
        if is_sentence_end(row.old_text or row.new_text) or stop_index == len(rows):
            groups = groupby(rows[start_index:stop_index], key=lambda row: row.match_type)
            yield join_words(_format_rows(list(group)) for _, group in groups)
            start_index = stop_index


def _format_rows(rows: Sequence[_Row]) -> str:
    """Return the diff notation for consecutive `rows` that have the same match type."""
    old_text = join_words(row.old_text for row in rows)
    new_text = join_words(row.new_text for row in rows)
    match rows[0].match_type:
        case "exact":
            return old_text
        case "cut":
            return click.style(f"[-{old_text}-]", fg="red")
        case "added":
            return click.style(f"{{+{new_text}+}}", fg="green")
        case "moved":
            return click.style(f"<<{old_text}>>", fg="cyan")
        case _:
            return click.style(f"<~{old_text}|{new_text}~>", fg="yellow")
