"""The edit of several recordings, each with its own outputs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tightcut.audio.decoded_cache import DecodedAudioCache
from tightcut.errors import to_tightcut_error
from tightcut.llm.usage import UsageMeter, measure_chat_usage
from tightcut.pipeline.edit import (
    AutomaticPlan,
    create_automatic_plan,
    open_edit_input,
    validate_stage_settings,
)
from tightcut.pipeline.outputs import write_edit_outputs
from tightcut.run.batch import (
    BatchItem,
    BatchResult,
    are_outputs_complete,
    validate_unique_outputs,
)
from tightcut.run.sync_reference import select_sync_reference
from tightcut.schema.settings import Settings
from tightcut.support import progress
from tightcut.support.parallel import map_in_threads


def run_batch(items: Sequence[BatchItem], settings: Settings) -> Iterator[BatchResult]:
    """Edit each of `items` with `settings`, and yield the results in order.

    A worker thread plans the next item while this thread writes the outputs of the last. Writing
    stays here because Ctrl-C arrives on this thread, where it removes the unfinished file.
    """

    def plan_item(index: int) -> AutomaticPlan | BatchResult:
        with measure_chat_usage(meters[index]):
            return _plan_item(items[index], f"{index + 1}/{len(items)}", settings)

    validate_unique_outputs(items)
    with measure_chat_usage() as first_meter:  # The test of the key counts for the first item.
        validate_stage_settings(settings)
    meters = [first_meter, *(UsageMeter() for _ in items[1:])]
    outcomes = map_in_threads(plan_item, range(len(items)), worker_count=1, max_pending=1)
    for index, (outcome, item) in enumerate(zip(outcomes, items, strict=True)):
        with measure_chat_usage(meters[index]) as meter:
            result = (
                outcome
                if isinstance(outcome, BatchResult)
                else _write_item(item, outcome, settings)
            )
        yield replace(result, chat_usage=meter.total)


def _plan_item(item: BatchItem, position: str, settings: Settings) -> AutomaticPlan | BatchResult:
    """Return the plan of `item`, or its result if it failed or was already complete.

    `position` is the item's position in the batch as the user sees it, such as "2/5".
    """
    try:
        decoded_audio = DecodedAudioCache()
        media_paths, settings = select_sync_reference([item.source_path], settings, decoded_audio)
        if not settings.output.force and are_outputs_complete(media_paths, item.output_paths):
            return BatchResult(item)
        progress.notify_user(f"[{position}] {item.source_path}")
        edit_input = open_edit_input(media_paths, item.output_paths, settings)
        return create_automatic_plan(edit_input, settings, decoded_audio)
    except Exception as error:
        return BatchResult(item, error=to_tightcut_error(error))


def _write_item(item: BatchItem, automatic: AutomaticPlan, settings: Settings) -> BatchResult:
    """Write the outputs of `item` from the plan `automatic`, and return the result or the error."""
    try:
        plan = write_edit_outputs(
            automatic.plan,
            automatic.cut_context,
            item.source_path,
            item.output_paths,
            settings,
        )
    except Exception as error:
        return BatchResult(item, error=to_tightcut_error(error))
    return BatchResult(item, plan)
