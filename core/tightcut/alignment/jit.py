"""Compile loops with numba, but only once there is enough work to justify loading it."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from tightcut.support.checksums import has_valid_checksum, record_checksum

# Python runs this many steps in about the time that numba takes to load.
_MIN_JIT_STEP_COUNT = 50_000

# numba's cache directory is a global setting. If one thread restored it while another was
# creating a kernel, that kernel would be cached in the working directory.
_CACHE_DIRECTORY_LOCK = threading.Lock()


class JitKernel[**P, R]:
    """A decorator for a function that can run both in Python and in numba's nopython mode."""

    _total_step_count = 0  # Of all kernels in this process.

    def __init__(self, function: Callable[P, R]) -> None:
        self.python_function = function

    def select_implementation(self, step_count: int) -> Callable[P, R]:
        """Return the Python or the compiled function, for a call of about `step_count` steps.

        The steps of all calls accumulate, so many small calls also lead to compilation.
        """
        JitKernel._total_step_count += step_count
        if JitKernel._total_step_count < _MIN_JIT_STEP_COUNT:
            return self.python_function
        with _CACHE_DIRECTORY_LOCK:
            return self._compiled_function

    @cached_property
    def _compiled_function(self) -> Callable[P, R]:
        """The compiled function, cached in tightcut's cache directory and not beside the source."""
        from numba import config, njit

        from tightcut.support.paths import get_cache_directory

        settings = vars(config)
        original_directory = settings["CACHE_DIR"]
        settings["CACHE_DIR"] = str(get_cache_directory() / "compiled")
        try:
            compiled = njit(cache=True, nogil=True)(self.python_function)
        except RuntimeError:  # numba has no writable cache directory.
            return cast(Callable[P, R], njit(nogil=True)(self.python_function))
        finally:
            settings["CACHE_DIR"] = original_directory
        return self._add_cache_checksums(compiled)

    def _add_cache_checksums(self, dispatcher: Any) -> Callable[P, R]:
        """Return a function that calls numba's `dispatcher`, whose damaged files are deleted.

        numba has no checksums of its own, so it would execute damaged machine code.
        """
        directory = Path(dispatcher.stats.cache_path)
        file_pattern = f"*.{self.python_function.__name__}-*.nb[ci]"
        for path in directory.glob(file_pattern):
            if not has_valid_checksum(path):
                with suppress(OSError):
                    path.unlink()

        def call_dispatcher(*args: P.args, **kwargs: P.kwargs) -> R:
            compilation_count = len(dispatcher.stats.cache_misses)
            result: R = dispatcher(*args, **kwargs)
            if len(dispatcher.stats.cache_misses) > compilation_count:
                for path in directory.glob(file_pattern):
                    record_checksum(path)
            return result

        return call_dispatcher
