"""Applies a language tag to a transcript, including the characters that zh-TW or zh-HK implies."""

from itertools import accumulate, pairwise

from msgspec.structs import replace

from tightcut.schema.transcript import Transcript
from tightcut.text.chinese import convert_to_traditional
from tightcut.text.language_codes import TRADITIONAL_TAG_SUFFIX


def apply_language_tag(transcript: Transcript, tag: str | None) -> Transcript:
    """Return `transcript` in the language `tag`, a result of `parse_language_tag`, if there is one.

    If `tag` names Traditional Chinese, the words are converted to its characters.
    """
    if not tag:
        return transcript
    code = tag.removesuffix(TRADITIONAL_TAG_SUFFIX)
    if code == tag:
        return replace(transcript, language=code)
    # The right character depends on its neighbors, as in 头发 and 发现.
    texts = [word.text for word in transcript.words]
    converted_text = convert_to_traditional("".join(texts))
    spans = pairwise([0, *accumulate(map(len, texts))])
    words = tuple(
        replace(word, text=converted_text[start:stop])
        for word, (start, stop) in zip(transcript.words, spans, strict=True)
    )
    return replace(transcript, language=code, words=words)
