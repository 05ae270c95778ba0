"""Checks cuts by transcribing the edited audio again."""
