"""Reading and writing of the metadata that FFmpeg drops, moves or misreads.

This covers the links and images of chapters, cue points, and the metadata inside an image.
"""
