"""Turns each difference between a script and the speech into a caption spelling or a flag."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from anyascii import anyascii

from tightcut.schema.edit import WordFlag
from tightcut.support.ranges import group_sorted_indices
from tightcut.text.numbers import convert_to_digits, is_number
from tightcut.text.phonetics import compute_phonetic_similarity
from tightcut.text.verbalization import is_symbol_name
from tightcut.text.words import classify_punctuation, quote_words, split_normalized_words
from tightcut.tighten.aligned_text import (
    RESPELLING_MATCH_TYPES,
    AlignedPhrase,
    get_aligned_spellings,
    get_chinese_spellings,
    get_spoken_tokens,
    merge_aligned_phrases,
)
from tightcut.tighten.offline.detector import DisfluencyResult
from tightcut.tighten.script.lines import ScriptLine
from tightcut.tighten.tokens import Token, TokenizedTranscript, get_index_range

# A longer difference corrects no transcription error: the speaker did not follow the script.
_MAX_REPLACEMENT_WORDS = 6
_MAX_INSERTION_WORDS = 3

# The match types whose written words mean what the spoken ones do.
_SAME_MEANING_MATCH_TYPES = ("contraction", "inflection", "synonym")
_MIN_MISHEARING_SIMILARITY = 0.65  # From 0 to 1.
_STILL_AUDIBLE_NOTE = (
    "The spoken words are still heard. To cut them, delete them or write [redacted]."
)

_MAX_FLAGGED_CUT_WORDS = 3
_REMOVED_FACT_NOTE = "The text lacks this, so it is cut. That may change what the sentence says."


def compare_script_to_speech(
    transcript: TokenizedTranscript, lines: Sequence[ScriptLine]
) -> tuple[dict[int, str], list[WordFlag]]:
    """Return the caption spellings for the aligned `lines`, and flags for their differences.

    The spellings are keyed by word index. A flag marks written words that were not spoken.
    """
    first_word_index = next((index for line in lines for index in line.token_indices), 0)
    collector = _DifferenceCollector(transcript, first_word_index)
    for line in lines:
        collector.add_line(line)
    flags = []
    for word_range, words in collector.unspoken_words.items():
        note = f"Here the text has {quote_words(words)}, which was not heard."
        flags.append(WordFlag(word_range, "text", note))
    for phrase in collector.unrelated_phrases:
        note = f"The text has {quote_words(phrase.written_words)} here. {_STILL_AUDIBLE_NOTE}"
        flags.append(WordFlag(get_index_range(phrase.spoken_tokens), "text", note))
    spellings = get_chinese_spellings(phrase for line in lines for phrase in line.aligned_phrases)
    return spellings | get_aligned_spellings(collector.caption_phrases), flags


def find_removed_facts(
    disfluencies: DisfluencyResult, kept_indices: set[int]
) -> Iterator[WordFlag]:
    """Yield a flag for each short cut that removes a number or a negation from a kept sentence.

    `kept_indices` are the word indices that the script keeps. Words that `disfluencies` also
    drops are ignored.
    """
    transcript = disfluencies.transcript
    kept_sentences = {transcript.tokens[index].sentence_index for index in kept_indices}
    removed_indices = (token.index for token in transcript.get_tokens_except(kept_indices))
    for cut_range in group_sorted_indices(removed_indices):
        removed_tokens = [
            token
            for token in transcript.tokens[cut_range.start : cut_range.stop]
            if token.index not in disfluencies.drops and token.sentence_index in kept_sentences
        ]
        if len(removed_tokens) > _MAX_FLAGGED_CUT_WORDS:
            continue
        if any(transcript.is_number_or_negation(token.text) for token in removed_tokens):
            yield WordFlag(get_index_range(removed_tokens), "text", _REMOVED_FACT_NOTE)


class _DifferenceCollector:
    """Sorts the phrases of a script into those for the captions and those that were not spoken.

    Attributes:
        caption_phrases: The phrases whose written form appears in the captions.
        unrelated_phrases: Those of them that neither sound nor mean like their spoken words.
        unspoken_words: The other written words, by the range of word indices to flag for them.
    """

    def __init__(self, transcript: TokenizedTranscript, first_word_index: int) -> None:
        self._transcript = transcript
        self._last_word_index = first_word_index  # Where words without any speech are flagged.
        self.caption_phrases: list[AlignedPhrase] = []
        self.unrelated_phrases: list[AlignedPhrase] = []
        self.unspoken_words: dict[range, list[str]] = {}

    def add_line(self, line: ScriptLine) -> None:
        """Add the aligned phrases of `line`, which is the next line of the script."""
        is_spoken = bool(line.token_indices)
        captions: list[AlignedPhrase] = []
        pending_insertions: list[AlignedPhrase] = []  # These join the next spoken phrase.
        for is_respelling, group in groupby(line.aligned_phrases, _is_respelling):
            phrases = list(group)
            merged = merge_aligned_phrases(phrases, "reworded")
            if not is_respelling and not (is_spoken and _is_correction(self._transcript, merged)):
                self._add_unspoken_words(merged)
            elif merged.spoken_tokens:
                self._add_unrelated_phrases(phrases)
                first_phrase, *other_phrases = phrases if is_respelling else [merged]
                if pending_insertions:
                    pending_insertions.append(first_phrase)
                    first_phrase = merge_aligned_phrases(pending_insertions, "reworded")
                    pending_insertions = []
                captions += [first_phrase, *other_phrases]
            elif captions and captions[-1].spoken_tokens[-1].index == self._last_word_index:
                captions[-1] = merge_aligned_phrases([captions[-1], merged], "reworded")
            else:
                pending_insertions = phrases if _has_written_words(merged) else []
            if merged.spoken_tokens:
                self._last_word_index = merged.spoken_tokens[-1].index

        # A line break stands for the final punctuation, so the transcript's own is kept.
        ends_exactly = bool(captions) and captions[-1].match_type == "exact"
        if ends_exactly and not classify_punctuation(line.words[-1]):
            captions.pop()
        self.caption_phrases += captions

    def _add_unrelated_phrases(self, phrases: Sequence[AlignedPhrase]) -> None:
        """Record the adjacent `phrases` as one, if it is a rewording that is unlike the speech."""
        if not _is_respelling(phrases[0]):
            candidates = [phrases]
        else:  # The aligner takes any words for the name of a symbol that stands in their place.
            candidates = [[phrase] for phrase in phrases if not _has_written_words(phrase)]
        for candidate in candidates:
            if _is_unrelated_replacement(self._transcript, candidate):
                self.unrelated_phrases.append(merge_aligned_phrases(candidate, "reworded"))

    def _add_unspoken_words(self, phrase: AlignedPhrase) -> None:
        """Record the written words of `phrase` at its spoken words, or else at the last word."""
        if not _has_written_words(phrase):
            return
        word_indices = [token.index for token in phrase.spoken_tokens] or [self._last_word_index]
        word_range = range(min(word_indices), max(word_indices) + 1)
        self.unspoken_words.setdefault(word_range, []).extend(phrase.written_words)


def _is_respelling(phrase: AlignedPhrase) -> bool:
    return phrase.match_type in RESPELLING_MATCH_TYPES


def _has_written_words(phrase: AlignedPhrase) -> bool:
    """Return whether the written form of `phrase` is more than punctuation."""
    return bool(split_normalized_words(" ".join(phrase.written_words)))


def _is_correction(transcript: TokenizedTranscript, phrase: AlignedPhrase) -> bool:
    """Return whether `phrase` may correct a transcription error.

    It must be short, keep the spoken order, and change no number or negation.
    """
    max_word_count = _MAX_REPLACEMENT_WORDS if phrase.spoken_tokens else _MAX_INSERTION_WORDS
    if len(phrase.written_words) > max_word_count:
        return False
    word_indices = [token.index for token in phrase.spoken_tokens]
    if word_indices != sorted(word_indices):
        return False
    spoken_facts = _extract_facts(transcript, [token.text for token in phrase.spoken_tokens])
    return spoken_facts == _extract_facts(transcript, phrase.written_words)


def _is_unrelated_replacement(
    transcript: TokenizedTranscript, phrases: Sequence[AlignedPhrase]
) -> bool:
    """Return whether the adjacent `phrases` neither sound nor mean like their spoken words.

    A pseudonym is such a replacement. Function words and the names of symbols do not count.
    """
    rewordings = [p for p in phrases if p.match_type not in _SAME_MEANING_MATCH_TYPES]
    written_words = [word for phrase in rewordings for word in phrase.written_words]
    paraphrases = transcript.language.canonical_paraphrases
    meanings = {paraphrases.get(w, w) for w in split_normalized_words(" ".join(written_words))}
    spoken_tokens = [
        token
        for token in get_spoken_tokens(rewordings)
        if not is_symbol_name(token.normalized_text)
    ]
    if all(
        paraphrases.get(token.normalized_text, token.normalized_text) in meanings
        for token in spoken_tokens
        if transcript.is_informative(token) or _is_name(transcript, token)
    ):
        return False
    # The transliteration makes homophones in other scripts similar too.
    similarity = compute_phonetic_similarity(
        [anyascii(token.text) for token in spoken_tokens], list(map(anyascii, written_words))
    )
    return similarity.phonetic_score < _MIN_MISHEARING_SIMILARITY


def _is_name(transcript: TokenizedTranscript, token: Token) -> bool:
    """Return whether `token` is capitalized inside a sentence, as the name "Will" is."""
    is_capitalized = token.text[:1].isupper() and token.text[1:2].islower()
    return is_capitalized and token.index > 0 and not transcript.tokens[token.index - 1].punctuation


def _extract_facts(transcript: TokenizedTranscript, words: Sequence[str]) -> tuple[int, str]:
    """Return the number of negations in `words`, and the digits of the numbers in them."""
    normalized_words = split_normalized_words(" ".join(words).replace("-", " "))
    negation_count = sum(word in transcript.negations for word in normalized_words)
    numbers = [word for word in normalized_words if is_number(word, transcript.language)]
    digits = convert_to_digits(numbers, transcript.language) if numbers else ""
    return negation_count, digits
