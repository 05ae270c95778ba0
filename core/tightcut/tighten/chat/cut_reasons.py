"""Give each passage that a model deletes a reason, which tells a mistake from an optional cut."""

from collections.abc import Sequence
from typing import NamedTuple

from tightcut.schema.edit import CutReason
from tightcut.tighten.retakes.text_matcher import TextMatcher
from tightcut.tighten.tokens import Token, TokenizedTranscript, bisect_tokens, get_normalized_texts

MIN_CONTENT_WORDS = 4  # A passage with this many informative words says something of its own.
MAX_SHORT_PASSAGE_WORDS = 2

_MIN_TAKE_SEARCH_RADIUS_WORDS = 30
_MAX_EMPTY_PHRASE_WORDS = 4
_RESUMPTION_WORDS = 3  # How far after a false start the speaker may return to its words.
_MAX_FRAGMENT_LETTERS = 2


class PassageClass(NamedTuple):
    """The reason for a cut, and whether it removes content that no nearby speech repeats."""

    reason: CutReason
    is_content: bool = False


class PassageClassifier:
    """Classifies deleted passages of `transcript`. Only an optional cut is "tightened"."""

    def __init__(self, transcript: TokenizedTranscript) -> None:
        self._transcript = transcript
        self._matcher = TextMatcher(transcript, transcript.tokens)
        self._empty_phrases = transcript.language.hedges | transcript.language.optional_modifiers

    def has_content(self, tokens: Sequence[Token]) -> bool:
        """Return whether `tokens` have at least MIN_CONTENT_WORDS distinct informative words."""
        return len(self._matcher.get_informative_symbols(tokens)) >= MIN_CONTENT_WORDS

    def classify_passage(
        self, tokens: Sequence[Token], kept_tokens: Sequence[Token]
    ) -> PassageClass:
        """Return the class of the deleted `tokens`, given all `kept_tokens` of the transcript."""
        if self.is_empty_phrase(tokens):
            return PassageClass("tightened")
        position = bisect_tokens(kept_tokens, tokens[-1].index)
        radius = _MIN_TAKE_SEARCH_RADIUS_WORDS + 2 * len(tokens)
        nearby_tokens = kept_tokens[max(0, position - radius) : position + radius]
        content_words = self._matcher.get_informative_symbols(tokens)
        lost_words = content_words - self._matcher.get_informative_symbols(nearby_tokens)
        if 2 * len(lost_words) < len(content_words) and len(tokens) > MAX_SHORT_PASSAGE_WORDS:
            return PassageClass("retake")
        if len(lost_words) >= MIN_CONTENT_WORDS:
            return PassageClass("tightened", is_content=True)

        previous_tokens = kept_tokens[max(0, position - 1) : position]
        next_tokens = kept_tokens[position : position + len(tokens) + _RESUMPTION_WORDS]
        if get_normalized_texts(tokens) == get_normalized_texts(next_tokens[: len(tokens)]):
            return PassageClass("stutter")
        is_false_start = self._is_false_start(tokens, [*previous_tokens, *next_tokens])
        return PassageClass("restart" if is_false_start else "tightened")

    def is_empty_phrase(self, tokens: Sequence[Token]) -> bool:
        """Return whether `tokens` consist of phrases such as "kind of", "like" and "really"."""
        words = get_normalized_texts(tokens)
        phrase_stops = {0}
        for stop in range(1, len(words) + 1):
            starts = phrase_stops.intersection(range(stop - _MAX_EMPTY_PHRASE_WORDS, stop))
            if any("".join(words[start:stop]) in self._empty_phrases for start in starts):
                phrase_stops.add(stop)
        return len(words) in phrase_stops

    def _is_false_start(self, tokens: Sequence[Token], adjacent_tokens: Sequence[Token]) -> bool:
        """Return whether the speaker gave up `tokens`, judging also by the kept `adjacent_tokens`.

        That is so if they are only function words, break off, or are taken up again.
        """
        transcript = self._transcript
        last_token = tokens[-1]
        if not any(map(transcript.is_informative, tokens)):
            return True
        if last_token.punctuation in ("broken", "trail"):
            return True
        last_word = last_token.normalized_text
        if not last_token.punctuation and last_token.index + 1 < len(transcript.tokens):
            next_token = transcript.tokens[last_token.index + 1]
            is_fragment = last_word.isascii() and len(last_word) <= _MAX_FRAGMENT_LETTERS
            is_hesitation = next_token not in adjacent_tokens  # It is a filler or a stutter.
            if is_fragment or is_hesitation or transcript.pause_scores[next_token.index] == 1:
                return True
        # A restart may extend a word on either side, as "AI-assisted" does "assisted".
        edge_words = tuple(filter(None, (tokens[0].normalized_text, last_word)))
        return any(
            word.startswith(edge_words) or word.endswith(edge_words)
            for word in get_normalized_texts(adjacent_tokens)
        )
