"""Tests of progress reporting and cancellation."""

import threading

import pytest

from tightcut.errors import JobCancelledError
from tightcut.support.parallel import map_in_threads
from tightcut.support.progress import ProgressTracker, notify_user, track_stage, use_listener


def test_listener_receives_reports_from_workers_but_not_from_unrelated_threads():
    tracker = ProgressTracker(is_stopped=lambda: False)
    with use_listener(tracker), track_stage("Rendering", 2) as advance_progress:
        advance_progress(1)
        unrelated_thread = threading.Thread(target=track_stage, args=("Finding word edges", 1))
        unrelated_thread.start()
        unrelated_thread.join()
        list(map_in_threads(notify_user, ["from a worker"], worker_count=1))

    assert tracker.stage_title == "Rendering"
    assert tracker.completed_fraction == 0.5
    assert tracker.messages == ["from a worker"]


def test_progress_tracker_after_stop_raises_at_next_report():
    stop_event = threading.Event()
    tracker = ProgressTracker(is_stopped=stop_event.is_set)
    with tracker.track_stage("Rendering", 2) as advance_progress:
        stop_event.set()
        with pytest.raises(JobCancelledError):
            advance_progress(1)
