"""Runs every benchmark, or the named ones, in sequence and with their default options.

    python -m benchmarks.run [NAME...]

It needs the `bench` extra. The docstring of each benchmark describes its own options.
"""

import subprocess
import sys

NAMES = (
    "align",
    "tighten",
    "speech",
    "recognition",
    "speakers",
    "cuts",
    "real_speech",
    "sentence_pauses",
    "languages",
    "render",
    "shoots",
    "timeline",
    "review",
    "product",
    "waits",
)


def main() -> None:
    """Run each benchmark in a process of its own, and exit with an error if any fails."""
    names = sys.argv[1:] or NAMES
    if not set(names) <= set(NAMES):
        sys.exit(f"{__doc__}\nNAME is one of: {', '.join(NAMES)}.")
    failed_names = []
    for name in names:
        print(f"\n## {name}\n", flush=True)
        if subprocess.call([sys.executable, "-m", f"benchmarks.{name}"]) != 0:
            failed_names.append(name)
    if failed_names:
        sys.exit(f"Failed: {', '.join(failed_names)}")


if __name__ == "__main__":
    main()
