"""`tightcut find`: prints when a phrase is spoken."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tightcut.cli.options import PATH_TYPE, add_settings_options, load_cli_settings
from tightcut.errors import InvalidOptionError
from tightcut.support.durations import format_timestamp
from tightcut.text.words import join_words, normalize_word, replace_control_characters

if TYPE_CHECKING:
    from tightcut.schema.transcript import Word
    from tightcut.text.search import SearchHit

_COLORS_BY_TIER = {"exact": "green", "high": "yellow", "low": None}
_CONTEXT_WORD_COUNT = 4  # Printed on each side of a match.


@click.command()
@click.argument("transcript_path", metavar="TRANSCRIPT|PLAN", type=PATH_TYPE)
@click.argument("phrase_words", metavar="PHRASE...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print the matches as JSON.")
@add_settings_options("synonyms", "cache")
def command(
    transcript_path: Path, phrase_words: Sequence[str], as_json: bool, **option_values: object
) -> None:
    """Print when PHRASE, or something like it, is said.

    Matches are exact (1.0), high (from 0.8) or low (from 0.6). With none, the exit status is 1.
    """
    from tightcut.speech.formats.read import read_transcript
    from tightcut.tighten.spelled_transcript import search_words

    phrase = " ".join(phrase_words)
    if not normalize_word(phrase):
        raise InvalidOptionError(
            f"The phrase {phrase!r} has no words.", hint="Give some words to look for."
        )
    words = read_transcript(transcript_path).words
    settings = load_cli_settings(option_values)
    matches = search_words(words, phrase, settings.tightening.synonyms)
    if as_json:
        document = {"matches": [_describe_match(match, words) for match in matches]}
        click.echo(json.dumps(document, ensure_ascii=False, indent=1))
    else:
        for match in matches:
            click.echo(_format_match(match, words))
    if not matches:
        printable_phrase = replace_control_characters(phrase)
        click.echo(f'Nothing like "{printable_phrase}" is said in {transcript_path}.', err=True)
        sys.exit(1)


def _describe_match(match: "SearchHit", words: Sequence["Word"]) -> dict[str, object]:
    """Return the JSON object for `match`, whose indices refer to `words`."""
    matched_words = words[match.word_range.start : match.word_range.stop]
    return {
        "start": matched_words[0].start,
        "end": matched_words[-1].end,
        "score": round(match.score, 3),
        "tier": match.tier,
        "text": _format_words(matched_words),
    }


def _format_match(match: "SearchHit", words: Sequence["Word"]) -> str:
    """Return the line that shows the times and score of `match`, and its context in `words`."""
    start_index = match.word_range.start
    stop_index = match.word_range.stop
    text_before = _format_words(words[max(0, start_index - _CONTEXT_WORD_COUNT) : start_index])
    matched_text = click.style(f"«{_format_words(words[start_index:stop_index])}»", bold=True)
    text_after = _format_words(words[stop_index : stop_index + _CONTEXT_WORD_COUNT])

    start_time = format_timestamp(words[start_index].start)
    end_time = format_timestamp(words[stop_index - 1].end)
    score = click.style(f"{match.tier:5} {match.score:.2f}", fg=_COLORS_BY_TIER[match.tier])
    text = join_words([text_before, matched_text, text_after])
    return f"{start_time:>9} - {end_time:9} {score}  {text}"


def _format_words(words: Sequence["Word"]) -> str:
    from tightcut.schema.transcript import join_spellings

    return replace_control_characters(join_spellings(words))
