"""Parse the reply to an edit request into the words that it drops, or the reason to distrust it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise, takewhile

from tightcut.llm.responses import ChatReply
from tightcut.text.words import is_sentence_end, split_normalized_words, split_words
from tightcut.tighten.aligned_text import (
    align_written_words,
    count_written_words,
    get_aligned_spellings,
    get_kept_indices,
)
from tightcut.tighten.chat.attempt_edges import move_cuts_to_attempt_starts
from tightcut.tighten.chat.chunking import TranscriptChunk, TranscriptFormatter
from tightcut.tighten.chat.replacements import attach_replaced_words
from tightcut.tighten.chat.spellings import classify_spellings, describe_correction
from tightcut.tighten.offline.detector import DisfluencyResult
from tightcut.tighten.retakes.complete_takes import map_to_complete_takes
from tightcut.tighten.tokens import (
    Token,
    TokenizedTranscript,
    group_by_sentence,
    join_token_texts,
)

# The fraction of a reply's words that must have been spoken. Light edits by people exceed 0.9.
_MIN_SPOKEN_RATIO = 0.7
# A reply is looping if it repeats a 4-gram this many times more often than the speech does.
_MAX_EXTRA_REPEATS = 2

# A reply is a summary if it deletes this much from within the sentences that it keeps.
_SUMMARY_MIN_DROPPED_RATIO = 0.3
_SUMMARY_MIN_GAP_COUNT = 4
_SUMMARY_MAX_WORDS_PER_GAP = 8

# A reply that drops this many content words at one end may have missed that part of the chunk.
_MIN_MISSING_START_WORDS = 8
_MIN_MISSING_END_WORDS = 2
_MIN_CONTEXT_TOKENS = 256  # No model has a smaller context, so a lower count is not a real one.
_MAX_BYTES_PER_MODEL_TOKEN = 8

# A line of the reply is commentary if a smaller fraction of its bigrams was spoken.
_MIN_SPOKEN_BIGRAM_RATIO = 0.5
_LEADING_LABEL_PATTERN = re.compile(r"\A[^\n:：]{1,100}[:：](?!\d)")  # Such as "Here it is:".
# The line with which a reply says that deleting cannot do what --instruct asks.
_OBJECTION_PATTERN = re.compile(r"^\W*CANNOT\W*[:：](.*)$", re.MULTILINE)


@dataclass(frozen=True)
class ParsedReply:
    """The changes that one reply proposes.

    Attributes:
        error: Why the reply is suspect, worded to follow "the reply was", or None. A reply that is
            empty or ends in mid-sentence may still be right, so it has `dropped_indices` too.
        dropped_indices: The indices of the words that the reply omits.
        spellings: The model's corrected spellings by word index, as in `Word.spelling`.
        refused_spellings: A description of each other correction, by its first word's index.
        objection: The part of --instruct that the reply calls impossible, if any.
    """

    error: str | None = None
    dropped_indices: frozenset[int] = frozenset()
    spellings: dict[int, str] = field(default_factory=dict)
    refused_spellings: dict[int, str] = field(default_factory=dict)
    objection: str | None = None


def parse_reply(
    disfluencies: DisfluencyResult,
    formatter: TranscriptFormatter,
    chunk: TranscriptChunk,
    reply: ChatReply,
    request_size_bytes: int,
) -> ParsedReply:
    """Align `reply` with the words of `chunk`, and return the changes that it proposes.

    Args:
        disfluencies: The offline editor's result. Omitting its drops never makes a reply suspect.
        formatter: The formatter that produced the request text.
        chunk: The words that were sent.
        reply: The model's reply.
        request_size_bytes: The combined size of the system prompt and the request text.
    """
    if reply.error:
        return ParsedReply(error=reply.error)
    text = formatter.strip_annotations(_OBJECTION_PATTERN.sub("", reply.cleaned_text))
    is_request_truncated = _is_request_truncated(reply, request_size_bytes)
    parsed_reply = _parse_text(disfluencies, chunk, text, is_request_truncated=is_request_truncated)
    objection = _OBJECTION_PATTERN.search(reply.cleaned_text)
    return replace(parsed_reply, objection=objection[1] if objection else None)


def _parse_text(
    disfluencies: DisfluencyResult, chunk: TranscriptChunk, text: str, *, is_request_truncated: bool
) -> ParsedReply:
    """Return the changes that `text`, a reply without annotations, makes to the words of `chunk`.

    `is_request_truncated` is whether the server seems to have discarded the start of the request.
    """
    transcript = disfluencies.transcript
    tokens = chunk.tokens
    chunk_indices = frozenset(token.index for token in tokens)
    fluent_tokens = [token for token in tokens if token.index not in disfluencies.drops]

    if not split_normalized_words(text):
        error = "empty" if transcript.count_content_words(fluent_tokens) else None
        return ParsedReply(error=error, dropped_indices=chunk_indices)

    spoken_words = split_normalized_words(join_token_texts(tokens))
    text = _strip_commentary(text, spoken_words)
    reply_words = split_normalized_words(text)
    if _count_max_repeats(reply_words) > _count_max_repeats(spoken_words) + _MAX_EXTRA_REPEATS:
        return ParsedReply(error="looping")

    phrases = align_written_words(transcript, tokens, split_words(text))
    phrases = attach_replaced_words(phrases, tokens, disfluencies.drops.keys())
    classified_phrases = list(classify_spellings(transcript, phrases))
    faithful_phrases = [phrase for phrase, is_faithful in classified_phrases if is_faithful]
    faithful_word_count = count_written_words(faithful_phrases)
    if not reply_words or faithful_word_count < _MIN_SPOKEN_RATIO * len(reply_words):
        return ParsedReply(error="not an edit of the transcript")

    # The alignment may assemble one sentence from several takes. Keep one complete take instead.
    non_fillers = [token for token in tokens if disfluencies.drops.get(token.index) != "filler"]
    aligned_indices = get_kept_indices(phrases, tokens)
    kept_index_map = map_to_complete_takes(transcript, non_fillers, chunk_indices - aligned_indices)
    kept_index_map = move_cuts_to_attempt_starts(transcript, non_fillers, kept_index_map)
    kept_index_map |= {
        index: index for index in aligned_indices - kept_index_map.keys()
    }  # Fillers.
    dropped_indices = chunk_indices.difference(kept_index_map.values())
    if _is_summary(fluent_tokens, dropped_indices):
        return ParsedReply(error="a summary")

    dropped_prefix = _get_dropped_prefix(fluent_tokens, dropped_indices)
    is_start_missing = transcript.count_content_words(dropped_prefix) >= _MIN_MISSING_START_WORDS
    if is_start_missing and is_request_truncated:
        return ParsedReply(error="made from a part of the request")

    dropped_suffix = _get_dropped_prefix(reversed(fluent_tokens), dropped_indices)[::-1]
    # Words after the editable range are decided by the next chunk, so a reply may omit them.
    is_end_missing = (
        transcript.count_content_words(dropped_suffix) >= _MIN_MISSING_END_WORDS
        and dropped_suffix[0].index < chunk.editable_range.stop
    )
    is_cut_off = is_end_missing and _is_mid_sentence(transcript, text, dropped_suffix[0])

    spellings = {
        kept_index_map[word_index]: spelling
        for word_index, spelling in get_aligned_spellings(faithful_phrases).items()
    }
    refused_spellings = {
        kept_index_map[phrase.spoken_tokens[0].index]: describe_correction(phrase)
        for phrase, is_faithful in classified_phrases
        if not is_faithful and phrase.spoken_tokens
    }
    return ParsedReply(
        error="cut off" if is_cut_off else None,
        dropped_indices=dropped_indices,
        spellings=spellings,
        refused_spellings=refused_spellings,
    )


def _strip_commentary(text: str, spoken_words: Sequence[str]) -> str:
    """Return `text` without a preamble, closing remarks or enclosing quotation marks.

    The aligner could otherwise take these for a rewording of the normalized `spoken_words`.
    """
    vocabulary = set(spoken_words)
    spoken_bigrams = set(pairwise(spoken_words))

    def is_spoken_line(line: str) -> bool:
        words = split_normalized_words(line)
        if not words:
            return False
        if vocabulary.issuperset(words):
            return True
        spoken_bigram_count = sum(bigram in spoken_bigrams for bigram in pairwise(words))
        return spoken_bigram_count >= _MIN_SPOKEN_BIGRAM_RATIO * max(1, len(words) - 1)

    # A leading label gets a line of its own, so that it can be removed separately.
    lines = _LEADING_LABEL_PATTERN.sub("\\g<0>\n", text.strip()).splitlines()
    spoken_line_indices = [index for index, line in enumerate(lines) if is_spoken_line(line)]
    if spoken_line_indices:
        text = "\n".join(lines[spoken_line_indices[0] : spoken_line_indices[-1] + 1]).strip()
    is_quoted = text[0] in '"“' and text[-1] in '"”'
    return text[1:-1] if is_quoted else text


def _count_max_repeats(words: Sequence[str]) -> int:
    """Return the number of occurrences of the most frequent 4-gram in `words`."""
    four_grams = zip(words, words[1:], words[2:], words[3:], strict=False)
    return max(Counter(four_grams).values(), default=0)


def _is_summary(tokens: Sequence[Token], dropped_indices: Set[int]) -> bool:
    """Return whether `dropped_indices` reduce sentences to keywords, which would sound broken."""
    drop_mask: list[bool] = []  # For the words of all sentences that are not dropped entirely.
    for sentence in group_by_sentence(tokens):
        sentence_mask = [token.index in dropped_indices for token in sentence]
        if not all(sentence_mask):
            drop_mask += sentence_mask
    gap_count = sum(1 for is_dropped, _ in groupby(drop_mask) if is_dropped)
    min_gap_count = max(_SUMMARY_MIN_GAP_COUNT, len(drop_mask) / _SUMMARY_MAX_WORDS_PER_GAP)
    min_dropped_count = _SUMMARY_MIN_DROPPED_RATIO * len(drop_mask)
    return gap_count >= min_gap_count and sum(drop_mask) >= min_dropped_count


def _get_dropped_prefix(tokens: Iterable[Token], dropped_indices: Set[int]) -> list[Token]:
    return list(takewhile(lambda token: token.index in dropped_indices, tokens))


def _is_request_truncated(reply: ChatReply, request_size_bytes: int) -> bool:
    """Return whether `reply` counts too few prompt tokens for a request of `request_size_bytes`.

    Ollama discards the start of a request that is too long, and shows that only in this count.
    """
    min_expected_tokens = request_size_bytes / _MAX_BYTES_PER_MODEL_TOKEN
    return _MIN_CONTEXT_TOKENS <= reply.prompt_tokens < min_expected_tokens


def _is_mid_sentence(transcript: TokenizedTranscript, reply_text: str, next_token: Token) -> bool:
    """Return whether `reply_text`, which stops before `next_token`, ends inside a sentence."""
    if not transcript.is_punctuated:
        return False
    return not (transcript.is_sentence_start(next_token) or is_sentence_end(reply_text))
