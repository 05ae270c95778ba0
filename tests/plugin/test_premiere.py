"""Runs the packaged panel under Node, with stubs for Premiere and with the real watcher."""

import json
import os
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path
from zipfile import ZipFile

import pytest
from lxml import html

from helpers.common import EXAMPLE_VIDEO_PATH, require_program, wait_until
from helpers.timelines import (
    export_to_path,
    make_plan_with_cuts,
    read_main_track_clips,
    read_xml_root,
)
from tightcut.errors import BusyError
from tightcut.media.probe import probe_media
from tightcut.support import progress
from tightcut.timelines.read import read_sequence
from tightcut_plugin import installer, paths, watcher

STUB_SCRIPT_PATH = Path(__file__).with_name("premiere_stub.js")
PANEL_TIMEOUT_S = 280


@pytest.fixture
def panel_directory(tmp_path, monkeypatch):
    """The files of the installed panel, unpacked."""
    monkeypatch.setattr(paths, "find_adobe_installer", lambda: None)
    installer.install_premiere_panel()
    with ZipFile(paths.get_plugin_directory("premiere") / "tightcut.ccx") as package:
        package.extractall(tmp_path / "panel")
    return tmp_path / "panel"


@pytest.fixture
def job_directory(monkeypatch):
    """The directory of a watcher that runs in this process, and makes one fixed cut."""
    directory = paths.get_plugin_directory("premiere")
    read_request = watcher._read_request

    def read_request_or_interrupt(job_path):
        if job_path.stem == "interrupt":
            raise KeyboardInterrupt
        return read_request(job_path)

    def watch_until_interrupt():
        with suppress(KeyboardInterrupt):
            watcher.watch_job_directory(directory)

    monkeypatch.setattr(watcher, "load_or_create_plan", create_plan_without_model)
    monkeypatch.setattr(watcher, "_read_request", read_request_or_interrupt)
    monkeypatch.setattr(watcher, "_POLL_INTERVAL_S", 0.02)
    thread = threading.Thread(target=watch_until_interrupt, daemon=True)
    thread.start()
    wait_until((directory / "watcher.json").exists)
    yield directory
    (directory / "interrupt.job").touch()
    thread.join()
    assert not (directory / "watcher.json").exists()


def create_plan_without_model(source_path, _settings):
    """Return a plan that cuts 1 to 2 s of `source_path`. For long.mov, that takes 40 s."""
    source = read_sequence(source_path)[0] if source_path.suffix == ".xml" else source_path
    plan = make_plan_with_cuts(source, (1, 2), notes=("A note.",))
    step_count = 2000 if source_path.name == "long.mov" else 1
    with progress.track_stage("Transcribing", step_count) as report_progress:
        for _ in range(step_count):
            time.sleep(0.02)
            report_progress(1)
    return plan


def click_button(panel_directory, button, **scenario):
    """Click `button` of the panel in the `scenario` of premiere_stub.js, and return the outcome."""
    scenario_json = json.dumps({"button": button, **scenario}, default=str)
    command = [require_program("node"), STUB_SCRIPT_PATH, panel_directory, scenario_json]
    result = subprocess.run(command, capture_output=True, timeout=PANEL_TIMEOUT_S, check=True)
    outcome = json.loads(result.stdout)
    assert outcome["isReady"]
    return outcome


def wait_for_reply(job_directory, job_id):
    """Return the watcher's reply to the job `job_id` in `job_directory`."""
    reply_path = job_directory / f"{job_id}.done"
    wait_until(reply_path.exists)
    return json.loads(reply_path.read_bytes())


@pytest.mark.usefixtures("job_directory")
def test_clip_button_with_project_selection_opens_new_sequence(panel_directory, create_recording):
    selection = ["bin", create_recording(name="视频 50%.mov")]
    outcome = click_button(panel_directory, "clip", projectSelection=selection)
    assert not outcome["hasFailed"]
    assert outcome["openedSequence"] == "视频 50% (tight)"
    assert outcome["launchCount"] == 0
    assert read_main_track_clips(Path(outcome["importedPath"]), 25) == [(0, 0, 25), (25, 50, 100)]
    assert outcome["messages"][-1].endswith("; cuts: 1.\nA note.")


@pytest.mark.usefixtures("job_directory")
def test_clip_button_with_timeline_selection_and_keep_removed_disables_cut_clips(
    panel_directory, create_recording
):
    selection = [create_recording(), create_recording()]
    outcome = click_button(panel_directory, "clip", timelineSelection=selection, keepRemoved=True)
    disabled_clips = read_xml_root(outcome["importedPath"]).findall(".//clipitem[enabled='FALSE']")
    assert len(disabled_clips) == 3


@pytest.mark.usefixtures("job_directory")
def test_sequence_button_tightens_exported_sequence(panel_directory, create_recording, tmp_path):
    rough_plan = make_plan_with_cuts(create_recording(), (0, 0.4))
    exported_path = export_to_path(rough_plan, tmp_path / "rough.xml")
    outcome = click_button(panel_directory, "sequence", exportedPath=exported_path)
    assert read_main_track_clips(Path(outcome["importedPath"]), 25) == [(0, 10, 25), (25, 60, 90)]


