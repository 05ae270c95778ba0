"""Determines who speaks, from the microphones or from the voices."""
