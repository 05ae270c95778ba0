"""Parses the JSON that speech recognizers and transcription services write."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import jmespath
import msgspec
import regex
from msgspec.structs import replace

from tightcut.schema.transcript import Flag, Transcript, Word
from tightcut.speech.formats.repair import (
    NON_SPEECH_PATTERN,
    SYMBOL_CLASS,
    UNKNOWN_TIME_S,
    assemble_words,
)
from tightcut.speech.formats.spacing import copy_punctuation, copy_spacing
from tightcut.text.language_codes import parse_language_tag
from tightcut.text.words import has_southeast_asian_script

_MAX_TIME_S = 1000 * 3600.0
_MAX_QUOTED_VALUE_LENGTH = 40
# If more than this ratio of the fragments start with a space, the spaces mark the word boundaries.
_MIN_LEADING_SPACE_RATIO = 0.25
# One word or symbol, with any punctuation.
_SINGLE_WORD_PATTERN = regex.compile(rf"[^\w\s]{{0,9}}(?:[^\W_]|[{SYMBOL_CLASS}])[^\s\x00-\x1f]*")
# A longer Southeast Asian word is a whole phrase.
_MAX_SOUTHEAST_ASIAN_WORD_LENGTH = 20


class UnknownLayoutError(ValueError):
    """A JSON document has none of the supported layouts."""


class _Layout(NamedTuple):
    """The JMESPath expressions that locate the data of one JSON format.

    Attributes:
        signature: Gives a true value for a document of this format, and for none of the formats
            that follow it in _LAYOUTS.
        groups: The segments or speaker turns of the document. A group without timed words is
            read as a caption.
        words: The words of a group.
        text: The text of a word or group.
        start: The start of a word or group.
        end: The end of a word or group.
        duration: The duration of a word or group, which is used if it has no end.
        units_per_second: The number of the format's time units in one second.
    """

    signature: str
    groups: str = "[@]"
    words: str = "words"
    text: str = "text"
    start: str = "start"
    end: str = "end"
    duration: str = "duration"
    units_per_second: int = 1


_TIGHTCUT_LAYOUT = _Layout(signature="words[?text]")
_GOOGLE_RESULTS_PATH = "response.results || results"
# The first layout whose signature matches is used.
_LAYOUTS = {
    "Deepgram": _Layout(
        signature="results.channels",
        groups="results.channels",
        words="alternatives[0].words",
        text="punctuated_word || word",
    ),
    "AWS": _Layout(
        signature="results.items",
        groups="[results]",
        words="items",
        text="alternatives[0].content",
        start="start_time",
        end="end_time",
    ),
    "Speechmatics": _Layout(
        signature="results[0].alternatives[0].content",
        words="results",
        text="alternatives[0].content",
        start="start_time",
        end="end_time",
    ),
    "Google": _Layout(
        signature=f"({_GOOGLE_RESULTS_PATH})[?alternatives]",
        # With diarization, the last result lists every word again.
        groups=f"({_GOOGLE_RESULTS_PATH}) | ([-1:] | [?alternatives[0].words[0].speakerTag]) || @",
        words="alternatives[0].words",
        text="word",
        start="startTime || startOffset || start_time || start_offset || (word && '0')",
        end="endTime || endOffset || end_time || end_offset",
    ),
    "parakeet.cpp": _Layout(signature="words[0].w", text="w"),
    "parakeet-mlx": _Layout(signature="sentences[0].tokens", groups="sentences", words="tokens"),
    "Rev": _Layout(
        signature="monologues",
        groups="monologues",
        words="elements",
        text="value",
        start="ts",
        end="end_ts",
    ),
    "whisper.cpp": _Layout(
        signature="transcription[0].offsets",
        groups="transcription",
        words="tokens",
        start="offsets.from",
        end="offsets.to",
        units_per_second=1000,
    ),
    "YouTube": _Layout(
        signature="events[?segs]",
        groups="events",
        words="segs",
        text="utf8",
        start="tStartMs",
        duration="dDurationMs",
        units_per_second=1000,
    ),
    "AssemblyAI": _Layout(
        signature="audio_url || acoustic_model || audio_duration", units_per_second=1000
    ),
    "ElevenLabs": _Layout(
        signature="words[0].type || transcripts[0].words", groups="transcripts || [@]"
    ),
    "OpenAI": _Layout(signature="words[0].word", text="word"),
    "Whisper, whisperX or Premiere": _Layout(
        signature="segments", groups="segments", text="word || text"
    ),
}
LAYOUT_NAMES = ("tightcut", *_LAYOUTS)

_LANGUAGE_PATH = (
    "language || language_code || result.language || results.language_code"
    " || results.channels[0].detected_language"
    " || metadata.transcription_config.language || results[0].languageCode"
)
_SPEAKER_PATH = (
    "speaker || speaker_id || speaker_label || speakerTag || speakerLabel"
    " || alternatives[0].speaker"
)

_compile_jmespath = cache(jmespath.compile)


def parse_json_transcript(document: Any) -> Transcript:
    """Return the transcript in the decoded JSON `document`, without repairing its word times.

    Raises:
        UnknownLayoutError: If `document` has none of the layouts in LAYOUT_NAMES.
        ValueError: If a time or a flag is invalid.
    """
    if isinstance(document, list):  # A user's script saved only the words or the segments.
        is_word_list = _query_value(document, "[0].word")
        document = {"segments": [{"words": document}] if is_word_list else document}
    language = parse_language_tag(str(_query_value(document, _LANGUAGE_PATH) or ""))

    for layout in _LAYOUTS.values():
        if _query_value(document, layout.signature):
            return Transcript(language=language, words=tuple(_parse_words(document, layout)))

    if document.get("words") == [] or _query_value(document, _TIGHTCUT_LAYOUT.signature):
        flags = msgspec.convert(document.get("flags", ()), tuple[Flag, ...])
        words = tuple(_parse_tightcut_words(document["words"]))
        return Transcript(language=language, words=words, flags=flags)
    raise UnknownLayoutError


def _parse_words(document: Any, layout: _Layout) -> list[Word]:
    """Return the words of `document`, which matches the signature of `layout`."""
    fragments: list[Word] = []
    for group in _query_list(document, layout.groups):
        fragments += _parse_group(group, layout)

    is_blank = not any(fragment.text.strip() for fragment in fragments)
    if is_blank and _query_value(document, "text || transcript || segments[0]"):
        # The document has content, so the signature matched by accident.
        raise UnknownLayoutError

    leading_space_count = sum(fragment.text.startswith(" ") for fragment in fragments)
    has_word_spacing = leading_space_count > _MIN_LEADING_SPACE_RATIO * len(fragments)
    if layout is _LAYOUTS["OpenAI"] and not has_word_spacing:
        fragments = copy_punctuation(fragments, str(document.get("text", "")))
    fragments = _resolve_speaker_names(fragments, document)
    return assemble_words(fragments, has_word_spacing=has_word_spacing)


def _parse_tightcut_words(items: Sequence[Any]) -> Iterator[Word]:
    """Yield the words in `items`, the "words" array of a tightcut transcript or plan.

    Valid words are not modified, so that a file reads back exactly as it was written.
    """
    words = _convert_valid_words(items)
    if words is None:  # The file was written by hand or by another program.
        words = [_parse_fragment(item, _TIGHTCUT_LAYOUT) for item in items]
    has_phrase_spaces = any(has_southeast_asian_script(word.text) for word in words)
    for word in words:
        if _is_single_word(word.text.removesuffix(" ") if has_phrase_spaces else word.text):
            yield word
        else:
            fragment = Word(word.text, word.start, word.end, word.speaker)
            yield from assemble_words([fragment], has_word_spacing=False)


def _is_single_word(text: str) -> bool:
    """Return whether `text` is one spoken word, and neither a phrase nor an annotation."""
    if len(text) > _MAX_SOUTHEAST_ASIAN_WORD_LENGTH and has_southeast_asian_script(text):
        return False
    return bool(_SINGLE_WORD_PATTERN.fullmatch(text)) and not NON_SPEECH_PATTERN.match(text)


def _convert_valid_words(items: Sequence[Any]) -> list[Word] | None:
    """Return `items` as words, or None if any has a missing field, a wrong type or a bad time."""
    try:
        words = msgspec.convert(items, list[Word])
    except ValueError:
        return None
    has_valid_times = all(0 <= word.start <= word.end < _MAX_TIME_S for word in words)
    return words if has_valid_times else None


def _parse_group(group: Any, layout: _Layout) -> list[Word]:
    """Return the timed fragments of `group`, or one for the whole group if it has none."""
    caption = _parse_fragment(group, layout)
    all_items = _query_list(group, layout.words)
    items = [item for item in all_items if _query_value(item, "type") != "audio_event"]
    fragments = [_parse_fragment(item, layout, caption.speaker) for item in items]

    caption_text = caption.text
    if layout is _LAYOUTS["YouTube"]:
        has_word_offsets = any(
            _query_value(item, "tOffsetMs || acAsrConf") is not None for item in items
        )
        if has_word_offsets:
            return [_parse_youtube_word(item, caption.start) for item in items]
        caption_text = " " + "".join(fragment.text for fragment in fragments)

    if any(fragment.start >= 0 for fragment in fragments):
        return copy_spacing(fragments, caption.text)
    caption_text = caption_text or " ".join(fragment.text for fragment in fragments)
    return [replace(caption, text=caption_text, estimated=len(caption_text.split()) > 1)]


def _parse_youtube_word(item: Any, caption_start_s: float) -> Word:
    """Return the fragment in `item`, which has an offset from `caption_start_s` and no end."""
    layout = _LAYOUTS["YouTube"]
    offset_s = _parse_seconds(_query_value(item, "tOffsetMs") or 0, layout)
    return Word(f" {_parse_text(item, layout)}", caption_start_s + offset_s, UNKNOWN_TIME_S)


def _parse_fragment(item: Any, layout: _Layout, default_speaker: str | None = None) -> Word:
    """Return the text, times and speaker of `item`, which is a word or a group in `layout`."""
    start_s = _parse_seconds(_query_value(item, layout.start), layout)
    end_value = _query_value(item, layout.end)
    if end_value is None:
        end_s = start_s + _parse_seconds(_query_value(item, layout.duration), layout)
    else:
        end_s = _parse_seconds(end_value, layout)
    speaker_value = _query_value(item, _SPEAKER_PATH)
    speaker = default_speaker if speaker_value is None else str(speaker_value)
    return Word(_parse_text(item, layout), start_s, end_s, speaker)


def _parse_text(item: Any, layout: _Layout) -> str:
    text = _query_value(item, layout.text)
    return "" if text is None else str(text)


def _parse_seconds(value: Any, layout: _Layout) -> float:
    """Convert `value` from the time unit of `layout` to seconds, and clamp a negative time to 0.

    `value` is a number or a string such as "1.5" or "1.5s". A missing one gives UNKNOWN_TIME_S.
    """
    if value is None or value == "":
        return UNKNOWN_TIME_S
    number = value.removesuffix("s") if isinstance(value, str) else value
    try:
        time_s = float(number) / layout.units_per_second
    except (TypeError, ValueError, OverflowError):
        time_s = UNKNOWN_TIME_S
    if not abs(time_s) < _MAX_TIME_S:  # Unlike `>=`, this also rejects NaN.
        raise ValueError(f"{str(value)[:_MAX_QUOTED_VALUE_LENGTH]!r} is not a time")
    return max(0.0, time_s)


def _resolve_speaker_names(fragments: Sequence[Word], document: Any) -> list[Word]:
    """Return `fragments` with each speaker ID replaced by its name, if `document` lists one."""
    names_by_id = {
        str(_query_value(speaker, "id")): _query_value(speaker, "name")
        for speaker in _query_list(document, "speakers")
    }
    named_fragments = []
    for fragment in fragments:
        speaker_id = fragment.speaker or ""
        speaker_name = str(names_by_id.get(speaker_id) or speaker_id)
        named_fragments.append(replace(fragment, speaker=speaker_name or None))
    return named_fragments


def _query_value(data: Any, path: str) -> Any:
    """Return the value of the JMESPath expression `path` in `data`, or None."""
    return _compile_jmespath(path).search(data)


def _query_list(data: Any, path: str) -> list[Any]:
    """Return the list at the JMESPath expression `path` in `data`, or else an empty list."""
    value = _query_value(data, path)
    return value if isinstance(value, list) else []
