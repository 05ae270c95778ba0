"""Conversion of a plan to sources whose time zero has moved. See `Source.start_offset_s`."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from tightcut.schema.footage import Clip, Footage
from tightcut.schema.plan import Cut, MutedSpan, Plan, PlanLayout
from tightcut.schema.spans import TIME_DECIMALS, Span, normalize_spans
from tightcut.schema.transcript import Flag, Word


def apply_start_offsets(plan: Plan, start_offsets_s: Sequence[float]) -> Plan:
    """Return a plan with the same output as `plan`, whose sources have `start_offsets_s`.

    The offsets are in seconds. Sources beyond the end of `start_offsets_s` keep theirs. A sequence
    is returned unchanged, because its times are those of the editing program.
    """
    footage = plan.footage
    if footage is None or footage.is_sequence:
        return plan
    old_offsets_s = [source.start_offset_s for source in footage.sources]
    new_offsets_s = [*start_offsets_s, *old_offsets_s[len(start_offsets_s) :]]
    source_shifts_s = [new - old for new, old in zip(new_offsets_s, old_offsets_s, strict=True)]
    if not any(source_shifts_s):
        return plan

    shift_s = source_shifts_s[0]  # Source 0 defines the plan's timeline.
    automatic_spellings = plan.automatic_spellings
    if automatic_spellings is not None:
        automatic_spellings = _shift_spans(automatic_spellings, shift_s)
    automatic_layout = plan.automatic_layout
    if automatic_layout is not None:
        automatic_layout = _shift_layout(automatic_layout, shift_s)
    return replace(
        _shift_layout(plan, shift_s),
        footage=_shift_footage(footage, new_offsets_s, source_shifts_s),
        words=_shift_spans(plan.words, shift_s),
        cuts=_shift_cuts(plan.cuts, shift_s),
        muted_spans=_shift_muted_spans(plan.muted_spans, shift_s),
        flags=_shift_spans(plan.flags, shift_s),
        dismissed_flags=_shift_spans(plan.dismissed_flags, shift_s),
        decisions=_shift_spans(plan.decisions, shift_s),
        automatic_cuts=_shift_cuts(plan.baseline_cuts, shift_s),
        automatic_muted_spans=_shift_muted_spans(plan.automatic_muted_spans, shift_s),
        automatic_spellings=automatic_spellings,
        automatic_layout=automatic_layout,
        resets=_shift_spans(plan.resets, shift_s),
        forced_decisions=_shift_spans(plan.forced_decisions, shift_s),
    )


def _shift_time(time_s: float, shift_s: float) -> float:
    """Return `time_s` plus `shift_s`, rounded for storage and limited to at least 0."""
    return max(0, round(time_s + shift_s, TIME_DECIMALS))


def _shift_spans[S: Span | Word | Flag](spans: Iterable[S], shift_s: float) -> tuple[S, ...]:
    return tuple(
        replace(span, start=_shift_time(span.start, shift_s), end=_shift_time(span.end, shift_s))
        for span in spans
    )


def _shift_cuts(cuts: Iterable[Cut], shift_s: float) -> tuple[Cut, ...]:
    """Return `cuts` moved by `shift_s`, after a cut of any time that this adds at the start."""
    added_time_cut = Cut(0, _shift_time(0, shift_s), "pause")
    return normalize_spans((added_time_cut, *_shift_spans(cuts, shift_s)))


def _shift_muted_spans(spans: Iterable[MutedSpan], shift_s: float) -> tuple[MutedSpan, ...]:
    """Return `spans` and their room tone moved by `shift_s`."""
    return normalize_spans(
        replace(span, room_tone=span.room_tone and _shift_spans([span.room_tone], shift_s)[0])
        for span in _shift_spans(spans, shift_s)
    )


def _shift_layout[L: (Plan, PlanLayout)](layout: L, shift_s: float) -> L:
    """Return `layout` with its play order, chapters and speed changes moved by `shift_s`."""
    # The opening block continues to start at 0.
    play_order = tuple(
        start_s if start_s == 0 else _shift_time(start_s, shift_s) for start_s in layout.play_order
    )
    chapters = tuple(
        replace(mark, start=_shift_time(mark.start, shift_s)) for mark in layout.chapters
    )
    speed_changes = _shift_spans(layout.speed_changes, shift_s)
    return replace(layout, play_order=play_order, chapters=chapters, speed_changes=speed_changes)


def _shift_footage(
    footage: Footage, start_offsets_s: Sequence[float], source_shifts_s: Sequence[float]
) -> Footage:
    """Return `footage` with the `start_offsets_s`, which exceed its own by `source_shifts_s`."""
    timeline_shift_s = source_shifts_s[0]

    def shift_clip(clip: Clip) -> Clip:
        return replace(
            clip,
            timeline_start_s=_shift_time(clip.timeline_start_s, timeline_shift_s),
            source_start_s=_shift_time(clip.source_start_s, source_shifts_s[clip.source_index]),
        )

    sources = tuple(
        replace(source, start_offset_s=offset_s)
        for source, offset_s in zip(footage.sources, start_offsets_s, strict=True)
    )
    tracks = tuple(
        replace(track, clips=tuple(map(shift_clip, track.clips))) for track in footage.tracks
    )
    join_times_s = tuple(
        _shift_time(start_s, timeline_shift_s - source_shifts_s[source_index])
        for source_index, start_s in enumerate(footage.join_times_s, start=1)
    )
    # A gap that precedes source 0 still ends at that file's time zero.
    gaps = normalize_spans(
        gap if gap.start == 0 else shifted_gap
        for gap, shifted_gap in zip(
            footage.gaps, _shift_spans(footage.gaps, timeline_shift_s), strict=True
        )
    )
    mix_inputs = tuple(
        replace(item, muted_spans=normalize_spans(_shift_spans(item.muted_spans, timeline_shift_s)))
        for item in footage.mix_inputs
    )
    return replace(
        footage,
        sources=sources,
        tracks=tracks,
        mix_inputs=mix_inputs,
        join_times_s=join_times_s,
        gaps=gaps,
    )
