"""Downloads from a loopback hub with the real client, in a subprocess with its own environment."""

import hashlib
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from huggingface_hub.constants import DOWNLOAD_CHUNK_SIZE

from helpers.common import EXAMPLE_VIDEO_PATH, run_tightcut
from tightcut.support.paths import get_models_directory

WEIGHTS = np.random.default_rng(0).bytes(13_000_000)
WEIGHTS_SHA256 = hashlib.sha256(WEIGHTS).hexdigest()
CHUNK_BYTES = DOWNLOAD_CHUNK_SIZE  # The client stores only whole chunks.
MODEL_NAME = "small-float-1"
INSTALLED_FILES = {f"models/{MODEL_NAME}/weights": WEIGHTS}
PINNED_COMMIT = "a" * 40
EXPIRED_TOKEN = "hf_expired"
ENSURE_MODEL_SCRIPT = f"""
import argparse
import shutil

from tightcut.errors import JobCancelledError, TightcutError
from tightcut.models.download import ensure_model
from tightcut.models.registry import ModelSpec, PinnedRevision
from tightcut.support import progress

parser = argparse.ArgumentParser()
parser.add_argument("--sha256")
parser.add_argument("--full-disk", action="store_true")
parser.add_argument("--cancel", action="store_true")
options = parser.parse_args()

def convert_model(source_paths, output_directory):
    shutil.copy(source_paths["weights"], output_directory)
    if options.full_disk:
        raise OSError(28, "No space left on device")

class PrintingListener(progress.ProgressListener):
    def notify_user(self, line):
        print(line)

    def track_stage(self, title, total):
        if options.cancel:
            raise JobCancelledError("Stopped.")
        return super().track_stage(title, total)

spec = ModelSpec(
    base_name="small",
    precision="float",
    repository="maker/small",
    file_names=("weights",),
    converter=convert_model,
    revision=PinnedRevision("{PINNED_COMMIT}", options.sha256) if options.sha256 else None,
)
try:
    with progress.use_listener(PrintingListener()):
        ensure_model(spec)
except TightcutError as error:
    print(type(error).__name__, error)
"""


class StubHubHandler(BaseHTTPRequestHandler):
    """Serves WEIGHTS. Each GET request consumes one of the server's `failures`, if any is left.

    A failure is an HTTP status, "truncate", "corrupt" or "ignore range". Each HEAD request
    consumes one of the server's `rate_limit_headers`.
    """

    def do_HEAD(self):
        self.server.paths.add(self.path)
        if self.headers["Authorization"] == f"Bearer {EXPIRED_TOKEN}":
            self.send_error(401)
        elif self.server.rate_limit_headers:
            self.send_response(429)
            self.send_header(*self.server.rate_limit_headers.pop(0))
            self.end_headers()
        else:
            self.send_file_headers(offset=0)

    def do_GET(self):
        self.server.paths.add(self.path)
        if not self.path.endswith("/weights"):
            self.send_error(404)
            return
        offset = int(self.headers.get("Range", "0").removeprefix("bytes=").rstrip("-"))
        self.server.offsets.append(offset)
        self.server.requests.append((self.path, self.headers["Authorization"]))
        failure = self.server.failures.pop(0) if self.server.failures else None
        if isinstance(failure, int):
            self.send_error(failure)
            return

        body = WEIGHTS
        if failure == "truncate":
            body = WEIGHTS[: CHUNK_BYTES + 1]
        elif failure == "corrupt":
            body = WEIGHTS[::-1]
        elif failure == "ignore range":
            offset = 0
        self.send_file_headers(offset)
        self.wfile.write(body[offset:])

    def send_file_headers(self, offset):
        """Send the status and the headers for the content of WEIGHTS from byte `offset`."""
        self.send_response(206 if offset > 0 else 200)
        self.send_header("ETag", WEIGHTS_SHA256)
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("Content-Length", str(len(WEIGHTS) - offset))
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    """A loopback hub that records the `offsets` and the `requests` of all downloads."""
    with ThreadingHTTPServer(("127.0.0.1", 0), StubHubHandler) as server:
        server.failures = []
        server.rate_limit_headers = []
        server.paths = set()
        server.offsets = []
        server.requests = []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def run_download(hub, tmp_path):
    """A function that runs ENSURE_MODEL_SCRIPT against `hub`, and returns what that prints."""

    def run_script(*arguments, **variables):
        environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("HF_")},
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(tmp_path / "hub"),
            "NO_PROXY": "127.0.0.1",
            "TIGHTCUT_MODELS": str(tmp_path / "models"),
            **variables,
        }
        command = [sys.executable, "-c", ENSURE_MODEL_SCRIPT, *arguments]
        return subprocess.check_output(command, env=environment, text=True)

    return run_script


def read_large_files(directory):
    """Return the content of each file of over 1 kB under `directory`, by relative path."""
    return {
        path.relative_to(directory).as_posix(): path.read_bytes()
        for path in directory.rglob("*")
        if path.is_file() and path.stat().st_size > 1000
    }


def copy_truncated_model(source_directory, output_directory, size_bytes):
    """Copy a model's files, with only the first `size_bytes` of those that hold weights."""
    for path in source_directory.iterdir():
        if path.suffix in (".data", ".bin"):
            with path.open("rb") as file:
                (output_directory / path.name).write_bytes(file.read(size_bytes))
        else:
            shutil.copy(path, output_directory)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("failures", "expected_offsets"),
    [
        (["truncate", 403], [0, CHUNK_BYTES, CHUNK_BYTES]),
        (["truncate", 403, "ignore range"], [0, CHUNK_BYTES, CHUNK_BYTES]),
        (["corrupt"], [0, 0]),
    ],
)
def test_ensure_model_after_failed_download_recovers_on_next_run(
    hub, run_download, tmp_path, failures, expected_offsets
):
    hub.failures += failures
    assert "ModelError Cannot download the model maker/small" in run_download()
    assert not (tmp_path / "models" / MODEL_NAME).exists()

    assert "(13 MB)" in run_download()
    assert hub.offsets == expected_offsets
    assert read_large_files(tmp_path) == INSTALLED_FILES


