"""Every setting that a user can choose.

Each field is the only declaration of its setting: the command-line option, its help, the
environment variable and the config.toml key are all derived from it. `--help` lists the fields of
a section in the order in which they are declared.
"""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from msgspec import Meta, Struct
from msgspec.structs import fields

from tightcut.errors import InvalidOptionError
from tightcut.schema.option import HelpSection, Option, SettingSpec
from tightcut.support.durations import parse_duration
from tightcut.text.language_codes import parse_language_tag

Device = Literal["auto", "cpu", "gpu"]
EditorName = Literal["resolve", "premiere", "kdenlive"]
SpeakersOption = str | int  # The value of --speakers: a count, or names separated by commas.

MAX_SPEAKER_COUNT = 32
_NUMBER_PATTERN = re.compile(r"[-+]?[\d.]+(e[-+]?\d+)?")
_SPEAKER_COUNTS_BY_TEXT = {str(count): count for count in range(1, MAX_SPEAKER_COUNT + 1)}


class SyncInput(NamedTuple):
    """One value of --sync.

    Attributes:
        path: The camera's or microphone's file.
        offset_s: When the file starts, in seconds after the main recording, if the user gave that.
    """

    path: Path
    offset_s: float | None = None

    @classmethod
    def from_argument(cls, argument: Path) -> Self:
        """Parse `argument` as FILE or FILE@TIME. An existing file's name may contain "@" too."""
        path_text, _, time_text = str(argument).rpartition("@")
        # The methods of Path raise an error for a name that is too long.
        if os.path.exists(argument) or not os.path.isfile(path_text):  # noqa: PTH110, PTH113
            return cls(argument)
        offset_s = parse_duration(time_text.lstrip("+-"))
        return cls(Path(path_text), -offset_s if time_text.startswith("-") else offset_s)


def is_speaker_count(speakers: SpeakersOption) -> bool:
    """Return whether the --speakers value `speakers` starts with a number instead of a name."""
    items = _split_speakers_option(speakers)
    return bool(items and _NUMBER_PATTERN.fullmatch(items[0]))


def parse_speaker_names(speakers: SpeakersOption) -> list[str]:
    """Return the names that the --speakers value `speakers` gives, in the order of first speech."""
    items = _split_speakers_option(speakers)
    is_count = is_speaker_count(speakers)
    if is_count:
        speaker_count = _SPEAKER_COUNTS_BY_TEXT.get(",".join(items).lstrip("0"), 0)
    else:
        speaker_count = len(items)
    if not 1 <= speaker_count <= MAX_SPEAKER_COUNT:
        raise InvalidOptionError(
            f"--speakers {str(speakers)!r} is not valid.",
            hint=f"Give a number from 1 to {MAX_SPEAKER_COUNT}, or as many names separated by "
            "commas, such as Ann,Bo.",
        )
    if is_count:
        return generate_speaker_names(speaker_count)
    if len({name.casefold() for name in items}) < len(items):
        raise InvalidOptionError(
            f"--speakers {speakers} has a name twice.", hint="Give each speaker a different name."
        )
    return items


def generate_speaker_names(count: int) -> list[str]:
    """Return `count` default names, from "Speaker 1" on."""
    return [f"Speaker {number}" for number in range(1, count + 1)]


def _split_speakers_option(speakers: SpeakersOption) -> list[str]:
    """Return the non-empty items of `speakers`, split at ASCII or full-width commas."""
    items = re.split("[,，]", str(speakers))
    return [" ".join(item.split()) for item in items if item.strip()]


def _parse_language(name: str) -> str | None:
    """Return the tag of the language `name`, or None if `name` is empty."""
    tag = parse_language_tag(name)
    if name and not tag:
        raise InvalidOptionError(
            f"--language {name!r} is not a language that can be transcribed.",
            hint="Give a code or an English name, such as en, de, zh or Japanese.",
        )
    return tag


def _parse_pause(text: str) -> float | None:
    """Return the duration `text` in seconds, or None if it is "keep"."""
    return None if text.lower() == "keep" else parse_duration(text)


class _SettingsGroup(Struct, frozen=True, kw_only=True):
    """The settings of one stage.

    Attributes:
        stored: The names of the settings that come from config.toml, the environment or a plan,
            and not from this run's options. It is not an error if one of those does not apply.
    """

    stored: frozenset[str] = frozenset()


