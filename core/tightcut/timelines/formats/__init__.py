"""Readers and writers of the timeline formats: OTIO, FCPXML, xmeml, EDL and MLT."""
