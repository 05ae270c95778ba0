"""Accounts for each joined file, so that none vanishes from the output unnoticed."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from tightcut.media.footage_tracks import get_part_spans
from tightcut.schema.plan import Cut, Plan
from tightcut.schema.spans import Span, intersect_spans, subtract_spans
from tightcut.schema.transcript import Flag, WordFinder

# A logo, title or end card is shorter. A longer file without speech is tightened as usual, unless
# that leaves less than _MIN_KEPT_DURATION_S of it.
_MAX_TITLE_DURATION_S = 60
_MIN_KEPT_DURATION_S = 10
_MIN_REMAINDER_S = 0.001  # Less than this is the rounding error of a time.


def protect_joined_files(plan: Plan, duration_s: float) -> Plan:
    """Return `plan` with no cuts in the joined files that have no speech, such as a logo.

    Each such file gets a flag. A note names each file of which nothing is left because all its
    words are cut. `duration_s` is the duration of the footage.
    """
    footage = plan.require_footage()
    if not footage.join_times_s:
        return plan
    word_finder = WordFinder(plan.words)
    flags = []
    removed_names = []
    for part, span in zip(
        footage.get_source_files(), get_part_spans(footage, duration_s), strict=True
    ):
        cuts = intersect_spans(plan.cuts, span.start, span.end)
        kept_s = span.length - sum(cut.length for cut in cuts)
        if word_finder.find_word_range(span.start, span.end):
            if kept_s < _MIN_REMAINDER_S:
                removed_names.append(part.path.name)
        elif cuts and (span.length <= _MAX_TITLE_DURATION_S or kept_s < _MIN_KEPT_DURATION_S):
            note = f"{part.path.name} has no speech, and stays whole."
            flags.append(Flag(span.start, span.end, "no speech", note))

    notes = [f"All of {', '.join(removed_names)} is cut."] if removed_names else []
    protected_spans = [Span(flag.start, flag.end) for flag in flags]
    return replace(
        plan,
        cuts=tuple(_iter_trimmed_cuts(plan.cuts, protected_spans)),
        flags=tuple(sorted((*plan.flags, *flags), key=lambda flag: flag.start)),
        notes=(*plan.notes, *notes),
    )


def _iter_trimmed_cuts(cuts: Sequence[Cut], protected_spans: Sequence[Span]) -> Iterator[Cut]:
    """Yield the parts of `cuts` outside `protected_spans`, which have no words to be cut."""
    for cut in cuts:
        for part in subtract_spans(protected_spans, cut.start, cut.end):
            if part.length >= _MIN_REMAINDER_S:
                yield replace(cut, start=part.start, end=part.end)
