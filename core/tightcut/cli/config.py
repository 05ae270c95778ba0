"""`tightcut config`: shows and changes the stored settings, the API key and the cache."""

import os
import sys

import click

from tightcut.cli import options


@click.group(invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """Show or change settings, the API key and the cache."""
    if context.invoked_subcommand is None:
        context.invoke(show_config)


@command.command("show")
def show_config() -> None:
    """Show each setting, where it comes from, the device in use and the cache."""
    from tightcut.models.gpu.selection import describe_device
    from tightcut.run.config import load_settings
    from tightcut.support.cache import compute_size_bytes
    from tightcut.support.paths import get_models_directory, get_results_directory

    _print_settings()
    click.echo(f"API key: {_describe_api_keys()}")
    click.echo(f"Device: {describe_device(load_settings().transcription.device)}")
    directories = {"Cache": get_results_directory(), "Models": get_models_directory()}
    for title, directory in directories.items():
        click.echo(f"{title}: {directory} ({_format_megabytes(compute_size_bytes(directory))})")


@command.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("name")
@click.argument("value")
def set_setting(name: str, value: str) -> None:
    """Store a setting, such as `set style tight`."""
    from tightcut.run.config import store_setting
    from tightcut.support.paths import get_config_path

    store_setting(name, value)
    click.echo(f"Stored {name} in {get_config_path()}")


@command.command("unset")
@click.argument("name")
def unset_setting(name: str) -> None:
    """Return a setting to its default."""
    from tightcut.run.config import store_setting
    from tightcut.support.paths import get_config_path

    store_setting(name, None)
    click.echo(f"{name} is not set in {get_config_path()}")


@command.command("key")
@click.option("--remove", "should_remove", is_flag=True, help="Delete the stored keys.")
@options.add_settings_options("base_url")
def store_key(should_remove: bool, **option_values: object) -> None:
    """Store the API key of one server, readable only by you. Type it, or pipe it in."""
    from tightcut.support.credentials import get_url_origin, store_api_key
    from tightcut.support.paths import get_api_key_path

    if should_remove:
        get_api_key_path().unlink(missing_ok=True)
        click.echo("No key is stored.")
        return
    origin = get_url_origin(options.load_cli_settings(option_values).tightening.base_url)
    if sys.stdin.isatty():
        api_key = click.prompt(f"API key for {origin}", hide_input=True)
    else:
        api_key = sys.stdin.read()
    store_api_key(api_key, origin)
    click.echo(f"Stored the key in {get_api_key_path()}. It goes only to {origin}.")


@command.command("clear-cache")
@click.option("--models", "include_models", is_flag=True, help="Remove the speech models too.")
def clear_cache(include_models: bool) -> None:
    """Remove cached transcripts, audio and chat replies."""
    from tightcut.models.cleanup import clear_cached_models
    from tightcut.support.cache import clear_cached_results

    freed_bytes = clear_cached_results()
    if include_models:
        freed_bytes += clear_cached_models()
    click.echo(f"Removed {_format_megabytes(freed_bytes)}.")


def _print_settings() -> None:
    """Print the value of each storable setting, with its origin unless it is the default."""
    from tightcut.run import config
    from tightcut.support.paths import get_config_path

    settings = config.load_settings()
    origins = dict.fromkeys(config.read_file_settings(), "file")
    for name in config.read_environment_settings():
        origins[name] = config.get_environment_variable_name(name)
    click.echo(f"Settings file: {get_config_path()}")
    for name in config.PERSISTENT_SETTING_NAMES:
        origin_label = f"  ({origins[name]})" if name in origins else ""
        click.echo(f"  {name:14} {_format_value(name, settings.get_value(name))}{origin_label}")


def _format_value(name: str, value: object) -> str:
    """Return the `value` of the setting `name` as a user would write it."""
    if value is None:
        return "keep" if name == "pause" else "-"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _describe_api_keys() -> str:
    """Return where keys are set, without revealing any."""
    from tightcut.support.credentials import read_api_keys
    from tightcut.support.paths import get_api_key_path

    locations = [f"set for {origin}, in {get_api_key_path()}" for origin in read_api_keys()]
    if os.environ.get("OPENAI_API_KEY"):
        locations.insert(0, "set, in OPENAI_API_KEY")
    return "; ".join(locations) or "none; add one with `tightcut config key`"


def _format_megabytes(size_bytes: int) -> str:
    return f"{size_bytes / 1e6:,.1f} MB"
