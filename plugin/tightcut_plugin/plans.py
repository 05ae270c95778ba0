"""Gets the plan that a plugin inserts into an editing program."""

from pathlib import Path

from tightcut.schema.plan import Plan
from tightcut.schema.plan_file import is_plan_path
from tightcut.schema.settings import Settings
from tightcut.service.operations import EditRequest, edit_recording, open_plan
from tightcut.support.cache import use_cache


def load_or_create_plan(source_path: Path, settings: Settings) -> Plan:
    """Return the plan in `source_path`, or tighten it with `settings` if it is not a plan."""
    if is_plan_path(source_path):
        with use_cache(settings.cache):
            return open_plan(source_path)
    return edit_recording(EditRequest([source_path], (), settings)).plan
