"""Tests of the review page's server: access control, media, changes, exports and the command."""

import errno
import io
import json
import signal
import socket
import subprocess
import sys
import wave

import numpy as np
import pytest
from msgspec.structs import replace

import tightcut
from helpers.common import EXAMPLE_TRANSCRIPT_PATH, EXAMPLE_VIDEO_PATH, invoke_ffmpeg, run_tightcut
from helpers.review_client import ReviewClient, run_review_command
from helpers.sample_plan import SAMPLE_DURATION_S, SAMPLE_PLAN, get_removed_texts
from helpers.synthetic_audio import load_footage_audio, make_cut_context
from tightcut.audio.spectra import SAMPLE_RATE_HZ
from tightcut.cuts.placement import create_manual_cut
from tightcut.decisions.merge import apply_decisions
from tightcut.run.inputs import open_footage
from tightcut.schema.footage import Clip, Footage, Track
from tightcut.schema.plan import Cut
from tightcut.schema.plan_file import read_plan, write_plan
from tightcut.service import playback
from tightcut.support.paths import get_results_directory

# The command opens the browser on a thread of its own, which here signals itself instead.
SIGNALING_THREAD_SCRIPT = """
import signal, sys, webbrowser
from tightcut.cli.main import main
signal_number = signal.Signals[sys.argv.pop()]
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits SIG_IGN.
webbrowser.open = lambda url: signal.raise_signal(signal_number)
main()
"""


@pytest.fixture
def client(serve_plan, sample_plan_path):
    """Return a client of the sample plan's review page."""
    return ReviewClient(serve_plan(sample_plan_path))


def list_file_names(directory):
    """Return the sorted names of the entries of `directory`."""
    return sorted(path.name for path in directory.iterdir())


def test_request_with_token_and_local_host_is_accepted(client):
    assert client.send_request("").status == 200
    assert client.send_request("", Host=f"localhost:{client.url.port}").status == 200


def test_request_with_wrong_token_host_or_origin_is_forbidden(client, sample_plan_path):
    original_bytes = sample_plan_path.read_bytes()
    for route in ("/", "/media", "/wrong/", "/wrong/media", "/%C3%A9/"):
        assert client.send_request(route).status == 403
    assert client.send_request("media", Host="other.example").status == 403
    change = {"action": "cut", "word_range": [0, 1]}
    response = client.send_change(change, Origin="http://other.example")
    assert response.status == 403
    assert response.body["code"] == "forbidden"
    assert sample_plan_path.read_bytes() == original_bytes


def test_media_route_serves_byte_range_of_source(client, footage):
    response = client.send_request("media", Range="bytes=10-19")
    assert response.status == 206
    assert response.body == footage.main_path.read_bytes()[10:20]


def test_request_for_other_file_is_not_found(client):
    for route in ("talk.tight.json", "media/../talk.tight.json", "static/app.py"):
        assert client.send_request(route).status == 404


def test_audio_route_serves_any_byte_range_of_wav_file(client, footage):
    wav_bytes = client.send_request("audio.wav").body
    with wave.open(io.BytesIO(wav_bytes)) as wav_file:
        assert wav_file.getnframes() == SAMPLE_DURATION_S * SAMPLE_RATE_HZ
        samples = np.frombuffer(wav_file.readframes(SAMPLE_RATE_HZ), "<i2") / 32767
    assert samples == pytest.approx(load_footage_audio(footage).read_samples(0, 1), abs=1e-4)
    for first_byte, last_byte in ((0, 9), (41, 50), (12345, 99998)):
        response = client.send_request("audio.wav", Range=f"bytes={first_byte}-{last_byte}")
        assert response.body == wav_bytes[first_byte : last_byte + 1]


@pytest.mark.slow
def test_damaged_proxy_is_rendered_again(serve_plan, sample_plan_path):
    def fetch_proxy():
        client = ReviewClient(serve_plan(sample_plan_path))
        client.wait_for_job("proxy")
        return client.send_request("proxy.mp4").body

    intact_content = fetch_proxy()
    (proxy_path,) = get_results_directory().glob("proxies/*.mp4")
    proxy_path.write_bytes(intact_content[:1000].ljust(len(intact_content), b"\0"))
    assert fetch_proxy() == intact_content


