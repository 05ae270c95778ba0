"""Audio analysis: decoding, voice activity, levels, track selection, mixing and syncing."""
