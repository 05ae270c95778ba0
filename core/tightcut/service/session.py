"""A review session: the operations that view, change, search and export one plan."""

import os
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from tightcut.cuts.context import CutContext
from tightcut.errors import BusyError
from tightcut.export.composition import create_composition
from tightcut.export.html.view import (
    EditView,
    MediaView,
    PlanView,
    build_edit_view,
    build_plan_view,
)
from tightcut.run.config import load_settings
from tightcut.run.relink import relink_plan
from tightcut.schema.footage import Footage
from tightcut.schema.plan import Plan, RecordedSettings
from tightcut.schema.settings import Settings
from tightcut.service.apply_change import apply_change, needs_audio
from tightcut.service.changes import Change, RecoverChanges, Redo, Undo, WordRange
from tightcut.service.document import HistoryState, PlanDocument
from tightcut.service.exports import (
    ExportOptions,
    ExportRequest,
    build_export_options,
    resolve_export_path,
)
from tightcut.service.jobs import Job, JobStatus, ThreadJob
from tightcut.service.operations import export_plan
from tightcut.service.playback import Playback
from tightcut.service.search import CaptionSearchIndex
from tightcut.service.takes import TakeGroup, find_take_groups
from tightcut.support.cache import use_cache


class PlanRevision(Struct, frozen=True, kw_only=True):
    """The version of a plan.

    A front end must reload everything if `edition_token` changes, and only the `EditState` if
    `revision` does.
    """

    edition_token: str
    revision: int


class EditState(Struct, frozen=True, kw_only=True):
    """The parts of a plan that the user can change, and the state of its undo history."""

    edit: EditView
    history: HistoryState


class ChangeResult(EditState, frozen=True, kw_only=True):
    """The state after a change. `is_changed` is false if the change had no effect."""

    is_changed: bool


class SessionSnapshot(EditState, frozen=True, kw_only=True):
    """Everything that a front end needs to show a plan for the first time."""

    title: str
    edition_token: str
    plan: PlanView
    media: MediaView
    export_options: ExportOptions


class SearchResult(Struct, frozen=True, kw_only=True):
    """The words at which a phrase occurs, exactly or approximately."""

    word_range: WordRange
    is_exact: bool


class ExportStatus(Struct, frozen=True, kw_only=True):
    """The export of `file_name`. It `is_stale` if the plan has changed since the export began."""

    file_name: str
    is_stale: bool
    job: JobStatus[None]


class _Export(NamedTuple):
    """An export `job`, with the `plan` as it was when the job started."""

    file_name: str
    plan: Plan
    job: Job[None]


class _PlaybackKey(NamedTuple):
    """The inputs of a `Playback`, which must be replaced when one of them changes."""

    footage: Footage | None
    recorded_settings: RecordedSettings | None
    source_exists: list[bool]  # Files may be moved away and back during a review.