def test_failed_proxy_is_reported_and_retried_when_page_loads_again(client, monkeypatch):
    def fail_with_full_disk(*args, **kwargs):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(playback, "write_proxy", fail_with_full_disk)
        client.send_request("proxy", {})
        assert client.wait_for_job("proxy")["error"]["code"] == "system_error"
    assert client.send_request("proxy").body["job"]["state"] == "failed"

    client.send_request("proxy", {})
    assert client.wait_for_job("proxy")["state"] == "succeeded"
    assert client.send_request("proxy.mp4").status == 200


@pytest.mark.parametrize(
    ("change", "expected_status", "expected_code"),
    [
        ({"action": "unknown"}, 400, "bad_request"),
        ({"action": "cut", "word_range": [3, 99]}, 409, "invalid_change"),
        ({"action": "cut", "word_range": [-1, 2]}, 409, "invalid_change"),
        ({"action": "respell", "word_range": [2, 2], "text": "x"}, 409, "invalid_change"),
        (
            {"action": "move_cut_edge", "cut_time_s": 2.0, "edge": "end", "target_time_s": 3},
            409,
            "invalid_change",
        ),
    ],
)
def test_invalid_change_is_rejected_and_leaves_plan_unchanged(
    client, sample_plan_path, change, expected_status, expected_code
):
    original_bytes = sample_plan_path.read_bytes()
    response = client.send_change(change)
    assert response.status == expected_status
    assert response.body["code"] == expected_code
    assert response.body.keys() == {"code", "message", "hint"}
    assert sample_plan_path.read_bytes() == original_bytes


def test_cut_of_words_is_placed_in_audio(client, sample_plan_path, footage):
    cut_context = make_cut_context(footage, SAMPLE_PLAN.words)
    expected_cut = create_manual_cut(read_plan(sample_plan_path), range(10, 11), cut_context)
    client.apply_change("cut", word_range=[10, 11])
    assert read_plan(sample_plan_path).cuts == (*SAMPLE_PLAN.cuts, expected_cut)
    word = SAMPLE_PLAN.words[10]
    assert (expected_cut.start, expected_cut.end) != (word.start, word.end)


@pytest.mark.slow
def test_review_changes_carry_over_into_forced_edit(serve_plan, tmp_path):
    plan_path = tmp_path / "talk.tight.json"
    options = {"transcript": EXAMPLE_TRANSCRIPT_PATH, "offline": True, "force": True}
    original_plan = tightcut.edit(EXAMPLE_VIDEO_PATH, plan_path, **options)
    retake_indices = [
        index
        for index, word in enumerate(original_plan.words)
        if (cut := original_plan.cut_at(word.middle)) and cut.reason == "retake"
    ]
    last_retake_word = original_plan.words[retake_indices[-1]]

    client = ReviewClient(serve_plan(plan_path))
    client.apply_change("cut", word_range=[1, 5])
    client.apply_change("restore", word_range=[2, 3])
    client.apply_change("restore", word_range=[retake_indices[2], retake_indices[5]])
    client.apply_change("respell", word_range=[0, 1], text="Howdy")
    client.apply_change(
        "move_cut_edge",
        cut_time_s=last_retake_word.middle,
        edge="end",
        target_time_s=last_retake_word.end,
    )
    reviewed_plan = read_plan(plan_path)
    assert len(reviewed_plan.decisions) >= 6

    repeated_plan = tightcut.edit(EXAMPLE_VIDEO_PATH, plan_path, **options)
    assert repeated_plan.cuts == reviewed_plan.cuts
    assert repeated_plan.words == reviewed_plan.words
    plan_with_pauses = tightcut.edit(EXAMPLE_VIDEO_PATH, plan_path, pause="keep", **options)
    assert get_removed_texts(plan_with_pauses) == get_removed_texts(reviewed_plan)


def test_move_cut_edge_moves_at_least_one_frame_and_leaves_one_frame(client, sample_plan_path):
    client.apply_change("move_cut_edge", cut_time_s=1, edge="start", target_time_s=0.799)
    assert read_plan(sample_plan_path).cuts[0] == Cut(0.76, 1.4, "filler")
    client.apply_change("move_cut_edge", cut_time_s=1, edge="end", target_time_s=0)
    assert read_plan(sample_plan_path).cuts[0] == Cut(0.76, 0.8, "filler")


