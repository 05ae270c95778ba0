import pickle
import re
from importlib import import_module
from pkgutil import walk_packages

import pytest

import tightcut
from tightcut.errors import (
    InternalError,
    InvalidOptionError,
    OperatingSystemError,
    TightcutError,
    to_tightcut_error,
)


def iter_subclasses(error_class):
    """Yield the direct and indirect subclasses of `error_class`."""
    for subclass in error_class.__subclasses__():
        yield subclass
        yield from iter_subclasses(subclass)


def test_error_classes_have_unique_snake_case_codes():
    for module in walk_packages(tightcut.__path__, "tightcut."):
        if module.name != "tightcut.__main__":
            import_module(module.name)
    codes = [subclass.code for subclass in {*iter_subclasses(TightcutError), TightcutError}]
    assert len(codes) > 20
    assert sorted(codes) == sorted(set(codes))
    assert [code for code in codes if not re.fullmatch("[a-z_]+", code)] == []


def test_error_sent_to_another_process_keeps_message_and_hint():
    error = pickle.loads(pickle.dumps(InvalidOptionError("--port 0 is invalid.", hint="Omit it.")))
    assert error.message == "--port 0 is invalid."
    assert str(error) == "--port 0 is invalid. Omit it."


@pytest.mark.parametrize(
    ("exception", "expected_class", "expected_text"),
    [
        (OSError(28, "No space left", "cut.mp4"), OperatingSystemError, "cut.mp4: No space left."),
        (KeyError("name"), InternalError, "Unexpected KeyError: 'name'."),
    ],
)
def test_to_tightcut_error_describes_other_exceptions(exception, expected_class, expected_text):
    error = to_tightcut_error(exception)
    assert type(error) is expected_class
    assert error.message == expected_text
