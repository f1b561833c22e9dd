"""Writes a profile's file."""

import gzip
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, cast

from scopeline._native import ProfileData, Writer

_GZIP_LEVEL = 3  # higher levels take several times as long, for a file a fifth smaller


def suffix_of(name: str) -> str:
    """Of what the file holds, compressed or not."""
    suffix = os.path.splitext(name.lower().removesuffix(".gz"))[1]
    return ".html" if suffix == ".htm" else suffix


@contextmanager
def writing(name: str) -> Iterator[BinaryIO]:
    """As replacing(), and compressed if the name says so."""
    with replacing(name) as file:
        if name.lower().endswith(".gz"):
            with gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0) as packed:
                yield cast(BinaryIO, packed)
        else:
            yield file


def write(data: ProfileData, stream: BinaryIO) -> None:
    writer = Writer(data)
    while chunk := writer.next_chunk():
        stream.write(chunk)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole. Pipes and devices are written to."""
    if os.fspath(path).endswith("/") or (os.path.exists(path) and not os.path.isfile(path)):
        with open(path, "wb") as file:
            yield file
        return
    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".scopeline-{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            with suppress(OSError):
                os.chmod(draft, os.stat(target).st_mode)
            yield file
        os.replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None
    finally:
        with suppress(OSError):
            os.unlink(draft)
