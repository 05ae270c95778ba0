"""Cuts the ums, stutters, retakes and dead air out of a talking video."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tightcut.alignment.aligner import Alignment, align
    from tightcut.api import edit, save
    from tightcut.errors import TightcutError
    from tightcut.schema.plan import Plan
    from tightcut.schema.plan_file import read_plan
    from tightcut.text.similarity import similarity

__all__ = ["Alignment", "Plan", "TightcutError", "align", "edit", "read_plan", "save", "similarity"]

_MODULES_BY_NAME = {
    "Alignment": "tightcut.alignment.aligner",
    "Plan": "tightcut.schema.plan",
    "TightcutError": "tightcut.errors",
    "align": "tightcut.alignment.aligner",
    "edit": "tightcut.api",
    "read_plan": "tightcut.schema.plan_file",
    "save": "tightcut.api",
    "similarity": "tightcut.text.similarity",
}


def __getattr__(name: str) -> object:
    """Import the public object `name` on first use, so that the command starts quickly."""
    if name not in _MODULES_BY_NAME:
        raise AttributeError(f"module 'tightcut' has no attribute {name!r}")
    return getattr(import_module(_MODULES_BY_NAME[name]), name)
