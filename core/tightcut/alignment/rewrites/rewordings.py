"""Find rewordings: old and new tokens that correspond only by their position in a sentence.

Without evidence from spelling or meaning, the old tokens must be few, and must not be a hedge, a
false start or an aside.
"""

from collections.abc import Iterator

from tightcut.alignment.rewrites.equivalence import EquivalenceMatcher, Rewrite
from tightcut.alignment.rewrites.token_lists import MAX_SHORT_SENTENCE_TOKENS, TokenLists
from tightcut.text.words import has_unspaced_script

# A longer run of old tokens is never searched for a rewording.
_MAX_OLD_RANGE_TOKENS = 24
_MAX_HEDGE_TOKENS = 4
_MIN_ASIDE_TOKENS = 3
# The number of tokens by which a false start is recognized.
_FALSE_START_PREFIX_TOKENS = 2
_MAX_SHORT_CONNECTIVE_LETTERS = 3

# A rewording replaces at most this many old tokens per new token, plus one of the allowances.
_MAX_OLD_TOKENS_PER_NEW_TOKEN = 2
_DEFAULT_ALLOWANCE_TOKENS = 5
_LOW_CONTENT_ALLOWANCE_TOKENS = 3
_NEGATION_ALLOWANCE_TOKENS = 2


class RewordingFinder:
    """Decides which unmatched tokens of `old` are reworded by unmatched tokens of `new`."""

    def __init__(self, old: TokenLists, new: TokenLists, matcher: EquivalenceMatcher) -> None:
        self._old = old
        self._new = new
        self._matcher = matcher
        self._language = matcher.language

    def find_rewordings(self, old_gap: range, new_gap: range) -> list[Rewrite]:
        """Pair the parts of `old_gap` and `new_gap` that have the same position in a sentence."""
        if not old_gap or not new_gap:
            return []
        old_parts = self._old.split_at_sentences(old_gap)
        if old_parts is None:
            range_pairs = [(old_gap, new_gap)]
        elif new_parts := self._new.split_at_sentences(new_gap):
            range_pairs = list(zip(old_parts, new_parts, strict=True))
        else:
            sentence_end, _, sentence_start = old_parts
            range_pairs = [(sentence_start or sentence_end, new_gap)]

        rewordings = []
        for old_range, new_range in range_pairs:
            if not old_range or not new_range or len(old_range) > _MAX_OLD_RANGE_TOKENS:
                continue
            new_indices = [index for index in new_range if not self._new.is_filler[index]]
            if new_indices and (old_indices := self._select_old_tokens(old_range, new_indices)):
                rewordings.append(Rewrite(old_indices, new_indices))
        return rewordings

    def _select_old_tokens(self, old_range: range, new_indices: list[int]) -> list[int]:
        """Return the tokens of `old_range`, if any, that the tokens at `new_indices` reword."""
        old = self._old
        new = self._new
        new_tokens = new.get_texts(new_indices)
        is_new_low_content = self._language.low_content_words.issuperset(new_tokens)
        is_new_delimited = bool(
            new.is_phrase_boundary[new_indices[0]] and new.is_phrase_boundary[new_indices[-1] + 1]
        )

        phrases = []
        for phrase in self._iter_phrases(old_range):
            stripped = self._strip_hedges(phrase, is_hedge_likely=is_new_low_content)
            if stripped and not self._is_digression(stripped, old_range, is_new_delimited):
                phrases.append(stripped)
        if not phrases:
            return []

        old_indices = [index for phrase in phrases for index in phrase]
        if len(phrases) > 1 and len(old_indices) > len(new_indices) + 1:
            # Speakers correct themselves, so the last phrase is the intended one, unless the
            # phrases trail off at the end of a sentence.
            starts_sentence = old.is_sentence_start[old_range.start]
            ends_sentence = old.is_sentence_start[old_range.stop]
            old_indices = phrases[0] if ends_sentence and not starts_sentence else phrases[-1]

        old_tokens = old.get_texts(old_indices)
        if self._is_plausible_rewording(old_tokens, new_tokens, old_range, is_new_low_content):
            return old_indices
        return []

    def _is_plausible_rewording(
        self,
        old_tokens: list[str],
        new_tokens: list[str],
        old_range: range,
        is_new_low_content: bool,
    ) -> bool:
        """Return whether `new_tokens` can replace `old_tokens`, which come from `old_range`."""
        old = self._old
        language = self._language
        excess_count = len(old_tokens) - _MAX_OLD_TOKENS_PER_NEW_TOKEN * len(new_tokens)

        if self._matcher.has_negation(old_tokens) and not self._matcher.has_negation(new_tokens):
            # Only a content word can absorb a negation, as "costly" does in place of "not cheap".
            if is_new_low_content or excess_count > _NEGATION_ALLOWANCE_TOKENS:
                return False
            content_tokens = set(old_tokens) - language.low_content_words - language.negations
            # A Chinese negation may be half of a word, or a recognition error.
            return bool(content_tokens) or has_unspaced_script(old_tokens[0])

        if language.connectives.issuperset(new_tokens):
            if len(old_tokens) > len(new_tokens):
                return False
            # An article or "and" replaces only another low-content word, or "one".
            return (
                len("".join(new_tokens)) > _MAX_SHORT_CONNECTIVE_LETTERS
                or language.cardinals.get(old_tokens[0]) == 1
                or language.low_content_words.issuperset(old_tokens)
            )

        if old.is_sentence_start[old_range.start] and old.is_sentence_start[old_range.stop]:
            filler_count = old.is_filler.count(1, old_range.start, old_range.stop)
            return len(old_range) - filler_count <= MAX_SHORT_SENTENCE_TOKENS

        if is_new_low_content:
            return excess_count <= _LOW_CONTENT_ALLOWANCE_TOKENS
        return excess_count <= _DEFAULT_ALLOWANCE_TOKENS

    def _iter_phrases(self, old_range: range) -> Iterator[list[int]]:
        """Split `old_range` at punctuation, and yield the non-skippable tokens of each phrase."""
        old = self._old
        phrase = []
        for index in old_range:
            if not old.is_skippable[index]:
                phrase.append(index)
            if phrase and old.is_phrase_boundary[index + 1]:
                yield phrase
                phrase = []
        if phrase:
            yield phrase

    def _strip_hedges(self, phrase: list[int], *, is_hedge_likely: bool) -> list[int]:
        """Return the old tokens in `phrase` without hedges, such as "you know", at either end.

        A phrase of one token may be an ordinary word, such as the verb "like". It is a hedge only
        if `is_hedge_likely` or if its context shows that.
        """
        hedges = self._language.hedges
        if len(phrase) == 1:
            index = phrase[0]
            is_listed = self._old.texts[index] in hedges
            is_hedge = is_listed and (is_hedge_likely or self._has_hedge_context(index))
            return [] if is_hedge else phrase

        tokens = self._old.get_texts(phrase)
        for length in range(min(_MAX_HEDGE_TOKENS, len(phrase)), 0, -1):
            if "".join(tokens[:length]) in hedges:
                return self._strip_hedges(phrase[length:], is_hedge_likely=True)
            if "".join(tokens[-length:]) in hedges:
                return self._strip_hedges(phrase[:-length], is_hedge_likely=True)
        return phrase

    def _has_hedge_context(self, index: int) -> bool:
        """Return whether old token `index` is used as in ", like,", "was like" or "like ten"."""
        old = self._old
        if old.is_phrase_boundary[index] and old.is_phrase_boundary[index + 1]:
            return True
        if old.texts[index - 1] + old.texts[index] in self._language.contextual_hedges:
            return True
        return index + 1 < len(old.texts) and old.texts[index + 1] in self._language.cardinals

    def _is_digression(self, phrase: list[int], old_range: range, is_new_delimited: bool) -> bool:
        """Return whether `phrase`, a part of `old_range`, is a false start or an aside.

        A false start begins like the tokens after `old_range`. An aside is inside a sentence and
        between punctuation marks, while the new tokens are not (`is_new_delimited`).
        """
        old = self._old
        start = phrase[0]
        stop = phrase[-1] + 1
        has_final_punctuation = old.is_phrase_boundary[stop]

        prefix = old.get_texts(phrase[:_FALSE_START_PREFIX_TOKENS])
        # A false start of a single token must end with punctuation.
        compared_count = len(prefix) if has_final_punctuation else _FALSE_START_PREFIX_TOKENS
        if prefix == old.texts[old_range.stop : old_range.stop + compared_count]:
            return True

        if is_new_delimited or len(phrase) < _MIN_ASIDE_TOKENS:
            return False
        if old.is_sentence_start[start] or old.is_sentence_start[stop]:
            return False
        return bool(old.is_phrase_boundary[start] and has_final_punctuation)
