"""Give a passage the standard edit after its deletion was refused or undone.

The reply that deleted it says nothing about the stumbles inside it, so it needs its own request.
"""

from collections.abc import Iterable
from dataclasses import replace

from msgspec import structs

from tightcut.llm.prompts import render_prompt_template
from tightcut.schema.settings import TighteningSettings
from tightcut.tighten.chat.candidates import CandidateBuilder
from tightcut.tighten.chat.chunking import TranscriptChunk, TranscriptFormatter
from tightcut.tighten.chat.edit_state import ChatEditState
from tightcut.tighten.chat.prompts import build_edit_prompt, build_instructions
from tightcut.tighten.chat.proposals import EditRequester
from tightcut.tighten.chat.validation import DeletionValidator
from tightcut.tighten.tokens import get_index_range

_MIN_PASSAGE_WORDS = 6  # A shorter passage has no room for a stumble beside what it says.
_MAX_CONTEXT_WORDS = 20  # On each side, within the passage's first and last sentence.
# A reply that drops more of a passage than this repeats the proposal that was already refused.
_MAX_DROPPED_RATIO = 0.8


class RestoredPassageEditor:
    """Requests and validates the edit of passages that stay."""

    def __init__(
        self,
        requester: EditRequester,
        validator: DeletionValidator,
        formatter: TranscriptFormatter,
        settings: TighteningSettings,
    ) -> None:
        self._requester = requester
        self._validator = validator
        self._formatter = formatter
        is_tight = settings.style == "tight"
        self._settings = structs.replace(settings, style="standard") if is_tight else settings

    def edit_passages(self, state: ChatEditState, word_indices: Iterable[int]) -> ChatEditState:
        """Return `state` with the stumbles deleted from the restored `word_indices`."""
        transcript = state.transcript
        builder = CandidateBuilder(transcript.tokens, state.deletions.drops.keys(), self._formatter)
        chunks = [
            _create_chunk(state, get_index_range(passage.tokens))
            for passage in builder.create_candidates(set(word_indices))
            if len(passage.tokens) >= _MIN_PASSAGE_WORDS
        ]
        if not chunks:
            return state
        reminder = render_prompt_template("restored")
        prompt = f"{build_edit_prompt(self._settings, transcript)}\n\n{reminder}"
        proposal = self._requester.request_proposal(chunks, lambda _chunk: prompt)

        edited_indices: set[int] = set()
        for chunk in chunks:
            kept_indices = set(chunk.editable_range).difference(state.deletions.drops)
            dropped_count = len(kept_indices & proposal.dropped_indices)
            is_refused_again = dropped_count > _MAX_DROPPED_RATIO * len(kept_indices)
            if not is_refused_again and chunk.editable_range not in proposal.errors:
                edited_indices.update(chunk.editable_range)
        deletions = self._validator.evaluate_deletions(
            state.deletions,
            proposal.dropped_indices & edited_indices,
            build_instructions(self._settings),
        )
        spellings = {
            index: text for index, text in proposal.spellings.items() if index in edited_indices
        }
        return replace(
            state,
            deletions=deletions,
            spellings={**state.spellings, **spellings},
            refused_spellings={**state.refused_spellings, **proposal.refused_spellings},
        )


def _create_chunk(state: ChatEditState, word_range: range) -> TranscriptChunk:
    """Return a chunk in which `word_range` is editable, with the rest of its sentences.

    It lacks the words that `state` deletes, or the reply could keep one of those and drop its copy.
    """
    transcript = state.transcript
    first_sentence_index = transcript.tokens[word_range[0]].sentence_index
    last_sentence_index = transcript.tokens[word_range[-1]].sentence_index
    start = max(0, word_range.start - _MAX_CONTEXT_WORDS)
    tokens = [
        token
        for token in transcript.tokens[start : word_range.stop + _MAX_CONTEXT_WORDS]
        if first_sentence_index <= token.sentence_index <= last_sentence_index
        and token.index not in state.deletions.drops
    ]
    return TranscriptChunk(tokens, word_range)
