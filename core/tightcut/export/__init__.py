"""From a Plan to files: one writer a format."""
