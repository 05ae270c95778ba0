"""The user's changes to a plan's layout: play order, chapters, speakers' names and speed changes.

These are not recorded as decisions. A field of the layout counts as changed by the user if it
differs from the same field of `Plan.baseline_layout`.
"""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from msgspec.structs import asdict, replace

from tightcut.cuts.context import CutContext
from tightcut.cuts.placement import find_split_point
from tightcut.errors import InvalidChangeError
from tightcut.media.probe import MAX_MEDIA_DURATION_S
from tightcut.schema.plan import Plan, PlanLayout, PlayBlock
from tightcut.schema.settings import generate_speaker_names
from tightcut.schema.spans import Span, find_overlapping_spans, find_span_at, normalize_spans

LayoutChanges = dict[str, Any]  # New values for some fields of `PlanLayout`, by field name.

# How the notes of a plan refer to each field.
_FIELD_LABELS = {
    "play_order": "order",
    "chapters": "chapters",
    "speakers": "speakers' names",
    "speed_changes": "speed-ups",
}
_SPLIT_POINT_TOLERANCE_S = 1  # Two runs with the same --text agree on a split point this closely.


class EarlierLayout(NamedTuple):
    """An earlier `plan` on this run's timeline.

    If it has only some of this run's files, `shared_spans` are their normalized spans.
    """

    plan: Plan
    shared_spans: Sequence[Span] | None = None

    def covers_time(self, time_s: float) -> bool:
        """Return whether the plan has the audio at `time_s` seconds."""
        return self.shared_spans is None or find_span_at(self.shared_spans, time_s) is not None


def move_words(
    plan: Plan, word_range: range, before_index: int, cut_context: CutContext | None
) -> Plan:
    """Return `plan` with a play order in which some words play at another position.

    Args:
        plan: The plan to change.
        word_range: The indices of the words to move.
        before_index: The index of the word that is to follow them, or the word count for the end.
        cut_context: If given, new split points are fitted to the audio.

    Raises:
        InvalidChangeError: If `before_index` is within `word_range`, or out of bounds.
    """
    if before_index in word_range or not 0 <= before_index <= len(plan.words):
        raise InvalidChangeError(
            f"The passage cannot be moved before word {before_index}.",
            hint="Choose a position outside the passage.",
        )
    start_s = _find_split_time(plan, word_range.start, cut_context)
    end_s = _find_split_time(plan, word_range.stop, cut_context)
    destination_s = _find_split_time(plan, before_index, cut_context)
    blocks = _split_blocks(plan.play_blocks, (start_s, end_s, destination_s))
    moved_blocks = [block for block in blocks if start_s <= block[0] < end_s]
    other_blocks = [block for block in blocks if block not in moved_blocks]
    other_starts_s = [block_start_s for block_start_s, _ in other_blocks]
    if destination_s in other_starts_s:
        insert_index = other_starts_s.index(destination_s)
    else:
        insert_index = len(other_blocks)
    blocks = [*other_blocks[:insert_index], *moved_blocks, *other_blocks[insert_index:]]
    return apply_layout_changes(plan, play_order=_compute_play_order(blocks))


def reorder_blocks_within(
    play_order: tuple[float, ...], span: Span, new_blocks: Sequence[PlayBlock]
) -> tuple[float, ...]:
    """Return `play_order` with `span` played as `new_blocks`, which must partition it."""
    blocks = _split_blocks_at_edges(play_order, span)
    insert_index = next(index for index, block in enumerate(blocks) if _starts_within(block, span))
    blocks = [block for block in blocks if not _starts_within(block, span)]
    blocks[insert_index:insert_index] = new_blocks
    return _compute_play_order(blocks)


def compute_layout_changes(old: PlanLayout, new: PlanLayout) -> LayoutChanges:
    """Return the fields of `new` that differ from those of `old`."""
    return {name: value for name, value in asdict(new).items() if value != getattr(old, name)}


def get_user_layout_changes(plan: Plan) -> LayoutChanges:
    """Return the fields of the layout of `plan` that the user has changed."""
    return compute_layout_changes(plan.baseline_layout, plan.layout)


def apply_layout_changes(plan: Plan, **changes: Any) -> Plan:
    """Return `plan` with the fields of `PlanLayout` in `changes` set, as changes by the user."""
    plan = replace(plan, automatic_layout=plan.baseline_layout)
    if "speakers" in changes:
        new_names = dict(zip(plan.layout.speakers, changes.pop("speakers"), strict=False))
        plan = _rename_speakers(plan, new_names)
    return replace(plan, **changes)


