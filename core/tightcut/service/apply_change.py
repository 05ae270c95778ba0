"""Applies a requested change to a plan."""

import numpy as np
from msgspec.structs import replace

from tightcut.cuts.context import CutContext
from tightcut.cuts.frame_grid import FrameGrid
from tightcut.cuts.sentence_pauses import update_sentence_pauses
from tightcut.decisions.layout import apply_layout_changes, move_words
from tightcut.decisions.plan_editor import PlanEditor
from tightcut.decisions.respelling import iter_respellings
from tightcut.errors import InvalidChangeError
from tightcut.export.composition import create_composition
from tightcut.export.html.view import get_sorted_flags
from tightcut.schema.chapters import compute_all_chapter_starts
from tightcut.schema.paragraphs import split_into_lines
from tightcut.schema.plan import ChapterMark, Plan
from tightcut.schema.spans import TIME_DECIMALS
from tightcut.service.changes import (
    Change,
    CutRange,
    DecisionChange,
    KeepTake,
    MoveCutEdge,
    PlanChange,
    RenameSpeaker,
    ReorderWords,
    ReplacePhrase,
    ResolveFlags,
    RespellWords,
    RestoreRange,
    SetChapter,
    ShortenPause,
    ToggleCutsByReason,
    WordRange,
)
from tightcut.service.search import CaptionSearchIndex
from tightcut.text.words import normalize_word, replace_control_characters

_FIRST_CHAPTER_TITLE = "Intro"
# Kept at each end of a shortened pause, because recognizers end words up to 0.2 s early.
_PAUSE_MARGIN_S = 0.25
# Larger than the rounding error of a stored time, and much smaller than a frame.
_TIME_TOLERANCE_S = 10.0 ** (1 - TIME_DECIMALS)
_RELOAD_HINT = "Reload the plan."


def needs_audio(change: Change, plan: Plan) -> bool:
    """Return whether `change` may place a new cut point between two words of `plan`.

    Other changes can be applied before the audio has loaded.
    """
    match change:
        case CutRange() | MoveCutEdge() | ReorderWords() | ToggleCutsByReason() if (
            plan.muted_spans or plan.automatic_muted_spans
        ):
            return True  # It may remove room tone, or make a join that needs some.
        case CutRange() | ReorderWords():
            return change.word_range is not None
        case ResolveFlags():
            return change.should_cut
        case KeepTake():
            return True
        case RestoreRange(word_range=(start_index, stop_index)):
            previous_words = plan.words[start_index - 1 : start_index]
            next_words = plan.words[stop_index : stop_index + 1]
            return any(plan.cut_at(word.middle) for word in previous_words + next_words)
    return False


def apply_change(
    change: PlanChange, plan: Plan, cut_context: CutContext | None, frame_grid: FrameGrid
) -> Plan:
    """Return a copy of `plan` with `change` applied.

    Args:
        change: The requested change.
        plan: A plan whose manual edits are recorded as decisions.
        cut_context: Places cut points in the audio. Without it, they lie on word boundaries.
        frame_grid: The frame boundaries to which times are snapped.

    Raises:
        InvalidChangeError: The change has an invalid value, or refers to something that the plan
            does not have.
    """
    changed_plan = _dispatch_change(change, plan, cut_context, frame_grid)
    return update_sentence_pauses(changed_plan, plan, cut_context)


def _dispatch_change(
    change: PlanChange, plan: Plan, cut_context: CutContext | None, frame_grid: FrameGrid
) -> Plan:
    """Return `plan` with `change` applied, as `apply_change` does, but without new muted spans."""
    editor = PlanEditor(plan, cut_context)
    match change:
        case ResolveFlags():
            return _resolve_flags(change, plan, editor)
        case ReorderWords():
            if change.word_range is None:
                return apply_layout_changes(plan, play_order=())
            word_range = _validate_word_range(change.word_range, editor)
            return move_words(plan, word_range, change.before_word_index, cut_context)
        case RenameSpeaker():
            return _rename_speaker(change, plan)
        case SetChapter():
            return _set_chapter(change, plan)
        case ReplacePhrase():
            _replace_phrase(change, plan, editor)
        case _:
            _record_decisions(change, editor, frame_grid)
    return editor.build_plan()


