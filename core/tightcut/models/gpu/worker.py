"""The program of an `EncoderProcess`. Its argument is the path of the graph to run on the GPU.

For each pickled array of frames on its standard input, it writes one pickled reply: the graph's
output, or the cause of a failure as a string.
"""

import os
import pickle
import re
import sys
import threading
from pathlib import Path
from queue import SimpleQueue
from typing import IO, TextIO

import numpy as np

from tightcut.models.onnx_builder import Tensor
from tightcut.models.runtime import create_gpu_session

# onnxruntime starts a message with a status, a source location and the condition that failed.
_ERROR_PREFIX_PATTERN = re.compile(r".* was false\. (?=\S)|\[ONNXRuntimeError\] : \d+ : \w+ : ")


def serve_requests(graph_path: Path) -> None:
    """Load the graph at `graph_path`, and reply to requests until one fails."""
    # On Windows, loading a library blocks while another thread reads the standard input.
    request_file = _detach_stream(sys.stdin, "rb")
    reply_file = _detach_stream(sys.stdout, "wb")  # A driver may print there.
    requests: SimpleQueue[Tensor] = SimpleQueue()
    reader = threading.Thread(target=_read_requests, args=(request_file, requests))
    reader.start()
    try:
        session = create_gpu_session(graph_path)
        while True:
            (output,) = session.run(None, {"frames": requests.get()})
            if not (np.isfinite(output).all() and output.any()):
                raise ValueError("its output is blank or not a number")
            _write_reply(reply_file, output)
    except Exception as error:  # onnxruntime's errors have no common base class.
        _write_reply(reply_file, _describe_error(error))
    reader.join()  # The parent reads the reply only after it has written its request.


def _detach_stream(stream: TextIO, mode: str) -> IO[bytes]:
    """Return the pipe of the standard `stream`, opened in `mode`, and point that at os.devnull."""
    pipe = os.fdopen(os.dup(stream.fileno()), mode)
    os.dup2(os.open(os.devnull, os.O_RDWR), stream.fileno())
    return pipe


def _read_requests(request_file: IO[bytes], requests: SimpleQueue[Tensor]) -> None:
    """Fill `requests`, and end the process with its parent, even if the GPU is hanging."""
    try:
        while True:
            requests.put(pickle.load(request_file))
    finally:
        os._exit(0)


def _write_reply(reply_file: IO[bytes], reply: Tensor | str) -> None:
    pickle.dump(reply, reply_file)
    reply_file.flush()


def _describe_error(error: Exception) -> str:
    """Return the part of the message of `error` that a user can act on."""
    first_line = (str(error).strip() or type(error).__name__).splitlines()[0]
    return f"WebGPU reported an error ({_ERROR_PREFIX_PATTERN.sub('', first_line).rstrip('. ')})"


if __name__ == "__main__":
    serve_requests(Path(sys.argv[1]))
