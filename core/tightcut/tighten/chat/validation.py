"""Decide which proposed deletions are made: the safe ones, and those that a check confirms."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import islice

from tightcut.llm.client import ChatClient
from tightcut.schema.edit import CutReason, WordFlag
from tightcut.tighten.chat.candidates import CandidateBuilder, DeletionCandidate
from tightcut.tighten.chat.check_requests import CheckRequestFormatter
from tightcut.tighten.chat.chunking import TranscriptFormatter
from tightcut.tighten.chat.cut_reasons import MAX_SHORT_PASSAGE_WORDS, PassageClassifier
from tightcut.tighten.chat.deletion_state import DeletionState
from tightcut.tighten.chat.verifier import DeletionVerifier
from tightcut.tighten.offline.detector import DisfluencyResult
from tightcut.tighten.offline.fillers import find_discourse_markers
from tightcut.tighten.retakes.selection import Retake
from tightcut.tighten.tokens import Token, get_index_range, get_normalized_texts

_SUGGESTION_NOTE = "The model would cut this, but its check did not confirm that. It stays."
_UNCHECKED_NOTE = "This may be a spare take, but the model kept it and its check failed. It stays."


@dataclass(frozen=True)
class _RoundCandidates:
    """The passages that one round decides on.

    Attributes:
        proposed: Those that the model would delete.
        overlooked: Those that only the offline editor drops.
        unseen: Possible retakes that the model could not judge in an edit request.
        swapped_repeats: Repeats that the offline editor drops, each with the word index of the
            next copy, which the model drops instead. They need no check of their own.
    """

    proposed: Sequence[DeletionCandidate]
    overlooked: Sequence[DeletionCandidate]
    unseen: Sequence[DeletionCandidate]
    swapped_repeats: Mapping[DeletionCandidate, int]


class DeletionValidator:
    """Validates a model's deletions against the offline editor's result and check requests."""

    def __init__(
        self, client: ChatClient, formatter: TranscriptFormatter, disfluencies: DisfluencyResult
    ) -> None:
        self._client = client
        self._formatter = formatter
        self._disfluencies = disfluencies
        self._transcript = disfluencies.transcript
        self._classifier = PassageClassifier(self._transcript)
        self._filler_indices = {
            index for index, reason in disfluencies.drops.items() if reason == "filler"
        }

    def evaluate_deletions(
        self,
        state: DeletionState,
        proposed_indices: Set[int],
        instructions: str,
        unseen_retakes: Sequence[Retake] = (),
        edited_indices: Set[int] = frozenset(),
    ) -> DeletionState:
        """Return `state` with the deletions added that are safe, or that a check confirms.

        Three kinds of passage are checked: those that the model proposes, those that only the
        offline editor drops, and `unseen_retakes`.

        Args:
            state: The deletions from earlier rounds.
            proposed_indices: The words that the model would delete.
            instructions: What the user wants cut, for the check's prompt.
            unseen_retakes: Possible retakes that the model could not judge in an edit request.
            edited_indices: The words that a reply decided on, unlike one that deletes nothing.
        """
        proposed_indices = proposed_indices - self._disfluencies.loop_indices - state.drops.keys()
        state = state.add_drops(self._find_safe_drops(proposed_indices))
        candidates = self._create_candidates(state, proposed_indices, unseen_retakes)
        answers = self._verify_candidates(candidates, state.drops, instructions)

        judged_indices = self._find_judged_indices(edited_indices, proposed_indices, unseen_retakes)
        previous_drops = state.drops
        state = self._decide_offline_candidates(state, candidates, answers, judged_indices)
        # The model may have dropped the other take of a pair, and one of the two must be kept.
        discarded_indices = state.drops.keys() - previous_drops.keys()
        required_indices = {
            word_index
            for retake in (*self._disfluencies.retakes, *unseen_retakes)
            if retake.dropped_range.start in discarded_indices
            for word_index in retake.kept_range
        }
        state = self._decide_proposals(state, candidates.proposed, answers, required_indices)
        state = self._decide_swapped_repeats(state, candidates.swapped_repeats)
        decided_indices = _get_word_indices(
            [*answers, *candidates.overlooked, *candidates.swapped_repeats]
        )
        return replace(state, verified_indices=state.verified_indices | decided_indices)

    def _create_candidates(
        self, state: DeletionState, proposed_indices: Set[int], unseen_retakes: Sequence[Retake]
    ) -> _RoundCandidates:
        """Group `proposed_indices`, `unseen_retakes` and the offline drops that `state` lacks."""
        builder = CandidateBuilder(self._transcript.tokens, state.drops.keys(), self._formatter)
        proposed = [
            candidate
            for candidate in builder.create_candidates(proposed_indices - self._filler_indices)
            if not self._is_isolated_negation(_get_kept_tokens(candidate, state.drops))
        ]
        overlooked_indices = (
            self._disfluencies.drops.keys() - state.drops.keys() - state.verified_indices
        )
        overlooked = builder.create_candidates(overlooked_indices)
        swapped_repeats = self._find_swapped_repeats(overlooked, proposed_indices)
        return _RoundCandidates(
            proposed=proposed,
            overlooked=[candidate for candidate in overlooked if candidate not in swapped_repeats],
            unseen=builder.create_retake_candidates(
                unseen_retakes, excluded_indices={*proposed_indices, *overlooked_indices}
            ),
            swapped_repeats=swapped_repeats,
        )

    def _decide_offline_candidates(
        self,
        state: DeletionState,
        candidates: _RoundCandidates,
        answers: Mapping[DeletionCandidate, bool],
        judged_indices: Set[int],
    ) -> DeletionState:
        """Return `state` with the overlooked and unseen `candidates` cut as `answers` say.

        Without an answer, an overlooked one is cut unless it has any of `judged_indices`.
        """
        discarded = [candidate for candidate in candidates.unseen if answers.get(candidate, False)]
        suggestions = []
        for candidate in candidates.overlooked:
            is_kept_by_model = any(token.index in judged_indices for token in candidate.tokens)
            if answers.get(candidate, not is_kept_by_model):
                discarded.append(candidate)
            elif candidate not in answers:
                suggestions += self._create_suggestions(candidate.tokens, _UNCHECKED_NOTE)
        return self._drop_as_offline(state, discarded).add_suggestions(suggestions)

    def _decide_proposals(
        self,
        state: DeletionState,
        candidates: Sequence[DeletionCandidate],
        answers: Mapping[DeletionCandidate, bool],
        required_indices: Set[int],
    ) -> DeletionState:
        """Return `state` with the `candidates` cut that `answers` confirm, and the others flagged.

        A candidate that has any of `required_indices` is never cut.
        """
        confirmed = []
        suggestions = []
        restored_ranges = []
        for candidate in candidates:
            word_range = get_index_range(candidate.tokens)
            if answers.get(candidate, False) and required_indices.isdisjoint(word_range):
                confirmed.append(candidate)
                continue
            kept_tokens = _get_kept_tokens(candidate, state.drops)
            suggestions += self._create_suggestions(kept_tokens, _SUGGESTION_NOTE)
            if candidate in answers:
                restored_ranges.append(word_range)
        state = replace(state.add_suggestions(suggestions), restored_ranges=tuple(restored_ranges))
        return self._delete_candidates(state, confirmed)

    def _decide_swapped_repeats(
        self, state: DeletionState, copy_indices: Mapping[DeletionCandidate, int]
    ) -> DeletionState:
        """Return `state` with each repeat in `copy_indices` cut if its next copy stays."""
        repeats = [repeat for repeat, index in copy_indices.items() if index not in state.drops]
        return self._drop_as_offline(state, repeats)

    def _drop_as_offline(
        self, state: DeletionState, candidates: Iterable[DeletionCandidate]
    ) -> DeletionState:
        """Return `state` with `candidates` cut for the offline editor's reasons, or as retakes."""
        offline_drops = self._disfluencies.drops
        word_indices = _get_word_indices(candidates)
        return state.add_drops(
            {index: offline_drops.get(index, "retake") for index in word_indices}
        )

    def _find_safe_drops(self, proposed_indices: Set[int]) -> dict[int, CutReason]:
        """Return the reasons for those `proposed_indices` that need no check.

        They are the words that the offline editor drops too, and empty phrases set off by commas.
        """
        transcript = self._transcript
        discourse_markers = find_discourse_markers(transcript, self._disfluencies.get_kept_tokens())
        opening_hedges = [
            token
            for token in transcript.tokens
            if token.normalized_text in transcript.language.hedges
            and token.punctuation == "comma"
            and transcript.is_sentence_start(token)
        ]
        safe_drops: dict[int, CutReason] = {
            token.index: "tightened" for token in (*discourse_markers, *opening_hedges)
        }
        safe_drops |= self._disfluencies.drops
        return {index: reason for index, reason in safe_drops.items() if index in proposed_indices}

    def _is_isolated_negation(self, tokens: Sequence[Token]) -> bool:
        """Return whether `tokens` are a short negation, such as "not", within fluent speech.

        Cutting one would reverse the meaning, so it is kept whatever a check would answer.
        """
        transcript = self._transcript
        if len(tokens) > MAX_SHORT_PASSAGE_WORDS or tokens[-1].punctuation:
            return False
        next_index = tokens[-1].index + 1
        if next_index < len(transcript.tokens):
            precedes_long_pause = transcript.pause_scores[next_index] == 1
            if precedes_long_pause or transcript.is_sentence_start(transcript.tokens[next_index]):
                return False
        words = get_normalized_texts(tokens)
        is_repeated = transcript.normalized_words[next_index : next_index + len(words)] == words
        return not is_repeated and not transcript.negations.isdisjoint(words)

    def _find_swapped_repeats(
        self, offline_candidates: Iterable[DeletionCandidate], proposed_indices: Set[int]
    ) -> dict[DeletionCandidate, int]:
        """Map each of `offline_candidates` whose next copy the model drops to that copy's index.

        Both editors keep one copy of such a repeat, so it is cut only if the other copy stays.
        """
        tokens = self._transcript.tokens
        offline_drops = self._disfluencies.drops
        copy_indices = {}
        for candidate in offline_candidates:
            next_indices = range(candidate.tokens[-1].index + 1, len(tokens))
            next_tokens = (tokens[index] for index in next_indices if index not in offline_drops)
            copy = list(islice(next_tokens, len(candidate.tokens)))
            is_copy = get_normalized_texts(copy) == get_normalized_texts(candidate.tokens)
            if is_copy and all(token.index in proposed_indices for token in copy):
                copy_indices[candidate] = copy[0].index
        return copy_indices

    def _verify_candidates(
        self,
        candidates: _RoundCandidates,
        drops: Mapping[int, CutReason],
        instructions: str,
    ) -> dict[DeletionCandidate, bool]:
        """Return the usable answers for `candidates`, which are shown among the certain `drops`."""
        passages = [*candidates.proposed, *candidates.overlooked, *candidates.unseen]
        cut_indices = drops.keys() | _get_word_indices(passages)
        request_formatter = CheckRequestFormatter(
            self._formatter, self._transcript.tokens, cut_indices, self._filler_indices
        )
        verifier = DeletionVerifier(self._client, request_formatter, instructions)
        return verifier.verify_candidates(passages)

    def _find_judged_indices(
        self, edited_indices: Set[int], proposed_indices: Set[int], unseen_retakes: Sequence[Retake]
    ) -> set[int]:
        """Return the `edited_indices` that stay against the offline editor if their check fails.

        Fillers are not among them. Neither is a take whose other take the model did not see, which
        `unseen_retakes` lists, or has in `proposed_indices`.
        """
        judged_indices = set(edited_indices) - self._filler_indices
        for retake in self._disfluencies.retakes:
            if retake in unseen_retakes or not proposed_indices.isdisjoint(retake.kept_range):
                judged_indices.difference_update(retake.dropped_range)
        return judged_indices

    def _create_suggestions(self, tokens: Sequence[Token], note: str) -> list[WordFlag]:
        """Return a flag with `note` for the kept `tokens`, or none if they say too little."""
        if not self._classifier.has_content(tokens):
            return []
        return [WordFlag(get_index_range(tokens), "suggestion", note)]

    def _delete_candidates(
        self, state: DeletionState, candidates: Sequence[DeletionCandidate]
    ) -> DeletionState:
        """Return `state` with `candidates` deleted, each for the reason that its words suggest."""
        drops = dict(state.drops)
        content_indices = set(state.content_indices)
        kept_tokens = self._transcript.get_tokens_except(
            drops.keys() | _get_word_indices(candidates)
        )
        for candidate in candidates:
            tokens = _get_kept_tokens(candidate, drops)
            reason, is_content = self._classifier.classify_passage(tokens, kept_tokens)
            drops |= {token.index: reason for token in tokens}
            if is_content:
                content_indices.update(token.index for token in tokens)
            elif reason != "tightened":
                # A "like" inside a false start is no more optional than the rest of it.
                drops |= {
                    token.index: reason
                    for token in candidate.tokens
                    if drops[token.index] == "tightened"
                }
        return replace(state, drops=drops, content_indices=frozenset(content_indices))


def _get_kept_tokens(candidate: DeletionCandidate, drops: Mapping[int, CutReason]) -> list[Token]:
    return [token for token in candidate.tokens if token.index not in drops]


def _get_word_indices(candidates: Iterable[DeletionCandidate]) -> set[int]:
    return {token.index for candidate in candidates for token in candidate.tokens}
