"""Progress reporting from the stages to a front end.

Stages call `notify_user` and `track_stage`. The reports are discarded unless a front end has
installed a listener with `use_listener`.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

from tightcut.errors import JobCancelledError

# Takes the amount of work done since the previous call, in the unit of the stage's total.
ProgressCallback = Callable[[float], None]


class ProgressListener:
    """The receiver of progress reports. This base class ignores them."""

    def notify_user(self, message: str) -> None:
        """Receive a `message` for the user."""

    def track_stage(self, title: str, total: float) -> AbstractContextManager[ProgressCallback]:
        """Return the context of the stage `title`, which has `total` units of work."""
        return nullcontext(lambda amount: None)

    def has_shown(self, message: str) -> bool:
        """Return whether the user has seen `message`, so that a summary need not repeat it."""
        return False


class ProgressTracker(ProgressListener):
    """A listener that records the progress for a front end to poll, and can cancel the work.

    Attributes:
        stage_titles: The titles of all stages so far, in the order in which they started.
        stage_title: The title of the latest stage.
        completed_fraction: The progress of the latest stage, from 0 to 1.
        messages: All messages for the user so far.
    """

    def __init__(self, is_stopped: Callable[[], bool]) -> None:
        """Once `is_stopped()` is true, the next report of progress raises JobCancelledError."""
        self.stage_titles: list[str] = []
        self.stage_title = "Starting"
        self.completed_fraction = 0.0
        self.messages: list[str] = []
        self._is_stopped = is_stopped

    def notify_user(self, message: str) -> None:
        """Append `message` to `messages`."""
        self.messages.append(message)

    def track_stage(self, title: str, total: float) -> AbstractContextManager[ProgressCallback]:
        """Make `title` the latest stage, with none of its `total` units of work done."""

        def advance_progress(amount: float) -> None:
            if self._is_stopped():
                raise JobCancelledError("Stopped. Nothing was written.")
            self.completed_fraction = min(1.0, self.completed_fraction + amount / (total or 1))

        self.stage_title = title
        self.completed_fraction = 0.0
        self.stage_titles.append(title)
        advance_progress(0)  # Checks for cancellation before the stage starts.
        return nullcontext(advance_progress)


class _MessageRecorder(ProgressListener):
    """A listener that passes all reports on to `listener`, and keeps the messages."""

    def __init__(self, listener: ProgressListener) -> None:
        self.messages: list[str] = []
        self._listener = listener

    def notify_user(self, message: str) -> None:
        self.messages.append(message)
        self._listener.notify_user(message)

    def track_stage(self, title: str, total: float) -> AbstractContextManager[ProgressCallback]:
        return self._listener.track_stage(title, total)


# Each thread has its own listener, which support.parallel passes on to its workers.
_current_listener = ContextVar("listener", default=ProgressListener())  # noqa: B039 - stateless


@contextmanager
def use_listener(listener: ProgressListener) -> Iterator[None]:
    """Send the current thread's progress reports to `listener` for the duration of the block."""
    token = _current_listener.set(listener)
    try:
        yield
    finally:
        _current_listener.reset(token)


@contextmanager
def record_messages() -> Iterator[list[str]]:
    """Yield a list that receives each message for the user during the block."""
    recorder = _MessageRecorder(_current_listener.get())
    with use_listener(recorder):
        yield recorder.messages


def has_shown(message: str) -> bool:
    """Return whether the current listener has shown `message` to the user."""
    return _current_listener.get().has_shown(message)


def notify_user(message: str) -> None:
    """Show the user a one-line `message` that cannot wait for the summary."""
    _current_listener.get().notify_user(message)


def track_stage(title: str, total: float) -> AbstractContextManager[ProgressCallback]:
    """Return a context manager for the long stage `title`, which has `total` units of work.

    The context manager yields a callback. Call it, from any thread, with each amount completed.
    """
    return _current_listener.get().track_stage(title, total)
