"""Tells the plans that continue one edit from the user's other versions, such as a teaser."""

import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from tightcut.decisions.merge import is_reset_later
from tightcut.decisions.plan_index import get_indexed_fingerprints
from tightcut.schema.footage import Footage
from tightcut.schema.plan import Plan
from tightcut.schema.plan_file import OUTPUT_STEM_SUFFIX, PLAN_EXTENSION, is_plan_path
from tightcut.schema.spans import Span

_BACKUP_MARKER = ".earlier-"  # With a number, as in talk.earlier-1.tight.json.
_BACKUP_MARKER_PATTERN = re.compile(rf"{re.escape(_BACKUP_MARKER)}\d+(?=\.)")


class EarlierPlan(NamedTuple):
    """An existing plan file.

    Attributes:
        path: The path of the file.
        plan: Its content on this run's timeline, with decisions for whatever was edited by hand.
        footage: The footage that the file names.
        shared_spans: If it has other files than this run, the spans of this run's timeline that
            it covers.
        is_complete: Whether `plan` has all the changes in the file.
        is_other_version: Whether it is a separate edit of the recording, such as a short version,
            whose changes must not be carried over.
        is_output: Whether this run will replace the file.
    """

    path: Path
    plan: Plan
    footage: Footage | None
    shared_spans: Sequence[Span] | None = None
    is_complete: bool = True
    is_other_version: bool = False
    is_output: bool = False


def mark_other_versions(
    earlier_plans: Sequence[EarlierPlan], output_paths: Sequence[Path], default_plan_path: Path
) -> list[EarlierPlan]:
    """Return `earlier_plans` with `is_other_version` set.

    If this run continues one of them, each plan with a custom name that shares a file with that
    one is another version.
    """
    continued_plans = _find_continued_plans(earlier_plans, output_paths, default_plan_path)
    if not continued_plans:
        return list(earlier_plans)
    continued_paths = {default_plan_path, *(earlier.path for earlier in continued_plans)}
    continued_fingerprints = {
        fingerprint
        for earlier in continued_plans
        for fingerprint in get_indexed_fingerprints(earlier.footage)
    }

    def is_other_version(earlier: EarlierPlan) -> bool:
        path = earlier.path.with_name(_BACKUP_MARKER_PATTERN.sub("", earlier.path.name))
        if continued_paths & {earlier.path, path} or _is_default_name(path, earlier.footage):
            return False
        fingerprints = get_indexed_fingerprints(earlier.footage)
        return not (
            fingerprints
            and continued_fingerprints
            and continued_fingerprints.isdisjoint(fingerprints)
        )

    return [
        earlier._replace(is_other_version=is_other_version(earlier)) for earlier in earlier_plans
    ]


def remove_withdrawn_copies(earlier_plans: Sequence[EarlierPlan]) -> list[EarlierPlan]:
    """Return `earlier_plans` without the copies of decisions that another version has undone.

    A decision that the user made in a plan stays, whatever happens to its copies.
    """
    resets = [
        reset
        for earlier in earlier_plans
        if earlier.is_other_version
        for reset in earlier.plan.resets
    ]
    original_times = {
        decision.created_at
        for earlier in earlier_plans
        for decision in earlier.plan.decisions
        if not decision.is_copied
    }
    remaining_plans = []
    for earlier in earlier_plans:
        decisions = tuple(
            decision
            for decision in earlier.plan.decisions
            if decision.created_at in original_times or not is_reset_later(decision, resets)
        )
        remaining_plans.append(earlier._replace(plan=replace(earlier.plan, decisions=decisions)))
    return remaining_plans


def find_unused_backup_path(plan_path: Path) -> Path:
    """Return a path beside `plan_path` for a copy that later runs treat as the same version."""
    stem = plan_path.stem.removesuffix(OUTPUT_STEM_SUFFIX)
    ending = plan_path.name.removeprefix(stem)
    paths = (plan_path.with_name(f"{stem}{_BACKUP_MARKER}{number}{ending}") for number in count(1))
    return next(path for path in paths if not path.exists())


def _find_continued_plans(
    earlier_plans: Sequence[EarlierPlan], output_paths: Sequence[Path], default_plan_path: Path
) -> list[EarlierPlan]:
    """Return the `earlier_plans` that this run replaces, or else the default plan if it applies.

    The default plan applies to a run that writes no plan, or if the user has changed it.
    """
    if replaced_plans := [earlier for earlier in earlier_plans if earlier.path in output_paths]:
        return replaced_plans
    writes_plan = any(map(is_plan_path, output_paths))
    return [
        earlier
        for earlier in earlier_plans
        if earlier.path == default_plan_path
        and not (writes_plan and all(decision.is_copied for decision in earlier.plan.decisions))
    ]


def _is_default_name(plan_path: Path, footage: Footage | None) -> bool:
    """Return whether `plan_path` has the name that tightcut gives a plan of `footage`."""
    if footage is None:
        return False
    input_paths = [*footage.input_paths, *(Path(source.former_name) for source in footage.sources)]
    return plan_path.name.casefold() in {
        f"{path.stem}{OUTPUT_STEM_SUFFIX}{PLAN_EXTENSION}".casefold() for path in input_paths
    }
