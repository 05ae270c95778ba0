"""Functions for jobs to run. A child process can import them here, but not from a test module."""

import time

from tightcut.errors import InvalidOptionError
from tightcut.support import progress


def compute_answer():
    """Report half of a stage and one message, and return 42."""
    with progress.track_stage("Computing", 2) as report_progress:
        report_progress(1)
    progress.notify_user("Almost done.")
    return 42


def fail_with_invalid_option():
    """Raise an error that has a hint."""
    raise InvalidOptionError("--pause is negative.", hint="Use 0 or more.")


def report_progress_forever():
    """Report progress until the job is cancelled."""
    with progress.track_stage("Waiting", 1) as report_progress:
        while True:
            report_progress(0)
            time.sleep(0.01)
