"""Final Cut Pro 7 XML (xmeml), which Premiere reads and writes."""
