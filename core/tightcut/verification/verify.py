"""Verifies the edit points of a plan by transcribing them again, and adjusts the harmful cuts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from typing import NamedTuple

from msgspec.structs import replace

from tightcut.cuts.context import CutContext
from tightcut.cuts.uncut_spellings import revert_spellings_beside_uncut_words
from tightcut.cuts.wordless_shots import remove_wordless_shots
from tightcut.schema.plan import STILL_AUDIBLE_FLAG_KIND, Cut, Plan
from tightcut.schema.settings import TranscriptionSettings
from tightcut.schema.spans import (
    Span,
    group_adjacent_spans,
    intersect_spans,
    normalize_spans,
    subtract_spans,
)
from tightcut.schema.transcript import Flag, Transcript, Word, WordFinder
from tightcut.support import progress
from tightcut.text.synonyms import load_synonyms
from tightcut.text.words import concatenate_normalized_words, quote_words
from tightcut.tighten.offline.fillers import find_fillers
from tightcut.tighten.tokens import TokenizedTranscript
from tightcut.verification.candidates import EditPoint, is_uncertain_cut
from tightcut.verification.search import (
    CutSearch,
    Hypothesis,
    VerificationResult,
    search_cut_candidates,
)
from tightcut.verification.transcriber import ClipRanges, ClipTranscriber

# The output time of the words that are transcribed on each side of an edit point.
_CONTEXT_DURATION_S = 0.7
_THOROUGH_CONTEXT_DURATION_S = 2.5
_MIN_CONTEXT_WORD_COUNT = 2
_MAX_CONTEXT_GAP_S = 1.0  # A cut cannot damage a word that is farther away than this.
_CLIP_PADDING_S = 0.1
_MAX_FILLER_DISTANCE_S = 0.6  # A transcribed filler that is nearer than this is at the edit point.
_MAX_UNCUT_DURATION_S = 5  # Of the removed audio that is played to get a baseline.

# The flag kind and the note for each outcome. "{}" stands for the affected words.
_FLAG_TEMPLATES = {
    "mended": ("mended join", "The cut clipped {}, so it was made shorter."),
    "restored": ("restored join", "The cut damaged {}, so it was not made."),
    "doubtful": ("doubtful join", "{} may be damaged by this cut of yours."),
    "unchecked": ("unchecked join", "The speech around this join was not made out."),
    "heard": (STILL_AUDIBLE_FLAG_KIND, "{} was cut, but some of it can still be heard."),
    "not cut": ("not cut", "{} stays: no cut removed all of it."),
}
_OUTCOMES_FLAGGED_ONLY_WITH_VERIFY = ("mended", "unchecked")


class _PendingSearch(NamedTuple):
    """A search that waits for the transcription of its edit point with `candidate_span` cut."""

    edit_point: EditPoint
    search: CutSearch
    candidate_span: Span | None


def verify_edit_points(
    plan: Plan,
    context: CutContext,
    settings: TranscriptionSettings,
    forced_indices: Set[int],
    verify_all: bool = True,
) -> Plan:
    """Return `plan` with its cuts adjusted, and with a flag for each problem that was found.

    Args:
        plan: The plan to verify.
        context: The audio and the frame grid of its footage.
        settings: The options that select the speech model.
        forced_indices: The indices of the words that the user removed. They are never restored.
        verify_all: Whether to check every edit point thoroughly, and add a note with the totals.
            Otherwise, only the fillers and stutters whose edges are uncertain are checked.
    """
    context_duration_s = _THOROUGH_CONTEXT_DURATION_S if verify_all else _CONTEXT_DURATION_S
    edit_points = list(_iter_edit_points(plan, forced_indices, context_duration_s))
    selected_points = [
        edit_point
        for edit_point in edit_points
        if verify_all or is_uncertain_cut(edit_point, context)
    ]
    transcriber = ClipTranscriber(context.audio, plan.language, settings)
    results = _run_searches(plan, selected_points, context, transcriber, is_thorough=verify_all)

    cuts = []
    flags = list(plan.flags)
    for edit_point in edit_points:
        result = results.get(edit_point.span, VerificationResult(edit_point.span))
        if result.span is None:
            cuts += [cut for cut in edit_point.cuts if cut.reason == "pause"]
        else:
            cuts += _fit_cuts_to_span(edit_point.cuts, result.span)
        is_reported = verify_all or result.outcome not in _OUTCOMES_FLAGGED_ONLY_WITH_VERIFY
        if result.outcome != "intact" and is_reported:
            flags.append(_create_flag(edit_point, result))
    flags.sort(key=lambda flag: flag.start)

    notes = plan.notes
    if verify_all:
        notes += (_summarize_results(len(edit_points), results.values()),)
    verified_cuts = remove_wordless_shots(normalize_spans(cuts), plan.words, context)
    verified_plan = replace(plan, cuts=verified_cuts, flags=tuple(flags), notes=notes)
    deleted_indices = (index for index, word in enumerate(plan.words) if plan.cut_at(word.middle))
    return revert_spellings_beside_uncut_words(verified_plan, deleted_indices)


def _iter_edit_points(
    plan: Plan, forced_indices: Set[int], context_duration_s: float
) -> Iterator[EditPoint]:
    """Yield an edit point for each group of adjacent cuts in `plan`."""
    kept_words = [word for word in plan.words if not plan.cut_at(word.middle)]
    word_finder = WordFinder(plan.words)
    kept_word_finder = WordFinder(kept_words)
    filler_indices = _find_filler_indices(plan.words, plan.language)

    for cuts in group_adjacent_spans(plan.cuts):
        start_s = cuts[0].start
        end_s = cuts[-1].end
        removed_indices = word_finder.find_word_range(start_s, end_s)
        next_index = kept_word_finder.find_word_range(start_s, end_s).start
        preceding = (kept_words[index] for index in reversed(range(next_index)))
        following = (kept_words[index] for index in range(next_index, len(kept_words)))
        words_before = _select_context_words(preceding, start_s, plan.cuts, context_duration_s)
        words_after = _select_context_words(following, end_s, plan.cuts, context_duration_s)
        outermost_indices = (*removed_indices[:1], *removed_indices[-1:])
        yield EditPoint(
            cuts=cuts,
            words_before=words_before[::-1],
            removed_words=plan.words[removed_indices.start : removed_indices.stop],
            words_after=words_after,
            has_filler=not filler_indices.isdisjoint(outermost_indices),
            is_forced=not forced_indices.isdisjoint(removed_indices),
        )


def _select_context_words(
    words: Iterable[Word], edge_s: float, cuts: Sequence[Cut], max_duration_s: float
) -> list[Word]:
    """Return the first of `words`, which lead away from the edge of a cut at `edge_s`.

    They end at a long pause, or after `max_duration_s` seconds. Time in `cuts` does not count.
    """
    selected_words: list[Word] = []
    duration_s = 0.0
    previous_time_s = edge_s
    for word in words:
        start_s, end_s = sorted((previous_time_s, word.middle))
        removed_s = sum(cut.length for cut in intersect_spans(cuts, start_s, end_s))
        distance_s = end_s - start_s - removed_s
        duration_s += distance_s
        if distance_s - (word.end - word.start) / 2 > _MAX_CONTEXT_GAP_S:
            break
        if duration_s > max_duration_s and len(selected_words) >= _MIN_CONTEXT_WORD_COUNT:
            break
        selected_words.append(word)
        previous_time_s = word.middle
    return selected_words


def _run_searches(
    plan: Plan,
    edit_points: Sequence[EditPoint],
    context: CutContext,
    transcriber: ClipTranscriber,
    *,
    is_thorough: bool,
) -> dict[Span, VerificationResult]:
    """Return the result for each of `edit_points`, by its span.

    The searches advance in rounds, so that the clips of each round are transcribed together.
    """
    pending_searches = []
    for edit_point in edit_points:
        search = search_cut_candidates(edit_point, context, is_thorough=is_thorough)
        pending_searches.append(_PendingSearch(edit_point, search, next(search)))

    results = {}
    with progress.track_stage("Verifying the joins", len(edit_points)) as advance:
        while pending_searches:
            clips = [
                _build_clip_ranges(plan.cuts, pending.edit_point, pending.candidate_span)
                for pending in pending_searches
            ]
            clip_words = transcriber.transcribe_clips(clips)
            next_round = []
            for pending, clip, words in zip(pending_searches, clips, clip_words, strict=True):
                hypothesis = _create_hypothesis(pending.edit_point, clip, words, plan.language)
                try:
                    candidate_span = pending.search.send(hypothesis)
                except StopIteration as stop:
                    results[pending.edit_point.span] = stop.value
                    advance(1)
                else:
                    next_round.append(pending._replace(candidate_span=candidate_span))
            pending_searches = next_round
    return results


def _build_clip_ranges(
    cuts: Sequence[Cut], edit_point: EditPoint, candidate_span: Span | None
) -> ClipRanges:
    """Return what plays around `edit_point` if `candidate_span` replaces its part of `cuts`.

    If `candidate_span` is None, nothing is cut there, except for the middle of a long span.
    """
    span = edit_point.span
    start_s = span.start
    if edit_point.words_before:
        start_s = min(start_s, edit_point.words_before[0].start)
    end_s = span.end
    if edit_point.words_after:
        end_s = max(end_s, edit_point.words_after[-1].end)
    start_s = max(0, start_s - _CLIP_PADDING_S)
    end_s += _CLIP_PADDING_S

    removed_spans: list[Span] = [
        *intersect_spans(cuts, start_s, span.start),
        *intersect_spans(cuts, span.end, end_s),
    ]
    if candidate_span is not None:
        removed_spans.append(candidate_span)
    elif span.length > _MAX_UNCUT_DURATION_S:
        margin_s = _MAX_UNCUT_DURATION_S / 2
        removed_spans.append(Span(span.start + margin_s, span.end - margin_s))
    kept_spans = subtract_spans(normalize_spans(removed_spans), start_s, end_s)
    return [(kept.start, kept.end) for kept in kept_spans]


def _create_hypothesis(
    edit_point: EditPoint, clip: ClipRanges, words: Sequence[Word], language: str | None
) -> Hypothesis:
    """Summarize the `words` that were transcribed for `clip`, which contains `edit_point`."""
    filler_indices = _find_filler_indices(words, language)
    content_texts = (word.text for index, word in enumerate(words) if index not in filler_indices)
    join_time_s = sum(end_s - start_s for start_s, end_s in clip if end_s <= edit_point.span.end)
    has_filler = any(
        abs(words[index].middle - join_time_s) < _MAX_FILLER_DISTANCE_S for index in filler_indices
    )
    return Hypothesis(concatenate_normalized_words(content_texts), has_filler)


def _find_filler_indices(words: Sequence[Word], language: str | None) -> set[int]:
    transcript = Transcript(language=language, words=tuple(words))
    fillers = find_fillers(TokenizedTranscript(transcript, load_synonyms()))
    return {token.index for token in fillers}


def _fit_cuts_to_span(cuts: Sequence[Cut], span: Span) -> list[Cut]:
    """Return the adjacent `cuts`, extended or trimmed to cover exactly `span`."""
    fitted_cuts = intersect_spans(cuts, span.start, span.end)
    fitted_cuts[0] = replace(fitted_cuts[0], start=span.start)
    fitted_cuts[-1] = replace(fitted_cuts[-1], end=span.end)
    return fitted_cuts


def _create_flag(edit_point: EditPoint, result: VerificationResult) -> Flag:
    kind, note_template = _FLAG_TEMPLATES[result.outcome]
    quoted_words = quote_words([word.text for word in result.affected_words])
    return Flag(
        edit_point.span.start, edit_point.span.end, kind, note_template.format(quoted_words)
    )


def _summarize_results(edit_point_count: int, results: Iterable[VerificationResult]) -> str:
    """Return the plan's note that counts the outcomes in `results`."""
    outcome_counts = Counter(result.outcome for result in results if result.outcome != "intact")
    problems = ", ".join(f"{count} {outcome}" for outcome, count in outcome_counts.items())
    return f"Joins verified: {edit_point_count}; {problems or 'no word was damaged'}."
