"""The changes that a front end can request in a plan.

A word range is a start index and an exclusive stop index into the plan's words. Times are in
seconds of the source. In JSON, the key `action` identifies the type of a change.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from tightcut.schema.footage import Seconds

WordRange = tuple[int, int]

_Text = Annotated[str, Meta(max_length=10_000)]
_Name = Annotated[str, Meta(max_length=100)]


class _BaseChange(Struct, frozen=True, tag_field="action"):
    """The base class that makes all changes one tagged union."""


class _RangeChange(_BaseChange, frozen=True):
    """A change to `word_range` or, if that is None, to the time from `start_s` to `end_s`."""

    word_range: WordRange | None = None
    start_s: float = 0
    end_s: float = 0


class CutRange(_RangeChange, frozen=True, tag="cut"):
    """Remove words or a span of time."""


class RestoreRange(_RangeChange, frozen=True, tag="restore"):
    """Restore words or a span of time."""


class ShortenPause(_BaseChange, frozen=True, tag="shorten_pause"):
    """Shorten the pause from `start_s` to `end_s`."""

    start_s: float
    end_s: float


class ToggleCutsByReason(_BaseChange, frozen=True, tag="toggle_cuts"):
    """Restore all cuts that have `reason` or, if `should_cut`, make them again."""

    reason: str
    should_cut: bool


class MoveCutEdge(_BaseChange, frozen=True, tag="move_cut_edge"):
    """Move one `edge` of the cut that contains `cut_time_s` to `target_time_s`."""

    cut_time_s: float
    edge: Literal["start", "end"]
    target_time_s: float


class RespellWords(_BaseChange, frozen=True, tag="respell"):
    """Show `text` for `word_range` in the captions. Blank text restores the transcribed words."""

    word_range: WordRange
    text: _Text


class ReplacePhrase(_BaseChange, frozen=True, tag="replace_phrase"):
    """Replace `phrase` with `text` in the captions.

    If `match_word_index` is set, only the match that starts at that word is replaced, even if it
    is approximate. Otherwise all exact matches are replaced.
    """

    phrase: _Text
    text: _Text
    match_word_index: int | None = None


class KeepTake(_BaseChange, frozen=True, tag="keep_take"):
    """Keep the take at `word_range` without its `disfluency_indices`, and cut the other takes."""

    word_range: WordRange
    disfluency_indices: list[int]
    other_word_ranges: list[WordRange]


class ResolveFlags(_BaseChange, frozen=True, tag="resolve_flags"):
    """Dismiss flags or, if `should_cut`, cut their words.

    `flag_indices` refer to the plan's flags in order of their start times.
    """

    flag_indices: list[Annotated[int, Meta(ge=0)]]
    should_cut: bool = False


class ReorderWords(_BaseChange, frozen=True, tag="reorder"):
    """Play `word_range` before the word at `before_word_index`.

    If `word_range` is None, everything plays in the recorded order again.
    """

    word_range: WordRange | None = None
    before_word_index: int = 0


class RenameSpeaker(_BaseChange, frozen=True, tag="rename_speaker"):
    """Change the name of a speaker from `old_name` to `new_name`."""

    old_name: str
    new_name: _Name


class SetChapter(_BaseChange, frozen=True, tag="set_chapter"):
    """Set the `title` of the chapter that starts at `start_s`. An empty title removes it.

    If `is_new`, a chapter is added at the start of the sentence that contains `start_s`.
    """

    start_s: Seconds
    title: _Name
    is_new: bool = False


class Undo(_BaseChange, frozen=True, tag="undo"):
    """Undo the change that created `revision` or, by default, the latest change.

    `should_skip_redo` leaves the change out of the redo history. It is for a change that was only
    the first half of a gesture, such as the first click of a double click.
    """

    revision: int | None = None
    should_skip_redo: bool = False


class Redo(_BaseChange, frozen=True, tag="redo"):
    """Apply the most recently undone change again."""


class RecoverChanges(_BaseChange, frozen=True, tag="recover_changes"):
    """Restore the changes that another program overwrote if `should_restore`, or discard them."""

    should_restore: bool


# The changes that a `PlanEditor` records as decisions.
DecisionChange = (
    CutRange
    | RestoreRange
    | ShortenPause
    | ToggleCutsByReason
    | MoveCutEdge
    | RespellWords
    | KeepTake
)
# The changes that depend on the plan alone, and not on its history.
PlanChange = (
    DecisionChange | ResolveFlags | ReplacePhrase | ReorderWords | RenameSpeaker | SetChapter
)
Change = PlanChange | Undo | Redo | RecoverChanges
