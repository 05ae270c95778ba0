"""An open plan file, with autosave, undo history and detection of external changes."""

import secrets
from collections import deque
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from tightcut.decisions.discovery import load_editable_plan
from tightcut.decisions.layout import LayoutChanges, apply_layout_changes, compute_layout_changes
from tightcut.decisions.merge import apply_decisions
from tightcut.decisions.plan_index import find_plan_paths, lock_plans, register_plan
from tightcut.decisions.recorder import list_user_changes
from tightcut.decisions.undo import revert_change, revert_to_plan
from tightcut.errors import EditConflictError, FileReadError
from tightcut.schema.plan import Decision, DecisionReset, Plan
from tightcut.schema.plan_file import write_plan
from tightcut.support.cache import is_cache_enabled

_MAX_UNDO_COUNT = 1000
_EDITION_TOKEN_BYTES = 8
_EDIT_CONFLICT_MESSAGE = "The plan was changed elsewhere, so this change was not made."


class HistoryState(Struct, frozen=True, kw_only=True):
    """The state of a document's history.

    Attributes:
        revision: The document's current revision number.
        can_undo: Whether there is a change to undo.
        can_redo: Whether there is a change to redo.
        has_overwritten_changes: Whether another program saved the file without some changes that
            were made in this document, and they can be recovered.
    """

    revision: int
    can_undo: bool
    can_redo: bool
    has_overwritten_changes: bool


class _HistoryEntry(NamedTuple):
    """One change, with the `revision` that it created."""

    plan_before: Plan
    plan_after: Plan
    revision: int


class _FileSignature(NamedTuple):
    """The file attributes that reveal a write by another program."""

    modified_ns: int
    size_bytes: int
    inode: int


