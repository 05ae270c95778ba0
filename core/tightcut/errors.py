"""The errors that tightcut raises for problems that a user can correct."""

import re
import sys
from typing import ClassVar

# The messages of `import` and of ctypes when Windows cannot load a library.
_DLL_ERROR_PATTERN = re.compile(r"DLL load failed.*[^.\s]|Could not find module '.*\.dll'")
_VISUAL_CPP_RUNTIME_URL = "https://aka.ms/vs/17/release/vc_redist.x64.exe"


class TightcutError(Exception):
    """The base class of all expected errors. Raise one of its subclasses.

    Attributes:
        code: A stable identifier of the kind of error, for programs.
        message: What went wrong. It names the option, parameter or file, and its value.
        hint: What the user can do about it, or an empty string.
    """

    code: ClassVar[str] = "error"

    def __init__(self, message: str, *, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}" if self.hint else self.message


class InvalidOptionError(TightcutError):
    """An option or argument has an invalid value, or conflicts with another or with the input."""

    code = "invalid_option"


class InvalidConfigError(TightcutError):
    """config.toml or an environment variable holds an invalid setting."""

    code = "invalid_config"


class LimitExceededError(TightcutError):
    """An input is larger or longer than a documented limit."""

    code = "limit_exceeded"


class FileReadError(TightcutError):
    """An input file does not exist or cannot be read."""

    code = "file_read_failed"


class InvalidTextError(TightcutError):
    """A script, glossary, prompt or other text file has an unusable encoding or content."""

    code = "invalid_text"


class InvalidMediaError(TightcutError):
    """A media file is damaged, cannot be decoded, or lacks a required stream."""

    code = "invalid_media"


class MissingMediaError(TightcutError):
    """A plan has no media, or its media is no longer at the stored path."""

    code = "missing_media"


class MediaMismatchError(TightcutError):
    """A plan or transcript belongs to a different recording."""

    code = "media_mismatch"


class NoSpeechError(TightcutError):
    """A recording has no speech to transcribe."""

    code = "no_speech"


class SyncError(TightcutError):
    """The time offset between two recordings cannot be determined."""

    code = "sync_failed"


class InvalidPlanError(TightcutError):
    """A plan file is malformed, or has a newer format than this release reads."""

    code = "invalid_plan"


class InvalidTranscriptError(TightcutError):
    """A transcript or caption file is malformed."""

    code = "invalid_transcript"


class InvalidTimelineError(TightcutError):
    """An editing program's timeline is malformed, or has nothing to tighten."""

    code = "invalid_timeline"


class FileWriteError(TightcutError):
    """A file cannot be created or replaced."""

    code = "file_write_failed"


class OutputExistsError(TightcutError):
    """An output file exists, and the user has not asked to replace it."""

    code = "output_exists"


class ProtectedFileError(TightcutError):
    """An output would overwrite an input, or a plan that holds the user's changes."""

    code = "protected_file"


class UnsupportedOutputError(TightcutError):
    """The output format is unknown, or cannot represent the edit."""

    code = "unsupported_output"


class EmptyOutputError(TightcutError):
    """The edit leaves nothing to write."""

    code = "empty_output"


class RenderError(TightcutError):
    """Encoding failed, or its result does not match the plan."""

    code = "render_failed"


class MissingDependencyError(TightcutError):
    """A required program, encoder, font or library is not installed."""

    code = "missing_dependency"


class ModelError(TightcutError):
    """A speech model cannot be downloaded, stored or loaded."""

    code = "model_unavailable"


class GpuError(TightcutError):
    """There is no usable GPU, or it has failed. `cause` says why, as a clause."""

    code = "gpu_failed"

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"Cannot transcribe on the GPU, because {cause}.", hint="Use --device cpu."
        )
        self.cause = cause


class ChatError(TightcutError):
    """A request to the chat server failed."""

    code = "chat_failed"


class ApiKeyError(ChatError):
    """The API key is missing or malformed, or the chat server rejected it."""

    code = "invalid_api_key"


class InvalidChangeError(TightcutError):
    """A requested change cannot be applied to the plan."""

    code = "invalid_change"


class EditConflictError(TightcutError):
    """The plan was modified elsewhere after the caller read it."""

    code = "edit_conflict"


class BusyError(TightcutError):
    """A job or another program is using a required resource."""

    code = "busy"


class JobCancelledError(TightcutError):
    """The user cancelled the job."""

    code = "cancelled"


class PluginError(TightcutError):
    """An editing program's plugin cannot be installed or removed."""

    code = "plugin_failed"


class OperatingSystemError(TightcutError):
    """A system call failed, such as for lack of disk space or of a permission."""

    code = "system_error"


class InternalError(TightcutError):
    """An unexpected failure, which is usually a bug in tightcut."""

    code = "internal_error"


def to_tightcut_error(error: Exception) -> TightcutError:
    """Return `error` itself if it is a TightcutError, or else one that describes it to a user."""
    if isinstance(error, TightcutError):
        return error
    if isinstance(error, UnicodeEncodeError) and "surrogates" in error.reason:
        return InvalidOptionError(
            "A file name or an option is not in UTF-8.",
            hint="Rename the file, or type the option again.",
        )
    if isinstance(error, UnicodeEncodeError) and error.encoding == sys.getfilesystemencoding():
        return InvalidOptionError(
            f"{error.object!r} cannot be written in the locale's encoding, {error.encoding}.",
            hint="Use a UTF-8 locale, or set PYTHONUTF8=1.",
        )
    if dll_message := _find_dll_message(error):
        return MissingDependencyError(
            f"Windows could not load a library that tightcut needs ({dll_message}).",
            hint=f"Install Microsoft's Visual C++ runtime from {_VISUAL_CPP_RUNTIME_URL} "
            "and try again.",
        )
    if isinstance(error, OSError) and error.strerror:
        prefix = f"{error.filename}: " if error.filename else ""
        return OperatingSystemError(f"{prefix}{error.strerror}.")
    return InternalError(
        f"Unexpected {type(error).__name__}: {error}.",
        hint="This is a bug in tightcut; set TIGHTCUT_DEBUG=1 to see the traceback.",
    )


def format_error(error: Exception) -> str:
    """Return the one line that tells a user about `error`."""
    return str(to_tightcut_error(error))


def _find_dll_message(error: BaseException | None) -> str | None:
    """Return the part of `error`, or of an error in its context, that names a missing DLL.

    Some packages, such as numba, raise their own ImportError in place of the one from Windows.
    """
    if not isinstance(error, ImportError | OSError):
        return None
    if match := _DLL_ERROR_PATTERN.search(str(error)):
        return match[0]
    return _find_dll_message(error.__context__)
