"""The `tightcut` command: dispatches to a subcommand, and reports every failure in one line."""

import _thread
import io
import os
import signal
import sys
import threading
from contextlib import suppress
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from typing import NoReturn, override

import click
from click.shell_completion import CompletionItem

from tightcut.cli.help_page import write_grouped_options
from tightcut.cli.terminal import create_terminal_listener
from tightcut.errors import format_error
from tightcut.support import progress

# Each is a module of this package that defines `command`. `--help` lists them in this order.
COMMAND_NAMES = (
    "edit",
    "transcribe",
    "tighten",
    "export",
    "review",
    "align",
    "find",
    "plugin",
    "config",
)
_DEFAULT_COMMAND_NAME = "edit"
_GROUP_OPTIONS = ("-h", "--help", "--version")
_MIN_TYPO_SIMILARITY = 0.75
_INTERRUPTED_EXIT_STATUS = 130
_INTERRUPT_RETRY_DELAY_S = 0.01


class _LazyCommandGroup(click.Group):
    """Imports each subcommand on first use, and runs `edit` when none is named."""

    @override
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMAND_NAMES)

    @override
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load_command(cmd_name) if cmd_name in COMMAND_NAMES else None

    @override
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0] not in (*COMMAND_NAMES, *_GROUP_OPTIONS):
            if not ctx.resilient_parsing:  # That is set during shell completion.
                _reject_mistyped_command(ctx, args[0])
            args = [_DEFAULT_COMMAND_NAME, *args]
        return super().parse_args(ctx, args)

    @override
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_commands(ctx, formatter)
        parameters = [*_load_command(_DEFAULT_COMMAND_NAME).params, *self.get_params(ctx)]
        write_grouped_options(parameters, ctx, formatter)

    @override
    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        if incomplete.startswith("-"):
            return _load_command(_DEFAULT_COMMAND_NAME).shell_complete(ctx, incomplete)
        commands = super().shell_complete(ctx, incomplete)
        # A shell cannot offer both commands and files, and a file is more likely.
        if not commands or any(path.name.startswith(incomplete) for path in Path().iterdir()):
            return [CompletionItem(incomplete, type="file")]
        return commands


@click.group(
    "tightcut",
    cls=_LazyCommandGroup,
    subcommand_metavar="MEDIA... | COMMAND [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="tightcut")
def tightcut() -> None:
    """Cut the ums, stutters, retakes and dead air out of a talking video.

    \b
    tightcut talk.mp4                 writes talk.tight.mp4, and a plan of cuts
    tightcut talk.mp4 -o cut.otio     writes a timeline for Resolve instead
    tightcut review talk.tight.json   shows the cuts, and lets you change them
    """


def main() -> None:
    """Run the command line, and exit with its status."""
    # The matrices here are small, and starting the thread pool of BLAS slows every command.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _install_interrupt_handlers()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        with progress.use_listener(create_terminal_listener()):
            # Click would expand every argument, and replace the output cut[1].srt by cut1.srt.
            exit_status = tightcut.main(
                prog_name="tightcut", standalone_mode=False, windows_expand_args=False
            )
            sys.exit(exit_status)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        _exit_after_interrupt()
    except Exception as error:
        if os.environ.get("TIGHTCUT_DEBUG"):
            raise
        sys.exit(f"Error: {format_error(error)}")


def _load_command(name: str) -> click.Command:
    command: click.Command = import_module(f"tightcut.cli.{name}").command
    command.name = name
    return command


def _reject_mistyped_command(context: click.Context, argument: str) -> None:
    """Fail with a suggestion if `argument` resembles a command, and no file has that name."""
    if not argument.isalpha():
        return
    suggestions = get_close_matches(argument, COMMAND_NAMES, cutoff=_MIN_TYPO_SIMILARITY)
    if suggestions and not Path(argument).exists():
        context.fail(f'There is no file or command "{argument}". Did you mean {suggestions[0]}?')


def _install_interrupt_handlers() -> None:
    """Treat termination signals like Ctrl-C, so that temporary files are removed.

    A signal that is ignored, as SIGHUP is under nohup, stays ignored.
    """
    for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
        signal_number = getattr(signal, name, None)  # Each platform lacks one of them.
        if signal_number and signal.getsignal(signal_number) != signal.SIG_IGN:
            signal.signal(signal_number, signal.default_int_handler)
    sys.unraisablehook = _raise_swallowed_interrupt


def _raise_swallowed_interrupt(unraisable: "sys.UnraisableHookArgs") -> None:
    """Raise again a KeyboardInterrupt that was lost while FFmpeg's library read from a pipe."""
    if unraisable.exc_type is KeyboardInterrupt:
        threading.Timer(_INTERRUPT_RETRY_DELAY_S, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(unraisable)


def _exit_after_interrupt() -> NoReturn:
    with suppress(OSError):  # The terminal may have been closed.
        click.echo("Stopped.", err=True)
        sys.stdout.flush()
    os._exit(_INTERRUPTED_EXIT_STATUS)  # sys.exit would wait for the worker threads.
