"""Conversion of the user's changes in a plan to the timeline of a recording with other files."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from tightcut.decisions.layout import get_user_layout_changes, reorder_blocks_within
from tightcut.decisions.timeline_mapping import END_OF_TIMELINE_S, SharedRange
from tightcut.schema.plan import Decision, Plan, PlanLayout, PlayBlock
from tightcut.schema.spans import Span, find_span_at
from tightcut.schema.transcript import Flag, Word, WordFinder
from tightcut.text.words import join_words


def transfer_plan(plan: Plan, shared_ranges: Sequence[SharedRange]) -> Plan:
    """Return the changes and words of `plan` within `shared_ranges`, at their new times.

    The result has no footage and no cuts, so it can only be merged into another plan.
    """
    words = sorted(_transfer_items(plan.words, shared_ranges), key=lambda word: word.start)
    layout = _transfer_layout(plan.layout, shared_ranges)
    transferred_plan = Plan(
        words=tuple(words),
        play_order=layout.play_order,
        speed_changes=layout.speed_changes,
        chapters=layout.chapters,
        dismissed_flags=tuple(_transfer_items(plan.dismissed_flags, shared_ranges)),
        decisions=tuple(_transfer_decisions(plan, shared_ranges)),
        resets=_transfer_spans(plan.resets, shared_ranges),
        forced_decisions=_transfer_spans(plan.forced_decisions, shared_ranges),
        annotated_json=plan.annotated_json,
    )
    baseline_layout = _transfer_layout(plan.baseline_layout, shared_ranges)
    if "speakers" not in get_user_layout_changes(plan):  # A speaker may be in none of the ranges.
        baseline_layout = replace(baseline_layout, speakers=transferred_plan.layout.speakers)
    return replace(transferred_plan, automatic_layout=baseline_layout)


def is_transfer_lossless(plan: Plan, shared_ranges: Sequence[SharedRange]) -> bool:
    """Return whether `transfer_plan` keeps every change that the user made in `plan`."""
    old_spans = [shared_range.old_span for shared_range in shared_ranges]
    lost_words = [word for word in plan.words if not find_span_at(old_spans, word.middle)]
    if get_user_layout_changes(plan) and (lost_words or len(shared_ranges) > 1):
        return False
    lost_word_finder = WordFinder(lost_words)
    return all(
        _transfer_spans([decision], shared_ranges)
        and not lost_word_finder.find_word_range(decision.start, decision.end)
        for decision in plan.decisions
    )


def _transfer_decisions(plan: Plan, shared_ranges: Sequence[SharedRange]) -> Iterator[Decision]:
    """Yield the parts of the decisions of `plan` that are in `shared_ranges`, at their new times.

    A part of a decision on words applies to those of the words that it contains.
    """
    word_finder = WordFinder(plan.words)
    for decision in plan.decisions:
        if decision.action == "spell":  # Its text cannot be split.
            yield from _transfer_items([decision], shared_ranges)
            continue
        for old_span, new_span in _iter_overlaps(decision, shared_ranges):
            part = replace(decision, start=new_span.start, end=new_span.end)
            if old_span.length < decision.length and not decision.is_exact:
                word_range = word_finder.find_word_range(old_span.start, old_span.end)
                spoken_text = join_words(plan.words[index].text for index in word_range)
                part = replace(part, spoken_text=spoken_text, is_exact=not spoken_text)
            yield part


def _transfer_layout(layout: PlanLayout, shared_ranges: Sequence[SharedRange]) -> PlanLayout:
    """Return `layout` within `shared_ranges`, at its new times."""
    chapters = [
        replace(mark, start=shared_range.map_time(mark.start))
        for shared_range in shared_ranges
        for mark in layout.chapters
        if shared_range.old_span.start <= mark.start < shared_range.old_span.end
    ]
    speed_changes = _transfer_spans(layout.speed_changes, shared_ranges)
    old_blocks = Plan(play_order=layout.play_order).play_blocks
    play_order: tuple[float, ...] = ()
    for shared_range in shared_ranges:
        new_blocks = list(_transfer_blocks(old_blocks, shared_range))
        play_order = reorder_blocks_within(play_order, shared_range.new_span, new_blocks)
    return PlanLayout(
        play_order=play_order,
        chapters=tuple(sorted(chapters, key=lambda mark: mark.start)),
        speakers=layout.speakers,
        speed_changes=tuple(sorted(speed_changes, key=lambda change: change.start)),
    )


def _transfer_blocks(blocks: Iterable[PlayBlock], shared_range: SharedRange) -> Iterator[PlayBlock]:
    """Yield the part of each of `blocks` that is in `shared_range`, at its new time."""
    for start_s, end_s in blocks:
        span = Span(start_s, min(end_s, END_OF_TIMELINE_S))
        for _, new_span in _iter_overlaps(span, [shared_range]):
            yield new_span.start, new_span.end


def _transfer_spans[S: Span](
    spans: Iterable[S], shared_ranges: Sequence[SharedRange]
) -> tuple[S, ...]:
    """Return the parts of `spans` that are in `shared_ranges`, at their new times."""
    return tuple(
        replace(span, start=new_span.start, end=new_span.end)
        for span in spans
        for _, new_span in _iter_overlaps(span, shared_ranges)
    )


def _transfer_items[T: (Word, Flag, Decision)](
    items: Iterable[T], shared_ranges: Sequence[SharedRange]
) -> Iterator[T]:
    """Yield each of `items` whose midpoint is in `shared_ranges`, whole and at its new time."""
    ranges_by_span = {shared_range.old_span: shared_range for shared_range in shared_ranges}
    old_spans = list(ranges_by_span)
    for item in items:
        if old_span := find_span_at(old_spans, (item.start + item.end) / 2):
            shared_range = ranges_by_span[old_span]
            start_s = shared_range.map_time(item.start)
            yield replace(item, start=start_s, end=max(start_s, shared_range.map_time(item.end)))


def _iter_overlaps(span: Span, shared_ranges: Sequence[SharedRange]) -> Iterator[tuple[Span, Span]]:
    """Yield each part of `span` that is in one of `shared_ranges`, at its old and its new time."""
    for shared_range in shared_ranges:
        start_s = max(span.start, shared_range.old_span.start)
        end_s = min(span.end, shared_range.old_span.end)
        if start_s < end_s:
            old_span = Span(start_s, end_s)
            yield old_span, shared_range.map_span(old_span)
