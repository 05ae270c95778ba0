"""The figures that describe a plan to the user. The field names are the keys of `--json`."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from tightcut.export.composition import create_composition
from tightcut.llm.usage import ChatUsage
from tightcut.schema.muting import subtract_from_spans
from tightcut.schema.plan import STILL_AUDIBLE_FLAG_KIND, Cut, Plan
from tightcut.schema.spans import Span, find_overlapping_spans, normalize_spans
from tightcut.schema.time_map import TimeMap
from tightcut.schema.transcript import Flag

SPEED_CHANGE_REASON = "sped up"  # Listed with the reasons for cuts.
_DECIMALS = 3


class CutTotals(Struct, frozen=True):
    """The number of cuts that have one reason, and the seconds that they remove."""

    count: int
    seconds: float


class EditSummary(Struct, frozen=True):
    """What one run did to one input.

    Attributes:
        source: The input, as the user named it.
        outputs: The files that were written.
        seconds_before: The duration of the input, unless the run failed or was skipped.
        seconds_after: The duration of the output, unless the run failed or was skipped.
        cuts: The totals for each reason, with the most frequent reason first.
        flags: The spans that the user should check.
        notes: Further sentences about the run.
        error: The message and hint, if the run failed.
        skipped: Whether a batch found the outputs complete, and did nothing.
        chat_usage: The requests and tokens of this run, if it used a chat model.
    """

    source: str
    outputs: tuple[str, ...] = ()
    seconds_before: float | None = None
    seconds_after: float | None = None
    cuts: dict[str, CutTotals] = {}
    flags: tuple[Flag, ...] = ()
    notes: tuple[str, ...] = ()
    error: str | None = None
    skipped: bool = False
    chat_usage: ChatUsage | None = None


class PlanDurations(NamedTuple):
    """The duration in seconds of a plan's footage, and of its output."""

    source_s: float
    output_s: float


def compute_plan_durations(plan: Plan) -> PlanDurations:
    """Return the durations of `plan` before and after its cuts."""
    return _get_durations(create_composition(plan).time_map)


def summarize_plan(plan: Plan, source_path: Path, output_paths: Sequence[Path]) -> EditSummary:
    """Return the summary of a run that made `plan` from `source_path` and wrote `output_paths`."""
    time_map = create_composition(plan).time_map
    durations = _get_durations(time_map)
    totals = _sum_cuts_by_reason(_list_effective_cuts(plan), plan.muted_spans, durations.source_s)
    if speed_change_totals := _sum_speed_changes(time_map):
        totals[SPEED_CHANGE_REASON] = speed_change_totals
    return EditSummary(
        source=str(source_path),
        outputs=tuple(map(str, output_paths)),
        seconds_before=round(durations.source_s, _DECIMALS),
        seconds_after=round(durations.output_s, _DECIMALS),
        cuts=totals,
        flags=plan.unresolved_flags,
        notes=plan.notes,
    )


def _get_durations(time_map: TimeMap) -> PlanDurations:
    return PlanDurations(float(time_map.frame_times.duration), float(time_map.duration))


def _list_effective_cuts(plan: Plan) -> list[Cut]:
    """Return the cuts of `plan`, except those whose words verification found still audible."""
    audible_spans = normalize_spans(
        Span(flag.start, flag.end) for flag in plan.flags if flag.kind == STILL_AUDIBLE_FLAG_KIND
    )
    return [
        cut
        for cut in plan.removed_spans
        if cut.reason == "pause" or not find_overlapping_spans(audible_spans, cut.start, cut.end)
    ]


def _sum_cuts_by_reason(
    cuts: Sequence[Cut], muted_spans: Sequence[Span], source_duration_s: float
) -> dict[str, CutTotals]:
    """Return the totals of `cuts` by reason, counting no time after `source_duration_s`.

    The frames of `muted_spans` play, so their words are counted, but their seconds are not.
    """
    removed_s: dict[str, float] = defaultdict(float)
    for cut in subtract_from_spans(cuts, muted_spans):
        removed_s[cut.reason] += min(cut.end, source_duration_s) - min(cut.start, source_duration_s)
    counts = Counter(cut.reason for cut in cuts)
    return {
        reason: CutTotals(count, round(removed_s[reason], _DECIMALS))
        for reason, count in counts.most_common()
    }


def _sum_speed_changes(time_map: TimeMap) -> CutTotals | None:
    """Return the number of sped-up segments in `time_map` and the time that they save, if any."""
    saved_durations_s = [
        (segment.speed - 1) * float(timing.output_end_s - timing.output_start_s)
        for segment, timing in zip(time_map.segments, time_map.segment_timings, strict=True)
        if segment.speed > 1
    ]
    if not saved_durations_s:
        return None
    return CutTotals(len(saved_durations_s), round(sum(saved_durations_s), _DECIMALS))
