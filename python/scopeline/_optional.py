"""Packages that scopeline does not install, which may be absent or of any version."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def needing(package: str, feature: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        message = f"{feature} needs {package}: pip install {package}"
        raise ModuleNotFoundError(message, name=package) from error


def warn_of_version(name: str, lost: str, error: Exception) -> None:
    """A version that we do not know must not fail the program's import, under -W error either."""
    text = f"this version of {name} is not supported, so {lost}: {error!r}"
    with suppress(AttributeError, OSError, ValueError):  # no stream, or a closed one
        sys.stderr.write(f"scopeline: warning: {text}\n")
