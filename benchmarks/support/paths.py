"""The locations of the example and of the optional real data."""

from pathlib import Path

REPOSITORY_ROOT = Path(__file__).parents[2]
EXAMPLE_VIDEO_PATH = REPOSITORY_ROOT / "examples" / "talk.mp4"
EXAMPLE_TRANSCRIPT_PATH = REPOSITORY_ROOT / "examples" / "talk.words.json"
SHARED_DIRECTORY = REPOSITORY_ROOT.parent / "shared"
DATA_DIRECTORY = SHARED_DIRECTORY / "data"
