"""The offline editor, which tightens a transcript without a chat model."""
