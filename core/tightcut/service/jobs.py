"""Cancellable background jobs, which run in a thread or in a child process."""

import multiprocessing
import os
import signal
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from multiprocessing.connection import wait as wait_for_ready_objects
from typing import TYPE_CHECKING, Literal, Self

from msgspec import Struct
from msgspec.structs import replace

from tightcut.errors import JobCancelledError, TightcutError, to_tightcut_error
from tightcut.support.parallel import run_in_daemon_thread
from tightcut.support.progress import ProgressTracker, use_listener

if TYPE_CHECKING:
    from multiprocessing.connection import _ConnectionBase

type JobState = Literal["running", "succeeded", "failed", "cancelled"]
type _StatusConnection[T] = _ConnectionBase[JobStatus[T], JobStatus[T]]

_STATUS_INTERVAL_S = 0.1


class JobCrashedError(TightcutError):
    """A job's process exited without reporting a result."""

    code = "job_crashed"


class ErrorInfo(Struct, frozen=True):
    """The serializable form of a `TightcutError`, with the same attributes."""

    code: str
    message: str
    hint: str = ""

    @classmethod
    def from_exception(cls, exception: Exception) -> Self:
        """Describe any `exception`, expected or not, to the user."""
        error = to_tightcut_error(exception)
        return cls(error.code, error.message, error.hint)


class JobProgress(Struct, frozen=True, kw_only=True):
    """The progress that a job has reported.

    Attributes:
        stage_titles: The stages that have started, in order. The last is the current one.
        completed_fraction: The progress of the current stage, from 0 to 1.
        messages: The notifications for the user, oldest first.
    """

    stage_titles: tuple[str, ...] = ()
    completed_fraction: float = 0.0
    messages: tuple[str, ...] = ()


class JobStatus[T](Struct, frozen=True, kw_only=True):
    """A snapshot of a job: `result` is set if it succeeded, `error` if it ended otherwise."""

    state: JobState
    progress: JobProgress
    result: T | None = None
    error: ErrorInfo | None = None


class Job[T](ABC):
    """A function that runs in the background from the moment when the job is created."""

    @property
    def is_running(self) -> bool:
        """Whether the job has yet to succeed, fail or be cancelled."""
        return self.get_status().state == "running"

    @abstractmethod
    def get_status(self) -> JobStatus[T]:
        """Return the current status, without blocking."""

    @abstractmethod
    def wait_until_finished(self) -> JobStatus[T]:
        """Block until the job has ended, and return its final status."""

    @abstractmethod
    def cancel(self) -> None:
        """Stop the job, and block until it has ended. A finished job keeps its status."""


class ThreadJob[T](Job[T]):
    """A job that calls `function` in a daemon thread, in a copy of the caller's context.

    Cancellation is cooperative: the function's next progress report raises `JobCancelledError`,
    so the function has removed its unfinished files by the time that `cancel` returns.
    """

    def __init__(self, function: Callable[[], T]) -> None:
        self._result: T | None = None
        self._error: ErrorInfo | None = None
        self._cancel_event = threading.Event()
        self._tracker = ProgressTracker(self._cancel_event.is_set)
        self._thread = threading.Thread(
            target=copy_context().run, args=(self._run_function, function), daemon=True
        )
        self._thread.start()

    def get_status(self) -> JobStatus[T]:
        """Return the current status, without blocking."""
        # This is read first, so that a finished job never reports outdated progress.
        is_running = self._thread.is_alive()
        progress = JobProgress(
            stage_titles=tuple(self._tracker.stage_titles),
            completed_fraction=self._tracker.completed_fraction,
            messages=tuple(self._tracker.messages),
        )
        if is_running:
            return JobStatus(state="running", progress=progress)
        if self._error is None:
            return JobStatus(state="succeeded", progress=progress, result=self._result)
        return JobStatus(state=_get_error_state(self._error), progress=progress, error=self._error)

    def wait_until_finished(self) -> JobStatus[T]:
        """Block until the thread has exited, and return the final status."""
        self._thread.join()
        return self.get_status()

    def cancel(self) -> None:
        """Make the next progress report fail, and block until the thread has exited."""
        self._cancel_event.set()
        self._thread.join()

    def _run_function(self, function: Callable[[], T]) -> None:
        try:
            with use_listener(self._tracker):
                self._result = function()
        except Exception as error:
            self._error = ErrorInfo.from_exception(error)


class ProcessJob[T](Job[T]):
    """A job that calls `function` in a child process.

    Unlike a thread, the process can be killed at any moment, and its memory is freed when it
    exits. The function and its result must be picklable.
    """

    def __init__(self, function: Callable[[], T]) -> None:
        self._status: JobStatus[T] = JobStatus(state="running", progress=JobProgress())
        self._is_cancel_requested = False
        context = multiprocessing.get_context("spawn")
        receiver, sender = context.Pipe(duplex=False)
        self._process = context.Process(
            target=_run_in_child_process, args=(function, sender), daemon=True
        )
        self._process.start()
        sender.close()
        self._receiver_future = run_in_daemon_thread(lambda: self._receive_statuses(receiver))

    def get_status(self) -> JobStatus[T]:
        """Return the latest status that the process has sent."""
        return self._status

    def wait_until_finished(self) -> JobStatus[T]:
        """Block until the process has exited, and return the final status."""
        self._receiver_future.result()
        return self._status

    def cancel(self) -> None:
        """Kill the process, and block until it has exited."""
        self._is_cancel_requested = True
        self._process.kill()
        self._receiver_future.result()

    def _receive_statuses(self, receiver: _StatusConnection[T]) -> None:
        """Store each status from `receiver`, and add an error if no final status arrives."""
        with receiver, suppress(EOFError, OSError):
            while self.is_running:
                # On Windows, the pipe stays open if the process exits before it has opened its
                # end, so the process is watched too.
                if receiver not in wait_for_ready_objects([receiver, self._process.sentinel]):
                    break
                self._status = receiver.recv()
        self._process.join()
        if self.is_running:
            error = ErrorInfo.from_exception(self._create_exit_error())
            self._status = replace(self._status, state=_get_error_state(error), error=error)

    def _create_exit_error(self) -> TightcutError:
        """Return the error for a process that exited without a final status."""
        if self._is_cancel_requested:
            return JobCancelledError("The job was cancelled.")
        return JobCrashedError(
            "The job ended before it was done, perhaps because the computer ran out of memory."
        )


def _get_error_state(error: ErrorInfo) -> JobState:
    return "cancelled" if error.code == JobCancelledError.code else "failed"


def _run_in_child_process[T](function: Callable[[], T], sender: _StatusConnection[T]) -> None:
    """Call `function`, send its status through `sender` until it has ended, and exit."""
    # Ctrl-C is handled by the parent process, which then kills this one.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    job = ThreadJob(function)
    with suppress(OSError):  # The parent process has exited.
        while True:
            time.sleep(_STATUS_INTERVAL_S)
            status = job.get_status()
            sender.send(status)
            if status.state != "running":
                break
    os._exit(0)  # A normal exit would wait for the threads that the function started.
