import pytest

from helpers.common import EXAMPLE_VIDEO_PATH
from helpers.speaker_data import load_file_audio


@pytest.fixture(scope="module")
def opening_samples():
    """The example's first seven seconds: "Hello and welcome back to the workshop. Um, today..."."""
    return load_file_audio(EXAMPLE_VIDEO_PATH).read_samples(0, 7)
