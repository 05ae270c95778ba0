"""Run a real llama-server on loopback, with a model so small that it chats, rewrites and loops."""

import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from urllib.request import ProxyHandler, build_opener

import pytest

from helpers.chat_server import API_KEY
from helpers.common import require_program
from helpers.gguf_model import ensure_gguf_model

URL_OPENER = build_opener(ProxyHandler({}))  # Ignores any proxy in the environment.

_MAX_HEALTH_CHECKS = 600
_HEALTH_CHECK_INTERVAL_S = 0.2


@pytest.fixture(scope="module")
def llama_root_url(tmp_path_factory):
    """Provide the root URL of a server that all tests of a module share."""
    with _run_llama_server(tmp_path_factory.mktemp("llama") / "log") as root_url:
        yield root_url


@pytest.fixture
def llama_base_url(llama_root_url, monkeypatch):
    """Provide the base URL of the server's API, and point the OPENAI_ variables at it."""
    base_url = f"{llama_root_url}/v1"
    monkeypatch.setenv("OPENAI_API_KEY", API_KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", base_url)
    return base_url


@contextmanager
def _run_llama_server(log_path):
    """Yield the root URL of a server with a context of 4,096 tokens that logs to `log_path`.

    The test is skipped if llama-server or the gguf package is not installed.
    """
    program = require_program("llama-server")
    pytest.importorskip("gguf")
    port = _find_free_port()
    command = [program, "-m", ensure_gguf_model(), "--api-key", API_KEY]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    command += ["--ctx-size", "4096", "--n-predict", "120", "--threads", "1", "--temp", "0"]
    root_url = f"http://127.0.0.1:{port}"
    with (
        log_path.open("wb") as log_file,
        subprocess.Popen(command, stdout=log_file, stderr=log_file) as process,
    ):
        try:
            _wait_until_healthy(process, root_url, log_path)
            yield root_url
        finally:
            process.kill()


def _find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _wait_until_healthy(process, root_url, log_path):
    """Poll the server at `root_url`, and fail with the text of `log_path` if `process` exits."""
    for _ in range(_MAX_HEALTH_CHECKS):
        assert process.poll() is None, log_path.read_text()
        with suppress(OSError), URL_OPENER.open(f"{root_url}/health"):
            return
        time.sleep(_HEALTH_CHECK_INTERVAL_S)
