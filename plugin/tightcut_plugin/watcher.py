"""Runs the jobs of the Premiere panel, which can exchange files but cannot run a command.

The panel writes ID.job, and ID.cancel to cancel it. The watcher writes its progress to
watcher.json at least once a second, and replies in ID.done with an error or with the path of the
timeline ID.tight.xml. A panel that an earlier release installed uses the same JSON keys.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import filelock
import msgspec
from msgspec import Struct

from tightcut.errors import BusyError, format_error
from tightcut.run.config import load_settings
from tightcut.run.summary import compute_plan_durations
from tightcut.schema.plan import Plan
from tightcut.service.jobs import Job, ThreadJob
from tightcut.service.operations import export_plan
from tightcut.support import progress
from tightcut.support.atomic_write import write_text_atomically
from tightcut.support.durations import format_timestamp
from tightcut.support.files import read_text_file
from tightcut_plugin.plans import load_or_create_plan

_POLL_INTERVAL_S = 0.25
_IDLE_HEARTBEAT_INTERVAL_S = 1
_MAX_WRITE_DURATION_S = 2  # A newer job file that cannot be parsed may still be incomplete.
_RETENTION_S = 24 * 3600
_EXPIRING_SUFFIXES = (".xml", ".done", ".cancel")


class _PanelRequest(Struct, forbid_unknown_fields=True):
    """The contents of ID.job. An option that is None keeps the user's stored setting."""

    source: str
    style: str | None = None
    keep_removed: bool | None = None


class _Heartbeat:
    """Writes the progress of the current job to `path`, which also shows that the watcher runs."""

    def __init__(self, path: Path) -> None:
        self.current_job: tuple[str, Job[Plan]] | None = None  # The ID, and the job.
        self._path = path
        self._stop_event = threading.Event()

    @contextmanager
    def run_in_background(self) -> Iterator[None]:
        """Write the status from a thread until the block exits, and then delete the file."""
        thread = threading.Thread(target=self._write_until_stopped, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stop_event.set()
            thread.join()

    def _write_until_stopped(self) -> None:
        temporary_path = self._path.with_suffix(".new")
        while not self._stop_event.is_set():
            # On Windows this fails while the panel reads the file. atomic_write would then keep
            # a numbered copy.
            with suppress(OSError):
                temporary_path.write_bytes(msgspec.json.encode(self._get_status()))
                temporary_path.replace(self._path)
            interval_s = _POLL_INTERVAL_S if self.current_job else _IDLE_HEARTBEAT_INTERVAL_S
            self._stop_event.wait(interval_s)
        with suppress(OSError):
            self._path.unlink()

    def _get_status(self) -> dict[str, object]:
        status: dict[str, object] = {
            "time": time.time(),
            "job": None,
            "stage": "Starting",
            "fraction": 0,
        }
        if current_job := self.current_job:
            job_id, job = current_job
            job_progress = job.get_status().progress
            status |= {"job": job_id, "fraction": job_progress.completed_fraction}
            if job_progress.stage_titles:
                status["stage"] = job_progress.stage_titles[-1]
        return status


def watch_job_directory(job_directory: Path) -> None:
    """Run each job that appears in `job_directory`, one at a time, until Ctrl-C."""
    job_directory.mkdir(parents=True, exist_ok=True, mode=0o700)
    try:
        acquired_lock = filelock.FileLock(job_directory / "watcher.lock").acquire(timeout=0)
    except filelock.Timeout:
        raise BusyError(
            f"tightcut is already waiting for Premiere's jobs in {job_directory}.",
            hint="Use its window, or close that first.",
        ) from None
    progress.notify_user("Waiting for jobs from Premiere. Leave this window open; Ctrl-C stops.")
    heartbeat = _Heartbeat(job_directory / "watcher.json")
    with acquired_lock, heartbeat.run_in_background():
        while True:
            for job_path in sorted(job_directory.glob("*.job")):
                _process_job_file(job_path, heartbeat)
            time.sleep(_POLL_INTERVAL_S)


def _process_job_file(job_path: Path, heartbeat: _Heartbeat) -> None:
    """Run the job in `job_path` and write its reply, unless the file is still being written."""
    reply: dict[str, object]
    try:
        request = _read_request(job_path)
        job_path.unlink()  # So that a job which crashes this process is not run again.
        reply = _run_job(request, job_path, heartbeat)
    except msgspec.DecodeError as error:
        if abs(time.time() - job_path.stat().st_mtime) < _MAX_WRITE_DURATION_S:
            return
        reply = {"error": f"The job cannot be read ({error}). Install the panel again."}
    except Exception as error:
        reply = {"error": format_error(error)}
    job_path.unlink(missing_ok=True)
    write_text_atomically(job_path.with_suffix(".done"), msgspec.json.encode(reply).decode())
    progress.notify_user(str(reply.get("error") or reply["summary"]))
    _remove_expired_files(job_path.parent)


def _read_request(job_path: Path) -> _PanelRequest:
    return msgspec.json.decode(read_text_file(job_path), type=_PanelRequest)


def _run_job(request: _PanelRequest, job_path: Path, heartbeat: _Heartbeat) -> dict[str, object]:
    """Run `request` until it ends or is cancelled, and return the reply for the panel."""
    timeline_path = job_path.with_suffix(".tight.xml")
    job = ThreadJob(partial(_create_timeline, request, timeline_path))
    heartbeat.current_job = (job_path.stem, job)
    try:
        while job.is_running and not job_path.with_suffix(".cancel").exists():
            time.sleep(_POLL_INTERVAL_S)
    finally:
        job.cancel()  # This does nothing to a job that has finished.
        heartbeat.current_job = None

    status = job.get_status()
    if status.error:
        return {"error": f"{status.error.message} {status.error.hint}".rstrip()}
    assert status.result
    return {
        "timeline": str(timeline_path),
        "summary": _format_summary(status.result),
        "notes": list(dict.fromkeys([*status.progress.messages, *status.result.notes])),
    }


def _create_timeline(request: _PanelRequest, timeline_path: Path) -> Plan:
    """Tighten the source of `request`, write `timeline_path`, and return the plan."""
    options = {"style": request.style, "keep_removed": request.keep_removed}
    given_options = {name: value for name, value in options.items() if value is not None}
    settings = load_settings(**given_options)
    plan = load_or_create_plan(Path(request.source), settings)
    with progress.track_stage("Writing the timeline", 1):
        export_plan(plan, [timeline_path], settings)
    return plan


def _format_summary(plan: Plan) -> str:
    """Return one line with the durations, and the numbers of cuts and flags, of `plan`."""
    durations = compute_plan_durations(plan)
    parts = [
        f"{format_timestamp(durations.source_s)} → {format_timestamp(durations.output_s)}",
        f"cuts: {len(plan.removed_spans)}",
    ]
    if plan.flags:
        parts.append(f"red markers to check: {len(plan.flags)}")
    return "; ".join(parts) + "."


def _remove_expired_files(job_directory: Path) -> None:
    """Delete the files of old jobs. The user may choose `job_directory`, so others are kept."""
    for path in job_directory.glob("job-[0-9]*"):
        with suppress(OSError):
            age_s = time.time() - path.stat().st_mtime
            if age_s > _RETENTION_S and path.suffix in _EXPIRING_SUFFIXES:
                path.unlink()
