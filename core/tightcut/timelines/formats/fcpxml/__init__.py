"""Final Cut Pro XML (FCPXML)."""