@pytest.mark.parametrize(
    ("failure", "expected_offsets"), [(503, [0, 0]), ("truncate", [0, CHUNK_BYTES])]
)
def test_ensure_model_with_transient_failure_retries(
    hub, run_download, tmp_path, failure, expected_offsets
):
    hub.failures.append(failure)
    assert "Error" not in run_download()
    assert hub.offsets == expected_offsets
    assert read_large_files(tmp_path) == INSTALLED_FILES


def test_ensure_model_with_huge_metadata_timeout_downloads(run_download, tmp_path):
    assert "Error" not in run_download(HF_HUB_ETAG_TIMEOUT="1500000000")
    assert read_large_files(tmp_path) == INSTALLED_FILES


def test_ensure_model_with_pinned_revision_accepts_only_its_checksum(hub, run_download, tmp_path):
    assert "checksum" in run_download("--sha256", "0" * 64)
    assert read_large_files(tmp_path) == {}

    assert "Error" not in run_download("--sha256", WEIGHTS_SHA256, HF_TOKEN="hf_test")
    assert hub.requests[-1] == (f"/maker/small/resolve/{PINNED_COMMIT}/weights", "Bearer hf_test")


@pytest.mark.slow
@pytest.mark.parametrize("header", [("Retry-After", "1"), ("RateLimit", '"resolvers";r=0;t=1')])
def test_ensure_model_waits_for_rate_limit(hub, run_download, tmp_path, header):
    hub.rate_limit_headers.append(header)
    assert "Waiting 1 s." in run_download()
    assert read_large_files(tmp_path) == INSTALLED_FILES


@pytest.mark.slow
@pytest.mark.parametrize(("token", "failures"), [(EXPIRED_TOKEN, []), ("hf_limited", [403])])
def test_ensure_model_with_rejected_token_downloads_without_it(
    hub, run_download, tmp_path, token, failures
):
    hub.failures += failures
    run_download(HF_TOKEN=token)
    assert hub.requests[-1] == ("/maker/small/resolve/main/weights", None)
    assert read_large_files(tmp_path) == INSTALLED_FILES


@pytest.mark.slow
def test_ensure_model_requests_only_its_file_and_bypasses_proxy_for_loopback(hub, run_download):
    # The hub is the proxy too. As a proxy, it would record whole URLs instead of paths.
    run_download(HTTP_PROXY=f"http://127.0.0.1:{hub.server_port}", NO_PROXY="", no_proxy="")
    assert hub.paths == {"/maker/small/resolve/main/weights"}


@pytest.mark.slow
def test_ensure_model_ignores_damaged_file_in_hub_cache(run_download, tmp_path):
    cached_path = tmp_path / f"hub/hub/models--maker--small/snapshots/{PINNED_COMMIT}/weights"
    cached_path.parent.mkdir(parents=True)
    cached_path.write_bytes(WEIGHTS[::-1])
    run_download("--sha256", WEIGHTS_SHA256)
    assert (tmp_path / "models" / MODEL_NAME / "weights").read_bytes() == WEIGHTS


def test_ensure_model_when_cancelled_raises_job_cancelled(run_download):
    assert run_download("--cancel").splitlines()[-1] == "JobCancelledError Stopped."


def test_ensure_model_after_failed_conversion_reuses_download(hub, run_download, tmp_path):
    assert "No space left on device" in run_download("--full-disk")
    assert list(read_large_files(tmp_path)) == [f"models/.{MODEL_NAME}.download/weights"]

    assert run_download() == ""
    assert hub.offsets == [0]


def test_ensure_model_offline_succeeds_only_with_hub_cache(run_download, tmp_path):
    assert "Check the network" in run_download(HF_HUB_OFFLINE="1")

    cache_directory = tmp_path / "hub" / "hub" / "models--maker--small"
    for name, content in {"refs/main": b"abc", "snapshots/abc/weights": WEIGHTS}.items():
        (cache_directory / name).parent.mkdir(parents=True)
        (cache_directory / name).write_bytes(content)
    assert run_download(HF_HUB_OFFLINE="1") == ""
    assert list(read_large_files(tmp_path).values()) == [WEIGHTS, WEIGHTS]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "asr"),
    [("parakeet-tdt-0.6b-v3-int8-1", "parakeet"), ("whisper-base-int8-1", "whisper-base")],
)
@pytest.mark.parametrize("size_bytes", [None, 0, 100_000])
def test_load_model_with_damaged_files_names_directory_and_hint(
    tmp_path, monkeypatch, name, asr, size_bytes
):
    intact_directory = get_models_directory() / name
    if not intact_directory.is_dir():
        pytest.skip("needs the speech models")
    damaged_directory = tmp_path / name
    damaged_directory.mkdir()
    if size_bytes is not None:
        copy_truncated_model(intact_directory, damaged_directory, size_bytes)
    monkeypatch.setenv("TIGHTCUT_MODELS", str(tmp_path))

    result = run_tightcut(
        "transcribe", EXAMPLE_VIDEO_PATH, "--asr", asr, "--language=en", "-o", tmp_path / "a.txt"
    )

    assert result.returncode == 1
    assert result.stderr.count("\n") == 2  # The progress of decoding the audio, and the error.
    assert f"{damaged_directory} is damaged or incomplete" in result.stderr
    assert "Delete" in result.stderr
