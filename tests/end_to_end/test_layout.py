"""Checks the source tree against docs/architecture.md."""

import re
from collections import Counter

from helpers.common import REPOSITORY_ROOT

PACKAGE_DIRECTORY = REPOSITORY_ROOT / "core" / "tightcut"


def test_public_class_names_are_unique_across_modules():
    name_counts = Counter()
    for path in PACKAGE_DIRECTORY.rglob("*.py"):
        name_counts.update(re.findall(r"(?m)^class ([A-Z]\w*)", path.read_text("utf-8")))
    assert len(name_counts) > 50
    assert [name for name, count in name_counts.items() if count > 1] == []


def test_architecture_page_names_every_package_and_only_existing_paths():
    page_text = (REPOSITORY_ROOT / "docs" / "architecture.md").read_text("utf-8")
    named_paths = set(re.findall(r"`([a-z0-9_/]+(?:/|\.py))`", page_text))
    package_paths = {f"{path.parent.name}/" for path in PACKAGE_DIRECTORY.glob("*/__init__.py")}
    assert package_paths <= named_paths
    missing_paths = [
        path
        for path in named_paths
        if not (PACKAGE_DIRECTORY / path).exists() and not (REPOSITORY_ROOT / path).exists()
    ]
    assert missing_paths == []


def test_test_directories_mirror_the_package():
    tests_directory = REPOSITORY_ROOT / "tests"
    directories = {
        path.parent.relative_to(tests_directory) for path in tests_directory.rglob("test_*.py")
    }
    extra_names = {path.name for path in directories if not (PACKAGE_DIRECTORY / path).is_dir()}
    assert extra_names == {"docs", "end_to_end", "plugin"}
