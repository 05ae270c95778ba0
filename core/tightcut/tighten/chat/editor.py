"""Edit a transcript with a chat model: propose deletions, validate them, and meet --target."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import replace
from itertools import chain

from tightcut.errors import ChatError
from tightcut.llm.client import ChatClient
from tightcut.llm.prompts import estimate_token_count, render_prompt_template
from tightcut.schema.edit import TranscriptEdit, WordFlag
from tightcut.schema.settings import TighteningSettings
from tightcut.support.durations import format_timestamp
from tightcut.support.progress import notify_user
from tightcut.tighten.chat.chunking import TranscriptChunk, TranscriptFormatter, split_into_chunks
from tightcut.tighten.chat.connection import create_chat_client
from tightcut.tighten.chat.deletion_state import DeletionState
from tightcut.tighten.chat.edit_state import ChatEditState
from tightcut.tighten.chat.instruction import (
    LIMITS_NOTE,
    describe_unmet_instruction,
    find_forced_indices,
    find_instructed_cuts,
)
from tightcut.tighten.chat.pickups import find_pickups
from tightcut.tighten.chat.prompts import build_edit_prompt, build_instructions
from tightcut.tighten.chat.proposals import EditProposal, EditRequester
from tightcut.tighten.chat.restored_passages import RestoredPassageEditor
from tightcut.tighten.chat.target import ShorteningInstructions, select_words_to_restore
from tightcut.tighten.chat.token_estimate import estimate_run_tokens
from tightcut.tighten.chat.validation import DeletionValidator
from tightcut.tighten.cross_speaker_repeats import (
    DifferentSpeakerPredicate,
    restore_cross_speaker_repeats,
)
from tightcut.tighten.offline.detector import DisfluencyResult
from tightcut.tighten.retakes.distant_candidates import find_distant_retakes
from tightcut.tighten.retakes.selection import Retake
from tightcut.tighten.tokens import Token, get_index_range

# Returns the duration in seconds of the output that an edit would produce.
DurationEstimator = Callable[[TranscriptEdit], float]

DURATION_TOLERANCE_RATIO = 0.05  # How far the output may be from --target.
MAX_SHORTENING_ROUNDS = 5

_MAX_RESTORING_ROUNDS = 3
# A model that cut too little is asked for more than is needed, by this factor in each round.
_ESCALATION_FACTOR = 1.25


class UnusableReplyError(ChatError):
    """The server answered, but none of the model's replies is a usable edit."""

    code = "unusable_chat_reply"


def edit_with_chat_model(
    disfluencies: DisfluencyResult,
    settings: TighteningSettings,
    estimate_duration: DurationEstimator,
    is_different_speaker: DifferentSpeakerPredicate | None,
) -> TranscriptEdit:
    """Return the chat model's validated edit of a transcript.

    Args:
        disfluencies: The transcript and the offline editor's result, which is also the fallback.
        settings: The server, the model, the instructions and any target duration.
        estimate_duration: Measures an edit. It is called only if `settings.target` is set.
        is_different_speaker: Compares the voices in two spans, or None if there is no audio.

    Raises:
        ChatError: A request failed, or no reply could be used.
    """
    client = create_chat_client(settings)
    editor = _ChatEditor(client, disfluencies, settings)
    notify_user(
        f"Tightening with {client.model}: "
        f"the transcript's text, and only that, goes to {client.host}. {editor.describe_cost()}"
    )
    state = editor.run_first_round(is_different_speaker)
    if settings.target:
        state = editor.fit_to_target(state, settings.target, estimate_duration)
    return state.to_edit()


