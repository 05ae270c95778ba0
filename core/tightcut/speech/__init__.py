"""Turns audio into a Transcript: recognition, word timing, diarization and transcript formats."""
