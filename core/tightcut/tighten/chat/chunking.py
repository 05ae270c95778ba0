"""Format a transcript for a chat model, and split it into chunks that fit a small context."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, cycle, groupby, pairwise
from string import ascii_uppercase

from tightcut.llm.prompts import estimate_token_count
from tightcut.text.words import join_words
from tightcut.tighten.tokens import Token, TokenizedTranscript, get_index_range

CONTEXT_TOKENS = 4096  # The default of local servers. It holds the request and the reply.
RESERVED_TOKENS = 300  # For the chat template, the reminder in a retry, and a reply's preamble.
MIN_CHUNK_TOKENS = 400
MAX_CHUNK_TOKENS = 1400  # Models edit short texts better, even where more would fit.
CHUNK_OVERLAP_RATIO = 0.12  # The fraction of a chunk, at each end, that is only context.
# A cut is clean at such a pause. Shorter gaps are often only errors in a recognizer's word times.
MIN_LABELED_PAUSE_S = 0.3

_SPEAKER_LABEL_TOKENS = 3
_PAUSE_LABEL_PATTERN = re.compile(r"\(\d+(\.\d+)? ?s\)")
_SPEAKER_LABEL_PATTERN = re.compile(r"(?<!\S)[A-Z]:")
# Brackets that occur in the transcript must not pass for the markers of a check request.
_MARKER_REPLACEMENTS = str.maketrans("⟦⟧{}", "[][]")


class TranscriptFormatter:
    """Formats words as request text, with pause labels such as "(2.4s)" and speakers as "A:".

    Attributes:
        model_token_counts: For each word index, the estimated model tokens of the word and its
            labels.
    """

    def __init__(self, transcript: TokenizedTranscript) -> None:
        self._transcript = transcript
        self._speaker_labels = _create_speaker_labels(transcript)
        self._pause_labels: list[str] = []  # For the pause before each word.
        self.model_token_counts: list[float] = []

        # The first word is paired with itself, so it has no pause and no change of speaker.
        for previous, token in pairwise([*transcript.tokens[:1], *transcript.tokens]):
            pause_s = token.start - previous.end
            pause_label = f"({pause_s:.1f}s)" if pause_s >= MIN_LABELED_PAUSE_S else ""
            model_token_count = len(pause_label) + estimate_token_count(f"{token.text} ")
            if previous.turn_index != token.turn_index:
                model_token_count += _SPEAKER_LABEL_TOKENS
            self._pause_labels.append(pause_label)
            self.model_token_counts.append(model_token_count)

    def count_model_tokens(self, tokens: Iterable[Token]) -> float:
        """Return the estimated number of model tokens in the formatted `tokens`."""
        return sum(self.model_token_counts[token.index] for token in tokens)

    def accumulate_model_tokens(self, tokens: Iterable[Token]) -> list[float]:
        """Return the number of model tokens before each of `tokens`, followed by the total."""
        counts = (self.model_token_counts[token.index] for token in tokens)
        return list(accumulate(counts, initial=0.0))

    def format_tokens(
        self,
        tokens: Sequence[Token],
        marked_ranges: Iterable[range] = (),
        cut_ranges: Iterable[range] = (),
    ) -> str:
        """Return `tokens` as text, with a paragraph for each speaker turn.

        Each range of word indices in `marked_ranges` is enclosed ⟦like this⟧, and each in
        `cut_ranges` {like this}.
        """
        word_texts = {token.index: token.text.translate(_MARKER_REPLACEMENTS) for token in tokens}
        for word_ranges, opening, closing in ((marked_ranges, "⟦", "⟧"), (cut_ranges, "{", "}")):
            for word_range in word_ranges:
                word_texts[word_range[0]] = opening + word_texts[word_range[0]]
                word_texts[word_range[-1]] += closing

        paragraphs: list[str] = []
        for _, turn_tokens in groupby(tokens, lambda token: token.turn_index):
            word_indices = [token.index for token in turn_tokens]
            parts: list[str] = []
            for word_index in word_indices:
                parts += (self._pause_labels[word_index], word_texts[word_index])
            if not paragraphs:
                del parts[0]  # The text does not start with a pause.
            speaker = self._transcript.words[word_indices[0]].speaker
            paragraphs.append(self._speaker_labels.get(speaker, "") + join_words(parts))
        return "\n\n".join(paragraphs)

    def strip_annotations(self, reply_text: str) -> str:
        """Return `reply_text` without the pause and speaker labels that the model copied."""
        text = _PAUSE_LABEL_PATTERN.sub(" ", reply_text)
        if self._speaker_labels:
            return _SPEAKER_LABEL_PATTERN.sub(" ", text)
        return text


@dataclass(frozen=True)
class TranscriptChunk:
    """The words of one edit request.

    Attributes:
        tokens: All words that the model sees.
        editable_range: The indices of the words that the reply decides. The others are context.
    """

    tokens: Sequence[Token]
    editable_range: range


def split_into_chunks(
    formatter: TranscriptFormatter,
    tokens: Sequence[Token],
    prompt_token_count: float,
    *,
    is_reasoning_enabled: bool = False,
) -> list[TranscriptChunk]:
    """Split `tokens` into overlapping chunks, so that each word is editable in exactly one.

    Args:
        formatter: Gives the size of each word in model tokens.
        tokens: The words to edit, in spoken order.
        prompt_token_count: The size of the system prompt in model tokens.
        is_reasoning_enabled: Whether to reserve as much context for reasoning as for the reply.
    """
    available_tokens = CONTEXT_TOKENS - RESERVED_TOKENS - prompt_token_count
    # The context holds the chunk, a reply of the same size, and any reasoning.
    copy_count = 3 if is_reasoning_enabled else 2
    chunk_size = max(MIN_CHUNK_TOKENS, min(MAX_CHUNK_TOKENS, available_tokens / copy_count))
    overlap = CHUNK_OVERLAP_RATIO * chunk_size
    offsets = formatter.accumulate_model_tokens(tokens)

    def find_boundary(fallback_offset: float, preferred_offset: float) -> int:
        return _find_boundary(tokens, offsets, fallback_offset, preferred_offset)

    chunks = []
    start_index = 0
    while start_index < len(tokens):
        context_start_index = 0
        if start_index > 0:
            start_offset = offsets[start_index]
            context_start_index = find_boundary(start_offset - overlap / 4, start_offset - overlap)
        max_offset = offsets[context_start_index] + chunk_size

        stop_index = len(tokens)
        if max_offset < offsets[-1]:
            boundary_index = find_boundary(max_offset - 3 * overlap, max_offset - overlap)
            stop_index = max(start_index + 1, boundary_index)
        context_stop_index = find_boundary(offsets[stop_index] + overlap / 4, max_offset)

        visible_tokens = tokens[
            min(start_index, context_start_index) : max(stop_index, context_stop_index)
        ]
        editable_range = get_index_range(tokens[start_index:stop_index])
        chunks.append(TranscriptChunk(visible_tokens, editable_range))
        start_index = stop_index
    return chunks


def create_boundary_chunk(before: TranscriptChunk, after: TranscriptChunk) -> TranscriptChunk:
    """Return a chunk of the halves of `before` and `after` that meet, for a take that they split.

    Only words of `before` are editable, because the later take is the one that stays.
    """
    boundary_index = after.editable_range.start
    earlier_tokens = [token for token in before.tokens if token.index < boundary_index]
    later_tokens = [token for token in after.tokens if token.index >= boundary_index]
    earlier_tokens = earlier_tokens[-(len(before.tokens) // 2 + 1) :]
    later_tokens = later_tokens[: len(before.tokens) - len(earlier_tokens)]
    # The first words are the rest of a sentence, which the model may take for a false start.
    context_count = int(CHUNK_OVERLAP_RATIO * len(earlier_tokens))
    editable_range = get_index_range(earlier_tokens[context_count:])
    return TranscriptChunk([*earlier_tokens, *later_tokens], editable_range)


def _find_boundary(
    tokens: Sequence[Token],
    offsets: Sequence[float],
    fallback_offset: float,
    preferred_offset: float,
) -> int:
    """Return the index in `tokens` of the best split between two offsets, given in either order.

    A sentence end is best, and otherwise the longest pause. Among equals, the one nearest to
    `preferred_offset` wins, and `fallback_offset` is the other end of the search. `offsets` holds
    the number of model tokens before each of `tokens`, and then their total.
    """
    if preferred_offset <= 0:
        return 0
    if preferred_offset >= offsets[-1]:
        return len(tokens)

    def score_boundary(index: int) -> tuple[float, float]:
        previous = tokens[index - 1]
        following = tokens[index]
        proximity = -abs(offsets[index] - preferred_offset)
        if previous.sentence_index != following.sentence_index:
            return math.inf, proximity
        return round(following.start - previous.end, 1), proximity

    min_offset, max_offset = sorted((fallback_offset, preferred_offset))
    candidates = range(max(1, bisect_left(offsets, min_offset)), bisect_right(offsets, max_offset))
    return max(candidates, key=score_boundary, default=bisect_left(offsets, preferred_offset))


def _create_speaker_labels(transcript: TokenizedTranscript) -> dict[str | None, str]:
    """Map each speaker to a letter, so that no name is sent. A single speaker gets no label."""
    speakers = dict.fromkeys(word.speaker for word in transcript.words)
    if len(speakers) <= 1:
        return {}
    return {speaker: f"{letter}: " for speaker, letter in zip(speakers, cycle(ascii_uppercase))}