class _TextSettingsGroup(_SettingsGroup, frozen=True, kw_only=True):
    """The settings that transcription and tightening share."""

    cache: Annotated[
        bool, Option(HelpSection.OTHER, "Use no cached results, and store none.", flag="--no-cache")
    ] = True
    glossary: Annotated[
        Path | None,
        Option(HelpSection.LANGUAGE, "Names and terms to spell correctly, one on each line."),
    ] = None


class TranscriptionSettings(_TextSettingsGroup, frozen=True, kw_only=True):
    """The settings of audio analysis and speech recognition."""

    language: Annotated[
        str | None,
        Option(
            HelpSection.LANGUAGE,
            "The spoken language, such as en. Default: detected.",
            metavar="CODE",
            parser=_parse_language,
        ),
    ] = None
    transcript: Annotated[
        Path | None,
        Option(
            HelpSection.LANGUAGE,
            "Use a transcript or captions that you have.",
            is_persistent=False,
        ),
    ] = None
    asr: Annotated[
        str,
        Option(
            HelpSection.LANGUAGE,
            "The speech model: {} (default), parakeet, whisper-SIZE or a directory.",
            metavar="NAME",
        ),
    ] = "auto"
    device: Annotated[
        Device,
        Option(HelpSection.LANGUAGE, "What runs the speech model. Default: {}, the faster one."),
    ] = "auto"
    sync: Annotated[
        tuple[Path, ...],
        Option(
            HelpSection.SOURCES,
            "Add a camera or microphone. It is synchronized by its audio, or by FILE@TIME.",
            is_persistent=False,
        ),
    ] = ()
    switch: Annotated[
        bool,
        Option(HelpSection.SOURCES, "Show the camera of whoever speaks.", is_persistent=False),
    ] = False
    speakers: Annotated[
        SpeakersOption | None,
        Option(
            HelpSection.SOURCES,
            "The number of speakers, or their names in the order in which they first speak.",
            metavar="N|NAME,NAME",
            is_persistent=False,
        ),
    ] = None
    track: Annotated[
        Annotated[int, Meta(ge=1)] | None,
        Option(
            HelpSection.SOURCES,
            "The audio track that has the speech, from 1. Default: detected.",
            metavar="N",
        ),
    ] = None
    # Not an option: the file that the user named first, if that has become one of `sync`.
    first_named_path: Path | None = None

    def __post_init__(self) -> None:
        if self.speakers is not None:
            parse_speaker_names(self.speakers)  # Rejects an invalid value before any slow work.


class TighteningSettings(_TextSettingsGroup, frozen=True, kw_only=True):
    """The settings that determine which words are removed."""

    style: Annotated[
        Literal["light", "standard", "tight"],
        Option(
            HelpSection.CUTS,
            "light cuts ums, stutters and retakes; the others cut more. Default: {}.",
        ),
    ] = "standard"
    cut: Annotated[
        tuple[str, ...],
        Option(
            HelpSection.CUTS,
            "Cut this phrase, wherever it is said.",
            metavar="PHRASE",
            is_persistent=False,
        ),
    ] = ()
    keep: Annotated[
        tuple[str, ...],
        Option(
            HelpSection.CUTS,
            "Keep this phrase, wherever it is said.",
            metavar="PHRASE",
            is_persistent=False,
        ),
    ] = ()
    text: Annotated[
        Path | None,
        Option(
            HelpSection.CUTS,
            "Cut exactly the words that this script or text lacks.",
            is_persistent=False,
        ),
    ] = None
    chapters: Annotated[
        bool, Option(HelpSection.OUTPUTS, "Find chapters, for the video, timeline and notes.")
    ] = False
    instruct: Annotated[
        str | None,
        Option(HelpSection.CHAT, 'Tell the chat model more, such as "drop the sponsor read".'),
    ] = None
    target: Annotated[
        Annotated[float, Meta(gt=0)] | None,
        Option(
            HelpSection.CHAT,
            "Have the chat model cut to this length, such as 8m.",
            metavar="TIME",
            parser=parse_duration,
            is_persistent=False,
        ),
    ] = None
    offline: Annotated[
        bool,
        Option(
            HelpSection.CHAT,
            "Offline uses no chat model, even if you have a key.",
            flag="--offline/--online",
        ),
    ] = False
    model: Annotated[
        str, Option(HelpSection.CHAT, "The chat model. Default: {}.", metavar="NAME")
    ] = "gpt-6-luna"
    effort: Annotated[
        str | None,
        Option(
            HelpSection.CHAT,
            "The reasoning effort of the chat model, such as high. Default: its lowest.",
            metavar="LEVEL",
        ),
    ] = None
    base_url: Annotated[
        str | None,
        Option(
            HelpSection.CHAT, "Use a server other than OpenAI's, such as Ollama.", metavar="URL"
        ),
    ] = None
    prompt: Annotated[
        Path | None, Option(HelpSection.CHAT, "Your own prompt for the chat model.")
    ] = None
    synonyms: Annotated[
        Path | None, Option(HelpSection.LANGUAGE, "Your own groups of words that mean the same.")
    ] = None


