"""Support --target: build the prompt that asks for a shorter text, and undo excess deletions."""

from collections import Counter
from collections.abc import Callable, Sequence, Set
from itertools import groupby
from math import log, sqrt

from tightcut.llm.prompts import estimate_token_count, render_prompt_template
from tightcut.support.ranges import group_sorted_indices
from tightcut.text.words import join_words
from tightcut.tighten.chat.chunking import TranscriptChunk
from tightcut.tighten.tokens import (
    Token,
    TokenizedTranscript,
    bisect_tokens,
    group_by_sentence,
    join_token_texts,
)

# Ask for more than is needed: restoring sentences is free, and another request is not.
CUT_MARGIN_FACTOR = 1.1
MAX_OUTLINE_SECTIONS = 24
MAX_OUTLINE_TOKENS = 720

_MAX_CUT_RATIO = 0.95
_OUTLINE_SECTION_WORDS = 60  # The outline gets another section for this many words.
_MIN_KEY_SENTENCE_WORDS = 5  # A shorter sentence says less than the start of a long one.
_MAX_PASSAGE_GAP_WORDS = 3  # Deletions that are this close belong to one passage.
# About what remains of a shortened pause. The edit's real duration is measured afterwards.
_SHORTENED_PAUSE_S = 0.35
_LENGTH_SMOOTHING_WORDS = 8  # Keeps very short sentences from getting the highest centrality.


class ShorteningInstructions:
    """Tells the model how much of each chunk to cut, with an outline of the whole recording."""

    def __init__(
        self, transcript: TokenizedTranscript, tokens: Sequence[Token], excess_ratio: float
    ) -> None:
        """Outline the remaining `tokens` of `transcript`, of which `excess_ratio` must be cut."""
        self._cut_ratio = min(_MAX_CUT_RATIO, excess_ratio * CUT_MARGIN_FACTOR)
        section_count = min(MAX_OUTLINE_SECTIONS, len(tokens) // _OUTLINE_SECTION_WORDS + 1)
        max_line_tokens = MAX_OUTLINE_TOKENS / section_count
        score_centrality = _create_centrality_scorer(transcript, tokens)

        self._outline: list[tuple[range, str]] = []  # Sections with their key sentences.
        sentences = group_by_sentence(tokens)
        # Each sentence belongs to the section in which it starts.
        sections = groupby(
            sentences,
            lambda words: bisect_tokens(tokens, words[0].index) * section_count // len(tokens),
        )
        for _, group in sections:
            section = list(group)
            fitting_sentences = [
                words
                for words in section
                if len(words) >= _MIN_KEY_SENTENCE_WORDS
                and estimate_token_count(join_token_texts(words)) <= max_line_tokens
            ]
            key_sentence = max(fitting_sentences or section, key=score_centrality)
            word_range = range(section[0][0].index, section[-1][-1].index + 1)
            self._outline.append((word_range, _truncate_sentence(key_sentence, max_line_tokens)))

    def format_for_chunk(self, chunk: TranscriptChunk) -> str:
        """Return the instructions for `chunk`, whose sections are marked ">" in the outline."""
        editable_range = chunk.editable_range
        outline_lines = []
        for section, key_sentence in self._outline:
            overlaps_chunk = (
                section.start < editable_range.stop and editable_range.start < section.stop
            )
            bullet = ">" if overlaps_chunk else "-"
            outline_lines.append(f"{bullet} {key_sentence}")
        return render_prompt_template(
            "target",
            percent=round(100 * self._cut_ratio),
            words=len(chunk.tokens),
            keep=round((1 - self._cut_ratio) * len(chunk.tokens)),
            outline="\n".join(outline_lines),
        )


def select_words_to_restore(
    transcript: TokenizedTranscript, dropped_indices: Set[int], max_duration_s: float
) -> set[int]:
    """Return the `dropped_indices` to restore in order to add up to `max_duration_s` seconds.

    Whole passages of `transcript` are tried before single sentences, the most central ones first.
    """
    passages = []
    for word_range in group_sorted_indices(dropped_indices, max_gap=_MAX_PASSAGE_GAP_WORDS):
        tokens = transcript.tokens[word_range.start : word_range.stop]
        passages.append([token for token in tokens if token.index in dropped_indices])
    passages.sort(key=_create_centrality_scorer(transcript, transcript.tokens), reverse=True)
    sentences = [sentence for passage in passages for sentence in group_by_sentence(passage)]

    restored_indices: set[int] = set()
    remaining_s = max_duration_s
    for candidate in passages + sentences:
        duration_s = sum(_estimate_output_duration(transcript, token) for token in candidate)
        if candidate[0].index not in restored_indices and duration_s <= remaining_s:
            restored_indices.update(token.index for token in candidate)
            remaining_s -= duration_s
    return restored_indices


def _estimate_output_duration(transcript: TokenizedTranscript, token: Token) -> float:
    """Return the seconds that `token` and the pause after it would add to the output."""
    next_token = transcript.tokens[min(token.index + 1, len(transcript.tokens) - 1)]
    pause_s = max(0.0, next_token.start - token.end)
    return token.end - token.start + min(pause_s, _SHORTENED_PAUSE_S)


def _create_centrality_scorer(
    transcript: TokenizedTranscript, tokens: Sequence[Token]
) -> Callable[[Sequence[Token]], float]:
    """Return a function that scores a passage by its use of words that recur in `tokens`."""
    counts = Counter(token.normalized_text for token in tokens if transcript.is_content_word(token))

    def score_centrality(passage: Sequence[Token]) -> float:
        distinct_words = {token.normalized_text for token in passage}
        total_weight = sum(log(counts.get(word, 1)) for word in distinct_words)
        return total_weight / sqrt(len(passage) + _LENGTH_SMOOTHING_WORDS)

    return score_centrality


def _truncate_sentence(sentence: Sequence[Token], max_model_tokens: float) -> str:
    """Return `sentence`, or its start and "…" if it does not fit in `max_model_tokens`."""
    # No word is shorter than a third of a model token.
    words = [token.text for token in sentence[: int(3 * max_model_tokens)]]
    while len(words) > 1 and estimate_token_count(join_words(words)) > max_model_tokens:
        words.pop()
    return join_words(words if len(words) == len(sentence) else [*words, "…"])
