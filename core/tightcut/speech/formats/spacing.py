"""Restores the spacing and punctuation of timed fragments from the text that they belong to."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, groupby

from msgspec.structs import replace

from tightcut.schema.transcript import Word
from tightcut.speech.formats.repair import count_alphanumerics
from tightcut.text.words import has_southeast_asian_script, has_unspaced_script, split_words

_MAX_SKIPPED_CHARACTERS = 40  # When searching the full text for the next word.
_MAX_PUNCTUATION_LENGTH = 4
_PUNCTUATION_PATTERN = re.compile(r"[^\w\s]+")


def copy_spacing(fragments: list[Word], text: str) -> list[Word]:
    """Return `fragments` with the word boundaries of `text`, if they have the same characters.

    In Chinese and Japanese, whisperX times each character, even those of "1999" or "iPhone". These
    are merged. In Southeast Asian text, a fragment that ends a phrase gets the space after it.
    """
    chunks = text.split()
    if len(chunks) == len(fragments):
        return fragments
    compact_texts = ["".join(fragment.text.split()) for fragment in fragments]
    if "".join(compact_texts) != "".join(chunks):
        return fragments

    # All offsets count the characters other than whitespace.
    words = split_words(text)
    word_ends = list(accumulate(len(word.rstrip()) for word in words))
    phrase_ends = set(accumulate(map(len, chunks))) if has_southeast_asian_script(text) else set()
    offsets = [0, *accumulate(map(len, compact_texts))]

    def get_merge_key(index: int) -> tuple[bool, int]:
        """Return a key that the fragment at `index` shares only with those of its spaced word."""
        word_index = bisect_right(word_ends, offsets[index])
        is_in_spaced_word = (
            compact_texts[index] != ""
            and offsets[index + 1] <= word_ends[word_index]
            and not has_unspaced_script(words[word_index])
        )
        return (True, word_index) if is_in_spaced_word else (False, index)

    merged_fragments = []
    for _, group in groupby(range(len(fragments)), get_merge_key):
        indices = list(group)
        fragment = _merge_fragments([fragments[index] for index in indices])
        if offsets[indices[-1] + 1] in phrase_ends:
            fragment = replace(fragment, text=f"{fragment.text} ")
        merged_fragments.append(fragment)
    return merged_fragments


def copy_punctuation(fragments: Sequence[Word], full_text: str) -> list[Word]:
    """Return `fragments`, each with the punctuation that follows it in `full_text`.

    OpenAI's words have no punctuation, but its full text has.
    """
    punctuated_fragments = []
    offset = 0
    for fragment in fragments:
        text = fragment.text
        match_offset = full_text.find(text, offset, offset + len(text) + _MAX_SKIPPED_CHARACTERS)
        if match_offset >= 0:
            offset = match_offset + len(text)
            following_text = full_text[offset : offset + _MAX_PUNCTUATION_LENGTH]
            if match := _PUNCTUATION_PATTERN.match(following_text):
                text += match[0]
        punctuated_fragments.append(replace(fragment, text=text))
    return punctuated_fragments


def _merge_fragments(fragments: Sequence[Word]) -> Word:
    """Return one fragment with the text of `fragments`, and the times of the spoken ones."""
    timed = [part for part in fragments if part.start >= 0 and count_alphanumerics(part.text)]
    timed = timed or list(fragments)
    return replace(timed[0], text="".join(part.text for part in fragments), end=timed[-1].end)
