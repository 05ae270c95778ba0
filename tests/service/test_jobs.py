"""Tests of the job interface, with both the thread runner and the process runner."""

import os
import time
from functools import partial

import pytest

from helpers.common import wait_until
from helpers.job_functions import compute_answer, fail_with_invalid_option, report_progress_forever
from tightcut.service.jobs import ErrorInfo, JobProgress, ProcessJob, ThreadJob


@pytest.fixture(params=[ThreadJob, ProcessJob])
def job_class(request):
    """Return each implementation of the job interface."""
    return request.param


def test_job_that_returns_succeeds_with_result_and_progress(job_class):
    job = job_class(compute_answer)
    status = job.wait_until_finished()
    assert status.state == "succeeded"
    assert status.result == 42
    assert status.error is None
    assert status.progress == JobProgress(
        stage_titles=("Computing",), completed_fraction=0.5, messages=("Almost done.",)
    )

    job.cancel()
    assert job.get_status() == status


def test_job_that_raises_fails_with_code_message_and_hint(job_class):
    status = job_class(fail_with_invalid_option).wait_until_finished()
    assert status.state == "failed"
    assert status.error == ErrorInfo("invalid_option", "--pause is negative.", "Use 0 or more.")


def test_job_with_unexpected_exception_fails_with_internal_error(job_class):
    status = job_class(partial(int, "not a number")).wait_until_finished()
    assert status.state == "failed"
    assert status.error.code == "internal_error"


def test_cancel_stops_running_job(job_class):
    job = job_class(report_progress_forever)
    wait_until(lambda: job.get_status().progress.stage_titles)
    assert job.is_running

    job.cancel()
    status = job.get_status()
    assert status.state == "cancelled"
    assert status.error.code == "cancelled"


def test_cancel_stops_process_job_that_reports_no_progress():
    job = ProcessJob(partial(time.sleep, 600))
    job.cancel()
    assert job.get_status().state == "cancelled"


def test_process_job_that_exits_without_status_fails_with_job_crashed():
    status = ProcessJob(partial(os._exit, 1)).wait_until_finished()
    assert status.state == "failed"
    assert status.error.code == "job_crashed"
