"""The inputs, settings and summary of a run."""
