"""An HTTP client that calls the review server as the pages' scripts do."""

import json
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urlsplit

from helpers.common import wait_until

_JOB_TIMEOUT_S = 300


@contextmanager
def run_review_command(*arguments):
    """Yield the process of `tightcut review` with `arguments` and its URL, and then terminate it.

    The process is killed after _JOB_TIMEOUT_S seconds, so that it cannot block the test run.
    """
    command = [sys.executable, "-m", "tightcut", "review", *arguments, "--no-open"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        watchdog = threading.Timer(_JOB_TIMEOUT_S, process.kill)
        watchdog.start()
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.terminate()
            process.wait()
            watchdog.cancel()


class HttpResponse(NamedTuple):
    """A response whose `body` is decoded if it is JSON, and is bytes otherwise."""

    status: int
    body: object


class ReviewClient:
    """A client of the review page or start page at the loopback `page_url`."""

    def __init__(self, page_url):
        assert page_url.startswith("http://127.0.0.1:")
        self.url = urlsplit(page_url)
        self.refresh_edition_token()

    def refresh_edition_token(self):
        """Fetch the current edition token, as reloading the page would. A start page has none."""
        self.edition_token = self.send_request("revision").body.get("edition_token")

    def send_request(self, route, body=None, **headers):
        """Send `headers` and a GET request, or a POST request if there is a JSON `body`.

        `route` is relative to the page, unless it starts with a slash.
        """
        path = route if route.startswith("/") else self.url.path + route
        with closing(HTTPConnection(self.url.netloc)) as connection:
            if body is None:
                connection.request("GET", path, headers=headers)
            else:
                connection.request("POST", path, json.dumps(body), headers)
            with connection.getresponse() as response:
                is_json = response.getheader("Content-Type") == "application/json"
                content = json.load(response) if is_json else response.read()
                return HttpResponse(response.status, content)

    def send_change(self, change, **headers):
        """Post the JSON object `change` with `headers`, and return the response."""
        body = {"edition_token": self.edition_token, "change": change}
        return self.send_request("edit", body, **headers)

    def apply_change(self, action, **fields):
        """Post a change with `action` and `fields`, assert success, and return the result."""
        response = self.send_change({"action": action, **fields})
        assert response.status == 200, response.body
        return response.body

    def wait_for_job(self, route):
        """Poll `route` until its job has ended, and return the job's final status."""

        def get_finished_job():
            job = self.send_request(route).body["job"]
            return None if job["state"] == "running" else job

        return wait_until(get_finished_job, timeout_s=_JOB_TIMEOUT_S, interval_s=0.02)
