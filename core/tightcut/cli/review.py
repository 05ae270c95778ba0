"""`tightcut review`: serves the page on which a plan's cuts are played and changed."""

import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tightcut.cli import options
from tightcut.errors import FileReadError
from tightcut.schema.settings import Settings

if TYPE_CHECKING:
    from tightcut.schema.plan import Plan

# Python handles a signal only when the main thread wakes, even if another thread received it.
_SIGNAL_POLL_INTERVAL_S = 0.2


@click.command()
@click.argument("path", metavar="[PLAN]", required=False, type=options.PATH_TYPE)
@options.media_option
@click.option(
    "--port", metavar="N", type=click.IntRange(0, 65535), default=0, help="Default: any free port."
)
@click.option("--no-open", "should_only_print", is_flag=True, help="Only print the page's address.")
@options.add_settings_options("track", "pause", "output", "cache", exclude="force")
def command(
    path: Path | None,
    media_paths: Sequence[Path],
    port: int,
    should_only_print: bool,
    **option_values: object,
) -> None:
    """Play and change a plan's cuts in the browser.

    Without a PLAN, a start page opens, on which you pick recordings and tighten them.
    """
    import webbrowser

    from tightcut.review.server import serve_review_page, serve_start_page
    from tightcut.service.session import ReviewSession

    def load_settings(plan: "Plan | None" = None, /, **overrides: object) -> Settings:
        return options.load_cli_settings(option_values | overrides, plan)

    load_settings()  # Applies --no-cache before any plan is opened.
    if path:
        session = ReviewSession(_find_plan_path(path), load_settings, media_paths)
        server = serve_review_page(session, port)
    elif media_paths:
        raise click.UsageError("--media needs a PLAN to attach the footage to.")
    else:
        server = serve_start_page(load_settings, port)
    with server as url:
        click.echo(url)
        click.echo("Changes are saved as you make them. Press Ctrl-C to stop.", err=True)
        if not should_only_print:  # With some browsers, the call returns only when they close.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        while True:
            time.sleep(_SIGNAL_POLL_INTERVAL_S)


def _find_plan_path(path: Path) -> Path:
    """Return `path`, or the plan beside it if the user named the recording or its render."""
    from tightcut.export.formats import OUTPUT_FORMATS
    from tightcut.run.inputs import get_default_output_path
    from tightcut.schema.plan_file import PLAN_EXTENSION, is_plan_path

    if is_plan_path(path) or not path.is_file():
        return path
    candidates = (get_default_output_path(path, PLAN_EXTENSION), path.with_suffix(PLAN_EXTENSION))
    for candidate in candidates:
        if candidate.is_file():
            return candidate
    if path.suffix.lower() in OUTPUT_FORMATS:
        raise FileReadError(
            f"{path} has no plan beside it yet.", hint=f"Make one with: tightcut {path}"
        )
    return path
