"""Readers for the transcripts and subtitles that other programs write."""
