"""Decide which of a reply's spellings reach the captions, and report the others."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from tightcut.support.durations import format_timestamp
from tightcut.text.glossary_matching import split_punctuation
from tightcut.text.phonetics import are_confusable_words
from tightcut.text.pinyin import has_similar_reading
from tightcut.text.words import (
    concatenate_normalized_words,
    has_chinese_or_japanese,
    join_words,
    normalize_word,
    replace_control_characters,
)
from tightcut.tighten.aligned_text import (
    RESPELLING_MATCH_TYPES,
    AlignedPhrase,
    merge_aligned_phrases,
)
from tightcut.tighten.tokens import TokenizedTranscript, get_normalized_texts

_MAX_LISTED_CORRECTIONS = 20
_MAX_LISTED_CHARACTERS = 40  # A longer text is a paraphrase, and its start identifies it.


def classify_spellings(
    transcript: TokenizedTranscript, phrases: Sequence[AlignedPhrase]
) -> Iterator[tuple[AlignedPhrase, bool]]:
    """Yield each of `phrases`, and whether it sounds like its spoken words, unlike a paraphrase.

    Adjacent inexact matches are first tested as one phrase, because they may be one corrected name.
    """
    groups = groupby(phrases, lambda phrase: phrase.match_type in ("reworded", "misheard"))
    for is_inexact, group in groups:
        adjacent_phrases = list(group)
        if is_inexact:
            merged_phrase = merge_aligned_phrases(adjacent_phrases, "misheard")
            if _is_phonetic_correction(transcript, merged_phrase):
                yield merged_phrase, True
                continue
        for phrase in adjacent_phrases:
            is_respelling = phrase.match_type in RESPELLING_MATCH_TYPES
            yield phrase, is_respelling or _is_phonetic_correction(transcript, phrase)


def describe_correction(phrase: AlignedPhrase) -> str:
    """Return the spoken and the written words of `phrase` and their time, for a list in a note."""
    spoken_words = [token.text for token in phrase.spoken_tokens]
    spoken_text, written_text = (
        replace_control_characters(split_punctuation(join_words(words))[1][:_MAX_LISTED_CHARACTERS])
        for words in (spoken_words, phrase.written_words)
    )
    timestamp = format_timestamp(phrase.spoken_tokens[0].start)
    return f'"{spoken_text}" to "{written_text}" at {timestamp}'


def format_corrections_note(descriptions: Sequence[str]) -> str:
    """Return the note that lists the refused corrections with these `descriptions`."""
    items = list(descriptions[:_MAX_LISTED_CORRECTIONS])
    if unlisted_count := len(descriptions) - len(items):
        items.append(f"and {unlisted_count:,} more")
    return (
        "These corrections are not in the captions, because they would change what was said or "
        f"do not sound like it: {', '.join(items)}. To accept one, add it to a --glossary as "
        "`heard -> correct`."
    )


def _is_phonetic_correction(transcript: TokenizedTranscript, phrase: AlignedPhrase) -> bool:
    """Return whether `phrase` respells consecutive spoken words with words that sound the same."""
    tokens = phrase.spoken_tokens
    if not tokens or any(token.index != previous.index + 1 for previous, token in pairwise(tokens)):
        return False
    spoken_words = get_normalized_texts(tokens)
    written_words = [normalize_word(word) for word in phrase.written_words]
    if transcript.language.code == "zh" and has_chinese_or_japanese("".join(written_words)):
        return _is_chinese_homophone(transcript, phrase)
    # The model has no audio, so it cannot know that a number or negation was transcribed wrongly.
    if any(map(transcript.is_number_or_negation, spoken_words + written_words)):
        return False
    if transcript.stop_words.issuperset(written_words):
        return False
    return are_confusable_words(spoken_words, written_words, transcript.language.code)


def _is_chinese_homophone(transcript: TokenizedTranscript, phrase: AlignedPhrase) -> bool:
    """Return whether each character that `phrase` changes sounds like the spoken one.

    A number cannot become another number, and a negation can be neither added nor removed.
    """
    spoken_text = "".join(get_normalized_texts(phrase.spoken_tokens))
    written_text = concatenate_normalized_words(phrase.written_words)
    if len(spoken_text) != len(written_text):
        return False
    return all(
        has_similar_reading(spoken, written)
        and transcript.negations.isdisjoint((spoken, written))
        and not all(map(transcript.is_number_or_negation, (spoken, written)))
        for spoken, written in zip(spoken_text, written_text, strict=True)
        if spoken != written
    )