def test_undo_and_redo_restore_identical_file(client, sample_plan_path):
    original_bytes = sample_plan_path.read_bytes()
    client.apply_change("toggle_cuts", reason="pause", should_cut=False)
    changed_bytes = sample_plan_path.read_bytes()
    assert changed_bytes != original_bytes

    assert not client.apply_change("undo")["history"]["can_undo"]
    assert sample_plan_path.read_bytes() == original_bytes
    client.apply_change("redo")
    assert sample_plan_path.read_bytes() == changed_bytes


def test_change_after_external_edit_conflicts_and_keeps_that_edit(client, sample_plan_path):
    client.apply_change("restore", word_range=[1, 2])
    plan_json = json.loads(sample_plan_path.read_text())
    plan_json["cuts"].append({"start": 11, "end": 12})
    sample_plan_path.write_text(json.dumps(plan_json))

    response = client.send_change({"action": "undo"})
    assert response.status == 409
    assert response.body["code"] == "edit_conflict"

    client.refresh_edition_token()
    client.apply_change("cut", word_range=[0, 1])
    plan = read_plan(sample_plan_path)
    replayed_plan = apply_decisions(SAMPLE_PLAN, plan.decisions)
    assert get_removed_texts(replayed_plan) == get_removed_texts(plan)
    assert plan.cut_at(11.5)


def test_change_to_partly_written_plan_is_rejected_and_leaves_file(client, sample_plan_path):
    sample_plan_path.write_text("{")
    response = client.send_change({"action": "undo"})
    assert response.status == 409
    assert "not a tightcut plan" in response.body["message"]
    assert sample_plan_path.read_text() == "{"


def test_splitting_cut_copies_its_unknown_keys_to_each_part(serve_plan, tmp_path):
    plan_path = tmp_path / "plan.json"
    plan_path.write_text(
        '{"format": 1, "media": null, "cuts": [{"start": 1, "end": 9, "why": "dog"}]}'
    )
    client = ReviewClient(serve_plan(plan_path))
    client.apply_change("restore", start_s=2, end_s=3)
    client.apply_change("restore", start_s=4, end_s=5)
    assert read_plan(plan_path).cuts == (Cut(1, 2), Cut(3, 4), Cut(5, 9))
    assert [cut["why"] for cut in json.loads(plan_path.read_text())["cuts"]] == ["dog"] * 3


def test_change_to_sequence_plan_preserves_footage_flags_and_notes(serve_plan, tmp_path, footage):
    tracks = (Track("audio", (Clip(1, 0, 0, SAMPLE_DURATION_S),)),)
    sequence = Footage(footage.sources * 2, tracks, "25", original_json='{"name": "Episode 1"}')
    plan_path = tmp_path / "plan.json"
    write_plan(replace(SAMPLE_PLAN, footage=sequence), plan_path)

    ReviewClient(serve_plan(plan_path)).apply_change("restore", word_range=[1, 2])

    plan = read_plan(plan_path)
    assert plan.footage == sequence
    assert plan.flags == SAMPLE_PLAN.flags
    assert plan.notes == SAMPLE_PLAN.notes
    assert list_file_names(tmp_path) == ["plan.json"]


def test_footage_without_audio_has_no_waveform_but_can_be_cut(serve_plan, tmp_path, footage):
    video_path = tmp_path / "silent.mp4"
    plan_path = tmp_path / "plan.json"
    invoke_ffmpeg("-i", footage.main_path, "-an", "-c", "copy", video_path)
    write_plan(replace(SAMPLE_PLAN, footage=Footage.from_path(video_path)), plan_path)

    client = ReviewClient(serve_plan(plan_path))
    assert client.send_request("peaks").body["code"] == "invalid_media"
    client.apply_change("cut", word_range=[0, 1])
    assert get_removed_texts(read_plan(plan_path))[0] == "Hello"


