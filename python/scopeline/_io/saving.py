"""Writes files: profiles, reports and benchmark results."""

import gzip
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, cast

from scopeline._native import AtomicFile, ProfileData, Writer

_GZIP_LEVEL = 3  # higher levels take several times as long, for a file a fifth smaller


def suffix_of(name: str) -> str:
    """Of what the file holds, compressed or not."""
    suffix = os.path.splitext(name.lower().removesuffix(".gz"))[1]
    return ".html" if suffix == ".htm" else suffix


@contextmanager
def writing(name: str) -> Iterator[BinaryIO]:
    """Replaces a file once it is whole, or writes to a pipe or device. A .gz is compressed."""
    with _replacing(name) as file:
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
def _replacing(name: str) -> Iterator[BinaryIO]:
    if name.endswith("/") or (os.path.exists(name) and not os.path.isfile(name)):
        with open(name, "wb") as file:
            yield file
        return
    draft = AtomicFile()
    try:
        with open(draft.create(os.fsencode(os.path.realpath(name))), "wb", closefd=False) as file:
            yield file
        draft.commit()
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), name) from None
    finally:
        draft.discard()
