"""--media finds each source of a plan by its fingerprint, and never substitutes another."""

import shutil
from contextlib import closing

import pytest
from msgspec.structs import replace

import tightcut as api
from helpers.common import invoke_ffmpeg, run_tightcut
from helpers.lavfi import write_lavfi_file
from tightcut.errors import MediaMismatchError, MissingMediaError
from tightcut.media.concat import concatenate_files
from tightcut.run.relink import relink_plan
from tightcut.schema.footage import Clip, MixInput, Source, Track
from tightcut.schema.plan import Plan
from tightcut.schema.plan_file import read_plan, write_plan
from tightcut.service.session import ReviewSession

SOURCE_NAMES = ["video/a.mp4", "video/b.mp4", "video/c.mp4", "audio/mic.wav"]


@pytest.fixture(scope="module")
def media_directory(tmp_path_factory):
    """Return a directory with SOURCE_NAMES, and with re-encoded copies of three in `copies`."""
    directory = tmp_path_factory.mktemp("media")
    for name in ("video", "audio", "copies"):
        (directory / name).mkdir()
    for name, color, duration_s in (("a", "red", 2), ("b", "blue", 2), ("c", "green", 5)):
        graph = f"color={color}:s=32x18:r=5:d={duration_s}[out0];sine=r=8000:d={duration_s}[out1]"
        write_lavfi_file(directory / "video" / f"{name}.mp4", graph)
    write_lavfi_file(directory / "audio/mic.wav", "sine=r=8000:d=9")
    for name, copy_name in zip(SOURCE_NAMES[1:], ("b.mov", "c.mov", "mic.flac"), strict=True):
        invoke_ffmpeg("-i", directory / name, directory / "copies" / copy_name)
    return directory


@pytest.fixture
def plan(media_directory, tmp_path):
    """Return a plan of three joined files and a microphone, which are in `tmp_path`/old."""
    directory = shutil.copytree(media_directory, tmp_path / "old")
    *video_paths, microphone_path = (directory / name for name in SOURCE_NAMES)
    footage = concatenate_files(video_paths)
    footage = replace(
        footage,
        sources=(*footage.sources, Source.from_path(microphone_path)),
        tracks=(Track("audio", (Clip(3, 0, 0, 9),)),),
        mix_inputs=(MixInput(3),),
    )
    return Plan(footage=footage)


@pytest.fixture
def new_directory(plan, tmp_path):
    """Move the media of `plan`, and return their new directory."""
    return (tmp_path / "old").rename(tmp_path / "new")


@pytest.mark.parametrize("name", [*SOURCE_NAMES, "."])
def test_relink_plan_finds_all_sources_from_any_one(plan, new_directory, name):
    footage = relink_plan(plan, [new_directory / name]).footage

    assert footage.input_paths == [new_directory / name for name in SOURCE_NAMES]


def test_relink_plan_finds_renamed_sources_whose_names_are_swapped(plan, new_directory):
    new_paths = [new_directory / name for name in ("b.mp4", "a.mp4", "x.mp4", "voice.wav")]
    for name, path in zip(SOURCE_NAMES, new_paths, strict=True):
        (new_directory / name).rename(path)

    assert relink_plan(plan, [new_paths[2]]).footage.input_paths == new_paths


def test_relink_plan_with_copy_of_later_part_replaces_only_that(plan, tmp_path):
    expected_paths = plan.footage.input_paths
    expected_paths[1] = shutil.copy(expected_paths[1], tmp_path / "a.mp4")

    assert relink_plan(plan, [expected_paths[1]]).footage.input_paths == expected_paths


@pytest.mark.parametrize("is_original_deleted", [False, True])
@pytest.mark.parametrize(
    ("copy_name", "new_name", "source_index"),
    [("b.mov", "b graded.mov", 1), ("c.mov", "graded.mov", 2), ("mic.flac", "clean.flac", 3)],
)
def test_relink_plan_with_new_version_replaces_source_that_it_fits(
    plan, tmp_path, copy_name, new_name, source_index, is_original_deleted
):
    expected_paths = plan.footage.input_paths
    if is_original_deleted:
        expected_paths[source_index].unlink()
    new_path = (tmp_path / "old/copies" / copy_name).rename(tmp_path / new_name)
    expected_paths[source_index] = new_path

    assert relink_plan(plan, [new_path]).footage.input_paths == expected_paths


def test_relink_plan_with_version_that_fits_two_sources_raises_media_mismatch(plan, new_directory):
    path = (new_directory / "copies/b.mov").rename(new_directory / "graded.mov")

    with pytest.raises(MediaMismatchError, match=r"a\.mp4 or b\.mp4"):
        relink_plan(plan, [path])


def test_relink_plan_with_other_part_under_name_of_first_raises_media_mismatch(plan, tmp_path):
    path = (tmp_path / "old/copies/c.mov").rename(tmp_path / "a.mp4")

    with pytest.raises(MediaMismatchError, match="lacks the kind or the length"):
        relink_plan(plan, [path])


def test_relink_plan_with_unrelated_file_raises_media_mismatch(plan, tmp_path):
    with pytest.raises(MediaMismatchError, match="none of this plan's 4 files"):
        relink_plan(plan, [write_lavfi_file(tmp_path / "short.wav", "sine=r=8000:d=1")])


@pytest.mark.parametrize("output_name", ["out.mp4", "out.wav", "out.otio", "out.srt"])
def test_save_with_moved_media_raises_missing_media(plan, new_directory, output_name):
    with pytest.raises(MissingMediaError, match=r"a\.mp4, is missing\. Relink it with --media"):
        api.save(plan, new_directory / output_name)


def test_save_with_media_renders_moved_plan(plan, new_directory):
    api.save(plan, new_directory / "out.wav", media=new_directory / "audio/mic.wav")

    assert (new_directory / "out.wav").is_file()


def test_review_with_media_saves_all_new_paths(plan, new_directory, tmp_path):
    write_plan(plan, tmp_path / "plan.json")

    with closing(
        ReviewSession(tmp_path / "plan.json", media_paths=[new_directory / "video/b.mp4"])
    ):
        paths = read_plan(tmp_path / "plan.json").footage.input_paths

    assert paths == [new_directory / name for name in SOURCE_NAMES]


@pytest.mark.slow
def test_export_accepts_media_for_each_directory(plan, new_directory, tmp_path):
    write_plan(plan, tmp_path / "plan.json")
    (new_directory / "audio").rename(tmp_path / "elsewhere")
    arguments = ["export", "plan.json", "-o", "cut.edl", "--media", "new/video/c.mp4"]

    assert "mic.wav, is missing" in run_tightcut(*arguments, cwd=tmp_path).stderr
    assert run_tightcut(*arguments, "--media", "elsewhere", cwd=tmp_path).returncode == 0
