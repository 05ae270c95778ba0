"""Groups the takes of each line that was spoken more than once, so that the user can choose one."""

from itertools import pairwise

from msgspec import Struct

from tightcut.schema.plan import Plan
from tightcut.schema.spans import Span, find_span_at, normalize_spans
from tightcut.schema.transcript import Transcript
from tightcut.service.changes import WordRange
from tightcut.support.ranges import group_sorted_indices
from tightcut.text.synonyms import load_synonyms
from tightcut.tighten.offline.detector import detect_basic_disfluencies
from tightcut.tighten.retakes.boundaries import INTERRUPTION_THRESHOLD, PhraseBoundaries
from tightcut.tighten.retakes.text_matcher import MAX_PREFIX_SKIP_UNITS, TextMatcher
from tightcut.tighten.tokens import TokenizedTranscript, bisect_tokens, get_index_range

# Two takes of a line start with at least this many matching words.
_MIN_COMMON_PREFIX_WORDS = 2
_MAX_LINE_WORDS = 60


class Take(Struct, frozen=True, kw_only=True):
    """One attempt at a line.

    Attributes:
        word_range: The start index and exclusive stop index of its words.
        disfluency_indices: The indices of its words that are cut even if this take is kept.
        is_unfinished: Whether the speaker broke off.
    """

    word_range: WordRange
    disfluency_indices: list[int]
    is_unfinished: bool


TakeGroup = list[Take]


def find_take_groups(plan: Plan) -> list[TakeGroup]:
    """Return the takes of each repeated line of `plan`, in source order.

    The groups are derived from the automatic cuts, so the user's choices do not change them.
    """
    discarded_ranges = _find_discarded_word_ranges(plan)
    if not discarded_ranges:
        return []
    return _TakeFinder(plan).find_groups(discarded_ranges)


def _find_discarded_word_ranges(plan: Plan) -> list[range]:
    """Return the ranges of cut or flagged words in `plan` that contain a retake."""
    automatic_cuts = plan.baseline_cuts
    flagged_spans = normalize_spans(
        Span(flag.start, flag.end) for flag in plan.flags if flag.kind == "possible retake"
    )
    reasons: dict[int, str] = {}
    for index, word in enumerate(plan.words):
        if cut := find_span_at(automatic_cuts, word.middle):
            reasons[index] = cut.reason
        elif find_span_at(flagged_spans, word.middle):
            reasons[index] = "retake"
    return [
        word_range
        for word_range in group_sorted_indices(reasons)
        if any(reasons[index] == "retake" for index in word_range)
    ]