class CuttingSettings(_SettingsGroup, frozen=True, kw_only=True):
    """The settings that turn removed words and pauses into cuts."""

    pause: Annotated[
        Annotated[float, Meta(ge=0)] | None,
        Option(
            HelpSection.CUTS,
            "Shorten pauses to this length, or keep them. Default: {}s.",
            metavar="TIME|keep",
            parser=_parse_pause,
        ),
    ] = 0.35
    silent: Annotated[
        Literal["keep", "cut", "speed"],
        Option(HelpSection.CUTS, "What to do with silent action, such as typing. Default: {}."),
    ] = "keep"
    verify: Annotated[
        bool,
        Option(HelpSection.CUTS, "Transcribe every cut again, and repair clipped words."),
    ] = False


class OutputSettings(_SettingsGroup, frozen=True, kw_only=True):
    """The settings of renders, timelines and other outputs."""

    force: Annotated[
        bool,
        Option(
            HelpSection.OUTPUTS,
            "Replace files that already exist.",
            flag="--force",
            is_persistent=False,
        ),
    ] = False
    loudness: Annotated[
        Annotated[float, Meta(ge=-70, le=-5)] | None,
        Option(
            HelpSection.RENDER,
            "Set the loudness, such as -14 for video or -16 for a podcast.",
            metavar="LUFS",
            output_kind="render",
        ),
    ] = None
    burn_captions: Annotated[
        bool,
        Option(
            HelpSection.RENDER,
            "Burn the captions into the video.",
            output_kind="render",
            is_video_only=True,
        ),
    ] = False
    punch_in: Annotated[
        bool,
        Option(
            HelpSection.RENDER,
            "Zoom in on every other clip, to hide jump cuts.",
            output_kind="render",
            is_video_only=True,
        ),
    ] = False
    codec: Annotated[
        str | None,
        Option(
            HelpSection.RENDER,
            "h264, hevc, av1, vp9, prores, or a hardware encoder such as h264_nvenc.",
            metavar="NAME",
            output_kind="render",
            is_video_only=True,
        ),
    ] = None
    quality: Annotated[
        Annotated[int, Meta(ge=0, le=63)] | None,
        Option(
            HelpSection.RENDER,
            "Encode at this quality, such as 18. Lower is better.",
            metavar="CRF",
            output_kind="render",
            is_video_only=True,
        ),
    ] = None
    reencode: Annotated[
        bool,
        Option(
            HelpSection.RENDER,
            "Encode every frame. Slower; try it if a player shows glitches.",
            output_kind="render",
        ),
    ] = False
    editor: Annotated[
        EditorName | None,
        Option(
            HelpSection.TIMELINE,
            "The editing program that will open the .otio file. Default: resolve.",
            flag="--for",
        ),
    ] = None
    keep_removed: Annotated[
        bool,
        Option(
            HelpSection.TIMELINE,
            "Leave removed parts on the timeline, disabled.",
            output_kind="timeline",
        ),
    ] = False


class Settings(Struct, frozen=True, kw_only=True):
    """All the settings of a run. Each stage receives only its own group."""

    transcription: TranscriptionSettings = TranscriptionSettings()
    tightening: TighteningSettings = TighteningSettings()
    cutting: CuttingSettings = CuttingSettings()
    output: OutputSettings = OutputSettings()

    def get_value(self, name: str) -> Any:
        """Return the value of the setting `name`, from whichever group has it."""
        group = getattr(self, SETTING_SPECS[name].group_name)
        return getattr(group, name)

    @property
    def cache(self) -> bool:
        """Whether the run may read and write the cache."""
        return self.transcription.cache

    @property
    def input_paths(self) -> list[Path]:
        """The files that these settings name, which no output may overwrite."""
        values = [self.get_value(name) for name in SETTING_SPECS]
        sync_inputs = map(SyncInput.from_argument, self.transcription.sync)
        return [
            *(value for value in values if isinstance(value, Path)),
            *(sync_input.path for sync_input in sync_inputs),
        ]


SETTING_SPECS = {
    field.name: SettingSpec(field.name, group.name, field.type, field.default)
    for group in fields(Settings)
    for field in fields(group.type)
    if field.name not in ("stored", "first_named_path")
}
