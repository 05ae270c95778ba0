"""Fits the times of a transcript's words to the audio."""
