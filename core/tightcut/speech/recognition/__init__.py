"""Speech recognition with Parakeet and Whisper."""
