"""General utilities for files, threads, progress and the cache, independent of video editing."""
