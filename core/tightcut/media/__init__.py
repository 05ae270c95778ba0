"""Reading of media files: stream properties, packet indexes, bitstreams and decoded frames."""
