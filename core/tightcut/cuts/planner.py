"""Decides which deletions and pauses can be cut from a recording, and flags the others."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from tightcut.audio.signal import VAD_HOP_S, get_vad_hop_slice
from tightcut.cuts.context import CutContext
from tightcut.cuts.cut_points import CutPointSelector, WordCutSide, extend_over_gap_audio
from tightcut.cuts.gaps import MIN_VISUAL_ACTIVITY_GAP_S, GapAnalyzer, WordGap
from tightcut.cuts.optional_cuts import describe_skipped_cuts, find_skippable_cuts
from tightcut.cuts.speed_changes import create_speed_change
from tightcut.schema.edit import TranscriptEdit
from tightcut.schema.plan import Cut, SpeedChange
from tightcut.schema.settings import CuttingSettings
from tightcut.schema.spans import Span
from tightcut.schema.transcript import Flag, Transcript, Word, resolve_word_overlaps
from tightcut.speech.timing.word_boundaries import refine_word_boundaries
from tightcut.support import progress
from tightcut.support.parallel import get_cpu_count, map_in_threads
from tightcut.support.ranges import group_sorted_indices
from tightcut.text.words import is_sentence_end, quote_words

# For the cuts that need a pause even with --pause keep.
DEFAULT_PAUSE_S = CuttingSettings().pause or 0
# These are relative to the pause between two sentences.
_WITHIN_SENTENCE_PAUSE_RATIO = 0.5
_SPEAKER_CHANGE_PAUSE_RATIO = 1.5

# How long another speaker may talk over deleted words, by the word times and by the microphones.
_MAX_WORD_OVERLAP_S = 0.08
_MAX_CROSSTALK_S = 0.15
_OVERLAP_SEARCH_WORD_COUNT = 8

# How much laughter, music or untranscribed speech may be cut from between two deleted words.
_MAX_SHORT_DELETION_WORD_COUNT = 4
_MAX_NON_SILENCE_IN_SHORT_DELETION_S = 0.5
_MAX_NON_SILENCE_IN_LONG_DELETION_S = 2.0
_MAX_NON_SILENCE_IN_STUTTER_S = 0.7  # Before the next copy: a breath and a short word.

# Longer silence beside deleted words becomes a separate cut, except for the margin.
_MAX_ATTACHED_SILENCE_S = 0.5
_ATTACHED_SILENCE_MARGIN_S = 0.15

_SILENT_ACTION_NOTE = "Silent, but the video changes, so it stays."


class PlannedCuts(NamedTuple):
    """The transcript's words with the times that were used, and what was planned from them."""

    words: Sequence[Word]
    cuts: Sequence[Cut]
    speed_changes: Sequence[SpeedChange] = ()
    flags: Sequence[Flag] = ()
    notes: Sequence[str] = ()