def test_missing_media_is_reported_and_remains_linked(serve_plan, tmp_path):
    plan_path = tmp_path / "plan.json"
    plan_path.write_text('{"format": 1, "media": "away.mp4", "cuts": [{"start": 1, "end": 2}]}')
    client = ReviewClient(serve_plan(plan_path))
    assert b"away.mp4, is missing" in client.send_request("").body
    client.apply_change("toggle_cuts", reason="manual", should_cut=False)
    assert json.loads(plan_path.read_text())["media"] == "away.mp4"


def test_export_to_existing_file_requires_should_overwrite(client, tmp_path):
    output_path = tmp_path / "a.txt"
    output_path.write_text("existing")
    error = client.send_request("export", {"file_name": "a.txt"}).body
    assert error["code"] == "confirmation_required"
    assert error["existing_path"] == str(output_path)
    assert output_path.read_text() == "existing"

    client.send_request("export", {"file_name": "a.txt", "should_overwrite": True})
    assert client.wait_for_job("export")["state"] == "succeeded"
    assert output_path.read_text().startswith("Hello everyone.")


@pytest.mark.parametrize(
    "file_name", ["../a.srt", r"sub\a.srt", "C:a.srt", "", "a.exe", "talk.tight.json"]
)
def test_export_with_invalid_file_name_is_rejected(client, tmp_path, file_name):
    response = client.send_request("export", {"file_name": file_name, "should_overwrite": True})
    assert response.status == 409
    assert "existing_path" not in response.body
    assert list_file_names(tmp_path) == ["talk.tight.json"]


@pytest.mark.parametrize("should_overwrite", [False, True])
def test_export_over_renamed_source_sequence_is_rejected(
    serve_plan, sample_plan_path, tmp_path, should_overwrite
):
    sequence_path = tmp_path / "rough.otio"
    tightcut.save(read_plan(sample_plan_path), sequence_path)
    sequence, _ = open_footage(sequence_path)
    write_plan(replace(SAMPLE_PLAN, footage=sequence), sample_plan_path)
    renamed_path = sequence_path.rename(tmp_path / "original.otio")
    original_bytes = renamed_path.read_bytes()

    request = {"file_name": renamed_path.name, "should_overwrite": should_overwrite}
    response = ReviewClient(serve_plan(sample_plan_path)).send_request("export", request)

    assert response.status == 409
    assert response.body["code"] == "protected_file"
    assert renamed_path.read_bytes() == original_bytes


def test_cancelled_render_leaves_no_file(client, tmp_path):
    client.send_request("export", {"file_name": "a.webm"})
    client.send_request("export/cancel", {})
    job = client.wait_for_job("export")
    assert job["state"] == "cancelled"
    assert job["error"]["code"] == "cancelled"
    assert list_file_names(tmp_path) == ["talk.tight.json"]


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_review_command_prints_url_and_exits_cleanly_on_sigterm(sample_plan_path):
    with run_review_command(sample_plan_path) as (process, page_url):
        ReviewClient(page_url).apply_change("restore", word_range=[1, 2])
        process.send_signal(signal.SIGTERM)
        _, stderr = process.communicate(timeout=30)
    assert "Stopped." in stderr
    assert "Traceback" not in stderr
    assert "POST" not in stderr
    assert get_removed_texts(read_plan(sample_plan_path)) == ["we", "bake"]


@pytest.mark.slow
@pytest.mark.parametrize("signal_name", ["SIGTERM", "SIGINT"])
def test_review_command_stops_on_first_signal_to_another_thread(sample_plan_path, signal_name):
    command = [sys.executable, "-c", SIGNALING_THREAD_SCRIPT, "review", sample_plan_path]
    result = subprocess.run(
        [*command, signal_name], capture_output=True, text=True, timeout=60, check=False
    )
    assert result.returncode == 130, result.stderr


def test_review_command_with_media_but_no_plan_reports_missing_plan(footage):
    assert "has no plan beside it" in run_tightcut("review", footage.main_path).stderr


def test_review_command_with_busy_port_reports_port(sample_plan_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        _, port = listener.getsockname()
        result = run_tightcut("review", sample_plan_path, "--port", port)
    assert result.returncode == 1
    assert f"Port {port} is not free" in result.stderr