class PlanDocument:
    """The plan file at `path`, which is saved after every change.

    Other programs may write the file while it is open. A document is not thread-safe.

    Attributes:
        path: The plan file.
        plan: The current plan.
        revision: A counter that increases with every change, undo and redo.
        edition_token: A random token that changes when the file is reloaded. Word indices from
            one edition may be wrong in another.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.revision = 0
        # The `created_at` values of the changes that were made through this document.
        self._local_change_times: set[float] = set()
        self._overwritten_changes: list[Decision | DecisionReset] = []
        self._overwritten_layout: LayoutChanges = {}
        self._undo_stack: deque[_HistoryEntry]
        self._redo_stack: deque[_HistoryEntry]
        self._previous_redo_stack: deque[_HistoryEntry]  # As it was before the latest change.
        self._load_file()

    def get_history_state(self) -> HistoryState:
        """Return the revision, and which history operations are available."""
        return HistoryState(
            revision=self.revision,
            can_undo=bool(self._undo_stack),
            can_redo=bool(self._redo_stack),
            has_overwritten_changes=bool(self._overwritten_changes or self._overwritten_layout),
        )

    def start_new_edition(self) -> None:
        """Invalidate the current edition token, so that every front end must reload."""
        self.edition_token = secrets.token_hex(_EDITION_TOKEN_BYTES)

    def validate_edition(self, edition_token: str) -> None:
        """Raise `EditConflictError` unless `edition_token` identifies the current edition."""
        if edition_token != self.edition_token:
            raise EditConflictError(_EDIT_CONFLICT_MESSAGE)

    def reload_if_modified(self) -> None:
        """Reload the file and start a new edition, if another program has written the file."""
        if self._file_signature == self._read_file_signature():
            return
        old_plan = self.plan
        old_history = self._undo_stack
        self._load_file()
        self._record_overwritten_changes(old_plan)
        self._record_overwritten_layout(old_plan, old_history)

    def resolve_overwritten_changes(self, *, should_restore: bool) -> None:
        """Restore the overwritten changes if `should_restore`, or else discard them."""
        if should_restore:
            plan = self._merge_changes(self._overwritten_changes)
            self.save_plan(apply_layout_changes(plan, **self._overwritten_layout))
        self._overwritten_changes = []
        self._overwritten_layout = {}
        self.revision += 1

    def save_plan(self, plan: Plan) -> None:
        """Write `plan` as a change that can be undone, unless it equals the current plan.

        Raises:
            EditConflictError: Another program has written the file since it was last read.
        """
        if _are_plans_equivalent(plan, self.plan):
            return
        plan_before = self.plan
        self._write_file(plan)
        new_changes = set(list_user_changes(plan)) - set(list_user_changes(plan_before))
        self._local_change_times.update(change.created_at for change in new_changes)
        self._undo_stack.append(_HistoryEntry(plan_before, plan, self.revision))
        self._previous_redo_stack = self._redo_stack
        self._redo_stack = deque()

    def undo_change(self, revision: int | None = None, *, should_skip_redo: bool = False) -> None:
        """Undo the change that created `revision` or, by default, the latest change.

        An older change is reverted by a new change, so that the later ones remain. If
        `should_skip_redo` and nothing has followed the change, the redo history returns to what it
        was before the change.
        """
        entry = self._find_undo_entry(revision)
        if entry is None:
            return
        if entry is not self._undo_stack[-1]:
            self.save_plan(revert_change(self.plan, entry.plan_before, entry.plan_after))
            return
        is_latest_revision = entry.revision == self.revision
        self._write_history_plan(entry.plan_before)
        self._redo_stack.append(self._undo_stack.pop())
        if should_skip_redo and is_latest_revision:
            self._redo_stack = self._previous_redo_stack

    def redo_change(self) -> None:
        """Apply the most recently undone change again, if there is one."""
        if self._redo_stack:
            self._write_history_plan(self._redo_stack[-1].plan_after)
            self._undo_stack.append(self._redo_stack.pop())

    def clear_history(self) -> None:
        """Discard the undo and redo history."""
        self._undo_stack = deque(maxlen=_MAX_UNDO_COUNT)
        self._redo_stack = deque()
        self._previous_redo_stack = self._redo_stack

    def _find_undo_entry(self, revision: int | None) -> _HistoryEntry | None:
        """Return the entry that created `revision`, or the latest one if `revision` is None."""
        for entry in reversed(self._undo_stack):
            if revision is None or entry.revision == revision:
                return entry
        return None

    def _record_overwritten_changes(self, old_plan: Plan) -> None:
        """Remember the local changes in `old_plan` that the reloaded plan lacks."""
        current_change_times = {change.created_at for change in list_user_changes(self.plan)}
        missing_change_times = self._local_change_times - current_change_times
        missing_changes = [
            change
            for change in list_user_changes(old_plan)
            if change.created_at in missing_change_times
        ]
        if not _are_plans_equivalent(self._merge_changes(missing_changes), self.plan):
            self._overwritten_changes += missing_changes

    def _record_overwritten_layout(self, old_plan: Plan, old_history: deque[_HistoryEntry]) -> None:
        """Remember the layout fields of `old_plan` that the reloaded plan has reverted.

        A field that has returned to a value from `old_history` was overwritten by a stale copy of
        the file. A field with any other value was edited on purpose.
        """
        layout = self.plan.layout
        for field_name, old_value in compute_layout_changes(layout, old_plan.layout).items():
            is_reverted = any(
                field_name not in compute_layout_changes(entry.plan_before.layout, layout)
                for entry in old_history
            )
            if is_reverted:
                self._overwritten_layout[field_name] = old_value

    def _merge_changes(self, changes: list[Decision | DecisionReset]) -> Plan:
        """Return the current plan with `changes` added to its own."""
        if not changes:
            return self.plan
        return apply_decisions(self.plan, [*changes, *list_user_changes(self.plan)])

    def _write_history_plan(self, plan: Plan) -> None:
        """Write `plan`, which comes from the undo or redo history.

        Another plan of the same recording may have copied the change that is reverted. If there
        is such a plan, the reversal is recorded as a change too, so that the copy does not return.
        """
        search_directories = []
        if plan.footage and not is_cache_enabled():  # Then the index does not list new plans.
            search_directories = [self.path.parent, plan.footage.main_path.parent]
        plan_paths = {path.resolve() for path in find_plan_paths(plan.footage, search_directories)}
        other_plan_paths = plan_paths - {self.path.resolve()}
        if other_plan_paths:
            plan = revert_to_plan(self.plan, plan)
        self._write_file(plan)

    def _load_file(self) -> None:
        """Read the plan file, and start a new edition with an empty history."""
        # The signature is read first, so that a write during the load causes another reload.
        file_signature = self._read_file_signature()
        self.plan = load_editable_plan(self.path)
        register_plan(self.path, self.plan.footage)
        self.start_new_edition()
        self.clear_history()
        self._file_signature = file_signature

    def _write_file(self, plan: Plan) -> None:
        """Write `plan` as the next revision, unless another program has written the file."""
        with lock_plans([self.path]):
            if self._file_signature != self._read_file_signature():
                raise EditConflictError(_EDIT_CONFLICT_MESSAGE)
            register_plan(self.path, plan.footage)
            write_plan(plan, self.path)
            self._file_signature = self._read_file_signature()
            self.plan = plan
        self.revision += 1

    def _read_file_signature(self) -> _FileSignature:
        try:
            file_status = self.path.stat()
        except OSError as error:
            raise FileReadError(f"Cannot read {self.path}: {error.strerror}.") from error
        return _FileSignature(file_status.st_mtime_ns, file_status.st_size, file_status.st_ino)


def _are_plans_equivalent(first_plan: Plan, second_plan: Plan) -> bool:
    """Return whether two plans agree in everything that a front end shows."""
    return (
        first_plan.has_same_output(second_plan)
        and first_plan.footage == second_plan.footage
        and first_plan.dismissed_flags == second_plan.dismissed_flags
    )
