"""Convert between Traditional and Simplified Chinese, with OpenCC."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opencc import OpenCC

# OpenCC converts these only inside certain words, such as 瞭解, 計畫 and 甚麼, or not at all.
_CONTEXTUAL_VARIANTS = dict(
    zip("瞭藉覆俱画甚暱鍊炼伕妳牠祂", "了借复具划什昵链链夫你它他", strict=True)
)
# On its own, OpenCC reads this Simplified character as the Taiwanese form of 幺.
_AMBIGUOUS_CHARACTER = "么"
# Python's name for Big5, which has the Traditional characters and no purely Simplified one.
_TRADITIONAL_ENCODING = "cp950"


def fold_chinese_character(character: str) -> str:
    """Return the one form that `character` shares with its Traditional or Simplified variants.

    The result does not depend on the context, so that it is the same however a text is split into
    words. It serves only for comparison, and is not always the correct Simplified spelling.
    """
    if character == _AMBIGUOUS_CHARACTER:
        return character
    simplified = _convert_text(_convert_text(character, "tw2s"), "hk2s")
    return _CONTEXTUAL_VARIANTS.get(simplified, simplified)


def convert_to_simplified(text: str) -> str:
    """Return `text` in Simplified characters. Each character stays at its offset."""
    return _convert_text(text, "t2s")


def convert_to_traditional(text: str) -> str:
    """Return `text` in Traditional characters, in Taiwan's forms.

    Each character stays at its offset. A text that is Traditional already is returned unchanged,
    because characters that both systems have, such as 后 and 台, would be converted by mistake.
    """
    converted = _convert_text(text, "s2tw")
    has_simplified_character = any(
        old != new and not old.encode(_TRADITIONAL_ENCODING, "ignore")
        for old, new in zip(text, converted, strict=True)
    )
    is_traditional = not has_simplified_character and convert_to_simplified(text) != text
    return text if is_traditional else converted


def _convert_text(text: str, configuration_name: str) -> str:
    """Convert `text` with the OpenCC configuration `configuration_name`, such as "t2s"."""
    return str(_load_converter(configuration_name).convert(text))


@cache
def _load_converter(configuration_name: str) -> "OpenCC":
    from opencc import OpenCC

    return OpenCC(configuration_name)
