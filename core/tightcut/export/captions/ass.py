"""Lays out captions for the shape of a video frame, as an ASS script that libass draws."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from tightcut.export.captions.direction import mark_right_to_left_lines
from tightcut.export.captions.markup import escape_ass_text
from tightcut.export.captions.segmentation import MAX_LINE_WIDTH_CHARS, Cue, compute_display_width

_SCRIPT_HEIGHT = 1080  # Sizes in the script are pixels of a frame of this height.
_NO_WRAPPING_STYLE = "2"
_OUTLINE_PER_FONT_SIZE = 0.075
# The widths of a letter in the widest usual font, DejaVu Sans Bold, relative to the font size.
_MEAN_LETTER_WIDTH = 0.52
_CAPITAL_LETTER_WIDTH = 0.63

_MAX_FONT_SIZE_PER_HEIGHT = 1 / 18
_MAX_FONT_SIZE_PER_WIDTH = 1 / 14
_LINE_WIDTH_FRACTION = 0.8
_BOTTOM_MARGIN_FRACTION = 0.07
# Shorts, TikTok and Reels cover up to 25% of a phone's screen at the bottom, and 15% at the right.
_MAX_PHONE_ASPECT_RATIO = Fraction(2, 3)
_PHONE_LINE_WIDTH_FRACTION = 0.7
_PHONE_BOTTOM_MARGIN_FRACTION = 0.25


@dataclass(frozen=True)
class CaptionLayout:
    """The size and position of captions, in pixels of a frame that is `_SCRIPT_HEIGHT` high.

    Attributes:
        aspect_ratio: The displayed width of the frame divided by its height.
        pixel_aspect_ratio: The factor by which a player stretches the frame horizontally.
    """

    aspect_ratio: Fraction
    pixel_aspect_ratio: Fraction

    @property
    def frame_width(self) -> int:
        """The displayed width of the frame."""
        return round(_SCRIPT_HEIGHT * self.aspect_ratio)

    @property
    def font_size(self) -> float:
        """The height of a line."""
        max_size = _MAX_FONT_SIZE_PER_HEIGHT * _SCRIPT_HEIGHT
        return min(max_size, _MAX_FONT_SIZE_PER_WIDTH * self.frame_width)

    @property
    def line_width_chars(self) -> float:
        """The number of Latin letters that fit on a line."""
        fraction = _PHONE_LINE_WIDTH_FRACTION if self._is_for_phone else _LINE_WIDTH_FRACTION
        letter_count = fraction * self.frame_width / (_MEAN_LETTER_WIDTH * self.font_size)
        return min(letter_count, MAX_LINE_WIDTH_CHARS)

    @property
    def bottom_margin(self) -> int:
        """The distance from the last line to the bottom of the frame."""
        fraction = _PHONE_BOTTOM_MARGIN_FRACTION if self._is_for_phone else _BOTTOM_MARGIN_FRACTION
        return round(fraction * _SCRIPT_HEIGHT)

    @property
    def _is_for_phone(self) -> bool:
        return self.aspect_ratio <= _MAX_PHONE_ASPECT_RATIO


def format_ass_script(cues: Sequence[Cue], layout: CaptionLayout) -> str:
    """Return an ASS script that shows `cues` in `layout`, with no line breaks but theirs."""
    import pysubs2

    script = pysubs2.SSAFile()
    script.info["PlayResX"] = str(layout.frame_width)
    script.info["PlayResY"] = str(_SCRIPT_HEIGHT)
    script.info["WrapStyle"] = _NO_WRAPPING_STYLE
    script.styles["Default"] = pysubs2.SSAStyle(
        fontsize=layout.font_size,
        bold=True,
        scalex=float(100 / layout.pixel_aspect_ratio),
        outline=_OUTLINE_PER_FONT_SIZE * layout.font_size,
        shadow=0,
        marginv=layout.bottom_margin,
    )
    for cue in mark_right_to_left_lines(cues, is_webvtt=False):
        text = _format_size_tag(cue, layout) + r"\N".join(map(escape_ass_text, cue.lines))
        script.append(pysubs2.SSAEvent(round(cue.start * 1000), round(cue.end * 1000), text))
    return script.to_string("ass")


def _format_size_tag(cue: Cue, layout: CaptionLayout) -> str:
    """Return a tag that shrinks `cue` if it has a word too long for the frame, such as a URL."""
    width_chars = max(map(compute_display_width, cue.lines))
    if _CAPITAL_LETTER_WIDTH * layout.font_size * width_chars <= layout.frame_width:
        return ""
    return rf"{{\fs{layout.frame_width / (_CAPITAL_LETTER_WIDTH * width_chars):.1f}}}"
