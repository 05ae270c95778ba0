"""Discovery of the user's changes in earlier plans, so that no run loses one."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from tightcut.cuts.context import CutContext
from tightcut.cuts.sentence_pauses import update_sentence_pauses
from tightcut.decisions.layout import EarlierLayout, get_user_layout_changes, merge_earlier_layouts
from tightcut.decisions.merge import apply_decisions, iter_spelling_decisions, record_manual_edits
from tightcut.decisions.plan_editor import PlanEditor
from tightcut.decisions.plan_index import find_plan_paths, get_indexed_fingerprints, register_plan
from tightcut.decisions.timeline_mapping import find_shared_ranges
from tightcut.decisions.transfer import is_transfer_lossless, transfer_plan
from tightcut.decisions.versions import (
    EarlierPlan,
    find_unused_backup_path,
    mark_other_versions,
    remove_withdrawn_copies,
)
from tightcut.errors import InvalidPlanError, ProtectedFileError, TightcutError
from tightcut.media.footage_tracks import convert_plan_to_file_time
from tightcut.schema.footage import Footage, compute_fingerprint
from tightcut.schema.plan import Decision, DecisionReset, Plan
from tightcut.schema.plan_file import (
    copy_user_keys,
    is_plan_path,
    read_plan,
)
from tightcut.schema.spans import Span, find_span_at, normalize_spans
from tightcut.schema.start_offset import apply_start_offsets
from tightcut.schema.transcript import Word, WordFinder
from tightcut.support.files import read_file_bytes
from tightcut.support.ranges import group_sorted_indices
from tightcut.text.words import normalize_word

# Two transcripts of one recording agree on far more words, and far more closely, than this.
_MIN_MATCHING_WORD_FRACTION = 0.5
_MAX_WORD_DRIFT_S = 0.5
_MAX_COMPARED_WORDS = 200


def load_editable_plan(path: Path) -> Plan:
    """Return the plan in the file `path`, ready for `PlanEditor`.

    Edits made by hand become decisions, and the times follow the media's current start offsets.
    """
    plan = record_manual_edits(read_plan(path), path.stat().st_mtime)
    return convert_plan_to_file_time(plan)


def find_earlier_plans(
    plan: Plan, output_paths: Sequence[Path], default_plan_path: Path
) -> list[EarlierPlan]:
    """Return the existing plans that share a file with `plan`, in increasing precedence.

    Plans among `output_paths` come last. Apart from that, the order is by modification time.

    Args:
        plan: The automatic plan of this run.
        output_paths: The files that this run will write.
        default_plan_path: The path that the recording's plan has unless the user names one.

    Raises:
        ProtectedFileError: If an output holds changes that this run cannot carry over.
        InvalidPlanError: If a file that looks like one of the plans cannot be read.
    """
    matching_plans = _load_plans_of_recording(plan, [default_plan_path, *output_paths])
    matching_plans = mark_other_versions(matching_plans, output_paths, default_plan_path)
    matching_paths = {earlier.path for earlier in matching_plans}
    unmatched_paths = [path for path in output_paths if path not in matching_paths]
    validate_plans_replaceable(unmatched_paths, [earlier.plan for earlier in matching_plans])
    earlier_plans = []
    for earlier in remove_withdrawn_copies(matching_plans):
        if earlier.path in output_paths:
            earlier_plans.append(earlier._replace(is_output=True))
        else:
            earlier_plans.append(_mark_decisions_copied(earlier))
    earlier_plans.sort(key=lambda earlier: (earlier.is_output, earlier.path.stat().st_mtime))
    return earlier_plans


def merge_earlier_plans(
    plan: Plan, earlier_plans: Sequence[EarlierPlan], cut_context: CutContext | None
) -> Plan:
    """Return the automatic `plan` with the user's changes from `earlier_plans`, and notes on them.

    With `cut_context`, a cut that has to move is fitted to the audio.
    """
    automatic_spellings = tuple(iter_spelling_decisions(plan))
    plan = replace(plan, automatic_cuts=plan.removed_spans, automatic_spellings=automatic_spellings)
    automatic_plan = plan

    merged_plans = [earlier for earlier in earlier_plans if not earlier.is_other_version]
    if skipped_paths := _list_skipped_versions(earlier_plans, merged_plans):
        plan = _add_note(
            plan,
            f"Not carried over: your changes in {_format_paths(skipped_paths)}. "
            "A plan takes nothing from a version under another name.",
        )

    layouts = [EarlierLayout(earlier.plan, earlier.shared_spans) for earlier in merged_plans]
    plan = merge_earlier_layouts(plan, layouts)
    dismissed_flags = [flag for earlier in merged_plans for flag in earlier.plan.dismissed_flags]
    plan = replace(plan, dismissed_flags=tuple(dict.fromkeys(dismissed_flags)))
    plan = _merge_earlier_decisions(plan, merged_plans, cut_context)
    plan = update_sentence_pauses(plan, automatic_plan, cut_context)
    return _merge_user_keys(plan, merged_plans)


def back_up_incomplete_plans(plan: Plan, earlier_plans: Sequence[EarlierPlan]) -> Plan:
    """Copy each of `earlier_plans` whose replacement by `plan` would lose a change.

    That happens to a change in a file that has left a join. Later runs find it in the copy.

    Returns:
        `plan`, with a note that names each copy.
    """
    for earlier in earlier_plans:
        if earlier.is_output and not earlier.is_complete:
            backup_path = find_unused_backup_path(earlier.path)
            shutil.copy2(earlier.path, backup_path)  # Its modification time dates manual edits.
            register_plan(backup_path, earlier.footage)
            plan = _add_note(
                plan,
                "Your changes that do not fit these files are kept in "
                f"{_format_paths([backup_path])}.",
            )
    return plan


def validate_plans_replaceable(output_paths: Sequence[Path], new_plans: Sequence[Plan]) -> None:
    """Raise ProtectedFileError if a plan in `output_paths` has a change that `new_plans` lack.

    Not even --force may discard a change that the user made.
    """
    preserved_changes = {change for plan in new_plans for change in _list_change_keys(plan)}
    for existing in _iter_existing_plans(output_paths):
        if not preserved_changes.issuperset(_list_change_keys(existing.plan)):
            raise _create_lost_changes_error(existing.path)


def validate_same_recording(
    output_paths: Sequence[Path], footage: Footage, sync_paths: Sequence[Path]
) -> None:
    """Raise ProtectedFileError if a plan in `output_paths` has changes, but other media.

    This finds before the slow stages what `validate_plans_replaceable` would find after them.
    The media of this run are `footage`, and the files `sync_paths` that will be added to it.
    """
    for existing in _iter_existing_plans(output_paths):
        old_footage = existing.footage
        if not (old_footage and _list_change_keys(existing.plan)):
            continue
        fingerprints = {*get_indexed_fingerprints(footage), *map(compute_fingerprint, sync_paths)}
        are_recordings = not (footage.is_sequence or old_footage.is_sequence)
        has_common_file = not fingerprints.isdisjoint(get_indexed_fingerprints(old_footage))
        if not (old_footage.has_same_timeline(footage) or (are_recordings and has_common_file)):
            raise _create_lost_changes_error(existing.path)


def _iter_existing_plans(paths: Iterable[Path]) -> Iterator[EarlierPlan]:
    """Yield the plan in each of `paths` that holds one. A damaged plan raises InvalidPlanError."""
    for path in paths:
        if not _is_plan_file(path):
            continue
        try:
            plan = load_editable_plan(path)
        except TightcutError as error:
            raise InvalidPlanError(
                str(error), hint="It may hold changes of yours: repair it, or delete it."
            ) from error
        yield EarlierPlan(path, plan, plan.footage)


def _is_plan_file(path: Path) -> bool:
    """Return whether `path` is a plan, even a damaged one, as opposed to other JSON or no file."""
    if not is_plan_path(path) or not path.is_file():
        return False
    content = read_file_bytes(path).replace(b"\0", b"")  # Makes ASCII in UTF-16 searchable.
    return b'"cuts"' in content and b'"format"' in content


def _load_plans_of_recording(plan: Plan, expected_paths: Sequence[Path]) -> list[EarlierPlan]:
    """Return the plans of any file of `plan` in the index, or at or near `expected_paths`."""
    search_directories = [path.parent for path in expected_paths]
    candidate_paths = [*find_plan_paths(plan.footage, search_directories), *expected_paths]
    # Of several paths to one file the last is kept, so that it compares equal to an output path.
    unique_paths = {os.path.realpath(path): path for path in candidate_paths}.values()
    earlier_plans = []
    for earlier in _iter_existing_plans(unique_paths):
        if earlier.footage and plan.footage:
            if converted := _convert_to_timeline(earlier, plan.footage):
                earlier_plans.append(converted)
        elif earlier.path in expected_paths and _has_same_speech(earlier.plan, plan):
            earlier_plans.append(earlier)
    return earlier_plans


def _convert_to_timeline(earlier: EarlierPlan, footage: Footage) -> EarlierPlan | None:
    """Return `earlier` with the times of `footage`, or None if they have no audio in common."""
    old_footage = earlier.plan.require_footage()
    if old_footage.has_same_timeline(footage):
        # If the recording has moved, the plan could not measure this offset when it was loaded.
        shifted_plan = apply_start_offsets(earlier.plan, [footage.sources[0].start_offset_s])
        # Another frame rate rounds the durations of the same joined files differently.
        if shifted_plan.require_footage().join_times_s == footage.join_times_s:
            return earlier._replace(plan=shifted_plan)
    shared_ranges = find_shared_ranges(old_footage, footage)
    if not shared_ranges:
        return None
    return earlier._replace(
        plan=transfer_plan(earlier.plan, shared_ranges),
        shared_spans=normalize_spans(shared_range.new_span for shared_range in shared_ranges),
        is_complete=is_transfer_lossless(earlier.plan, shared_ranges),
    )


def _has_same_speech(old_plan: Plan, new_plan: Plan) -> bool:
    """Return whether enough of the words of `old_plan` are at about the same time in `new_plan`."""
    word_finder = WordFinder(new_plan.words)

    def has_match(word: Word) -> bool:
        nearby_indices = word_finder.find_word_range(
            word.middle - _MAX_WORD_DRIFT_S, word.middle + _MAX_WORD_DRIFT_S
        )
        text = normalize_word(word.text)
        return any(normalize_word(new_plan.words[index].text) == text for index in nearby_indices)

    stride = 1 + len(old_plan.words) // _MAX_COMPARED_WORDS
    sampled_words = old_plan.words[::stride]
    match_count = sum(1 for word in sampled_words if has_match(word))
    return match_count >= _MIN_MATCHING_WORD_FRACTION * len(sampled_words)


def _list_skipped_versions(
    earlier_plans: Sequence[EarlierPlan], merged_plans: Sequence[EarlierPlan]
) -> list[Path]:
    """Return the paths of the other versions in `earlier_plans` with changes of their own.

    A change is not their own if one of `merged_plans` has it too.
    """
    merged_changes = {key for earlier in merged_plans for key in _list_change_keys(earlier.plan)}
    return [
        earlier.path
        for earlier in earlier_plans
        if earlier.is_other_version
        and not merged_changes.issuperset(_list_change_keys(earlier.plan))
    ]


def _mark_decisions_copied(earlier: EarlierPlan) -> EarlierPlan:
    decisions = tuple(replace(decision, is_copied=True) for decision in earlier.plan.decisions)
    return earlier._replace(plan=replace(earlier.plan, decisions=decisions))


def _merge_earlier_decisions(
    plan: Plan, earlier_plans: Sequence[EarlierPlan], cut_context: CutContext | None
) -> Plan:
    """Return `plan` with the decisions and resets of `earlier_plans` applied, and notes on them."""
    changes: list[Decision | DecisionReset] = [
        *(decision for earlier in earlier_plans for decision in earlier.plan.decisions),
        *(reset for earlier in earlier_plans for reset in earlier.plan.resets),
    ]
    decided_plan = apply_decisions(plan, list(dict.fromkeys(changes)), cut_context)
    if not decided_plan.decisions:
        return decided_plan
    paths = _format_paths(earlier.path for earlier in earlier_plans if earlier.plan.decisions)
    note = f"Changes of yours carried over from {paths}: {len(decided_plan.decisions)}."
    return _enforce_new_instructions(
        plan, _add_note(decided_plan, note), earlier_plans, cut_context
    )


def _enforce_new_instructions(
    automatic_plan: Plan,
    decided_plan: Plan,
    earlier_plans: Sequence[EarlierPlan],
    cut_context: CutContext | None,
) -> Plan:
    """Return `decided_plan` with the newer side applied where a decision contradicts an option.

    An instruction from --cut, --keep or --text is newer than any decision, unless one of
    `earlier_plans` had the same instruction. In that case the decision was made on top of it.
    """
    editor = PlanEditor(decided_plan, cut_context)
    has_overridden_instruction = False
    for instruction in automatic_plan.forced_decisions:
        word_range = editor.find_word_range(instruction.start, instruction.end)
        reverted_indices = _find_reverted_words(word_range, automatic_plan, decided_plan)
        if not reverted_indices:
            continue
        earlier_spans = _find_instructed_spans(earlier_plans, instruction.action)
        newly_instructed_indices = [
            index
            for index in reverted_indices
            if not find_span_at(earlier_spans, automatic_plan.words[index].middle)
        ]
        apply_instruction = editor.cut_words if instruction.action == "cut" else editor.keep_words
        for instructed_range in group_sorted_indices(newly_instructed_indices):
            apply_instruction(instructed_range)
        if len(newly_instructed_indices) < len(reverted_indices):
            has_overridden_instruction = True

    plan = editor.build_plan()
    if has_overridden_instruction:
        note = "Some undo part of --cut, --keep or --text, and are newer, so they hold."
        return _add_note(plan, note)
    return plan


def _find_reverted_words(word_range: range, automatic_plan: Plan, decided_plan: Plan) -> list[int]:
    """Return the indices in `word_range` of the words that only one of the two plans cuts."""
    reverted_indices = []
    for index in word_range:
        time_s = automatic_plan.words[index].middle
        if bool(automatic_plan.cut_at(time_s)) != bool(decided_plan.cut_at(time_s)):
            reverted_indices.append(index)
    return reverted_indices


def _find_instructed_spans(earlier_plans: Sequence[EarlierPlan], action: str) -> tuple[Span, ...]:
    """Return the normalized spans in which `earlier_plans` have an instruction with `action`."""
    return normalize_spans(
        Span(instruction.start, instruction.end)
        for earlier in earlier_plans
        for instruction in earlier.plan.forced_decisions
        if instruction.action == action
    )


def _merge_user_keys(plan: Plan, earlier_plans: Sequence[EarlierPlan]) -> Plan:
    """Return `plan` with the JSON keys that the user added to the `earlier_plans` it replaces."""
    replaced_plans = [earlier.plan for earlier in earlier_plans if earlier.is_output]
    plan, lost_keys = copy_user_keys(plan, replaced_plans)
    if not lost_keys:
        return plan
    key_list = ", ".join(f'"{key}"' for key in lost_keys)
    note = f"Not carried over: your keys {key_list}, on items that the new plan no longer has."
    return _add_note(plan, note)


def _list_change_keys(plan: Plan) -> list[Decision | str]:
    """Return a value for each user change in `plan` that is equal in any copy of the change."""
    decisions = [replace(decision, created_at=0, is_copied=False) for decision in plan.decisions]
    changed_field_names = get_user_layout_changes(plan).keys()
    return [*decisions, *changed_field_names]


def _add_note(plan: Plan, note: str) -> Plan:
    return replace(plan, notes=(*plan.notes, note))


def _format_paths(paths: Iterable[Path]) -> str:
    """Return a list of `paths` as valid Unicode text."""
    return ", ".join(os.fsencode(path).decode(errors="replace") for path in paths)


def _create_lost_changes_error(path: Path) -> ProtectedFileError:
    return ProtectedFileError(
        f"{path} holds changes of yours that this run cannot carry over.",
        hint="Move or delete it, or name another output.",
    )
