"""Test the alignment of a written text with the spoken words."""

from helpers.edit_cases import parse_marked_transcript
from tightcut.text.synonyms import load_synonyms
from tightcut.tighten.aligned_text import align_written_words, get_spoken_tokens
from tightcut.tighten.tokens import TokenizedTranscript


def test_align_written_words_with_duplicate_tokens_uses_each_word_once():
    text = "Pour the milk in the pan."
    transcript = TokenizedTranscript(parse_marked_transcript(text), load_synonyms())
    phrases = align_written_words(transcript, transcript.tokens * 2, text.split() * 2)
    word_indices = [token.index for token in get_spoken_tokens(phrases)]
    assert word_indices == list(range(len(transcript.tokens)))
