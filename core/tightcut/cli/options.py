"""The click options that several commands share, and the option of each setting."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tightcut.cli.help_page import GroupedOption
from tightcut.schema.option import HelpSection, SettingSpec
from tightcut.schema.settings import SETTING_SPECS, Settings

if TYPE_CHECKING:
    from tightcut.schema.plan import Plan

type CommandDecorator = Callable[[Callable[..., None]], Callable[..., None]]

# The code that reads a file validates it, because it can give a better message than click.
PATH_TYPE = click.Path(path_type=Path, readable=False)

OUTPUT_OPTION_HELP = (
    "The file to write: video (.mp4), audio (.mp3), a timeline (.otio .xml .fcpxml), captions "
    "(.srt), notes (.md), a report (.html) or the plan (.json). Repeatable."
)


def add_option(section: HelpSection, *declarations: str, **attributes: Any) -> CommandDecorator:
    """Return `click.option(*declarations, **attributes)`, listed under `section` in `--help`."""
    return click.option(*declarations, cls=GroupedOption, section=section, **attributes)


media_option = add_option(
    HelpSection.SOURCES,
    "--media",
    "media_paths",
    metavar="FILE",
    type=PATH_TYPE,
    multiple=True,
    help="Where a file of the plan is now. The others are sought beside it. Repeatable.",
)
join_option = add_option(
    HelpSection.SOURCES,
    "--join",
    "should_join",
    is_flag=True,
    help="The files are parts of one recording. A directory plays in the order of shooting.",
)
json_option = add_option(
    HelpSection.OTHER, "--json", "as_json", is_flag=True, help="Print the summary as JSON."
)
dry_run_option = add_option(
    HelpSection.OUTPUTS,
    "--dry-run",
    "is_dry_run",
    is_flag=True,
    help="Only show the transcript, with the cuts struck out.",
)


def add_output_option(
    help_text: str, *, is_required: bool = False, value_type: click.Path = PATH_TYPE
) -> CommandDecorator:
    """Return a decorator that adds the repeatable option -o, as the parameter `outputs`."""
    return add_option(
        HelpSection.OUTPUTS,
        "-o",
        "--output",
        "outputs",
        metavar="FILE",
        multiple=True,
        required=is_required,
        type=value_type,
        help=help_text,
    )


def add_settings_options(*names: str, exclude: str = "") -> CommandDecorator:
    """Return a decorator that adds the options of the settings and settings groups in `names`.

    The setting named `exclude` is left out.
    """
    specs = [
        spec
        for spec in SETTING_SPECS.values()
        if spec.name != exclude and (spec.name in names or spec.group_name in names)
    ]

    def add_options(function: Callable[..., None]) -> Callable[..., None]:
        for spec in reversed(specs):  # Click lists the last decorator first.
            function = _create_setting_option(spec)(function)
        return function

    return add_options


def load_cli_settings(option_values: Mapping[str, object], plan: "Plan | None" = None) -> Settings:
    """Return the stored settings and those of `plan`, overridden by the given `option_values`.

    If they disable the cache, it stays disabled until the command ends.
    """
    from tightcut.run.config import load_settings
    from tightcut.support.cache import use_cache

    given_values = {name: value for name, value in option_values.items() if value not in (None, ())}
    settings = load_settings(plan, **given_values)
    if context := click.get_current_context(silent=True):  # A server's threads have none.
        context.with_resource(use_cache(settings.cache))
    return settings


def _create_setting_option(spec: SettingSpec) -> CommandDecorator:
    """Return the option for `spec`. It has no default, which would override a stored setting."""
    help_text = spec.option.help.format(spec.default)
    if spec.value_type is bool:
        return _create_switch_option(spec, help_text)
    if spec.is_repeatable:
        help_text += " Repeatable."
    return add_option(
        spec.option.section,
        spec.flag,
        spec.name,
        help=help_text,
        metavar="FILE" if spec.value_type is Path else spec.option.metavar,
        multiple=spec.is_repeatable,
        type=_get_click_type(spec),
    )


def _create_switch_option(spec: SettingSpec, help_text: str) -> CommandDecorator:
    """Return the option for the boolean setting `spec`, whose value is None unless it is given."""
    declaration = spec.option.flag or f"{spec.flag}/--no-{spec.flag.removeprefix('--')}"
    has_negation = "/" in declaration
    attributes = {} if has_negation else {"flag_value": not spec.default}
    return add_option(
        spec.option.section, declaration, spec.name, help=help_text, default=None, **attributes
    )


def _get_click_type(spec: SettingSpec) -> Any:
    """Return the type to which click converts the value of `spec`."""
    if spec.value_type is Path:
        return PATH_TYPE
    if spec.choices:
        return click.Choice(spec.choices, case_sensitive=False)
    if spec.option.parser:
        return str  # The parser runs later, for values from every source.
    return spec.value_type
