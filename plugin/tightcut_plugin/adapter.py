"""The OpenTimelineIO adapter that reads a plan: `otioconvert -i talk.tight.json -o talk.otio`.

OpenTimelineIO chooses an adapter by extension alone, so any other JSON file is passed on to the
next adapter for ".json".
"""

import re
from pathlib import Path
from typing import Any

import opentimelineio as otio

_FORMAT_KEY_PATTERN = re.compile(rb'"format"\s*:\s*\d')


def read_from_file(filepath: str, **options: Any) -> Any:
    """Return the timeline in `filepath`. `options` are the adapter's arguments."""
    if _is_plan_file(Path(filepath)):
        return _read_plan_as_timeline(Path(filepath), **options)
    return _find_other_json_adapter().read_from_file(filepath, **options)


def write_to_file(input_otio: Any, filepath: str, **options: Any) -> Any:
    """Write `input_otio` to `filepath` with another adapter, since a timeline is not a plan."""
    return _find_other_json_adapter().write_to_file(input_otio, filepath, **options)


def _is_plan_file(path: Path) -> bool:
    data = path.read_bytes().replace(b"\0", b"")  # Without the zero bytes, UTF-16 matches too.
    return bool(_FORMAT_KEY_PATTERN.search(data)) and b'"cuts"' in data


def _find_other_json_adapter() -> Any:
    for adapter in otio.plugins.ActiveManifest().adapters:
        if "json" in adapter.suffixes and adapter.name != "tightcut":
            return adapter
    raise otio.exceptions.NoKnownAdapterForExtensionError("No adapter takes this .json file.")


def _read_plan_as_timeline(path: Path, editor: str = "resolve", keep_removed: bool = False) -> Any:
    """Return the timeline of the plan `path`, as with --for `editor` and --keep-removed."""
    # OpenTimelineIO imports every adapter to list them, so tightcut is imported only here.
    from tightcut.errors import TightcutError
    from tightcut.export.composition import create_composition
    from tightcut.run.config import load_settings
    from tightcut.service.operations import open_plan
    from tightcut.support.cache import use_cache
    from tightcut.timelines.formats.otio import build_otio_document

    try:
        settings = load_settings(editor=editor, keep_removed=keep_removed)
        with use_cache(settings.cache):
            composition = create_composition(open_plan(path))
            document = build_otio_document(composition, path.with_suffix(".otio"), settings.output)
    except TightcutError as error:
        raise otio.exceptions.OTIOError(str(error)) from error
    return otio.core.deserialize_json_from_string(document.decode())
