"""A chapter of a media file, independent of the format that stores it."""

from typing import NamedTuple

from tightcut.media.metadata.images import Image

TITLE_KEY = "title"
LINK_KEY = "url"


class TimedImage(NamedTuple):
    """An `image` that a player shows from `start_s` seconds."""

    start_s: float
    image: Image


class Chapter(NamedTuple):
    """A chapter, or the span from one cue point to the next.

    Attributes:
        start_s: The start in seconds.
        end_s: The end in seconds.
        tags: All of the chapter's text, including its title and its link, under lowercase keys.
        images: The images in order of time. Only MP4 can have more than one in a chapter.
    """

    start_s: float
    end_s: float
    tags: dict[str, str]
    images: tuple[TimedImage, ...] = ()

    @property
    def title(self) -> str:
        """The title, or an empty string."""
        return self.tags.get(TITLE_KEY, "")

    @property
    def link(self) -> str:
        """The URL, or an empty string."""
        return self.tags.get(LINK_KEY, "")

    @property
    def span_ms(self) -> tuple[int, int]:
        """The start and the end in whole milliseconds, in which formats store them."""
        return round(1000 * self.start_s), round(1000 * self.end_s)
