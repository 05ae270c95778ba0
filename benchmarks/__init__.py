"""Benchmarks of speed and accuracy, each run from the repository root: python -m benchmarks.NAME

docs/benchmarks.md has the results. Importing this package makes tests/helpers importable as
`helpers`, so that the benchmarks and the tests share their inputs and their scoring.
"""

import sys

from benchmarks.support.paths import REPOSITORY_ROOT

sys.path.insert(0, str(REPOSITORY_ROOT / "tests"))