class CutPlanner:
    """Places the deletions of `edit` to `transcript` in the recording of `context`.

    A word range holds consecutive indices of words. Gap `i` lies before word `i`, and the last gap
    follows the last word.
    """

    def __init__(self, transcript: Transcript, edit: TranscriptEdit, context: CutContext) -> None:
        self._edit = edit
        self._context = context
        self._selector = CutPointSelector(context.grid, context.silence)
        # If silent action is cut like any other pause, there is no need to detect it.
        ignores_video = context.silent_action_mode == "cut" and context.pause_s is not None
        self._gap_analyzer = GapAnalyzer(
            audio=context.audio,
            silence=context.silence,
            non_speech_powers=context.non_speech_powers,
            footage=None if ignores_video else context.footage,
        )
        self._gaps: dict[int, WordGap] = {}

        # Only the original times show where two speakers overlap.
        self._original_words = transcript.words
        disjoint_words = resolve_overlaps_for_cuts(transcript.words, edit.deletions)
        refined_words, self._uncertain_gap_indices = refine_word_boundaries(
            replace(transcript, words=tuple(disjoint_words)),
            set(edit.deletions),
            context.audio,
            context.silence,
        )
        self._words = resolve_overlaps_for_cuts(refined_words, edit.deletions)

    def plan_cuts(self) -> PlannedCuts:
        """Plan the cuts of all deleted words and long pauses, and the handling of silent action."""
        self._analyze_long_gaps()
        word_cuts, flags = self._select_word_cuts()
        skipped_ranges = find_skippable_cuts(word_cuts, self._edit, self._context)
        for word_range in skipped_ranges:
            del word_cuts[word_range]
        cuts: list[Cut] = []
        for word_range, span in word_cuts.items():
            cuts.extend(self._split_cut_by_reason(word_range, span))
        cuts.extend(self._iter_pause_cuts(word_cuts))

        speed_changes = []
        for activity in self._iter_silent_action_spans(word_cuts):
            match self._context.silent_action_mode:
                case "keep":
                    flags.append(
                        Flag(activity.start, activity.end, "silent action", _SILENT_ACTION_NOTE)
                    )
                case "speed":
                    if speed_change := create_speed_change(activity, self._context.grid):
                        speed_changes.append(speed_change)
                case "cut":
                    if pause_cut := self._selector.select_pause_cut(activity, DEFAULT_PAUSE_S):
                        cuts.append(Cut(pause_cut.start, pause_cut.end, "pause"))
        notes = describe_skipped_cuts(skipped_ranges, self._words)
        return PlannedCuts(self._words, cuts, speed_changes, flags, notes)

    def compute_forced_cut(self, word_range: range) -> Span:
        """Return a cut for `word_range`: on frames if possible, or else on the word boundaries."""
        return self._compute_word_cut(word_range) or Span(*get_time_range(self._words, word_range))

    @property
    def _keeps_all_silence(self) -> bool:
        return self._context.pause_s is None and self._context.silent_action_mode == "keep"

    def _is_forced(self, word_range: range) -> bool:
        """Return whether the user asked for the deletion of any word in `word_range`."""
        return not self._edit.forced_indices.isdisjoint(word_range)

    def _get_gap_times(self, gap_index: int) -> tuple[float, float]:
        """Return the start and end of gap `gap_index`, in seconds."""
        is_last = gap_index == len(self._words)
        start_s = self._words[gap_index - 1].end if gap_index > 0 else 0
        end_s = self._context.grid.end_s if is_last else self._words[gap_index].start
        return start_s, end_s

    def _get_gap(self, gap_index: int) -> WordGap:
        """Return gap `gap_index`, analyzing it on first use."""
        if gap_index not in self._gaps:
            deletions = self._edit.deletions
            adjacent_reasons = (deletions.get(gap_index - 1), deletions.get(gap_index))
            start_s, end_s = self._get_gap_times(gap_index)
            self._gaps[gap_index] = self._gap_analyzer.analyze_gap(
                start_s, end_s, is_beside_filler="filler" in adjacent_reasons
            )
        return self._gaps[gap_index]

    def _analyze_long_gaps(self) -> None:
        """Analyze the long gaps in advance and in parallel, because their video must be decoded."""
        if not self._context.grid.has_video or self._keeps_all_silence:
            return
        long_gap_indices = []
        for gap_index in range(len(self._words) + 1):
            start_s, end_s = self._get_gap_times(gap_index)
            if end_s - start_s > MIN_VISUAL_ACTIVITY_GAP_S:
                long_gap_indices.append(gap_index)
        if not long_gap_indices:
            return
        with progress.track_stage("Looking at long pauses", len(long_gap_indices)) as advance:
            for _ in map_in_threads(self._get_gap, long_gap_indices, get_cpu_count()):
                advance(1)

    def _select_word_cuts(self) -> tuple[dict[range, Span], list[Flag]]:
        """Return the cut of each deleted word range that can be removed, and flags for problems.

        A range with a problem is cut only if the user forced its deletion.
        """
        word_cuts: dict[range, Span] = {}
        flags = []
        for word_range in self._iter_deleted_ranges():
            span = self._compute_word_cut(word_range)
            problem: str | None
            if span is None:
                span = Span(*get_time_range(self._words, word_range))
                problem = "no frame boundary parts it from the words around it"
            else:
                problem = self._find_rejection_reason(word_range)
            is_cut = problem is None or self._is_forced(word_range)
            if is_cut:
                word_cuts[word_range] = span
            if problem is not None:
                flags.append(self._create_flag(word_range, problem, is_cut=is_cut))
        return word_cuts, flags

    def _iter_deleted_ranges(self) -> Iterator[range]:
        """Yield the ranges of deleted words, split at the gaps whose audio must be kept."""
        for word_range in group_sorted_indices(self._edit.deletions):
            boundaries = (
                word_range.start,
                *self._find_non_silent_gaps(word_range),
                word_range.stop,
            )
            for start_index, stop_index in pairwise(boundaries):
                yield range(start_index, stop_index)

    def _find_non_silent_gaps(self, word_range: range) -> list[int]:
        """Return the gaps within `word_range` that hold something absent from the transcript."""
        if len(word_range) <= _MAX_SHORT_DELETION_WORD_COUNT:
            max_duration_s = _MAX_NON_SILENCE_IN_SHORT_DELETION_S
        elif self._is_forced(word_range):
            return []  # The user chose the passage, with everything in it.
        else:
            max_duration_s = _MAX_NON_SILENCE_IN_LONG_DELETION_S
        return [
            gap_index
            for gap_index in word_range[1:]
            if self._get_gap(gap_index).non_silent_duration_s > max_duration_s
        ]

    def _compute_word_cut(self, word_range: range) -> Span | None:
        """Return the cut that removes `word_range`, or None if no frame boundaries allow one."""
        left = WordCutSide(
            deleted_word=self._words[word_range[0]],
            gap=self._get_gap(word_range.start),
            kept_word_duration_s=self._get_word_duration(word_range.start - 1),
        )
        right = self._create_right_side(word_range)
        return self._selector.select_word_cut(left, right, self._get_target_pause(word_range))

    def _create_right_side(self, word_range: range) -> WordCutSide:
        """Return the end of the audio that a cut of `word_range` removes."""
        right = WordCutSide(
            deleted_word=self._words[word_range[-1]],
            gap=self._get_gap(word_range.stop),
            kept_word_duration_s=self._get_word_duration(word_range.stop),
        )
        # Brief audio between the copies of a repeat is a prolonged sound of the first, or a stub.
        is_stutter = get_dominant_cut_reason(word_range, self._edit) == "stutter"
        if is_stutter and right.gap.non_silent_duration_s <= _MAX_NON_SILENCE_IN_STUTTER_S:
            return extend_over_gap_audio(right)
        return right

    def _get_word_duration(self, word_index: int) -> float:
        """Return the duration of word `word_index` in seconds, or 0 if there is no such word."""
        if not 0 <= word_index < len(self._words):
            return 0
        return self._words[word_index].end - self._words[word_index].start

    def _get_target_pause(self, word_range: range) -> float | None:
        """Return the seconds that a speaker would pause in place of `word_range`.

        An empty range stands for the gap at its start. The result is None if pauses are kept.
        """
        pause_s = self._context.pause_s
        if pause_s is None or word_range.start == 0 or word_range.stop == len(self._words):
            return pause_s
        previous_word = self._words[word_range.start - 1]
        next_word = self._words[word_range.stop]
        if previous_word.speaker != next_word.speaker:
            return pause_s * _SPEAKER_CHANGE_PAUSE_RATIO
        if not word_range:
            return pause_s
        last_deleted_word = self._words[word_range[-1]]
        if is_sentence_end(previous_word.text) or is_sentence_end(last_deleted_word.text):
            return pause_s
        return pause_s * _WITHIN_SENTENCE_PAUSE_RATIO

    def _find_rejection_reason(self, word_range: range) -> str | None:
        """Return why a cut of `word_range` might damage other speech, or None if it is safe."""
        if self._overlaps_other_speaker(word_range):
            return "someone else talks over it"
        if self._uncertain_gap_indices.isdisjoint((word_range.start, word_range.stop)):
            return None
        if self._words[word_range[0]].estimated or self._words[word_range[-1]].estimated:
            return "its time is a guess"
        return "it runs into the word beside it"

    def _overlaps_other_speaker(self, word_range: range) -> bool:
        """Return whether the microphones or the word times show crosstalk during `word_range`."""
        words = self._original_words
        deleted_words = words[word_range.start : word_range.stop]
        start_s = deleted_words[0].start
        end_s = max(word.end for word in deleted_words)
        crosstalk_mask = self._context.crosstalk_mask[get_vad_hop_slice(start_s, end_s)]
        if crosstalk_mask.sum() * VAD_HOP_S > _MAX_CROSSTALK_S:
            return True
        speakers = {word.speaker for word in deleted_words}
        nearby_words = (
            *words[max(0, word_range.start - _OVERLAP_SEARCH_WORD_COUNT) : word_range.start],
            *words[word_range.stop : word_range.stop + _OVERLAP_SEARCH_WORD_COUNT],
        )
        return any(
            min(end_s, word.end) - max(start_s, word.start) > _MAX_WORD_OVERLAP_S
            for word in nearby_words
            if word.speaker not in speakers
        )

    def _create_flag(self, word_range: range, problem: str, *, is_cut: bool) -> Flag:
        """Return the flag that reports `problem` for `word_range`, which is cut if `is_cut`."""
        quoted_text = quote_words([self._words[index].text for index in word_range])
        start_s, end_s = get_time_range(self._words, word_range)
        if is_cut:
            return Flag(start_s, end_s, "rough join", f"{quoted_text} was cut, but {problem}.")
        return Flag(start_s, end_s, "not cut", f"{quoted_text} stays: {problem}.")

    def _split_cut_by_reason(self, word_range: range, span: Span) -> list[Cut]:
        """Split the cut `span` into one cut for `word_range` and one for each long pause beside it.

        The user can then restore the words without the pause, or the pause without the words.
        """
        words_start_s = self._words[word_range[0]].start
        words_end_s = self._create_right_side(word_range).deleted_word.end
        grid = self._context.grid
        start_s = span.start
        if words_start_s - span.start > _MAX_ATTACHED_SILENCE_S:
            times = grid.get_times(span.start, words_start_s - _ATTACHED_SILENCE_MARGIN_S)
            if len(times) > 0:
                start_s = float(times[-1])
        end_s = span.end
        if span.end - words_end_s > _MAX_ATTACHED_SILENCE_S:
            times = grid.get_times(words_end_s + _ATTACHED_SILENCE_MARGIN_S, span.end)
            if len(times) > 0:
                end_s = float(times[0])
        parts = (
            (span.start, start_s, "pause"),
            (start_s, end_s, get_dominant_cut_reason(word_range, self._edit)),
            (end_s, span.end, "pause"),
        )
        return [Cut(start, end, reason) for start, end, reason in parts if start < end]

    def _iter_pause_cuts(self, word_cuts: Mapping[range, Span]) -> Iterator[Cut]:
        """Yield a cut for each long silent span that none of `word_cuts` has already shortened."""
        adjacent_cuts: dict[int, list[Span]] = defaultdict(list)
        for word_range, span in word_cuts.items():
            adjacent_cuts[word_range.start].append(span)
            adjacent_cuts[word_range.stop].append(span)
        for gap_index in self._iter_kept_gap_indices(word_cuts):
            pause_s = self._get_target_pause(range(gap_index, gap_index))
            if pause_s is None:
                continue
            silent_spans = self._get_gap(gap_index).silent_spans
            if len(silent_spans) > 1:
                pause_s /= 2  # A click in the middle does not make it two pauses.
            for silent_span in silent_spans:
                if any(_is_touching(cut, silent_span) for cut in adjacent_cuts[gap_index]):
                    continue
                if pause_cut := self._selector.select_pause_cut(silent_span, pause_s):
                    yield Cut(pause_cut.start, pause_cut.end, "pause")

    def _iter_silent_action_spans(self, cut_ranges: Iterable[range]) -> Iterator[Span]:
        """Yield the silent spans with visual activity that lie outside `cut_ranges`."""
        if self._keeps_all_silence:
            return
        for gap_index in self._iter_kept_gap_indices(cut_ranges):
            yield from self._get_gap(gap_index).visual_activity_spans

    def _iter_kept_gap_indices(self, cut_ranges: Iterable[range]) -> Iterator[int]:
        """Yield the index of each gap that is not between two words of one of `cut_ranges`."""
        removed_indices = {index for word_range in cut_ranges for index in word_range[1:]}
        return (index for index in range(len(self._words) + 1) if index not in removed_indices)


def get_dominant_cut_reason(word_range: range, edit: TranscriptEdit) -> str:
    """Return the most common reason for which `edit` deletes the words of `word_range`.

    Any other reason outranks "filler", because an um beside a retake is part of the retake.
    """
    reason_counts = Counter(edit.deletions[index] for index in word_range)
    return max(reason_counts, key=lambda reason: (reason != "filler", reason_counts[reason]))


def get_time_range(words: Sequence[Word], word_range: range) -> tuple[float, float]:
    """Return the start and the end, in seconds, of the `words` in `word_range`."""
    return words[word_range[0]].start, words[word_range[-1]].end


def resolve_overlaps_for_cuts(words: Sequence[Word], deleted_indices: Container[int]) -> list[Word]:
    """Return `words` without overlaps. A word at one of `deleted_indices` yields to a kept word."""
    return resolve_word_overlaps(words, lambda index: index not in deleted_indices)


def _is_touching(first: Span, second: Span) -> bool:
    return first.start <= second.end and second.start <= first.end
