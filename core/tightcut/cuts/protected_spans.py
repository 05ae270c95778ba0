"""Keeps cuts and moves out of the spans of a sequence that must stay intact, such as titles."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from tightcut.schema.footage import iter_clips
from tightcut.schema.plan import Cut, Plan
from tightcut.schema.spans import (
    Span,
    find_overlapping_spans,
    find_span_at,
    intersect_spans,
    normalize_spans,
    subtract_spans,
)
from tightcut.schema.transcript import Flag, WordFinder

# Spans of these kinds are left untightened, which the user should know even if no cut fell there.
_ALWAYS_REPORTED_KINDS = ("retime", "unheard")
# Spans of these kinds are protected only if the cuts would remove most of them.
_OVERLAY_KINDS = ("title", "cutaway")
_ADJUSTMENT_LAYER_PATTERN = re.compile("adjustment (layer|clip)", re.IGNORECASE)
_MIN_LAYER_COVERAGE_RATIO = 0.8  # An overlay on this much of the speech is a layer.
_SUFFICIENT_OVERLAY_DURATION_S = 10  # Long enough to read any title, or to see any cutaway.
_MIN_TRIMMED_CUT_S = 0.1  # A shorter remainder of a pause cut is not worth an edit point.


def apply_protected_spans(plan: Plan, flags: Sequence[Flag]) -> Plan:
    """Return `plan` with no cuts in the spans of `flags`, and with a flag where that matters.

    A cut of a pause is trimmed around each span, and a cut of words that overlaps one is dropped.
    If the play order would split a span, it is dropped too.
    """
    if not flags:
        return plan
    active_flags = [
        flag for flag in flags if flag.kind not in _OVERLAY_KINDS or _is_overlay_lost(flag, plan)
    ]
    protected_spans = normalize_spans(Span(flag.start, flag.end) for flag in active_flags)
    reported_flags = [flag for flag in dict.fromkeys(active_flags) if _should_report(flag, plan)]
    notes = list(plan.notes)
    if reported_flags:
        notes.append(_describe_uncut_spans(reported_flags))
    play_order = plan.play_order
    if any(find_span_at(protected_spans, time_s) for time_s in _iter_split_points(plan)):
        play_order = ()
        notes.append("Nothing is moved, as a move would split a part that must stay whole.")
    return replace(
        plan,
        play_order=play_order,
        cuts=tuple(_iter_allowed_cuts(plan, protected_spans)),
        flags=tuple(sorted((*plan.flags, *reported_flags), key=lambda flag: flag.start)),
        notes=tuple(notes),
    )


def _should_report(flag: Flag, plan: Plan) -> bool:
    """Return whether the span of `flag` changes the result of `plan` for the user."""
    if flag.kind in _ALWAYS_REPORTED_KINDS:
        return True
    return bool(find_overlapping_spans(plan.cuts, flag.start, flag.end))


def _describe_uncut_spans(flags: Sequence[Flag]) -> str:
    """Return the summary's note that counts `flags` by kind."""
    kind_counts = Counter(flag.kind for flag in flags)
    counts_text = ", ".join(f"{count} {kind}" for kind, count in kind_counts.items())
    return f"Some parts of the sequence were left uncut ({counts_text}); each has a flag."


def _iter_allowed_cuts(plan: Plan, protected_spans: Sequence[Span]) -> Iterator[Cut]:
    """Yield the cuts of `plan`, or the parts of its pause cuts, that avoid `protected_spans`."""
    word_finder = WordFinder(plan.words)
    for cut in plan.cuts:
        if not find_overlapping_spans(protected_spans, cut.start, cut.end):
            yield cut
        elif not word_finder.find_word_range(cut.start, cut.end):
            for part in subtract_spans(protected_spans, cut.start, cut.end):
                if part.length >= _MIN_TRIMMED_CUT_S:
                    yield Cut(part.start, part.end, cut.reason)


def _iter_split_points(plan: Plan) -> Iterator[float]:
    """Yield the times at which the play order of `plan` splits the sequence."""
    yield from (start_s for start_s in plan.play_order if start_s != 0)
    # Whatever follows the last clip, such as a closing title, stays last when that clip moves.
    _, last_block_end_s = plan.play_blocks[-1]
    if plan.footage and last_block_end_s < math.inf:
        yield max((clip.timeline_span.end for clip in iter_clips(plan.footage.tracks)), default=0)


def _is_overlay_lost(overlay: Flag, plan: Plan) -> bool:
    """Return whether the cuts of `plan` would leave too little of a title or cutaway `overlay`."""
    cuts = intersect_spans(plan.cuts, overlay.start, overlay.end)
    # A cutaway may be the second camera of a discarded take, so only the pauses under it count.
    removed_s = sum(cut.length for cut in cuts if overlay.kind == "title" or cut.reason == "pause")
    duration_s = overlay.end - overlay.start
    min_remaining_s = min(duration_s / 2, _SUFFICIENT_OVERLAY_DURATION_S)
    return duration_s - removed_s < min_remaining_s and not _is_layer(overlay, plan)


def _is_layer(overlay: Flag, plan: Plan) -> bool:
    """Return whether `overlay` is a layer over the speech of `plan`, which shrinks with it."""
    if _ADJUSTMENT_LAYER_PATTERN.search(overlay.note):
        return True
    speech = Span(plan.words[0].start, plan.words[-1].end) if plan.words else Span(0, 0)
    covered_s = min(speech.end, overlay.end) - max(speech.start, overlay.start)
    return covered_s >= _MIN_LAYER_COVERAGE_RATIO * speech.length
