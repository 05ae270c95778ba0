"""Runs the installed Lua script under LuaJIT, with a stub for Resolve."""

import shutil
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from lupa.luajit21 import LuaRuntime

from helpers.common import EXAMPLE_VIDEO_PATH
from helpers.timelines import export_to_path, make_plan_with_cuts, read_main_track_clips
from tightcut.cli.plugin import command
from tightcut.errors import FileReadError
from tightcut.media.footage_tracks import get_footage_frame_times
from tightcut.media.probe import probe_media
from tightcut.schema.plan import ChapterMark, SpeedChange
from tightcut.schema.plan_file import write_plan
from tightcut.schema.transcript import Flag
from tightcut.timelines.read import read_sequence
from tightcut_plugin import paths, resolve

STUB_SOURCE = Path(__file__).with_name("resolve_stub.lua").read_text("utf-8")
CUT_SPANS = [(1, 2), (4, 4.4)]
KEPT_FRAME_RANGES = [(0, 25), (50, 100), (110, 150)]  # Of six seconds at 25 frames a second.
FLAG_NOTE = 'say "]]" \\ \n 视频'
HOSTILE_FILE_NAME = "-a'$(touch b)`c` 50% 视频.mov"
# Returns an object like that of io.popen, whose lines are those of its argument.
PIPE_SOURCE = """
local text = ...
return {lines = function() return text:gmatch('[^\\n]+') end, close = tostring}
"""


class ResolveStub:
    """A Resolve project at `frame_rate` with one timeline. resolve_stub.lua reads `options`."""

    def __init__(self, frame_rate=25, **options):
        self.runtime = LuaRuntime()
        lua_options = self.runtime.table(frame_rate=frame_rate, **options)
        self.state = self.runtime.execute(STUB_SOURCE, lua_options)
        self.state.current_timeline = self.state.add_timeline("Original", True)

    @property
    def messages(self):
        """The errors that the script reported, as the names of bins."""
        return list(self.state.bin_names.values())

    @property
    def new_timelines(self):
        """The timelines that the script created."""
        return list(self.state.timelines.values())[1:]

    @property
    def frame_ranges(self):
        """The start and stop frames in the source of each item of the newest timeline."""
        items = self.new_timelines[-1]["items"].values()
        return [(item.start_frame, item.stop_frame) for item in items]

    def select_clip(self, path, rate_setting="25", frame_count=150, track_kind="video"):
        """Add the file `path` to the Media Pool, and select it."""
        clip = self.state.add_clip(str(path), rate_setting, frame_count, track_kind)
        self.state.selected_clips[1] = clip

    def patch_command(self, monkeypatch):
        """Make the script run tightcut in this process, with CUT_SPANS and no speech model."""

        def create_plan(source_path, _settings):
            source = read_sequence(source_path)[0] if source_path.suffix == ".otio" else source_path
            flags = (Flag(5, 5.2, "doubt", FLAG_NOTE),)
            return make_plan_with_cuts(source, *CUT_SPANS, flags=flags)

        def open_pipe(command_line):
            assert "plugin" in command_line
            assert command_line.isascii()
            encoded_path = command_line.split()[-2]
            output = run_plugin_command("resolve", "--from-script", encoded_path)
            return self.runtime.execute(PIPE_SOURCE, f"Transcribing\n{output}")

        monkeypatch.setattr(resolve, "load_or_create_plan", create_plan)
        self.runtime.globals().io.popen = open_pipe

    def run_script(self, script_path=None):
        """Run the installed script or `script_path`, and check that it used the API correctly."""
        self.runtime.execute((script_path or paths.get_resolve_script_path()).read_text("utf-8"))
        assert list(self.state.violations.values()) == []


@pytest.fixture(autouse=True)
def installed_script(tmp_path, monkeypatch):
    """Install the script in a temporary home directory."""
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "home")
    monkeypatch.setenv("APPDATA", str(tmp_path / "home" / "roaming"))
    run_plugin_command("install", "resolve")


def run_plugin_command(*arguments):
    """Run `tightcut plugin` with `arguments` in this process, and return its standard output."""
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


