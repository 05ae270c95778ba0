"""The BLAS threads of a program that calls the Python API."""

import json
import os
import subprocess
import sys

import pytest

from helpers.common import EXAMPLE_TRANSCRIPT_PATH, EXAMPLE_VIDEO_PATH
from tightcut.support.parallel import get_cpu_count

# Prints the thread counts of BLAS during an edit and after it. It does not import numpy first.
PROGRAM = """
import json, sys
from threadpoolctl import threadpool_info
import tightcut.api

def print_thread_counts():
    print(json.dumps([pool["num_threads"] for pool in threadpool_info()]))

def edit_recording(request, edit_recording=tightcut.api.edit_recording):
    result = edit_recording(request)
    print_thread_counts()
    return result

tightcut.api.edit_recording = edit_recording
tightcut.edit(sys.argv[1], transcript=sys.argv[2])
print_thread_counts()
"""


@pytest.mark.skipif(get_cpu_count() < 2, reason="needs two CPUs")
@pytest.mark.skipif(sys.platform == "darwin", reason="numpy uses Accelerate on macOS")
def test_edit_limits_blas_to_one_thread_and_restores_the_limit():
    output = subprocess.check_output(
        [sys.executable, "-c", PROGRAM, EXAMPLE_VIDEO_PATH, EXAMPLE_TRANSCRIPT_PATH],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "2"},
    )
    assert list(map(json.loads, output.splitlines())) == [[1], [2]]
