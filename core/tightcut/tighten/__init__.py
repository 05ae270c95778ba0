"""The tightening stage, which turns a Transcript into a TranscriptEdit: the words to remove."""