@pytest.mark.parametrize("is_end_inclusive", [False, True])
def test_script_with_selected_clip_creates_uniquely_named_timeline(
    create_recording, monkeypatch, is_end_inclusive
):
    host = ResolveStub(is_end_inclusive=is_end_inclusive)
    host.select_clip(create_recording(name=HOSTILE_FILE_NAME))
    host.patch_command(monkeypatch)

    host.run_script()
    host.run_script()

    name = f"{Path(HOSTILE_FILE_NAME).stem} (tight)"
    assert host.messages == []
    assert [timeline.name for timeline in host.new_timelines] == [name, f"{name} 2"]
    assert host.frame_ranges == KEPT_FRAME_RANGES
    assert dict(host.new_timelines[-1].markers) == {25: "No words", 90: FLAG_NOTE}
    assert host.state.current_timeline.name == f"{name} 2"


@pytest.mark.parametrize(
    ("frame_rate", "clip_rate_setting", "expected_rate_setting", "expected_frame_count"),
    [("60000/1001", "59.94", "59.94", 276), ("60", 60, "60", 276), ("15", "15", "30", 138)],
)
def test_script_in_project_of_other_format_gives_timeline_format_of_clip(
    create_recording,
    monkeypatch,
    frame_rate,
    clip_rate_setting,
    expected_rate_setting,
    expected_frame_count,
):
    host = ResolveStub(frame_rate=24)
    host.select_clip(
        create_recording(frame_rate, options=("-vf", "transpose")), clip_rate_setting, 360
    )
    host.patch_command(monkeypatch)

    host.run_script()

    (timeline,) = host.new_timelines
    assert host.messages == []
    assert timeline.frame_count == expected_frame_count
    assert dict(timeline.settings) == {
        "useCustomSettings": "1",
        "timelineFrameRate": expected_rate_setting,
        "timelineResolutionWidth": "54",
        "timelineResolutionHeight": "96",
        "colorScienceMode": "acescct",
    }


def test_script_when_resolve_refuses_frame_rate_keeps_source_frames_and_reports_it(
    create_recording, monkeypatch
):
    host = ResolveStub(frame_rate="23.976", refuses_frame_rate=True)
    host.select_clip(create_recording("30000/1001"), "29.97", 180)
    host.patch_command(monkeypatch)
    host.run_script()
    assert host.frame_ranges == [(0, 30), (60, 120), (132, 180)]
    assert sorted(host.new_timelines[0].markers) == [24, 86]
    assert "refused 29.97 fps" in host.messages[0]


def test_script_with_audio_clip_uses_frame_rate_that_resolve_assigned(
    create_recording, monkeypatch
):
    host = ResolveStub(frame_rate=24)
    host.select_clip(create_recording(None, name="talk.wav"), 24, 144, "audio")
    host.patch_command(monkeypatch)
    host.run_script()
    assert host.frame_ranges == [(0, 24), (48, 96), (106, 144)]
    assert host.new_timelines[0].settings.useCustomSettings == "0"


def test_script_without_selected_clip_tightens_current_timeline(create_recording, monkeypatch):
    def export_timeline(path):
        export_to_path(make_plan_with_cuts(create_recording(), (0, 0.4)), Path(path))
        return True

    host = ResolveStub(export=export_timeline)
    host.state.current_timeline.settings.timelineResolutionWidth = "608"
    host.select_clip("")  # A timeline in the Media Pool has no file.
    host.patch_command(monkeypatch)

    host.run_script()

    (timeline,) = host.new_timelines
    assert timeline.name == "Original (tight)"
    assert timeline.settings.timelineResolutionWidth == "608"
    assert sorted(timeline.markers) == [25, 90]
    clips = read_main_track_clips(Path(timeline.imported_path), 25)
    assert clips == [(0, 10, 25), (25, 60, 50), (75, 120, 30)]


@pytest.mark.parametrize("is_in_media_pool", [True, False])
def test_script_in_free_edition_loads_only_result_of_last_successful_command(
    create_recording, tmp_path, is_in_media_pool
):
    host = ResolveStub(is_free_edition=True)
    host.run_script()
    assert "tightcut plugin resolve FILE" in host.messages[0]
    assert host.new_timelines == []

    write_plan(make_plan_with_cuts(create_recording(), *CUT_SPANS), tmp_path / "plan.json")
    assert "Workspace > Scripts" in run_plugin_command("resolve", tmp_path / "plan.json")
    host = ResolveStub(is_free_edition=True)
    if is_in_media_pool:
        host.select_clip(create_recording())
    host.run_script()
    assert host.frame_ranges == KEPT_FRAME_RANGES
    assert len(host.state.clips) == 1

    with pytest.raises(FileReadError):
        run_plugin_command("resolve", tmp_path / "missing.json")
    host = ResolveStub(is_free_edition=True)
    host.run_script()
    assert host.new_timelines == []


