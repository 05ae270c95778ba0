"""Send an edit request for each chunk, and merge the replies into one proposal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from tightcut.llm.client import ChatClient, map_requests
from tightcut.llm.prompts import render_prompt_template
from tightcut.tighten.chat.chunking import (
    TranscriptChunk,
    TranscriptFormatter,
    create_boundary_chunk,
)
from tightcut.tighten.chat.reply_parser import ParsedReply, parse_reply
from tightcut.tighten.offline.detector import DisfluencyResult

# Two replies that disagree on this many content words may have seen different parts of a take.
_MIN_DISPUTED_CONTENT_WORDS = 3


@dataclass
class EditProposal:
    """The unvalidated changes from all replies, each limited to its chunk's editable range.

    Attributes:
        dropped_indices: The indices of the words that the model would delete. Where a chunk has
            no usable reply, they are those that the offline editor deletes.
        edited_indices: All words of the chunks whose reply deletes anything.
        spellings: The model's corrected spellings by word index.
        refused_spellings: A description of each other correction, by its first word's index.
        errors: `ParsedReply.error` for each chunk that has one, by the chunk's editable range.
        objections: `ParsedReply.objection` for each chunk that has one.
    """

    dropped_indices: set[int] = field(default_factory=set)
    edited_indices: set[int] = field(default_factory=set)
    spellings: dict[int, str] = field(default_factory=dict)
    refused_spellings: dict[int, str] = field(default_factory=dict)
    errors: dict[range, str] = field(default_factory=dict)
    objections: list[str] = field(default_factory=list)


class EditRequester:
    """Asks a model to edit chunks of one transcript."""

    def __init__(
        self, client: ChatClient, formatter: TranscriptFormatter, disfluencies: DisfluencyResult
    ) -> None:
        """Prepare requests that `client` sends, for the transcript of `disfluencies`."""
        self._client = client
        self._formatter = formatter
        self._disfluencies = disfluencies

    def request_proposal(
        self, chunks: Sequence[TranscriptChunk], build_prompt: Callable[[TranscriptChunk], str]
    ) -> EditProposal:
        """Request an edit of all `chunks`, with the system prompts that `build_prompt` returns."""
        return self._merge_replies(chunks, self._request_replies(chunks, build_prompt))

    def request_full_proposal(self, chunks: Sequence[TranscriptChunk], prompt: str) -> EditProposal:
        """Request an edit of the overlapping `chunks` of the whole transcript, with `prompt`.

        A reply may drop words before its editable range that the previous reply kept, because only
        it saw their retake. One more request then shows both sides of that boundary.
        """
        replies = self._request_replies(chunks, lambda _chunk: prompt)
        proposal = self._merge_replies(chunks, replies)
        transcript = self._disfluencies.transcript
        boundary_chunks = []
        for (before, after), reply in zip(pairwise(chunks), replies[1:], strict=True):
            disputed_tokens = [
                token
                for token in after.tokens
                if token.index < after.editable_range.start
                and token.index in reply.dropped_indices
                and token.index not in proposal.dropped_indices
            ]
            is_disputed = (
                transcript.count_content_words(disputed_tokens) >= _MIN_DISPUTED_CONTENT_WORDS
            )
            if is_disputed and not reply.error and before.editable_range not in proposal.errors:
                boundary_chunks.append(create_boundary_chunk(before, after))

        boundary_replies = self._request_replies(boundary_chunks, lambda _chunk: prompt)
        for chunk, reply in zip(boundary_chunks, boundary_replies, strict=True):
            if not reply.error:
                proposal.dropped_indices |= reply.dropped_indices.intersection(chunk.editable_range)
        return proposal

    def _request_replies(
        self, chunks: Sequence[TranscriptChunk], build_prompt: Callable[[TranscriptChunk], str]
    ) -> list[ParsedReply]:
        """Return the reply for each of `chunks`, which are requested concurrently."""
        return map_requests(
            "Tightening", chunks, lambda chunk: self._request_reply(chunk, build_prompt(chunk))
        )

    def _request_reply(self, chunk: TranscriptChunk, first_prompt: str) -> ParsedReply:
        """Return the reply for `chunk`. After an error, it is requested again with a reminder."""
        retry_prompt = f"{first_prompt}\n\n{render_prompt_template('again')}"
        text = self._formatter.format_tokens(chunk.tokens)
        is_partial = len(chunk.tokens) < len(self._disfluencies.transcript.tokens)
        suspect_replies = []
        for attempt_index, prompt in enumerate((first_prompt, retry_prompt)):
            reply = self._client.request_reply(prompt, text, attempt_index)
            request_size_bytes = len(f"{prompt}{text}".encode())
            parsed_reply = parse_reply(
                self._disfluencies, self._formatter, chunk, reply, request_size_bytes
            )
            # All of one chunk may be off the air, which is for the check to decide.
            is_fully_dropped = is_partial and len(parsed_reply.dropped_indices) == len(chunk.tokens)
            if not parsed_reply.error or is_fully_dropped:
                return parsed_reply
            suspect_replies.append(parsed_reply)
        # A reply with deletions is the better one, because those can be checked.
        return max(suspect_replies, key=lambda reply: bool(reply.dropped_indices))

    def _merge_replies(
        self, chunks: Sequence[TranscriptChunk], replies: Sequence[ParsedReply]
    ) -> EditProposal:
        """Combine the changes that each of `replies` makes in the editable range of its chunk."""
        proposal = EditProposal()
        for chunk, reply in zip(chunks, replies, strict=True):
            editable_range = chunk.editable_range
            proposal.dropped_indices |= reply.dropped_indices.intersection(editable_range)
            for index in reply.spellings.keys() & editable_range:
                proposal.spellings[index] = reply.spellings[index]
            for index in reply.refused_spellings.keys() & editable_range:
                proposal.refused_spellings[index] = reply.refused_spellings[index]
            if reply.objection is not None:
                proposal.objections.append(reply.objection)
            if reply.error:
                proposal.errors[editable_range] = reply.error
            if reply.error and not reply.dropped_indices:
                proposal.dropped_indices |= self._disfluencies.drops.keys() & editable_range
            elif reply.dropped_indices:
                proposal.edited_indices.update(editable_range)
        return proposal
