"""The metadata that declares a setting once for the command line, the help and config.toml."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from enum import StrEnum
from typing import Any, Literal, get_args, get_origin


class HelpSection(StrEnum):
    """The headings that group the options in `--help`, in the order in which they are printed."""

    OUTPUTS = "What to write"
    CUTS = "What to cut"
    SOURCES = "Files, cameras, microphones and speakers"
    LANGUAGE = "Language and spelling"
    RENDER = "Video and audio of the finished file"
    TIMELINE = "Timelines for an editing program"
    CHAT = "ChatGPT, or another chat model"
    OTHER = "Other options"


@dataclass(frozen=True)
class Option:
    """The annotation of a settings field that describes it to users.

    Attributes:
        section: The heading under which `--help` lists the option.
        help: The help text, in which "{}" is replaced by the default value.
        metavar: The placeholder for the value in `--help`.
        flag: The click declaration, if it does not follow from the field's name.
        parser: Converts the text that a user typed to the field's type.
        is_persistent: Whether config.toml or an environment variable may hold the value. False
            for options that describe one recording.
        output_kind: The only kind of output that the option affects, if there is one.
        is_video_only: Whether the option changes video frames, and so needs a full encode.
    """

    section: HelpSection
    help: str
    _: KW_ONLY
    metavar: str | None = None
    flag: str | None = None
    parser: Callable[[str], object] | None = None
    is_persistent: bool = True
    output_kind: Literal["render", "timeline"] | None = None
    is_video_only: bool = False


@dataclass(frozen=True)
class SettingSpec:
    """One field of a settings group.

    Attributes:
        name: The field's name, which is also its key in config.toml.
        group_name: The attribute of `Settings` that holds the field's group.
        annotation: The field's `Annotated` type, whose last item is its Option.
        default: The value that applies if the user gives none.
    """

    name: str
    group_name: str
    annotation: Any
    default: Any

    @property
    def option(self) -> Option:
        """The description of the field for users."""
        option: Option = self.annotation.__metadata__[-1]
        return option

    @property
    def value_type(self) -> Any:
        """The type of the value, or of each of its items, without constraints and without None."""
        value_type = self.annotation
        while get_origin(value_type) not in (None, Literal):
            value_type = get_args(value_type)[0]
        return value_type

    @property
    def choices(self) -> tuple[str, ...]:
        """The allowed values, or an empty tuple if the type is not an enumeration."""
        return get_args(self.value_type)

    @property
    def is_repeatable(self) -> bool:
        """Whether the option may be given several times."""
        return bool(self.default == ())

    @property
    def flag(self) -> str:
        """The option as a user types it, such as "--punch-in"."""
        if self.option.flag:
            return self.option.flag.partition("/")[0]
        return "--" + self.name.replace("_", "-")
