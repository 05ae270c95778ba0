"""Reading and writing of plans as JSON. docs/plan.md describes the format.

Users may add keys to a plan file at any depth. Those "user keys" are written again when the plan
is saved.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from tightcut.errors import InvalidPlanError
from tightcut.schema.footage import (
    Footage,
    MixInput,
    Seconds,
    Source,
    SourceChannel,
    SpeakerCamera,
    Track,
)
from tightcut.schema.muting import subtract_from_spans
from tightcut.schema.plan import (
    ChapterMark,
    Cut,
    Decision,
    DecisionReset,
    MutedSpan,
    Plan,
    PlanLayout,
    RecordedSettings,
    SpeedChange,
)
from tightcut.schema.spans import Span, normalize_spans
from tightcut.schema.transcript import Flag, Word
from tightcut.support.atomic_write import write_text_atomically
from tightcut.support.files import read_text_file, resolve_path

PLAN_FORMAT_VERSION = 3  # The newest format that this release reads.
PLAN_EXTENSION = ".json"
OUTPUT_STEM_SUFFIX = ".tight"  # Ends the stem of a default output name, as in talk.tight.json.
_BYTE_OFFSET_PATTERN = re.compile(r"byte (\d+)")  # How msgspec locates a syntax error.
# The fields that `Plan` and `_PlanFile` both have, with the same names and types.
_COMMON_FIELD_NAMES = [
    name for name in Plan.__struct_fields__ if name not in ("footage", "annotated_json")
]


class _PlanHeader(Struct):
    """The one key that is read before the others, since a newer format may change those."""

    format: int


class _PlanFile(_PlanHeader, kw_only=True, omit_defaults=True):
    """The JSON document, with its keys in the order in which they are written.

    It has the fields of `Plan`, with those of `Footage` and of its first source flattened into it.
    Its paths are relative to the file. Give a new key a name that users are unlikely to have added.
    """

    media_path: str | None = field(name="media")
    fingerprint: str | None = None
    start_offset_s: Seconds = field(default=0, name="lead")
    former_name: str = field(default="", name="renamed_from")
    more_sources: tuple[Source, ...] = ()
    join_times_s: tuple[Seconds, ...] = field(default=(), name="joined_at")
    rate_source_index: int | None = field(default=None, name="joined_rate_source")
    gaps: tuple[Span, ...] = field(default=(), name="recording_gaps")
    ignored_channels: tuple[SourceChannel, ...] = ()
    duplicate_streams: tuple[int, ...] = ()
    tracks: tuple[Track, ...] = ()
    speaker_cameras: tuple[SpeakerCamera, ...] = ()
    mix_inputs: tuple[MixInput, ...] = field(default=(), name="sound_mix")
    frame_rate: str | None = field(default=None, name="rate")
    language: str | None = None
    settings: RecordedSettings | None = None
    notes: tuple[str, ...] = ()
    cuts: tuple[Cut, ...]
    muted_spans: tuple[MutedSpan, ...] = field(default=(), name="muted")
    play_order: tuple[Seconds, ...] = ()
    speed_changes: tuple[SpeedChange, ...] = field(default=(), name="fast_forward")
    chapters: tuple[ChapterMark, ...] = field(default=(), name="chapter_marks")
    flags: tuple[Flag, ...] = ()
    dismissed_flags: tuple[Flag, ...] = ()
    decisions: tuple[Decision, ...] = ()
    automatic_cuts: tuple[Cut, ...] | None = None
    automatic_muted_spans: tuple[MutedSpan, ...] = field(default=(), name="automatic_muted")
    automatic_layout: PlanLayout | None = None
    resets: tuple[DecisionReset, ...] = ()
    forced_decisions: tuple[Decision, ...] = field(default=(), name="instructed")
    automatic_spellings: tuple[Decision, ...] | None = None
    words: tuple[Word, ...] = ()
    sequence_json: str = field(default="", name="sequence")
    sequence_path: str = field(default="", name="sequence_file")


def is_plan_path(path: Path) -> bool:
    """Return whether `path` has the extension of a plan file."""
    return path.suffix.lower() == PLAN_EXTENSION


def read_plan(path: str | Path) -> Plan:
    """Return the plan in the JSON file `path`, with absolute paths and sorted, disjoint cuts.

    Raises:
        FileReadError: If the file cannot be read.
        InvalidPlanError: If the file is not a plan, or has a format that this release cannot read.
    """
    path = Path(path)
    text = read_text_file(path)
    try:
        format_version = msgspec.json.decode(text, type=_PlanHeader).format
        if not 1 <= format_version <= PLAN_FORMAT_VERSION:
            raise InvalidPlanError(
                f"{path} has format {format_version}; "
                f"this tightcut reads up to {PLAN_FORMAT_VERSION}.",
                hint="Upgrade it.",
            )
        return _parse_plan(text, resolve_path(path.parent))
    except (ValueError, RecursionError) as error:
        cause = _describe_parse_error(error, text)
        raise InvalidPlanError(f"{path} is not a tightcut plan: {cause}.") from error


def write_plan(plan: Plan, path: Path, overwrite: bool = True) -> None:
    """Write `plan` atomically to the JSON file `path`. Only `overwrite` replaces a file."""
    document = _restore_user_keys(_create_plan_file(plan, path.parent), plan.annotated_json)
    write_text_atomically(path, format_readable_json(document), overwrite=overwrite)


def copy_user_keys(plan: Plan, source_plans: Sequence[Plan]) -> tuple[Plan, list[str]]:
    """Give `plan` the user keys of `source_plans`. Where those conflict, the last one wins.

    Returns:
        The plan, and the sorted names of the keys that lose a value. That happens if `plan` has no
        counterpart of the cut, word or other item that had the key.
    """
    source_texts = [source.annotated_json for source in source_plans if source.annotated_json]
    if not source_texts:
        return plan, []
    combined_data: dict[str, object] = {}
    for text in source_texts:
        combined_data |= msgspec.json.decode(text)
    combined_json = msgspec.json.encode(combined_data).decode()
    document = _restore_user_keys(_create_plan_file(plan, Path()), combined_json)
    copied_entries = _find_user_entries(msgspec.json.encode(document).decode())
    source_entries = {entry for text in source_texts for entry in _find_user_entries(text)}
    lost_keys = sorted({key for key, _ in source_entries - copied_entries})
    return replace(plan, annotated_json=combined_json), lost_keys


def format_readable_json(document: object) -> str:
    """Return the struct or dict `document` as JSON that is easy to read and edit by hand.

    Each top-level key is on a line of its own, and so is each item of a top-level list.
    """
    entries = []
    for key, value in msgspec.to_builtins(document).items():
        if value and isinstance(value, tuple | list):
            item_lines = ",\n  ".join(_format_json_line(item) for item in value)
            value_text = f"[\n  {item_lines}\n ]"
        else:
            value_text = _format_json_line(value)
        entries.append(f" {_format_json_line(key)}: {value_text}")
    return "{\n" + ",\n".join(entries) + "\n}\n"


def _format_json_line(value: object) -> str:
    """Return `value` as one line of JSON, with a space after each colon and comma."""
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()


def _parse_plan(text: str, directory: Path) -> Plan:
    """Return the plan in the JSON `text`, whose paths are relative to `directory`."""
    plan_file = msgspec.json.decode(text, type=_PlanFile)
    footage = _create_footage(plan_file, directory)
    has_user_keys = _restore_user_keys(plan_file, text) is not plan_file
    fields = {name: getattr(plan_file, name) for name in _COMMON_FIELD_NAMES}
    fields["cuts"] = normalize_spans(plan_file.cuts)
    fields["muted_spans"] = subtract_from_spans(
        normalize_spans(plan_file.muted_spans), fields["cuts"]
    )
    fields["speed_changes"] = normalize_spans(plan_file.speed_changes)
    return Plan(footage=footage, annotated_json=text if has_user_keys else "", **fields)


def _create_footage(plan_file: _PlanFile, directory: Path) -> Footage | None:
    """Return the footage of `plan_file`, with its paths resolved against `directory`."""
    if plan_file.media_path is None:
        return None
    main_source = Source(
        plan_file.media_path, plan_file.fingerprint, plan_file.start_offset_s, plan_file.former_name
    )
    sources = tuple(
        replace(source, path=_to_absolute_path(source.path, directory))
        for source in (main_source, *plan_file.more_sources)
    )
    sequence_path = plan_file.sequence_path
    return Footage(
        sources=sources,
        tracks=plan_file.tracks,
        frame_rate=plan_file.frame_rate,
        original_json=plan_file.sequence_json,
        sequence_path=_to_absolute_path(sequence_path, directory) if sequence_path else "",
        mix_inputs=plan_file.mix_inputs,
        join_times_s=plan_file.join_times_s,
        rate_source_index=plan_file.rate_source_index,
        speaker_cameras=plan_file.speaker_cameras,
        gaps=plan_file.gaps,
        ignored_channels=plan_file.ignored_channels,
        duplicate_streams=plan_file.duplicate_streams,
    )


def _describe_parse_error(error: Exception, text: str) -> str:
    """Return the message of `error`, with any byte offset in `text` replaced by a line number."""

    def format_line_number(match: re.Match[str]) -> str:
        line_number = text.encode()[: int(match[1])].count(b"\n") + 1
        return f"line {line_number}"

    return _BYTE_OFFSET_PATTERN.sub(format_line_number, str(error))


def _create_plan_file(plan: Plan, directory: Path) -> _PlanFile:
    """Return the document for `plan`, with paths relative to `directory`."""
    fields = {name: getattr(plan, name) for name in _COMMON_FIELD_NAMES}
    plan_file = _PlanFile(format=_select_format_version(plan), media_path=None, **fields)
    footage = plan.footage
    if footage is None:
        return plan_file
    main_source, *more_sources = (
        replace(source, path=_to_relative_path(source.path, directory))
        for source in footage.sources
    )
    sequence_path = footage.sequence_path
    return replace(
        plan_file,
        media_path=main_source.path,
        fingerprint=main_source.fingerprint,
        start_offset_s=main_source.start_offset_s,
        former_name=main_source.former_name,
        more_sources=tuple(more_sources),
        join_times_s=footage.join_times_s,
        rate_source_index=footage.rate_source_index,
        gaps=footage.gaps,
        ignored_channels=footage.ignored_channels,
        duplicate_streams=footage.duplicate_streams,
        tracks=footage.tracks,
        speaker_cameras=footage.speaker_cameras,
        mix_inputs=footage.mix_inputs,
        frame_rate=footage.frame_rate,
        sequence_json=footage.original_json,
        sequence_path=_to_relative_path(sequence_path, directory) if sequence_path else "",
    )


def _select_format_version(plan: Plan) -> int:
    """Return the oldest format whose readers play `plan` correctly."""
    if plan.muted_spans:
        return 3
    footage = plan.footage
    if footage and not footage.is_sequence:
        has_muted_spans = any(mix_input.muted_spans for mix_input in footage.mix_inputs)
        if has_muted_spans or footage.gaps or footage.ignored_channels or footage.duplicate_streams:
            return 3
    if plan.play_order or plan.speed_changes:
        return 2
    if footage is None:
        return 1
    has_start_offset = any(source.start_offset_s for source in footage.sources)
    if has_start_offset or footage.mix_inputs or footage.join_times_s or footage.speaker_cameras:
        return 2
    return 1


def _to_absolute_path(path: str, directory: Path) -> str:
    return str(resolve_path(directory / path))


def _to_relative_path(path: str, directory: Path) -> str:
    """Return `path` relative to `directory` if that is possible, and with forward slashes."""
    with suppress(ValueError):  # On Windows, no relative path leads to another drive.
        path = os.path.relpath(path, resolve_path(directory))
    return Path(path).as_posix()


def _restore_user_keys(plan_file: _PlanFile, annotated_json: str) -> object:
    """Return `plan_file` as a dict with the user keys of `annotated_json` added.

    If there is no key to add, the result is `plan_file` itself.
    """
    if not annotated_json:
        return plan_file
    annotated_data = msgspec.json.decode(annotated_json)
    data = msgspec.json.decode(msgspec.json.encode(plan_file))
    if annotated_data == data:
        return plan_file
    # A user key stays with its cut when a review moves the cut from one list to the other.
    all_cuts = annotated_data["cuts"] + (annotated_data.get("automatic_cuts") or [])
    annotated_data["cuts"] = all_cuts
    annotated_data["automatic_cuts"] = all_cuts
    merged_data = _merge_user_keys(plan_file, data, annotated_data)
    return plan_file if merged_data == data else merged_data


def _merge_user_keys(value: object, data: Any, annotated_data: Any) -> Any:
    """Return `data` with the user keys of `annotated_data` added at every depth.

    Args:
        value: A part of a `_PlanFile`. Its type determines which keys are not user keys.
        data: `value` as decoded JSON.
        annotated_data: The corresponding part of the user's file, or None if there is none.
    """
    if isinstance(value, Struct) and isinstance(annotated_data, dict):
        field_names = _get_field_names_by_key(value)
        known_entries = {
            key: _merge_user_keys(getattr(value, field_names[key]), item, annotated_data.get(key))
            for key, item in data.items()
        }
        user_entries = {key: item for key, item in annotated_data.items() if key not in field_names}
        return known_entries | user_entries
    if isinstance(value, tuple) and isinstance(annotated_data, list):
        return list(map(_merge_user_keys, value, data, _match_items(value, annotated_data)))
    return data


def _find_user_entries(text: str) -> set[tuple[str, bytes]]:
    """Return each user key in the plan's JSON `text`, at any depth, with its encoded value."""

    def iter_entries(value: object, data: Any) -> Iterator[tuple[str, bytes]]:
        if isinstance(value, Struct):
            field_names = _get_field_names_by_key(value)
            for key, item in data.items():
                if key in field_names:
                    yield from iter_entries(getattr(value, field_names[key]), item)
                else:
                    yield key, msgspec.json.encode(item)
        elif isinstance(value, tuple):
            for item_value, item_data in zip(value, data, strict=True):
                yield from iter_entries(item_value, item_data)

    return set(iter_entries(msgspec.json.decode(text, type=_PlanFile), msgspec.json.decode(text)))


