"""The typed operations that every front end calls. Nothing here depends on HTTP or a terminal."""
