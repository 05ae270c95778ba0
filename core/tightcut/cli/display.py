"""Prints the summary of a run, and the transcript of a dry run."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from itertools import filterfalse, groupby

import click
import msgspec

from tightcut.run.summary import EditSummary
from tightcut.schema.paragraphs import split_into_lines
from tightcut.schema.plan import Cut, Plan
from tightcut.schema.plan_file import PLAN_EXTENSION
from tightcut.schema.transcript import Flag
from tightcut.support import progress
from tightcut.support.durations import format_timestamp
from tightcut.text.words import join_words

_MAX_PRINTED_FLAG_COUNT = 5
_COLORS_BY_REASON = {"filler": "yellow", "stutter": "magenta", "pause": "blue", "manual": "cyan"}
_DEFAULT_CUT_COLOR = "red"


def print_result(summary: EditSummary, *, as_json: bool) -> None:
    """Print `summary` for a program if `as_json`, and otherwise for a person."""
    if as_json:
        print_summaries_json([summary])
    else:
        print_summary(summary)


def print_summaries_json(summaries: Sequence[EditSummary]) -> None:
    """Print `summaries` as one indented JSON object."""
    data = msgspec.json.encode({"files": summaries})
    click.echo(msgspec.json.format(data).decode())


def print_summary(summary: EditSummary) -> None:
    """Print the durations, cuts, notes, flags and outputs of `summary`."""
    click.echo("\n".join(_format_summary_lines(summary)), file=sys.stdout)


def print_batch_totals(summaries: Sequence[EditSummary]) -> None:
    """Print how many of `summaries` were edited, skipped and failed."""
    failed_count = sum(summary.error is not None for summary in summaries)
    skipped_count = sum(summary.skipped for summary in summaries)
    edited_count = len(summaries) - failed_count - skipped_count
    click.echo(f"{edited_count} edited, {skipped_count} skipped, {failed_count} failed")


def print_review_hint(summary: EditSummary) -> None:
    """Print the command that reviews each plan among the outputs of `summary`."""
    for output in summary.outputs:
        if output.lower().endswith(PLAN_EXTENSION):
            click.echo(f"Check or change the cuts with: tightcut review {_quote_path(output)}")


def print_transcript_with_cuts(plan: Plan) -> None:
    """Print the words of `plan`, one sentence on each line, with the removed words marked."""
    for word_range in split_into_lines(plan.words):
        words = plan.words[word_range.start : word_range.stop]
        parts = []
        for cut, group in groupby(words, key=lambda word: plan.cut_at(word.middle)):
            text = join_words(word.text for word in group)
            parts.append(_mark_as_removed(text, cut) if cut else text)
        timestamp = click.style(f"{format_timestamp(words[0].start):>9}", dim=True)
        click.echo(f"{timestamp}  {join_words(parts)}")
    click.echo()


def _format_summary_lines(summary: EditSummary) -> Iterator[str]:
    source = click.style(summary.source, bold=True)
    before_s = summary.seconds_before
    after_s = summary.seconds_after
    if before_s is None or after_s is None:
        yield f"{source}: already done"
        return
    has_cuts = summary.cuts and before_s
    reduction = f"{1 - after_s / before_s:.0%} shorter" if has_cuts else "nothing to cut"
    yield f"{source}: {format_timestamp(before_s)} → {format_timestamp(after_s)} ({reduction})"
    for reason, totals in summary.cuts.items():
        label = click.style(f"{reason:9}", fg=_get_cut_color(reason))
        yield f"  {totals.count:5} {label} {totals.seconds:7.1f} s"
    yield from filterfalse(progress.has_shown, summary.notes)
    yield from _format_flag_lines(summary.flags)
    for output in summary.outputs:
        yield f"Wrote {output}"


def _format_flag_lines(flags: Sequence[Flag]) -> Iterator[str]:
    if not flags:
        return
    yield click.style(f"{len(flags)} to check:", fg="yellow")
    for flag in flags[:_MAX_PRINTED_FLAG_COUNT]:
        yield f"  {format_timestamp(flag.start)}  {flag.note}"
    if len(flags) > _MAX_PRINTED_FLAG_COUNT:
        yield f"  and {len(flags) - _MAX_PRINTED_FLAG_COUNT} more"


def _mark_as_removed(text: str, cut: Cut) -> str:
    """Return `text` struck out in the color of `cut`, or in [-brackets-] without a terminal."""
    if sys.stdout.isatty():
        return click.style(text, fg=_get_cut_color(cut.reason), strikethrough=True)
    return f"[-{text}-]"


def _get_cut_color(reason: str) -> str:
    return _COLORS_BY_REASON.get(reason, _DEFAULT_CUT_COLOR)


def _quote_path(path: str) -> str:
    """Return `path` as a shell argument that cannot be mistaken for an option."""
    argument = f"./{path}" if path.startswith("-") else path
    return f'"{argument}"' if sys.platform == "win32" else shlex.quote(argument)
