"""Renders a Composition as a video or audio file."""