class _ChatEditor:
    """Runs rounds of edit and check requests. Each method returns a new state."""

    def __init__(
        self, client: ChatClient, disfluencies: DisfluencyResult, settings: TighteningSettings
    ) -> None:
        self._client = client
        self._disfluencies = disfluencies
        self._transcript = disfluencies.transcript
        self._settings = settings
        self._formatter = TranscriptFormatter(self._transcript)
        self._instructions = build_instructions(settings)
        self._edit_prompt = build_edit_prompt(settings, self._transcript)
        self._validator = DeletionValidator(client, self._formatter, disfluencies)
        self._requester = EditRequester(client, self._formatter, disfluencies)
        self._passage_editor = RestoredPassageEditor(
            self._requester, self._validator, self._formatter, settings
        )
        self._chunks = self._split_tokens(self._transcript.tokens, self._edit_prompt)

    def describe_cost(self) -> str:
        """Return a sentence that says about how many tokens the run will use."""
        texts = [self._formatter.format_tokens(chunk.tokens) for chunk in self._chunks]
        duration_s = self._transcript.tokens[-1].end
        token_count = estimate_run_tokens(self._settings, self._edit_prompt, texts, duration_s)
        is_resumed = any(self._client.has_cached_reply(self._edit_prompt, text) for text in texts)
        qualifier = ", less the replies that are in the cache" if is_resumed else ""
        return f"That takes about {token_count:,} tokens{qualifier}."

    def run_first_round(
        self, is_different_speaker: DifferentSpeakerPredicate | None
    ) -> ChatEditState:
        """Edit the whole transcript once, keeping repeats for which `is_different_speaker` holds.

        A chunk without a usable reply gets the offline edit.

        Raises:
            UnusableReplyError: No chunk has a usable reply, or the replies delete every word.
        """
        transcript = self._transcript
        disfluencies = self._disfluencies
        chunks = self._chunks
        proposal = self._requester.request_full_proposal(chunks, self._edit_prompt)
        distant_retakes = find_distant_retakes(transcript, disfluencies.get_kept_tokens())
        deletions = self._validator.evaluate_deletions(
            DeletionState(drops={}),
            proposal.dropped_indices,
            self._instructions,
            self._find_unseen_retakes(distant_retakes, chunks, proposal.dropped_indices),
            proposal.edited_indices,
        )

        errors = _find_unresolved_errors(proposal, deletions.verified_indices)
        if len(errors) == len(chunks) or len(deletions.drops) == len(transcript.tokens):
            self._client.invalidate_replies()
            first_error = next(iter(errors.values()), "empty")
            hint = "Name another model with --model, or use --offline."
            raise UnusableReplyError(
                f"No reply from {self._client.model} could be used (the first was {first_error}).",
                hint=f"{LIMITS_NOTE} Check --instruct. {hint}" if self._settings.instruct else hint,
            )

        flags = [flag for flag in disfluencies.flags if flag.kind == "loop"]
        for chunk in chunks:
            if error := errors.get(chunk.editable_range):
                # The next run must request this chunk again instead of reading the cache.
                self._client.invalidate_replies(self._formatter.format_tokens(chunk.tokens))
                deletions = deletions.remove_suggestions(chunk.editable_range)
                flags += self._create_fallback_flags(chunk.editable_range, error)

        state = ChatEditState(
            transcript=transcript,
            deletions=deletions,
            omitted_indices=frozenset(proposal.dropped_indices),
            spellings=proposal.spellings,
            refused_spellings=proposal.refused_spellings,
            notes=(_format_fallback_note(errors, len(chunks)),) if errors else (),
        )
        state = self._passage_editor.edit_passages(state, chain(*deletions.restored_ranges))
        drops, echo_flags = restore_cross_speaker_repeats(
            transcript, state.deletions.drops, is_different_speaker
        )
        deletions = state.deletions.replace_drops(drops)
        state = self._apply_instruction(replace(state, deletions=deletions), proposal)
        pickups = find_pickups(transcript, distant_retakes, drops)
        for pickup in pickups:
            deletions = deletions.mark_as_retake(pickup.dropped_range)
        return replace(state, deletions=deletions, pickups=pickups, flags=(*flags, *echo_flags))

    def fit_to_target(
        self, state: ChatEditState, target_s: float, estimate_duration: DurationEstimator
    ) -> ChatEditState:
        """Return `state` adjusted so that `estimate_duration` gives about `target_s` seconds.

        The model is asked for more cuts while the output is too long. If it is then too short,
        sentences are restored. A note explains a target that is missed.
        """
        duration_s = estimate_duration(state.to_edit())
        # With --instruct, the content cuts of the first round are the user's, and are not restored.
        instructed_indices: frozenset[int] = frozenset()
        if self._settings.instruct:
            instructed_indices = state.deletions.content_indices

        # No reply has edited the inside of these, unlike that of the later rounds' cuts.
        unedited_indices = state.deletions.content_indices

        for round_index in range(MAX_SHORTENING_ROUNDS):
            if duration_s <= target_s * (1 + DURATION_TOLERANCE_RATIO):
                break
            excess_ratio = (1 - target_s / duration_s) * _ESCALATION_FACTOR**round_index
            previous_drop_count = len(state.deletions.drops)
            deletions = self._run_shortening_round(state.deletions, excess_ratio)
            state = replace(state, deletions=deletions)
            if len(deletions.drops) == previous_drop_count:
                break
            duration_s = estimate_duration(state.to_edit())

        for _ in range(_MAX_RESTORING_ROUNDS):
            if duration_s >= target_s * (1 - DURATION_TOLERANCE_RATIO / 2):
                break
            # The aim is slightly above the target, because whole sentences rarely fill the gap.
            missing_s = target_s * (1 + DURATION_TOLERANCE_RATIO / 5) - duration_s
            restorable_indices = state.deletions.content_indices - instructed_indices
            word_indices = select_words_to_restore(self._transcript, restorable_indices, missing_s)
            if not word_indices:
                break
            state = replace(state, deletions=state.deletions.restore_words(word_indices))
            state = self._passage_editor.edit_passages(state, word_indices & unedited_indices)
            duration_s = estimate_duration(state.to_edit())

        if abs(duration_s - target_s) <= target_s * DURATION_TOLERANCE_RATIO:
            return state
        can_restore = bool(state.deletions.content_indices - instructed_indices)
        return state.add_notes(_format_target_note(duration_s, target_s, can_restore=can_restore))

    def _apply_instruction(self, state: ChatEditState, proposal: EditProposal) -> ChatEditState:
        """Return `state` with the short cuts of --instruct forced, and a note if it is not met."""
        instruction = self._settings.instruct
        if not instruction:
            return state
        cuts = find_instructed_cuts(self._transcript, state.deletions.drops, instruction)
        notes = describe_unmet_instruction(
            instruction, proposal.objections, len(self._chunks), has_cuts=bool(cuts)
        )
        return replace(state, forced_indices=find_forced_indices(cuts)).add_notes(*notes)

    def _run_shortening_round(self, deletions: DeletionState, excess_ratio: float) -> DeletionState:
        """Ask the model to cut `excess_ratio` of the words that `deletions` leave."""
        kept_tokens = self._transcript.get_tokens_except(deletions.drops)
        shortening = ShorteningInstructions(self._transcript, kept_tokens, excess_ratio)

        def build_prompt(chunk: TranscriptChunk) -> str:
            return f"{self._edit_prompt}\n\n{shortening.format_for_chunk(chunk)}"

        # No chunk's prompt is longer than the one for a single chunk of all words.
        longest_prompt = build_prompt(TranscriptChunk(kept_tokens, get_index_range(kept_tokens)))
        chunks = self._split_tokens(kept_tokens, longest_prompt)
        proposed_indices = self._requester.request_proposal(chunks, build_prompt).dropped_indices
        if len(proposed_indices) >= len(kept_tokens):
            return deletions
        instructions = f"{self._instructions}\n\n{render_prompt_template('shorten')}"
        return self._validator.evaluate_deletions(deletions, proposed_indices, instructions)

    def _split_tokens(self, tokens: Sequence[Token], prompt: str) -> list[TranscriptChunk]:
        return split_into_chunks(
            self._formatter,
            tokens,
            estimate_token_count(prompt),
            is_reasoning_enabled=self._client.is_reasoning_enabled,
        )

    def _find_unseen_retakes(
        self,
        distant_retakes: Sequence[Retake],
        chunks: Sequence[TranscriptChunk],
        proposed_indices: Set[int],
    ) -> list[Retake]:
        """Return the possible retakes that need a check although the model did not propose them.

        They are the offline editor's and the `distant_retakes` whose takes lie in different
        `chunks`, and the distant ones whose later take follows one of `proposed_indices`. The
        speech that is cut before such a line may announce it as a new take.
        """
        disfluencies = self._disfluencies
        possible_retakes = (
            *disfluencies.retakes,
            *disfluencies.uncertain_retakes,
            *distant_retakes,
        )
        unseen_retakes = [
            retake for retake in possible_retakes if not _is_within_one_chunk(retake, chunks)
        ]
        announced_retakes = [
            retake
            for retake in distant_retakes
            if retake not in unseen_retakes and retake.kept_range.start - 1 in proposed_indices
        ]
        return unseen_retakes + announced_retakes

    def _create_fallback_flags(self, word_range: range, error: str) -> list[WordFlag]:
        """Return the offline editor's flags within `word_range`, and one that reports `error`."""
        flags = [flag for flag in self._disfluencies.flags if flag.word_range.start in word_range]
        note = f"The model's reply was {error}, so this part has the offline edit."
        return [*flags, WordFlag(word_range, "offline", note)]


