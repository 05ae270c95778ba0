"""The tokenized transcript: each word's normalized text, punctuation, sentence and speaker turn."""

import math
from bisect import bisect_left
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import groupby

from tightcut.schema.transcript import Transcript, find_sentence_ranges
from tightcut.text.language import PhraseKind, resolve_language
from tightcut.text.numbers import is_number
from tightcut.text.stutter_words import StutterWords, guess_stutter_words, load_stutter_words
from tightcut.text.synonyms import Synonyms
from tightcut.text.words import PunctuationKind, classify_punctuation, join_words, normalize_word

LONG_PAUSE_S = 0.8  # Ends a sentence in a transcript that has no punctuation.
MAX_WORDS_PER_SENTENCE_END = 60  # A transcript with fewer sentence ends counts as unpunctuated.

_RESUMPTION_WINDOW_WORDS = 3  # How far after a word fragment the complete word may follow.
_QUESTION_AND_EXCLAMATION_MARKS = frozenset("?!？！")
_CODE_POINT_COUNT = 0x110000


@dataclass(slots=True)
class Token:
    """One word of a transcript.

    Attributes:
        index: The word's index in the transcript, which is called its word index.
        text: The word as transcribed, with its punctuation.
        normalized_text: The word without case, accents or punctuation. It may be empty.
        punctuation: The kind of punctuation after the word. A period after a word that cannot
            end a sentence, such as "the", counts as "trail".
        start: The start time in seconds.
        end: The end time in seconds.
        sentence_index: The index of the word's sentence.
        turn_index: The number of speaker changes before the word.
    """

    index: int
    text: str
    normalized_text: str
    punctuation: PunctuationKind
    start: float
    end: float
    sentence_index: int
    turn_index: int


