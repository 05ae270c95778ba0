"""Align a written text, from a chat model or from the user, with the spoken words."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from tightcut.text.words import (
    copy_chinese_characters,
    has_chinese_or_japanese,
    is_sentence_end,
    join_words,
    normalize_word,
)
from tightcut.tighten.tokens import Token, TokenizedTranscript

if TYPE_CHECKING:
    from tightcut.alignment.rewrites.equivalence import MatchType

# The match types whose written words are pronounced like the spoken ones.
RESPELLING_MATCH_TYPES = ("exact", "compound", "number", "misheard")


class AlignedPhrase(NamedTuple):
    """One or more written words, and the spoken words that are kept for them.

    Attributes:
        written_words: The words as they appear in the text.
        spoken_tokens: The matching spoken words. It is empty if `match_type` is "added".
        match_type: How the written words relate to the spoken ones.
        written_index: The index in the text of the first written word.
        is_moved: Whether the text has the phrase at another position than the speech does.
    """

    written_words: Sequence[str]
    spoken_tokens: Sequence[Token]
    match_type: "MatchType"
    written_index: int
    is_moved: bool = False

    def as_unmatched(self) -> "AlignedPhrase":
        """Return a copy that has no spoken words."""
        return self._replace(spoken_tokens=[], match_type="added")


def align_written_words(
    transcript: TokenizedTranscript, tokens: Sequence[Token], written_words: Sequence[str]
) -> list[AlignedPhrase]:
    """Align `written_words` with `tokens` of `transcript`, and return the phrases in text order.

    Each spoken word is in at most one phrase. The text drops those that are in none.
    """
    # The aligner imports numpy, which an offline edit does not need.
    from tightcut.alignment.aligner import align_words

    alignment = align_words(
        [token.text for token in tokens],
        written_words,
        synonyms=transcript.synonyms,
        pauses=[transcript.pause_scores[token.index] for token in tokens],
        language=transcript.language,
    )
    dropped_positions = alignment.dropped_indices
    moved_written_indices = alignment.moved_new_indices

    # The link of a word whose parts were matched far apart spans the words of other links.
    # Narrower links are therefore assigned later, and overwrite wider ones.
    links = sorted(alignment.lexical_links, key=lambda link: -len(link.old_range or ()))
    # `tokens` may hold a word twice, so the assignments are keyed by word index, not by position.
    assignments: dict[int, tuple[int, int]] = {}  # A position in `tokens` and a written index.
    for spoken_range, written_range, _ in links:
        if spoken_range is None:
            continue
        for position in spoken_range:
            if position not in dropped_positions:
                assignments[tokens[position].index] = (position, written_range.start)
    tokens_by_written_index = defaultdict(list)
    for position, written_index in sorted(assignments.values()):
        tokens_by_written_index[written_index].append(tokens[position])

    phrases = []
    for _, written_range, match_type in alignment.lexical_links:
        spoken_tokens = tokens_by_written_index[written_range.start]
        phrase = AlignedPhrase(
            written_words=written_words[written_range.start : written_range.stop],
            spoken_tokens=spoken_tokens,
            match_type=match_type if spoken_tokens else "added",
            written_index=written_range.start,
            is_moved=written_range.start in moved_written_indices,
        )
        phrases.append(phrase)
    return phrases


def get_spoken_tokens(phrases: Iterable[AlignedPhrase]) -> list[Token]:
    """Return the spoken words of all `phrases`, in the order of the phrases."""
    return [token for phrase in phrases for token in phrase.spoken_tokens]


def get_kept_indices(phrases: Iterable[AlignedPhrase], tokens: Sequence[Token]) -> set[int]:
    """Return the word indices that `phrases` keep.

    A token in `tokens` that is only punctuation is kept if the word before it is.
    """
    kept_indices = {token.index for token in get_spoken_tokens(phrases)}
    for previous, token in pairwise(tokens):
        if not token.normalized_text and previous.index in kept_indices:
            kept_indices.add(token.index)
    return kept_indices


def count_written_words(phrases: Iterable[AlignedPhrase]) -> int:
    """Return the number of written words in `phrases`, not counting bare punctuation."""
    return sum(1 for phrase in phrases for word in phrase.written_words if normalize_word(word))


def get_aligned_spellings(phrases: Sequence[AlignedPhrase]) -> dict[int, str]:
    """Return the spellings in `phrases` that differ from the transcript, by word index.

    As in `Word.spelling`, a phrase's first spoken word gets the whole text, and the others get "".
    """
    is_punctuated = any(is_sentence_end(phrase.written_words[-1]) for phrase in phrases)
    spellings: dict[int, str] = {}
    for phrase in phrases:
        tokens = phrase.spoken_tokens
        if not tokens:
            continue
        # A text that was typed without punctuation must not strip it from the captions.
        if phrase.match_type == "exact" and not is_punctuated:
            continue
        text = join_words(phrase.written_words)
        if len(tokens) > 1 or text != tokens[0].text:
            spellings |= {token.index: "" for token in tokens}
            spellings[tokens[0].index] = text
    return spellings


def get_chinese_spellings(phrases: Iterable[AlignedPhrase]) -> dict[int, str]:
    """Return spellings in the Traditional or Simplified characters of `phrases`, by word index.

    Unlike those of `get_aligned_spellings`, they keep the transcript's punctuation.
    """
    spellings: dict[int, str] = {}
    for phrase in phrases:
        written_text = "".join(phrase.written_words)
        if phrase.match_type == "exact" and has_chinese_or_japanese(written_text):
            tokens = phrase.spoken_tokens
            texts = copy_chinese_characters(written_text, [token.text for token in tokens])
            for token, text in zip(tokens, texts, strict=True):
                if text != token.text:
                    spellings[token.index] = text
    return spellings


def merge_aligned_phrases(
    phrases: Sequence[AlignedPhrase], match_type: "MatchType"
) -> AlignedPhrase:
    """Return the adjacent `phrases` as one phrase with the given `match_type`."""
    return phrases[0]._replace(
        written_words=[word for phrase in phrases for word in phrase.written_words],
        spoken_tokens=get_spoken_tokens(phrases),
        match_type=match_type,
    )
