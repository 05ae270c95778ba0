"""Deletes the downloaded models."""

import re

from tightcut.models.registry import MODEL_NAME_PATTERN
from tightcut.support.cache import remove_paths
from tightcut.support.paths import get_models_directory

# The temporary directories and the lock file of `ensure_model`.
_WORK_PATH_PATTERN = re.compile(rf"\.{MODEL_NAME_PATTERN.pattern}\.(download|draft|lock)")


def clear_cached_models() -> int:
    """Delete all models and partial downloads, and return the number of bytes freed.

    The user can choose any directory for the models, so only tightcut's own names are deleted.
    """
    return remove_paths(
        path
        for path in get_models_directory().glob("*")
        if MODEL_NAME_PATTERN.fullmatch(path.name) or _WORK_PATH_PATTERN.fullmatch(path.name)
    )