def test_script_gives_chapters_another_color_than_cuts(create_recording, tmp_path):
    recording_path = create_recording(duration_s=22, options=("-s", "32x18", "-ar", "8000"))
    chapters = (ChapterMark(0, "Intro"), ChapterMark(12, "End"))
    write_plan(make_plan_with_cuts(recording_path, (1, 2), chapters=chapters), tmp_path / "a.json")
    run_plugin_command("resolve", tmp_path / "a.json")
    host = ResolveStub(is_free_edition=True)
    host.select_clip(recording_path, frame_count=550)

    host.run_script()

    assert dict(host.new_timelines[0].marker_colors) == {0: "Yellow", 25: "Blue", 275: "Yellow"}


@pytest.mark.parametrize("edition", ["Lite", "AppStore"])
def test_script_in_app_store_sandbox_reads_only_its_container(create_recording, tmp_path, edition):
    container = tmp_path / f"home/Library/Containers/com.blackmagic-design.DaVinciResolve{edition}"
    (container / "Data").mkdir(parents=True)
    assert "tightcut plugin resolve FILE" in run_plugin_command("install", "resolve")
    plan = make_plan_with_cuts(create_recording(), speed_changes=(SpeedChange(1, 3, 2),))
    write_plan(plan, tmp_path / "plan.json")
    run_plugin_command("resolve", tmp_path / "plan.json")
    shutil.rmtree(paths.get_plugin_directory("resolve"))

    for root in ("", "Blackmagic Design/DaVinci Resolve"):
        host = ResolveStub()
        support_directory = container / "Data/Library/Application Support"
        host.run_script(support_directory / root / "Fusion/Scripts/Utility/tightcut.lua")
        (timeline,) = host.new_timelines
        assert Path(timeline.imported_path) in container.rglob("*.otio")
        assert timeline.settings.timelineResolutionHeight == "54"

    run_plugin_command("remove", "resolve")
    assert not any(path.is_file() for path in container.rglob("*"))


def test_install_with_unwritable_sandbox_says_so_and_installs_elsewhere(tmp_path):
    container = tmp_path / "home/Library/Containers/com.blackmagic-design.DaVinciResolveLite"
    container.mkdir(parents=True)
    (container / "Data").touch()

    message = run_plugin_command("install", "resolve")

    assert f"Wrote {paths.get_resolve_script_path()}" in message
    assert "import an .otio" in message


def test_script_when_resolve_drops_items_reports_it_and_deletes_timeline(
    create_recording, monkeypatch
):
    host = ResolveStub(drops_items=True)
    host.select_clip(create_recording())
    host.patch_command(monkeypatch)
    host.run_script()
    assert "placed 1 of 3" in host.messages[0]
    assert host.new_timelines == []


def test_script_passes_hostile_name_to_real_command_and_shows_its_error(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONHOME", str(tmp_path))  # Resolve may set this variable.
    missing_path = tmp_path / HOSTILE_FILE_NAME
    with pytest.raises(FileNotFoundError) as error_info:  # Its text depends on the platform.
        missing_path.stat()
    host = ResolveStub()
    host.select_clip(missing_path)
    host.run_script()
    assert host.messages == [f"tightcut: Cannot read {missing_path}: {error_info.value.strerror}."]


def test_script_with_missing_python_suggests_installing_again(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "missing"))
    run_plugin_command("install", "resolve")
    host = ResolveStub()
    host.select_clip(EXAMPLE_VIDEO_PATH)
    host.run_script()
    assert "tightcut plugin install resolve" in host.messages[0]


@pytest.mark.slow
def test_script_with_real_command_tightens_example(tmp_path):
    source_path = Path(shutil.copy(EXAMPLE_VIDEO_PATH, tmp_path / HOSTILE_FILE_NAME))
    frame_rate = float(probe_media(source_path).video.frame_rate)
    frame_count = len(get_footage_frame_times(make_plan_with_cuts(source_path).footage))
    host = ResolveStub(frame_rate)
    host.select_clip(source_path, frame_rate, frame_count)

    host.run_script()

    assert host.messages == []
    assert len(host.frame_ranges) > 3
    assert 0.4 * frame_count < host.new_timelines[0].frame_count < 0.9 * frame_count
