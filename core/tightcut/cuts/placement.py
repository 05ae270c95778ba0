"""The entry points of cut placement: a whole plan, one manual cut, or one split point."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from msgspec.structs import replace

from tightcut.cuts.context import CutContext
from tightcut.cuts.cut_points import CutPointSelector
from tightcut.cuts.frame_grid import WORD_MIDPOINT_MARGIN_S
from tightcut.cuts.planner import (
    CutPlanner,
    PlannedCuts,
    get_dominant_cut_reason,
    get_time_range,
    resolve_overlaps_for_cuts,
)
from tightcut.cuts.uncut_spellings import revert_spellings_beside_uncut_words
from tightcut.cuts.wordless_shots import remove_wordless_shots
from tightcut.errors import EmptyOutputError
from tightcut.schema.edit import TranscriptEdit
from tightcut.schema.plan import Cut, Decision, Plan
from tightcut.schema.spans import TIME_DECIMALS, find_overlapping_spans, normalize_spans
from tightcut.schema.transcript import Flag, Transcript, Word
from tightcut.support.cache import use_cache
from tightcut.support.ranges import group_sorted_indices
from tightcut.text.words import quote_words

_CONTEXT_WORD_COUNT = 30  # A manual cut is placed using this many words on each side.


def create_cut_plan(
    transcript: Transcript, edit: TranscriptEdit, context: CutContext | None = None
) -> Plan:
    """Return the plan that applies `edit` to `transcript` in the recording of `context`.

    Without a `context`, cuts lie on word boundaries and no pause is shortened.

    Raises:
        EmptyOutputError: `edit` deletes every word.
    """
    if transcript.words and len(edit.deletions) == len(transcript.words):
        raise EmptyOutputError(
            "This edit would remove every word, and leave nothing.",
            hint="Check --text and --cut, or name what must stay with --keep.",
        )
    if context is None:
        planned = _plan_word_boundary_cuts(transcript, edit)
    else:
        planned = CutPlanner(transcript, edit, context).plan_cuts()
    words = planned.words
    cuts = normalize_spans(planned.cuts)
    if context is not None:
        cuts = remove_wordless_shots(cuts, words, context)
    play_order = (find_split_point(words, block.start, cuts, context) for block in edit.block_order)
    flags = (*transcript.flags, *_iter_word_flags(words, edit), *planned.flags)
    plan = Plan(
        footage=context.footage if context else None,
        language=transcript.language,
        words=_apply_spellings(words, edit),
        cuts=cuts,
        speed_changes=tuple(planned.speed_changes),
        play_order=tuple(play_order),
        flags=tuple(sorted(flags, key=lambda flag: flag.start)),
        notes=(*transcript.notes, *edit.notes, *planned.notes),
        forced_decisions=(
            *_iter_decisions(words, edit.forced_indices, "cut"),
            *_iter_decisions(words, edit.protected_indices, "keep"),
        ),
    )
    return revert_spellings_beside_uncut_words(plan, edit.deletions)


def create_manual_cut(plan: Plan, word_range: range, context: CutContext | None) -> Cut:
    """Return a cut for the words of `plan` in `word_range`, which the user chose to remove.

    It is never rejected. Without a `context`, it lies on the word boundaries.
    """
    index_offset = max(0, word_range.start - _CONTEXT_WORD_COUNT)
    nearby_words = plan.words[index_offset : word_range.stop + _CONTEXT_WORD_COUNT]
    deleted_range = range(word_range.start - index_offset, word_range.stop - index_offset)
    words = resolve_overlaps_for_cuts(nearby_words, deleted_range)
    words_start_s, words_end_s = get_time_range(words, deleted_range)
    if context is None:
        return Cut(words_start_s, words_end_s, "manual")

    transcript = Transcript(language=plan.language, words=tuple(words))
    edit = TranscriptEdit(
        dict.fromkeys(deleted_range, "manual"), forced_indices=frozenset(deleted_range)
    )
    with use_cache(False):  # One cut is not worth loading and storing all cached alignments.
        span = CutPlanner(transcript, edit, context).compute_forced_cut(deleted_range)

    # The planner refined the word times, but the plan keeps its own. By those, the cut must contain
    # the midpoints of exactly the deleted words.
    has_previous_word = deleted_range.start > 0
    has_next_word = deleted_range.stop < len(words)
    previous_middle_s = words[deleted_range.start - 1].middle if has_previous_word else -math.inf
    next_middle_s = words[deleted_range.stop].middle if has_next_word else math.inf
    is_start_valid = previous_middle_s < span.start <= words[deleted_range[0]].middle
    is_end_valid = words[deleted_range[-1]].middle < span.end <= next_middle_s
    start_s = span.start if is_start_valid else words_start_s
    end_s = span.end if is_end_valid else words_end_s
    return Cut(start_s, end_s, "manual")


def find_split_point(
    words: Sequence[Word], word_index: int, cuts: Sequence[Cut], context: CutContext | None
) -> float:
    """Return the time, in seconds, at which to split `words` before `word_index`.

    It lies in the longest of the `cuts` between the two words. If there is none, it is the
    quietest frame boundary in `context`, or else the middle of the gap.
    """
    if word_index == 0:
        return 0
    previous_word = words[word_index - 1]
    next_word = words[word_index]
    split_s = (previous_word.end + next_word.start) / 2
    if overlapping_cuts := find_overlapping_spans(cuts, previous_word.middle, next_word.middle):
        longest_cut = max(overlapping_cuts, key=lambda cut: cut.length)
        split_s = min(max(split_s, longest_cut.start), longest_cut.end)
    elif context is not None:
        times = context.grid.get_times(
            previous_word.middle + WORD_MIDPOINT_MARGIN_S, next_word.middle
        )
        if len(times) > 0:
            selector = CutPointSelector(context.grid, context.silence)
            split_s = selector.select_cut_point(times, split_s)
    return round(split_s, TIME_DECIMALS)


def _plan_word_boundary_cuts(transcript: Transcript, edit: TranscriptEdit) -> PlannedCuts:
    """Plan a cut on the word boundaries of `transcript` for each run that `edit` deletes."""
    words = resolve_overlaps_for_cuts(transcript.words, edit.deletions)
    cuts = []
    for word_range in group_sorted_indices(edit.deletions):
        start_s, end_s = get_time_range(words, word_range)
        cuts.append(Cut(start_s, end_s, get_dominant_cut_reason(word_range, edit)))
    return PlannedCuts(words, cuts)


def _iter_word_flags(words: Sequence[Word], edit: TranscriptEdit) -> Iterator[Flag]:
    """Yield the word flags of `edit` as timed flags, each quoting its `words`."""
    for word_flag in edit.word_flags:
        if word_flag.word_range:
            start_s, end_s = get_time_range(words, word_flag.word_range)
            quoted_text = quote_words([words[index].text for index in word_flag.word_range])
            yield Flag(start_s, end_s, word_flag.kind, f"{quoted_text}: {word_flag.note}")


def _iter_decisions(
    words: Sequence[Word], word_indices: Iterable[int], action: Literal["cut", "keep"]
) -> Iterator[Decision]:
    """Yield a decision with `action` for each run of `word_indices` in `words`."""
    for word_range in group_sorted_indices(word_indices):
        start_s, end_s = get_time_range(words, word_range)
        yield Decision(start_s, end_s, action)


def _apply_spellings(words: Sequence[Word], edit: TranscriptEdit) -> tuple[Word, ...]:
    """Return `words` with the corrected spellings of `edit`."""
    return tuple(
        replace(word, spelling=edit.spellings[index]) if index in edit.spellings else word
        for index, word in enumerate(words)
    )
