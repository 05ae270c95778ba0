"""Isolates the tests from the user's state, and provides the media that many of them use."""

import os
import shutil
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from helpers.barcode_video import create_barcode_video
from helpers.common import invoke_ffmpeg
from helpers.stub_segmenter import install_stub_segmenter
from helpers.timelines import ROUGH_XML_PATH
from tightcut.support.paths import get_models_directory

# "seeded" generates the same examples in every run. CI also selects "random", with a new seed.
settings.register_profile("random", deadline=None, database=None, derandomize=False)
settings.register_profile("seeded", deadline=None, database=None, derandomize=True)
settings.load_profile("seeded")

# Converting a model takes minutes, so the slow tests use the user's converted models.
USER_MODELS_DIRECTORY = get_models_directory()


@contextmanager
def isolate_user_state(home_directory, models_directory):
    """Hide the user's key, settings and cache, and put new ones in `home_directory`."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("OPENAI_", "TIGHTCUT_")):
                patch.delenv(name)
        patch.setenv("TIGHTCUT_CONFIG", str(home_directory / "config"))
        patch.setenv("TIGHTCUT_CACHE", str(home_directory / "cache"))
        patch.setenv("TIGHTCUT_MODELS", str(models_directory))
        # Otherwise each of hundreds of commands would compile its imports again.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def single_blas_thread():
    """Give BLAS one thread, as the command and `tightcut.edit` do."""
    with threadpool_limits(limits=1, user_api="blas"):
        yield


@pytest.fixture(scope="session")
def stub_models_directory(tmp_path_factory):
    """A models directory with only a stub segmenter, so that quick tests download nothing."""
    directory = tmp_path_factory.mktemp("models")
    install_stub_segmenter(directory)
    return directory


@pytest.fixture(scope="session", autouse=True)
def session_user_state(request, tmp_path_factory, stub_models_directory):
    """Isolate the fixtures that several tests use. They get the real models in a slow run."""
    is_slow_run = any(item.get_closest_marker("slow") for item in request.session.items)
    models_directory = USER_MODELS_DIRECTORY if is_slow_run else stub_models_directory
    with isolate_user_state(tmp_path_factory.mktemp("user"), models_directory):
        yield


@pytest.fixture(autouse=True)
def user_state(request, tmp_path_factory, stub_models_directory):
    """Give every test empty settings and an empty cache, and a slow test the real models."""
    is_slow = request.node.get_closest_marker("slow") is not None
    models_directory = USER_MODELS_DIRECTORY if is_slow else stub_models_directory
    with isolate_user_state(tmp_path_factory.mktemp("user"), models_directory):
        yield


@pytest.fixture(scope="session")
def barcode_video_path(tmp_path_factory):
    """Four seconds of ordinary H.264. Write renders of it to tmp_path, and not beside it."""
    return create_barcode_video(tmp_path_factory.mktemp("clip") / "clip.mp4")


@pytest.fixture(scope="session")
def create_recording(tmp_path_factory):
    """A function that returns the path of a small recording, which equal calls have in common.

    It has a test pattern at `frame_rate`, or no video if that is None, and an audio stream of
    noise for each of `channel_counts`. `options` are further output options for ffmpeg.
    """

    @cache
    def create(frame_rate="25", duration_s=6, channel_counts=(2,), name="talk.mov", options=()):
        filter_sources = []
        output_options = []
        if frame_rate:
            filter_sources.append(f"testsrc2=s=96x54:r={frame_rate}:d={duration_s}")
            output_options += ["-c:v", "libx264", "-preset", "ultrafast"]
        for stream_index, channel_count in enumerate(channel_counts):
            filter_sources.append(f"anoisesrc=d={duration_s}:r=48000:a=0.3:seed={stream_index}")
            output_options += [f"-ac:a:{stream_index}", channel_count]
        input_options = []
        for input_index, filter_source in enumerate(filter_sources):
            input_options += ["-f", "lavfi", "-i", filter_source]
            output_options += ["-map", input_index]
        path = get_directory(frame_rate, duration_s, channel_counts, options) / name
        invoke_ffmpeg(*input_options, *output_options, "-c:a", "pcm_s16le", *options, path)
        return path

    @cache
    def get_directory(*_content_parameters):
        return tmp_path_factory.mktemp("media")

    return create


@pytest.fixture
def rough_xml_path(create_recording, tmp_path):
    """A Premiere sequence in tmp_path, with its recording beside it."""
    shutil.copy(create_recording(), tmp_path / "talk.mov")
    return Path(shutil.copy(ROUGH_XML_PATH, tmp_path))