def _is_within_one_chunk(retake: Retake, chunks: Sequence[TranscriptChunk]) -> bool:
    """Return whether the chunk that decides the first word of `retake` shows both of its takes."""
    started_chunk_count = bisect_right(
        chunks, retake.dropped_range.start, key=lambda chunk: chunk.editable_range.start
    )
    chunk = chunks[started_chunk_count - 1]
    return retake.kept_range[-1] <= chunk.tokens[-1].index


def _find_unresolved_errors(proposal: EditProposal, verified_indices: Set[int]) -> dict[range, str]:
    """Return the errors of `proposal` for chunks with no proposed word in `verified_indices`.

    A reply that only looked suspect is usable once a check has answered for its deletions.
    """
    return {
        word_range: error
        for word_range, error in proposal.errors.items()
        if verified_indices.isdisjoint(proposal.dropped_indices.intersection(word_range))
    }


def _format_fallback_note(errors: Mapping[range, str], chunk_count: int) -> str:
    distinct_errors = ", ".join(sorted(set(errors.values())))
    return (
        f"{len(errors)} of {chunk_count} parts got the offline edit, "
        f"because the model's replies were {distinct_errors}."
    )


def _format_target_note(duration_s: float, target_s: float, *, can_restore: bool) -> str:
    """Explain why `duration_s` misses `target_s`. `can_restore` is true if content cuts remain."""
    if duration_s > target_s:
        reason = "the model did not agree, in its edit and its check, on more that could go"
    elif can_restore:
        reason = "each sentence that could come back is too long to fit"
    else:
        reason = "that is all there is once the other cuts are made"
    return (
        f"The result lasts {format_timestamp(duration_s)}, "
        f"not the {format_timestamp(target_s)} of --target: {reason}."
    )
