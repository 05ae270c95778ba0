"""Text processing: words, languages, numbers, phonetics, synonyms, similarity and search.

This package works on strings alone, and has no concept of media time.
"""