def _get_field_names_by_key(struct: Struct) -> dict[str, str]:
    """Return the attribute name for each JSON key of `struct`."""
    return dict(zip(struct.__struct_encode_fields__, struct.__struct_fields__, strict=True))


def _match_items(items: Sequence[Any], annotated_items: list[Any]) -> list[Any]:
    """Return the one of `annotated_items` that corresponds to each of `items`, or None for it.

    Items with a start and an end are matched by those times, or by overlap if they are cuts.
    Other items are matched by index.
    """
    if not items or not hasattr(items[0], "end"):
        missing_count = max(0, len(items) - len(annotated_items))
        return annotated_items[: len(items)] + [None] * missing_count
    known_keys = set(items[0].__struct_encode_fields__)
    candidates = [data for data in annotated_items if not data.keys() <= known_keys]
    candidates_by_times = {(data["start"], data["end"]): data for data in candidates}
    matches = []
    for item in items:
        match = candidates_by_times.get((item.start, item.end))
        if match is None and isinstance(item, Cut):
            match = _find_overlapping_item(candidates, item)
        matches.append(match)
    return matches


def _find_overlapping_item(candidates: list[dict[str, Any]], cut: Cut) -> dict[str, Any] | None:
    """Return the first of the JSON objects `candidates` whose times overlap `cut`, or None."""
    for candidate in candidates:
        if candidate["start"] < cut.end and cut.start < candidate["end"]:
            return candidate
    return None