class TokenizedTranscript:
    """A transcript's tokens, with the language-dependent queries that all editors use.

    Attributes:
        words: The transcript's words.
        normalized_words: The normalized text of each word.
        tokens: The token of each word.
        language: The transcript's language, which is guessed if the transcript names none.
        stop_words: The normalized function words and fillers. Negations are not among them.
        is_punctuated: Whether punctuation, rather than pauses, marks the sentence ends.
    """

    def __init__(self, transcript: Transcript, synonyms: Synonyms) -> None:
        self.words = transcript.words
        self.synonyms = synonyms
        normalized_by_text = {text: normalize_word(text) for text in {w.text for w in self.words}}
        self.normalized_words = [normalized_by_text[word.text] for word in self.words]

        language = resolve_language(transcript.language, self.normalized_words)
        self.language = language
        self._is_language_guessed = not transcript.language
        self.fillers = language.fillers
        self.negations = language.negations
        self.stop_words = {"", *language.stop_words, *language.parts_of_speech, *self.fillers}
        self.stop_words -= self.negations
        self._is_number = cache(partial(is_number, language=language))
        self._lowercase_words = {
            normalized_text
            for text, normalized_text in normalized_by_text.items()
            if text.islower() and not text.endswith("-")
        }

        punctuation_kinds = self._classify_all_punctuation(normalized_by_text)
        self.is_punctuated = _is_punctuated(punctuation_kinds)
        self.tokens = self._create_tokens(punctuation_kinds)

    @cached_property
    def pause_scores(self) -> list[float]:
        """The pause before each word, as a fraction of LONG_PAUSE_S that is clamped to 0 to 1."""
        previous_ends_s = [0.0, *(token.end for token in self.tokens)]
        return [
            min(1, max(0, (token.start - previous_ends_s[token.index]) / LONG_PAUSE_S))
            for token in self.tokens
        ]

    @cached_property
    def stutter_words(self) -> StutterWords:
        """The words that are a stutter when doubled, if the language lists no function words."""
        if self._is_language_guessed:
            return guess_stutter_words([word.text for word in self.words], self.language)
        return load_stutter_words(self.language.code)

    def get_tokens_except(self, word_indices: Container[int]) -> list[Token]:
        """Return the tokens whose word index is not in `word_indices`."""
        return [token for token in self.tokens if token.index not in word_indices]

    def get_speaker(self, token: Token) -> str | None:
        """Return the speaker label of `token`, or None if it has none."""
        return self.words[token.index].speaker

    def get_word_class(self, token: Token) -> str | None:
        """Return the class of the function word `token`, such as "pronouns", or else None."""
        return self.language.parts_of_speech.get(token.normalized_text)

    def is_content_word(self, token: Token) -> bool:
        """Return whether `token` is neither a stop word nor a word fragment."""
        return token.normalized_text not in self.stop_words and token.punctuation != "broken"

    def is_informative(self, token: Token) -> bool:
        """Return whether `token` is a content word that a second take would not omit.

        Negations are excluded, because callers compare them separately.
        """
        return (
            self.is_content_word(token)
            and token.normalized_text not in self.language.optional_modifiers
            and token.normalized_text not in self.negations
        )

    def count_content_words(self, tokens: Iterable[Token]) -> int:
        """Return the number of content words among `tokens`."""
        return sum(map(self.is_content_word, tokens))

    def is_number(self, token: Token) -> bool:
        """Return whether `token` is a number, in digits or spelled out."""
        return self._is_number(token.text)

    def is_number_or_negation(self, word: str) -> bool:
        """Return whether `word` is a number or a negation, which no rewording may change."""
        return normalize_word(word) in self.negations or self._is_number(word)

    def is_alphanumeric_sequence(self, tokens: Sequence[Token]) -> bool:
        """Return whether `tokens` are numbers and single letters, apart from conjunctions.

        Counts, codes, spellings and chord progressions are such sequences. Repeats in them are
        intentional.
        """
        items = [
            token
            for token in tokens
            if self.is_number(token)
            or (len(token.normalized_text) == 1 and token.normalized_text.isascii())
        ]
        if len(items) < 2 or 2 * len(items) < len(tokens):
            return False
        # Letters such as "a" and "I" are also ordinary words, so they prove nothing.
        distinct_items = {token.normalized_text for token in items} - self.stop_words
        min_distinct_count = 2 if len(items) == 2 else 1
        if len(distinct_items) < min_distinct_count:
            return False
        other_tokens = (token for token in tokens if token not in items)
        return all(self.get_word_class(token) == "conjunctions" for token in other_tokens)

    def is_proper_noun(self, token: Token) -> bool:
        """Return whether `token` is capitalized in mid-sentence, and is not a common word."""
        return (
            token.text[:1].isupper()
            and not self._is_common_word(token.normalized_text)
            and not self.is_sentence_start(token)
        )

    def is_sentence_start(self, token: Token) -> bool:
        """Return whether a sentence starts at `token`.

        After an unfinished sentence, a capital letter may be the only evidence.
        """
        if token.index == 0:
            return True
        previous_token = self.tokens[token.index - 1]
        if previous_token.sentence_index != token.sentence_index:
            return True
        if previous_token.punctuation in ("trail", "broken") and token.text[:1].isupper():
            return True
        return (
            _is_capitalized(token.text)
            and self._is_common_word(token.normalized_text)
            and not self._is_in_title(token)
        )

    def has_hesitation_between(self, before: Token, after: Token) -> bool:
        """Return whether `before` trails off, or dropped words lie between it and `after`."""
        return after.index > before.index + 1 or before.punctuation == "trail"

    def find_phrase_ranges(self, kind: PhraseKind, tokens: Sequence[Token]) -> list[range]:
        """Return the index ranges in `tokens` of the language's phrases of the given `kind`."""
        # One space precedes each token, so counting spaces converts an offset to an index.
        text = f" {' '.join(get_normalized_texts(tokens))} "
        phrase_ranges = []
        start_index = 0
        previous_offset = 0
        for match in self.language.get_phrase_pattern(kind).finditer(text):
            start_index += text.count(" ", previous_offset, match.start())
            previous_offset = match.start()
            phrase_ranges.append(range(start_index, start_index + match[0].count(" ")))
        return phrase_ranges

    def find_phrase_indices(self, kind: PhraseKind, tokens: Sequence[Token]) -> set[int]:
        """Return the indices in `tokens` of all words in phrases of the given `kind`."""
        return {index for phrase in self.find_phrase_ranges(kind, tokens) for index in phrase}

    def _is_common_word(self, normalized_text: str) -> bool:
        """Return whether `normalized_text` is a stop word or occurs somewhere in lowercase."""
        return normalized_text in self.stop_words or normalized_text in self._lowercase_words

    def _is_in_title(self, token: Token) -> bool:
        """Return whether `token` adjoins a capitalized word, as both words of "The Read" do."""
        previous_token = self.tokens[token.index - 1]
        if (
            not previous_token.punctuation
            and _is_capitalized(previous_token.text)
            and token.normalized_text not in self.stop_words
        ):
            return True
        if token.punctuation or token.index + 1 == len(self.tokens):
            return False
        return _is_capitalized(self.tokens[token.index + 1].text)

    def _classify_all_punctuation(
        self, normalized_by_text: Mapping[str, str]
    ) -> list[PunctuationKind]:
        """Return the kind of punctuation after each word of the transcript."""
        kind_by_text = {
            text: self._classify_punctuation(text, normalized_text)
            for text, normalized_text in normalized_by_text.items()
        }
        kinds = [kind_by_text[word.text] for word in self.words]
        for word_index in range(len(kinds) - 1):
            if kinds[word_index] == "broken" and self._is_complete_word(word_index):
                kinds[word_index] = "trail"
        return kinds

    def _classify_punctuation(self, text: str, normalized_text: str) -> PunctuationKind:
        """Return the kind of punctuation after the word `text`, regardless of its context."""
        kind = classify_punctuation(text)
        if (
            kind == "stop"
            and normalized_text in self.language.non_final_words
            and _QUESTION_AND_EXCLAMATION_MARKS.isdisjoint(text)
        ):
            return "trail"
        if kind == "broken" and not normalized_text:
            return ""
        return kind

    def _is_complete_word(self, word_index: int) -> bool:
        """Return whether the hyphen after the word at `word_index` interrupts only the sentence.

        In "I went with him- Right.", "him" is a complete word and not a fragment.
        """
        word = self.normalized_words[word_index]
        if len(word) <= 1 or not self._is_common_word(word):
            return False
        next_index = word_index + 1
        if not self.words[next_index].text[:1].isupper():
            return False
        next_words = self.normalized_words[next_index : next_index + _RESUMPTION_WINDOW_WORDS]
        return not any(next_word.startswith(word) for next_word in next_words)

    def _create_tokens(self, punctuation_kinds: Sequence[PunctuationKind]) -> list[Token]:
        """Return the token of each word, given the `punctuation_kinds` of all words."""
        words = self.words
        min_pause_s = math.inf if self.is_punctuated else LONG_PAUSE_S
        sentence_ends = [kind == "stop" for kind in punctuation_kinds]
        sentence_ranges = find_sentence_ranges(words, min_pause_s, sentence_ends)
        tokens = []
        turn_index = 0
        for sentence_index, sentence_range in enumerate(sentence_ranges):
            for index in sentence_range:
                word = words[index]
                if index > 0 and word.speaker != words[index - 1].speaker:
                    turn_index += 1
                token = Token(
                    index,
                    word.text,
                    self.normalized_words[index],
                    punctuation_kinds[index],
                    word.start,
                    word.end,
                    sentence_index,
                    turn_index,
                )
                tokens.append(token)
        return tokens


