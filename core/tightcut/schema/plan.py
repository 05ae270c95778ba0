"""The plan: the complete description of an edit, from which every output is made.

All times are seconds of source time. The structs that `Plan` contains are stored in plan files.
`field(name=...)` gives the JSON key of a field, which must never change.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import Annotated, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from tightcut.errors import MissingMediaError
from tightcut.schema.footage import Footage, Seconds
from tightcut.schema.spans import Span, find_overlapping_spans, find_span_at, normalize_spans
from tightcut.schema.transcript import Flag, Word

# The kind of flag on a cut whose words can still be heard in the output.
STILL_AUDIBLE_FLAG_KIND = "still heard"
# The kinds of flag on words that were kept, but that the user may want to cut.
SUGGESTED_CUT_FLAG_KINDS = ("suggestion", "possible retake")
# Extends a dismissed flag, so that one without duration still contains its own midpoint.
_DISMISSED_FLAG_PADDING_S = 0.001

# The start and end in seconds of a part of the source that plays as a unit. It is not a `Span`,
# because the part that runs to the end of the source has an infinite end.
PlayBlock = tuple[float, float]
# What plays in place of muted audio.
Fill = Literal["room_tone"]


class Cut(Span, frozen=True):
    """A span that is removed from the output.

    Attributes:
        reason: A `CutReason`, or any text in a hand-edited plan.
    """

    reason: str = "manual"


class MutedSpan(Cut, frozen=True):
    """A span whose audio is removed, but whose frames play.

    Attributes:
        fill: What plays in place of the audio.
        room_tone: The quiet span that plays for "room_tone", in a loop if it is shorter. If it is
            None, an export selects one, and plays silence if there is none.
    """

    fill: Fill = "room_tone"
    room_tone: Span | None = None


class SpeedChange(Span, frozen=True):
    """A span whose kept frames play faster than normal, and without audio.

    Attributes:
        speed: The factor by which playback is faster.
    """

    speed: Annotated[int, Meta(ge=2, le=1000)]


class Decision(Span, frozen=True, omit_defaults=True):
    """A change that the user made to the cuts or to a spelling.

    It refers to a span of time, and not to word indices, so that it survives a new transcription.

    Attributes:
        action: Whether to "cut" the span, to "keep" it, or to "spell" its words differently.
        is_exact: Whether the decision applies to exactly this span. Otherwise it applies to the
            words whose midpoints the span contains.
        text: For "spell", the new spelling. Empty text restores the transcribed text.
        spoken_text: The words in the span, used to find them in a transcript with other times.
        created_at: The Unix time of the change, or 0 if it is unknown. Among conflicting
            decisions from several plans, the latest wins.
        is_copied: Whether the decision was carried over from another plan.
        is_user_created: Whether an exact cut is a new one, as opposed to an existing cut whose
            edges the user moved.
        disabled_reason: For a "keep" that resulted from disabling all cuts with one reason, that
            reason. Such a decision does not mean that the user reviewed this span.
        fill: For an exact "cut" that only mutes its span, what plays in place of the audio.
    """

    action: Literal["cut", "keep", "spell"]
    is_exact: bool = field(default=False, name="exact")
    text: str = ""
    spoken_text: str = field(default="", name="words")
    created_at: float = field(default=0, name="made")
    is_copied: bool = field(default=False, name="copied")
    is_user_created: bool = field(default=False, name="drawn")
    disabled_reason: str = field(default="", name="switched")
    fill: Fill | None = None


class DecisionReset(Span, frozen=True):
    """A span in which the user reverted decisions.

    It acts as a tombstone, so that copies of those decisions in other plans do not return.

    Attributes:
        created_at: The Unix time of the reset. It cancels only older decisions.
    """

    created_at: float = field(name="made")


class ChapterMark(Struct, frozen=True):
    """The start of a chapter.

    Attributes:
        start: A time in seconds. The chapter opens with the first kept word at or after it.
        title: The title of the chapter.
    """

    start: Seconds
    title: str


class PlanLayout(Struct, frozen=True, omit_defaults=True):
    """The parts of a plan that the user can change, but that no `Decision` records.

    Attributes:
        play_order: See `Plan.play_order`.
        chapters: See `Plan.chapters`.
        speakers: The names of the speakers, in the order in which they first speak.
        speed_changes: See `Plan.speed_changes`.
    """

    play_order: tuple[Seconds, ...] = ()
    chapters: tuple[ChapterMark, ...] = ()
    speakers: tuple[str, ...] = ()
    speed_changes: tuple[SpeedChange, ...] = field(default=(), name="fast_forward")


class RecordedSettings(Struct, frozen=True, kw_only=True):
    """Those settings of the run that made a plan which are needed to place more cuts in it.

    Attributes:
        track: The number, from 1, of the audio track with the speech, or None to detect it.
        pause: The seconds to which pauses are shortened, or None to keep them.
    """

    track: Annotated[int, Meta(ge=1)] | None = None
    pause: Annotated[float, Meta(ge=0)] | None


class Plan(Struct, frozen=True, kw_only=True):
    """An edit of some footage, with its transcript and the history of the user's changes.

    The fields up to `chapters` determine what plays, and already include the user's changes. The
    fields from `decisions` to `forced_decisions` let a later run apply those changes again.

    Attributes:
        footage: The media, or None if the plan was made from a transcript alone.
        language: The ISO 639-1 code of the spoken language, if it is known.
        words: All spoken words, including those that are cut.
        cuts: The spans to remove, sorted and disjoint.
        muted_spans: The spans whose audio alone is removed, sorted, and disjoint from each other
            and from `cuts`.
        play_order: The start in seconds of each block, in play order. A block ends at the next
            larger start. It is empty if nothing is reordered.
        speed_changes: The spans that play faster, sorted and disjoint.
        chapters: The starts and titles of the chapters.
        flags: The spans that the user should check.
        dismissed_flags: The flags that the user has marked as checked.
        notes: Sentences for the summary.
        decisions: The user's changes to cuts and spellings.
        automatic_cuts: The `removed_spans` before any decision, or None if they were not recorded.
        automatic_muted_spans: The spans that tightcut chose to mute, in its run or after a change
            by the user. Each is among `muted_spans` only while it lies at the edge of a cut.
        automatic_spellings: The spellings before any decision, or None if they were not recorded.
        automatic_layout: The layout before any change by the user, or None if it was not recorded.
        resets: The spans in which the user reverted decisions.
        forced_decisions: The words that `--cut`, `--keep` and `--text` forced to be cut or kept.
        settings: The settings that are needed to place more cuts, if they were recorded.
        annotated_json: The JSON that the plan was read from, if the user added keys to it. Those
            keys are written again when the plan is saved.
    """

    footage: Footage | None = None
    language: str | None = None
    words: tuple[Word, ...] = ()
    cuts: tuple[Cut, ...] = ()
    muted_spans: tuple[MutedSpan, ...] = ()
    play_order: tuple[Seconds, ...] = ()
    speed_changes: tuple[SpeedChange, ...] = ()
    chapters: tuple[ChapterMark, ...] = ()
    flags: tuple[Flag, ...] = ()
    dismissed_flags: tuple[Flag, ...] = ()
    notes: tuple[str, ...] = ()
    decisions: tuple[Decision, ...] = ()
    automatic_cuts: tuple[Cut, ...] | None = None
    automatic_muted_spans: tuple[MutedSpan, ...] = ()
    automatic_spellings: tuple[Decision, ...] | None = None
    automatic_layout: PlanLayout | None = None
    resets: tuple[DecisionReset, ...] = ()
    forced_decisions: tuple[Decision, ...] = ()
    settings: RecordedSettings | None = None
    annotated_json: str = ""

    def cut_at(self, seconds: float) -> Cut | None:
        """Return the cut or muted span that contains the source time `seconds`, or else None.

        A word is removed if `cut_at(word.middle)` returns a cut.
        """
        return find_span_at(self.cuts, seconds) or find_span_at(self.muted_spans, seconds)

    def require_footage(self) -> Footage:
        """Return `footage`, or raise MissingMediaError if the plan has none."""
        if self.footage is None:
            raise MissingMediaError(
                "This plan has no media.", hint="Attach the footage with --media FILE."
            )
        return self.footage

    def has_same_output(self, other: "Plan") -> bool:
        """Return whether `other` gives the same render and captions, given the same footage."""
        return (
            self.cuts == other.cuts
            and self.muted_spans == other.muted_spans
            and self.words == other.words
            and self.play_order == other.play_order
            and self.speed_changes == other.speed_changes
            and self.chapters == other.chapters
        )

    @property
    def removed_spans(self) -> tuple[Cut, ...]:
        """The normalized spans whose audio is removed. A cut and its muted part are one span."""
        if not self.muted_spans:
            return self.cuts
        muted_cuts = (Cut(span.start, span.end, span.reason) for span in self.muted_spans)
        return tuple(merge_adjacent_cuts(normalize_spans([*self.cuts, *muted_cuts])))

    @property
    def play_blocks(self) -> list[PlayBlock]:
        """The blocks in play order. If `play_order` omits 0, the opening block plays first."""
        play_order = self.play_order if 0 in self.play_order else (0, *self.play_order)
        start_times_s = list(dict.fromkeys(play_order))
        end_by_start = dict(pairwise([*sorted(start_times_s), math.inf]))
        return [(start_s, end_by_start[start_s]) for start_s in start_times_s]

    @property
    def layout(self) -> PlanLayout:
        """The current layout, including the user's changes."""
        speakers = tuple(dict.fromkeys(word.speaker for word in self.words if word.speaker))
        return PlanLayout(
            play_order=self.play_order,
            chapters=self.chapters,
            speakers=speakers,
            speed_changes=self.speed_changes,
        )

    @property
    def baseline_layout(self) -> PlanLayout:
        """`automatic_layout` or, if it was not recorded, the layout without speed changes.

        Every run that creates speed changes records its layout, so any others are the user's.
        """
        return self.automatic_layout or replace(self.layout, speed_changes=())

    @property
    def baseline_cuts(self) -> tuple[Cut, ...]:
        """The normalized `automatic_cuts` or, if they were not recorded, all non-manual cuts."""
        if self.automatic_cuts is None:
            return tuple(cut for cut in self.removed_spans if cut.reason != "manual")
        return normalize_spans(self.automatic_cuts)

    @property
    def unresolved_flags(self) -> tuple[Flag, ...]:
        """The flags that the user has not dismissed, and in which they cut or restored nothing."""
        reviewed_spans = normalize_spans(
            decision
            for decision in self.decisions
            if decision.action != "spell" and not decision.disabled_reason
        )
        dismissed_spans_by_kind = self._group_dismissed_spans()
        unresolved = []
        for flag in self.flags:
            is_reviewed = find_overlapping_spans(reviewed_spans, flag.start, flag.end)
            dismissed_spans = dismissed_spans_by_kind.get(flag.kind, ())
            is_dismissed = find_span_at(dismissed_spans, (flag.start + flag.end) / 2)
            if not is_reviewed and not is_dismissed:
                unresolved.append(flag)
        return tuple(unresolved)

    def _group_dismissed_spans(self) -> dict[str, tuple[Span, ...]]:
        """Return the normalized spans of the dismissed flags, by kind."""
        spans_by_kind: dict[str, list[Span]] = defaultdict(list)
        for flag in self.dismissed_flags:
            start_s = max(0, flag.start)  # The times of a flag are not validated.
            end_s = max(start_s, flag.end) + _DISMISSED_FLAG_PADDING_S
            spans_by_kind[flag.kind].append(Span(start_s, end_s))
        return {kind: normalize_spans(spans) for kind, spans in spans_by_kind.items()}


def merge_adjacent_cuts(cuts: Iterable[Cut]) -> list[Cut]:
    """Return the sorted `cuts`, with those that touch and have the same reason merged."""
    merged: list[Cut] = []
    for cut in cuts:
        if merged and merged[-1].end == cut.start and merged[-1].reason == cut.reason:
            merged[-1] = replace(cut, start=merged[-1].start)
        else:
            merged.append(cut)
    return merged
