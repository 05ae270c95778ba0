"""Shows progress on standard error: as bars on a terminal, and otherwise as plain lines."""

import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING, override

import click

from tightcut.support.progress import ProgressCallback, ProgressListener

if TYPE_CHECKING:
    from rich.progress import Progress

_REFRESH_RATE_HZ = 5


def create_terminal_listener() -> ProgressListener:
    """Return the listener that suits standard error."""
    return _ProgressBarListener() if sys.stderr.isatty() else _PlainTextListener()


class _PlainTextListener(ProgressListener):
    """Prints each stage's title and each distinct message on a line."""

    def __init__(self) -> None:
        self._printed_messages: set[str] = set()

    @override
    def notify_user(self, message: str) -> None:
        if message not in self._printed_messages:  # In a batch, each file would repeat it.
            self._printed_messages.add(message)
            _print_line(message)

    @override
    def has_shown(self, message: str) -> bool:
        return message in self._printed_messages

    @override
    def track_stage(self, title: str, total: float) -> AbstractContextManager[ProgressCallback]:
        _print_line(f"{title}...")
        return super().track_stage(title, total)


class _ProgressBarListener(_PlainTextListener):
    """Shows a bar for each running stage. Stages may start and end on any thread."""

    def __init__(self) -> None:
        super().__init__()
        self._lock = threading.Lock()

    @cached_property
    def _display(self) -> "Progress":
        """The bars, created under `_lock` on first use because rich is slow to import."""
        from rich import progress
        from rich.console import Console

        return progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(compact=True),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
            refresh_per_second=_REFRESH_RATE_HZ,
        )

    @override
    @contextmanager
    def track_stage(self, title: str, total: float) -> Iterator[ProgressCallback]:
        with self._lock:
            task_id = self._display.add_task(title, total=total or None)
            self._display.start()
        try:
            yield partial(self._display.advance, task_id)
        finally:
            with self._lock:
                self._display.remove_task(task_id)
                if not self._display.tasks:
                    self._display.stop()


def _print_line(text: str) -> None:
    # While bars are shown, rich replaces sys.stderr with a proxy that prints above them.
    click.echo(text, file=sys.stderr)
