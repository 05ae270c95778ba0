"""Find the spoken tokens that the new text rewrites, which are kept without an exact match."""
