"""The rules that decide which removed spans are muted, and whose room tone may play.

Editing works on `Plan.removed_spans`, in which a cut and the muted span beside it are one span.
`apply_removed_spans` separates them again, without any analysis of the audio.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Literal

from msgspec.structs import replace

from tightcut.schema.plan import Cut, MutedSpan, Plan
from tightcut.schema.spans import (
    Span,
    find_overlapping_spans,
    find_span_at,
    intersect_spans,
    merge_spans,
    normalize_spans,
    subtract_spans,
)

MIN_ROOM_TONE_S = 0.1  # A shorter loop has a pitch.
# A crossfade plays up to one frame from beyond each end of the room tone.
ROOM_TONE_MARGIN_S = 0.05
DURATION_TOLERANCE_S = 1e-3  # Covers the rounding error of stored times.


def apply_removed_spans(plan: Plan, removed_spans: Sequence[Cut]) -> Plan:
    """Return `plan` with the normalized `removed_spans` as its cuts and its muted spans.

    What is muted follows from the decisions and the automatic muted spans of `plan`. A span that
    `plan` mutes already keeps its room tone.
    """
    room_tones = {Span(span.start, span.end): span.room_tone for span in plan.muted_spans}
    muted_spans = [
        MutedSpan(
            start=part.start,
            end=part.end,
            reason=part.reason,
            fill=span.fill,
            room_tone=room_tones.get(Span(part.start, part.end), span.room_tone),
        )
        for span in normalize_spans(_iter_requested_spans(plan, removed_spans))
        for part in intersect_spans(removed_spans, span.start, span.end)
    ]
    cuts = subtract_from_spans(removed_spans, muted_spans)
    return replace(plan, cuts=cuts, muted_spans=tuple(muted_spans))


def subtract_from_spans[S: Span](spans: Sequence[S], holes: Sequence[Span]) -> tuple[S, ...]:
    """Return the parts of `spans` outside the normalized `holes`, with their other fields."""
    return tuple(
        replace(span, start=part.start, end=part.end)
        for span in spans
        for part in subtract_spans(holes, span.start, span.end)
    )


def list_exact_spans(plan: Plan, action: Literal["cut", "keep"]) -> list[Span]:
    """Return the normalized spans of `plan` in which the user chose the frames for `action`."""
    return merge_spans(
        decision for decision in plan.decisions if decision.action == action and decision.is_exact
    )


def list_withheld_spans(plan: Plan) -> list[Span]:
    """Return the normalized spans of `plan` from which no room tone may be taken.

    Those are all that it removes, except for the pauses that were shortened automatically.
    """
    removed_spans = [span for span in plan.removed_spans if span.reason != "pause"]
    cut_decisions = [decision for decision in plan.decisions if decision.action == "cut"]
    return merge_spans([*removed_spans, *cut_decisions, *plan.muted_spans])


def drop_unusable_room_tones(plan: Plan, duration_s: float) -> tuple[MutedSpan, ...]:
    """Return the muted spans of `plan`, without any room tone that is withheld or too short.

    `duration_s` is the duration of the footage. A later cut or a manual edit can cause either.
    """
    withheld_spans = list_withheld_spans(plan) if plan.muted_spans else []

    def is_usable(room_tone: Span) -> bool:
        margin_s = ROOM_TONE_MARGIN_S - DURATION_TOLERANCE_S
        return (
            room_tone.length >= MIN_ROOM_TONE_S - DURATION_TOLERANCE_S
            and room_tone.end <= duration_s
            and not find_overlapping_spans(
                withheld_spans, room_tone.start - margin_s, room_tone.end + margin_s
            )
        )

    return tuple(
        span if span.room_tone and is_usable(span.room_tone) else replace(span, room_tone=None)
        for span in plan.muted_spans
    )


def iter_loop_parts[N: (int, Fraction)](
    phase: N, duration: N, loop_duration: N
) -> Iterator[tuple[N, N, N]]:
    """Yield the parts in which a loop of `loop_duration` plays for `duration`, from `phase` on.

    All three have the same unit, such as frames.

    Yields:
        The start of a part within `duration`, its start within the loop, and its duration.
    """
    position = phase
    while position < phase + duration:
        loop_offset = position % loop_duration
        part_duration = min(phase + duration - position, loop_duration - loop_offset)
        yield position - phase, loop_offset, part_duration
        position += part_duration


def _iter_requested_spans(plan: Plan, removed_spans: Sequence[Cut]) -> Iterator[MutedSpan]:
    """Yield the spans that the user muted in `plan`, and the automatic ones that still apply.

    An automatic one must lie at an edge of a run of `removed_spans`. Elsewhere in the run, its
    frames would be a flash frame between two cuts.
    """
    for decision in plan.decisions:
        if decision.action == "cut" and decision.fill:
            yield MutedSpan(decision.start, decision.end, fill=decision.fill)
    if not plan.automatic_muted_spans:
        return
    joins = merge_spans(removed_spans)
    exact_spans = list_exact_spans(plan, "cut")
    for span in plan.automatic_muted_spans:
        join = find_span_at(joins, span.start)
        if join is None or find_overlapping_spans(exact_spans, span.start, span.end):
            continue
        if span.end == join.end or (span.start == join.start and span.end < join.end):
            yield span
