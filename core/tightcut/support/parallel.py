"""Helpers that run work on other threads.

All of them copy the caller's context variables to their workers, so that those report progress to
the caller's listener and obey --no-cache.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from contextvars import copy_context

_WAIT_TIMEOUT_S = 0.25  # On Windows, Ctrl-C does not interrupt a wait that has no timeout.
_DEFAULT_PENDING_PER_WORKER = 2


def get_cpu_count() -> int:
    """Return the number of CPUs that this process may use, which can be less than the machine's."""
    return os.process_cpu_count() or 1


def map_in_threads[T, R](
    function: Callable[[T], R],
    items: Iterable[T],
    worker_count: int,
    max_pending: int | None = None,
) -> Iterator[R]:
    """Yield `function(item)` for each of `items`, in order, computed on `worker_count` threads.

    `items` is read lazily: at most `max_pending` calls, by default two for each worker, are
    submitted beyond the result that is being awaited. An error propagates after the running calls
    have finished, but KeyboardInterrupt propagates at once.
    """
    max_pending = max_pending or _DEFAULT_PENDING_PER_WORKER * worker_count
    pool = ThreadPoolExecutor(worker_count)
    pending: deque[Future[R]] = deque()
    is_interrupted = False
    try:
        for item in items:
            pending.append(pool.submit(copy_context().run, function, item))
            while pending and (len(pending) > max_pending or pending[0].done()):
                yield _wait_for_result(pending.popleft())
        while pending:
            yield _wait_for_result(pending.popleft())
    except KeyboardInterrupt:
        is_interrupted = True
        raise
    finally:
        pool.shutdown(wait=not is_interrupted, cancel_futures=True)


def run_in_daemon_thread[R](function: Callable[[], R]) -> Future[R]:
    """Call `function` on a thread that does not delay the program's exit, and return its future."""
    future: Future[R] = Future()

    def run_function() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=(run_function,), daemon=True).start()
    return future


class PrefetchIterator[T]:
    """An iterable that runs a generator on another thread, ahead of its consumer.

    An error in the generator is raised to the consumer, after the items that preceded it.
    """

    def __init__(self, pool: ThreadPoolExecutor, items: Generator[T], capacity: int) -> None:
        """Start the generator `items` in `pool` now, and buffer up to `capacity` of its items."""
        self._buffer: deque[T] = deque()
        self._capacity = capacity
        self._state_changed = threading.Condition()
        self._is_closed = False
        self._producer_future = pool.submit(copy_context().run, self._fill_buffer, items)

    def __iter__(self) -> Iterator[T]:
        while True:
            with self._state_changed:
                while not self._buffer and not self._is_closed:
                    self._state_changed.wait(_WAIT_TIMEOUT_S)
                if not self._buffer:
                    break
                item = self._buffer.popleft()
                self._state_changed.notify()
            yield item
        self._producer_future.result()  # Raises the generator's error, if it had one.

    def close(self) -> None:
        """Stop the generator after the item that it is producing."""
        with self._state_changed:
            self._is_closed = True
            self._state_changed.notify_all()

    def _fill_buffer(self, items: Generator[T]) -> None:
        """Move `items` into the buffer until they are exhausted or `close` is called."""
        try:
            with closing(items):
                if self._is_closed:
                    return
                for item in items:
                    with self._state_changed:
                        self._buffer.append(item)
                        self._state_changed.notify()
                        while len(self._buffer) >= self._capacity and not self._is_closed:
                            self._state_changed.wait()
                        if self._is_closed:
                            return
        finally:
            self.close()


def _wait_for_result[R](future: Future[R]) -> R:
    """Return the result of `future`, in short waits that Ctrl-C can interrupt."""
    while not wait([future], _WAIT_TIMEOUT_S).done:
        pass
    return future.result()
