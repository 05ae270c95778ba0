"""Reports a malformed sequence to the user.

An editing program's file can hold any value in any position, so the code that uses it does not
check every value. It raises ValueError with a clause about the file, such as "it has no frame
rate", or fails with another built-in error. `translate_sequence_errors` converts both.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from opentimelineio.exceptions import OTIOError

from tightcut.errors import InvalidTimelineError

_MAX_ITEM_COUNT = 100_000
_MAX_CAUSE_LENGTH = 300  # In characters. A parser's message may quote the file.
_MALFORMED_DATA_ERRORS = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    SyntaxError,
    RecursionError,
    OTIOError,
)


@contextmanager
def translate_sequence_errors(message_prefix: str) -> Iterator[None]:
    """Convert errors from malformed data to an InvalidTimelineError after `message_prefix`."""
    try:
        yield
    except _MALFORMED_DATA_ERRORS as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
        raise InvalidTimelineError(
            f"{message_prefix}: {cause[:_MAX_CAUSE_LENGTH].rstrip('.')}.",
            hint="Export one timeline from your editor as OpenTimelineIO or Final Cut Pro XML.",
        ) from error


def validate_item_count(item_count: float) -> None:
    """Raise ValueError if a sequence with `item_count` items is too large to read."""
    if item_count > _MAX_ITEM_COUNT:
        raise ValueError(f"it has over {_MAX_ITEM_COUNT:,} items, which is the limit")


def require_exactly_one(count: int, plural_noun: str) -> None:
    """Raise ValueError unless a file's `count` of `plural_noun`, such as "projects", is 1."""
    if count != 1:
        raise ValueError(f"it holds {count} {plural_noun}, and tightcut takes one at a time")
