"""Captions and plain text of the words that an edit keeps."""
