"""Imports of packages that scopeline does not install."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needing(package: str, feature: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        message = f"{feature} needs {package}: pip install {package}"
        raise ModuleNotFoundError(message, name=package) from error
