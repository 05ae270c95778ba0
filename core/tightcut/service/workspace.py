"""The state of a front end that edits recordings and opens several plans."""

import os
import threading
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple, Protocol

from msgspec import Meta, Struct

from tightcut.decisions import plan_index
from tightcut.errors import BusyError
from tightcut.run.config import load_settings
from tightcut.run.inputs import get_default_output_path
from tightcut.schema.plan import Plan
from tightcut.schema.plan_file import PLAN_EXTENSION
from tightcut.schema.settings import Settings
from tightcut.service.exports import ConfirmationRequiredError, get_recording_name
from tightcut.service.jobs import Job, JobStatus, ProcessJob
from tightcut.service.operations import EditRequest, edit_recording
from tightcut.service.session import ReviewSession


class SettingsLoader(Protocol):
    """A function like `load_settings`, which may add options of its own."""

    def __call__(self, plan: Plan | None = None, /, **options: object) -> Settings: ...


class EditForm(Struct, frozen=True, kw_only=True):
    """The choices for a new edit, as a user enters them.

    Attributes:
        media_paths: The consecutive files of one recording, or one timeline.
        sync_paths: Microphones and cameras that recorded at the same time.
        style: The value of --style.
        speakers: The value of --speakers, or blank.
        should_find_chapters: Whether to apply --chapters.
        is_offline: Whether to apply --offline.
        should_overwrite: Whether an existing plan may be replaced. Its decisions carry over.
    """

    media_paths: Annotated[list[str], Meta(min_length=1)]
    sync_paths: list[str] = []
    style: str = "standard"
    speakers: str = ""
    should_find_chapters: bool = False
    is_offline: bool = False
    should_overwrite: bool = False


class EditJobStatus(Struct, frozen=True, kw_only=True):
    """The edit of `recording_name`. The result of its `job` is the path of the plan."""

    recording_name: str
    job: JobStatus[Path]


class RecentPlan(Struct, frozen=True, kw_only=True):
    """A plan file, with the time `modified_at` in seconds since the Unix epoch."""

    recording_name: str
    path: Path
    directory: Path
    modified_at: float


class _Edit(NamedTuple):
    """An edit `job`, with the name of its recording."""

    recording_name: str
    job: Job[Path]


class Workspace:
    """One edit job at a time, and a review session for each open plan. It is thread-safe.

    Attributes:
        settings_loader: Supplies the settings of every job and session.
    """

    def __init__(self, settings_loader: SettingsLoader = load_settings) -> None:
        self.settings_loader = settings_loader
        self._sessions_by_real_path: dict[str, ReviewSession] = {}
        self._latest_edit: _Edit | None = None
        self._lock = threading.Lock()

    def start_edit(self, form: EditForm) -> None:
        """Start a job that edits the recording of `form`, and writes only a plan beside it.

        Raises:
            ConfirmationRequiredError: The plan exists, and `form` does not ask to overwrite it.
            BusyError: The previous edit is still running.
        """
        settings = self.settings_loader(
            sync=form.sync_paths,
            style=form.style,
            chapters=form.should_find_chapters,
            speakers=form.speakers.strip() or None,
            offline=form.is_offline,
            force=form.should_overwrite,
        )
        media_paths = [Path(path) for path in form.media_paths]
        plan_path = get_default_output_path(media_paths[0], PLAN_EXTENSION)
        if plan_path.exists() and not form.should_overwrite:
            message = f"{media_paths[0].name} has been tightened before."
            raise ConfirmationRequiredError(message, plan_path)
        request = EditRequest(media_paths, [plan_path], settings)
        with self._lock:
            if self._latest_edit and self._latest_edit.job.is_running:
                raise BusyError("Another recording is still being tightened.")
            job = ProcessJob(partial(_create_plan_file, request))
            self._latest_edit = _Edit(get_recording_name(plan_path), job)

    def get_edit_status(self) -> EditJobStatus | None:
        """Return the status of the latest edit, or None if there has been none."""
        edit = self._latest_edit
        if edit is None:
            return None
        return EditJobStatus(recording_name=edit.recording_name, job=edit.job.get_status())

    def cancel_edit(self) -> None:
        """Cancel any running edit, and block until its process has exited."""
        with self._lock:
            if self._latest_edit:
                self._latest_edit.job.cancel()

    def open_session(self, plan_path: Path) -> ReviewSession:
        """Return the review session of `plan_path`, which is opened on first use."""
        real_path = os.path.realpath(plan_path)
        with self._lock:
            if real_path not in self._sessions_by_real_path:
                session = ReviewSession(plan_path, self.settings_loader)
                self._sessions_by_real_path[real_path] = session
            return self._sessions_by_real_path[real_path]

    def close(self) -> None:
        """Cancel any running edit, and close all sessions."""
        self.cancel_edit()
        for session in list(self._sessions_by_real_path.values()):
            session.close()


def list_recent_plans(max_count: int) -> list[RecentPlan]:
    """Return up to `max_count` existing plans, starting with the most recently modified."""
    return [
        RecentPlan(
            recording_name=get_recording_name(path),
            path=path,
            directory=path.parent,
            modified_at=modified_at,
        )
        for path, modified_at in plan_index.list_recent_plans(max_count)
    ]


def _create_plan_file(request: EditRequest) -> Path:
    """Run `request`, whose only output is a plan, and return the path of that plan."""
    return edit_recording(request).output_paths[0]