def merge_earlier_layouts(plan: Plan, earlier_layouts: Sequence[EarlierLayout]) -> Plan:
    """Return the automatic `plan` with the user's layout changes, and with notes that list them.

    At each time, a field comes from the last of `earlier_layouts` in which the user changed it,
    unless the options of this run request a new value.
    """
    automatic_layout = plan.layout
    plan = replace(plan, automatic_layout=automatic_layout)
    layouts_by_field: dict[str, list[EarlierLayout]] = {}
    for earlier in earlier_layouts:
        for field_name in get_user_layout_changes(earlier.plan):
            older = layouts_by_field.get(field_name, []) if earlier.shared_spans else []
            layouts_by_field[field_name] = [*older, earlier]
    kept_labels = []
    overridden_labels = []
    for field_name, layouts in layouts_by_field.items():
        baseline_layout = layouts[-1].plan.baseline_layout
        if _is_overridden_by_options(field_name, baseline_layout, automatic_layout):
            overridden_labels.append(_FIELD_LABELS[field_name])
            continue
        for earlier in layouts:
            plan = _copy_layout_field(plan, earlier, field_name)
        kept_labels.append(_FIELD_LABELS[field_name])

    notes = list(plan.notes)
    if kept_labels:
        notes.append(f"Also kept as you left them: {', '.join(kept_labels)}.")
    if overridden_labels:
        notes.append(f"This run's options replace your {' and '.join(overridden_labels)}.")
    return replace(plan, notes=tuple(notes))


def _find_split_time(plan: Plan, word_index: int, cut_context: CutContext | None) -> float:
    """Return the time in seconds at which to separate the word at `word_index` from the previous.

    An existing split point is reused, so that moving a passage back leaves no trace.
    """
    words = plan.words
    if word_index == len(words):
        return math.inf
    if word_index > 0:
        for start_s in plan.play_order:
            if words[word_index - 1].middle < start_s <= words[word_index].middle:
                return start_s
    return find_split_point(words, word_index, plan.cuts, cut_context)


def _split_blocks(blocks: Sequence[PlayBlock], split_times_s: Sequence[float]) -> list[PlayBlock]:
    """Return `blocks` in the same order, with each one split at the `split_times_s` inside it."""
    parts: list[PlayBlock] = []
    for start_s, end_s in blocks:
        inner_times_s = {time_s for time_s in split_times_s if start_s < time_s < end_s}
        parts += pairwise([start_s, *sorted(inner_times_s), end_s])
    return parts


def _split_blocks_at_edges(play_order: tuple[float, ...], span: Span) -> list[PlayBlock]:
    """Return the blocks of `play_order`, split at each edge of `span` that media can reach."""
    edges_s = [edge_s for edge_s in (span.start, span.end) if edge_s <= MAX_MEDIA_DURATION_S]
    return _split_blocks(Plan(play_order=play_order).play_blocks, edges_s)


def _starts_within(block: PlayBlock, span: Span) -> bool:
    return span.start <= block[0] < span.end


def _compute_play_order(blocks: Sequence[PlayBlock]) -> tuple[float, ...]:
    """Return the shortest `Plan.play_order` that plays `blocks` in the given order."""
    jump_targets_s = [
        start_s
        for (_, previous_end_s), (start_s, _) in pairwise(blocks)
        if start_s != previous_end_s
    ]
    if not jump_targets_s:
        return ()
    first_start_s, _ = blocks[0]
    return (first_start_s, *jump_targets_s)


def _is_overridden_by_options(field_name: str, old: PlanLayout, new: PlanLayout) -> bool:
    """Return whether --text or --speakers requests a new value for the field `field_name`.

    `old` is the automatic layout on which the user made a change, and `new` is that of this run.
    """
    if field_name == "speakers":
        has_default_names = list(new.speakers) == generate_speaker_names(len(new.speakers))
        return new.speakers != old.speakers and not has_default_names
    if field_name == "play_order" and new.play_order:
        if len(old.play_order) != len(new.play_order):
            return True
        return any(
            abs(old_start_s - new_start_s) >= _SPLIT_POINT_TOLERANCE_S
            for old_start_s, new_start_s in zip(old.play_order, new.play_order, strict=True)
        )
    return False


