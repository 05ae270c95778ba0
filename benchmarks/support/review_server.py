"""Starts `tightcut review` in a child process, and sends requests to it."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from benchmarks.support.timing import TIGHTCUT_COMMAND, Command

_OPENER = build_opener(ProxyHandler({}))  # The server is on the loopback interface.


@contextmanager
def start_review_server(plan_path: Path, program: Command = TIGHTCUT_COMMAND) -> Iterator[str]:
    """Serve `plan_path` with the tightcut installation `program`, and yield the page's URL."""
    command = [*map(str, program), "review", str(plan_path), "--no-open"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            url = server.stdout.readline().strip()
            if not url:
                sys.exit("tightcut review did not start.")
            yield url
        finally:
            server.terminate()


def send_request(url: str, body: bytes | None = None) -> bytes:
    """Return the response to a GET request for `url`, or to a POST request if there is a `body`."""
    with _OPENER.open(url, body) as response:
        return response.read()
