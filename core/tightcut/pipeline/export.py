"""The run that writes outputs from an existing plan."""

from collections.abc import Sequence
from pathlib import Path

from tightcut.decisions.plan_index import lock_plans, register_plan
from tightcut.export.writers import export_outputs, validate_outputs, validate_source_files
from tightcut.media.footage_tracks import convert_plan_to_file_time
from tightcut.run.inputs import reject_source_sequence_overwrite
from tightcut.schema.plan import Plan
from tightcut.schema.plan_file import is_plan_path
from tightcut.schema.settings import OutputSettings, Settings


def write_plan_outputs(plan: Plan, output_paths: Sequence[Path], settings: Settings) -> None:
    """Validate `output_paths`, and write `plan` to each of them."""
    validate_plan_outputs(plan, output_paths, settings)
    plan = convert_plan_to_file_time(plan)
    plan_paths, export_paths = split_plan_paths(output_paths)
    _validate_plan_overwrite(plan, plan_paths)
    export_outputs(plan, export_paths, settings.output)
    with lock_plans(plan_paths):
        _validate_plan_overwrite(plan, plan_paths)  # A review page may have saved meanwhile.
        write_plan_files(plan, plan_paths, settings.output)


def validate_plan_outputs(plan: Plan, output_paths: Sequence[Path], settings: Settings) -> None:
    """Reject any of `output_paths` that cannot be made from `plan`, or must not be replaced."""
    if plan.footage and not all(map(is_plan_path, output_paths)):
        validate_source_files(plan.footage)  # A render's own validation needs the frames.
    validate_outputs(output_paths, plan.footage, settings)
    reject_source_sequence_overwrite(plan.footage, output_paths)


def split_plan_paths(output_paths: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """Return the plan files among `output_paths`, and the other outputs."""
    plan_paths = [path for path in output_paths if is_plan_path(path)]
    export_paths = [path for path in output_paths if not is_plan_path(path)]
    return plan_paths, export_paths


def write_plan_files(plan: Plan, plan_paths: Sequence[Path], settings: OutputSettings) -> None:
    """Write `plan` to each of `plan_paths`, and register them so that later runs find them."""
    for path in plan_paths:
        register_plan(path, plan.footage)
    export_outputs(plan, plan_paths, settings)


def _validate_plan_overwrite(plan: Plan, plan_paths: Sequence[Path]) -> None:
    """Reject any of `plan_paths` that holds decisions of the user which `plan` lacks."""
    if not any(path.exists() for path in plan_paths):
        return
    # These modules load numpy, which an export of captions or a timeline does not need.
    from tightcut.decisions.discovery import validate_plans_replaceable
    from tightcut.decisions.merge import record_manual_edits

    validate_plans_replaceable(plan_paths, [record_manual_edits(plan)])
