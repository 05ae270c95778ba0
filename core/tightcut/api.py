"""The functions of the Python API that edit recordings. docs/python.md describes them."""

from collections.abc import Iterable
from pathlib import Path

from threadpoolctl import threadpool_limits

from tightcut.errors import InvalidOptionError
from tightcut.run.config import load_settings
from tightcut.schema.plan import Plan
from tightcut.service.operations import EditRequest, edit_recording, export_plan, relink_for_export


def edit(
    media: str | Path | Iterable[str | Path],
    outputs: str | Path | Iterable[str | Path] = (),
    *,
    force: bool = False,
    join: bool = False,
    **options: object,
) -> Plan:
    """Tighten a recording or a timeline, write any outputs, and return the plan.

    Args:
        media: The recording or timeline. With `join`, the files of one recording, in order.
        outputs: The files to write, each in the format that its extension names.
        force: Whether to replace outputs that already exist.
        join: Whether the files of `media` are parts of one recording.
        **options: The options of the command line, such as `style="tight"` or `pause="keep"`.

    Raises:
        TightcutError: If an input or option is invalid, or an output cannot be written.
    """
    import numpy  # noqa: F401  # threadpool_limits affects only a BLAS library that is loaded.

    media_paths = _to_path_list(media)
    if not media_paths or (len(media_paths) > 1 and not join):
        raise InvalidOptionError(
            f"`media` has {len(media_paths)} files.",
            hint="Give one recording, or its several files with join=True.",
        )
    settings = load_settings(force=force, **options)
    request = EditRequest(media_paths, _to_path_list(outputs), settings)
    # The matrices are small. On a busy machine, BLAS threads wait longer than they compute.
    with threadpool_limits(limits=1, user_api="blas"):
        return edit_recording(request).plan


def save(
    plan: Plan,
    *outputs: str | Path,
    media: str | Path | Iterable[str | Path] = (),
    force: bool = False,
    **options: object,
) -> None:
    """Write a plan as a render, a timeline, captions or any other output.

    Args:
        plan: The plan, from `edit` or `read_plan`.
        *outputs: The files to write, each in the format that its extension names.
        media: Where a file of the plan is, if it has moved. The others are sought beside it.
        force: Whether to replace outputs that already exist.
        **options: The options of `tightcut export`, such as `loudness=-14`.

    Raises:
        TightcutError: If an option is invalid, or an output cannot be written.
    """
    output_paths = _to_path_list(outputs)
    plan = relink_for_export(plan, _to_path_list(media), output_paths)
    export_plan(plan, output_paths, load_settings(plan, force=force, **options))


def _to_path_list(paths: str | Path | Iterable[str | Path]) -> list[Path]:
    if isinstance(paths, str | Path):
        return [Path(paths)]
    return [Path(path) for path in paths]
