"""Implements --text, which edits a recording to match a script.

The script is a transcript that the user has edited, or a text written before the recording.
"""
