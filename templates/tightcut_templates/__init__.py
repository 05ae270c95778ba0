"""Prompts, word lists and page templates."""
