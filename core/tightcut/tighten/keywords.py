"""Select the words of a sentence that can indicate its topic."""

from collections.abc import Sequence

from tightcut.text.similarity import split_dictionary_words
from tightcut.text.words import has_unspaced_script, normalize_word, remove_punctuation
from tightcut.tighten.tokens import Token, TokenizedTranscript, join_token_texts

_KEYWORD_PUNCTUATION = "\"'“”«»(),.;:!?¿¡…"


def extract_keywords(
    transcript: TokenizedTranscript, sentence: Sequence[Token], min_letters: int
) -> list[str]:
    """Return the words of `sentence` that can indicate a topic, spelled as for a title.

    A word needs `min_letters`, or two characters in a script that has no spaces.
    """
    text = join_token_texts(sentence)
    if has_unspaced_script(text):
        return [
            word
            for word in map(remove_punctuation, split_dictionary_words(text))
            if len(word) > 1 and normalize_word(word) not in transcript.stop_words
        ]
    keywords = []
    for token in sentence:
        is_keyword = (
            transcript.is_informative(token)
            and len(token.normalized_text) >= min_letters
            and token.normalized_text.isalpha()
        )
        if is_keyword:
            spelling = token.text if transcript.is_proper_noun(token) else token.text.lower()
            keywords.append(spelling.strip(_KEYWORD_PUNCTUATION))
    return keywords
