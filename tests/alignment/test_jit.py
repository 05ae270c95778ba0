"""Test the cache of compiled kernels."""

import subprocess
import sys

import pytest

from tightcut.support.paths import get_cache_directory

KERNEL_SCRIPT = """
from tightcut.alignment.jit import JitKernel

@JitKernel
def double(number):
    return 2 * number

print(double.select_implementation(10**6)(21))
"""


@pytest.mark.slow
def test_compiled_kernel_is_reused_unless_damaged(tmp_path):
    script_path = tmp_path / "kernel.py"
    script_path.write_text(KERNEL_SCRIPT)

    def run_kernel():
        assert subprocess.check_output([sys.executable, script_path], text=True) == "42\n"

    run_kernel()
    (code_path,) = get_cache_directory().rglob("*.nbc")
    size_bytes = code_path.stat().st_size
    with code_path.open("r+b") as file:
        file.seek(size_bytes // 4)
        file.write(bytes(size_bytes // 2))
    run_kernel()

    compiled_at_ns = code_path.stat().st_mtime_ns
    run_kernel()
    assert code_path.stat().st_mtime_ns == compiled_at_ns
