"""Align an edited text (the new text) with the words that were spoken (the old text).

`aligner` is the entry point, and `token_alignment` runs the passes that docs/alignment.md
describes. This package works on words alone, and has no concept of media time.
"""
