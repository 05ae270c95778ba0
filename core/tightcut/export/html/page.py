"""Renders each page as a single HTML document that embeds its styles, scripts and data."""

import base64
import os
import secrets
from collections.abc import Sequence
from importlib.resources import files

import jinja2
import msgspec
from msgspec import Struct

from tightcut.export.html.view import EditView, MediaView, PlanView

_TEMPLATE_PACKAGE = "tightcut_templates"
_TEMPLATE_DIRECTORY = "review"
_NONCE_BYTES = 16


class PageData(Struct, frozen=True, kw_only=True):
    """The base class of the data that a page embeds for its scripts."""

    title: str


class PlanPageData(PageData, frozen=True, kw_only=True):
    """The data that the review page and the report have in common.

    Attributes:
        is_editable: Whether the page has a server that saves changes.
        plan: The parts of the plan that stay the same.
        edit: The parts of the plan that the user can change.
        media: How the plan's media can be played.
        source_url: The URL of the main source, if a browser should try to play it.
    """

    is_editable: bool
    plan: PlanView
    edit: EditView
    media: MediaView
    source_url: str | None


class ReportPageData(PlanPageData, frozen=True, kw_only=True):
    """The data of a report, which has no server and so embeds its waveform and its WebM audio."""

    is_editable: bool = False
    waveform_peaks: bytes
    encoded_audio: bytes


def render_review_page(page_data: PlanPageData) -> str:
    """Return the HTML of the review page or the report for `page_data`."""
    return _render_with_scripts("review.html", page_data, ["scripts/common", "scripts/review"])


def render_start_page(page_data: PageData) -> str:
    """Return the HTML of the start page for `page_data`."""
    return _render_with_scripts("start.html", page_data, ["scripts/common", "scripts/start"])


def render_error_page(title: str, message: str) -> str:
    """Return a page that shows `title` and `message`, and reloads until the error is fixed."""
    return _load_template("error.html").render(title=title, message=message)


def encode_page_json(value: object) -> bytes:
    """Return `value` as JSON for a page's scripts, with each path as a string."""
    return msgspec.json.encode(value, enc_hook=os.fspath)


def _render_with_scripts(
    template_name: str, page_data: PageData, script_directories: Sequence[str]
) -> str:
    # With "<" escaped, no text in the data can close the script element that contains it.
    page_json = encode_page_json(page_data).decode().replace("<", "\\u003c")
    return _load_template(template_name).render(
        page_data=page_data,
        page_json=page_json,
        module_urls=_build_import_map(script_directories),
        nonce=secrets.token_hex(_NONCE_BYTES),
    )


def _load_template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(_TEMPLATE_PACKAGE, _TEMPLATE_DIRECTORY),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(name)


def _build_import_map(script_directories: Sequence[str]) -> dict[str, str]:
    """Return the URL of each JavaScript module in `script_directories`, by module name.

    These are data: URLs, because browsers do not load modules from file: URLs.
    """
    template_root = files(_TEMPLATE_PACKAGE) / _TEMPLATE_DIRECTORY
    module_urls = {}
    for directory in script_directories:
        for script in (template_root / directory).iterdir():
            if not script.name.endswith(".js"):
                continue
            source = script.read_bytes() + f"//# sourceURL={script.name}".encode()
            module_name = script.name.removesuffix(".js")
            encoded_source = base64.b64encode(source).decode()
            module_urls[module_name] = f"data:text/javascript;base64,{encoded_source}"
    return module_urls
