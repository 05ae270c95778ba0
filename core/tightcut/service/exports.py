"""The export formats that a review session offers, and the validation of its export requests."""

from pathlib import Path, PureWindowsPath

from msgspec import Struct
from msgspec.structs import replace

from tightcut.errors import InvalidOptionError, OutputExistsError, UnsupportedOutputError
from tightcut.export.formats import OUTPUT_FORMATS
from tightcut.export.html.view import has_video_track
from tightcut.export.render.containers import CONTAINER_SPECS
from tightcut.run.inputs import get_default_output_suffix
from tightcut.schema.footage import Footage
from tightcut.schema.plan import Plan
from tightcut.schema.plan_file import OUTPUT_STEM_SUFFIX, is_plan_path
from tightcut.schema.settings import EditorName, Settings
from tightcut.service.operations import validate_export


class ConfirmationRequiredError(OutputExistsError):
    """The file at `path` exists. The request can be repeated with `should_overwrite`."""

    code = "confirmation_required"

    def __init__(self, message: str, path: Path) -> None:
        super().__init__(message)
        self.path = path


class ExportRequest(Struct, frozen=True, kw_only=True):
    """A request to write one file into the plan's directory.

    Attributes:
        file_name: The name of the file, whose extension selects the format.
        editor: The editing program that will open a timeline. The default is the stored setting.
        should_overwrite: Whether an existing file may be replaced.
    """

    file_name: str
    editor: EditorName | None = None
    should_overwrite: bool = False


class ExportFormat(Struct, frozen=True):
    """A format to offer under `label`, with the `suffix` and the `editor` that select it."""

    label: str
    suffix: str
    editor: EditorName | None = None


class ExportOptions(Struct, frozen=True, kw_only=True):
    """The choices for exporting one plan.

    Attributes:
        formats: The formats to offer. The first is the default.
        supported_suffixes: All extensions that can be written.
        default_stem: The default file name without its extension.
        output_directory: The directory into which files are written.
    """

    formats: list[ExportFormat]
    supported_suffixes: list[str]
    default_stem: str
    output_directory: Path


_TIMELINE_FORMATS = (
    ExportFormat("Resolve", ".otio", editor="resolve"),
    ExportFormat("Premiere", ".xml", editor="premiere"),
    ExportFormat("Final Cut", ".fcpxml"),
    ExportFormat("Kdenlive", ".otio", editor="kdenlive"),
    ExportFormat("Shotcut", ".mlt"),
    ExportFormat("Edit list", ".edl"),
)
_TEXT_FORMATS = (
    ExportFormat("Captions", ".srt"),
    ExportFormat("Web captions", ".vtt"),
    ExportFormat("Text", ".txt"),
    ExportFormat("Show notes", ".md"),
)
_PODCAST_FORMAT = ExportFormat("Podcast", ".mp3")
_REPORT_FORMAT = ExportFormat("Report", ".html")


def get_recording_name(plan_path: Path) -> str:
    """Return the name that `plan_path` was derived from: "talk" for talk.tight.json."""
    return plan_path.stem.removesuffix(OUTPUT_STEM_SUFFIX)


def build_export_options(plan: Plan, plan_path: Path, footage: Footage | None) -> ExportOptions:
    """Return the choices for exporting `plan`, which is stored at `plan_path`.

    `footage` is None if the plan's media is unavailable, which rules out renders and timelines.
    """
    formats: list[ExportFormat] = []
    if footage:
        formats += _list_render_formats(footage)
        formats += _TIMELINE_FORMATS
    if plan.words:
        formats += _TEXT_FORMATS
    formats.append(_REPORT_FORMAT)
    return ExportOptions(
        formats=formats,
        supported_suffixes=list(OUTPUT_FORMATS),
        default_stem=get_recording_name(plan_path) + OUTPUT_STEM_SUFFIX,
        output_directory=plan_path.parent,
    )


def resolve_export_path(
    request: ExportRequest, output_directory: Path, plan: Plan, settings: Settings
) -> Path:
    """Return the path in `output_directory` for `request`, if `plan` may be written there.

    Raises:
        ConfirmationRequiredError: The file exists, and the request does not ask to overwrite it.
        TightcutError: The name is invalid, or the export would be rejected with these `settings`.
    """
    file_name = request.file_name
    # Windows syntax is checked everywhere, since it has the most ways to name another directory.
    if not file_name or PureWindowsPath(file_name).name != file_name or "\0" in file_name:
        raise InvalidOptionError(
            f"{file_name!r} is not a file name.",
            hint="Give a name without a directory. Files are written beside the plan.",
        )
    output_path = output_directory / file_name
    if is_plan_path(output_path):
        raise UnsupportedOutputError("The plan is saved already.", hint="Choose another format.")

    # All other checks come first, so that the user is never asked to overwrite a protected file.
    forced_settings = replace(settings, output=replace(settings.output, force=True))
    validate_export(plan, [output_path], forced_settings)
    if output_path.exists() and not request.should_overwrite:
        raise ConfirmationRequiredError(f"{file_name} already exists.", output_path)
    return output_path


def _list_render_formats(footage: Footage) -> list[ExportFormat]:
    """Return the video and audio formats for `footage`, starting with its own container."""
    suffix = get_default_output_suffix(footage.main_path, Settings())
    if has_video_track(footage):
        if not CONTAINER_SPECS[suffix.lower()].video_codecs:
            suffix = ".mp4"
        formats = [ExportFormat("Video", suffix), ExportFormat("Audio", ".wav")]
    else:
        formats = [ExportFormat("Audio", suffix)]
    if suffix.lower() != _PODCAST_FORMAT.suffix:
        formats.append(_PODCAST_FORMAT)
    return formats