def _resolve_flags(change: ResolveFlags, plan: Plan, editor: PlanEditor) -> Plan:
    """Return `plan` with the flags of `change` dismissed, or with their words cut."""
    flags = get_sorted_flags(plan)
    max_index = max(change.flag_indices, default=0)
    if max_index >= len(flags):
        raise InvalidChangeError(f"The plan has no flag at index {max_index}.", hint=_RELOAD_HINT)
    selected_flags = [flags[index] for index in change.flag_indices]
    if not change.should_cut:
        dismissed_flags = dict.fromkeys((*plan.dismissed_flags, *selected_flags))
        return replace(plan, dismissed_flags=tuple(dismissed_flags))
    for flag in selected_flags:
        if word_range := editor.find_word_range(flag.start, flag.end):
            editor.cut_words(word_range)
    return editor.build_plan()


def _rename_speaker(change: RenameSpeaker, plan: Plan) -> Plan:
    """Return `plan` with a speaker renamed. Two speakers never get the same name."""
    new_name = _to_single_line(change.new_name)
    if not new_name:
        raise InvalidChangeError("A speaker needs a name.")
    names = plan.layout.speakers
    other_names = {name.casefold() for name in names if name != change.old_name}
    if new_name.casefold() in other_names:
        raise InvalidChangeError(
            f"Another speaker is called {new_name}.", hint="Give each speaker their own name."
        )
    new_names = [new_name if name == change.old_name else name for name in names]
    return apply_layout_changes(plan, speakers=new_names)


def _set_chapter(change: SetChapter, plan: Plan) -> Plan:
    """Return `plan` with a chapter added, retitled or removed."""
    mark = ChapterMark(change.start_s, _to_single_line(change.title))
    marks = _add_chapter(mark, plan) if change.is_new else _rename_chapter(mark, plan)
    marks.sort(key=lambda chapter: chapter.start)
    return apply_layout_changes(plan, chapters=tuple(marks))


def _rename_chapter(new_mark: ChapterMark, plan: Plan) -> list[ChapterMark]:
    """Return the titled chapters of `plan`, with `new_mark` in place of the one at its time."""
    marks = [new_mark if mark.start == new_mark.start else mark for mark in plan.chapters]
    return [mark for mark in marks if mark.title]


def _add_chapter(new_mark: ChapterMark, plan: Plan) -> list[ChapterMark]:
    """Return the chapters of `plan` and `new_mark`, moved back to the start of its sentence."""
    line_starts_s = [plan.words[line.start].start for line in split_into_lines(plan.words)]
    if line_starts_s:
        earlier_starts_s = [start_s for start_s in line_starts_s if start_s <= new_mark.start]
        new_mark = replace(new_mark, start=max(earlier_starts_s, default=0))

    # The first chapter must start at 0:00 of the output, and the new one may start later.
    first_block_start_s = plan.play_blocks[0][0]
    marks = plan.chapters or (ChapterMark(first_block_start_s, _FIRST_CHAPTER_TITLE),)

    candidate_plan = replace(plan, chapters=(*marks, new_mark))
    time_map = create_composition(plan).time_map
    output_starts_s = dict(compute_all_chapter_starts(candidate_plan, time_map))
    other_marks = [mark for mark in marks if output_starts_s[mark] != output_starts_s[new_mark]]
    if len(other_marks) < len(plan.chapters):
        raise InvalidChangeError("A chapter starts at this sentence already.")
    return [*other_marks, new_mark]


def _replace_phrase(change: ReplacePhrase, plan: Plan, editor: PlanEditor) -> None:
    """Respell, in `editor`, the matches in `plan` that `change` selects."""
    text = _to_single_line(change.text)
    if not normalize_word(text):
        raise InvalidChangeError(
            "The replacement has no letter or digit.",
            hint="Type the words that the captions should have instead.",
        )
    search_index = CaptionSearchIndex(plan)
    matches = search_index.find_matches(change.phrase)
    if change.match_word_index is None:
        selected_matches = [match for match in matches if match.is_exact]
    else:
        matches_at_word = [
            match
            for match in matches
            if search_index.get_word_range(match).start == change.match_word_index
        ]
        selected_matches = matches_at_word[:1]
    search_index.replace_matches(selected_matches, text, editor)


def _record_decisions(change: DecisionChange, editor: PlanEditor, frame_grid: FrameGrid) -> None:
    """Record the decisions for `change` in `editor`, with times snapped to `frame_grid`."""
    match change:
        case CutRange() if change.word_range is not None:
            editor.cut_words(_validate_word_range(change.word_range, editor))
        case RestoreRange() if change.word_range is not None:
            editor.keep_words(_validate_word_range(change.word_range, editor))
        case CutRange():
            _cut_frames(change.start_s, change.end_s, editor, frame_grid)
        case RestoreRange():
            start_s = _snap_unless_cut_edge(change.start_s, editor, frame_grid)
            end_s = _snap_unless_cut_edge(change.end_s, editor, frame_grid)
            editor.keep_span(start_s, end_s)
        case ShortenPause():
            _shorten_pause(change, editor, frame_grid)
        case ToggleCutsByReason(should_cut=True):
            editor.enable_cut_reason(change.reason)
        case ToggleCutsByReason():
            editor.disable_cut_reason(change.reason)
        case MoveCutEdge():
            _move_cut_edge(change, editor, frame_grid)
        case KeepTake():
            other_takes = [_validate_word_range(take, editor) for take in change.other_word_ranges]
            take = _validate_word_range(change.word_range, editor)
            editor.select_take(take, change.disfluency_indices, other_takes)
        case RespellWords():
            _respell_words(change, editor)


