"""The last stage of an edit: merges the user's decisions into a new plan, and writes it."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from tightcut.cuts.context import CutContext
from tightcut.decisions.discovery import (
    back_up_incomplete_plans,
    find_earlier_plans,
    merge_earlier_plans,
)
from tightcut.decisions.plan_index import lock_plans
from tightcut.export.writers import add_export_notes, export_outputs
from tightcut.llm.usage import get_chat_usage
from tightcut.pipeline.chapters import add_chapters
from tightcut.pipeline.export import split_plan_paths, write_plan_files
from tightcut.run.inputs import get_default_output_path
from tightcut.schema.plan import Plan
from tightcut.schema.plan_file import PLAN_EXTENSION
from tightcut.schema.settings import Settings
from tightcut.support import progress


def write_edit_outputs(
    automatic_plan: Plan,
    context: CutContext | None,
    source_path: Path,
    output_paths: Sequence[Path],
    settings: Settings,
) -> Plan:
    """Apply the user's earlier decisions to `automatic_plan`, add chapters, and write the result.

    Plan files are written last, so that an interrupted run leaves no file that blocks the next.
    An open review page may save more decisions during a render, so they are read again then.

    Args:
        automatic_plan: The plan that the stages made.
        context: The recording's audio and frames, or None if the plan has no media.
        source_path: The input, beside which earlier plans are searched for.
        output_paths: The files to write.
        settings: The settings of the run.

    Returns:
        The final plan, with a note on whatever an output lacks.
    """
    plan_paths, export_paths = split_plan_paths(output_paths)
    default_plan_path = get_default_output_path(source_path, PLAN_EXTENSION)
    earlier_plans = find_earlier_plans(automatic_plan, output_paths, default_plan_path)
    if settings.tightening.chapters:
        decided_plan = merge_earlier_plans(automatic_plan, earlier_plans, context)
        automatic_plan = add_chapters(automatic_plan, decided_plan, settings.tightening)
    if usage := get_chat_usage():
        automatic_plan = replace(automatic_plan, notes=(*automatic_plan.notes, usage.format_note()))
    exported_plan = merge_earlier_plans(automatic_plan, earlier_plans, context)
    with progress.record_messages() as messages:
        export_outputs(exported_plan, export_paths, settings.output)

    with lock_plans(plan_paths):
        plan = exported_plan
        latest_plans = find_earlier_plans(automatic_plan, output_paths, default_plan_path)
        if latest_plans != earlier_plans:
            plan = merge_earlier_plans(automatic_plan, latest_plans, context)
            if not exported_plan.has_same_output(plan):
                names = ", ".join(path.name for path in export_paths)
                progress.notify_user(
                    f"Your latest changes came too late for {names}. Export again."
                )
        plan = back_up_incomplete_plans(plan, latest_plans)
        write_plan_files(plan, plan_paths, settings.output)
    return add_export_notes(plan, messages, output_paths, settings.output)
