"""Cut placement: turns the deleted words of a TranscriptEdit into the timed cuts of a Plan."""
