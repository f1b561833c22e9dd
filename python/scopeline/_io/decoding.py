"""Turns a stored trace into UTF-8, a chunk at a time."""

import codecs
import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from typing import BinaryIO

CHUNK = 1 << 18  # small enough to stay in the processor's cache while it is scanned
MOST_EXPANSION = 200  # real traces shrink 10 to 40 times
ALWAYS_UNPACKED = 128 << 20


class DamagedGzip(Exception):
    """Raised after all that could be unpacked."""


def utf8_chunks(stream: BinaryIO, count: Callable[[int], None]) -> Iterator[bytes]:
    head, chunks = _peek(_stored(stream, count))
    if head.startswith(b"\x1f\x8b"):
        head, chunks = _peek(_unpacked(chunks))
    encoding = json.detect_encoding(head)
    if encoding == "utf-8":
        return chunks
    return (text.encode() for text in codecs.iterdecode(chunks, encoding, "replace"))


def _stored(stream: BinaryIO, count: Callable[[int], None]) -> Iterator[bytes]:
    while chunk := stream.read(CHUNK):
        count(len(chunk))
        yield chunk


def _peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    head = b""
    while len(head) < 4 and (chunk := next(chunks, None)) is not None:
        head += chunk
    return head, chain([head], chunks)


def _unpacked(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Not GzipFile, which cannot say how far it has read."""
    member = zlib.decompressobj(zlib.MAX_WBITS | 16)
    stored = unpacked = 0
    for chunk in chunks:
        stored += len(chunk)
        while chunk:
            if member.eof:
                member = zlib.decompressobj(zlib.MAX_WBITS | 16)
            before = member.copy()
            try:
                text = member.decompress(chunk, CHUNK)
            except zlib.error:
                # The failed call kept nothing of what it had unpacked.
                with suppress(zlib.error):
                    for at in range(len(chunk)):
                        yield before.decompress(chunk[at : at + 1])
                raise DamagedGzip(f"the gzip data is corrupt before byte {stored:,}") from None
            chunk = member.unused_data if member.eof else member.unconsumed_tail
            unpacked += len(text)
            if unpacked > max(ALWAYS_UNPACKED, MOST_EXPANSION * (stored - len(chunk))):
                raise ValueError(
                    f"it unpacks to over {MOST_EXPANSION} times its size, which is past the "
                    "limit. If it really is a trace, unpack it first"
                )
            yield text
    yield member.flush()
    if not member.eof:
        raise DamagedGzip(f"the gzip data is cut short at byte {stored:,}")