def encode_as_symbols(words: Iterable[str]) -> str:
    """Return a string with one character for each of `words`; equal words get equal characters.

    String searches and regular expressions can then find repeated phrases.
    """
    word_list = list(words)
    vocabulary = dict.fromkeys(word_list)
    symbols = {word: chr(index % _CODE_POINT_COUNT) for index, word in enumerate(vocabulary)}
    return "".join(map(symbols.__getitem__, word_list))


def get_normalized_texts(tokens: Iterable[Token]) -> list[str]:
    """Return the normalized text of each of `tokens`."""
    return [token.normalized_text for token in tokens]


def group_by_sentence(tokens: Iterable[Token]) -> list[list[Token]]:
    """Split `tokens` into lists of consecutive tokens that belong to one sentence."""
    return [list(group) for _, group in groupby(tokens, lambda token: token.sentence_index)]


def join_token_texts(tokens: Iterable[Token]) -> str:
    """Return `tokens` as running text, with one paragraph for each speaker turn."""
    turns = groupby(tokens, lambda token: token.turn_index)
    return "\n\n".join(join_words(token.text for token in turn) for _, turn in turns)


def bisect_tokens(tokens: Sequence[Token], word_index: int) -> int:
    """Return the index in the sorted `tokens` at which `word_index` is, or would be inserted."""
    return bisect_left(tokens, word_index, key=lambda token: token.index)


def get_index_range(tokens: Sequence[Token]) -> range:
    """Return the range of word indices from the first to the last of the non-empty `tokens`."""
    return range(tokens[0].index, tokens[-1].index + 1)


def _is_punctuated(punctuation_kinds: Sequence[PunctuationKind]) -> bool:
    """Return whether `punctuation_kinds` has frequent sentence ends, or ends with one."""
    if not punctuation_kinds:
        return False
    min_count = len(punctuation_kinds) // MAX_WORDS_PER_SENTENCE_END + 1
    return punctuation_kinds.count("stop") >= min_count or punctuation_kinds[-1] == "stop"


def _is_capitalized(text: str) -> bool:
    """Return whether `text` starts with an uppercase and then a lowercase letter.

    This excludes "I" and "I'm", whose capital letter is no evidence of a sentence start.
    """
    return text[:1].isupper() and text[1:2].islower()