def _copy_layout_field(plan: Plan, earlier: EarlierLayout, field_name: str) -> Plan:
    """Return `plan` with the user's changes to the field `field_name` of `earlier`."""
    if field_name == "speakers":
        return _copy_speaker_names(plan, earlier)
    if field_name == "speed_changes":
        return _copy_edited_speed_changes(plan, earlier.plan)
    if earlier.shared_spans is None:
        return replace(plan, **{field_name: getattr(earlier.plan, field_name)})
    if field_name == "chapters":
        other_marks = [mark for mark in plan.chapters if not earlier.covers_time(mark.start)]
        marks = sorted([*other_marks, *earlier.plan.chapters], key=lambda mark: mark.start)
        return replace(plan, chapters=tuple(marks))
    play_order = plan.play_order
    for span in earlier.shared_spans:
        blocks = _split_blocks_at_edges(earlier.plan.play_order, span)
        shared_blocks = [block for block in blocks if _starts_within(block, span)]
        play_order = reorder_blocks_within(play_order, span, shared_blocks)
    return replace(plan, play_order=play_order)


def _copy_edited_speed_changes(plan: Plan, earlier_plan: Plan) -> Plan:
    """Return `plan` with the speed changes that the user added, modified or deleted earlier.

    The speed changes of `plan` remain wherever the user edited none in `earlier_plan`.
    """
    automatic_changes = set(earlier_plan.baseline_layout.speed_changes)
    added_changes = set(earlier_plan.speed_changes) - automatic_changes
    removed_changes = automatic_changes - set(earlier_plan.speed_changes)
    edited_spans = normalize_spans(added_changes | removed_changes)
    unedited_changes = [
        change
        for change in plan.speed_changes
        if not find_overlapping_spans(edited_spans, change.start, change.end)
    ]
    return replace(plan, speed_changes=normalize_spans([*unedited_changes, *added_changes]))


def _copy_speaker_names(plan: Plan, earlier: EarlierLayout) -> Plan:
    """Return `plan` with each speaker named as `earlier` names most of their words."""
    turns = sorted((word.start, word.speaker) for word in earlier.plan.words if word.speaker)
    if not turns:
        return plan
    start_times_s = [start_s for start_s, _ in turns]
    names = [name for _, name in turns]
    names_by_word_index = {
        index: names[bisect_right(start_times_s, word.middle, lo=1) - 1]
        for index, word in enumerate(plan.words)
        if earlier.covers_time(word.middle)
    }
    if any(plan.words[index].speaker for index in names_by_word_index):
        return _rename_speakers(plan, _match_speaker_names(plan, names_by_word_index))
    words = tuple(
        replace(word, speaker=names_by_word_index.get(index, word.speaker))
        for index, word in enumerate(plan.words)
    )
    return replace(plan, words=words)


def _match_speaker_names(plan: Plan, names_by_word_index: Mapping[int, str]) -> dict[str, str]:
    """Return a distinct new name by speaker of `plan`, by a vote among `names_by_word_index`."""
    votes = Counter(
        (plan.words[index].speaker, name) for index, name in names_by_word_index.items()
    )
    new_names: dict[str, str] = {}
    for (speaker, name), _ in votes.most_common():
        if speaker and speaker not in new_names and name not in new_names.values():
            new_names[speaker] = name

    # An unmatched speaker whose name went to another needs a new one, or the two would be merged.
    speakers = plan.layout.speakers
    displaced_speakers = [
        name for name in new_names.values() if name in speakers and name not in new_names
    ]
    used_names = {*new_names.values(), *speakers}
    default_names = generate_speaker_names(2 * len(used_names))
    unused_names = [name for name in default_names if name not in used_names]
    return new_names | dict(zip(displaced_speakers, unused_names, strict=False))


def _rename_speakers(plan: Plan, new_names: Mapping[str, str]) -> Plan:
    """Return `plan` with the speakers of its words and cameras renamed as `new_names` maps them."""
    words = tuple(
        replace(word, speaker=new_names.get(word.speaker or "", word.speaker))
        for word in plan.words
    )
    footage = plan.footage
    if footage is not None:
        cameras = tuple(
            replace(camera, speaker=new_names.get(camera.speaker, camera.speaker))
            for camera in footage.speaker_cameras
        )
        footage = replace(footage, speaker_cameras=cameras)
    return replace(plan, words=words, footage=footage)