def test_cancel_button_during_transcription_stops_the_job(
    panel_directory, job_directory, create_recording
):
    selection = [create_recording(name="long.mov")]
    outcome = click_button(
        panel_directory, "clip", projectSelection=selection, cancelAtMessage="Transcribing"
    )
    assert outcome["messages"][-2:] == ["Transcribing", "Cancelled."]
    assert outcome["importedPath"] is None
    (cancel_path,) = job_directory.glob("*.cancel")
    reply = wait_for_reply(job_directory, cancel_path.stem)
    assert reply == {"error": "Stopped. Nothing was written."}


@pytest.mark.usefixtures("job_directory")
def test_failed_job_shows_its_cause_and_opens_no_sequence(
    panel_directory, create_recording, tmp_path
):
    cases = [
        ("clip", {}, "Select one clip"),
        ("clip", {"projectSelection": [tmp_path / "missing.mov"]}, "Cannot read"),
        (
            "clip",
            {"projectSelection": [create_recording()], "importFails": True},
            "Use File > Import",
        ),
        ("sequence", {}, "needs Premiere 26.2 or later. Use File > Export"),
        ("sequence", {"exportFails": True}, "did not export the sequence. Use File > Export"),
    ]
    for button, scenario, expected_message in cases:
        outcome = click_button(panel_directory, button, **scenario)
        assert outcome["hasFailed"]
        assert expected_message in outcome["messages"][-1]
        assert outcome["openedSequence"] is None


def test_panel_html_nests_controls_inside_their_labels(panel_directory):
    document = html.fromstring((panel_directory / "index.html").read_bytes())
    assert document.xpath("//label//*[@id]/@id") == ["style", "keep"]
    assert document.xpath("//label[@for]") == [], "UXP does not support this attribute"


def test_denied_launch_shows_the_watch_command(panel_directory, create_recording):
    selection = [create_recording()]
    outcome = click_button(panel_directory, "clip", projectSelection=selection, launchFails=True)
    assert outcome["hasFailed"]
    assert outcome["messages"][-1].endswith("tightcut plugin watch")


def test_watcher_with_locked_status_file_leaves_no_copies(job_directory, monkeypatch):
    attempts = threading.Semaphore(0)

    def raise_permission_error(*_):
        attempts.release()
        raise PermissionError(13, "Access is denied")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", raise_permission_error)
        for _ in range(2):
            assert attempts.acquire(timeout=20)
    assert [path.name for path in job_directory.glob("watcher*.json")] == ["watcher.json"]


def test_watcher_continues_after_malformed_job_and_removes_only_expired_job_files(job_directory):
    expired_path = job_directory / "job-1.tight.xml"
    user_path = job_directory / "sequence.xml"
    for path in (expired_path, user_path, job_directory / "job-2.job"):
        path.write_text("{")
        os.utime(path, (0, 0))
    assert "cannot be read" in wait_for_reply(job_directory, "job-2")["error"]

    (job_directory / "job-3.job").write_text('{"source": "missing.mov"}')
    assert "missing.mov" in wait_for_reply(job_directory, "job-3")["error"]
    assert not expired_path.exists()
    assert user_path.exists()


def test_second_watcher_of_same_directory_raises_busy(job_directory):
    with pytest.raises(BusyError):
        watcher.watch_job_directory(job_directory)


@pytest.mark.slow
def test_clip_button_without_watcher_launches_real_command_on_example(panel_directory):
    outcome = click_button(panel_directory, "clip", projectSelection=[EXAMPLE_VIDEO_PATH])
    assert outcome["openedSequence"] == "talk (tight)", outcome["messages"]
    assert outcome["launchCount"] == 1
    frame_rate = probe_media(EXAMPLE_VIDEO_PATH).video.frame_rate
    assert len(read_main_track_clips(Path(outcome["importedPath"]), frame_rate)) > 3


def check_types(panel_directory, script_name):
    """Return the errors that TypeScript reports for `script_name` in `panel_directory`."""
    command = [
        *(require_program("node"), panel_directory / "node_modules/typescript/bin/tsc"),
        *("--noEmit", "--checkJs", "--strict", "--skipLibCheck"),
        *("--target", "es2022", "--module", "preserve"),
        *("host.d.ts", script_name),
    ]
    return subprocess.run(command, cwd=panel_directory, capture_output=True, check=False).stdout


@pytest.mark.slow
def test_panel_scripts_match_adobe_type_declarations(panel_directory):
    npm_options = ("--prefix", panel_directory, "--no-audit", "--ignore-scripts")
    packages = ("typescript@7", "@adobe/premierepro@26.3")
    install_command = [require_program("npm"), "install", *npm_options, *packages]
    subprocess.run(install_command, check=True, capture_output=True)
    (panel_directory / "host.d.ts").write_text(
        'declare module "premierepro"; declare module "fs"; declare module "uxp";'
    )
    assert check_types(panel_directory, "main.js") == b""

    # A call that Premiere lacks must be reported, or the check above would prove nothing.
    script = (panel_directory / "tighten.js").read_text()
    (panel_directory / "wrong.js").write_text(script.replace("openSequence", "showSequence"))
    assert b"showSequence" in check_types(panel_directory, "wrong.js")
