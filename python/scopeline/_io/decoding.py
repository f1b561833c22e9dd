"""Turns a stored file into UTF-8, a chunk at a time."""

import codecs
import gzip
import io
import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, BinaryIO

_CHUNK = 1 << 18  # small enough to stay in the processor's cache while it is scanned
_FIRST_CHUNK = 8192
_MOST_EXPANSION = 200  # real traces shrink 10 to 40 times
_ALWAYS_UNPACKED = 128 << 20


class DamagedGzip(ValueError):
    """Raised after the chunks that could be unpacked."""


class _Counted(io.RawIOBase):
    """A pipe cannot tell how far it has been read."""

    def __init__(self, stream: Any, count: Callable[[int], None] | None) -> None:
        self._stream, self._count, self.size = stream, count, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = self._stream.readinto(buffer)
        self.size += size
        if size and self._count:
            self._count(size)
        return size

    def can_rewind(self) -> bool:
        return bool(self._stream.seekable())

    def rewind(self) -> None:
        self._stream.seek(-self.size, io.SEEK_CUR)
        if self._count:
            self._count(-self.size)
        self.size = 0


def _chunks_of(file: io.BufferedIOBase) -> Iterator[bytes]:
    yield file.read1(_FIRST_CHUNK)
    yield from iter(lambda: file.read1(_CHUNK), b"")


def _unpacked(stored: _Counted) -> Iterator[bytes]:
    buffered, size = io.BufferedReader(stored, _FIRST_CHUNK), 0
    if not buffered.peek().startswith(b"\x1f\x8b"):
        yield from _chunks_of(buffered)
        return
    # ISA-L is three times as quick as zlib, but drops the whole events just before any damage.
    if stored.can_rewind():
        from isal import igzip
        from isal.igzip_lib import IsalError

        with suppress(EOFError, gzip.BadGzipFile, IsalError):  # type: ignore[arg-type]
            for chunk in _chunks_of(igzip.GzipFile(fileobj=buffered)):
                size += len(chunk)
                yield chunk
            return
        stored.rewind()
        buffered.detach()  # or it would close the stream
        buffered = io.BufferedReader(stored)
    file = gzip.GzipFile(fileobj=buffered)
    file.seek(size)
    yield from _chunks_of(file)


def utf8_chunks(stream: BinaryIO, count: Callable[[int], None] | None = None) -> Iterator[bytes]:
    """The first chunk is a few kilobytes. `count` is told the size of each read from `stream`."""
    stored = _Counted(stream, count)
    try:
        chunks = _unpacked(stored)
        encoding = json.detect_encoding(first := next(chunks))
        chunks = chain([first], chunks)
        if encoding != "utf-8":
            chunks = map(str.encode, codecs.iterdecode(chunks, encoding, "replace"))
        size = 0
        for chunk in chunks:
            if (size := size + len(chunk)) > max(_ALWAYS_UNPACKED, _MOST_EXPANSION * stored.size):
                raise ValueError(
                    f"it unpacks to over {_MOST_EXPANSION} times its size, which is past the "
                    "limit. If it really is a trace, unpack it first"
                )
            yield chunk
    except EOFError:
        raise DamagedGzip(f"the gzip data is cut short at byte {stored.size:,}") from None
    except (gzip.BadGzipFile, zlib.error):
        raise DamagedGzip(f"the gzip data is corrupt before byte {stored.size:,}") from None
