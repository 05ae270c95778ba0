"""The file formats that tightcut reads and writes, by extension."""

from pathlib import Path
from typing import Literal, NamedTuple

from tightcut.export.render.containers import CONTAINER_SPECS
from tightcut.schema.plan_file import PLAN_EXTENSION

OutputKind = Literal["render", "timeline", "captions", "report", "plan"]


class OutputFormat(NamedTuple):
    """How to write one format. Functions are named as "module:function", to import on first use.

    Attributes:
        kind: The family of the format, which decides the options that apply to it.
        writer: A function of `(composition, path, settings)` that writes the file.
        validator: An optional function of `(footage, path, settings)` that raises an error,
            before any slow work, if the writer would fail.
    """

    kind: OutputKind
    writer: str
    validator: str = ""


_RENDER_FORMAT = OutputFormat(
    "render",
    writer="tightcut.export.render.renderer:render_media_file",
    validator="tightcut.export.render.renderer:validate_render_settings",
)
_CAPTION_FORMAT = OutputFormat("captions", "tightcut.export.captions.writers:write_caption_file")

OUTPUT_FORMATS = {
    **dict.fromkeys(sorted(CONTAINER_SPECS), _RENDER_FORMAT),
    ".otio": OutputFormat("timeline", "tightcut.timelines.formats.otio:write_otio"),
    ".xml": OutputFormat("timeline", "tightcut.timelines.formats.xmeml.writer:write_xmeml"),
    ".fcpxml": OutputFormat("timeline", "tightcut.timelines.formats.fcpxml.writer:write_fcpxml"),
    ".edl": OutputFormat("timeline", "tightcut.timelines.formats.edl:write_edl"),
    ".mlt": OutputFormat("timeline", "tightcut.timelines.formats.mlt:write_mlt"),
    ".srt": _CAPTION_FORMAT,
    ".vtt": _CAPTION_FORMAT,
    ".txt": _CAPTION_FORMAT,
    ".md": OutputFormat("captions", "tightcut.export.show_notes:write_show_notes"),
    ".html": OutputFormat("report", "tightcut.export.html.report:write_html_report"),
    PLAN_EXTENSION: OutputFormat("plan", "tightcut.export.writers:write_plan_file"),
}

FCPXML_BUNDLE_SUFFIX = ".fcpxmld"  # A directory that Final Cut Pro shows as a file.
SEQUENCE_SUFFIXES = (".otio", ".xml", ".fcpxml", FCPXML_BUNDLE_SUFFIX)
_INPUT_ONLY_MEDIA_SUFFIXES = (
    ".3gp",
    ".aif",
    ".flv",
    ".m2ts",
    ".mpeg",
    ".mpg",
    ".mxf",
    ".oga",
    ".ogv",
    ".wma",
    ".wmv",
)
MEDIA_SUFFIXES = {*CONTAINER_SPECS, *_INPUT_ONLY_MEDIA_SUFFIXES}


def get_output_format(path: Path) -> OutputFormat:
    """Return the format for the extension of `path`, which must be a known one."""
    return OUTPUT_FORMATS[path.suffix.lower()]


def get_output_kind(path: Path) -> OutputKind | None:
    """Return the kind of output that the extension of `path` selects, or None if it is unknown."""
    output_format = OUTPUT_FORMATS.get(path.suffix.lower())
    return output_format.kind if output_format else None
