"""The child process that runs the encoder on the GPU.

A driver can crash, hang or print warnings at any time, so only that process ever loads it.
"""

import os
import pickle
import subprocess
import sys
import threading
import weakref
from contextlib import suppress
from pathlib import Path

from tightcut.errors import GpuError
from tightcut.models.onnx_builder import Tensor
from tightcut.models.registry import ENCODER_GRAPH_FILE_NAME
from tightcut.support.parallel import run_in_daemon_thread
from tightcut.support.paths import get_cache_directory

# -P keeps the working directory, whose files may not be the user's own, out of the import path.
_WORKER_COMMAND = (sys.executable, "-P", "-m", "tightcut.models.gpu.worker")
_REPLY_TIMEOUT_S = 60.0  # The first run also loads the weights and compiles the shaders.
_EXIT_TIMEOUT_S = 5.0  # A process that is blocked in a driver can survive being killed.


class EncoderProcess:
    """A child process with Parakeet's encoder on the GPU. It serves one thread at a time."""

    def __init__(self, graph_directory: Path) -> None:
        """Start to load the graph that `write_gpu_graph` has written to `graph_directory`."""
        try:
            self._process = subprocess.Popen(
                [*_WORKER_COMMAND, graph_directory / ENCODER_GRAPH_FILE_NAME],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                # Drivers write their shader caches there.
                env=os.environ | {"XDG_CACHE_HOME": str(get_cache_directory().absolute())},
                # If Ctrl-C reached the process, its exit would count as a failure of the GPU.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise GpuError(f"the driver's process did not start ({error.strerror})") from error
        self._pipe_lock = threading.Lock()
        self._finalizer = weakref.finalize(self, _kill_process, self._process)
        # The process ends with this one anyway. A kill at exit would fail a self-test in progress.
        self._finalizer.atexit = False

    def encode_frames(self, frames: Tensor) -> Tensor:
        """Return the encoder's output for `frames`, which come from the subsampler.

        Raises:
            GpuError: If the process fails, or times out. It is then closed.
        """
        future = run_in_daemon_thread(lambda: self._send_request(frames))
        try:
            reply = future.result(_REPLY_TIMEOUT_S)
        except TimeoutError:
            reply = f"the driver did not respond within {_REPLY_TIMEOUT_S:g} s"
        except (OSError, EOFError, pickle.UnpicklingError):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_EXIT_TIMEOUT_S)
            reply = f"the driver's process ended with status {self._process.returncode}"
        if isinstance(reply, str):
            self.close()
            raise GpuError(reply)
        return reply

    def close(self) -> None:
        """Kill the process, which frees its memory."""
        self._finalizer()

    def _send_request(self, frames: Tensor) -> Tensor | str:
        """Send `frames`, and return the encoder's output or the cause of its failure."""
        assert self._process.stdin
        assert self._process.stdout
        with self._pipe_lock:  # A request that Ctrl-C has abandoned must still get its reply.
            pickle.dump(frames, self._process.stdin)
            self._process.stdin.flush()
            reply: Tensor | str = pickle.load(self._process.stdout)
        return reply


def _kill_process(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    with suppress(subprocess.TimeoutExpired, OSError):
        process.wait(_EXIT_TIMEOUT_S)
        with process:  # Closes the pipes.
            pass