class ReviewSession:
    """An open plan, whose changes are saved at once. All methods are thread-safe.

    Args:
        plan_path: The plan file.
        settings_loader: Returns the settings for a plan, which records some of them.
        media_paths: The new locations of sources that have moved, or their directories.

    Attributes:
        playback: The plan's media. It is replaced when the media or its settings change.
    """

    def __init__(
        self,
        plan_path: Path,
        settings_loader: Callable[[Plan], Settings] = load_settings,
        media_paths: Sequence[Path] = (),
    ) -> None:
        self._settings_loader = settings_loader
        self._document = PlanDocument(plan_path.absolute())
        if media_paths:
            self._document.save_plan(relink_plan(self._document.plan, media_paths))
            self._document.clear_history()
        self._open_playback()
        self._latest_export: _Export | None = None
        self._lock = threading.Lock()

    def get_snapshot(self) -> SessionSnapshot:
        """Return the whole state of the session, after reloading any external changes."""
        with self._lock:
            self._reload_if_modified()
            document = self._document
            footage = self.playback.footage
            title_path = footage.main_path if footage and not footage.is_sequence else document.path
            composition = create_composition(document.plan)
            return SessionSnapshot(
                title=title_path.name,
                edition_token=document.edition_token,
                plan=build_plan_view(composition),
                edit=build_edit_view(composition),
                history=document.get_history_state(),
                media=self.playback.get_media_view(),
                export_options=build_export_options(document.plan, document.path, footage),
            )

    def get_revision(self) -> PlanRevision:
        """Return the version of the plan, after reloading any external changes."""
        with self._lock:
            self._reload_if_modified()
            return PlanRevision(
                edition_token=self._document.edition_token, revision=self._document.revision
            )

    def get_edit_state(self) -> EditState:
        """Return the parts of the plan that the user can change, and the history state."""
        with self._lock:
            return EditState(
                edit=build_edit_view(create_composition(self._document.plan)),
                history=self._document.get_history_state(),
            )

    def submit_change(self, change: Change, edition_token: str) -> ChangeResult:
        """Apply `change`, save the plan, and return its new state.

        Raises:
            EditConflictError: `edition_token` is outdated, so the change's indices may be wrong.
            InvalidChangeError: The change cannot be applied to the plan.
        """
        # The audio is awaited outside the lock, so that other requests can proceed meanwhile.
        cut_context = None
        if needs_audio(change, self._document.plan):
            cut_context = self.playback.wait_for_cut_context()
        with self._lock:
            self._reload_if_modified()
            document = self._document
            document.validate_edition(edition_token)
            old_revision = document.revision
            self._apply_to_document(change, cut_context)
            return ChangeResult(
                edit=build_edit_view(create_composition(document.plan)),
                history=document.get_history_state(),
                is_changed=document.revision != old_revision,
            )

    def search_captions(self, phrase: str) -> list[SearchResult]:
        """Return the matches of `phrase` in the caption text, with the exact ones first."""
        search_index = CaptionSearchIndex(self._document.plan)
        results = []
        for match in search_index.find_matches(phrase):
            words = search_index.get_word_range(match)
            word_range = (words.start, words.stop)
            results.append(SearchResult(word_range=word_range, is_exact=match.is_exact))
        return results

    def list_take_groups(self) -> list[TakeGroup]:
        """Return the takes of each line that was spoken more than once."""
        return find_take_groups(self._document.plan)

    def start_export(self, request: ExportRequest) -> None:
        """Validate `request`, and start a job that exports the current plan.

        Raises:
            BusyError: The previous export is still running.
            ConfirmationRequiredError: The file exists, and `request` does not ask to overwrite it.
        """
        output_settings = replace(
            self._settings.output,
            editor=request.editor or self._settings.output.editor,
            force=request.should_overwrite,
        )
        settings = replace(self._settings, output=output_settings)
        with self._lock:
            if self._latest_export and self._latest_export.job.is_running:
                raise BusyError("Another export is still running.")
            self._reload_if_modified()
            plan = self._document.plan
            output_path = resolve_export_path(request, self._document.path.parent, plan, settings)
            job = ThreadJob(lambda: export_plan(plan, [output_path], settings))
            self._latest_export = _Export(output_path.name, plan, job)

    def get_export_status(self) -> ExportStatus | None:
        """Return the status of the latest export, or None if there has been none."""
        with self._lock:
            export = self._latest_export
            if export is None:
                return None
            return ExportStatus(
                file_name=export.file_name,
                is_stale=not export.plan.has_same_output(self._document.plan),
                job=export.job.get_status(),
            )

    def cancel_export(self) -> None:
        """Cancel any running export, and block until it has removed its unfinished file."""
        if self._latest_export:
            self._latest_export.job.cancel()

    def close(self) -> None:
        """Wait for any change that is being saved, and cancel the export and the proxy."""
        with self._lock:
            self.cancel_export()
            self.playback.close()

    def _apply_to_document(self, change: Change, cut_context: CutContext | None) -> None:
        document = self._document
        match change:
            case Undo():
                document.undo_change(change.revision, should_skip_redo=change.should_skip_redo)
            case Redo():
                document.redo_change()
            case RecoverChanges():
                document.resolve_overwritten_changes(should_restore=change.should_restore)
            case _:
                frame_grid = self.playback.frame_grid
                document.save_plan(apply_change(change, document.plan, cut_context, frame_grid))

    def _reload_if_modified(self) -> None:
        """Reload the plan file and reopen its media, if they have changed on disk."""
        self._document.reload_if_modified()
        if _compute_playback_key(self._document.plan) != self._playback_key:
            self.playback.close()
            self._open_playback()
            self._document.start_new_edition()

    def _open_playback(self) -> None:
        plan = self._document.plan
        self._settings = self._settings_loader(plan)
        self._playback_key = _compute_playback_key(plan)
        with use_cache(self._settings.cache):
            self.playback = Playback(plan, self._settings)


def _compute_playback_key(plan: Plan) -> _PlaybackKey:
    if plan.footage is None:
        return _PlaybackKey(None, plan.settings, [])
    # Renaming a speaker changes `speaker_cameras`, but not what plays.
    footage = replace(plan.footage, speaker_cameras=())
    # Unlike Path.exists, os.path.exists does not raise for a name that is too long.
    source_exists = [os.path.exists(source.path) for source in footage.sources]  # noqa: PTH110
    return _PlaybackKey(footage, plan.settings, source_exists)
