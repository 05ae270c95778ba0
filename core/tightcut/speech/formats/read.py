"""Reads a transcript file in any supported format."""

import re
from pathlib import Path

import msgspec
from msgspec.structs import replace

from tightcut.errors import InvalidTranscriptError
from tightcut.schema.transcript import Transcript
from tightcut.speech.formats.json_layouts import (
    LAYOUT_NAMES,
    UnknownLayoutError,
    parse_json_transcript,
)
from tightcut.speech.formats.repair import repair_word_times
from tightcut.speech.formats.subtitles import parse_subtitle_transcript
from tightcut.speech.language_tag import apply_language_tag
from tightcut.support.files import read_text_file

# The start of a JSON object, or of an array of objects.
_JSON_START_PATTERN = re.compile(r'\s*(\[\s*)?\{\s*["}]')
# NaN is not valid JSON, but whisperX writes it for an unknown time.
_NAN_VALUE_PATTERN = re.compile(r'(?<=":) ?NaN\b')


def read_transcript(path: Path) -> Transcript:
    """Read the JSON, SRT or WebVTT file `path`, and return its words sorted and without overlaps.

    The format is detected from the content of the file, and not from its name.

    Raises:
        InvalidTranscriptError: If the format is unknown, or the file is malformed or has no timed
            words. See also `read_text_file`.
    """
    text = read_text_file(path).rstrip()
    try:
        transcript = _parse_transcript(text)
    except UnknownLayoutError as error:
        hint = f"Give an SRT, or JSON of {', '.join(LAYOUT_NAMES)}."
        raise _create_error(path, "its JSON is of an unknown kind", hint) from error
    except (ValueError, RecursionError) as error:
        raise _create_error(path, str(error)) from error

    if transcript is None:
        hint = "Give a speech recognizer's JSON, an SRT or a VTT file; plain text goes to --text."
        raise _create_error(path, "it is neither JSON nor subtitles with times", hint)
    if not transcript.words:
        raise _create_error(path, "it has no words")
    if not any(word.start >= 0 for word in transcript.words):
        hint = "Ask the speech recognizer for timestamps."
        raise _create_error(path, "its words have no times", hint)
    transcript = replace(transcript, words=repair_word_times(transcript.words))
    return apply_language_tag(transcript, transcript.language)


def _parse_transcript(text: str) -> Transcript | None:
    """Return the transcript in `text`, or None if `text` is neither JSON nor subtitles."""
    if _JSON_START_PATTERN.match(text):
        document = msgspec.json.decode(_NAN_VALUE_PATTERN.sub("null", text))
        return parse_json_transcript(document)
    return parse_subtitle_transcript(text)


def _create_error(path: Path, reason: str, hint: str = "") -> InvalidTranscriptError:
    return InvalidTranscriptError(f"{path} cannot be read as a transcript: {reason}.", hint=hint)
