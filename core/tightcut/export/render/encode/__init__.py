"""The full encode, which encodes every frame with the ffmpeg program. Start at `full.py`."""