def _shorten_pause(change: ShortenPause, editor: PlanEditor, frame_grid: FrameGrid) -> None:
    """Make the automatic cut of a restored pause again or, if there is none, a new cut."""
    if editor.redo_automatic_cuts("pause", change.start_s, change.end_s):
        return
    # No word precedes a pause at time 0, so that pause needs no margin at its start.
    start_s = 0 if change.start_s == 0 else change.start_s + _PAUSE_MARGIN_S
    _cut_frames(start_s, change.end_s - _PAUSE_MARGIN_S, editor, frame_grid)


def _move_cut_edge(change: MoveCutEdge, editor: PlanEditor, frame_grid: FrameGrid) -> None:
    """Move an edge of a cut by at least one frame, and keep the cut at least one frame long."""
    join = editor.find_join_at(change.cut_time_s)
    if join is None:
        raise InvalidChangeError(f"There is no longer a cut at {change.cut_time_s:.2f} s.")

    frame_times_s = frame_grid.times
    if change.edge == "start":
        old_time_s = join.start
        candidates_s = frame_times_s[frame_times_s < join.end - _TIME_TOLERANCE_S]
    else:
        old_time_s = join.end
        candidates_s = frame_times_s[frame_times_s > join.start + _TIME_TOLERANCE_S]
    if change.target_time_s > old_time_s:
        candidates_s = candidates_s[candidates_s > old_time_s + _TIME_TOLERANCE_S]
    else:
        candidates_s = candidates_s[candidates_s < old_time_s - _TIME_TOLERANCE_S]
    if len(candidates_s) == 0 or change.target_time_s == old_time_s:
        return

    new_time_s = float(candidates_s[np.abs(candidates_s - change.target_time_s).argmin()])
    if change.edge == "start":
        editor.resize_join(join, new_time_s, join.end)
    else:
        editor.resize_join(join, join.start, new_time_s)


def _respell_words(change: RespellWords, editor: PlanEditor) -> None:
    """Clear the spellings in the range of `change`, then respell the words that differ."""
    word_range = _validate_word_range(change.word_range, editor)
    editor.set_spelling(word_range, "")
    if not change.text.strip():
        return
    transcribed_texts = [editor.words[index].text for index in word_range]
    for offsets, spelling in iter_respellings(transcribed_texts, change.text):
        editor.set_spelling(word_range[offsets.start : offsets.stop], spelling)


def _cut_frames(start_s: float, end_s: float, editor: PlanEditor, frame_grid: FrameGrid) -> None:
    editor.cut_span(_snap_to_frame(start_s, frame_grid), _snap_to_frame(end_s, frame_grid))


def _snap_to_frame(time_s: float, frame_grid: FrameGrid) -> float:
    """Return the frame boundary of `frame_grid` that is nearest to `time_s` seconds."""
    return float(frame_grid.times[np.abs(frame_grid.times - time_s).argmin()])


def _snap_unless_cut_edge(time_s: float, editor: PlanEditor, frame_grid: FrameGrid) -> float:
    """Snap `time_s` to `frame_grid`, unless it is the edge of a cut in `editor`.

    A cut that was written into the plan file by hand can have its edges between frames.
    """
    if any(time_s in (cut.start, cut.end) for cut in editor.cuts):
        return time_s
    return _snap_to_frame(time_s, frame_grid)


def _validate_word_range(word_range: WordRange, editor: PlanEditor) -> range:
    """Return `word_range` as a range, if it is not empty and `editor` has all of its words."""
    start_index, stop_index = word_range
    if not 0 <= start_index < stop_index <= len(editor.words):
        raise InvalidChangeError(
            f"The word range from {start_index} to {stop_index} is empty, or outside the plan's "
            f"{len(editor.words)} words.",
            hint=_RELOAD_HINT,
        )
    return range(start_index, stop_index)


def _to_single_line(text: str) -> str:
    return replace_control_characters(" ".join(text.split()))