class _TakeFinder:
    """Splits discarded speech into takes, and pairs those with the take that was kept.

    The private methods take and return token indices, which count only the words that are not
    disfluencies.
    """

    def __init__(self, plan: Plan) -> None:
        transcript = TokenizedTranscript(
            Transcript(language=plan.language, words=plan.words), load_synonyms(None)
        )
        reasons = detect_basic_disfluencies(transcript).drops
        self._disfluency_indices = {
            index for index, reason in reasons.items() if reason != "retake"
        }
        self._language = transcript.language
        self._tokens = transcript.get_tokens_except(self._disfluency_indices)
        self._matcher = TextMatcher(transcript, self._tokens)
        self._boundaries = PhraseBoundaries(transcript, self._tokens)

    def find_groups(self, discarded_word_ranges: list[range]) -> list[TakeGroup]:
        """Return the groups of takes around the sorted `discarded_word_ranges`."""
        groups: list[list[range]] = []
        for word_range in discarded_word_ranges:
            discarded_range = range(
                bisect_tokens(self._tokens, word_range.start),
                bisect_tokens(self._tokens, word_range.stop),
            )
            if not discarded_range:
                continue
            previous_stop_index = groups[-1][-1].stop if groups else 0
            takes = self._find_takes_with_later_kept(discarded_range)
            if not takes:
                takes = self._find_takes_with_earlier_kept(discarded_range, previous_stop_index)
            if len(takes) < 2:
                continue
            if takes[0].start >= previous_stop_index:
                groups.append(takes)
            elif takes[0].start <= groups[-1][-1].start + MAX_PREFIX_SKIP_UNITS:
                # The take that seemed to be kept in the previous group is discarded too.
                groups[-1][-1:] = takes
        return [[self._create_take(take) for take in group] for group in groups]

    def _find_takes_with_later_kept(self, discarded_range: range) -> list[range]:
        """Return the takes in `discarded_range` and the kept take after it, or an empty list."""
        if discarded_range.stop == len(self._tokens):
            return []
        kept_start_index = self._find_later_kept_start(discarded_range)
        takes = self._split_into_takes(discarded_range, kept_start_index)
        similarities = [self._matcher.compute_similarity(take, kept_start_index) for take in takes]
        match_stop_indices = [
            similarity.second_stop_index
            for similarity in similarities
            if similarity.matched_weight > similarity.unmatched_weight
        ]
        if not match_stop_indices:
            return []
        kept_stop_index = self._find_sentence_stop(max(match_stop_indices))
        return [*takes, range(kept_start_index, kept_stop_index)]

    def _find_takes_with_earlier_kept(self, discarded_range: range, min_index: int) -> list[range]:
        """Return the kept take before `discarded_range` and the takes in it, or an empty list.

        The kept take starts at `min_index` or later.
        """
        search_start_index = max(min_index, discarded_range.start - _MAX_LINE_WORDS)
        for index in reversed(range(search_start_index, discarded_range.start)):
            is_sentence_start = index in self._boundaries.sentence_boundaries
            if is_sentence_start and self._has_common_prefix(discarded_range, index):
                kept_take = range(index, discarded_range.start)
                return [kept_take, *self._split_into_takes(discarded_range, index)]
        return []

    def _find_later_kept_start(self, discarded_range: range) -> int:
        """Return the index at which the take that replaces `discarded_range` starts.

        Other speech that was kept, such as a director's, may lie between the two.
        """
        stop_index = discarded_range.stop
        search_range = range(stop_index, min(len(self._tokens), stop_index + _MAX_LINE_WORDS))
        for index in search_range:
            is_candidate = index == stop_index or index in self._boundaries.sentence_boundaries
            if is_candidate and self._has_common_prefix(discarded_range, index):
                return index
        return stop_index

    def _find_sentence_stop(self, min_index: int) -> int:
        """Return the next sentence boundary from `min_index`, or `min_index` if none is near."""
        max_index = min(len(self._tokens), min_index + _MAX_LINE_WORDS)
        for index in range(min_index, max_index + 1):
            if index in self._boundaries.sentence_boundaries:
                return index
        return min_index

    def _split_into_takes(self, discarded_range: range, kept_start_index: int) -> list[range]:
        """Split `discarded_range` into attempts at the take that starts at `kept_start_index`.

        The editing phrases between the attempts, such as "no, wait", belong to no take.
        """
        editing_phrase_indices = self._boundaries.possible_editing_phrase_indices
        first_start_index = self._boundaries.skip_editing_phrases(discarded_range.start)
        start_indices = [first_start_index]
        for index in range(first_start_index + _MIN_COMMON_PREFIX_WORDS, discarded_range.stop):
            if index not in self._boundaries.clause_boundaries or index in editing_phrase_indices:
                continue
            current_take = range(start_indices[-1], index)
            remainder = range(index, discarded_range.stop)
            if any(
                self._is_restart(current_take, remainder, reference_index)
                for reference_index in (kept_start_index, first_start_index)
            ):
                start_indices.append(index)

        takes = []
        for start_index, stop_index in pairwise([*start_indices, discarded_range.stop]):
            while stop_index > start_index and stop_index - 1 in editing_phrase_indices:
                stop_index -= 1
            if start_index < stop_index:
                takes.append(range(start_index, stop_index))
        return takes

    def _is_restart(self, current_take: range, remainder: range, reference_index: int) -> bool:
        """Return whether `remainder` starts a new attempt at the take at `reference_index`.

        A new attempt returns to words of that take which `current_take` has already passed.
        """
        if not self._has_common_prefix(remainder, reference_index):
            return False
        _, restart_index = self._matcher.match_prefix(remainder, reference_index).start_indices
        similarity = self._matcher.compute_similarity(current_take, reference_index)
        return restart_index < similarity.second_stop_index

    def _has_common_prefix(self, token_range: range, other_start_index: int) -> bool:
        """Return whether `token_range` starts like the tokens from `other_start_index` on.

        Either side may skip a few leading tokens, but not a sentence boundary.
        """
        prefix = self._matcher.match_prefix(token_range, other_start_index)
        if prefix.word_count < _MIN_COMMON_PREFIX_WORDS or prefix.weight <= prefix.skipped_weight:
            return False
        match_index, other_match_index = prefix.start_indices
        skipped_indices = (
            *range(token_range.start + 1, match_index + 1),
            *range(other_start_index + 1, other_match_index + 1),
        )
        return self._boundaries.sentence_boundaries.isdisjoint(skipped_indices)

    def _create_take(self, token_range: range) -> Take:
        """Return the `Take` for `token_range`, with indices into the plan's words."""
        word_range = get_index_range(self._tokens[token_range.start : token_range.stop])
        last_token = self._tokens[token_range.stop - 1]
        has_dangling_word = (
            not last_token.punctuation
            and last_token.normalized_text in self._language.non_final_words
        )
        is_unfinished = (
            has_dangling_word
            or self._boundaries.score_interruption(token_range.stop) >= INTERRUPTION_THRESHOLD
        )
        return Take(
            word_range=(word_range.start, word_range.stop),
            disfluency_indices=sorted(self._disfluency_indices.intersection(word_range)),
            is_unfinished=is_unfinished,
        )
