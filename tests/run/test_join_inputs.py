"""Tests of the files that a directory, a wildcard or a typed list stands for in --join."""

import shutil
from pathlib import Path

import pytest

from helpers.lavfi import write_lavfi_file
from helpers.timelines import export_to_path, make_plan_with_cuts
from tightcut.export.render.containers import CONTAINER_SPECS
from tightcut.media.concat import concatenate_files
from tightcut.run.join_inputs import select_join_inputs

MINUTES_BY_NAME = {
    "card/GX010041.mp4": 0,
    "card/GX020041.mp4": 0,
    "card/A001.mp4": 20,
    "card/GX010042.mp4": 30,
    "show/intro.mp4": 50,
    "show/talk.mp4": 40,
}
SHOOTING_ORDER = "GX010041 GX020041 A001 GX010042"
CARD_PATHS = sorted(name for name in MINUTES_BY_NAME if name.startswith("card"))


@pytest.fixture(scope="module")
def media_directory(tmp_path_factory):
    """Return a directory with the files of MINUTES_BY_NAME, each recorded at its minute."""
    directory = tmp_path_factory.mktemp("media")
    for index, (name, minute) in enumerate(MINUTES_BY_NAME.items()):
        (directory / name).parent.mkdir(exist_ok=True)
        graph = f"color=s=32x32:r=25:d=0.4[out0];sine={200 + 50 * index}:r=48000:d=0.4[out1]"
        time_tag = f"creation_time=2026-05-01T10:{minute:02}:00Z"
        write_lavfi_file(directory / name, graph, "-metadata", time_tag)
    return directory


@pytest.fixture(autouse=True)
def working_directory(media_directory, tmp_path, monkeypatch):
    """Run each test in a copy of `media_directory`."""
    monkeypatch.chdir(shutil.copytree(media_directory, tmp_path / "media"))


def select_stems(*arguments):
    """Return the stems of the files that `arguments` join, separated by spaces."""
    return " ".join(path.stem for path in select_join_inputs(list(map(Path, arguments))).paths)


def render_file(source_name, output_name):
    """Render the file `source_name` as `output_name`."""
    plan = make_plan_with_cuts(concatenate_files([Path(source_name)]))
    export_to_path(plan, Path(output_name))


@pytest.mark.parametrize(
    ("arguments", "expected_stems"),
    [
        (["card"], SHOOTING_ORDER),
        (["card/*.mp4"], SHOOTING_ORDER),
        (CARD_PATHS, SHOOTING_ORDER),
        (CARD_PATHS[1:], "GX010041 GX020041 GX010042"),
        (["show/intro.mp4", *CARD_PATHS, "show/talk.mp4"], f"intro {SHOOTING_ORDER} talk"),
        (["show/intro.mp4", "card"], f"intro {SHOOTING_ORDER}"),
        (["show"], "talk intro"),
        (["show/intro.mp4", "show/talk.mp4"], "intro talk"),
        (CARD_PATHS[::-1], "GX020041 GX010042 GX010041 A001"),
        (CARD_PATHS[:2], "A001 GX010041"),
    ],
)
def test_select_join_inputs_sorts_only_directories_and_wildcards(arguments, expected_stems):
    assert select_stems(*arguments) == expected_stems


@pytest.mark.parametrize("is_expanded_by_shell", [False, True])
def test_select_join_inputs_omits_sidecars_from_wildcard(is_expanded_by_shell):
    for name in ("GL010041.LRV", "GX010041.THM", "GX010041.tight.json"):
        Path("card", name).touch()
    arguments = sorted(Path("card").iterdir()) if is_expanded_by_shell else [Path("card/*")]

    paths, notes = select_join_inputs(arguments)

    assert " ".join(path.stem for path in paths) == SHOOTING_ORDER
    assert "Not joined, as they are not recordings: the .LRV, .THM, .json files." in notes


@pytest.mark.slow
@pytest.mark.parametrize("suffix", CONTAINER_SPECS)
def test_select_join_inputs_omits_renamed_render_in_any_format(suffix):
    render_file("card/A001.mp4", f"final{suffix}")
    Path(f"final{suffix}").rename(f"card/GX010043{suffix}")

    paths, notes = select_join_inputs([Path("card")])

    assert " ".join(path.stem for path in paths) == SHOOTING_ORDER
    assert f"Not joined, as tightcut rendered them: GX010043{suffix}." in notes


def test_select_join_inputs_keeps_render_that_is_typed_or_has_other_source():
    render_file("show/talk.mp4", "show/final.mp4")
    shutil.copy("show/final.mp4", "card/outro.mp4")

    assert select_stems("show/final.mp4", "show/intro.mp4", "show/talk.mp4") == "intro talk"
    assert select_stems("show/talk.mp4", "show/final.mp4") == "talk final"
    assert "outro" in select_stems("card")
